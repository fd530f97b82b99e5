"""tnio info and tnio verify."""

from pathlib import Path

import pytest

from tests.cli.samples import chain, save
from tests.support.cbor_reference import matrix
from tests.support.paths import STATE


def test_info_shows_a_state(tnio):
    lines = [" ".join(line.split()) for line in tnio("info", STATE).splitlines()]
    assert lines[0] == f"{STATE}: format ariadnetor, 1 object"
    assert lines[2:9] == [
        "/: finite MPS of 10 sites, bond dimension up to 32",
        "symmetry U1",
        "numbers f64, column-major, 5.5 KiB in 60 blocks",
        "total charge 0",
        "form mixed, center at site 0",
        "physical, at site dim sector:dim",
        "0 to 9 2 -1:1 1:1 spin (down, up)",
    ]
    assert "5 32 -5:1 -3:5 -1:10 1:10 3:5 5:1" in lines


def test_info_as_json(tnio):
    (state,) = tnio.info(STATE)["objects"]
    expected = {"path": "/", "kind": "mps", "scalar": "f64", "symmetry": ["U1"], "sites": 10}
    expected |= {"num_blocks": 60, "bytes": 5600, "boundary": "finite"}
    assert {key: state[key] for key in expected} == expected
    assert state["bond_dims"] == [2, 4, 8, 16, 32, 16, 8, 4, 2]
    assert state["bonds"][1] == {"dim": 4, "sectors": ["-2", "0", "2"], "dims": [1, 2, 1]}


def test_info_shows_tensors_and_selects_one(tnio):
    save("a", matrix(path="/a"), matrix(path="/b", keys=[(1, 1)]))
    assert [item["num_blocks"] for item in tnio.info("a")["objects"]] == [2, 1]
    text = tnio("info", "a", "--object", "b")
    assert "/b: tensor of rank 2" in text and "/a" not in text
    assert "72 bytes in 1 block (other allowed blocks are zero)" in text
    assert "dim 5, out  0:2  1:3" in text


@pytest.mark.parametrize("text", ["U1 x Z2", "U1xZ2", "u(1)xz(2)", "u1Xz2", "U1x(Z2)", "U1*Z2"])
def test_spellings_of_an_expected_symmetry(tnio, text):
    message = tnio.refuses("info", STATE, "-i", f"expect_symmetry={text}")
    assert message.endswith("its symmetry is U1, but U1 x Z2 is expected\n")


def test_a_files_text_cannot_drive_the_terminal(tnio):
    attributes = {"\x1b[2J": "\x1b]0;x\x07\n", "long": "\u03c8" * 500}
    save("a", matrix(), attributes=attributes)
    text = tnio("info", "a")
    assert "\x1b" not in text and "\x07" not in text and "\u03c8..." in text
    assert tnio.info("a")["attributes"] == attributes


def test_verify_says_how_much_it_could_check(tnio):
    tnio("convert", STATE, "a.tnio")
    assert tnio("verify", "a.tnio") == "a.tnio: ok (cbor, 10 tensors, 5.5 KiB; checksums match)\n"
    assert "the format has no checksums" in tnio("verify", STATE)


def test_verify_names_the_damaged_site_and_goes_on(tnio):
    tnio("convert", STATE, "good.tnio")
    damaged = bytearray(Path("good.tnio").read_bytes())
    damaged[-9] ^= 1
    Path("bad.tnio").write_bytes(damaged)
    done = tnio.run("verify", "bad.tnio", "absent", "good.tnio")
    first, second, count = done.stderr.decode().splitlines()
    assert done.returncode == 1 and done.stdout.startswith(b"good.tnio: ok")
    assert first.startswith("tnio: bad.tnio: site 9: ") and "checksum" in first
    assert second.startswith("tnio: absent: ") and count == "tnio: 2 of 3 files failed"


def test_verify_notes_a_bond_whose_ends_differ(tnio):
    assert tnio.run("verify", save("a", chain((1, 2), (2, 1)))).stderr == b""
    done = tnio.run("verify", save("a", chain((1, 2), (3, 1))))
    assert done.returncode == 0
    assert b"note: a: object /: the bond between sites 0 and 1" in done.stderr
