#!/usr/bin/env python3
"""Holds tnio to its speed targets, and prints them as a table. Exit status 1 if one is missed.

It measures the build that TNIO_BUILD names, or else build/.
"""

import argparse
import ctypes
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from measuring import Build, Result, steps_of

MIB = 1 << 20
PR_SET_THP_DISABLE = 41
FORMATS = {"cbor": ".tnio", "npz": ".npz", "hdf5": ".h5"}
NATIVE = (*FORMATS, "checkpoint")
WORKLOADS = ("large", "mps", "tiny")
SAVES_AND_LOAD = ("save", "durable_save", "load")

# The most time over the tuned floor on one thread, on large and mps. The rehearsal before the
# rounds starts the helper, so the load of hdf5 is isolated, but does not pay for that start.
OVER_TUNED_FLOOR = {
    ("cbor", "load"): 0.7,
    ("cbor", "save"): 1.05,
    ("cbor", "durable_save"): 1.05,
    ("hdf5", "load"): 1,
    ("hdf5", "save"): 1.4,
    ("checkpoint", "load"): 1.4,
    ("checkpoint", "durable_save"): 1.25,
}
TINY_OVER_PLAIN_FLOOR = {
    ("cbor", "load"): ("<", 1),
    ("cbor", "save"): ("≤", 3),
    ("cbor", "durable_save"): ("≤", 2.5),
    ("hdf5", "load"): ("≤", 4),
    ("hdf5", "save"): ("≤", 4),
    ("checkpoint", "load"): ("≤", 4),
    ("checkpoint", "durable_save"): ("≤", 4),
}
# The most time for one site, over the tuned floor's load of the whole chain.
ONE_SITE = {"cbor": 0.02, "hdf5": 0.05, "checkpoint": 0.05}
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
GIB_OF_MPS = 5.5
CHECKPOINTS = 200
# About 200 MB each, for the groups that would take too long on 1 GiB.
MODEST = {"large": 0.2, "mps": 1}
NETWORK_BYTES_PER_SECOND = 200e6
NETWORK_THREADS = 1, 8


def save_and_load(format: str) -> tuple[str, str]:
    return "durable_save" if format == "checkpoint" else "save", "load"


def over_the_floors(build: Build) -> Iterator[Result]:
    memory = 0
    for workload in WORKLOADS:
        [steps] = build.bench(build.workload(workload), NATIVE, SAVES_AND_LOAD)
        for (name, step), most in OVER_TUNED_FLOOR.items():
            what, figures = f"`{name}` {step}, {workload}", steps[name][step]
            if workload == "tiny":
                target = TINY_OVER_PLAIN_FLOOR[name, step]
                yield Result(f"{what}, over the plain floor", figures["over_floor"], *target)
            else:
                ratio = figures["over_tuned_floor"]
                yield Result(f"{what}, over the tuned floor", ratio, "≤", most)
        for step in SAVES_AND_LOAD if workload != "tiny" else ():
            ratio = steps["threaded floor"][step]["over_tuned_floor"]
            yield Result(f"threaded floor {step}, {workload}, over the tuned floor", ratio)
        saves = (steps[name][step] for name in NATIVE for step in steps[name] if step != "load")
        memory = max(memory, *(figures["memory"] for figures in saves))
    yield Result("memory that a native save adds, MiB", memory / MIB, "≤", 32)


def one_site(build: Build) -> Iterator[Result]:
    chain = build.workload("mps", GIB_OF_MPS)
    [steps] = build.bench(chain, list(ONE_SITE), ["load", "site_load"])
    for name, most in ONE_SITE.items():
        share = steps[name]["site_load"]["median"] / steps["tuned floor"]["load"]["median"]
        what = f"`{name}`, one site of a 1 GiB chain, over the tuned floor's whole load"
        yield Result(what, share, "≤", most)


def helper_start(build: Build) -> Iterator[Result]:
    small = build.save_workload("sectors", 2 / build.scale, "small.tnio")
    build.run(build.tnio, "convert", small, "small.h5")
    isolated = build.brief_seconds("info", "small.h5")
    unisolated = build.brief_seconds("info", "small.h5", "-i", "isolate=false")
    what = "the helper's start: ms that `tnio info` on a small `hdf5` file takes more than"
    yield Result(f"{what} with `isolate=false`", 1e3 * (isolated - unisolated))
    yield Result(f"{what} on `cbor`", 1e3 * (isolated - build.brief_seconds("info", small)))


def one_thread(build: Build, other: Path | None) -> Iterator[Result]:
    def use_one_core() -> None:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    for workload, size in MODEST.items():
        source = build.workload(workload, size)
        choices = [f"{name},threads=1" for name in NATIVE]
        [ours] = build.bench(source, choices, SAVES_AND_LOAD, preexec_fn=use_one_core)
        # The other build may be older than the option `threads`, and than `--step`.
        if other:
            older = replace(build, directory=other)
            [theirs] = older.bench(source, NATIVE, [], preexec_fn=use_one_core)
        for name in NATIVE:
            for step in save_and_load(name):
                figures = ours[f"{name},threads=1"][step]
                what = f"`{name},threads=1` {step}, 200 MB of {workload}"
                if other:
                    # The builds cannot take turns, and the least time suffers least from that.
                    ratio = figures["min"] / theirs[name][step]["min"]
                    yield Result(f"{what}, least time over the other build's", ratio, "≤", 1)
                else:
                    yield Result(f"{what}, over the tuned floor", figures["over_tuned_floor"])


def network_commands(remote: Build, source: str) -> Iterator[tuple[str, list[float]]]:
    def times(*arguments: str, sides: str) -> list[float]:
        seconds = []
        for threads in NETWORK_THREADS:
            options = [f"-{side}threads={threads}" for side in sides]
            seconds.append(remote.run(remote.tnio, *arguments, *options)[0])
            for path in Path().glob("converted.*"):
                path.unlink()
        return seconds

    local = replace(remote, environment={})
    for name, suffix in FORMATS.items():
        local.run(local.tnio, "convert", source, f"state{suffix}", "-o", "sync=false")
        yield f"`tnio verify` of `{name}`", times("verify", f"state{suffix}", sides="i")
        files = f"state{suffix}", f"converted{suffix}"
        yield f"`tnio convert` of `{name}`", times("convert", *files, sides="io")
        os.remove(files[0])


def imitated_network(build: Build) -> Iterator[Result]:
    imitation = str(build.directory / "lib/libbench-network.so")
    environment = {"LD_PRELOAD": imitation, "TNIO_BENCH_NETWORK": os.getcwd()}
    # The delays are exact, so one round is enough.
    remote = replace(build, rounds=1, environment=environment)
    choices = [f"{name},threads={threads}" for name in NATIVE for threads in NETWORK_THREADS]
    for workload, size in MODEST.items():
        source = build.save_workload(workload, size, "source.tnio")
        [steps] = remote.bench(build.workload(workload, size), choices, ["durable_save", "load"])
        least_seconds = 0.5 * os.path.getsize(source) / NETWORK_BYTES_PER_SECOND
        if steps["tuned floor"]["load"]["median"] < least_seconds:
            sys.exit(f"{imitation} has no effect")
        seconds = {}
        for name in NATIVE:
            for step in "durable_save", "load":
                figures = (steps[f"{name},threads={n}"][step] for n in NETWORK_THREADS)
                seconds[f"`{name}` {step}"] = [x["median"] for x in figures]
        seconds.update(network_commands(remote, source))
        for what, (one, eight) in seconds.items():
            where = f"200 MB of {workload} on an imitation of a network file system"
            speed = f"speed of 8 threads ({eight:.2f} s) over 1 ({one:.2f} s)"
            yield Result(f"{what}, {where}, {speed}", one / eight, "≥", 4)


def without_huge_pages(build: Build) -> Iterator[Result]:
    def disable() -> None:
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)

    for workload, size in MODEST.items():
        source = build.workload(workload, size)
        [steps] = build.bench(source, ["cbor"], ["load"], preexec_fn=disable)
        what = f"`cbor` load without huge pages, 200 MB of {workload}, over the plain floor"
        yield Result(what, steps["cbor"]["load"]["over_floor"], "≤", 1.2)


def conversion(build: Build, source: str, target: str) -> Iterator[Result]:
    copies, conversions = [], []
    for _ in range(build.rounds):
        copies.append(
            build.run("dd", f"if={source}", "of=copy", "bs=8M", "conv=fsync", "status=none")
        )
        os.remove("copy")
        Path(target).unlink(missing_ok=True)
        os.sync()
        conversions.append(build.run(build.tnio, "convert", source, target))
    ours, theirs = (statistics.median(run[0] for run in runs) for runs in (conversions, copies))
    what = f"convert 1 GiB from `{Path(source).suffix}` to `{Path(target).suffix}`"
    yield Result(f"{what}, over `dd`", ours / theirs, "≤", 1)
    yield Result(f"{what}, resident MiB", max(run[1] for run in conversions) / MIB, "≤", 128)


def commands(build: Build) -> Iterator[Result]:
    chain = build.save_workload("mps", GIB_OF_MPS, "chain.tnio")
    yield Result(
        "`tnio info` on a 1 GiB chain, ms", 1e3 * build.brief_seconds("info", chain), "≤", 10
    )
    build.run(build.tnio, "convert", chain, "chain.mps", "-o", "order=column")
    yield from conversion(build, "chain.mps", chain)
    yield from conversion(build, chain, "chain.mps")


def tenfold(build: Build) -> Iterator[Result]:
    steps = "save", "load"
    for what, (name, size) in TENFOLD.items():
        files = [build.save_workload(name, k * size, f"{k}.tnio") for k in (1, 10)]
        few, many = build.bench(files, list(FORMATS), steps)
        for format in FORMATS:
            ratio = max(many[format][x]["median"] / few[format][x]["median"] for x in steps)
            title = f"`{format}`, ten times the {what}, the worse of save and load"
            yield Result(title, ratio, "≤", 12)


def runs(build: Build) -> Iterator[Result]:
    def measure(*arguments: object) -> list[list[float]]:
        command = [str(build.directory / "bin/bench-checkpoints"), *map(str, arguments)]
        lines = subprocess.check_output(command).splitlines()
        shutil.rmtree("run")
        return [list(map(float, line.split())) for line in lines]

    for workload, size in ("large", 1), ("mps", GIB_OF_MPS):
        rounds = measure(workload, size * build.scale, build.rounds)
        copy, copy_again, alone, usual = map(statistics.median, zip(*rounds, strict=True))
        what = f"a background save of 1 GiB of {workload} blocks"
        yield Result(f"{what}, ms", 1e3 * usual)
        yield Result(f"{what}, over a copy", usual / copy, "<", 1)
        yield Result(f"{what}, with `threads=1`, over a copy", alone / copy, "≤", 1.2)
        yield Result(f"{what}, over a copy into memory that is in use", usual / copy_again)
    counts = [max(1, round(CHECKPOINTS * build.scale)) * k for k in (1, 10)]
    rounds = [[measure(count)[0][0] for count in counts] for _ in range(build.rounds)]
    few, many = map(statistics.median, zip(*rounds, strict=True))
    yield Result("ten times the checkpoints, each with a row", many / few, "≤", 12)


def over_the_peers(report: dict[str, Any]) -> Iterator[Result]:
    steps = {workload["name"]: steps_of(workload) for workload in report["workloads"]}
    for ours, theirs, step, workload, least in SPEED_UPS:
        times = [steps[workload][name][step]["median"] for name in (theirs, ours)]
        what = f"`{ours}` {step}, {workload}, speed over {theirs}"
        yield Result(what, times[0] / times[1], "≥", least)


def main() -> int:
    groups: dict[str, Callable[[Build], Iterator[Result]]] = {
        "peers": lambda _: over_the_peers(json.loads(arguments.report.read_text())),
        "floors": over_the_floors,
        "site": one_site,
        "helper": helper_start,
        "one-thread": lambda build: one_thread(build, arguments.against),
        "network": imitated_network,
        "small-pages": without_huge_pages,
        "commands": commands,
        "tenfold": tenfold,
        "runs": runs,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("report", nargs="?", type=Path, help="the output of `bench/peers --json`, for `peers`")
    add("--group", action="append", choices=groups, help="only these targets; may be repeated")
    add("--against", type=Path, metavar="BUILD", help="one thread must be as fast as this build")
    add("--rounds", type=int, default=5)
    add("--scale", type=float, default=1, help="shrink the workloads, to try this program out")
    add("--dir", type=Path, default=Path(), help="where to write")
    arguments = parser.parse_args()
    chosen = arguments.group or [name for name in groups if name != "peers" or arguments.report]
    if "peers" in chosen and not arguments.report:
        parser.error("the group `peers` needs a report")
    if not (arguments.rounds > 0 and 0 < arguments.scale < math.inf):
        parser.error("--rounds and --scale must be above 0")
    arguments.report = arguments.report and arguments.report.resolve()
    arguments.against = arguments.against and arguments.against.resolve()
    directory = Path(os.environ.get("TNIO_BUILD", Path(__file__).resolve().parents[1] / "build"))
    build = Build(directory.resolve(), arguments.rounds, arguments.scale)
    for needed in (
        build.tnio,
        arguments.against and arguments.against / "bin/tnio",
        arguments.report,
        arguments.dir,
    ):
        if needed and not needed.exists():
            parser.error(f"there is no {needed}")
    parent = arguments.dir.resolve()
    missed = 0
    if build.scale != 1:
        print(f"The workloads have {build.scale:g} times the size that the targets are for.\n")
    print("| what | measured | target | |\n|---|---|---|---|")
    for name in chosen:
        with tempfile.TemporaryDirectory(prefix="tnio-targets-", dir=parent) as scratch:
            os.chdir(scratch)
            for result in groups[name](build):
                print(result.row(), flush=True)
                missed += not result.holds()
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
