"""The example, when nothing disturbs it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.ground_state_jobs import (
    PROGRAM,
    Job,
    assert_same_files,
    checkpoints,
    contents,
    rows,
)


def ground_state(model):
    """Exact diagonalisation at the example's total Sz. Site 0 is the highest bit, and 1 is up."""
    size, coupling = model["num_sites"], model["coefficients"]["J"]
    fields = model["disorder"]["realized"]["h"][::-1]
    states = [s for s in range(2**size) if s.bit_count() == size // 2]
    index = {state: i for i, state in enumerate(states)}
    matrix = np.zeros((len(states), len(states)))
    for state, i in index.items():
        spins = np.array([(state >> site & 1) - 0.5 for site in range(size)])
        matrix[i, i] = coupling * spins[1:] @ spins[:-1] + spins @ fields
        for site in np.flatnonzero(spins[1:] != spins[:-1]):
            matrix[i, index[state ^ 3 << site]] = coupling / 2
    return np.linalg.eigvalsh(matrix)[0]


def energy(output):
    return float(re.search(r"finished at step \d+ with energy (\S+)", output)[1])


@pytest.mark.parametrize("sites, coupling", [(2, 1), (5, -1.5), (8, 1)])
def test_the_energy_is_that_of_exact_diagonalisation(tnio, sites, coupling):
    job = Job(sites=sites, coupling=coupling, steps=600, checkpoint_every=250)
    found = energy(job.run("run"))
    assert -1e-11 < found - ground_state(job.config["model"]) < 1e-7
    tnio("verify", "--physics", "run")
    assert [path.name for path in checkpoints("run")] == ["step-000000000500", "step-000000000600"]
    table = rows(tnio, "run")
    assert table["complete"] and table["columns"]["step"] == list(range(1, 601))
    assert table["columns"]["energy"][-1] == pytest.approx(found, abs=1e-12)


def test_the_sample_configuration(tnio, root):
    sample = root / "examples/ground_state/heisenberg.yaml"
    output = subprocess.check_output([PROGRAM, sample, "run"], text=True)
    exact = ground_state(json.loads(Path("run/config.json").read_text())["model"])
    assert -1e-11 < energy(output) - exact < 1e-7


def test_a_truncated_state_is_canonical_and_lies_above(tnio):
    job = Job(max_bond=3, steps=100, checkpoint_every=100)
    assert 1e-4 < energy(job.run("run")) - ground_state(job.config["model"]) < 0.2
    assert max(rows(tnio, "run")["columns"]["bond"]) == 3
    tnio("verify", "--physics", "run")


def test_every_step_draws_from_the_generator(tnio):
    for seed in (1, 2):
        Job(seed=seed).run(f"run{seed}")
    times = [rows(tnio, run)["columns"]["time"] for run in ("run1", "run2")]
    assert np.all(np.diff(times[0]) != np.diff(times[1]))
    record = json.loads((checkpoints("run1")[-1] / "checkpoint.json").read_text())
    assert record["progress"]["rng"]["position_words"] == str(2 * (8 + 6))


def test_a_finished_run_stays_as_it_is(tnio):
    job = Job()
    first = job.run("run")
    shutil.copytree("run", "before")
    assert energy(job.run("run")) == energy(first)
    assert_same_files("run", "before")


def test_another_configuration_is_refused(tnio):
    Job().run("run")
    before = contents("run")
    assert "J" in Job(coupling=2).run("run", status=1)
    assert contents("run") == before


@pytest.mark.parametrize(
    "key, value", [("max_bond", 65), ("steps", 1.5), ("first_dt", "x"), ("checkpoint_every", 0)]
)
def test_bad_settings_are_named(tnio, key, value):
    assert f'"{key}" must be' in Job(**{key: value}).run("run", status=1)
    assert not Path("run").exists()


@pytest.mark.parametrize("key", ["coefficients", "realized", "site_order"])
def test_physics_that_it_cannot_do_is_refused(tnio, key):
    job = Job()
    model = job.config["model"]
    if key == "site_order":
        job.config["conventions"] |= {key: "custom", "sites": [1, 0, *range(2, 8)]}
    else:
        (model | model["disorder"])[key]["Delta"] = 0.5
    Path("job.json").write_text(json.dumps(job.config))
    assert f'"{key}" must be' in job.run("run", status=1)


def test_its_state_can_be_exported_while_it_deletes_checkpoints(tnio):
    process = Job(steps=10**6, checkpoint_every=1, keep_last=1, max_bond=2).start("run")
    try:
        while not checkpoints("run"):
            assert process.poll() is None
        for _ in range(150):
            done = tnio.run("convert", "run", "psi.npz")
            assert done.returncode == 0, done.stderr
    finally:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("format", ["itensor", "cbor\noptions: {scalar: c64, lossy: true}"])
def test_a_state_that_its_format_changed_is_not_resumed(tnio, format):
    job = Job(format)
    job.run("run")
    assert "did not keep the state" in job.run("run", status=1)


@pytest.fixture
def without_parquet(build):
    """A copy of the program and its libraries, which find the plugins beside them."""
    shutil.copytree(build / "lib", "bare/lib", ignore=shutil.ignore_patterns("parquet*", "*.a"))
    Path("bare/bin").mkdir()
    return shutil.copy(PROGRAM, "bare/bin")


def test_without_parquet_it_says_so_and_finds_the_same_state(tnio, without_parquet):
    assert "running with no trajectory" in Job(program=without_parquet).run("run")
    assert not Path("run/trajectory").exists()
    tnio("verify", "run")
    Job().run("reference")
    tnio("diff", "run", "reference")
