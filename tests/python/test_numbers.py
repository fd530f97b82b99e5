"""The commands `dump`, and `diff` with a tolerance, on what the package saves."""

import csv
import gzip
import io
import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio as package
from tests.support.trees import DTYPES


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def assert_exact(got, wanted):
    """Unlike ==, the spelling tells -0.0 from 0.0, and takes a NaN for a NaN."""
    assert repr(np.asarray(got).tolist()) == repr(wanted.tolist())


def assert_prints(command, args, array):
    kind = {"c": complex, "f": float}.get(array.dtype.kind, int)
    wanted = array.astype(np.uint8 if array.dtype == bool else array.dtype)
    dtype = {complex: "c16", float: "f8", int: wanted.dtype}[kind]
    text = np.loadtxt(io.StringIO(command("dump", *args)), dtype)
    assert_exact(text.reshape(array.shape), wanted)
    report = strict_json(command("dump", "--json", *args))
    values = np.array(report["values"], "f8" if kind is complex else dtype)
    assert report["shape"] == list(array.shape)
    assert_exact(values.view(dtype).reshape(array.shape), wanted)
    table = np.zeros(array.shape, dtype)
    for row in rows(command("dump", "--csv", *args)):
        index = tuple(int(row[f"index_{axis}"]) for axis in range(array.ndim))
        parts = [row["value"]] if kind is not complex else [float(row["real"]), float(row["imag"])]
        table[index] = kind(*parts)
    assert_exact(table, wanted)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_reads_back_exactly(command, dtype):
    size = 24 * np.dtype(dtype).itemsize
    data = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 256, size, np.uint8)
    array = data.view(dtype).reshape(2, 3, 4).T
    if array.dtype.kind in "fc":
        array[0, 0], array[1, 0] = (np.nan, -0.0), (np.inf, -np.inf)
    package.save("a.tnio", array)
    assert_prints(command, ["a.tnio"], array)


def test_arrays_and_values_among_the_attributes(command):
    values = {"E": -0.1, "z": [[1j, complex(np.inf, np.nan)]], "a/b": {"n": [2**64 - 1, 0]}}
    series = [[float(i)] for i in range(2000)]
    package.save("a.tnio", values | {"first": series, "again": series, "none": np.zeros((0, 2))})
    assert_prints(command, ["a.tnio", "--object", "E"], np.array(-0.1))
    assert_prints(command, ["a.tnio", "--object", "/z/"], np.array(values["z"]))
    assert_prints(command, ["a.tnio", "--object", "a/b/n"], np.array([2**64 - 1, 0], "u8"))
    assert command("dump", "a.tnio", "--object", "again/7") == "7.0\n"
    assert strict_json(command("dump", "a.tnio", "--object", "none", "--json"))["values"] == []


def unpack(data, name):
    Path("in.h5").write_bytes(gzip.decompress((data / f"tenpy/{name}.h5.gz").read_bytes()))
    return "in.h5"


def test_a_small_array_of_tenpy(command, data):
    with h5py.File(unpack(data, "simulation_ising_L6")) as file:
        wanted = file["measurements/entropy"][()]
    assert_prints(command, ["in.h5", "--object", "measurements/entropy"], wanted)
    assert "entropy" in command.refuses("dump", "in.h5", "--object", "measurements")


def test_text_stays_text(command):
    texts = ["=1+1", 'a,"b"\n\x1b[2J', " @x", "ψ"]
    package.save("a.tnio", {'"\\': texts})
    args = ["dump", "a.tnio", "--object", '"\\']
    assert strict_json(command(*args, "--json"))["values"] == texts
    assert [json.loads(line) for line in command(*args).splitlines()] == texts
    shown = [row["value"] for row in rows(command(*args, "--csv"))]
    assert shown == ["'=1+1", 'a,"b"\\x0a\\x1b[2J', "' @x", "ψ"]


def test_blocks_make_up_their_site(command, heisenberg):
    wanted = package.load(heisenberg)[3].to_dense()
    args = ["dump", heisenberg, "--site", 3]
    report = strict_json(command(*args, "--json"))
    from_json, from_csv = np.zeros(report["shape"]), np.zeros(wanted.shape)
    for block in report["blocks"]:
        place = [slice(a, a + n) for a, n in zip(block["start"], block["shape"], strict=True)]
        from_json[tuple(place)] = block["values"]
    for row in rows(command(*args, "--csv")):
        from_csv[tuple(int(row[f"index_{axis}"]) for axis in range(3))] = row["value"]
    assert np.array_equal(from_json, wanted) and np.array_equal(from_csv, wanted)
    second = report["blocks"][2]
    assert strict_json(command(*args, "--block", 2, "--json"))["blocks"] == [second]
    text = command(*args, "--block", 2)
    assert f"sectors {json.dumps(second['sectors'])}" in text
    assert np.loadtxt(io.StringIO(text)).ravel().tolist() == np.ravel(second["values"]).tolist()


def test_schmidt_values_are_those_of_the_full_state(command, data):
    name = "tebd_L6_complex_unsorted_norm"
    state = np.load(data / f"tenpy/{name}.expect.npy")
    args = ["dump", unpack(data, name)]
    bonds = strict_json(command(*args, "--schmidt", "--json"))["bonds"]
    entropies = np.loadtxt(io.StringIO(command(*args, "--entropy")))
    assert [bond["bond"] for bond in bonds] == entropies[:, 0].tolist() == [1, 2, 3, 4, 5]
    for bond, (number, entropy) in zip(bonds, entropies, strict=True):
        matrix = state.reshape(np.prod(state.shape[: int(number)]), -1) / np.linalg.norm(state)
        wanted = np.linalg.svd(matrix, compute_uv=False)[: len(bond["schmidt_values"])]
        assert np.allclose(bond["schmidt_values"], wanted, rtol=0, atol=1e-12)
        assert entropy == pytest.approx(-sum(wanted**2 * np.log(wanted**2)), abs=1e-12)
    table = rows(command(*args, "--schmidt", "--bond", 2, "--csv"))
    assert [float(row["schmidt_value"]) for row in table] == bonds[1]["schmidt_values"]


@pytest.mark.parametrize(("change", "status", "word"), [(1.001, 0, "inexact"), (3, 1, "are not")])
def test_an_infinite_states_weights_are_checked(command, data, change, status, word):
    assert command.run("dump", unpack(data, "xxz_infinite_v107"), "--entropy").stderr == b""
    with h5py.File("in.h5", "r+") as file:
        weights = file["psi/singular_values/1"]
        weights[np.argmax(weights)] *= change
    done = command.run("dump", "in.h5", "--entropy")
    assert done.returncode == status and word in done.stderr.decode()


@pytest.mark.parametrize("dims", [[1, 2, 4, 3, 1], [5, 2, 3, 5]])
def test_info_plot_and_dump_number_bonds_alike(command, data, dims):
    rng = np.random.default_rng(2)
    sites = [rng.normal(size=(a, 3, b)) for a, b in zip(dims, dims[1:], strict=False)]
    is_finite = dims[0] == 1
    package.save("a.tnio", package.Chain(sites, boundary="finite" if is_finite else "infinite"))
    wanted = [(str(i), str(dims[i])) for i in range(1, len(dims) - is_finite)]
    table = command("info", "a.tnio").partition("bond, before site")[2]
    assert re.findall(r"(\d+) +(\d+)", table) == wanted
    assert re.findall(r"<title>bond (\d+): (\d+)<", command("plot", "a.tnio", "-")) == wanted
    if is_finite:
        bonds = strict_json(command("dump", "a.tnio", "--schmidt", "--json"))["bonds"]
        assert [(str(x["bond"]), str(len(x["schmidt_values"]))) for x in bonds] == wanted


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        ([], 1, "choose --site N, --schmidt or --entropy"),
        (["--site", "10"], 1, "no site 10, as it has 10"),
        (["--site", "0", "--block", "2"], 1, "no block 2, as it has 2"),
        (["--entropy", "--bond", "0"], 1, "no bond 0"),
        (["--entropy", "--bond", "10"], 1, "no bond 10"),
        (["--site", "-1"], 2, "a number from 0"),
        (["--bond", "1"], 2, "go with --bond"),
        (["--entropy", "--json", "--csv"], 2, "only one of"),
    ],
)
def test_what_dump_refuses(command, heisenberg, args, status, cause):
    assert cause in command.refuses("dump", heisenberg, *args, status=status)


@pytest.mark.parametrize("wrap", [np.array, lambda x: {"x": x}], ids=["tensor", "attribute"])
@pytest.mark.parametrize(
    ("a", "b", "flags", "agree"),
    [
        (1000.0, 1000.5, ["--rtol", "1e-3"], True),
        (1000.0, 1000.5, ["--atol", "1e-3"], False),
        (1e-20, 2e-20, ["--rtol", "1e-3"], False),
        (1e-20, 2e-20, ["--atol", ".001"], True),
        (1 + 1e-17j, 1 - 1e-17j, ["--rtol", "1E-15"], True),
        (1 + 0j, 1 + 1j, ["--rtol", "0.1"], False),
        (0.0, -0.0, ["--atol", "0"], True),
        (np.nan, -np.nan, ["--atol", "0"], True),
        (np.nan, 1.0, ["--atol", "1e300"], False),
        (np.inf, 1.0, ["--rtol", "2"], False),
        (np.inf, -np.inf, ["--rtol", "2"], False),
        (10**6, 10**6 + 1, ["--rtol", "0.1"], False),
    ],
)
def test_tolerances(command, wrap, a, b, flags, agree):
    package.save("a.tnio", wrap(a), sync=False)
    package.save("b.tnio", wrap(b), sync=False)
    assert command.run("diff", "a.tnio", "b.tnio").returncode == 1
    assert command.run("diff", "a.tnio", "b.tnio", *flags).returncode == (not agree)


def test_a_tolerance_sees_through_precision_and_order(command, heisenberg):
    command("convert", heisenberg, "a.tnio", "-o", "scalar=c64", "-o", "order=row", "--lossy")
    assert command("diff", heisenberg, "a.tnio", "--rtol", "1e-7") == ""
    assert "by up to" in command.run("diff", "a.tnio", heisenberg, "--rtol", "1e-9").stdout.decode()
    large = np.random.default_rng(3).normal(size=(500, 400))
    package.save("a.tnio", large)
    large[499, 7] += 0.1
    package.save("b.tnio", np.asfortranarray(large, "f4"))
    (line,) = command.run("diff", "a.tnio", "b.tnio", "--rtol", "1e-7").stdout.splitlines()
    assert b"element [499, 7]" in line and b"more" not in line
    for bad in "-1", "x", ".nan", "1e999":
        assert "a number from 0" in command.refuses(
            "diff", "a.tnio", "b.tnio", "--atol", bad, status=2
        )


def test_a_tolerance_applies_to_the_prefactor(command):
    for name, prefactor in ("a.tnio", 1), ("b.tnio", 1 + 1e-12):
        package.save(name, package.Chain([np.ones((1, 2, 1))], prefactor=prefactor))
    assert command("diff", "a.tnio", "b.tnio", "--rtol", "1e-11") == ""
    assert b"prefactor" in command.run("diff", "a.tnio", "b.tnio", "--rtol", "1e-13").stdout


def test_an_object_for_each_side(command):
    package.save("a.tnio", {"x": np.zeros(2), "y": np.ones(2), "E": 1})
    package.save("b.tnio", {"z": np.zeros(2), "E": 2})
    assert command("diff", "a.tnio", "b.tnio", "--object", "x", "--object", "z") == ""
    done = command.run("diff", "a.tnio", "a.tnio", "--object", "x", "--object", "y")
    assert done.returncode == 1 and done.stdout.startswith(b"object /x, block 0, element [0]: 0.0")
