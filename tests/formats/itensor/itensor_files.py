"""Writes files laid out as ITensor's Julia and C++ libraries do, and reads tnio's answers."""

import itertools
import json
from dataclasses import dataclass, replace

import h5py
import numpy as np

JULIA_TYPES = {"f8": "Float64", "f4": "Float32", "c16": "ComplexF64", "c8": "ComplexF32"}
JULIA_TYPES |= {"i8": "Int64"}


@dataclass(frozen=True)
class Index:
    """`space` is a dimension, or a list of sectors: ([(name, value, modulus), ...], dimension)."""

    id: int
    space: object
    dir: int = 1
    tags: str = ""
    plev: int = 0

    @property
    def has_qns(self):
        return isinstance(self.space, list)

    @property
    def dims(self):
        return [dim for _, dim in self.space] if self.has_qns else [self.space]

    def dag(self):
        return replace(self, dir=-self.dir)

    def prime(self):
        return replace(self, plev=self.plev + 1)

    def span(self, sector):
        return slice(sum(self.dims[:sector]), sum(self.dims[: sector + 1]))


def u1(*sectors):
    return [([("Sz", value, 1)], dim) for value, dim in sectors]


def random_array(shape, code="f8", seed=0):
    parts = np.random.default_rng(seed).integers(1, 1000, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if code[0] == "c" else parts[0]).astype(code)


def allowed_blocks(indices, flux):
    """The keys whose charges add up to `flux`, a dict by name."""
    for key in itertools.product(*(range(len(index.dims)) for index in indices)):
        totals = {}
        for index, sector in zip(indices, key, strict=True):
            for name, value, modulus in set(index.space[sector][0]):
                total = totals.get(name, 0) + index.dir * value
                totals[name] = total % abs(modulus) if abs(modulus) > 1 else total
        if {name: total for name, total in totals.items() if total} == flux:
            yield key


class Writer(h5py.File):
    """`dialect` is "julia", "old" (Julia in 2020) or "c++"."""

    def __init__(self, path, dialect="julia"):
        super().__init__(path, "w")
        self.dialect = dialect

    def text(self, text):
        encoded = text.encode()
        size = max(len(encoded) + (self.dialect == "c++"), 1)
        return np.array(encoded, h5py.string_dtype("utf-8", size))

    def typed(self, path, kind, **members):
        group = self.require_group(path)
        group.attrs["type"], group.attrs["version"] = self.text(kind), 1
        group.update(members)
        return group

    def array(self, group, name, values):
        packs = self.dialect == "c++" and values.size and values.ndim
        layout = {"chunks": values.shape, "compression": "gzip"} if packs else {}
        return group.create_dataset(name, data=values, **layout)

    def qn(self, path, slots):
        names, values, moduli = zip(*(slots + [("", 0, 0)] * 4)[:4], strict=True)
        kind = "S8" if self.dialect == "c++" else h5py.string_dtype()
        self.typed(path, "QN", names=np.array(names, kind), vals=values, mods=moduli)

    def index(self, path, index):
        members = {"id": np.uint64(index.id), "dim": sum(index.dims), "plev": index.plev}
        group = self.typed(path, "Index", dir=index.dir, **members)
        self.typed(f"{path}/tags", "TagSet", tags=self.text(index.tags))
        if self.dialect != "old" or index.has_qns:
            group.attrs["space_type"] = self.text("QNBlocks" if index.has_qns else "Int")
        if index.has_qns:
            self.typed(f"{path}/space", "QNBlocks", length=len(index.dims), dims=index.dims)
            for number, (slots, _) in enumerate(index.space, 1):
                self.qn(f"{path}/space/QN[{number}]", slots)

    def index_set(self, path, indices):
        self.typed(path, "IndexSet", length=len(indices))
        for number, index in enumerate(indices, 1):
            self.index(f"{path}/index_{number}", index)

    def tensor(self, path, indices, kind, data=None):
        """In `kind`, T stands for the type of `data`. Returns the storage group."""
        self.typed(path, "ITensor")
        self.index_set(f"{path}/inds", indices)
        if data is not None:
            kind = kind.replace("T", JULIA_TYPES[data.dtype.str[1:]])
        if self.dialect == "old":
            kind = kind.replace("ComplexF64", "Complex{Float64}")
        storage = self.typed(f"{path}/{'store' if self.dialect == 'old' else 'storage'}", kind)
        if data is not None and data.dtype.kind == "c" and self.dialect == "c++":
            pairs = self.array(storage, "data", np.stack([data.real, data.imag], -1))
            pairs.attrs["__complex__"] = self.text("1")
        elif data is not None:
            self.array(storage, "data", data)
        return storage

    def dense(self, path, indices, code="f8", seed=0):
        array = random_array([index.space for index in indices], code, seed)
        self.tensor(path, indices, "Dense{T}", array.ravel("F"))
        return array

    def sparse(self, path, indices, keys, code="f8", gap=0):
        """Stores the blocks in the order of `keys`, and returns the dense array."""
        array = np.zeros([sum(index.dims) for index in indices], code)
        data, offsets = [], []
        for seed, key in enumerate(keys):
            place = tuple(index.span(sector) for index, sector in zip(indices, key, strict=True))
            array[place] = random_array(array[place].shape, code, seed)
            data += [-1] * gap
            offsets += [*(sector + 1 for sector in key), len(data)]
            data += list(array[place].ravel("F"))
        storage = self.tensor(path, indices, "BlockSparse{T}", np.array(data, code))
        storage["ndims"] = len(indices) if offsets or self.dialect != "c++" else 0
        self.array(storage, "offsets", np.array(offsets, "i8"))
        return array

    def filled(self, path, indices, array):
        """Stores `array`, or with QNs those of its blocks that are not zero."""
        if not indices[0].has_qns:
            self.tensor(path, indices, "Dense{T}", array.ravel("F"))
            return
        data, offsets = [], []
        for key in itertools.product(*(range(len(index.dims)) for index in indices)):
            block = array[tuple(index.span(at) for index, at in zip(indices, key, strict=True))]
            if block.any():
                offsets += [*(sector + 1 for sector in key), len(data)]
                data += list(block.ravel("F"))
        storage = self.tensor(path, indices, "BlockSparse{T}", np.array(data, array.dtype))
        storage.update(ndims=len(indices), offsets=np.array(offsets, "i8"))

    def chain(self, path, kind, length, llim=0, rlim=None):
        """Returns the paths of its sites."""
        self.typed(path, kind, length=length, llim=llim, rlim=length + 1 if rlim is None else rlim)
        return [f"{path}/{kind}[{number}]" for number in range(1, length + 1)]

    def dense_chain(self, path, kind, sites, **limits):
        paths = self.chain(path, kind, len(sites), **limits)
        return [self.dense(paths[i], site, seed=i) for i, site in enumerate(sites)]


def dense_form(tnio, source, *options):
    """A tensor, a state's amplitudes, or an operator with its outputs first."""
    tnio("convert", source, "dense.npz", "--to", "dense", *options)
    with np.load("dense.npz") as arrays:
        if "tensor" in arrays:
            return arrays["tensor"]
        full = np.ones(1)
        for i in range(len(arrays.files)):
            full = np.tensordot(full, arrays[f"site_{i}"], 1)
        axes = np.arange(full.ndim - 1).reshape(len(arrays.files), -1)
    return full[..., 0].transpose(axes.T.ravel())


def description(tnio, source, *options):
    """Everything but the numbers, as docs/formats/description.md has it."""
    tnio("convert", source, "described.npz", *options)
    with np.load("described.npz") as arrays:
        return json.loads(arrays["tnio.json"].item())
