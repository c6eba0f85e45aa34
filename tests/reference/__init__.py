"""Slow, obvious NumPy twins of the Rust kernels, which define the right answers."""
