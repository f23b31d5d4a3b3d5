"""Probability laws. Each module in `families` defines distributions that scenarios can name."""
