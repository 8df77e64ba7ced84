"""Moves a whole memory to another database or embedding model."""
