"""When Arrow's libraries are loaded, what they may be loaded beside, and life without them."""

import itertools
import os
import re
import shutil
import subprocess
import sys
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


@pytest.mark.parametrize("state", ["absent", "unloadable"])
def test_without_the_plugin(tnio, build, state):
    ignore = shutil.ignore_patterns("parquet.so*", "*.a")
    shutil.copytree(build / "lib", "copy/lib", symlinks=True, ignore=ignore)
    if state == "unloadable":
        # As if pyarrow's directory had been deleted since the build.
        plugin = (build / "lib/tnio/parquet.so").read_bytes()
        Path("copy/lib/tnio/parquet.so").write_bytes(plugin.replace(b"libarrow.so", b"libnones.so"))
        shutil.copy(build / "lib/tnio/parquet.so.json", "copy/lib/tnio")
    for program in ("bin/tnio", "tests/bin/make_run"):
        Path("copy", program).parent.mkdir(parents=True)
        shutil.copy(build / program, Path("copy", program))
    tnio.binary = Path("copy/bin/tnio")
    cause = "copy/lib/tnio" if state == "absent" else "libnones.so"

    message = tnio.refuses("run", "rows", "run")
    assert "trajectories need the plugin parquet" in message and cause in message
    done = tnio.run("verify", "run")
    assert done.returncode == 0 and b"checksums are checked, but not their rows" in done.stderr
    done = make_run(Path("copy"), "new")
    assert done.returncode == 1 and cause in done.stderr
    assert not Path("new/trajectory").exists()
