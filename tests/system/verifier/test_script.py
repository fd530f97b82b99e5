"""The script as a program, with and without its optional packages."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.system.verifier.judges import read, script, verifier


@pytest.fixture
def run(copy):
    return copy("run")


def program(*arguments, bare, **variables):
    """Runs a lone copy. Python's -I -S leave it the standard library alone."""
    alone = shutil.copy(ROOT / "scripts/verify_artifacts.py", ".")
    command = [sys.executable, *["-I", "-S"] * bare, alone, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | variables
    )
    assert not done.stderr
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    "size", [0, 1, 63, 64, 65, 1023, 1024, 1025, 2048, 2049, 3073, 8193, 31744]
)
def test_its_own_blake3_is_the_package_s(size):
    data = random.Random(size).randbytes(size)
    assert verifier.python_blake3(data) == verifier.BLAKE3.blake3(data).digest()


def test_it_names_the_parts_that_it_could_not_decode(run):
    assert program(run, bare=False)[0] == 0
    status, output = program(run, bare=True)
    assert status == 3 and "PARTLY CHECKED" in output
    for part in read(run / "trajectory/manifest.json")["parts"]:
        assert (
            f"not checked: {run}/trajectory/{part['path']}: decoding its rows needs pyarrow"
            in output
        )


def test_the_newer_pyarrow_without_other_packages(copy):
    run = copy("own").rename(os.fsdecode(b"\xff"))
    command = [sys.executable, "-S", ROOT / "scripts/verify_artifacts.py", run]
    newer = os.environ | {"PYTHONPATH": os.environ["TNIO_NEWER_PYARROW"]}
    done = subprocess.run(command, capture_output=True, env=newer, timeout=300)
    assert (done.returncode, done.stderr) == (0, b""), done.stdout


def test_it_names_a_stray_part_and_a_stray_manifest(run):
    shutil.copy(run / "trajectory/part-000000.parquet", run / "trajectory/copy.parquet")
    shutil.copy(run / "trajectory/manifest.json", run)
    status, output = program(run, bare=False)
    assert status == 0
    assert f"note: {run}/trajectory/copy.parquet" in output
    assert f"note: {run}/manifest.json" in output


def test_it_names_a_file_that_is_too_large_to_hash_in_python(tnio, run):
    Path("files").mkdir()
    Path("files/big").write_bytes(random.Random(1).randbytes(17 << 20))
    tnio("run", "bind", "files", run / "config.json")
    assert len(read(Path("files/manifest.json"))["entries"][0]["ranges"]) == 2
    assert program("files", bare=False)[0] == 0
    with open("files/big", "r+b") as file:
        file.seek(16 << 20)
        file.write(bytes(8))
    status, output = program("files", bare=False)
    assert status == 1 and f"files/big: the checksum from byte {16 << 20} on differs" in output
    status, output = program("files", bare=True)
    assert status == 3 and "not checked: files/big: " in output and "needs blake3" in output


def test_the_limit_of_hashing_in_python(run):
    checkpoint = sorted(run.glob("checkpoints/*"))[0]
    assert program(checkpoint, bare=True)[0] == 0
    assert program(checkpoint, "--fallback-bytes", "10", bare=True)[0] == 3


def test_a_required_configuration(run, data):
    assert script(run, "--config", run / "config.json")[0] == 0
    status, output = script(run, "--config", data / "qslib/config.json")
    assert status == 1 and "its configuration is" in output
    assert script(run, "--config", "missing.json")[0] == 2


def test_no_artifact(tnio):
    Path("empty").mkdir()
    assert script("empty")[0] == script("missing")[0] == 2


def test_it_writes_nothing(run):
    def times():
        return {path: path.stat().st_ctime_ns for path in [run, *run.rglob("*")]}

    before = times()
    assert script(run)[0] == 0
    assert times() == before


def test_names_do_not_drive_the_terminal(run):
    manifest = run / "trajectory/manifest.json"
    manifest.write_text(manifest.read_text().replace("part-000000", "\\u001b[2J"))
    status, output = script(run)
    assert status == 1 and "\\x1b[2J" in output and "\x1b" not in output


@pytest.mark.parametrize("encoding, shown", [("utf-8", "é\\xff"), ("ascii", "\\xe9\\xff")])
def test_a_path_that_is_not_utf8(agree, copy, samples, encoding, shown):
    name = os.fsdecode("é".encode() + b"\xff")
    copy("own").rename(name)
    config = shutil.copy(samples / "chi16.json", f"{name}.json")
    agree(name, True)
    status, output = program(name, "--config", config, bare=False, PYTHONIOENCODING=encoding)
    assert status == 0 and f"\n{shown}: sound run" in output
    Path(name, "trajectory/part-000000.parquet").unlink()
    agree(name, False)
    assert "fault: é\\xff/trajectory/part-000000.parquet: No such file" in script(name)[1]
