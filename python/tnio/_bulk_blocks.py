"""Abelian networks to and from blocks that go by their charges, with no call into C for each."""

import ctypes
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tnio._arrays import Array, _find_scalar, as_array, scalar_for
from tnio._bulk import _ORDERS, _call, _joined, _library, _table
from tnio._c import address_of, c, read_array
from tnio._errors import ArgumentError
from tnio._network import Network
from tnio._symmetry import Label, Leg, Symmetry
from tnio._tensor import _give_away

Blocks = dict[tuple[Label, ...], Any]
"""By the charge on each leg. That may be the start of its label, if the rest follows from it."""

_flatten = itertools.chain.from_iterable
_DTYPE, _SHAPE = operator.attrgetter("dtype"), operator.attrgetter("shape")


class NewNode(NamedTuple):
    legs: Sequence[Leg]
    flux: Sequence[int]
    blocks: Blocks


class Axis(NamedTuple):
    direction: int
    """As C has it, with the dual flag."""
    charges: tuple[Label, ...]
    dims: tuple[int, ...]
    lasts: tuple[int, ...]
    """The last integer of each label."""


class ListedNode(NamedTuple):
    axes: list[Axis]
    flux: list[int]
    blocks: Blocks


def _by_rows(blocks: Iterable[Any]) -> tuple[str, list[Array]]:
    arrays = list(blocks)
    if set(map(type, arrays)) != {np.ndarray}:
        arrays = list(map(as_array, arrays))
    scalar, dtype = scalar_for(np.result_type(*set(map(_DTYPE, arrays)) or [float]))
    if dtype.kind == "V":
        arrays = [array.view(dtype) for array in arrays]
    return scalar, [np.asarray(array, dtype, "C") for array in arrays]


def network_of_blocks(
    symmetry: Symmetry,
    width: int,
    edge_names: Sequence[str],
    names: Sequence[str],
    nodes: Sequence[NewNode],
    edges: Sequence[int],
    offsets: Sequence[Sequence[Sequence[int]]] | None = None,
) -> Network:
    """Without outputs. A charge has `width` integers. Contiguous blocks are lent, not copied."""
    unified = [_by_rows(node.blocks.values()) for node in nodes]
    arrays = list(_flatten(own for _, own in unified))
    ranks = np.array([len(node.legs) for node in nodes], np.int64)
    counts = np.array([len(node.blocks) for node in nodes], np.int64)
    shapes, keys = list(map(_SHAPE, arrays)), list(_flatten(node.blocks for node in nodes))
    charges: Any = _flatten(keys)
    cells = list(_flatten(offsets or ()))
    translations = len(cells[0]) if cells else 0
    legs = [leg._as_parameter_.value for node in nodes for leg in node.legs]
    columns = [
        ranks,
        counts,
        np.array([node.flux for node in nodes], np.int64),
        np.array(legs, np.uintp),
        np.array(edges, np.int64),
        np.array(cells, np.int64),
        np.fromiter(charges if width == 1 else _flatten(charges), np.int64),
        np.fromiter(_flatten(shapes), np.int64),
        np.fromiter(map(address_of, arrays), np.uintp, len(arrays)),
    ]
    expected = ranks.repeat(counts).tolist()
    if not (
        expected == list(map(len, shapes)) == list(map(len, keys))
        and len(columns[6]) == width * len(columns[7])
        and len(legs) == len(edges) == (len(cells) if offsets else len(edges))
    ):
        raise ArgumentError("each leg needs an edge, and in each block an axis and a charge")
    network = Network._taking(c.network_new(symmetry, translations), arrays)
    for name in edge_names:
        c.network_add_edge(network, name)
    _call(
        _library().tnio_python_add_blocks,
        network,
        ctypes.c_int64(len(nodes)),
        _joined(names),
        _joined(scalar for scalar, _ in unified),
        ctypes.c_int64(width),
        _table(columns),
    )
    return network


def _list_columns(network: Network) -> list[Array]:
    pointers, sizes = (ctypes.c_void_p * 4)(), (ctypes.c_int64 * 4)()
    try:
        _call(_library().tnio_python_list_blocks, network, pointers, sizes)
        return list(map(read_array, pointers, sizes))
    finally:
        for pointer in pointers:
            c.free(pointer)


def _numbers(network: Network, orders: list[int], is_private: bool) -> Iterator[tuple[Array, int]]:
    """For each node, memory to keep, and where its packed bytes start in that."""
    nodes = [c.network_node(network, index) for index in range(len(network))]
    sizes, address, places = list(map(c.tensor_size, nodes)), ctypes.c_void_p(), {}
    for index in itertools.compress(range(len(nodes)), sizes if is_private else ()):
        c.tensor_view(nodes[index], 0, ctypes.byref(address))
        places[index] = address.value or 0
    if places:
        # One load puts all numbers side by side.
        first = min(places.values())
        end = max(place + sizes[index] for index, place in places.items())
        if (memory := _give_away(first, end - first, network)) is not None:
            yield from ((memory, places.get(index, first) - first) for index in range(len(nodes)))
            return
    for node, order, size in zip(nodes, orders, sizes, strict=True):
        copy = np.empty(size, np.uint8)
        c.tensor_read(node, order, address_of(copy), size)
        yield copy, 0


def _rows(flat: list[Any], width: int, count: int) -> Iterable[tuple[Any, ...]]:
    return zip(*[iter(flat)] * width, strict=True) if width else [()] * count


def list_blocks(
    network: Network, width: int, *, is_private: bool
) -> tuple[list[ListedNode], list[int]]:
    """The nodes, and the edge of each of their legs. With `is_private`, the network was loaded for
    another library to keep, so the blocks are views of its memory."""
    full = c.symmetry_width(network.symmetry)
    nodes, legs, sectors, keys = _list_columns(network)
    nodes, legs = nodes.reshape(-1, 3 + full), legs.reshape(-1, 3)
    sectors = sectors.reshape(-1, 1 + full)
    dims, charges = sectors[:, 0].tolist(), sectors[:, 1 : 1 + width].ravel().tolist()
    charges = charges if width == 1 else list(_rows(charges, width, 0))
    bounds = [0, *legs[:, 2].cumsum().tolist()]
    spans = list(map(slice, bounds, bounds[1:]))
    columns = charges, dims, sectors[:, -1].tolist()
    of_legs = (map(tuple(column).__getitem__, spans) for column in columns)
    # Equal ones are one object, which leaves the garbage collector less to scan.
    known: dict[Axis, Axis] = {}
    axes = (known.setdefault(axis, axis) for axis in map(Axis, legs[:, 1].tolist(), *of_legs))
    extents, labels = sectors[keys, 0], np.fromiter(charges, object, len(charges))[keys]
    numbers = _numbers(network, nodes[:, 1].tolist(), is_private)
    listed, end, repeat = [], 0, itertools.repeat
    for index, (rank, order, count, *flux) in enumerate(nodes.tolist()):
        dtype = _find_scalar(c.tensor_scalar(c.network_node(network, index)))[1]
        own, end = slice(end, end + rank * count), end + rank * count
        sizes = extents[own].reshape(count, rank).prod(axis=1).tolist()
        memory, start = next(numbers)
        starts = itertools.accumulate(map(dtype.itemsize.__mul__, sizes), initial=start)
        shapes = _rows(extents[own].tolist(), rank, count)
        layout = repeat(dtype), repeat(memory), starts, repeat(None), repeat(_ORDERS[order])
        arrays: Iterable[Array] = map(np.ndarray, shapes, *layout)
        blocks = dict(zip(_rows(labels[own].tolist(), rank, count), arrays, strict=True))
        listed.append(ListedNode(list(itertools.islice(axes, rank)), flux, blocks))
    return listed, legs[:, 0].tolist()
