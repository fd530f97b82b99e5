"""No edit of a class changes what stored numbers stand for."""

import numpy as np
import pytest

import tnio
from tests.python.finite_groups import amplitudes, random_state, random_tensor, s3

pytestmark = pytest.mark.filterwarnings("error")
# Files hold it, so no release may change it.
GAUGE = "coefficients=e4f9a2b0ff45abbb"
BARE = dict.fromkeys(["coefficients", "subgroup", "weights"])


def register(**members):
    tnio.register_symmetry(type("S3", (s3(),), members))


def flipped(self, a, b, c):
    return s3().coefficients(self, a, b, c) * (-1 if (a, b, c) == (2, 2, 1) else 1)


def state():
    return random_state("S3", {2: 1}, {0: 2, 1: 2, 2: 2}, 4)


def test_the_gauge_follows_the_coefficients_alone():
    def noisy(self, *labels):
        return s3().coefficients(self, *labels) * (1 - 1e-12) - 1e-14

    for members in (
        {},
        {"subgroup": None, "weights": None},
        {"labels": [2]},
        {"coefficients": noisy},
    ):
        register(**members)
        assert tnio.Symmetry("S3 x U1").gauges == (GAUGE, None)
    register(coefficients=flipped)
    assert tnio.Symmetry("S3").gauges[0] not in (GAUGE, None)


@pytest.mark.parametrize("name", ["psi.tnio", "psi.npz", "psi.h5"])
def test_a_file_of_other_coefficients_loads_but_is_not_expanded(name):
    register()
    old = state()
    tnio.save(name, old)
    register(coefficients=flipped)
    loaded = tnio.load(name)
    assert loaded.symmetry.gauges == (GAUGE,) and loaded.norm() == pytest.approx(old.norm())
    for expand in loaded.to_dense, lambda: tnio.save("z2.tnio", loaded, symmetry="Z2"):
        with pytest.raises(tnio.GaugeError, match=f"{GAUGE}.*coefficients of python.S3 now have"):
            expand()
    with pytest.raises(tnio.GaugeError):
        tnio.overlap(state(), loaded)
    for members in {}, {"gauges": ["mine", GAUGE]}:
        register(**members)
        assert np.array_equal(amplitudes(tnio.load(name).to_dense()), amplitudes(old.to_dense()))


def test_objects_keep_their_coefficients():
    register()
    old = state()
    x = amplitudes(old.to_dense())
    register(coefficients=flipped)
    new = state()
    y = amplitudes(new.to_dense())
    assert np.array_equal(amplitudes(old.to_dense()), x) and not np.allclose(x, y)
    assert tnio.overlap(old, new).overlap == pytest.approx(np.vdot(x, y))
    register(**BARE)
    bare = state()
    assert np.array_equal(amplitudes(old.to_dense()), x)
    register()
    with pytest.raises(tnio.UnsupportedError, match="no plugin has coupling data"):
        bare.to_dense()


@pytest.mark.parametrize("members", [{}, {"gauges": ["mine"]}])
def test_files_from_before_the_coefficients_take_them(members):
    register(**BARE)
    tnio.save("psi.tnio", state())
    register(**members)
    assert np.array_equal(
        amplitudes(tnio.load("psi.tnio").to_dense()), amplitudes(state().to_dense())
    )
    with pytest.raises(tnio.GaugeError, match="no gauge was recorded.*load and save"):
        random_tensor([tnio.Leg(tnio.Symmetry("S3", gauges=[""]), {2: 1})] * 2).to_dense()


def test_each_choice_of_parameters_has_its_own_gauge():
    def gauges(phase):
        class Clock:
            is_complex = True

            def __init__(self, n):
                self.n = n

            def validate(self, a):
                return 0 <= a < self.n

            def dual(self, a):
                return -a % self.n

            def fuse(self, a, b):
                return [(a + b) % self.n]

            def coefficients(self, a, b, c):
                return np.full((1, 1, 1), phase if a == b == 19 else 1)

        tnio.register_symmetry(Clock, check=False)
        return tnio.Symmetry("Clock3 x Clock20").gauges

    plain, turned = gauges(1), gauges(1j)
    assert plain[0] == turned[0] and plain[1] != turned[1]


def test_an_imposed_symmetry_gets_the_gauge():
    register()
    tnio.save("z2.tnio", state(), symmetry=tnio.Symmetry("Z2"))
    tnio.convert("z2.tnio", "s3.tnio", symmetry=tnio.Symmetry("S3"))
    assert tnio.load("s3.tnio", expect_symmetry=tnio.Symmetry("S3")).symmetry.gauges == (GAUGE,)
    assert tnio.overlap("s3.tnio", state()).fidelity == pytest.approx(1)


def test_coefficients_that_raise_give_no_gauge():
    tnio.register_symmetry(type("S3", (s3(),), {"coefficients": lambda *_: 1 / 0}), check=False)
    with pytest.raises(tnio.PluginError, match="ZeroDivisionError"):
        tnio.Symmetry("S3")
