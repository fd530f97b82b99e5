"""Opening HDF5 leaves datasets, and unrelated parts of the file, until they are needed."""

import contextlib
import os
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio
from tests.formats.hdf5.hdf5_files import replace
from tests.support.tenpy_files import STATE, unpack

both_ways = pytest.mark.parametrize("isolate", [True, False])


def save_vectors(count, length, **options):
    vectors = {f"v{i:02}": np.arange(length) + 0.5 * i for i in range(count)}
    tnio.save("a.h5", {k: tnio.Tensor.from_dense(v) for k, v in vectors.items()}, **options)
    return vectors


def helpers_with(path):
    """The other processes that have the file open."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.abspath(path) in map(os.path.realpath, (process / "fd").iterdir()):
                found.add(int(process.name))
    return found - {os.getpid()}


@both_ways
@pytest.mark.parametrize("layout", ["packed", "blocks"])
def test_a_damaged_table_costs_only_its_tensor(layout, isolate):
    vectors = save_vectors(8, 100, layout=layout)
    with h5py.File("a.h5", "r+") as file:
        file["objects/v05/shapes"][0, 0] = 99
    cause = 'a.h5: /v05: .*"shapes" has 99 in row 0'
    document = tnio.open("a.h5", isolate=isolate)
    for name, vector in vectors.items():
        if name == "v05":
            with pytest.raises(tnio.CorruptError, match=cause):
                document[name].blocks[0,]
        else:
            assert np.array_equal(document[name].blocks[0,], vector)
    for read in (tnio.load, tnio.verify):
        with pytest.raises(tnio.CorruptError, match=cause):
            read("a.h5", isolate=isolate)


def test_a_tensor_without_numbers_is_checked_too():
    save = {"a": np.ones(3), "b": np.ones((0, 2))}
    tnio.save("a.h5", {k: tnio.Tensor.from_dense(v) for k, v in save.items()})
    with h5py.File("a.h5", "r+") as file:
        del file["objects/b/offsets"]
    with pytest.raises(tnio.CorruptError, match='objects/b: "offsets" is missing'):
        tnio.verify("a.h5")


def test_claims_beyond_the_file_are_checked_at_once():
    tnio.save("a.h5", tnio.Tensor.from_dense(np.zeros(100000)), compress=True)
    with h5py.File("a.h5", "r+") as file:
        replace(file, "objects/data", data=np.zeros(1))
    with pytest.raises(tnio.CorruptError, match="not a vector of the described 100000"):
        tnio.open("a.h5")


def test_a_damaged_document_among_others_is_skipped():
    for group in "ab":
        tnio.save("a.h5", tnio.Tensor.from_dense(np.ones(3)), group=group)
    with h5py.File("a.h5", "r+") as file:
        del file["b/objects/keys"]
    with pytest.warns(Warning, match='skipped: /b: .*"keys" is missing'):
        assert list(tnio.load("a.h5")) == ["/a"]


@pytest.mark.parametrize("name", ["keys", "offsets", "data", "checksums"])
def test_every_byte_of_a_later_header_counts(name):
    """The header of such a dataset is read without opening it."""
    save_vectors(3, 100)
    with h5py.File("a.h5") as file:
        info = h5py.h5o.get_info(file["objects/v02"][name].id)
    whole = Path("a.h5").read_bytes()
    for at in range(info.addr, info.addr + info.hdr.space.total, 7):
        Path("b.h5").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(tnio.Error, match=f"b.h5: /v02: .*{name}"):
            tnio.verify("b.h5", isolate=False)


@pytest.mark.parametrize("user_block", [0, 512])
@pytest.mark.parametrize("dtype", [">f8", "<f8"])
def test_datasets_that_another_writer_has_replaced(dtype, user_block):
    vectors = save_vectors(4, 100)
    with (
        h5py.File("a.h5") as old,
        h5py.File("b.h5", "w", libver="latest", userblock_size=user_block) as new,
    ):
        old.copy("/", new, "state")
        for name in ("v01", "v02"):
            replace(new, f"state/objects/{name}/data", data=vectors[name].astype(dtype))
    document = tnio.load("b.h5")
    assert all(np.array_equal(document[k].to_dense(), v) for k, v in vectors.items())


def test_threads_that_locate_share_one_helper():
    vectors = save_vectors(48, 1000)
    document = tnio.open("a.h5")
    names = list(vectors)
    with ThreadPoolExecutor(8) as pool:
        read = list(pool.map(lambda name: document[name].blocks[0,], names[::2] + names[1::2]))
    assert len(helpers_with("a.h5")) == 1
    assert np.array_equal(read, [vectors[name] for name in names[::2] + names[1::2]])


@both_ways
@pytest.mark.parametrize("layout", ["packed", "blocks"])
def test_compressed_numbers_on_several_threads(layout, isolate):
    vectors = save_vectors(2, 600001, compress=True, layout=layout)
    tnio.verify("a.h5", threads=4, isolate=isolate)
    document = tnio.load("a.h5", threads=4, isolate=isolate)
    assert all(np.array_equal(document[k].to_dense(), v) for k, v in vectors.items())


@both_ways
def test_a_file_that_changed_is_surveyed_again(isolate):
    unpack(STATE)
    shutil.copy("in.h5", "a.h5")
    first = tnio.open("a.h5", isolate=isolate)
    tnio.save("b.h5", tnio.Tensor.from_dense(np.ones(3)))
    shutil.copy("b.h5", "a.h5")
    assert (first.format, tnio.open("a.h5", isolate=isolate).format) == ("tenpy", "hdf5")


def runs_of_tenpy():
    unpack(STATE)
    with h5py.File("in.h5") as old, h5py.File("a.h5", "w") as new:
        for run in "ab":
            old.copy("psi", new.create_group(f"runs/{run}"))
        new["runs/hard/psi"] = new["runs/b/psi"]
        new["runs/soft/psi"] = h5py.SoftLink("/runs/b/psi")
        new["runs/soft/own"] = new["runs/a/psi"]


def test_a_branch_is_opened_without_the_objects_beside_it():
    runs_of_tenpy()
    with h5py.File("a.h5", "r+") as file:
        del file["runs/a/psi/tensors"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert list(tnio.open("a.h5", branch="/runs/b")) == ["/runs/b/psi"]
        assert list(tnio.open("a.h5", branch="/runs/hard")) == ["/runs/hard/psi"]


def test_a_soft_link_may_lead_out_of_a_branch():
    runs_of_tenpy()
    assert "/runs/b/psi" in list(tnio.open("a.h5", branch="/runs/soft"))
