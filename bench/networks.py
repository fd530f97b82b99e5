#!/usr/bin/env python3
"""Networks beside pickle, and as they grow. Exit status 1 if a target is missed.

Run it with the package on PYTHONPATH. Files go into a temporary directory, and are read from the
cache. Neither side waits for the disk, and tnio writes and verifies its checksums.
"""

import gc
import os
import pickle
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import quimb.tensor as qtn

import tnio

ROUNDS = 15
MOST_RATIO = 1.5
MOST_GROWTH = 12
# The side of the lattice, and the bond dimension.
PEPS_SIZES = ((8, 16), (10, 12), (10, 8), (10, 4), (32, 3))


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    result = action(*arguments)
    return 1000 * (time.perf_counter() - start), result


def pickle_dump(path: str, value: Any) -> None:
    with open(path, "wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def pickle_load(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def tnio_save(path: str, value: Any) -> None:
    tnio.save(path, value, sync=False)


def there_and_back(path: str, peps: Any) -> tuple[float, float]:
    save, load = (pickle_dump, pickle_load) if path == "a.pkl" else (tnio_save, tnio.restore)
    saving, _ = timed(save, path, {"psi": peps, "E": -1.0})
    loading, back = timed(load, path)
    os.remove(path)
    if not all(np.array_equal(a.data, b.data) for a, b in zip(peps, back["psi"], strict=True)):
        sys.exit(f"{path} gave another network back")
    return saving, loading


def medians(rounds: list[Any]) -> Any:
    return np.apply_along_axis(statistics.median, 0, rounds)


def beside_pickle() -> bool:
    print("| PEPS | numbers | pickle: save | back | tnio: save | back |\n|---|---|---|---|---|---|")
    worst = 0.0
    for side, bond in PEPS_SIZES:
        peps = qtn.PEPS.rand(side, side, bond, seed=1)
        paths = "a.pkl", "a.tnio"
        theirs, ours = medians([[there_and_back(x, peps) for x in paths] for _ in range(ROUNDS)])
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
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        results = beside_pickle(), growth()
        sys.exit(0 if all(results) else 1)
