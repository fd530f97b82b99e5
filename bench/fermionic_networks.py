#!/usr/bin/env python3
"""A fermionic U(1) PEPS of symmray's beside pickle, and as it grows, by the method of networks.py.

Exit status 1 if a target is missed.
"""

from typing import Any

import symmray as sr
from against_pickle import MOST_GROWTH, MOST_RATIO, ROUNDS, medians, run, there_and_back

# The side of the lattice, and the dimensions of a bond's sectors.
PEPS_SIZES = (
    (6, (6, 12, 6)),
    (8, (1, 4, 6, 4, 1)),
    (10, (3, 6, 3)),
    (10, (2, 4, 2)),
    (10, (1, 2, 1)),
    (32, (1, 1)),
)


def new_peps(rows: int, columns: int, sectors: tuple[int, ...]) -> Any:
    return sr.PEPS_fermionic_rand(
        "U1", rows, columns, sum(sectors), phys_dim=4, subsizes=sectors, seed=1
    )


def is_same(peps: Any, back: Any) -> bool:
    return bool(peps[1, 1].data.allclose(back[1, 1].data))


def compare(title: str, peps: Any) -> float:
    paths = "a.pkl", "a.tnio"
    rounds = [[there_and_back(x, peps, is_same) for x in paths] for _ in range(ROUNDS)]
    theirs, ours = medians(rounds)
    blocks = [block for array in peps.arrays for block in array.blocks.values()]
    cells = [title, f"{len(blocks):,}", f"{sum(block.nbytes for block in blocks) / 1e6:.1f} MB"]
    cells += [f"{x:.1f} ms" for x in theirs]
    cells += [f"{x:.1f} ms ({x / y:.2f})" for x, y in zip(ours, theirs, strict=True)]
    print(f"| {' | '.join(cells)} |")
    return float(max(ours / theirs))


def beside_pickle() -> bool:
    print("| PEPS | blocks | numbers | pickle: save | back | tnio: save | back |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for side, sectors in PEPS_SIZES:
        peps = new_peps(side, side, sectors)
        ratios.append(compare(f"{side} × {side}, D = {sum(sectors)}", peps))
        # As after a gate, its blocks are strided and signs are pending.
        for tensor in peps:
            tensor.transpose_(*tensor.inds[1:], tensor.inds[0])
        ratios.append(compare("the same, transposed", peps))
    return max(ratios) <= MOST_RATIO


def growth() -> bool:
    print("\n| | 1,000 nodes | 10,000 nodes | ratio |\n|---|---|---|---|")
    lattices = [new_peps(rows, 1000 // 20, (1, 1)) for rows in (20, 200)]
    rounds = [[there_and_back("a.tnio", x, is_same) for x in lattices] for _ in range(5)]
    small, large = medians(rounds)
    for name, a, b in zip(("save", "restore"), small, large, strict=True):
        print(f"| {name} | {a:.0f} ms | {b:.0f} ms | {b / a:.1f} |")
    return bool(max(large / small) <= MOST_GROWTH)


if __name__ == "__main__":
    run(beside_pickle, growth)
