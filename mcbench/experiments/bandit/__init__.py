"""The regret of bandit policies."""

from mcbench.experiments.bandit.experiment import BanditExperiment as EXPERIMENT

__all__ = ["EXPERIMENT"]
