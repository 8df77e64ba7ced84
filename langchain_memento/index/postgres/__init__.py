"""The index of a large view, kept in PostgreSQL."""
