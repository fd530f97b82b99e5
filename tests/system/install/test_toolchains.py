"""Builds with what clusters have."""

import json
import os
import shutil

import pytest

from tests.support.paths import ROOT
from tests.system.install.installed import make_environment, run

OLDEST = ["gcc_linux-64=8", "sysroot_linux-64=2.28", "cmake=3.20", "hdf5=1.10.6=mpi_mpich*"]
OTHERS = "libcbor libdeflate libfyaml liblzf ninja openblas pkg-config xxhash zlib".split()  # noqa: SIM905
BUILD = """
source scripts/conda.sh
activate_conda_environment "$1"
CFLAGS+=" -O0" cmake -B "$2" -G Ninja -DCMAKE_BUILD_TYPE=None -DTNIO_{WERROR,REQUIRE_ALL}=ON
cmake --build "$2"
"""


def test_the_oldest_tools_and_a_parallel_hdf5(tmp_path):
    tools = make_environment(tmp_path / "oldest", *OLDEST, *OTHERS)
    build = tmp_path / "build"
    assert "GNU 8." in run("bash", "-ec", BUILD, "-", tools, build, cwd=ROOT, env=os.environ)
    assert "libmpi" in run("ldd", build / "lib/tnio/hdf5.so")
    run(build / "bin/tnio", "convert", "psi.mps", "psi.h5", "--to", "tenpy")
    found = json.loads(run(build / "bin/tnio", "overlap", "--json", "psi.mps", "psi.h5"))
    assert found["fidelity"] == pytest.approx(1, abs=1e-12)
    shutil.rmtree(tools)


def test_every_plugin_builds_for_aarch64_and_the_core_passes_there():
    assert "100% tests passed" in run(ROOT / "scripts/cross", "aarch64", env=os.environ)
    built = {path.stem for path in ROOT.glob("build-aarch64/lib/tnio/*.so")}
    plugins = {path.parent.name for path in ROOT.glob("plugins/*/*/CMakeLists.txt")}
    assert built == plugins - {"parquet"} | {"lapack"}
    assert "AArch64" in run("readelf", "--file-header", ROOT / "build-aarch64/lib/tnio/hdf5.so")
