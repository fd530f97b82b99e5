"""Symmetries, their sectors, and legs."""

import ctypes
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from tnio import _values
from tnio._arrays import count
from tnio._c import (
    Handle,
    address_of,
    c,
    choose,
    integers,
    read_array,
    read_integers,
    remembered,
    take_text,
)
from tnio._context import context
from tnio._errors import ArgumentError, OptionError, PluginError

Label = int | tuple[int, ...]
"""A sector: one integer if that is all that its symmetry has, else a tuple."""
LabelLike = int | str | Sequence[int]
Direction = Literal["out", "in"] | None

_DIRECTIONS: tuple[Direction, ...] = (None, "out", "in")
_DUAL = 4
_IMPLIED = 2
_CHARGE_NAME, _GAUGE = 1, 2


class Symmetry(Handle):
    """Such as Symmetry("U1 x Z2", charge_names=["Sz", "parity"]). The keywords have an entry for
    each kind. A kind whose numbers depend on a convention, such as SU2, needs its gauge."""

    _type = "symmetry"
    _check_kind: ClassVar[Callable[[int], None] | None] = None
    """`register_symmetry` sets it, to check a class with parameters that are new to it."""

    def __init__(
        self,
        name: str = "trivial",
        *,
        charge_names: Sequence[str | None] | None = None,
        gauges: Sequence[str | None] | None = None,
        counts_fermions: Sequence[bool] | None = None,
    ) -> None:
        self._own(c.symmetry_parse(context(), name))
        if Symmetry._check_kind:
            for kind in self._kinds():
                Symmetry._check_kind(kind)
        for key, code, texts in (
            ("charge_names", _CHARGE_NAME, charge_names),
            ("gauges", _GAUGE, gauges),
        ):
            for kind, text in self._pair(key, texts):
                if text is not None:
                    c.symmetry_set_property(kind, code, text)
        for kind, counts in self._pair("counts_fermions", counts_fermions):
            c.symmetry_set_counts_fermions(kind, bool(counts))

    def _kinds(self) -> list[int]:
        return [c.symmetry_kind(self, i) for i in range(c.symmetry_num_kinds(self))]

    def _pair(self, key: str, values: Sequence[Any] | None) -> Iterable[tuple[int, Any]]:
        if values is None:
            return []
        if isinstance(values, str) or len(values) != len(self._kinds()):
            raise ArgumentError(f"{key} must be a list with an entry for each kind of {self.name}")
        return zip(self._kinds(), values, strict=True)

    @property
    def name(self) -> str:
        return str(c.symmetry_name(self))

    @property
    def charge_names(self) -> tuple[str | None, ...]:
        return tuple(c.symmetry_property(kind, _CHARGE_NAME) for kind in self._kinds())

    @property
    def gauges(self) -> tuple[str | None, ...]:
        return tuple(c.symmetry_property(kind, _GAUGE) for kind in self._kinds())

    @property
    def counts_fermions(self) -> tuple[bool, ...]:
        return tuple(bool(c.symmetry_counts_fermions(kind)) for kind in self._kinds())

    @property
    def is_abelian(self) -> bool:
        return bool(c.symmetry_is_abelian(self))

    def spell(self, label: LabelLike) -> str:
        """As the command prints it, such as "1/2" for the SU2 label 1."""
        return take_text(c.sector_print(self, integers(self._integers(label))))

    def dimension(self, label: LabelLike) -> float:
        """The number of a sector's states, which for anyons is no integer."""
        result = ctypes.c_double()
        c.sector_describe(self, integers(self._integers(label)), ctypes.byref(result), None)
        return result.value

    def _integers(self, label: LabelLike) -> list[Any]:
        width = c.symmetry_width(self)
        if isinstance(label, str):
            parsed = (ctypes.c_int64 * width)()
            c.sector_parse(self, label, parsed)
            return list(parsed)
        listed = list(label) if isinstance(label, Iterable) else [label]
        if len(listed) != width:
            raise ArgumentError(f"a sector of {self.name} has {width} integers, unlike {label!r}")
        return listed

    def _labels(self, pointer: int | None, number: int) -> list[Label]:
        width = c.symmetry_width(self)
        flat = read_integers(pointer, number * width)
        return (
            [*flat]
            if width == 1
            else [tuple(flat[i * width : (i + 1) * width]) for i in range(number)]
        )

    def _as_options(self) -> list[tuple[str, str]]:
        """What the option `symmetry` needs beside the name, to give this one."""
        for key in "charge_names", "counts_fermions":
            if any(getattr(self, key)):
                raise OptionError(
                    f"the option symmetry takes no {key}, which follow from the state; "
                    f"give it as {self.name!r}"
                )
        declared: dict[str, set[str]] = {}
        for kind, gauge in zip(self._kinds(), self.gauges, strict=True):
            if gauge is not None:
                declared.setdefault(c.symmetry_id(kind), set()).add(gauge)
        options = []
        for id, gauges in declared.items():
            if len(gauges) == 1:
                options.append((f"gauge.{id}", gauges.pop()))
            elif self.gauges != unchecked_symmetry(self.name).gauges:
                raise OptionError(f"the option symmetry takes one gauge for all factors of {id}")
        return options

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symmetry) and bool(c.symmetry_equal(self, other))

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        given = {key: getattr(self, key) for key in ("charge_names", "gauges", "counts_fermions")}
        extras = "".join(
            f", {key}={list(values)}"
            for key, values in given.items()
            if any(values) or "" in values
        )
        return f"Symmetry({self.name!r}{extras})"


def unchecked_symmetry(name: str) -> Symmetry:
    return Symmetry._taking(c.symmetry_parse(context(), name))


def as_symmetry(symmetry: Symmetry | str) -> Symmetry:
    return symmetry if isinstance(symmetry, Symmetry) else Symmetry(symmetry)


STANDARD_KINDS = ("spin", "fermion", "electron", "tj", "boson", "qubit", "clock")


class Basis(NamedTuple):
    """What kind of site a physical leg is, and which state each index is: Basis("spin", ("down",
    "up")). A built-in kind's name alone means its standard order (docs/reference/model.md)."""

    kind: str
    states: tuple[str, ...]


class _Basis(Handle):
    _type = "basis"


def _read_basis(pointer: Any) -> Basis:
    states = (c.basis_state(pointer, i) for i in range(c.basis_dim(pointer)))
    return Basis(c.basis_kind(pointer), tuple(states))


class Leg(Handle):
    """Such as Leg("U1", {-1: 2, 1: 3}, "in"). Sectors keep their order; as a list of (label,
    dimension) they may repeat. A label may be given as text, such as "1/2"."""

    _type = "leg"
    _bases_set: ClassVar[int] = 0
    """Counts the one change that a leg may undergo after it has gone into a chain."""

    def __init__(
        self,
        symmetry: Symmetry | str,
        sectors: Mapping[Any, int] | Iterable[tuple[LabelLike, int]],
        direction: Direction = "out",
        *,
        dual: bool = False,
        name: str | int | None = None,
        basis: Basis | str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        symmetry = as_symmetry(symmetry)
        pairs = list(sectors.items() if isinstance(sectors, Mapping) else sectors)
        labels = integers(x for label, _ in pairs for x in symmetry._integers(label))
        code = choose("direction", direction, _DIRECTIONS) + _DUAL * bool(dual)
        self._own(c.leg_new(symmetry, code, len(pairs), labels, integers(dim for _, dim in pairs)))
        self._set_name(name)
        _values.write_attributes(c.leg_attributes(self), attributes)
        if basis is not None:
            self._set_basis(basis)

    def _set_name(self, name: Any) -> None:
        if not isinstance(name, str | int | None) or isinstance(name, bool):
            raise ArgumentError(f"a leg's name is a str or an int, unlike {name!r}")
        if name is not None:
            _values.write(c.leg_name(self), name)

    def _dims(self) -> Any:
        return read_array(c.leg_dims(self), c.leg_num_sectors(self))

    def _set_basis(self, basis: Basis | str) -> None:
        if isinstance(basis, str):
            made = c.basis_new(basis, self.dim, None)
        else:
            kind, states = basis
            texts = [str(state).encode() for state in states]
            if isinstance(states, str) or any(b"\0" in text for text in texts):
                raise ArgumentError(f"states is a list of names, unlike {states!r}")
            made = c.basis_new(kind, len(texts), (ctypes.c_char_p * len(texts))(*texts))
        c.leg_set_basis(self, _Basis._taking(made))
        Leg._bases_set += 1

    def _certain_basis(self) -> _Basis | None:
        """For a physical leg: its own, else the one that its charges leave no doubt about."""
        certainty = ctypes.c_int32()
        found = _Basis._taking(c.leg_find_basis(self, None, 0, ctypes.byref(certainty)))
        return found if certainty.value >= _IMPLIED else None

    @classmethod
    def _from_tables(
        cls, symmetry: Symmetry, direction: Direction, labels: Any, dims: Any, name: Any
    ) -> "Leg":
        """For adapters, which have arrays of the right shapes already."""
        labels, dims = (np.ascontiguousarray(table, np.int64) for table in (labels, dims))
        code = _DIRECTIONS.index(direction)
        leg = cls._taking(
            c.leg_new(symmetry, code, len(dims), address_of(labels), address_of(dims))
        )
        leg._set_name(name)
        return leg

    @property
    def symmetry(self) -> Symmetry:
        return Symmetry._sharing(c.leg_symmetry(self))

    @property
    @remembered
    def labels(self) -> list[Label]:
        return self.symmetry._labels(c.leg_labels(self), c.leg_num_sectors(self))

    @property
    @remembered
    def dims(self) -> list[int]:
        return read_integers(c.leg_dims(self), c.leg_num_sectors(self))

    @property
    @remembered
    def offsets(self) -> list[int]:
        """The first index of each sector, and after them the leg's dimension."""
        return read_integers(c.leg_offsets(self), c.leg_num_sectors(self) + 1)

    @property
    def dim(self) -> int:
        """The sum of `dims`. If the symmetry is not Abelian, these count multiplets."""
        return int(c.leg_dim(self))

    @property
    @remembered
    def dense_dim(self) -> int | float:
        """With every member of each multiplet: the extent in a full array. For anyons, a float."""
        symmetry = self.symmetry
        if symmetry.is_abelian:
            return self.dim
        sizes = map(symmetry.dimension, self.labels)
        total = sum(size * dim for size, dim in zip(sizes, self.dims, strict=True))
        return round(total) if abs(total - round(total)) < 1e-9 else total

    @property
    def direction(self) -> Direction:
        return _DIRECTIONS[int(c.leg_direction(self))]

    @property
    def dual(self) -> bool:
        return bool(c.leg_is_dual(self))

    @property
    def sign(self) -> int:
        """1 if the leg counts +q towards its tensor's flux, and -1 if it counts -q."""
        return int(c.leg_sign(self))

    @property
    def name(self) -> str | int | None:
        name: str | int | None = _values.read(c.leg_name(self))
        return name

    @property
    @remembered
    def attributes(self) -> Mapping[str, Any]:
        return _values.attributes_of(c.leg_attributes(self))

    @property
    def basis(self) -> Basis | None:
        pointer = c.leg_basis(self)
        return _read_basis(pointer) if pointer else None

    def _fields(self) -> tuple[Any, ...]:
        sectors = *self.labels, *self.dims
        return self.symmetry, self.direction, self.dual, self.name, self.basis, *sectors

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Leg)
            and self._fields() == other._fields()
            and self.attributes == other.attributes
        )

    def __hash__(self) -> int:
        return hash(self._fields())

    def __repr__(self) -> str:
        shown = [f"{label}:{dim}" for label, dim in zip(self.labels, self.dims[:8], strict=False)]
        sectors = " ".join(shown + ["..."] * (len(self.dims) > 8)).replace("():", "")
        name = None if self.name is None else repr(self.name)
        size = f"dim {self.dim}"
        if not self.symmetry.is_abelian:
            size = count(self.dim, "multiplet") + in_states([self], max)
        parts = [name, self.direction, self.dual and "dual", size]
        parts.append(self.basis and self.basis.kind)
        return f"<Leg {', '.join(part for part in parts if part)}, {self.symmetry.name}: {sectors}>"


def standard_orders(legs: Iterable[Leg]) -> list[list[int]]:
    """For each physical leg of one site, its indices in their standard order, if any."""
    orders: list[list[int]] = []
    for leg in legs:
        basis = leg._certain_basis()
        mirrors = orders and not leg.basis and leg.dim == len(orders[0])
        has_order = basis and c.basis_kind(basis) in STANDARD_KINDS
        number = functools.partial(c.basis_standard_index, basis) if has_order else int
        orders.append(orders[0] if mirrors else sorted(range(leg.dim), key=number))
    return orders


def in_states(legs: Iterable[Leg], combine: Callable[[list[float]], Any]) -> str:
    """What a repr adds to a count of multiplets, if their plugin is there to tell."""
    try:
        total = combine([round(leg.dense_dim, 2) for leg in legs])
    except PluginError:
        return ""
    return f" = {total} state{'s' * (total != 1)}"
