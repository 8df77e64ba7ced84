"""Work off the request path: facts from turns, lessons from cases, and consolidation."""
