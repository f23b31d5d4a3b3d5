"""Empirical risk minimisation over a finite class, with 0-1 loss."""

from mcbench.experiments.erm.experiment import ErmExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
