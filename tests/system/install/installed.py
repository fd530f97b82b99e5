"""Runs programs as a new user would: with no variable but a plain PATH."""

import os
import shutil
import subprocess

from tests.support.paths import ROOT

SAVE_A_RUN = """import tnio
config = {"schema_version": "tnio-config-v1", "run_id": "a", "conventions": {"basis": "z"},
          "model": {"kind": "free", "num_sites": 1}, "solver": {"backend": "no", "dtype": "f64"}}
with tnio.Run("run", config, columns={"x": "f64"}) as run:
    run.append(x=1.5)
    run.save(tnio.load("psi.mps"), 1, format="hdf5")
"""


def run(*command, env=None, status=0, **options):
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin"} | (env or {})
    done = subprocess.run(
        list(map(str, command)), env=env, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def make_environment(directory, *packages):
    """Of conda-forge's packages."""
    file = directory.with_suffix(".yml")
    file.write_text(f"channels: [conda-forge]\ndependencies: {list(packages)}\n")
    script = 'source scripts/conda.sh; make_conda_environment "$@"'
    run("bash", "-ec", script, "-", directory, file, cwd=ROOT, env=os.environ)
    return directory


def build_example(name, prefix, into):
    """From a copy, so that nothing of the checkout is in reach."""
    source = shutil.copytree(ROOT / "examples" / name, into / name)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_Fortran_FLAGS=-std=f2018 -Wall -Werror"]
    run("cmake", "-S", source, "-B", source / "build", *options)
    run("cmake", "--build", source / "build")
    return source / "build"
