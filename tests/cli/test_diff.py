"""tnio diff finds each change, and says where it is."""

import struct

import pytest

from tests.cli.samples import chain, save
from tests.support.cbor_reference import matrix
from tests.support.paths import STATE


def differences(tnio, first="a", second="b"):
    done = tnio.run("diff", first, second)
    lines = done.stdout.decode().splitlines()
    assert done.returncode == 1
    assert f"differ in {len(lines)} place" in done.stderr.decode()
    return lines


def test_formats_do_not_matter(tnio):
    tnio("convert", STATE, "a.tnio")
    assert tnio("diff", STATE, "a.tnio") == ""


@pytest.mark.parametrize(("order", "index"), [("row", "[1, 2]"), ("column", "[2, 1]")])
def test_one_bit(tnio, order, index):
    save("a", matrix(order=order))
    save("b", matrix(order=order), flip=9)
    assert differences(tnio) == [
        f"object /, block 1 with sectors 1, 1, element {index}: "
        "9.0 (bytes 0000000000002240) vs 9.000000000000002 (bytes 0100000000002240)"
    ]


def test_one_bit_far_into_a_large_block(tnio):
    save("a", matrix([0], [400]))
    save("b", matrix([0], [400]), flip=399 * 400 + 7)
    (line,) = differences(tnio)
    assert "element [399, 7]: 159607.0 " in line


def test_one_bit_of_a_real_state(tnio, tmp_path):
    changed = bytearray(STATE.read_bytes())
    (last,) = struct.unpack("<d", changed[-8:])
    changed[-1] ^= 0x80
    (tmp_path / "b").write_bytes(changed)
    (line,) = differences(tnio, STATE)
    assert line.startswith("object /, site 9, block 1 ")
    assert f": {last!r} (" in line and f" vs {-last!r} (" in line


def test_one_sector(tnio):
    save("a", matrix([0, 1]))
    save("b", matrix([0, 2]))
    assert differences(tnio) == [f"object /, leg {i}, label of sector 1: 1 vs 2" for i in (0, 1)]


def test_one_dimension(tnio):
    save("a", chain((1, 2), (2, 1)))
    save("b", chain((1, 2), (2, 3)))
    assert differences(tnio) == ["object /, site 1, leg 2, dimension of sector 0: 1 vs 3"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"run": {"E": [1, 2]}}, {"run": {"E": [1, 3]}}, ".run.E[1]: 2 vs 3"),
        ({"E": 1}, {"E": 1.0}, ".E: 1 vs 1.0"),
        ({"E": 0.0}, {"E": -0.0}, ".E: 0.0 vs -0.0"),
        ({}, {"labels": None}, ".labels: (not set) vs null"),
    ],
)
def test_one_attribute(tnio, first, second, expected):
    save("a", matrix() | {"attributes": first})
    save("b", matrix() | {"attributes": second})
    assert differences(tnio) == ["object /, attributes" + expected]


def test_long_values_are_shown_where_they_part(tnio):
    for name in "ab":
        save(name, matrix(), attributes={"log": "\u03c8" * 500 + name + "\u03c8" * 500})
    (line,) = differences(tnio)
    first, second = line.split(" vs ")
    assert "\u03c8a\u03c8" in first and "\u03c8b\u03c8" in second
    assert "\\x" not in line and len(line) < 500


def test_missing_objects(tnio):
    save("a", matrix(path="/x"), matrix(path="/y"))
    save("b", matrix(path="/y"), matrix(path="/z"))
    assert differences(tnio) == ["object /x: present vs missing", "object /z: missing vs present"]
    assert tnio("diff", "a", "b", "--object", "/y") == ""
