"""The example, killed before each system call that changes its run, in turn.

A kill before a call that reads or syncs leaves the same files as one before the next of these.
"""

import re
import shutil
import signal
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.command import SANITIZED
from tests.support.ground_state_jobs import Job, assert_ends_as, checkpoints, in_memory  # noqa: F401
from tests.support.paths import BUILD

pytestmark = pytest.mark.usefixtures("in_memory")

CHANGES = re.compile("p?write|rename|unlink|link|mkdir|rmdir|f?truncate|fallocate|f?chmod")


class Call(NamedTuple):
    thread: str
    number: str
    name: str
    arguments: str
    ordinal: int = 0
    """Of the job's calls of that name so far."""


def changing_calls(job, run):
    """Finish the run, and give the calls that change it."""
    # With a status to wait for, strace keeps each call on one line, whatever other threads do.
    filters = ["-e", "trace=%file,%desc", "-e", "status=successful,failed"]
    job.run(run, under=["strace", "-f", "-n", "-y", "-o", "trace", *filters])
    lines = Path("trace").read_text().splitlines()
    found = (re.match(r"(\d+) +\[ *(\d+)\] (\w+)\((.*)", line) for line in lines)
    calls = [Call(*match.groups()) for match in found if match]

    def is_change(call):
        is_of_run = re.search(rf'["/]{run}\b', call.arguments)
        return is_of_run and (CHANGES.match(call.name) or "O_CREAT" in call.arguments)

    # The other threads are those of helper processes.
    writers = {call.thread for call in calls if is_change(call)}
    seen, changes = Counter(), []
    for call in calls:
        seen[call.name] += call.thread in writers
        if is_change(call):
            changes.append(call._replace(ordinal=seen[call.name]))
    return changes


def kill_before(job, run, call):
    killer = [BUILD / "tests/bin/kill_before", call.number, str(call.ordinal)]
    job.run(run, 128 + signal.SIGKILL, killer)


def outline(run):
    return tuple(
        (re.sub("tnio-tmp-[0-9a-f]{8}", "tmp", str(path)), path.is_file() and path.stat().st_size)
        for path in sorted(Path(run).rglob("*"))
    )


def sweep(tnio, job, calls, start=None):
    newest, outlines, chosen = [], set(), calls[:: 4 if SANITIZED else 1]
    for call in chosen:
        print(call)
        shutil.rmtree("victim", ignore_errors=True)
        if start:
            shutil.copytree(start, "victim")
        kill_before(job, "victim", call)
        outlines.add(outline("victim"))
        if Path("victim/config.json").exists():
            tnio("verify", "victim")
        # A later kill never leaves an older checkpoint as the newest.
        before, newest = newest, [path.name for path in checkpoints("victim")][-1:]
        assert newest >= before
        assert_ends_as(tnio, job, "victim", "reference")
    # Some calls fail on purpose, or change no name or size.
    assert len(outlines) > len(chosen) / 2


@pytest.fixture(params=[False, True], ids=["waiting", "background"])
def job(request):
    job = Job(background=request.param, sites=4, steps=4, checkpoint_every=2, keep_last=1)
    # LeakSanitizer cannot work in a traced process.
    job.env["ASAN_OPTIONS"] = job.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    job.run("reference")
    return job


def test_start_save_delete_and_finish(tnio, job):
    calls = changing_calls(job, "victim")
    for kind, path in [
        ("mkdir", "step-"),
        ("pwrite", "state"),
        ("unlink", "state"),
        ("", "COMPLETE"),
    ]:
        assert any(call.name.startswith(kind) and path in call.arguments for call in calls)
    assert len({call.thread for call in calls}) == (3 if job.flags else 1)
    sweep(tnio, job, calls)
    print(f"{len(calls)} calls")


def test_recovery_from_a_kill_within_a_save(tnio, job):
    calls = changing_calls(job, "victim")
    shutil.rmtree("victim")
    state_writes = [call for call in calls if "write" in call.name and "/.state" in call.arguments]
    kill_before(job, "victim", state_writes[-1])
    shutil.copytree("victim", "interrupted")
    calls = changing_calls(job, "victim")
    assert any("superseded" in call.arguments for call in calls)
    # From the next checkpoint's directory on, this is a save like any other.
    end = next(
        i for i, call in enumerate(calls) if "mkdir" in call.name and "step-" in call.arguments
    )
    sweep(tnio, job, calls[:end], "interrupted")
