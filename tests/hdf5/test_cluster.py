"""Locks, full disks, pipes, and what loading libhdf5 costs."""

import fcntl
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from hdf5_files import STATE, every_variant, large_arrays


def read_and_add(tnio, locking):
    env = {"HDF5_USE_FILE_LOCKING": locking} if locking else {}
    tnio("diff", STATE, "run.h5", env=env)
    tnio("convert", STATE, "run.h5", "-o", "group=/second", env=env)
    assert len(tnio.info("run.h5", env=env)["objects"]) == 2


@pytest.mark.parametrize("locking", [None, "TRUE", "FALSE", "BEST_EFFORT"])
def test_a_lock_does_not_matter(tnio, locking):
    tnio("convert", STATE, "run.h5", "-o", "group=/first")
    with open("run.h5") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        read_and_add(tnio, locking)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_file_that_h5py_has_open_for_writing(tnio, libver):
    h5py.File("run.h5", "w", libver=libver).close()
    tnio("convert", STATE, "run.h5", "-o", "group=/first")
    with h5py.File("run.h5", "r+", libver=libver) as held:
        held["energy"] = 1.5
        held.flush()
        read_and_add(tnio, "TRUE")
    with h5py.File("run.h5") as file:
        assert file["energy"][()] == 1.5


@every_variant
@pytest.mark.parametrize("group", [(), ("-o", "group=/new")], ids=["whole", "group"])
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
