"""Loads files without tnio, asserting what the readers of C++ ITensor and ITensors.jl need."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from tests.formats.itensor.itensor_files import Index
from tests.support.paths import DATA

# Julia takes any pairs for ComplexF64.
ELEMENTS = {"<f8": "Float64", "<f4": "Float32", "<c8": "ComplexF32"}


def text(owner, name, charset):
    """C++ reads only strings of a fixed length, with their NUL, in one character set."""
    is_attribute = isinstance(owner, h5py.AttributeManager)
    stored = (owner.get_id(name) if is_attribute else owner[name].id).get_type()
    values = np.asarray(owner[name] if is_attribute else owner[name][()])
    assert not stored.is_variable_str() and stored.get_strpad() == h5py.h5t.STR_NULLTERM
    assert stored.get_cset() == {"ascii": h5py.h5t.CSET_ASCII, "utf8": h5py.h5t.CSET_UTF8}[charset]
    assert stored.get_size() == max(map(len, values.ravel())) + 1
    return np.char.decode(values, "utf-8").tolist()


def integers(group, name, rank=0, code="<i8"):
    assert (group[name].dtype.str, group[name].ndim) == (code, rank)
    return group[name][()].tolist()


def typed(group, kind):
    assert (text(group.attrs, "type", "utf8"), group.attrs["version"]) == (kind, 1)
    return group


def load_qn(group):
    typed(group, "QN")
    charset = "ascii" if all(name.isascii() for name in group["names"][()].tolist()) else "utf8"
    columns = text(group, "names", charset), integers(group, "vals", 1), integers(group, "mods", 1)
    slots = list(zip(*columns, strict=True))
    used = [slot for slot in slots if slot != ("", 0, 0)]
    assert len(slots) == 4 and all(modulus for _, _, modulus in used)
    assert [name for name, _, _ in used] == sorted({name for name, _, _ in used})
    assert all(abs(modulus) == 1 or 0 <= value < abs(modulus) for _, value, modulus in used)
    return used


def load_index(group):
    tags = typed(typed(group, "Index")["tags"], "TagSet")
    assert "plev" not in tags or integers(tags, "plev") == integers(group, "plev")
    space = integers(group, "dim")
    if text(group.attrs, "space_type", "ascii") == "QNBlocks":
        blocks = typed(group["space"], "QNBlocks")
        dims = integers(blocks, "dims", 1)
        assert (len(dims), sum(dims)) == (integers(blocks, "length"), space)
        space = [(load_qn(blocks[f"QN[{n}]"]), dim) for n, dim in enumerate(dims, 1)]
    identity = integers(group, "id", code="<u8")
    assert identity != 0
    return Index(
        identity, space, integers(group, "dir"), text(tags, "tags", "utf8"), integers(group, "plev")
    )


def block_flux(indices, key):
    totals = {}
    for index, sector in zip(indices, key, strict=True):
        for name, value, modulus in index.space[sector][0]:
            total = totals.get(name, 0) + index.dir * value
            totals[name] = total % abs(modulus) if abs(modulus) > 1 else total
    return {name: total for name, total in totals.items() if total}


@dataclass
class Tensor:
    indices: list
    array: np.ndarray
    flux: dict


def load_tensor(group):
    members = typed(typed(group, "ITensor")["inds"], "IndexSet")
    indices = [load_index(members[f"index_{n + 1}"]) for n in range(integers(members, "length"))]
    shape = [sum(index.dims) for index in indices]
    storage = group["storage"]
    data = storage["data"][()]
    if "__complex__" in storage["data"].attrs:
        assert (data.dtype.str, data.shape[1:]) == ("<f8", (2,))
        data, scalar = data.view(complex).ravel(), "ComplexF64"
    else:
        assert data.ndim == 1
        scalar = ELEMENTS[data.dtype.str]
    if not any(index.has_qns for index in indices):
        typed(storage, f"Dense{{{scalar}}}")
        return Tensor(indices, data.reshape(shape, order="F"), {})
    assert integers(typed(storage, f"BlockSparse{{{scalar}}}"), "ndims") == len(indices)
    records = np.reshape(integers(storage, "offsets", 1), (-1, len(indices) + 1)).tolist()
    assert records == sorted(records, key=lambda record: record[-2::-1])
    array, end, fluxes = np.zeros(shape, data.dtype), 0, []
    for *numbers, start in records:
        key = [number - 1 for number in numbers]
        block = array[tuple(index.span(at) for index, at in zip(indices, key, strict=True))]
        assert start == end
        end += block.size
        block[...] = data[start:end].reshape(block.shape, order="F")
        fluxes.append(block_flux(indices, key))
    assert end == data.size and all(flux == fluxes[0] for flux in fluxes)
    return Tensor(indices, array, fluxes[0] if fluxes else {})


@dataclass
class Chain:
    """Its sites have the axes ([left,] physical, [input,] [right])."""

    sites: list
    llim: int
    rlim: int

    @property
    def physical(self):
        return [site.indices[i > 0] for i, site in enumerate(self.sites)]

    @property
    def array(self):
        """The amplitudes, or the operator with its outputs first."""
        full = self.sites[0].array
        for left, right in zip(self.sites, self.sites[1:], strict=False):
            assert left.indices[-1].space == right.indices[0].space
            assert left.indices[-1].id == right.indices[0].id
            full = np.tensordot(full, right.array, 1)
        return full.transpose(np.arange(full.ndim).reshape(len(self.sites), -1).T.ravel())


def load(name, path="psi"):
    with h5py.File(name) as file:
        group = file[path]
        kind = text(group.attrs, "type", "utf8")
        if kind == "ITensor":
            return load_tensor(group)
        sites = [load_tensor(group[f"{kind}[{n + 1}]"]) for n in range(integers(group, "length"))]
        return Chain(sites, integers(typed(group, kind), "llim"), integers(group, "rlim"))


def loads_in_cpp(name):
    """False if C++ throws at the first index. Otherwise it must get everything right."""
    found = members(name)
    tags = {key: value for key, (_, _, value) in found.items() if key.endswith("tags/tags")}
    (loads,) = {key.removesuffix("tags") + "plev" in found for key in tags}
    if not loads:
        return False
    assert all(len(tag) <= 7 and not tag.isdigit() for each in tags.values() for tag in each)
    for key, (_, _, value) in found.items():
        if key.endswith("/names"):
            moduli = found[key.removesuffix("names") + "mods"][2]
            used = [name for name, modulus in zip(value, moduli, strict=True) if modulus]
            assert value[4 - len(used) :] == used and len({name[:7] for name in used}) == len(used)
            assert all(name and name.isascii() and b"," not in name for name in used)
        assert not key.endswith("storage@type") or value.endswith(b"64}")
    return True


def members(name, path="/"):
    """Every dataset and attribute below `path`, with its HDF5 type and value."""
    found = {}

    def add(key, stored, value):
        value = np.asarray(value)
        found[key] = stored.get_type().encode(), value.shape, value.tolist()

    def visit(key, node):
        for attribute, value in node.attrs.items():
            add(f"{key}@{attribute}", node.attrs.get_id(attribute), value)
        if key.endswith("tags/tags"):
            add(key, node.id, sorted(node[()].split(b",")))
        elif isinstance(node, h5py.Dataset):
            add(key, node.id, node[()])

    with h5py.File(name) as file:
        visit("", file[path])
        file[path].visititems(visit)
    return found


def save(tnio, source, *options, target="out.h5"):
    """Converts to itensor with these KEY=VALUE options, and returns the notes."""
    words = [word for option in options for word in ("-o", option)]
    done = tnio.run("convert", source, target, "--to", "itensor", *words)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


def source(name, target="in.h5"):
    if not name.endswith(".gz"):
        return DATA / name
    Path(target).write_bytes(gzip.decompress((DATA / name).read_bytes()))
    return target


def refusal(tnio, name, *options):
    message = tnio.refuses("convert", name, "refused.h5", "--to", "itensor", *options)
    assert not list(Path().glob("*refused*"))
    return message


def edited(tnio, source, edit):
    """A native copy whose description went through `edit`."""
    tnio("convert", source, "edited.npz")
    with np.load("edited.npz") as file:
        arrays = dict(file)
    root = json.loads(arrays["tnio.json"].item())
    edit(root)
    np.savez("edited.npz", **arrays | {"tnio.json": np.array(json.dumps(root).encode())})
    return "edited.npz"


def anonymous(tnio, source):
    """A native copy without ids and tags, as from another library."""

    def strip(root):
        for found in root["objects"]:
            for tensor in found.get("sites", [found]):
                for leg in tensor["legs"]:
                    del leg["attributes"]

    return edited(tnio, source, strip)
