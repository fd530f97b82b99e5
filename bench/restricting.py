#!/usr/bin/env python3
"""Restricts an SU(2) state of 100 sites, with 1,000 multiplets on a bond, for each format named.

Exit status 1 if a target is missed. Run it with the package on PYTHONPATH. It measures the command
of the build that TNIO_BUILD names, or else build/, and needs 4 GB in the temporary directory.
"""

import math
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import Build, Result

import tnio

ROUNDS = 3
SITES = 100
GAUGE = "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"
# By twice the spin, on even and odd bonds, as in a ground state of the Heisenberg chain.
MULTIPLETS = (
    {0: 170, 2: 350, 4: 290, 6: 140, 8: 42, 10: 8},
    {1: 300, 3: 360, 5: 230, 7: 88, 9: 20, 11: 2},
)
MOST_SECONDS = {"tenpy": 60}
USUAL_SECONDS = 15
MOST_MIB = {"tenpy": 1024}
USUAL_MIB = 256


def bond(index: int) -> dict[int, int]:
    spins = min(index, SITES - index)

    def available(spin: int) -> int:
        return math.comb(spins, (spins - spin) // 2) * (spin + 1) // ((spins + spin) // 2 + 1)

    wanted = MULTIPLETS[index % 2]
    return {spin: min(count, available(spin)) for spin, count in wanted.items() if spin <= spins}


def random_state() -> tnio.Chain:
    su2, rng = tnio.Symmetry("SU2", gauges=[GAUGE]), np.random.default_rng(0)
    spin = tnio.Leg(su2, {1: 1})
    legs = [[tnio.Leg(su2, bond(i)), spin, tnio.Leg(su2, bond(i + 1), "in")] for i in range(SITES)]
    return tnio.Chain(
        [tnio.Tensor(own, lambda _, shape: rng.normal(0, 0.04, shape)) for own in legs]
    )


def main() -> int:
    directory = Path(os.environ.get("TNIO_BUILD", Path(__file__).resolve().parents[1] / "build"))
    build = Build(directory.resolve(), ROUNDS, 1)
    missed = 0
    print("| what | measured | target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="tnio-restricting-") as scratch:
        source, target = Path(scratch, "su2.tnio"), Path(scratch, "out/u1")
        # A child starts with the peak memory of its parent, so another builds the state.
        if os.fork() == 0:
            tnio.save(source, random_state())
            os._exit(0)
        os.wait()
        for format in sys.argv[1:] or ["cbor", "itensor", "tenpy"]:
            runs = []
            for _ in range(ROUNDS):
                target.parent.mkdir()
                runs.append(
                    build.run(
                        build.tnio, "convert", source, target, "--to", format, "-osymmetry=U1"
                    )
                )
                shutil.rmtree(target.parent)
            seconds, mib = statistics.median(r[0] for r in runs), max(r[1] for r in runs) / 2**20
            for result in (
                Result(f"`{format}`, s", seconds, "≤", MOST_SECONDS.get(format, USUAL_SECONDS)),
                Result(f"`{format}`, resident MiB", mib, "≤", MOST_MIB.get(format, USUAL_MIB)),
            ):
                print(result.row(), flush=True)
                missed += not result.holds()
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
