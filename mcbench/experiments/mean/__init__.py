"""The sample mean itself: its mean, its variance, and how close its law is to the normal."""

from mcbench.experiments.mean.experiment import MeanExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
