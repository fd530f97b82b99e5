"""Files through decode and encode of both plugins, which must agree. pyarrow is the judge."""

import base64
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.command import SANITIZED
from tests.support.paths import BUILD, DATA, ROOT


def complex_of(part):
    return pa.struct([pa.field("real", part, False), pa.field("imag", part, False)])


def vector_of(item):
    return pa.list_(pa.field("element", item, False))


PAIRS = [{"real": 0.5, "imag": -1.0}, {"real": 2.0, "imag": 3.0}, {"real": -0.0, "imag": 4.0}]
NUMBERS = {
    "f32": (pa.float32(), [0.5, -2.0, 3.0]),
    "f64": (pa.float64(), [0.1, -2.0, 1e300]),
    "c64": (complex_of(pa.float32()), PAIRS),
    "c128": (complex_of(pa.float64()), PAIRS),
    "i32": (pa.int32(), [1, -(2**31), 3]),
    "i64": (pa.int64(), [1, -(2**63), 3]),
    "u64": (pa.uint64(), [1, 2**64 - 1, 3]),
    "bool": (pa.bool_(), [True, False, True]),
}
COLUMNS = NUMBERS | {"text": (pa.string(), ["", "ψ\0\n", "last"])}
for name, (kind, values) in NUMBERS.items():
    COLUMNS[f"{name}[]"] = (vector_of(kind), [values[1:], [], 3 * values])
    COLUMNS[f"empty {name}[]"] = (vector_of(kind), [[], [], []])
SCHEMA = pa.schema(pa.field(name, kind, False) for name, (kind, _) in COLUMNS.items())
EVERY_TYPE = pa.table({name: values for name, (_, values) in COLUMNS.items()}, SCHEMA)
WITH_GAPS = pa.table(
    {name: pa.array([None, *values, None], kind) for name, (kind, values) in COLUMNS.items()}
)

pytestmark = pytest.mark.usefixtures("tnio")


def written(table, **options):
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue().to_pybytes()


def decode(build, files, *options):
    """The outcome for each file, from one process."""
    for number, file in enumerate(files):
        Path(str(number)).write_bytes(file)
    with open("outcomes", "w") as outcomes:
        child = subprocess.Popen(
            [build / "tests/bin/decode_parts", *options, *map(str, range(len(files)))],
            stdout=outcomes,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (120, 120)),
        )
    _, status, usage = os.wait4(child.pid, 0)
    lines = Path("outcomes").read_text().splitlines()
    assert status == 0 and len(lines) == len(files)
    # A child starts with its parent's mark.
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert SANITIZED or usage.ru_maxrss <= max(own, 256 << 10)
    return lines


def copies_of(number):
    paths = sorted(Path().glob(f"{number}.*"), key=lambda path: int(path.suffix[1:]))
    return [pq.ParquetFile(path, page_checksum_verification=True).read() for path in paths]


def test_every_type_comes_back(backend):
    habits = [{}, {"row_group_size": 2, "store_schema": False, "use_compliant_nested_type": False}]
    cases = [(EVERY_TYPE[:rows], options) for rows in (0, 1, 3) for options in habits]
    lines = decode(backend, [written(table, **options) for table, options in cases], "--copy")
    for number, (table, _) in enumerate(cases):
        assert lines[number] == f"rows {len(table)}"
        assert pa.concat_tables(copies_of(number)).equals(table)


def test_a_value_of_every_type_may_be_missing(backend):
    tables = [WITH_GAPS, WITH_GAPS[:1], WITH_GAPS[2:]]
    assert decode(backend, list(map(written, tables)), "--copy") == ["rows 5", "rows 1", "rows 3"]
    for number, table in enumerate(tables):
        assert pa.concat_tables(copies_of(number)).equals(table)


@pytest.mark.parametrize("table", [EVERY_TYPE, WITH_GAPS], ids=["whole", "gaps"])
def test_one_version_of_arrow_gives_the_same_bytes_in_both(bare_build, use_pyarrow, table):
    use_pyarrow("TNIO_PYARROW")
    table = table.replace_schema_metadata({"state": "ψ"})
    decode(BUILD, [written(table)], "--copy")
    compiled = Path("0.0").read_bytes()
    Path("0.0").unlink()
    decode(bare_build, [written(table)], "--copy")
    assert Path("0.0").read_bytes() == compiled


def test_the_bits_of_a_nan_are_kept(backend):
    bits = np.array([0x7F800001, 0xFFC12345, 0x80000000], "u4")
    pairs = pa.StructArray.from_arrays([bits.view("f4"), bits[::-1].view("f4")], ["real", "imag"])
    decode(backend, [written({"z": pairs}, use_dictionary=False)], "--copy")
    real, imag = (x.to_numpy().view("u4") for x in copies_of(0)[0]["z"].chunk(0).flatten())
    assert real.tolist() == imag.tolist()[::-1] == bits.tolist()


def test_other_writers_kinds_of_list_and_text(backend):
    vectors = [[1.0, 2.0], [3.0, 4.0]]
    columns = {
        "nullable": (vectors, None),
        "large": (vectors, pa.large_list(pa.float64())),
        "fixed": (vectors, pa.list_(pa.float64(), 2)),
        "text": (["a", "bc"], pa.large_string()),
        "complex": (PAIRS[:2], None),
    }
    table = pa.table({name: pa.array(*column) for name, column in columns.items()})
    assert decode(backend, [written(table)], "--copy") == ["rows 2"]
    assert copies_of(0)[0].to_pylist() == table.to_pylist()


def test_the_parts_of_qslib_and_of_the_first_release(backend):
    paths = [*DATA.glob("qslib/**/*.parquet"), *ROOT.glob("tests/frozen/0.1/**/*.parquet")]
    assert len(paths) == 4
    decode(backend, [path.read_bytes() for path in paths], "--copy")
    for number, path in enumerate(paths):
        (copy,), original = copies_of(number), pq.ParquetFile(path).read()
        stored = base64.b64decode(pq.read_metadata(path).metadata[b"ARROW:schema"])
        metadata = pa.ipc.read_schema(pa.py_buffer(stored)).metadata
        assert copy.equals(original) and metadata and copy.schema.metadata == metadata


def test_long_vectors_come_in_batches_of_few_rows(backend):
    rows, length = 300, 4000
    offsets = np.arange(rows + 1, dtype="i4") * length
    table = pa.table({"x": pa.ListArray.from_arrays(offsets, np.arange(rows * length) % 3 == 0)})
    assert decode(backend, [written(table)], "--copy") == [f"rows {rows}"]
    batches = copies_of(0)
    assert max(map(len, batches)) * length <= 1 << 18
    assert pa.concat_tables(batches).cast(table.schema).equals(table)


def test_refusals(backend):
    not_utf8 = pa.array([b"\xff"]).view(pa.string())
    null, other = 'the column "x" has a null within', 'the column "x" has the type '
    cases = [
        (pa.array([[1.0, None]]), null),
        (pa.array([[PAIRS[0], None], None]), null),
        (pa.array([None, {"real": 1.0, "imag": None}, PAIRS[0]]), null),
        (pa.array([{"real": 1.0, "imag": None}, PAIRS[0]]), null),
        (pa.array([[PAIRS[0], {"real": None, "imag": 1.0}]]), null),
        (not_utf8, 'the column "x" has text that is not UTF-8'),
        (pa.array([b"a"]), other + "binary"),
        (pa.array([["a"]]), other + "list"),
        (pa.array([[[1.0]]]), other + "list"),
        (pa.array([{"re": 1.0, "im": 2.0}]), other + "struct"),
        (pa.array([{"real": 1, "imag": 2}]), other + "struct"),
        (pa.array(["a"]).dictionary_encode(), other + "dictionary"),
    ]
    files = [written({"x": column}) for column, _ in cases]
    files += [written({"name": [1]}, store_schema=False).replace(b"name", b"\xffame")]
    files += [written({"a\0b": [1]}), written({})]
    causes = [cause for _, cause in cases]
    causes += ["a column's name is not UTF-8", "a column has a zero byte", "it has no columns"]
    for line, cause in zip(decode(backend, files), causes, strict=True):
        assert line.startswith(f"corrupt {cause}")


def damaged(content):
    """At each place: a changed byte, and Thrift's text of the largest i32 and of a huge i64."""
    length = int.from_bytes(content[-8:-4], "little")
    footer = len(content) - 8 - length
    for at in range(4, len(content) - 8):
        yield content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for number in (b"\xfe\xff\xff\xff\x0f", b"\xfe" + b"\xff" * 7 + b"\x7f"):
            size = length + (len(number) - 1) * (at >= footer)
            yield (
                content[:at] + number + content[at + 1 : -8] + size.to_bytes(4, "little") + b"PAR1"
            )


@pytest.mark.parametrize("writer", ["tnio", "pyarrow"])
def test_both_refuse_the_same_damage_in_little_memory(bare_build, use_pyarrow, writer):
    use_pyarrow("TNIO_PYARROW")
    content = written(WITH_GAPS[:3].select(["u64", "text", "c64[]"]), store_schema=False)
    if writer == "tnio":
        decode(BUILD, [written(EVERY_TYPE.select(["f64", "bool[]"]))], "--copy")
        content = Path("0.0").read_bytes()
    files = [content, *damaged(content)]
    lines, others = decode(BUILD, files), decode(bare_build, files)
    assert {line for line in lines if not line.startswith(("corrupt ", "limit "))} == {"rows 3"}
    assert lines[0] == "rows 3" and sum(line != lines[0] for line in lines) > len(lines) / 4
    assert [line.split()[0] for line in others] == [line.split()[0] for line in lines]


def test_a_small_file_of_huge_rows_meets_the_cap(backend):
    count = 1 << 25
    vector = pa.ListArray.from_arrays([0, count], np.zeros(count))
    text = pa.DictionaryArray.from_arrays(np.zeros(4000, "i4"), ["x" * 500_000])
    files = [written({"x": column}, store_schema=False) for column in (vector, text)]
    assert all(len(file) < 100_000 for file in files)
    *refused, last = decode(backend, [*files, written(EVERY_TYPE)])
    assert all(line.startswith("limit its rows need far more memory") for line in refused)
    assert last == "rows 3"
