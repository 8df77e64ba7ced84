"""Finds the personal details in a text, for the default redactor."""
