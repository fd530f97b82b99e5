"""Attributes and reports: between Python's plain data and the C library's trees."""

import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio._c import Handle, c, integer, take_text
from tnio._errors import ArgumentError, LimitError
from tnio._frozen import freeze

JSON_EXACT = 1
_MOST_NESTING = 500


def _restore(members: dict[str, Any]) -> Any:
    if "$f64" in members:
        return struct.unpack(">d", bytes.fromhex(members["$f64"]))[0]
    return {key.removeprefix("$"): value for key, value in members.items()}


def read(value: Any) -> Any:
    return json.loads(take_text(c.value_print(value, JSON_EXACT)), object_hook=_restore)


def read_at(value: Any, *keys: str) -> Any:
    """None if it has no such member. Only that one is converted, since others can be large."""
    for key in keys:
        value = c.value_get(value, key)
    return read(value) if value else None


def take(pointer: int) -> Any:
    return read(Value._taking(pointer))


def attributes_of(value: int) -> Mapping[str, Any]:
    """Read-only at every depth, since a change to this copy would not be saved."""
    return freeze(read(value))


def write(target: Any, data: Any, depth: int = 0) -> None:
    if depth > _MOST_NESTING:
        raise LimitError(f"the data is nested more than {_MOST_NESTING} deep, or holds itself")
    if isinstance(data, np.ndarray | np.generic) and data.dtype.char not in "gG":
        data = data.tolist()
    if data is None:
        c.value_set_null(target)
    elif isinstance(data, Value):
        c.value_set_copy(target, data)
    elif isinstance(data, bool):
        c.value_set_bool(target, data)
    elif isinstance(data, int) and 2**63 <= data < 2**64:
        c.value_set_uint(target, data)
    elif isinstance(data, int):
        c.value_set_int(target, integer(data))
    elif isinstance(data, float):
        c.value_set_float(target, data)
    elif isinstance(data, str):
        c.value_set_text(target, data)
    elif isinstance(data, list | tuple):
        c.value_set_list(target)
        for item in data:
            write(c.value_push(target), item, depth + 1)
    elif isinstance(data, Mapping):
        c.value_set_map(target)
        for key, item in data.items():
            if not isinstance(key, str):
                raise ArgumentError(f"the key {key!r} is not a str")
            write(c.value_put(target, key), item, depth + 1)
    else:
        raise ArgumentError(
            f"plain data is None, bool, int, float, str, list or dict, not {type(data).__name__}"
        )


def write_attributes(target: int, attributes: Mapping[str, Any] | None) -> None:
    if attributes is not None:
        write(target, dict(attributes))


class Value(Handle):
    _type = "value"

    def __init__(self, data: Any) -> None:
        self._own(c.value_new())
        write(self, data)


def _spell(data: Any) -> Any:
    if type(data) is dict:
        return {"$" * key.startswith("$") + key: _spell(item) for key, item in data.items()}
    if type(data) is list:
        return [_spell(item) for item in data]
    if type(data) is float and not math.isfinite(data):
        return {"$f64": struct.pack(">d", data).hex()}
    return data


def print_exactly(data: Any) -> bytes:
    """Of data that is made of just JSON's types."""
    return json.dumps(_spell(data), check_circular=False, separators=(",", ":")).encode()
