"""info, verify and convert on many files and on folders."""

import contextlib
import json
import os
import pty
import shutil
from pathlib import Path

import h5py
import pytest

from tests.cli.samples import chain, save
from tests.support.cbor_reference import matrix
from tests.support.paths import DATA, STATE

TENET = DATA / "tenet" / "mps_u1_heisenberg_l10"


def results(*names):
    """Each has its own name as an attribute."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        save(name, matrix(), attributes={"name": ascii(name)})


def listed(tnio, *args, status=0):
    """Whether each file is sound, which info and verify must agree on."""
    found = []
    for command in "info", "verify":
        done = tnio.run(command, "--json", *args)
        assert done.returncode == status, done.stderr
        found.append([(entry["file"], entry["ok"]) for entry in json.loads(done.stdout)])
    assert found[0] == found[1]
    return found[0]


def contents(folder="."):
    return {str(x): x.read_bytes() for x in Path(folder).rglob("*") if x.is_file()}


def test_a_line_for_each_file(tnio):
    results("s/a.tnio")
    shutil.copytree(TENET, "s/psi")
    assert tnio("info", "s").splitlines() == [
        "s/a.tnio: cbor, 1 object, 104 bytes; tensor of rank 2, U1",
        "s/psi: tenet, 1 object, 5.5 KiB; finite MPS of 10 sites, bond dimension up to 32, U1",
    ]
    lines = tnio("verify", "--physics", "s/").splitlines()
    assert [line.partition(" (")[0] for line in lines] == ["s/a.tnio: ok", "s/psi: ok"]
    assert tnio.info("s")[1] == {"file": "s/psi", "ok": True, **tnio.info("s/psi")}


def test_numbers_in_names_go_by_their_values(tnio):
    names = ["L2/x", "L10/x", "g0.05", "g0.1", "g0.25", "g0.5", "g1", "g1.5", "g02", "g9", "g10"]
    paths = [f"s/{name}.tnio" for name in names]
    results(*paths)
    assert [path for path, _ in listed(tnio, "s")] == paths


def test_other_files_are_passed_over_with_a_note(tnio):
    results("s/a.tnio", "s/b.dat", "s/.git/c.tnio", "s/.a.tnio.tnio-tmp-12345678")
    others = {"job.sh": b"#!/bin/sh\n", "job.err": b"", "E.dat": b"0.5 -4.25\n", "._a.tnio": b"\0"}
    for name, content in (others | {"a.png": b"\x89PNG\r\n\x1a\n\0\0"}).items():
        Path("s", name).write_bytes(content)
    os.mkfifo("s/pipe.tnio")
    assert listed(tnio, "s") == [("s/a.tnio", True), ("s/b.dat", True)]
    assert b"passed over 7 hidden or other files: s/._a.tnio, " in tnio.run("info", "s").stderr


@pytest.mark.parametrize("name", ["b.tnio", "b.H5", "b.npz", "b.dat", "b0.5", "b.pkl", "b.h5.gz"])
@pytest.mark.parametrize("content", [b"", b"\0" * 100, b"\x89"])
def test_a_damaged_result_fails_alone(tnio, name, content):
    results("s/a.dat", "s/c0.25")
    Path("s", name).write_bytes(content)
    expected = [("s/a.dat", True), (f"s/{name}", False), ("s/c0.25", True)]
    assert listed(tnio, "s", status=1) == expected


def test_lost_parts_and_links_fail(tnio):
    results("s/a.tnio")
    shutil.copytree(TENET, "s/psi", ignore=shutil.ignore_patterns("mps.json"))
    Path("s/scratch").symlink_to("purged")
    expected = [("s/a.tnio", True), ("s/psi", False), ("s/scratch", False)]
    assert listed(tnio, "s", status=1) == expected
    assert tnio.refuses("verify", "s").endswith("tnio: 2 of 3 files failed\n")


def test_a_folder_without_results_fails(tnio):
    results("s/a.tnio")
    Path("t").mkdir()
    Path("t/log.txt").write_text("out of memory\n")
    assert listed(tnio, "s", "t", status=1) == [("s/a.tnio", True), ("t", False)]


def test_links_make_no_loops_or_repeats(tnio):
    results("s/run/a.tnio", "far/b.tnio", "beside.tnio")
    links = {"s/run/up": "..", "s/above": "..", "s/latest": "run", "s/x": "../far", "far/y": "."}
    for link, target in links.items():
        Path(link).symlink_to(target)
    assert listed(tnio, "s") == [("s/run/a.tnio", True), ("s/x/b.tnio", True)]


@pytest.mark.parametrize("text", ["", '{"schema_version": "1", "L": 10}', '{"E": NaN}'])
def test_the_names_of_a_runs_parts_make_no_run(tnio, text):
    steps = [f"s/checkpoints/step-{step}/psi.tnio" for step in ("100", "000000000200")]
    results("s/a.tnio", *steps)
    for name in "config", "checkpoint", "checkpoints/step-000000000200/checkpoint":
        Path(f"s/{name}.json").write_text(text)
    Path("s/manifest.json").write_text('{"schema_version": 1}')
    assert listed(tnio, "s") == [(path, True) for path in ("s/a.tnio", *steps)]


def test_named_files_get_the_table_of_their_physics(tnio):
    Path("s").mkdir()
    for name in "a", "b", "s/c":
        shutil.copy(STATE, name)
    text = tnio("verify", "--physics", "a", "b", "s")
    assert text.count("\n  norm ") == 2 and text.count("physics passed") == 1


@pytest.mark.parametrize(
    "command",
    [
        ["merge", "a.h5", "--into", "out"],
        ["convert", "a.h5", "--into", "out"],
        ["diff", "a.h5", "a.h5"],
    ],
)
def test_a_damaged_member_is_left_out_only_on_request(tnio, command):
    tnio("convert", STATE, "a.h5", "--to", "itensor")
    with h5py.File("a.h5", "a") as file:
        file.copy("psi", "half")
        del file["half/MPS[4]"]
    assert "-i skip_damaged=true takes the rest" in tnio.refuses(*command)
    assert not Path("out").exists()
    for args in [*command, "-i", "skip_damaged=true"], ["info", "."]:
        done = tnio.run(*args)
        assert done.returncode == 0 and b"skipped: /half" in done.stderr


def test_names_stay_text(tnio):
    results('s/"\x1b[2J\n.tnio', os.fsdecode(b"s/\xff.tnio"))
    assert listed(tnio, "s") == [('s/"\x1b[2J\n.tnio', True), ("s/\\xff.tnio", True)]
    assert "\x1b" not in tnio("info", "s") and tnio("info", "s").count("\n") == 2
    tnio("convert", "s", "--into", "out")
    assert sorted(os.listdir("out")) == sorted(os.listdir("s"))


def test_physics_fails_in_json_too(tnio):
    save("a", chain((1, 2), (3, 1)))
    done = tnio.run("verify", "--physics", "--json", "a")
    (entry,) = json.loads(done.stdout)
    assert (done.returncode, entry["ok"], entry["physics"][0]["ok"]) == (1, False, False)


def test_an_option_is_wrong_usage_only_if_it_suits_no_file(tnio):
    results("a.tnio")
    tnio("convert", "a.tnio", "b.h5", "-o", "group=x")
    both = ["a.tnio", "b.h5", "-i"]
    assert listed(tnio, *both, "group=x") == [("a.tnio", True), ("b.h5", True)]
    for option in "grup=x", "site=Spin12":
        assert listed(tnio, *both, option, status=2) == [("a.tnio", False), ("b.h5", False)]


def test_progress_shows_on_a_terminal_only(tnio):
    results("s/a.tnio", "s/b.tnio")
    assert tnio.run("verify", "s").stderr == b""
    screen, terminal = pty.openpty()
    tnio("verify", "s", stderr=terminal)
    os.close(terminal)
    shown = b""
    # Reading past the end of a terminal fails.
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as stream:
        while part := stream.read(4096):
            shown += part
    assert b"file 2 of 2" in shown and shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (["s"], {"s/L4/psi.tnio": "L4/psi", "s/L8/psi.tnio": "L8/psi", "s/g0.5": "g0.5"}),
        (["s/L4/psi.tnio", "./s/g0.5", "s/g0.5"], {"s/L4/psi.tnio": "psi", "s/g0.5": "g0.5"}),
        (["s/L4/psi.tnio", "s/L8"], {"s/L4/psi.tnio": "L4/psi", "s/L8/psi.tnio": "L8/psi"}),
    ],
)
def test_outputs_are_named_after_their_inputs(tnio, inputs, outputs):
    results("s/L4/psi.tnio", "s/L8/psi.tnio", "s/g0.5")
    tnio("convert", *inputs, "--into", "new/out", "--to", "npz")
    assert contents("new").keys() == {f"new/out/{name}.npz" for name in outputs.values()}
    for source, name in outputs.items():
        assert tnio("diff", source, f"new/out/{name}.npz") == ""


@pytest.mark.parametrize(
    ("format", "suffix"), [("cbor", ".tnio"), ("tenpy", ".h5"), ("dense", ".npz"), ("tenet", "")]
)
def test_outputs_have_the_formats_suffix(tnio, format, suffix):
    tnio("convert", STATE, "--into", "out", "--to", format)
    assert os.listdir("out") == [STATE.stem + suffix]


def test_a_failed_conversion_costs_only_its_file(tnio):
    results("s/a.tnio", "s/b.tnio", "s/b.npz", "s/c.tnio", "s/d.tnio", "s/e.tnio", "out/d.tnio")
    Path("s/c.tnio").write_bytes(Path("s/c.tnio").read_bytes()[:-1])
    before = contents()
    message = tnio.refuses("convert", "s", "--into", "out")
    assert message.count("would have the same output") == 2 and "4 of 6 files failed" in message
    assert "cannot save out/d.tnio: it exists" in message
    assert contents().keys() - before.keys() == {"out/a.tnio", "out/e.tnio"}
    assert contents().items() >= before.items()
    tnio("convert", "s/d.tnio", "--into", "out", "--overwrite")
    assert tnio("diff", "s/d.tnio", "out/d.tnio") == ""


def test_not_even_overwrite_harms_an_input_or_another_output(tnio):
    results("s/a.tnio", "s/b.tnio")
    shutil.copytree(TENET, "psi")
    Path("out").mkdir()
    Path("out/a.tnio").symlink_to("../s/b.tnio")
    before = contents()
    for args in ["s", "--into", "s"], ["psi", "--into", "psi/new"]:
        assert "one of the inputs" in tnio.refuses("convert", *args, "--overwrite")
    assert contents() == before
    assert "one of the inputs" in tnio.refuses("convert", "s", "--into", "out", "--overwrite")
    assert contents().items() >= before.items()
    Path("out/a.tnio").unlink()
    Path("out/a.tnio").symlink_to("b.tnio")
    assert "another input" in tnio.refuses("convert", "s", "--into", "out", "--overwrite")
    assert tnio("diff", "s/a.tnio", "out/a.tnio") == ""


def test_earlier_outputs_are_no_inputs(tnio):
    results("s/a.tnio")
    for is_repeat in False, True:
        done = tnio.run("convert", "s", "--into", "s/out", "--overwrite")
        assert (done.returncode, done.stdout) == (0, b"s/a.tnio -> s/out/a.tnio\n")
        assert (b"s/out is the output" in done.stderr) == is_repeat


def test_a_pattern_cannot_make_an_input_the_output(tnio):
    results("a.tnio", "b.tnio", "c.tnio")
    before = contents()
    for command in "convert", "merge":
        assert "--into" in tnio.refuses(command, "a.tnio", "b.tnio", "c.tnio", status=2)
    assert "a folder" in tnio.refuses("convert", "--into", "a.tnio", "b.tnio", status=2)
    assert "it exists" in tnio.refuses("merge", "--into", "a.tnio", "b.tnio", "c.tnio")
    again = ["a.tnio", "b.tnio", "--into", "a.tnio", "--overwrite"]
    assert "one of the inputs" in tnio.refuses("merge", *again)
    assert contents() == before
