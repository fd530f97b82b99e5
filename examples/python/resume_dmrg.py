"""TeNPy's DMRG as a job that resumes. Kill it at any time, and start it again."""

import sys

from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
from tenpy.models import SpinChain
from tenpy.networks.mps import MPS

import tnio

params = {
    "model": {"L": 20, "conserve": "Sz"},
    "dmrg": {"chi_list": {0: 16, 2: 40}, "mixer": True, "min_sweeps": 8, "max_E_err": 1e-12},
}


def checkpoint(engine: TwoSiteDMRGEngine, is_last: bool = False) -> None:
    run.append(sweep=engine.sweeps, energy=engine.sweep_stats["E"][-1])
    if run.due or is_last:
        run.save(engine.psi, engine.sweeps, wait=False)
    print(f"sweep {engine.sweeps}", flush=True)
    if run.stop_requested and not is_last:
        sys.exit(75)


with tnio.Run(sys.argv[1], params, may_change=["dmrg"], keep_last=2, listen=True) as run:
    model = SpinChain(params["model"])
    if run.progress:
        psi, sweeps = run.restore(), run.progress["step"]
    else:
        psi, sweeps = MPS.from_lat_product_state(model.lat, [["up"], ["down"]]), 0
    engine = TwoSiteDMRGEngine(psi, model, params["dmrg"], resume_data={"sweeps": sweeps})
    engine.checkpoint.connect(checkpoint)
    energy, psi = engine.run()
    checkpoint(engine, is_last=True)
    run.finish()

print(f"energy {energy:.12f}")
