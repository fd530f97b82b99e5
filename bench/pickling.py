#!/usr/bin/env python3
"""`save` and `restore` beside pickle, on a live TeNPy state. Exit status 1 if a target is missed.

Run it with the package on PYTHONPATH. Files go into a temporary directory, and are read from the
cache. Neither side waits for the disk, and tnio writes and verifies its checksums.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from against_pickle import MOST_RATIO, ROUNDS, pickle_dump, pickle_load, run, tnio_save
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfFermionSite
from tenpy.tools import hdf5_io

import tnio

SITES = 100


def bond(chinfo: Any, index: int) -> Any:
    """A bell of sectors around half filling, as on a bond of the Hubbard model's ground state."""
    reach = min(index, SITES - index, 4)
    steps = [(n, s) for s in range(-reach, reach + 1) for n in range(-reach, reach + 1)]
    steps = [(n, s) for n, s in steps if (n + s + index) % 2 == 0 and n * n + s * s <= 19]
    dims = [max(round(56 * np.exp(-(n * n + s * s) / 7)), 1) if reach else 1 for n, s in steps]
    charges = [(index + n, s) for n, s in steps]
    return npc.LegCharge.from_qind(chinfo, np.cumsum([0, *dims]), charges)


def hubbard_state() -> Any:
    site, rng = SpinHalfFermionSite(), np.random.default_rng(1)
    bonds = [bond(site.leg.chinfo, index) for index in range(SITES + 1)]
    legs = [[bonds[i], site.leg, bonds[i + 1].conj()] for i in range(SITES)]
    tensors = [npc.Array.from_func(rng.random, own, labels=["vL", "p", "vR"]) for own in legs]
    values = [np.full(leg.ind_len, leg.ind_len**-0.5) for leg in bonds]
    return MPS([site] * SITES, tensors, values, unit_cell_width=SITES)


CONTENDERS: dict[str, tuple[str, Callable[[str, Any], None], Callable[[str], Any]]] = {
    "pickle": ("a.pkl", pickle_dump, pickle_load),
    "tnio": ("a.tnio", tnio_save, tnio.restore),
    "TeNPy's HDF5": ("a.h5", lambda path, value: hdf5_io.save(value, path), hdf5_io.load),
}


def time_once(name: str, psi: Any) -> tuple[float, float]:
    path, save, load = CONTENDERS[name]
    start = time.perf_counter()
    save(path, {"psi": psi, "E": -1.0})
    saved = time.perf_counter()
    back = load(path)["psi"]
    loaded = time.perf_counter()
    os.remove(path)
    back.test_sanity()
    if any(npc.norm(a - b) for a, b in zip(psi._B, back._B, strict=True)):
        sys.exit(f"{name} gave another state back")
    return 1000 * (saved - start), 1000 * (loaded - saved)


def measure() -> bool:
    psi = hubbard_state()
    blocks = [block for site in psi._B for block in site._data]
    print(f"{sum(block.nbytes for block in blocks) / 1e6:.0f} MB in {len(blocks):,} blocks\n")
    rounds = [[time_once(name, psi) for name in ("pickle", "tnio")] for _ in range(ROUNDS)]
    times = [*zip(*rounds, strict=True), [time_once("TeNPy's HDF5", psi) for _ in range(3)]]
    medians = [[statistics.median(x) for x in zip(*own, strict=True)] for own in times]
    ratios = np.divide(medians, medians[0])
    print("| | save | back to a live state |\n|---|---|---|")
    for name, own, ratio in zip(CONTENDERS, medians, ratios, strict=True):
        print(f"| {name} | {own[0]:.0f} ms ({ratio[0]:.2f}) | {own[1]:.0f} ms ({ratio[1]:.2f}) |")
    return bool(max(ratios[1]) <= MOST_RATIO)


if __name__ == "__main__":
    run(measure)
