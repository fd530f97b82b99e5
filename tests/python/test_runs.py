"""Checkpoints and trajectories."""

import json
import multiprocessing
from pathlib import Path

import numpy as np
import pytest

import tnio

CONFIG = {
    "schema_version": "tnio-config-v1",
    "run_id": "test",
    "conventions": {"basis": "z"},
    "model": {"kind": "free", "num_sites": 2},
    "solver": {"backend": "none", "dtype": "f64"},
}
COLUMNS = {"step": "u64", "energy": "f64"}


def test_a_run_resumes_with_its_state_its_generator_and_its_rows(matrix, command):
    generator = np.random.Generator(np.random.MT19937(1))
    with tnio.Run("run", CONFIG, keep_last=2, columns=COLUMNS) as run:
        assert run.state is None and run.progress is None
        for step in 1, 2, 3:
            run.append(step=step, energy=-step / 2)
            rng = {"algorithm": "mt19937", "state": generator.bit_generator.state}
            run.save(matrix, step, controls={"dt": 0.1}, rng=rng, format="npz")
        run.append(step=4, energy=0)
    assert [entry["step"] for entry in tnio.list_checkpoints("run")] == [2, 3]
    Path("config.json").write_text(json.dumps(CONFIG))
    with pytest.warns(tnio.Note, match="now in superseded"):
        run = tnio.Run(Path("run"), Path("config.json"), columns=COLUMNS)
    with run:
        assert repr(run) == "<Run run, resumed at step 3>"
        assert run.progress["controls"] == {"dt": 0.1}
        assert np.array_equal(run.state.to_dense(), matrix.to_dense())
        resumed = np.random.Generator(np.random.MT19937())
        resumed.bit_generator.state = run.progress["rng"]["state"]
        assert resumed.random() == generator.random()
        run.append(step=[4, 2**63], energy=np.array([1, 2], "f4"))
        run.finish()
    rows = {"step": [1, 2, 3, 4, 2**63], "energy": [-0.5, -1, -1.5, 1, 2]}
    assert tnio.read_trajectory("run") == rows
    command("verify", "run")
    tnio.verify("run")
    Path("run/trajectory/part-000000.parquet").write_bytes(b"")
    with pytest.raises(tnio.CorruptError):
        tnio.verify("run")


def test_one_writer_and_one_configuration(matrix):
    with tnio.Run("run", CONFIG) as run, pytest.raises(tnio.BusyError):
        tnio.Run("run", CONFIG)
    with pytest.raises(ValueError, match="closed"):
        run.save(matrix, 1)
    with pytest.raises(tnio.MismatchError, match="run_id"):
        tnio.Run("run", CONFIG | {"run_id": "other"})
    with pytest.raises(ValueError) as kept:
        tnio.Run("run", CONFIG, keep_last=-1)
    tnio.Run("run", CONFIG).close()
    assert kept.traceback


def test_a_pool_of_workers_does_not_keep_the_run_locked(matrix):
    with tnio.Run("run", CONFIG, columns=COLUMNS) as run:
        pool = multiprocessing.get_context("fork").Pool(1)
        run.save(matrix, 1)
    with pool, tnio.Run("run", CONFIG, columns=COLUMNS) as run:
        assert run.progress["step"] == 1


def test_looking_at_a_finished_run_keeps_its_last_rows(matrix):
    with tnio.Run("run", CONFIG, columns=COLUMNS) as run:
        run.save(matrix, 1)
        run.append(step=2, energy=0)
        run.finish()
    with pytest.warns(tnio.Note, match="if rows are added"):
        tnio.Run("run", CONFIG, columns=COLUMNS).close()
    assert tnio.read_trajectory("run")["step"] == [2]
    assert Path("run/trajectory/COMPLETE").exists()


@pytest.mark.parametrize(
    "row",
    [
        {"step": 1},
        {"step": -1, "energy": 0},
        {"step": 1.5, "energy": 0},
        {"step": 1, "energy": 1j},
        {"step": 1, "energy": "1"},
        {"step": [1, 2], "energy": [0.5]},
        {"step": [[1]], "energy": [[0.5]]},
    ],
)
def test_a_row_that_would_change_is_refused(row):
    with tnio.Run("run", CONFIG, columns=COLUMNS) as run, pytest.raises(ValueError, match="column"):
        run.append(**row)


def test_a_damaged_checkpoint_is_passed_over_with_a_warning():
    with tnio.Run("run", CONFIG) as run:
        for step in 1, 2:
            run.save({"v": np.full(2, step)}, step)
    Path("run/checkpoints/step-000000000002/state.tnio").write_bytes(b"")
    with pytest.warns(tnio.Note, match="000002"), tnio.Run("run", CONFIG) as run:
        assert run.state["v"].to_dense().tolist() == [1, 1]


def test_a_float_is_rounded_to_its_column_but_does_not_overflow():
    with tnio.Run("run", CONFIG, columns={"self": "f32"}) as run:
        with pytest.raises(ValueError, match="f32"):
            run.append(self=1e300)
        run.append(self=[0.5 + 1e-12, np.inf])
        run.finish()
    assert tnio.read_trajectory("run") == {"self": [0.5, np.inf]}


@pytest.mark.parametrize(
    "write", [lambda run, x: run.save(x, 1), lambda run, x: run.append(step=1, energy=x)]
)
def test_a_run_that_is_closed_in_the_middle_of_a_call(write):
    """As a handler of SIGTERM would do."""
    run = tnio.Run("run", CONFIG, columns=COLUMNS)

    class Closing:
        def __array__(self, dtype=None, copy=None):
            run.close()
            return np.ones(1)

    with pytest.raises(ValueError, match="closed"):
        write(run, Closing())


def test_numpys_default_generator_resumes_from_text(matrix):
    generator, resumed = np.random.default_rng(1), np.random.default_rng()
    rng = {"algorithm": "pcg64", "state": {"json": json.dumps(generator.bit_generator.state)}}
    with tnio.Run("run", CONFIG) as run:
        run.save(matrix, 1, rng=rng)
    with tnio.Run("run", CONFIG) as run:
        resumed.bit_generator.state = json.loads(run.progress["rng"]["state"]["json"])
    assert resumed.random() == generator.random()


@pytest.mark.filterwarnings("ignore::tnio.Note")
@pytest.mark.parametrize("format", ["tenpy", "itensor", "ariadnetor", "yastn"])
def test_a_format_that_would_restrict_the_symmetry_pushes_no_checkpoint_out(data, format):
    psi = tnio.load(data / "tenet-expanded/mps_su2_heisenberg_l10")
    with tnio.Run("run", CONFIG, keep_last=1) as run:
        run.save(psi, 1)
        with pytest.raises(tnio.UnsupportedError, match="symmetry U1 in place of SU2"):
            run.save(psi, 2, format=format)
        assert run.restore().symmetry.name == "SU2"
