"""What happens to a file, and to the process, while a document is open or after it is closed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio

VARIANTS = [
    {"format": "cbor"},
    {"format": "npz"},
    {"format": "hdf5"},
    {"format": "hdf5", "layout": "blocks"},
    {"format": "hdf5", "compress": True},
]
both_ways = pytest.mark.parametrize("isolate", [True, False])


def save(path, value, length=9000, **options):
    numbers = value * (1 + np.sin(np.arange(length)))
    tensors = {name: tnio.Tensor.from_dense(numbers) for name in "abcdefgh"}
    tnio.save(path, tensors, sync=False, **options)
    os.utime(path, (1, 1))


@both_ways
@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_copy_onto_it_never_mixes_two_states(options, isolate):
    save("old", 1.0, **options)
    save("new", 2.0, **options)
    document = tnio.open("old", isolate=isolate)
    assert document["a"].blocks[0,][0] == 1
    shutil.copyfile("new", "old")
    with pytest.raises(tnio.CorruptError):
        document["h"].blocks[0,]


@both_ways
@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_touch_or_another_group_does_no_harm(options, isolate):
    save("file", 1.0, **options)
    document = tnio.open("file", isolate=isolate)
    assert document["a"].blocks[0,][0] == 1
    os.utime("file")
    assert document["d"].blocks[0,][0] == 1
    if options["format"] == "hdf5":
        with h5py.File("file", "r+") as file:
            file["mine/energies"] = np.arange(100.0)
    assert document["h"].blocks[0,][0] == 1


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("target", ["cbor", "npz", "hdf5"])
@pytest.mark.parametrize(("blocks", "length"), [(9000, 2), (7, 300000), (1, 400000)])
def test_a_conversion_reads_an_archive_once(blocks, length, target):
    sizes = {"out": length, "in": 1}
    legs = [tnio.Leg("U1", dict.fromkeys(range(blocks), dim), way) for way, dim in sizes.items()]
    tensor = tnio.Tensor(legs, {(i, i): np.full((length, 1), i + 0.5) for i in range(blocks)})
    tnio.save("a.npz", tensor, sync=False)
    tnio.convert("a.npz", "warm", format=target, sync=False)
    before = bytes_read()
    tnio.convert("a.npz", "b", format=target, sync=False, threads=3)
    assert bytes_read() - before < 1.3 * os.path.getsize("a.npz")
    last = blocks - 1, blocks - 1
    assert np.array_equal(tnio.load("b").blocks[last], tensor.blocks[last])


def count_helpers():
    """Each has a socket to this process."""
    links = (os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir())
    return sum("socket:" in link for link in links)


def test_the_extra_helpers_of_a_file_end_with_it():
    save("a.h5", 1.0, length=1 << 19, compress=True)
    document = tnio.open("a.h5", threads=1)
    before = count_helpers()
    tnio.save("b.tnio", document, threads=6, sync=False)
    del document
    assert count_helpers() == before


def test_threads_leave_a_tight_address_space_to_the_program():
    save("a.tnio", 1.0, length=1 << 18)
    program = """
import mmap, resource, tnio
tnio.open("a.tnio")
size = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
resource.setrlimit(resource.RLIMIT_AS, (size + (250 << 20),) * 2)
tnio.verify("a.tnio")
tnio.verify("a.tnio", threads=8)
mmap.mmap(-1, 235 << 20)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
