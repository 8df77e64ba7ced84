"""Scores for the rows of a table."""
