"""Each type of column through decode and encode, with pyarrow as the judge."""

import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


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


@pytest.fixture
def copy(build):
    def copy(table, **options):
        pq.write_table(table, "part", **options)
        outcome = subprocess.check_output([build / "tests/bin/decode_parts", "--copy", "part"])
        batches = sorted(Path().glob("part.*"), key=lambda path: int(path.suffix[1:]))
        return outcome.decode().strip(), [pq.ParquetFile(path).read() for path in batches]

    return copy


@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.parametrize("options", [{}, {"row_group_size": 2, "store_schema": False}])
def test_every_type_comes_back(copy, rows, options):
    outcome, batches = copy(EVERY_TYPE[:rows], **options)
    assert outcome == f"rows {rows}"
    assert pa.concat_tables(batches).equals(EVERY_TYPE[:rows])
