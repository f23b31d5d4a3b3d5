"""The one module that calls Numba's compiling decorators, and the disk cache of what they compile."""

import contextlib
import hashlib
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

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


def try_compiling(function: Any, arguments: list[Any], result: Any = None) -> None:
    """Raises what Numba raises if `function` cannot have these types."""
    numba.njit(result(*arguments) if result else tuple(arguments), **OPTIONS)(function)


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
