"""One changed byte makes libhdf5 1.10.8 crash or loop. Another version may see the damage."""

import gzip
import os
from pathlib import Path

import pytest

from tests.support.libhdf5 import libhdf5_version

CRASHES = [("array_flat_legs", 2317, 255), ("array_pipe_missing_blocks", 3524, 4)]
LOOP = ("array_flat_legs", 10391, 255)
IS_KNOWN_VERSION = libhdf5_version() == (1, 10, 8)


def damage(data, name, offset, value):
    content = bytearray(gzip.decompress((data / "tenpy" / f"{name}.h5.gz").read_bytes()))
    content[offset] = value
    Path("damaged.h5").write_bytes(content)


def refusal(tnio, *arguments, **options):
    """A sanitizer must end the helper with a signal, as the crash that it forestalls would."""
    env = {"ASAN_OPTIONS": "handle_segv=0:abort_on_error=1:intercept_tls_get_addr=0"}
    message = tnio.refuses(*arguments, env=env, **options)
    assert os.listdir() == ["damaged.h5"]
    return message


def skips_the_damage(tnio, *arguments, **options):
    """What libhdf5 survives costs only itself, unless the command must vouch for the whole."""
    if IS_KNOWN_VERSION or arguments[0] not in ("info", "convert"):
        return False
    done = tnio.run(*arguments, **options)
    return done.returncode == 0 and b"skipped: " in done.stderr


@pytest.mark.parametrize("case", CRASHES)
@pytest.mark.parametrize(
    "command",
    [
        "info damaged.h5",
        "verify damaged.h5",
        "convert damaged.h5 out.tnio",
        "diff damaged.h5 damaged.h5",
        "overlap damaged.h5 damaged.h5",
        "plot damaged.h5 out.svg",
    ],
)
def test_a_crash_becomes_a_message(tnio, data, case, command):
    damage(data, *case)
    if skips_the_damage(tnio, *command.split()):
        return
    message = refusal(tnio, *command.split())
    assert "damaged.h5" in message
    assert "the library that reads it crashed" in message or not IS_KNOWN_VERSION


def test_a_crash_on_a_pipe(tnio, data):
    damage(data, *CRASHES[0])
    message = refusal(tnio, "verify", "-", input=Path("damaged.h5").read_bytes())
    assert "crashed" in message or not IS_KNOWN_VERSION


def test_a_loop_becomes_a_message(tnio, data):
    damage(data, *LOOP)
    message = refusal(tnio, "verify", "damaged.h5")
    assert "max_isolated_seconds" in message or not IS_KNOWN_VERSION


@pytest.mark.parametrize("case", CRASHES)
def test_a_damaged_target_stays_as_it_is(tnio, data, case):
    damage(data, *case)
    before = Path("damaged.h5").read_bytes()
    source = data / "ariadnetor/u1_f64_heisenberg_l10.mps"
    assert "damaged.h5" in refusal(tnio, "convert", source, "damaged.h5", "-o", "group=/")
    assert Path("damaged.h5").read_bytes() == before


@pytest.mark.parametrize("closed", [(0, 2), (1, 2), (0, 1, 2)])
@pytest.mark.parametrize("isolate", ["true", "false"])
def test_notes_for_a_closed_stream_go_nowhere(tnio, data, closed, isolate):
    source = gzip.decompress((data / "tenpy/heisenberg_L10_sz.h5.gz").read_bytes())
    Path("in.h5").write_bytes(source)
    command = ["convert", "--to", "itensor", "-o", "charges=none", "-o", "site_type=boson"]
    command += ["-i", f"isolate={isolate}", "in.h5"]
    assert b"note" in tnio.run(*command, "expected").stderr
    tnio(*command, "out", preexec_fn=lambda: [os.close(fd) for fd in closed])
    assert Path("out").read_bytes() == Path("expected").read_bytes()
