"""Bandit policies. Each module in `rules` defines some that scenarios can name."""
