"""Bounds with their hypotheses and sources, and the verdicts on them."""
