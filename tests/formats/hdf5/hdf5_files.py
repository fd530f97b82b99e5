"""Inputs and edits that the tests of the hdf5 format share."""

import json

import h5py
import numpy as np
import pytest
import xxhash

SITE = "objects/sites/4"

every_variant = pytest.mark.parametrize(
    "variant",
    [
        ("-o", f"layout={layout}", "-o", f"compress={compress}")
        for layout in ("packed", "blocks")
        for compress in ("false", "true")
    ],
    ids=lambda variant: "-".join(variant[1::2]),
)


def large_arrays():
    """Writes large.npz, whose tensors span several checksums and chunks."""
    random = np.random.default_rng(1)
    arrays = {
        "matrix": np.asfortranarray(random.normal(size=(301, 257))),
        "deep/vector": random.normal(size=20001) + 1j,
    }
    np.savez("large.npz", **arrays)
    return arrays


def replace(file, name, **dataset):
    del file[name]
    return file.create_dataset(name, **dataset)


def redescribe(path, change):
    """Applies `change` to the description, and gives that a checksum which fits."""
    with h5py.File(path, "r+") as file:
        description = json.loads(file["description"][()].tobytes())
        change(description)
        text = json.dumps(description).encode()
        dataset = replace(file, "description", data=np.frombuffer(text, "u1"))
        dataset.attrs["xxh3"] = np.uint64(xxhash.xxh3_64_intdigest(text))
