"""The adapter of symmray's arrays and vectors. Inside quimb's objects they go the same way."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import symmray as sr

from tnio import _values
from tnio._bulk import Nodes
from tnio._c import c
from tnio._errors import UnsupportedError
from tnio._network import Network, Stored
from tnio._tensor import Tensor
from tnio.adapters import adapter
from tnio.adapters._quimb_names import pack_name, unpack_names
from tnio.adapters._quimb_symmray import own_view
from tnio.adapters._symmray_arrays import ARRAYS
from tnio.adapters._symmray_charges import charges_of
from tnio.adapters._symmray_networks import VECTORS, PackedNodes, unpack_nodes, vector_blocks


def _pack_vector(vector: Any) -> tuple[Tensor, dict[str, Any]]:
    blocks = dict(sorted(vector_blocks(vector).items()))
    if any(block.ndim != 1 for block in blocks.values()):
        raise UnsupportedError("the blocks of a vector must have one axis")
    sectors = tuple((charge, len(block)) for charge, block in blocks.items())
    name = next(kind.__name__ for kind in VECTORS if isinstance(vector, kind))
    numbers = np.concatenate(list(blocks.values()) or [np.empty(0)])
    return Tensor.from_dense(numbers), {"class": name, "sectors": pack_name(sectors)}


def _unpack_vector(content: Tensor, details: Any) -> Any:
    sectors = dict(unpack_names(details["sectors"]))
    sizes = list(sectors.values())
    if content.shape != (sum(sizes),) or not all(type(x) is int and x >= 0 for x in sizes):
        raise ValueError("the sectors are those of another vector")
    pieces = np.split(content.to_dense(), np.cumsum(sizes, dtype=int))
    vector = sr.BlockVector(dict(zip(sectors, pieces, strict=False)))
    if details["class"] == "FlatVector":
        return vector.to_flat()
    return vector.to_packed() if details["class"] == "PackedVector" else vector


def pack_array(array: Any) -> Tensor:
    if not isinstance(array, ARRAYS):
        raise UnsupportedError(f"symmray's {type(array).__name__} is no array with indices")
    edges = range(array.ndim)
    packed = PackedNodes(Nodes(list(map(str, edges)), ["0"], [array], edges), has_sites=False)
    tensor = packed.network._node(0)
    _values.write_attributes(c.tensor_attributes(tensor), {"view": {"symmray": packed.view}})
    return tensor


def unpack_array(tensor: Tensor) -> Any:
    """Raises UnsupportedError if symmray cannot hold it."""
    edges = list(map(str, range(c.tensor_rank(tensor))))
    return unpack_nodes(Network({"0": (tensor, edges)}, edges), own_view(tensor)).arrays[0]


def pack(value: Any) -> tuple[Tensor, dict[str, Any] | None]:
    return _pack_vector(value) if isinstance(value, VECTORS) else (pack_array(value), None)


def unpack(content: Stored, details: Any) -> Any:
    try:
        if not isinstance(content, Tensor):
            raise UnsupportedError("it is no tensor")
        return unpack_array(content) if details is None else _unpack_vector(content, details)
    except (TypeError, ValueError, UnsupportedError) as error:
        raise LookupError(str(error)) from None


def export(value: Stored, options: Mapping[str, Any]) -> Any:
    is_as_stored = options.keys() <= {"strict", "isolate", "threads"}
    if isinstance(value, Tensor):
        return unpack_array(value if is_as_stored else value._alone()._fit(**options)._get(Tensor))
    if isinstance(value, Network) and is_as_stored and own_view(value) is not None:
        charges_of(value.symmetry)
        return adapter("quimb").export(value)
    # Only a state needs quimb.
    return importlib.import_module("tnio.adapters._symmray_chains").export_chain(value, options)
