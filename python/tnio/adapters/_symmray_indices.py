"""What an index of symmray's has beside its sectors: a fusion history and an order of states."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import symmray as sr
from symmray.flat.flat_index import FlatIndex, FlatSubIndexInfo
from symmray.sparse.sparse_index import SubIndexInfo

from tnio.adapters._quimb_names import pack_name, unpack_names


def require(holds: Any) -> None:
    if not holds:
        raise ValueError("the details are those of another array")


def _order_of_states(index: Any) -> list[tuple[Any, int]]:
    """Empty for the sorted one. Asking for `linearmap` would store that in the user's index."""
    given = getattr(index, "_linearmap", None)
    listed = [] if given is None else [tuple(entry) for entry in given]
    return [] if listed == sorted(listed) else listed


def is_plain(index: Any) -> bool:
    return index.subinfo is None and (index._linearmap is None or not _order_of_states(index))


def describe_index(index: Any) -> dict[str, Any]:
    found: dict[str, Any] = {"dual": bool(index.dual)}
    if isinstance(index, FlatIndex):
        found |= {"count": index.num_charges, "size": index.charge_size}
    else:
        found["sectors"] = pack_name(tuple(index.chargemap.items()))
    if order := _order_of_states(index):
        found["order"] = pack_name(tuple(order))
    if (fusion := index.subinfo) is not None:
        found["parts"] = list(map(describe_index, fusion.indices))
        if isinstance(index, FlatIndex):
            found["keys"] = np.asarray(fusion.subkeys).tolist()
        else:
            extents = ((charge, tuple(own.items())) for charge, own in fusion.extents.items())
            found["extents"] = pack_name(tuple(extents))
    return found


def _fuses_to(symmetry: Any, parts: Any, charges: Any, is_dual: bool, charge: Any) -> bool:
    pairs = zip(charges, parts, strict=True)
    return bool(
        charge == symmetry.combine(*(symmetry.sign(q, p.dual != is_dual) for q, p in pairs))
    )


def _build_order(described: Mapping[str, Any], sectors: Mapping[Any, int]) -> Any:
    if "order" not in described:
        return None
    order = unpack_names(described["order"])
    require(len(set(order)) == len(order) == sum(sectors.values()))
    require(all(type(place) is int and 0 <= place < sectors[charge] for charge, place in order))
    return order


def build_index(described: Mapping[str, Any], symmetry: Any) -> Any:
    """Raises ValueError, TypeError or LookupError unless it is consistent."""
    sectors, is_dual = dict(unpack_names(described["sectors"])), described["dual"] is True
    require(symmetry.valid(*sectors) and all(type(x) is int and x > 0 for x in sectors.values()))
    fusion = None
    if "parts" in described:
        parts = tuple(build_index(part, symmetry) for part in described["parts"])
        extents = {charge: dict(own) for charge, own in unpack_names(described["extents"])}
        require({charge: sum(own.values()) for charge, own in extents.items()} == sectors)
        for charge, own in extents.items():
            for charges, size in own.items():
                sizes = (part.chargemap[q] for part, q in zip(parts, charges, strict=True))
                require(type(size) is int and size == math.prod(sizes))
                require(not parts or _fuses_to(symmetry, parts, charges, is_dual, charge))
        fusion = SubIndexInfo(parts, extents)
    return sr.BlockIndex(sectors, is_dual, fusion, _build_order(described, sectors))


def build_flat_index(described: Mapping[str, Any], symmetry: Any) -> Any:
    """As `build_index`."""
    count, size, is_dual = described["count"], described["size"], described["dual"] is True
    require(type(count) is type(size) is int and count in (1, symmetry.N) and size > 0)
    fusion = None
    if "parts" in described:
        parts = [build_flat_index(part, symmetry) for part in described["parts"]]
        keys = np.array(described["keys"], int)
        require(keys.ndim == 3 and len(keys) == count)
        require(size == keys.shape[1] * math.prod(part.charge_size for part in parts))
        for charge, rows in enumerate(keys.tolist()):
            require(len(set(map(tuple, rows))) == len(rows))
            for row in rows:
                require(symmetry.valid(*row) and len(row) == len(parts))
                require(count == 1 or _fuses_to(symmetry, parts, row, is_dual, charge))
        fusion = FlatSubIndexInfo(parts, keys)
    charges = {charge for charge, _ in described.get("order", ())}
    require(not charges or (len(charges) == count and symmetry.valid(*charges)))
    order = _build_order(described, dict.fromkeys(charges, size))
    return FlatIndex(count, size, is_dual, fusion, order)
