"""A run's configuration (docs/reference/run-configuration.md), and how its values are spelled."""

import argparse
import contextlib
import dataclasses
import datetime
import enum
import json
import math
import os
import struct
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import numpy as np

from tnio import _values
from tnio._c import StrPath, c, c_path, take_text
from tnio._context import Options, context, write_json
from tnio._errors import ConfigError, NotFoundError
from tnio._values import Value

_OWN_PARAMETERS = "tnio-config-v2"
_MOST_NESTING = 100


def _as_mapping(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        # Reading TeNPy's Config would log each key, and hide the unused ones from its warning.
        is_tenpys = type(value).__module__.startswith("tenpy.")
        return getattr(value, "options", value) if is_tenpys else value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, argparse.Namespace | SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _number(value: float) -> Any:
    """Keys and sets need the one form of a number before the library sees it."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$f64": struct.pack(">d", value).hex() if value == value else "7ff8000000000000"}
    if -(2**63) <= value < 2**64:
        return int(value) if value == int(value) else float(value)
    if abs(value) < 2**1023 * 1.5 and float(value) == value:
        return float(value)
    return float(value) if isinstance(value, float) else {"$int": hex(value)}


def _print(spelled: Any) -> str:
    """The canonical text, on one line."""
    value = Value(None)
    write_json(value, spelled)
    return take_text(c.parameter_print(value))


def _text(value: str) -> Any:
    if "\0" in value or any("\ud800" <= character <= "\udfff" for character in value):
        return {"$str": value.encode("utf-8", "surrogatepass").hex()}
    return str.__str__(value)


def _spell_key(key: Any, place: str, depth: int) -> str:
    spelled = _spell(key, f"a key of {place or 'the parameters'}", depth)
    if isinstance(spelled, str):
        return "$" * spelled.startswith("$") + spelled
    return "$" + _print(spelled)


def _spell_map(mapping: Mapping[Any, Any], place: str, depth: int) -> dict[str, Any]:
    members = {}
    for key, item in mapping.items():
        name = _spell_key(key, place, depth)
        inner = place + "." * bool(place) + name.removeprefix("$")
        if name in members:
            raise ConfigError(f"the configuration: two keys are both {inner}")
        members[name] = _spell(item, inner, depth)
    return members


def _plain(value: Any) -> Any:
    """Python's own type for a value that only wraps one."""
    if isinstance(value, enum.Enum):
        # A number from `auto` changes when a member is added before it.
        return value.value if isinstance(value, str) else value.name or repr(value)
    if isinstance(value, Fraction | Decimal | datetime.timedelta | datetime.date):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.longdouble | np.clongdouble):
        narrow = complex(value) if isinstance(value, np.clongdouble) else float(value)
        return narrow if narrow == value or value != value else value
    # A time would lose its unit, and a record the names of its fields.
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mMV":
        return value.tolist()
    is_number_type = isinstance(value, type) and (
        value in (bool, int, float, complex) or value in np.sctypeDict.values()
    )
    return str(np.dtype(value)) if is_number_type or isinstance(value, np.dtype) else value


def _spell(value: Any, place: str, depth: int) -> Any:
    if depth > _MOST_NESTING:
        raise ConfigError(
            f"the configuration: {place[:80]} is nested more than {_MOST_NESTING} deep, "
            "or holds itself"
        )
    if type(value) not in (int, float, str):
        value = _plain(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, complex):
        return {"$complex": [_number(value.real), _number(value.imag)]}
    if isinstance(value, bytes | bytearray):
        return {"$bytes": value.hex()}
    mapping = _as_mapping(value)
    if mapping is None and isinstance(value, list | tuple | range):
        return [_spell(item, f"{place}[{i}]", depth + 1) for i, item in enumerate(value)]
    if isinstance(value, set | frozenset):
        return {"$set": sorted((_spell(item, place, depth + 2) for item in value), key=_print)}
    if mapping is None:
        kind = "class" if isinstance(value, type) else type(value).__name__
        raise ConfigError(
            f"the configuration: {place} is a {kind}, which has no value that another job could "
            "compare; give its name or its numbers instead"
        )
    # Two models may have the same fields.
    if dataclasses.is_dataclass(value) or isinstance(value, tuple):
        mapping = {**mapping, "__class__": type(value).__name__}
    return _spell_map(mapping, place, depth + 1)


def as_record(config: Any) -> Value:
    """A copy, since TeNPy writes its defaults into the dicts that it is given."""
    mapping = _as_mapping(config)
    if mapping is None:
        if not isinstance(config, str | bytes | os.PathLike):
            raise ConfigError(f"a configuration is a file or a dict, not {type(config).__name__}")
        return Value._taking(c.record_load(context(), c_path(os.fsdecode(config))))
    if "schema_version" in mapping:
        return Value(mapping)
    record = Value(None)
    write_json(record, _spell_map(mapping, "", 0))
    return record


def may_change_option(keys: str | Iterable[Any] | None) -> dict[str, str]:
    """The option of the C library, which is what a str already is."""
    if isinstance(keys, str):
        return {"may_change": keys}
    listed = map(str, keys or ())
    escapes = str.maketrans({"\\": "\\\\", ",": "\\,", " ": "\\ "})
    text = ",".join(key.translate(escapes) for key in listed)
    return {"may_change": text} if text else {}


def _hashable(value: Any) -> Any:
    if isinstance(value, set):
        return frozenset(value)
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


_READERS: dict[str, Any] = {
    "$f64": lambda bits: struct.unpack(">d", bytes.fromhex(bits))[0],
    "$complex": lambda pair: complex(*_restore(pair)),
    "$int": lambda digits: int(digits, 16),
    "$str": lambda digits: bytes.fromhex(digits).decode("utf-8", "surrogatepass"),
    "$bytes": bytes.fromhex,
    "$set": lambda items: set(_hashable(_restore(items))),
}


def _restore_key(key: str) -> Any:
    if not key.startswith("$") or key.startswith("$$"):
        return key.removeprefix("$")
    try:
        restored = _hashable(_restore(json.loads(key[1:])))
        hash(restored)
    except (ValueError, TypeError):
        return key
    return restored


def _restore(spelled: Any) -> Any:
    if isinstance(spelled, list):
        return [_restore(item) for item in spelled]
    if not isinstance(spelled, dict):
        return spelled
    if len(spelled) == 1 and (tag := next(iter(spelled))) in _READERS:
        # A program in C may have put anything under such a key.
        with contextlib.suppress(ValueError, TypeError, struct.error):
            return _READERS[tag](spelled[tag])
    return {_restore_key(key): _restore(item) for key, item in spelled.items()}


def checkpoint_path(run: StrPath, step: int) -> str:
    """The library's reports can hold a path only if it is UTF-8."""
    return os.path.join(os.fsdecode(run), "checkpoints", f"step-{step:012}")


def read_parameters(path: StrPath) -> dict[Any, Any]:
    """The configuration that a checkpoint was made with, or a run's newest good one.

    `Run` takes it as the same configuration. Arrays are lists, and 1.0 is 1.
    """
    with Options({}) as options:
        if os.path.exists(os.path.join(os.fsdecode(path), "checkpoint.json")):
            _values.take(c.audit(context(), c_path(path), None, options))
        else:
            with contextlib.suppress(NotFoundError):
                latest = _values.take(c.run_latest(context(), c_path(path), None, options))
                path = checkpoint_path(path, latest["step"])
    stored = c.record_load(context(), c_path(os.path.join(os.fsdecode(path), "config.json")))
    record: dict[Any, Any] = _values.take(stored)
    if record.get("schema_version") == _OWN_PARAMETERS:
        record = _restore(record["parameters"])
    return record
