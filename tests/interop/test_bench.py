"""The other libraries as contenders of `tnio bench`."""

import json
import os
import sys
from pathlib import Path


def test_every_peer_saves_and_loads_a_chain_and_a_tensor(tnio, root, build, data):
    path = os.pathsep.join([str(build / "bin"), str(Path(sys.executable).parent)])
    peers = ["--peer", root / "bench/contenders/serve.py"]
    peers += ["--peer", build / "interop/debug/ariadnetor-bench"]
    work = [data / "ariadnetor/u1_f64_heisenberg_l10.mps", "--workload", "tiny", "--scale", "0.001"]
    done = tnio("bench", "--json", "--rounds=1", "--format=cbor", *work, *peers, env={"PATH": path})
    chain, tensor = json.loads(done)["workloads"]
    for result, skipped in (chain, []), (tensor, ["ariadnetor (Rust)"]):
        entries = [entry for entry in result["contenders"] if entry["kind"] == "peer"]
        assert len(entries) == 10
        assert [entry["name"] for entry in entries if "skipped" in entry] == skipped
        for entry in entries:
            if entry["name"] not in skipped:
                assert {"save", "durable_save", "load"} <= set(entry["steps"])
                assert entry["size"] >= result["bytes"]
