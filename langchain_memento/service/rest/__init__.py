"""The routes under /v1. Each one calls the method of the same name."""
