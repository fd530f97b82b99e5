"""Where quimb's tensors hold symmray's arrays. symmray is imported only once one is met."""

import importlib
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from tnio import _values
from tnio._bulk import Nodes, has_weights
from tnio._c import c
from tnio._context import warn
from tnio._errors import UnsupportedError
from tnio._network import Network
from tnio._symmetry import Basis
from tnio._tensor import Tensor
from tnio.adapters import adapter, adapter_name
from tnio.adapters._quimb_names import split_prefactor


def holds_symmray(arrays: Iterable[Any]) -> bool:
    return any(adapter_name(kind) == "symmray" for kind in set(map(type, arrays)))


def _networks() -> Any:
    return importlib.import_module("tnio.adapters._symmray_networks")


def pack_symmray(nodes: Nodes, offsets: Any, bases: list[Basis | None] | None) -> Any:
    """A PackedNodes, or None for dense arrays. `bases` is what the tags say of its sites."""
    return _networks().PackedNodes(nodes, offsets, bases) if holds_symmray(nodes.arrays) else None


def _note_dense(error: Exception) -> None:
    warn(f"it is given with full arrays in place of symmray's: {error}")


def own_view(value: Tensor | Network) -> Any:
    """None unless it came from symmray."""
    attributes = getattr(c, f"{value._type}_attributes")(value)
    return _values.read_at(attributes, "view", "symmray")


def tensor_data(tensor: Tensor) -> Any:
    if tensor.symmetry._kinds() and own_view(tensor) is not None:
        try:
            return adapter("symmray").unpack_array(tensor)
        except (ImportError, UnsupportedError) as error:
            _note_dense(error)
    return tensor.to_dense()


class Unpacked(NamedTuple):
    nodes: Nodes
    exponent: float
    is_as_stored: bool


def unpack_symmray(network: Network, exponent: Any, is_private: bool) -> Unpacked | None:
    """None if the network gets full arrays. `exponent` is kept if it fits the prefactor."""
    view = own_view(network) if network.symmetry._kinds() and len(network) else None
    if view is None:
        return None
    try:
        nodes = _networks().unpack_nodes(network, view, is_private=is_private)
    except (ImportError, UnsupportedError) as error:
        _note_dense(error)
        return None
    if network.translations:
        rest, power = network.prefactor, 0.0
    else:
        rest, power = split_prefactor(network)
        rest *= _networks().sign_of_modes(nodes.arrays)
    if type(exponent) is float and math.isclose(power, exponent, rel_tol=1e-14, abs_tol=1e-14):
        power = exponent
    if rest != 1:
        nodes.arrays[0] = nodes.arrays[0] * (rest if rest.imag else rest.real)
    return Unpacked(nodes, power, rest == 1 and not has_weights(network))
