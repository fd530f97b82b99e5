"""Which checkpoints a run keeps, and which it resumes from."""

import json
import os
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.support.paths import BUILD

NAN = float("nan")


def steps():
    return [entry["step"] for entry in tnio.list_checkpoints("run")]


def job(states, **options):
    """Gives the step that it resumed from, and its notes."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        with tnio.Run("run", {"L": 2}, **options) as run:
            for step, state in states.items():
                run.save(state, step)
    return run.progress and run.progress["step"], "\n".join(str(note.message) for note in notes)


def array(last=1.0, size=1001, dtype="f8"):
    values = np.ones(size, dtype)
    values[-1] = last
    return values


def mps(last=1.0):
    return tnio.Chain([array(x, 2).reshape(1, 2, 1) for x in (1, last)])


def blocks(last=1.0):
    legs = [tnio.Leg("U1", {0: 1, 1: 1}), tnio.Leg("U1", {0: 1, 1: 1}, "in")]
    return tnio.Tensor(legs, {(0, 0): np.ones((1, 1)), (1, 1): np.full((1, 1), last)})


def plain(*listed):
    return dict.fromkeys(listed, array())


def damage(step):
    os.truncate(f"run/checkpoints/step-{step:012}/state.tnio", 10)


@pytest.mark.parametrize(
    "state",
    [
        array,
        mps,
        blocks,
        lambda x=1.0: {"psi": mps(x), "E": array(NAN)},
        lambda x=1.0: {"psi": array(x), "error": np.array(np.inf)},
        lambda x=1.0: {"psi": np.full(4, x), "E": array(NAN), "error": np.inf},
        lambda x=1.0: {"psi": np.full(4 if x == 1 else 64, x), "E": array()},
        lambda x=1.0: [array(), np.full((7, 3), x)],
    ],
)
def test_a_state_that_blows_up_does_not_push_out_the_last_good_one(state, command):
    assert job({1: state(), 2: state()}, keep_last=1) == (None, "")
    resumed, notes = job({step: state(NAN) for step in range(3, 9)}, keep_last=1)
    assert resumed == 2 and notes.count("no job will resume from it") == 6
    assert steps() == [2, 3, 8]
    assert ["not_finite" in entry for entry in tnio.list_checkpoints("run")] == [False, True, True]
    assert command("run", "list", "run").count("not finite") == 2
    assert "(2 not finite)" in command("verify", "run")
    with pytest.warns(tnio.Note, match="passed over step [38]: .* not finite"):
        tnio.restore("run")
    resumed, notes = job({3: state()}, keep_last=1)
    assert resumed == 2 and "passed over step 8" in notes and steps() == [3]
    tnio.restore("run/checkpoints/not-finite-1-step-000000000003")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_every_type_of_float_is_searched_to_its_end(dtype):
    largest = np.finfo(dtype).max
    bad = [NAN, np.inf, -np.inf] + [complex(0, NAN)] * (dtype[0] == "c")
    values = [largest, -largest, *bad]
    job({step: array(value, dtype=dtype) for step, value in enumerate(values)})
    found = ["not_finite" in entry for entry in tnio.list_checkpoints("run")]
    assert found == [False, False] + [True] * len(bad)


def test_numbers_that_are_still_in_a_file_are_searched():
    tnio.save("a.npz", {"psi": mps(NAN)}, compress=True)
    tnio.save("b.tnio", array(NAN, 2**20))
    assert job({1: tnio.open("a.npz"), 2: tnio.open("b.tnio")})[1].count("not finite") == 2


@pytest.mark.parametrize("psi", [mps, array])
def test_nan_is_normal_among_results(psi):
    def results(step):
        prefilled = np.where(np.arange(4) < step, 1.0, NAN)
        series = np.array([1, 1, NAN, 1, 1][:step])
        return {
            "psi": psi(),
            "E": prefilled,
            "stats": series,
            "error": np.array([1, np.inf][step % 2]),
        }

    assert job({step: results(step) for step in (1, 2)}, keep_last=1) == (None, "")
    assert job({step: results(step) for step in (3, 4, 5)}, keep_last=1) == (2, "")
    assert steps() == [5] and job({}) == (5, "")


def test_a_measurement_that_gains_an_infinity_or_room_stops_nothing():
    def results(step):
        xi = np.where(np.arange(10) < step, 1.0, 0.0)
        xi[2] *= np.inf if step > 2 else 1
        profile = np.full((3, 4 if step < 6 else 40), NAN)
        profile[:, :step] = 1
        return {"psi": array(), "xi": xi, "Sz": profile}

    resumed, notes = job({step: results(step) for step in range(1, 8)}, keep_last=1)
    assert notes.count("\n") == 0 and "/xi now holds" in notes and "step 2 is kept" in notes
    assert job({8: results(8)}, keep_last=1) == (7, "") and steps() == [2, 8]


@pytest.mark.parametrize(
    "state",
    [
        lambda step: {"psi0": mps(), "rho": np.full(4, 1 if step < 3 else NAN)},
        lambda step: {"psi": array(1 if step < 3 else NAN), "E": array()},
        lambda step: [np.full(2, 1 if site < 3 else NAN) for site in range(1, step + 1)],
        lambda step: (
            {"E": array(NAN)} | {s: np.full(2, 1 if s < 3 else NAN) for s in range(step + 1)}
        ),
        lambda step: {
            "psi": array(),
            "logs": np.where([0, 1, 1, 1], -np.inf if step > 2 else 0.0, 0.0),
        },
    ],
)
def test_an_array_that_may_be_the_state_keeps_its_last_finite_checkpoint(state, command):
    assert "step 2 is kept" in job({step: state(step) for step in range(1, 5)}, keep_last=1)[1]
    job({step: state(step) for step in range(5, 8)}, keep_last=1)
    assert steps() == [2, 7]
    command("verify", "run")


def test_a_sweep_takes_the_file_that_keeps_a_step_for_part_of_the_run():
    job({step: {"psi": array(), "E": array(x)} for step, x in enumerate([1, NAN])})
    assert Path("run/checkpoints/keep-step-000000000000").exists()
    done = subprocess.run([BUILD / "bin/tnio", "verify", "."], capture_output=True, text=True)
    assert done.returncode == 0 and "keep-step" not in done.stderr


def test_nan_that_spreads_slowly_keeps_the_step_before_it_in_every_job():
    def state(step):
        return {
            "u": np.where(np.arange(10) < step - 5, NAN, 1.0),
            "E": array(1 if step < 2 else NAN),
        }

    for steps_of_job in range(1, 8), range(8, 11), range(11, 13), range(13, 15):
        job({step: state(step) for step in steps_of_job}, keep_last=1)
    assert steps() == [1, 5, 14]


def test_a_misspelt_name_leaves_the_usual_rules():
    job(
        {1: {"psi": mps()}} | {step: {"psi": mps(NAN)} for step in (2, 3)},
        must_be_finite="Psi",
        keep_last=1,
    )
    assert job({})[0] == 1


def test_only_four_are_kept_for_that():
    def state(step):
        return {f"a{i}": array(NAN if i < step else 1) for i in range(9)}

    job({step: state(step) for step in range(8)}, keep_last=1)
    assert steps() == [0, 1, 2, 6, 7]


def test_the_user_can_name_the_state():
    def state(psi, other):
        return {"psi": [array(), array(psi)], "psi_old": np.full(4, other)}

    notes = job({1: state(1, 1), 2: state(1, NAN), 3: state(NAN, 1)}, must_be_finite="psi")[1]
    assert notes.count("\n") == 0 and "/psi/1 holds" in notes
    assert job({3: mps(NAN)}, must_be_finite=[])[0] == 2
    resumed, notes = job({4: state(1, 1)}, must_be_finite=["pis"])
    assert resumed == 3 and "names pis, where" in notes


def test_a_state_may_be_infinite_from_the_start():
    assert job({1: array(-np.inf), 2: array(-np.inf)}) == (None, "")
    assert job({3: array(NAN)})[0] == 2 and job({})[0] == 2


def test_a_run_without_a_finite_state_does_not_start_again():
    job({1: mps(NAN)})
    with pytest.raises(tnio.CorruptError, match="not finite"):
        job({})
    assert steps() == [1]


def test_jobs_that_blow_up_again_and_again_leave_few_checkpoints():
    job(plain(1))
    for _ in range(5):
        job({step: array(NAN) for step in (2, 3, 4)}, keep_last=1)
    assert len(os.listdir("run/checkpoints")) == 5


def forget_verdict(step):
    """As release 0.1 saved it."""
    place = Path(f"run/checkpoints/step-{step:012}")
    manifest = json.loads((place / "manifest.json").read_text())
    manifest["entries"] = [x for x in manifest["entries"] if x["path"] != "not-finite.json"]
    (place / "manifest.json").write_text(json.dumps(manifest))
    (place / "not-finite.json").unlink()


def test_a_run_that_was_saved_unchecked_and_never_was_finite_resumes():
    job({1: array(NAN), 2: array(NAN)})
    forget_verdict(1)
    forget_verdict(2)
    resumed, notes = job({})
    assert resumed == 2 and "not finite" in notes


def test_a_checkpoint_that_was_saved_unchecked_is_judged_when_it_is_loaded():
    job({1: mps(), 2: mps(NAN)})
    forget_verdict(2)
    with pytest.warns(tnio.Note, match="passed over step 2: .* not finite"):
        tnio.load("run")
    assert job({2: mps()})[0] == 1


def test_every_nth_step_stays():
    job(plain(*range(1, 26)), keep_every=10)
    assert steps() == [10, 20, 25]
    job(plain(29, 33, 36, 61, 62, 63), keep_every=10, keep_last=2)
    assert steps() == [10, 20, 33, 61, 62, 63]
    job(plain(64, 65), keep_every=10)
    assert steps() == [10, 20, 33, 61, 65]


def test_a_bad_checkpoint_is_not_the_one_that_stays():
    job(plain(0, 1) | {10: array(NAN)} | plain(11, 12, 20, 21), keep_every=10)
    assert steps() == [0, 10, 11, 20, 21]
    with tnio.Run("run", {"L": 2}, keep_every=10) as run:
        damage(20)
        with pytest.warns(tnio.Note, match="set step 20 aside"):
            run.save(array(), 22)
        shutil.rmtree("run/checkpoints/step-000000000022")
        run.save(array(), 23)
    assert steps() == [0, 10, 11, 21, 23]
