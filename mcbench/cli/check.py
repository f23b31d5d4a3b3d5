import dataclasses
from typing import Annotated

import typer

from mcbench.cli.output import AsJson, print_json


def check(
    bound: Annotated[str, typer.Option(metavar="FORMULA", help="Such as exp(-2 * n * eps**2).")],
    family: Annotated[str, typer.Option(help="bounded (in [0, 1]), subgaussian or finite-variance.")] = "bounded",
    side: Annotated[str, typer.Option(help="upper, lower or both.")] = "upper",
    as_json: AsJson = False,
) -> None:
    """Search for a counterexample to a tail bound. Exits 1 if it finds one."""
    from mcbench.analysis.check import check as search

    found = search(bound, family, side)
    if as_json:
        print_json(dataclasses.asdict(found))
    else:
        print(found, end="")
    raise typer.Exit(int(found.refuted))
