"""TeNPy judges the entropies of `tnio dump`, and what `tnio merge` makes of its files."""

import json

import h5py
import numpy as np
import pytest
from tenpy.algorithms import dmrg, tebd
from tenpy.models import SpinChain
from tenpy.networks.mps import MPS
from tenpy.tools import hdf5_io

import tnio as package
from tests.interop.test_results import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")


def state(boundary, length, evolves=False):
    """Uneven couplings give each bond its own entropy."""
    couplings = np.linspace(1, 0.4, length - (boundary == "finite"))
    model = SpinChain({"L": length, "bc_MPS": boundary, "Jx": couplings, "Jy": couplings, "Jz": 2})
    spins = ["up", "down"] * (length // 2)
    psi = MPS.from_product_state(model.lat.mps_sites(), spins, boundary, unit_cell_width=length)
    truncation = {"trunc_params": {"chi_max": 12}, "max_trunc_err": 1}
    if evolves:
        tebd.TEBDEngine(psi, model, {"dt": 0.1, "N_steps": 10, **truncation}).run()
    else:
        dmrg.run(psi, model, {"max_sweeps": 4, "N_sweeps_check": 2, **truncation})
    return psi


@pytest.mark.parametrize(
    "args", [("finite", 6), ("infinite", 2), ("infinite", 4, True)], ids=["DMRG", "iDMRG", "iTEBD"]
)
def test_entropies_and_schmidt_values(tnio, args):
    psi = state(*args)
    hdf5_io.save({"psi": psi}, "psi.h5")
    bonds = json.loads(tnio("dump", "psi.h5", "--schmidt", "--json"))["bonds"]
    numbers = [bond["bond"] for bond in bonds]
    assert numbers == list(range(1, psi.L + (not psi.finite)))
    wanted = psi.entanglement_entropy(bonds=[i % psi.L for i in numbers])
    assert np.ptp(wanted) > 1e-3
    assert np.allclose([bond["entropy"] for bond in bonds], wanted, rtol=0, atol=1e-8)
    for bond in bonds:
        stored = np.sort(psi.get_SL(bond["bond"] % psi.L))[::-1]
        assert np.allclose(bond["schmidt_values"], stored, rtol=0, atol=1e-7)


@pytest.mark.parametrize("format", ["cbor", "tenpy"])
def test_merged_results(tnio, format):
    psi = state("finite", 4, evolves=True)
    files = {"g0.5": {"psi": psi, "again": psi, "by_chi": {8: (1, 2j)}}, "g1": psi, "g2": [1, psi]}
    for name, content in files.items():
        hdf5_io.save(content, f"{name}.h5")
    tnio("merge", *(f"{name}.h5" for name in files), "--into", "all.h5", "--to", format)
    wanted = {name: package.restore(f"{name}.h5") for name in files}
    assert_same(wanted, package.restore("all.h5"), "merged")
    if format == "tenpy":
        with h5py.File("all.h5") as file:
            assert_same(wanted, hdf5_io.load_from_hdf5(file), "loaded by TeNPy")
