"""Saves in the background, and a job's time limit."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio

CONFIG = {"L": 2}
MIB = 1 << 20


def python(source, **options):
    program = f"import numpy as np, tnio\nCONFIG = {CONFIG!r}\n{textwrap.dedent(source)}"
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def results(step):
    cube = np.arange(24.0).reshape(2, 3, 4) + step
    return {"rows": cube.copy(), "turned": cube.transpose(1, 0, 2), "history": [step, "text"]}


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_the_solver_may_change_its_arrays_at_once(format):
    with tnio.Run("later", CONFIG) as later, tnio.Run("now", CONFIG) as now:
        for step in range(3):
            state = results(step)
            later.save(state, step, wait=False, format=format, controls={"dt": 0.5})
            state["rows"][...] = state["turned"][...] = -1
            now.save(results(step), step, format=format, controls={"dt": 0.5})
        np.testing.assert_equal(later.restore(), results(2))
    files = sorted(Path("now").glob("checkpoints/*/[sc]*"))
    assert len(files) == 9
    for path in files:
        assert path.read_bytes() == Path("later", *path.parts[1:]).read_bytes()


def test_h5py_may_be_used_meanwhile():
    """This h5py shares libhdf5 with the plugin, and holds the GIL while it waits for its lock."""
    state = {f"a{i}": np.ones(3) for i in range(50)} | {"name": "text"}
    with tnio.Run("run", CONFIG, keep_last=1, save_every=1000) as run:
        for step in range(5):
            run.save(state, step, wait=False, format="hdf5")
            while not Path(f"run/checkpoints/step-{step:012}").exists() and not run.due:
                with h5py.File("own.h5", "w") as file:
                    file["names"] = ["a", "b"]
    np.testing.assert_equal(tnio.restore("run"), state)


@pytest.mark.parametrize("view", ["", ".transpose(1, 0, 2)"])
def test_memory_grows_by_one_state(view):
    done = python(f"""
        import re
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
        psi = np.ones((64, 256, 512)){view}
        with tnio.Run("run", CONFIG, keep_last=1) as run:
            run.save(np.ones(1), 0)
            before = peak()
            for step in 1, 2, 3:
                run.save(psi, step, wait=False)
        print(peak() - before)
    """)
    assert 60 < int(done.stdout) < 64 + 20, done.stderr


@pytest.fixture
def small_files():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("call", ["wait", "save", "restore", "finish", "close", "__exit__"])
def test_the_next_call_raises_its_error(small_files, call):
    run = tnio.Run("run", CONFIG)
    run.save(np.ones(MIB), 1, wait=False)
    with pytest.raises(tnio.FileError, match="background save of step 1 failed.*too large"):
        getattr(run, call)(*[np.ones(2), 2] * (call == "save"))
    assert run.restore() is None
    run.close()
    with tnio.Run("run", CONFIG) as again:
        assert again.progress is None


@pytest.mark.parametrize("ending", ["", "del run", "raise SystemExit"])
def test_a_run_that_is_never_closed_still_saves_or_tells(ending):
    start = "run = tnio.Run('run', CONFIG)\nrun.save(np.ones(1 << 20), {}, wait=False)\n" + ending
    assert python(start.format(1)).stderr == ""
    limit = resource.RLIMIT_FSIZE, (MIB, MIB)
    failed = python(start.format(2), preexec_fn=lambda: resource.setrlimit(*limit))
    assert "background save of step 2 failed" in failed.stderr
    assert [entry["step"] for entry in tnio.list_checkpoints("run")] == [1]


def test_a_wrong_progress_fails_at_once():
    with tnio.Run("run", CONFIG) as run, pytest.raises(ValueError, match="rng"):
        run.save(np.ones(1), 1, wait=False, rng={"foo": 1})


def test_its_notes_come_when_it_is_waited_for():
    with tnio.Run("run", CONFIG) as run:
        run.save(np.ones(2), 1)
        run.save(np.full(2, np.nan), 2, wait=False)
        with pytest.warns(tnio.Note, match="not finite"):
            run.wait()


def test_without_memory_for_a_copy_it_saves_at_once():
    done = python("""
        import os, resource
        psi = np.ones(16 << 20)
        with tnio.Run("run", CONFIG) as run:
            run.save(np.ones(1), 0)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20),) * 2)
            run.save(psi, 1, wait=False)
            print(len(os.listdir("run/checkpoints")))
    """)
    assert done.stdout == "2\n", done.stderr
    assert tnio.restore("run").sum() == 16 << 20


def test_a_save_is_due_after_its_time():
    with tnio.Run("always", CONFIG) as run:
        assert run.due
        with pytest.raises(ValueError, match="listen=True"):
            assert run.stop_requested
    with tnio.Run("rarely", CONFIG, save_every=1000) as run:
        assert not run.due
    with tnio.Run("often", CONFIG, save_every=0.01) as run:
        time.sleep(0.02)
        assert run.due
    with pytest.raises(ValueError, match="0 or more seconds"):
        tnio.Run("never", CONFIG, save_every=float("nan"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_tells_the_loop_and_still_ends_a_pools_workers(number):
    with tnio.Run("run", CONFIG, save_every=1000, listen=True) as run:
        run.save(np.ones(MIB), 1, wait=False)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(abs, [-1]) == 1
            pool.apply_async(time.sleep, [1000])
        assert not run.stop_requested and not run.due
        os.kill(os.getpid(), number)
        assert run.stop_requested and run.due
    assert run.stop_requested
    assert python("import os; tnio.Run('run', CONFIG); os.kill(os.getpid(), 15)").returncode == -15


def test_a_sigterm_that_no_loop_asked_for_ends_the_job_at_the_close():
    done = python("""
        import os, signal
        with tnio.Run("run", CONFIG, listen=True) as run:
            os.kill(os.getpid(), 15), os.kill(os.getpid(), signal.SIGUSR1)
            run.save({"E": -1.0}, 1, wait=False)
        print("survived")
    """)
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "")
    assert tnio.restore("run") == {"E": -1.0}


def test_a_warning_is_still_told_after_the_close():
    done = python("""
        import os, signal
        with tnio.Run("run", CONFIG, listen=True) as run:
            os.kill(os.getpid(), signal.SIGUSR1)
        print(run.stop_requested)
    """)
    assert done.stdout == "True\n", done.stderr


def test_a_path_that_is_not_utf8():
    path = os.fsdecode(b"caf\xe9/run")
    with tnio.Run(path, CONFIG, keep_last=1) as run:
        for step in 1, 2:
            run.append(step=step)
            run.save(results(step), step, wait=False, format=["npz", "hdf5"][step - 1])
        run.finish()
    with tnio.Run(path, CONFIG) as run:
        np.testing.assert_equal(run.restore(), results(2))
    tnio.verify(path)
    assert tnio.read_trajectory(path) == {"step": [1, 2]}
    assert [os.path.isdir(entry["path"]) for entry in tnio.list_checkpoints(path)] == [True]
