"""A save replaces its target whole, or leaves everything as it was."""

import os
import resource
import select
import signal
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.cli.samples import save
from tests.support.cbor_reference import matrix
from tests.support.paths import STATE


@pytest.fixture
def target(tnio):
    Path("saved").mkdir()
    Path("saved/psi.tnio").write_bytes(b"old")
    return Path("saved/psi.tnio")


@pytest.fixture
def large(tnio):
    return save("large", matrix([0], [600]))


def assert_untouched(target):
    assert list(target.parent.iterdir()) == [target]
    assert target.read_bytes() == b"old"


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("the command never got that far")


def is_asleep(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] == "S"


def stop(process, number):
    """Signals a process that waits for a pipe, which stays open, and expects it to end."""
    try:
        wait_until(lambda: is_asleep(process))
        process.send_signal(number)
        assert process.wait(60) == -number
    finally:
        process.kill()


def start(tnio, *args, **options):
    def restore_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen([tnio.binary, *args], env={}, preexec_fn=restore_signals, **options)


def test_replacing_keeps_the_mode_and_leaves_nothing_else(tnio, target):
    target.chmod(0o640)
    with target.open("rb") as reader:
        tnio("convert", STATE, target)
        assert reader.read() == b"old"
    assert tnio("diff", STATE, target) == ""
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert list(target.parent.iterdir()) == [target]


def test_a_new_file_follows_the_umask(tnio):
    tnio("convert", STATE, "new", umask=0o027)
    assert stat.S_IMODE(os.stat("new").st_mode) == 0o640


def test_a_file_can_be_converted_onto_itself(tnio, large):
    Path("copy").write_bytes(large.read_bytes())
    tnio("convert", large, large, "-o", "chunk_size=4096")
    assert tnio("diff", large, "copy") == ""


def test_the_longest_name(tnio):
    tnio("convert", STATE, "x" * 255)
    assert os.listdir() == ["x" * 255]


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_followed(tnio, target, exists):
    if not exists:
        target.unlink()
    os.symlink("psi.tnio", "saved/inner")
    os.symlink("saved/inner", "outer")
    tnio("convert", STATE, "outer")
    assert Path("outer").is_symlink() and Path("saved/inner").is_symlink()
    assert tnio("diff", STATE, target) == ""


def test_what_cannot_be_a_file_is_refused(tnio, target):
    os.symlink("loop", "loop")
    os.symlink("absent/", "slash")
    assert "symbolic links" in tnio.refuses("convert", STATE, "loop")
    for name in ("saved", "absent/", "slash"):
        assert "Is a directory" in tnio.refuses("convert", STATE, name)
    assert_untouched(target)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_an_open_file_is_written_to_and_not_replaced(tnio, target, name):
    expected = tnio.run("convert", STATE, "-").stdout
    with target.open("ab") as log, tempfile.TemporaryFile(dir="saved") as nameless:
        for output in (log, nameless):
            assert tnio.run("convert", STATE, name, stdout=output).returncode == 0
        assert nameless.read() == expected
    assert target.read_bytes() == b"old" + expected
    assert list(target.parent.iterdir()) == [target]


def test_a_named_pipe_is_written_to_and_not_replaced(tnio):
    os.mkfifo("fifo")
    with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        tnio("convert", save("small", matrix()), "fifo")
        assert tnio("diff", "small", "-", input=reader.read()) == ""
    assert Path("fifo").is_fifo()


@pytest.mark.parametrize("source", [STATE, "large"])
def test_no_room(tnio, target, large, source):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "File too large" in tnio.refuses("convert", source, target, preexec_fn=cap)
    assert_untouched(target)


def test_damage_at_the_end_of_the_source(tnio, target, large):
    damaged = bytearray(large.read_bytes())
    damaged[-1] ^= 1
    large.write_bytes(damaged)
    assert "checksum" in tnio.refuses("convert", large, target)
    assert_untouched(target)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_while_the_input_stalls(tnio, target, large, number):
    with start(tnio, "convert", "-", target, stdin=subprocess.PIPE) as process:
        process.stdin.write(large.read_bytes()[:-1000])
        process.stdin.flush()
        wait_until(lambda: len(os.listdir("saved")) == 3)
        stop(process, number)
    if number == signal.SIGKILL:
        assert len(os.listdir("saved")) == 3
        tnio("convert", STATE, "saved/other")
        Path("saved/other").unlink()
    assert_untouched(target)


def test_a_signal_while_the_output_stalls(tnio, large):
    with start(tnio, "convert", large, "-", stdout=subprocess.PIPE) as process:
        assert select.select([process.stdout], [], [], 60)[0]
        stop(process, signal.SIGTERM)
