"""The commands on tenet's non-Abelian and fermionic states."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from tests.modules.mps.test_commands import HEISENBERG, file, overlap
from tests.support.paths import DATA

CORPUS = DATA / "tenet-expanded"
STATES = sorted(path for path in CORPUS.glob("mps_*") if path.is_dir())
SINGLET = CORPUS / "mps_su2_heisenberg_l10"
DOUBLET = CORPUS / "mps_su2_j1j2_l7_doublet_plain_left_edge"
TRIPLET = CORPUS / "mps_su2_spin1_l7_triplet_right_edge"
HUBBARD = CORPUS / "mps_fz2u1su2_hubbard_l6_n6_singlet"
each_state = pytest.mark.parametrize("state", STATES, ids=lambda path: path.name)


def expected(state):
    return json.loads(Path(f"{state}.expect.json").read_text())


@each_state
def test_schmidt_values_are_those_of_the_full_array(tnio, state):
    is_multiplet = "multiplet" in expected(state)
    array = np.load(f"{state}.{'multiplet' if is_multiplet else 'expect'}.npy")
    sites = expected(state)["sites"]
    array = array if is_multiplet else array.reshape(1, *[round(array.size ** (1 / sites))] * sites)
    done = tnio.run("dump", "--json", "--schmidt", "--entropy", state)
    assert ("the state is a multiplet" in done.stderr.decode()) == is_multiplet
    bonds = json.loads(done.stdout)["bonds"]
    assert len(bonds) == sites - 1
    for bond in bonds:
        matrix = array.reshape(np.prod(array.shape[: bond["bond"] + 1]), -1)
        values = np.linalg.svd(matrix, compute_uv=False) / np.linalg.norm(array)
        found = bond["schmidt_values"]
        assert found + [0] * (len(values) - len(found)) == pytest.approx(values, abs=1e-12)
        squares = values[values > 0] ** 2
        assert bond["entropy"] == pytest.approx(-squares @ np.log(squares), abs=1e-12)
        assert bond.get("of_all_members", False) == is_multiplet
    middle = expected(state)["middle_bond"]
    bond = bonds[middle["sites_on_left"] - 1]
    listed = [x["value"] * x["dimension"] ** 0.5 for x in bond.get("multiplets", [])]
    listed = sorted(listed, reverse=True) or bond["schmidt_values"]
    assert listed == pytest.approx(
        [x for x in middle["tenet_schmidt_values"] if x > 1e-14], abs=1e-12
    )


@each_state
def test_info_tells_multiplets_from_states(tnio, state):
    [found], wanted = tnio.info(state)["objects"], expected(state)
    assert found["bond_dims"] == wanted["bond_dims"]
    assert found.get("dense_bond_dims", found["bond_dims"]) == wanted["dense_bond_dims"]
    assert ("dense_bond_dims" in found) == any("SU" in kind for kind in found["symmetry"])


def test_info_and_plot_as_text(tnio):
    totals = {SINGLET: "0", DOUBLET: "1/2", TRIPLET: "1", HUBBARD: "(0, 6, 0)"}
    for state, total in totals.items():
        assert f"total sector {total}\n" in tnio("info", state)
    assert tnio.info(HUBBARD)["objects"][0]["dense_phys_dims"] == [4] * 6
    assert "up to 6 multiplets (16 states)" in tnio("info", DOUBLET)
    assert "3 6 16 0:2 1:3 2:1" in " ".join(tnio("info", DOUBLET).split())
    tensor = CORPUS / "su3_f64_rank3_multiplicity"
    legs = tnio.info(f"{tensor}.npz")["objects"][0]["legs"]
    assert tuple(leg["dense_dim"] for leg in legs) == np.load(f"{tensor}.expect.npy").shape
    assert f"({legs[0]['dense_dim']} states), out" in tnio("info", f"{tensor}.npz")
    picture = tnio("plot", DOUBLET, "-")
    assert "6 in multiplets, 16 in states" in picture and "bond 3, entropy" in picture
    assert "is a multiplet" in picture and "is a multiplet" not in tnio("plot", SINGLET, "-")


@pytest.mark.parametrize("other", HEISENBERG)
def test_the_singlet_is_the_ground_state_of_four_libraries(tnio, other):
    for pair in itertools.permutations([SINGLET, file(other)]):
        assert overlap(tnio, "--strict", *pair)["fidelity"] == pytest.approx(1, abs=1e-9)


@each_state
def test_a_state_equals_itself_and_its_conversions(tnio, state):
    assert overlap(tnio, state, state)["overlap"] == pytest.approx([1, 0])
    for target in "tenpy", "itensor":
        tnio("convert", state, f"{target}.h5", "--to", target)
        report = overlap(tnio, state, f"{target}.h5")
        assert report["overlap"] == pytest.approx([1, 0])


@pytest.mark.parametrize(
    "state, members", [(DOUBLET, ["1/2", "-1/2"]), (TRIPLET, ["1", "0", "-1"])]
)
def test_the_member_is_the_one_with_the_other_states_charge(tnio, state, members):
    for number, member in enumerate(members):
        name = f"{number}.h5"
        tnio("convert", state, name, "--to", "tenpy", "-o", f"member={member}")
        for pair in itertools.permutations([state, name]):
            done = tnio.run("overlap", "--json", "--strict", *pair)
            assert json.loads(done.stdout)["overlap"] == pytest.approx([1, 0])
            assert f"its member with Sz={member}," in done.stderr.decode()


def test_the_option_names_the_member(tnio):
    tnio("convert", TRIPLET, "zero.tnio", "-o", "symmetry=U1", "-o", "member=0")
    for pair in itertools.permutations([TRIPLET, "zero.tnio"]):
        assert overlap(tnio, *pair, "-o", "member=0")["fidelity"] == pytest.approx(1)
        assert overlap(tnio, *pair, "-o", "member=1")["fidelity"] == 0
        assert "its members are" in tnio.refuses("overlap", *pair, "-o", "member=2", status=2)
    both = ["-o", "symmetry=U1", "-o", "member=-1"]
    assert overlap(tnio, TRIPLET, TRIPLET, *both)["fidelity"] == pytest.approx(1)
    assert "neither state" in tnio.refuses("overlap", SINGLET, SINGLET, "-o", "member=1", status=2)


def test_without_a_charge_it_is_the_highest_member(tnio):
    tnio("convert", DOUBLET, "plain.tnio", "-o", "symmetry=none")
    done = tnio.run("overlap", "--json", DOUBLET, "plain.tnio")
    assert json.loads(done.stdout)["fidelity"] == pytest.approx(1)
    assert "the first state: " in done.stderr.decode() and "Sz=1/2" in done.stderr.decode()
    assert "strict" in tnio.refuses("overlap", "--strict", DOUBLET, "plain.tnio")


def test_a_doublet_against_an_independent_state(tnio):
    """The other state is cut from the expected array, in the order (down, up)."""
    rest, sites = np.load(f"{DOUBLET}.expect.npy").reshape([2] * 7), {}
    rest = np.flip(rest).reshape(1, -1)
    for i in range(7):
        site, rest = np.linalg.qr(rest.reshape(2 * len(rest), -1))
        sites[f"A{i}"] = site.reshape(-1, 2, len(rest))
    sites["A6"] *= rest.item()
    np.savez("plain.npz", **sites)
    tnio("convert", "plain.npz", "plain.tnio", "-i", "as=mps", "-i", "axes=lpr")
    assert overlap(tnio, DOUBLET, "plain.tnio")["fidelity"] == pytest.approx(0, abs=1e-20)
    assert overlap(tnio, DOUBLET, "plain.tnio", "-o", "basis=1,0")["overlap"] == pytest.approx(
        [1, 0]
    )
