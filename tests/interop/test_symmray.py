"""symmray's arrays, alone and in quimb's networks, judged by symmray's own contraction."""

import copy
import itertools
import json
import pickle
import sys

import numpy as np
import opt_einsum
import pytest
import quimb.tensor as qtn
import symmray as sr

import tnio
from tests.interop.symmray_states import (
    contract,
    full_array,
    in_layout,
    output_legs,
    random_peps,
    stir,
    unpacked,
)

pytestmark = pytest.mark.filterwarnings("error::tnio.Note", "ignore:This fermionic array has odd")

LAYOUTS = [
    *itertools.product(["Z2", "Z4", "U1", "Z2Z2", "U1U1"], ["sparse", "packed"]),
    ("Z2", "flat"),
    ("Z4", "flat"),
]


@pytest.fixture
def again(tmp_path):
    def there_and_back(value, suffix="tnio"):
        tnio.save(tmp_path / f"a.{suffix}", value, sync=False, overwrite=True)
        return tnio.restore(tmp_path / f"a.{suffix}")

    return there_and_back


def modes(array):
    return [(mode.label, mode.dual, mode.parity) for mode in getattr(array, "dummy_modes", ())]


def assert_same_array(back, array):
    assert type(back) is type(array)
    assert (back.symmetry, back.charge, back.label) == (array.symmetry, array.charge, array.label)
    assert (back.duals, back.shape, back.dtype) == (array.duals, array.shape, array.dtype)
    assert modes(back) == modes(array)
    back, array = unpacked(back), unpacked(array)
    back.check()
    assert np.array_equal(back.to_dense(), array.to_dense())


def assert_same_state(state, stored, *copies):
    """The stored network and each copy, in several orders, against the original's contraction."""
    outputs, legs = stored.outputs, output_legs(stored)
    expected = full_array(contract(state, outputs), legs)
    size = np.abs(expected).max()
    assert size > 0
    found = [opt_einsum.contract(*stored.to_dense())]
    for other, seed in itertools.product(copies, [None, 3]):
        found.append(full_array(contract(other, outputs, seed), legs))
    for array in found:
        assert np.allclose(array, expected, atol=1e-10 * size, rtol=0)


def random_array(symmetry, layout, fermionic):
    charge = (0, 1) if symmetry in ("Z2Z2", "U1U1") else 1
    array = sr.utils.get_rand(
        symmetry,
        (4, 8, 4, 4),
        duals=[False, True, True, False],
        charge=charge,
        fermionic=fermionic,
        flat=layout == "flat",
        subsizes="equal",
        label=("site", 3),
        dtype="complex128",
        seed=1,
    )
    return array.transpose((2, 0, 3, 1))


@pytest.mark.parametrize("fermionic", [False, True])
@pytest.mark.parametrize(("symmetry", "layout"), LAYOUTS)
def test_an_array_comes_back_with_its_fusion_history(again, symmetry, layout, fermionic):
    array = random_array(symmetry, layout, fermionic)
    fused = array.fuse((0, 3), (1,), (2,)).fuse((0, 1), (2,))
    array, fused = in_layout(array, layout), in_layout(fused, layout)
    before = pickle.dumps([array, fused])
    back = again({"plain": array, "fused": fused, "tensor": qtn.Tensor(fused, "ab", ["T"])})
    assert pickle.dumps([array, fused]) == before
    assert_same_array(back["plain"], array)
    assert (back["tensor"].inds, list(back["tensor"].tags)) == (("a", "b"), ["T"])
    for other in back["fused"], back["tensor"].data:
        assert_same_array(other, fused)
        a, b = unpacked(other), unpacked(fused)
        assert_same_array(a.unfuse(0).unfuse(0), b.unfuse(0).unfuse(0))
        assert (a - b).norm() == 0


def test_unusual_arrays(again):
    index = sr.BlockIndex(linearmap=[(1, 0), (0, 0), (1, 1)])
    blocks = {(1, 1): np.eye(2, dtype="f4")}
    arrays = [
        sr.U1Array([index, index.conj()], 0, blocks),
        sr.AbelianArray([index, index.conj()], 0, blocks, symmetry="Z3"),
        sr.U1Array([index, index.conj()], 0, {(0, 0): np.ones((1, 1)), (1, 1): 1j * np.eye(2)}),
        sr.Z2FermionicArray([], 0, {(): np.float64(2)}, phases={(): -1}),
        sr.U1Array([index], 5, {}),
    ]
    for back, array in zip(again(arrays), arrays, strict=True):
        assert type(back) is type(array)
        assert (back.symmetry, back.charge) == (array.symmetry, array.charge)
        assert back.blocks.keys() == array.blocks.keys()
        assert [[*x.linearmap] for x in back.indices] == [[*x.linearmap] for x in array.indices]
        assert np.array_equal(back.to_dense(), array.to_dense())
    assert again(arrays[0]).dtype == "float32"


def test_a_tensor_from_elsewhere():
    symmetry = tnio.Symmetry("U1 x fZ2", gauges=[None, tnio.GRADED_GAUGE])
    legs = [tnio.Leg(symmetry, {(1, 1): 2, (0, 0): 1}, way) for way in ("out", "in")]
    array = tnio.to_symmray(tnio.Tensor(legs, {(0, 1): [[1.0], [2]]}, flux=(1, 1)))
    assert (type(array), array.charge, array.duals) == (sr.U1FermionicArray, 1, (False, True))
    assert array.blocks[1, 0].tolist() == [[1], [2]] and array.dummy_parity == 1
    for group, sectors in (
        (symmetry, [((1, 0), 1)]),
        ("U1", [(0, 1), (0, 1)]),
        ("U1 x Z2", [((0, 0), 1)]),
    ):
        with pytest.raises(tnio.UnsupportedError, match="symmray"):
            tnio.to_symmray(tnio.Tensor([tnio.Leg(group, sectors)], {}))


def test_vectors(again):
    vector = sr.BlockVector({1: np.array([1.0, 2]), 0: np.array([3.0, 4])})
    pairs = sr.BlockVector({(0, -1): np.ones(1, "f4"), (2, 0): np.zeros(3, "f4")})
    given = [vector, vector.to_flat(), vector.to_packed(), pairs]
    for back, own in zip(again(given), given, strict=True):
        assert type(back) is type(own)
        a, b = (getattr(x, "to_blockvector", x.copy)().blocks for x in (back, own))
        assert a.keys() == b.keys()
        assert all(np.array_equal(a[key], b[key]) and a[key].dtype == b[key].dtype for key in a)


@pytest.mark.parametrize("fermionic", [False, True])
@pytest.mark.parametrize(("symmetry", "layout"), LAYOUTS)
def test_a_peps_keeps_its_state(again, symmetry, layout, fermionic):
    shape = (2, 3) if symmetry in ("Z2", "U1") else (2, 2)
    peps = random_peps(symmetry, fermionic, shape, flat=layout == "flat", subsizes="equal")
    peps = in_layout(stir(peps), layout)
    before = pickle.dumps(peps.arrays)
    back = again({"psi": peps})["psi"]
    assert pickle.dumps(peps.arrays) == before
    assert type(back) is qtn.PEPS
    for a, b in zip(back, peps, strict=True):
        assert (a.inds, a.tags) == (b.inds, b.tags)
        assert_same_array(a.data, b.data)
    assert_same_state(peps, tnio.adopt(peps), back)


@pytest.mark.parametrize("suffix", ["tnio", "npz"])
@pytest.mark.parametrize("cyclic", [False, (False, True)])
def test_odd_sites_after_gates(again, tmp_path, cyclic, suffix):
    signs = set()
    for seed in range(4):
        peps = random_peps("U1", seed=seed, cyclic=cyclic, bond_dim=3, dtype="complex128")
        gate = sr.fermi_hubbard_spinless_local_array("U1", V=0.5, mu=0.3)
        for where in ((0, 0), (0, 1)), ((1, 2), (0, 2)):
            peps.gate_(gate, where, contract="reduce-split", cutoff=0, absorb="both")
        stir(peps).exponent = 0.3
        assert any(tensor.data.phases for tensor in peps)
        back = again(peps, suffix)
        stored = tnio.load(tmp_path / f"a.{suffix}")
        assert stored.symmetry == tnio.Symmetry("U1 x fZ2", gauges=[None, tnio.GRADED_GAUGE])
        assert back.exponent == 0.3
        assert_same_state(peps, stored, back, tnio.to_quimb(stored))
        signs.add(np.sign(stored.prefactor.real))
    assert signs == {-1, 1}


def test_a_torus(again):
    peps = stir(random_peps("Z2", shape=(3, 3), bond_dim=2, cyclic=True))
    back, stored = again(peps), tnio.adopt(peps)
    legs = output_legs(stored)
    expected = full_array(contract(peps, stored.outputs), legs)
    assert np.allclose(full_array(contract(back, stored.outputs, 1), legs), expected)
    assert np.allclose(opt_einsum.contract(*stored.to_dense(), optimize="greedy"), expected)


@pytest.mark.parametrize("seed", range(4))
def test_modes_that_meet_their_conjugates(again, seed):
    ket = stir(random_peps("Z2", shape=(2, 2), bond_dim=2, seed=seed))
    bra = ket.conj(mangle_inner=True)
    part = qtn.TensorNetwork([*list(bra)[:3], *ket][:: (-1) ** seed])
    assert_same_state(part, tnio.adopt(part), again(part))
    norm = qtn.TensorNetwork([*bra, *ket, qtn.Tensor(2.0)])
    expected = norm.contract(all)
    assert opt_einsum.contract(*tnio.adopt(norm).to_dense()) == pytest.approx(expected)
    assert again(norm).contract(all) == pytest.approx(expected)


@pytest.mark.parametrize(("symmetry", "layout"), [("U1", "sparse"), ("Z2", "flat")])
def test_gauges(again, tmp_path, symmetry, layout):
    peps, gauges = random_peps(symmetry, layout=layout, subsizes="equal"), {}
    peps.gauge_all_simple_(max_iterations=3, gauges=gauges)
    whole = peps.copy()
    whole.gauge_simple_insert(gauges)
    back = again({"psi": peps, "gauges": gauges})
    back["psi"].gauge_simple_insert(back["gauges"])
    stored = tnio.from_quimb(peps, weights=gauges)
    assert stored.weights.keys() == gauges.keys()
    tnio.save(tmp_path / "b.tnio", stored)
    given = tnio.to_quimb(tmp_path / "b.tnio"), tnio.to_quimb(stored)
    assert {type(x) for state in given for x in state.arrays} == {type(peps.arrays[0])}
    assert_same_state(whole, stored, back["psi"], *given)


def test_weights_go_by_charge():
    peps = random_peps("U1")
    bond = peps.bond((0, 0), (0, 1))
    tensor = peps[0, 0]
    (_, *kept) = tensor.data.indices[tensor.inds.index(bond)].chargemap.items()
    vector = sr.BlockVector({q: np.arange(dim) + q + 9.0 for q, dim in [(7, 2), *kept[::-1]]})
    stored = tnio.from_quimb(peps, weights={bond: vector})
    whole = peps.copy()
    whole[0, 0].multiply_index_diagonal_(bond, vector)
    assert_same_state(whole, stored, tnio.to_quimb(stored))
    with pytest.raises(tnio.ArgumentError, match="other sizes"):
        tnio.from_quimb(peps, weights={bond: sr.BlockVector({kept[0][0]: np.ones(9)})})


def test_chains_and_operators_are_networks(again):
    mps = sr.MPS_fermionic_rand("U1", 5, 4, seed=1)
    gate = qtn.Tensor(sr.fermi_hubbard_spinless_local_array("U1"), ("k0", "k1", "b0", "b1"))
    halves = gate.split(("k0", "b0"), method="svd", absorb="both", ltags="I0", rtags="I1")
    mpo = halves.view_as(
        qtn.MatrixProductOperator,
        L=2,
        cyclic=False,
        site_tag_id="I{}",
        upper_ind_id="k{}",
        lower_ind_id="b{}",
    )
    for chain in mps, mpo:
        back, stored = again(chain), tnio.adopt(chain)
        assert type(back) is type(chain) and isinstance(stored, tnio.Network)
        assert_same_state(chain, stored, back)


def test_an_infinite_peps(again):
    edges = [(((0, 0), "A"), (cell, "B")) for cell in ((0, 0), (-1, 0), (0, -1))]
    lattice = qtn.PEPSInfinite2D(qtn.GeometryInfinite2D(edges))
    bond = sr.BlockIndex({0: 2, 1: 1})
    arrays = {
        kind: sr.Z2FermionicArray.random(
            [index] * 3 + [sr.BlockIndex({0: 1, 1: 1})], charge=1, label=kind, seed=1
        ).randomize_phases(1)
        for kind, index in (("A", bond), ("B", bond.conj()))
    }
    for cell, kind in itertools.product(itertools.product((-1, 0, 1), repeat=2), "AB"):
        lattice.add_fragment_site((cell, kind), data=arrays[kind])
    back = again(lattice)
    assert type(back) is qtn.PEPSInfinite2D
    for kind, array in arrays.items():
        assert back.shared_tensors[kind][0].inds == lattice.shared_tensors[kind][0].inds
        assert_same_array(back.shared_tensors[kind][0].data, array)


def test_what_comes_back_is_its_own(again, tmp_path):
    peps = random_peps("U1")
    again(peps)
    for stored in tnio.adopt(peps), tnio.load(tmp_path / "a.tnio"):
        for array in tnio.to_quimb(stored).arrays:
            for block in array.blocks.values():
                block[...] = 0
        assert_same_state(peps, stored)


def with_view(stored, view):
    return tnio.Network(
        {name: (stored[name], stored.wiring[name]) for name in stored},
        stored.outputs,
        prefactor=stored.prefactor,
        attributes={**stored.attributes, "view": view},
    )


def plain_view(stored):
    return json.loads(json.dumps(stored.attributes["view"]))


FUSED = {"dual": False, "sectors": [[0, 1], [1, 1]], "parts": [], "extents": [[0, [[[], 2]]]]}
MISFITS = [
    lambda view: view.update({"class": "os.system"}),
    lambda view: view.update({"class": "U1Array"}),
    lambda view: view.update({"class": "Z2FermionicArray"}),
    lambda view: view.update({"class": "FermionicArrayFlat"}),
    lambda view: view["nodes"].pop(),
    lambda view: view["nodes"][0].update({"class": "number"}),
    lambda view: view["nodes"][0].update(modes=[[1, 2, 3]]),
    lambda view: view["nodes"][0].update(indices={"0": {"dual": False, "sectors": [[0, 99]]}}),
    lambda view: view["nodes"][0].update(indices={"-1": FUSED}),
    lambda view: view.update(nodes=7),
    lambda view: [node.pop("modes", None) for node in view["nodes"]],
]


@pytest.mark.parametrize("spoil", MISFITS)
def test_details_that_do_not_fit_cost_only_themselves(spoil):
    peps = random_peps("U1")
    stored = tnio.adopt(peps)
    view = plain_view(stored)
    spoil(view["symmray"])
    with pytest.warns(tnio.Note, match="do not fit"):
        back = tnio.to_quimb(with_view(stored, view))
    assert {type(array) for array in back.arrays} == {sr.U1FermionicArray}
    assert_same_state(peps, stored, back)


def test_other_labels_give_the_same_state():
    peps = random_peps("U1")
    stored = tnio.adopt(peps)
    view = plain_view(stored)
    first, second = [node["modes"][0] for node in view["symmray"]["nodes"] if "modes" in node][:2]
    first[0], second[0] = second[0], first[0]
    assert_same_state(peps, stored, tnio.to_quimb(with_view(stored, view)))


def test_without_symmray_the_full_arrays_are_the_state(monkeypatch):
    peps = random_peps("U1")
    stored = tnio.adopt(peps)
    expected = full_array(contract(peps, stored.outputs), output_legs(stored))
    monkeypatch.setitem(sys.modules, "tnio.adapters._symmray_networks", None)
    with pytest.warns(tnio.Note) as notes:
        dense = tnio.to_quimb(stored)
    assert "full arrays in place of symmray's" in str(notes[0].message)
    assert np.allclose(dense.contract(all, output_inds=stored.outputs).data, expected)


def test_refusals(again):
    peps = random_peps("U1")
    array = peps[0, 0].data
    for densify in (
        lambda: tnio.Tensor.from_dense(array),
        lambda: tnio.Chain([array]),
        lambda: tnio.Network({"A": (array, ["a", "b", "c"])}, ["a", "b", "c"]),
        lambda: tnio.from_quimb(qtn.PEPS.rand(2, 2, 2), weights={"k0,0": sr.BlockVector({})}),
    ):
        with pytest.raises(tnio.UnsupportedError, match="no plain array"):
            densify()
    broken = copy.copy(array)
    broken.modify(blocks={key: np.ones((9, 9, 9)) for key in array.blocks})
    for value, text in (
        (peps & qtn.Tensor(np.ones(2), ["k0,0"]), "cannot also hold"),
        (peps & qtn.Tensor(random_array("Z2", "sparse", True), "abcd"), "one symmetry"),
        (peps & peps.copy(), "just one must be dual"),
        (sr.utils.get_rand("Z3", (3, 3), fermionic=True, seed=1), "conserve their parity"),
        (array.indices[0], "no array"),
        (broken, "its leg lacks"),
    ):
        with pytest.raises(tnio.Error, match=text):
            again(value)
