"""A package with a class of its own, which tnio saves through spectra.adapter."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Spectrum:
    levels: Any
    unit: str
