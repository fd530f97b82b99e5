"""What the two libraries can write, beyond the files in tests/data."""

import random
import subprocess
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.formats.itensor.itensor_files import (
    Index,
    Writer,
    allowed_blocks,
    dense_form,
    description,
    random_array,
    u1,
)

each_dialect = pytest.mark.parametrize("dialect", ["julia", "old", "c++"])
SCALARS = {"f8": "f64", "f4": "f32", "c16": "c128", "c8": "c64", "i8": "i64"}
S1, S2, S3 = (Index(n, 2, 0, f"Site,n={n}") for n in (1, 2, 3))
A, B = Index(11, 3, 0, "Link,l=1"), Index(12, 4, 0, "Link,l=2")
QI = Index(21, u1((1, 2), (-1, 3), (1, 1), (3, 2)))
QN_INDICES = [QI, Index(22, u1((0, 2), (2, 1), (-2, 2))), QI.prime().dag()]


def only_object(tnio):
    (found,) = description(tnio, "in.h5")["objects"]
    return found


def roles(tnio):
    return [" ".join(site["roles"]) for site in only_object(tnio)["sites"]]


@each_dialect
@pytest.mark.parametrize("code", SCALARS)
def test_dense(tnio, dialect, code):
    with Writer("in.h5", dialect) as file:
        array = file.dense("T", [A, S1, B], code)
    assert only_object(tnio)["scalar"] == SCALARS[code]
    assert_array_equal(dense_form(tnio, "in.h5"), array)


@each_dialect
@pytest.mark.parametrize("code", ["f8", "c16", "f4"])
@pytest.mark.parametrize("gap", [0, 3])
def test_blocks_in_any_order_and_some_absent(tnio, dialect, code, gap):
    keys = list(allowed_blocks(QN_INDICES, {"Sz": 2}))
    random.Random(gap).shuffle(keys)
    with Writer("in.h5", dialect) as file:
        array = file.sparse("T", QN_INDICES, keys[2:], code, gap)
    found = only_object(tnio)
    assert (found["flux"], found["blocks"]) == ([2], len(keys) - 2)
    assert [leg["direction"] for leg in found["legs"]] == ["out", "out", "in"]
    assert_array_equal(dense_form(tnio, "in.h5"), array)


def test_big_endian_numbers(tnio):
    array = random_array((3, 4), ">f8")
    with Writer("in.h5") as file:
        file.tensor("T", [A, B], "Dense{T}", array.ravel("F"))
    assert_array_equal(dense_form(tnio, "in.h5"), array)


@each_dialect
def test_large_blocks_read_in_parts_and_after_chunking(tnio, dialect):
    index = Index(1, u1((0, 300), (1, 500), (2, 7), (3, 400)))
    with Writer("in.h5", dialect) as file:
        array = file.sparse("T", [index, index.prime().dag()], [(3, 3), (0, 0), (1, 1), (2, 2)])
    data = "T/store/data" if dialect == "old" else "T/storage/data"
    repack = ["h5repack", "-l", f"{data}:CHUNK=1000", "-f", f"{data}:GZIP=1", "in.h5", "out.h5"]
    subprocess.run(repack, check=True)
    with h5py.File("out.h5") as file:
        assert (file[data].chunks, file[data].compression) == ((1000,), "gzip")
    for source in ("in.h5", "out.h5"):
        tnio("convert", source, "copy.tnio")
        assert_array_equal(dense_form(tnio, "copy.tnio"), array)


@each_dialect
def test_no_blocks(tnio, dialect):
    with Writer("in.h5", dialect) as file:
        array = file.sparse("T", QN_INDICES, [], "c16")
    assert only_object(tnio)["blocks"] == 0
    assert_array_equal(dense_form(tnio, "in.h5"), array)


@pytest.mark.parametrize("indices", [[A, B], QN_INDICES, []], ids=["plain", "qn", "scalar"])
@pytest.mark.parametrize(
    ("kind", "scalar"),
    [
        ("NDTensors.EmptyStorage{NDTensors.EmptyNumber, NDTensors.Dense{EmptyNumber}}", "f64"),
        ("Dense{Nothing}", "f64"),
        ("EmptyStorage{ComplexF64, BlockSparse{ComplexF64, Vector{ComplexF64}, 3}}", "c128"),
    ],
)
def test_empty_storage(tnio, indices, kind, scalar):
    with Writer("in.h5") as file:
        file.tensor("T", indices, kind)
    assert only_object(tnio)["scalar"] == scalar
    zeros = np.zeros([sum(index.dims) for index in indices])
    found = dense_form(tnio, "in.h5")
    assert found.shape == zeros.shape and not found.any()


@pytest.mark.parametrize("shape", [(), (4,), (3, 5), (4, 1), (3, 2, 4), (700, 600)])
@pytest.mark.parametrize("code", ["f8", "c16"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_diagonal(tnio, shape, code, is_constant):
    length = min(shape, default=1)
    values = random_array(() if is_constant else (length,), code)
    with Writer("in.h5") as file:
        indices = [Index(i, dim) for i, dim in enumerate(shape)]
        file.tensor("T", indices, "Diag{T,T}" if is_constant else "Diag{T,Vector{T}}", values)
    expected = np.zeros(shape, code)
    for i, value in enumerate(np.broadcast_to(values, length)):
        expected[(i,) * len(shape)] = value
    tnio("convert", "in.h5", "copy.tnio")
    assert_array_equal(dense_form(tnio, "copy.tnio"), expected)


def test_diagonals_share_the_limit_on_expansion(tnio):
    Path("limits.json").write_text('{"limits": {"max_expanded_bytes": 150}}')
    with Writer("in.h5") as file:
        for path in "ab":
            file.tensor(path, [A, B], "Diag{T,T}", np.array(1.0))
    tnio("verify", "--config", "limits.json", "--object", "a", "in.h5")
    assert "max_expanded_bytes" in tnio.refuses("verify", "--config", "limits.json", "in.h5")


@each_dialect
def test_rank_zero(tnio, dialect):
    with Writer("in.h5", dialect) as file:
        arrays = {"a": file.dense("a", [], "c16"), "b": file.sparse("b", [], [()])}
    for path, array in arrays.items():
        assert_array_equal(dense_form(tnio, "in.h5", "--object", path), array)


@each_dialect
def test_charges_are_matched_by_name(tnio, dialect):
    unused, spin, count, clock = ("", 0, 0), ("Sz", -1, 1), ("Nf", 1, -1), ("", 2, 3)
    sectors = [[], [unused, spin, spin, count], [count, clock], [("P", 1, -2)]]
    index = Index(1, [(slots, 2) for slots in sectors])
    indices = [index, index.prime().dag()]
    with Writer("in.h5", dialect) as file:
        array = file.sparse("T", indices, allowed_blocks(indices, {}))
    found = only_object(tnio)
    assert [
        (kind["name"], kind.get("charge_name"), kind.get("counts_fermions", False))
        for kind in found["symmetry"]["factors"]
    ] == [("Z3", None, False), ("U1", "Nf", True), ("Z2", "P", True), ("U1", "Sz", False)]
    assert found["legs"][0]["labels"] == [0, 0, 0, 0, 0, 1, 0, -1, 2, 1, 0, 0, 0, 0, 1, 0]
    assert_array_equal(dense_form(tnio, "in.h5"), array)


def test_qn_indices_without_any_charge(tnio):
    index = Index(1, [([], 2), ([], 3)])
    with Writer("in.h5") as file:
        array = file.sparse("T", [index, index.prime().dag()], [(1, 0), (0, 0), (1, 1)])
    assert_array_equal(dense_form(tnio, "in.h5"), array)


def test_a_chain_has_the_union_of_its_charges(tnio):
    spin, boson = Index(1, u1((1, 1), (-1, 1))), Index(2, [([("N", n, 1)], 1) for n in range(3)])
    link = Index(3, [([], 2)])
    with Writer("in.h5") as file:
        first, second = file.chain("psi", "MPS", 2)
        left = file.sparse(first, [spin, link], [(1, 0)])
        right = file.sparse(second, [boson, link.dag()], [(2, 0)], "c16")
    assert [site["flux"] for site in only_object(tnio)["sites"]] == [[0, -1], [2, 0]]
    assert_array_equal(dense_form(tnio, "in.h5"), left @ right.T)


@each_dialect
def test_an_index_keeps_its_identity(tnio, dialect):
    with Writer("in.h5", dialect) as file:
        file.dense("T", [Index(2**64 - 1, 2, 1, "σ,Site", 3), Index(0, 1, 0)])
    assert [leg["attributes"]["itensor"] for leg in only_object(tnio)["legs"]] == [
        {"id": 2**64 - 1, "tags": "σ,Site", "plev": 3, "dir": 1},
        {"id": 0, "tags": "", "plev": 0, "dir": 0},
    ]


def test_state_with_shuffled_axes_and_tags(tnio):
    sites = [[A, S1], [B, S2, replace(A, tags="l=1,Link")], [S3, B]]
    with Writer("in.h5") as file:
        arrays = file.dense_chain("psi", "MPS", sites)
    assert roles(tnio) == ["right physical", "right physical left", "physical left"]
    assert_array_equal(dense_form(tnio, "in.h5"), np.einsum("ai,bja,kb->ijk", *arrays))


def test_indices_that_differ_only_in_tags_or_prime_level(tnio):
    links = [A, A.prime(), replace(A, tags="Link")]
    sites = [[S1, links[0]], [S2, *links[:2]], [S3, *links[1:]], [S1.prime(), links[2]]]
    with Writer("in.h5") as file:
        arrays = file.dense_chain("psi", "MPS", sites)
    assert_array_equal(dense_form(tnio, "in.h5"), np.einsum("ia,jab,kbc,lc->ijkl", *arrays))


def test_an_operators_output_has_the_higher_prime_level(tnio):
    sites = [[S1, A, S1.prime()], [S2.prime().prime(), S2.prime(), A]]
    with Writer("in.h5") as file:
        arrays = file.dense_chain("H", "MPO", sites)
    assert_array_equal(dense_form(tnio, "in.h5"), np.einsum("kai,jla->ijkl", *arrays))


@pytest.mark.parametrize(
    ("kind", "sites", "formula"),
    [
        ("MPS", [[S1]], "i->i"),
        ("MPO", [[S1, S1.prime()]], "ji->ij"),
        ("MPS", [[S1], [S2, A], [A, S3]], "i,ja,ak->ijk"),
    ],
)
def test_chains_with_few_bonds(tnio, kind, sites, formula):
    with Writer("in.h5") as file:
        arrays = file.dense_chain("x", kind, sites)
    assert_array_equal(dense_form(tnio, "in.h5"), np.einsum(formula, *arrays))


@pytest.mark.parametrize(
    ("kind", "sites", "expected"),
    [
        ("MPS", [[S1, A, B], [A, S2, B]], ["physical extra extra", "extra physical extra"]),
        ("MPS", [[S1, S3, A], [A, S2]], ["extra extra right", "left physical"]),
        (
            "MPS",
            [[A.prime(), S1, A], [S2, A, B], [B, S3, A.prime()]],
            ["extra physical right", "physical left right", "left physical extra"],
        ),
        ("MPO", [[S1, S2, A], [A, S3]], ["extra extra right", "left extra"]),
        ("MPO", [[S1, S1.prime(), S2]], ["extra extra extra"]),
    ],
    ids=["two bonds", "two open", "ring", "same prime level", "three open"],
)
def test_unusual_legs_are_kept(tnio, kind, sites, expected):
    with Writer("in.h5") as file:
        file.dense_chain("x", kind, sites)
    assert roles(tnio) == expected
    if all("physical" in site for site in expected):
        assert "neither bonds nor physical" in tnio.refuses("convert", "in.h5", "o.mps")
    else:
        assert "lacks a physical leg" in tnio.refuses("convert", "in.h5", "o", "--to", "dense")


def test_dense_puts_extra_legs_between_the_physical_one_and_the_right_bond(tnio):
    site = Index(7, 2, tags="Site")
    with Writer("in.h5") as file:
        sites = [[Index(8, 5), A, site, Index(9, 7)], [S2, A]]
        first, second = file.dense_chain("x", "MPS", sites)
    tnio("convert", "in.h5", "out.npz", "--to", "dense")
    with np.load("out.npz") as arrays:
        assert np.array_equal(arrays["site_0"], first.transpose(2, 0, 3, 1)[None])
        assert np.array_equal(arrays["site_1"], second.T[..., None])


def test_three_open_legs_do_not_turn_into_bonds(tnio):
    with Writer("in.h5") as file:
        file.dense_chain("psi", "MPS", [[S1, S2, S3]])
    assert "neither bonds nor physical" in tnio.refuses("convert", "in.h5", "out.mps")


@pytest.mark.parametrize(
    ("llim", "rlim", "expected"),
    [
        (0, 4, {}),
        (1, 3, {"form": "mixed", "center": 1}),
        (3, 4, {"form": "left"}),
        (0, 1, {"form": "right"}),
        (1, 4, {"form": "partial", "left_end": 1, "right_start": 3}),
        (-1, 2, {"form": "mixed", "center": 0}),
        (2, 2**63 - 1, {"form": "mixed", "center": 2}),
        (9, -(2**63), {}),
        (3, 1, {}),
    ],
)
def test_canonical_form(tnio, llim, rlim, expected):
    with Writer("in.h5") as file:
        file.dense_chain("psi", "MPS", [[S1], [S2], [S3]], llim=llim, rlim=rlim)
    found = only_object(tnio)
    keys = {"form", "center", "left_end", "right_start"} & set(found)
    assert {key: found[key] for key in keys} == expected


def test_objects_among_other_data(tnio):
    with Writer("in.h5") as file:
        state = file.dense_chain("runs/1/psi", "MPS", [[S1, A], [A, S2]])
        tensor = file.dense("T", [A, B])
        file.index_set("sites", [S1, S2])
        file.typed("foreign", "MPS", length=1)["MPS[1]"] = [1.5]
        file.update({"runs/1/energy": -0.5, "model": "XXZ", "samples": np.zeros(2000)})
        file["runs/1/energy"].attrs["unit"] = "J"
        file["runs"].attrs["seeds"] = [[1, 2], [3, 4]]
        file["runs/cycle"] = file["runs"]
    found = description(tnio, "in.h5")
    assert [item["path"] for item in found["objects"]] == ["/T", "/runs/1/psi", "/samples"]
    assert found["attributes"] == {
        "foreign": {"@type": "MPS", "@version": 1, "length": 1, "MPS[1]": [1.5]},
        "model": "XXZ",
        "runs": {"@seeds": [[1, 2], [3, 4]], "1": {"energy": -0.5, "energy@unit": "J"}},
    }
    (note,) = tnio.run("info", "in.h5").stderr.decode().splitlines()
    assert note.endswith(": /runs/cycle, /sites")
    assert_array_equal(dense_form(tnio, "in.h5", "--object", "T"), tensor)
    assert_array_equal(dense_form(tnio, "in.h5", "--object", "runs/1/psi"), state[0] @ state[1])


def test_plain_data_are_bounded(tnio):
    with Writer("in.h5") as file:
        file.dense("T", [A])
        file["/".join("a" * 200)] = 1
        file["series/0"] = np.ones(1000)
        for i in range(1, 3000):
            file[f"series/{i}"] = file["series/0"]
    done = tnio.run("info", "--json", "in.h5", capped=True)
    assert done.returncode == 0 and done.stderr.count(b"\n") == 1
    attributes = description(tnio, "in.h5")["attributes"]
    assert list(attributes) == ["a", "series"] and 10 < len(attributes["series"]) < 100


def test_an_object_at_the_root(tnio):
    with Writer("in.h5") as file:
        array = file.dense("/", [A, B])
    assert_array_equal(dense_form(tnio, "in.h5"), array)


def test_an_unknown_storage_is_skipped_if_another_object_loads(tnio):
    with Writer("in.h5") as file:
        file.tensor("a", [A], "Dense{run(`touch ran`)}", np.ones(3))
        file.dense("b", [A])
    assert only_object(tnio)["path"] == "/b"
    assert "is unknown" in tnio.refuses("info", "--object", "a", "in.h5")
    assert not Path("ran").exists()
