"""TeNPy's DMRG as a job that resumes. Stop or kill it at any time, and start it again."""

import sys

from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
from tenpy.models import SpinChain
from tenpy.networks.mps import MPS

import tnio

path, sweeps, mixer_sweeps = sys.argv[1], 8, 3
params = {
    "model": {"L": 20, "conserve": "Sz"},
    "dmrg": {
        "chi_list": {0: 16, 2: 40},
        "mixer": True,
        "mixer_params": {"disable_after": mixer_sweeps},
    },
}

with tnio.Run(path, params, may_change=["dmrg"], keep_last=2, save_every=600, listen=True) as run:
    model = SpinChain(params["model"])
    done = run.progress["step"] if run.progress else 0
    psi = run.restore() if done else MPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    engine = TwoSiteDMRGEngine(psi, model, params["dmrg"], resume_data={"sweeps": done})
    if done < mixer_sweeps:
        engine.mixer_activate()
    for sweep in range(done + 1, sweeps + 1):
        engine.sweep()
        energy = engine.update_stats["E_total"][-1]
        run.append(sweep=sweep, energy=energy, Sz=psi.expectation_value("Sz"))
        print(f"sweep {sweep}", flush=True)
        stop = run.stop_requested
        if run.due or sweep == sweeps:
            run.save(psi, sweep, wait=False)
        if stop:
            sys.exit(75)
    run.finish()

print(f"energy {model.H_MPO.expectation_value(psi):.12f}")
