"""A local web page to watch, search, diagnose and rate a memory."""
