"""Networks: PEPS, trees, rings and any other graph of tensors."""

import ctypes
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from tnio import _values
from tnio._arrays import count, format_size
from tnio._c import c, choose, integer, integers, read_integers, remembered
from tnio._chain import _FIRST_KIND, _KINDS, Chain, Kind, _as_tensor, _one_each
from tnio._context import Options, warn
from tnio._errors import ArgumentError, NotFoundError
from tnio._frozen import FrozenDict
from tnio._object import Scaled
from tnio._symmetry import Symmetry, as_symmetry
from tnio._tensor import Tensor

GRADED_GAUGE = "tnio:graded;swap=-1;contract=in,out"
"""The gauge of fZ2 in which the signs of a network are known."""


class End(NamedTuple):
    """A leg on an edge. The edge of cell c ends on the node of cell c + `offset`."""

    node: str
    axis: int
    offset: tuple[int, ...] = ()


def _names(what: str, names: Any) -> list[str]:
    if isinstance(names, str | Set):
        raise TypeError(f"{what} must be a list of str, which has an order, unlike {names!r:.100}")
    listed = list(names)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"{what} must be str, unlike {name!r:.100}")
    return listed


def _as_weights(given: Any) -> Tensor:
    """Whole numbers are typed without a point, and their powers are no integers."""
    is_whole = isinstance(given, list | tuple) and np.asarray(given).dtype.kind in "iu"
    return _as_tensor(np.asarray(given, float) if is_whole else given)


def _check_known(what: str, given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name in given:
        if name not in known:
            among = list(itertools.islice(known, 20))
            raise ArgumentError(f"{what} names {name!r:.100}, which is not among {among!r:.200}")


def _count_translations(offsets: Mapping[str, Sequence[Sequence[int]]]) -> int:
    lengths = {len(offset) for of_node in offsets.values() for offset in of_node}
    if len(lengths) > 1:
        raise ArgumentError("each offset needs one integer for each translation")
    return lengths.pop() if lengths else 0


class Network(Scaled):
    """Tensors by name, joined by edges.

    `nodes` gives each name a pair: a Tensor or plain array, and the name of the edge that each of
    its legs lies on. `outputs` lists the edges that are the state's axes. `weights` and `exponents`
    go by the edge's name. `offsets` and `positions` go by the node's name; the former give each of
    its legs a cell offset, and make the network infinite. See docs/guides/networks.md.
    """

    _type = "network"

    def __init__(
        self,
        nodes: Mapping[str, tuple[Any, Sequence[str]]],
        outputs: Sequence[str],
        *,
        weights: Mapping[str, Any] | None = None,
        exponents: Mapping[str, tuple[float, float]] | None = None,
        offsets: Mapping[str, Sequence[Sequence[int]]] | None = None,
        positions: Mapping[str, Sequence[float]] | None = None,
        prefactor: complex = 1,
        prefactor_exponent: int = 0,
        symmetry: Symmetry | str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(nodes, Mapping) or not all(
            isinstance(node, tuple | list) and len(node) == 2 for node in nodes.values()
        ):
            raise TypeError("nodes is a dict of pairs, such as {'A': (array, ['left', 'up'])}")
        wiring = {
            name: _names(f"the edges of the node {name!r:.100}, after its array,", nodes[name][1])
            for name in _names("the nodes' names", list(nodes))
        }
        tensors = {name: _as_tensor(nodes[name][0]) for name in wiring}
        bonds = {edge: _as_weights(given) for edge, given in (weights or {}).items()}
        offsets, exponents = offsets or {}, exponents or {}
        _check_known("offsets", offsets, nodes)
        _check_known("positions", positions or {}, nodes)
        _check_known("exponents", exponents, bonds)
        parts = [*tensors.values(), *bonds.values()]
        group = as_symmetry(symmetry or (parts[0].symmetry if tensors else "trivial"))
        self._own(c.network_new(group, _count_translations(offsets)), parts)
        self._given = {tensor._as_parameter_.value: tensor for tensor in parts}
        edges: dict[str, int] = {}
        for name, tensor in tensors.items():
            self._add_node(name, tensor, wiring[name], offsets.get(name), edges)
        _check_known("outputs", dict.fromkeys(outputs := _names("outputs", outputs)), edges)
        _check_known("weights", bonds, edges)
        for edge in outputs:
            c.network_add_output(self, edges[edge])
        ends = Counter(itertools.chain(outputs, *wiring.values()))
        lone = [edge for edge, number in ends.items() if number == 1]
        # A lattice from another library gets its outputs later.
        if lone and (outputs or not offsets):
            warn(f"edges with one end that are no outputs are summed over: {lone!r:.200}")
        for edge, tensor in bonds.items():
            pair = _one_each("an edge's exponents", exponents.get(edge, (0, 0)), 2)
            c.network_set_weights(self, edges[edge], tensor, *map(float, pair))
        c.network_set_scaled_prefactor(self, *self._split_prefactor(prefactor, prefactor_exponent))
        if positions is not None:
            placed = {name: [float(x) for x in place] for name, place in positions.items()}
            attributes = {**(attributes or {}), "positions": placed}
        _values.write_attributes(c.network_attributes(self), attributes)

    def _add_node(
        self,
        name: str,
        tensor: Tensor,
        wiring: Sequence[str],
        offsets: Sequence[Sequence[int]] | None,
        edges: dict[str, int],
    ) -> None:
        rank, what = c.tensor_rank(tensor), f"the edges of the node {name!r:.100}"
        listed = _one_each(what, wiring, rank)
        for edge in listed:
            if edge not in edges:
                c.network_add_edge(self, edge)
                edges[edge] = len(edges)
        cells = None
        if offsets is not None:
            each = _one_each(f"the offsets of the node {name!r:.100}", offsets, rank)
            cells = integers(x for offset in each for x in offset)
        c.network_add_node(self, name, tensor, integers(edges[edge] for edge in listed), cells)

    @classmethod
    def from_chain(cls, chain: Chain) -> "Network":
        """The same state or operator. Its nodes are "0", "1" and so on."""
        if not isinstance(chain, Chain):
            raise TypeError(f"from_chain takes a tnio.Chain, not a {type(chain).__name__}")
        with Options({}) as options:
            return cls._taking(c.chain_to_network(chain, options), chain)

    def to_chain(self, kind: Kind | None = None) -> Chain:
        """With the sites in the order of the outputs. Raises UnsupportedError if it is no chain."""
        code = 0 if kind is None else _FIRST_KIND + choose("kind", kind, _KINDS)
        with Options({}) as options:
            return Chain._taking(c.network_to_chain(self, code, options), self)

    def to_dense(self) -> list[Any]:
        """The arguments of an `einsum` that gives the state: a new array for each node, followed by
        the numbers of its edges, and at last those of the outputs. Weights, the prefactor and
        fermionic signs are in the arrays."""
        dense = self._alone()._fit(format="dense")._get(Network)
        operands: list[Any] = []
        for index in range(len(dense)):
            operands += dense._node(index)._assemble(), dense._edge_numbers(index)
        return [*operands, dense._output_numbers()]

    def check(self) -> None:
        """Raises MismatchError unless the ends of every edge can be contracted."""
        c.network_check_edges(self)

    def __len__(self) -> int:
        return int(c.network_num_nodes(self))

    def __iter__(self) -> Iterator[str]:
        return (c.network_node_name(self, index) for index in range(len(self)))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and "\0" not in name and c.network_find_node(self, name) >= 0

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            raise NotFoundError(f"there is no node {name!r:.100} among {list(self)[:20]!r:.300}")
        return self._node(c.network_find_node(self, name))

    def _node(self, index: int) -> Tensor:
        return self._part(Tensor, c.network_node(self, integer(index)))

    def _edge_numbers(self, index: int) -> list[int]:
        rank = c.tensor_rank(c.network_node(self, index))
        return read_integers(c.network_node_edges(self, index), rank)

    def _output_numbers(self) -> list[int]:
        return read_integers(c.network_outputs(self), c.network_num_outputs(self))

    def _edge_names(self) -> list[str]:
        return [c.network_edge_name(self, index) for index in range(c.network_num_edges(self))]

    @property
    @remembered
    def wiring(self) -> Mapping[str, tuple[str, ...]]:
        """For each node, the edge that each of its legs lies on."""
        edges = self._edge_names()
        return FrozenDict(
            (name, tuple(edges[number] for number in self._edge_numbers(index)))
            for index, name in enumerate(self)
        )

    @property
    @remembered
    def edges(self) -> Mapping[str, tuple[End, ...]]:
        """The ends of each, ordered by node and then by axis."""
        ends: dict[str, list[End]] = {name: [] for name in self._edge_names()}
        width = self.translations
        for index, (node, edges) in enumerate(self.wiring.items()):
            flat = read_integers(c.network_node_offsets(self, index), width * len(edges))
            for axis, edge in enumerate(edges):
                ends[edge].append(End(node, axis, tuple(flat[axis * width : (axis + 1) * width])))
        return FrozenDict((name, tuple(listed)) for name, listed in ends.items())

    @property
    @remembered
    def outputs(self) -> tuple[str, ...]:
        return tuple(c.network_edge_name(self, number) for number in self._output_numbers())

    @property
    def translations(self) -> int:
        """0 for a finite network."""
        return int(c.network_num_translations(self))

    def _weighted(self) -> Iterator[tuple[str, int, tuple[float, float]]]:
        first, second = ctypes.c_double(), ctypes.c_double()
        for index in range(c.network_num_edges(self)):
            if pointer := c.network_weights(self, index, ctypes.byref(first), ctypes.byref(second)):
                yield c.network_edge_name(self, index), pointer, (first.value, second.value)

    @property
    @remembered
    def weights(self) -> Mapping[str, Tensor]:
        return FrozenDict((edge, self._part(Tensor, at)) for edge, at, _ in self._weighted())

    @property
    @remembered
    def exponents(self) -> Mapping[str, tuple[float, float]]:
        """The powers of an edge's weights that the nodes at its two ends hold already."""
        return FrozenDict((edge, pair) for edge, _, pair in self._weighted())

    @property
    def positions(self) -> Mapping[str, Sequence[float]] | None:
        placed = self.attributes.get("positions")
        return placed if isinstance(placed, Mapping) else None

    def _read_prefactor(self, *outputs: Any) -> None:
        c.network_scaled_prefactor(self, *outputs)

    @property
    def nbytes(self) -> int:
        nodes = (c.network_node(self, index) for index in range(len(self)))
        weights = (pointer for _, pointer, _ in self._weighted())
        return sum(map(c.tensor_size, [*nodes, *weights]))

    def _repr_svg_(self) -> str:
        """Its picture reads no numbers, so it is shown whatever its size."""
        return self.plot()

    def __repr__(self) -> str:
        nodes = [c.network_node(self, index) for index in range(len(self))]
        scalars = "/".join(sorted(set(map(c.tensor_scalar, nodes))))
        cell = f" in a cell with {count(self.translations, 'translation')}" * bool(
            self.translations
        )
        return (
            f"<Network: {count(len(self), 'node')}{cell}, "
            f"{count(c.network_num_edges(self), 'edge')}, "
            f"{count(c.network_num_outputs(self), 'output')}, {self.symmetry.name}, "
            f"{scalars or 'no numbers'}, {format_size(self.nbytes)}{self._spell_scale()}>"
        )


Stored = Tensor | Chain | Network
"""What a document holds at a path."""
