"""Monte Carlo checks of how tight concentration inequalities and bandit regret bounds are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcbench.core.errors import InputError, RunError
from mcbench.version import __version__

if TYPE_CHECKING:
    from mcbench.api import Result, bandit, load, run, tail

__all__ = ["InputError", "Result", "RunError", "__version__", "bandit", "load", "run", "tail"]


def __getattr__(name: str) -> Any:
    # On first use, so that `mcbench --help` need not load pandas.
    if name in __all__:
        return getattr(import_module("mcbench.api"), name)
    raise AttributeError(f"module 'mcbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
