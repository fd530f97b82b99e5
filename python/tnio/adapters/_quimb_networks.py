"""Any network of quimb's. What is quimb's alone goes into the attributes `tags` and `view`."""

import contextlib
import gc
import itertools
import json
import numbers
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import quimb.tensor as qtn

from tnio import _values
from tnio._bulk import Nodes, copy_nodes, has_weights, network_of, take_nodes
from tnio._c import c
from tnio._chain import _as_tensor
from tnio._context import context, warn
from tnio._errors import ArgumentError, CorruptError, UnsupportedError
from tnio._network import Network
from tnio.adapters._quimb_bases import find_tagged_basis, name_outputs, standardise_outputs
from tnio.adapters._quimb_filling import add_tensors
from tnio.adapters._quimb_lattices import build_lattice, is_lattice, unit_cell
from tnio.adapters._quimb_names import (
    has_power_of_ten,
    pack_name,
    pattern,
    power_of_ten,
    split_prefactor,
    unpack_names,
)
from tnio.adapters._quimb_outputs import find_outputs
from tnio.adapters._quimb_symmray import pack_symmray, unpack_symmray

_MOST_NAME = 1000
_MISFITS = (LookupError, OverflowError, TypeError, ValueError)


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Each of the collector's passes would visit all nodes so far, none of which is garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _are_names(names: Sequence[Any]) -> bool:
    """Whether they can name nodes or edges as they are."""
    return (
        set(map(type, names)) <= {str}
        and "".join(names).isprintable()
        and max(map(len, names), default=0) <= _MOST_NAME
    )


def _name_nodes(live: Any, tags: list[list[Any]]) -> list[str]:
    names = [
        own[0] if own and len(live.tag_map[own[0]]) == 1 else str(index)
        for index, own in enumerate(tags)
    ]
    is_usable = _are_names(names) and len(set(names)) == len(names)
    return names if is_usable else list(map(str, range(len(names))))


def _find_positions(live: Any, names: list[str]) -> dict[str, Any]:
    """Of the tensors that are alone on a site with coordinates."""
    sites = getattr(live, "sites", None) if getattr(live, "_site_tag_id", None) else None
    if not sites or not all(type(site) is tuple and len(site) in (2, 3) for site in sites):
        return {}
    if not all(
        issubclass(kind, numbers.Integral) for kind in set(map(type, itertools.chain(*sites)))
    ):
        return {}
    named = dict(zip(live.tensor_map, names, strict=True))
    tagged = (live.tag_map.get(live.site_tag(site), ()) for site in sites)
    return {
        named[tid]: list(map(int, site))
        for site, tids in zip(sites, tagged, strict=True)
        if len(tids) == 1
        for tid in tids
    }


def _class_name(kind: type) -> str:
    """quimb moves its own classes between modules."""
    is_quimbs = kind.__module__.partition(".")[0] == "quimb"
    return kind.__name__ if is_quimbs else f"{kind.__module__}.{kind.__qualname__}"


def _pack_property(key: str, value: Any) -> Any:
    if key.endswith("_id") and value is not None:
        return pattern(value)
    return pack_name(tuple(value) if isinstance(value, list | range | set | qtn.oset) else value)


def _describe(live: Any, tensors: list[Any]) -> dict[str, Any]:
    lineage = [kind for kind in type(live).__mro__ if issubclass(kind, qtn.TensorNetwork)]
    keys = [key for key in live._EXTRA_PROPS if hasattr(live, key)]
    view = {
        "classes": list(map(_class_name, lineage)),
        "properties": {key: _pack_property(key, getattr(live, key)) for key in keys},
        # The prefactor has it too, but rounded.
        "exponent": float(live.exponent),
    }
    if lists := [key for key in keys if isinstance(getattr(live, key), list)]:
        view["lists"] = lists
    if list(live.tensor_map) != list(range(len(tensors))):
        view["tids"] = pack_name(tuple(live.tensor_map))
    claims = [(i, t.left_inds) for i, t in enumerate(tensors) if t.left_inds is not None]
    if claims:
        view["left_inds"] = pack_name(tuple(claims))
    kinds = set(map(type, tensors)) - {qtn.Tensor}
    if any(issubclass(kind, qtn.PTensor) for kind in kinds):
        warn("a tensor that is a function of parameters comes back as its present numbers")
    if any(issubclass(kind, qtn.IsoTensor) for kind in kinds):
        view["isometries"] = [i for i, t in enumerate(tensors) if isinstance(t, qtn.IsoTensor)]
    return view


def _write(network: Network, key: str, data: Any) -> None:
    """Of finite numbers and of maps whose keys are text."""
    text = json.dumps(data, check_circular=False, separators=(",", ":")).encode()
    try:
        parsed = _values.Value._taking(c.value_parse(context(), text, len(text), 0))
    except CorruptError:
        raise UnsupportedError(f"its {key} hold a NUL, a lone surrogate or a NaN") from None
    c.value_set_copy(c.value_put(c.network_attributes(network), key), parsed)


def _build(nodes: Nodes, offsets: Sequence[Any] | None) -> Network:
    """Without outputs and factors."""
    if offsets is None:
        return network_of(nodes)
    edges = map(nodes.edge_names.__getitem__, nodes.edges)
    wired = [(array, list(itertools.islice(edges, array.ndim))) for array in nodes.arrays]
    return Network(
        dict(zip(nodes.names, wired, strict=True)),
        [],
        offsets=dict(zip(nodes.names, offsets, strict=True)),
    )


def _digest(nodes: Nodes) -> int:
    """A view goes by the order of nodes and edges, which someone may change and keep it."""
    return zlib.crc32("\0".join([*nodes.names, *nodes.edge_names]).encode())


def _edge_of(numbered: Mapping[Any, int], index: Any, what: str) -> int:
    if index not in numbered:
        raise ArgumentError(f"{what} names {index!r:.100}, which is no index of the network")
    return numbered[index]


@_without_collections()
def pack_network(
    live: Any, outputs: Sequence[Any] | None = None, weights: Mapping[Any, Any] | None = None
) -> Network:
    cell = unit_cell(live) if is_lattice(live) else None
    if cell:
        translates = {index for own in live.shared_indices.values() for index in own}
        live, outputs = cell.network, cell.outputs if outputs is None else outputs
        weights = {
            k: x for k, x in (weights or {}).items() if k in live.ind_map or k not in translates
        }
    elif not isinstance(live, qtn.TensorNetwork):
        raise TypeError(f"a {type(live).__name__} is no network of quimb's")
    if isinstance(outputs, str):
        raise TypeError(f"outputs is a list of indices, unlike {outputs!r}")
    tensors = list(live.tensor_map.values())
    legs = list(itertools.chain.from_iterable([tensor.inds for tensor in tensors]))
    indices = list(dict.fromkeys(legs))
    numbered = dict(zip(indices, itertools.count()))
    tags = [list(tensor.tags) for tensor in tensors]
    view = cell.view if cell else _describe(live, tensors)
    edge_names = indices
    if not _are_names(indices):
        view["inds"], edge_names = pack_name(tuple(indices)), list(map(str, range(len(indices))))
    names = _name_nodes(live, tags)
    arrays = [tensor.data for tensor in tensors]
    edges = list(map(numbered.__getitem__, legs))
    nodes, offsets = Nodes(edge_names, names, arrays, edges), cell.offsets if cell else None
    has_bases = any(str(tag).startswith("basis=") for tag in live.tag_map)
    bases = list(map(find_tagged_basis, tags)) if has_bases else None
    sparse = pack_symmray(nodes, offsets, bases)
    network = sparse.network if sparse else _build(nodes, offsets)
    view["digest"] = _digest(nodes)
    outer = [numbered[index] for index in live.outer_inds()]
    if outer != sorted(outer) and not cell:
        view["outer"] = outer
    if outputs is not None and not cell:
        view["has_given_outputs"] = True
    for index in find_outputs(live) if outputs is None else outputs:
        c.network_add_output(network, _edge_of(numbered, index, "outputs"))
    bonds = {_edge_of(numbered, k, "weights"): x for k, x in (weights or {}).items()}
    bonds = {k: _as_tensor(sparse.weights(k, x) if sparse else x) for k, x in bonds.items()}
    for edge, tensor in bonds.items():
        c.network_set_weights(network, edge, tensor, 0, 0)
    network._lender = network._lender, bonds
    mantissa, exponent = power_of_ten(float(live.exponent))
    c.network_set_scaled_prefactor(
        network, mantissa * sparse.sign if sparse else mantissa, 0, exponent
    )
    if cell and len(cell.positions) == len(names):
        _write(network, "positions", dict(zip(names, cell.positions, strict=True)))
    elif positions := _find_positions(live, names):
        _write(network, "positions", positions)
    if not cell:
        are_plain = set(map(type, live.tag_map)) <= {str}
        plain = tags if are_plain else [pack_name(tuple(own)) for own in tags]
        _write(network, "tags", dict(zip(names, plain, strict=True)))
    views: dict[str, Any] = {"quimb": view}
    if isinstance(live, qtn.TensorNetworkGenVector | qtn.TensorNetworkGenOperator):
        views["kind"] = "mps" if isinstance(live, qtn.TensorNetworkGenVector) else "mpo"
    if sparse:
        views |= {"symmray": sparse.view, "sites": "counted"}
    elif has_bases:
        name_outputs(network, tags, views.get("kind"))
    _write(network, "view", views)
    return network


def _attribute(network: Network, *keys: str) -> Any:
    return _values.read_at(c.network_attributes(network), *keys)


def _find_classes() -> dict[str, Any]:
    found, pending = {qtn.TensorNetwork}, [qtn.TensorNetwork]
    while pending:
        below = set(pending.pop().__subclasses__()) - found
        found |= below
        pending += below
    return {_class_name(kind): kind for kind in found}


def _new_network(view: Mapping[str, Any]) -> Any:
    """Only a class that exists already is taken, and only the properties that it lists."""
    known = _find_classes()
    name = [name for name in view["classes"] if name in known][0]
    live = known[name].__new__(known[name])
    qtn.TensorNetwork.__init__(live)
    for key in live._EXTRA_PROPS:
        (value,) = unpack_names([view["properties"][key]])
        value = list(value) if key in view.get("lists", ()) else value
        setattr(live, key, pattern(value) if key.endswith("_id") and value is not None else value)
    if name != view["classes"][0]:
        warn(
            f"a {view['classes'][0]!r:.100} is given as a {name}, since that class is not imported"
        )
    return live


def _node_tags(network: Network, names: Sequence[str]) -> list[Any]:
    """A node that has none gets its name."""
    stored = _attribute(network, "tags")
    tags: list[Any]
    tags = list(map(stored.get, names)) if type(stored) is dict else [None] * len(names)
    if set(map(type, tags)) - {list}:
        tags = [x if type(x) is list else [name] for name, x in zip(names, tags, strict=True)]
    kinds = set(map(type, itertools.chain.from_iterable(tags)))
    return tags if kinds <= {str} else list(map(unpack_names, tags))


def _as_viewed(
    network: Network, nodes: Nodes, tags: list[Any], view: Mapping[str, Any], *, is_as_stored: bool
) -> Any:
    indices = unpack_names(view["inds"]) if "inds" in view else nodes.edge_names
    tids = unpack_names(view["tids"]) if "tids" in view else range(len(nodes.names))
    counts = len(set(indices)), len(set(tids))
    if view["digest"] != _digest(nodes) or counts != (len(nodes.edge_names), len(nodes.names)):
        raise ValueError("the view is that of another network")
    claims = dict(unpack_names(view.get("left_inds", []))) if is_as_stored else {}
    isometries = set(view.get("isometries", ()))
    live, legs = _new_network(view), tuple(map(indices.__getitem__, nodes.edges))
    ends = list(itertools.accumulate(array.ndim for array in nodes.arrays))
    names = map(legs.__getitem__, map(slice, [0, *ends], ends))
    add_tensors(live, tids, nodes.arrays, names, tags)
    tensors = list(live.tensor_map.values())
    for index in isometries:
        tensors[index] = isometry = qtn.IsoTensor(tensors[index])
        live.tensor_map[tids[index]] = isometry
        isometry.add_owner(live, tids[index])
    for index, claim in claims.items():
        tensors[index].modify(left_inds=claim)
    if "outer" in view and set(outer := [indices[i] for i in view["outer"]]) == set(
        live.outer_inds()
    ):
        live._outer_inds = qtn.oset(outer)
    if view.get("has_given_outputs"):
        outputs = [indices[edge] for edge in network._output_numbers()]
        if set(outputs) == set(live.outer_inds()):
            live._outer_inds = qtn.oset(outputs)
        else:
            warn(f"quimb does not store outputs, so contract with output_inds={outputs!r:.200}")
    return live


def _as_plain(network: Network, nodes: Nodes, tags: list[Any]) -> Any:
    """quimb takes just the indices with one end for outputs, so that is what they become."""
    outputs, ends = set(network._output_numbers()), Counter(nodes.edges)
    indices, live = list(nodes.edge_names), qtn.TensorNetwork()
    copied = {edge: qtn.rand_uuid() for edge in sorted(outputs) if ends[edge] > 1}
    legs, sizes = iter(nodes.edges), {}
    for array, own in zip(nodes.arrays, tags, strict=True):
        edges = list(itertools.islice(legs, array.ndim))
        sizes.update(
            {edge: (size, array.dtype) for edge, size in zip(edges, array.shape, strict=True)}
        )
        summed = tuple(i for i, edge in enumerate(edges) if ends[edge] == 1 and edge not in outputs)
        kept = [copied.get(e, indices[e]) for i, e in enumerate(edges) if i not in summed]
        live.add_tensor(qtn.Tensor(array.sum(summed) if summed else array, kept, own), virtual=True)
    for edge, inner in copied.items():
        identity = np.eye(sizes[edge][0], dtype=sizes[edge][1])
        live.add_tensor(qtn.Tensor(identity, (inner, indices[edge])), virtual=True)
    live._outer_inds = qtn.oset(network.outputs)
    return live


def _full_arrays(
    network: Network, exponent: Any, is_private: bool
) -> tuple[Network, Nodes, float, bool]:
    rest: complex = 1
    if network.translations:
        rest, exponent = network.prefactor, 0.0
    elif type(exponent) is not float or not has_power_of_ten(network, exponent):
        rest, exponent = split_prefactor(network)
    is_as_stored = rest == 1 and not network.symmetry._kinds() and not has_weights(network)
    dense = network
    if not is_as_stored:
        dense = Network._taking(c.network_copy(network), network)
        c.network_set_scaled_prefactor(dense, rest.real, rest.imag, 0)
        dense = dense._alone()._fit(format="dense")._get(Network)
    nodes = take_nodes(dense) if is_private and is_as_stored else copy_nodes(dense)
    return dense, nodes, exponent, is_as_stored


@_without_collections()
def export_network(network: Network, *, is_private: bool = False) -> Any:
    """With `is_private`, it was loaded for this call alone, so the result may use its memory."""
    view = _attribute(network, "view", "quimb")
    view = view if isinstance(view, dict) else {}
    given = view.get("exponent"), is_private
    sparse = unpack_symmray(network, *given)
    dense, nodes, exponent, is_as_stored = (
        (network, *sparse) if sparse else _full_arrays(network, *given)
    )
    kind = _attribute(network, "view", "kind")
    tags, live = _node_tags(network, nodes.names), None
    # Only quimb's own full arrays have their states in the order that their tags stand for.
    if not sparse and (not view or _attribute(network, "view", "sites")):
        nodes, of_bases = standardise_outputs(network, nodes, kind)
        tags = [
            [*(tag for tag in own if not str(tag).startswith("basis=")), *of_bases.get(name, ())]
            for name, own in zip(nodes.names, tags, strict=True)
        ]
    if network.translations:
        try:
            return build_lattice(dense, list(nodes.arrays), view)
        except _MISFITS:
            return build_lattice(dense, list(nodes.arrays), {})
    if view and len(dense) == len(network):
        with contextlib.suppress(*_MISFITS, UnsupportedError):
            live = _as_viewed(network, nodes, tags, view, is_as_stored=is_as_stored)
    if live is None:
        if view:
            warn("its class and the like are dropped, as they do not fit the network as it is now")
        live = _as_plain(dense, nodes, tags)
    live.exponent = exponent
    return live
