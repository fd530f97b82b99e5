"""The example, killed before each system call that changes its run, in turn.

A kill before a call that reads or syncs leaves the same files as one before the next of these.
"""

import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.support.command import SANITIZED
from tests.support.ground_state_jobs import Job, assert_ends_as, checkpoints, in_memory  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_memory")

CHANGES = re.compile("p?write|rename|unlink|link|mkdir|rmdir|f?truncate|fallocate|f?chmod")


def changing_calls(job, run):
    """Finish the run, and give each call as (name, how many of that name so far, its line)."""
    # With a status to wait for, strace keeps each call on one line, whatever other threads do.
    filters = ["-e", "trace=%file,%desc", "-e", "status=successful,failed"]
    job.run(run, under=["strace", "-f", "-y", "-o", "trace", *filters])
    lines = [
        re.match(r"(\d+) +(\w+)\((.*)", line) for line in Path("trace").read_text().splitlines()
    ]
    seen, calls = Counter(), []
    for thread, name, rest in (line.groups() for line in lines if line):
        seen[thread, name] += 1
        if (CHANGES.match(name) or "O_CREAT" in rest) and re.search(rf'["/]{run}\b', rest):
            assert thread == lines[0][1], "strace counts the calls of each thread apart"
            calls.append((name, seen[thread, name], rest))
    return calls


def kill_before(job, run, call):
    name, count, line = call
    inject = f"inject={name}:error=EIO:signal=KILL:when={count}"
    job.run(
        run, -signal.SIGKILL, ["strace", "-y", "-o", "trace", "-e", f"trace={name}", "-e", inject]
    )
    assert files_in(Path("trace").read_text().splitlines()[-2]) == files_in(line)


def files_in(line):
    arguments = re.sub("tnio-tmp-[0-9a-f]{8}", "tmp", line.rpartition(" = ")[0])
    return re.findall(r'["/](victim\b[^">]*)', arguments)


def sweep(tnio, job, calls, start=None):
    newest = []
    for call in calls[:: 4 if SANITIZED else 1]:
        print(call)
        shutil.rmtree("victim", ignore_errors=True)
        if start:
            shutil.copytree(start, "victim")
        kill_before(job, "victim", call)
        if Path("victim/config.json").exists():
            tnio("verify", "victim")
        # A later kill never leaves an older checkpoint as the newest.
        before, newest = newest, [path.name for path in checkpoints("victim")][-1:]
        assert newest >= before
        assert_ends_as(tnio, job, "victim", "reference")


@pytest.fixture
def job():
    job = Job(sites=4, steps=4, checkpoint_every=2, keep_last=1)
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
        assert any(name.startswith(kind) and path in line for name, _, line in calls)
    sweep(tnio, job, calls)
    print(f"{len(calls)} calls")


def test_recovery_from_a_kill_within_a_save(tnio, job):
    calls = changing_calls(job, "victim")
    shutil.rmtree("victim")
    state_writes = [call for call in calls if "write" in call[0] and "/.state" in call[2]]
    kill_before(job, "victim", state_writes[-1])
    shutil.copytree("victim", "interrupted")
    calls = changing_calls(job, "victim")
    assert any("superseded" in line for _, _, line in calls)
    # From the next checkpoint's directory on, this is a save like any other.
    end = next(i for i, call in enumerate(calls) if "mkdir" in call[0] and "step-" in call[2])
    sweep(tnio, job, calls[:end], "interrupted")
