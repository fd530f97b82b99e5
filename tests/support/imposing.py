"""States and kinds for the tests of the option `symmetry`, and the full vectors that judge it."""

import gzip
import itertools
import re
import warnings
from functools import reduce

import numpy as np

import tnio
from tests.support.paths import DATA

EXPANDED = DATA / "tenet-expanded"
HUBBARD = EXPANDED / "mps_fz2u1su2_hubbard_l6_n6_singlet"


def saved(state, **options):
    """The state after a save with these options, and the notes."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        tnio.save("out.tnio", state, **options)
    return tnio.load("out.tnio"), " ".join(str(note.message) for note in notes)


def opened(name, **options):
    path = DATA / name
    if name.endswith(".h5"):
        path = "in.h5"
        with open(path, "wb") as file:
            file.write(gzip.decompress((DATA / f"{name}.gz").read_bytes()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return tnio.open(path, **options).chain()


def vector(chain, **options):
    """Amplitudes of one member, with each site's states in the standard order."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tnio.save("dense.tnio", chain, symmetry="none", **options)
    dense = tnio.load("dense.tnio")
    arrays = dense.to_dense()
    for i, basis in enumerate(dense.bases):
        if basis:
            standard = tnio.Chain([np.ones((1, len(basis.states), 1))], basis=basis.kind).bases[0]
            arrays[i] = arrays[i][:, [basis.states.index(name) for name in standard.states]]
    return reduce(lambda a, b: np.tensordot(a, b, 1), arrays).ravel()


def chain_of(amplitudes, dims, basis=None):
    sites, rest = [], amplitudes.reshape(1, -1)
    for dim in dims:
        q, rest = np.linalg.qr(rest.reshape(len(rest) * dim, -1))
        sites.append(q.reshape(-1, dim, q.shape[1]))
    return tnio.Chain(sites, prefactor=rest.item(), basis=basis)


def lost_weight(text):
    return float(re.search(r"the weight ([-+.e\d]*\d)", str(text)).group(1))


def total_of(chain):
    """And whether the left edge, which carries it, is dual."""
    return chain.total_charge, chain[0].legs[0].dual


def sectors_of(site):
    return list(zip(site.legs[1].labels, site.legs[1].dims, strict=True))


def raising(dim):
    m = (dim - 1) / 2 - np.arange(1, dim)
    return np.diag(np.sqrt((dim**2 - 1) / 4 - m * (m + 1)), 1)


def summed(operators):
    units = [np.eye(len(operator)) for operator in operators]
    return sum(reduce(np.kron, units[:i] + [o] + units[i + 1 :]) for i, o in enumerate(operators))


def spin_space(raisers, twice_spin):
    """A basis of the states with this total spin, for sites with these raising operators."""
    up = summed(raisers)
    sz = (up @ up.T - up.T @ up) / 2
    values, vectors = np.linalg.eigh(up.T @ up + sz @ sz + sz)
    return vectors[:, np.isclose(values, twice_spin * (twice_spin + 2) / 4)]


def random_member(raisers, twice_spin, twice_sz):
    space = spin_space(raisers, twice_spin)
    state = space @ ([1, 1j] @ np.random.default_rng(0).normal(size=(2, space.shape[1])))
    state *= np.isclose(summed([up @ up.T - up.T @ up for up in raisers]).diagonal(), twice_sz)
    return state / np.linalg.norm(state)


def neel(length):
    return tnio.Chain([np.eye(2)[i % 2].reshape(1, 2, 1) for i in range(length)], basis="spin")


def electrons(dim, twice_spin, number, length=4):
    up = np.zeros((dim, dim))
    up[1, 2] = 1
    state = random_member([up] * length, twice_spin, twice_spin)
    state *= summed([np.diag([0, 1, 1, 2][:dim])] * length).diagonal() == number
    return state / np.linalg.norm(state)


class Triangle:
    """S3, whose labels are no weights: 0 is trivial, 1 the sign, and 2 the plane."""

    subgroup = "Z2"
    X, Z, J = np.array([[[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, 1], [-1, 0]]])

    def validate(self, a):
        return a in (0, 1, 2)

    def dual(self, a):
        return a

    def dimension(self, a):
        return 2 if a == 2 else 1

    def fuse(self, a, b):
        return [0, 1, 2] if a == b == 2 else [2] if 2 in (a, b) else [a ^ b]

    def coefficients(self, a, b, c):
        if a == b == 2:
            return np.dstack([[np.eye(2)], [self.J], [self.Z, -self.X]][c]) / np.sqrt(2)
        matrix = self.J if {a, b} == {1, 2} else np.eye(self.dimension(c))
        return matrix.reshape(self.dimension(a), self.dimension(b), -1)

    def weights(self, a):
        return [0, 1] if a == 2 else [a]


class Circle:
    """O(2): 0 is trivial, -1 the determinant, and m > 0 has the weights m and -m."""

    gauges = ["v1"]
    subgroup = "U1"

    def validate(self, a):
        return a >= -1

    def dual(self, a):
        return a

    def dimension(self, a):
        return 2 if a > 0 else 1

    def fuse(self, a, b):
        if min(a, b) <= 0:
            return [max(a, b) if max(a, b) > 0 else -(a != b)]
        return [0, -1, 2 * a] if a == b else [abs(a - b), a + b]

    def coefficients(self, a, b, c):
        first, second, third = (Circle.weights(self, x) for x in (a, b, c))
        array = np.equal.outer(np.add.outer(first, second), third).astype(float)
        if min(a, b) > 0 >= c:
            array[1] *= -1 if c else 1
            return array / np.sqrt(2)
        return array * [1, -1] if -1 in (a, b) and c > 0 else array

    def weights(self, a):
        return [a, -a] if a > 0 else [0]


def random_state(symmetry, physical, bond, length, total):
    """A complex state whose inner bonds have the sectors `bond`, the first of them the unit."""
    rng = np.random.default_rng(3)
    bonds = [{bond[0]: 1}, *[dict.fromkeys(bond, 2)] * (length - 1), {total: 1}]
    site = tnio.Leg(symmetry, dict.fromkeys(physical, 1))
    return tnio.Chain(
        [
            tnio.Tensor(
                [tnio.Leg(symmetry, left), site, tnio.Leg(symmetry, right, "in")],
                lambda _, shape: rng.normal(size=shape) + 1j * rng.normal(size=shape),
            )
            for left, right in itertools.pairwise(bonds)
        ]
    )


def joined(arrays, bases):
    """A dense chain whose sites have different bases."""
    roles = [("left", "physical", "right")]
    pairs = zip(arrays, bases, strict=True)
    return tnio.Chain([tnio.Chain([array], roles=roles, basis=basis)[0] for array, basis in pairs])
