"""Users' formulas: parsed by simpleeval and worked out by mpmath, so they run no code and never underflow."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import simpleeval

from mcbench.core import limits
from mcbench.core.errors import InputError, suggest

_mp = mpmath.MPContext()
_mp.dps = 50
_LARGEST_EXPONENT = 1e300  # the time that mpmath takes grows with the digits of an exponent


def _real(value: Any) -> Any:
    if isinstance(value, _mp.mpc):
        raise ValueError("it takes a root or a logarithm of a negative number")
    return value


def _exp(x: Any) -> Any:
    return _mp.exp(x if abs(x) < _LARGEST_EXPONENT else x * _mp.inf)


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) < 2**20 or base == 0:
        return _real(_mp.power(base, exponent))
    return _exp(exponent * _real(_mp.log(base)))


def _rounding(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # 4 / 0.1**2 is 400, although in binary it misses by a few units of the fiftieth digit.
    return lambda x: _mp.nint(x) if _mp.almosteq(x, _mp.nint(x), 1e-40, 0) else function(x)


def _kl(p: Any, q: Any) -> Any:
    if not (0 <= p <= 1 and 0 <= q <= 1):
        return _mp.inf
    return sum((x * _mp.log(x / y) if y else _mp.inf) for x, y in ((p, q), (1 - p, 1 - q)) if x)


def _each(function: Callable[..., Any], arguments: int = 1) -> Any:
    return np.frompyfunc(lambda *values: _real(function(*values)), arguments, 1)


def _extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    """Of one list, its extreme; of several arguments, the extreme in each position."""
    return lambda *values: choose(np.atleast_1d(values[0])) if len(values) == 1 else _each(choose, len(values))(*values)


FUNCTIONS = {
    **{name: _each(getattr(_mp, name)) for name in ("log", "ln", "log2", "log10", "log1p", "sqrt")},
    "exp": _each(_exp),
    "abs": _each(abs),
    "ceil": _each(_rounding(_mp.ceil)),
    "floor": _each(_rounding(_mp.floor)),
    "kl": _each(_kl, 2),
    "Q": _each(lambda x: _mp.ncdf(-max(-1e100, min(x, 1e100)))),
    "min": _extreme(min),
    "max": _extreme(max),
    "sum": lambda values: _mp.fsum(np.atleast_1d(values)),
}
_CONSTANTS = {"pi": +_mp.pi, "e": +_mp.e}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _each(_power, 2),
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SYNTAX = (ast.Expr, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call, ast.Name, ast.Load, *_OPERATORS)


def _precise(value: Any) -> Any:
    if isinstance(value, list):
        return np.array([_precise(item) for item in value], dtype=object)
    if isinstance(value, Fraction):
        return _mp.mpf(value.numerator) / value.denominator
    return _mp.mpf(str(value))


class Formula:
    def __init__(self, text: str, variables: Iterable[str]) -> None:
        if len(text) > limits.FORMULA_CHARACTERS:
            raise InputError(f"a formula may have at most {limits.FORMULA_CHARACTERS:,} characters")
        self.text = text
        self._source = " ".join(text.replace("^", "**").split())
        try:
            self._tree = simpleeval.SimpleEval.parse(self._source)
            is_single = len(ast.parse(self._source).body) == 1
        except (SyntaxError, ValueError, RecursionError, MemoryError, simpleeval.InvalidExpression):
            is_single = False
        if not is_single:
            raise InputError(f"cannot read the formula {text!r:.200}; write it as in exp(-2 * n * eps**2)")
        self.names = self._checked_names(list(variables))

    def _checked_names(self, variables: list[str]) -> set[str]:
        nodes = list(ast.walk(self._tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Name):
                known = list(FUNCTIONS) if node in called else [*variables, *_CONSTANTS]
                if node.id not in known:
                    raise InputError(f"unknown name {node.id!r} in {self.text!r:.200}; {suggest(node.id, known)}")
            elif not (
                type(node.value) in (int, float) if isinstance(node, ast.Constant) else isinstance(node, _SYNTAX)
            ):
                raise InputError(f"{self.text!r:.200} may use only numbers, + - * / **, if-else and functions")
        return {node.id for node in nodes if isinstance(node, ast.Name)} & set(variables)

    def __call__(self, variables: Mapping[str, Any]) -> Any:
        """The value, as an mpmath number."""
        names = _CONSTANTS | {name: _precise(variables[name]) for name in self.names}
        evaluator = simpleeval.SimpleEval(_OPERATORS, FUNCTIONS, names)
        # From the text, since Python would read 1e-400 as 0.
        evaluator.nodes[ast.Constant] = self._literal
        try:
            value = evaluator.eval(self._source, self._tree)
        except (ArithmeticError, ValueError, TypeError, RecursionError, simpleeval.InvalidExpression) as error:
            cause = "it divides by zero" if isinstance(error, ZeroDivisionError) else error
            raise InputError(f"{self.text!r:.200} has no value: {cause}") from None
        if isinstance(value, np.ndarray):
            raise InputError(f"{self.text!r:.200} gives a list; wrap it in sum(...), min(...) or max(...)")
        value = _mp.mpf(value.item() if isinstance(value, np.generic) else value)
        if _mp.isnan(value):
            raise InputError(f"{self.text!r:.200} has no value: it is not a number")
        return value

    def _literal(self, node: ast.Constant) -> Any:
        if isinstance(node.value, int):
            return _mp.mpf(node.value)
        return _mp.mpf(self._source.encode()[node.col_offset : node.end_col_offset].decode().replace("_", ""))

    def log(self, variables: Mapping[str, Any]) -> float:
        """The natural logarithm of the value; minus infinity if that is 0 or less."""
        value = self(variables)
        return float(_mp.log(value)) if value > 0 else -np.inf
