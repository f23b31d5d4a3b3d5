"""The tail of a sample mean."""

from mcbench.experiments.tail.experiment import TailExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
