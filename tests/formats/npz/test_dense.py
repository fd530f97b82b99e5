"""`tnio convert --to dense`, judged by NumPy."""

import math
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

DTYPES = {"f32": "<f4", "f64": "<f8", "c64": "<c8", "c128": "<c16"}
EXPORT = ("convert", "in.tnio", "out.npz", "--to", "dense")


@pytest.fixture
def write(tnio, build):
    """Save in.tnio, and return the arrays that it holds."""

    def write(shape, kind="tensor", scalar="f64", order="C", sites=1):
        arguments = map(str, ("in.tnio", kind, scalar, order, sites, *shape))
        subprocess.run([build / "tests/bin/write_document", *arguments], check=True)
        numbers = np.arange(sites * math.prod(shape)) * (1 - 1j if scalar[0] == "c" else 1)
        rows = numbers.astype(DTYPES[scalar]).reshape(sites, math.prod(shape))
        return (row.reshape(shape, order=order) for row in rows)

    return write


def assert_exported(expected):
    subprocess.run(["unzip", "-tq", "out.npz"], check=True)
    with np.load("out.npz") as found:
        assert found.files == list(expected)
        for name, array in expected.items():
            assert found[name].flags.c_contiguous
            np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize("scalar", DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4), (3, 0), (300, 301)], ids=str)
def test_a_tensor_is_one_array(tnio, write, scalar, order, shape):
    (array,) = write(shape, scalar=scalar, order=order)
    tnio(*EXPORT, "--strict")
    assert_exported({"tensor": array})


@pytest.mark.parametrize(
    ("kind", "shape"), [("mps", (1, 3, 1)), ("mps", (4, 3, 4)), ("mpo", (1, 2, 3, 1))], ids=str
)
def test_a_chain_is_an_array_per_site(tnio, write, kind, shape):
    sites = write(shape, kind, order="F", sites=12)
    tnio(*EXPORT, "--strict")
    assert_exported({f"site_{i}": site for i, site in enumerate(sites)})


def test_more_sites_than_plain_zip_can_count(tnio, write):
    *_, last = write((1, 2, 1), "mps", sites=66000)
    tnio(*EXPORT)
    subprocess.run(["unzip", "-tq", "out.npz"], check=True)
    with np.load("out.npz") as found:
        assert len(found.files) == 66000
        np.testing.assert_array_equal(found["site_65999"], last)


def test_compression(tnio, write):
    (array,) = write((300, 301))
    tnio(*EXPORT, "-o", "compress=true")
    assert_exported({"tensor": array})
    assert Path("out.npz").stat().st_size < array.nbytes / 2


def test_the_numbers_are_aligned_for_mapping(tnio, write):
    (array,) = write((7, 9))
    tnio(*EXPORT)
    assert Path("out.npz").read_bytes().index(array.tobytes()) % 64 == 0


@pytest.mark.parametrize("compress", ["false", "true"])
def test_pipes_give_the_same_bytes(tnio, write, compress):
    write((30, 2, 30), "mps", sites=20)
    options = ("-o", f"compress={compress}")
    tnio(*EXPORT, *options)
    piped = tnio.run("convert", "-", "-", *EXPORT[3:], *options, input=Path("in.tnio").read_bytes())
    assert piped.returncode == 0, piped.stderr
    assert piped.stdout == Path("out.npz").read_bytes()


def test_a_damaged_input_leaves_no_output(tnio, write):
    write((300, 301))
    damaged = bytearray(Path("in.tnio").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("in.tnio").write_bytes(damaged)
    assert "checksum" in tnio.refuses(*EXPORT)
    assert [path.name for path in Path().iterdir()] == ["in.tnio"]


def test_ranks_that_numpy_cannot_load(tnio, write, monkeypatch):
    Path("config.yaml").write_text("limits: {max_rank: 100}")
    monkeypatch.setenv("TNIO_CONFIG", "config.yaml")
    write((1,) * 33)
    assert b"NumPy 2" in tnio.run(*EXPORT, "--strict").stderr
    assert zipfile.ZipFile("out.npz").namelist() == ["tensor.npy"]
    write((1,) * 65)
    assert "65 legs" in tnio.refuses(*EXPORT, "--config", "config.yaml")
