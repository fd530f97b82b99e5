"""Values of Python's standard library, and NumPy's random generators."""

import argparse
import collections
import datetime
import decimal
import fractions
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from tnio._errors import UnsupportedError

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_REPEATED = " again"  # the second time that a clock shows this, when it is set back


def expect(content: Any, kind: Any) -> Any:
    """A range in place of a list costs a file nothing, and could take hours to go through."""
    if not isinstance(content, kind):
        raise TypeError(f"it holds a {type(content).__name__} in the wrong place")
    return content


def _pack_time(value: datetime.datetime | datetime.time) -> str:
    if not isinstance(value.tzinfo, datetime.timezone | None):
        raise UnsupportedError("tnio cannot hold a named time zone; use astimezone() first")
    return value.isoformat() + _REPEATED * value.fold


def _unpack_time(kind: Any) -> Callable[[str], Any]:
    def unpack_time(text: str) -> Any:
        value = kind.fromisoformat(expect(text, str).removesuffix(_REPEATED))
        return value.replace(fold=int(text.endswith(_REPEATED)))

    return unpack_time


def _pack_generator(value: np.random.Generator) -> dict[str, Any]:
    bits, seed = value.bit_generator, getattr(value.bit_generator, "seed_seq", None)
    if type(bits) not in [getattr(np.random, name) for name in _BIT_GENERATORS]:
        raise UnsupportedError(f"tnio cannot hold a Generator of {type(bits).__name__}")
    # `spawn` goes by the seed, and not by the state.
    is_seeded = isinstance(seed, np.random.SeedSequence)
    return {"state": bits.state, "seed": getattr(seed, "state", None) if is_seeded else None}


def _unpack_generator(content: dict[str, Any]) -> np.random.Generator:
    state, seed = expect(content["state"], dict), expect(content["seed"] or {"pool_size": 4}, dict)
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    for words in seed.values():
        for word in words if isinstance(words, list | tuple | np.ndarray) else [words]:
            expect(word, int | np.integer)
    # Older releases of NumPy index with these positions unchecked.
    position, in_buffer = expect(state["state"], dict).get("pos", 0), state.get("buffer_pos", 0)
    if not (0 <= position <= 624 and 0 <= in_buffer <= 4 and seed["pool_size"] <= 1024):
        raise ValueError("its state is out of range")
    bits = getattr(np.random, name)(np.random.SeedSequence(**seed))
    bits.state = state
    return np.random.Generator(bits)


def _fields(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda value: {name: getattr(value, name) for name in names}


# For each class, the way to its content and back.
CLASSES: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    argparse.Namespace: (lambda x: dict(vars(x)), lambda x: argparse.Namespace(**x)),
    types.SimpleNamespace: (lambda x: dict(vars(x)), lambda x: types.SimpleNamespace(**x)),
    datetime.date: (datetime.date.isoformat, datetime.date.fromisoformat),
    datetime.time: (_pack_time, _unpack_time(datetime.time)),
    datetime.datetime: (_pack_time, _unpack_time(datetime.datetime)),
    datetime.timedelta: (
        _fields("days", "seconds", "microseconds"),
        lambda x: datetime.timedelta(**x),
    ),
    decimal.Decimal: (str, lambda x: decimal.Decimal(expect(x, str))),
    fractions.Fraction: (
        _fields("numerator", "denominator"),
        lambda x: fractions.Fraction(expect(x["numerator"], int), x["denominator"]),
    ),
    slice: (_fields("start", "stop", "step"), lambda x: slice(x["start"], x["stop"], x["step"])),
    collections.deque: (
        lambda x: {"items": list(x), "maxlen": x.maxlen},
        lambda x: collections.deque(expect(x["items"], list), x["maxlen"]),
    ),
    np.random.Generator: (_pack_generator, _unpack_generator),
}
_BY_NAME = {kind.__name__: kind for kind in CLASSES}


def pack(value: Any) -> tuple[Any, str]:
    return CLASSES[type(value)][0](value), type(value).__name__


def unpack(content: Any, details: Any) -> Any:
    try:
        return CLASSES[_BY_NAME[details]][1](content)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise LookupError(f"it is no {details!s:.60}: {error}") from None
