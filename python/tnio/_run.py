"""Runs that survive being killed (docs/runs.md)."""

import ctypes
import os
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio import _files, _values
from tnio._arrays import Array, as_array
from tnio._c import Handle, StrPath, c, c_path, integer
from tnio._chain import Chain
from tnio._context import Options, context
from tnio._document import Document, as_document, unwrap
from tnio._errors import ArgumentError
from tnio._tensor import Tensor
from tnio._values import Value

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


class Run(Handle):
    """Starts or resumes the run in the directory `path`, as its only writer.

    `config` is a file, or its content as a dict. `columns`, such as {"step": "u64", "energy":
    "f64"}, gives the run a trajectory. Other keywords are options of `load`, for the state.
    """

    _type = "run"
    _has_saved = False

    state: Tensor | Chain | Document | None = None
    """Of the checkpoint that it resumed from, as `load` would give it."""
    progress: dict[str, Any] | None = None
    """That checkpoint's "step", "controls" and "rng"."""

    def __init__(
        self,
        path: StrPath,
        config: StrPath | Mapping[str, Any],
        *,
        keep_last: int = 0,
        columns: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        if isinstance(config, Mapping):
            record = Value(config)
        else:
            record = Value._taking(c.record_load(context(), c_path(config)))
        self._lock, self._path, self._columns = threading.RLock(), path, dict(columns or {})
        self._directory, self._reading = os.path.abspath(path), options
        self._options, self._rows = Options(options), None
        for name, of_type in self._columns.items():
            if of_type not in _COLUMN_TYPES:
                raise ArgumentError(f"the column {name} must be one of {', '.join(_COLUMN_TYPES)}")
        run, progress, state = outputs = [ctypes.c_void_p() for _ in range(3)]
        try:
            with self._options:
                c.run_open(
                    context(), c_path(path), record, self._options, *map(ctypes.byref, outputs)
                )
                self._own(run.value)
                if state.value and progress.value:
                    document = Document._taking(state.value)
                    document._is_loaded = True
                    self.state, self.progress = unwrap(document), _values.take(progress.value)
                c.run_keep_last(self, integer(keep_last))
                if self._columns:
                    listed = ", ".join(f"{name}:{kind}" for name, kind in self._columns.items())
                    self._rows = c.run_trajectory(self, listed, self._options)
        except BaseException:
            # The traceback would otherwise keep the run locked.
            self.close()
            raise

    def _check_open(self) -> None:
        if self._release is None:
            raise ArgumentError(f"the run {self._path} is closed")

    def _trajectory(self) -> int:
        self._check_open()
        if self._rows is None:
            raise ArgumentError(f"the run {self._path} was opened without columns")
        return int(self._rows)

    def append(self, /, **values: Any) -> None:
        """Add a row, or rows from arrays, to the trajectory. The next `save` makes them durable."""
        with self._lock, self._options:
            self._trajectory()
            if values.keys() != self._columns.keys():
                raise ArgumentError(f"a row has the columns {', '.join(self._columns)}")
            arrays = [_column(name, values[name], kind) for name, kind in self._columns.items()]
            if len({len(array) for array in arrays}) != 1:
                raise ArgumentError("the columns differ in length")
            pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
            c.trajectory_append(self._trajectory(), len(arrays[0]), len(arrays), pointers)

    def save(
        self,
        state: Any,
        step: int,
        *,
        controls: Mapping[str, Any] | None = None,
        rng: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        """Add a checkpoint of what `tnio.save` takes, with its options. Steps must rise."""
        progress = Value({"step": step, "controls": controls, "rng": rng})
        with self._lock, self._options, Options(options) as settings:
            document = as_document(state, strict=options.get("strict"))
            self._check_open()
            c.run_save(self, document, progress, settings)
            self._has_saved = True

    def restore(self, *, object: str | None = None) -> Any:
        """What the newest good checkpoint was given, as `tnio.restore` reads it. None if the run
        has none yet."""
        if self.progress is None and not self._has_saved:
            return None
        return _files.restore(self._directory, object=object, **self._reading)

    def finish(self) -> None:
        """Mark the trajectory complete."""
        with self._lock, self._options:
            c.trajectory_finish(self._trajectory())

    def close(self) -> None:
        """Let go of the run. Rows that were added after the last `save` or `finish` are dropped."""
        with self._lock:
            self.__del__()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        since = f"resumed at step {self.progress['step']}" if self.progress else "started afresh"
        return f"<Run {self._path}, {since}{', closed' * (self._release is None)}>"


def list_checkpoints(path: StrPath) -> list[dict[str, Any]]:
    """Verify a run's checkpoints. Each has "path", "step" and "bytes", and a bad one "error"."""
    with Options({}) as options:
        return list(_values.take(c.run_list(context(), c_path(path), options)))


def read_trajectory(path: StrPath) -> dict[str, list[Any]]:
    """The durable rows of a run or a trajectory, verified, by column."""
    with Options({}) as options:
        return dict(_values.take(c.trajectory_read(context(), c_path(path), options))["columns"])
