"""Stores what `readers` found in a user's file, through the public calls of `Memento`."""

from langchain_memento.integrations.importing.functions import import_file, read_file

__all__ = ["import_file", "read_file"]
