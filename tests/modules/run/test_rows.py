"""Rows as Python appends and reads them, and as `tnio run rows` prints them."""

import csv
import io
import json
import os
import pty
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tnio as package
from tests.frozen.test_stored_runs import FILES, row
from tests.system.docs.pages import snippets
from tests.system.docs.test_fragments import compile_program

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("tnio")]

CONFIG = {
    "schema_version": "tnio-config-v1",
    "run_id": "test",
    "conventions": {"basis": "z"},
    "model": {"kind": "free", "num_sites": 2},
    "solver": {"backend": "none", "dtype": "f64"},
}
STATE = np.eye(2)


def write(*rows, path="run", columns=None):
    with package.Run(path, CONFIG, columns=columns) as run:
        for values in rows:
            run.append(**values)
        run.finish()


def plain(cell):
    """As read_trajectory gives it."""
    if isinstance(cell, np.ndarray | list):
        return [plain(item) for item in cell]
    if isinstance(cell, dict):
        return complex(cell["real"], cell["imag"])
    return cell if cell == cell else None


def read(path="run"):
    """What all three readers agree on."""
    lists = package.read_trajectory(path)
    table = package.read_table(path)
    table.validate(full=True)
    for other in table.to_pydict(), package.read_columns(path):
        assert list(other) == list(lists)
        assert {name: plain(cells) for name, cells in other.items()} == lists
    return lists


def test_columns_come_from_the_rows_of_each_job():
    with package.Run("run", CONFIG) as run:
        run.save(STATE, 0)
    with package.Run("run", CONFIG) as run:
        run.append(sweep=1, E=0, Sz=[1, 0], note="start")
        run.append(sweep=2, E=-1.5, Sz=np.arange(6.0)[::2], note=None)
        run.save(STATE, 2)
    with package.Run("run", CONFIG) as run:
        run.save(STATE, 3)
        run.append(**{"⟨a, b⟩: c.d": np.float32(0.5), "Sz": np.array([1j]), "E": 2j, "sweep": 4})
        run.finish()
    assert read() == {
        "sweep": [1, 2, 4],
        "E": [0, -1.5, 2j],
        "Sz": [[1, 0], [0, 2, 4], [1j]],
        "note": ["start", None, None],
        "⟨a, b⟩: c.d": [None, None, 0.5],
    }
    arrays = package.read_columns("run")
    assert [array.dtype for array in arrays.values()] == ["i8", "c16", "O", "O", "f4"]


@pytest.mark.parametrize("seed", range(4))
def test_any_mixture_of_numbers_comes_back(seed):
    generator = random.Random(seed)
    kinds = [bool, np.int8, int, np.uint64, np.float16, np.float32, float, np.complex64, complex]
    kinds = generator.sample(kinds, 2 + seed)

    def number():
        kind = generator.choice(kinds)
        return kind(generator.randrange(9) + (0.5j if kind in (complex, np.complex64) else 0))

    rows = [{"i": 0, "x": number(), "v": [number()]}]
    for i in range(1, 20):
        x, v = number(), np.array([number()] * generator.randrange(3))
        rows.append({"i": i, "x": generator.choice([x, None]), "v": generator.choice([v, None])})
    write(*rows)
    assert read() == {name: [plain(each[name]) for each in rows] for name in rows[0]}
    assert len(list(Path("run/trajectory").glob("*.parquet"))) == 1


def test_gaps_stay_where_they_are_as_later_parts_widen_their_columns():
    cells = [True, 2, np.float32(0.5), np.complex64(1j), 0.25j]
    with package.Run("run", CONFIG) as run:
        for step, cell in enumerate(cells):
            run.append(t="a")
            run.append(x=cell, v=[cell])
            run.save(STATE, step)
    assert read() == {
        "t": ["a", None] * 5,
        "x": [item for cell in cells for item in (None, cell)],
        "v": [item for cell in cells for item in (None, [cell])],
    }


def test_pyarrow_alone_finds_a_declared_column_that_starts_late():
    with package.Run("run", CONFIG, columns={"t": "i64", "S": "f64[]"}) as run:
        for step, (t, profile) in enumerate([(0, None), (None, [0.5]), (2, [])]):
            run.append(t=t, S=profile)
            run.save(STATE, step)
    table = pq.read_table(sorted(Path("run/trajectory").glob("*.parquet")))
    assert table.to_pydict() == read() == {"t": [0, None, 2], "S": [None, [0.5], []]}


@pytest.mark.parametrize("other", [0.5, 0.5j, -1])
def test_no_reader_rounds_an_integer_to_suit_its_column(other):
    cells = [2**53 + 1, None, 2**64 - 1, other, None]
    vectors = [None if cell is None else [cell] for cell in cells]
    write(*({"i": 0, "x": x, "v": v} for x, v in zip(cells, vectors, strict=True)))
    assert read() == {"i": [0] * 5, "x": cells, "v": vectors}


def test_a_run_has_an_empty_table_before_its_first_row(tnio):
    with package.Run("run", CONFIG) as run:
        assert read() == {}
        run.save(STATE, 1)
    assert read() == {} and tnio.run("run", "rows", "run", check=True).stdout == b""
    # As a kill leaves it.
    Path("run/trajectory").mkdir()
    assert read() == {}
    Path("run/trajectory/part-000000.parquet").touch()
    with pytest.raises(package.MissingFileError, match="manifest.json"):
        package.read_table("run")


def test_the_table_of_a_trajectory_from_qslib(data):
    (part, *_) = sorted(data.glob("qslib/**/*.parquet"))
    assert len(read(part.parent)["energy"]) > 0


@pytest.mark.parametrize(
    ("first", "cells", "version"),
    [([1], [[None]], "v2"), (1j, [{"real": 1.0, "imag": None}], "v2"), (1, [None], "v1")],
)
def test_the_table_refuses_the_nulls_that_the_library_does(tnio, first, cells, version):
    write({"x": first})
    part, path = Path("run/trajectory/part-000000.parquet"), Path("run/trajectory/manifest.json")
    column = pa.array(cells, package.read_table("run")["x"].type)
    Path("new").mkdir()
    pq.write_table(pa.table({"x": column}, metadata=pq.read_schema(part).metadata), "new/part")
    tnio("run", "bind", "new", FILES / "config.yaml")
    (entry,) = json.loads(Path("new/manifest.json").read_text())["entries"]
    manifest = json.loads(path.read_text().replace("dataset-v2", f"dataset-{version}"))
    path.write_text(json.dumps(manifest | {"parts": [entry | {"path": part.name, "rows": 1}]}))
    shutil.copy("new/part", part)
    for reader in package.read_trajectory, package.read_table:
        with pytest.raises(package.CorruptError, match='the column "x" has a null'):
            reader("run")


def test_large_integers_stay_exact():
    write({"a": 1, "b": -1, "c": 2**62 + 1}, {"a": 2**64 - 1, "b": 2**63})
    assert read() == {"a": [1, 2**64 - 1], "b": [-1, 2**63], "c": [2**62 + 1, None]}
    assert package.read_table("run")["a"].type == pa.uint64()


def test_negative_numbers_beside_small_unsigned_ones_are_plain_integers():
    with package.Run("run", CONFIG) as run:
        for step, cell in enumerate([-1, np.uint64(3)]):
            run.append(n=cell)
            run.save(STATE, step)
    assert package.read_table("run").equals(pa.table({"n": [-1, 3]}))


def test_an_array_is_several_rows_of_a_declared_column():
    columns = {"a,b": "c64", "t": "text", "v": "f32[]"}
    write(
        {"a,b": [1, 2j], "t": np.array(["x", "y"]), "v": np.eye(2)},
        {"a,b": [3, 4], "t": ["", "z"], "v": [[1], []]},
        {"a,b": 5, "t": "one", "v": np.array([1 + 0j]), "more": [7]},
        {"a,b": None, "t": "", "v": []},
        columns=columns,
    )
    assert read() == {
        "a,b": [1, 2j, 3, 4, 5, None],
        "t": ["x", "y", "", "z", "one", ""],
        "v": [[1, 0], [0, 1], [1], [], [1], []],
        "more": [None, None, None, None, [7], None],
    }


def test_a_mistake_in_a_row_loses_no_other():
    with package.Run("run", CONFIG) as run:
        run.append(E=1.0, Sz=[1.0], note="a")
        for mistake, cause in [
            ({"E": "x"}, "holds f64, and cannot take this text"),
            ({"E": [1.0]}, "cannot take this f64"),
            ({"Sz": 1}, "cannot take this i64"),
            ({"Sz": np.eye(2)}, r"shape \(2, 2\): give its ravel"),
            ({"Sz": [[1], [1, 2]]}, "the column Sz"),
            ({"Sz": [1, None]}, "the column Sz"),
            ({"Sz": [2**53 + 1, 0.5]}, "fit one type exactly"),
            ({"Sz": [2**63 + 1, -1]}, "fit one type exactly"),
            ({"E": 2**64}, "64 bits"),
            ({"E": {"a": 1}}, "the column E"),
            ({"note": b"a"}, "the column note"),
            ({"note": "a\0b"}, "NUL"),
            ({"note": "\udcff"}, "surrogate"),
            ({"a\0": 1}, "NUL"),
            ({" ": 1}, "blank"),
            ({"E": None, "new": None}, "at least one column"),
        ]:
            with pytest.raises(package.ArgumentError, match=cause):
                run.append(**{"new": 1} | mistake)
        run.append(E=2.0, Sz=[2.0], note="b")
        run.finish()
    assert read() == {"E": [1, 2], "Sz": [[1], [2]], "note": ["a", "b"]}


def test_a_job_without_rows_rewinds_them_and_their_columns():
    with package.Run("run", CONFIG) as run:
        run.append(E=1)
        run.save(STATE, 1)
        run.append(E=2j, typo=1)
        run.finish()
    Path("run/trajectory/COMPLETE").unlink()
    manifest = Path("run/trajectory/manifest.json")
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    with pytest.warns(package.Note, match="are now in superseded"):
        run = package.Run("run", CONFIG)
    with run:
        run.save(STATE, 2)
    assert package.read_table("run").equals(pa.table({"E": [1]}))


def test_a_run_without_rows_finishes_without_pyarrow(tnio):
    program = f"""import sys, tnio
with tnio.Run("run", {CONFIG}) as run:
    run.save({{"x": 1}}, 1)
    run.finish()
assert "pyarrow" not in sys.modules and "libarrow" not in open("/proc/self/maps").read()"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert read() == {} and tnio("run", "rows", "--csv", "run") == ""
    assert "complete trajectory of 0 rows" in tnio("verify", "run")


def test_a_lost_trajectory_leaves_the_state_but_takes_no_rows():
    with package.Run("run", CONFIG) as run:
        run.append(E=1)
        run.save(STATE, 1)
    shutil.rmtree("run/trajectory")
    with pytest.raises(package.MissingFileError, match="trajectory"):
        package.read_table("run")
    with pytest.warns(package.Note, match="rows are missing"):
        run = package.Run("run", CONFIG)
    with run, pytest.raises(package.CorruptError, match="rows are missing"):
        assert run.progress["step"] == 1
        run.append(E=2)


def test_a_run_of_the_first_release_gains_columns_and_pages(tnio):
    shutil.copytree(FILES / "run", "run")
    before = Path("run/trajectory/manifest.json").read_bytes()
    with package.Run("run", FILES / "config.yaml") as run:
        run.finish()
    assert Path("run/trajectory/manifest.json").read_bytes() == before
    with package.Run("run", FILES / "config.yaml") as run:
        for step in range(3, 19):
            run.append(**row(step), Sz=[0.5] * step)
            run.save(STATE, step)
        run.finish()
    rows = read()
    assert rows.pop("Sz") == [None, None] + [[0.5] * step for step in range(3, 19)]
    assert rows == {name: [row(step)[name] for step in range(1, 19)] for name in row(1)}
    assert "18 rows in 18 parts" in tnio("verify", "run")


def test_lost_rows_stay_on_record_whatever_the_path(tnio):
    path = os.fsdecode(b"r\xffn")
    with package.Run(path, CONFIG) as run:
        for step in range(4):
            run.append(E=step)
            run.append(E=step + 10)
            run.save(STATE, step)
    Path(path, "trajectory/part-000001.parquet").write_bytes(b"PAR1")
    for reader in package.read_trajectory, package.read_table:
        with pytest.raises(package.CorruptError, match="set-aside.*part-000001"):
            reader(path)
    assert "rows 2 to 3 are lost with part-000001.parquet" in tnio("run", "set-aside", path)
    Path(path, "trajectory/part-000002.parquet").unlink()
    lost = [{"path": f"part-00000{i}.parquet", "first_row": 2 * i, "rows": 2} for i in (1, 2)]
    assert package.set_aside(path) == lost
    with package.Run(path, CONFIG) as run:
        run.finish()
    with pytest.warns(package.Note, match="rows 2 to 5"):
        assert read(path) == {"E": [0, 10, 3, 13]}
    with pytest.raises(package.LossyError, match="rows 2 to 5"):
        package.read_table(path, strict=True)
    done = tnio.run("verify", path)
    assert b"4 rows in 4 parts (4 rows lost)" in done.stdout and b"rows 2 to 5" in done.stderr
    assert json.loads(tnio("run", "rows", "--json", path))["lost"] == lost
    assert "rows 2 to 5" in tnio.refuses("run", "rows", "--csv", "--strict", path)
    assert Path(path, "trajectory/damaged/1-part-000001.parquet").read_bytes() == b"PAR1"
    parts = [pq.read_table(pa.py_buffer(x.read_bytes())) for x in Path(path).glob("*/*.parquet")]
    assert sum(map(len, parts)) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"i64"', '"f64"', "its columns are not"), ('"rows": 1', '"rows": 2', "it has 1 rows")],
)
def test_the_table_must_agree_with_its_manifest(old, new, cause):
    write({"E": 1})
    manifest = Path("run/trajectory/manifest.json")
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(package.CorruptError, match=f"part-000000.parquet: {cause}"):
        package.read_table("run")


TEXTS = ["a,b", 'say "x"', "two\r\nlines\t", "", " é ", "007", "=1+1", " @x", "-1", "+", "'q"]


def test_csv_keeps_text_and_every_digit(tnio):
    numbers = [-0.1 * 10.0 ** (29 * i - 150) for i in range(len(TEXTS))]
    write(*({"=n": x, 'a,"b': text} for x, text in zip(numbers, TEXTS, strict=True)))
    head, *lines = csv.reader(io.StringIO(tnio("run", "rows", "--csv", "run"), newline=""))
    assert head == ["'=n", 'a,"b']
    assert [float(number) for number, _ in lines] == numbers
    assert [text for _, text in lines] == TEXTS[:6] + ["'" + text for text in TEXTS[6:]]


def test_no_control_character_reaches_a_terminal(tnio):
    write({"\x1b[2J": "a\rb\x9b\x1b]0;x\x07"})
    ours, theirs = pty.openpty()
    for flags in [], ["--csv"]:
        tnio.run("run", "rows", *flags, "run", stdout=theirs, check=True)
        shown = b""
        while shown.count(b"\n") < 2:
            shown += os.read(ours, 1000)
        assert shown.decode().removeprefix("# ").splitlines() == [
            r"\x1b[2J",
            r'"a\x0db\xc2\x9b\x1b]0;x\x07"',
        ]
    os.close(ours)
    os.close(theirs)


def test_complex_numbers_and_vectors_are_fields(tnio):
    write({"z": complex(-1, -np.inf), "v": [1, 2]}, {"z": 0.5j, "v": [3], "a b": "#c d"})
    assert tnio("run", "rows", "--csv", "run").splitlines() == [
        'z.real,z.imag,v[0],v[1],"a b"',
        "-1.0,-inf,1,2,",
        '0.0,0.5,3,,"#c d"',
    ]
    text = tnio("run", "rows", "run")
    assert text.startswith('# z v[0] v[1] "a b"\n')
    numbers = np.loadtxt(io.StringIO(text), complex, usecols=range(3), quotechar='"')
    np.testing.assert_array_equal(numbers, [[complex(-1, -np.inf), 1, 2], [0.5j, 3, np.nan]])
    assert np.loadtxt(io.StringIO(text), str, usecols=3, skiprows=1, quotechar='"')[1] == "#c d"
    found = json.loads(tnio("run", "rows", "--json", "run"))
    assert found["types"] == {"z": "c128", "v": "i64[]", "a b": "text"}
    assert [cells[1] for cells in found["columns"].values()] == [[0, 0.5], [3], "#c d"]


def test_the_pages_fragment_of_c(root, build):
    [fragment] = snippets("trajectories", "c")
    body = f"""tnio_error *err = NULL; tnio_value *config, *progress; tnio_run *run;
        tnio_document *state; tnio_options *options = NULL;
        uint64_t sweep = 3; double profile[] = {{0.5, -0.5}}; int64_t num_sites = 2;
        tnio_record_load(ctx, "{FILES}/config.yaml", &config, &err);
        tnio_run_open(ctx, "run", config, NULL, &run, &progress, &state, &err);
        {fragment} tnio_trajectory_finish(rows, &err); error = err;"""
    subprocess.run(compile_program(root, build, "run", body), check=True)
    assert read() == {"sweep": [3], "Sz": [[0.5, -0.5]], "note": ["warm-up"]}


def test_a_long_manifest_of_the_first_release_becomes_pages(tnio):
    with package.Run("run", CONFIG) as run:
        for step in range(35):
            run.append(n=step)
            run.save(STATE, step)
    path = Path("run/trajectory/manifest.json")
    manifest = json.loads(path.read_text()) | {"schema_version": "tnio-parquet-dataset-v1"}
    earlier = manifest.pop("earlier")
    while earlier:
        page = json.loads((path.parent / earlier["path"]).read_text())
        (path.parent / earlier["path"]).unlink()
        manifest["parts"][:0], earlier = page["parts"], page.get("earlier")
    path.write_text(json.dumps(manifest))
    with package.Run("run", CONFIG) as run:
        run.append(n=35)
        run.finish()
    assert read() == {"n": list(range(36))}
    assert len(json.loads(path.read_text())["parts"]) == 4
    tnio("verify", "run")


def test_closing_keeps_the_last_rows_unless_the_job_failed():
    with package.Run("run", CONFIG) as run:
        run.append(n=1)
    with pytest.raises(KeyError), package.Run("failed", CONFIG) as run:
        run.append(n=1)
        raise KeyError
    assert read() == {"n": [1]} and read("failed") == {}


def test_a_job_whose_finish_fails_gives_up_the_part():
    with package.Run("run", CONFIG) as run:
        run.append(n=1)
        run.save(STATE, 1)
        run.append(n=2)
        Path("run/trajectory/part-000000.parquet").unlink()
        with pytest.raises(package.MissingFileError, match="set_aside"):
            run.finish()
        assert [part["first_row"] for part in run.set_aside()] == [0]
        run.finish()
    with pytest.warns(package.Note, match="rows 0 to 0"):
        assert read() == {"n": [2]}


@pytest.mark.parametrize("pattern", ["manifest.json", "page-*.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("")])
def test_a_damaged_list_of_parts_is_made_again(tnio, pattern, harm):
    def job(last):
        with package.Run("run", CONFIG, keep_last=2) as run:
            for step in range(run.progress["step"] + 1 if run.progress else 0, last):
                run.append(step=step, **({"Sz": [step, 0.5]} if step > 3 else {}))
                run.save(STATE, step)
            run.finish()

    job(18)
    rows = package.read_trajectory("run")
    harm(next(Path("run/trajectory").glob(pattern)))
    with pytest.warns(package.Note, match="set-aside"), pytest.raises(package.Error):
        job(19)
    part = Path("run/trajectory/part-000003.parquet")
    part.rename("elsewhere")
    assert "not those that the newest checkpoint saw" in tnio.refuses("run", "set-aside", "run")
    Path("elsewhere").rename(part)
    with pytest.warns(package.Note, match="made again"):
        assert package.set_aside("run") == []
    assert package.read_trajectory("run") == rows
    job(19)
    assert package.read_trajectory("run")["step"] == list(range(19))
    tnio("verify", "run")


@pytest.mark.parametrize(
    "old, new",
    [('"energy"', '"energx"'), ('"rows": 1', '"rows": 3'), ("part-000001", "part-000009")],
)
def test_no_sound_part_is_given_up_for_a_fault_of_the_manifest(old, new):
    with package.Run("run", CONFIG) as run:
        for step in range(3):
            run.append(energy=step)
            run.save(STATE, step)
    manifest = Path("run/trajectory/manifest.json")
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.warns(package.Note, match="made again"):
        assert package.set_aside("run") == []
    assert package.read_trajectory("run") == {"energy": [0, 1, 2]}
