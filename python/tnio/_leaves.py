"""A tree's values that hold no others, as attributes and types (docs/formats/trees.md)."""

import ast
import decimal
import functools
import math
import pathlib
import re
from typing import Any

import numpy as np

from tnio._arrays import Array
from tnio._errors import UnsavableError

Info = dict[str, Any]
"""What a node of the types says of itself."""

INFO = "."
SMALL = 1024
"""The most numbers of a list, or bytes, that are attributes."""
_MOST_DECIMAL_BITS = 1 << 13
_PATHS = {
    "path": pathlib.PosixPath,
    "posix_path": pathlib.PurePosixPath,
    "windows_path": pathlib.PureWindowsPath,
}
CLASSES: dict[str, Any] = {kind.__name__: kind for kind in (bool, int, float, complex)}
CLASSES |= {f"numpy.{kind.name}": kind.type for kind in map(np.dtype, "?bhiqBHIQlLefdFD")}
_CLASS_NAMES = {kind: name for name, kind in CLASSES.items()}
_PATH_NAMES = {kind: name for name, kind in _PATHS.items()}


def is_text(text: str) -> bool:
    """Whether C can hold it."""
    return "\0" not in text and (text.isascii() or text.encode(errors="ignore").decode() == text)


def as_texts(array: Array) -> Any:
    """Nested lists, for a small array of texts or bytes that attributes can hold. Else None."""
    if array.dtype.kind not in "SU" or array.size > SMALL or array.ndim > 8:
        return None
    flat = [
        x.decode(errors="surrogateescape") if isinstance(x, bytes) else x
        for x in array.ravel().tolist()
    ]
    return np.array(flat, object).reshape(array.shape).tolist() if all(map(is_text, flat)) else None


def _pack_text(text: str, kind: str) -> tuple[str, Info]:
    if is_text(text):
        return text, {"type": kind}
    return text.encode(errors="surrogatepass").hex(), {"type": kind, "hex": True}


def _pack_bytes(data: bytes | bytearray) -> tuple[str, Info]:
    text, info = data.decode(errors="surrogateescape"), {"type": type(data).__name__}
    return (text, info) if is_text(text) else (data.hex(), {**info, "hex": True})


def pack_numbers(data: Any) -> Any:
    """What `tolist` gave, with complex numbers as maps."""
    if isinstance(data, list):
        return [pack_numbers(item) for item in data]
    return {"real": data.real, "imag": data.imag} if isinstance(data, complex) else data


def unpack_numbers(data: Any) -> Any:
    if isinstance(data, list):
        return [unpack_numbers(item) for item in data]
    return complex(data["real"], data["imag"]) if isinstance(data, dict) else data


def is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" and dtype.char not in "gG" and dtype.isbuiltin != 2


def _is_portable(dtype: np.dtype[Any]) -> bool:
    """Whether its bytes mean the same in any process on any machine."""
    if dtype.fields is not None:
        return all(_is_portable(field[0].base) for field in dtype.fields.values())
    return not dtype.hasobject and dtype.char not in "gG" and dtype.isbuiltin != 2


@functools.lru_cache
def spell_dtype(dtype: np.dtype[Any]) -> str:
    if dtype.name == "bfloat16":
        return dtype.name
    if not _is_portable(dtype) or dtype.subdtype:
        raise UnsavableError(f"tnio cannot hold the dtype {dtype}; cast it to another")
    if dtype.fields is not None:
        return repr(np.lib.format.dtype_to_descr(dtype))
    return (
        dtype.str[1:] if dtype.isnative and (is_number(dtype) or dtype.kind == "S") else dtype.str
    )


@functools.lru_cache
def parse_dtype(text: str) -> np.dtype[Any]:
    dtype: np.dtype[Any]
    if text == "bfloat16":
        import ml_dtypes

        dtype = np.dtype(ml_dtypes.bfloat16)
    elif re.search(r"([Mm]8|time64|delta64)\[(?!([1-9]\d*)?[a-zA-Z]+\])", text):
        # NumPy divides by the length of a unit.
        raise ValueError("its unit of time is malformed")
    else:
        is_record = text.startswith("[")
        dtype = np.lib.format.descr_to_dtype(ast.literal_eval(text) if is_record else text)
    return dtype


def from_bytes(data: Any, info: Info, shape: tuple[int, ...]) -> Array:
    dtype = parse_dtype(info["dtype"])
    if dtype.hasobject or dtype.itemsize * math.prod(shape) != np.size(data):
        raise ValueError("the bytes are not those of its dtype")
    return np.ndarray(shape, dtype, data)


def _pack_scalar(value: np.generic) -> tuple[Any, Info]:
    info: Info = {"type": "scalar", "dtype": spell_dtype(value.dtype)}
    is_plain = is_number(value.dtype) or (isinstance(value, np.str_) and is_text(value))
    # A signalling NaN does not survive the way through a double.
    if is_plain and value.dtype.type(value.item()).tobytes() == value.tobytes():
        return pack_numbers(value.item()), info
    array = np.asarray(value)
    return array.tobytes().hex(), {**info, "dtype": spell_dtype(array.dtype), "raw": True}


def pack_leaf(value: Any) -> tuple[Any, Info] | None:
    """None if it is not one."""
    kind = type(value)
    if value is None or kind is bool or kind is float:
        return value, {}
    if kind is np.float64:
        return float(value), {"type": "scalar", "dtype": "f8"}
    if kind is str:
        return (value, {}) if is_text(value) else _pack_text(value, "str")
    if kind is int:
        if -(2**63) <= value < 2**64:
            return value, {}
        # Decimal digits take quadratic time, and `str` refuses many.
        is_huge = value.bit_length() > _MOST_DECIMAL_BITS
        return hex(value) if is_huge else str(decimal.Decimal(value)), {"type": "int"}
    if kind is complex:
        return pack_numbers(value), {"type": "complex"}
    if kind in (bytes, bytearray) and len(value) <= SMALL:
        return _pack_bytes(value)
    if kind in _PATH_NAMES:
        return _pack_text(str(value), _PATH_NAMES[kind])
    if kind is type and value in _CLASS_NAMES:
        return _CLASS_NAMES[value], {"type": "class"}
    if isinstance(value, np.generic):
        return _pack_scalar(value)
    if isinstance(value, np.dtype):
        is_named = value.isnative and (is_number(value) or value.kind == "O")
        return value.name if is_named else spell_dtype(value), {"type": "dtype"}
    return None


def _unpack_array(value: Any, info: Info) -> Array:
    dtype = parse_dtype(info["dtype"])
    if dtype.kind == "S":
        texts = np.array(value, str)
        encoded = np.array([text.encode() for text in texts.flat], "S").reshape(texts.shape)
        return encoded.astype(dtype) if encoded.itemsize <= dtype.itemsize else encoded
    given = unpack_numbers(value)
    with np.errstate(all="ignore"):
        array = np.array(given, dtype)
    # The attributes may have been edited since their types were recorded.
    if array.size and repr(array.tolist()) != repr(given):
        raise ValueError("the dtype does not hold it")
    return array


def unpack_leaf(value: Any, info: Info) -> Any:
    """Raises ValueError, TypeError or the like for a value that is not of its type."""
    kind = info["type"]
    if kind in ("array", "scalar") and info.get("raw"):
        return from_bytes(bytearray.fromhex(value), info, ())[()]
    if kind == "scalar" and info["dtype"] == "f8" and type(value) is float:
        return np.float64(value)
    if kind == "scalar":
        return _unpack_array(value, info).reshape(())[()]
    if kind == "array":
        array = _unpack_array(value, info)
        return array.reshape(info["shape"]) if "shape" in info else array
    if kind == "complex":
        return complex(value["real"], value["imag"])
    if not isinstance(value, str):
        raise TypeError("it is not text")
    if kind == "int":
        if "x" in value:
            return int(value, 16)
        if not value.removeprefix("-").isdigit() or len(value) > _MOST_DECIMAL_BITS:
            raise ValueError("it is no integer, or too long")
        return int(decimal.Decimal(value))
    if kind == "class":
        return CLASSES[value]
    if kind == "dtype":
        return parse_dtype(value)
    data = bytes.fromhex(value) if info.get("hex") else value.encode()
    if kind in ("bytes", "bytearray"):
        return data if kind == "bytes" else bytearray(data)
    text = data.decode(errors="surrogatepass")
    return text if kind == "str" else _PATHS[kind](text)
