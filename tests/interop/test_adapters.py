"""The Python package with live objects of TeNPy, tenet and quimb."""

import copy
import signal
import subprocess
import sys
import warnings

import h5py
import numpy as np
import pytest
import quimb.tensor as qtn
import tenet
from tenet import models
from tenet.network import MPO, MPS, dmrg_, measure_mpo
from tenpy.algorithms import dmrg
from tenpy.linalg import np_conserved as npc
from tenpy.models import BoseHubbardChain, FermiHubbardChain, SpinChain, TFIChain
from tenpy.networks import mps as tenpy_mps
from tenpy.networks.purification_mps import PurificationMPS
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools import hdf5_io

import tnio as package

pytestmark = pytest.mark.filterwarnings("ignore::tnio.Note")

MODELS = {
    "spins": (SpinChain, {"conserve": "Sz", "hz": np.linspace(0, 1, 6)}, ["up", "up", "down"]),
    "complex": (SpinChain, {"conserve": None, "hy": 0.3, "S": 1}, ["up"]),
    "parity": (TFIChain, {"conserve": "parity"}, ["up"]),
    "hubbard": (FermiHubbardChain, {"U": 4}, ["up", "down", "empty"]),
    "bosons": (BoseHubbardChain, {"n_max": 2, "U": 1}, [1]),
    "infinite": (SpinChain, {"conserve": "Sz", "bc_MPS": "infinite", "L": 2}, ["up", "down"]),
}


def tenpy_state(name, mixer=False):
    kind, settings, pattern = MODELS[name]
    model = kind({"L": 6} | settings)
    psi = tenpy_mps.MPS.from_lat_product_state(model.lat, [[state] for state in pattern])
    engine = dmrg.TwoSiteDMRGEngine(psi, model, {"trunc_params": {"chi_max": 12}, "mixer": mixer})
    engine.mixer_activate()
    engine.sweep()
    engine.sweep()
    if not mixer:
        psi.canonical_form()
    return model, psi


def assert_adopted_as_its_file_is_read(tnio, live):
    # The file has a set's members in any order.
    twin = copy.deepcopy(live)
    for site in getattr(twin, "sites", []):
        site.need_JW_string = sorted(site.need_JW_string)
    hdf5_io.save({"x": twin}, "theirs.h5")
    package.save("ours.tnio", {"x": live})
    tnio("diff", "theirs.h5", "ours.tnio")


@pytest.mark.parametrize("name", MODELS)
def test_tenpy_both_ways(tnio, name):
    model, psi = tenpy_state(name)
    for live in psi, model.H_MPO, psi.get_B(1):
        assert_adopted_as_its_file_is_read(tnio, live)
    package.save("psi.tnio", psi)
    back, operator = package.to_tenpy(package.load("psi.tnio")), package.to_tenpy(model.H_MPO)
    back.test_sanity()
    assert type(back.sites[0]) is type(psi.sites[0]) and back.form == psi.form
    for i in range(psi.L):
        assert np.array_equal(back._B[i].to_ndarray(), psi._B[i].to_ndarray())
    energy = model.H_MPO.expectation_value(psi)
    assert operator.expectation_value(back) == pytest.approx(energy, abs=1e-10)


def test_tenpys_unusual_objects(tnio):
    model, psi = tenpy_state("spins")
    assert_adopted_as_its_file_is_read(tnio, tenpy_state("spins", mixer=True)[1])
    assert_adopted_as_its_file_is_read(tnio, psi.get_theta(1).combine_legs(["vL", "p0"]))
    sites = model.lat.mps_sites()
    assert_adopted_as_its_file_is_read(
        tnio, PurificationMPS.from_infiniteT(sites, unit_cell_width=6)
    )
    for forms in ["A", "A", "Th", "B", "B", "B"], ["A", "C", "G", "B", "A", "B"]:
        psi.convert_form(forms)
        psi.norm = 0.5
        assert_adopted_as_its_file_is_read(tnio, psi)
    psi.form[2] = None
    assert_adopted_as_its_file_is_read(tnio, psi)
    leg = npc.LegCharge.from_qind(npc.ChargeInfo([3]), [0, 2, 2, 3], [[1], [2], [0]])
    assert_adopted_as_its_file_is_read(tnio, npc.Array.from_func(np.ones, [leg, leg.conj()]))


def test_tenpys_blocks_are_lent():
    psi = tenpy_state("hubbard")[1]
    site = psi._B[2]
    site._data = [np.ascontiguousarray(block) for block in site._data]
    blocks = package.adopt(psi)[2].blocks
    for key, block in zip(site._qdata.tolist(), site._data, strict=True):
        assert np.shares_memory(blocks[tuple(key)], block)


def test_what_tnio_cannot_mean_of_tenpy():
    model, psi = tenpy_state("infinite")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        others = [psi.extract_segment(0, 3), UniformMPS.from_MPS(psi), model]
    for live in others:
        with pytest.raises(package.UnsupportedError):
            package.adopt(live)


def test_a_state_through_all_three_libraries(tnio):
    model, psi = tenpy_state("complex")
    there = package.to_quimb(package.to_tenet(psi))
    operator = package.to_quimb(model.H_MPO)
    vector = there.to_dense().ravel()
    energy = model.H_MPO.expectation_value(psi)
    assert np.vdot(vector, operator.to_dense() @ vector) == pytest.approx(energy)
    assert model.H_MPO.expectation_value(package.to_tenpy(there)) == pytest.approx(energy)


def test_tenet_both_ways(tnio):
    site = models.spin_half()
    terms = [(1.0, [(site.ops["Sz"], i), (site.ops["Sz"], i + 1)]) for i in range(5)]
    for a, b in ("S+", "S-"), ("S-", "S+"):
        terms += [(0.5, [(site.ops[a], i), (site.ops[b], i + 1)]) for i in range(5)]
    hamiltonian = MPO.from_terms(6, terms)
    start = MPS.product(site.phys, list(site.phys) * 3)
    psi = dmrg_(start, hamiltonian, chi=16).psi
    package.save("psi.h5", psi)
    back = package.to_tenet(package.load("psi.h5"))
    assert measure_mpo(back, hamiltonian, back) == pytest.approx(-2.493577133887925)
    tensor = package.to_tenet(psi[2])
    assert isinstance(tensor, tenet.SymmetricTensor) and tensor.legs == psi[2].legs
    assert all(map(np.array_equal, tensor.blocks, psi[2].blocks))
    with pytest.raises(package.UnsupportedError, match="MPO"):
        package.adopt(hamiltonian)


@pytest.mark.parametrize("length", [1, 2, 5])
def test_quimb_both_ways(tnio, length):
    psi = qtn.MPS_rand_state(length, 3, phys_dim=3, dtype=complex, seed=1)
    psi.exponent = 2.0
    for tensor in psi.tensors[::2]:
        tensor.transpose_(*reversed(tensor.inds))
    for live in psi, qtn.MPO_rand(length, 2, dtype=complex, seed=2):
        package.save("a.tnio", live)
        assert np.allclose(package.to_quimb(package.load("a.tnio")).to_dense(), live.to_dense())
    assert package.adopt(psi).norm() == pytest.approx(np.linalg.norm(psi.to_dense()))
    tensor = package.to_quimb(psi[0])
    assert tensor.inds == psi[0].inds and np.array_equal(tensor.data, psi[0].data)


def test_what_is_no_open_chain_of_quimb_is_a_network():
    psi = qtn.MPS_rand_state(4, 2, seed=1)
    gated = psi.gate(np.eye(2), 1, contract=False)
    for live in qtn.MPS_rand_state(4, 2, cyclic=True), gated, qtn.PEPS.rand(2, 2, 2):
        assert isinstance(package.adopt(live), package.Network)


@pytest.mark.parametrize("dtype", ["complex64", "float64"])
@pytest.mark.parametrize("exponent", [-7000.25, -400.0, 200.5, 400.0])
def test_quimbs_exponent_goes_both_ways(tnio, dtype, exponent):
    psi = qtn.MPS_rand_state(4, 2, dtype=dtype, seed=1)
    psi.exponent = np.float32(exponent)
    package.save("a.tnio", psi)
    assert package.load("a.tnio").log10_norm() == pytest.approx(exponent, abs=1e-5)
    back = package.to_quimb(package.load("a.tnio"))
    assert back.exponent == pytest.approx(exponent, rel=1e-14)
    back.exponent = psi.exponent = 0.0
    assert np.allclose(back.to_dense(), psi.to_dense(), atol=1e-6)


@pytest.mark.parametrize("edges", [(2, 1), (1, 2)])
def test_a_wide_edge_is_not_cut_off_for_quimb(edges):
    chain = package.Chain([np.ones((edges[0], 2, 3)), np.ones((3, 2, edges[1]))])
    with pytest.raises(package.UnsupportedError, match="edges"):
        package.to_quimb(chain)


def marks_in(path):
    with h5py.File(path) as file:
        marks = {"/": dict(file.attrs)}
        file.visititems(lambda name, member: marks.update({name: dict(member.attrs)}))
    return marks


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"p": x["p"], "grid": x["grid"]}])
def test_tenpy_saves_attributes_as_plain_data(wrap):
    plain = {"p": {"U": 1.5, "terms": [{"a/b": None}, {}, []]}, "grid": [[1, 2], ["x"]]}
    package.save("a.tnio", package.Document({"x": np.ones(2)}, plain))
    hdf5_io.save(wrap(package.open("a.tnio").attributes), "frozen.h5")
    hdf5_io.save(plain, "plain.h5")
    assert hdf5_io.load("frozen.h5") == plain
    assert marks_in("frozen.h5") == marks_in("plain.h5")


def test_a_killed_dmrg_resumes_to_the_same_energy(tnio, root):
    def start(run):
        command = [sys.executable, root / "examples/python/resume_dmrg.py", run]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    undisturbed = start("calm").communicate()[0].splitlines()
    for number, status in (signal.SIGUSR1, 75), (signal.SIGKILL, -signal.SIGKILL):
        with start("killed") as process:
            for _ in range(2):
                assert process.stdout.readline().startswith("sweep")
            process.send_signal(number)
            process.communicate()
        assert process.returncode == status
    [saved] = [entry["step"] for entry in package.list_checkpoints("killed")]
    resumed = start("killed").communicate()[0].splitlines()
    assert saved >= 2 and resumed[0] == f"sweep {saved + 1}"
    assert start("killed").communicate()[0].splitlines() == resumed[-1:]
    energies = [float(lines[-1].removeprefix("energy ")) for lines in (undisturbed, resumed)]
    assert energies == pytest.approx([-8.6824733] * 2, abs=1e-6)
    assert energies[0] == pytest.approx(energies[1], abs=1e-10)
    rows, expected = package.read_trajectory("killed"), package.read_trajectory("calm")
    assert rows["sweep"] == list(range(1, 9))
    assert rows["energy"] == pytest.approx(expected["energy"], abs=1e-8)
    assert package.restore("killed").entanglement_entropy().max() > 0.5
    np.testing.assert_allclose(rows["Sz"], expected["Sz"], atol=1e-6)


def test_singular_values_may_be_none_only_where_the_form_needs_none():
    sites = SpinChain({"L": 3}).lat.mps_sites()
    psi = tenpy_mps.MPS.from_product_state(sites, ["up"] * 3, unit_cell_width=3)
    psi._S[1] = None
    assert list(package.adopt(psi).weights) == [2]
    psi.form[0] = (1.0, 0.0)
    with pytest.raises(package.ArgumentError, match="bond 1 are None"):
        package.adopt(psi)
