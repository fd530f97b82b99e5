"""When Arrow's libraries are loaded, what they may be loaded beside, and life without them."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.modules.run.sample_run import make_run, make_sample

# Does the named jobs in order, twice.
HOST = """
import ctypes, sys

lib = ctypes.CDLL(sys.argv[1])
lib.tnio_error_message.restype = ctypes.c_char_p

def call(name, *args):
    out, err = ctypes.c_void_p(), ctypes.c_void_p()
    status = getattr(lib, name)(*args, ctypes.byref(out), ctypes.byref(err))
    assert status == 0, lib.tnio_error_message(err)
    return out

def hdf5():
    call("tnio_load", ctx, b"psi.h5", None)

def parquet():
    call("tnio_trajectory_read", ctx, b"run", None)

def pyarrow():
    import pyarrow.parquet
    table = pyarrow.parquet.read_table("run/trajectory/part-000001.parquet")
    assert table["step"].to_pylist() == [2]

ctx = call("tnio_context_new", None)
for job in 2 * sys.argv[2:]:
    globals()[job]()
"""


@pytest.fixture(autouse=True)
def sample(tnio, build, data):
    make_sample(tnio, build, data)
    tnio("convert", "psi.tnio", "psi.h5")


@pytest.mark.parametrize(
    "jobs",
    [
        *itertools.permutations(["hdf5", "parquet"]),
        *itertools.permutations(["hdf5", "parquet", "pyarrow"]),
    ],
    ids="-".join,
)
def test_the_libraries_share_a_process_in_any_order(build, jobs):
    library = build / "lib/libtnio_run.so"
    # A sanitized library needs its runtimes loaded first. Python itself leaks.
    needed = subprocess.check_output(["ldd", library], text=True)
    env = os.environ | {
        "LD_PRELOAD": " ".join(re.findall(r"/\S*/lib(?:asan|ubsan)\S*", needed)),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    done = subprocess.run(
        [sys.executable, "-c", HOST, library, *jobs], env=env, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")


def test_only_rows_load_arrow(tnio):
    def loads_arrow(*words):
        done = tnio.run(*words, env={"LD_DEBUG": "files"})
        assert done.returncode == 0
        return b"libarrow" in done.stderr

    assert loads_arrow("run", "rows", "run")
    for path in ("psi.tnio", "psi.h5", "run"):
        assert not loads_arrow("info", path)
    assert not loads_arrow("verify", "psi.tnio")
    assert not loads_arrow("run", "latest", "run")


@pytest.fixture
def arrow_is_gone(build, monkeypatch):
    """As if the Arrow that the plugin was built against had been upgraded since."""
    Path("stale").mkdir()
    plugin = (build / "lib/tnio/parquet.so").read_bytes()
    Path("stale/parquet.so").write_bytes(plugin.replace(b"libarrow.so", b"libnones.so"))
    shutil.copy(build / "lib/tnio/parquet.so.json", "stale")
    monkeypatch.setenv("TNIO_PLUGIN_PATH", "stale")
    return {"TNIO_PLUGIN_PATH": "stale"}


def test_pyarrow_stands_in_for_a_plugin_whose_arrow_is_gone(
    tnio, build, use_pyarrow, arrow_is_gone
):
    version = use_pyarrow("TNIO_NEWER_PYARROW")
    make_run(build, "new", check=True)
    assert f"version {version}".encode() in Path("new/trajectory/part-000000.parquet").read_bytes()
    assert tnio("run", "rows", "run", env=arrow_is_gone) == tnio("run", "rows", "new")


@pytest.mark.parametrize(
    "state", ["no Python", "old Python", "no pyarrow", "no Arrow either", "no plugin"]
)
def test_without_any_backend(tnio, bare_build, request, state):
    build = bare_build
    venv.create("empty", symlinks=True)
    env = {"PYTHONPATH": "", "TNIO_PYTHON": "empty/bin/python"}
    causes = ["`pip install pyarrow` for empty/bin/python: No module named 'pyarrow'"]
    if state == "no Python":
        env = {"PATH": "/nowhere"}
        causes = ["`pip install pyarrow` for python3: it cannot be started: No such file"]
    elif state == "old Python":
        env = {"TNIO_PYTHON": "false"}
        causes = ["it must be Python 3.8 or later"]
    elif state == "no Arrow either":
        env |= request.getfixturevalue("arrow_is_gone")
        causes += ["stale/parquet.so", "libnones.so", "build it again"]
    elif state == "no plugin":
        ignore = shutil.ignore_patterns("parquet*")
        build = shutil.copytree(bare_build, Path("copy"), symlinks=True, ignore=ignore)
        causes = ["trajectories need the plugin parquet", "copy/lib/tnio"]
    tnio.binary = build / "bin/tnio"

    message = tnio.refuses("run", "rows", "run", env=env)
    assert message.count("\n") == 1 and all(cause in message for cause in causes)
    done = tnio.run("verify", "run", env=env)
    assert done.returncode == 0 and b"checksums are checked, but not their rows" in done.stderr
    done = make_run(build, "new", env=os.environ | env)
    assert done.returncode == 1 and causes[0] in done.stderr
    assert not Path("new/trajectory").exists()
