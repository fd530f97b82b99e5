"""quimb's networks, there and back, judged by their contracted state."""

import numpy as np
import opt_einsum
import pytest
import quimb
import quimb.tensor as qtn
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfSite

import tnio as package

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def circuit():
    made = qtn.Circuit(4)
    for qubit in range(4):
        made.u3(0.3 + qubit, 0.5, 0.7, qubit)
    for a, b in (0, 1), (1, 2), (2, 0), (2, 3), (0, 3):
        made.cz(a, b)
        made.rz(0.2 + b, a)
    made.rx(0.4, 1)
    return made


def scaled(network):
    network.equalize_norms_(1.0)
    return network


def on_some_sites():
    rng = np.random.default_rng(1)
    arrays = [rng.normal(size=shape) for shape in ((3, 2), (3, 4, 2), (4, 2))]
    return qtn.MatrixProductState(arrays, sites=[1, 3, 4], L=6)


def without_first_gate():
    psi = qtn.MPS_rand_state(4, 3, seed=1).gate(quimb.pauli("y"), 1, contract=False, tags="G")
    return psi.gate(quimb.pauli("x"), 2, contract=False) ^ "I1"


def with_other_names():
    rng = np.random.default_rng(2)
    first = qtn.Tensor(rng.normal(size=(2, 3, 3, 2)), [7, "l", "l", ("a", 1)], [3, ("t", 0)])
    return qtn.TensorNetwork(
        [first, qtn.Tensor(rng.normal(size=(2, 4)).T, ["\n", 7]), qtn.Tensor(2.0)]
    )


LIVE = {
    "peps": lambda: scaled(qtn.PEPS.rand(2, 3, 3, dtype="complex128", seed=1)),
    "torus of width 2": lambda: qtn.PEPS.rand(2, 3, 2, cyclic=True, seed=2, site_ind_id="p{}_{}"),
    "pepo": lambda: qtn.PEPO.rand(2, 2, 2, seed=3),
    "peps in 3d": lambda: qtn.PEPS3D.rand(2, 2, 2, 2, dtype="float32", seed=4),
    "ring": lambda: qtn.MPS_rand_state(5, 3, cyclic=True, seed=5),
    "ring of two": lambda: qtn.MPS_rand_state(2, 3, cyclic=True, normalize=False, seed=5),
    "periodic operator": lambda: qtn.MPO_ham_heis(4, cyclic=True),
    "tree": lambda: qtn.TN_rand_tree(7, 3, 2, seed=6).canonize_around("I0"),
    "mera": lambda: qtn.MERA.rand(8, seed=7),
    "circuit": lambda: circuit().psi,
    "unitary": lambda: circuit().get_uni(),
    "simplified circuit": lambda: (psi := circuit().psi).full_simplify(output_inds=psi.site_inds),
    "some sites": on_some_sites,
    "gated": without_first_gate,
    "partition function": lambda: scaled(qtn.TN2D_classical_ising_partition_function(3, 3, 0.4)),
    "other names": with_other_names,
    "empty": qtn.TensorNetwork,
}


def outputs_of(live):
    if hasattr(live, "site_inds") and set(live.site_inds) <= live.ind_map.keys():
        return list(live.site_inds)
    if hasattr(live, "upper_inds"):
        return [*live.upper_inds, *live.lower_inds]
    return list(live.outer_inds())


def contracted(live, outputs):
    numbers = {index: number for number, index in enumerate(live.ind_map)}
    operands = [x for t in live for x in (t.data, [numbers[index] for index in t.inds])]
    return 10**live.exponent * opt_einsum.contract(*operands, [numbers[i] for i in outputs])


def assert_close(found, expected):
    assert abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


def fields(live):
    properties = {key: getattr(live, key) for key in live._EXTRA_PROPS}
    tensors = {
        tid: (type(t), t.inds, tuple(t.tags), t.left_inds, t.dtype, t.data.tobytes())
        for tid, t in live.tensor_map.items()
    }
    return type(live), live.exponent, properties, list(tensors.items())


@pytest.mark.parametrize("suffix", ["tnio", "npz"])
@pytest.mark.parametrize("name", LIVE)
def test_restore_gives_the_same_network(name, suffix, tmp_path):
    live = LIVE[name]()
    package.save(tmp_path / f"a.{suffix}", {"tn": live}, strict=True)
    back = package.restore(tmp_path / f"a.{suffix}")["tn"]
    assert fields(back) == fields(live)
    for key in "ind_map", "tag_map":
        assert {k: set(x) for k, x in getattr(back, key).items()} == {
            k: set(x) for k, x in getattr(live, key).items()
        }
    assert back.outer_inds() == live.outer_inds()
    assert set(back.inner_inds()) == set(live.inner_inds())
    assert fields(package.to_quimb(package.load(tmp_path / f"a.{suffix}"))) == fields(live)
    if name != "empty":
        back.retag_({tag: "new" for tag in list(back.tags)[:1]})
        next(iter(back)).modify(inds=next(iter(back)).inds, tags=["own"])
        assert "own" in back.tag_map
        assert_close(contracted(back, outputs_of(live)), contracted(live, outputs_of(live)))


@pytest.mark.parametrize("name", [n for n in LIVE if n != "empty"])
def test_the_stored_network_is_the_state(name):
    live = LIVE[name]()
    found = opt_einsum.contract(*package.from_quimb(live).to_dense())
    assert_close(found, contracted(live, outputs_of(live)))


def test_a_simplified_circuit_has_an_output_on_several_tensors():
    live = LIVE["simplified circuit"]()
    assert len(live.outer_inds()) < 4
    found = opt_einsum.contract(*package.adopt(live).to_dense())
    assert_close(found.reshape(-1, 1), np.asarray(circuit().to_dense()))


def test_doubts_about_outputs_are_told_and_settled():
    peps = qtn.PEPS.rand(2, 2, 2, seed=1)
    assert package.adopt(peps.H & peps).outputs == ()
    peps &= peps.H
    with pytest.warns(package.Note, match="taken to be summed over"):
        assert package.adopt(peps).outputs == ()
    ising = qtn.HTN2D_classical_ising_partition_function(3, 3, 0.4)
    with pytest.warns(package.Note, match="none is taken for an output"):
        package.adopt(ising)
    marginal = package.from_quimb(ising, outputs=["s1,1"])
    assert_close(opt_einsum.contract(*marginal.to_dense()), contracted(ising, ["s1,1"]))
    with pytest.raises(package.ArgumentError, match="outputs names 'x'"):
        package.from_quimb(ising, outputs=["x"])


def test_the_weights_of_a_simple_update_are_part_of_the_state(tmp_path):
    peps, gauges = qtn.PEPS.rand(2, 3, 3, seed=1), {}
    expected = contracted(peps, peps.site_inds)
    peps.gauge_all_simple_(gauges=gauges)
    package.save(tmp_path / "a.tnio", package.from_quimb(peps, weights=gauges))
    back = package.to_quimb(tmp_path / "a.tnio")
    assert type(back) is qtn.PEPS
    assert_close(contracted(back, back.site_inds), expected)


def test_an_exponent_beyond_doubles_stays(tmp_path):
    live = scaled(qtn.TN2D_classical_ising_partition_function(32, 32, 0.44))
    assert live.exponent > 400
    package.save(tmp_path / "a.tnio", live)
    assert package.restore(tmp_path / "a.tnio").exponent == live.exponent
    assert package.load(tmp_path / "a.tnio").positions["I3,4"] == [3, 4]


def test_a_network_from_elsewhere_has_its_outputs_as_outer_indices():
    rng = np.random.default_rng(3)
    wiring = {"A": "hx", "B": "hxs", "C": "xk"}
    nodes = {name: (rng.normal(size=[2] * len(own)), list(own)) for name, own in wiring.items()}
    with pytest.warns(package.Note, match="summed over"):
        network = package.Network(nodes, ["k", "h"], prefactor=-30j)
    live = package.to_quimb(network)
    assert (live.outer_inds(), set(live.tags)) == (("k", "h"), set(wiring))
    assert_close(contracted(live, "kh"), np.einsum(*network.to_dense()))


def test_a_chain_on_some_sites_goes_to_tenpy():
    live = on_some_sites()
    with pytest.warns(package.Note, match="stored order"):
        psi = package.to_tenpy(live, site="SpinHalfSite")
    found = psi.norm * psi.get_theta(0, 3).to_ndarray()[0, ..., 0]
    assert_close(found, contracted(live, ["k1", "k3", "k4"]))


class Mine(qtn.PEPS):
    _EXTRA_PROPS = (*qtn.PEPS._EXTRA_PROPS, "coupling")


def test_a_class_of_your_own_comes_back_if_it_is_there(tmp_path):
    live = qtn.PEPS.rand(2, 2, 2, seed=1).view_as(Mine, coupling=0.5)
    package.save(tmp_path / "a.tnio", live)
    assert fields(package.restore(tmp_path / "a.tnio")) == fields(live)
    stored = package.load(tmp_path / "a.tnio")
    attributes = stored.attributes.copy()
    attributes["view"]["quimb"]["classes"][0] = "os.system"
    nodes = {name: (stored[name], edges) for name, edges in stored.wiring.items()}
    with pytest.warns(package.Note, match="is given as a PEPS"):
        package.to_quimb(package.Network(nodes, stored.outputs, attributes=attributes))


@pytest.mark.parametrize(
    "change",
    [
        {"classes": 3},
        {"properties": {}},
        {"tids": [0]},
        {"inds": ["a"]},
        {"left_inds": [[0, ["?"]]]},
    ],
)
def test_a_view_that_does_not_fit_costs_only_the_class(change):
    live = qtn.PEPS.rand(2, 2, 2, seed=1)
    stored = package.adopt(live)
    attributes = stored.attributes.copy()
    attributes["view"]["quimb"] |= change
    nodes = {name: (stored[name], edges) for name, edges in stored.wiring.items()}
    with pytest.warns(package.Note, match="do not fit"):
        back = package.to_quimb(package.Network(nodes, stored.outputs, attributes=attributes))
    assert_close(contracted(back, live.site_inds), contracted(live, live.site_inds))


def test_a_circuit_itself_is_refused_with_advice(tmp_path):
    with pytest.raises(package.UnsavableError, match="such as a circuit's psi"):
        package.save(tmp_path / "a.tnio", circuit())


HONEYCOMB = [(((0, 0), "A"), (cell, "B")) for cell in ((0, 0), (-1, 0), (0, -1))]


def patch(lattice):
    sites = [((0, 0), "A"), ((0, 0), "B"), ((-1, 0), "B"), ((0, -1), "B")]
    piece = lattice.build_fragment(sites)
    return contracted(piece, sorted(piece.outer_inds()))


def test_an_infinite_peps_keeps_its_geometry(tmp_path):
    places = {"A": (0.0, 0.0), "B": (1 / 3, 1 / 3)}
    geometry = qtn.GeometryInfinite2D(HONEYCOMB, ((1.0, 0.0), (0.5, 0.75**0.5)), places)
    live = qtn.PEPSInfinite2D.rand(geometry, 3, seed=1, site_ind_id="p{}")
    package.save(tmp_path / "a.tnio", live)
    back, stored = package.restore(tmp_path / "a.tnio"), package.load(tmp_path / "a.tnio")
    assert (type(back), vars(back.geometry)) == (type(live), vars(geometry))
    assert fields(back.fragment) == fields(live.fragment)
    steps = {
        tuple(np.subtract(b.offset, a.offset)) for a, *rest in stored.edges.values() for b in rest
    }
    assert (stored.translations, steps) == (2, {(0, 0), (-1, 0), (0, -1)})

    gauges = {}
    live.gauge_all_simple_(gauges=gauges)
    weighted = package.to_quimb(package.from_quimb(live, weights=gauges))
    sites = [((0, 0), "A"), ((0, 0), "B"), ((-1, 0), "B"), ((0, -1), "B")]
    for site in sites[1:]:
        bond = live.get_bond_ind(sites[0], site)
        live.fragment[site].multiply_index_diagonal_(bond, gauges[bond])
        live._sync_site(site)
    assert_close(patch(weighted), patch(live))


def test_a_unit_cell_from_elsewhere_gets_quimbs_order_of_axes():
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 3, 4, 5)), rng.normal(size=(5, 2, 3, 4))
    network = package.Network(
        {"A": (a, ["p", "x", "y", "z"]), "B": (b, ["z", "q", "x", "y"])},
        ["p", "q"],
        offsets={"A": [(0, 0), (0, 0), (1, 0), (0, 0)], "B": [(0, -1), (0, 0), (0, 0), (0, 0)]},
    )
    live = package.to_quimb(network)
    home, sizes = ((0, 0), "A"), {(0, 0): 3, (-1, 0): 4, (0, -1): 5}
    for cell, size in sizes.items():
        bond = live.get_bond_ind(home, (cell, "B"))
        assert live.fragment[home].ind_size(bond) == live.fragment[cell, "B"].ind_size(bond) == size


def test_spins_keep_their_meaning_through_a_network():
    psi = MPS.from_product_state([SpinHalfSite("Sz")] * 3, ["up", "up", "down"], unit_cell_width=3)
    live = package.to_quimb(package.Network.from_chain(package.adopt(psi)))
    assert contracted(live, live.outer_inds())[0, 0, 1] == 1
    for network in live, package.from_quimb(package.to_quimb(psi)):
        found = package.overlap(network, psi)
        assert (found.fidelity, found.matched_by) == (pytest.approx(1), "basis")


def test_given_outputs_are_not_forgotten_in_silence():
    peps = qtn.PEPS.rand(2, 2, 2, seed=1)
    backwards = peps.site_inds[::-1]
    assert package.to_quimb(package.from_quimb(peps, outputs=backwards)).outer_inds() == backwards
    with pytest.warns(package.Note, match=r"output_inds=\['k0,0'\]"):
        package.to_quimb(package.from_quimb(peps, outputs=["k0,0"]))


def test_tags_follow_their_nodes_into_another_order():
    stored = package.adopt(qtn.PEPS.rand(2, 2, 2, seed=1))
    nodes = {name: (stored[name], stored.wiring[name]) for name in list(stored)[::-1]}
    with pytest.warns(package.Note, match="do not fit"):
        live = package.to_quimb(
            package.Network(nodes, stored.outputs, attributes=stored.attributes)
        )
    assert "k0,0" in live["I0,0"].inds


def test_a_tag_that_is_no_text_is_refused(tmp_path):
    with pytest.raises(package.UnsavableError, match="tags hold a NUL"):
        package.save(tmp_path / "a.tnio", qtn.TensorNetwork([qtn.Tensor(1.0, tags=["a\0"])]))


def test_an_output_beside_a_spin_keeps_its_order():
    spin = package.Leg("trivial", {(): 2}, basis=package.Basis("spin", ("down", "up")))
    array = np.arange(4.0).reshape(2, 2)
    node = package.Tensor([spin, package.Leg("trivial", {(): 2})], {(0, 0): array})
    live = package.to_quimb(package.Network({"A": (node, ["s", "env"])}, ["s", "env"]))
    np.testing.assert_array_equal(live["A"].data, array[::-1])
    assert [leg.basis for leg in package.from_quimb(live)["A"].legs][1] is None


@pytest.mark.parametrize(
    "pair", [lambda psi, gauges: {"psi": psi, "update": {"g": gauges}}, lambda *both: both]
)
def test_gauges_beside_a_state_are_noted_wherever_it_is_taken_alone(tnio, pair):
    psi, gauges = qtn.MPS_rand_state(4, 2, seed=1), {}
    psi.gauge_all_simple_(gauges=gauges)
    package.save("a.tnio", pair(psi, gauges))
    package.save("a.tnio", package.restore("a.tnio"))
    for use in (
        package.to_tenpy,
        package.to_quimb,
        lambda path: package.to_quimb(package.load(path)),
        lambda path: package.overlap(path, psi),
        lambda path: package.convert(path, "a.h5", format="itensor"),
    ):
        with pytest.warns(package.Note) as notes:
            use("a.tnio")
        assert any("without the bond gauges" in str(note.message) for note in notes)
    assert b"without the bond gauges" in tnio.run("dump", "a.tnio", "--entropy").stderr
    package.save("b.tnio", {"psi": psi, "chi": dict.fromkeys(gauges, np.int64(2))})
    assert package.to_quimb("b.tnio").overlap(psi) == pytest.approx(psi.overlap(psi))


def test_gauges_beside_a_peps_are_noted():
    peps, gauges = qtn.PEPS.rand(2, 2, 2, seed=1), {}
    peps.gauge_all_simple_(gauges=gauges)
    package.save("a.tnio", {"psi": peps, "gauges": gauges})
    with pytest.raises(package.LossyError, match='beside it as "gauges"'):
        package.convert("a.tnio", "a.npz", format="dense", object="psi", strict=True)
