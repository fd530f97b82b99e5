"""Matrix product states and operators."""

import contextlib
import ctypes
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from tnio import _values
from tnio._arrays import Array, count, format_size
from tnio._c import c, choose, integer, remembered
from tnio._context import Options, warn
from tnio._errors import ArgumentError, MismatchError, UnsupportedError
from tnio._object import Scaled
from tnio._symmetry import (
    Basis,
    Label,
    Leg,
    Symmetry,
    _read_basis,
    as_symmetry,
    in_states,
    standard_orders,
)
from tnio._tensor import Tensor

Kind = Literal["mps", "mpo"]
Boundary = Literal["finite", "infinite"]
Role = Literal["left", "physical", "physical_in", "right", "extra"]

_KINDS: tuple[Kind, ...] = ("mps", "mpo")
_FIRST_KIND = 2
_BOUNDARIES: tuple[Boundary, ...] = ("finite", "infinite")
_ROLES: tuple[Role, ...] = ("left", "physical", "physical_in", "right", "extra")
_MAX_PLAIN_AXES = 4
_FORMS = ("unknown", "left", "right", "mixed", "partial")


class Form(NamedTuple):
    """A claim about the stored sites. "mixed": left isometries before site `a`, and right ones
    after it. "partial": left ones before `a`, and right ones from `b`."""

    name: str = "unknown"
    a: int = 0
    b: int = 0


def _as_tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else Tensor.from_dense(value)


def _one_each(what: str, items: Sequence[Any] | None, length: int) -> list[Any]:
    if items is not None and len(items) != length:
        raise ArgumentError(f"{what} must have {length} entries, not {len(items)}")
    return [None] * length if items is None else list(items)


def _find_roles(
    sites: list[Tensor], codes: tuple[int, int], axes: str | None
) -> list[Sequence[Role]]:
    handles = (ctypes.c_void_p * len(sites))(*(site._as_parameter_ for site in sites))
    found = (ctypes.c_int32 * (_MAX_PLAIN_AXES * len(sites)))()
    c.chain_find_roles(*codes, len(sites), handles, axes, found)
    starts = range(0, len(found), _MAX_PLAIN_AXES)
    return [
        [_ROLES[code] for code in found[start : start + c.tensor_rank(site)]]
        for start, site in zip(starts, sites, strict=True)
    ]


def _plain_roles(sites: list[Tensor], codes: tuple[int, int]) -> list[Sequence[Role]] | None:
    """None for the standard order, which stands unless the bonds show another."""
    rank = 3 + (codes[0] != _FIRST_KIND)
    if any(c.tensor_rank(site) != rank for site in sites):
        return _find_roles(sites, codes, None)
    standard = found = None
    axes = "lpr" if rank == 3 else "loir"
    with contextlib.suppress(MismatchError):
        standard = _find_roles(sites, codes, axes)
    is_closed = _BOUNDARIES[codes[1]] == "infinite" or sites[0].shape[0] == sites[-1].shape[-1] == 1
    if standard and is_closed:
        return None
    with contextlib.suppress(MismatchError):
        found = _find_roles(sites, codes, None)
    if standard and found:
        warn(
            f"the axes are taken as ({', '.join(found[0])}), which gives edges of size 1; "
            f'for a chain with wider edges in the standard order, give axes="{axes}"'
        )
    return found


def _channel(index: int | None) -> int:
    # To C, -1 means none. To a Python programmer it means the last.
    if index is not None and index < 0:
        raise ArgumentError(f"a channel is None or counts from 0, unlike {index}")
    return -1 if index is None else integer(index)


class Chain(Scaled):
    """An MPS or MPO, as a sequence of its sites. Sites and weights may be given as plain arrays.

    The order of plain arrays' axes is `axes`, such as "lrp", or else the one that their bonds show.
    `roles` and `exponents` have an entry for each site, and `channels` one for each bond. `weights`
    go by the bond's number, that of the site to its right. See docs/reference/model.md.
    `basis` is that of every site given as a plain array; a Tensor has its own, on its legs.
    The whole is multiplied by `prefactor * 2**prefactor_exponent`, which need not fit a float.
    """

    _type = "chain"
    _bases: tuple[int, tuple[Basis | None, ...]] = -1, ()

    def __init__(
        self,
        sites: Sequence[Any],
        *,
        kind: Kind = "mps",
        boundary: Boundary = "finite",
        roles: Sequence[Sequence[Role]] | None = None,
        axes: str | None = None,
        form: Form | str = "unknown",
        weights: Mapping[int, Any] | None = None,
        exponents: Sequence[tuple[float, float]] | None = None,
        prefactor: complex = 1,
        prefactor_exponent: int = 0,
        channels: Sequence[tuple[int | None, int | None]] | None = None,
        plus_hc: bool = False,
        symmetry: Symmetry | str | None = None,
        basis: Basis | str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(weights, Mapping | None):
            raise TypeError("weights is a dict by the bond's number, such as {1: [0.8, 0.6]}")
        sites = list(sites)
        tensors = [_as_tensor(site) for site in sites]
        bonds = {integer(bond): _as_tensor(given) for bond, given in (weights or {}).items()}
        group = as_symmetry(symmetry or (tensors[0].symmetry if tensors else "trivial"))
        codes = (
            _FIRST_KIND + choose("kind", kind, _KINDS),
            choose("boundary", boundary, _BOUNDARIES),
        )
        self._own(c.chain_new(group, *codes), [*tensors, *bonds.values()])
        self._given = {tensor._as_parameter_.value: tensor for tensor in self._lender}
        if axes is not None and roles is not None:
            raise ArgumentError("give either axes or roles")
        try:
            if axes is not None:
                roles = _find_roles(tensors, codes, axes)
            elif roles is None and sites and not any(isinstance(site, Tensor) for site in sites):
                roles = _plain_roles(tensors, codes)
        except (MismatchError, UnsupportedError) as error:
            raise ArgumentError(f"these arrays make no chain: {error}") from None
        for tensor, names in zip(tensors, _one_each("roles", roles, len(tensors)), strict=True):
            listed = [choose("a role", name, _ROLES) for name in names or ()]
            _one_each("a site's roles", names, c.tensor_rank(tensor))
            c.chain_add_site(
                self, tensor, None if names is None else (ctypes.c_int32 * len(listed))(*listed)
            )
        for index, site in enumerate(sites if basis is not None else ()):
            if isinstance(site, Tensor):
                raise ArgumentError("basis is for plain arrays; give a Tensor's to its Leg")
            for leg in self._physical_legs(index):
                leg._set_basis(basis or "")
        for bond, tensor in bonds.items():
            c.chain_set_weights(self, bond, tensor)
        for index, pair in enumerate(_one_each("exponents", exponents, len(tensors))):
            if pair is not None:
                left, right = _one_each("a site's exponents", pair, 2)
                c.chain_set_exponents(self, index, float(left), float(right))
        for bond, pair in enumerate(_one_each("channels", channels, len(tensors) + 1)):
            if pair is not None:
                c.chain_set_channels(
                    self, bond, *map(_channel, _one_each("a bond's channels", pair, 2))
                )
        if form == "mixed" or form == "partial":
            raise ArgumentError(f"the form {form} needs its sites, as in Form('mixed', 3)")
        name, a, b = Form(form) if isinstance(form, str) else Form(*form)
        c.chain_set_form(self, choose("form", name, _FORMS), integer(a), integer(b))
        c.chain_set_scaled_prefactor(self, *self._split_prefactor(prefactor, prefactor_exponent))
        if plus_hc:
            c.chain_set_plus_hc(self, True)
        _values.write_attributes(c.chain_attributes(self), attributes)

    def __len__(self) -> int:
        return int(c.chain_num_sites(self))

    @overload
    def __getitem__(self, index: int) -> Tensor: ...
    @overload
    def __getitem__(self, index: slice) -> list[Tensor]: ...
    def __getitem__(self, index: int | slice) -> Tensor | list[Tensor]:
        if isinstance(index, slice):
            return [self[site] for site in range(len(self))[index]]
        if not -len(self) <= integer(index) < len(self):
            raise IndexError(f"there is no site {index} in a chain of {count(len(self), 'site')}")
        return self._part(Tensor, c.chain_site(self, integer(index) % len(self)))

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    @property
    def kind(self) -> Kind:
        return _KINDS[int(c.chain_kind(self)) - _FIRST_KIND]

    @property
    def boundary(self) -> Boundary:
        return _BOUNDARIES[int(c.chain_boundary(self))]

    @property
    @remembered
    def roles(self) -> list[tuple[Role, ...]]:
        def of_site(index: int) -> tuple[Role, ...]:
            rank = c.tensor_rank(c.chain_site(self, index))
            codes = (ctypes.c_int32 * rank).from_address(c.chain_roles(self, index) or 0)
            return tuple(_ROLES[code] for code in codes)

        return [of_site(index) for index in range(len(self))]

    def _physical_legs(self, index: int) -> list[Leg]:
        """The output, and then an operator's input."""
        legs = (c.chain_leg(self, index, _ROLES.index(r)) for r in ("physical", "physical_in"))
        return [Leg._sharing(leg) for leg in legs if leg]

    @property
    def bases(self) -> list[Basis | None]:
        """Of each site: that of its physical leg, else the one that its charges imply."""
        when, bases = self._bases
        if when != Leg._bases_set:
            when = Leg._bases_set
            legs = (self._physical_legs(index) for index in range(len(self)))
            found = (own[0]._certain_basis() if own else None for own in legs)
            bases = tuple(_read_basis(basis) if basis else None for basis in found)
            self._bases = when, bases
        return list(bases)

    def _standard_orders(self, index: int) -> list[list[int]]:
        return standard_orders(self._physical_legs(index))

    def _pair(self, getter: Any, of_type: Any, *arguments: int) -> tuple[Any, Any]:
        a, b = of_type(), of_type()
        getter(self, *arguments, ctypes.byref(a), ctypes.byref(b))
        return a.value, b.value

    @property
    def form(self) -> Form:
        return Form(
            _FORMS[c.chain_form(self, None, None)], *self._pair(c.chain_form, ctypes.c_int64)
        )

    @property
    @remembered
    def weights(self) -> dict[int, Tensor]:
        found = {bond: c.chain_weights(self, bond) for bond in range(len(self))}
        return {bond: self._part(Tensor, pointer) for bond, pointer in found.items() if pointer}

    @property
    @remembered
    def exponents(self) -> list[tuple[float, float]]:
        return [self._pair(c.chain_exponents, ctypes.c_double, i) for i in range(len(self))]

    def _read_prefactor(self, *outputs: Any) -> None:
        c.chain_scaled_prefactor(self, *outputs)

    def _with_prefactor(self, prefactor: complex) -> "Chain":
        copy = Chain._taking(c.chain_copy(self), self)
        c.chain_set_prefactor(copy, prefactor.real, prefactor.imag)
        return copy

    @property
    @remembered
    def channels(self) -> list[tuple[int | None, int | None]] | None:
        pairs = [self._pair(c.chain_channels, ctypes.c_int64, i) for i in range(len(self) + 1)]
        listed = [(None if a < 0 else a, None if b < 0 else b) for a, b in pairs]
        return listed if self.kind == "mpo" else None

    @property
    def plus_hc(self) -> bool:
        return bool(c.chain_plus_hc(self))

    @property
    @remembered
    def bond_dims(self) -> list[int]:
        """Of the bond right of each site, without a finite chain's edge. If the symmetry is not
        Abelian, they count multiplets."""
        return [leg.dim if leg else 1 for leg in self._bonds()]

    @property
    @remembered
    def dense_bond_dims(self) -> list[int | float]:
        """As `bond_dims`, with every member of each multiplet."""
        return [leg.dense_dim if leg else 1 for leg in self._bonds()]

    def _bonds(self) -> list[Leg | None]:
        bonds = len(self) - (self.boundary == "finite")
        legs = (c.chain_leg(self, index, _ROLES.index("right")) for index in range(bonds))
        return [Leg._sharing(leg) if leg else None for leg in legs]

    @property
    def total_charge(self) -> Label:
        """Of a state, or of an infinite one's unit cell, or what an operator adds. Of a
        multiplet, its sector. Raises UnsupportedError if there is no one such charge."""
        label = (ctypes.c_int64 * c.symmetry_width(self.symmetry))()
        c.chain_total_charge(self, label)
        return self.symmetry._labels(ctypes.addressof(label), 1)[0]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in [*self, *self.weights.values()])

    def _measure(self, function: Any) -> float:
        result = ctypes.c_double()
        with Options({}) as options:
            function(self, options, ctypes.byref(result))
        return result.value

    def norm(self) -> float:
        """Raises TooLargeError if it fits no float."""
        return self._measure(c.mps_norm)

    def log10_norm(self) -> float:
        """For a norm of any size."""
        return self._measure(c.mps_log10_norm)

    def schmidt_values(self, *, member: Any = None) -> list[Array]:
        """Of each inner bond: normalised, descending, and once for each member of a multiplet.
        Of a state with a total spin, `member` names the one to take: all together if None."""
        with Options({"member": member}) as options:
            return [np.array(bond) for bond in _values.take(c.mps_schmidt_values(self, options))]

    def entropy(self, *, member: Any = None) -> Array:
        """Von Neumann's, in nats, of each inner bond; of an infinite state, after each site.
        `member` is as for `schmidt_values`."""
        with Options({"member": member}) as options:
            bonds = _values.take(c.mps_entanglement(self, options))
        return np.array([bond["entropy"] for bond in bonds], float)

    def to_dense(self, *, member: Any = None) -> list[Array]:
        """A new array for each site, with the axes (left, physical, [physical in,] [extra legs,]
        right). Their plain product is the whole state or operator, with fermions in Jordan-Wigner
        form. Of a state with a total spin, `member` names the one to take: its highest if None."""
        dense = self._alone()._fit(format="dense", member=member)._get(Chain)
        return [site._assemble() for site in dense]

    def __repr__(self) -> str:
        scalars = "/".join(sorted({site.scalar for site in self}))
        size = str(max(self.bond_dims, default=1))
        if not self.symmetry.is_abelian and (bonds := list(filter(None, self._bonds()))):
            widest = max(bonds, key=lambda leg: leg.dim)
            size = count(widest.dim, "multiplet") + in_states([widest], max)
        return (
            f"<Chain: {self.boundary} {self.kind.upper()} of {count(len(self), 'site')}, "
            f"bond dimension up to {size}, {self.symmetry.name}, "
            f"{scalars or 'no numbers'}, {format_size(self.nbytes)}{self._spell_scale()}>"
        )
