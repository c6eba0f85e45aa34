"""Benchmarks. Run one from the project's root, such as `python -m bench.faces`."""
