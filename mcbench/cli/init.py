from typing import Annotated

import typer

from mcbench.experiments import KINDS, experiment_of


def init(kind: Annotated[str, typer.Argument(help=f"One of: {', '.join(KINDS)}.")]) -> None:
    """Print a commented starter scenario."""
    print(experiment_of(kind).starter, end="")
