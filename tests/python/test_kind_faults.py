"""Whatever a registered class does wrong becomes an error of the call, and loses nothing."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.python.finite_groups import S3_TEXT, amplitudes, random_state, random_tensor, s3

pytestmark = pytest.mark.filterwarnings("error")


class Whole(s3()):
    name = "S3"
    gauges = ["whole"]

    def unit(self):
        return 0

    def parity(self, a):
        return 0

    def sort_key(self, a):
        return a

    def print(self, a):
        return "1sE"[a]

    def parse(self, text):
        return ["1", "s", "E"].index(text)


def register(**members):
    """Afresh, so that no answer is known yet."""
    tnio.register_symmetry(type("S3", (Whole,), members), check=False)


def raising(error):
    def method(*_):
        raise error

    return method


def use():
    tensor = random_tensor([tnio.Leg("S3", {"1": 1, "E": 2})] * 3)
    tnio.save("new.tnio", tensor, symmetry="none")
    return tnio.load("new.tnio").to_dense()


METHODS = ["__init__", "unit", "validate", "dual", "dimension", "parity", "sort_key", "print"]
METHODS += ["parse", "fuse", "coefficients", "subgroup", "weights"]


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_ends_the_call(name, kind, capfd):
    error = kind("mine\né")
    register(**{name: lambda self, *given: raising(error)()})
    with pytest.raises(tnio.PluginError if kind is ZeroDivisionError else kind) as caught:
        use()
    if kind is ZeroDivisionError:
        assert caught.value.__cause__ is error
        assert "raised ZeroDivisionError: mine" in str(caught.value)
    else:
        assert caught.value is error
    assert os.listdir() == [] and capfd.readouterr() == ("", "")
    register()
    assert use().shape == (5, 5, 5)


@pytest.mark.parametrize(
    "name, result",
    [
        *[("dual", wrong) for wrong in (None, 1.0, (0,), 7, 0, "2")],
        *[("dimension", wrong) for wrong in (None, 0, float("nan"), 1j)],
        *[("fuse", wrong) for wrong in (None, 2, [], [3], [0.5], {0: -1}, {0: 1.5}, [(0, 1)])],
        *[("coefficients", x) for x in (None, np.ones(2), np.full((1, 1, 1), np.inf), "text")],
        *[("weights", wrong) for wrong in (None, [0, 0, 0], [0.5])],
        ("validate", None),
        ("validate", "no sector"),
        ("parity", 2),
        ("unit", "0"),
        ("sort_key", 2**70),
        ("print", 2),
        ("print", "a\0b"),
        ("parse", 1.5),
        ("subgroup", 3),
    ],
    ids=repr,
)
def test_a_wrong_result_is_an_error(name, result):
    register(**{name: lambda *_: result})
    with pytest.raises(tnio.PluginError, match=rf"S3\.{name}\(.*\) gave") as caught:
        use()
    assert isinstance(caught.value.__cause__, TypeError | ValueError | OverflowError)
    assert os.listdir() == []


def test_ctrl_c_between_two_questions(capfd):
    """The handler runs as Python is entered, before any `try` could cover it."""
    register()
    leg = tnio.Leg("S3", {0: 1, 2: 1})
    tnio.save("t.tnio", random_tensor([leg] * 3))
    register()
    os.mkfifo("pipe")

    def feed():
        with open("pipe", "wb") as pipe:
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
            pipe.write(Path("t.tnio").read_bytes())

    feeder = threading.Thread(target=feed)
    feeder.start()
    with pytest.raises(KeyboardInterrupt) as caught:
        tnio.load("pipe")
    feeder.join()
    assert caught.traceback[-1].name == "__call__" and capfd.readouterr() == ("", "")
    assert len(tnio.load("t.tnio").blocks) == 5


@pytest.mark.parametrize("name", ["t.tnio", "t.npz", "t.h5"])
@pytest.mark.parametrize("method", ["validate", "fuse"])
def test_a_file_is_not_blamed_and_can_be_tried_again(name, method):
    register()
    tnio.save(name, {"t": random_tensor([tnio.Leg("S3", {0: 1, 2: 1})] * 3)})
    errors = [OSError("twice"), OSError("once")]

    def flaky(self, *labels):
        if errors:
            raise errors.pop()
        return getattr(Whole, method)(self, *labels)

    register(**{method: flaky})
    with pytest.raises(tnio.PluginError, match="once") as caught:
        tnio.restore(name)
    assert isinstance(caught.value.__cause__, OSError)
    opened = None
    with pytest.raises(tnio.PluginError, match="twice"):
        opened = tnio.open(name)
        opened["t"].load()
    assert len((opened or tnio.open(name))["t"].load().blocks) == 5


def test_a_failed_save_leaves_the_old_file():
    register()
    state = random_state("S3", {2: 1}, {0: 1, 2: 2}, 4)
    tnio.save("psi.h5", state)
    before = Path("psi.h5").read_bytes()
    register(coefficients=raising(RuntimeError("no")))
    with pytest.raises(tnio.PluginError, match="RuntimeError: no"):
        tnio.save("psi.h5", random_state("S3", {2: 1}, {0: 1, 2: 2}, 4), symmetry="Z2")
    assert Path("psi.h5").read_bytes() == before and os.listdir() == ["psi.h5"]


def test_a_failure_that_the_library_passes_over_still_stops_a_save():
    register(sort_key=raising(RuntimeError("no")))
    c, document = tnio._c.c, tnio.Document({"x": np.ones(2)})
    symmetry, options = tnio.Symmetry("S3"), tnio._context.Options({})
    c.sector_compare(symmetry, tnio._c.integers([1]), tnio._c.integers([2]))
    with pytest.raises(tnio.PluginError, match="RuntimeError: no"):
        c.save(document, "x.tnio", options)
    assert os.listdir() == []


def test_a_run_takes_no_failure_for_damage():
    register()
    with tnio.Run("run", {}) as run:
        run.save(np.ones(2), 1)
        run.save(random_state("S3", {2: 1}, {0: 1, 2: 2}, 4), 2)
    register(dimension=raising(RuntimeError("no")))
    with pytest.raises(tnio.PluginError, match="RuntimeError: no"):
        tnio.Run("run", {})
    register()
    with tnio.Run("run", {}) as run:
        assert run.progress["step"] == 2


def test_a_failure_in_the_background_is_raised_by_the_next_wait():
    threads, error = [], RuntimeError("no")

    def fail(*_):
        threads.append(threading.get_ident())
        raise error

    register(coefficients=fail)
    with tnio.Run("run", {}) as run:
        run.save(random_state("S3", {2: 1}, {0: 1, 2: 2}, 4), 1, wait=False, symmetry="Z2")
        with pytest.raises(tnio.PluginError) as caught:
            run.wait()
    assert caught.value.__cause__ is error and threading.get_ident() not in threads
    assert tnio.list_checkpoints("run") == []


def test_a_label_from_an_earlier_class():
    register()
    old = tnio.Leg("S3", {2: 1}, "in")
    register(validate=lambda self, a: a in (0, 1))
    with pytest.raises(tnio.Error, match="refuses"):
        random_tensor([tnio.Leg("S3", {0: 1}), old])


def test_threads_share_a_class():
    register()
    state = random_state("S3", {2: 1}, {0: 1, 1: 2, 2: 2}, 6)
    tnio.save("psi.tnio", state)
    expected, found = amplitudes(state.to_dense()), []
    register()

    def work():
        found.append(amplitudes(tnio.load("psi.tnio", threads=2).to_dense()))

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(found) == 6 and all(np.array_equal(each, expected) for each in found)


def test_python_ends_while_others_use_a_class():
    program = """
import threading, time
from tests.python.finite_groups import random_state

class Slow(S3):
    def coefficients(self, *labels):
        time.sleep(0.02)
        return super().coefficients(*labels)

class Count:
    dual, add = lambda self, a: -a, lambda self, a, b: a + b

def count():
    for n in range(10**9):
        tnio.Tensor([tnio.Leg("Count", dict.fromkeys(range(n, n + 30), 1))] * 4, {})

tnio.register_symmetry(Slow, check=False), tnio.register_symmetry(Count)
threading.Thread(target=count, daemon=True).start()
run = tnio.Run("run", {})
run.save(random_state("Slow", {2: 1}, {0: 1, 2: 2}, 4), 1, wait=False, symmetry="Z2")
"""
    ended = subprocess.run(
        [sys.executable, "-c", S3_TEXT + program],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert tnio.load("run").symmetry.name == "Z2"
