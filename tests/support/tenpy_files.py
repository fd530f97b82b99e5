"""Unpacks and edits files that TeNPy wrote, and expands what tnio reads from them."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from tests.support import paths

DATA = paths.DATA / "tenpy"
ARRAY = "array_pipe_missing_blocks"
STATE = "ising_L7_parity_mixed_forms"
OPERATOR = "mpo_xxz_L5"
INFINITE = "xxz_infinite_v107"


def unpack(name):
    path = Path("in.h5")
    path.write_bytes(gzip.decompress((DATA / f"{name}.h5.gz").read_bytes()))
    return path


def expected(name):
    return json.loads((DATA / f"{name}.expect.json").read_text())


def expected_array(name):
    return np.load(DATA / f"{name}.expect.npy")


@contextmanager
def edited(name):
    """Unpacks the file as in.h5, and gives the group of its main object."""
    with h5py.File(unpack(name), "r+") as file:
        yield file[expected(name).get("object", "/")]


def replace(group, name, value):
    """Points the link at a new dataset, which leaves other links to the old one alone."""
    del group[name]
    group[name] = value
    if not isinstance(value, h5py.HLObject | h5py.ExternalLink):
        group[name].attrs["type"] = "array"


def set_none(group, name):
    replace(group, name, "None")
    group[name].attrs["type"] = "None"


def dense_members(tnio, path, where):
    tnio("convert", path, "dense.npz", "--to", "dense", "--object", where)
    with np.load("dense.npz") as members:
        return dict(members)


def full_array(tnio, path, where):
    """A tensor's array, or a finite chain's with each site's physical axes in turn."""
    members = dense_members(tnio, path, where)
    if "tensor" in members:
        return members["tensor"]
    full = members["site_0"]
    for i in range(1, len(members)):
        full = np.tensordot(full, members[f"site_{i}"], 1)
    assert full.shape[0] == full.shape[-1] == 1
    full = full[0, ..., 0]
    if members["site_0"].ndim == 4:
        return full.transpose([*range(0, full.ndim, 2), *range(1, full.ndim, 2)])
    return full


def assert_close(got, want):
    assert got.shape == want.shape
    assert np.abs(want).max() > 0
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-10 * np.abs(want).max())
