"""Pickles, and files of MATLAB, Julia and PyTorch, are named for what they are."""

import gzip
import os
import pickle
import shutil
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.paths import DATA

STATE = DATA / "everyday/su2_bond_dual_at_one_end"
PICKLED = [
    {"psi": np.eye(2)},
    [np.eye(2)] * 500,
    np.eye(2),
    Fraction(1, 3),
    (1, 300, 70000, 10**30, 0.5, None, True, (), "text", []),
]


def refusal(tnio, content, name="state"):
    Path(name).write_bytes(content)
    return tnio.refuses("info", name)


@pytest.mark.parametrize("protocol", range(6))
def test_pickles(tnio, protocol):
    for value in PICKLED:
        message = refusal(tnio, pickle.dumps(value, protocol))
        assert "state: it is a Python pickle; in Python, tnio.convert(old, new)" in message
    assert "Python pickle" in tnio.refuses("info", "-", input=pickle.dumps(PICKLED, protocol))


@pytest.mark.parametrize("content", [b"(dp1\nS'a'\np2\nI1\ns.", b"(U\x01a]q\x01t."])
def test_pickles_of_python_2(tnio, content):
    assert pickle.loads(content)
    assert "Python pickle" in refusal(tnio, content)


def test_gzipped_pickles_go_by_either_name(tnio):
    with gzip.open("a.pklz", "wb") as file:
        pickle.dump(PICKLED, file)
    assert "gzipped Python pickle" in refusal(tnio, Path("a.pklz").read_bytes())
    nameless = gzip.compress(pickle.dumps(PICKLED))
    assert "gzipped Python pickle" in refusal(tnio, nameless, "b.PKL.gz")
    os.mkdir("all.pkl")
    assert "it is a gzip file; unpack it" in refusal(tnio, nameless, "all.pkl/b.h5.gz")


@pytest.mark.parametrize(
    "content",
    [
        b"step0\nstep1\n",
        b"chi,energy\n16,-0.44\n",
        b"(1, 2)\n",
        b"X\xff\xff\xff\xffq\0 ",
        b"(" * 5000,
        b"c" * 5000,
        b"(" * 1023 + b"U\xff",
        b"\x80\x06}q\0.",
        b"\x80\x02\0\0\0\0\0\0",
    ],
    ids=range(9),
)
def test_other_bytes_are_no_pickle(tnio, content):
    assert "not in a known format" in refusal(tnio, content, "state.pkl")


@pytest.mark.parametrize(
    ("name", "kind", "way_out"),
    [
        ("sites.pt", "a PyTorch file", "torch.load"),
        ("legacy.pt", "a PyTorch file", "torch.load"),
        ("v7.mat", "a MATLAB file", "scipy.io.loadmat"),
        ("v73.mat", "a MATLAB 7.3 file", "hdf5storage.loadmat"),
        ("sites.jld2", "a Julia JLD2 or JLD file", "npzwrite"),
    ],
)
def test_files_of_other_tools(tnio, name, kind, way_out):
    content = (DATA / "foreign" / name).read_bytes()
    for message in refusal(tnio, content), tnio.refuses("info", "-", input=content):
        assert f": it is {kind}; " in message and way_out in message and "-i as=mps" in message
    assert kind in refusal(tnio, content[:100])


def test_objects_and_a_named_format_go_first(tnio):
    tnio("convert", STATE, "state.h5")
    with h5py.File("state.h5") as state, h5py.File("both", "w", userblock_size=512) as file:
        state.copy("/", file, "psi")
    with open("both", "r+b") as file:
        file.write(b"Julia data file (HDF5), version 0.1.3")
    assert tnio.info("both")["format"] == "hdf5"
    with h5py.File("both", "a") as file:
        del file["psi"]
        file["numbers"] = np.eye(40)
    assert "JLD" in tnio.refuses("info", "both")
    assert "JLD" not in tnio.run("info", "both", "-i", "format=hdf5").stderr.decode()


@pytest.mark.parametrize(
    "suffix", ["pkl", "PKL", "pklz", "Pickle", "mat", "jld2", "jld", "pt", "pth"]
)
def test_nothing_is_written_under_their_suffixes(tnio, suffix):
    for options in [], ["--to", "hdf5", "--overwrite"]:
        message = tnio.refuses("convert", STATE, f"out.{suffix}", *options)
        assert f".{suffix} is the suffix of a" in message and "such as .tnio" in message
    assert os.listdir() == []


def test_a_state_that_has_such_a_suffix_still_loads(tnio):
    tnio("convert", STATE, "out.pkl.tnio")
    shutil.move("out.pkl.tnio", "out.pkl")
    assert tnio.info("out.pkl")["format"] == "cbor"
