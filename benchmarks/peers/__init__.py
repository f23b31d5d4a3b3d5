"""The baselines, written as a skilled user of NumPy, JAX, MKL or matplotlib would write them."""
