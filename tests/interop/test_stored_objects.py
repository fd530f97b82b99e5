"""Other libraries' live objects, as a release saved them, come back as those. Run as a module, this
writes the file."""

import copy

import numpy as np
import pandas
import pytest
import quimb.tensor as qtn
import symmray
from tenet import GradedSpace
from tenet.network import MPS as TenetMPS
from tenet.symmetry import SU2, SU2Sector
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfSite

import tnio
from tests.interop.test_pandas import sweep
from tests.support.paths import ROOT

FILE = ROOT / "tests/frozen/0.2/files/live.tnio"


def spins(*doubled):
    return GradedSpace.new(SU2, {SU2Sector(k): 1 for k in doubled})


def objects():
    return {
        "tenpy": MPS.from_singlets(SpinHalfSite("Sz"), 4, [(0, 3), (1, 2)], unit_cell_width=4),
        "tenet": TenetMPS.random(spins(1), [spins(0), spins(1), spins(0, 2), spins(1), spins(0)]),
        "mps": qtn.MPS_rand_state(3, 2, seed=1),
        "peps": qtn.PEPS.rand(2, 2, 2, seed=1),
        "symmray": symmray.PEPS_fermionic_rand("Z2", 2, 2, 2, phys_dim=2, seed=1),
        "table": sweep().set_index(["U", "model"]).assign(bins=pandas.cut([1, 2, 3], 2)),
        "rng": np.random.default_rng(1),
    }


def measure(found):
    """What each library itself computes."""
    states = [found[name] for name in ("mps", "peps", "symmray")]
    whole = [x.contract(output_inds=x.site_inds).data for x in states]
    return {
        "classes": [type(value).__name__ for value in found.values()],
        "tenpy": found["tenpy"].correlation_function("Sp", "Sm").real,
        "tenet": np.array([found["tenet"].norm()]),
        "mps": whole[0],
        "peps": whole[1],
        "symmray": whole[2].to_dense(),
        "table": found["table"].to_csv(),
        "rng": copy.deepcopy(found["rng"]).random(2),
    }


def test_each_library_measures_what_it_did():
    stored = tnio.restore(FILE, strict=True)
    found = measure(stored["objects"])
    for name, then in stored["measured"].items():
        assert found[name] == (pytest.approx(then) if isinstance(then, np.ndarray) else then), name
    assert len(found) == len(stored["measured"]) == 8


if __name__ == "__main__" and not FILE.exists():
    made = objects()
    tnio.save(FILE, {"objects": made, "measured": measure(made)})
