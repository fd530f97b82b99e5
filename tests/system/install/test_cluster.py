"""What a user without root can do on a machine that has none of tnio's libraries."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.paths import DATA, STATE
from tests.system.install.installed import run

# Stores each complex dataset of a file with HDF5 2's own type.
RETYPE = """
import sys, h5py
with h5py.File(sys.argv[1], "r+", libver="latest") as file:
    names = []
    file.visititems(lambda name, x: names.append(name) if getattr(x, "dtype", 0) == "c16" else None)
    for name in names:
        values, attributes = file[name][()], dict(file[name].attrs)
        del file[name]
        space = h5py.h5s.create_simple(values.shape)
        made = h5py.h5d.create(file.id, name.encode(), h5py.h5t.COMPLEX_IEEE_F64LE, space)
        made.write(h5py.h5s.ALL, h5py.h5s.ALL, values, mtype=h5py.h5t.NATIVE_DOUBLE_COMPLEX)
        file[name].attrs.update(attributes)
    print(sum(file[name].id.get_type().get_class() == h5py.h5t.COMPLEX for name in names))
"""
JOB = """
import os, signal, sys, tnio
config = {"schema_version": "tnio-config-v1", "run_id": "a", "conventions": {"basis": "z"},
          "model": {"kind": "free", "num_sites": 10}, "solver": {"backend": "no", "dtype": "f64"}}
with tnio.Run("run", config) as run:
    done = run.progress["step"] if run.progress else 0
    psi = run.restore() if done else tnio.load("psi.mps")
    for step in range(done + 1, 5):
        print(step, flush=True)
        if step == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        run.save(psi, step, format="hdf5")
"""


@pytest.fixture(scope="module")
def user(cluster, wheel):
    """Runs commands with the wheel installed."""
    cluster.run(f"python3 -m venv env && env/bin/pip install dist/{wheel.name}")
    shutil.copy(STATE, cluster.home / "psi.mps")
    return lambda script, status=0: cluster.run(f"source env/bin/activate; {script}", status)


def bring(cluster, name):
    target = cluster.home / f"{name}.h5"
    target.write_bytes(gzip.decompress((DATA / f"tenpy/{name}.h5.gz").read_bytes()))
    return target


def fidelity(user, first, second):
    return json.loads(user(f"tnio overlap --json {first} {second}"))["fidelity"]


def test_the_machine_is_as_bare_as_it_claims(cluster):
    assert cluster.run("id -u; python3 -c 'import os; print(os.confstr(2))'").split() == [
        *("1000", "glibc", "2.28")
    ]
    assert "Read-only" in cluster.run("touch /usr/bin/x", status=1)
    assert cluster.run("type -P cc gcc cmake pkg-config apt-get sudo micromamba || true") == ""
    names = " ".join(path.name for path in cluster.root.rglob("*"))
    assert not any(name in names for name in ["hdf5", "fyaml", "cbor", "blas", "xxhash", "blake"])


def test_a_tenpy_file_is_converted_and_compared(cluster, user):
    source = bring(cluster, "heisenberg_L10_sz").name
    user(f"tnio convert {source} itensor.h5 --to itensor && tnio verify --physics itensor.h5")
    assert fidelity(user, "psi.mps", "itensor.h5") == pytest.approx(1, abs=1e-10)


def test_the_complex_type_of_hdf5_2_is_read(cluster, user, home):
    name = "tebd_L6_complex_unsorted_norm"
    old = bring(cluster, name)
    new = shutil.copy(old, cluster.home / "native.h5")
    assert int(run(home / "wheel/bin/python", "-c", RETYPE, new)) >= 6
    user(f"tnio convert native.h5 native.tnio && tnio diff native.tnio {old.name}")
    assert fidelity(user, "native.tnio", old.name) == pytest.approx(1, abs=1e-12)
    user("tnio convert native.tnio dense.npz --to dense")
    sites = np.load(cluster.home / "dense.npz")
    assert any(np.iscomplexobj(sites[key]) and sites[key].imag.any() for key in sites)


def test_a_killed_run_resumes(cluster, user):
    Path(cluster.home, "job.py").write_text(JOB)
    assert user("python job.py 3 || echo $?").split() == ["1", "2", "3", "137"]
    assert user("python job.py 0").split() == ["3", "4"]
    assert user("tnio run latest run").strip().endswith("4")
    assert fidelity(user, "psi.mps", "run") == pytest.approx(1, abs=1e-12)


def test_pip_without_conda_forge_names_the_command_that_helps(cluster):
    script = (
        "python3 -m venv cut && TNIO_CONDA_CHANNEL=file:///nowhere cut/bin/pip install ./origin"
    )
    first_lines = "\n".join(cluster.run(script, status=1).splitlines()[:14])
    assert "conda-forge" in first_lines and "    scripts/wheel" in first_lines


def test_pip_names_a_temporary_directory_that_cannot_serve(cluster):
    script = "python3 -m venv odd && mkdir 'a b' && TMPDIR=~/'a b' odd/bin/pip install ./origin"
    assert "set TMPDIR to a path without a space" in cluster.run(script, status=1)


def test_the_quickstart_without_conda_says_how_to_get_it(cluster):
    message = cluster.run("git clone -q origin bare && bare/scripts/quickstart", status=1)
    assert "~/.local/bin/micromamba" in message and len(message.splitlines()) < 20


def test_the_quickstart_runs_through_conda_forge(cluster):
    cluster.run("git clone origin fresh")
    printed = cluster.run("PATH=$PATH:/opt/micromamba fresh/scripts/quickstart")
    assert printed.count("fidelity    1\n") >= 2 and "# Done." in printed
    plugins = json.loads(cluster.run("fresh/build/bin/tnio plugins --json"))["plugins"]
    assert {"hdf5", "lapack", "checkpoint"} <= {x["name"] for x in plugins if "error" not in x}
    assert "libcrypto" not in cluster.run("/lib64/ld-2.28.so --list fresh/build/lib/tnio/hdf5.so")
    copy = "fresh/build/bin/tnio convert fresh/build/quickstart/itensor.h5 copy.h5"
    cluster.run(f"HDF5_VOL_CONNECTOR=daos {copy}")
    assert "cannot start with HDF5_DRIVER=mpio" in cluster.run(f"HDF5_DRIVER=mpio {copy}", status=1)
    assert cluster.run("git -C fresh status --short") == ""
