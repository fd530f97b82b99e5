"""Expansion and restriction, judged by tenet and by what TeNPy measures."""

import json

import numpy as np
import pytest
import tenet
from tenet import models
from tenet.network import MPS, dmrg_
from tenet.symmetry import SU2, U1
from tenpy.algorithms import dmrg
from tenpy.models import FermiHubbardChain, SpinChain
from tenpy.tools import hdf5_io

import tnio as package
from tests.interop.test_tenet import SEEDS, SYMMETRIES, has_trees, random_tensor
from tests.support.paths import DATA

MOST_ELEMENTS = 400_000


def number_of_states(tensor):
    return np.prod([float(leg.space.dim) for leg in tensor.legs])


def in_doubles(seed):
    tensor = random_tensor(seed)[2]
    dtype = np.result_type(tensor.blocks[0], np.float64)
    return tenet.SymmetricTensor(tensor.structure, tuple(b.astype(dtype) for b in tensor.blocks))


def test_seeded_tensors_equal_tenets_full_arrays():
    compared = 0
    for seed in range(2 * len(SEEDS)):
        tensor = in_doubles(seed)
        if has_trees(tensor.structure.provider) and number_of_states(tensor) <= MOST_ELEMENTS:
            want = np.asarray(tensor.to_dense())
            got = package.adopt(tensor).to_dense()
            assert np.abs(got - want).max() <= 1e-12 * np.abs(want).max(), seed
            compared += 1
    assert compared >= 300


def test_seeded_tensors_equal_tenets_restriction():
    compared = 0
    for seed in range(2 * len(SEEDS)):
        if SYMMETRIES[seed % len(SYMMETRIES)] == "SU2":
            tensor = in_doubles(seed)
            package.save("u1.tnio", tensor, symmetry="U1")
            want = np.asarray(tenet.to_symmetry(tensor, U1).to_dense())
            got = package.load("u1.tnio").to_dense()
            assert np.abs(got - want).max() <= 1e-12 * np.abs(want).max(), seed
            compared += 1
    assert compared >= 30


def test_an_su2_operator_is_tenets():
    hamiltonian = models.heisenberg(5, symmetry=SU2).materialize()
    roles = [("left", "physical", "physical_in", "right")] * 5
    chain = package.Chain([package.adopt(site) for site in hamiltonian], kind="mpo", roles=roles)
    operator = package.to_tenpy(chain)
    model = SpinChain({"L": 5, "conserve": "Sz", "bc_MPS": "finite"})
    assert operator.distance(model.H_MPO) == pytest.approx(0, abs=1e-10)


def in_tenpy(tnio, name, *options):
    tnio("convert", DATA / "tenet-expanded" / name, "psi.h5", "--to", "tenpy", *options)
    facts = json.loads((DATA / "tenet-expanded" / f"{name}.expect.json").read_text())
    psi = hdf5_io.load("psi.h5")["psi"]
    psi.test_sanity()
    assert np.abs(psi.norm_test()).max() < 1e-10
    assert psi.norm == pytest.approx(1)
    return psi, facts


@pytest.mark.parametrize(
    ("name", "lowest"),
    [
        ("mps_su2_j1j2_l7_doublet_plain_left_edge", "-1/2"),
        ("mps_su2_spin1_l7_triplet_right_edge", "-1"),
    ],
)
def test_tenpy_measures_the_member(tnio, name, lowest):
    psi, facts = in_tenpy(tnio, name)
    assert psi.expectation_value("Sz") == pytest.approx(facts["local_sz"], abs=1e-7)
    psi, _ = in_tenpy(tnio, name, "-o", f"member={lowest}")
    assert -psi.expectation_value("Sz") == pytest.approx(facts["local_sz"], abs=1e-7)


@pytest.mark.parametrize(
    ("name", "operators"),
    [
        ("mps_fz2_spinless_pairing_l8_even", ("Cd", "C")),
        ("mps_fz2u1_spinless_l8_n3", ("Cd", "C")),
        ("mps_fz2u1su2_hubbard_l6_n6_singlet", ("Cdd", "Cd")),
    ],
)
def test_tenpy_measures_signed_hoppings(tnio, name, operators):
    psi, facts = in_tenpy(tnio, name)
    want = [complex(*value) for value in facts["hopping"]["values"]]
    assert psi.correlation_function(*operators, [0])[0] == pytest.approx(want, abs=1e-7)


def test_tenpys_models_take_the_states(tnio):
    psi, _ = in_tenpy(tnio, "mps_su2_heisenberg_l10")
    model = SpinChain({"L": 10, "conserve": "Sz", "bc_MPS": "finite"})
    assert model.H_MPO.expectation_value(psi) == pytest.approx(-4.258035207283, abs=1e-9)
    psi, _ = in_tenpy(tnio, "mps_fz2u1su2_hubbard_l6_n6_singlet")
    model = FermiHubbardChain({"L": 6, "U": 4, "bc_MPS": "finite"})
    energy = dmrg.run(psi, model, {"trunc_params": {"chi_max": 64}})["E"]
    assert energy == pytest.approx(-3.0925653195, abs=1e-8)
