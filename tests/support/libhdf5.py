"""The libhdf5 that tnio was built with, which need not be h5py's."""

import ctypes
import functools
import re
import subprocess

from tests.support.paths import BUILD


@functools.cache
def libhdf5_version():
    needed = subprocess.check_output(["ldd", BUILD / "lib/tnio/hdf5.so"], text=True)
    parts = [ctypes.c_uint() for _ in range(3)]
    library = ctypes.CDLL(re.search(r"libhdf5\S* => (.*) \(", needed)[1])
    assert library.H5get_libversion(*map(ctypes.byref, parts)) >= 0
    return tuple(part.value for part in parts)
