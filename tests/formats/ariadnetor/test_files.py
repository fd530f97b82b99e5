"""ariadnetor files through the command line."""

import json
from pathlib import Path

import cbor2
import numpy as np
import pytest

from tests.support import ariadnetor_streams as streams
from tests.support import paths

DATA = paths.DATA / "ariadnetor"
GOOD = sorted(path.stem for path in DATA.glob("*.mps"))
DAMAGED = {
    "bad_magic": "not in a known format",
    "bad_z2_value": "site 0: leg 1: sector 1: the sector has the Z2 charge 2",
    "block_size_overflow": "site 0: the extents of its blocks overflow",
    "dense_extent_overflow": "site 0: leg 1: extent 9223372036854775808 overflows",
    "descending_sectors": "site 0: leg 1: sector -1 is out of order",
    "duplicate_sector": "site 0: leg 1: sector 0 is repeated",
    "fusion_overflow": "site 0: leg 1: adding its charges reaches 4294967294",
    "leg_dim_overflow": "site 0: leg 1: sector 1: dim 18446744073709551615 overflows",
    "manifest_length_mismatch": "4 bytes remain after the item",
    "over_budget_table": "site 0: data_len is 8 bytes, but its legs call for 1099511627776 x 8",
    "oversized_site_body": "site 0: data_len is 16 bytes, but its legs call for 1 x 8",
    "sector_trailing_bytes": "the sector has 2 bytes, but Z2 takes 1",
    "too_many_candidates": "site 0: its legs have more than 2^24 combinations",
    "trailing_bytes": "trailing bytes: its content ends after 358",
    "truncated_data": "site 0: truncated: it has 357 bytes",
    "truncated_header": "it may be truncated",
    "truncated_manifest": "manifest: truncated: it has 100 bytes",
    "version_0": "format_version is 0",
    "version_2": "format_version is 2",
    "zero_dim": "site 0: leg 1: sector 1: its dimension is zero",
}


def rewritten(tnio, content, *options):
    """What a file becomes when it is converted directly, which the other routes must match."""
    Path("in.mps").write_bytes(content)
    tnio("convert", "in.mps", "direct.mps", *options)
    tnio("convert", "in.mps", "native.tnio", *options)
    tnio("convert", "native.tnio", "indirect.mps", *options)
    # Without a place for temporary files, a pipe must be converted in one pass.
    command = ["convert", "-", "-", "--to", "ariadnetor", *options]
    piped = tnio.run(*command, input=content, env={"TMPDIR": "missing"})
    assert piped.returncode == 0, piped.stderr
    assert Path("direct.mps").read_bytes() == Path("indirect.mps").read_bytes() == piped.stdout
    return piped.stdout


def test_every_file_is_covered():
    assert len(GOOD) == 13
    assert set(DAMAGED) == {path.stem for path in (DATA / "bad").glob("*.mps")}


@pytest.mark.parametrize("name", GOOD)
def test_structure(tnio, name):
    expected = json.loads((DATA / f"{name}.expect.json").read_text())
    report = tnio.info(DATA / f"{name}.mps")
    assert report["format"] == "ariadnetor"
    (found,) = report["objects"]
    assert (found["path"], found["boundary"]) == ("/", "finite")
    for key in ("kind", "sites", "scalar", "symmetry", "bond_dims"):
        assert found[key] == expected[key]
    if expected["symmetry"]:
        assert found["num_blocks"] == sum(map(len, expected["site_block_shapes"]))


@pytest.mark.parametrize("name", [n for n in GOOD if (DATA / f"{n}.expect.npy").exists()])
def test_amplitudes(tnio, name):
    expected = np.load(DATA / f"{name}.expect.npy")
    tnio("convert", DATA / f"{name}.mps", "dense.npz", "--to", "dense")
    state = np.ones(1, complex)
    with np.load("dense.npz") as sites:
        for i in range(expected.ndim):
            state = np.tensordot(state, sites[f"site_{i}"], 1)
    tolerance = 1e-5 if "f32" in name or "c64" in name else 1e-12
    np.testing.assert_allclose(state[..., 0], expected, atol=tolerance * abs(expected).max())


@pytest.mark.parametrize("name", GOOD)
def test_rewrite_is_identical(tnio, name):
    content = (DATA / f"{name}.mps").read_bytes()
    assert rewritten(tnio, content, "--strict") == content


@pytest.mark.parametrize("name", streams.ODD)
def test_odd_chain_comes_back(tnio, name):
    assert rewritten(tnio, streams.ODD[name], "--strict") == streams.ODD[name]
    tnio("verify", "in.mps")
    tnio("diff", "in.mps", "native.tnio")
    assert "MPS" in tnio("info", "in.mps").upper()


@pytest.mark.parametrize("name", streams.RESPELLED)
def test_other_spelling_gives_the_usual_file(tnio, name):
    spelling, usual = streams.RESPELLED[name]
    assert spelling != usual
    assert rewritten(tnio, spelling) == usual


def test_unknown_keys_are_noted_once(tnio):
    Path("in.mps").write_bytes(streams.RESPELLED["unknown_keys"][0])
    notes = tnio.run("convert", "in.mps", "out.tnio").stderr.decode()
    assert notes.count("\n") == 1 and 'unknown keys (11), starting with "note"' in notes
    assert "unknown keys" in tnio.refuses("convert", "in.mps", "strict.tnio", "--strict")


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_file(tnio, name):
    path = DATA / "bad" / f"{name}.mps"
    message = tnio.refuses("verify", path, capped=True)
    assert DAMAGED[name] in message.partition(path.name)[2]
    piped = tnio.refuses("convert", "-", "out.tnio", input=path.read_bytes(), capped=True)
    assert DAMAGED[name].removeprefix("site 0: ") in piped
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", streams.MALFORMED)
def test_malformed_file(tnio, name):
    content, cause = streams.MALFORMED[name]
    Path("in.mps").write_bytes(content)
    assert cause in tnio.refuses("verify", "in.mps", capped=True)
    assert cause in tnio.refuses("verify", "-", input=content, capped=True)


def test_huge_table_is_not_built_for_missing_numbers(tnio):
    manifest = streams.chain(streams.sparse(2704156, *[streams.SPIN] * 24))
    content = streams.frame(cbor2.dumps(manifest), 1)
    Path("in.mps").write_bytes(content)
    assert "site 0: truncated" in tnio.refuses("verify", "in.mps", capped=True)
    assert "site 0: truncated" in tnio.refuses("verify", "-", input=content, capped=True)


def test_fruitless_searches_add_up_over_sites(tnio):
    legs = [streams.leg("Out", (0, 1), (2 << k, 1)) for k in range(22)]
    fruitless = streams.sparse(0, *legs, streams.EDGE, flux=1)
    Path("few.mps").write_bytes(streams.stream(streams.chain(*[fruitless] * 3)))
    tnio("verify", "few.mps")
    Path("many.mps").write_bytes(streams.stream(streams.chain(*[fruitless] * 500)))
    assert "max_search_steps" in tnio.refuses("verify", "many.mps", capped=True)
