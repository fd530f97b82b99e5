"""Help, exit statuses, and standard input and output."""

import json
import os
import resource
from pathlib import Path

import pytest

from tests.cli.samples import save
from tests.support.cbor_reference import matrix
from tests.support.paths import STATE

COMMANDS = ["info", "convert", "merge", "verify", "diff", "dump", "plot", "plugins"]


def test_the_overview_lists_every_command(tnio):
    overview = tnio("--help")
    assert all(f"\n  {command} " in overview for command in COMMANDS)
    bare = tnio.run()
    assert (bare.returncode, bare.stdout, bare.stderr.decode()) == (2, b"", overview)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_operands_or_configuration(tnio, command):
    text = tnio(command, "--help", env={"TNIO_CONFIG": "missing.yaml"})
    assert text.startswith(f"Usage: tnio {command} ") and "--config FILE" in text
    assert text == tnio("help", command) == tnio(command, "-h")
    assert ("--lossy" in text) == (command in ("convert", "merge"))
    assert max(map(len, text.splitlines())) <= 100


def test_version(tnio, root):
    name, version = tnio("--version").split()
    assert name == "tnio"
    assert f'#define TNIO_VERSION "{version}"' in (root / "include/tnio/tnio.h").read_text()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["frob"], 'no command "frob"'),
        (["help", "frob"], 'no command "frob"'),
        (["--json", "info"], "a command must come before"),
        (["info"], "expected: tnio info [OPTION]... PATH..."),
        (["info", ""], "a file name is empty"),
        (["info", STATE, "--lossy"], "info has no option --lossy"),
        (["info", STATE, "-o", "a=b"], "info has no option -o"),
        (["info", STATE, "--json=yes"], "--json takes no value"),
        (["info", STATE, "--config"], "--config needs a value"),
        (["info", STATE, "--config", ""], "--config needs a value"),
        (["diff", "-", "-"], "only one of the two"),
        (["convert", STATE, "out", "--to="], "--to needs a value"),
        (["convert", STATE, "out", "-o", "sync"], "KEY=VALUE"),
        (["convert", STATE, "out", "-o", "ordr=row"], 'did you mean "order"?'),
        (["convert", STATE, "out", "--to", "cbr"], 'did you mean "cbor"?'),
        (["convert", STATE, "out", "-o", "scalar=f33"], 'scalar type "f33"'),
        (["info", STATE, "-i", "format=cbr"], 'format "cbr"'),
        (["info", STATE, "-i", "expect_scalar=f33"], 'scalar type "f33"'),
        (["convert", STATE, "out", "-o", "order=up"], 'takes row|column, not "up"'),
    ],
)
def test_wrong_usage(tnio, args, cause):
    assert cause in tnio.refuses(*args, status=2)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["info", "absent"], "absent: cannot open: No such file"),
        (["info", "."], "a directory"),
        (["info", os.devnull], "it is empty"),
        (["info", __file__], "not in a known format"),
        (["info", "\x1b[2J"], r"\x1b[2J: cannot open"),
        (["info", STATE, "--object", "psi"], "no object at /psi; it holds / (an MPS)"),
        (["info", STATE, "-i", "expect_symmetry=Z2"], "its symmetry is U1, but Z2 is expected"),
        (["convert", STATE, "out", "-o", "scalar=f32"], "--lossy"),
        (["convert", STATE, "absent/out"], "in its directory: No such file"),
    ],
)
def test_refusals(tnio, args, cause):
    assert cause in tnio.refuses(*args)
    assert os.listdir() == []


def test_plugins(tnio):
    plugins = json.loads(tnio("plugins", "--json"))["plugins"]
    ids = {entry["id"] for plugin in plugins for entry in plugin["provides"]}
    assert ids >= {"cbor", "ariadnetor", "dense", "tnio.u1", "tnio.zn", "f32", "c128"}
    text = tnio("plugins")
    assert "-o chunk_size=" in text
    summaries = [entry["summary"] for plugin in plugins for entry in plugin["provides"]]
    columns = {
        line.index(s) for s in summaries for line in text.splitlines() if line.endswith(f"  {s}")
    }
    assert len(columns) == 1


def test_a_state_passes_through_pipes(tnio):
    original = STATE.read_bytes()
    stream = tnio.run("convert", "-", "-", input=original).stdout
    assert tnio.info("-", input=stream)["format"] == "cbor"
    assert tnio("verify", "-", input=stream).startswith("-: ok")
    assert tnio("diff", STATE, "-", input=stream) == ""
    assert tnio.run("convert", "-", "-", "--to", "ariadnetor", input=stream).stdout == original


@pytest.mark.parametrize("command", [["verify", "-"], ["convert", "-", "out"], ["diff", "-", "a"]])
def test_a_pipe_must_end_where_its_content_does(tnio, command):
    whole = save("a", matrix()).read_bytes()
    assert "truncated" in tnio.refuses(*command, input=whole[:-1])
    assert "trailing bytes" in tnio.refuses(*command, input=whole + b"\0")
    assert os.listdir() == ["a"]


@pytest.mark.parametrize("command", [["info", STATE], ["convert", STATE, "-"]])
def test_a_full_standard_output_is_a_failure(tnio, command):
    with open("/dev/full", "wb") as full:
        assert "No space left" in tnio.refuses(*command, stdout=full)


def test_a_closed_pipe_is_reported(tnio):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in tnio.refuses("convert", STATE, "-", stdout=writer)
    os.close(writer)


def test_no_room_for_the_copy_of_a_pipe_names_the_directory(tnio):
    message = tnio.refuses(
        *("diff", "-", STATE),
        input=STATE.read_bytes(),
        env={"TMPDIR": str(Path.cwd())},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert f"temporary copy in {Path.cwd()} (TMPDIR): cannot write" in message
    assert os.listdir() == []
