"""The gauge of a class that names none: a hash of its first coefficients.

Files store it, so nothing here may ever change. That is why it shares no sample with the checks.
"""

import contextlib
import hashlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from tnio._symmetry import Label

_MOST_LABELS = 32
_CANDIDATES = 5000
_ENOUGH_NUMBERS, _MOST_NUMBERS = 1 << 17, 1 << 24
# With a round scale, a coefficient such as 1/16 would lie where noise decides how it is rounded.
_SCALE = 10_000 / math.e


class Rules(Protocol):
    unit: Label

    @property
    def examples(self) -> list[Label]: ...
    def is_sector(self, label: Label) -> bool: ...
    def members(self, label: Label) -> int: ...
    def fuse(self, a: Label, b: Label) -> dict[Label, int]: ...
    def coefficients(self, a: Label, b: Label, c: Label) -> Any: ...


def _candidates(unit: Label) -> list[Label]:
    """The smallest first."""
    width = len(unit) if isinstance(unit, tuple) else 1
    base = max(2, next(n for n in itertools.count(1) if (n + 1) ** width > 2048))
    rows = {
        row[::-1]
        for digits in (range(base), range(-((base - 1) // 2), base // 2 + 1))
        for row in itertools.islice(itertools.product(digits, repeat=width), _CANDIDATES)
    }
    ordered = sorted(rows, key=lambda row: (sum(map(abs, row)), row))
    return [row if isinstance(unit, tuple) else row[0] for row in ordered]


def _pairs(labels: list[Label]) -> Iterator[tuple[Label, Label]]:
    """Those of earlier labels come first. The list may grow meanwhile."""
    for index, last in enumerate(labels):
        for other in labels[:index]:
            yield other, last
            yield last, other
        yield last, last


def _sample(rules: Rules, refusal: type[Exception]) -> list[Label]:
    labels: list[Label] = []

    def found() -> Iterator[Label]:
        yield rules.unit
        yield from rules.examples
        yield from filter(rules.is_sector, _candidates(rules.unit))
        for a, b in _pairs(labels):
            with contextlib.suppress(refusal):
                yield from sorted(rules.fuse(a, b))

    for label in found():
        if label not in labels:
            labels.append(label)
        if len(labels) == _MOST_LABELS:
            break
    return sorted(labels, key=lambda label: (rules.members(label), label))


def fingerprint(rules: Rules, refusal: type[Exception]) -> str:
    """A fusion that raises `refusal` is left out."""
    digest, numbers = hashlib.sha256(), 0
    for a, b in _pairs(_sample(rules, refusal)):
        size = (rules.members(a) * rules.members(b)) ** 2
        if size > _MOST_NUMBERS:
            continue
        with contextlib.suppress(refusal):
            for c in sorted(rules.fuse(a, b)):
                array = rules.coefficients(a, b, c)
                digest.update(np.array([a, b, c], "<i8").tobytes())
                for part in array.real, array.imag:
                    digest.update(np.rint(part.clip(-2, 2) * _SCALE).astype("<i8").tobytes())
        numbers += size
        if numbers >= _ENOUGH_NUMBERS:
            break
    return f"coefficients={digest.hexdigest()[:16]}"
