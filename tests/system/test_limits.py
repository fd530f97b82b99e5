"""Each limit refuses what is past it under a cap on memory and time, and can be moved. What users
really bring, ten times over, passes under such a cap too."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from tests.support.cbor_reference import document, leg, list_tensors, tensor, write
from tests.support.npz_archives import forge, raw_npy
from tests.support.paths import STATE

MIB = 1 << 20
# Loading libhdf5 and what it links takes most of this.
ROOMY = (5, 192 * MIB)


def save(*objects, **root):
    manifest = document(*objects) | root
    numbers = [bytes(part["bytes"]) for part, _ in list_tensors(manifest)]
    Path("file.tnio").write_bytes(write(manifest, numbers))
    return "file.tnio"


def limit(**values):
    Path("tnio.json").write_text(json.dumps({"limits": values}))
    return "--config", "tnio.json"


def square(labels, dim, **options):
    return tensor([leg(way, labels, [dim] * len(labels)) for way in ("out", "in")], **options)


def chain(sites, sectors, dim):
    bond = range(sectors), [dim] * sectors
    site = tensor([leg("out", *bond), leg("out", [0, 1], [1, 1]), leg("in", *bond)])
    return {"path": "/", "symmetry": site["symmetry"], "kind": "mps", "sites": [site] * sites}


def network(*nodes):
    """Tensors that share no edge."""
    edges = iter(range(10**9))
    wired = [
        node | {"name": str(i), "edges": [next(edges) for _ in node["legs"]]}
        for i, node in enumerate(nodes)
    ]
    outputs = list(range(next(edges)))
    item = {"path": "/", "symmetry": nodes[0]["symmetry"], "kind": "network", "nodes": wired}
    return item | {"!edges": list(map(str, outputs)), "outputs": outputs}


alone_or_as_a_node = pytest.mark.parametrize("wrap", [dict, network], ids=["alone", "node"])


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@alone_or_as_a_node
def test_rank(tnio, wrap):
    file = save(wrap(tensor([leg("out", [0], [1])] * 65)))
    assert "max_rank" in tnio.refuses("verify", file, capped=True)
    assert "ok" in tnio("verify", *limit(max_rank=65), file, capped=True)


def test_nesting(tnio):
    file = save(square([0], 1), attributes={"deep": nested(200)})
    assert "max_nesting" in tnio.refuses("verify", file, capped=True)
    assert "ok" in tnio("verify", *limit(max_nesting=210), file, capped=True)


@pytest.mark.parametrize("name", ["cbor", "npz", "hdf5", "ariadnetor", "tenet"])
def test_manifest_size(tnio, name):
    tnio("convert", save(chain(2, 600, 1)), "other", "--to", name)
    assert "ok" in tnio("verify", "other", capped=ROOMY)
    small = limit(max_manifest_bytes=1024)
    assert "max_manifest_bytes" in tnio.refuses("verify", *small, "other", capped=ROOMY)


@pytest.mark.parametrize(
    "name", ["cbor", "npz", "hdf5", "ariadnetor", "tenet", "tenpy", "itensor", "yastn"]
)
def test_block_count(tnio, name):
    source = STATE
    tnio("convert", source, "other", "--to", name)
    assert "max_blocks" in tnio.refuses("verify", *limit(max_blocks=9), "other", capped=ROOMY)
    assert "ok" in tnio("verify", *limit(max_blocks=10), "other", capped=ROOMY)


@pytest.mark.parametrize("name", ["cbor", "npz", "hdf5"])
def test_a_network_counts_in_every_native_format(tnio, name):
    tnio("convert", save(network(*[square(range(10), 1)] * 20)), "other", "--to", name)
    for key, value in ("max_manifest_bytes", 1024), ("max_blocks", 9), ("max_rank", 1):
        assert key in tnio.refuses("verify", *limit(**{key: value}), "other", capped=ROOMY)
    assert "ok" in tnio("verify", *limit(max_blocks=10), "other", capped=ROOMY)


@alone_or_as_a_node
def test_block_count_by_default(tnio, wrap):
    legs = [leg(way, [0] * 4097, [1] * 4097) for way in ("out", "in")]
    claim = square([0], 1) | {"legs": legs, "blocks": 4097**2, "bytes": 8 * 4097**2}
    with open("file.tnio", "wb") as file:
        file.write(write(document(wrap(claim))))
        file.truncate(2**29)
    assert "max_blocks" in tnio.refuses("verify", "file.tnio", capped=True)


@alone_or_as_a_node
def test_search_steps(tnio, wrap):
    # Sums of even charges modulo 2^40 are never odd, which no bound on their size can tell.
    item = tensor([leg("out", [0], [1])]) | {"flux": [41], "blocks": 0, "bytes": 0}
    item["symmetry"] |= {"id": "tnio.zn", "params": [2**40], "name": "Z"}
    item["legs"] = [leg("out", [0, 2 * 3**axis % 2**40], [1, 1]) for axis in range(60)]
    assert "max_search_steps" in tnio.refuses("verify", save(wrap(item)), capped=(5, 1024 * MIB))
    small = limit(max_search_steps=1000)
    assert "max_search_steps" in tnio.refuses("verify", *small, "file.tnio", capped=True)


@pytest.mark.parametrize(("name", "wrap"), [("dense", dict), ("tenet", dict), ("dense", network)])
def test_absent_blocks(tnio, name, wrap):
    legs = [leg(way, [0, 1], [1, 50_000]) for way in ("out", "in")]
    file = save(wrap(tensor(legs, keys=[(0, 0)])))
    assert "max_expanded_bytes" in tnio.refuses("convert", file, "big", "--to", name, capped=True)
    file = save(wrap(square([0, 1], 100, keys=[(0, 0)])))
    convert = "convert", file, "big", "--to", name
    assert "max_expanded_bytes" in tnio.refuses(*convert, *limit(max_expanded_bytes=1000))
    assert not Path("big").exists()
    tnio(*convert, capped=True)


@pytest.mark.parametrize("name", ["npz", "hdf5", "dense", "tenet"])
def test_decompression(tnio, name):
    tnio("convert", save(chain(4, 1, 500)), "zeros", "--to", name, "-o", "compress=true")
    small = limit(max_expanded_bytes=MIB)
    message = tnio.refuses("verify", *small, "zeros", capped=ROOMY)
    assert "zeros: its " in message and "max_expanded_bytes = 1048576" in message
    assert "ok" in tnio("verify", "zeros", capped=ROOMY)


def test_decompression_by_default(tnio):
    count = 18 << 10
    header = raw_npy(str({"descr": "<f8", "fortran_order": False, "shape": (count * MIB // 8,)}))
    packer = zlib.compressobj(9, wbits=-15)
    start = packer.compress(header) + packer.flush(zlib.Z_FULL_FLUSH)
    piece = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = start + piece * count + packer.flush()
    path = forge("bomb.npz", [("a.npy", stream, {"size": len(header) + count * MIB})])
    # The stream is deflated already, so only the two fields that say so are left to set.
    file = bytearray(Path(path).read_bytes())
    file[8] = file[file.rindex(b"PK\1\2") + 10] = 8
    Path(path).write_bytes(file)
    assert "max_expanded_bytes" in tnio.refuses("verify", path, capped=True)
    assert tnio.info(*limit(max_expanded_bytes=2**35), path)["objects"][0]["bytes"] == count * MIB


def test_real_numbers_pass_the_smallest_limit(tnio):
    np.savez_compressed("real.npz", np.random.default_rng(1).normal(size=100_000))
    assert "ok" in tnio("verify", *limit(max_expanded_bytes=0), "real.npz")


LARGE = {
    "2000 sites in 78,000 blocks": lambda: chain(2000, 20, 2),
    "2000 nodes": lambda: network(*[square([0, 1], 2)] * 2000),
    "a tensor of 250,000 blocks": lambda: square([0] * 500, 1),
    "more numbers than memory": lambda: chain(100, 4, 220),
}


@pytest.mark.parametrize("case", LARGE)
def test_ten_times_the_usual(tnio, case):
    source = save(LARGE[case]())
    for name in ("npz", "hdf5", "cbor"):
        tnio("convert", source, "copy", "--to", name, "-o", "sync=false", capped=ROOMY)
        assert tnio("diff", source, "copy", capped=ROOMY) == ""
    Path(source).unlink()
    Path("copy").unlink()
