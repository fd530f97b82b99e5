"""quimb's arrays have a site's states in the standard order, and a tag says which those are."""

import itertools
from collections.abc import Container, Iterable, Sequence
from typing import Any

from tnio._bulk import Nodes
from tnio._network import Network
from tnio._symmetry import STANDARD_KINDS, Leg, _read_basis, standard_orders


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


def name_outputs(network: Network, tags: Sequence[Any]) -> None:
    """`tags` are those of each node."""
    of_nodes = dict(zip(network, tags, strict=True))
    for node, legs in _output_legs(network).items():
        read_basis_tags(legs.values(), of_nodes[node])


def standardise_outputs(network: Network, nodes: Nodes) -> tuple[Nodes, dict[str, str]]:
    """Of the network's full arrays. It also gives the tag of each node that has a known site."""
    orders: dict[str, list[int]] = {}
    tags = {}
    for node, legs in _output_legs(network).items():
        orders |= dict(zip(legs, standard_orders(legs.values()), strict=True))
        found = next(iter(legs.values()))._certain_basis()
        if found and (basis := _read_basis(found)).kind in STANDARD_KINDS:
            tags[node] = basis_tag(basis.kind, len(basis.states))
    orders = {edge: order for edge, order in orders.items() if order != sorted(order)}
    arrays, edges = [], map(nodes.edge_names.__getitem__, nodes.edges)
    for array in nodes.arrays:
        for axis, edge in enumerate(itertools.islice(edges, array.ndim)):
            array = array.take(orders[edge], axis) if edge in orders else array
        arrays.append(array)
    return nodes._replace(arrays=arrays), tags
