"""Benchmarks on FAQ banks, each of which is also asked questions that it cannot answer."""
