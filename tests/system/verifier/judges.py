"""Sample artifacts, ways to change them, and the verdicts of tnio and of verify_artifacts.py."""

import io
import json
import os
import re
import shutil
import subprocess
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from scripts import verify_artifacts as verifier
from tests.support.command import Tnio
from tests.support.ground_state_jobs import Job
from tests.support.paths import BUILD, DATA

pytest.importorskip("blake3", reason="TNIO_TEST_BLAKE3 names no blake3 (scripts/test installs one)")

OLD, NEW = "checkpoints/step-000000000004", "checkpoints/step-000000000006"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A directory with one artifact of each kind, in both dialects."""
    directory = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        Job(sites=4).run("run")
        Job("tenet", sites=4).run("tenet")
        shutil.copytree(f"run/{NEW}", "checkpoint")
        shutil.copytree(f"tenet/{NEW}", "directory-checkpoint")
        shutil.copytree("run/trajectory", "trajectory")
        for name in ("checkpoint", "dataset", "artifacts"):
            shutil.copytree(DATA / "qslib" / name, f"qslib-{name}")
        shutil.copy(DATA / "qslib/config.json", "qslib.json")
        shutil.copytree("qslib-artifacts", "artifacts", ignore=shutil.ignore_patterns("*.json"))
        Tnio()("run", "bind", "artifacts", "job.json")
        command = [
            BUILD / "tests/bin/make_qslib_run",
            "qslib.json",
            "qslib-checkpoint",
            "qslib-run",
        ]
        subprocess.run(command, check=True)
        shutil.copytree(sorted(Path("qslib-run/checkpoints").iterdir())[-1], "qslib-own-checkpoint")
    return directory


KINDS = [
    *["run", "checkpoint", "directory-checkpoint", "trajectory", "artifacts"],
    *["qslib-run", "qslib-checkpoint", "qslib-own-checkpoint", "qslib-dataset", "qslib-artifacts"],
]


def fresh(samples, kind):
    shutil.rmtree("copy", ignore_errors=True)
    return Path(shutil.copytree(samples / kind, "copy"))


def script(*arguments, bare=False):
    """Give the exit status and the output. `bare` takes the optional packages away."""
    with (
        mock.patch.object(verifier, "BLAKE3", None if bare else verifier.BLAKE3),
        mock.patch.object(
            verifier, "optional_module", (lambda _: None) if bare else verifier.optional_module
        ),
        redirect_stdout(io.StringIO()) as output,
    ):
        return verifier.main([*map(os.fspath, arguments)]), output.getvalue()


def disagreement(tnio, path, sound=None):
    """Nothing if all verdicts are alike, and equal to `sound` if that is given."""
    done = tnio.run("verify", path)
    assert done.returncode in (0, 1) and b"Sanitizer" not in done.stderr, done
    accepted = done.returncode == 0
    (full, text), (bare, bare_text) = script(path), script(path, bare=True)
    # Without pyarrow it may miss a fault, but only in a part that it names as not checked.
    excused = bare == verifier.PARTIAL and "needs blake3" not in bare_text
    faulty = re.findall("^fault: (.*?): ", text, re.MULTILINE)
    in_part = all(f"not checked: {path}: " in bare_text for path in faulty)
    if (
        sound in (None, accepted)
        and full in ((verifier.SOUND,) if accepted else (verifier.FAULTY, verifier.UNUSABLE))
        and (bare == full or (excused and in_part))
    ):
        return None
    return f"tnio: {done.stderr.decode() or 'ok'}\nscript: {text}bare: {bare_text}"


def checksum(path):
    return verifier.digest([path.read_bytes()])


def read(path):
    return json.loads(path.read_text())


def write(path, record):
    path.write_text(json.dumps(record))


def rebind(path):
    """Make the checksums of a changed file right again, so that only its meaning can be wrong."""
    envelope, manifest = path.parent / "checkpoint.json", path.parent / "manifest.json"
    if path.suffix in (".npy", ".bin"):
        record = read(envelope)
        for entry in record["arrays"]:
            entry["checksum"] = checksum(path.parent / entry["path"])
        for key in ("payload", "rng_state"):
            record[f"{key}_checksum"] = checksum(path.parent / record[f"{key}_path"])
        write(envelope, record)
    if path != manifest and manifest.exists():
        record = read(manifest)
        for entry in record.get("entries", record.get("parts")):
            file = path.parent / entry["path"]
            entry.update(checksum=checksum(file), bytes=file.stat().st_size)
        write(manifest, record)
