"""Chains as people keep them: one plain array for each site."""

import numpy as np


def random_sites(bonds, physical=(2,), seed=0):
    """In the standard order of axes. `bonds` includes the edges."""
    random = np.random.default_rng(seed)
    return [
        random.normal(size=(left, *physical, right))
        for left, right in zip(bonds, bonds[1:], strict=False)
    ]


def product(sites):
    full = sites[0]
    for site in sites[1:]:
        full = np.tensordot(full, site, 1)
    return full


def exported(tnio, path, *options):
    """The arrays of the dense export."""
    tnio("convert", path, "dense.npz", "--to", "dense", "--overwrite", *options)
    with np.load("dense.npz") as arrays:
        return [arrays[name] for name in arrays.files]


def kinds(tnio, path, *options):
    return {entry["path"]: entry["kind"] for entry in tnio.info(path, *options)["objects"]}
