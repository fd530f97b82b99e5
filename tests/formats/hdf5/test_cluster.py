"""Locks, full disks, pipes, and what loading libhdf5 costs."""

import fcntl
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.formats.hdf5.hdf5_files import every_variant, large_arrays
from tests.support.paths import STATE


@pytest.mark.parametrize("locking", [None, "TRUE", "FALSE", "BEST_EFFORT"])
def test_a_writers_lock_stops_saves_and_not_reads(tnio, locking):
    env = {"HDF5_USE_FILE_LOCKING": locking} if locking else {}
    add = ("convert", STATE, "run.h5", "-o", "group=/psi")
    tnio(*add)
    with open("run.h5") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        tnio("diff", STATE, "run.h5", env=env)
        assert "open for writing" in tnio.refuses(*add, env=env)
        assert "open for writing" in tnio.refuses(*add[:3], "--overwrite", env=env)
        fcntl.flock(held, fcntl.LOCK_SH)
        tnio(*add, env=env)


@pytest.mark.parametrize("locking", [True, False])
@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("user_block", [0, 1024])
@pytest.mark.parametrize("group", [(), ("-o", "group=/new")], ids=["whole", "group"])
def test_a_file_that_h5py_has_open_for_writing(tnio, libver, locking, user_block, group):
    with h5py.File(
        "run.h5", "w", libver=libver, locking=locking, userblock_size=user_block
    ) as held:
        assert "open for writing" in tnio.refuses("convert", STATE, "run.h5", *group)
        held["energy"] = 1.5
    tnio("convert", STATE, "run.h5", "-o", "group=/new")
    with h5py.File("run.h5") as file:
        assert file["energy"][()] == 1.5


@every_variant
@pytest.mark.parametrize("group", [("--overwrite",), ("-o", "group=/new")], ids=["whole", "group"])
@pytest.mark.parametrize("source", [STATE, "large.npz"], ids=["metadata", "numbers"])
def test_a_full_disk_keeps_the_old_file(tnio, variant, group, source):
    large_arrays()
    with h5py.File("run.h5", "w") as file:
        file["results"] = np.arange(500.0)
    old = Path("run.h5").read_bytes()
    command = ("convert", source, "run.h5", *variant, *group)
    tnio(*command)
    needed = Path("run.h5").stat().st_size
    Path("run.h5").write_bytes(old)
    for room in (0, 100, 4096, len(old) + 100, needed // 2, needed - 3000, needed - 1):
        message = tnio.refuses(
            *command,
            preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        assert "File too large" in message and message.count("\n") == 1
        assert Path("run.h5").read_bytes() == old
        assert sorted(path.name for path in Path().iterdir()) == ["large.npz", "run.h5"]


def test_pipes(tnio):
    tnio("convert", STATE, "a.h5")
    piped = tnio.run("convert", "-", "-", "--to", "hdf5", input=Path("a.h5").read_bytes())
    assert (piped.stderr, piped.stdout) == (b"", Path("a.h5").read_bytes())


def test_other_formats_leave_libhdf5_unloaded(tnio):
    for name, expected in (("a.tnio", False), ("a.h5", True)):
        tnio("convert", STATE, name)
        done = tnio.run("verify", name, env={"LD_DEBUG": "files"})
        assert (done.returncode, b"libhdf5" in done.stderr) == (0, expected)
