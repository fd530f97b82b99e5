#!/usr/bin/env python3
"""What reading HDF5 through the helper costs. Exit status 1 if a target is missed.

Run it with the package on PYTHONPATH. Files go into a temporary directory, and are read from the
cache.
"""

import os
import statistics
import subprocess
import sys
import tempfile

import numpy as np

import tnio

ROUNDS = 7
SMALL_FILES = 1000
MOST_RATIO, MOST_EXTRA_MS = 1.3, 20
# Each measurement has a new process, so that it pays for starting the helper.
TIMED = """
import sys, time, tnio
isolate, *paths = sys.argv[1:]
tnio.load("warm.tnio")
start = time.perf_counter()
for path in paths:
    tnio.load(path, isolate=isolate)
print(1000 * (time.perf_counter() - start))
"""


def milliseconds(paths: list[str], isolate: bool) -> float:
    command = [sys.executable, "-c", TIMED, str(isolate), *paths]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(ROUNDS))


def helpers_started(paths: list[str]) -> int:
    command = ["strace", "-f", "-e", "trace=execve", sys.executable, "-c", TIMED, "True", *paths]
    return subprocess.run(command, capture_output=True, check=True).stderr.count(b"/tnio-helper")


def measure() -> bool:
    state = tnio.Chain([np.random.default_rng(1).random((354, 2, 354))] * 100, boundary="infinite")
    small = [f"{i}.h5" for i in range(SMALL_FILES)]
    tnio.save("warm.tnio", np.eye(2))
    tnio.save("large.h5", state)
    for path in small:
        tnio.save(path, np.eye(8), sync=False)
    large = [milliseconds(["large.h5"], isolate) for isolate in (False, True)]
    many = [milliseconds(small, isolate) for isolate in (False, True)]
    starts = helpers_started(small)
    print("| load | `isolate=false` | by default |\n|---|---|---|")
    print(f"| 200 MB | {large[0]:.0f} ms | {large[1]:.0f} ms |")
    print(f"| {SMALL_FILES:,} small files | {many[0]:.0f} ms | {many[1]:.0f} ms, {starts} helper |")
    return large[1] <= MOST_RATIO * large[0] + MOST_EXTRA_MS and starts == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        sys.exit(0 if measure() else 1)
