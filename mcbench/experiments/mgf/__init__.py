"""The cumulant function ln E exp(lam (X - mean)), simulated and exact."""

from mcbench.experiments.mgf.experiment import MgfExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
