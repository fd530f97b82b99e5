"""The coupling data of a symmetry, through tnio's C API."""

import ctypes
from ctypes import byref, c_int64, c_void_p

import numpy as np

from tests.interop.libtnio import integers

GAUGE = 2
COEFFICIENT = np.dtype([("a", "i8"), ("b", "i8"), ("c", "i8"), ("real", "f8"), ("imag", "f8")])
SU2 = "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"
SUN = (
    "sun=racah;racah:sun-gt:ref=sunrep-0.4:basis=gt-order:gauge=qrpos-cref:descent=ladder-lstsq:"
    "tol=sunrep-tol-tier:epoch=1"
)


def array_at(pointer, count, dtype):
    return np.frombuffer(ctypes.string_at(pointer, count * np.dtype(dtype).itemsize), dtype)


class Coupler:
    def __init__(self, library, name, gauge):
        self.library = library
        self.symmetry = library.new(
            "symmetry_parse", library.new("context_new", None), name.encode()
        )
        library.call("symmetry_set_property", self.symmetry, GAUGE, gauge.encode())
        self.handle = library.new("coupler_new", self.symmetry)

    def fuse(self, a, b):
        """Every outcome, with each of its copies."""
        rows, count = c_void_p(), c_int64()
        labels = integers(a), integers(b)
        self.library.call("sector_fuse", self.symmetry, *labels, byref(rows), byref(count))
        found = array_at(rows, count.value * (len(a) + 1), "i8").reshape(count.value, -1).tolist()
        self.library.api.tnio_free(rows)
        return [(tuple(c), copy) for *c, copies in found for copy in range(copies)]

    def weights(self, label):
        items, count = c_void_p(), c_int64()
        self.library.call(
            "coupler_weights", self.handle, integers(label), byref(count), byref(items)
        )
        return array_at(items, count.value * len(label), "i8").reshape(count.value, -1)

    def sparse(self, a, b, c, copy=0):
        items, count = c_void_p(), c_int64()
        key = *map(integers, (a, b, c)), c_int64(copy)
        self.library.call("coupler_coefficients", self.handle, *key, byref(count), byref(items))
        return array_at(items, count.value, COEFFICIENT)

    def dense(self, a, b, c, copy=0):
        items = self.sparse(a, b, c, copy)
        result = np.zeros([len(self.weights(label)) for label in (a, b, c)])
        result[items["a"], items["b"], items["c"]] = items["real"]
        return result
