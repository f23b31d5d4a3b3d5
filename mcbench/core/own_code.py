"""Users' Python functions: where they are, what they take, and when they have changed."""

import hashlib
import inspect
import runpy
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from mcbench.core.errors import InputError, suggest


def place_of(function: Callable[..., Any]) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"


def failure_in(file: str, error: BaseException) -> InputError:
    """Points at the last line of the user's file that ran."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return InputError(f"{type(error).__name__}: {error}", file=f"{file}, line {line}" if line else file)


def load_plugin(path: Path) -> None:
    try:
        runpy.run_path(str(path), run_name="mcbench_plugin")
    except InputError:
        raise
    except Exception as error:
        raise failure_in(str(path), error) from None


def split_parameters(function: Callable[..., Any], known: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The names that mcbench supplies, and the others with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
            raise InputError(f"{parameter.name!r} must be an ordinary parameter", file=place_of(function))
        if parameter.name not in known and type(parameter.default) not in (int, float):
            problem = f"mcbench does not supply {parameter.name!r}; give it a number as default"
            raise InputError(f"{problem}, or {suggest(parameter.name, known)}", file=place_of(function))
    supplied = [parameter.name for parameter in parameters if parameter.name in known]
    return supplied, {parameter.name: parameter.default for parameter in parameters if parameter.name not in known}


def digest_of(*functions: Any) -> str:
    """Changes with the code of a function, and with any helper, constant or array that it names."""
    seen: set[int] = set()
    parts = [part for function in functions for part in _parts(function, (), seen)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _parts(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[Any]:
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType | ModuleType):
        if id(value) in seen and isinstance(value, FunctionType):
            return
        seen.add(id(value))
    if isinstance(value, FunctionType):
        code = value.__code__
        named = [value.__globals__[name] for name in code.co_names if name in value.__globals__]
        for part in [code, value.__defaults__, *named, *(cell.cell_contents for cell in value.__closure__ or ())]:
            yield from _parts(part, code.co_names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        for constant in value.co_consts:
            yield from _parts(constant, (), seen)
    elif isinstance(value, ModuleType):
        for name in names:
            if name in vars(value):
                yield from _parts(vars(value)[name], (), seen)
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, int | float | str | tuple | list | dict | np.generic):
        yield value
    else:
        yield getattr(value, "__name__", None)
