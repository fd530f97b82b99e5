"""Runs that survive being killed (docs/guides/runs.md)."""

import atexit
import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tnio import _files, _values
from tnio._arrays import PRIVATE_COPIES, Array
from tnio._c import Handle, StrPath, c, c_path, integer
from tnio._context import Options, context
from tnio._document import Document, as_document, unwrap
from tnio._errors import ArgumentError, Error
from tnio._network import Stored
from tnio._parameters import as_record, checkpoint_path, may_change_option
from tnio._rows import Rows
from tnio._values import Value


class _Flight(NamedTuple):
    """What a save in the background borrows."""

    settings: Options
    arrays: list[Array]
    process: int


def _pack(state: Any, strict: Any, private: list[Array] | None) -> Document:
    token = PRIVATE_COPIES.set(private)
    try:
        return as_document(state, strict=strict)
    finally:
        PRIVATE_COPIES.reset(token)


_saving: "weakref.WeakSet[Run]" = weakref.WeakSet()


@atexit.register
def _wait_at_exit() -> None:
    with contextlib.ExitStack() as each:
        for run in list(_saving):
            each.callback(run._land)


class Run(Handle):
    """Starts or resumes the run in the directory `path`, as its only writer.

    `config` is your parameters, as a mapping or a file. A job resumes only with the same ones, but
    for the keys in `may_change`. `keep_last` and `keep_every` say which checkpoints stay, and
    `must_be_finite` which branches of the saved results are the state.
    `save_every` is the seconds after which a save is `due`. With `listen`, SIGTERM and SIGUSR1 set
    `stop_requested` instead of ending the process. Other keywords are options of `load`.
    """

    _type = "run"
    _num_saves = 0
    _flight: _Flight | None = None
    # The process that has appended since the last save. A forked child leaves those rows to it.
    _appender: int | None = None

    state: Stored | Document | None = None
    """Of the checkpoint that it resumed from, as `load` would give it."""
    progress: dict[str, Any] | None = None
    """That checkpoint's "step", "controls" and "rng"."""

    def __init__(
        self,
        path: StrPath,
        config: StrPath | Mapping[str, Any],
        *,
        may_change: str | Iterable[str] = (),
        keep_last: int = 0,
        keep_every: int = 0,
        must_be_finite: str | Iterable[str] | None = None,
        save_every: float = 0,
        listen: bool = False,
        columns: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        record = as_record(config)
        self._lock, self._path, self._rows = threading.RLock(), path, Rows(columns)
        self._directory, self._reading = os.path.abspath(path), options
        self._options, self._listens, self._heard = Options(options), listen, False
        run, progress, state = outputs = [ctypes.c_void_p() for _ in range(3)]
        try:
            with self._options, Options(options | may_change_option(may_change)) as opening:
                c.run_open(context(), c_path(path), record, opening, *map(ctypes.byref, outputs))
                self._own(run.value)
                if state.value and progress.value:
                    document = Document._taking(state.value)
                    document._is_loaded = True
                    self.state, self.progress = unwrap(document), _values.take(progress.value)
                c.run_keep_last(self, integer(keep_last))
                c.run_keep_every(self, integer(keep_every))
                if must_be_finite is not None:
                    self._set_finite(must_be_finite)
                c.run_save_every(self, float(save_every))
                self._rows.open(self, self._options)
                if listen:
                    c.run_listen(self)
        except BaseException:
            # The traceback would otherwise keep the run locked.
            self.close()
            raise

    def _set_finite(self, names: str | Iterable[str]) -> None:
        paths = [str(name).encode() for name in ([names] if isinstance(names, str) else names)]
        c.run_must_be_finite(self, len(paths), (ctypes.c_char_p * len(paths))(*paths))

    def _check_open(self) -> None:
        if self._release is None:
            raise ArgumentError(f"the run {self._path} is closed")

    def append(self, /, **values: Any) -> None:
        """Add a row, or rows from arrays, to the trajectory. The next `save` makes them durable."""
        with self._lock, self._options:
            self._check_open()
            if not self._rows.is_open:
                self._land()
            self._rows.append(self, self._options, values)
            self._appender = os.getpid()

    @property
    def due(self) -> bool:
        """Whether to save now: `save_every` seconds have passed, or a stop is requested."""
        with self._lock:
            self._check_open()
            return bool(c.run_is_due(self))

    @property
    def stop_requested(self) -> bool:
        """Whether SIGTERM or SIGUSR1 has arrived. It needs `listen=True`."""
        with self._lock:
            if not self._listens:
                raise ArgumentError(f"the run {self._path} was opened without listen=True")
            self._heard |= bool(c.run_signal(self))
            return self._heard

    def save(
        self,
        state: Any,
        step: int,
        *,
        controls: Mapping[str, Any] | None = None,
        rng: Mapping[str, Any] | None = None,
        wait: bool = True,
        **options: Any,
    ) -> None:
        """Add a checkpoint of what `tnio.save` takes, with its options. Steps must rise.

        With `wait=False` it returns once it has a copy, which a thread then saves. If that fails,
        the next `save`, `wait`, `restore`, `finish` or `close` raises the error.
        """
        progress = Value({"step": step, "controls": controls, "rng": rng})
        with self._lock, self._options, Options(options) as settings:
            self.wait()
            private: list[Array] = []
            document = _pack(state, options.get("strict"), None if wait else private)
            self._check_open()
            if wait:
                c.run_save(self, document, progress, settings)
            else:
                _saving.add(self)
                # It is set before the call for the sake of Ctrl-C, and after it for a signal
                # handler that has waited in between.
                self._flight = flight = _Flight(settings, private, os.getpid())
                c.run_save_in_background(self, document, progress, settings)
                self._flight = flight
            self._num_saves += 1
            self._appender = None

    def wait(self) -> None:
        """Wait until the save in the background is on disk, and raise its error."""
        with self._lock:
            self._check_open()
            self._land()

    def _land(self) -> None:
        with self._lock:
            flight = self._flight
            if flight is None or flight.process != os.getpid():
                return
            with flight.settings:
                try:
                    c.run_wait(self)
                except Error:
                    self._flight = None
                    self._num_saves -= 1
                    raise
                self._flight = None

    def restore(self, *, object: str | None = None) -> Any:
        """What the newest good checkpoint was given, as `tnio.restore` reads it. None if the run
        has none yet."""
        self._land()
        if self.progress is None and not self._num_saves:
            return None
        return _files.restore(self._directory, object=object, **self._reading)

    def finish(self) -> None:
        """Mark the trajectory complete."""
        with self._lock, self._options:
            self.wait()
            self._rows.finish(self, self._options)
            self._appender = None

    def set_aside(self) -> list[dict[str, Any]]:
        """Give up the damaged parts of the trajectory, as `tnio.set_aside` does."""
        with self._lock, self._options:
            self.wait()
            return self._rows.set_aside(self, self._options)

    def close(self) -> None:
        """Wait for a save in the background, and let go of the run. Rows after the last `save` are
        written too; a job that resumes sets them aside, since it computes them again."""
        with self._lock:
            try:
                self._land()
                if self._appender == os.getpid() and self._release is not None:
                    self._rows.flush()
            finally:
                super().__del__()
                self._flight = None

    def __del__(self) -> None:
        if self._flight is None:
            super().__del__()
        else:
            self.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, failure: object = None, *_: object) -> None:
        # After an exception the last rows are dropped as by a kill, and no second error hides it.
        if failure is not None:
            self._appender = None
        self.close()

    def __repr__(self) -> str:
        since = f"resumed at step {self.progress['step']}" if self.progress else "started afresh"
        return f"<Run {self._path}, {since}{', closed' * (self._release is None)}>"


def list_checkpoints(path: StrPath) -> list[dict[str, Any]]:
    """Verify a run's checkpoints. Each has "path", "step" and "bytes", and a bad one "error"."""
    with Options({}) as options:
        listed = _values.take(c.run_list(context(), c_path(path), options))
    return [entry | {"path": checkpoint_path(path, entry["step"])} for entry in listed]
