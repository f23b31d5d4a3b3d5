"""A policy made ready for one instance and horizon."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from mcbench.core.arrays import Floats
from mcbench.core.catalogue import Catalogue
from mcbench.core.errors import InputError
from mcbench.engine.arms import Arms, Frame
from mcbench.engine.policy import Policy

# A definition takes the arms, the horizon and its options, and returns a Setup. Its one fact is `source`.
POLICIES = Catalogue("policy", "mcbench.policies.rules")


class Leaping(Enum):
    NEVER = auto()
    WITH_LEADER = auto()
    BY_SCRIPT = auto()


@dataclass(frozen=True)
class Setup:
    rule: Policy
    frame: Frame = field(default_factory=Frame)
    derived: dict[str, Any] = field(default_factory=dict)  # options that were worked out from the instance
    leaping: Leaping = Leaping.NEVER
    # The chance of regret above x falls at least like x^-tail_index, and the interval allows for that. It is 1 for a
    # policy that explores just enough, and 0 for one that may never find the best arm.
    tail_index: float = 0.0
    scripted_rounds: int = 0  # how long it plays the arms in turn, if longer than once each
    exact_regret: Callable[[Floats], Floats] | None = None  # after the scripted rounds
    nanoseconds_per_arm: float = 0.15
    nanoseconds_per_round: float = 0.4
    takes_batches: bool = True


def noise_scale(arms: Arms, sigma: Fraction | None) -> Fraction:
    if (scale := sigma or arms.sigma) is None:
        raise InputError("these arms are not sub-Gaussian, so they suggest no scale; add one, as in sigma = 1", "sigma")
    return scale


def known_gap(arms: Arms) -> Fraction:
    if arms.prior:
        raise InputError("it needs the gap, which a prior redraws for each run; choose a setting that does not")
    return arms.least_gap


def frame_for_coins(arms: Arms, rescale: bool, remedy: str) -> Frame:
    frame = arms.unit_frame(rescale)
    if not arms.lie_in_unit(frame):
        cause = "rescale = false leaves these outside it" if arms.are_bounded else "these arms are not bounded"
        raise InputError(f"it treats a reward in [0, 1] as a coin's bias, and {cause}; {remedy}")
    return frame
