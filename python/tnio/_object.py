"""What tensors, chains and networks have in common."""

import ctypes
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from tnio._c import c, integer, take_text
from tnio._context import Options
from tnio._errors import TooLargeError
from tnio._holder import BareDocument, Holder
from tnio._symmetry import Symmetry

# A picture reads every number, which merely showing an object should not wait for.
_MOST_BYTES_TO_SHOW = 64 << 20


class Object(Holder):
    @property
    def symmetry(self) -> Symmetry:
        return Symmetry._sharing(getattr(c, f"{self._type}_symmetry")(self))

    @property
    def nbytes(self) -> int:
        raise NotImplementedError

    def plot(self, title: str | None = None) -> str:
        """The picture of `tnio plot`, as SVG."""
        with Options({}) as options:
            return take_text(getattr(c, f"plot_{self._type}")(self, title, options))

    def _repr_svg_(self) -> str | None:
        return self.plot() if self.nbytes <= _MOST_BYTES_TO_SHOW else None

    def _is_bare(self) -> bool:
        """Whether a NumPy array says as much."""
        return False

    def _alone(self, path: str = "/") -> BareDocument:
        return BareDocument([(path, self)])


def _split(number: Any) -> tuple[complex, int]:
    """A mantissa and an exponent of two. An int, Decimal or longdouble may fit no float."""
    try:
        parts = [Fraction(*part.as_integer_ratio()) for part in (number.real, number.imag)]
    except (AttributeError, OverflowError, ValueError):
        return complex(number), 0
    size = max(map(abs, parts))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    if isinstance(number, float | complex) or abs(exponent) < 1000:
        return complex(number), 0
    real, imaginary = (float(part / Fraction(2) ** exponent) for part in parts)
    return complex(real, imaginary), exponent


class Scaled(Object):
    """An object that has a prefactor."""

    def _read_prefactor(self, *outputs: Any) -> None:
        raise NotImplementedError

    @staticmethod
    def _split_prefactor(prefactor: complex, power: int) -> tuple[float, float, int]:
        """As C takes it."""
        mantissa, exponent = _split(prefactor)
        return mantissa.real, mantissa.imag, integer(exponent + integer(power))

    @property
    def prefactor(self) -> complex:
        """Raises TooLargeError if it fits no float."""
        mantissa, exponent = self.scaled_prefactor
        if exponent:
            raise TooLargeError(
                f"the prefactor of about 10^{exponent * math.log10(2):.0f} fits no float; "
                "scaled_prefactor gives it"
            )
        return mantissa

    @property
    def scaled_prefactor(self) -> tuple[complex, int]:
        """(m, e) for the prefactor m * 2**e. If that fits a float, e is 0."""
        real, imaginary, exponent = ctypes.c_double(), ctypes.c_double(), ctypes.c_int64()
        self._read_prefactor(ctypes.byref(real), ctypes.byref(imaginary), ctypes.byref(exponent))
        return complex(real.value, imaginary.value), exponent.value

    def _spell_scale(self) -> str:
        exponent = self.scaled_prefactor[1]
        return f", prefactor about 10^{exponent * math.log10(2):.0f}" if exponent else ""


def _only(document: Mapping[str, Object]) -> Object:
    """Pickles call this by its name and module."""
    return document["/"]
