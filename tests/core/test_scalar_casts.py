"""`convert -o scalar=...` against NumPy's casts."""

from pathlib import Path

import numpy as np
import pytest


def dense_sites(tnio, source):
    tnio("convert", source, "dense.npz", "--to", "dense")
    with np.load("dense.npz") as members:
        return [members[name] for name in members.files]


@pytest.mark.parametrize(
    ("scalar", "dtype"), [("f16", "f2"), ("f32", "f4"), ("c64", "c8"), ("i32", "i4")]
)
def test_narrowing_needs_lossy_and_rounds_as_numpy_does(tnio, data, scalar, dtype):
    source = data / "ariadnetor" / "u1_f64_heisenberg_l10.mps"
    assert "--lossy" in tnio.refuses("convert", source, "cast.tnio", "-o", f"scalar={scalar}")
    assert not Path("cast.tnio").exists()
    tnio("convert", source, "cast.tnio", "-o", f"scalar={scalar}", "--lossy")
    assert tnio.info("cast.tnio")["objects"][0]["scalar"] == scalar
    for got, wide in zip(dense_sites(tnio, "cast.tnio"), dense_sites(tnio, source), strict=True):
        want = (np.rint(wide) if scalar == "i32" else wide).astype(dtype)
        assert got.dtype == want.dtype
        assert got.tobytes() == want.tobytes()


def test_widening_is_undone_bit_for_bit(tnio, data):
    source = data / "ariadnetor" / "dense_f32_row_left.mps"
    tnio("convert", source, "wide.tnio", "-o", "scalar=c128", "--strict")
    done = tnio.run("convert", "wide.tnio", "back.mps", "-o", "scalar=f32", "--lossy")
    assert "imaginary parts are dropped" in done.stderr.decode()
    assert Path("back.mps").read_bytes() == source.read_bytes()


def test_a_number_out_of_range_is_refused_even_with_lossy(tnio, data):
    source = data / "ariadnetor" / "dense_f64_nonfinite.mps"
    message = tnio.refuses("convert", source, "cast.tnio", "-o", "scalar=f16", "--lossy")
    assert "site 1" in message and "outside the range of f16" in message
    assert not list(Path().iterdir())
