"""The one module that calls Numba's compiling decorators, and the disk cache of what they compile."""

import contextlib
import hashlib
import math
import pickle
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from mcbench.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: results must not depend on the CPU. No runtime: kernels allocate nothing and count no references.
OPTIONS = {"error_model": "numpy", "_nrt": False}
INLINE_OPTIONS = {**OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}

_PACKAGE = Path(__file__).parent.parent
_KERNEL_FOLDERS = ("core", "laws", "engine", "policies", "experiments")
_compiled: dict[tuple[Any, ...], Any] = {}
_compiling = threading.Lock()


def _source_digest() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for folder in _KERNEL_FOLDERS:
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


SOURCE_DIGEST = _source_digest()  # as imported


def inline(function: Function) -> Function:
    """Let kernels call `function`; its body is compiled into theirs."""
    return cast(Function, register_jitable(**INLINE_OPTIONS)(function))


def inline_own(function: Any, substitutes: Mapping[Any, Any]) -> Any:
    """As `inline`, for a user's function of floats and the plain functions that it calls. Its globals are read now.

    `substitutes` maps a library's functions to those that are called in their place.
    """
    copy = _with_inlined_helpers(function, dict(substitutes))
    try:
        numba.njit(numba.float64(*[numba.float64] * function.__code__.co_argcount), **OPTIONS)(copy)
    except (numba.NumbaError, numba.core.errors.UnsupportedBytecodeError, RuntimeError) as error:
        lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
        cause = " ".join([line for line in lines if line and not line.startswith("Failed in")][:2]).split('File "')[0]
        found = re.search(r'File "(.*)", line (\d+)', str(error))
        line = found[2] if found else function.__code__.co_firstlineno
        problem = f"Numba cannot compile this ({cause.strip():.200}); use arithmetic, `math` and if-else on numbers"
        raise InputError(problem, file=f"{function.__code__.co_filename}, line {line}") from None
    return copy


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
                vars(names[name]).update({member: _substitute(value, copies) for member, value in members.items()})
            else:
                names[name] = _substitute(named, copies)
    return copies[function]


def _substitute(value: Any, substitutes: Mapping[Any, Any]) -> Any:
    return substitutes.get(value, value) if callable(value) else value


def kernel(template: Callable[..., Any], *arguments: Any, rule: type | None = None) -> Any:
    """Compile `template` for the types of `arguments`, with its global `RULE` bound to `rule`, and call it.

    The kernel releases the GIL. It is compiled once per template and rule, so its argument types must never vary.
    """

    def build(function: FunctionType, cache: bool) -> Any:
        signature = tuple(numba.typeof(argument) for argument in arguments)
        return numba.njit(signature, nogil=True, cache=cache, no_cfunc_wrapper=True, **OPTIONS)(function)

    return _compile(template, rule, build)(*arguments)


def address(template: Callable[..., Any], signature: Any, rule: type | None = None) -> int:
    """Compile `template` as a C function, which any kernel can call without being compiled for `rule`."""

    def build(function: FunctionType, cache: bool) -> Any:
        return numba.cfunc(signature, cache=cache, **OPTIONS)(function)

    return int(_compile(template, rule, build).address)


def _compile(template: Any, rule: type | None, build: Callable[[FunctionType, bool], Any]) -> Any:
    if (template, rule) not in _compiled:
        with _compiling:
            if (template, rule) not in _compiled:
                _compiled[template, rule] = _build_cached(_named_copy(template, rule), rule, build)
    return _compiled[template, rule]


def _named_copy(template: FunctionType, rule: type | None) -> FunctionType:
    """Numba names a cache file after the function and misses edits to its callees, so the name carries them all."""
    copy = FunctionType(template.__code__, {**template.__globals__, "RULE": rule}, template.__name__)
    rule_name = f"{rule.__module__}.{rule.__qualname__}".replace(".", "_") if rule else ""
    copy.__qualname__ = f"{template.__name__}_{rule_name}_{SOURCE_DIGEST}"
    return copy


def _build_cached(function: FunctionType, rule: type | None, build: Callable[[FunctionType, bool], Any]) -> Any:
    # The digest vouches only for our own source, and only if that has not been edited since it was imported.
    is_ours = rule is None or rule.__module__.startswith("mcbench.")
    if is_ours and _source_digest() == SOURCE_DIGEST:
        # Numba raises RuntimeError when it finds no writable folder, and the others on a damaged cache file.
        with contextlib.suppress(RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            return build(function, True)
    return build(function, False)
