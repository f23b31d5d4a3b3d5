"""A user's index function as a Policy."""

import inspect
import math
from collections.abc import Callable
from dataclasses import astuple
from typing import Any, ClassVar

from mcbench.core.jit import inline
from mcbench.core.lanes import WIDTH, Lanes, count, lane_max, lanes, opaque
from mcbench.core.memory import Rows, advance, as_pointer, local_rows
from mcbench.core.own_code import digest_of, place_of, split_parameters
from mcbench.core.variates import normal, uniform
from mcbench.engine.board import (
    PULLS,
    SEAT_ROWS,
    SQUARES,
    TERMS,
    Arm,
    Board,
    gap_rows,
    mean_of,
    policy_stream,
    variance_of,
)
from mcbench.engine.choosers import scan
from mcbench.engine.policy import Policy
from mcbench.policies.own.compiling import inline_own

SUPPLIED = ["mean", "variance", "pulls", "state", "normal", "uniform", "t", "horizon", "arms", "sigma"]
_rules: dict[str, type] = {}


def _arguments(function: Callable[..., Any]) -> Any:
    """A compiled function from the supplied values and the options to the user's tuple of arguments."""
    options = list(split_parameters(function, SUPPLIED)[1])
    gather = inline(lambda supplied, table: ())
    for name in inspect.signature(function).parameters:
        gather = _extended(gather, name in SUPPLIED, SUPPLIED.index(name) if name in SUPPLIED else options.index(name))
    return gather


def _extended(earlier: Any, is_supplied: bool, place: int) -> Any:
    if is_supplied:
        return inline(lambda supplied, table: earlier(supplied, table) + (supplied[place],))  # noqa: RUF005
    return inline(lambda supplied, table: earlier(supplied, table) + (table[place],))  # noqa: RUF005


def _rule_class(function: Callable[..., Any], update: Callable[..., Any] | None) -> type:
    """One class, and so one kernel, for each version of the user's code. It is never cached on disk."""
    if (digest := digest_of(function, update)) in _rules:
        return _rules[digest]
    used = split_parameters(function, SUPPLIED)[0]
    index, arguments = inline_own(function), _arguments(function)
    updated = inline_own(update) if update else inline(lambda state, reward: state + reward * reward)
    draws_normal, draws_uniform = "normal" in used, "uniform" in used
    changes_between_pulls = "t" in used or draws_normal or draws_uniform

    class OwnPolicy(Policy):
        horizon: float
        arms: float
        sigma: float
        table: tuple[float, ...]
        NEEDS_VARIANCE: ClassVar[bool] = "variance" in used or "state" in used
        TERM_ROWS: ClassVar[int] = 1 + (NEEDS_VARIANCE and changes_between_pulls)
        DEFINED_AT: ClassVar[str] = place_of(function)

        def __reduce__(self) -> tuple[Any, ...]:
            return own_rule, (function, update, *astuple(self))

        def evaluate(self, seat: Rows, noise: Rows, t: float) -> Lanes:
            """The user's function in each lane of a seat whose terms are the mean and the variance."""
            scores, shared = local_rows(1), (t, self.horizon, self.arms, self.sigma)
            # A plain loop, which LLVM vectorises, so that the user's function may branch. Unrolled, it would not.
            for lane in range(opaque(WIDTH)):
                own, drawn = advance(as_pointer(seat), lane), advance(as_pointer(noise), lane)
                moments = own[TERMS * WIDTH], own[(TERMS + 1) * WIDTH]
                supplied = moments + (own[PULLS * WIDTH], own[SQUARES * WIDTH], drawn[0], drawn[WIDTH]) + shared  # noqa: RUF005
                as_pointer(scores)[lane] = index(*arguments(supplied, self.table))
            return scores[0]

        def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
            mean, variance = mean_of(arm), variance_of(arm) if self.NEEDS_VARIANCE else lanes(0.0)
            if changes_between_pulls:
                return mean, variance
            seat = local_rows(SEAT_ROWS)
            seat[SQUARES], seat[PULLS], seat[TERMS], seat[TERMS + 1] = arm.squares, arm.pulls, mean, variance
            return self.evaluate(seat, seat, 0.0), variance

        def score(self, terms: Rows, level: Any) -> Lanes:
            (board, t), noise = level, local_rows(2)
            if draws_normal:
                noise[0] = normal(policy_stream(board))
            if draws_uniform:
                noise[1] = uniform(policy_stream(board))
            score = self.evaluate(terms + -TERMS, noise, t) if changes_between_pulls else terms[0]
            if count(~(score <= math.inf)):
                gap_rows(board)[0] = lanes(math.nan)  # reaches the tally, where it is reported
            return score

        def remember(self, squares: Lanes, reward: Lanes) -> Lanes:
            rows = local_rows(2)
            rows[0], rows[1] = squares, reward
            for lane in range(WIDTH):
                as_pointer(rows)[lane] = updated(as_pointer(rows)[lane], as_pointer(rows + 1)[lane])
            return rows[0]

        def choose(self, board: Board, done: Lanes, clock: Lanes) -> Lanes:
            return scan(self, board, (board, lane_max(done)), done)

    OwnPolicy.__qualname__, OwnPolicy.__module__ = f"OwnPolicy_{digest}", "own"
    return _rules.setdefault(digest, OwnPolicy)


def own_rule(function: Callable[..., Any], update: Callable[..., Any] | None, *fields: Any) -> Policy:
    return _rule_class(function, update)(*fields)
