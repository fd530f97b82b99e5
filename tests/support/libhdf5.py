"""The libhdf5 that tnio was built with, which need not be h5py's."""

import functools
import os
import re
import subprocess
import sys

from tests.support.paths import BUILD

PRINT_VERSION = """import ctypes, sys
parts = [ctypes.c_uint() for _ in range(3)]
ctypes.CDLL(sys.argv[1]).H5get_libversion(*map(ctypes.byref, parts))
print(*(part.value for part in parts))"""


def needed(library, name=""):
    listed = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    return re.findall(rf"\t{name}\S* => (.*) \(", listed)


@functools.cache
def libhdf5_version():
    """In a process of its own, since the two may need different releases of a third library."""
    library = needed(BUILD / "lib/tnio/hdf5.so", "libhdf5")[0]
    printed = subprocess.check_output([sys.executable, "-S", "-c", PRINT_VERSION, library])
    return tuple(map(int, printed.split()))


@functools.cache
def size_of_its_mpi():
    """The bytes of the libraries that only a parallel one brings."""
    mpi = needed(BUILD / "lib/tnio/hdf5.so", "libmpi")
    return sum(map(os.path.getsize, {*mpi, *(path for x in mpi for path in needed(x))}))
