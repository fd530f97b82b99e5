"""The finished run `run` with two steps, beside `chain.yaml` and its state `psi.tnio`."""

import subprocess
from pathlib import Path

CONFIG = """\
schema_version: tnio-config-v1
run_id: chain
conventions: {basis: z}
model: {kind: heisenberg, num_sites: 10, coefficients: {J: 1}}
solver: {backend: dmrg, dtype: f64}
"""


def make_run(build, name, **options):
    command = [build / "tests/bin/make_run", "chain.yaml", "psi.tnio", name]
    return subprocess.run(command, capture_output=True, text=True, **options)


def make_sample(tnio, build, data):
    Path("chain.yaml").write_text(CONFIG)
    tnio("convert", data / "ariadnetor/u1_f64_heisenberg_l10.mps", "psi.tnio")
    make_run(build, "run", check=True)
