"""A member that cannot be read costs only itself."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.formats.itensor.itensor_files import Index, Writer
from tests.formats.itensor.itensor_loading import source
from tests.formats.plain.arrays import kinds
from tests.support import tenpy_files
from tests.support.command import Tnio
from tests.support.libhdf5 import libhdf5_version
from tests.support.paths import STATE


def notes(tnio, *args):
    done = tnio.run("info", *args)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def half_written_itensor():
    with Writer("in.h5") as file:
        for name in "good", "bad":
            file.dense(name, [Index(1, 2), Index(2, 3)])
        del file["bad/storage"]


def half_written_tenpy():
    with tenpy_files.edited(tenpy_files.STATE) as state:
        for name in "good", "bad":
            state.file.copy(state, name)
        del state.file["bad/tensors/2"]


def half_written_document():
    for name in "good", "bad":
        Tnio()("convert", STATE, "in.h5", "-o", f"group={name}")
    with h5py.File("in.h5", "r+") as file:
        del file["bad/description"]


@pytest.mark.parametrize("write", [half_written_itensor, half_written_tenpy, half_written_document])
def test_a_half_written_group(tnio, write):
    write()
    found = kinds(tnio, "in.h5")
    assert "/good" in found and "/bad" not in found
    assert "skipped: /bad" in notes(tnio, "in.h5")
    assert "/bad" in tnio.refuses("info", "in.h5", "--object", "bad")
    assert "/bad" in tnio.refuses("verify", "in.h5")
    assert "/bad" in tnio.refuses("convert", "in.h5", "out.tnio", "--strict")
    before = Path("in.h5").read_bytes()
    tnio.refuses("convert", "in.h5", "in.h5", "--to", tnio.info("in.h5")["format"])
    assert Path("in.h5").read_bytes() == before


def test_results_beside_the_only_state_outlive_it(tnio):
    with tenpy_files.edited(tenpy_files.STATE) as state:
        del state["tensors/2"]
        state.file["series"] = np.arange(2000.0)
        state.file["series"].attrs["type"] = "array"
    assert "/psi" in tnio.refuses("info", "in.h5")
    assert kinds(tnio, "in.h5", "--object", "series") == {"/series": "tensor"}


def test_nothing_stands_in_for_a_skipped_state(tnio):
    half_written_tenpy()
    with h5py.File("in.h5", "r+") as file:
        del file["psi"]
    tnio("convert", "in.h5", "a.tnio")
    for file in "in.h5", "a.tnio":
        assert "may be the state" in tnio.refuses("convert", file, "a.npz", "--to", "dense")
        assert "could not be read" in tnio.refuses("overlap", file, file)
        tnio("convert", file, "a.npz", "--to", "dense", "--object", "good")
        tnio("overlap", file, file, "--object", "good")


def test_a_skipped_tensor_was_not_the_state(tnio):
    half_written_itensor()
    tnio("convert", "in.h5", "a.npz", "--to", "dense")


def test_a_damaged_header_among_plain_datasets(tnio):
    with h5py.File("a.h5", "w", libver="latest") as file:
        file.update(good=np.ones(3), bad=np.ones(3))
        address = h5py.h5o.get_info(file["bad"].id).addr
    with open("a.h5", "r+b") as file:
        file.seek(address + 20)
        file.write(b"????")
    assert kinds(tnio, "a.h5") == {"/good": "tensor"}
    assert "skipped: /bad" in notes(tnio, "a.h5")
    assert "/bad" in tnio.refuses("verify", "a.h5")


def test_what_is_no_array_is_named(tnio):
    with h5py.File("a.h5", "w") as file:
        file["good"] = np.ones(3)
        file["away"] = h5py.ExternalLink("other.h5", "/")
        file["nowhere"] = h5py.SoftLink("/absent")
        file["records"] = np.zeros(2, "f8,i4,i4")
    note = notes(tnio, "a.h5")
    assert "/away (it is an external link" in note and "/nowhere, /records" in note
    assert "1 tensor" in tnio("verify", "a.h5")


def test_an_unknown_filter_is_named_without_h5repack(tnio):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=np.ones(3), compression=32999, allow_unknown_filter=True)
    message = tnio.refuses("info", "a.h5")
    assert "filter 32999" in message and "h5repack" not in message


def has_old_libhdf5():
    return libhdf5_version() < (2,)


def test_a_newer_type_beside_the_state(tnio):
    file = source("everyday/newtype_beside.h5.gz")
    assert kinds(tnio, file) == {"/psi": "mps"}
    if has_old_libhdf5():
        assert "is too old" in tnio.refuses("diff", file, file)
        assert "/converged" in notes(tnio, file) and "is too old" in notes(tnio, file)
    else:
        assert "converged" in tnio.info(file)["attributes"]
    tnio("verify", file)


def test_a_newer_superblock_needs_a_newer_libhdf5(tnio):
    with h5py.File("a.h5", "w") as file:
        file["a"] = np.ones(3)
    with open("a.h5", "r+b") as file:
        file.seek(8)
        file.write(b"\x09")
    assert "is too old" in tnio.refuses("info", "a.h5")


def test_a_state_of_a_newer_type(tnio):
    done = tnio.run("verify", source("everyday/newtype_state.h5.gz"))
    assert done.returncode == has_old_libhdf5()
    assert (b"is too old" in done.stderr) == has_old_libhdf5()


def test_an_object_array_in_an_npz(tnio, data):
    file = data / "everyday/npz_one_object.npz"
    assert list(kinds(tnio, file)) == [f"/tensor_{i}" for i in range(5)]
    assert notes(tnio, file).endswith("Python package reads: metadata\n")
