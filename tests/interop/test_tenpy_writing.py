"""The real TeNPy uses what tnio writes. Run by scripts/interop."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import tenpy
from tenpy.algorithms import dmrg, purification, tebd
from tenpy.algorithms.exact_diag import ExactDiag
from tenpy.linalg import np_conserved as npc
from tenpy.models import (
    Chain,
    CouplingMPOModel,
    DipolarSpinChain,
    FermiHubbardChain,
    MPOModel,
    SpinChain,
)
from tenpy.networks import site as sites
from tenpy.networks.mps import MPS
from tenpy.networks.purification_mps import PurificationMPS
from tenpy.tools import hdf5_io

from tests.interop.test_tenpy import MODELS, amplitudes, build, evolved, matrix, save

pytestmark = pytest.mark.filterwarnings("ignore")
OPTIONS = {"max_E_err": 1e-12, "trunc_params": {"chi_max": 32}, "max_trunc_err": 1}


def written(tnio, source, *options):
    tnio("convert", source, "out.h5", "--to", "tenpy", *options)
    loaded = hdf5_io.load("out.h5")
    for item in loaded.values() if isinstance(loaded, dict) else [loaded]:
        for part in [item, *getattr(item, "sites", [])]:
            if hasattr(part, "test_sanity"):
                part.test_sanity()
    return loaded


def via(tnio, format, data, *options):
    tnio("convert", save(data), "between", "--to", format)
    return written(tnio, "between", *options)


def from_itensor(tnio, data, name, *options):
    Path("in.h5").write_bytes(gzip.decompress((data / "itensor" / f"{name}.h5.gz").read_bytes()))
    loaded = written(tnio, "in.h5", *options)
    return next(item for item in loaded.values() if hasattr(item, "sites"))


def assert_same_array(got, want):
    assert (got.dtype, got.get_leg_labels()) == (want.dtype, want.get_leg_labels())
    assert got.legs == want.legs and np.array_equal(got.qtotal, want.qtotal)
    assert np.array_equal(got.to_ndarray(), want.to_ndarray())


def assert_same_site(got, want, tolerance=0):
    assert type(got) is type(want) and got.leg == want.leg
    assert vars(got).keys() == vars(want).keys()
    for key, value in vars(want).items():
        own = getattr(got, key)
        if key in want.opnames:
            np.testing.assert_allclose(own.to_ndarray(), value.to_ndarray(), atol=tolerance, rtol=0)
        elif key not in ["leg", "used_sort_charge"]:
            assert np.array_equal(own, value), key


def assert_same_state(got, want):
    assert (type(got), got.bc, got.form, got.norm) == (type(want), want.bc, want.form, want.norm)
    assert got.chinfo.names == want.chinfo.names
    for i in range(want.L):
        assert_same_array(got._B[i], want._B[i])
        assert_same_site(got.sites[i], want.sites[i])
        assert (want.finite and i == 0) or np.array_equal(got.get_SL(i), want.get_SL(i))


def model_of(operator):
    boundary = "open" if operator.finite else "periodic"
    return MPOModel(Chain(operator.L, operator.sites[0], bc=boundary, bc_MPS=operator.bc), operator)


def lowest_energy(model, psi):
    solver = ExactDiag(model, charge_sector=psi.get_total_charge(only_physical_legs=True))
    solver.build_full_H_from_mpo()
    solver.full_diagonalization()
    return solver.groundstate()[0]


@pytest.mark.parametrize("name", MODELS)
def test_own_state_keeps_forms_bits_and_sites(tnio, name):
    psi = evolved(name)
    psi.canonical_form(cutoff=1e-4)
    psi.norm = 0.75
    psi.convert_form(["B", "A", "Th", "G", "C", "B"][: psi.L])
    got = via(tnio, "cbor", {"psi": psi}, "--strict")["psi"]
    assert_same_state(got, psi)
    assert all(site is got.sites[0] and site.leg.chinfo is got.chinfo for site in got.sites)
    assert got._B[0].get_leg("p") is got.sites[0].leg


def test_bond_with_other_arrows_keeps_its_singular_values(tnio):
    psi = evolved("Sz", L=2, bc_MPS="infinite")
    psi.canonical_form()
    psi._B[0].legs[2] = psi._B[0].legs[2].flip_charges_qconj()
    assert_same_state(via(tnio, "cbor", {"psi": psi}, "--strict")["psi"], psi)


def test_truncated_state_is_left_as_it_is(tnio):
    model, psi = build("Sz")
    options = {"dt": 0.5, "N_steps": 4, "trunc_params": {"chi_max": 3}, "max_trunc_err": 1}
    tebd.TEBDEngine(psi, model, options).run()
    assert psi.norm_test().max() > 1e-3
    assert_same_state(via(tnio, "cbor", psi, "--strict")["psi"], psi)


def test_state_without_forms_gets_true_singular_values(tnio):
    psi = evolved("Sz")
    entropy, wanted = psi.entanglement_entropy(), amplitudes(psi)
    psi.set_SL(3, np.ones(psi.chi[2]))
    psi.form = [None] * psi.L
    got = written(tnio, save(psi))["psi"]
    np.testing.assert_allclose(got.entanglement_entropy(), entropy, atol=1e-8)
    np.testing.assert_allclose(amplitudes(got), wanted, atol=1e-12)


@pytest.mark.parametrize("mixer", [False, True])
@pytest.mark.parametrize("name", ["Sz", "none", "parity", "N x Sz", "bosons", "Z3"])
def test_foreign_state_has_the_energy_and_continues(tnio, name, mixer):
    model, psi = build(name)[0], evolved(name)
    got = via(tnio, "itensor" if mixer or name == "Z3" else "ariadnetor", psi)["psi"]
    assert got.norm_test().max() < 1e-12
    assert model.H_MPO.expectation_value(got) == pytest.approx(model.H_MPO.expectation_value(psi))
    assert got.overlap(psi) == pytest.approx(1)
    energy = dmrg.run(got, model, OPTIONS | {"mixer": mixer})["E"]
    assert energy == pytest.approx(lowest_energy(model, psi), abs=1e-8)


def test_itensors_electrons_are_tenpys(tnio, data):
    psi = from_itensor(tnio, data, "hubbard_nf_sz_L4")
    model = FermiHubbardChain({"L": 4, "U": 4.0, "mu": -0.1 * np.arange(1, 5)})
    assert psi.get_total_charge(only_physical_legs=True).tolist() == [3, 1]
    assert model.H_MPO.expectation_value(psi) == pytest.approx(lowest_energy(model, psi))
    hopping = sum(psi.correlation_function(f"Cd{s}", f"C{s}").diagonal(1).sum() for s in "ud")
    local = 4 * psi.expectation_value("NuNd") + 0.1 * np.arange(1, 5) * psi.expectation_value(
        "Ntot"
    )
    assert local.sum() - 2 * hopping == pytest.approx(lowest_energy(model, psi))


def test_itensors_operator_is_not_transposed(tnio, data):
    class Asymmetric(CouplingMPOModel):
        def init_sites(self, _):
            return sites.SpinHalfSite("Sz")

        def init_terms(self, _):
            for strength, a, b in [(0.7, "Sp", "Sm"), (0.3, "Sm", "Sp"), (1, "Sz", "Sz")]:
                self.add_coupling(strength, 0, a, 0, b, 1)
            self.add_onsite(0.1 * np.arange(1, 5), 0, "Sz")

    model = Asymmetric({"L": 4, "lattice": "Chain"})
    got = from_itensor(tnio, data, "mpo_asym_xxz_L4")
    np.testing.assert_allclose(matrix(model_of(got)), matrix(model), atol=1e-12)


@pytest.mark.parametrize("format", ["cbor", "itensor"])
@pytest.mark.parametrize("plus_hc", [False, True])
@pytest.mark.parametrize("name", ["Sz", "N x Sz", "none"])
def test_operator_runs_dmrg(tnio, name, plus_hc, format):
    model, psi = build(name, explicit_plus_hc=plus_hc)
    wanted = lowest_energy(build(name)[0], psi)
    got = via(tnio, format, {"H": model.H_MPO})["H"]
    if format == "cbor":
        for key in ["IdL", "IdR", "max_range", "explicit_plus_hc"]:
            assert getattr(got, key) == getattr(model.H_MPO, key)
    energy = dmrg.run(psi, model_of(got), OPTIONS | {"mixer": True})["E"]
    assert energy == pytest.approx(wanted, abs=1e-8)


def test_infinite_state_and_operator(tnio):
    model, psi = build("parity", L=2, bc_MPS="infinite", g=1.5)
    energy = dmrg.run(psi, model, {"trunc_params": {"chi_max": 12, "svd_min": 1e-7}})["E"]
    got = via(tnio, "npz", {"psi": psi, "H": model.H_MPO}, "--strict")
    assert_same_state(got["psi"], psi)
    assert got["H"].expectation_value(got["psi"]) == pytest.approx(energy)
    again = dmrg.run(got["psi"], model_of(got["H"]), {"trunc_params": {"chi_max": 16}})
    assert again["E"] == pytest.approx(energy)


def test_infinite_checkpoint_keeps_its_matrices(tnio):
    model, psi = build("Sz", L=2, bc_MPS="infinite")
    options = {"mixer": True, "trunc_params": {"chi_max": 6}}
    engine = dmrg.TwoSiteDMRGEngine(psi, model, options)
    engine.mixer_activate()
    engine.sweep()
    got = via(tnio, "cbor", {"psi": psi})["psi"]
    for i in range(2):
        assert_same_array(got.get_SL(i), psi.get_SL(i))


@pytest.mark.parametrize("lacks_forms", [False, True])
def test_purification(tnio, lacks_forms):
    model = SpinChain({"L": 4, "conserve": "Sz", "hz": 0.3})
    psi = PurificationMPS.from_infiniteT(model.lat.mps_sites(), unit_cell_width=4)
    purification.PurificationTEBD(psi, model, {"dt": 0.1, "order": 2}).run_imaginary(0.5)
    psi.canonical_form()
    wanted = psi.expectation_value("Sz")
    if lacks_forms:
        psi.form = [None] * psi.L
    got = via(tnio, "cbor", {"psi": psi})["psi"]
    assert type(got) is PurificationMPS and np.abs(wanted).min() > 1e-2
    np.testing.assert_allclose(got.expectation_value("Sz"), wanted)


def test_grouped_sites_keep_their_operators(tnio):
    psi = evolved("Sz")
    psi.group_sites(2)
    got = via(tnio, "cbor", {"psi": psi})["psi"]
    assert type(got.sites[0]) is sites.GroupedSite
    np.testing.assert_allclose(got.expectation_value("Sz1"), psi.expectation_value("Sz1"))


def test_loss_of_dipoles_is_noted(tnio):
    model = DipolarSpinChain({"L": 4, "S": 1, "conserve": "dipole"})
    psi = MPS.from_product_state(model.lat.mps_sites(), ["0.0"] * 4, unit_cell_width=4)
    assert via(tnio, "cbor", psi)["psi"].chinfo.names == psi.chinfo.names
    message = tnio.refuses("convert", "between", "a.h5", "--to", "tenpy", "--strict")
    assert "DipolarChargeInfo becomes a plain ChargeInfo" in message
    assert "dipole moments" in tnio.refuses("convert", save(psi.get_B(0)), "a.tnio", "--strict")


CHOICES = ["None", "parity"]
STANDARD_SITES = [
    *(sites.SpinHalfSite(conserve) for conserve in [*CHOICES, "Sz"]),
    *(sites.SpinSite(S, conserve) for S in [0.5, 1, 2.5] for conserve in [*CHOICES, "Sz"]),
    *(sites.FermionSite(conserve) for conserve in [*CHOICES, "N"]),
    *(sites.BosonSite(3, conserve) for conserve in [*CHOICES, "N"]),
    *(sites.SpinHalfFermionSite(n, sz) for n in [*CHOICES, "N"] for sz in [*CHOICES, "Sz"]),
]


@pytest.mark.parametrize("site", STANDARD_SITES, ids=repr)
def test_standard_sites_are_tenpys(tnio, site):
    psi = MPS.from_product_state([site] * 2, [0, 1], unit_cell_width=2)
    got = via(tnio, "cbor", psi, "-o", f"site={type(site).__name__}")["psi"]
    assert_same_site(got.sites[0], site, tolerance=1e-14)


def test_plain_site_knows_its_fermions(tnio):
    site = sites.SpinHalfHoleSite()
    psi = MPS.from_product_state([site] * 2, ["up", "empty"], unit_cell_width=2)
    got = via(tnio, "itensor", psi, "-o", "site=Site")["psi"].sites[0]
    assert got.opnames == {"Id", "JW"} and got.charge_to_JW_parity.tolist() == [1, 0]
    assert got.JW == site.JW


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i4", "i8"])
def test_array(tnio, dtype):
    random = np.random.default_rng(2)
    info = npc.ChargeInfo([1, 3], ["N", ""])
    legs = [npc.LegCharge.from_qflat(info, random.integers(0, 2, (6, 2)), q) for q in [1, -1, 1]]
    array = npc.Array.from_func(lambda shape: random.uniform(1, 99, shape), legs, qtotal=[1, 1])
    array = array.astype(dtype).iset_leg_labels(["a", None, "ä*"])
    got = via(tnio, "cbor", array, "--strict")
    assert_same_array(got, array)
    assert npc.inner(got, array, "range", do_conj=True) == pytest.approx(npc.norm(array) ** 2)


def test_simulation_results(tnio):
    results = tenpy.run_simulation(
        "GroundStateSearch",
        output_filename="results.h5",
        log_params={"skip_setup": True},
        model_class="TFIChain",
        model_params={"L": 6, "g": 1.2, "bc_MPS": "finite"},
        initial_state_params={"method": "lat_product_state", "product_state": [["up"]]},
        algorithm_params={"trunc_params": {"chi_max": 8}},
    )
    got = written(tnio, "results.h5")
    assert_same_state(got["psi"], results["psi"])
    assert got["energy"] == results["energy"] and got["finished_run"] is True
    assert np.array_equal(got["measurements"]["entropy"], results["measurements"]["entropy"])
