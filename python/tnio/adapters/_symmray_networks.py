"""The nodes of a network as symmray's arrays. What is symmray's alone goes into the `view`."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import symmray as sr
from symmray.fermionic_local_operators import label_key

from tnio._arrays import Array, as_array
from tnio._bulk import Nodes, has_weights
from tnio._bulk_blocks import ListedNode, NewNode, list_blocks, network_of_blocks
from tnio._c import c
from tnio._context import warn
from tnio._errors import ArgumentError, UnsupportedError
from tnio._network import Network
from tnio._symmetry import Basis, Leg
from tnio.adapters._quimb_bases import basis_tag
from tnio.adapters._symmray_arrays import ARRAYS, Builder, Parts, class_name, take_apart
from tnio.adapters._symmray_charges import Charges, Site, charges_of
from tnio.adapters._symmray_indices import describe_index

VECTORS = sr.BlockVector, sr.FlatVector, sr.PackedVector
# Odd arrays that are given one by one can be contracted only if their labels differ.
_LONE_LABELS = itertools.count()
_MISFITS = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


def vector_blocks(vector: Any) -> dict[Any, Array]:
    blocks = (vector if isinstance(vector, sr.BlockVector) else vector.to_blockvector()).blocks
    return {charge: as_array(block) for charge, block in blocks.items()}


def _is_odd(order: list[int]) -> bool:
    swaps = 0
    for place in range(len(order)):
        while (other := order[place]) != place:
            order[place], order[other] = order[other], other
            swaps += 1
    return swaps % 2 == 1


def sign_of_modes(arrays: Iterable[Any]) -> int:
    """What symmray's contraction has beyond the product in this order. It takes the dummy modes to
    the left of all legs, sorts them, and cancels each that meets its conjugate."""
    modes: list[Any] = []
    swaps = parity = 0
    for array in arrays:
        if not getattr(array, "fermionic", False):
            continue
        own = [mode for mode in array.dummy_modes if mode.parity % 2]
        swaps += parity * len(own)
        parity ^= int(array.parity)
        modes += own
    keys = [label_key(mode.label) for mode in modes]
    ranked = sorted(range(len(modes)), key=keys.__getitem__)
    order = [i for i in reversed(ranked) if modes[i].dual] + [
        i for i in ranked if not modes[i].dual
    ]
    counts, unpaired = Counter(keys), 0
    for index in order:
        # The two of a pair pass the unpaired ones between them.
        swaps += unpaired * (counts[keys[index]] == 2)
        unpaired += counts[keys[index]] != 2
    return -1 if (swaps + _is_odd(order)) % 2 else 1


def _find_charges(arrays: Sequence[Any]) -> Charges:
    found = set()
    for array in arrays:
        if isinstance(array, ARRAYS):
            found.add((array.symmetry, array.fermionic))
        elif getattr(array, "ndim", 0):
            raise UnsupportedError(
                f"a network of symmray's arrays cannot also hold a {type(array).__name__}; "
                "tnio.from_quimb(network, weights=...) takes vectors for its bonds"
            )
    if len(found) != 1:
        raise UnsupportedError("the arrays of a network must have one symmetry and one statistics")
    symmetry, is_fermionic = found.pop()
    return Charges(str(symmetry), bool(is_fermionic))


def _named_sites(
    charges: Charges, bases: Sequence[Basis | None], outer: list[list[Any]]
) -> list[Site | None]:
    """For each node, by the sectors of its outer legs. A tag that does not fit voids them all,
    since quimb's swaps leave tags in place."""
    found: list[Site | None] = []
    for basis, legs in zip(bases, outer, strict=True):
        site = None
        with contextlib.suppress(UnsupportedError):
            site = charges.site_for(basis) if basis and legs else None
        fits = site and all(sectors.items() <= site.sectors.items() for sectors in legs)
        if basis and legs and not fits:
            tag = basis_tag(basis.kind, len(basis.states))
            warn(f"the tag {tag} does not fit its site's charges, so no tag names a site")
            return [None] * len(bases)
        found.append(site)
    return found


class PackedNodes:
    """`network` has no outputs yet, and lacks the factor `sign`. `view` is for its attribute.
    `bases` has what the tags of each node say of its site."""

    def __init__(
        self,
        nodes: Nodes,
        offsets: Sequence[Any] | None = None,
        bases: Sequence[Basis | None] | None = None,
        *,
        has_sites: bool = True,
    ) -> None:
        self._charges = charges = _find_charges(nodes.arrays)
        self._symmetry = charges.symmetry()
        self._legs: dict[Any, Leg] = {}
        self._first_ends: dict[int, tuple[Mapping[Any, int], bool]] = {}
        arrays = [array for array in nodes.arrays if isinstance(array, ARRAYS)]
        names = {kind: class_name(kind) for kind in set(map(type, arrays))}
        usual = names[type(arrays[0])]
        parts = [self._take_apart(array, names, usual) for array in nodes.arrays]
        self._ends = Counter(nodes.edges)
        edges = iter(nodes.edges)
        of_nodes = [
            [leg for leg, edge in zip(own.sectors, edges, strict=False) if self._ends[edge] == 1]
            for own in parts
        ]
        outer = list(itertools.chain.from_iterable(of_nodes))
        named = _named_sites(charges, bases, of_nodes) if bases else [None] * len(parts)
        self._has_sites = has_sites and charges.is_fermionic
        # symmray drops the charges that do not occur, and a chain's other libraries need them.
        is_tree = len(self._ends) - len(outer) == len(parts) - 1 > 0 and offsets is None
        self._pads = is_tree and len(outer) % len(parts) == 0
        self._site = charges.find_site(outer)
        edges = iter(nodes.edges)
        new = [
            NewNode(self._wire(own, edges, site), charges.label(own.charge), own.blocks)
            for own, site in zip(parts, named, strict=True)
        ]
        self.network = network_of_blocks(
            self._symmetry, charges.width, nodes.edge_names, nodes.names, new, nodes.edges, offsets
        )
        self.sign = sign_of_modes(arrays) if offsets is None else 1
        self.view = {"class": usual, "nodes": [own.details for own in parts]}

    def _take_apart(self, array: Any, names: Mapping[type, str], usual: str) -> Parts:
        if type(array) not in names:
            neutral = sr.get_symmetry(self._charges.name).combine()
            return Parts([], (), neutral, {(): array}, {"class": "number"})
        parts = take_apart(array)
        if names[type(array)] != usual:
            parts.details["class"] = names[type(array)]
        return parts

    def _wire(self, parts: Parts, edges: Iterable[int], named: Site | None) -> list[Leg]:
        legs, whole = [], (named or self._site) if self._pads else None
        rows = zip(parts.sectors, parts.indices, edges, strict=False)
        for axis, (sectors, index, edge) in enumerate(rows):
            is_outer, is_dual = self._ends[edge] == 1, bool(index.dual)
            if is_outer and whole and len(sectors) < len(whole.sectors):
                parts.details.setdefault("indices", {})[str(axis)] = describe_index(index)
                sectors = whole.sectors
            if edge not in self._first_ends:
                self._first_ends[edge] = sectors, is_dual
            elif self._first_ends[edge][1] == is_dual and not self._has_no_arrows():
                raise UnsupportedError("of the two ends of a bond, just one must be dual")
            is_site = is_outer and index.subinfo is None and (self._has_sites or named is not None)
            key = is_dual, is_site, is_site and named and named.basis, *sectors.items()
            legs.append(self._legs.get(key) or self._new_leg(key, sectors, named))
        return legs

    def _has_no_arrows(self) -> bool:
        return self._charges in (Charges("Z2", False), Charges("Z2Z2", False))

    def _new_leg(self, key: tuple[Any, ...], sectors: Mapping[Any, int], named: Site | None) -> Leg:
        is_dual, may_be_site = key[:2]
        labels, dims = list(map(self._charges.label, sectors)), list(sectors.values())
        leg = Leg._from_tables(self._symmetry, "in" if is_dual else "out", labels, dims, None)
        site = (named or self._charges.find_site([sectors])) if may_be_site else None
        if site and site.sectors == sectors:
            leg._set_basis(site.basis)
        self._legs[key] = leg
        return leg

    def weights(self, edge: int, vector: Any) -> Any:
        """Along the edge's first end. As in symmray, a charge that the vector lacks has zeros."""
        if not isinstance(vector, VECTORS):
            return vector
        blocks, (sectors, _) = vector_blocks(vector), self._first_ends[edge]
        dtype = np.result_type(*blocks.values() or [float])
        listed = [blocks.get(charge, np.zeros(dim, dtype)) for charge, dim in sectors.items()]
        if [block.shape for block in listed] != [(dim,) for dim in sectors.values()]:
            name = c.network_edge_name(self.network, edge)
            raise ArgumentError(f"the weights of {name!r:.100} have other sizes than that bond")
        return np.concatenate(listed)


def _absorb_weights(network: Network, nodes: list[ListedNode]) -> None:
    numbers = {name: number for number, name in enumerate(network)}
    for edge, weights in network.weights.items():
        end, power = network.edges[edge][0], 1 - sum(network.exponents[edge])
        if len(weights.shape) != 1:
            raise UnsupportedError("a matrix of weights is not absorbed into symmray's arrays")
        node, vector = nodes[numbers[end.node]], weights.to_dense()
        if power != 1:
            # A zero weight has the inverse zero.
            raised = np.emath.power(np.where(vector == 0, 1, vector), power)
            vector = np.where((vector == 0) & (power != 0), 0, raised)
        axis = node.axes[end.axis]
        vector = vector.reshape(-1, *[1] * (len(node.axes) - end.axis - 1))
        factors = dict(zip(axis.charges, np.split(vector, np.cumsum(axis.dims)), strict=False))
        for key, block in node.blocks.items():
            node.blocks[key] = block * factors[key[end.axis]]


def _build_all(builder: Builder, nodes: list[ListedNode], view: Any) -> list[Any]:
    return [
        node.blocks[()]
        if details.get("class") == "number" and not any(node.flux)
        else builder.build(node, view["class"], details)
        for node, details in zip(nodes, view["nodes"], strict=True)
    ]


def unpack_nodes(network: Network, view: Any, *, is_private: bool = False) -> Nodes:
    """With the weights, and without the prefactor. Raises UnsupportedError if symmray cannot hold
    them."""
    charges = charges_of(network.symmetry)
    nodes, edges = list_blocks(network, charges.width, is_private=is_private)
    if has_weights(network):
        _absorb_weights(network, nodes)
    builder = Builder(charges)
    try:
        arrays = _build_all(builder, nodes, view)
    except _MISFITS:
        if view is not None:
            warn("its arrays' labels, layouts and fusion histories do not fit, and are dropped")
        labels = _LONE_LABELS if len(nodes) == 1 else itertools.count()
        usual = list(map(builder.usual_details, nodes, labels))
        arrays = _build_all(builder, nodes, {"class": None, "nodes": usual})
    return Nodes(network._edge_names(), list(network), arrays, edges)
