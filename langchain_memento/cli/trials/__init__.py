"""What `bench`, `demo` and `stress` run."""
