"""Files that C++ ITensor wrote, against the elements that it reported."""

import gzip
import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.formats.itensor.itensor_files import dense_form, description
from tests.support.paths import DATA

FOLDER = DATA / "itensor"
NAMES = sorted(path.name.removesuffix(".h5.gz") for path in FOLDER.glob("*.h5.gz"))
each_file = pytest.mark.parametrize("name", NAMES)


def unpack(name):
    Path("in.h5").write_bytes(gzip.decompress((FOLDER / f"{name}.h5.gz").read_bytes()))
    return json.loads((FOLDER / f"{name}.expect.json").read_text())


def test_the_files_are_there():
    assert len(NAMES) == 8


@each_file
def test_elements(tnio, name):
    unpack(name)
    expected = np.load(FOLDER / f"{name}.expect.npy")
    np.testing.assert_allclose(dense_form(tnio, "in.h5"), expected, atol=1e-13)


@each_file
def test_structure(tnio, name):
    expected = unpack(name)
    report = tnio.info("in.h5")
    (found,) = report["objects"]
    assert (report["format"], found["path"]) == ("itensor", expected["object"])
    for key in {"kind", "sites", "bond_dims", "scalar", "symmetry"} & set(expected):
        assert found[key] == expected[key]
    charges = zip(expected.get("qn_names", []), expected.get("qn_moduli", []), strict=True)
    assert [(kind["charge_name"], kind["counts_fermions"]) for kind in found["kinds"]] == [
        (charge, modulus < 0) for charge, modulus in charges
    ]


def test_the_total_charge_sits_on_the_center(tnio):
    unpack("hubbard_nf_sz_L4")
    (chain,) = description(tnio, "in.h5")["objects"]
    assert (chain["form"], chain["center"]) == ("mixed", 0)
    assert [site["flux"] for site in chain["sites"]] == [[3, 1], [0, 0], [0, 0], [0, 0]]


@each_file
@pytest.mark.parametrize(
    "layout",
    [["-m", "1", "-f", "SHUF", "-f", "GZIP=4"], ["-m", "1", "-f", "NONE", "-l", "CONTI"]],
    ids=["gzip", "contiguous"],
)
def test_repacking_changes_nothing(tnio, name, layout):
    unpack(name)
    subprocess.run(["h5repack", *layout, "in.h5", "out.h5"], check=True)
    assert Path("in.h5").read_bytes() != Path("out.h5").read_bytes()
    tnio("diff", "in.h5", "out.h5")


@each_file
def test_what_a_user_added_to_an_object_is_named(tnio, name):
    unpack(name)
    assert b"added" not in tnio.run("info", "in.h5").stderr
    path = tnio.info("in.h5")["objects"][0]["path"]
    with h5py.File("in.h5", "r+") as file:
        file[path]["energy"] = -1.5
        file[path].attrs["sweeps"] = 7
    message = tnio.refuses("convert", "in.h5", "out.tnio", "--strict", "--object", path)
    assert f"added inside {path}: energy, @sweeps" in message
