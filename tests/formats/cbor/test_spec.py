"""The library and an implementation of the written specification agree, in both directions."""

import struct
from pathlib import Path

import numpy as np
import pytest

from tests.support import cbor_reference as reference
from tests.support.cbor_reference import document, leg, tensor

LEGS = [leg("out", [1, -1, 0], [70, 2, 3]), leg("in", [0, 1], [5, 300])]


def numbers(item):
    return np.random.default_rng(item["bytes"]).normal(size=item["bytes"] // 8).tobytes()


@pytest.mark.parametrize("chunk_size", [64, 1000, 65536, 1048576])
def test_both_write_the_same_bytes(tnio, chunk_size):
    items = [
        tensor(LEGS, "/a"),
        tensor(LEGS, "/b", keys=[]),
        tensor(LEGS, "/c", "column", keys=[(2, 0)]),
    ]
    packed = [numbers(item) for item in items]
    Path("in.tnio").write_bytes(reference.write(document(*items, chunk_size=4096), packed))
    tnio("convert", "in.tnio", "out.tnio", "-o", f"chunk_size={chunk_size}")
    expected = reference.write(document(*items, chunk_size=chunk_size), packed)
    assert Path("out.tnio").read_bytes() == expected


def dense_site(description, blocks):
    edges = [np.cumsum([0, *item["dims"]]) for item in description["legs"]]
    site = np.zeros([edge[-1] for edge in edges], complex)
    for key, block in blocks.items():
        site[tuple(slice(e[k], e[k + 1]) for e, k in zip(edges, key, strict=True))] = block
    return site


def test_reads_real_states(tnio, data):
    answers = sorted((data / "ariadnetor").glob("*.expect.npy"))
    assert answers
    for answer in answers:
        tnio("convert", str(answer).replace(".expect.npy", ".mps"), "out.tnio")
        manifest, sites = reference.read(Path("out.tnio").read_bytes())
        state = np.ones(1)
        for (description, _), blocks in zip(reference.list_tensors(manifest), sites, strict=True):
            state = np.tensordot(state, dense_site(description, blocks), 1)
        np.testing.assert_allclose(state[..., 0], np.load(answer), atol=1e-12, err_msg=answer.name)


def test_a_pipe_needs_no_temporary_file(tnio):
    large = [leg("out", [0], [700]), leg("in", [0], [701])]
    items = [tensor(LEGS, "/a"), tensor(large, "/b"), tensor(LEGS, "/c", keys=[])]
    file = reference.write(document(*items, chunk_size=1000), map(numbers, items))
    options = {"input": file, "env": {"TMPDIR": "/nonexistent"}}
    tnio("verify", "-", **options)
    assert tnio.run("convert", "-", "-", "-o", "chunk_size=1000", **options).stdout == file


def test_a_nan_is_a_byte_string(tnio):
    nan = struct.pack("<Q", 0x7FF0000000000123)
    manifest = {"version": 1, "attributes": {"x": [nan, 0.5]}} | document()
    file = reference.write(manifest)
    assert tnio.run("convert", "-", "-", input=file).stdout == file


@pytest.mark.parametrize("missing", ["sector", "scalar"])
def test_verifies_without_a_plugin(tnio, missing):
    item = tensor(LEGS)
    if missing == "sector":
        item["symmetry"] |= {"id": "acme.charge", "name": "Acme"}
    else:
        item["scalar"] = "acme.posit"
    file = bytearray(reference.write(document(item), [numbers(item)]))
    for damage in (0, 1):
        file[-100] ^= damage
        Path("file.tnio").write_bytes(file)
        for name in ("file.tnio", "-"):
            if damage:
                assert "checksum" in tnio.refuses("verify", name, input=file)
            else:
                tnio("verify", name, input=file)


@pytest.mark.parametrize(
    "convert",
    [
        lambda file: file.replace(b"\n", b"\r\n"),
        lambda file: file.replace(b"\r\n", b"\n"),
        lambda file: file.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
    ],
)
def test_names_converted_line_endings(tnio, convert):
    Path("file.tnio").write_bytes(convert(reference.write(document())))
    assert "line endings" in tnio.refuses("info", "file.tnio")
