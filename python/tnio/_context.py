"""The process's context, and the options of a call."""

import contextlib
import ctypes
import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tnio import _c, _parquet, _values
from tnio._c import PREFIX, Handle, StrPath, c, c_path, integer
from tnio._errors import LossyError, Note, OptionError


class Context(Handle):
    _type = "context"


_current: Context | None = None
registered: list[int] = []
"""The addresses of the plugins that `register_symmetry` has made, for every later context."""


def configure(
    config: StrPath | None = None,
    *,
    plugin_dirs: Iterable[StrPath] = (),
    limits: Mapping[str, int] | None = None,
) -> None:
    """Start afresh with these settings. Objects that exist keep the ones they were made with.

    Without `config`, the file that TNIO_CONFIG names is read. TNIO_PLUGIN_PATH is read again.
    """
    global _current
    if isinstance(plugin_dirs, str | os.PathLike):
        raise TypeError("plugin_dirs is a list of directories")
    new = Context._taking(c.context_new(None if config is None else c_path(config)))
    for directory in plugin_dirs:
        c.context_add_plugin_dir(new, c_path(directory))
    for name, value in (limits or {}).items():
        c.context_set_limit(new, name, integer(value))
    for plugin in registered:
        c.context_add_plugin(new, plugin)
    _current = new


def context() -> Context | None:
    if _current is None:
        configure()
    _parquet.share_import_path()
    return _current


def plugins() -> dict[str, Any]:
    """What `tnio plugins --json` prints."""
    report: dict[str, Any] = _values.take(c.context_list_plugins(context()))
    return report


def write_json(target: Any, data: Any) -> None:
    """As `_values.write`, but faster for much data, which must be made of just JSON's types."""
    text = _values.print_exactly(data)
    parsed = c.value_parse(context(), text, len(text), _values.JSON_EXACT)
    c.value_set_copy(target, _values.Value._taking(parsed))


def warn(text: str) -> None:
    """Blames the first caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith((f"{PREFIX}{os.sep}", contextlib.__file__)):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, Note, stacklevel=level)


def is_set(option: Any) -> bool:
    return str(option).lower() in ("true", "yes", "on", "1")


def report(notes: list[str], strict: Any, place: str = "") -> None:
    """The notes of the package's own work, as the library would give them."""
    if notes and is_set(strict):
        raise LossyError(f"{place}{notes[0]} (refused, since strict is set)")
    more = f" (and {len(notes) - 3} more such notes)" * (len(notes) > 3)
    for index, text in enumerate(notes[:3]):
        warn(place + text + more * (index == 2))


def _spell(value: Any) -> str:
    if isinstance(value, Handle) and value._type == "symmetry":
        return str(c.symmetry_name(value))
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return ",".join(map(_spell, value)) if isinstance(value, list | tuple | range) else str(value)


class Options(Handle):
    """As a context manager, it turns the notes of the calls inside into warnings."""

    _type = "options"

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._own(c.options_new())
        flat = dict(settings)
        flat |= {
            f"gauge.{_spell(kind)}": text for kind, text in (flat.pop("gauges", None) or {}).items()
        }
        if isinstance(flat.get("symmetry"), Handle):
            for key, value in flat["symmetry"]._as_options():
                if flat.get(key) is not None and _spell(flat[key]) != value:
                    raise OptionError(f'{key} is given as both "{_spell(flat[key])}" and "{value}"')
                flat[key] = value
        for key, value in flat.items():
            if value is not None:
                c.options_set(self, "as" if key == "as_" else key, _spell(value))
        notes: list[bytes] = []
        # Python code here would run signal handlers inside the C call, and ctypes would swallow
        # their KeyboardInterrupt. So a builtin takes the notes, with the user pointer as its index.
        callback = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t, ctypes.c_char_p)
        self._notes, self._on_note = notes, callback(notes.insert)
        c.options_on_note(self, self._on_note, sys.maxsize)
        if _c.kinds:
            c.options_on_progress(self, _c.kinds.tnio_python_has_failed, None)

    def __enter__(self) -> "Options":
        return self

    def __exit__(self, *_: object) -> None:
        while self._notes:
            warn(self._notes.pop(0).decode("utf-8", "replace"))
