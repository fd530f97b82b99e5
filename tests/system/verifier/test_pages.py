"""tnio and the script agree on a trajectory's pages, columns and lost parts."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.system.verifier.judges import checksum, edit, read, rebind, script, verifier, write

V1, V2 = "tnio-parquet-dataset-v1", "tnio-parquet-dataset-v2"


def columns(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


def lost(path="gone.parquet", rows=1, **more):
    return {"path": path, "checksum": "0" * 64, "bytes": 1, "rows": rows, "lost": True} | more


def adding(*entries):
    return lambda record: {"parts": [*record["parts"], *entries]}


def manifest(change):
    return lambda folder: edit(folder / "manifest.json", **change(read(folder / "manifest.json")))


def as_v1(**changes):
    def apply(folder):
        record = read(folder / "manifest.json") | {"schema_version": V1} | changes
        del record["earlier"]
        write(folder / "manifest.json", record)

    return apply


def page(change):
    """Change the newest page, and bind it again."""

    def apply(folder):
        path = folder / read(folder / "manifest.json")["earlier"]["path"]
        edit(path, **change(read(path)))
        rebind(path)

    return apply


TRAJECTORIES = {
    "15 entries": (False, page(lambda p: {"parts": p["parts"][1:]})),
    "17 entries": (False, page(adding(lost()))),
    "a page that is no page": (False, page(lambda p: {"schema_version": V2})),
    "a long manifest": (True, manifest(adding(*(lost(f"{i}.parquet") for i in range(20))))),
    "a page whose checksum is wrong": (
        False,
        manifest(lambda m: {"earlier": m["earlier"] | {"checksum": "0" * 64}}),
    ),
    "a page outside the chain": (True, lambda folder: (folder / "page-000032-0.json").touch()),
    "a path that a page has": (False, manifest(adding(lost("part-000000.parquet")))),
    "the most rows": (True, manifest(adding(lost(rows=2**63 - 35)))),
    "too many rows": (False, manifest(adding(lost(rows=2**63 - 34)))),
    "a lost part that is there": (True, lambda folder: (folder / "part-000020.parquet").touch()),
    "a missing part that is not lost": (False, manifest(adding(lost(lost=None)))),
    "lost is false": (False, manifest(adding(lost(lost=False)))),
    "a wider number": (True, manifest(adding(lost(columns=columns(E="c64", Sz="bool[]"))))),
    "text for a number": (False, manifest(adding(lost(columns=columns(E="text"))))),
    "a number for a vector": (False, manifest(adding(lost(columns=columns(Sz="f64"))))),
    "a vector for a later number": (False, manifest(adding(lost(columns=columns(n="i64[]"))))),
    "a vector of text": (False, manifest(adding(lost(columns=columns(x="text[]"))))),
    "a matrix": (False, manifest(adding(lost(columns=columns(x="f64[][]"))))),
    "a part without columns": (False, manifest(adding(lost(columns=[])))),
    "no columns and no parts": (True, manifest(lambda m: dict(columns=[], parts=[], earlier=None))),
    "no columns for a lost part": (
        True,
        manifest(lambda m: dict(columns=[], parts=[lost()], earlier=None)),
    ),
    "v1 with the new types": (True, as_v1(parts=[])),
    "v1 without columns": (False, as_v1(parts=[], columns=[])),
    "v1 with pages": (False, manifest(lambda m: dict(schema_version=V1, parts=[]))),
    "v1 with a lost part": (False, as_v1(parts=[lost()])),
    "v1 with a part's columns": (False, as_v1()),
}


@pytest.mark.parametrize("case", TRAJECTORIES)
def test_trajectories(agree, copy, case):
    sound, change = TRAJECTORIES[case]
    change(copy("paged"))
    agree("copy", sound)


def test_it_names_the_lost_rows(samples):
    note = "part-000020.parquet: it is lost, with 1 row(s) from row 20 on"
    assert note in script(samples / "paged")[1]


def test_a_page_that_names_itself_and_cannot_be_hashed(copy):
    folder = copy("paged")
    earlier = read(folder / "manifest.json")["earlier"] | {"bytes": 9999}
    path = folder / earlier["path"]
    edit(folder / "manifest.json", earlier=earlier)
    edit(path, earlier=earlier)
    path.write_text(path.read_text().ljust(9999))
    status, output = script(folder, "--fallback-bytes", "0", bare=True)
    assert status == verifier.FAULTY and "it precedes itself" in output


def one_part(folder, kind, values):
    """Leave the trajectory one part, with one column that is said to be of this kind."""
    record, path = read(folder / "manifest.json"), folder / "x.parquet"
    metadata = {"tnio_config_checksum": record["config_checksum"]}
    pq.write_table(pa.table({"x": values}, metadata=metadata), path)
    entry = {"path": path.name, "checksum": checksum(path), "bytes": path.stat().st_size}
    edit(folder / "manifest.json", columns=columns(x=kind), parts=[entry | {"rows": len(values)}])
    return folder


def pair(real="float64", imag="float64", names=("real", "imag")):
    return pa.struct(zip(names, map(pa.type_for_alias, (real, imag)), strict=True))


VALUES = {
    "complex": (True, "c128", pa.array([(1, 2)], pair())),
    "complex of floats": (False, "c128", pa.array([(1, 2)], pair("float32", "float32"))),
    "halves that differ": (False, "c128", pa.array([(1, 2)], pair(imag="float32"))),
    "other names": (False, "c128", pa.array([(1, 2)], pair(names=("re", "im")))),
    "imag first": (False, "c128", pa.array([(1, 2)], pair(names=("imag", "real")))),
    "a null half": (False, "c128", pa.array([(1, None)], pair())),
    "a null half beside a missing value": (False, "c128", pa.array([None, (None, 1)], pair())),
    "vectors": (True, "f64[]", pa.array([[], [0.5, 1]])),
    "a large list": (True, "f64[]", pa.array([[0.5]], pa.large_list(pa.float64()))),
    "a list of one length": (True, "f64[]", pa.array([[0.5]], pa.list_(pa.float64(), 1))),
    "other items": (False, "f64[]", pa.array([[1]])),
    "a number for a vector": (False, "f64[]", pa.array([0.5])),
    "lists of lists": (False, "f64[]", pa.array([[[0.5]]])),
    "a null item": (False, "f64[]", pa.array([[0.5, None]])),
    "a null complex item": (False, "c128[]", pa.array([[None]], pa.list_(pair()))),
    "a null half of an item": (False, "c128[]", pa.array([[(1, None)]], pa.list_(pair()))),
    "text": (True, "text", pa.array(["", "é"])),
    "a large string": (True, "text", pa.array(["x"], pa.large_string())),
    "a dictionary": (False, "text", pa.array(["x"]).dictionary_encode()),
    "bytes": (False, "text", pa.array([b"x"])),
    "U+0000": (False, "text", pa.array(["a\0"])),
    "not UTF-8": (False, "text", pa.array([b"\xff"]).view(pa.string())),
}


@pytest.mark.parametrize("case", VALUES)
def test_values_whose_checksum_is_right(agree, copy, case):
    sound, kind, values = VALUES[case]
    agree(one_part(copy("trajectory"), kind, values), sound)


MISSING = {
    "f64": pa.array([None, 0.5]),
    "c128": pa.array([None, (1, 2)], pair()),
    "text": pa.array([None, "x"]),
    "c128[]": pa.array([None, [(1, 2)], []], pa.list_(pair())),
}


@pytest.mark.parametrize("kind", MISSING)
def test_a_missing_value(agree, copy, kind):
    folder = one_part(copy("trajectory"), kind, MISSING[kind])
    agree(folder, True)
    edit(folder / "manifest.json", schema_version=V1)
    agree(folder, False)
