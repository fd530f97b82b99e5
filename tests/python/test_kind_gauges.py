"""No edit of a class changes what stored numbers stand for."""

import copy

import numpy as np
import pytest

import tnio
from tests.python.finite_groups import amplitudes, random_state, random_tensor, s3
from tests.support.imposing import Circle

pytestmark = pytest.mark.filterwarnings("error")
# Files hold it, so no release may change it.
GAUGE = "coefficients=e4f9a2b0ff45abbb"
ADVICE = r'add the line gauges = \["v1"\] to the class'
BARE = dict.fromkeys(["coefficients", "subgroup", "weights"])


def register(check=True, **members):
    tnio.register_symmetry(type("S3", (s3(),), members), check=check)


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


@pytest.mark.parametrize("name", ["psi.tnio", "psi.npz", "psi.h5"])
@pytest.mark.parametrize("members, gauge", [({}, GAUGE), ({"gauges": ["mine"]}, "mine")])
def test_a_file_from_before_the_coefficients_is_expanded_only_if_declared(name, members, gauge):
    register(**BARE)
    tnio.save(name, state())
    register(**members)
    tnio.convert(name, "copy.tnio")
    for loaded in tnio.load(name), tnio.load("copy.tnio"), copy.deepcopy(tnio.load(name)):
        assert repr(loaded.symmetry) == "Symmetry('S3', gauges=[''])"
        assert loaded.norm() == pytest.approx(state().norm())
        with pytest.raises(tnio.GaugeError, match=f'no gauge was.*gauge.S3 set to "{gauge}"'):
            loaded.to_dense()
    with pytest.raises(tnio.GaugeError, match="mistyped"):
        tnio.load(name, gauges={"S3": "mistyped"})
    with pytest.warns(tnio.Note, match="take the declared one"):
        tnio.save(name, tnio.load(name, gauges={"S3": tnio.Symmetry("S3").gauges[0]}))
    assert tnio.load(name).symmetry == tnio.Symmetry("S3")
    assert np.array_equal(amplitudes(tnio.load(name).to_dense()), amplitudes(state().to_dense()))


def test_a_declared_gauge_replaces_no_recorded_one():
    register()
    tnio.save("psi.tnio", state())
    assert tnio.load("psi.tnio", gauges={"S3": GAUGE}).symmetry.gauges == (GAUGE,)
    register(coefficients=flipped)
    with pytest.raises(tnio.GaugeError, match="the reader declares"):
        tnio.load("psi.tnio", gauges={"S3": tnio.Symmetry("S3").gauges[0]})


class Clock:
    is_complex, turned = True, None

    def __init__(self, n):
        self.n = n

    def validate(self, a):
        return 0 <= a < self.n

    def dual(self, a):
        return -a % self.n

    def fuse(self, a, b):
        return [(a + b) % self.n]

    def coefficients(self, a, b, c):
        return np.full((1, 1, 1), 1j if a == b == self.turned else 1)


def register_clock(**members):
    tnio.register_symmetry(type("Clock", (Clock,), members), check=False)


def test_each_choice_of_parameters_has_a_gauge_of_all_its_sectors():
    def gauges(turned):
        register_clock(turned=turned)
        return tnio.Symmetry("Clock3 x Clock41").gauges

    plain, turned = gauges(None), gauges(40)
    assert plain[0] == turned[0] and plain[1] != turned[1]
    with pytest.raises(tnio.PluginError, match=ADVICE):
        tnio.Symmetry("Clock129")


def test_each_factor_is_declared_by_its_name():
    def vertex():
        return random_tensor([tnio.Leg("Clock2 x Clock3", {(0, 1): 2})] * 3)

    register_clock(coefficients=None)
    tnio.save("t.tnio", vertex())
    register_clock()
    group = tnio.Symmetry("Clock2 x Clock3")
    with pytest.warns(tnio.Note, match="take the declared one"):
        loaded = tnio.load("t.tnio", gauges={"Clock2": group.gauges[0], "Clock3": group.gauges[1]})
    assert loaded.symmetry == group and np.array_equal(loaded.to_dense(), vertex().to_dense())


def test_a_group_that_no_hash_covers_must_name_its_gauge():
    with pytest.raises(tnio.PluginError, match=ADVICE):
        tnio.register_symmetry(type("O2", (Circle,), {"gauges": None}))
    register(dimension=lambda self, a: 100 if a == 2 else 1, check=False)
    with pytest.raises(tnio.PluginError, match=ADVICE):
        tnio.Symmetry("S3")
    tnio.register_symmetry(type("O2", (Circle,), {}))
    assert tnio.Symmetry("O2").gauges == ("v1",)


def test_a_label_that_the_hash_missed_is_not_expanded():
    far = 1 << 19

    class Apart:
        def validate(self, a):
            return a in (0, 1, far, far + 1)

        def dual(self, a):
            return a

        def fuse(self, a, b):
            return [a ^ b]

        def coefficients(self, a, b, c):
            return np.ones((1, 1, 1))

    def vertex():
        return random_tensor([tnio.Leg("Apart", {label: 1}) for label in (1, far, far + 1)])

    tnio.register_symmetry(Apart, check=False)
    with pytest.raises(tnio.PluginError, match=f"{ADVICE}.*list 52428. in `labels`"):
        vertex().to_dense()
    Apart.labels = [far]
    tnio.register_symmetry(Apart)
    assert vertex().to_dense().any()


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
