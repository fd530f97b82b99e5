#!/usr/bin/env python3
"""Holds tnio to its speed targets, and prints them as a table. Exit status 1 if one is missed.

REPORT is the output of `bench/peers --json`. It gives the speed over the other libraries, and the
rest is measured now, in DIR.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

BIN = Path(os.environ.get("TNIO_BUILD", Path(__file__).resolve().parent.parent / "build")) / "bin"
ROUNDS = 7
MIB = 1 << 20
PR_SET_THP_DISABLE = 41
NATIVE = ("cbor", "npz", "hdf5", "checkpoint")
WORKLOADS = ("large", "mps", "tiny")

# The most time over the plain floor, on each workload.
OVER_FLOOR = {
    ("cbor", "save"): (1.15, 1.15, 3),
    ("cbor", "durable_save"): (0.9, 0.9, 2.5),
    ("cbor", "load"): (0.5, 0.5, 3),
    ("hdf5", "save"): (1.5, 1.5, 4),
    ("hdf5", "load"): (1.5, 1.5, 4),
    ("checkpoint", "durable_save"): (1.3, 1.3, 4),
    ("checkpoint", "load"): (0.8, 0.8, 4),
}
# The least speed over another library.
SPEED_UPS = [
    *(
        ("npz", "numpy npz", step, workload, least)
        for step in ("save", "load")
        for workload, least in zip(WORKLOADS, (2.5, 8, 15), strict=True)
    ),
    ("cbor", "TeNPy", "save", "mps", 50),
    ("cbor", "TeNPy", "load", "mps", 20),
    ("tenpy", "TeNPy", "load", "mps", 3),
    ("ariadnetor", "ariadnetor (Rust)", "load", "mps", 2),
]
TENFOLD = {"blocks": ("tiny", 0.3), "sectors": ("sectors", 30_000), "sites": ("sites", 500)}

Steps = dict[str, dict[str, Any]]


class Result(NamedTuple):
    what: str
    measured: float
    bound: float
    is_least: bool = False

    def holds(self) -> bool:
        return self.measured >= self.bound if self.is_least else self.measured <= self.bound


def steps_of(workload: dict[str, Any]) -> Steps:
    return {entry["name"]: entry.get("steps", {}) for entry in workload["contenders"]}


def bench(*arguments: str, **options: Any) -> list[Steps]:
    command = [str(BIN / "tnio"), "bench", "--json", f"--rounds={ROUNDS}", *arguments]
    report = json.loads(subprocess.check_output(command, **options))
    return [steps_of(workload) for workload in report["workloads"]]


def over_the_floor() -> Iterator[Result]:
    runs = bench(*(f"--format={name}" for name in NATIVE))
    for (name, step), bounds in OVER_FLOOR.items():
        for workload, steps, most in zip(WORKLOADS, runs, bounds, strict=True):
            ratio = steps[name][step]["over_floor"]
            yield Result(f"`{name}` {step}, {workload}, over the floor", ratio, most)
    saves = [steps[name]["durable_save"] for steps in runs for name in NATIVE]
    yield Result("memory that a native save adds, MiB", max(x["memory"] for x in saves) / MIB, 32)


def over_the_peers(report: dict[str, Any]) -> Iterator[Result]:
    steps = {workload["name"]: steps_of(workload) for workload in report["workloads"]}
    for ours, theirs, step, workload, least in SPEED_UPS:
        times = [steps[workload][name][step]["median"] for name in (theirs, ours)]
        what = f"`{ours}` {step}, {workload}, speed over {theirs}"
        yield Result(what, times[0] / times[1], least, True)


def make_workload(name: str, size: float, path: str) -> str:
    subprocess.check_call([BIN / "bench-workload", name, str(size), path])
    return path


def run_timed(*command: Any) -> tuple[float, int]:
    """Its seconds, and its peak of resident memory."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, 1024 * usage.ru_maxrss


def without_huge_pages() -> Iterator[Result]:
    def disable() -> None:
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)

    for name in WORKLOADS[:2]:
        [steps] = bench(f"--workload={name}", "--format=cbor", preexec_fn=disable)
        ratio = steps["cbor"]["load"]["over_floor"]
        yield Result(f"`cbor` load without huge pages, {name}, over the floor", ratio, 1.2)


def conversion(source: str, target: str) -> Iterator[Result]:
    copies, conversions = [], []
    for _ in range(ROUNDS):
        copies.append(
            run_timed("dd", f"if={source}", "of=copy", "bs=8M", "conv=fsync", "status=none")
        )
        os.remove("copy")
        Path(target).unlink(missing_ok=True)
        os.sync()
        conversions.append(run_timed(BIN / "tnio", "convert", source, target))
    ours, theirs = (statistics.median(run[0] for run in runs) for runs in (conversions, copies))
    what = f"convert 1 GiB from `{Path(source).suffix}` to `{Path(target).suffix}`"
    yield Result(f"{what}, over `dd`", ours / theirs, 1)
    yield Result(f"{what}, resident MiB", max(run[1] for run in conversions) / MIB, 128)


def on_a_large_chain() -> Iterator[Result]:
    chain = make_workload("mps", 5.5, "chain.tnio")
    [steps] = bench(chain, "--format=cbor")
    share = steps["cbor"]["site_load"]["median"] / steps["cbor"]["load"]["median"]
    yield Result("one site of a 1 GiB chain, % of a load", 100 * share, 3)
    seconds = statistics.median(
        run_timed(BIN / "tnio", "info", chain)[0] for _ in range(3 * ROUNDS)
    )
    yield Result("`tnio info` on it, ms", 1e3 * seconds, 10)
    subprocess.run([BIN / "tnio", "convert", chain, "chain.mps", "-o", "order=column"], check=True)
    yield from conversion("chain.mps", chain)
    yield from conversion(chain, "chain.mps")


def tenfold() -> Iterator[Result]:
    formats = ("cbor", "npz", "hdf5")
    for what, (name, size) in TENFOLD.items():
        files = [make_workload(name, k * size, f"{k}.tnio") for k in (1, 10)]
        few, many = bench(*files, *(f"--format={format}" for format in formats))
        for format in formats:
            ratios = (
                many[format][x]["median"] / few[format][x]["median"] for x in ("save", "load")
            )
            yield Result(
                f"`{format}`, ten times the {what}, the worse of save and load", max(ratios), 12
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", metavar="REPORT", type=Path)
    parser.add_argument("--dir", default=".")
    arguments = parser.parse_args()
    report = json.loads(arguments.report.read_text())
    missed = 0
    print("| what | measured | target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(
        prefix="tnio-targets-", dir=Path(arguments.dir).resolve()
    ) as d:
        os.chdir(d)
        groups = [over_the_floor(), without_huge_pages(), over_the_peers(report)]
        for results in [*groups, on_a_large_chain(), tenfold()]:
            for result in results:
                bound = f"{'≥' if result.is_least else '≤'} {result.bound}"
                verdict = "" if result.holds() else "missed"
                print(
                    f"| {result.what} | {result.measured:.3g} | {bound} | {verdict} |", flush=True
                )
                missed += not result.holds()
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
