"""Runs the example ground-state as a job script would."""

import json
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.paths import BUILD

PROGRAM = BUILD / "bin" / "ground-state"


@pytest.fixture
def in_memory(tnio, monkeypatch):
    """Works on tmpfs: a kill loses no written page, so waiting for a disk shows nothing more."""
    with tempfile.TemporaryDirectory(prefix="tnio-test-", dir="/dev/shm") as directory:
        monkeypatch.chdir(directory)
        yield


def configuration(sites=8, coupling=1.0, seed=1, **application):
    draw = random.Random(sites)
    fields = [draw.uniform(-1, 1) for _ in range(sites)]
    defaults = dict(
        steps=6, checkpoint_every=2, keep_last=2, max_bond=16, first_dt=0.5, last_dt=0.01
    )
    return {
        "schema_version": "tnio-config-v1",
        "run_id": "test",
        "conventions": {"basis": "sz"},
        "model": {
            "kind": "heisenberg",
            "num_sites": sites,
            "coefficients": {"J": coupling},
            "disorder": {"realized": {"h": fields}},
        },
        "solver": {
            "backend": "tebd",
            "dtype": "f64",
            "tolerances": {"cutoff": 1e-20},
            "rng": {"algorithm": "chacha20", "seed": seed},
        },
        "application": defaults | application,
    }


class Job:
    """One configuration, in the working directory. Each method takes the run's directory."""

    def __init__(self, format="cbor", program=PROGRAM, background=False, **settings):
        self.config = configuration(**settings)
        self.program = program
        self.flags = ["--background"] * background
        Path("job.json").write_text(json.dumps(self.config))
        Path("tnio.yaml").write_text(f"format: {format}\n")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("TNIO_")}
        self.env["TNIO_CONFIG"] = "tnio.yaml"

    def start(self, run, under=()):
        command = [*under, self.program, *self.flags, "job.json", run]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.env, stdout=pipe, stderr=pipe, text=True)

    def run(self, run, status=0, under=()):
        """Expect this exit status, and return all that it printed."""
        process = self.start(run, under)
        output = "".join(process.communicate(timeout=300))
        assert process.returncode == status, output
        return output


def checkpoints(run):
    return sorted(Path(run).glob("checkpoints/step-*"))


def contents(run):
    """Every file with its bytes, and every directory, but for what a resume sets aside."""
    found = {}
    for path in Path(run).rglob("*"):
        name = path.relative_to(run).as_posix()
        if name.startswith("trajectory/superseded"):
            assert path.name == "superseded" or path.match("part-*.parquet"), name
        else:
            found[name] = path.read_bytes() if path.is_file() and path.name != ".lock" else None
    return found


def assert_same_files(run, reference):
    ours, theirs = contents(run), contents(reference)
    assert ours.keys() == theirs.keys(), ours.keys() ^ theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


def assert_ends_as(tnio, job, run, reference):
    """Let a killed run finish, and compare it with one that was not disturbed."""
    kept = [path.name for path in checkpoints(reference)]
    saves_again = not Path(run, "checkpoints", kept[-1]).exists()
    job.run(run)
    # Only a save deletes old checkpoints, so a kill just after the last one leaves them.
    for path in checkpoints(run)[: -len(kept)]:
        assert not saves_again
        tnio("verify", path)
        shutil.rmtree(path)
    assert_same_files(run, reference)


def rows(tnio, run):
    return json.loads(tnio("run", "rows", "--json", run))
