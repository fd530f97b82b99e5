"""The hdf5 format as h5py sees it, and as h5repack leaves it."""

import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xxhash

from tests.formats.hdf5.hdf5_files import SITE, every_variant, large_arrays, replace
from tests.support.integers import integer_arrays
from tests.support.paths import STATE


def test_the_documented_snippet_gives_the_block_of_the_other_layout(tnio, root):
    tnio("convert", STATE, "psi.h5")
    tnio("convert", STATE, "blocks.h5", "-o", "layout=blocks")
    tnio("convert", STATE, "blocks.npz")
    names = {}
    page = (root / "docs/formats/hdf5.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert sum(extent > 1 for extent in names["block"].shape) == 2
    assert np.array_equal(names["block"], np.load("blocks.npz")["t4/b3"])
    with h5py.File("blocks.h5") as file:
        assert np.array_equal(names["block"], file[f"{SITE}/blocks/3"])


@every_variant
def test_h5py_reads_the_numbers(tnio, variant):
    arrays = large_arrays()
    tnio("convert", "large.npz", "a.h5", *variant)
    with h5py.File("a.h5") as file:
        for name, array in arrays.items():
            packed = "layout=packed" in variant
            dataset = file[f"objects/{name}/" + ("data" if packed else "blocks/0")]
            assert dataset.dtype == array.dtype
            assert np.array_equal(dataset, array.ravel("K") if packed else array)
            assert (dataset.compression == "gzip") == ("compress=true" in variant)


@every_variant
def test_integers_and_booleans_are_h5pys_own(tnio, variant):
    arrays = integer_arrays()
    arrays["odd"] = arrays["u1"].view("b1")
    np.savez("a.npz", **arrays)
    tnio("convert", "a.npz", "a.h5", *variant)
    tnio("diff", "a.npz", "a.h5")
    with h5py.File("a.h5") as file:
        for name, array in arrays.items():
            part = "data" if "layout=packed" in variant else "blocks/0"
            got = file[f"objects/{name}/{part}"][()]
            assert (got.dtype, got.tobytes()) == (array.dtype, array.tobytes())


def test_checksums_and_alignment_are_as_documented(tnio):
    large_arrays()
    tnio("convert", "large.npz", "a.h5")
    with h5py.File("a.h5") as file:
        base = xxhash.xxh3_64_intdigest(file["description"][()].tobytes())
        assert file["description"].attrs["xxh3"] == base
        data = file["objects/matrix/data"]
        assert data.id.get_offset() % 64 == 0
        packed = data[()].tobytes()
        assert file["objects/matrix/checksums"][()].tolist() == [
            xxhash.xxh3_64_intdigest(packed[at : at + 65536], (base + 2**40 + n) % 2**64)
            for n, at in enumerate(range(0, len(packed), 65536))
        ]


def test_a_type_without_a_numpy_code_is_raw_bytes(tnio):
    np.save("a.npy", np.array([1, -2], "f4"))
    tnio("convert", "a.npy", "a.h5", "-o", "scalar=bf16", "--lossy")
    with h5py.File("a.h5") as file:
        data = file["objects/data"][()]
    assert (data.dtype, data.tobytes()) == (np.dtype("V2"), b"\x80\x3f\x00\xc0")


@every_variant
def test_paths_may_be_the_formats_own_names(tnio, variant):
    names = ["description", "objects", "data/data", "sites/0", "blocks/0", "ψ é"]
    np.savez("a.npz", **{name: np.array(float(i)) for i, name in enumerate(names)})
    tnio("convert", "a.npz", "a.h5", *variant)
    tnio("diff", "a.npz", "a.h5")


@every_variant
def test_no_object_records_a_time(tnio, variant):
    tnio("convert", STATE, "a.h5", "-o", "group=/a/b", *variant)
    with h5py.File("a.h5") as file:
        names = ["/"]
        file.visit(names.append)
        assert {h5py.h5g.get_objinfo(file.id, name.encode()).mtime for name in names} == {0}


@every_variant
@pytest.mark.parametrize(
    "how", [["-f", "SHUF", "-f", "GZIP=6"], ["-l", "CHUNK=7", "-f", "GZIP=1"], ["-l", "CONTI"]]
)
def test_repacking_changes_no_answer(tnio, variant, how):
    large_arrays()
    for source in (STATE, "large.npz"):
        tnio("convert", source, "a.h5", *variant)
        subprocess.run(["h5repack", "-m", "1", *how, "a.h5", "b.h5"], check=True)
        tnio("convert", "b.h5", "c.h5", *variant)
        assert Path("c.h5").read_bytes() == Path("a.h5").read_bytes()


def test_big_endian_numbers_are_the_same_numbers(tnio):
    large_arrays()
    tnio("convert", "large.npz", "a.h5")
    with h5py.File("a.h5", "r+") as file:
        for name in ("matrix/data", "matrix/keys", "matrix/checksums", "deep/vector/data"):
            data = file["objects"][name][()]
            replace(file["objects"], name, data=data.astype(data.dtype.newbyteorder(">")))
    tnio("diff", "large.npz", "a.h5")


@pytest.mark.parametrize(("layout", "numbers"), [("packed", "data"), ("blocks", "blocks/1")])
@pytest.mark.parametrize("missing", ["u1.so", "ieee.so"])
def test_it_lists_and_verifies_without_a_plugin(tnio, build, missing, layout, numbers):
    tnio("convert", STATE, "a.h5", "-o", f"layout={layout}")
    shutil.copytree(build / "lib", "lib", ignore=shutil.ignore_patterns(missing + "*"))
    # A copy of the command uses the libraries beside it.
    Path("bin").mkdir()
    tnio.binary = shutil.copy(tnio.binary, "bin")
    assert "plugin" in tnio.refuses("convert", "a.h5", "b.h5")
    assert tnio.info("a.h5")["objects"][0]["num_blocks"] == 60
    tnio("verify", "a.h5")
    with h5py.File("a.h5", "r+") as file:
        file[SITE][numbers][0] += 1
    assert "checksum" in tnio.refuses("verify", "a.h5")
