"""The rows that a run measures (docs/trajectories.md)."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio import _values
from tnio._arrays import Array, as_array
from tnio._c import Handle, StrPath, c, c_path
from tnio._context import Options, context
from tnio._errors import ArgumentError

_COLUMN_TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "i64": "i8", "u64": "u8", "bool": "?"}


def _column(name: str, values: Any, of_type: str) -> Array:
    given = as_array(values)
    if given.dtype.kind in "biuf" and given.ndim <= 1:
        with np.errstate(invalid="ignore", over="ignore"):
            column = np.ascontiguousarray(given, _COLUMN_TYPES[of_type])
        if column.dtype.kind == "f":
            is_kept = np.array_equal(np.isinf(column), np.isinf(given.ravel()))
        else:
            is_kept = column.tolist() == given.ravel().tolist()
        if is_kept:
            return column
    raise ArgumentError(f"the column {name} holds {of_type}, unlike {values!r}")


class Rows:
    """The trajectory of a run. The run holds its lock around each call, and passes itself."""

    def __init__(self, columns: Mapping[str, str] | None) -> None:
        self._columns, self._handle = dict(columns or {}), None
        for name, of_type in self._columns.items():
            if of_type not in _COLUMN_TYPES:
                raise ArgumentError(f"the column {name} must be one of {', '.join(_COLUMN_TYPES)}")

    def open(self, run: Handle, options: Options) -> None:
        if self._columns:
            listed = ", ".join(f"{name}:{kind}" for name, kind in self._columns.items())
            self._handle = c.run_trajectory(run, listed, options)

    def _trajectory(self) -> int:
        if self._handle is None:
            raise ArgumentError("the run was opened without columns")
        return int(self._handle)

    def append(self, run: Handle, options: Options, values: Mapping[str, Any]) -> None:
        self._trajectory()
        if values.keys() != self._columns.keys():
            raise ArgumentError(f"a row has the columns {', '.join(self._columns)}")
        arrays = [_column(name, values[name], kind) for name, kind in self._columns.items()]
        if len({len(array) for array in arrays}) != 1:
            raise ArgumentError("the columns differ in length")
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        if run._release is None:
            raise ArgumentError("the run is closed")
        c.trajectory_append(self._trajectory(), len(arrays[0]), len(arrays), pointers)

    def finish(self, run: Handle, options: Options) -> None:
        c.trajectory_finish(self._trajectory())


def read_trajectory(path: StrPath) -> dict[str, list[Any]]:
    """The durable rows of a run or a trajectory, verified, by column."""
    with Options({}) as options:
        return dict(_values.take(c.trajectory_read(context(), c_path(path), options))["columns"])
