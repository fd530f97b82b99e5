"""A replaced file is open to no one new."""

import os
import stat
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tnio

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
OWNER, USER, GROUP, MASK, OTHER = 1, 2, 4, 16, 32
FRIEND = 60002


def acl(friend, group=0, other=0):
    entries = [(OWNER, 7), (USER, friend), (GROUP, group), (MASK, 7), (OTHER, other)]
    return struct.pack("<I", 2) + b"".join(
        struct.pack("<HHi", tag, rights, FRIEND if tag == USER else -1) for tag, rights in entries
    )


def rights(path):
    names = os.listxattr(path)
    return stat.S_IMODE(os.stat(path).st_mode), {name: os.getxattr(path, name) for name in names}


@pytest.mark.parametrize("options", [{}, {"format": "hdf5", "group": "/g"}])
def test_an_acl_and_a_users_attribute_stay(options):
    tnio.save("a", np.eye(2), **options)
    os.setxattr("a", ACCESS, acl(6))
    os.setxattr("a", "user.project", b"kagome")
    before = rights("a")
    tnio.save("a", np.eye(3), **options)
    assert rights("a") == before


def test_a_default_acl_reaches_only_new_files():
    tnio.save("old", np.eye(2))
    os.chmod("old", 0o640)
    os.setxattr(".", DEFAULT, acl(6))
    for name in "old", "new":
        tnio.save(name, np.eye(3))
    assert rights("old") == (0o640, {})
    assert ACCESS in os.listxattr("new")


@pytest.mark.filterwarnings("ignore::tnio.Note")
def test_a_directory_and_its_files(heisenberg):
    tnio.save("psi", tnio.Chain([np.ones((1, 2, 1))]), format="tenet")
    for file in Path("psi").iterdir():
        file.chmod(0o600)
    os.setxattr("psi", DEFAULT, acl(4))
    os.setxattr(".", DEFAULT, acl(7))
    before = rights("psi")
    tnio.save("psi", tnio.load(heisenberg), format="tenet")
    assert rights("psi") == before
    assert [rights(file) for file in Path("psi").iterdir()] == [(0o600, {})] * 11


@pytest.mark.parametrize(
    "old, new",
    [
        ((0o664, {}), (0o644, {})),
        ((0o606, {}), (0o600, {})),
        ((0o774, {ACCESS: acl(6, group=6, other=4)}), (0o774, {ACCESS: acl(6, group=4, other=4)})),
    ],
)
def test_the_rights_of_a_group_pass_to_no_other(command, old, new):
    for name in "source", "a":
        tnio.save(name, np.eye(2))
    os.chmod("a", old[0])
    for name, value in old[1].items():
        os.setxattr("a", name, value)
    outsider = ["strace", "-o", "/dev/null", "-e", "inject=fchown:error=EPERM"]
    subprocess.run([*outsider, command.binary, "convert", "source", "a"], check=True)
    assert rights("a") == new
