"""The example, under signals at random moments."""

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.command import SANITIZED
from tests.support.ground_state_jobs import (  # noqa: F401
    Job,
    assert_ends_as,
    checkpoints,
    contents,
    in_memory,
    rows,
)

pytestmark = pytest.mark.usefixtures("in_memory")

SUFFIXES = {"cbor": ".tnio", "npz": ".npz", "hdf5": ".h5"}


def half_saved(run):
    """The temporary directories of checkpoints that are newer than any whole one."""
    names = os.listdir(f"{run}/checkpoints") if os.path.isdir(f"{run}/checkpoints") else []
    newest = max((name for name in names if name.startswith("step-")), default="")
    return {n for n in names if ".tnio-tmp-" in n and n.split(".")[1] > newest}


def time_undisturbed(job, run):
    """Give the seconds until the first step, and those from one checkpoint to the next."""
    began = time.monotonic()
    with job.start(run) as process:
        process.stdout.readline()
        ready = time.monotonic()
        assert process.wait() == 0, process.stderr.read()
    own = job.config["application"]
    return ready - began, (time.monotonic() - ready) * own["checkpoint_every"] / own["steps"]


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("format, kills", [("cbor", 200), ("npz", 20), ("hdf5", 20)])
def test_sigkill_changes_no_bit(tnio, format, kills, background):
    kills //= 4 if SANITIZED else 1
    job = Job(format, background=background, steps=7 * (kills // 2 + 5), checkpoint_every=7)
    startup, period = time_undisturbed(job, "reference")
    assert (checkpoints("reference")[-1] / f"state{SUFFIXES[format]}").exists()
    draw = random.Random(kills)
    killed, in_save, attempt = 0, Counter(), 0

    def kill(run, moment):
        """Give False if the job finished first."""
        old = half_saved(run)
        with job.start(run) as process:
            if moment == "start":
                time.sleep(draw.uniform(0, startup))
            else:
                process.stdout.readline()
            if moment == "work":
                time.sleep(draw.uniform(0, 2 * period))
            while moment == "save" and not half_saved(run) - old and process.poll() is None:
                time.sleep(0)
            process.kill()
            assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        if Path(run, "config.json").exists():
            tnio("verify", run)
        else:
            assert not checkpoints(run)
        in_save.update((run, name.split(".")[1]) for name in half_saved(run) - old)
        return process.returncode != 0

    def twice():
        return sum(count >= 2 for count in in_save.values())

    def enough():
        return killed >= kills and in_save.total() >= kills // 10 and twice()

    # How far a job gets depends on the machine's load. If it finishes early, a new run goes on.
    while not enough():
        attempt += 1
        assert attempt < 30, f"only {killed} kills, and these within saves: {in_save}"
        run = f"run{attempt}"
        while not enough():
            moments = draw.choice([["start"], ["save", "save"], *[["work"]] * 7])
            landed = [kill(run, moment) for moment in moments]
            killed += sum(landed)
            if not all(landed):
                break
        assert_ends_as(tnio, job, run, "reference")
        assert rows(tnio, run) == rows(tnio, "reference")
    print(
        f"{killed} kills in {attempt} runs; {in_save.total()} within a save; {twice()} saves twice"
    )


@pytest.mark.parametrize("format, background", [("cbor", True), ("npz", False), ("hdf5", True)])
def test_a_signal_saves_the_step_that_it_reached(tnio, format, background):
    # No periodic checkpoint comes before the end, so all the others are due to the signal.
    job = Job(format, background=background, steps=400, checkpoint_every=400, keep_last=1)
    _, whole = time_undisturbed(job, "reference")
    draw, step, stops = random.Random(format), 0, 0
    while stops < 6:
        with job.start("run") as process:
            assert process.stdout.readline().endswith(f" at step {step}\n")
            time.sleep(draw.uniform(0, whole / 40))
            process.send_signal((signal.SIGTERM, signal.SIGUSR1)[stops % 2])
            output, notes = process.communicate()
        if process.returncode == 0:
            break
        assert (process.returncode, notes) == (75, "")
        before, step, stops = step, int(output.split()[3]), stops + 1
        assert step > before and [p.name for p in checkpoints("run")] == [f"step-{step:012}"]
        assert rows(tnio, "run")["columns"]["step"] == list(range(1, step + 1))
        tnio("verify", "run")
    assert stops
    job.run("run")
    assert rows(tnio, "run") == rows(tnio, "reference")
    ours, theirs = (contents(checkpoints(run)[0]) for run in ("run", "reference"))
    for name in ("checkpoint.json", f"state{SUFFIXES[format]}"):
        assert ours[name] == theirs[name]
    assert (
        not list(Path("run").rglob("*tnio-tmp*")) and not Path("run/trajectory/superseded").exists()
    )
