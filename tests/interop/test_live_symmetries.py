"""Non-Abelian and fermionic objects of the real tenet, through the Python package."""

import json
import shutil
import warnings

import numpy as np
import pytest
import tenet
from tenet.network import MPS
from tenet.serialize import _GAUGES
from tenpy.networks.mps import MPS as TenpyMPS
from tenpy.networks.site import SpinHalfSite

import tnio
from tests.python.finite_groups import amplitudes
from tests.support.paths import DATA

EXPANDED = DATA / "tenet-expanded"
TENSORS = sorted(path.stem for path in EXPANDED.glob("*.npz"))
STATES = sorted(path.name for path in EXPANDED.iterdir() if path.is_dir())
DOUBLET = "mps_su2_j1j2_l7_doublet_plain_left_edge"

pytestmark = pytest.mark.filterwarnings("ignore::tnio.Note")


def expected(name):
    facts = json.loads((EXPANDED / f"{name}.expect.json").read_text())
    return facts, np.load(EXPANDED / f"{name}.expect.npy")


@pytest.mark.parametrize("name", TENSORS)
def test_a_live_tensor_to_its_full_array_and_back(name):
    facts, full = expected(name)
    tensor = tnio.adopt(tenet.load(EXPANDED / f"{name}.npz"))
    atol = 1e-5 if facts["scalar"] in ("f32", "c64") else 1e-11
    assert [leg.dense_dim for leg in tensor.legs] == facts["dense_shape"]
    np.testing.assert_allclose(np.asarray(tensor), full, atol=atol)
    np.testing.assert_allclose(tnio.to_quimb(tensor).data, full, atol=atol)
    back = tnio.Tensor.from_dense(tensor.to_dense(), tensor.legs)
    assert back.scalar == tensor.scalar and list(back.blocks) == list(tensor.blocks)
    for ours, theirs in zip(tnio.to_tenet(back).blocks, tnio.to_tenet(tensor).blocks, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=atol)


@pytest.mark.parametrize("name", STATES)
def test_a_live_state_goes_to_the_other_libraries(name):
    facts, full = expected(name)
    live = MPS.load(EXPANDED / name)
    chain = tnio.adopt(live)
    assert set(chain.symmetry.gauges) - {None} <= set(_GAUGES.values())
    assert any(chain.symmetry.gauges)
    assert (
        chain.bond_dims == facts["bond_dims"] and chain.dense_bond_dims == facts["dense_bond_dims"]
    )
    assert chain.norm() == pytest.approx(facts["norm"])
    np.testing.assert_allclose(amplitudes(chain.to_dense()), full.ravel(), atol=1e-10)
    in_tenpy = tnio.to_tenpy(live)
    in_tenpy.test_sanity()
    for other in in_tenpy, tnio.to_quimb(live):
        assert tnio.overlap(live, other).fidelity == pytest.approx(1, abs=1e-9)
        assert tnio.overlap(other, live).fidelity == pytest.approx(1, abs=1e-9)
    if "multiplet" not in facts:
        np.testing.assert_allclose(chain.entropy(), in_tenpy.entanglement_entropy(), atol=1e-9)
        for ours, theirs in zip(chain.schmidt_values(), in_tenpy._S[1:], strict=False):
            np.testing.assert_allclose(ours[:4], np.sort(theirs)[::-1][:4], atol=1e-7)


def test_members():
    facts, _ = expected(DOUBLET)
    live = MPS.load(EXPANDED / DOUBLET)
    with pytest.warns(tnio.Note, match="member"):
        up = tnio.to_tenpy(live)
    np.testing.assert_allclose(up.expectation_value("Sz"), facts["local_sz"], atol=1e-9)
    with warnings.catch_warnings():
        warnings.simplefilter("error", tnio.Note)
        down = tnio.to_tenpy(live, member="-1/2")
        arrays = tnio.adopt(live).to_dense(member=-0.5)
        network = tnio.to_quimb(EXPANDED / DOUBLET, member="-1/2")
        tnio.save("down.tnio", live, symmetry="U1", member="-1/2")
    np.testing.assert_allclose(-down.expectation_value("Sz"), facts["local_sz"], atol=1e-9)
    np.testing.assert_allclose(network.to_dense().ravel(), amplitudes(arrays), atol=1e-12)
    assert tnio.overlap(down, "down.tnio").fidelity == pytest.approx(1)
    assert tnio.overlap(up, network).fidelity == pytest.approx(0, abs=1e-12)
    assert tnio.overlap(down, live, member="-1/2").fidelity == pytest.approx(1)
    assert tnio.overlap(live, down, member="-1/2").fidelity == pytest.approx(1)


def test_reprs_tell_multiplets_from_states():
    chain = tnio.adopt(MPS.load(EXPANDED / DOUBLET))
    assert "bond dimension up to 6 multiplets = 16 states, SU2" in repr(chain)
    assert "(3, 1, 6) multiplets = (8, 2, 16) states" in repr(chain[2])
    assert "1 multiplet = 2 states" in repr(chain[2].legs[1])


@pytest.mark.parametrize(
    "name, symmetry",
    [
        ("mps_su2_heisenberg_l10", "SU2"),
        ("mps_fz2u1_spinless_l8_n3", "fZ2 x U1"),
        ("mps_fz2u1su2_hubbard_l6_n6_singlet", "fZ2 x U1 x SU2"),
    ],
)
def test_the_way_back(name, symmetry):
    live = MPS.load(EXPANDED / name)
    back = tnio.to_tenet(tnio.to_tenpy(live), symmetry=symmetry)
    assert isinstance(back, MPS) and back[0].legs[1].space == live[0].legs[1].space
    assert tnio.overlap(live, back).fidelity == pytest.approx(1, abs=1e-9)


def test_a_state_without_the_symmetry_needs_lossy():
    sites = [SpinHalfSite("Sz")] * 4
    neel = TenpyMPS.from_product_state(sites, ["up", "down"] * 2, unit_cell_width=4)
    with pytest.raises(tnio.LossyError):
        tnio.to_tenet(neel, symmetry="SU2")
    # Its total spins 0, 1 and 2 have the weights 1/3, 1/2 and 1/6.
    triplet = tnio.to_tenet(neel, symmetry="SU2", lossy=True)
    assert tnio.overlap(triplet, neel).fidelity == pytest.approx(1 / 2)


def test_an_unknown_gauge_has_no_full_array():
    leg = tnio.Leg(tnio.Symmetry("SU2", gauges=["mine"]), {1: 1})
    with pytest.raises(tnio.GaugeError):
        tnio.Tensor([leg, leg], lambda key, shape: np.ones(shape)).to_dense()
    with pytest.raises(tnio.GaugeError):
        tnio.Tensor.from_dense(np.array([[0.0, 1], [-1, 0]]), [leg, leg])


@pytest.mark.parametrize("gauge", ["", "mine"])
def test_the_gauge_options_reach_the_opening_of_a_path(gauge, tmp_path):
    source, path = EXPANDED / DOUBLET, tmp_path / "psi"
    shutil.copytree(source, path)
    for site in path.glob("*.npz"):
        members = dict(np.load(site))
        header = json.loads(str(members["header"])) | {"gauges": {"SU2": gauge} if gauge else {}}
        np.savez(site, **members | {"header": np.array(json.dumps(header))})
    for options in {"gauges": {"SU2": gauge}}, {"gauge.SU2": gauge}, {"any_gauge": True}:
        for export in tnio.to_tenpy, tnio.to_quimb:
            with pytest.raises(tnio.GaugeError, match="has coupling data|load and save them once"):
                export(path, **options)
        if gauge:
            with pytest.raises(tnio.GaugeError, match="which tenet refuses"):
                tnio.to_tenet(path, **options)
        else:
            assert tnio.to_tenet(path, **options).norm() == pytest.approx(MPS.load(source).norm())
        assert tnio.overlap(path, path, **options).fidelity == pytest.approx(1)
    for call in tnio.overlap, tnio.convert:
        with pytest.raises(tnio.GaugeError, match='declares "other"'):
            call(path, tmp_path / "psi.tnio", gauges={"SU2": "other"})
    with pytest.raises(tnio.MismatchError, match="U1"):
        tnio.to_tenet(source, expect_symmetry="U1")
    if not gauge:
        MPS.load(path).save(tmp_path / "again")
        assert tnio.to_tenpy(tmp_path / "again").L == 7
