"""The bundled Clebsch-Gordan coefficients are racah's, which tenet uses."""

import itertools

import numpy as np
import pytest
import racah

from tests.support.couplers import SU2, SUN, Coupler


def irreps(n, most_members):
    labels = itertools.product(range(8 if n == 2 else 4), repeat=n - 1)
    return [label for label in labels if racah.Irrep(list(label)).dim() <= most_members]


def from_racah(*labels):
    return np.asarray(racah.clebsch_gordan(*(racah.Irrep(list(label)) for label in labels)))


def test_the_fingerprint_is_racahs():
    assert f"sun=racah;{racah.sun_authority_fingerprint()}" == SUN


def assert_same(coupler, a, b, c):
    """Gives the number of copies."""
    theirs = from_racah(a, b, c)
    for copy in range(theirs.shape[3]):
        assert abs(coupler.dense(a, b, c, copy) - theirs[..., copy]).max() < 1e-12, (a, b, c, copy)
    return theirs.shape[3]


@pytest.mark.parametrize(("n", "most_pairs"), [(2, 40), (3, 64), (4, 64), (5, 100)])
def test_every_small_coupling(library, n, most_pairs):
    coupler = Coupler(library, f"tnio.sun({n})", SUN)
    count = 0
    for a, b in itertools.product(irreps(n, 8 if n == 2 else 24), repeat=2):
        if len(coupler.weights(a)) * len(coupler.weights(b)) <= most_pairs:
            count += sum(
                assert_same(coupler, a, b, c) for c, copy in coupler.fuse(a, b) if not copy
            )
    assert count > 50


@pytest.mark.parametrize(
    ("a", "b", "c", "copies"),
    [
        ((2, 2), (2, 2), (2, 2), 3),
        ((2, 1), (1, 2), (1, 1), 2),
        ((3, 2), (1, 1), (3, 2), 2),
        ((1, 1), (2, 3), (2, 3), 2),
        ((1, 0, 1), (1, 0, 1), (1, 0, 1), 2),
        ((1, 1, 1), (1, 0, 1), (1, 1, 1), 3),
        ((1, 0, 0, 1), (1, 0, 0, 1), (1, 0, 0, 1), 2),
    ],
)
def test_the_gauge_of_several_copies(library, a, b, c, copies):
    assert assert_same(Coupler(library, f"SU{len(a) + 1}", SUN), a, b, c) == copies


def test_spins(library):
    coupler = Coupler(library, "SU2", SU2)
    for a, b in itertools.product(irreps(2, 6), repeat=2):
        for c, _ in coupler.fuse(a, b):
            assert abs(coupler.dense(a, b, c) - from_racah(a, b, c)[..., 0]).max() < 1e-12
