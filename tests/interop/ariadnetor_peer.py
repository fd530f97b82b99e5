"""Runs the program in ariadnetor/, and builds MPOs for it, as ariadnetor has no models."""

import json
import subprocess
from collections import Counter

import numpy as np

from tests.interop.physics import matrix_in

# Each state's sector, in ascending order. The spin is that of ariadnetor's own tests.
SECTORS = {
    "spins": {"up": (0,), "down": (1,)},
    "hubbard": {"empty": (0, 0), "down": (1, -1), "up": (1, 1), "full": (2, 0)},
}


def plain(site):
    values = [(x.real, x.imag) for x in site["array"].ravel().tolist()]
    return site | {"array": None, "values": values}


def mpo(model, terms, sectors=None):
    """An MPO with one channel for each term. It knows nothing of the state that it will meet."""
    sectors = sectors or SECTORS[model.kind]
    labels = np.array(list(sectors.values()))
    terms, count, zero = list(terms), len(model.start), (0,) * labels.shape[1]

    def matrix(term, i):
        return matrix_in(model, term[1][i], sectors) if i in term[1] else np.eye(len(labels))

    def charge(term, bond):
        moves = [np.argwhere(matrix(term, i))[0] for i in range(bond)]
        return tuple(np.sum([labels[bra] - labels[ket] for bra, ket in moves], axis=0).tolist())

    def bond(i):
        """Each term's index, and the sectors."""
        if i in (0, count):
            return [0] * len(terms), [(zero, 1)]
        charges = [charge(term, i) for term in terms]
        order = sorted(range(len(terms)), key=charges.__getitem__)
        return np.argsort(order), sorted(Counter(charges).items())

    physical = [(label, 1) for label in sectors.values()]
    bonds, sites = [bond(i) for i in range(count + 1)], []
    for i in range(count):
        (lefts, left), (rights, right) = bonds[i : i + 2]
        array = np.zeros((max(lefts) + 1, len(labels), len(labels), max(rights) + 1), complex)
        for term, a, b in zip(terms, lefts, rights, strict=True):
            array[a, :, :, b] += (1 if i else term[0]) * matrix(term, i).T
        legs = [("Out", left), ("In", physical), ("Out", physical), ("In", right)]
        legs = [{"direction": direction, "sectors": space} for direction, space in legs]
        site = {"order": "ColumnMajor", "shape": array.shape, "flux": zero, "legs": legs}
        sites.append(plain(site | {"array": array}))
    return sites


class Peer:
    def __init__(self, build):
        self.binary = build / "interop" / "debug" / "ariadnetor-peer"

    def run(self, *args, given=None):
        command = [self.binary, *map(str, args)]
        return subprocess.run(
            command, input=json.dumps(given), capture_output=True, text=True, timeout=300
        )

    def __call__(self, *args, given=None):
        done = self.run(*args, given=given)
        if done.returncode:
            raise ValueError(done.stderr)
        return json.loads(done.stdout or "null")

    def load(self, path):
        chain = self("load", path)
        for site in chain["sites"]:
            site["array"] = (np.array(site.pop("values")) @ [1, 1j]).reshape(site["shape"])
        return chain

    def save(self, path, sector_type, scalar, sites, form="Unknown"):
        chain = {"scalar_type": scalar, "sector_type": sector_type, "canonical_form": form}
        self("save", path, given=chain | {"sites": [plain(site) for site in sites]})
