"""What callers pass in, and the checks on it."""
