"""Round trips through NumPy at full size. They need 11 GiB of disk and 6 GiB of memory."""

import filecmp
from pathlib import Path

import numpy as np
import pytest

STEP = 1 << 24


@pytest.fixture(autouse=True)
def delete_files(tmp_path):
    yield
    for path in tmp_path.iterdir():
        path.unlink()


def test_a_member_of_5_gib(tnio):
    # Each row holds its index, and a broadcast array takes no memory.
    rows = np.arange((5 << 30) // 8 // STEP)
    np.savez("in.npz", large=np.broadcast_to(rows[:, None], (len(rows), STEP)), past=rows)
    tnio("convert", "in.npz", "ours.npz", "-o", "sync=false")
    Path("in.npz").unlink()
    assert "checksums match" in tnio("verify", "ours.npz")
    with np.load("ours.npz") as ours:
        assert ours.zip.getinfo("t1/b0.npy").header_offset > 5 << 30
        assert np.array_equal(ours["t1/b0"], rows)
        large = ours["t0/b0"]
    assert large.nbytes == 5 << 30
    assert all((row == index).all() for index, row in enumerate(large))


def test_100000_members(tnio):
    arrays = {f"a{i:06}": np.array([i, -i], "f8") for i in range(100000)}
    np.savez("in.npz", **arrays)
    tnio("convert", "in.npz", "ours.npz")
    # NumPy 1 searches a list for each key, which would take minutes.
    with np.load("ours.npz") as file:
        ours = {key: np.load(file.zip.open(f"{key}.npy")) for key in file.files}
    assert len(ours) == len(arrays) + 1
    assert all(np.array_equal(ours[f"t{i}/b0"], array) for i, array in enumerate(arrays.values()))
    np.savez("theirs.npz", **ours)
    tnio("convert", "theirs.npz", "again.npz")
    assert filecmp.cmp("ours.npz", "again.npz", shallow=False)
