"""What a power cut would leave, judged from the system calls, and what a signal leaves."""

import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import BUILD, STATE

FORMATS = ["cbor", "npz", "hdf5", "ariadnetor", "tenpy", "itensor", "dense", "tenet", "yastn"]
WRITES = "write,writev,pwrite64,pwritev,ftruncate,fallocate,copy_file_range"


def strace(*arguments):
    # LeakSanitizer cannot work under a tracer.
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    command = ["strace", "-f", "-y", "-s0", "-o", "trace", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, timeout=300)


def traced_calls(*command):
    """Each call that changes something below saved/, as its name and the paths that it names."""
    calls = f"trace={WRITES},fsync,openat,/mkdir,/rename"
    done = strace("-e", calls, "-e", "status=successful", *command)
    assert done.returncode == 0, done.stderr.decode()
    for line in Path("trace").read_text().splitlines():
        if found := re.match(r"\d+ +(\w+)\((.*)\) += ", line):
            name, arguments = found.groups()
            places = re.findall(r'(?:<([^>]*)>, )?"([^"]+)"|<([^>]*)>', arguments)
            paths = [Path(folder, entry or whole).absolute() for folder, entry, whole in places]
            paths = [path for path in paths if Path("saved").absolute() in (path, *path.parents)]
            if paths and (name != "openat" or "O_CREAT" in arguments):
                yield name, paths


def assert_durable(calls):
    """Nothing gets its final name before it is synced, and nothing is unsynced at the end."""
    unsynced, renames = set(), 0
    for name, paths in calls:
        if paths[0].name in ("lock", ".lock") or paths[0].name.endswith(".tnio-tmp-lock"):
            continue
        if name == "fsync":
            unsynced.discard(paths[0])
        elif name.startswith("rename"):
            source, target = paths
            assert not [path for path in unsynced if source in (path, *path.parents)], source
            unsynced.add(target.parent)
            renames += 1
        elif name == "openat" or name.startswith("mkdir"):
            unsynced.add(paths[0].parent)
        else:
            assert ".tnio-tmp-" in str(paths[-1]), "written in place"
            unsynced.add(paths[-1])
    assert renames > 0
    assert not unsynced


@pytest.fixture
def convert(tnio):
    Path("saved").mkdir()
    return lambda name, *more: [tnio.binary, "convert", STATE, "saved/psi", "--to", name, *more]


@pytest.mark.parametrize("name", FORMATS)
def test_the_order_of_a_save(convert, name):
    assert_durable(traced_calls(*convert(name)))


def test_the_order_of_adding_a_group(convert):
    subprocess.run(convert("hdf5", "-o", "group=/first"), check=True)
    assert_durable(traced_calls(*convert("hdf5", "-o", "group=/second")))


def test_the_order_of_a_run(convert):
    Path("config.yaml").write_text(
        "schema_version: tnio-config-v1\nrun_id: a\nconventions: {basis: z}\n"
        "model: {kind: heisenberg, num_sites: 10, coefficients: {J: 1.0}}\n"
        "solver: {backend: dmrg, dtype: f64}\n"
    )
    assert_durable(traced_calls(BUILD / "tests/bin/make_run", "config.yaml", STATE, "saved/run"))


def test_a_save_without_syncs_is_found_out(convert):
    with pytest.raises(AssertionError, match="tnio-tmp"):
        assert_durable(traced_calls(*convert("cbor", "-o", "sync=false")))


@pytest.mark.parametrize("name", FORMATS)
def test_replacing_keeps_the_mode(convert, name):
    target = Path("saved/psi")
    target.mkdir() if name == "tenet" else target.touch()
    target.chmod(0o751)
    subprocess.run(convert(name), check=True, capture_output=True)
    assert stat.S_IMODE(target.stat().st_mode) == 0o751


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("calls", ["fchmod", "fsync"])
def test_a_signal_leaves_the_old_target_alone(convert, name, calls):
    target = Path("saved/psi")
    target.mkdir() if name == "tenet" else target.write_bytes(b"old")
    inject = f"inject={calls}:signal=TERM:when=1"
    assert strace("-e", inject, *convert(name)).returncode == -signal.SIGTERM
    assert os.listdir("saved") == ["psi"]
    assert not os.listdir(target) if name == "tenet" else target.read_bytes() == b"old"
