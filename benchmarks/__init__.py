"""Timings of mcbench beside the fastest ways to do the same work with NumPy, JAX and Intel MKL."""
