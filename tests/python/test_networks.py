"""Networks: their model, and the conversions that must keep their state."""

import itertools
import warnings

import numpy as np
import pytest

import tnio
from tests.support.paths import DATA

EXPANDED = DATA / "tenet-expanded"
FERMIONS = tnio.Symmetry("U1 x fZ2", gauges=[None, tnio.GRADED_GAUGE])
SPECIES = tnio.Symmetry("fZ2 x fZ2", gauges=[tnio.GRADED_GAUGE] * 2)
BOSONS = tnio.Symmetry("U1 x Z2")

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def state(network):
    return np.einsum(*network.to_dense(), optimize="greedy")


def product(chain):
    """With the axes of the outputs of its network."""
    whole, *rest = chain.to_dense()
    for site in rest:
        whole = np.tensordot(whole, site, 1)
    whole = whole[0, ..., 0]
    if chain.kind == "mps":
        return whole
    return whole.transpose(*range(0, whole.ndim, 2), *range(1, whole.ndim, 2))


def parities(leg):
    """A row for each index, with a column for each kind of fermions."""
    columns = {FERMIONS: [1], SPECIES: [0, 1], BOSONS: []}[leg.symmetry]
    return np.repeat(np.array(leg.labels)[:, columns], leg.dims, axis=0)


def by_the_rules(network):
    """Contracts node after node, and moves legs only by exchanging neighbours."""
    whole, legs = np.array(network.prefactor), []

    def along(vector, axis):
        return vector.reshape(-1, *[1] * (whole.ndim - axis - 1))

    def exchange(i):
        signs = (-1) ** (parities(legs[i][1]) @ parities(legs[i + 1][1]).T)
        legs[i : i + 2] = legs[i + 1], legs[i]
        return (whole * signs.reshape(*signs.shape, *[1] * (whole.ndim - i - 2))).swapaxes(i, i + 1)

    def keys(leg):
        return [(label, k) for i, label in enumerate(leg.labels) for k in range(leg.dims[i])]

    for name, edges in network.wiring.items():
        whole = np.multiply.outer(whole, network[name].to_dense())
        legs += zip(edges, network[name].legs, strict=True)
        for edge in dict.fromkeys(edges):
            places = [i for i, (own, _) in enumerate(legs) if own == edge]
            if len(places) < 2:
                continue
            first, second = places
            for i in range(second - 1, first, -1):
                whole = exchange(i)
            (_, a), (_, b) = legs[first : first + 2]
            if a.direction == "out":
                whole = whole * along((-1) ** parities(a).sum(axis=1), first)
            if edge in network.weights:
                power = 1 - sum(network.exponents[edge])
                whole = whole * along(network.weights[edge].to_dense() ** power, first)
            same = np.array([[x == y for y in keys(b)] for x in keys(a)])
            whole = np.tensordot(whole, same, ((first, first + 1), (0, 1)))
            del legs[first : first + 2]
    for _, i in itertools.product(legs, range(len(legs) - 1)):
        if network.outputs.index(legs[i][0]) > network.outputs.index(legs[i + 1][0]):
            whole = exchange(i)
    return whole


def random_network(rng, symmetry, wiring, outputs, *, points_out=False):
    """Arrows, fluxes, the order of sectors and that of legs are random, and ends lack sectors."""
    labels = [(0, 0), (1, 1), (-1, 1)] if symmetry != SPECIES else [(0, 0), (1, 0), (1, 1), (0, 1)]
    edges = dict.fromkeys(itertools.chain(*wiring.values()))
    dims = {edge: {label: int(rng.choice([1, 1, 2])) for label in labels} for edge in edges}
    arrows = {edge: ["in", "out"][:: rng.choice([1, -1])] for edge in edges}

    def leg(edge):
        kept = [labels[i] for i in rng.permutation(len(labels))]
        kept = kept[:2] if edge in outputs else kept[: len(kept) - (rng.random() < 0.15)]
        direction = "out" if points_out and edge in outputs else arrows[edge].pop()
        return tnio.Leg(symmetry, {label: dims[edge][label] for label in kept}, direction)

    def numbers(_, shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    nodes, weights, exponents = {}, {}, {}
    for name, own in wiring.items():
        own = [own[i] for i in rng.permutation(len(own))]
        legs = [leg(edge) for edge in own]
        nodes[name] = tnio.Tensor(legs, numbers, flux=labels[rng.integers(3)]), own
        for edge, end in zip(own, legs, strict=True):
            if edge not in outputs and edges[edge] is None and rng.random() < 0.4:
                weights[edge], exponents[edge] = rng.random(end.dim) + 0.5, (0.25, rng.random())
            edges[edge] = True
    return tnio.Network(nodes, outputs, weights=weights, exponents=exponents, prefactor=2 - 1j)


GRAPHS = {
    "square": {"A": "abw", "B": "acx", "C": "bdy", "D": "cdz"},
    "loops and double bonds": {"A": "aabcw", "B": "bcdx", "C": "dy"},
    "complete": {"A": "abcw", "B": "ade", "C": "bdfx", "D": "cef"},
}


@pytest.mark.parametrize("symmetry", [FERMIONS, SPECIES, BOSONS], ids=lambda s: s.name)
@pytest.mark.parametrize("graph", GRAPHS)
def test_one_einsum_gives_the_graded_product(symmetry, graph):
    rng, nonzero = np.random.default_rng(1), 0
    for _ in range(25):
        outputs = rng.permutation(list("wxyz")).tolist()
        outputs = [edge for edge in outputs if edge in "".join(GRAPHS[graph].values())]
        network = random_network(rng, symmetry, GRAPHS[graph], outputs)
        expected = by_the_rules(network)
        nonzero += expected.any()
        np.testing.assert_allclose(state(network), expected, atol=1e-9)
    assert nonzero >= 8


@pytest.mark.parametrize("symmetry", [FERMIONS, SPECIES, BOSONS], ids=lambda s: s.name)
def test_a_chain_in_any_order_of_nodes_becomes_one(symmetry):
    rng, nonzero = np.random.default_rng(2), 0
    sites = [("A", "aw"), ("B", "abx"), ("C", "bcy"), ("D", "cz")]
    for _ in range(40):
        wiring = dict(sites[i] for i in rng.permutation(4))
        network = random_network(rng, symmetry, wiring, list("wxyz"), points_out=True)
        expected, chain = by_the_rules(network), network.to_chain()
        nonzero += expected.any()
        np.testing.assert_allclose(product(chain), expected, atol=1e-9)
        np.testing.assert_allclose(state(tnio.Network.from_chain(chain)), expected, atol=1e-9)
    assert nonzero >= 10


@pytest.mark.parametrize("name", sorted(p.name for p in EXPANDED.iterdir() if p.is_dir()))
def test_non_abelian_states_become_networks_and_return(name):
    chain = tnio.load(EXPANDED / name)
    network = tnio.Network.from_chain(chain)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        whole, *rest = chain.to_dense(member=None if chain.symmetry.is_abelian else "all")
    for site in rest:
        whole = np.tensordot(whole, site, 1)
    np.testing.assert_allclose(state(network).squeeze(), whole.squeeze(), atol=1e-12)
    back = network.to_chain()
    assert (back.kind, back.symmetry, back.bond_dims) == ("mps", chain.symmetry, chain.bond_dims)
    assert tnio.overlap(back, chain).fidelity == pytest.approx(1, abs=1e-12)


def test_a_restriction_keeps_the_state_of_a_network():
    network = tnio.Network.from_chain(tnio.load(EXPANDED / "mps_su2_heisenberg_l10"))
    restricted = network._alone()._fit(symmetry="U1")._get(tnio.Network)
    assert restricted.symmetry.name == "U1"
    np.testing.assert_allclose(state(restricted), state(network), atol=1e-12)


def test_an_operator_with_channels_becomes_its_matrix():
    rng = np.random.default_rng(3)
    sites = [rng.normal(size=(3, 2, 2, 3)) + 1j * rng.normal(size=(3, 2, 2, 3)) for _ in range(3)]
    roles = [("left", "physical", "physical_in", "right")] * 3
    chain = tnio.Chain(sites, kind="mpo", roles=roles, channels=[(0, 2)] * 4, plus_hc=True)
    network = tnio.Network.from_chain(chain)
    np.testing.assert_allclose(state(network), product(chain))
    np.testing.assert_allclose(product(network.to_chain()), product(chain))
    bare = tnio.Network({k: (network[k], x) for k, x in network.wiring.items()}, network.outputs)
    with pytest.warns(tnio.Note, match="taken for an operator"):
        assert bare.to_chain().kind == "mpo"
    purified = tnio.Chain(sites, roles=[("left", "physical", "extra", "right")] * 3)
    with pytest.raises(tnio.UnsupportedError, match="a site of an MPS one"):
        tnio.Network.from_chain(purified).to_chain()


@pytest.mark.parametrize("length", [1, 2, 3])
def test_an_infinite_chain_keeps_its_weights(length):
    rng = np.random.default_rng(4)
    chain = tnio.Chain(
        [rng.normal(size=(3, 2, 3)) for _ in range(length)],
        boundary="infinite",
        weights={bond: rng.normal(size=(3,) if bond else (3, 3)) for bond in range(length)},
        exponents=[(float(i > 0), 0) for i in range(length)],
    )
    network = tnio.Network.from_chain(chain)
    assert network.translations == 1
    ends = {end.axis: (end.node, end.offset) for end in network.edges["bond0"]}
    assert ends == {0: ("0", (0,)), 2: (str(length - 1), (-1,))}
    back = network.to_chain()
    assert (back.boundary, back.exponents) == ("infinite", chain.exponents)
    for bond, weights in chain.weights.items():
        np.testing.assert_array_equal(back.weights[bond], weights)
    whole, *rest = chain.to_dense()
    for site in rest:
        whole = np.tensordot(whole, site, 1)
    np.testing.assert_allclose(state(network), np.trace(whole, axis1=0, axis2=-1))


@pytest.fixture
def tangle():
    """A hyperedge that is an output, a loop, a double bond, a summed leg and a lone number."""
    rng = np.random.default_rng(5)
    wiring = {"A": "hxy", "B/é": "hxyll", "C": "hsk", "": ""}
    sizes = {"h": 2, "x": 3, "y": 2, "l": 2, "s": 4, "k": 5}
    arrays = {name: rng.normal(size=[sizes[e] for e in own]) for name, own in wiring.items()}
    vector, matrix, loop = rng.random(3), rng.normal(size=(2, 2)), rng.normal(size=(2, 2))
    with pytest.warns(tnio.Note, match=r"summed over: \['s'\]"):
        network = tnio.Network(
            {name: (arrays[name], list(own)) for name, own in wiring.items()},
            ["k", "h"],
            weights={"x": vector, "y": matrix, "l": loop},
            exponents={"x": (0.5, 0)},
            positions={"A": (0, 1)},
            prefactor=0.5j,
        )
    operands = *arrays.values(), vector**0.5, matrix, loop
    return network, 0.5j * np.einsum("hxy,hxYlL,hsk,,x,yY,lL->kh", *operands)


@pytest.mark.parametrize("suffix", ["tnio", "npz"])
def test_a_file_holds_it_and_one_node_is_read_alone(tangle, tmp_path, suffix):
    network, expected = tangle
    tnio.save(tmp_path / f"a.{suffix}", {"net": network, "energy": -1.5})
    back = tnio.restore(tmp_path / f"a.{suffix}")["net"]
    for field in "wiring", "edges", "outputs", "exponents", "positions", "prefactor":
        assert getattr(back, field) == getattr(network, field)
    np.testing.assert_allclose(state(back), expected)
    damaged = bytearray((tmp_path / f"a.{suffix}").read_bytes())
    damaged[damaged.index(network["A"].to_dense().tobytes())] ^= 1
    (tmp_path / f"b.{suffix}").write_bytes(damaged)
    lazy = tnio.open(tmp_path / f"b.{suffix}").network()
    np.testing.assert_array_equal(lazy["C"], network["C"])
    with pytest.raises(tnio.ChecksumError, match='node "A"'):
        lazy["A"].to_dense()


def test_the_dense_file_has_the_wiring(tangle, tmp_path):
    network, expected = tangle
    tnio.save(tmp_path / "a.npz", network, format="dense", strict=True)
    with np.load(tmp_path / "a.npz") as file:
        operands = [file[f"{key}_{i}"] for i in range(4) for key in ("node", "edges")]
        np.testing.assert_allclose(np.einsum(*operands, file["outputs"]), expected)


def test_a_prefactor_beyond_doubles_goes_into_all_nodes():
    nodes = {str(i): (np.full(2, 2.0**-600), ["h"]) for i in range(4)}
    network = tnio.Network(nodes, ["h"], prefactor=3, prefactor_exponent=2400)
    assert network.scaled_prefactor == (0.75, 2402)
    arrays = network.to_dense()[:-1:2]
    np.testing.assert_allclose(sum(map(np.log2, arrays)), np.log2(3))


def test_the_option_as_changes_the_kind(heisenberg, tmp_path):
    tnio.convert(heisenberg, tmp_path / "net.tnio", as_="network")
    network = tnio.load(tmp_path / "net.tnio")
    np.testing.assert_allclose(state(network), product(tnio.load(heisenberg)))
    assert tnio.load(tmp_path / "net.tnio", as_="mps").total_charge == 0
    tnio.convert(tmp_path / "net.tnio", tmp_path / "psi.h5", format="itensor")
    assert tnio.overlap(tmp_path / "psi.h5", network).overlap == pytest.approx(1)
    with pytest.raises(tnio.UnsupportedError, match='"0" has 1 output, and a site of an MPO two'):
        tnio.load(tmp_path / "net.tnio", as_="mpo")


def ones(**wiring):
    return {name: (np.ones([2] * len(own)), list(own)) for name, own in wiring.items()}


@pytest.mark.parametrize(
    ("nodes", "outputs", "reason"),
    [
        (ones(A="cax", B="aby", C="bcz"), "xyz", '"c" joins "A" and "C", which are no neighbours'),
        (ones(A="abx", B="aby"), "xy", '"a" and "b" join the same two nodes'),
        (ones(A="ax", B="ab", C="bz"), "xz", 'the node "B" has no output'),
        (ones(A="ax", B="ax"), "x", 'the output "x" has several ends'),
        (ones(A="ax", B="ay", C="az"), "xyz", 'the edge "a" has not two ends'),
        ({}, "", "it has no nodes"),
    ],
)
def test_what_is_no_chain_is_refused_with_the_reason(nodes, outputs, reason, tmp_path):
    with pytest.raises(tnio.UnsupportedError, match=f"tenpy holds no networks.*{reason}"):
        tnio.save(tmp_path / "a.h5", tnio.Network(nodes, list(outputs)), format="tenpy")
    assert not list(tmp_path.iterdir())


def pair(first, second, outputs=()):
    nodes = {name: (tnio.Tensor([leg], {}), ["e"]) for name, leg in (("A", first), ("B", second))}
    return tnio.Network(nodes, outputs)


@pytest.mark.parametrize(
    ("sectors", "direction", "reason"),
    [
        ({1: 3, 2: 1}, "in", "sector 1 has the dimension 2 at one end and 3 at the other"),
        ({1: 2, 2: 1}, "out", "no charge of one end cancels"),
        ([(1, 1), (1, 1)], "in", "a charge repeats"),
    ],
)
def test_ends_that_disagree_are_named(sectors, direction, reason):
    network = pair(tnio.Leg("U1", {1: 2, 2: 1}), tnio.Leg("U1", sectors, direction))
    with pytest.raises(tnio.MismatchError, match=f'"e" from "A" to "B".*{reason}'):
        network.check()
    with pytest.raises(tnio.MismatchError):
        network.to_dense()


def test_only_dense_networks_have_hyperedges(tmp_path):
    network = pair(tnio.Leg("U1", {1: 2}), tnio.Leg("U1", {1: 2}, "in"), ["e"])
    with pytest.raises(tnio.ArgumentError, match="has 2 ends and is an output"):
        tnio.save(tmp_path / "a.tnio", network)


def test_signs_in_another_gauge_are_not_guessed():
    other = tnio.Symmetry("fZ2", gauges=["f=1;r=fermionic;fs=+1;twist=(-1)^p;perm=koszul"])
    with pytest.raises(tnio.GaugeError, match="signs of a network are known in the gauge"):
        pair(tnio.Leg(other, {1: 2}), tnio.Leg(other, {1: 2}, "in")).to_dense()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": ["q"]}, "outputs names 'q'"),
        ({"outputs": ["x", "y", "x"]}, "an output twice"),
        ({"weights": {"x": [1, 2]}}, "weights lie between two ends"),
        ({"weights": {"a": [1, 2, 3]}}, "3 weights on a bond of dimension 2"),
        ({"exponents": {"a": (1, 0)}}, "exponents names 'a'"),
        ({"offsets": {"A": [(0,), (0, 1)]}}, "one integer for each translation"),
        ({"offsets": {"A": [(0,)]}}, "must have 2 entries"),
        ({"offsets": {"A": [(0,), (2**30,)]}}, "beyond 2.20"),
        ({"positions": {"Z": (0, 0)}}, "positions names 'Z'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(tnio.ArgumentError, match=message):
        tnio.Network(ones(A="ax", B="ay"), **{"outputs": ["x", "y"], **arguments})


def test_a_network_that_is_a_chain_goes_to_aer(heisenberg):
    network = tnio.Network.from_chain(tnio.load(heisenberg))
    assert tnio.overlap(
        tnio.from_qiskit(tnio.to_qiskit(network)), network
    ).fidelity == pytest.approx(1)


@pytest.mark.parametrize("edge", [1, 3])
@pytest.mark.parametrize("length", [1, 2, 4])
def test_open_edges_are_told_from_physical_legs(length, edge):
    rng = np.random.default_rng(6)
    sites = [rng.normal(size=(edge, 2, edge)) for _ in range(length)]
    nodes = {str(i): (site, [f"b{i}", f"k{i}", f"b{i + 1}"]) for i, site in enumerate(sites)}
    physical, ends = [f"k{i}" for i in range(length)], ["b0", f"b{length}"]
    orders = [[ends[0], *physical, ends[1]], [*physical, *ends]]
    for outputs in orders[: 1 + (length > 1)]:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always", tnio.Note)
            chain = tnio.Network(nodes, outputs).to_chain(None if length > 1 else "mps")
        assert len(notes) == 2 * (edge > 1)
        assert (chain.kind, chain.roles) == ("mps", [("left", "physical", "right")] * length)


def test_a_state_is_found_beside_other_networks(tmp_path):
    ring = tnio.Network(ones(A="cax", B="aby", C="bcz"), list("xyz"))
    line = tnio.Network(ones(A="ax", B="ay"), list("xy"), attributes={"tags": ["mine"]})
    tnio.save(tmp_path / "a.tnio", {"psi": line, "environment": ring})
    with pytest.warns(tnio.Note, match="left as it is: /environment"):
        document = tnio.open(tmp_path / "a.tnio", as_="mps")
    assert document.chain().attributes == {"tags": ["mine"]}
    assert document["environment"].outputs == ring.outputs
    tnio.save(tmp_path / "a.npz", line, format="dense")
    with pytest.raises(tnio.UnsupportedError, match="a network's nodes"):
        tnio.load(tmp_path / "a.npz", as_="mps")


def test_tenet_is_not_given_the_gauge_of_networks(tmp_path):
    group = tnio.Symmetry("fZ2", gauges=[tnio.GRADED_GAUGE])
    tensor = tnio.Tensor([tnio.Leg(group, {0: 1, 1: 1}, way) for way in ("in", "out")], {})
    with pytest.raises(tnio.GaugeError, match="which tenet refuses"):
        tnio.save(tmp_path / "a.npz", tensor, format="tenet")


@pytest.mark.parametrize("power", [1, 0, -1])
@pytest.mark.parametrize("arrows", [("in", "out"), ("out", "in")])
@pytest.mark.parametrize("outputs", ["xy", "yx"])
def test_a_symmetric_matrix_of_weights_keeps_its_orientation(power, arrows, outputs):
    rng = np.random.default_rng(7)

    def tensor(*directions):
        legs = [tnio.Leg("U1", {0: 2, 1: 2, -1: 2}, way) for way in directions]
        return tnio.Tensor(legs, lambda _, shape: rng.normal(size=shape))

    a, matrix, b = tensor("out", arrows[0]), tensor(*arrows[::-1]), tensor(arrows[1], "out")
    nodes = {"A": (a, ["x", "e"]), "B": (b, ["e", "y"])}
    network = tnio.Network(
        nodes, list(outputs), weights={"e": matrix}, exponents={"e": (1 - power, 0)}
    )
    expected = a.to_dense() @ np.linalg.matrix_power(matrix.to_dense(), power) @ b.to_dense()
    for found in state(network), product(network.to_chain()):
        np.testing.assert_allclose(found, expected if outputs == "xy" else expected.T, atol=1e-9)


@pytest.mark.parametrize("has_fermions", [False, True])
def test_a_loop_of_multiplets_with_any_arrows_is_a_singlet(has_fermions):
    rng = np.random.default_rng(8)
    gauges = [*tnio.load(EXPANDED / "mps_su2_heisenberg_l10").symmetry.gauges, tnio.GRADED_GAUGE]
    group = (
        tnio.Symmetry("SU2 x fZ2", gauges=gauges)
        if has_fermions
        else tnio.Symmetry("SU2", gauges=gauges[:1])
    )
    labels = [(0, 0), (1, 1), (0, 1)] if has_fermions else [0, 1, 2]
    for _ in range(6):
        arrows = {edge: ["in", "out"][:: rng.choice([1, -1])] for edge in "abcd"}
        duals, nodes = {edge: rng.random() < 0.5 for edge in arrows}, {}
        for name, edges in GRAPHS["square"].items():
            own = rng.permutation(list(edges)).tolist()
            legs = [
                tnio.Leg(
                    group,
                    {labels[i]: 1 + (i == 1) for i in rng.permutation(3)},
                    arrows[edge].pop(),
                    dual=duals[edge],
                )
                if edge in arrows
                else tnio.Leg(group, {labels[1]: 1})
                for edge in own
            ]
            nodes[name] = tnio.Tensor(legs, lambda _, shape: rng.normal(size=shape)), own
        found = state(tnio.Network(nodes, list("wxyz")))
        raised = sum(
            np.moveaxis(np.tensordot([[0, 1], [0, 0]], found, (1, i)), 0, i) for i in range(4)
        )
        assert abs(raised).max() < 1e-12 < 1e-3 < abs(found).max()
        shuffled = tnio.Network({name: nodes[name] for name in "DACB"}, list("wxyz"))
        np.testing.assert_allclose(state(shuffled), found, atol=1e-12)


@pytest.mark.parametrize("group", ["U1", "Z2"])
def test_a_chain_keeps_its_charges_through_a_network(group):
    edge = tnio.Leg(group, {0: 1})
    legs = [edge, tnio.Leg(group, {0: 1, 1: 1}, basis="spin"), tnio.Leg(group, {0: 1}, "in")]
    chain = tnio.Chain([tnio.Tensor(legs, lambda _, shape: np.ones(shape), flux=1)])
    back = tnio.Network.from_chain(chain).to_chain()
    assert (back[0].legs[0].labels, back.total_charge) == ([0, 1], 1)


def test_reversed_fermions_pass_an_odd_edge_where_a_bond_is_missing():
    group, both = (
        tnio.Symmetry("Z2 x fZ2", gauges=[None, tnio.GRADED_GAUGE]),
        {(0, 0): 1, (1, 1): 1},
    )
    site = tnio.Leg(group, both, basis=tnio.Basis("reversed fermion", ("empty", "full")))
    legs = {
        "ax": [site, tnio.Leg(group, both, "in")],
        "xb": [tnio.Leg(group, both), site],
        "ce": [site, tnio.Leg(group, {(1, 1): 1}, "in")],
    }
    nodes = {
        k: (tnio.Tensor(own, lambda _, shape: np.ones(shape)), list(k)) for k, own in legs.items()
    }
    found = product(tnio.Network(nodes, list("abce")).to_chain())
    assert (found[0, 0, 1], found[1, 1, 1]) == (1, -1)


def test_an_operator_whose_input_has_another_order_is_not_taken_for_bosons():
    sites = [tnio.Leg("Z2", {0: 2, 1: 1}), tnio.Leg("Z2", {1: 1, 0: 2}, "in")]
    identity = tnio.Tensor(sites, lambda _, shape: np.eye(shape[0]))
    view = {"kind": "mpo", "sites": "counted"}
    network = tnio.Network({"A": (identity, ["a", "b"])}, ["a", "b"], attributes={"view": view})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        fitted = network._alone()._fit(format="itensor")._get(tnio.Chain)
    assert fitted.bases == [None]


def test_whole_numbers_are_taken_and_a_set_of_outputs_is_not():
    nodes = {"A": (np.eye(2), ["i", "x"]), "B": (np.array([1, 3]), ["x"])}
    np.testing.assert_array_equal(state(tnio.Network(nodes, ["i"])), [1, 3])
    nodes["B"] = np.ones(2), ["x"]
    np.testing.assert_array_equal(state(tnio.Network(nodes, ["i"], weights={"x": [2, 1]})), [2, 1])
    with pytest.raises(TypeError, match="has an order"):
        tnio.Network(nodes, {"i", "x"})


def test_an_infinite_sum_is_no_network():
    chain = tnio.Chain(
        [np.ones((2, 2, 2, 2))], kind="mpo", boundary="infinite", channels=[(0, 1)] * 2
    )
    with pytest.raises(tnio.UnsupportedError, match="only by its channels"):
        tnio.Network.from_chain(chain)
