"""Dense networks to and from their arrays, with no call into C for each node."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tnio._arrays import Array, _find_scalar, as_array, scalar_for, unify
from tnio._c import PREFIX, address_of, c, raise_error
from tnio._network import Network
from tnio._symmetry import Symmetry
from tnio._tensor import _give_away

_ORDERS = " CF"


@functools.cache
def _library() -> Any:
    library = ctypes.CDLL(str(PREFIX / "lib" / "tnio-python-bulk.so"))
    library.tnio_python_count_legs.restype = ctypes.c_int64
    return library


def _call(function: Callable[..., int], *arguments: Any) -> None:
    error = ctypes.c_void_p()
    if function(*arguments, ctypes.byref(error)):
        raise_error(error)


def _table(columns: Sequence[Array]) -> Any:
    """A `node_table` of python/bulk/bulk.c."""
    return (ctypes.c_void_p * len(columns))(*map(address_of, columns))


def _joined(texts: Iterable[str]) -> bytes:
    return "\0".join(texts).encode()


class Nodes(NamedTuple):
    """`edges` has the number of an edge for each leg of each node in turn."""

    edge_names: Sequence[str]
    names: Sequence[str]
    arrays: Sequence[Any]
    edges: Sequence[int]


def network_of(nodes: Nodes) -> Network:
    """Without outputs. No name may hold a NUL. Contiguous arrays are lent, not copied."""
    arrays = list(map(as_array, nodes.arrays))
    types = {dtype: scalar_for(dtype) for dtype in {array.dtype for array in arrays}}
    scalars = [types[array.dtype][0] for array in arrays]
    are_stored_types = all(given == stored for given, (_, stored) in types.items())
    orders = np.ones(len(arrays), np.int64)
    for index, array in enumerate(arrays):
        if not (are_stored_types and array.flags.c_contiguous):
            _, order, (arrays[index],), _ = unify([array], scalars[index])
            orders[index] = _ORDERS.index(order)
    shapes = [array.shape for array in arrays]
    columns = [
        np.fromiter(map(len, shapes), np.int64, len(shapes)),
        orders,
        np.fromiter(itertools.chain.from_iterable(shapes), np.int64),
        np.array(nodes.edges, np.int64),
        np.fromiter(map(address_of, arrays), np.uintp, len(arrays)),
    ]
    if len(columns[2]) != len(columns[3]) or len(nodes.names) != len(arrays):
        raise ValueError("each array needs a name, and an edge for each axis")
    network = Network._taking(c.network_new(Symmetry(), 0), arrays)
    _call(
        _library().tnio_python_add_arrays,
        network,
        ctypes.c_int64(len(nodes.edge_names)),
        _joined(nodes.edge_names),
        ctypes.c_int64(len(arrays)),
        _joined(nodes.names),
        _joined(scalars),
        _table(columns),
    )
    return network


def take_nodes(network: Network) -> Nodes:
    """Of a dense network that was loaded for another library to keep. The arrays are views of its
    memory, unless that has been given away before."""
    count, legs = len(network), _library().tnio_python_count_legs(network)
    columns = [np.zeros(size, np.int64) for size in (count, count, legs, legs)]
    addresses = np.zeros(count, np.uintp)
    pointer, size = ctypes.c_void_p(), ctypes.c_int64()
    outputs = _table([*columns, addresses]), ctypes.byref(pointer), ctypes.byref(size)
    _call(_library().tnio_python_view_arrays, network, *outputs)
    texts = ctypes.string_at(pointer, size.value).decode().split("\0")[:-1]
    c.free(pointer)
    split = len(texts) - 2 * count
    scalars = texts[split + count :]
    ranks, orders, extents, edges = (column.tolist() for column in columns)
    names = texts[:split], texts[split : split + count]
    memory = None
    if count and addresses.all():
        # One load puts all numbers side by side.
        first, last = int(addresses.min()), int(addresses.argmax())
        end = int(addresses[last]) + c.tensor_size(c.network_node(network, last))
        memory = _give_away(first, end - first, network)
    if memory is None:
        return Nodes(*names, _copies(network), edges)
    dtypes = {scalar: _find_scalar(scalar)[1] for scalar in set(scalars)}
    ends = list(itertools.accumulate(ranks))
    shapes = map(extents.__getitem__, map(slice, [0, *ends], ends))
    buffers, strides = itertools.repeat(memory), itertools.repeat(None)
    starts, letters = (addresses - first).tolist(), map(_ORDERS.__getitem__, orders)
    arrays: Iterable[Array]
    arrays = map(np.ndarray, shapes, map(dtypes.get, scalars), buffers, starts, strides, letters)
    return Nodes(*names, list(arrays), edges)


def _copies(network: Network) -> list[Array]:
    return [network._node(index)._assemble() for index in range(len(network))]


def copy_nodes(network: Network) -> Nodes:
    """Of any dense network."""
    edges = [edge for index in range(len(network)) for edge in network._edge_numbers(index)]
    return Nodes(network._edge_names(), list(network), _copies(network), edges)


def has_weights(network: Network) -> bool:
    return bool(_library().tnio_python_has_weights(network))
