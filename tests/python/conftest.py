"""Here `tnio` is the package, so the command goes by another name."""

import numpy as np
import pytest

import tnio as package


@pytest.fixture(autouse=True)
def command(tnio):
    yield tnio
    package.configure()


@pytest.fixture
def matrix():
    legs = [package.Leg("U1", {-1: 1, 1: 2}), package.Leg("U1", {-1: 1, 1: 3}, "in", name="b")]
    return package.Tensor(legs, {(1, 1): np.arange(6.0).reshape(2, 3), (0, 0): [[7.0]]})


@pytest.fixture
def heisenberg(data):
    return data / "ariadnetor" / "u1_f64_heisenberg_l10.mps"
