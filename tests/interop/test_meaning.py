"""Every kind of site, under every choice of charges, measures the same after each library."""

import json
import warnings
from functools import reduce

import h5py
import numpy as np
import pytest
import quimb
from numpy.testing import assert_allclose
from tenet.network import MPS as TenetMPS
from tenpy.linalg.charges import LegCharge
from tenpy.models import SpinChain
from tenpy.networks.mps import MPS
from tenpy.networks.purification_mps import PurificationMPS
from tenpy.networks.site import BosonSite, Site, SpinHalfSite
from tenpy.tools import hdf5_io

import tnio as package
from tests.formats.itensor.itensor_loading import source
from tests.interop.ariadnetor_peer import Peer
from tests.interop.named_states import CASES, spin

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("tnio")]
SEED = 20


@pytest.fixture(params=CASES)
def case(request):
    """Saves the state as in.h5. Gives its kind, TeNPy's state, and a check of measured values."""
    kind, site = CASES[request.param]
    psi = kind.tenpy_state(site, SEED)
    hdf5_io.save({"psi": psi}, "in.h5")
    expected = kind.values(kind.vector(SEED))
    return kind, psi, lambda found: assert_allclose(found, expected, atol=1e-12)


def convert(source, target, format, **options):
    """Gives the notes."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        package.convert(source, target, format=format, **options)
    return [str(note.message) for note in notes]


def back_in_tenpy(source, **options):
    notes = convert(source, "back.h5", "tenpy", **options)
    return hdf5_io.load("back.h5")["psi"], notes


def test_tenpy_agrees_with_the_named_values(case):
    kind, psi, check = case
    check(kind.tenpy_values(psi))
    assert np.abs(np.imag(kind.tenpy_values(psi))).max() > 0.01


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_native_formats(case, format):
    kind, psi, check = case
    assert convert("in.h5", "between", format) == []
    assert {basis.kind for basis in package.load("between")["psi"].bases} == {kind.name}
    check(kind.tenpy_values(back_in_tenpy("between")[0]))


@pytest.mark.parametrize("options", [{}, {"reader": "cpp"}])
def test_itensor_gets_the_tag_and_the_order_that_its_operators_go_by(case, options):
    kind, _, check = case
    notes = convert("in.h5", "it.h5", "itensor", **options)
    assert notes == [] or (options and len(notes) == 1 and "is now called" in notes[0])
    with h5py.File("it.h5") as file:
        indices = file["psi/MPS[1]/inds"]
        tags = [indices[name]["tags/tags"].asstr()[()] for name in indices if name != "length"]
    wanted = "Elec" if options and kind.tag == "Electron" else kind.tag
    assert any({"Site", wanted} <= set(text.split(",")) for text in tags)
    arrays = package.load("it.h5")["psi"].to_dense()
    check(kind.values(reduce(lambda a, b: np.tensordot(a, b, 1), arrays)[0, ..., 0]))
    back, notes = back_in_tenpy("it.h5")
    check(kind.tenpy_values(back))
    assert notes == []


def test_quimb(case):
    kind, psi, check = case
    state = package.to_quimb(psi)
    found = []
    for term in kind.terms():
        ket = state.copy()
        for site, matrix in kind.matrices(term).items():
            ket.gate_(matrix, site, contract=True)
        found.append(state.H @ ket)
    check(found)
    if kind.name == "spin":
        sz = quimb.spin_operator("Z", S=(len(kind.states) - 1) / 2)
        assert state.H @ state.gate(sz, 0, contract=True) == pytest.approx(found[0])
    state.compress()
    check(kind.tenpy_values(package.to_tenpy(state)))


def resave_with_tenet(build, path):
    TenetMPS.load(path).save("resaved")


def resave_with_ariadnetor(build, path):
    chain = Peer(build).load(path)
    Peer(build).save("resaved", chain["sector_type"], chain["scalar_type"], chain["sites"])


@pytest.mark.parametrize(
    "format, resave", [("tenet", resave_with_tenet), ("ariadnetor", resave_with_ariadnetor)]
)
def test_a_library_without_kinds_of_site(case, build, format, resave):
    """What its charges cannot say is told on the way there, and named on the way back."""
    kind, psi, check = case
    try:
        notes = convert("in.h5", "there", format)
    except package.UnsupportedError as refusal:
        assert "cannot hold the symmetry Z" in str(refusal)
        assert set(psi.chinfo.mod) - {1, 2}
        return
    resave(build, "there")
    back, _ = back_in_tenpy("resaved")
    if notes:
        assert len(notes) == 1 and "what its sites are" in notes[0]
        back, _ = back_in_tenpy("resaved", site=type(psi.sites[0]).__name__)
    check(kind.tenpy_values(back))


def test_dropping_charges(case):
    kind, psi, check = case
    back = package.to_tenpy(psi, charges="none")
    check(kind.tenpy_values(back))
    assert type(back.sites[0]) is type(psi.sites[0])


def test_overlap_with_every_other_choice_of_charges(case):
    kind, psi, _ = case
    expected = np.vdot(kind.vector(SEED), kind.vector(SEED + 1))
    for other, site in CASES.values():
        if other.tag == kind.tag:
            found = package.overlap(psi, other.tenpy_state(site, SEED + 1), strict=True)
            assert abs(found.overlap) == pytest.approx(abs(expected), abs=1e-12)


@pytest.mark.parametrize("format", ["cbor", "itensor"])
def test_a_qubits_zero_is_up(format):
    kind = spin(2)
    source = package.adopt(kind.tenpy_state(CASES["SpinHalfSite-None-True"][1], SEED))
    package.save("q", package.Chain(source.to_dense(), basis="qubit"), format=format)
    back = back_in_tenpy("q")[0]
    assert_allclose(kind.tenpy_values(back), kind.values(kind.vector(SEED)), atol=1e-12)
    assert package.load("back.h5")["psi"].bases[0] == ("qubit", ("0", "1"))


def field_energy(psi, conserve):
    model = SpinChain({"L": psi.L, "Jx": 0, "Jy": 0, "Jz": 0, "hz": -1, "conserve": conserve})
    return model.H_MPO.expectation_value(psi)


@pytest.mark.parametrize(("name", "site"), [("flipped_spin", "SpinSite"), ("site_tag", "auto")])
def test_itensors_spins_without_charges_keep_their_direction(data, name, site):
    psi, _ = back_in_tenpy(source(f"everyday/{name}.h5.gz"), site=site)
    expected = json.loads((data / f"everyday/{name}.expect.json").read_text())
    assert_allclose(psi.expectation_value("Sz"), expected["Sz"], atol=1e-12)


def test_spin_chain_without_charges_measures_its_own_state():
    sites = SpinChain({"L": 4, "conserve": "Sz"}).lat.mps_sites()
    psi = MPS.from_product_state(sites, ["up", "up", "up", "down"], unit_cell_width=4)
    assert field_energy(package.to_tenpy(psi, charges="none"), None) == pytest.approx(1)
    package.save("it.h5", psi, format="itensor", charges="none")
    assert field_energy(back_in_tenpy("it.h5")[0], None) == pytest.approx(1)
    assert field_energy(package.to_tenpy(package.to_quimb(psi)), None) == pytest.approx(1)
    with h5py.File("it.h5", "a") as file:
        del file["psi"].attrs["tenpy_site"]
    [note] = back_in_tenpy("it.h5")[1]
    assert "site=SpinSite" in note
    assert field_energy(back_in_tenpy("it.h5", site="SpinSite")[0], None) == pytest.approx(1)


@pytest.mark.parametrize("symmetry, conserve", [("Z2", "parity"), ("U1", "Sz")])
def test_qubits_with_charges_suit_tenpys_models(symmetry, conserve):
    leg = package.Leg(symmetry, {0: 1, 1: 1}, basis="qubit")
    sites = [package.Tensor([leg], {(bit,): [1.0]}, flux=bit) for bit in (0, 0, 0, 1)]
    package.save("q", package.Chain(sites, roles=[["physical"]] * 4))
    back, notes = back_in_tenpy("q")
    assert (field_energy(back, conserve), notes) == (pytest.approx(1), [])


def test_quimb_keeps_the_order_of_a_users_states():
    site = Site(LegCharge.from_trivial(2), ["g", "e"])
    psi = MPS.from_product_state([site] * 2, ["g"] * 2, unit_cell_width=2)
    assert package.to_quimb(psi).to_dense()[0] == 1


def test_quimb_tells_of_a_filling_that_it_drops():
    def state(filling):
        site = BosonSite(2, filling=filling)
        return MPS.from_product_state([site] * 2, ["1"] * 2, unit_cell_width=2)

    with pytest.warns(package.Note, match="attributes of its sites"):
        package.to_quimb(state(0.5))
    with warnings.catch_warnings():
        warnings.simplefilter("error", package.Note)
        package.to_quimb(state(0))


def test_quimb_tells_of_a_basis_that_it_drops():
    def state(*kinds):
        legs = [package.Leg("U1", {0: 2}, basis=kind) for kind in kinds]
        sites = [package.Tensor([leg], {(0,): [1.0, 0.0]}) for leg in legs]
        return package.Chain(sites, roles=[["physical"]] * len(sites))

    with pytest.warns(package.Note, match=r"states of fermion\(2\), spin\(2\)$"):
        package.to_quimb(state("spin", "fermion"))
    site = Site(LegCharge.from_trivial(2), ["g", "e"])
    with pytest.warns(package.Note, match="names of the states"):
        package.to_quimb(MPS.from_product_state([site] * 2, ["g"] * 2, unit_cell_width=2))
    with warnings.catch_warnings():
        warnings.simplefilter("error", package.Note)
        package.to_quimb(state("spin", "spin"))


def test_an_ancilla_follows_its_site():
    def infinite_temperature(conserve):
        return PurificationMPS.from_infiniteT([SpinHalfSite(conserve)] * 2, unit_cell_width=2)

    found = package.to_tenpy(infinite_temperature("Sz"), charges="none")
    assert found.overlap(infinite_temperature(None)) == pytest.approx(1)


@pytest.mark.parametrize(
    "edit",
    [
        lambda site: site.add_op("N", np.diag([0.0, 1]), hc="N"),
        lambda site: (site.remove_op("Sz"), site.add_op("Sz", np.diag([1.0, -1]), hc="Sz")),
        lambda site: site.state_labels.update(excited=0),
    ],
)
def test_strict_refuses_to_drop_what_a_user_gave_a_site(edit):
    site = SpinHalfSite(None)
    edit(site)
    psi = MPS.from_product_state([site] * 2, ["up"] * 2, unit_cell_width=2)
    with pytest.raises(package.LossyError, match="attributes"):
        package.save("it.h5", psi, format="itensor", strict=True)
