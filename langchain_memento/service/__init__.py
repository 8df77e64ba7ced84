"""Serves a memory over HTTP."""
