"""TeNPy's DMRG with a checkpoint after each sweep. Kill it at any time, and start it again."""

import sys

from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
from tenpy.models import SpinChain
from tenpy.networks.mps import MPS

import tnio

sites, max_bond, sweeps = 20, 40, 8
config = {
    "schema_version": "tnio-config-v1",
    "run_id": "heisenberg",
    "conventions": {"basis": "z"},
    "model": {"kind": "heisenberg", "num_sites": sites, "coefficients": {"J": 1}},
    "solver": {"backend": "tenpy-dmrg", "dtype": "f64"},
    "application": {"max_bond": max_bond},
}
model = SpinChain({"L": sites, "conserve": "Sz"})

with tnio.Run(sys.argv[1], config, keep_last=2, columns={"sweep": "u64", "energy": "f64"}) as run:
    if run.progress is None:
        psi, done = MPS.from_lat_product_state(model.lat, [["up"], ["down"]]), 0
    else:
        psi, done = tnio.to_tenpy(run.state), run.progress["step"]
    engine = TwoSiteDMRGEngine(psi, model, {"trunc_params": {"chi_max": max_bond}})
    for sweep in range(done + 1, sweeps + 1):
        engine.sweep()
        run.append(sweep=sweep, energy=engine.update_stats["E_total"][-1])
        run.save(psi, sweep)
        print(f"saved sweep {sweep}", flush=True)
    run.finish()

print(f"energy {model.H_MPO.expectation_value(psi):.12f}")
