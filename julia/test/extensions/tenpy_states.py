"""Saves the states that physics.jl measures, with what TeNPy measures on them."""

import numpy as np
from tenpy.algorithms import dmrg
from tenpy.models.hubbard import FermiHubbardChain
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinSite
from tenpy.tools import hdf5_io

import tnio

model = FermiHubbardChain({"L": 6, "t": np.exp(0.3j), "U": 4, "bc_MPS": "finite"})
psi = MPS.from_product_state(
    model.lat.mps_sites(), ["up", "down", "up", "empty", "down", "up"], unit_cell_width=6
)
E = dmrg.run(psi, model, {"mixer": True, "trunc_params": {"chi_max": 100, "svd_min": 1e-12}})["E"]
hopping = {
    spin: psi.correlation_function("Cd" + spin, "C" + spin, [0], range(1, 6))[0] for spin in "ud"
}
tnio.save("hubbard.tnio", {"psi": psi, "H": model.H_MPO, "E": E, "hopping": hopping})
hdf5_io.save({"psi": psi}, "hubbard.h5")
for spin in "Sz", None:
    loose = FermiHubbardChain({"L": 4, "t": np.exp(0.3j), "U": 4, "cons_N": None, "cons_Sz": spin})
    state = MPS.from_product_state(loose.lat.mps_sites(), ["up", "down"] * 2, unit_cell_width=4)
    energy = dmrg.run(state, loose, {"mixer": True, "trunc_params": {"svd_min": 1e-12}})["E"]
    tnio.save(f"loose_{spin}.tnio", {"psi": state, "E": energy})
for conserve in "Sz", None:
    tnio.save(
        f"{conserve}.tnio",
        MPS.from_product_state(
            [SpinSite(0.5, conserve)] * 3, ["up", "up", "down"], unit_cell_width=3
        ),
    )
