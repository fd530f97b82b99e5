"""The format h5plain."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.formats.itensor.itensor_loading import source
from tests.formats.plain.arrays import exported, kinds, product
from tests.support.libhdf5 import has_szip, libhdf5_version
from tests.support.paths import STATE

ARRAY = np.arange(24).reshape(2, 3, 4)


def test_every_dataset_of_numbers_is_a_tensor(tnio):
    codes = "?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8", "c8", ">c16"
    arrays = {f"group/{i}": ARRAY.astype(code) for i, code in enumerate(codes)}
    arrays |= {"E": np.array(-1.5), "none": np.zeros((0, 3))}
    with h5py.File("a.h5", "w") as file:
        file.update(arrays | {"model": "XXZ"})
        file["group"].attrs["J"] = 0.5
    report = tnio.info("a.h5", "-i", "strict=true")
    assert report["format"] == "h5plain"
    assert report["attributes"] == {"model": "XXZ", "group": {"@J": 0.5}}
    tnio("convert", "a.h5", "a.tnio")
    assert len(kinds(tnio, "a.tnio")) == len(arrays)
    for name, array in arrays.items():
        [found] = exported(tnio, "a.h5", "--object", name)
        assert found.dtype == array.dtype.newbyteorder("<")
        assert_array_equal(found, array)


@pytest.mark.parametrize("names", [("re", "im"), ("real", "imag"), ("imag", "real"), ("i", "r")])
def test_other_writers_complex_numbers(tnio, names):
    parts = {name: 2 * ARRAY if name.startswith("i") else ARRAY for name in names}
    stored = np.rec.fromarrays(list(parts.values()), [(name, "f8") for name in names])
    with h5py.File("a.h5", "w") as file:
        file["z"] = stored
    assert_array_equal(exported(tnio, "a.h5")[0], ARRAY * (1 + 2j))


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("code", ["c8", "c16"])
def test_the_complex_type_of_hdf5_2(tnio, order, code):
    """h5py 3.16 wrote the file with HDF5 2.2."""
    file, name = source("everyday/native_complex.h5.gz"), f"{order}_{code}"
    if libhdf5_version() < (2,):
        assert "is too old" in tnio.refuses("verify", file, "--object", name)
        return
    assert tnio.info(file)["attributes"][f"@{name}"] == {"real": 1.5, "imag": -2}
    for dataset in name, f"{name}_gzip":
        [found] = exported(tnio, file, "--object", dataset)
        assert found.dtype == code
        assert_array_equal(found, ARRAY * (1 + 2j))


@pytest.mark.parametrize(
    "how",
    [
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True, "fletcher32": True, "chunks": (7, 50)},
        {"compression": "szip"},
        {"scaleoffset": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("isolate", ["true", "false"])
def test_compression(tnio, how, isolate):
    array = np.arange(6000).reshape(60, 100) // 70
    array[50:] = np.random.default_rng(0).integers(0, 2**40, (10, 100))
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=array, **how)
    if how.get("compression") == "szip" and not has_szip():
        assert "filter 4 (szip)" in tnio.refuses("info", "a.h5", "-i", f"isolate={isolate}")
        return
    assert_array_equal(exported(tnio, "a.h5", "-i", f"isolate={isolate}")[0], array)


def test_a_state_in_lzf(tnio, data):
    full = product(exported(tnio, source("everyday/filter.h5.gz")))[0, ..., 0]
    assert_allclose(full, np.load(data / "everyday/filter.expect.npy"))


def test_damaged_lzf(tnio):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("a", (500,), "f8", compression="lzf", chunks=(500,))
        dataset.id.write_direct_chunk((0,), b"\xff" * 40)
    assert "/a" in tnio.refuses("verify", "a.h5")


@pytest.mark.parametrize("size", [512, 1 << 20, 1 << 29, 1 << 33])
def test_a_user_block_of_any_size(tnio, size):
    with h5py.File("a.h5", "w", userblock_size=size) as file:
        file["a"] = ARRAY
    assert_array_equal(exported(tnio, "a.h5")[0], ARRAY)
    Path("a.h5").unlink()


def test_a_document_without_its_mark_is_not_plain(tnio):
    tnio("convert", STATE, "a.h5")
    with h5py.File("a.h5", "r+") as file:
        del file.attrs["tnio"]
    assert "h5plain" in tnio.refuses("verify", "a.h5")
    assert "/description" in kinds(tnio, "a.h5", "-i", "format=h5plain")


def test_it_is_not_overwritten_by_its_conversion(tnio):
    with h5py.File("a.h5", "w") as file:
        file["a"] = ARRAY
    before = Path("a.h5").read_bytes()
    assert "would be lost" in tnio.refuses("convert", "a.h5", "a.h5")
    assert Path("a.h5").read_bytes() == before
