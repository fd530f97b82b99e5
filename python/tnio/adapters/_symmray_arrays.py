"""symmray's arrays as legs, blocks and details, and back."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import symmray as sr

from tnio._bulk_blocks import Axis, Blocks, ListedNode
from tnio._context import warn
from tnio._errors import UnsupportedError
from tnio.adapters._quimb_names import pack_name, unpack_names
from tnio.adapters._symmray_charges import Charges
from tnio.adapters._symmray_indices import (
    build_flat_index,
    build_index,
    describe_index,
    is_plain,
    require,
)

_IN = 2
_FLAT = sr.AbelianArrayFlat, sr.FermionicArrayFlat
_PACKED = sr.AbelianArrayPacked, sr.FermionicArrayPacked
ARRAYS = sr.AbelianArray, sr.FermionicArray, *_FLAT, *_PACKED
# A file chooses among these alone.
_CLASSES: dict[str, Any] = {
    name: kind
    for name, kind in vars(sr).items()
    if isinstance(kind, type) and issubclass(kind, ARRAYS)
}


class Parts(NamedTuple):
    """The blocks have their pending signs. Details that are as usual are left out."""

    sectors: list[Mapping[Any, int]]
    indices: tuple[Any, ...]
    charge: Any
    blocks: Blocks
    details: dict[str, Any]


@functools.cache
def _base_name(kind: type) -> str:
    return next(str(own.__name__) for own in kind.__mro__ if own in _CLASSES.values())


def class_name(kind: type) -> str:
    if _CLASSES.get(kind.__name__) is not kind:
        warn(f"a {kind.__name__} comes back as symmray's {_base_name(kind)}")
    return _base_name(kind)


def _flat_parts(array: Any) -> tuple[list[Mapping[Any, int]], Blocks]:
    """symmray's own conversion drops labels and fusion histories."""
    array = array.phase_sync() if array.fermionic else array
    keys = list(map(tuple, np.asarray(array.sectors).tolist()))
    sectors: list[Mapping[Any, int]] = []
    for axis, index in enumerate(array.indices):
        charges = range(index.num_charges) if index.num_charges > 1 else {key[axis] for key in keys}
        sectors.append(dict.fromkeys(sorted(charges), index.charge_size))
    return sectors, dict(zip(keys, np.asarray(array.blocks), strict=True))


def take_apart(array: Any) -> Parts:
    array = array.to_blocksparse() if isinstance(array, _PACKED) else array
    details: dict[str, Any] = {}
    if isinstance(array, _FLAT):
        sectors, blocks = _flat_parts(array)
    else:
        sectors, blocks = [index.chargemap for index in array.indices], array.blocks
        if array.fermionic and array.phases:
            blocks = array.phase_sync().blocks
    if array.label is not None:
        details["label"] = pack_name(array.label)
    if array.fermionic and array.dummy_modes:
        details["modes"] = [
            [pack_name(mode.label), bool(mode.dual), int(mode.parity)] for mode in array.dummy_modes
        ]
    if array.fermionic and array.parity != array.dummy_parity:
        details["is_unpaired"] = True
    for axis, index in enumerate(array.indices):
        if not is_plain(index):
            details.setdefault("indices", {})[str(axis)] = describe_index(index)
    return Parts(sectors, array.indices, array.charge, blocks, details)


def _build_modes(described: Any) -> tuple[Any, ...]:
    listed = unpack_names(described)
    require(all(type(dual) is bool and parity in (0, 1) for _, dual, parity in listed))
    return tuple(sr.FermionicOperator(label, dual, int(parity)) for label, dual, parity in listed)


class Builder:
    """Builds arrays with one symmetry. It raises UnsupportedError for numbers that symmray cannot
    hold, and ValueError, TypeError or LookupError for details that do not fit them."""

    def __init__(self, charges: Charges) -> None:
        self._charges, self._symmetry = charges, sr.get_symmetry(charges.name)
        self._indices: dict[Axis, Any] = {}

    def _plain_index(self, axis: Axis) -> Any:
        if axis.direction > _IN or len(set(axis.charges)) != len(axis.charges):
            raise UnsupportedError("symmray has no dual flag, and no charge twice on a leg")
        if tuple(self._charges.label(charge)[-1] for charge in axis.charges) != axis.lasts:
            raise UnsupportedError("symmray takes the sum of the charges for their parity")
        sectors = dict(zip(axis.charges, axis.dims, strict=True))
        self._indices[axis] = index = sr.BlockIndex(sectors, axis.direction == _IN)
        return index

    def usual_details(self, node: ListedNode, number: int) -> dict[str, Any]:
        kind = sr.utils.get_array_cls(self._symmetry, self._charges.is_fermionic)
        is_odd = self._charges.is_fermionic and node.flux[-1] == 1
        return {"class": kind.__name__, "label": number, "modes": [[number, False, 1]] * is_odd}

    def build(self, node: ListedNode, name: Any, details: Mapping[str, Any]) -> Any:
        kind, known = _CLASSES[details.get("class", name)], self._indices
        require(kind.fermionic == self._charges.is_fermionic)
        indices = [known.get(axis) or self._plain_index(axis) for axis in node.axes]
        label = details.get("label")
        common = {"symmetry": self._symmetry, "label": unpack_names([label])[0]}
        if kind.fermionic:
            modes = _build_modes(details["modes"]) if "modes" in details else ()
            # Without its modes, an odd array's sign depends on the order of contraction.
            parity = node.flux[-1] + sum(mode.parity for mode in modes)
            require(parity % 2 == details.get("is_unpaired", False))
            common["dummy_modes"] = modes
        described = {int(axis): own for axis, own in details.get("indices", {}).items()}
        charge = node.flux[0] if self._charges.width == 1 else tuple(node.flux[:2])
        if issubclass(kind, _FLAT):
            return self._build_flat(kind, node.blocks, indices, described, common)
        for axis, own in described.items():
            plain, indices[axis] = indices[axis], build_index(own, self._symmetry)
            sectors = indices[axis].chargemap
            require(indices[axis].dual == plain.dual and sectors.items() <= plain.chargemap.items())
            require(all(key[axis] in sectors for key in node.blocks))
        if not issubclass(kind, _PACKED):
            return kind(indices, charge, node.blocks, **common)
        sparse = sr.FermionicArray if kind.fermionic else sr.AbelianArray
        return kind.from_blocksparse(sparse(indices, charge, node.blocks, **common))

    def _build_flat(
        self,
        kind: Any,
        blocks: Blocks,
        indices: list[Any],
        described: Mapping[int, Any],
        common: Mapping[str, Any],
    ) -> Any:
        require(blocks and isinstance(self._symmetry, sr.ZN))
        keys = np.array(list(blocks), int).reshape(len(blocks), len(indices))
        numbers, flat = np.stack(list(blocks.values())), []
        for axis, (plain, size) in enumerate(zip(indices, numbers.shape[1:], strict=True)):
            usual = {"count": plain.num_charges, "size": size, "dual": plain.dual}
            flat.append(index := build_flat_index(described.get(axis, usual), self._symmetry))
            require((index.charge_size, index.dual) == (size, plain.dual))
            require(len(set(keys[:, axis].tolist())) <= index.num_charges)
        # Its operations take every block to be there.
        whole = sum(index.num_charges > 1 for index in flat)
        require(len(blocks) == self._symmetry.N ** max(whole - 1, 0))
        return kind(keys, numbers, flat, **common)
