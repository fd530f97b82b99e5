"""qslib's artifacts, with its crate qslib-quantum-io as the judge."""

import copy
import json
import os
import re
import shutil
from collections import Counter
from functools import reduce
from operator import getitem

import numpy as np
import pytest

from tests.interop.libtnio_run import COLUMNS, RefusedError, RunLibrary
from tests.interop.qslib_peer import (
    U64_MAX,
    Crate,
    accepted_state,
    bits,
    part_bits,
    resolve,
    rng_state,
    sample_config,
    sample_progress,
    write_fixtures,
)

CONFIG = sample_config()
OTHER_CONFIG = sample_config(count=1)


@pytest.fixture
def crate(build):
    opened = Crate(build)
    yield opened
    opened.close()


@pytest.fixture
def ours(build):
    opened = RunLibrary(build)
    yield opened
    opened.close()


def any_floats(rng, *shape):
    values = rng.integers(0, 2**64, shape, np.uint64).view(np.float64)
    return np.where(np.isfinite(values), values, -0.0)


def any_u64(rng):
    return max(int(rng.integers(0, 2**64, dtype=np.uint64)) >> int(rng.choice([0, 0, 11, 40])), 1)


def files(directory):
    found = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in found}


def verdict(function, *arguments):
    """The result, or None for a refusal."""
    try:
        return function(*arguments)
    except RefusedError:
        return None


def test_the_fixtures_are_what_the_crate_writes(crate, data, tmp_path):
    write_fixtures(crate, tmp_path)
    assert files(tmp_path) == files(data / "qslib")


# ---- Configuration checksums


def assert_same_config(crate, ours, config, directory):
    printed = crate.reprint(config, "yaml")
    ours.call("record_save", ours.value(config), bytes(directory / "ours.json"))
    assert (directory / "ours.json").read_bytes().split(b"\n") == printed["json"].encode().split(
        b"\n"
    )
    assert ours.checksum(config) == printed["checksum"]
    for syntax in "json", "yaml":
        path = directory / f"theirs.{syntax}"
        path.write_bytes(printed[syntax].encode())
        assert ours.text("record_checksum", ours.load_record(path)) == printed["checksum"]


@pytest.mark.parametrize("seed", range(20))
def test_checksums_agree_on_random_numbers(crate, ours, tmp_path, seed):
    rng = np.random.default_rng(seed)
    scaled = rng.normal(size=100) * 10.0 ** rng.integers(-8, 24, 100)
    # Few bits give the decimal ties on which printers of shortest floats differ.
    short = rng.integers(1, 2**24, 100) * 2.0 ** rng.integers(-40, 60, 100)
    quarters = rng.integers(2**50, 2**53, 50) / 4
    couplings = np.concatenate([any_floats(rng, 100), scaled, short, quarters]).tolist()
    assert_same_config(crate, ours, sample_config(couplings, any_u64(rng)), tmp_path)


@pytest.mark.parametrize("base", [2, 10])
def test_checksums_agree_around_powers(crate, ours, tmp_path, base):
    twos, tens = np.ldexp(1.0, range(-1074, 1024)), [float(f"1e{n}") for n in range(-323, 309)]
    powers = twos if base == 2 else np.concatenate([tens, *np.nextafter(tens, [[0], [np.inf]])])
    couplings = [*powers.tolist(), 0.0, -0.0, sum(twos[-53:].tolist())]
    assert_same_config(crate, ours, sample_config(couplings), tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        'a"\\/\b\f\n\r\t\x01\x1f',
        "é ∑ 😀",
        "$f64",
        "1e3",
        "true",
        "null",
        "~",
        "0x1F",
        "no",
        " a: #b ",
    ],
)
def test_checksums_agree_on_text(crate, ours, tmp_path, text):
    config = sample_config(run_id=text)
    config["solver"]["tolerances"] |= {text: 1.0, "\uff21": 2.0, "😀": 3.0}
    assert_same_config(crate, ours, config, tmp_path)


def test_floats_that_the_crate_misreads_from_json(crate, ours):
    config = sample_config(np.random.default_rng(0).normal(size=200).tolist())
    misread = crate.reprint(config, "json")
    assert misread["checksum"] != ours.checksum(config)
    assert misread["checksum"] == ours.checksum(json.loads(misread["json"]))


def test_a_checksum_of_bare_exponents_names_the_configuration(crate, ours, tmp_path):
    text = crate.reprint(CONFIG, "yaml")["json"]
    assert "1e+16" in text
    (tmp_path / "old.json").write_bytes(text.replace("1e+16", "1e16").encode())
    crate("write_manifest", tmp_path, CONFIG, files=["old.json"])
    old = crate("checksum", tmp_path / "old.json")
    edit(tmp_path / "manifest.json", ours.checksum(CONFIG).encode(), old.encode())
    assert ours.audit(tmp_path, CONFIG)["config_checksum"] == old
    with pytest.raises(RefusedError, match="another configuration"):
        ours.audit(tmp_path, OTHER_CONFIG)


# ---- Each side reads what the other writes


def test_manifests_in_both_directions(crate, ours, tmp_path):
    names = ["a.bin", "deep/é.bin", "empty"]
    (tmp_path / "deep").mkdir()
    # The first is past the size at which tnio's own manifests have ranges.
    for name, size in zip(names, [(16 << 20) + 1, 1025, 0], strict=True):
        (tmp_path / name).write_bytes(np.random.default_rng(size).bytes(size))
    crate("write_manifest", tmp_path, CONFIG, files=names)
    theirs = (tmp_path / "manifest.json").read_bytes()
    assert ours.audit(tmp_path, CONFIG)["files"] == 3
    (tmp_path / "manifest.json").unlink()
    ours.write_manifest(tmp_path, CONFIG)
    assert crate("read_manifest", tmp_path, CONFIG) == 3
    assert (tmp_path / "manifest.json").read_bytes() == theirs


@pytest.mark.parametrize("seed", range(5))
def test_checkpoints_in_both_directions(crate, ours, tmp_path, seed):
    rng = np.random.default_rng(seed)
    progress = sample_progress(any_u64(rng), any_u64(rng))
    arrays = {
        "column major": np.asfortranarray(any_floats(rng, 3, 4, 2)),
        "parameters": any_floats(rng, *rng.integers(1, 5, seed + 1)),
        "ω": any_floats(rng, 140_000 if seed == 0 else 1),
    }
    expected = {name: (list(array.shape), bits(array)) for name, array in arrays.items()}

    ours.save_checkpoint(tmp_path / "ours", CONFIG, progress, arrays)
    bundle = crate("read_checkpoint", tmp_path / "ours", CONFIG)
    assert {a["name"]: (a["shape"], a["values"]) for a in bundle["arrays"]} == expected
    assert bundle["envelope"].encode() == (tmp_path / "ours" / "checkpoint.json").read_bytes()
    envelope = json.loads(bundle["envelope"])
    assert envelope["accepted_state"] == accepted_state(progress, arrays)
    assert envelope["rng_state"] == rng_state(progress)
    assert crate("read_manifest", tmp_path / "ours", CONFIG) == 7

    crate.save_checkpoint(tmp_path / "theirs", CONFIG, progress, arrays)
    found, state = ours.open_checkpoint(tmp_path / "theirs", CONFIG)
    assert {name: (list(array.shape), bits(array)) for name, array in state.items()} == expected
    words = str(16 * progress["rng"]["position_blocks"])
    progress["rng"] |= {"stream": 0, "word_in_block": 0, "position_words": words}
    assert found == progress

    with pytest.raises(RefusedError, match="binding mismatch"):
        crate("read_checkpoint", tmp_path / "ours", OTHER_CONFIG)
    with pytest.raises(RefusedError, match="another configuration"):
        ours.open_checkpoint(tmp_path / "theirs", OTHER_CONFIG)


def random_parts(*sizes):
    rng = np.random.default_rng(sizes)
    return [
        {"step": rng.integers(0, 2**64, size, np.uint64).tolist()}
        | {"time": any_floats(rng, size).tolist(), "energy": any_floats(rng, size).tolist()}
        for size in sizes
    ]


@pytest.fixture(params=["parquet", "parquet_python"])
def writer(request, build, tmp_path, monkeypatch):
    """The version of Arrow in use. The second plugin stands in when the first is broken."""
    cache = dict(re.findall(r"^(TNIO_\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))
    if request.param == "parquet":
        return os.path.basename(cache["TNIO_PYARROW"])
    (tmp_path / "parquet.so").touch()
    shutil.copy(build / "lib/tnio/parquet.so.json", tmp_path)
    monkeypatch.setenv("TNIO_PLUGIN_PATH", str(tmp_path))
    monkeypatch.setenv("TNIO_PYTHON", cache["TNIO_TEST_PYTHON"])
    monkeypatch.setenv("PYTHONPATH", cache["TNIO_TEST_NEWER_PYARROW"])
    return os.path.basename(cache["TNIO_TEST_NEWER_PYARROW"])


@pytest.mark.parametrize("sizes", [(), (1,), (3, 5000, 2)])
def test_datasets_in_both_directions(writer, crate, ours, tmp_path, sizes):
    parts = random_parts(*sizes)
    ours.write_parts(tmp_path / "ours", CONFIG, parts)
    assert all(writer.encode() in x.read_bytes() for x in tmp_path.glob("ours/*.parquet"))
    assert crate("read_dataset", tmp_path / "ours", CONFIG) == list(map(part_bits, parts))

    crate.write_parts(tmp_path / "theirs", CONFIG, parts + random_parts(0))
    assert ours.audit(tmp_path / "theirs", CONFIG)["rows"] == sum(sizes)
    joined = {name: [x for part in parts for x in part[name]] for name in COLUMNS}
    assert part_bits(ours.read_rows(tmp_path / "theirs")["columns"]) == part_bits(joined)


def test_tnio_continues_and_recovers_a_dataset_of_the_crate(crate, ours, tnio, tmp_path):
    parts, path = random_parts(2, 3, 4), tmp_path / "rows"
    crate.write_parts(path, CONFIG, parts[:2], complete=False)
    assert "never finished" in tnio.refuses("run", "recover", path)
    ours.write_parts(path, CONFIG, parts[2:])
    assert crate("read_dataset", path, CONFIG) == list(map(part_bits, parts))

    crate.write_parts(tmp_path / "cut", CONFIG, parts)
    (tmp_path / "cut" / "COMPLETE").unlink()
    tnio("run", "recover", "cut")
    assert crate("read_dataset", tmp_path / "cut", CONFIG) == list(map(part_bits, parts))


# ---- Equal verdicts

NUMBERS = [
    0,
    1,
    2,
    3,
    -1,
    127,
    128,
    -128,
    -129,
    255,
    256,
    0.0,
    -0.0,
    1.0,
    0.5,
    -0.5,
    1.5,
    1e-9,
    1e17,
]
NUMBERS += [2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**32, 2**63, U64_MAX]
TEXTS = [
    "",
    " ",
    "\u00a0\u3000",
    "\u200b",
    "\x1c",
    "a b",
    "a\u2003b",
    "x",
    "y",
    "Z",
    "f32",
    "F",
    "1",
]
TEXTS += [
    "custom",
    "rectangular",
    "triangular",
    "explicit",
    "periodic",
    "column_major",
    "big_endian",
]
TEXTS += ["generic:", "generic:a", "generic:a b", "heisenberg_exchange", "rydberg_density_density"]
TEXTS += ["Euler", "Euclidean", "parameters", "payload.bin", "checkpoint.json", "h0", "a/b.parquet"]
TEXTS += [".parquet", "../a.parquet", "/a.parquet", "a" * 63, "a" * 64, "A" * 64, "g" * 64]
UNTIDY_PATHS = ["a//b.parquet", "./a.parquet", "a\\b.parquet"]
MISSING = object()


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:2]:
            yield from places(value[key], (*path, key))


def replacements(path, old):
    yield from [MISSING, None, True, False, 1, "x", [], {}]
    if isinstance(old, dict):
        yield old | {"unknown": 1}
    elif isinstance(old, list):
        yield from [old + old[:1], old[1:], old[::-1]]
    elif isinstance(old, int | float):
        yield from NUMBERS
    else:
        yield from TEXTS
        # tnio is stricter about these in an array's path, as its manual says.
        yield from [] if path[0] == "arrays" else UNTIDY_PATHS


def replaced(record, paths, new):
    record = copy.deepcopy(record)
    for path in reversed(paths):
        parent = reduce(getitem, path[:-1], record)
        if new is MISSING:
            del parent[path[-1]]
        else:
            parent[path[-1]] = new
    return record


def mutants(record):
    """Also changes a value's copies with it, or their disagreement would hide every other rule."""
    yield "unknown field", record | {"unknown": 1}
    found = list(places(record))[1:]
    for path, old in found:
        twins = [other for other, value in found if repr(value) == repr(old)]
        for new in replacements(path, old):
            mutant = replaced(record, [path], new)
            yield (path, new), mutant
            if len(twins) > 1 and path == twins[0]:
                yield (twins, new), replaced(record, twins, new)
            is_term = len(path) == 4 and path[1] in ("interactions", "onsite_terms")
            if (
                is_term
                and (old is None or type(new) is type(old))
                and type(new) in (int, float, str)
            ):
                mutant = copy.deepcopy(mutant)
                if path[-1] != "name" or isinstance(new, str):
                    resolve(mutant["model"])
                    yield (path, new, "resolved again"), mutant


SMALL_RECORDS = {
    "summary": {"energy": -1.5, "uncertainty": 0.25, "samples": 9, "complete": True},
    "exact-run": {"backend": "lanczos", "tolerance": 1e-9, "sector_weight": 2},
    "sse-run": {"num_sites": 2, "beta": 4.0, "operator_string_length": 16, "initial_bits": [0, 1]}
    | {"thermalization_sweeps": 5, "measurement_sweeps": 6, "sweeps_per_measurement": 7}
    | {"chains": 8, "threads": 9},
    "trajectory": {"steps": [1, 2], "times": [0.5, 1.0], "energies": [-1.0, -2.0]},
}
STORED_RECORDS = [
    "config.json",
    "artifacts/manifest.json",
    "checkpoint/checkpoint.json",
    "dataset/manifest.json",
]


@pytest.mark.parametrize("name", [*STORED_RECORDS, *SMALL_RECORDS])
def test_verdicts_agree_on_mutated_records(crate, ours, data, name):
    if name in SMALL_RECORDS:
        record = SMALL_RECORDS[name] | {"schema_version": f"qslib-{name}-v1"}
        record |= {"convention_schema": "qslib-conventions-v1", "config_checksum": "0f" * 32}
    else:
        record = json.loads((data / "qslib" / name).read_bytes())
    accepted, differences = Counter(), []
    for change, mutant in mutants(record):
        # tnio takes that for a user's own parameters.
        if isinstance(mutant, dict) and "schema_version" not in mutant:
            continue
        printed = verdict(crate.reprint, mutant, "json", record["schema_version"])
        theirs, found = printed and printed["checksum"], verdict(ours.checksum, mutant)
        accepted[bool(theirs)] += 1
        if found != theirs:
            differences.append(f"{change}: the crate {theirs}, tnio {found}")
    assert not differences, "\n".join(differences)
    assert min(accepted[True], accepted[False]) >= 30


@pytest.mark.parametrize(
    ("syntax", "old", "new", "cause"),
    [
        ("json", "{", '{"run_id": "first",', "is repeated"),
        ("json", '"test"', '"a\\u0000"', "NUL"),
        ("json", "-0.0", str(10**20), "does not fit 64 bits"),
        ("yaml", ": test", ": 1234567", "put it in quotes"),
        ("yaml", ": test", ": 12e4567", "too large"),
    ],
)
def test_tnio_is_stricter_where_its_manual_says(crate, ours, tmp_path, syntax, old, new, cause):
    text = crate.reprint(CONFIG, "yaml")[syntax].replace(old, new, 1)
    assert crate("reprint", text=text, syntax=syntax, schema="qslib-config-v1")
    (tmp_path / f"config.{syntax}").write_bytes(text.encode())
    with pytest.raises(RefusedError, match=cause):
        ours.load_record(tmp_path / f"config.{syntax}")


def edit(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new, 1))


@pytest.mark.parametrize("kind", ["checkpoint", "dataset", "artifacts"])
def test_verdicts_agree_on_damaged_files(crate, ours, data, tmp_path, kind):
    path = shutil.copytree(data / "qslib" / kind, tmp_path / kind)
    call = "read_" + kind.replace("artifacts", "manifest")
    for name, content in files(path).items():
        assert crate(call, path, CONFIG) and ours.audit(path, CONFIG)
        for damaged in content[:-1] + bytes([content[-1] ^ 1]), content[:-1], content + b"x", None:
            (path / name).unlink()
            if damaged:
                (path / name).write_bytes(damaged)
            assert verdict(crate, call, path, CONFIG) is None, name
            assert verdict(ours.audit, path, CONFIG) is None, name
        (path / name).write_bytes(content)


LAST = np.float64(1.25).tobytes()


@pytest.mark.parametrize(
    ("name", "old", "new", "is_valid"),
    [
        ("parameters.npy", LAST, np.float64(7).tobytes(), True),
        ("parameters.npy", LAST, np.float64("nan").tobytes(), False),
        ("parameters.npy", LAST, np.float64("-inf").tobytes(), False),
        ("parameters.npy", LAST, b"", False),
        ("parameters.npy", LAST, LAST * 2, False),
        ("parameters.npy", b"<f8", b">f8", False),
        ("parameters.npy", b"<f8", b"<i8", False),
        ("parameters.npy", b"False", b"True ", False),
        ("parameters.npy", b"(2, 3)", b"(3, 2)", False),
        ("parameters.npy", b"NUMPY\1", b"NUMPY\2", False),
        ("payload.bin", b'"physical_time":0.4', b' "physical_time": 4e-1', True),
        ("payload.bin", b'"physical_time":0.4', b'"physical_time":0.5', False),
        ("payload.bin", b"{", b'{"unknown":1,', False),
        ("rng-state.bin", b"[7,", b"[8,", False),
    ],
)
def test_verdicts_agree_behind_a_right_checksum(
    crate, ours, data, tmp_path, name, old, new, is_valid
):
    path = shutil.copytree(data / "qslib" / "checkpoint", tmp_path / "checkpoint")
    before = crate("checksum", path / name)
    edit(path / name, old, new)
    edit(path / "checkpoint.json", before.encode(), crate("checksum", path / name).encode())
    assert bool(verdict(crate, "read_checkpoint", path, CONFIG)) == is_valid
    assert bool(verdict(ours.open_checkpoint, path, CONFIG)) == is_valid
