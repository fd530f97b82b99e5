"""Fills a network as unpickling does, since `add_tensor` alone takes longer than all of pickle."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import quimb.tensor as qtn

_TENSOR = {"_data", "_inds", "_left_inds", "_owners", "_tags"}
_NETWORK = {
    "_tid_counter",
    "tensor_map",
    "tag_map",
    "ind_map",
    "_inner_inds",
    "_outer_inds",
    "exponent",
}
# Another version of quimb may have members that only its own calls can set.
_HAS_KNOWN_MEMBERS = (
    set(qtn.Tensor.__slots__) == _TENSOR
    and vars(qtn.TensorNetwork()).keys() == _NETWORK
    and qtn.oset.__slots__ == ("_d",)
)


def _as_sets(found: dict[Any, Any]) -> dict[Any, Any]:
    new, kind = object.__new__, qtn.oset
    for key, members in found.items():
        found[key] = own = new(kind)
        own._d = members
    return found


def add_tensors(
    network: Any,
    tids: Iterable[Any],
    arrays: Sequence[Any],
    indices: Iterable[tuple[Any, ...]],
    tags: Iterable[Sequence[Any]],
) -> None:
    """To an empty network."""
    rows = zip(tids, arrays, indices, tags, strict=True)
    if not _HAS_KNOWN_MEMBERS:
        for tid, *parts in rows:
            network.add_tensor(qtn.Tensor(*parts), tid, virtual=True)
        return
    new, as_keys, tensor_class, set_class = object.__new__, dict.fromkeys, qtn.Tensor, qtn.oset
    key, owner, tensors = hash(network), weakref.ref(network), network.tensor_map
    by_index: dict[Any, dict[Any, None]] = {}
    by_tag: dict[Any, dict[Any, None]] = {}
    inner: dict[Any, None] = {}
    for tid, array, own_indices, own_tags in rows:
        tensors[tid] = tensor = new(tensor_class)
        tensor._data, tensor._inds, tensor._left_inds = array, own_indices, None
        tensor._owners, tensor._tags = {key: (owner, tid)}, new(set_class)
        tensor._tags._d = as_keys(own_tags)
        for index in own_indices:
            if index in by_index:
                by_index[index][tid] = inner[index] = None
            else:
                by_index[index] = {tid: None}
        for tag in own_tags:
            if tag in by_tag:
                by_tag[tag][tid] = None
            else:
                by_tag[tag] = {tid: None}
    network._inner_inds = qtn.oset(inner)
    network._outer_inds = qtn.oset([index for index in by_index if index not in inner])
    network.ind_map, network.tag_map = _as_sets(by_index), _as_sets(by_tag)
