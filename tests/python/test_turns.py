"""Saves to one file from many threads and processes, and what killed ones leave."""

import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio


def add_group(i):
    tnio.save("sweep.h5", np.full((50, 50), float(i)), group=f"/p/{i}", sync=False)


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, multiprocessing.get_context("fork").Pool])
def test_concurrent_groups_are_all_kept(pool):
    with pool(4) as workers:
        list(workers.map(add_group, range(40)))
    assert os.listdir() == ["sweep.h5"]
    for i in range(40):
        assert tnio.load("sweep.h5", group=f"/p/{i}").to_dense()[0, 0] == i


def kill_a_save(name):
    code = f"import tnio, numpy; tnio.save({name!r}, numpy.eye(2))"
    killer = ["strace", "-o", "/dev/null", "-e", "inject=fsync:signal=KILL"]
    assert subprocess.run([*killer, sys.executable, "-c", code]).returncode == -signal.SIGKILL


def test_killed_saves_do_not_pile_up():
    for name in "k.tnio", "k.tnio", "other.tnio":
        kill_a_save(name)
        assert len(os.listdir()) == 2
    tnio.save("last.tnio", np.eye(2))
    assert os.listdir() == ["last.tnio"]


def leave(name, age, content=b""):
    Path(name).write_bytes(content)
    os.utime(name, (time.time() - age,) * 2)


def leave_from_another_node(target, age):
    leave(f".{target}.tnio-tmp-lock", age, struct.pack("=III", 0, 1, 0xABCD))
    leave(f".{target}.tnio-tmp-0000abcd", age)


def test_a_save_from_another_node_counts_as_dead_only_with_age():
    leave_from_another_node("target", 60)
    leave_from_another_node("long_dead", 90000)
    leave_from_another_node("slow", 3600)
    leave(".unclaimed.tnio-tmp-00000001", 90000)
    leave(".unclaimed.tnio-tmp-00000002", 3600)
    tnio.save("target", np.eye(2))
    assert sorted(os.listdir()) == [
        ".slow.tnio-tmp-0000abcd",
        ".slow.tnio-tmp-lock",
        ".unclaimed.tnio-tmp-00000002",
        "target",
    ]


def test_a_save_waits_for_one_on_another_node():
    leave_from_another_node("target", 0)
    saver = threading.Thread(target=tnio.save, args=("target", np.eye(2)))
    saver.start()
    saver.join(0.3)
    assert saver.is_alive() and not Path("target").exists()
    os.unlink(".target.tnio-tmp-lock")
    saver.join()
    assert Path("target").exists()


def test_a_copy_of_a_file_that_was_being_written():
    with h5py.File("u.h5", "w") as file:
        for i in range(3000):
            file[f"e{i}"] = np.arange(3.0)
        content = bytearray(Path("u.h5").read_bytes())
    content[20] = 0  # as `h5clear -s` does
    Path("copy.h5").write_bytes(content)
    code = "import tnio, numpy\ntry: tnio.save('copy.h5', numpy.eye(2), group='/psi')\n"
    subprocess.run([sys.executable, "-c", code + "except tnio.Error: pass"], check=True)


def test_a_daemon_that_closes_every_descriptor():
    tnio.save("a.h5", np.eye(2))
    code = """
import os, tnio
tnio.load("a.h5")
os.closerange(3, 1000)
logs = [open(f"log{i}", "w") for i in range(9)]
tnio.load("a.h5")
for log in logs:
    print("mine", file=log, flush=True)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


FORK_WHILE_SAVING = """
import ctypes, os, signal, sys, threading, tnio
psi = tnio.open(sys.argv[1])
tnio.save("a.h5", psi)
stop = threading.Event()

def background():
    while not stop.is_set():
        tnio.save("background.h5", psi, sync=False)
        tnio.verify("background.h5", isolate=False)

saver = threading.Thread(target=background)
saver.start()
statuses = []
for i in range(20):
    if os.fork() == 0:
        signal.alarm(60)
        tnio.load("a.h5", isolate=i % 2 == 0)
        tnio.save("child.h5", psi, sync=False)
        ctypes.CDLL(None).exit(0)  # runs libhdf5's exit handler, which flushes every open file
    statuses.append(os.wait()[1])
assert saver.is_alive()
stop.set()
assert not any(statuses), statuses
"""


def test_a_child_forked_during_a_save(heisenberg):
    subprocess.run([sys.executable, "-c", FORK_WHILE_SAVING, heisenberg], check=True)
