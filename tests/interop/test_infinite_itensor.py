"""TeNPy's infinite states, stored as ITensorInfiniteMPS.jl would store them, measure the same."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tenpy.algorithms import dmrg
from tenpy.models import FermiHubbardChain, SpinChain
from tenpy.networks.mps import MPS
from tenpy.tools import hdf5_io

import tnio as package
from tests.formats.itensor.itensor_files import Index, Writer

pytestmark = pytest.mark.filterwarnings("ignore")

# No symmetry is left that could hide a reversed basis, a shifted cell or a conjugation.
SPINS = {"L": 3, "Jz": 1.5, "muJ": 0.6, "hz": np.array([0.9, -0.7, 0.3])}
CASES = {
    "dense": (SpinChain, SPINS | {"hx": 0.4, "conserve": None}, ["up", "down", "up"]),
    "Sz": (SpinChain, SPINS | {"conserve": "Sz"}, ["up", "down", "up"]),
    "parity": (SpinChain, SPINS | {"Jy": 0.4, "conserve": "parity"}, ["up", "down", "up"]),
    "electrons": (FermiHubbardChain, {"L": 2, "U": 3, "mu": np.array([2, -1])}, ["full", "up"]),
}
CHARGES = {"2*Sz": ("Sz", 1), "parity_Sz": ("SzParity", 2), "N": ("Nf", -1)}


@cache
def ground_state(case):
    kind, parameters, start = CASES[case]
    model = kind(parameters | {"bc_MPS": "infinite"})
    psi = MPS.from_product_state(
        model.lat.mps_sites(), start, "infinite", unit_cell_width=len(start)
    )
    dmrg.run(
        psi,
        model,
        {"trunc_params": {"chi_max": 8}, "max_sweeps": 2, "N_sweeps_check": 2, "max_trunc_err": 1},
    )
    psi.canonical_form()
    return model, psi


def measure(psi):
    is_spin = "Ntot" not in psi.sites[0].opnames
    names = ["Sz"] if is_spin else ["Sz", "Ntot"]
    pairs = [("Sp", "Sm"), ("Sz", "Sz")] + ([] if is_spin else [("Cdu", "Cu"), ("Cdd", "Cd")])
    sites = range(2 * psi.L + 1)
    values = [psi.expectation_value(name) for name in names]
    values += [psi.correlation_function(*pair, sites, sites).ravel() for pair in pairs]
    return np.concatenate([*values, *(np.sort(psi.get_SL(i)) for i in range(psi.L))])


def random_unitary(charges, rng, is_complex):
    size = (len(charges),) * 2
    matrix = rng.normal(size=size) + (1j * rng.normal(size=size) if is_complex else 0)
    allowed = (charges[:, None] == charges).all(-1)
    left, _, right = np.linalg.svd(matrix * allowed)
    return left @ right * allowed


def write_infinite(path, psi, seed, scale=None):
    """In a random gauge, with random arrows and axes, and bonds whose sectors repeat. With
    `scale`, the charges are multiplied and shifted so that no tensor has a flux, as by
    `infsiteinds`."""
    rng = np.random.default_rng(seed)
    info = psi.chinfo

    def index(identity, charges, tags, direction=1):
        if not info.qnumber:
            return Index(identity, len(charges), 0, tags)
        space = []
        for values in info.make_valid(direction * charges):
            slots = sorted(
                (CHARGES[name][0], value, CHARGES[name][1])
                for name, value in zip(info.names, values, strict=True)
            )
            if space and space[-1][0] == slots and rng.random() < 0.8:
                space[-1] = (slots, space[-1][1] + 1)
            else:
                space.append((slots, 1))
        return Index(identity, space, direction, tags)

    charges = [psi.get_B(i).get_leg("vL").to_qflat() for i in range(psi.L)]
    shift = psi.get_total_charge() * scale // psi.L if scale else 0
    if scale:
        fluxes = np.cumsum(
            [0 * shift] + [psi.get_B(i).qtotal * scale - shift for i in range(psi.L)], 0
        )
        charges = [scale * charges[i] + fluxes[i] for i in range(psi.L)]
    links, gauges = {}, {}
    for i in range(psi.L):
        for side, identity in ("L", 100 + i), ("R", 200 + i):
            tags = f"Link,l={i or psi.L},c=1"
            links[side, i] = index(identity, charges[i], tags, rng.choice([1, -1]))
            gauges[side, i] = random_unitary(charges[i], rng, psi.dtype.kind == "c")

    with Writer(path) as file:

        def store(name, indices, array):
            axes = rng.permutation(len(indices))
            file.filled(f"psi/{name}", [indices[axis] for axis in axes], array.transpose(axes))

        file.typed("psi", "InfiniteCanonicalMPS", length=psi.L)
        for i, site in enumerate(psi.sites):
            after = (i + 1) % psi.L
            kind = "S=1/2" if site.dim == 2 else "Electron"
            names = ["up", "down"] if site.dim == 2 else ["empty", "up", "down", "full"]
            states = [site.state_labels[name] for name in names]
            physical = index(
                10 + i,
                site.leg.to_qflat()[states] * (scale or 1) - shift,
                f"{kind},Site,c=1,n={i + 1}",
            )
            for side, form in ("L", "A"), ("R", "B"):
                array = psi.get_B(i, form).transpose(["vL", "p", "vR"]).to_ndarray()[:, states]
                array = np.einsum(
                    "ab,bpc,dc->apd", gauges[side, i], array, gauges[side, after].conj()
                )
                left = links[side, i]
                left = left if i else replace(left, tags=left.tags.replace("c=1", "c=0"))
                store(f"A{side}[{i + 1}]", [left, physical, links[side, after].dag()], array)
            center = gauges["L", after] * psi.get_SR(i) @ gauges["R", after].conj().T
            store(f"C[{i + 1}]", [links["L", after], links["R", after].dag()], center)


@pytest.mark.parametrize("case", CASES)
def test_tenpy_measures_the_same(tnio, case):
    _, psi = ground_state(case)
    expected = measure(psi)
    assert psi.dtype.kind == "c" or case == "electrons"
    for seed in range(2):
        write_infinite("in.h5", psi, seed)
        tnio("convert", "in.h5", "in.tnio", "--strict")
        tnio("convert", ["in.h5", "in.tnio"][seed], "out.h5", "--to", "tenpy", "--strict")
        for found in hdf5_io.load("out.h5")["psi"], package.to_tenpy("in.h5"):
            found.test_sanity()
            assert found.bc == "infinite" and np.max(found.norm_test()) < 1e-9
            assert_allclose(measure(found), expected, atol=1e-9)
            assert_allclose(found.get_total_charge(), psi.get_total_charge())


@pytest.mark.parametrize("case", ["Sz", "electrons"])
def test_the_model_takes_the_state(tnio, case):
    model, psi = ground_state(case)
    assert psi.get_total_charge().any()
    write_infinite("in.h5", psi, 2)
    tnio("convert", "in.h5", "out.h5", "--to", "tenpy")
    found = hdf5_io.load("out.h5")["psi"]
    assert_allclose(model.H_MPO.expectation_value(found), model.H_MPO.expectation_value(psi))


def test_without_its_charges(tnio):
    _, psi = ground_state("Sz")
    write_infinite("in.h5", psi, 3)
    tnio("convert", "in.h5", "out.h5", "--to", "tenpy", "-o", "charges=none")
    assert_allclose(measure(hdf5_io.load("out.h5")["psi"]), measure(psi), atol=1e-9)


def test_charges_that_were_shifted_to_a_cell_without_flux(tnio):
    """For three electrons on two sites, `infsiteinds` stores 2 Nf - 3 and 2 Sz - 1."""
    model, psi = ground_state("electrons")
    write_infinite("in.h5", psi, 4, scale=2)
    assert tnio.info("in.h5")["objects"][0]["total_charge"] == "(0, 0)"
    tnio("convert", "in.h5", "out.h5", "--to", "tenpy")
    assert_allclose(measure(hdf5_io.load("out.h5")["psi"]), measure(psi), atol=1e-9)
    options = ["-o", "charge_scales=1/2,1/2", "-o", "charge_shifts=3/2,1/2"]
    tnio("convert", "in.h5", "out.h5", "--to", "tenpy", *options)
    found = hdf5_io.load("out.h5")["psi"]
    assert_allclose(measure(found), measure(psi), atol=1e-9)
    assert_allclose(model.H_MPO.expectation_value(found), model.H_MPO.expectation_value(psi))
