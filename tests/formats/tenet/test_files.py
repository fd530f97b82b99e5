"""The tenet format through the command line, on files that tenet wrote and on edits of them."""

import gzip
import json
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support import tenet_files as files
from tests.support.tenet_files import ABSENT, CHAIN, DATA, SU2, SU3, U1, content, flat

TENSORS = sorted(p.name for p in DATA.glob("*.npz"))
CHAINS = sorted(p.name for p in DATA.iterdir() if p.is_dir())


def answers(name):
    return json.loads((DATA / name).with_suffix(".expect.json").read_text())


def rewritten(tnio, source, *options):
    tnio("convert", source, "native.tnio")
    tnio("convert", "native.tnio", "again", "--to", "tenet", *options)
    return content("again")


def dual(provider, sector):
    if provider["kind"] == "Product":
        return [dual(*pair) for pair in zip(provider["factors"], sector, strict=True)]
    if provider["kind"] == "SUN":
        return [sector[0][::-1]]
    return [-sector[0]] if provider["kind"] == "U1" else sector


def our_key(legs, trees):
    """A key as docs/reference/model.md defines it, from tenet's pair of trees."""
    uncoupled = {side: iter(trees[side]["uncoupled"]) for side in ("out", "in")}
    key = []
    for leg in legs:
        label, space = next(uncoupled[leg["side"]]), leg["space"]
        sector = dual(space["provider"], label) if leg["dual"] else label
        key.append([known for known, _ in space["sectors"]].index(sector))
    if '"kind": "SU' in json.dumps(legs[0]):
        key += [trees["out"]["coupled"]]
        key += [[trees[side]["inner"], trees[side]["multiplicities"]] for side in ("out", "in")]
    return tuple(flat(key))


@pytest.mark.parametrize("name", TENSORS)
def test_each_key_holds_its_member(build, name):
    header, members = files.read(DATA / name)
    expected = answers(name)
    keys = [our_key(header["legs"], trees) for trees in expected["block_keys"]]
    [found] = files.list_blocks(build, DATA / name)
    assert list(found) == sorted(keys)
    assert [list(found[key].shape) for key in keys] == expected["block_shapes"]
    files.assert_same_blocks(found, {key: members[f"b{i}"] for i, key in enumerate(keys)})


@pytest.mark.parametrize("name", CHAINS)
def test_chain_has_its_amplitudes(tnio, name):
    tnio("convert", DATA / name, "dense.npz", "--to", "dense")
    with np.load("dense.npz") as sites:
        state = np.ones(1)
        for i in range(answers(name)["sites"]):
            state = np.tensordot(state, sites[f"site_{i}"], 1)
    np.testing.assert_allclose(state[..., 0], np.load(DATA / f"{name}.expect.npy"), atol=1e-13)


@pytest.mark.parametrize("compress", ["false", "true"])
@pytest.mark.parametrize("name", TENSORS + CHAINS)
def test_rewrite_changes_nothing(tnio, name, compress):
    options = ["-o", f"compress={compress}", "-o", "strict=true"]
    assert rewritten(tnio, DATA / name, *options) == content(DATA / name)
    with zipfile.ZipFile("again/000.npz" if name in CHAINS else "again") as archive:
        methods = {member.compress_type for member in archive.infolist()}
    assert methods == {zipfile.ZIP_DEFLATED if compress == "true" else zipfile.ZIP_STORED}


@pytest.mark.parametrize("name", files.MALFORMED)
def test_malformed_is_refused(tnio, name):
    *change, message = files.MALFORMED[name]
    path = files.variant(*change)
    assert message in tnio.refuses("convert", path, "out.tnio", capped=True)
    assert not Path("out.tnio").exists()


@pytest.mark.parametrize("name", files.UNUSUAL)
def test_unusual_means_the_same(tnio, name):
    *change, note = files.UNUSUAL[name]
    path = files.variant(*change)
    said = tnio.run("verify", path).stderr.decode()
    assert said.count(note) == 1 if note else not said
    assert rewritten(tnio, path) == content(DATA / path)


def test_byte_orders_may_be_mixed(tnio):
    path = files.variant(SU3, "members/b3", lambda block: np.asfortranarray(block.astype(">f8")))
    assert rewritten(tnio, path) == content(DATA / SU3)


def test_legs_with_different_providers_are_refused(tnio):
    path = files.variant(SU2, "legs/1/space/provider", {"kind": "U1"})
    assert "leg 1: its provider is U1, but the first leg's is SU2" in tnio.refuses("info", path)


def test_site_of_another_rank_is_refused(tnio):
    path = files.variant(f"{CHAIN}/000.npz", None, ABSENT)
    (path / "000.npz").write_bytes((DATA / SU2).read_bytes())
    assert "000.npz has 2 legs, but a site has 3" in tnio.refuses("info", path)


def test_tensor_without_blocks_is_f64(tnio):
    assert tnio.info(DATA / "u1_no_blocks.npz")["objects"][0]["scalar"] == "f64"


@pytest.mark.parametrize(
    ("rank", "claim", "message"),
    [(23, 2**22, "b0.npy is missing"), (23, 0, "its legs give 4194304"), (60, 2**59, "max_blocks")],
)
def test_huge_table_is_refused_unbuilt(tnio, rank, claim, message):
    legs = [files.leg("out", {"kind": "Z2"}, [[[0], 1], [[1], 1]])] * rank
    files.write("huge.npz", {"format": 1, "legs": legs, "gauges": {}, "num_blocks": claim}, {})
    assert message in tnio.refuses("info", "huge.npz", capped=True)


def test_huge_block_is_refused_unallocated(tnio):
    path = files.variant(SU2, "legs/0/space/sectors", lambda old: [[a, 2**40] for a, _ in old])
    assert "b0.npy" in tnio.refuses("convert", path, "out.tnio", capped=True)


def test_huge_chain_is_refused_unbuilt(tnio):
    path = files.variant(files.SUMMARY, "n_sites", 2**62)
    assert "007.npz is missing" in tnio.refuses("info", path, capped=True)


def test_changed_number_is_found(tnio):
    block = files.read(DATA / SU3)[1]["b3"].tobytes()
    Path("bad.npz").write_bytes((DATA / SU3).read_bytes().replace(block, block[::-1]))
    assert "b3.npy" in tnio.refuses("verify", "bad.npz")


@pytest.mark.parametrize("header", [np.arange(3.0), np.array("run 7"), np.array('{"format": 1}')])
def test_other_arrays_called_header_are_not_claimed(tnio, header):
    np.savez("plain.npz", header=header, b0=np.zeros(2))
    done = tnio.run("info", "--json", "plain.npz")
    assert b'"tenet"' not in done.stdout and b"is missing" not in done.stderr
    assert "header.npy" in tnio.refuses("info", "-i", "format=tenet", "plain.npz")


def test_foreign_gauge_is_carried_but_not_used(tnio):
    path = files.variant(SU2, "gauges/SU2", "my-own-gauge")
    tnio("convert", path, "native.tnio")
    assert b"my-own-gauge" in Path("native.tnio").read_bytes()
    for refusal in [
        tnio.refuses("verify", "-i", "any_gauge=false", path),
        tnio.refuses("verify", "-i", "any_gauge=false", "native.tnio"),
        tnio.refuses("convert", "native.tnio", "again", "--to", "tenet"),
    ]:
        assert '"my-own-gauge"' in refusal and '"su2=racah;' in refusal
    assert not Path("again").exists()


def test_missing_gauge_stays_missing(tnio):
    path = files.variant(SU2, "gauges/SU2", ABSENT)
    assert "none was recorded" in tnio.refuses("verify", "-i", "any_gauge=false", path)
    assert rewritten(tnio, path) == content(path)
    strict = tnio.refuses("convert", path, "other", "--to", "tenet", "-o", "strict=true")
    assert "tenet will assume its own" in strict


def write_chain(provider, unit, gauges):
    """A product state with one site for each map of gauges."""
    Path("chain").mkdir()
    summary = {"format": 1, "n_sites": len(gauges), "center": None}
    Path("chain/mps.json").write_text(json.dumps(summary))
    legs = [files.leg(side, provider, [[unit, 1]]) for side in ("out", "out", "in")]
    for i, entry in enumerate(gauges):
        header = {"format": 1, "legs": legs, "gauges": entry, "num_blocks": 1}
        files.write(f"chain/{i:03}.npz", header, {"b0": np.full((1, 1, 1), float(i))})


def test_sites_may_spell_their_gauge_differently(tnio):
    old = "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"
    write_chain({"kind": "SU2"}, [0], [{"SU2": old}, files.read(DATA / SU2)[0]["gauges"]])
    assert b"in several ways" in tnio.run("verify", "chain").stderr
    assert rewritten(tnio, "chain")["001.npz"][0]["gauges"] == {"SU2": old}
    files.edit(Path("chain/001.npz"), "gauges/SU2", "mine")
    assert f'"mine", but the first site\'s is "{old}"' in tnio.refuses("verify", "chain")


def test_long_chain_needs_few_descriptors(tnio):
    write_chain({"kind": "U1", "name": "U1"}, [0], [{}] * 1005)
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
    tnio("convert", "chain", "again", "--to", "tenet", "-o", "sync=false", **options)
    assert content("again") == content("chain")


def test_chain_without_sites(tnio):
    write_chain(None, None, [])
    assert rewritten(tnio, "chain") == content("chain")


@pytest.mark.parametrize("name", ['a"\\\n\x1b', "é😀", "0", 0, -(2**63), 2**64 - 1])
def test_leg_names_survive(tnio, name):
    path = files.variant(U1, "legs/0/name", name)
    assert rewritten(tnio, path) == content(path)


def test_tensor_passes_through_pipes(tnio):
    piped = tnio.run("convert", "-", "-", "--to", "tenet", input=(DATA / SU3).read_bytes())
    Path("again").write_bytes(piped.stdout)
    assert content("again") == content(DATA / SU3)


@pytest.mark.parametrize(
    ("source", "total"),
    [("tenpy/hubbard_L5_n_sz_compact", [[5], [1]]), ("itensor/hubbard_nf_sz_L4", [[3], [1]])],
)
def test_foreign_state_gets_the_legs_of_tenets_own(tnio, data, source, total):
    Path("in.h5").write_bytes(gzip.decompress((data / f"{source}.h5.gz").read_bytes()))
    tnio("convert", "in.h5", "psi", "--to", "tenet")
    sites = [files.read(path)[0]["legs"] for path in sorted(Path("psi").glob("*.npz"))]
    assert {leg["name"] for legs in sites for leg in legs} == {None}
    edges = [(leg["dual"], leg["space"]["sectors"]) for leg in (sites[0][0], sites[-1][2])]
    assert edges == [(True, [[total, 1]]), (False, [[[[0], [0]], 1]])]
