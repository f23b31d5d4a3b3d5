"""Given two of n, eps and delta, the third: by each valid bound, and in truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from mcbench.analysis.search import Answer, Question, Search
from mcbench.bounds.tail import TAIL_BOUNDS, can_size_a_sample
from mcbench.core.catalogue import Choice
from mcbench.core.errors import InputError, located
from mcbench.core.fields import check, show
from mcbench.core.reading import reading
from mcbench.experiments.tail.experiment import check_reach
from mcbench.laws.distribution import Distribution, single
from mcbench.laws.families.discrete import Atoms
from mcbench.runner.plain import plain


@dataclass(frozen=True)
class Sizing:
    """`table` has the `unknown` according to the truth and to each bound, from the least to the greatest."""

    unknown: str
    event: str
    notes: list[str]
    table: pd.DataFrame

    def __getitem__(self, name: str) -> float:
        return self.table.set_index("by")[self.unknown][name]

    def __repr__(self) -> str:
        return "\n".join([self.event, *self.notes, self.table.to_string(index=False, na_rep="")])


def _without_unstated_range(sample: Distribution) -> Distribution:
    """A sample's extremes are not the range of what was sampled."""
    ends: dict[str, Any] = {"low": -math.inf, "high": math.inf}
    unstated = {end: value for end, value in ends.items() if sample.choice.options[end] is None}
    return replace(sample, law=replace(cast(Atoms, sample.law), **unstated)) if unstated else sample


def _answers(given: Search, known: Search) -> Iterator[tuple[str, Answer]]:
    """`known` differs from `given` only in lacking a range that nobody stated."""
    yield "truth", known.in_truth()
    for bound in (Choice(each, {}) for each in TAIL_BOUNDS if can_size_a_sample(each)):
        answer = known.by_bound(bound)
        if answer.note and not given.obstacle(bound):
            answer = answer._replace(note="it needs the range, stated with low and high")
        yield bound.name, answer


def _event(distribution: Distribution, question: Question, unknown: str) -> str:
    n, eps, delta = (name if name == unknown else show(getattr(question, name)) for name in ("n", "eps", "delta"))
    direction = {"upper": "above", "lower": "below", "both": "away from"}[question.side]
    return (
        f"The least {unknown} such that the mean of {n} independent draws of {distribution.label} falls {eps} or more "
        f"{direction} its expectation, {float(distribution.mean):.6g}, with probability at most {delta}. "
        "eps is in the units of the draws."
    )


def plan(distribution: Any, *, n: Any = None, eps: Any = None, delta: Any = None, side: str = "both") -> Sizing:
    """Given two of `n`, `eps` and `delta`, the third according to each valid bound and to the truth."""
    question = check(Question, {"n": n, "eps": eps, "delta": delta, "side": side})
    if len(unknown := [name for name, value in question if value is None]) != 1:
        raise InputError("give exactly two of n, eps and delta, and the third is worked out")
    with reading() as notes, located("distribution"):
        known = given = single(plain(distribution))
    if given.name == "empirical":
        notes.append("The truth is that of resampling these values; what they were drawn from may have heavier tails.")
        if (known := _without_unstated_range(given)) is not given:
            notes.append("Bounds that need a range wait for you to state it, with low and high.")
    search = Search(known, question, unknown[0])
    if question.eps:
        with located("eps"):
            check_reach(search.cell(1), question.eps)
    lines = [
        (name, float(value), note) for name, (value, note) in _answers(replace(search, distribution=given), search)
    ]
    table = pd.DataFrame(lines, columns=["by", search.unknown, "note"])
    table = pd.concat([table[:1], table[1:].sort_values(search.unknown, kind="stable")], ignore_index=True)
    if search.unknown == "delta":
        table = table.assign(delta=np.exp(table["delta"]), log10_delta=table["delta"] / math.log(10))
    return Sizing(search.unknown, _event(known, question, search.unknown), notes, table)
