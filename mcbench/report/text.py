"""Numbers and users' text, as they are shown."""

import json
import math
import sys
from typing import Any

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def printable(text: str) -> str:
    """Control characters, which a terminal would obey, are spelt out."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def power_of_ten(exponent: float) -> str:
    return {0: "1", 1: "10"}.get(round(exponent)) or "10" + str(round(exponent)).translate(_SUPERSCRIPTS)


def from_log10(log10: float, digits: int = 2) -> str:
    """A positive number that may lie outside the range of a float."""
    if not math.isfinite(log10):
        return "" if math.isnan(log10) else "∞" if log10 > 0 else "0"
    if -3 <= log10 < 5:
        return f"{float(f'{10**log10:.{digits}g}'):.15g}"
    if abs(log10) >= 1e4:
        return f"1e{log10:.0f}"
    mantissa, carry = f"{10 ** (log10 % 1):.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{math.floor(log10) + int(carry)}"


def factor(log10: float) -> str:
    """A ratio, with enough digits to show on which side of 1 it falls."""
    return from_log10(log10, 2 if not -0.01 < log10 < -1e-9 else 1 - math.floor(math.log10(-log10)))


def number(value: Any, digits: int = 4) -> str:
    """A cell of a table or a label. Whole numbers are exact."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    sign, size = "-" if value < 0 else "", abs(value)
    if not (math.isfinite(size) and size == int(size) and size < 1e16):
        return sign + from_log10(math.log10(size), digits)
    if size >= 1e6 and float(short := from_log10(math.log10(size), 3)) == size:
        return sign + short
    return f"{int(value):,}"


def toml_text(fields: dict[str, Any]) -> str:
    return "".join(f"{_key(key)} = {_toml(value)}\n" for key, value in fields.items() if value != "")


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else _toml(key)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(item)}' for key, item in value.items())} }}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
