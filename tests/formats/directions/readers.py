"""Reads a finite Abelian MPS from each of the five libraries' formats, without tnio.

Each reader gives the full state, and for each site the charges of its states, one row each.
"""

import json
import struct
from functools import reduce
from itertools import product
from pathlib import Path

import cbor2
import h5py
import numpy as np

from tests.support.yastn_files import read_chain


def contract(sites):
    return reduce(lambda state, site: np.tensordot(state, site, 1), sites)[0, ..., 0]


def spans(dims):
    ends = np.cumsum(dims)
    return [slice(end - dim, end) for dim, end in zip(dims, ends, strict=True)]


def assemble(dims, blocks):
    """`dims` has the sector sizes of each axis, and `blocks` maps sector numbers to arrays."""
    array = np.zeros([sum(axis) for axis in dims], complex)
    for key, block in blocks.items():
        array[tuple(spans(axis)[k] for axis, k in zip(dims, key, strict=True))] = block
    return array


def shape_of(dims, key):
    return [axis[k] for axis, k in zip(dims, key, strict=True)]


def reduced(charges, is_z2):
    return np.where(is_z2, np.mod(charges, 2), charges)


def split_ariadnetor(path):
    """The manifest and the numbers."""
    content = Path(path).read_bytes()
    end = 16 + int.from_bytes(content[8:16], "little")
    return cbor2.loads(content[16:end]), content[end:]


def read_ariadnetor(path):
    def kinds(symmetry):
        if isinstance(symmetry, dict):
            return [kind for part in symmetry["Pair"] for kind in kinds(part)]
        return [symmetry]

    manifest, content = split_ariadnetor(path)
    at = 0
    dtype = {"F32": "f4", "F64": "f8", "C32": "c8", "C64": "c16"}[manifest["scalar_type"]]
    is_z2 = [kind == "Z2" for kind in kinds(manifest["sector_type"])]
    layout = "<" + "".join("B" if z2 else "i" for z2 in is_z2)
    sites, charges = [], []
    for site in manifest["sites"]:
        body = site["body"]["BlockSparse"]
        legs, flux = body["indices"], struct.unpack(layout, bytes(body["flux"]))
        dims = [[sector["dim"] for sector in leg["blocks"]] for leg in legs]
        counted = [
            (1 if leg["direction"] == "Out" else -1)
            * np.array([struct.unpack(layout, bytes(s["sector"])) for s in leg["blocks"]])
            for leg in legs
        ]
        blocks = {}
        for key in product(*(range(len(axis)) for axis in dims)):
            if (reduced(sum(shape_of(counted, key)), is_z2) == flux).all():
                shape = shape_of(dims, key)
                numbers = np.frombuffer(content, dtype, np.prod(shape), at)
                blocks[key] = numbers.reshape(shape, order="CF"[site["order"] == "ColumnMajor"])
                at += numbers.nbytes
        sites.append(assemble(dims, blocks))
        charges.append(np.repeat(reduced(counted[1], is_z2), dims[1], axis=0))
    return contract(sites), charges


def read_tenet(path):
    def flat(sector):
        return [n for part in sector for n in flat(part)] if isinstance(sector, list) else [sector]

    def kinds(provider):
        return [k for part in provider.get("factors", []) for k in kinds(part)] or [
            provider["kind"]
        ]

    sites, charges = [], []
    for file in sorted(Path(path).glob("*.npz")):
        with np.load(file) as members:
            legs = json.loads(str(members["header"]))["legs"]
            assert [leg["side"] for leg in legs] == ["out", "out", "in"]
            is_z2 = [kind == "Z2" for kind in kinds(legs[0]["space"]["provider"])]
            dims = [[dim for _, dim in leg["space"]["sectors"]] for leg in legs]
            labels = [np.array([flat(q) for q, _ in leg["space"]["sectors"]]) for leg in legs]
            left, physical, right = (
                reduced(-q if leg["dual"] else q, is_z2)
                for q, leg in zip(labels, legs, strict=True)
            )
            keys = [
                (a, p, b)
                for a, p, b in product(*(range(len(axis)) for axis in dims))
                if (reduced(left[a] + physical[p], is_z2) == right[b]).all()
            ]
            keys.sort(key=lambda key: (*left[key[0]], *physical[key[1]]))
            sites.append(assemble(dims, {key: members[f"b{i}"] for i, key in enumerate(keys)}))
        charges.append(np.repeat(physical, dims[1], axis=0))
    return contract(sites), charges


def items(group):
    return [group[str(i)] for i in range(group.attrs["len"])]


def tenpy_leg(leg):
    if "blockcharges" in leg:
        table = leg["blockcharges"][()]
        return table[:, 1] - table[:, 0], table[:, 2:]
    return np.diff(leg["slices"][()]), leg["charges"][()]


def read_tenpy(path):
    with h5py.File(path) as file:
        psi = file["psi"]
        forms = psi["canonical_form"]
        if isinstance(forms, h5py.Group):
            forms = [[power[()] for power in items(form)] for form in items(forms)]
        sites, charges = [], []
        for i, tensor in enumerate(items(psi["tensors"])):
            legs = items(tensor["legs"])
            dims, labels = zip(*map(tenpy_leg, legs), strict=True)
            keys = map(tuple, tensor["block_inds"][()])
            blocks = [block[()] for block in items(tensor["blocks"])]
            site = assemble(dims, dict(zip(keys, blocks, strict=True)))
            power = 1 - forms[i - 1][1] - forms[i][0] if i else 0
            sites.append(psi["singular_values"][str(i)][()][:, None, None] ** power * site)
            counted = reduced(legs[1].attrs["qconj"] * labels[1], psi["chinfo/U1_ZN"][()] == 2)
            charges.append(np.repeat(counted, dims[1], axis=0))
        return psi.attrs["norm"] * contract(sites), charges


def itensor_indices(site):
    return [site[f"inds/index_{n + 1}"] for n in range(site["inds/length"][()])]


def itensor_array(site):
    dims = [index["space/dims"][()] for index in itensor_indices(site)]
    data = site["storage/data"][()]
    data = data @ [1, 1j] if data.ndim == 2 else data
    blocks = {}
    for record in site["storage/offsets"][()].reshape(-1, len(dims) + 1):
        key = tuple(record[:-1] - 1)
        shape = shape_of(dims, key)
        blocks[key] = data[record[-1] :][: np.prod(shape)].reshape(shape, order="F")
    return assemble(dims, blocks)


def itensor_charges(index):
    """In the alphabetical order of their names."""
    dims = index["space/dims"][()]
    sectors = [index[f"space/QN[{n + 1}]"] for n in range(len(dims))]
    named = [
        {name: value for name, value in zip(qn["names"], qn["vals"], strict=True) if name}
        for qn in sectors
    ]
    names = sorted(set().union(*named))
    assert index["dir"][()] == 1
    return np.repeat([[qn.get(name, 0) for name in names] for qn in named], dims, axis=0)


def read_itensor(path):
    with h5py.File(path) as file:
        groups = [file[f"psi/MPS[{n + 1}]"] for n in range(file["psi/length"][()])]
        ids = [[index["id"][()] for index in itensor_indices(group)] for group in groups]
        sites, charges = [], []
        for group, before, own, after in zip(groups, [[], *ids], ids, [*ids[1:], []], strict=False):
            roles = [0 if key in before else 2 if key in after else 1 for key in own]
            site = itensor_array(group).transpose(np.argsort(roles))
            sites.append(np.expand_dims(site, [role for role in (0, 2) if role not in roles]))
            charges.append(itensor_charges(itensor_indices(group)[roles.index(1)]))
        return contract(sites), charges


def read_yastn(path):
    """With the charges that the source had, if YASTN's operators need others."""
    with h5py.File(path) as file:
        state, charges = read_chain(file["psi"])
        if file["psi"].attrs.get("tnio_site_charges") == "usual":
            is_parity = charges[0].shape[1] == 1
            charges = [1 - q if is_parity else q @ [[1, 1], [1, -1], [0, 0]] for q in charges]
        return state, charges


READERS = {
    "ariadnetor": read_ariadnetor,
    "tenet": read_tenet,
    "tenpy": read_tenpy,
    "itensor": read_itensor,
    "yastn": read_yastn,
}
