"""Saving, loading, converting and comparing, and how they fail."""

import _thread
import errno
import functools
import gc
import inspect
import operator
import os
import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.system.docs.pages import snippets


def test_the_manuals_code_runs(heisenberg):
    Path("heisenberg.mps").write_bytes(heisenberg.read_bytes())
    names = {}
    for block in snippets("python", "python"):
        if "tenpy" not in block.lower():
            exec(block, names)
    assert tnio.load("rho.tnio").to_dense()[1:, 1:].tolist() == [[1, 2], [3, 4]]


def test_the_documented_signatures_are_the_codes(root):
    table = (
        (root / "docs/reference/python.md")
        .read_text()
        .partition("## Files")[2]
        .partition("\n\nFurther")[0]
    )
    cells = "".join(row.split("|")[1] for row in table.strip().splitlines())
    shown = dict(re.findall(r"`(\w+)(\(.*?\))`", cells))
    functions = {name for name in tnio.__all__ if inspect.isfunction(getattr(tnio, name))}
    assert shown.keys() == functions
    for name, text in shown.items():
        parameters = inspect.signature(getattr(tnio, name)).parameters.values()
        bare = [x.replace(annotation=x.empty) for x in parameters if x.kind != x.VAR_KEYWORD]
        assert text == str(inspect.Signature(bare)), name


def test_named_objects_come_back_as_a_document(matrix, command):
    tnio.save(Path("a.h5"), {"run": {"m": matrix, "v": np.ones(2)}, "/w": matrix})
    loaded = tnio.load(Path("a.h5"))
    assert (loaded.format, list(loaded)) == ("hdf5", ["/run/m", "/run/v", "/w"])
    assert "run/v" in loaded and "run" not in loaded and 3 not in loaded
    assert tnio.load("a.h5", object="run/v").shape == (2,)
    with pytest.raises(KeyError, match="/run/m"):
        loaded["x"]
    with pytest.raises(tnio.MismatchError, match="not a chain"):
        loaded.chain("w")
    tnio.save("b.npz", loaded)
    command("diff", "a.h5", "b.npz")


def test_a_name_that_is_not_utf8(matrix):
    name = os.fsdecode(b"\xff.tnio")
    tnio.save(name, matrix)
    assert os.listdir(b".") == [b"\xff.tnio"] and tnio.load(name).shape == (3, 4)
    for wrong in "", "a\0b":
        with pytest.raises(ValueError, match="no path"):
            tnio.save(wrong, matrix)
    with pytest.raises(TypeError):
        tnio.save(matrix, "a.tnio")


def test_each_fault_has_its_exception(matrix):
    tnio.save("a.tnio", matrix)
    good = Path("a.tnio").read_bytes()
    cases = {
        tnio.TruncatedError: good[:-1],
        tnio.ChecksumError: good[:-9] + b"x" + good[-8:],
        tnio.FormatError: b"nothing known",
    }
    for error, content in cases.items():
        Path("bad.tnio").write_bytes(content)
        for read in tnio.load, tnio.verify, lambda x: tnio.open(x).tensor().blocks[1, 1]:
            with pytest.raises(error, match="^bad.tnio: "):
                read("bad.tnio")
    with pytest.raises(FileNotFoundError, match="^missing: ") as caught:
        tnio.load("missing")
    assert caught.value.errno == errno.ENOENT
    with pytest.raises(OSError) as caught:
        tnio.save("/dev/full", matrix)
    assert caught.value.errno == errno.ENOSPC
    with pytest.raises(tnio.MismatchError):
        tnio.load("a.tnio", expect_scalar="f32")
    with pytest.raises(tnio.OptionError, match='did you mean "order"'):
        tnio.save("b.tnio", matrix, ordr="row")
    with pytest.raises(tnio.LossyError):
        tnio.save("b.tnio", matrix, scalar="f32")


def test_every_status_has_an_exception(root):
    statuses = re.findall(r"TNIO_ERR_(\w+) =", (root / "include/tnio/tnio.h").read_text())
    kinds = {name: type(tnio._errors.exception(name.lower(), "", 0)) for name in statuses}
    # Nothing cancels a call from Python.
    assert [name for name, kind in kinds.items() if kind is tnio.Error] == ["CANCELLED"]
    assert all(kind.__name__ in tnio.__all__ for kind in kinds.values())


def test_a_conversion_warns_of_what_it_changes(heisenberg):
    state = tnio.load(heisenberg)
    tnio.save("noted.tnio", tnio.Chain(list(state), attributes={"energy": -4.258}))
    with pytest.warns(tnio.Note) as notes:
        tnio.convert("noted.tnio", "a.h5", format="itensor", reader="julia")
    assert {note.filename for note in notes} == {__file__}
    result = tnio.overlap(heisenberg, tnio.load("a.h5"))
    assert (result.fidelity, result.matched_by) == (pytest.approx(1), "charge")
    assert result.overlap == pytest.approx(1)
    with pytest.raises(tnio.LossyError):
        tnio.convert("noted.tnio", "b.h5", format="itensor", reader="julia", strict=True)
    assert not Path("b.h5").exists()


def test_an_overlap_takes_options_for_the_second_state():
    up, down = (tnio.Chain([np.reshape(x, (1, 2, 1))]) for x in ([1.0, 0], [0, 1j]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        assert tnio.overlap(up, down).overlap == 0
        assert tnio.overlap(up, down, basis=[1, 0]).overlap == 1j
    with pytest.raises(tnio.MismatchError, match="/a.*/b"):
        tnio.overlap(up, {"a": up, "b": down})


def test_a_conversion_spares_what_it_did_not_read(matrix):
    tnio.save("a.npz", {"a": matrix, "b": matrix})
    with pytest.raises(tnio.LossyError, match="would be lost: /b"):
        tnio.convert("a.npz", "a.npz", object="a")
    tnio.convert("a.npz", "a.npz", compress=True)
    assert list(tnio.open("a.npz")) == ["/a", "/b"]


def test_configuration(matrix):
    Path("tnio.yaml").write_bytes(b"\xef\xbb\xbfformat: npz\r\n")
    tnio.configure("tnio.yaml")
    tnio.save("a", matrix)
    assert tnio.open("a").format == "npz"
    tnio.configure(limits={"max_rank": 1})
    with pytest.raises(tnio.LimitError, match="max_rank"):
        tnio.load("a")
    assert "cbor" in [plugin["name"] for plugin in tnio.plugins()["plugins"]]


def test_other_threads_run_during_a_save_and_a_load():
    """Each call blocks on the pipe until the other makes progress, so a held GIL is a deadlock."""
    program = """if True:
        import os, threading, numpy, tnio
        os.mkfifo("pipe")
        numbers = numpy.arange(1e6)
        threading.Thread(target=tnio.save, args=("pipe", numbers)).start()
        assert (tnio.load("pipe").to_dense() == numbers).all()
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_threads_share_a_document(heisenberg):
    psi, norms = tnio.open(heisenberg).chain(), []

    def work(name):
        tnio.save(name, psi, sync=False)
        norms.append(tnio.load(name).norm())

    threads = [threading.Thread(target=work, args=(f"{i}.h5",)) for i in range(4)]
    for action in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            action(thread)
    assert norms == pytest.approx([1] * 4)


def test_ctrl_c_is_not_lost_in_a_call_that_makes_a_note():
    # Only builtins run between the signal and the note, as inside a C call.
    options = tnio._context.Options({})
    steps = [_thread.interrupt_main, functools.partial(options._on_note, 0, b"a note")]
    with pytest.raises(KeyboardInterrupt):
        list(map(operator.methodcaller("__call__"), steps))
    assert options._notes == [b"a note"]


@pytest.mark.filterwarnings("ignore::tnio.Note")
@pytest.mark.parametrize("basis", [np.array([1, 0]), range(1, -1, -1)])
def test_an_option_may_be_an_array_or_a_range(basis):
    tnio.save("a.tnio", tnio.Chain([np.array([[[1.0], [2.0]]])]), basis=basis)
    assert tnio.load("a.tnio")[0].to_dense().ravel().tolist() == [2, 1]


@pytest.mark.parametrize("call", [tnio.load, tnio.verify, tnio.convert, tnio.overlap])
def test_isolate_reaches_every_file_that_is_read(heisenberg, call):
    tnio.convert(heisenberg, "psi.h5")
    paths = ["psi.h5", "psi.h5" if call is tnio.overlap else "out.tnio"]
    paths = paths[: 2 if call in (tnio.convert, tnio.overlap) else 1]

    def starts_a_helper(options):
        code = f"import tnio; tnio.{call.__name__}(*{paths}, **{options})"
        command = ["strace", "-f", "-e", "trace=execve", sys.executable, "-c", code]
        return b"tnio-helper" in subprocess.run(command, capture_output=True, check=True).stderr

    assert starts_a_helper({}) and not starts_a_helper({"isolate": False})


def test_a_file_is_closed_without_the_garbage_collector(heisenberg):
    gc.collect()
    gc.disable()
    try:
        before = os.listdir("/proc/self/fd")
        assert len(tnio.open(heisenberg)["/"]) == 10
        tnio.overlap(heisenberg, heisenberg)
        assert os.listdir("/proc/self/fd") == before
    finally:
        gc.enable()


def test_other_tools_files_are_named_and_their_suffixes_refused(data, tmp_path):
    with pytest.raises(tnio.FormatError, match="it is a MATLAB file"):
        tnio.load(data / "foreign/v7.mat")
    with pytest.raises(tnio.UnsupportedError, match="suffix of a Python pickle"):
        tnio.save(tmp_path / "results.pkl", {"energy": -1.5})
    assert not (tmp_path / "results.pkl").exists()
