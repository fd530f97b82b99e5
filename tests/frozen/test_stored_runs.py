"""A run that a release wrote is audited, read and continued."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tnio as package

FILES = Path(__file__).resolve().parent / "0.1/files"
COLUMNS = {"sweep": "u64", "energy": "f64", "a": "f32", "b": "i32", "c": "i64", "done": "bool"}


def row(step):
    return dict(zip(COLUMNS, (step, -0.1 * step, 0.5, -step, 2**60, step == 2), strict=True))


def progress(step):
    rng = {"algorithm": "chacha20", "seed": list(range(32)), "stream": 7, "position_blocks": step}
    return {"rng": rng, "controls": {"cutoff": 1e-12, "best": float("inf")}}


@pytest.mark.parametrize("name", ["run", "run/trajectory", "shared-checkpoint", "artifacts"])
def test_it_verifies(tnio, name):
    assert ": ok (" in tnio("verify", FILES / name)


def test_the_run_goes_on(tnio, data):
    shutil.copytree(FILES / "run", "run")
    with package.Run("run", FILES / "config.yaml", columns=COLUMNS) as run:
        assert run.progress["step"] == 2
        assert run.progress["controls"] == progress(2)["controls"]
        assert run.progress["rng"].items() >= progress(2)["rng"].items()
        run.append(**row(3))
        run.save(run.state, 3, **progress(3))
    assert tnio("diff", "run", data / "ariadnetor/u1_f64_heisenberg_l10.mps") == ""
    assert [(x["step"], "error" in x) for x in package.list_checkpoints("run")] == [
        (step, False) for step in (1, 2, 3)
    ]
    rows = package.read_trajectory("run")
    for name in COLUMNS:
        assert np.array_equal(rows[name], [row(step)[name] for step in (1, 2, 3)])


@pytest.mark.parametrize("format", ["tenpy", "itensor"])
def test_a_checkpoint_with_an_array_that_its_release_did_not_read(tnio, data, format):
    shutil.unpack_archive(data / "released/0.1_foreign_runs.tar.xz")
    assert ": ok (" in tnio("verify", format)
    with package.Run(format, FILES / "config.yaml") as run:
        assert run.progress["step"] == 1 and list(run.restore()["E"]) == [0.5] * 1025
