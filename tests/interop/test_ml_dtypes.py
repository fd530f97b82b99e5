"""The Python package with the arrays of ml_dtypes."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import tnio as package

EVERY = np.arange(1 << 16, dtype="u2").reshape(256, 256).view(ml_dtypes.bfloat16)
SOME = np.array([[1.5, -3e38]], ml_dtypes.bfloat16)


@pytest.mark.parametrize("name", ["a.tnio", "a.npz", "a.h5"])
@pytest.mark.parametrize("given", [EVERY, EVERY.T, EVERY[::2, ::3], EVERY[63, 128]])
def test_bfloat16_keeps_every_bit(name, given):
    package.save(name, given)
    loaded = package.load(name)
    assert (loaded.scalar, loaded.dtype) == ("bf16", "V2")
    assert np.array_equal(loaded.to_dense().view("u2"), np.asarray(given).view("u2"))


def test_bfloat16_is_lent():
    assert np.shares_memory(package.adopt(EVERY).blocks[0, 0], EVERY)


def test_both_libraries_mean_the_same_numbers():
    package.save("a.tnio", EVERY, scalar="f32")
    assert np.array_equal(package.load("a.tnio").to_dense(), EVERY.astype("f4"), equal_nan=True)


@pytest.mark.parametrize(("other", "scalar"), [("i1", "bf16"), ("u2", "f32"), ("f8", "f64")])
def test_blocks_of_other_types_beside_it_stay_numbers(other, scalar):
    legs = [package.Leg("U1", {0: 1, 1: 1}, direction) for direction in ("out", "in")]
    mixed = package.Tensor(legs, {(0, 0): SOME[:, :1], (1, 1): np.full((1, 1), 7, other)})
    assert mixed.scalar == scalar
    package.save("a.tnio", mixed, scalar="f64")
    assert package.load("a.tnio").to_dense().tolist() == [[1.5, 0], [0, 7]]


def test_a_named_type_must_hold_it():
    assert np.array_equal(package.Tensor.from_dense(SOME, scalar="f32").to_dense(), SOME)
    for scalar in "f16", "u16":
        with pytest.raises(package.ArgumentError, match="cannot hold every bfloat16"):
            package.Tensor.from_dense(SOME, scalar=scalar)


@pytest.mark.parametrize("name", ["float8_e5m2", "float8_e4m3fn", "int4", "complex32"])
def test_its_other_types_are_refused(name):
    with pytest.raises(package.UnsupportedError, match=name):
        package.adopt(np.zeros(2, getattr(ml_dtypes, name)))


def test_the_package_does_not_import_it():
    script = "import sys, tnio; tnio.adopt(b'x'); assert 'ml_dtypes' not in sys.modules"
    subprocess.run([sys.executable, "-B", "-c", script], check=True)
