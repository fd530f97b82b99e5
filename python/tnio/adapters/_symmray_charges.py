"""symmray's symmetries as tnio's, and the sites that its operators are built for."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tnio._c import c
from tnio._errors import UnsupportedError
from tnio._network import GRADED_GAUGE
from tnio._symmetry import Basis, Leg, Symmetry

_PAIRS = {"U1U1": "U1 x U1", "Z2Z2": "Z2 x Z2"}
_FLAVOURS: dict[Any, str] = {(0, 0): "empty", (0, 1): "up", (1, 0): "down", (1, 1): "full"}
_ELECTRONS = {charge: (state,) for charge, state in _FLAVOURS.items()}
_SPINLESS = {0: ("empty",), 1: ("full",)}
# By the symmetry: each kind of site from the smallest, with its states by their charge. symmray's
# operators put the creators in the opposite order of tnio's. With a fixed number of particles that
# is only a sign of the whole state.
_FERMIONS: dict[str, list[tuple[str, Mapping[Any, tuple[str, ...]]]]] = {
    "U1": [
        ("fermion", _SPINLESS),
        ("tj", {0: ("empty",), 1: ("up", "down")}),
        ("electron", {0: ("empty",), 1: ("up", "down"), 2: ("full",)}),
    ],
    "U1U1": [("tj", dict(list(_ELECTRONS.items())[:3])), ("electron", _ELECTRONS)],
    "Z2": [
        ("reversed fermion", _SPINLESS),
        ("reversed tj", {0: ("empty",), 1: ("up", "down")}),
        ("reversed electron", {0: ("empty", "full"), 1: ("up", "down")}),
    ],
    "Z2Z2": [("reversed electron", _ELECTRONS)],
}


class Site(NamedTuple):
    sectors: dict[Any, int]
    basis: Basis

    def holds(self, sectors: Mapping[Any, int]) -> bool:
        # symmray has no operators for the t-J model, so a part of that site is an electron's.
        if self.basis.kind.endswith("tj"):
            return sectors == self.sectors
        return sectors.items() <= self.sectors.items()


class Charges(NamedTuple):
    """A symmetry by symmray's name for it."""

    name: str
    is_fermionic: bool

    @property
    def width(self) -> int:
        return 2 if self.name in _PAIRS else 1

    def label(self, charge: Any) -> tuple[int, ...]:
        parts = tuple(charge) if self.name in _PAIRS else (charge,)
        return (*parts, sum(parts) % 2) if self.is_fermionic else parts

    def symmetry(self) -> Symmetry:
        is_cyclic = self.name[:1] == "Z" and self.name[1:].isdigit()
        if not (is_cyclic or self.name == "U1" or self.name in _PAIRS):
            raise UnsupportedError(f"tnio does not know symmray's symmetry {self.name}")
        if is_cyclic and self.is_fermionic and int(self.name[1:]) % 2:
            raise UnsupportedError(f"fermions with {self.name} do not conserve their parity")
        name = _PAIRS.get(self.name, self.name)
        if not self.is_fermionic:
            return Symmetry(name)
        return Symmetry(f"{name} x fZ2", gauges=[None] * self.width + [GRADED_GAUGE])

    def find_site(self, legs: Iterable[Mapping[Any, int]]) -> Site | None:
        """The smallest that has the sectors of all these legs."""
        listed = list(legs)
        return next((site for site in _sites(self) if all(map(site.holds, listed))), None)

    def site_for(self, basis: Basis) -> Site:
        """Bosons and larger spins count their states from 0, in the standard order."""
        for site in _sites(self):
            is_alike = site.basis.kind.removeprefix("reversed ") == basis.kind
            if is_alike and len(site.basis.states) == len(basis.states):
                return site
        if self.width == 1 and not self.is_fermionic and basis.kind in ("boson", "spin"):
            dim = len(basis.states)
            states = (Leg("trivial", {(): dim}, basis=basis.kind).basis or basis).states
            if self.name == "U1":
                return Site(dict.fromkeys(range(dim), 1), Basis(basis.kind, states))
            sectors = {0: (dim + 1) // 2, 1: dim // 2}
            return Site(sectors, Basis(basis.kind, states[::2] + states[1::2]))
        raise UnsupportedError(f"symmray's {self.name} has no such site as this {basis.kind}")


@functools.cache
def _sites(charges: Charges) -> list[Site]:
    kinds = _FERMIONS.get(charges.name, [])
    if not charges.is_fermionic:
        kinds = [("spin", {0: ("up",), 1: ("down",)})] * (charges.name in ("U1", "Z2"))
    return [
        Site({key: len(own) for key, own in states.items()}, Basis(kind, sum(states.values(), ())))
        for kind, states in kinds
    ]


def charges_of(symmetry: Symmetry) -> Charges:
    is_fermionic = bool(c.symmetry_is_fermionic(symmetry))
    name = symmetry.name.removesuffix(" x fZ2")
    found = Charges({own: key for key, own in _PAIRS.items()}.get(name, name), is_fermionic)
    expected = found.symmetry()
    if (expected.name, expected.gauges) != (symmetry.name, symmetry.gauges):
        raise UnsupportedError(f"symmray cannot hold the symmetry {symmetry!r}")
    return found
