"""A run's configuration (docs/run-configuration.md)."""

from collections.abc import Mapping
from typing import Any

from tnio._c import StrPath, c, c_path
from tnio._context import context
from tnio._values import Value


def as_record(config: StrPath | Mapping[str, Any]) -> Value:
    if isinstance(config, Mapping):
        return Value(config)
    return Value._taking(c.record_load(context(), c_path(config)))
