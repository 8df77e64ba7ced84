"""Every model that the package loads or calls."""
