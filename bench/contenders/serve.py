#!/usr/bin/env python3
"""The Python contenders, as a peer of `tnio bench` (docs/reference/benchmarks.md).
`tnio` is on the PATH."""

import ctypes
import gc
import json
import os
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import containers
import libraries
from contender import CannotHold, Contender, Workload

CONTENDERS: dict[str, Callable[[Workload], Contender]] = {
    "numpy npz": containers.Npz,
    "h5py blocks": containers.H5pyBlocks,
    "h5py tensors": containers.H5pyTensors,
    "safetensors blocks": containers.SafetensorsBlocks,
    "safetensors tensors": containers.SafetensorsTensors,
    "TensorStore": containers.TensorStore,
    "pickle": containers.Pickle,
    "TeNPy": libraries.Tenpy,
    "tenet (Python)": libraries.Tenet,
}


def peak_memory() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(action: Callable[[], Any]) -> tuple[Any, dict[str, Any]]:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = peak_memory(), time.perf_counter()
    result = action()
    seconds = time.perf_counter() - start
    return result, {"seconds": seconds, "memory": max(peak_memory() - before, 0)}


def take(contender: Contender, step: str, directory: Path) -> dict[str, Any]:
    path = directory / f"state{contender.suffix}"
    if step == "save":
        return measure(lambda: contender.save(path))[1]
    if step == "durable_save":
        return measure(lambda: contender.save_durably(path))[1]
    if step in ("load", "cold_load"):
        loaded, figures = measure(lambda: contender.load(path))
        is_same = contender.is_same(loaded)
    elif step == "site_load" and contender.loads_sites:
        loaded, figures = measure(lambda: contender.load_site(path))
        is_same = contender.is_same_site(loaded)
    else:
        return {"seconds": None}
    return figures if is_same else {"error": "it gave other numbers than were saved"}


def serve(state: Path, contenders: Mapping[str, Callable[[Workload], Contender]]) -> None:
    # What a library prints must not reach the protocol.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    workload = Workload(state)
    ready: dict[str, Contender] = {}
    listed = []
    for name, prepare in contenders.items():
        try:
            ready[name] = prepare(workload)
            listed.append({"name": name})
        except CannotHold as reason:
            listed.append({"name": name, "skipped": str(reason)})
    # The collector would otherwise walk every contender's copy during each one's turn.
    gc.collect()
    gc.freeze()
    print(json.dumps({"contenders": listed}), file=answers, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = take(ready[request["contender"]], request["step"], Path(request["directory"]))
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), CONTENDERS)
