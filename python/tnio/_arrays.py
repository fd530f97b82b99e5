"""NumPy arrays from users' arrays, and on the C library's memory."""

import contextlib
import ctypes
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from tnio._c import c
from tnio._context import context
from tnio._errors import ArgumentError, PluginError, UnsupportedError

Array = npt.NDArray[Any]
_Scalar = tuple[str, np.dtype[Any]]


class _ScalarType(ctypes.Structure):
    """The start of tnio_scalar_type."""

    _fields_ = [
        ("size_and_flags", ctypes.c_uint32 * 2),
        *((name, ctypes.c_char_p) for name in ("interface", "id", "alias", "summary")),
        ("size", ctypes.c_int32),
    ]


def dtype_of(vtable: int) -> np.dtype[Any]:
    """Raw bytes for a type that NumPy lacks."""
    found = _ScalarType.from_address(vtable)
    return np.dtype(found.alias.decode() if found.alias else f"V{found.size}")


# What each context has found, by name. A document may have thousands of arrays.
_found: WeakKeyDictionary[Any, dict[str, _Scalar]] = WeakKeyDictionary()


def _find_scalar(name: str) -> _Scalar:
    current = context()
    known = _found.setdefault(current, {})
    if name not in known:
        vtable = ctypes.c_void_p()
        c.context_find(current, "tnio.scalar/1", name, ctypes.byref(vtable))
        address = vtable.value or 0
        known[name] = _ScalarType.from_address(address).id.decode(), dtype_of(address)
    return known[name]


def _is_bfloat16(given: np.dtype[Any]) -> bool:
    """That of ml_dtypes, which JAX uses. Its code is only that of raw bytes."""
    return given.type.__name__ == "bfloat16" and given.type.__module__ == "ml_dtypes"


def scalar_for(given: np.dtype[Any]) -> _Scalar:
    with contextlib.suppress(PluginError):
        if _is_bfloat16(given):
            return _find_scalar("bf16")
        scalar, dtype = _find_scalar(given.str[1:])
        # A code can find another type: NumPy's "f16" has 16 bytes, and its "U4" is text.
        if dtype.kind == given.kind and dtype.itemsize == given.itemsize:
            return scalar, dtype
    raise UnsupportedError(
        f"no installed scalar type is NumPy's {given}; cast it, or name one as `scalar`"
    )


def is_array(value: Any) -> bool:
    if hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
        return True
    try:
        memoryview(value)
    except TypeError:
        return False
    return True


def as_array(value: Any) -> Array:
    """Without a copy, where the value allows that."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise UnsupportedError("a masked array would lose its mask; fill it first")
    if hasattr(value, "to_dense") and not is_array(value):
        raise UnsupportedError(
            f"a {type(value).__name__} is no plain array; tnio.adopt or tnio.save keeps its blocks"
        )
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(memoryview(value) if isinstance(value, bytes) else value)


PRIVATE_COPIES: ContextVar[list[Array] | None] = ContextVar("private_copies", default=None)
"""Set while a background save packs its state. A tensor that needs some blocks copied then has all
of them copied, so that the snapshot need not copy them again. The list keeps them alive."""


class Unified(NamedTuple):
    scalar: str
    order: str
    arrays: list[Array]
    is_private: bool


def unify(arrays: Sequence[Array], scalar: str | None) -> Unified:
    """A scalar id, a memory order, and the arrays in both. Only those that differ are copied."""
    dtypes = {array.dtype for array in arrays}
    if scalar is None:
        common = np.result_type(*dtypes) if dtypes else np.dtype(float)
        scalar, dtype = scalar_for(common)
        if _is_bfloat16(common):
            # Small integers beside it are numbers, not raw bytes.
            arrays, dtypes = [np.asarray(array, common) for array in arrays], {common}
    else:
        scalar, dtype = _find_scalar(scalar)
    is_raw = dtype.kind == "V"
    for given in dtypes:
        if is_raw and (
            given.itemsize != dtype.itemsize or given.kind not in "Viu" or not given.isnative
        ):
            raise ArgumentError(
                f"{scalar} takes raw bytes or integers of {dtype.itemsize} bytes, not {given}"
            )
        # NumPy calls a cast from int64 to float64 safe.
        is_exact = np.can_cast(given, dtype) and not (
            given.kind in "iu" and given.itemsize == 8 and dtype.kind in "fc"
        )
        if is_raw:
            is_exact = scalar == "bf16" or not _is_bfloat16(given)
        if not is_exact:
            raise ArgumentError(f"{scalar} cannot hold every {given}; cast the blocks yourself")
    by_rows = all(array.flags.c_contiguous for array in arrays)
    by_columns = not by_rows and all(array.flags.f_contiguous for array in arrays)
    if is_raw:
        arrays = [array.view(dtype) for array in arrays]
    order: Literal["C", "F"] = "F" if by_columns else "C"
    is_as_given = (by_rows or by_columns) and (is_raw or dtypes <= {dtype})
    if not is_as_given and (private := PRIVATE_COPIES.get()) is not None:
        arrays = [np.array(array, dtype, order=order) for array in arrays]
        private += arrays
        return Unified(scalar, order, arrays, True)
    return Unified(scalar, order, [np.asarray(array, dtype, order) for array in arrays], False)


class _Memory:
    def __init__(self, address: int, size: int, is_writable: bool, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, not is_writable),
        }


def bytes_at(address: int | None, size: int, is_writable: bool, owner: object) -> Array:
    """An array that keeps `owner` alive, as every view of it does."""
    return np.asarray(_Memory(address or 0, size, is_writable, owner))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def format_size(size: float) -> str:
    for unit in "bytes", "KiB", "MiB", "GiB":
        if size < 1024:
            return f"{size:.{unit != 'bytes':d}f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"
