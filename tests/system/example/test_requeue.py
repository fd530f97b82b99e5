"""The script for SLURM, with a stand-in for `scontrol`."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.ground_state_jobs import Job, checkpoints, in_memory, rows  # noqa: F401
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("in_memory")

SCRIPT = ["bash", ROOT / "examples/slurm/requeue.sbatch"]


def batch(steps, **settings):
    job = Job(background=True, steps=steps, checkpoint_every=steps, **settings)
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >>asked\n')
    Path("scontrol").chmod(0o755)
    Path("asked").touch()
    job.env |= {"PATH": f"{os.getcwd()}:{job.env['PATH']}", "SLURM_JOB_ID": "17"}
    return job


def end_with(job, number):
    with job.start("run", SCRIPT) as shell:
        shell.stdout.readline()
        shell.send_signal(number)
        return shell.wait(timeout=60)


def test_the_warning_saves_and_requeues(tnio):
    job = batch(10**8)
    assert [end_with(job, signal.SIGUSR1) for _ in range(2)] == [75, 75]
    assert Path("asked").read_text() == "requeue 17\n" * 2
    step = int(checkpoints("run")[-1].name.removeprefix("step-"))
    assert step >= 2 and rows(tnio, "run")["columns"]["step"] == list(range(1, step + 1))


def test_a_cancelled_job_saves_and_stays_out_of_the_queue():
    assert end_with(batch(10**8), signal.SIGTERM) == 75
    assert checkpoints("run") and not Path("asked").read_text()


@pytest.mark.parametrize("sites, status", [(4, 0), (1, 1)])
def test_a_job_that_finishes_or_fails_stays_out_of_the_queue(sites, status):
    batch(2, sites=sites).run("run", status, SCRIPT)
    assert not Path("asked").read_text()
