"""What `memento evaluate` runs: it asks a temporary memory, and sums up its answers."""
