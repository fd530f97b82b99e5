"""What the wheel of scripts/wheel holds, and how it gets on with other wheels."""

import itertools
import json
import re
import tarfile
import zipfile

import pytest

from tests.system.install.installed import SAVE_A_RUN, run

BUNDLED = {"cbor", "deflate", "fyaml", "hdf5", "lzf", "scipy_openblas", "sz"}
LICENSED = {"blake3", "hdf5", "openblas", "xxhash"}
LICENSED |= {"libaec", "libcbor", "libdeflate", "libfyaml", "liblzf"}


@pytest.fixture(scope="module")
def contents(wheel):
    with zipfile.ZipFile(wheel) as files:
        return {name: files.read(name) for name in files.namelist() if not name.endswith("/")}


def test_auditwheel_confirms_the_tag(home, wheel):
    assert re.fullmatch(r"tnio-.*-py3-none-manylinux_2_28_\w+\.whl", wheel.name)
    report = json.loads(run(home / "wheel/bin/auditwheel", "show", "--json", wheel))
    assert int(report["overall_tag"].split("_")[2]) <= 28
    assert wheel.stat().st_size < 25e6


def test_the_sdist_leaves_out_what_lay_in_the_clone(wheel):
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as sdist:
        names = {name.split("/")[1] for name in sdist.getnames()}
    assert "CMakeLists.txt" in names and "secret" not in names


def test_each_bundled_library_has_its_licence(contents):
    names = "\n".join(contents)
    assert set(re.findall(r"^tnio\.libs/lib(\w+)-", names, re.M)) == BUNDLED
    assert set(re.findall(r"\.dist-info/licenses/(\w+)/.", names)) == LICENSED


def test_nothing_is_loaded_from_where_it_was_built(home, contents):
    packages = next(home.glob("wheel/lib/*/site-packages"))
    binaries = [name for name, data in contents.items() if data.startswith(b"\x7fELF")]
    assert len(binaries) > 25
    for name in binaries:
        for path in re.findall(r"path: \[(.*)\]", run("readelf", "--dynamic", packages / name)):
            assert all(entry.startswith("$ORIGIN") for entry in path.split(":")), name
        assert b"/hdf5/plugin" not in contents[name]


def test_it_is_tied_to_no_arrow(contents):
    libraries = [data for data in contents.values() if data.startswith(b"\x7fELF")]
    assert not any(b"libarrow.so" in data or b"libstdc++.so" in data for data in libraries)
    [metadata] = [data for name, data in contents.items() if name.endswith("/METADATA")]
    assert re.findall(rb"^Requires-Dist: pyarrow([^;]*)", metadata, re.M) == [b">=15"]


@pytest.mark.parametrize("isolate", [True, False])
@pytest.mark.parametrize(
    "env", [{"HDF5_DRIVER": "ros3"}, {"HDF5_DRIVER": "mpio"}, {"HDF5_VOL_CONNECTOR": "daos"}]
)
def test_variables_for_another_hdf5_are_ignored(home, env, isolate):
    program = f"import tnio; tnio.save('a.h5', tnio.load('psi.mps'), isolate={isolate})"
    program += f"; print(len(tnio.load('a.h5', isolate={isolate})))"
    both = ["sh", "-c", '"$0" -c "$1" 2>&1', home / "wheel/bin/python", program]
    assert run(*both, env=env) == "10\n"


# Each brings NumPy along, except pyarrow.
USES = {
    "tnio": SAVE_A_RUN
    + "tnio.save('in.h5', tnio.load('run'), isolate=False); tnio.overlap('in.h5', 'psi.mps')",
    "h5py": "import h5py; own = h5py.File('own.h5', 'w'); own['x'] = [1.0, 2.0]; own.flush()",
    "pyarrow": "import pyarrow.parquet as pq; pq.write_table(pq.core.pa.table({'y': [1]}), 'y')",
    "scipy.linalg": "import scipy.linalg; scipy.linalg.svd([[1.0, 2.0], [3.0, 4.0]])",
}
AFTERWARDS = """
import numpy
assert pq.read_table("run/trajectory/part-000000.parquet")["x"].to_pylist() == [1.5]
assert "objects" in h5py.File("run/checkpoints/step-000000000001/state.h5")
assert own["x"][1] == 2
own.close()
tnio.save("own.h5", tnio.load("run"), group="/psi")
matrix = numpy.random.default_rng(1).normal(size=(200, 200))
assert numpy.allclose(scipy.linalg.svdvals(matrix), numpy.linalg.svd(matrix)[1])
print(tnio.read_trajectory("run"), round(tnio.overlap("own.h5", "psi.mps").fidelity, 12))
"""


def use_in_order(home, lines, order):
    program = "\n".join([*lines, *(USES[name] for name in order), AFTERWARDS])
    assert run(home / "wheel/bin/python", "-c", program) == "{'x': [1.5]} 1.0\n"


@pytest.mark.parametrize("order", itertools.permutations(USES), ids="-".join)
def test_beside_other_wheels(home, order):
    use_in_order(home, [], order)


@pytest.mark.parametrize("step", [1, -1])
def test_beside_other_wheels_that_are_all_imported_first(home, step):
    order = list(USES)[::step]
    use_in_order(home, [f"import {', '.join(order)}"], order)


# SciPy itself fails in this way, as it binds to NumPy's OpenBLAS.
@pytest.mark.parametrize("names", ["h5py, numpy, tnio", "tnio, numpy, h5py"])
def test_beside_wheels_whose_symbols_are_global(home, names):
    program = f"import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL); import {names}"
    program = "\n".join([program, USES["h5py"], USES["tnio"], "print(own['x'][1])"])
    assert run(home / "wheel/bin/python", "-c", program) == "2.0\n"
