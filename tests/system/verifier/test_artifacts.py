"""tnio and the script agree on whole directories, and on those with damaged files."""

import math
import shutil
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.ground_state_jobs import Job
from tests.system.verifier.judges import (
    DAMAGE,
    KINDS,
    NEW,
    OLD,
    checksum,
    disagreement,
    edit,
    flip,
    link,
    read,
    rebind,
    script,
    verifier,
)


@pytest.mark.parametrize("kind", KINDS)
def test_whole(agree, copy, kind):
    agree(copy(kind), True)


@pytest.mark.parametrize("kind", KINDS)
def test_each_file_damaged_in_each_way(tnio, copy, kind):
    whole = copy(kind)
    names = [p.relative_to(whole) for p in whole.rglob("*") if p.is_file() and p.name != ".lock"]
    assert len(names) > 1
    wrong = []
    for name in sorted(names):
        for how, damage in DAMAGE.items():
            damage(copy(kind) / name)
            # A run may be unfinished, and qslib's envelope binds its files without a manifest.
            unfinished = kind.endswith("run") and name.name == "COMPLETE"
            enveloped = (
                kind.startswith("qslib") and Path("copy", name.parent, "payload.bin").exists()
            )
            sound = how == "delete" and (unfinished or (enveloped and name.name == "manifest.json"))
            if found := disagreement(tnio, "copy", sound):
                wrong.append(f"{how} {name}: {found}")
    assert not wrong, "\n".join(wrong)


def unfinish(folder, parts=None):
    (folder / "COMPLETE").unlink()
    edit(
        folder / "manifest.json",
        complete=False,
        parts=read(folder / "manifest.json")["parts"][:parts],
    )


def swap_parts(run):
    path = run / "trajectory/manifest.json"
    edit(path, parts=read(path)["parts"][::-1])


def foreign(name):
    def change(run):
        Job(sites=4, seed=2).run("other")
        shutil.rmtree(run / name)
        shutil.copytree(f"other/{name}", run / name)

    return change


RUNS = {
    "unfinished": (True, lambda run: unfinish(run / "trajectory")),
    "rows past the checkpoint": (True, lambda run: shutil.rmtree(run / NEW)),
    "no checkpoint yet": (
        True,
        lambda run: [shutil.rmtree(run / n) for n in (OLD, NEW, "trajectory")],
    ),
    "a trajectory just begun": (
        True,
        lambda run: (
            [shutil.rmtree(run / n) for n in (OLD, NEW, "trajectory")]
            + [(run / "trajectory").mkdir()]
        ),
    ),
    "a mark past the last part": (
        False,
        lambda run: (
            edit(run / NEW / "trajectory.json", parts=4),
            rebind(run / NEW / "trajectory.json"),
        ),
    ),
    "a checkpoint with another's configuration": (
        False,
        lambda run: (
            edit(run / NEW / "config.json", application={}),
            rebind(run / NEW / "config.json"),
        ),
    ),
    "a temporary": (True, lambda run: (run / "checkpoints/.step-8.tnio-tmp-00000000").mkdir()),
    "another name": (True, lambda run: (run / "checkpoints/step-8").mkdir()),
    "an unlisted part": (
        True,
        lambda run: (
            unfinish(run / "trajectory"),
            (run / "trajectory/part-000003.parquet").touch(),
        ),
    ),
    "an empty checkpoint": (False, lambda run: (run / "checkpoints/step-000000000008").mkdir()),
    "a renamed checkpoint": (
        False,
        lambda run: (run / OLD).rename(run / "checkpoints/step-000000000005"),
    ),
    "rows that are lost": (False, lambda run: unfinish(run / "trajectory", 2)),
    "no trajectory": (False, lambda run: shutil.rmtree(run / "trajectory")),
    "parts in another order": (False, swap_parts),
    "an early marker": (False, lambda run: edit(run / "trajectory/manifest.json", complete=False)),
    "a changed configuration": (False, lambda run: edit(run / "config.json", run_id="other")),
    "a foreign checkpoint": (False, foreign(OLD)),
    "a foreign trajectory": (False, foreign("trajectory")),
    "a linked checkpoint": (True, lambda run: link(run / OLD)),
    "linked checkpoints": (True, lambda run: link(run / "checkpoints")),
    "a linked trajectory": (True, lambda run: link(run / "trajectory")),
}


@pytest.mark.parametrize("case", RUNS)
def test_runs(agree, copy, case):
    sound, change = RUNS[case]
    change(copy("run"))
    agree("copy", sound)


@pytest.mark.parametrize("kind", ["trajectory", "qslib-dataset"])
def test_an_unfinished_trajectory_on_its_own(agree, copy, kind):
    unfinish(copy(kind))
    agree("copy", False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_further_file(tnio, copy, kind):
    (copy(kind) / "notes.txt").write_text("mine")
    assert not disagreement(tnio, "copy", True)
    if kind.endswith("artifacts"):
        assert "note: copy/notes.txt: the manifest does not list it" in script("copy")[1]


@pytest.mark.parametrize("kind", ["checkpoint", "directory-checkpoint"])
def test_a_manifest_that_leaves_a_file_out(agree, copy, kind):
    entries = read(copy(kind) / "manifest.json")["entries"]
    for entry in entries:
        print(entry["path"])
        edit(copy(kind) / "manifest.json", entries=[e for e in entries if e is not entry])
        agree("copy", False)


@pytest.mark.parametrize("cuts, sound", [((5, 2995), True), ((3000,), True), ((5, 2994), False)])
def test_ranges(agree, copy, cuts, sound):
    directory, content = copy("artifacts"), bytes(range(250)) * 12
    (directory / "big").write_bytes(content)
    pieces = [content[sum(cuts[:i]) :][:size] for i, size in enumerate(cuts)]
    ranges = [{"checksum": verifier.digest([piece]), "bytes": len(piece)} for piece in pieces]
    edit(directory / "manifest.json", entries=[{"path": "big", "bytes": 3000, "ranges": ranges}])
    agree(directory, sound)
    flip(directory / "big")
    agree(directory, False)


def with_energy(table, values, kind="f8"):
    field = table.schema.field("energy").with_type(pa.from_numpy_dtype(kind)).with_nullable(True)
    column = pa.array(values * len(table), field.type)
    return table.set_column(table.schema.get_field_index("energy"), field, column)


def relabelled(table):
    metadata = table.schema.metadata
    return table.replace_schema_metadata(
        {key: b"0" * 64 if b"checksum" in key else text for key, text in metadata.items()}
    )


# Whether each is sound for tnio's schema, and for qslib's.
PARTS = {
    "written again": (True, True, lambda table: table),
    "NaN": (True, False, lambda table: with_energy(table, [math.nan])),
    "fewer rows": (False, True, lambda table: table[1:]),
    "another type": (False, False, lambda table: with_energy(table, [1], "f4")),
    "a missing column": (False, False, lambda table: table.drop_columns("energy")),
    "a further column": (False, False, lambda table: table.append_column("x", table["step"])),
    "another order": (False, False, lambda table: table.select(table.column_names[::-1])),
    "no metadata": (False, False, lambda table: table.replace_schema_metadata()),
    "another configuration": (False, False, relabelled),
}


@pytest.mark.parametrize("kind", ["trajectory", "qslib-dataset"])
@pytest.mark.parametrize("case", PARTS)
def test_parts_whose_checksum_is_right(agree, copy, kind, case):
    part = sorted(copy(kind).glob("*.parquet"))[0]
    table = pq.ParquetFile(part).read().replace_schema_metadata(pq.read_schema(part).metadata)
    pq.write_table(PARTS[case][2](table), part)
    rebind(part)
    agree("copy", PARTS[case][kind == "qslib-dataset"])


@pytest.mark.parametrize("kind", ["trajectory", "qslib-dataset"])
def test_a_null_in_an_older_schema(agree, copy, kind):
    part = sorted(copy(kind).glob("*.parquet"))[0]
    if kind == "trajectory":
        edit(part.parent / "manifest.json", schema_version="tnio-parquet-dataset-v1")
    agree("copy", True)
    table = pq.ParquetFile(part).read().replace_schema_metadata(pq.read_schema(part).metadata)
    pq.write_table(with_energy(table, [None]), part)
    rebind(part)
    agree("copy", False)


@pytest.mark.parametrize("kind", ["trajectory", "qslib-dataset"])
def test_a_part_that_is_no_parquet(agree, copy, kind):
    part = sorted(copy(kind).glob("*.parquet"))[0]
    DAMAGE["cut"](part)
    rebind(part)
    agree("copy", False)


ARRAYS = {
    "other quotes": (True, lambda npy: npy.replace(b"'descr'", b'"descr"')),
    "another shape": (False, lambda npy: npy.replace(b"(2, 3", b"(3, 2")),
    "big-endian": (False, lambda npy: npy.replace(b"<f8", b">f8")),
    "column-major": (False, lambda npy: npy.replace(b"False", b"True ")),
    "no header": (False, lambda npy: npy.replace(b"{", b"[", 1)),
    "too short": (False, lambda npy: npy[:-8]),
    "too long": (False, lambda npy: npy + bytes(8)),
    "infinite": (False, lambda npy: npy[:-8] + struct.pack("<d", math.inf)),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_arrays_whose_checksum_is_right(agree, copy, case):
    sound, change = ARRAYS[case]
    path = copy("qslib-checkpoint") / "parameters.npy"
    before = path.read_bytes()
    assert change(before) != before
    path.write_bytes(change(before))
    rebind(path)
    agree("copy", sound)


def test_a_state_in_a_format_whose_plugin_is_missing(agree, copy, tnio):
    path = copy("checkpoint") / "checkpoint.json"
    edit(path, state=read(path)["state"] | {"format": "acme"})
    rebind(path)
    agree("copy", True)
    assert b"the state was not opened" in tnio.run("verify", "copy").stderr
    assert 'no plugin provides the format "acme"' in tnio.refuses("info", "copy")


def test_the_older_spelling_of_a_qslib_checksum(agree, copy):
    directory = copy("qslib-own-checkpoint")
    older = verifier.digest([(directory / "config.json").read_bytes().replace(b"e+", b"e")])
    assert older != checksum(directory / "config.json")
    for name in ("checkpoint.json", "manifest.json"):
        edit(directory / name, config_checksum=older)
    rebind(directory / "checkpoint.json")
    agree(directory, True)
