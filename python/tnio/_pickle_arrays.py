"""NumPy's dtypes and arrays from the records of a pickle.

NumPy's own `__setstate__` believes a state's sizes and flags, so it never sees one.
"""

import math
import re
from typing import Any

import numpy as np

from tnio._arrays import Array
from tnio._errors import UnsavableError
from tnio._packing import Unread
from tnio._pickle_stream import Budget, Global, Record

_IS_CODE = re.compile(r"[biufcSUVOMm]\d{1,9}", re.ASCII).fullmatch
_MOST_AXES = 64


def as_bytes(raw: Any) -> Any:
    """Protocols before 3 spell bytes as a call. Anything else is given back."""
    if type(raw) is Record and type(raw.maker) is Global:
        maker = raw.maker.module, raw.maker.name
        if maker == ("builtins", "bytes") and not raw.arguments:
            return b""
        if maker == ("_codecs", "encode") and list(map(type, raw.arguments[:3])) == [str, str]:
            text, encoding = raw.arguments
            return text.encode("latin1") if encoding == "latin1" else raw
    return raw


def make_dtype(arguments: Any, state: Any) -> np.dtype[Any]:
    code = arguments[0]
    _, order, subarray, names, fields, size, _, _, *more = state
    # A package's own dtype has a class in place of a code.
    if type(code) is not str or not _IS_CODE(code) or order not in ("<", ">", "|", "="):
        what = code.why if isinstance(code, Unread) else repr(code)[:40]
        raise UnsavableError(f"tnio cannot hold the dtype of {what}")
    dtype: np.dtype[Any]
    if subarray is not None:
        dtype = np.dtype((_part(subarray[0]), check_shape(subarray[1])))
    elif names is not None:
        formats, offsets = [_part(fields[x][0]) for x in names], [fields[x][1] for x in names]
        layout = {"names": list(names), "formats": formats, "offsets": offsets, "itemsize": size}
        dtype = np.dtype(layout)  # type: ignore[call-overload]
    elif code[0] in "Mm":
        unit, count = more[0][1][:2]
        if count < 1:
            # NumPy would divide by it.
            raise ValueError("its unit of time has no length")
        unit = unit.decode() if isinstance(unit, bytes) else unit
        dtype = np.dtype(order + code + ("" if unit == "generic" else f"[{count:d}{unit:s}]"))
    else:
        dtype = np.dtype("O" if code[0] == "O" else order + code)
    return dtype


def _part(dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, np.dtype) or dtype.hasobject:
        raise UnsavableError("tnio cannot hold records with Python objects")
    return dtype


def check_shape(shape: Any) -> tuple[int, ...]:
    if type(shape) is not tuple or len(shape) > _MOST_AXES:
        raise ValueError("its shape is no shape")
    if not all(type(extent) is int and 0 <= extent < 2**63 for extent in shape):
        raise ValueError("its shape is no shape")
    return shape


def spend_on_extents(shape: tuple[int, ...], budget: Budget) -> None:
    """An array without bytes still makes a list for each of its rows."""
    budget.spend(64 * math.prod(filter(None, shape)))


def make_array(raw: Any, dtype: Any, shape: Any, by_columns: bool, budget: Budget) -> Array:
    """With memory of its own."""
    data, shape = as_bytes(raw), check_shape(shape)
    if not isinstance(data, bytes | bytearray | memoryview) or _part(dtype).subdtype:
        raise ValueError("its numbers are no bytes")
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"its {len(data)} bytes do not fit its shape")
    if not data and dtype.kind not in "biufc":
        spend_on_extents(shape, budget)
    budget.spend(numbers=len(data))
    if dtype.kind == "U" and np.frombuffer(data, dtype.str[0] + "u4").max(initial=0) > 0x10FFFF:
        raise ValueError("its text is no Unicode")
    memory = np.frombuffer(data, np.uint8).copy()
    return np.ndarray(shape, dtype, memory, order="F" if by_columns else "C")
