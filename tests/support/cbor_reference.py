"""A reader and a writer of .tnio files that follow cbor.md and description.md in docs/formats,
and share no code with the library. They know the trivial symmetry, U(1), Z_n and products."""

import itertools
import math
import struct

import cbor2
import numpy as np
import xxhash

MAGIC = bytes.fromhex("89544e494f0d0a0a")
DTYPES = {"f32": "<f4", "f64": "<f8", "c64": "<c8", "c128": "<c16"}
U1 = {"id": "tnio.u1", "name": "U1", "width": 1, "abelian": True}


def word(number):
    return struct.pack("<Q", number)


def xxh3(data, seed=0):
    return xxhash.xxh3_64_intdigest(data, seed=seed)


def checksums(data, offset, chunk_size, header_checksum):
    return b"".join(
        word(xxh3(data[start : start + chunk_size], header_checksum ^ (offset + start)))
        for start in range(0, len(data), chunk_size)
    )


def fingerprint(blocks):
    h = 0
    for key, shape in blocks:
        for w in (*key, math.prod(shape)):
            h = ((h ^ w) * 0x9E3779B97F4A7C15 + 1) % 2**64
            h ^= h >> 32
    return f"{h:016x}"


def moduli(symmetry):
    """One for each integer of a label; 0 stands for U(1)."""
    if "factors" in symmetry:
        return [n for factor in symmetry["factors"] for n in moduli(factor)]
    return symmetry.get("params", [0]) if "id" in symmetry else []


def is_allowed(tensor, key, periods):
    for i, period in enumerate(periods):
        total = -tensor["flux"][i]
        for leg, sector in zip(tensor["legs"], key, strict=True):
            sign = 1 if (leg["direction"] == "out") != leg.get("dual", False) else -1
            total += sign * leg["labels"][sector * len(periods) + i]
        if total % period if period else total:
            return False
    return True


def list_blocks(tensor, symmetry):
    """The (key, shape) of each stored block."""
    dims = [leg["dims"] for leg in tensor["legs"]]
    if "keys" in tensor:
        keys = np.reshape(tensor["keys"], (tensor["blocks"], len(dims))).tolist()
    else:
        choices = itertools.product(*(range(len(sizes)) for sizes in dims))
        keys = [key for key in choices if is_allowed(tensor, key, moduli(symmetry))]
    return [(tuple(key), [d[k] for d, k in zip(dims, key, strict=True)]) for key in keys]


def list_tensors(manifest):
    """Each tensor's description, with all legs spelled out, and its symmetry."""
    for item in manifest["objects"]:
        if item["kind"] == "tensor":
            yield item, item["symmetry"]
        right = {}
        for site in item.get("sites", []):
            legs = [leg if "dims" in leg else right | leg for leg in site["legs"]]
            yield site | {"legs": legs}, item["symmetry"]
            last = legs[site["roles"].index("right") if "roles" in site else -1]
            right = {"labels": last.get("labels"), "dims": last["dims"]}
        for node in item.get("nodes", []):
            bare = [{"dims": [size]} for size in node.get("shape", [])]
            yield {"legs": bare} | node, item["symmetry"]
        for weights in item.get("weights", []):
            yield weights, weights.get("symmetry", item["symmetry"])


def split_blocks(tensor, symmetry, data):
    blocks = list_blocks(tensor, symmetry)
    assert (tensor["blocks"], tensor["layout"]) == (len(blocks), fingerprint(blocks))
    numbers = np.frombuffer(data, DTYPES[tensor["scalar"]])
    assert tensor["scalar_size"] == numbers.itemsize
    arrays = {}
    for key, shape in blocks:
        block, numbers = np.split(numbers, [math.prod(shape)])
        arrays[key] = block.reshape(shape, order={"row": "C", "column": "F"}[tensor["order"]])
    assert numbers.size == 0
    return arrays


def read(file):
    """The manifest, and a dictionary of arrays by block key for each tensor."""
    assert file[:8] == MAGIC
    end = 16 + int.from_bytes(file[8:16], "little")
    header_checksum = xxh3(file[:end])
    assert file[end : end + 8] == word(header_checksum)
    manifest = cbor2.loads(file[16:end])
    end += 8
    tensors = []
    for tensor, symmetry in list_tensors(manifest):
        offset = end + (-end % 64 if tensor["bytes"] else 0)
        assert not any(file[end:offset])
        data = file[offset : offset + tensor["bytes"]]
        words = checksums(data, offset, manifest["chunk_size"], header_checksum)
        end = offset + tensor["bytes"] + len(words)
        assert file[offset + len(data) : end] == words
        tensors.append(split_blocks(tensor, symmetry, data))
    assert end == len(file)
    return manifest, tensors


def write(manifest, packed=()):
    """A file with valid checksums, whatever the manifest (a tree, or its CBOR) claims."""
    encoded = manifest if isinstance(manifest, bytes) else cbor2.dumps(manifest)
    file = bytearray(MAGIC + word(len(encoded)) + encoded)
    header_checksum = xxh3(file)
    file += word(header_checksum)
    for data in filter(None, packed):
        file += bytes(-len(file) % 64)
        file += data + checksums(data, len(file), manifest["chunk_size"], header_checksum)
    return bytes(file)


def leg(direction, labels, dims):
    return {"direction": direction, "labels": list(labels), "dims": list(dims)}


def tensor(legs, path="/", order="row", keys=None):
    """The description of a U(1) tensor of f64."""
    item = {"path": path, "kind": "tensor", "symmetry": dict(U1), "scalar": "f64"}
    item |= {"scalar_size": 8, "order": order, "legs": legs, "flux": [0]}
    if keys is not None:
        item |= {"keys": [index for key in keys for index in key], "blocks": len(keys)}
    blocks = list_blocks(item, U1)
    size = 8 * sum(math.prod(shape) for _, shape in blocks)
    return item | {"blocks": len(blocks), "bytes": size, "layout": fingerprint(blocks)}


def matrix(labels=(0, 1), dims=(2, 3), **options):
    return tensor([leg("out", labels, dims), leg("in", labels, dims)], **options)


def document(*objects, chunk_size=65536):
    return {"version": 1, "objects": list(objects), "chunk_size": chunk_size}
