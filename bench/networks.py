#!/usr/bin/env python3
"""Networks beside pickle, and as they grow. Exit status 1 if a target is missed.

Run it with the package on PYTHONPATH. Files go into a temporary directory, and are read from the
cache. Neither side waits for the disk, and tnio writes and verifies its checksums.
"""

from pathlib import Path
from typing import Any

import numpy as np
import quimb.tensor as qtn
from against_pickle import (
    MOST_GROWTH,
    MOST_RATIO,
    ROUNDS,
    medians,
    run,
    there_and_back,
    timed,
    tnio_save,
)

import tnio

# The side of the lattice, and the bond dimension.
PEPS_SIZES = ((8, 16), (10, 12), (10, 8), (10, 4), (32, 3))


def is_same(peps: Any, back: Any) -> bool:
    return all(np.array_equal(a.data, b.data) for a, b in zip(peps, back, strict=True))


def beside_pickle() -> bool:
    print("| PEPS | numbers | pickle: save | back | tnio: save | back |\n|---|---|---|---|---|---|")
    worst = 0.0
    for side, bond in PEPS_SIZES:
        peps = qtn.PEPS.rand(side, side, bond, seed=1)
        paths = "a.pkl", "a.tnio"
        rounds = [[there_and_back(x, peps, is_same) for x in paths] for _ in range(ROUNDS)]
        theirs, ours = medians(rounds)
        size = sum(tensor.data.nbytes for tensor in peps) / 1e6
        cells = [f"{x:.1f} ms" for x in theirs]
        cells += [f"{x:.1f} ms ({x / y:.2f})" for x, y in zip(ours, theirs, strict=True)]
        print(f"| {side} × {side}, D = {bond} | {size:.1f} MB | {' | '.join(cells)} |")
        worst = max(worst, *(ours / theirs))
    return worst <= MOST_RATIO


def steps(peps: Any) -> dict[str, float]:
    times = {}
    for suffix in "tnio", "npz", "h5":
        times[f"save to `.{suffix}`"], _ = timed(tnio_save, f"b.{suffix}", peps)
        times[f"restore from `.{suffix}`"], _ = timed(tnio.restore, f"b.{suffix}")
    times["verify"], _ = timed(tnio.verify, "b.tnio")
    network = tnio.open("b.tnio").network()
    times["full arrays"], _ = timed(network.to_dense)
    times["plot"], _ = timed(network.plot)
    for path in Path().glob("b.*"):
        path.unlink()
    return times


def growth() -> bool:
    print("\n| | 1,000 nodes | 10,000 nodes | ratio |\n|---|---|---|---|")
    lattices = [qtn.PEPS.rand(rows, 1000 // 20, 3, seed=1) for rows in (20, 200)]
    rounds = [list(map(steps, lattices)) for _ in range(ROUNDS)]
    small, large = medians([[list(own.values()) for own in both] for both in rounds])
    for name, a, b in zip(rounds[0][0], small, large, strict=True):
        print(f"| {name} | {a:.0f} ms | {b:.0f} ms | {b / a:.1f} |")
    return bool(max(large / small) <= MOST_GROWTH)


if __name__ == "__main__":
    run(beside_pickle, growth)
