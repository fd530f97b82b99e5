"""The libhdf5 that tnio was built with, which need not be h5py's."""

import functools
import re
import subprocess
import sys

from tests.support.paths import BUILD

PLUGIN = BUILD / "lib/tnio/hdf5.so"
PRELUDE = """from ctypes import *
import mmap, sys
def mapped(): return int(open('/proc/self/statm').read().split()[0]) * mmap.PAGESIZE
before = mapped()
h5 = CDLL(sys.argv[1])
"""


def ask(code):
    """In a process of its own, since the two may need different releases of a third library."""
    needed = subprocess.check_output(["ldd", PLUGIN], text=True)
    command = [
        sys.executable,
        "-S",
        "-c",
        PRELUDE + code,
        re.search(r"libhdf5.* => (.*) ", needed)[1],
    ]
    return tuple(map(int, subprocess.check_output(command).split()))


@functools.cache
def libhdf5_version():
    return ask("v = (c_uint * 3)(); h5.H5get_libversion(v, byref(v, 4), byref(v, 8)); print(*v)")


def has_szip():
    return ask("print(h5.H5Zfilter_avail(4))") != (0,)


@functools.cache
def excess_of_libhdf5():
    """The address space that it takes beyond Debian's 20 MiB. Some builds bring MPI or ICU."""
    return max(ask("print(mapped() - before)")[0] - (20 << 20), 0) if PLUGIN.exists() else 0
