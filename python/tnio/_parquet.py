"""Whichever pyarrow is installed. Nothing imports it before rows are needed."""

import importlib
from typing import Any

from tnio._errors import PluginError


def import_pyarrow() -> Any:
    """The module pyarrow, with pyarrow.parquet imported."""
    try:
        importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise PluginError(f"this needs pyarrow: `pip install pyarrow` ({error})") from error
    return importlib.import_module("pyarrow")
