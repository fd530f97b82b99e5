"""tnio and the script agree on records with one value changed, and on checksums."""

import json
import random
import struct
from copy import deepcopy
from pathlib import Path

import pytest

from tests.support.command import SANITIZED
from tests.system.verifier.judges import PARAMETERS, disagreement, read, rebind, script, write

GONE = object()
VALUES = [GONE, None, True, 0, -1, 1.0, 0.5, 2**63, 2**64, "", " ", "x", "../x", "a\0", [], [1], {}]


def places(value, at=()):
    """The keys that lead to each value. A long list gives its ends."""
    yield at, value
    keys = value if type(value) is dict else ()
    if type(value) is list and value:
        keys = sorted({0, len(value) - 1})
    for key in keys:
        yield from places(value[key], (*at, key))


def near(value):
    """Changes that keep the type."""
    if type(value) is dict:
        return [value | {"unknown": 1}]
    if type(value) is list:
        return [value + value[:1], value[::-1]]
    if type(value) is str:
        return [value.upper(), value[:-1] + "9"]
    return [not value] if type(value) is bool else [] if value is None else [value + 1]


def variants(record, per_place):
    draw = random.Random(1)
    for at, old in list(places(record))[1:]:
        for value in near(old) + draw.sample(VALUES, per_place):
            changed = parent = deepcopy(record)
            for key in at[:-1]:
                parent = parent[key]
            if value is GONE:
                del parent[at[-1]]
            else:
                parent[at[-1]] = value
            yield f"{at} = {'nothing' if value is GONE else repr(value)[:80]}", changed


PER_PLACE = 0 if SANITIZED else 2
RECORDS = [
    "checkpoint/checkpoint.json",
    "checkpoint/manifest.json",
    "run/checkpoints/step-000000000006/trajectory.json",
    "trajectory/manifest.json",
    "not-finite-checkpoint/not-finite.json",
    "changed-checkpoint/first-config.json",
    "paged/manifest.json",
    "paged/page-000016-*.json",
    "artifacts/manifest.json",
    "qslib-checkpoint/checkpoint.json",
    "qslib-checkpoint/payload.bin",
    "qslib-checkpoint/rng-state.bin",
    "qslib-dataset/manifest.json",
    "qslib-artifacts/manifest.json",
]


@pytest.mark.parametrize("record", RECORDS)
def test_each_value_of_a_record(tnio, copy, record):
    kind, name = record.split("/", 1)
    (path,), wrong = copy(kind).glob(name), []
    # A page's entries have the schema of the manifest's.
    for change, changed in variants(read(path), 0 if "page-" in name else PER_PLACE):
        write(path, changed)
        rebind(path)
        found = disagreement(tnio, "copy")
        # The script does not open a state, and says so.
        if found and "its structure is not the one" in found:
            assert "layout_fingerprint" in change and "fingerprint need tnio" in found
        elif found:
            wrong.append(f"{change}: {found}")
    assert not wrong, "\n".join(wrong)


def verdicts(tnio, text):
    """The checksums that the two find for a configuration, or None for a refusal."""
    Path("config.json").write_bytes(text.encode())
    done, (status, output) = tnio.run("run", "config", "config.json"), script("config.json")
    assert done.returncode in (0, 1) and status in (0, 1)
    ours = None if done.returncode else done.stdout.decode().split()[0]
    return ours, None if status else output.split()[-1]


FULL = {
    "schema_version": "tnio-config-v1",
    "run_id": 'é "\\\n\x1f\x7f\U0001f600',
    "conventions": {
        "site_order": "custom",
        "sites": [1, 0],
        "byte_order": "big_endian",
        "basis": "z",
        "other": {"b": 1.0, "a": None},
    },
    "model": {
        "kind": "ising",
        "num_sites": 2,
        "coefficients": {"J": 1, "\U0001f600": [0.5], "\uffff": -0.0},
        "disorder": {
            "distribution": "box",
            "seed": 1,
            "realization_index": 2,
            "realized": {"h": [1]},
        },
    },
    "solver": {
        "backend": "tebd",
        "dtype": "f64",
        "tolerances": {"cut": 1e-10},
        "rng": {"algorithm": "chacha20", "seed_scheme": "plain", "seed": 2**64 - 1},
    },
    "application": {"z": [1e2, {"b": 2.0**53, "a": 2.0**54}], "a": {}, "zero": -0.0},
}


def stored(parameters):
    return {"schema_version": "tnio-config-v2", "parameters": parameters}


@pytest.mark.parametrize("dialect", ["tnio", "own", "stored", "qslib"])
def test_each_value_of_a_configuration(tnio, data, dialect):
    config = {
        "tnio": FULL,
        "own": PARAMETERS,
        "stored": stored(PARAMETERS),
        "qslib": read(data / "qslib/config.json"),
    }[dialect]
    # The user's own parameters have few places.
    per_place = 2 if dialect == "own" else PER_PLACE
    found = {c: verdicts(tnio, json.dumps(v)) for c, v in variants(config, per_place)}
    wrong = [f"{change}: {pair}" for change, pair in found.items() if pair[0] != pair[1]]
    assert not wrong, "\n".join(wrong)
    assert len(set(found.values())) > 10 and ((None, None) in found.values() or dialect == "own")


def test_the_checksum_of_random_floats(tnio):
    draw = random.Random(2)
    numbers = [struct.unpack("<d", draw.randbytes(8))[0] for _ in range(3000)]
    numbers = [x for x in numbers if x - x == 0] + [5e-324, 1.7976931348623157e308]
    numbers += [m * 10.0**e for e in range(-8, 24) for m in (1, -1.5, draw.random())]
    model = FULL["model"] | {"coefficients": {"x": numbers}}
    ours, theirs = verdicts(
        tnio, json.dumps(FULL | {"model": model, "application": {"x": numbers}})
    )
    assert ours and ours == theirs


@pytest.mark.parametrize(
    "old, new, sound",
    [
        ('{\n "schema', '\ufeff{\r\n "schema', True),
        ('"J": 1', '"J": 100e-2', True),
        ('"J": 1', '"J": -0', True),
        ('"J": 1', '"J": 100000000000000000000', False),
        ('"a": {}', '"a": {"$$k": 1, "$k": 2}', True),
        ('"a": {}', '"a": {"$f64": "7FF0000000000000"}', True),
        ('"a": {}', '"a": {"$f64": "4000000000000000"}', True),
        ('"a": {}', '"a": {"$f64": "x"}', True),
        ('"J": 1', '"J": {"$f64": "7ff0000000000000"}', False),
        ('"J": 1', '"J": {"$f64": "4000000000000000"}', False),
        ('"ising"', '"\\u00a0"', False),
        ('"ising"', '"\\u001f"', True),
        ('"J": 1', '"J": 1, "J": 1', False),
        ('"J": 1', '"J": NaN', False),
        ('"J": 1', '"J": 1e999', False),
        ('"J": 1', '"J": 1,', False),
        ('"ising"', '"\\ud800"', False),
        ('"a": {}', '"a": ' + "[" * 5000 + "]" * 5000, False),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_spellings(tnio, old, new, sound):
    text = json.dumps(FULL, indent=1)
    assert old in text
    ours, theirs = verdicts(tnio, text.replace(old, new))
    assert ours == theirs and bool(ours) == sound


NAN, OTHER_NAN = {"$f64": "7ff8000000000000"}, {"$f64": "FFF0000000000001"}
INFINITY, MINUS_INFINITY = {"$f64": "7ff0000000000000"}, {"$f64": "fff0000000000000"}


@pytest.mark.parametrize(
    "first, second, same",
    [
        ({"x": [1e19, -(2.0**63), -0.0]}, stored({"x": [10**19, -(2**63), 0]}), True),
        ({"x": 2.0**64}, {"x": 2**64 - 1}, False),
        ({"x": -1e19}, stored({"x": -1e19}), True),
        ({"x": None}, {}, False),
        ({"$a": [{"$$b": 1}], "$10": 2}, stored({"$$10": 2, "$$a": [{"$$$b": 1}]}), True),
        ({"$a": 1}, stored({"$a": 1}), False),
        ({"x": OTHER_NAN}, stored({"x": {"$$f64": OTHER_NAN["$f64"]}}), True),
        (stored({"x": [NAN]}), stored({"x": [OTHER_NAN]}), True),
        (stored({"x": INFINITY}), stored({"x": MINUS_INFINITY}), False),
        ({"x": {"schema_version": 1}}, stored({"x": {"schema_version": 1.0}}), True),
    ],
)
def test_own_parameters(tnio, first, second, same):
    (ours, theirs), other = (verdicts(tnio, json.dumps(config)) for config in (first, second))
    assert ours and ours == theirs and other[0] and other[0] == other[1]
    assert (ours == other[0]) == same


@pytest.mark.parametrize(
    "text", ['{"schema_version": null}', "[1]", '{"x": NaN}', '{"x": "\\u0000"}']
)
def test_what_are_no_parameters(tnio, text):
    assert verdicts(tnio, text) == (None, None)
