"""Plain arrays as the real libraries give them, and TeNPy's files in HDF5's newest format."""

import warnings

import h5py
import numpy as np
import pytest
import quimb.tensor as qtn
from numpy.testing import assert_allclose
from tenpy.algorithms import dmrg
from tenpy.models import FermiHubbardChain, SpinChain
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfSite
from tenpy.tools import hdf5_io

import tnio as package


def ground_state(model, start):
    sites = model.lat.mps_sites()
    psi = MPS.from_product_state(sites, start, unit_cell_width=len(sites))
    return psi, dmrg.run(psi, model, {})["E"]


def test_the_arrays_of_quimb(tmp_path):
    psi = qtn.MPS_rand_state(6, 3, dtype=complex, seed=0)
    np.savez(tmp_path / "a.npz", *psi.arrays)
    # With one bond dimension throughout, nothing tells left from right.
    with pytest.raises(package.UnsupportedError, match="lrp, rlp"):
        package.to_quimb(tmp_path / "a.npz", as_="mps")
    back = package.to_quimb(tmp_path / "a.npz", as_="mps", axes="lrp")
    assert_allclose(back.to_dense(), psi.to_dense())


def test_vidal_form_keeps_its_energy(tmp_path):
    model = SpinChain({"L": 6, "hx": 0.3, "hz": 0.2, "conserve": None, "sort_charge": False})
    psi, energy = ground_state(model, ["up", "down"] * 3)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for i in range(6):
            file[f"Gamma/{i}"] = psi.get_B(i, "G").transpose(["p", "vL", "vR"]).to_ndarray()
            file[f"Lambda/{i}"] = psi.get_SL(i)
    options = {"as_": "mps", "weights": "between", "site": "SpinSite"}
    with pytest.warns(package.Note):
        back = package.to_tenpy(tmp_path / "a.h5", **options)
    assert model.H_MPO.expectation_value(back) == pytest.approx(energy, abs=1e-9)


def test_a_state_in_the_newest_format(tmp_path):
    model = FermiHubbardChain({"L": 4, "U": 3.0})
    psi, energy = ground_state(model, ["up", "down", "up", "empty"])
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        hdf5_io.save_to_hdf5(file, {"psi": psi})
    package.convert(tmp_path / "a.h5", tmp_path / "a.tnio")
    for name in "a.h5", "a.tnio":
        back = package.restore(tmp_path / name)["psi"]
        assert model.H_MPO.expectation_value(back) == pytest.approx(energy, abs=1e-9)
        for site in psi.sites[0], back.sites[0]:
            site.add_op(name.replace(".", "_"), np.diag([1.0, 2, 3, 4]))
        assert_allclose(*(x.expectation_value(name.replace(".", "_")) for x in (psi, back)))


def test_the_newest_format_names_what_it_costs(tmp_path):
    site = SpinHalfSite(None)
    site.add_op("P", np.diag([1.0, 0]))
    psi = MPS.from_product_state([site] * 4, ["up"] * 4, unit_cell_width=4)
    grouped = MPS.from_product_state([SpinHalfSite("Sz")] * 4, ["up"] * 4, unit_cell_width=4)
    grouped.group_sites(2)
    for name, state in ("custom", psi), ("grouped", grouped):
        with h5py.File(tmp_path / name, "w", libver="latest") as file:
            hdf5_io.save_to_hdf5(file, {"psi": state, "E": 1.0})
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            back = package.restore(tmp_path / name)
        assert back["E"] == 1 and back["psi"].dim == state.dim
        is_whole = back["psi"].sites[0].opnames == state.sites[0].opnames
        assert is_whole or any("too new for this libhdf5" in str(x.message) for x in notes)
