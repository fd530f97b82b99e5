"""States for any version of TeNPy to pickle, and what it measures on them.

`python tenpy_pickles.py tests/data/pickles` writes the installed version's files.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import tenpy
from tenpy.algorithms import dmrg
from tenpy.models.fermions_spinless import FermionChain
from tenpy.models.hubbard import FermiHubbardChain
from tenpy.models.spins import SpinChain
from tenpy.networks.mps import MPS
from tenpy.networks.purification_mps import PurificationMPS
from tenpy.tools import hdf5_io

SPINS = {"S": 0.5, "Jz": 0.7, "conserve": "Sz", "bc_MPS": "finite", "L": 6}


def ground_state(model, start, chi=16):
    psi = MPS.from_product_state(model.lat.mps_sites(), start, model.lat.bc_MPS)
    options = {"trunc_params": {"chi_max": chi}, "max_sweeps": 10, "max_trunc_err": 1}
    dmrg.run(psi, model, {**options, "mixer": False})
    psi.canonical_form()
    return {"psi": psi, "H": model.H_MPO}


def states():
    """Each has a state `psi` and its Hamiltonian `H`. None is symmetric under a flip of spins."""
    spins = SpinChain({**SPINS, "hz": np.linspace(0, 0.5, 6)})
    hopping = FermionChain({"L": 5, "J": np.exp(0.3j), "V": 0.5, "bc_MPS": "finite"})
    hubbard = FermiHubbardChain({"L": 3, "U": 2.0, "bc_MPS": "finite"})
    infinite = SpinChain({**SPINS, "Jz": 1.5, "bc_MPS": "infinite", "L": 2})
    plain = SpinChain({**SPINS, "L": 4, "hx": 0.4, "hz": 0.2, "conserve": None})
    found = {
        "spins": ground_state(spins, ["up", "down", "up"] * 2),
        "fermions": ground_state(hopping, [1, 0, 1, 0, 0]),
        "hubbard": ground_state(hubbard, ["up", "down", "up"]),
        "infinite": ground_state(infinite, ["up", "down"], chi=6),
        "plain": ground_state(plain, ["up", "down"] * 2),
    }
    grouped = ground_state(FermionChain({"L": 4, "V": 0.5, "bc_MPS": "finite"}), [1, 0, 0, 0])
    grouped["psi"].group_sites(2)
    grouped["H"].group_sites(2, grouped["psi"].sites)
    found["grouped"] = grouped
    found["mixed"] = {"psi": PurificationMPS.from_infiniteT(plain.lat.mps_sites())}
    found["segment"] = {"psi": found["infinite"]["psi"].extract_segment(0, 3)}
    return found


def measure(state):
    psi, values = state["psi"], {}
    if "H" in state:
        values["energy"] = state["H"].expectation_value(psi)
    for name in sorted(psi.sites[0].opnames & {"Sz", "N", "N0", "Ntot"}):
        values[name] = psi.expectation_value(name)
    for pair in ("Cd", "C"), ("Cdu", "Cu"), ("Cd0", "C1"), ("Sp", "Sm"):
        if psi.sites[0].opnames.issuperset(pair):
            values[" ".join(pair)] = psi.correlation_function(*pair)
    values["entropy"] = psi.entanglement_entropy()
    return {name: [np.real(x).tolist(), np.imag(x).tolist()] for name, x in values.items()}


def simulate(**more):
    return tenpy.run_simulation(
        "GroundStateSearch",
        model_class="SpinChain",
        model_params={**SPINS, "L": 4},
        initial_state_params={"method": "lat_product_state", "product_state": [["up"], ["down"]]},
        algorithm_class=dmrg.TwoSiteDMRGEngine,
        algorithm_params={"trunc_params": {"chi_max": 8}},
        save_resume_data=True,
        log_params={"to_stdout": None, "to_file": None},
        **more,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    stem = Path(sys.argv[1]) / f"tenpy_{tenpy.__version__}"
    written = states()
    hdf5_io.save(written, f"{stem}.pklz")
    answers = {name: measure(state) for name, state in written.items()}
    results = simulate(output_filename=f"{stem}_simulation.pklz", overwrite_output=True)
    answers["simulation"] = {"energy": float(results["energy"])}
    Path(f"{stem}.expect.json").write_text(json.dumps(answers) + "\n")
