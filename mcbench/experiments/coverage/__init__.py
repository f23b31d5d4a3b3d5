"""How often confidence intervals miss the mean, at a fixed n and under continuous peeking."""

from mcbench.experiments.coverage.experiment import CoverageExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
