"""The libhdf5 that tnio was built with, which need not be h5py's."""

import functools
import os
import re
import subprocess
import sys

from tests.support.paths import BUILD


def needed(library, name=""):
    listed = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    return re.findall(rf"\t{name}\S* => (.*) \(", listed)


def ask(code):
    """In a process of its own, since the two may need different releases of a third library."""
    library = needed(BUILD / "lib/tnio/hdf5.so", "libhdf5")[0]
    program = f"from ctypes import *; h5 = CDLL({library!r}); {code}"
    return tuple(map(int, subprocess.check_output([sys.executable, "-S", "-c", program]).split()))


@functools.cache
def libhdf5_version():
    return ask("v = (c_uint * 3)(); h5.H5get_libversion(v, byref(v, 4), byref(v, 8)); print(*v)")


def has_szip():
    return ask("print(h5.H5Zfilter_avail(4))") != (0,)


@functools.cache
def size_of_its_mpi():
    """The bytes of the libraries that only a parallel one brings."""
    mpi = needed(BUILD / "lib/tnio/hdf5.so", "libmpi")
    return sum(map(os.path.getsize, {*mpi, *(path for x in mpi for path in needed(x))}))
