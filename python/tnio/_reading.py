"""Reading the rows of a run (docs/reference/trajectories.md)."""

import contextlib
import ctypes
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio import _values
from tnio._arrays import Array
from tnio._c import Handle, StrPath, bare, c, c_path
from tnio._context import Options, context
from tnio._errors import CorruptError
from tnio._parquet import import_pyarrow
from tnio._rows import NUMBERS


def _as_complex(cell: Any, is_vector: bool) -> Any:
    if cell is None:
        return None
    if is_vector:
        return [_as_complex(pair, False) for pair in cell]
    # It is an integer only if a float would round it.
    return cell[0] if isinstance(cell[0], int) else complex(*cell)


def read_trajectory(path: StrPath, *, strict: bool = False) -> dict[str, list[Any]]:
    """The durable rows of a run or a trajectory, verified, as a list for each column. A missing
    value is None. Lost rows are left out with a `Note`, or with `strict` are an error."""
    with Options({"strict": strict}) as options:
        found = _values.take(c.trajectory_read(context(), c_path(path), options))
    columns = dict(found["columns"])
    for name, of_type in found["types"].items():
        if of_type.startswith("c"):
            columns[name] = [_as_complex(cell, of_type.endswith("[]")) for cell in columns[name]]
    return columns


class _Bytes(Handle):
    def __init__(self) -> None:
        self._as_parameter_, self._release = ctypes.c_void_p(), bare("free")[0]


def _arrow_type(pa: Any, of_type: str) -> Any:
    if of_type == "text":
        return pa.string()
    if of_type.endswith("[]"):
        return pa.list_(_arrow_type(pa, of_type[:-2]))
    dtype = np.dtype(NUMBERS[of_type])
    if dtype.kind != "c":
        return pa.from_numpy_dtype(dtype)
    half = pa.from_numpy_dtype(np.finfo(dtype).dtype)
    return pa.struct([("real", half), ("imag", half)])


def _is_like(pa: Any, found: Any, wanted: Any) -> bool:
    """Whatever may be null in them."""
    if pa.types.is_list(found) and pa.types.is_list(wanted):
        return _is_like(pa, found.value_type, wanted.value_type)
    if pa.types.is_struct(found) and pa.types.is_struct(wanted):
        return [(x.name, x.type) for x in found] == [(x.name, x.type) for x in wanted]
    return bool(found == wanted)


def _check_schema(pa: Any, schema: Any, types: Mapping[str, str]) -> None:
    if set(schema.names) != types.keys() or not all(
        _is_like(pa, field.type, _arrow_type(pa, types[field.name])) for field in schema
    ):
        raise ValueError(f"its columns are not {types}")


def _has_null_within(pa: Any, values: Any) -> bool:
    if pa.types.is_list(values.type):
        return bool(values.values.null_count) or _has_null_within(pa, values.values)
    is_complex = pa.types.is_struct(values.type)
    return is_complex and any(half.null_count != values.null_count for half in values.flatten())


def _check_nulls(pa: Any, table: Any, holds_missing: bool) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and not holds_missing:
            raise ValueError(f'the column "{name}" has a null')
        if column.type.num_fields and any(_has_null_within(pa, x) for x in column.chunks):
            raise ValueError(f'the column "{name}" has a null within a value')


def _decode(pa: Any, file: Any, part: Mapping[str, Any], metadata: Mapping[str, str]) -> Any:
    reader = pa.parquet.ParquetFile(pa.BufferReader(file), pre_buffer=False)
    footer = reader.metadata
    if footer.num_rows != part.get("rows", footer.num_rows):
        raise ValueError(f"it has {footer.num_rows} rows, and its manifest says {part['rows']}")
    for key, text in metadata.items():
        # arrow-rs has a schema's metadata only in the second place.
        label = (footer.metadata or {}).get(key.encode())
        label = label or (reader.schema_arrow.metadata or {}).get(key.encode(), b"")
        if label.lower() != text.lower().encode():
            raise ValueError(f'its metadata "{key}" is not its manifest\'s')
    # Handing a small part to threads costs more than decoding it.
    return reader.read(use_threads=file.size > 1 << 20)


def _decode_all(pa: Any, path: StrPath, files: Any, found: Mapping[str, Any]) -> list[Any]:
    """A table for each stretch of parts with the same columns."""
    stretches: list[list[Any]] = []
    offset, last_types, last_schema = 0, None, None
    for part in found["parts"]:
        types = part.get("types", found["types"])
        try:
            table = _decode(pa, files.slice(offset, part["bytes"]), part, found["metadata"])
            if types != last_types or not table.schema.equals(last_schema):
                last_types, last_schema = types, table.schema
                _check_schema(pa, last_schema, types)
                stretches.append([])
            _check_nulls(pa, table, found["holds_missing"])
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            raise CorruptError(f"{os.fsdecode(path)}: {part['path']}: {error}") from error
        stretches[-1].append(table)
        offset += part["bytes"]
    return [pa.concat_tables(stretch) for stretch in stretches]


def _widen(pa: Any, chunk: Any, wanted: Any) -> Any:
    """Raises ArrowInvalid rather than change a number."""
    if chunk.type == wanted:
        return chunk
    missing = chunk.is_null() if chunk.null_count else None
    if pa.types.is_list(wanted):
        items = _widen(pa, chunk.values, wanted.value_type)
        return pa.ListArray.from_arrays(chunk.offsets, items, wanted, mask=missing)
    if pa.types.is_struct(wanted):
        is_complex = pa.types.is_struct(chunk.type)
        halves = chunk.flatten() if is_complex else [chunk, pa.repeat(0, len(chunk))]
        halves = [_widen(pa, half, wanted[0].type) for half in halves]
        return pa.StructArray.from_arrays(halves, fields=wanted, mask=missing)
    return (chunk.cast(pa.int8()) if pa.types.is_boolean(chunk.type) else chunk).cast(wanted)


def _in_union(pa: Any, chunk: Any, types: Mapping[str, Any]) -> Any:
    """As the first of the types that holds it."""
    children = [pa.array([], wanted) for wanted in types.values()]
    for code, wanted in enumerate(types.values()):
        with contextlib.suppress(pa.ArrowInvalid):
            children[code] = _widen(pa, chunk, wanted)
            break
    codes, places = np.full(len(chunk), code, "i1"), np.arange(len(chunk), dtype="i4")
    return pa.UnionArray.from_dense(pa.array(codes), pa.array(places), children, list(types))


def _column(pa: Any, tables: list[Any], name: str, of_type: str) -> Any:
    wanted = _arrow_type(pa, of_type)
    chunks: list[Any] = []
    for table in tables:
        is_there = table.schema.get_field_index(name) >= 0
        chunks += table[name].chunks if is_there else [pa.nulls(table.num_rows, wanted)]
    axis = "[]" * of_type.endswith("[]")
    types = {each: _arrow_type(pa, each) for each in (of_type, "i64" + axis, "u64" + axis)}
    # A u64 may have negative numbers too, and a column of floats integers that it would round.
    for each in [wanted, types["i64" + axis]] if of_type.startswith("u64") else [wanted]:
        with contextlib.suppress(pa.ArrowInvalid):
            return pa.chunked_array([_widen(pa, chunk, each) for chunk in chunks], each)
    return pa.chunked_array([_in_union(pa, chunk, types) for chunk in chunks])


def read_table(path: StrPath, *, strict: bool = False) -> Any:
    """The rows of `read_trajectory` as a pyarrow.Table, with their checksums verified. A complex
    number is a struct of "real" and "imag", a vector a list, and a missing value null."""
    pa, held = import_pyarrow(), _Bytes()
    with Options({"strict": strict}) as options:
        address = ctypes.byref(held._as_parameter_)
        found = _values.take(c.trajectory_read_parts(context(), c_path(path), options, address))
    size = sum(part["bytes"] for part in found["parts"])
    tables = _decode_all(pa, path, pa.foreign_buffer(held._as_parameter_.value, size, held), found)
    columns = [_column(pa, tables, name, of_type) for name, of_type in found["types"].items()]
    return pa.Table.from_arrays(columns, list(found["types"]))


def _objects(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _to_numpy(pa: Any, column: Any) -> Array:
    if pa.types.is_union(column.type):
        kinds = [_to_objects(pa, column.field(i)) for i in range(column.type.num_fields)]
        places = zip(column.type_codes.to_pylist(), column.offsets.to_pylist(), strict=True)
        return _objects([kinds[code][place] for code, place in places])
    if pa.types.is_list(column.type):
        items, offsets = _to_numpy(pa, column.values), column.offsets.to_numpy().tolist()
        is_valid = column.is_valid().to_pylist()
        rows = zip(offsets, offsets[1:], is_valid, strict=False)
        return _objects([items[start:end] if is_there else None for start, end, is_there in rows])
    if pa.types.is_struct(column.type):
        real, imaginary = (half.to_numpy(zero_copy_only=False) for half in column.flatten())
        numbers = real.astype(np.result_type(real, np.complex64))
        numbers.imag = imaginary
        return numbers  # type: ignore[no-any-return]
    array: Array = column.to_numpy(zero_copy_only=False, writable=True)
    # Beside a missing value an integer becomes a float, which must not round it.
    is_rounded = column.null_count and pa.types.is_integer(column.type)
    if is_rounded and (abs(array) >= 2.0**53).any():
        return _objects(column.to_pylist())
    return array


def _to_objects(pa: Any, column: Any) -> list[Any]:
    items = (
        column.to_pylist() if pa.types.is_integer(column.type) else _to_numpy(pa, column).tolist()
    )
    is_valid = column.is_valid().to_pylist()
    return [item if is_there else None for item, is_there in zip(items, is_valid, strict=True)]


def read_columns(path: StrPath, *, strict: bool = False) -> dict[str, Array]:
    """The rows of `read_table` as a NumPy array for each column, which pandas.DataFrame takes. Text
    and vectors are objects. A missing number is NaN, and anything else that is missing None."""
    pa, table = import_pyarrow(), read_table(path, strict=strict)
    return {name: _to_numpy(pa, table[name].combine_chunks()) for name in table.column_names}
