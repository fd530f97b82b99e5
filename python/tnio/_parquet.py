"""Whichever pyarrow is installed. Nothing imports it before rows are needed."""

import contextlib
import ctypes
import importlib
import os
import sys
from typing import Any

from tnio._c import PREFIX
from tnio._errors import PluginError

_shared_path: list[str] | None = None


def import_pyarrow() -> Any:
    """The module pyarrow, with pyarrow.parquet imported."""
    try:
        importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise PluginError(f"this needs pyarrow: `pip install pyarrow` ({error})") from error
    return importlib.import_module("pyarrow")


def _interpreter() -> str:
    """In a program that embeds Python, sys.executable may be that program."""
    if os.path.basename(sys.executable or "").startswith(("python", "pypy")):
        return sys.executable
    return os.path.join(sys.exec_prefix, "bin", f"python3.{sys.version_info.minor}")


def share_import_path() -> None:
    """Has the plugin parquet_python find the pyarrow that an import here would find."""
    global _shared_path
    if _shared_path == sys.path:
        return
    path = list(sys.path)
    # A prompt or a notebook has the working directory there, which may be a run from anywhere.
    entries = [entry for entry in path if isinstance(entry, str) and os.path.normpath(entry) != "."]
    words = [os.fsencode(word) for word in (_interpreter(), *entries)]
    command = (ctypes.c_char_p * (len(words) + 1))(*words)
    # Another thread may be reading it at any later time, so it is never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(command))
    # The library says what is wrong with the plugin, if it is ever needed.
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(PREFIX / "lib/tnio/parquet_python.so")).tnio_private_use_python(command)
    _shared_path = path
