"""YASTN's HDF5 files, read and written without tnio."""

import ast
import gzip
from functools import reduce
from pathlib import Path

import numpy as np

from tests.support.paths import DATA


def unpack(name, target="in.h5"):
    """A file of tests/data, such as "yastn/product_L5"."""
    Path(target).write_bytes(gzip.decompress((DATA / f"{name}.h5.gz").read_bytes()))
    return target


def read_blocks(group):
    """By the charges of each leg. It asserts what YASTN does when it loads a tensor."""
    rank, width = len(group["s"]), len(group["n"])
    rows = [tuple(row) for row in group["ts"][()].astype(int).tolist()]
    assert rows == sorted(set(rows))
    assert [history[2][0] for history in ast.literal_eval(*group["hfs"])] == list(group["s"])
    assert sum(tree[0] for tree in ast.literal_eval(*group["mfs"])) == rank
    numbers, blocks = group["matrix"][()], {}
    for row, shape in zip(rows, group["Ds"][()].astype(int), strict=True):
        block, numbers = np.split(numbers, [np.prod(shape)])
        blocks[tuple(row[i * width : (i + 1) * width] for i in range(rank))] = block.reshape(shape)
    assert numbers.size == 0
    return blocks


def read_chain(group):
    """The full array, with all outputs before all inputs, and the charges of each output."""
    sites = [read_blocks(group[f"A/{i}"]) for i in range(group["N"][()])]

    def sizes(*legs):
        pairs = {(key[axis], a.shape[axis]) for site, axis in legs for key, a in site.items()}
        return [charge for charge, size in sorted(pairs) for _ in range(size)]

    is_operator = group["nr_phys"][()] == 2
    arrays, charges = [], []
    for site, before, after in zip(sites, [{}, *sites], [*sites[1:], {}], strict=False):
        legs = [sizes((site, 0), (before, 2)), sizes((site, 1)), sizes((site, 2), (after, 0))]
        legs += [sizes((site, 3))] if is_operator else []
        array = np.zeros([len(leg) for leg in legs], complex)
        for key, block in site.items():
            starts = [leg.index(charge) for leg, charge in zip(legs, key, strict=True)]
            array[tuple(map(slice, starts, np.add(starts, block.shape)))] = block
        arrays.append(np.moveaxis(array, 2, -1))
        charges.append(np.array(legs[1], int))
    return group["factor"][()] * contract(arrays), charges


def contract(sites):
    full = reduce(lambda state, site: np.tensordot(state, site, 1), sites)[0, ..., 0]
    axes = range(full.ndim)
    return full.transpose([*axes[::2], *axes[1::2]]) if sites[0].ndim == 4 else full


def write_tensor(group, signatures, flux, blocks, **options):
    """`blocks` maps a flat row of charges to an array."""
    group["isdiag"] = [0]
    group.create_group(f"mfs/{((1,),) * len(signatures)}")
    group.create_group(f"hfs/{tuple(((1,), 'o', (s,), (), ()) for s in signatures)}")
    group["n"], group["s"] = flux, signatures
    group["ts"], group["Ds"] = list(blocks), [block.shape for block in blocks.values()]
    numbers = np.concatenate([block.ravel() for block in blocks.values()] or [[]])
    group.create_dataset("matrix", data=numbers, **options)


def write_state(group, sites):
    """`sites` has the blocks of each, with one charge."""
    group["N"], group["nr_phys"], group["factor"] = len(sites), 1, 1
    for index, blocks in enumerate(sites):
        write_tensor(group.create_group(f"A/{index}"), (-1, 1, 1), (0,), blocks)


def exported(tnio, path, *options):
    """The full array that tnio makes of a file's main object."""
    tnio("convert", path, "dense.npz", "--to", "dense", "--overwrite", *options)
    with np.load("dense.npz") as members:
        if "tensor" in members:
            return members["tensor"]
        return contract([members[f"site_{i}"] for i in range(len(members.files))])


def notes_of(tnio, *args):
    done = tnio.run(*args)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode().splitlines()
