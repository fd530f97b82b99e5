"""Encodes and decodes Parquet files for the plugin beside it, with pyarrow's public API alone.

It is run as `python3 parquet_python.py PROTOCOL [ENTRY OF SYS.PATH]...`, with a socket as
descriptor 3, by Python 3.8 or later.

A message is its kind, a status and the size of its body, as int64, and the body.

    (at the start)    -> READY
    ENCODE, a table   -> FILE_BYTES
    DECODE, a file    -> ROWS, a table
    NEXT              -> ROWS or END

Any answer may be FAILURE, with a line of text. A table is a series of fields: its rows, total rows
and columns; the name, type, present rows, offsets and items of each column; and the metadata's keys
and texts in turn. A field is its size, its bytes, and from 1 to 8 zeros that reach a multiple of 8.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import resource
import signal
import struct
import sys
from array import array
from collections.abc import Generator, Iterator
from typing import Any

PROTOCOL = "2"
SOCKET = 3
HEAD = struct.Struct("3q")
FAILURE, READY, ENCODE, DECODE, NEXT, FILE_BYTES, ROWS, END = range(8)
ERR_ARGUMENT, ERR_MEMORY, ERR_CORRUPT, ERR_LIMIT, ERR_PLUGIN = 1, 2, 6, 14, 16

OLDEST_PYARROW = 15  # the first with checksums of pages
ROWS_PER_GROUP = 1 << 20
VALUES_PER_BATCH = 1 << 18
# Each batch costs some time for each column, so a wide table gets larger ones.
VALUES_PER_COLUMN = 512
# What decoding may take, as in the plugin parquet.
SPARE_MEMORY, MEMORY_PER_BYTE = 128 << 20, 128
CPU_SECONDS = 600
REALS = {"f32": "float32", "f64": "float64", "i32": "int32", "i64": "int64", "u64": "uint64"}
PARTS = {"c64": "f32", "c128": "f64"}

pa: Any = None
pq: Any = None
pc: Any = None


class Refusal(Exception):
    """Its arguments are a status and the cause."""


def pack(fields: list[Any]) -> list[Any]:
    pieces = []
    for field in fields:
        size = memoryview(field).nbytes
        pieces += [struct.pack("q", size), field, bytes(8 - size % 8)]
    return pieces


def unpack(body: bytes) -> Iterator[memoryview]:
    view, at = memoryview(body), 0
    while at < len(view):
        (size,) = struct.unpack_from("q", view, at)
        yield view[at + 8 : at + 8 + size]
        at += 16 + size - size % 8


def number_type(name: str) -> Any:
    if name in PARTS:
        part = number_type(PARTS[name])
        return pa.struct([pa.field("real", part, False), pa.field("imag", part, False)])
    if name not in REALS and name != "bool":
        raise ValueError(f'there is no column type "{name}"')
    return pa.type_for_alias(REALS.get(name, name))


def view_as(kind: Any, data: Any) -> Any:
    buffer = pa.py_buffer(data)
    return pa.Array.from_buffers(kind, buffer.size * 8 // kind.bit_width, [None, buffer])


def bytes_of(numbers: Any) -> Any:
    width = numbers.type.bit_width // 8
    return numbers.buffers()[1].slice(numbers.offset * width, len(numbers) * width)


def words(part: str, data: Any) -> array[int]:
    """The bits of real numbers, which a copy as floats might change."""
    found = array("I" if part == "f32" else "Q")
    found.frombytes(memoryview(data).cast("B"))
    return found


def check_text(name: str, column: Any) -> None:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        raise ValueError(f'the column "{name}" has text that is not UTF-8') from None


def wrap_numbers(name: str, data: memoryview) -> Any:
    kind = number_type(name)
    if name in PARTS:
        both = words(PARTS[name], data)
        parts = [view_as(kind[0].type, both[half::2]) for half in (0, 1)]
        return pa.StructArray.from_arrays(parts, fields=list(kind))
    return view_as(pa.uint8(), data).cast(kind) if name == "bool" else view_as(kind, data)


def from_zero(offsets: Any) -> Any:
    return pc.subtract(offsets, offsets[0])


def wrap_column(name: str, kind: str, offsets: memoryview, data: memoryview) -> Any:
    if not offsets:
        return wrap_numbers(kind, data)
    starts = from_zero(view_as(pa.int64(), offsets)).cast(pa.int32())
    buffers = [None, bytes_of(starts)]
    if kind == "text":
        column = pa.Array.from_buffers(pa.string(), len(starts) - 1, [*buffers, pa.py_buffer(data)])
        check_text(name, column)
        return column
    items = wrap_numbers(kind[:-2], data)
    vector = pa.list_(pa.field("element", items.type, False))
    return pa.Array.from_buffers(vector, len(starts) - 1, buffers, children=[items])


def leave_out(column: Any, present: memoryview) -> Any:
    kind, bits = column.type, wrap_numbers("bool", present).buffers()[1]
    buffers = [bits, *column.buffers()[1 : kind.num_buffers]]
    if pa.types.is_list(kind):
        return pa.Array.from_buffers(kind, len(column), buffers, children=[column.values])
    halves = column.flatten() if pa.types.is_struct(kind) else None
    return pa.Array.from_buffers(kind, len(column), buffers, children=halves)


def encode(body: bytes) -> Any:
    fields = unpack(body)
    columns, schema = [], []
    for _ in range(HEAD.unpack(next(fields))[2]):
        name, kind = str(next(fields), "utf-8"), str(next(fields), "utf-8")
        present, column = next(fields), wrap_column(name, kind, next(fields), next(fields))
        columns.append(leave_out(column, present) if present else column)
        schema.append(pa.field(name, column.type, columns[-1].null_count > 0))
    metadata = {bytes(key): bytes(next(fields)) for key in fields}
    table = pa.Table.from_arrays(columns, schema=pa.schema(schema, metadata))
    file = pa.BufferOutputStream()
    # Plain and not compressed, since codecs are optional in other readers.
    layout = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    with pq.ParquetWriter(file, table.schema, write_page_index=True, **layout) as writer:
        writer.write_table(table, ROWS_PER_GROUP)
    return file.getvalue()


def number_name(kind: Any) -> str | None:
    """Other writers let fields be null, so that is not compared."""
    if pa.types.is_struct(kind):
        found = [(field.name, number_name(field.type)) for field in kind]
        return next((x for x in PARTS if found == [("real", PARTS[x]), ("imag", PARTS[x])]), None)
    return next((name for name in (*REALS, "bool") if kind == number_type(name)), None)


def type_of(field: Any) -> str:
    kind = field.type
    if "\0" in field.name:
        raise ValueError("a column has a zero byte in its name")
    if kind in (pa.string(), pa.large_string()):
        return "text"
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    is_vector = any(test(kind) for test in tests)
    name = number_name(kind.value_type if is_vector else kind)
    if not name:
        raise ValueError(f'the column "{field.name}" has the type {kind}, which no trajectory has')
    return name + "[]" * is_vector


def refuse_nulls(name: str, values: Any, whole_values: int = 0) -> Any:
    if values.null_count != whole_values:
        raise ValueError(f'the column "{name}" has a null within a value')
    return values


def unwrap_numbers(name: str, kind: str, values: Any) -> Any:
    if len(values) == 0:
        return b""
    if kind not in PARTS:
        return bytes_of(values.cast(pa.uint8()) if kind == "bool" else values)
    halves = (refuse_nulls(name, half, values.null_count) for half in values.flatten())
    real, imag = (words(PARTS[kind], bytes_of(half)) for half in halves)
    both = real * 2
    both[0::2], both[1::2] = real, imag
    return both


def unwrap_values(name: str, kind: str, column: Any) -> list[Any]:
    """Its offsets and its items."""
    if kind == "text":
        check_text(name, column)
        column = column.cast(pa.large_string())
        _, offsets, text = column.buffers()
        starts = view_as(pa.int64(), offsets).slice(column.offset, len(column) + 1)
        first, end = starts[0].as_py(), starts[-1].as_py()
        return [bytes_of(from_zero(starts)), memoryview(text or b"")[first:end]]
    column.validate(full=True)
    if not kind.endswith("[]"):
        return [b"", unwrap_numbers(name, kind, column)]
    column = column.cast(pa.large_list(column.type.value_field))
    starts = column.offsets
    items = refuse_nulls(name, column.values[starts[0].as_py() : starts[-1].as_py()])
    return [bytes_of(from_zero(starts)), unwrap_numbers(name, kind[:-2], items)]


def unwrap_column(name: str, kind: str, column: Any) -> list[Any]:
    values = unwrap_values(name, kind, column)
    return [unwrap_numbers(name, "bool", column.is_valid()) if column.null_count else b"", *values]


def is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode("utf-8", "ignore").encode() == data


def rows_per_batch(file: Any, has_vectors: bool) -> int:
    """So many rows as have about VALUES_PER_BATCH values, going by the footer."""
    footer = file.metadata
    values = footer.num_rows * footer.num_columns
    for index in range(footer.num_row_groups if has_vectors else 0):
        # column() aborts the process for a damaged entry, where reading a row raises.
        if next(file.iter_batches(1, [index], use_threads=False), None):
            group = footer.row_group(index)
            values += sum(group.column(i).num_values for i in range(group.num_columns))
    wanted = max(VALUES_PER_BATCH, VALUES_PER_COLUMN * footer.num_columns)
    return int(min(max(wanted * footer.num_rows // max(values, 1), 1), VALUES_PER_BATCH))


def open_file(data: bytes) -> Any:
    # A damaged footer must not claim more items than the file has bytes.
    most = min(max(len(data), 1), 2**31 - 1)
    as_in_cpp = {"arrow_extensions_enabled": False} if major_version() >= 21 else {}
    return pq.ParquetFile(
        pa.BufferReader(data),
        pre_buffer=False,
        thrift_string_size_limit=most,
        thrift_container_size_limit=min(most, 1_000_000),
        page_checksum_verification=True,
        **as_in_cpp,
    )


def read_batches(data: bytes) -> Iterator[list[Any]]:
    try:
        file = open_file(data)
        footer, schema = file.metadata, file.schema_arrow
        heads = [(field.name, type_of(field)) for field in schema]
    except UnicodeDecodeError:
        raise ValueError("a column's name is not UTF-8") from None
    if not heads:
        raise ValueError("it has no columns")
    # arrow-rs has a schema's metadata only in the second place. Others may add what is not text.
    found = {**(footer.metadata or {}), **(schema.metadata or {})}
    found.pop(b"ARROW:schema", None)
    metadata = [text for pair in found.items() if all(map(is_text, pair)) for text in pair]

    def table(rows: int, columns: list[list[Any]]) -> list[Any]:
        fields = [HEAD.pack(rows, footer.num_rows, len(heads))]
        for index, (name, kind) in enumerate(heads):
            fields += [name.encode(), kind.encode(), *columns[index]]
        return pack(fields + metadata)

    total = 0
    size = rows_per_batch(file, any(kind.endswith("[]") for _, kind in heads))
    for batch in file.iter_batches(size, use_threads=False):
        batch.validate()
        columns = [unwrap_column(*head, batch.column(i)) for i, head in enumerate(heads)]
        total += batch.num_rows
        if total > footer.num_rows:
            raise ValueError("it has more rows than its footer says")
        yield table(batch.num_rows, columns)
    if total != footer.num_rows:
        raise ValueError(f"it has {total} rows, and its footer says {footer.num_rows}")
    if total == 0:
        yield table(0, [[b"", bytes(8), b""]] * len(heads))


def is_out_of_memory(error: Exception) -> bool:
    """Arrow passes some failures of its allocator on as text alone."""
    return isinstance(error, MemoryError) or "Out of memory" in str(error)


def decode(data: bytes) -> Generator[list[Any], None, None]:
    """A few bytes can claim one row of billions of items, so it gets only so much memory."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    cap = SPARE_MEMORY + MEMORY_PER_BYTE * len(data)
    with contextlib.suppress(FileNotFoundError), open("/proc/self/statm", "rb") as sizes:
        cap += int(sizes.read().split()[0]) * resource.getpagesize()
    is_capped = limits[0] == resource.RLIM_INFINITY or cap < limits[0]
    try:
        resource.setrlimit(resource.RLIMIT_AS, (cap, limits[1]) if is_capped else limits)
        yield from read_batches(data)
    except Exception as error:
        if is_capped and is_out_of_memory(error):
            cause = "its rows need far more memory than a file of its size may take"
            raise Refusal(ERR_LIMIT, cause) from None
        raise
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def send(kind: int, pieces: list[Any], status: int = 0) -> None:
    size = sum(memoryview(piece).nbytes for piece in pieces)
    with open(SOCKET, "wb", closefd=False) as socket:
        socket.writelines([HEAD.pack(kind, status, size), *pieces])


def refuse(error: Exception, status: int) -> None:
    """Arrow's messages quote bytes of the file, and may have several lines."""
    cause = str(error)
    if isinstance(error, Refusal):
        status, cause = error.args
    elif is_out_of_memory(error):
        status, cause = ERR_MEMORY, "out of memory"
    line = cause.strip().partition("\n")[0].encode("utf-8", "replace")[:399]
    send(FAILURE, [bytes(x if 32 <= x < 127 else ord("?") for x in line)], status)


def serve() -> None:
    batches = decode(b"")
    with open(SOCKET, "rb", closefd=False) as socket:
        while head := socket.read(HEAD.size):
            kind, _, size = HEAD.unpack(head)
            if kind != NEXT:
                batches.close()
            body = socket.read(size)
            if len(body) < size:
                return
            # A library that loops would not see the socket close.
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                if kind == DECODE:
                    batches = decode(body)
                answer = [encode(body)] if kind == ENCODE else next(batches, [])
            except Exception as error:
                refuse(error, ERR_ARGUMENT if kind == ENCODE else ERR_CORRUPT)
            else:
                send(FILE_BYTES if kind == ENCODE else ROWS if answer else END, answer)
            body, answer = b"", []


def major_version() -> int:
    return int(pa.__version__.partition(".")[0])


def import_pyarrow() -> None:
    """NumPy is kept out if possible: it is slow to import, and a new pyarrow refuses an old one."""
    global pa, pq, pc
    unwanted = ["pandas"] if os.environ.get("TNIO_WITH_NUMPY") else ["pandas", "numpy"]
    sys.modules.update(dict.fromkeys(unwanted))  # type: ignore[arg-type]
    os.environ.update(ARROW_DEFAULT_MEMORY_POOL="system", OPENBLAS_NUM_THREADS="1")
    try:
        pa, pq, pc = (importlib.import_module(f"pyarrow{x}") for x in ("", ".parquet", ".compute"))
    except ImportError as error:
        if "numpy" in unwanted and error.name != "pyarrow":
            os.environ["TNIO_WITH_NUMPY"] = "1"
            os.execv(sys.executable, [sys.executable, *sys.argv])
        raise
    if major_version() < OLDEST_PYARROW:
        raise ImportError(f"it has {pa.__version__}, and must upgrade to {OLDEST_PYARROW} or later")


def rehearse() -> None:
    """Finds a broken pyarrow now. It also imports all that is needed, so that an upgrade may
    replace the files while the job runs."""
    fields = [HEAD.pack(2, 2, 4)]
    for kind, size in (b"text", 1), (b"bool[]", 1), (b"c64[]", 8):
        fields += [kind, kind, b"\1\0", struct.pack("3q", 0, 1, 1), bytes(size)]
    table = b"".join(pack([*fields, b"x", b"f64", b"", b"", bytes(16)]))
    if [b"".join(batch) for batch in decode(encode(table).to_pybytes())] != [table]:
        raise RuntimeError(f"pyarrow {pa.__version__} does not read back what it wrote")


def detach() -> None:
    """The program's files would stay locked, and its pipes open."""
    with contextlib.suppress(FileNotFoundError):
        os.closerange(SOCKET + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    if os.fork():
        os._exit(0)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGPROF})
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main() -> None:
    try:
        if sys.argv[1] != PROTOCOL:
            raise RuntimeError(f"{__file__} belongs to another release of tnio")
        detach()
        sys.path[:] = sys.argv[2:] or sys.path
        import_pyarrow()
        rehearse()
    except Exception as error:
        refuse(error, ERR_PLUGIN)
    else:
        send(READY, [])
        serve()


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)
