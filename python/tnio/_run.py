"""Runs that survive being killed (docs/runs.md)."""

import ctypes
import os
import threading
from collections.abc import Mapping
from typing import Any

from tnio import _files, _values
from tnio._c import Handle, StrPath, c, c_path, integer
from tnio._chain import Chain
from tnio._context import Options, context
from tnio._document import Document, as_document, unwrap
from tnio._errors import ArgumentError
from tnio._parameters import as_record
from tnio._rows import Rows
from tnio._tensor import Tensor
from tnio._values import Value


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
        record = as_record(config)
        self._lock, self._path, self._rows = threading.RLock(), path, Rows(columns)
        self._directory, self._reading = os.path.abspath(path), options
        self._options = Options(options)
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
                self._rows.open(self, self._options)
        except BaseException:
            # The traceback would otherwise keep the run locked.
            self.close()
            raise

    def _check_open(self) -> None:
        if self._release is None:
            raise ArgumentError(f"the run {self._path} is closed")

    def append(self, /, **values: Any) -> None:
        """Add a row, or rows from arrays, to the trajectory. The next `save` makes them durable."""
        with self._lock, self._options:
            self._check_open()
            self._rows.append(self, self._options, values)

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
            self._check_open()
            self._rows.finish(self, self._options)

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
