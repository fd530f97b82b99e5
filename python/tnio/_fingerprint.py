"""The gauge of a class that names none: a hash of all its coefficients.

Files store it, so the hash may never change. That is why it shares no sample with the checks.
"""

import hashlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from tnio._symmetry import Label

MOST_SECTORS = 128
# A group's order is the sum of its squared dimensions. Its square counts the coefficients.
LARGEST_ORDER = 8192
_CANDIDATES = 5000
# With a round scale, a coefficient such as 1/16 would lie where noise decides how it is rounded.
_SCALE = 10_000 / math.e


class Rules(Protocol):
    unit: Label

    @property
    def examples(self) -> list[Label]: ...
    def is_sector(self, label: Label) -> bool: ...
    def members(self, label: Label) -> int: ...
    def dual(self, label: Label) -> Label: ...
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


def closed_sectors(rules: Rules) -> list[Label] | None:
    """Those that a search finds, with all their duals and outcomes. None if they are too many."""
    labels: list[Label] = []
    order = 0

    def found() -> Iterator[Label]:
        yield rules.unit
        yield from rules.examples
        yield from filter(rules.is_sector, _candidates(rules.unit))
        for a, b in _pairs(labels):
            yield rules.dual(a)
            yield from rules.fuse(a, b)

    for label in found():
        if label not in labels:
            labels.append(label)
            order += rules.members(label) ** 2
            if len(labels) > MOST_SECTORS or order > LARGEST_ORDER:
                return None
    return sorted(labels, key=lambda label: (rules.members(label), label))


def fingerprint(rules: Rules, sectors: list[Label]) -> str:
    digest = hashlib.sha256()
    for a, b in _pairs(sectors):
        for c in sorted(rules.fuse(a, b)):
            array = rules.coefficients(a, b, c)
            digest.update(np.array([a, b, c], "<i8").tobytes())
            for part in array.real, array.imag:
                digest.update(np.rint(part.clip(-2, 2) * _SCALE).astype("<i8").tobytes())
    return f"coefficients={digest.hexdigest()[:16]}"
