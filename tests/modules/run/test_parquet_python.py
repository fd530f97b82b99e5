"""Jobs in Python whose only Parquet library is the installed pyarrow, in a process of its own."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.modules.run.sample_run import CONFIG
from tests.support.paths import STATE

OLD, NEW = "TNIO_PYARROW", "TNIO_NEWER_PYARROW"
# Runs its second argument.
JOB = """
import os, signal, sys, tnio

def start(path="run"):
    return tnio.Run(path, "chain.yaml", columns={"step": "u64"})

def step(run, number):
    run.append(step=number)
    run.save(psi, number)

psi = tnio.load(sys.argv[1])
exec(sys.argv[2])
assert "pyarrow" not in sys.modules
"""


@pytest.fixture
def job(tnio, bare_build, use_pyarrow):
    """Runs a program in a process group of its own. `pause()` in it calls `meanwhile(group)`."""
    Path("chain.yaml").write_text(CONFIG)
    tnio.binary = bare_build / "bin/tnio"
    use_pyarrow(NEW)

    def run(program, meanwhile=None, status=0, **variables):
        env = os.environ | {"PATH": "/nowhere"} | variables
        env["PYTHONPATH"] = f"{bare_build / 'python'}:{env['PYTHONPATH']}"
        command = [
            sys.executable,
            "-B",
            "-c",
            JOB,
            STATE,
            program.replace("pause()", "input('\\n')"),
        ]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes) as job:
            if meanwhile and job.stdout.readline():
                meanwhile(job.pid)
            _, errors = job.communicate("\n", timeout=120)
        assert job.returncode == status, errors
        return errors

    return run


def helpers_of(group):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        pid = int(command.parent.name)
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group and b"parquet_python.py" in command.read_bytes():
                found.append(pid)
    return found


def parts(run="run"):
    """The steps in each, and the version that wrote it."""
    files = map(pq.ParquetFile, sorted(Path(run).glob("trajectory/*.parquet")))
    return [(x.read()["step"].to_pylist(), x.metadata.created_by.split()[-1]) for x in files]


def steps(run="run"):
    return [step for part, _ in parts(run) for step in part]


@pytest.mark.parametrize("order", [(OLD, NEW), (NEW, OLD)], ids=["upgrade", "downgrade"])
def test_a_run_goes_on_under_another_pyarrow(tnio, job, use_pyarrow, order):
    first = use_pyarrow(order[0])
    job("step(start(), 1)")
    second = use_pyarrow(order[1])
    job("run = start(); assert run.progress['step'] == 1; step(run, 2); run.finish()")
    assert parts() == [([1], first), ([2], second)] and first != second
    done = tnio.run("verify", "run")
    assert (done.returncode, done.stderr) == (0, b"") and b"2 rows" in done.stdout


@pytest.mark.parametrize("replacement", [NEW, None])
def test_pyarrow_is_replaced_under_a_live_job(job, use_pyarrow, replacement):
    version = use_pyarrow(OLD)
    Path("site").symlink_to(os.environ[OLD])

    def replace(_):
        Path("site").unlink()
        if replacement:
            Path("site").symlink_to(os.environ[replacement])

    program = "run = start(); pause(); step(run, 1); run.finish(); tnio.read_trajectory('run')"
    job(program, replace, PYTHONPATH=str(Path("site").absolute()))
    assert parts() == [([1], version)]


def test_signals_for_the_whole_job_leave_it_its_last_flush(job):
    numbers = [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU]

    def send(group):
        assert len(helpers_of(group)) == 1
        for number in numbers:
            os.killpg(group, number)

    listen = f"[signal.signal(x, lambda *_: None) for x in {list(map(int, numbers))}]"
    # With nothing on its path, a second helper could not start.
    job(f"{listen}; run = start(); sys.path[:] = []; tnio.plugins(); pause(); step(run, 1)", send)
    assert steps() == [1]


def test_ctrl_c_during_a_flush_is_raised_and_leaves_whole_parts(tnio, job):
    def interrupt(group):
        (helper,) = helpers_of(group)
        os.kill(helper, signal.SIGSTOP)
        Path("helper").write_text(str(helper))

    program = """if True:
        import threading
        def interrupt():
            os.killpg(0, signal.SIGINT)
            os.kill(int(open("helper").read()), signal.SIGCONT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        run = start(); pause()
        threading.Timer(0.2, interrupt).start()
        step(run, 1)
    """
    assert "KeyboardInterrupt" in job(program, interrupt, status=-signal.SIGINT)
    tnio("verify", "run")
    assert steps() in ([], [1])


def test_ctrl_c_ends_the_wait_for_a_stalled_helper_and_keeps_the_rows(job):
    def stall(group):
        (helper,) = helpers_of(group)
        os.kill(helper, signal.SIGSTOP)
        Path("helper").write_text(str(helper))

    program = """if True:
        import threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # A profiler's signals must not restart the count.
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        run = start(); run.append(step=1); pause()
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        try:
            run.finish()
            sys.exit("it was not interrupted")
        except KeyboardInterrupt:
            os.kill(int(open("helper").read()), signal.SIGCONT)
        signal.setitimer(signal.ITIMER_REAL, 0)
        run.finish()
    """
    job(program, stall)
    assert steps() == [1]


def test_a_helper_that_was_killed_is_replaced(job):
    def kill(group):
        (helper,) = helpers_of(group)
        os.kill(helper, signal.SIGKILL)

    job("run = start(); step(run, 1); pause(); step(run, 2)", kill)
    assert steps() == [1, 2]


def test_forked_children_and_threads_have_their_own(job):
    program = """if True:
        import threading
        def work(name):
            with start(name) as run:
                for number in range(1, 6):
                    step(run, number + 10 * len(name))
        work("a")
        child = os.fork()
        if child == 0:
            work("bb")
            os._exit(0)
        threads = [threading.Thread(target=work, args=[name]) for name in ("ccc", "dddd")]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert os.wait() == (child, 0)
        try:
            sys.exit(f"there is another child: {os.waitpid(-1, os.WNOHANG)}")
        except ChildProcessError:
            pass
    """
    job(program)
    for name in "a", "bb", "ccc", "dddd":
        assert steps(name) == [number + 10 * len(name) for number in range(1, 6)]


def test_the_helper_keeps_no_file_of_the_job_and_ends_with_it(job):
    groups = []

    def look(group):
        (helper,) = helpers_of(group)
        assert sorted(os.listdir(f"/proc/{helper}/fd")) == ["0", "1", "2", "3"]
        groups.append(group)

    job("os.set_inheritable(os.open('.', 0), True); os.dup2(2, 77); run = start(); pause()", look)
    deadline = time.monotonic() + 60
    while helpers_of(*groups):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_is_the_pyarrow_that_the_program_would_import(job, use_pyarrow):
    version = use_pyarrow(OLD)
    use_pyarrow(NEW)
    odd = Path(os.fsdecode(b"\xff:site"))
    odd.mkdir()
    # A newer Python loads no compiled module from such a path, so this one leads to the real one.
    (odd / "pyarrow.py").write_text(
        f"import sys; sys.path.insert(0, {os.environ[OLD]!r})\n"
        "del sys.modules['pyarrow']; import pyarrow"
    )
    job(f"sys.path.insert(0, {str(odd)!a}); step(start(), 1)")
    assert parts() == [([1], version)]


def test_the_helper_takes_no_code_from_the_working_directory(tnio, job):
    job("step(start(), 1)")
    for name in "pyarrow", "struct", "sitecustomize":
        Path(f"run/{name}.py").write_text("open('imported', 'w')")
    Path("run/python3").write_text("#!/bin/sh\n: > imported")
    Path("run/python3").chmod(0o755)
    paths = {name: f":.:{os.environ[name]}" for name in ("PATH", "PYTHONPATH")}
    tnio("run", "rows", ".", cwd="run", env=os.environ | paths)
    job("os.chdir('run'); assert '' in sys.path; tnio.read_trajectory('.')")
    assert not Path("run/imported").exists()


def test_a_pyarrow_that_needs_numpy_gets_it(job):
    """As those before 18 do."""
    Path("hook").mkdir()
    Path("hook/sitecustomize.py").write_text(
        "import sys\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'pyarrow.lib'"
        " and __import__('numpy'))"
    )
    job("step(start(), 1)", PYTHONPATH=f"{Path.cwd()}/hook:{os.environ[OLD]}")
    assert steps() == [1]


def test_without_pyarrow_the_first_use_says_what_to_install_and_a_later_one_works(job):
    venv.create("empty", symlinks=True)
    site = next(Path("empty").glob("lib/*/site-packages"))
    program = f"""if True:
        tnio.Run("plain", "chain.yaml").save(psi, 1)
        try:
            step(start(), 1)
        except tnio.PluginError as error:
            print(error, file=sys.stderr)
        os.symlink({os.environ[NEW] + "/pyarrow"!r}, "{site}/pyarrow")
        step(start(), 1)
    """
    (line,) = job(program, PYTHONPATH="", TNIO_PYTHON="empty/bin/python").splitlines()
    assert "trajectories need `pip install pyarrow`" in line and steps() == [1]


def test_the_quickstart_configures_without_a_warning(root, tmp_path):
    command = ["cmake", "-S", root, "-B", tmp_path, "--log-level=WARNING"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "CMAKE_CXX_COMPILER:" not in (tmp_path / "CMakeCache.txt").read_text()
