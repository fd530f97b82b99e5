"""Seeded states of every kind of site, and their values by name, worked out with NumPy alone."""

import itertools
from dataclasses import dataclass
from functools import reduce

import numpy as np
from tenpy.linalg import np_conserved as npc
from tenpy.networks import site as sites
from tenpy.networks.mps import MPS


@dataclass(frozen=True)
class Kind:
    """Matrices go by TeNPy's names, and list the states in the standard order."""

    name: str
    tag: str
    states: tuple  # TeNPy's labels
    example: tuple  # a product state, whose charges the random one shares
    charges: tuple  # of each state
    local: dict
    hopping: dict  # the operator that raises, by the names of it and its conjugate
    parity: tuple = ()
    modulus: int = 2**30

    def vector(self, seed):
        random = np.random.default_rng(seed)
        shape = (len(self.states),) * len(self.example)
        vector = random.normal(size=shape) + 1j * random.normal(size=shape)
        charges = np.array(self.charges)
        total = charges[list(self.example)].sum(0)
        vector[((charges[np.indices(shape)].sum(0) - total) % self.modulus).any(-1)] = 0
        return vector / np.linalg.norm(vector)

    def terms(self):
        length = len(self.example)
        pairs = itertools.combinations(range(length), 2)
        return [[(name, i)] for name in self.local for i in range(length)] + [
            [(up, i), (down, j)] for i, j in pairs for up, down in self.hopping
        ]

    def matrices(self, term):
        """By site, with the string of signs between two fermion operators."""
        if len(term) == 1:
            return {term[0][1]: np.diag(self.local[term[0][0]]) + 0j}
        (up, i), (down, j) = term
        raising = self.hopping[up, down] + 0j
        sign = np.diag(self.parity or [1] * len(self.states)) + 0j
        return {i: raising @ sign} | dict.fromkeys(range(i + 1, j), sign) | {j: raising.T}

    def values(self, vector):
        def apply(state, entry):
            return np.moveaxis(np.tensordot(entry[1], state, (1, entry[0])), 0, entry[0])

        terms = [self.matrices(term).items() for term in self.terms()]
        return [np.vdot(vector, reduce(apply, term, vector)) for term in terms]

    def tenpy_state(self, site, seed):
        order = np.argsort([site.state_labels[state] for state in self.states])
        length = len(self.example)
        array = npc.Array.from_ndarray(
            self.vector(seed)[np.ix_(*[order] * length)],
            [site.leg] * length,
            labels=[f"p{i}" for i in range(length)],
        )
        return MPS.from_full([site] * length, array, form="B", unit_cell_width=length)

    def tenpy_values(self, psi):
        psi.test_sanity()
        return [psi.expectation_value_term(term) for term in self.terms()]


def spin(dim):
    s = (dim - 1) / 2
    m = s - np.arange(dim)
    return Kind(
        "spin",
        f"S={dim // 2}" if dim % 2 else f"S={dim - 1}/2",
        ("up", "down") if dim == 2 else tuple(map(str, m.tolist())),
        (0, 0, 1, 0),
        tuple((k,) for k in range(dim)),
        {"Sz": m},
        {("Sp", "Sm"): np.diag(np.sqrt(s * (s + 1) - m[1:] * (m[1:] + 1)), 1)},
    )


def electron(name, tag, dim):
    up, down = np.zeros((2, 4, 4))
    up[1, 0], up[3, 2], down[2, 0], down[3, 1] = 1, 1, 1, -1
    return Kind(
        name,
        tag,
        ("empty", "up", "down", "full")[:dim],
        (1, 1, 2, 0),
        ((0, 0), (1, 1), (1, -1), (2, 0))[:dim],
        {"Ntot": (0, 1, 1, 2)[:dim], "Sz": (0, 0.5, -0.5, 0)[:dim]},
        {("Cdu", "Cu"): up[:dim, :dim], ("Cdd", "Cd"): down[:dim, :dim]},
        (1, -1, -1, 1)[:dim],
    )


LADDER = ((0,), (1,), (2,))
FERMION = Kind(
    "fermion",
    "Fermion",
    ("empty", "full"),
    (1, 1, 0, 1, 0),
    LADDER[:2],
    {"N": (0, 1)},
    {("Cd", "C"): np.eye(2, k=-1)},
    (1, -1),
)
BOSON = Kind(
    "boson",
    "Boson",
    ("0", "1", "2"),
    (1, 0, 2, 0),
    LADDER,
    {"N": (0, 1, 2)},
    {("Bd", "B"): np.diag(np.sqrt([1, 2]), -1)},
)
CLOCK = Kind(
    "clock",
    "Clock",
    ("0", "1", "2"),
    (1, 0, 0, 0),
    LADDER,
    {"Z": np.exp(2j * np.pi * np.arange(3) / 3)},
    {("Xhc", "X"): np.roll(np.eye(3), 1, 0)},
    modulus=3,
)

SZ, N = ["Sz", "parity", None], ["N", "parity", None]
SORTED = [True, False]
FAMILIES = [
    (spin(2), sites.SpinHalfSite, itertools.product(SZ, SORTED)),
    (spin(2), sites.SpinSite, itertools.product([0.5], SZ)),
    (spin(3), sites.SpinSite, itertools.product([1.0], SZ, SORTED)),
    (spin(4), sites.SpinSite, itertools.product([1.5], SZ)),
    (FERMION, sites.FermionSite, itertools.product(N)),
    (electron("electron", "Electron", 4), sites.SpinHalfFermionSite, itertools.product(N, SZ)),
    (electron("tj", "tJ", 3), sites.SpinHalfHoleSite, itertools.product(N, SZ)),
    (BOSON, sites.BosonSite, itertools.product([2], N)),
    (CLOCK, sites.ClockSite, itertools.product([3], ["Z", None])),
]
# Each is a kind, and TeNPy's site for it under one choice of conserved charges.
CASES = {
    f"{made.__name__}-{'-'.join(map(str, choice))}": (kind, made(*choice))
    for kind, made, choices in FAMILIES
    for choice in choices
}
