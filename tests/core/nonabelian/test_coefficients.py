"""The bundled coupling data, against exact arithmetic and the generators of the group."""

import functools
import itertools
import math
import random
from fractions import Fraction
from math import comb

import numpy as np
import pytest

from tests.interop.libtnio import Library
from tests.support.couplers import SU2, SUN, Coupler


@pytest.fixture
def library(build):
    opened = Library(build)
    yield opened
    opened.close()


def exact(a, b, c, i, k):
    """Racah's sum in integers, for twice the spins and the members i of a and k of b."""
    n = (a + b - c) // 2
    terms = range(max(0, n - k, i - a + n), min(n, i, b - k) + 1)
    total = sum((-1) ** z * comb(n, z) * comb(a - n, i - z) * comb(b - n, b - k - z) for z in terms)
    below = comb(a + b - n + 1, n) * comb(a, i) * comb(b, k) * comb(c, i + k - n)
    size = math.sqrt(Fraction(total**2 * comb(a, n) * comb(b, n), below))
    return size if total > 0 else -size


def pairs_of(a, b, c):
    n = (a + b - c) // 2
    return [(i, k) for i in range(a + 1) for k in range(max(0, n - i), min(b, n + c - i) + 1)]


def test_small_spins_are_exact_and_have_no_false_entries(library):
    coupler = Coupler(library, "SU2", SU2)
    assert exact(1, 1, 0, 0, 1) == pytest.approx(0.5**0.5)
    for a, b in itertools.product(range(11), repeat=2):
        assert coupler.weights([a]).ravel().tolist() == list(range(a, -a - 1, -2))
        for (c,), _ in coupler.fuse([a], [b]):
            n = (a + b - c) // 2
            wanted = [(i, k, i + k - n, exact(a, b, c, i, k), 0) for i, k in pairs_of(a, b, c)]
            found = coupler.sparse([a], [b], [c]).tolist()
            np.testing.assert_allclose(found, [x for x in wanted if x[3]], rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    ("triples", "samples"),
    [
        ([(100, 100, c) for c in range(0, 201, 2)], 60),
        ([(a, 100, c) for a in (1, 2, 37, 99) for c in range(100 - a, 101 + a, 2)], 20),
        ([(600, 600, 600), (1000, 1000, 2), (500, 500, 1000), (5000, 3, 4999)], 60),
    ],
)
def test_large_spins(library, triples, samples):
    coupler = Coupler(library, "SU2", SU2)
    for a, b, c in triples:
        items = coupler.sparse([a], [b], [c])
        assert abs(np.bincount(items["c"], items["real"] ** 2) - 1).max() < 1e-14
        for i, k, _, value, _ in (
            items[x].tolist() for x in random.Random(c).choices(range(len(items)), k=samples)
        ):
            assert abs(value - exact(a, b, c, i, k)) < 1e-14


@pytest.mark.parametrize(("a", "b", "c", "member"), [(528, 275, 275, 12), (460, 818, 460, 405)])
def test_a_true_zero_inside_a_steep_recursion(library, a, b, c, member):
    coupler = Coupler(library, "SU2", SU2)
    items, above = (coupler.sparse([a], [b], [total]) for total in (c, c + 2))
    own = items[items["c"] == member]
    found, n = dict(zip(own["a"].tolist(), own["real"], strict=True)), (a + b - c) // 2 + member
    for i in range(max(0, n - b), min(a, n) + 1):
        assert abs(found.get(i, 0) - exact(a, b, c, i, n - i)) < 1e-14
    others = np.zeros((a + 1, b + 1))
    others[above["a"], above["b"]] = above["real"]
    assert (
        abs(np.bincount(items["c"], items["real"] * others[items["a"], items["b"]])).max() < 1e-14
    )


def test_sun_of_two_has_the_arrays_of_spins_and_counts_upwards(library):
    spins, sun = Coupler(library, "SU2", SU2), Coupler(library, "tnio.sun(2)", SUN)
    assert np.array_equal(spins.sparse([100], [99], [61]), sun.sparse([100], [99], [61]))
    assert sun.weights([2]).ravel().tolist() == [-2, 0, 2]


@functools.cache
def patterns(label):
    def below(row):
        choices = (range(low, high + 1) for high, low in itertools.pairwise(row))
        rests = (rest for under in itertools.product(*choices) for rest in below(under))
        return [(row, *rest) for rest in rests] if len(row) > 1 else [(row,)]

    return below(tuple(sum(label[i:]) for i in range(len(label) + 1)))


@functools.cache
def raising(label, root):
    """The rows, columns and values of Gelfand and Tsetlin's matrix."""
    index = {pattern: i for i, pattern in enumerate(patterns(label))}
    level, found = len(label) - root, []
    for pattern, column in index.items():
        rows = [[m - i for i, m in enumerate(row)] for row in (*pattern, ())[level - 1 : level + 2]]
        for at, x in enumerate(rows[1]):
            row = tuple(m + (i == at) for i, m in enumerate(pattern[level]))
            if (target := index.get((*pattern[:level], row, *pattern[level + 1 :]))) is not None:
                above = math.prod(y - x for y in rows[0]) * math.prod(y - x - 1 for y in rows[2])
                beside = math.prod((y - x) * (y - x - 1) for y in rows[1] if y != x)
                found.append((target, column, math.sqrt(-above / beside)))
    rows, columns, values = np.reshape(found, (-1, 3)).T
    return rows.astype(int), columns.astype(int), values


def times(matrix, vector):
    rows, columns, values = matrix
    return np.bincount(rows, values * vector[columns], len(vector))


def assert_intertwines(coupler, labels, copy):
    """C(x, y, z) does not change under any generator, for random vectors x, y and z."""
    items = coupler.sparse(*labels, copy)
    assert abs(np.bincount(items["c"], items["real"] ** 2) - 1).max() < 1e-12
    x, y, z = (np.random.default_rng(i).normal(size=len(patterns(s))) for i, s in enumerate(labels))

    def form(x, y, z):
        return items["real"] @ (x[items["a"]] * y[items["b"]] * z[items["c"]])

    for root in range(len(labels[0])):
        up = [raising(label, root) for label in labels]
        down = [(columns, rows, values) for rows, columns, values in up]
        for forth, back in (up, down), (down, up):
            change = form(times(forth[0], x), y, z) + form(x, times(forth[1], y), z)
            assert abs(change - form(x, y, times(back[2], z))) < 1e-10


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((1, 1), (1, 1)),
        ((2, 2), (2, 2)),
        ((0, 1), (3, 1)),
        ((1, 1, 1), (1, 0, 1)),
        ((0, 1, 0, 0), (1, 0, 0, 1)),
        ((1, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, 1, 0)),
    ],
)
def test_sun_is_unitary_and_intertwines(library, a, b):
    coupler = Coupler(library, f"SU{len(a) + 1}", SUN)
    outcomes = coupler.fuse(a, b)
    whole = np.concatenate([coupler.dense(a, b, *outcome) for outcome in outcomes], axis=2)
    whole = whole.reshape(-1, whole.shape[2])
    for product in whole @ whole.T, whole.T @ whole:
        assert abs(product - np.eye(len(product))).max() < 1e-14
    for c, copy in outcomes:
        assert_intertwines(coupler, (a, b, c), copy)
        sums = [[0, *map(sum, reversed(pattern))] for pattern in patterns(c)]
        assert np.array_equal(coupler.weights(c), -np.diff(sums, 2))


@pytest.mark.parametrize(
    ("labels", "copy"),
    [
        (((12, 12), (2, 2), (12, 12)), 2),
        (((12, 12), (12, 12), (0, 0)), 0),
        (((12, 12), (12, 12), (1, 1)), 1),
        (((3, 2, 3), (1, 0, 1), (3, 2, 3)), 2),
        # Plain lowering loses every digit in these.
        (((60, 1), (1, 0), (60, 0)), 0),
        (((30, 2), (2, 2), (28, 0)), 0),
        (((20, 0, 1), (1, 0, 0), (20, 0, 0)), 0),
    ],
)
def test_large_multiplets(library, labels, copy):
    assert_intertwines(Coupler(library, f"SU{len(labels[0]) + 1}", SUN), labels, copy)


def test_the_gauge_of_two_copies(library):
    """The highest members of 8 in 8 x 8, as racah has them."""
    coupler = Coupler(library, "SU3", SUN)
    pairs = ([2, 4, 5, 6, 7, 7], [7, 7, 6, 5, 2, 4])
    wanted = [
        [0.5345224838, 0.0, 0.0, -0.6546536707, -0.2672612419, 0.4629100499],
        [-0.1195228609, 0.4830458915, -0.6831300511, -0.1951800146, 0.4780914437, 0.1380131119],
    ]
    found = [coupler.dense((1, 1), (1, 1), (1, 1), i)[..., -1][pairs] for i in range(2)]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (((80, 80), (1, 0), (81, 80)), r"at most 2\^22 / N\^2 members"),
        (((12, 12), (12, 12), (24, 24)), r"more than 2\^22"),
        (((30, 0), (30, 0), (30, 15)), "rounding would spoil"),
    ],
)
def test_sun_refuses_past_its_limits(library, labels, words):
    with pytest.raises(AssertionError, match=words):
        Coupler(library, "SU3", SUN).sparse(*labels)
