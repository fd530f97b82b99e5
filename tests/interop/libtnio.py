"""Saves a chain through tnio's C API, as an application would."""

import ctypes
from ctypes import byref, c_int64, c_void_p

import numpy as np

SCALARS = {"F32": "f32", "F64": "f64", "C32": "c64", "C64": "c128"}
DTYPES = {"F32": np.float32, "F64": np.float64, "C32": np.complex64, "C64": np.complex128}
ORDERS = {"RowMajor": 1, "ColumnMajor": 2}
DIRECTIONS = {"Out": 1, "In": 2, "OutDual": 5, "InDual": 6}
MPS, FINITE = 2, 0


def integers(values):
    flat = np.ravel(values).astype(int).tolist()
    return (c_int64 * len(flat))(*flat)


class Library:
    def __init__(self, build):
        self.api = ctypes.CDLL(str(build / "lib" / "libtnio.so"))
        self.api.tnio_error_message.restype = ctypes.c_char_p
        self.handles = []

    def call(self, name, *arguments):
        error = c_void_p()
        status = getattr(self.api, f"tnio_{name}")(*arguments, byref(error))
        assert status == 0, self.api.tnio_error_message(error).decode()

    def new(self, name, *arguments):
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        self.handles.append((name.split("_")[0], handle))
        return handle

    def close(self):
        for kind, handle in self.handles:
            getattr(self.api, f"tnio_{kind}_free")(handle)

    def new_leg(self, symmetry, leg):
        labels, dims = zip(*leg["sectors"], strict=True)
        direction = DIRECTIONS[leg["direction"]]
        count = c_int64(len(dims))
        return self.new("leg_new", symmetry, direction, count, integers(labels), integers(dims))

    def new_site(self, symmetry, scalar, site):
        """Only the blocks that are not zero are stored."""
        legs = site["legs"] or [{"direction": "Out", "sectors": [([], n)]} for n in site["shape"]]
        ends = [np.cumsum([0, *(dim for _, dim in leg["sectors"])]) for leg in legs]
        blocks = {}
        for key in np.ndindex(*(len(leg["sectors"]) for leg in legs)):
            block = site["array"][tuple(slice(*ends[a][i : i + 2]) for a, i in enumerate(key))]
            if block.any():
                blocks[key] = block.tobytes("C" if site["order"] == "RowMajor" else "F")
        tensor = self.new(
            "tensor_new_sparse",
            symmetry,
            SCALARS[scalar].encode(),
            ORDERS[site["order"]],
            c_int64(3),
            (c_void_p * 3)(*(self.new_leg(symmetry, leg) for leg in legs)),
            integers(site["flux"]),
            c_int64(len(blocks)),
            integers(list(blocks)),
        )
        memory, packed = c_void_p(), b"".join(blocks.values())
        self.call("tensor_allocate", tensor, byref(memory))
        ctypes.memmove(memory, packed, len(packed))
        return tensor

    def save(self, path, symmetry_name, scalar, sites):
        """Each site has an `order`, `shape`, `flux`, `legs` and a dense `array`."""
        context = self.new("context_new", None)
        symmetry = self.new("symmetry_parse", context, symmetry_name.encode())
        chain = self.new("chain_new", symmetry, MPS, FINITE)
        for site in sites:
            self.call("chain_add_site", chain, self.new_site(symmetry, scalar, site), None)
        document = self.new("document_new", context)
        self.call("document_add_chain", document, b"/", chain)
        self.call("save", document, str(path).encode(), None)
