"""Replays what the fuzzers kept: the inputs that reach new code, and those that found a fault."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TARGETS = ["cbor", "ariadnetor", "zip", "npy", "tenet", "yastn", "config", "manifests"]


@pytest.mark.parametrize("target", TARGETS)
def test_replay(build, tmp_path, target):
    with tarfile.open(HERE / "corpus" / f"{target}.tar.xz") as archive:
        archive.extractall(tmp_path)
    inputs = [*sorted(tmp_path.iterdir()), *sorted(HERE.glob(f"findings/{target}-*"))]
    assert len(inputs) > (90 if target == "npy" else 100)  # NPY headers have few paths
    done = subprocess.run(
        [build / "tests/bin/fuzz_replay", *inputs],
        env=os.environ | {"TNIO_FUZZ_TARGET": target},
        capture_output=True,
        timeout=300,
    )
    log = done.stderr.decode(errors="replace")
    assert done.returncode == 0, log[-5000:]
    assert log.count("\n") == len(inputs)
