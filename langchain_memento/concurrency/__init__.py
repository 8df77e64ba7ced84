"""Runs work on background threads, and keeps objects working after a fork."""
