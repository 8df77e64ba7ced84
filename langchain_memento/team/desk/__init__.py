"""Answers the console's questions. Nothing here counts as a use of any record."""
