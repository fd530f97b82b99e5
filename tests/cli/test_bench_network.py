"""The imitation of a network file system. Its delays are counted, and not timed."""

import os
import subprocess
import sys

# Each call goes to libc under its own name. A line on the trace stands before it.
PROGRAM = r"""
import ctypes, mmap, os, sys
libc = ctypes.CDLL(None)
data = ctypes.create_string_buffer(b"tnio")
vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), 4)
zero = ctypes.c_long(0)
path = os.fsencode(sys.argv[1])
def call(name, *arguments):
    os.access("call:" + name, os.F_OK)
    return getattr(libc, name)(*arguments)
for name in "open", "open64":
    fd = call(name, path, os.O_RDWR | os.O_CREAT, 0o600)
for name in "openat", "openat64":
    assert call(name, -100, path, os.O_RDONLY) > 0
for verb in "write", "read":
    os.lseek(fd, 0, os.SEEK_SET)
    assert call(verb, fd, data, 4) == call(verb + "v", fd, vector, 1) == 4
    for wide in "", "64":
        assert call(f"p{verb}{wide}", fd, data, 4, zero) == 4
        assert call(f"p{verb}v{wide}", fd, vector, 1, zero) == 4
    for name in f"p{verb}v2", f"p{verb}v64v2":
        assert call(name, fd, vector, 1, zero, 0) == 4
assert call("fsync", fd) == call("fdatasync", os.dup(fd)) == 0
assert call("sync_file_range", fd, zero, zero, 2) == 0
try:
    print(mmap.mmap(fd, 0).read().decode())
except OSError as error:
    print(error.strerror)
"""


def test_each_call_below_the_directory_waits_once(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", root / "bench/network.c", "-ldl"]
    subprocess.run([*command, "-o", "network.so"], check=True)
    for directory, waits, mapped in ("far", 1, "No such device"), ("farm", 0, "tniotnio"):
        os.mkdir(directory)
        command = ["strace", "-o", "trace", "-E", "LD_PRELOAD=./network.so"]
        command += ["-E", "TNIO_BENCH_NETWORK=far", sys.executable, "-Ic", PROGRAM]
        assert subprocess.check_output([*command, f"{directory}/file"], text=True).strip() == mapped
        with open("trace") as trace:
            calls = trace.read().split('"call:')[1:]
        assert [call.count("clock_nanosleep(") for call in calls] == [waits] * 23
        with open(f"{directory}/file") as file:
            assert file.read() == "tniotnio"
            assert os.stat(file.name).st_mode & 0o777 == 0o600
