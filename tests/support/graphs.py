"""Dense networks of usual shapes. They need the package."""

import itertools

import numpy as np

import tnio


def wired(wiring, outputs=(), dims=None, **more):
    """`wiring` gives each node its edges. Their dimension is 2, unless `dims` has another."""
    rng, dims = np.random.default_rng(0), dims or {}
    nodes = {
        name: (rng.normal(size=[dims.get(edge, 2) for edge in edges]), list(edges))
        for name, edges in wiring.items()
    }
    return tnio.Network(nodes, list(outputs), **more)


def linked(nodes, pairs, open_nodes=None, **more):
    """An edge "a-b" for each pair, and an output "pa" on each of `open_nodes`, or on all."""
    wiring = {str(node): [] for node in nodes}
    for a, b in pairs:
        wiring[str(a)].append(f"{a}-{b}")
        wiring[str(b)].append(f"{a}-{b}")
    open_nodes = list(wiring if open_nodes is None else open_nodes)
    for node in open_nodes:
        wiring[str(node)].append(f"p{node}")
    return wired(wiring, [f"p{node}" for node in open_nodes], **more)


def lattice(*shape, periodic=False, placed=False, shuffled=False, **more):
    """Its nodes have names such as "1,0"."""
    names = {at: ",".join(map(str, at)) for at in itertools.product(*map(range, shape))}
    pairs = [
        (name, names[(*at[:axis], (at[axis] + 1) % length, *at[axis + 1 :])])
        for at, name in names.items()
        for axis, length in enumerate(shape)
        if periodic or at[axis] + 1 < length
    ]
    if placed:
        more["positions"] = {name: at for at, name in names.items()}
    nodes = list(names.values())
    return linked(np.random.default_rng(0).permutation(nodes) if shuffled else nodes, pairs, **more)


def binary_tree(levels, **more):
    """Node i has the children 2i and 2i + 1, and the leaves have outputs."""
    end = 2**levels
    pairs = [(i // 2, i) for i in range(2, end)]
    return linked(range(1, end), pairs, range(end // 2, end), **more)


def honeycomb(**more):
    offsets = {"B": [(0, 0), (-1, 0), (0, -1), (0, 0)]}
    return wired({"A": "xyza", "B": "xyzb"}, "ab", offsets=offsets, **more)


def oddities(**more):
    """A loop l, a double bond de, a hyperedge h, an open one o, a lone leg s and weights on w."""
    wiring = {"A": "lldeh", "B": "dehwo", "C": "hsp", "D": "wo"}
    return wired(wiring, "op", {"w": 5, "e": 3}, weights={"w": np.arange(1.0, 6)}, **more)
