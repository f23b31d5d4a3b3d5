"""Making a user's Python function callable from a kernel."""

import inspect
import math
import re
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from mcbench.core.errors import InputError
from mcbench.core.jit import inline, try_compiling
from mcbench.policies.own.factored import PULLS
from mcbench.policies.own.substitutes import SUBSTITUTES

_CANNOT_COMPILE = numba.NumbaError, numba.core.errors.UnsupportedBytecodeError, RuntimeError


def inline_own(function: Any) -> Any:
    """As `inline`, for a user's function of floats and the plain functions that it calls. Its globals are read now."""
    copy = _with_inlined_helpers(function, {})
    try:
        try_compiling(copy, [numba.float64] * function.__code__.co_argcount, numba.float64)
    except _CANNOT_COMPILE as error:
        lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
        cause = " ".join([line for line in lines if line and not line.startswith("Failed in")][:2]).split('File "')[0]
        found = re.search(r'File "(.*)", line (\d+)', str(error))
        line = found[2] if found else function.__code__.co_firstlineno
        problem = f"Numba cannot compile this ({cause.strip():.200}); use arithmetic, `math` and if-else on numbers"
        raise InputError(problem, file=f"{function.__code__.co_filename}, line {line}") from None
    return copy


def takes_factored_pulls(function: Any) -> bool:
    """Whether all that an inlined function does with `pulls` can be done with the stand-in."""
    arguments = [PULLS if name == "pulls" else numba.float64 for name in inspect.signature(function).parameters]
    try:
        try_compiling(function, arguments)
    except _CANNOT_COMPILE:
        return False
    return PULLS in arguments


def _with_inlined_helpers(function: Any, copies: dict[Any, Any]) -> Any:
    if function not in copies:
        names, used = dict(function.__globals__), function.__code__.co_names
        copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, function.__closure__)
        copies[function] = inline(copy)
        for name in names.keys() & used:
            if isinstance(named := names[name], FunctionType) and named.__module__ == function.__module__:
                names[name] = _with_inlined_helpers(named, copies)
            elif named is math or named is np:
                names[name] = ModuleType(named.__name__)
                members = {member: getattr(named, member) for member in used if hasattr(named, member)}
                vars(names[name]).update({member: _substitute(value) for member, value in members.items()})
            else:
                names[name] = _substitute(named)
    return copies[function]


def _substitute(value: Any) -> Any:
    return SUBSTITUTES.get(value, value) if callable(value) else value
