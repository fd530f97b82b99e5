"""quimb's arrays have a site's states in the standard order, and a tag says which those are."""

import contextlib
import itertools
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

from tnio._bulk import Nodes
from tnio._errors import ArgumentError
from tnio._network import Network
from tnio._symmetry import STANDARD_KINDS, Basis, Leg, _read_basis, standard_orders

_BASIS_TAG = re.compile(r"basis=(\w+)\(([0-9]{1,4})\)")


def basis_tag(kind: str, dim: int) -> str:
    """quimb knows no kinds of site, but its tags last, so one of them brings the basis back."""
    return f"basis={kind}({dim})"


def read_basis_tags(legs: Iterable[Leg], tags: Container[Any]) -> None:
    for leg in legs:
        kinds = [kind for kind in STANDARD_KINDS if basis_tag(kind, leg.dim) in tags]
        if len(kinds) == 1:
            leg._set_basis(kinds[0])


def _output_legs(network: Network) -> dict[str, dict[str, Leg]]:
    """By node, and then by edge."""
    found: dict[str, dict[str, Leg]] = {}
    for edge in network.outputs:
        for end in network.edges[edge][:1]:
            found.setdefault(end.node, {})[edge] = network[end.node].legs[end.axis]
    return found


def find_tagged_basis(tags: Iterable[Any]) -> Basis | None:
    """The one that they name, if no other is."""
    found = list(filter(None, (_BASIS_TAG.fullmatch(tag) for tag in tags if type(tag) is str)))
    if len(found) == 1 and found[0][1] in STANDARD_KINDS:
        with contextlib.suppress(ArgumentError):
            return Leg("trivial", {(): int(found[0][2])}, basis=found[0][1]).basis
    return None


def name_outputs(network: Network, tags: Sequence[Any], kind: str | None) -> None:
    """`tags` are those of each node, and `kind` is that of its view."""
    of_nodes = dict(zip(network, tags, strict=True))
    for node, by_edge in _output_legs(network).items():
        legs = list(by_edge.values())
        if kind is not None:
            # A site's indices come before any that only dangle.
            legs = legs[: 1 + (kind == "mpo")]
        else:
            legs = [leg for leg in legs if sum(other.dim == leg.dim for other in legs) == 1]
        read_basis_tags(legs, of_nodes[node])


def standardise_outputs(
    network: Network, nodes: Nodes, kind: str | None
) -> tuple[Nodes, dict[str, list[str]]]:
    """Of the network's full arrays. It also gives the tags of each node's known sites."""
    orders: dict[str, list[int]] = {}
    tags: dict[str, list[str]] = {}
    for node, by_edge in _output_legs(network).items():
        legs = list(by_edge.values())
        # Only an operator's input has the states of its output without saying so.
        sites = [legs] if kind == "mpo" and len(legs) == 2 else [[leg] for leg in legs]
        orders |= dict(zip(by_edge, itertools.chain(*map(standard_orders, sites)), strict=True))
        for leg, *_ in sites:
            found = leg._certain_basis()
            is_alone = sum(other[0].dim == leg.dim for other in sites) == 1
            if found and is_alone and (basis := _read_basis(found)).kind in STANDARD_KINDS:
                tags.setdefault(node, []).append(basis_tag(basis.kind, leg.dim))
    orders = {edge: order for edge, order in orders.items() if order != sorted(order)}
    arrays, edges = [], map(nodes.edge_names.__getitem__, nodes.edges)
    for array in nodes.arrays:
        for axis, edge in enumerate(itertools.islice(edges, array.ndim)):
            array = array.take(orders[edge], axis) if edge in orders else array
        arrays.append(array)
    return nodes._replace(arrays=arrays), tags
