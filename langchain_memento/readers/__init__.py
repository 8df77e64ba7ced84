"""Reads other people's files as cases and turns."""
