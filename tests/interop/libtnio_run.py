"""Calls the module `run` through its C API, as an application would."""

import ctypes
import json
from ctypes import byref, c_char_p, c_int64, c_void_p

import numpy as np

from tests.interop.libtnio import Library, integers

JSON, ROW_MAJOR, COLUMN_MAJOR, NO_DIRECTION = 0, 1, 2, 0
COLUMNS = {"step": np.uint64, "time": np.float64, "energy": np.float64}


class RefusedError(Exception):
    pass


class RunLibrary(Library):
    def __init__(self, build):
        super().__init__(build)
        self.api = ctypes.CDLL(str(build / "lib" / "libtnio_run.so"))
        self.api.tnio_error_message.restype = c_char_p
        for name in "document_path", "document_tensor_at", "tensor_leg":
            getattr(self.api, f"tnio_{name}").restype = c_void_p
        self.context = self.new("context_new", None)

    def call(self, name, *arguments):
        error = c_void_p()
        if getattr(self.api, f"tnio_{name}")(*arguments, byref(error)):
            raise RefusedError(self.api.tnio_error_message(error).decode())

    def take(self, kind, name, *arguments):
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        self.handles.append((kind, handle))
        return handle

    def text(self, name, *arguments):
        text = c_char_p()
        self.call(name, *arguments, byref(text))
        result = text.value.decode()
        self.api.tnio_free(text)
        return result

    def value(self, plain):
        text = json.dumps(plain).encode()
        return self.new("value_parse", self.context, text, c_int64(len(text)), JSON)

    def plain(self, value):
        return json.loads(self.text("value_print", value, JSON))

    def checksum(self, record):
        value = self.value(record)
        try:
            return self.text("record_checksum", value)
        finally:
            self.api.tnio_value_free(self.handles.pop()[1])

    def load_record(self, path):
        return self.take("value", "record_load", self.context, bytes(path))

    def audit(self, path, config):
        arguments = self.context, bytes(path), self.value(config), None
        return self.plain(self.take("value", "audit", *arguments))

    def write_manifest(self, path, config):
        self.call("manifest_write", self.context, bytes(path), self.value(config), None)

    def state(self, arrays):
        symmetry = self.new("symmetry_new", self.context, None, c_int64(0), None)
        document = self.new("document_new", self.context)
        for name, array in arrays.items():
            legs = [
                self.new("leg_new", symmetry, NO_DIRECTION, c_int64(1), None, integers(dim))
                for dim in array.shape
            ]
            order = ROW_MAJOR if array.flags.c_contiguous else COLUMN_MAJOR
            axes = c_int64(len(legs)), (c_void_p * len(legs))(*legs)
            tensor, memory = (
                self.new("tensor_new", symmetry, b"f64", order, *axes, None),
                c_void_p(),
            )
            self.call("tensor_allocate", tensor, byref(memory))
            ctypes.memmove(memory, array.tobytes("A"), array.nbytes)
            self.call("document_add_tensor", document, name.encode(), tensor)
        return document

    def arrays(self, state):
        found = {}
        for i in map(c_int64, range(self.api.tnio_document_num_objects(state))):
            tensor = c_void_p(self.api.tnio_document_tensor_at(state, i))
            axes = map(c_int64, range(self.api.tnio_tensor_rank(tensor)))
            legs = [c_void_p(self.api.tnio_tensor_leg(tensor, axis)) for axis in axes]
            array = np.empty([self.api.tnio_leg_dim(leg) for leg in legs])
            self.call("tensor_read", tensor, ROW_MAJOR, array.ctypes, c_int64(array.nbytes))
            found[ctypes.string_at(self.api.tnio_document_path(state, i)).decode()[1:]] = array
        return found

    def save_checkpoint(self, path, config, progress, arrays):
        records = self.value(config), self.value(progress)
        self.call("checkpoint_save", self.state(arrays), bytes(path), *records, None)

    def open_checkpoint(self, path, config):
        progress = c_void_p()
        self.handles.append(("value", progress))
        arguments = self.context, bytes(path), self.value(config), None, byref(progress)
        state = self.take("document", "checkpoint_open", *arguments)
        return self.plain(progress), self.arrays(state)

    def write_parts(self, path, config, parts):
        """Starts or continues a trajectory, and finishes it."""
        columns = b"step:u64, time:f64, energy:f64"
        arguments = self.context, bytes(path), self.value(config), columns, None
        trajectory = self.new("trajectory_open", *arguments)
        for part in parts:
            arrays = [np.asarray(part[name], dtype) for name, dtype in COLUMNS.items()]
            pointers = (c_void_p * 3)(*(array.ctypes.data for array in arrays))
            self.call(
                "trajectory_append", trajectory, c_int64(len(arrays[0])), c_int64(3), pointers
            )
            self.call("trajectory_flush", trajectory)
        self.call("trajectory_finish", trajectory)

    def read_rows(self, path):
        return self.plain(self.take("value", "trajectory_read", self.context, bytes(path), None))
