"""Groups as classes, with the matrices that their tensors must be invariant under."""

import re

import numpy as np

import tnio
from tests.support.paths import ROOT

TUTORIAL = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/guides/plugin-tutorial.md").read_text(), re.S
)
S3_TEXT = TUTORIAL[1]
W = np.exp(2j * np.pi / 3)


def s3():
    """The tutorial's class, not registered."""
    names = {}
    exec(S3_TEXT.replace("@tnio.register_symmetry", ""), names)
    return names["S3"]


class A4:
    """0, 1 and 2 are the characters of Z3, and 3 holds one state of each."""

    subgroup = "Z3"

    @staticmethod
    def generators(a):
        if a < 3:
            return [np.eye(1), W**a * np.eye(1)]
        return [np.full((3, 3), 2 / 3) - np.eye(3), np.diag(W ** np.arange(3))]

    def validate(self, a):
        return 0 <= a <= 3

    def dual(self, a):
        return 3 if a == 3 else -a % 3

    def dimension(self, a):
        return 3 if a == 3 else 1

    def fuse(self, a, b):
        return {0: 1, 1: 1, 2: 1, 3: 2} if a == b == 3 else [3 if 3 in (a, b) else (a + b) % 3]

    def weights(self, a):
        return range(3) if a == 3 else [a]

    def coefficients(self, a, b, c):
        shape = [self.dimension(x) for x in (a, b, c)]
        if 0 in (a, b):
            return np.eye(shape[2]).reshape(shape)
        actions = zip(*map(self.generators, (a, b, c)), strict=True)
        moved = [np.kron(np.kron(x, y), z.conj()) - np.eye(np.prod(shape)) for x, y, z in actions]
        _, sizes, rows = np.linalg.svd(np.vstack(moved))
        copies = rows[sizes < 1e-9].conj().T
        # No basis makes these phases real.
        phases = np.exp(1j * (a + 2 * b + np.arange(copies.shape[1])))
        return (copies * phases * np.sqrt(shape[2])).reshape(*shape, -1)


def random_tensor(legs, seed=0):
    random = np.random.default_rng(seed)
    return tnio.Tensor(legs, lambda key, shape: random.normal(size=shape))


def random_state(symmetry, physical, bond, length, seed=0):
    unit = {next(iter(bond)): 1}
    spaces = [unit, physical, *[bond] * (length - 3), physical, unit]
    return tnio.Chain(
        [
            random_tensor(
                [
                    tnio.Leg(symmetry, spaces[i]),
                    tnio.Leg(symmetry, physical),
                    tnio.Leg(symmetry, spaces[i + 1], "in"),
                ],
                seed + i,
            )
            for i in range(length)
        ]
    )


def amplitudes(arrays):
    whole = np.ones((1, 1))
    for site in arrays:
        whole = np.tensordot(whole, site, 1).reshape(-1, site.shape[-1])
    return whole.ravel()
