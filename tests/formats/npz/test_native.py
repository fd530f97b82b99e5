"""The npz format, as NumPy sees it and as other programs leave it."""

import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.npz_archives import (
    HEADER,
    array_of,
    forge,
    header_of,
    members_of,
    npy,
    with_header,
    write_zip,
)


@pytest.fixture
def members(tnio, data):
    """The members of psi.npz, an MPS with many blocks."""
    tnio("convert", data / "ariadnetor" / "u1_f64_heisenberg_l10.mps", "psi.npz")
    return members_of("psi.npz")


def assert_same_as_psi(tnio, path):
    tnio("convert", "--strict", path, "again.npz")
    assert Path("again.npz").read_bytes() == Path("psi.npz").read_bytes()


@pytest.mark.parametrize("compress", ["false", "true"])
def test_numpy_reads_both_layouts(tnio, members, compress):
    for layout in ("blocks", "packed"):
        options = ["-o", f"layout={layout}", "-o", f"compress={compress}"]
        tnio("convert", "psi.npz", f"{layout}.npz", *options)
        subprocess.run(["unzip", "-tq", f"{layout}.npz"], check=True)
    blocks, packed = np.load("blocks.npz"), np.load("packed.npz")
    sites = header_of(members)["objects"][0]["sites"]
    assert len(blocks.files) == 1 + sum(site["blocks"] for site in sites)
    assert len(packed.files) == 1 + len(sites)
    for i, site in enumerate(sites):
        order = "C" if site["order"] == "row" else "F"
        parts = [blocks[f"t{i}/b{k}"].ravel(order) for k in range(site["blocks"])]
        assert np.array_equal(np.concatenate(parts), packed[f"t{i}/packed"])


def test_the_documented_snippet(tnio, members, root):
    page = (root / "docs/formats/npz.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert len(names["blocks"]) > 1
    norm = sum(np.sum(block**2) for block in names["blocks"])
    tnio("convert", "psi.npz", "dense.npz", "--to", "dense")
    assert norm == pytest.approx(np.sum(np.load("dense.npz")["site_0"] ** 2))


def test_a_type_without_a_numpy_code_is_raw_bytes(tnio):
    np.save("a.npy", np.array([1, -2], "f4"))
    tnio("convert", "a.npy", "a.npz", "-o", "scalar=bf16", "--lossy")
    block = np.load("a.npz")["t0/b0"]
    assert (block.dtype, block.tobytes()) == (np.dtype("V2"), b"\x80\x3f\x00\xc0")


def rewrite_arrays(members, change):
    return {
        name: content if name == HEADER else change(i, array_of(content))
        for i, (name, content) in enumerate(members.items())
    }


HABITS = {
    "reversed": lambda m: write_zip("x", dict(reversed(m.items()))),
    "deflated": lambda m: write_zip("x", m, zipfile.ZIP_DEFLATED),
    "comment": lambda m: write_zip("x", m, comment=b"PK\5\6" + bytes(60000)),
    "directories": lambda m: write_zip("x", {"t0/": b""} | m, zipfile.ZIP_DEFLATED),
    "zip64": lambda m: forge("x", [(name, content, {}) for name, content in m.items()]),
    "big-endian": lambda m: write_zip("x", rewrite_arrays(m, lambda _, a: npy(a.astype(">f8")))),
    "orders": lambda m: write_zip("x", rewrite_arrays(m, lambda i, a: npy(a.copy("CF"[i % 2])))),
    "versions": lambda m: write_zip("x", rewrite_arrays(m, lambda i, a: npy(a, (i % 3 + 1, 0)))),
}


@pytest.mark.parametrize("habit", HABITS)
def test_other_writers_habits(tnio, members, habit):
    assert_same_as_psi(tnio, HABITS[habit](members))


def test_saved_again_by_numpy(tnio, members):
    np.savez_compressed("x.npz", **np.load("psi.npz"))
    assert_same_as_psi(tnio, "x.npz")


@pytest.mark.parametrize("flags", [["-0"], ["-9"], ["-fz"], ["-fd"]])
def test_zipped_again(tnio, members, flags):
    subprocess.run(["unzip", "-q", "psi.npz", "-d", "tree"], check=True)
    subprocess.run(["zip", "-qr", *flags, "../x.zip", "."], cwd="tree", check=True)
    assert_same_as_psi(tnio, "x.zip")


def without(members, name):
    return {key: content for key, content in members.items() if key != name}


def with_block(members, change):
    return members | {"t1/b0.npy": npy(change(array_of(members["t1/b0.npy"])))}


def with_site(members, **changes):
    header = header_of(members)
    header["objects"][0]["sites"][0] |= changes
    return with_header(members, header)


FAULTS = {
    "t1/b0.npy is missing": lambda m: without(m, "t1/b0.npy"),
    f"{HEADER} is missing": lambda m: without(m, HEADER),
    "extra member notes.txt": lambda m: m | {"notes.txt": b"x"},
    "without the folder": lambda m: {f"psi/{name}": content for name, content in m.items()},
    "t1/b0.npy: it has the type i8 instead of f8": lambda m: with_block(m, lambda a: a.view("i8")),
    "t1/b0.npy: it has the shape": lambda m: with_block(m, np.ravel),
    "object array": lambda m: with_block(m, lambda a: a.astype(object)),
    "newer": lambda m: with_header(m, header_of(m) | {"version": 2, "layout": "new"}),
    "blocks or packed": lambda m: with_header(m, header_of(m) | {"layout": 3}),
    "too small": lambda m: with_site(m, bytes=1 << 40),
    "is missing": lambda m: with_site(m, blocks=1 << 20, bytes=1 << 23),
    f"member {HEADER}": lambda m: m | {HEADER: npy(b"{")},
    "one text": lambda m: m | {HEADER: npy([1.0])},
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(tnio, members, message):
    assert message in tnio.refuses("verify", write_zip("x", FAULTS[message](members)), capped=True)


def test_open_reads_no_block(tnio, members):
    write_zip("x", members | {"t1/b0.npy": bytes(len(members["t1/b0.npy"]))})
    assert tnio.info("x")["format"] == "npz"
    assert "t1/b0.npy" in tnio.refuses("verify", "x")


@pytest.mark.parametrize("layout", ["blocks", "packed"])
@pytest.mark.parametrize("known", [b'"tnio.u1"', b'"f64"'])
def test_a_missing_plugin_still_lists_and_verifies(tnio, members, layout, known):
    tnio("convert", "psi.npz", "x", "--to", "npz", "-o", f"layout={layout}")
    members = members_of("x")
    text = array_of(members[HEADER]).item()
    assert known in text
    write_zip("x", members | {HEADER: npy(text.replace(known, b'"acme.new"'))})
    assert tnio.info("x")["format"] == "npz"
    assert "checksums match" in tnio("verify", "x")
    assert "acme.new" in tnio.refuses("convert", "x", "y.npz")

    content = bytearray(Path("x").read_bytes())
    content[content.index(b"PK\1\2") - 1] ^= 1
    Path("x").write_bytes(content)
    assert "checksum" in tnio.refuses("verify", "x")
