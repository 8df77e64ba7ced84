"""Benchmarks, each beside its baselines. See docs/benchmarks.md."""
