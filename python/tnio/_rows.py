"""Writing the rows that a run measures (docs/reference/trajectories.md)."""

import ctypes
import json
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tnio import _values
from tnio._arrays import Array, as_array
from tnio._c import Handle, StrPath, address_of, c, c_path
from tnio._context import Options, context, warn
from tnio._errors import ArgumentError, CorruptError, MissingFileError

NUMBERS = {"f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16"}
NUMBERS |= {"i32": "i4", "i64": "i8", "u64": "u8", "bool": "?"}
_TYPES = [*NUMBERS, "text", *(f"{number}[]" for number in NUMBERS)]


class _CColumn(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("type", ctypes.c_char_p), ("values", ctypes.c_void_p)]


class _Column(NamedTuple):
    of_type: str
    values: Array
    """As tnio_column has them, with one item along the first axis for each row."""
    lender: Any = None


def _refuse(name: str, holds: str, value: Any) -> ArgumentError:
    return ArgumentError(f"the column {name} holds {holds}, unlike {reprlib.repr(value)}")


def _utf8(what: str, text: str) -> bytes:
    try:
        if "\0" not in text:
            return text.encode()
    except UnicodeEncodeError:
        pass
    raise ArgumentError(f"{what} cannot hold a NUL or a surrogate, as in {reprlib.repr(text)}")


def _as_numbers(name: str, value: Any, holds: str) -> Array:
    try:
        given = as_array(value)
    except (ValueError, TypeError) as error:
        raise _refuse(name, holds, value) from error
    # NumPy makes floats of integers on both sides of 2^63.
    may_be_rounded = isinstance(value, list | tuple) and given.dtype.kind == "f" and given.size
    if may_be_rounded and all(isinstance(item, int) and item >= 0 for item in value):
        return np.array(value, np.uint64)
    if given.dtype.kind not in "biufc" or isinstance(value, bytes):
        raise _refuse(name, holds, value)
    return given


def _rounds_an_integer(value: Any, given: Array) -> bool:
    """As NumPy does to one beyond 2^53, in a list with floats."""
    if not isinstance(value, list | tuple) or given.dtype.kind not in "fc":
        return False
    pairs = zip(value, given.tolist(), strict=True)
    return any(isinstance(item, int | np.integer) and int(item) != kept for item, kept in pairs)


def _cast(name: str, given: Array, number: str) -> Array:
    """A float may be rounded, and nothing else changes."""
    wanted = np.dtype(NUMBERS[number])
    if given.dtype == wanted:
        return np.ascontiguousarray(given)
    if given.dtype.kind == "c" and wanted.kind != "c" and not given.imag.any():
        given = given.real
    if given.dtype.kind != "c" or wanted.kind == "c":
        with np.errstate(invalid="ignore", over="ignore"):
            cast = np.ascontiguousarray(given, wanted)
        if wanted.kind in "fc":
            is_kept = np.array_equal(np.isinf(cast), np.isinf(given.ravel()))
        else:
            is_kept = cast.tolist() == given.ravel().tolist()
        if is_kept:
            return cast
    raise _refuse(name, number, given)


def _texts(name: str, rows: list[Any]) -> _Column:
    if not all(isinstance(row, str) for row in rows):
        raise _refuse(name, "text", rows)
    texts = (ctypes.c_char_p * len(rows))(*(_utf8(f"the column {name}", row) for row in rows))
    return _Column("text", np.frombuffer(memoryview(texts), np.uintp), texts)


def _vectors(name: str, rows: list[Array], number: str) -> _Column:
    items = [_cast(name, row, number) for row in rows]
    vector = [("items", np.uintp), ("count", np.int64)]
    places = np.array([(address_of(row), len(row)) for row in items], np.dtype(vector, align=True))
    return _Column(f"{number}[]", places, items)


def _declared(name: str, value: Any, of_type: str) -> _Column:
    """One row, or several from an array with one more axis."""
    number = of_type.removesuffix("[]")
    if of_type == "text":
        rows = value.tolist() if isinstance(value, np.ndarray) else value
        return _texts(name, list(rows) if isinstance(rows, list | tuple) else [rows])
    if number == of_type:
        given = _as_numbers(name, value, of_type)
        if given.ndim > 1:
            raise _refuse(name, of_type, value)
        return _Column(of_type, _cast(name, given, number))
    if isinstance(value, list | tuple) and value and np.ndim(value[0]) > 0:
        rows = [_as_numbers(name, row, of_type) for row in value]
    else:
        given = _as_numbers(name, value, of_type)
        rows = list(given) if given.ndim == 2 else [given]
    if any(row.ndim != 1 for row in rows):
        raise _refuse(name, of_type, value)
    return _vectors(name, rows, number)


def _number_for(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "f":
        return "f32" if dtype.itemsize <= 4 else "f64"
    if dtype.kind == "c":
        return "c64" if dtype.itemsize <= 8 else "c128"
    if dtype.kind == "b":
        return "bool"
    return "u64" if dtype.kind == "u" and dtype.itemsize == 8 else "i64"


def _undeclared(name: str, value: Any) -> _Column:
    """Always one row."""
    if isinstance(value, str):
        return _texts(name, [value])
    given = _as_numbers(name, value, "numbers of up to 64 bits, vectors of them, or a str")
    number = _number_for(given.dtype)
    if given.ndim > 1:
        raise ArgumentError(
            f"the column {name} holds a vector at most, not an array of shape {given.shape}: "
            "give its ravel()"
        )
    if _rounds_an_integer(value, given):
        raise _refuse(name, "vectors whose numbers fit one type exactly", value)
    if given.ndim == 1:
        return _vectors(name, [given], number)
    return _Column(number, _cast(name, given, number))


class Rows:
    """The trajectory of a run. The run holds its lock around each call, and passes itself."""

    def __init__(self, columns: Mapping[str, str] | None) -> None:
        self._declared = dict(columns or {})
        self._handle: int | None = None
        for name, of_type in self._declared.items():
            _utf8("a column's name", name)
            if of_type not in _TYPES:
                raise ArgumentError(f"the column {name} must be one of {', '.join(_TYPES)}")

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    def open(self, run: Handle, options: Options) -> None:
        if self._declared:
            listed = json.dumps(self._declared, ensure_ascii=False)
            self._handle = c.run_trajectory(run, listed, options)
            return
        try:
            self._handle = c.run_find_trajectory(run, options)
        except (CorruptError, MissingFileError) as error:
            # The state is still of use. An append meets the same error, and raises it.
            warn(str(error))

    def _trajectory(self, run: Handle, options: Options) -> int:
        # Converting a value runs the user's code, which may have closed the run.
        if run._release is None:
            raise ArgumentError("the run is closed")
        if self._handle is None:
            self._handle = c.run_trajectory(run, None, options)
        return self._handle

    def _convert(self, values: Mapping[str, Any]) -> dict[str, _Column]:
        if lacking := [name for name in self._declared if name not in values]:
            raise ArgumentError(f"the row lacks the column {lacking[0]}; give None for no value")
        return {
            name: _declared(name, value, self._declared[name])
            if name in self._declared
            else _undeclared(name, value)
            for name, value in values.items()
            if value is not None
        }

    def append(self, run: Handle, options: Options, values: Mapping[str, Any]) -> None:
        columns = self._convert(values)
        counts = {len(column.values) for column in columns.values()}
        if not counts:
            raise ArgumentError("a row needs a value in at least one column")
        if len(counts) > 1:
            listed = ", ".join(f"{name} has {len(each.values)}" for name, each in columns.items())
            hint = "; only a declared column takes several" * (columns.keys() > set(self._declared))
            raise ArgumentError(f"the columns differ in their number of rows: {listed}{hint}")
        named = (_CColumn * len(columns))()
        for target, (name, column) in zip(named, columns.items(), strict=True):
            target.name, target.type = _utf8("a column's name", name), column.of_type.encode()
            target.values = address_of(column.values)
        trajectory = self._trajectory(run, options)
        c.trajectory_append_columns(trajectory, counts.pop(), len(columns), named)

    def flush(self) -> None:
        if self._handle is not None:
            c.trajectory_flush(self._handle)

    def finish(self, run: Handle, options: Options) -> None:
        c.trajectory_finish(self._trajectory(run, options))

    def set_aside(self, run: Handle, options: Options) -> list[dict[str, Any]]:
        return list(_values.take(c.trajectory_set_aside(self._trajectory(run, options), options)))


def set_aside(path: StrPath) -> list[dict[str, Any]]:
    """Give up the damaged parts of a run or a trajectory that no job has open, so that the other
    rows can be read and the run can finish. Each lost part has "path", "first_row" and "rows"."""
    with Options({}) as options:
        return list(_values.take(c.run_set_aside(context(), c_path(path), options)))
