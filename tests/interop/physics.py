"""Two models as lists of terms, and their exact diagonalisation, which uses no tensor library."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np


@dataclass(frozen=True)
class Spins:
    """H = sum of hop S+(i) S-(i+1) + h.c. + jz Sz(i) Sz(i+1) + fields[i] Sz(i)."""

    fields: tuple
    start: tuple  # a product state with the wanted charge
    hop: complex = 0.5
    jz: float = 1.0

    kind = "spins"
    charges = {"up": (1,), "down": (-1,)}  # 2 Sz
    densities = ("Sz",)
    matrices = {"Sz": np.diag([0.5, -0.5]), "S+": np.eye(2, k=1), "S-": np.eye(2, k=-1)}

    def terms(self):
        for i, field in enumerate(self.fields):
            yield field, {i: "Sz"}
            if i:
                yield self.hop, {i - 1: "S+", i: "S-"}
                yield self.hop.conjugate(), {i - 1: "S-", i: "S+"}
                yield self.jz, {i - 1: "Sz", i: "Sz"}


def electron_matrices():
    """On (empty, up, down, full), where full = c+(up) c+(down) empty. P is the parity."""
    lower, sign = np.eye(2, k=1), np.diag([1.0, -1.0])
    up, down, parity = np.kron(np.eye(2), lower), np.kron(lower, sign), np.kron(sign, sign)
    matrices = {"Nu": up.T @ up, "Nd": down.T @ down, "NuNd": up.T @ up @ down.T @ down}
    for spin, c in [("u", up), ("d", down)]:
        matrices |= {
            f"C{spin}": c,
            f"C{spin}+": c.T,
            f"C{spin}+ P": c.T @ parity,
            f"P C{spin}": parity @ c,
        }
    return matrices


@dataclass(frozen=True)
class Hubbard:
    """H = sum of -(c+(i) c(i+1) + h.c.) + u Nu(i) Nd(i) + fields[i] N(i), after Jordan-Wigner."""

    fields: tuple
    start: tuple
    u: float = 4.0

    kind = "hubbard"
    charges = {"empty": (0, 0), "up": (1, 1), "down": (1, -1), "full": (2, 0)}  # N, 2 Sz
    densities = ("Nu", "Nd")
    matrices = electron_matrices()

    def terms(self):
        for i, field in enumerate(self.fields):
            yield self.u, {i: "NuNd"}
            for spin in "ud":
                yield field, {i: f"N{spin}"}
                if i:
                    yield -1.0, {i - 1: f"C{spin}+ P", i: f"C{spin}"}
                    yield -1.0, {i - 1: f"P C{spin}", i: f"C{spin}+"}


def heisenberg(count, total):
    ups = (count + total) // 2
    return Spins((0.0,) * count, ("up",) * ups + ("down",) * (count - ups))


def quenched(model):
    """The model in other fields, so that DMRG has work to do."""
    return replace(model, fields=tuple(0.3 - field for field in model.fields[::-1]))


def total_charge(model, states=None):
    return np.sum([model.charges[state] for state in states or model.start], axis=0).tolist()


def matrix_in(model, name, basis):
    order = [list(model.charges).index(state) for state in basis]
    return model.matrices[name][np.ix_(order, order)]


def full_matrix(model, terms):
    unit = np.eye(len(model.charges))
    sites = range(len(model.start))
    return sum(
        factor * reduce(np.kron, [model.matrices[at[i]] if i in at else unit for i in sites])
        for factor, at in terms
    )


def density_terms(model):
    return [[(1.0, {i: name})] for name in model.densities for i in range(len(model.start))]


@dataclass
class Measured:
    energy: float
    densities: list  # of each kind in turn, along the chain
    charge: list
    norm: float = 1.0


def exact_ground_state(model):
    names, count = list(model.charges), len(model.start)
    kept = [
        total_charge(model, [names[k] for k in index]) == total_charge(model)
        for index in np.ndindex((len(names),) * count)
    ]
    sector = np.ix_(kept, kept)
    energies, vectors = np.linalg.eigh(full_matrix(model, model.terms())[sector])
    assert energies[1] - energies[0] > 1e-3
    weights = abs(vectors[:, 0]) ** 2
    densities = [weights @ full_matrix(model, t)[sector].diagonal() for t in density_terms(model)]
    return Measured(energies[0], densities, total_charge(model))
