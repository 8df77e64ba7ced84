"""Holds the SQL behind the console."""
