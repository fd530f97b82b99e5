"""What the new charges of the option `symmetry` count, and what it says about the old ones."""

import itertools

import numpy as np
import pytest

import tnio
from tests.support.imposing import (
    HUBBARD,
    Circle,
    Triangle,
    chain_of,
    electrons,
    joined,
    opened,
    raising,
    random_member,
    random_state,
    saved,
    sectors_of,
    total_of,
    vector,
)

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def hubbard(**options):
    return saved(saved(tnio.load(HUBBARD), symmetry="U1 x U1")[0], **options)[0]


def labels_of(chain):
    """The charges of each named state of the first site."""
    leg = chain[0].legs[1]
    labels = [label for label, dim in zip(leg.labels, leg.dims, strict=True) for _ in range(dim)]
    return dict(zip(chain.bases[0].states, labels, strict=True))


def test_fermions_are_not_hidden_in_multiplets():
    with pytest.raises(tnio.UnsupportedError, match='fermions.* mean "fZ2 x U1 x SU2"'):
        saved(hubbard(), symmetry="SU2", lossy=True)
    with pytest.raises(tnio.UnsupportedError, match='fermions.* mean "fZ2 x SU2"'):
        saved(chain_of(electrons(3, 1, 3), [3] * 4, "tj"), symmetry="SU2")


def test_a_number_beside_the_spin_says_where_the_fermions_are():
    source = hubbard()
    result, notes = saved(source, symmetry="U1 x SU2")
    assert (notes, result.symmetry.counts_fermions) == ("", (True, False))
    again, notes = saved(result, symmetry="U1 x U1")
    assert (notes, labels_of(again)) == ("", labels_of(source))


@pytest.mark.parametrize(
    ("symmetry", "dropped"),
    [
        ("fZ2", [0, 1]),
        ("fZ2 x U1", [1]),
        ("fZ2 x SU2", [0]),
        ("Z2 x U1", [0]),
        ("U1 x Z4", [1]),
        ("fZ2 x U1 x SU2", []),
    ],
)
def test_each_dropped_charge_has_a_note(symmetry, dropped):
    source = hubbard()
    _, notes = saved(source, symmetry=symmetry)
    assert [i for i in range(2) if f"its charge {i} " in notes] == dropped
    if dropped:
        with pytest.raises(tnio.LossyError, match="is dropped"):
            saved(source, symmetry=symmetry, strict=True)


def test_a_charge_that_the_new_ones_imply_is_not_dropped():
    source = opened("yastn/hubbard_L5_u1xu1xz2.h5")
    assert "its charge" not in saved(source, symmetry="fZ2 x U1 x U1")[1]
    notes = saved(source, symmetry="fZ2 x U1")[1]
    assert [f"its charge {i} " in notes for i in range(3)] == [True, True, False]


def test_a_lost_basis_is_noted_with_the_order_of_its_states():
    full, phonons = np.eye(4)[3].reshape(1, 4, 1), np.array([1.0, 2, 3]).reshape(1, 3, 1)
    source = joined([full, phonons] * 2, ["electron", tnio.Basis("boson", ("2", "0", "1"))] * 2)
    result, notes = saved(source, symmetry="fZ2 x U1 x SU2")
    assert notes.count("lose their basis") == 1
    assert "site 1 and its like" in notes
    assert notes.endswith("boson (2, 0, 1)")
    kept = np.abs(result.to_dense()[1].ravel())
    assert kept / kept[0] == pytest.approx([1, 2, 3])
    with pytest.raises(tnio.LossyError, match="lose their basis"):
        saved(source, symmetry="fZ2 x U1 x SU2", strict=True)


@pytest.mark.parametrize(
    ("basis", "note"),
    [
        (tnio.Basis("mine", ("R", "L", "X")), "are now mine (L, R, X)"),
        (None, "in the new order (1, 0, 2)"),
    ],
)
def test_states_that_a_multiplet_turns_over_are_listed(basis, note):
    charges = tnio.Symmetry("U1 x U1", charge_names=["B", "2*Sz"])
    site = tnio.Leg(charges, {(5, -1): 1, (5, 1): 1, (7, 0): 1}, basis=basis)
    legs = [tnio.Leg(charges, {(0, 0): 1}), site, tnio.Leg(charges, {(5, 1): 1}, "in")]
    source = tnio.Chain([tnio.Tensor(legs, lambda _, shape: np.ones(shape))])
    result, notes = saved(source, symmetry="U1 x SU2")
    assert result.symmetry.charge_names[0] == "B"
    assert note in notes


@pytest.mark.parametrize(
    ("symmetry", "labels", "marks"),
    [
        ("U1", [0, 1, 1, 2], (True,)),
        ("U1 x U1", [(0, 0), (1, 1), (1, -1), (2, 0)], (True, False)),
        ("Z2 x U1", [(0, 0), (1, 1), (1, -1), (0, 0)], (True, False)),
        ("U1 x Z4", [(0, 0), (1, 1), (1, 3), (2, 0)], (True, False)),
        ("Z2 x U1 x U1", [(0, 0, 0), (1, 1, 1), (1, 1, -1), (0, 2, 0)], (True, False, False)),
    ],
)
def test_a_state_with_parity_alone_gets_the_usual_charges(symmetry, labels, marks):
    source, _ = saved(hubbard(), symmetry="fZ2")
    result, notes = saved(source, symmetry=symmetry)
    assert (notes, result.symmetry.counts_fermions) == ("", marks)
    assert result.bases == source.bases
    assert ("N" in result.symmetry.charge_names) == (symmetry != "Z2 x U1")
    assert labels_of(result) == dict(zip(["empty", "up", "down", "full"], labels, strict=True))
    assert vector(result) == pytest.approx(vector(source), abs=1e-12)


@pytest.mark.parametrize(("dim", "parities"), [(2, [1, 0]), (3, [0, 1, 0]), (4, [1, 0, 1, 0])])
def test_dense_spins_get_sz_and_then_its_parity(dim, parities):
    state = random_member([raising(dim)] * 4, 2, 2)
    source = chain_of(state, [dim] * 4, "spin")
    result, notes = saved(source, symmetry="U1")
    assert (notes, result.bases, result.total_charge) == ("", source.bases, 2)
    assert list(labels_of(result).values()) == list(range(dim - 1, -dim, -2))
    result, notes = saved(result, symmetry="Z2")
    assert "its charge 0 (2*Sz) is dropped" in notes
    assert list(labels_of(result).values()) == parities
    assert vector(result) == pytest.approx(state, abs=1e-12)


@pytest.mark.parametrize(("kind", "symmetry"), [("boson", "U1"), ("boson", "Z2"), ("clock", "Z3")])
def test_quanta_are_counted(kind, symmetry):
    source = tnio.Chain([np.eye(3)[n].reshape(1, 3, 1) for n in (2, 2, 1)], basis=kind)
    result, _ = saved(source, symmetry=symmetry)
    assert result.total_charge == {"U1": 5, "Z2": 1, "Z3": 2}[symmetry]
    assert result.symmetry.counts_fermions == (False,)


@pytest.mark.parametrize(
    ("own", "site", "symmetry", "cause"),
    [
        ("U1", [0, 5], "Z2", "give a Z2 charge; .* site_kinds"),
        ("U1 x U1", [(0, 0), (5, 7)], "U1", "which of its charges .* the option charges"),
    ],
)
def test_charges_that_nothing_determines_are_refused(own, site, symmetry, cause):
    with pytest.raises(tnio.UnsupportedError, match=cause):
        saved(random_state(own, site, site, 2, site[1]), symmetry=symmetry)


def test_a_parity_that_lost_its_mark_is_taken_as_it_is():
    own, _ = saved(hubbard(), symmetry="fZ2")
    with pytest.warns(tnio.Note):
        tnio.save("plain.mps", own, format="ariadnetor")
    source = tnio.open("plain.mps").chain()
    assert source.symmetry.counts_fermions == (False,)
    result, _ = saved(source, symmetry="fZ2")
    assert vector(result) == pytest.approx(vector(own), abs=1e-12)


class OddCircle(Circle):
    subgroup = tnio.Symmetry("U1", counts_fermions=[True])

    def parity(self, a):
        return max(a, 0) % 2


PAIRS = sorted(itertools.product(range(7), range(-1, 4)), key=lambda pair: pair != (0, 0))


@pytest.mark.parametrize(
    ("symmetry", "site", "bond", "total", "subgroup"),
    [
        ("OddCircle", [1, 2], [0, -1, 1, 2, 3], 1, "U1"),
        ("U1 x Circle", [(1, 1), (2, 2)], PAIRS, (4, 0), "U1 x U1"),
        ("Circle x U1", [(1, 1), (2, 2)], [pair[::-1] for pair in PAIRS], (0, 4), "U1 x U1"),
    ],
)
def test_a_subgroups_charges_are_taken_as_they_are(symmetry, site, bond, total, subgroup):
    tnio.register_symmetry(Circle)
    tnio.register_symmetry(OddCircle)
    own = random_state(symmetry, site, bond, 3, total)
    source, _ = saved(own, symmetry=subgroup)
    result, _ = saved(source, symmetry=symmetry)
    assert (sectors_of(result[0]), total_of(result)[0]) == (sectors_of(own[0]), total)
    assert vector(result) == pytest.approx(vector(own), abs=1e-10)


@pytest.mark.parametrize(
    ("kind", "site", "bond", "cause"),
    [
        (Circle, [-1, 1], [0, -1, 1, 2], "fit several sectors, such as 0 and -1"),
        (Triangle, [0, 1], [0, 1], "smaller ones fit too"),
    ],
)
def test_sectors_of_equal_weights_are_not_guessed(kind, site, bond, cause):
    tnio.register_symmetry(kind)
    source, _ = saved(random_state(kind.__name__, site, bond, 4, 0), symmetry=kind.subgroup)
    with pytest.raises(tnio.UnsupportedError, match=f"{cause}; .* the option multiplets"):
        saved(source, symmetry=kind.__name__, lossy=True)
