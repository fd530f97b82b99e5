"""What quimb's chains and networks share: names as plain data, and powers of ten."""

import math
import re
import string
import sys
from fractions import Fraction
from typing import Any

import numpy as np

from tnio._errors import TooLargeError, UnsupportedError
from tnio._object import Scaled

_LOG2_OF_10 = Fraction("3.3219280948873623478703194294893901758648")


def power_of_ten(power: float) -> tuple[float, int]:
    """As a mantissa and an exponent of two."""
    if not math.isfinite(power):
        raise TooLargeError(f"its factor is 10^{power}")
    if sys.float_info.min_10_exp <= power <= sys.float_info.max_10_exp:
        return 10.0**power, 0
    whole, rest = divmod(Fraction(power) * _LOG2_OF_10, 1)
    return 2.0 ** float(rest), whole


def split_prefactor(value: Scaled) -> tuple[complex, float]:
    """A number whose larger part is 1 or -1, and a power of ten. One that has none stays whole."""
    mantissa, exponent = value.scaled_prefactor
    size = max(abs(mantissa.real), abs(mantissa.imag))
    if not 0 < size < math.inf:
        return mantissa, 0.0
    power = math.log10(size) + float(exponent / _LOG2_OF_10)
    return complex(mantissa.real / size, mantissa.imag / size), power


def has_power_of_ten(value: Scaled, power: float) -> bool:
    """As its prefactor, which holds it rounded."""
    rest, stored = split_prefactor(value)
    return rest == 1 and math.isclose(stored, power, rel_tol=1e-14, abs_tol=1e-14)


def pattern(text: Any) -> str:
    """quimb formats these, so one from a file must not reach for attributes, or pad without end."""
    if not isinstance(text, str) or any(
        field not in (None, "", "0", "1", "2") or re.search(r"[{]|\d{3}", spec or "")
        for _, field, spec, _ in string.Formatter().parse(text)
    ):
        raise UnsupportedError(f"the pattern {text!r} does more than insert a site's number")
    return text


def pack_name(name: Any) -> Any:
    """An index or tag, or a tuple of them, as plain data."""
    if isinstance(name, tuple):
        return [pack_name(part) for part in name]
    if not isinstance(name, str | int | float | np.integer | None):
        raise UnsupportedError(f"indices and tags must be text, numbers or tuples, unlike {name!r}")
    return name.item() if isinstance(name, np.generic) else name


def unpack_names(names: Any) -> tuple[Any, ...]:
    if not isinstance(names, list) or any(isinstance(name, dict) for name in names):
        raise TypeError("these are no names")
    return tuple(unpack_names(name) if isinstance(name, list) else name for name in names)
