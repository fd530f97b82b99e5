"""Ways to change the sample artifacts, and the verdicts of tnio and of verify_artifacts.py."""

import io
import json
import os
import re
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

from scripts import verify_artifacts as verifier

pytest.importorskip("blake3", reason="TNIO_TEST_BLAKE3 names no blake3 (scripts/test installs one)")

OLD, NEW = "checkpoints/step-000000000004", "checkpoints/step-000000000006"


# The run "own" has the user's own parameters, 34 parts, most of them lost, and these checkpoints.
FIRST, CHANGED, NOT_FINITE = (f"checkpoints/step-{step:012}" for step in (1, 2, 3))
PARAMETERS = {"Ly": 4, "chi": 8, "$cost": [1e19, -0.0, None], "sweeps": {"b": 0.5, "a": "é"}}
KINDS = [
    *["run", "checkpoint", "directory-checkpoint", "trajectory", "artifacts"],
    *["changed-checkpoint", "not-finite-checkpoint", "paged"],
    *["qslib-run", "qslib-checkpoint", "qslib-own-checkpoint", "qslib-dataset", "qslib-artifacts"],
]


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
    return f"tnio: {done.stderr.decode(errors='replace') or 'ok'}\nscript: {text}bare: {bare_text}"


def checksum(path):
    return verifier.digest([path.read_bytes()])


def read(path):
    return json.loads(path.read_text())


def write(path, record):
    path.write_text(json.dumps(record))


def edit(path, **changes):
    write(path, read(path) | changes)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x80
    path.write_bytes(content)


def link(path):
    path.symlink_to(path.rename("outside").resolve())


DAMAGE = {
    "flip": flip,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-2]),
    "grow": lambda path: path.write_bytes(path.read_bytes() + b"x"),
    "delete": Path.unlink,
    "link": link,
    "directory": lambda path: (path.unlink(), path.mkdir()),
}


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
        earlier = [record["earlier"]] if "earlier" in record else []
        for entry in record.get("entries", record.get("parts")) + earlier:
            file = path.parent / entry["path"]
            if "lost" not in entry:
                entry.update(checksum=checksum(file), bytes=file.stat().st_size)
        write(manifest, record)
