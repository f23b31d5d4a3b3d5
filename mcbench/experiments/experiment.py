"""What every kind of experiment provides."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from mcbench.core import limits
from mcbench.core.catalogue import Catalogue
from mcbench.core.fields import Fields, Whole, Word, between
from mcbench.core.work import Simulation
from mcbench.experiments.findings import Findings

Replicates = Annotated[Whole, between(2, limits.REPLICATES)]
SampleSize = Annotated[Whole, between(1, limits.SAMPLE_SIZE)]


class Scenario(Fields):
    """The fields that all kinds share. A field typed `Any` holds a sweep, which the experiment checks point by point."""

    kind: Annotated[str, Word]
    title: str = ""
    description: str = ""
    seed: Annotated[Whole, between(0, 2**64)] = 0
    replicates: Replicates


class Experiment:
    """Building one checks the scenario and compiles nothing."""

    fields: ClassVar[type[Scenario]]
    catalogue: ClassVar[Catalogue]  # its bounds
    starter: ClassVar[str]  # a commented scenario for `mcbench init`
    subject: ClassVar[tuple[str, ...]]  # the columns that name what one line of the summary is about
    axes: ClassVar[tuple[str, ...]]  # the columns along which the summary says where a bound is tight

    simulations: Sequence[Simulation]
    cells: int
    comparisons: int  # how many estimated quantities may be set against a bound
    identity = ""  # whatever changes the tables and is neither in the scenario's text nor in a simulation

    def __init__(self, scenario: Any) -> None:
        raise NotImplementedError

    def findings(self, summaries: Sequence[Any], guard_alpha: float) -> Findings:
        """The tables, from each simulation's summary. `guard_alpha` is the false-alarm rate of one comparison."""
        raise NotImplementedError
