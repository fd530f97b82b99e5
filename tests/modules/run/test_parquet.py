"""Parts as pyarrow reads them, and foreign or damaged ones as tnio does."""

import base64
import json
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.modules.run.sample_run import make_run, make_sample

PART = Path("run/trajectory/part-000001.parquet")
MANIFEST = Path("run/trajectory/manifest.json")
ROWS = {"step": pa.array([7, 2**64 - 1], pa.uint64()), "energy": [0.5, 0.5], "done": [False, True]}


@pytest.fixture(scope="module")
def samples():
    return {}


@pytest.fixture(autouse=True)
def sample(tnio, backend, data, samples, tmp_path_factory):
    tnio.binary = backend / "bin/tnio"
    if backend not in samples:
        make_sample(tnio, backend, data)
        samples[backend] = shutil.copytree(".", tmp_path_factory.mktemp("sample") / "files")
    shutil.copytree(samples[backend], ".", dirs_exist_ok=True)


def replace_part(tnio, content, rows=2):
    """Puts these bytes in a part's place, with their true checksum, so that they are decoded."""
    Path("new").mkdir()
    Path("new/part").write_bytes(content)
    tnio("run", "bind", "new", "chain.yaml")
    (entry,) = json.loads(Path("new/manifest.json").read_text())["entries"]
    manifest = json.loads(MANIFEST.read_text())
    manifest["parts"][1] = entry | {"path": PART.name, "rows": rows}
    MANIFEST.write_text(json.dumps(manifest))
    PART.write_bytes(content)


def foreign(columns, metadata=None, **options):
    file = pa.BufferOutputStream()
    table = pa.table(columns, metadata=metadata or pq.read_schema(PART).metadata)
    pq.write_table(table, file, **options)
    return file.getvalue().to_pybytes()


def test_pyarrow_reads_the_parts():
    table = pq.read_table(sorted(PART.parent.glob("*.parquet")), page_checksum_verification=True)
    types = {"step": pa.uint64(), "energy": pa.float64(), "done": pa.bool_()}
    assert table.schema == pa.schema(pa.field(*column, nullable=False) for column in types.items())
    first, second = table.to_pylist()
    assert math.isnan(first.pop("energy")) and first == {"step": 1, "done": False}
    assert second == {"step": 2, "energy": -0.1, "done": True}


def test_the_metadata_is_in_the_footer_and_in_the_arrow_schema(tnio):
    expected = {b"tnio_config_checksum": tnio("run", "config", "chain.yaml").strip().encode()}
    keys = pq.read_metadata(PART).metadata
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(keys.pop(b"ARROW:schema"))))
    assert keys == schema.metadata == expected


def test_another_process_writes_the_same_bytes(backend):
    make_run(backend, "again", check=True, env=os.environ | {"MALLOC_PERTURB_": "165"})
    for path in [*PART.parent.glob("*.parquet"), MANIFEST]:
        assert path.read_bytes() == Path("again/trajectory", path.name).read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zstd", "data_page_version": "2.0", "row_group_size": 1},
        {"compression": "gzip", "use_dictionary": False, "use_byte_stream_split": ["energy"]},
    ],
)
def test_the_habits_of_other_writers_give_the_same_rows(tnio, options):
    metadata = pq.read_schema(PART).metadata | {b"not text": b"\xff\xfe", b"zero": b"\0"}
    replace_part(tnio, foreign(ROWS, metadata, **options))
    columns = json.loads(tnio("run", "rows", "--json", "run"))["columns"]
    assert columns["step"] == [1, 7, 2**64 - 1]
    assert columns["energy"][1:] == [0.5, 0.5] and columns["done"] == [False, False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"energy": ["a", "b"]}, "its columns are not"),
        ({"energy": [[0.5], []]}, "its columns are not"),
        ({"step": pa.array([1, 2], pa.uint32())}, 'the column "step" has the type uint32'),
        ({"step": pa.array([1, 2], pa.timestamp("us"))}, "has the type timestamp"),
        ({"step": [1, 2]}, 'its columns are not "step:u64, energy:f64, done:bool"'),
        ({"more": [1, 2]}, "its columns are not"),
        ({"\x1b[2J": [b"a", b"b"]}, 'the column "?[2J"'),
    ],
)
def test_foreign_columns_are_refused(tnio, backend, build, change, cause):
    replace_part(tnio, foreign(ROWS | change))
    # The commands share their use of the plugin, and each start of Python takes a while.
    others = [["run", "rows"], ["run", "recover"]] if backend == build else []
    for command in (["verify"], *others):
        message = tnio.refuses(*command, PART.parent)
        assert f"{PART}: " in message and cause in message


def test_a_null_is_a_missing_value_but_not_in_the_first_form(tnio):
    replace_part(tnio, foreign(ROWS | {"done": [None, True]}))
    assert json.loads(tnio("run", "rows", "--json", "run"))["columns"]["done"] == [
        False,
        None,
        True,
    ]
    MANIFEST.write_text(MANIFEST.read_text().replace("dataset-v2", "dataset-v1"))
    assert f'{PART}: the column "done" has a null' in tnio.refuses("verify", PART.parent)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "size is 0 bytes"),
        (b"step,energy,done\n2,-0.1,1\n", "not a parquet file"),
        (b"PAR1\xff\xff\xff\xffPAR1", "smaller than the size reported"),
    ],
)
def test_other_files_are_refused(tnio, content, cause):
    replace_part(tnio, content)
    message = tnio.refuses("verify", PART.parent)
    assert f"{PART}: " in message and cause in message


def test_a_small_file_of_many_rows_meets_the_limit(tnio):
    count = 1 << 20
    columns = {
        "step": np.zeros(count, "u8"),
        "energy": np.zeros(count),
        "done": np.ones(count, "?"),
    }
    content = foreign(columns)
    assert len(content) < 20_000
    replace_part(tnio, content, count)
    assert f"{count + 1} rows" in tnio("verify", PART.parent)
    Path("small.yaml").write_text("limits: {max_expanded_bytes: 16777216}\n")
    for command in (["verify"], ["run", "rows"]):
        message = tnio.refuses(*command, PART.parent, env={"TNIO_CONFIG": "small.yaml"})
        assert f"{PART}: its rows are past the limit max_expanded_bytes" in message
