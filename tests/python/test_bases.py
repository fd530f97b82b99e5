"""The local basis is stored, follows its states through every step, and decides overlaps."""

import itertools
import warnings
from pathlib import Path

import numpy as np
import pytest

import tnio

ELECTRON = {"empty": (0, 0), "up": (1, 1), "down": (1, -1), "full": (2, 0)}
AMPLITUDES = {"empty": 1.0, "up": 2.0, "down": 3.0, "full": 5.0}


def electrons(states):
    """Two sites at half filling, whose amplitude tells the first one's state."""
    labels = [ELECTRON[state] for state in states]
    physical = tnio.Leg(
        "U1 x U1", [(label, 1) for label in labels], basis=tnio.Basis("electron", states)
    )
    sectors = dict.fromkeys(ELECTRON.values(), 1)
    first = tnio.Tensor(
        [physical, tnio.Leg("U1 x U1", sectors, "in")],
        lambda key, _: [[AMPLITUDES[states[key[0]]]]],
    )
    second = tnio.Tensor(
        [tnio.Leg("U1 x U1", sectors), physical],
        lambda _, shape: np.ones(shape),
        flux=(2, 0),
    )
    return tnio.Chain([first, second], roles=[["physical", "right"], ["left", "physical"]])


def amplitudes(chain):
    first, second = chain.to_dense()
    sums = np.einsum("apb,bqc->p", first, second)
    return dict(zip(chain.bases[0].states, sums, strict=True))


def product(vector, basis):
    return tnio.Chain([np.reshape(vector, (1, -1, 1))] * 2, basis=basis)


@pytest.mark.parametrize("name", ["a.tnio", "a.npz", "a.h5"])
def test_native_formats_store_it(name):
    basis = tnio.Basis("Rydberg ä", ("r", "g"))
    tnio.save(name, product([1.0, 0], basis))
    assert tnio.load(name).bases == [basis] * 2


@pytest.mark.parametrize(
    "name, states",
    [("0.1_from_tenpy.tnio", ("down", "up")), ("0.1_from_itensor.npz", ("up", "down"))],
)
def test_files_of_the_first_release_get_it_from_their_attributes(data, name, states):
    assert set(tnio.load(data / "released" / name)["psi"].bases) == {("spin", states)}


@pytest.mark.parametrize(
    "options",
    [{"charges": "none"}, {"charges": "0"}, {"charges": "1,0"}, {"charge_scales": "1,-1"}]
    + [{"basis": "3,1,0,2"}, {"format": "tenpy"}, {"format": "itensor"}],
    ids=str,
)
def test_every_step_carries_it_along(options):
    for states in list(itertools.permutations(ELECTRON))[::5]:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            tnio.save("a", {"psi": electrons(states)}, **options)
            found = tnio.load("a")["psi"]
            assert tnio.overlap(found, electrons(tuple(ELECTRON))).fidelity == pytest.approx(1)
        assert amplitudes(found) == pytest.approx(AMPLITUDES)


def test_an_overlap_goes_by_names():
    up = product([1.0, 0], "spin")
    for vector, fidelity in ([0, 1.0], 1), ([1.0, 0], 0):
        found = tnio.overlap(up, product(vector, tnio.Basis("spin", ("down", "up"))), strict=True)
        assert (found.fidelity, found.matched_by) == (pytest.approx(fidelity), "basis")
    assert tnio.overlap(up, product([1.0, 0], "qubit"), strict=True).fidelity == pytest.approx(1)


def test_sites_of_different_kinds_are_not_matched_silently():
    with pytest.raises(tnio.LossyError, match="stored order"):
        tnio.overlap(product([1.0, 0], "spin"), product([1.0, 0], "fermion"), strict=True)


def test_a_site_without_a_basis_does_not_hide_the_others():
    def state(states):
        legs = [tnio.Leg("trivial", {(): 2}, basis=tnio.Basis("spin", states))]
        first = tnio.Tensor(legs, {(0,): [1.0, 0]})
        return tnio.Chain([first, np.ones(2)], roles=[["physical"]] * 2)

    with pytest.raises(tnio.MismatchError, match="site 0 in different orders"):
        tnio.overlap(state(("up", "down")), state(("down", "up")))


@pytest.mark.filterwarnings("ignore::tnio.Note")
def test_a_leg_that_counts_negatively_implies_nothing():
    def site(direction, occupied):
        leg = tnio.Leg("U1", {-1: 1, 1: 1}, direction)
        return tnio.Tensor([leg], {(occupied,): [1.0]}, flux=1)

    mixed = tnio.Chain([site("out", 1), site("in", 0)], roles=[["physical"]] * 2)
    assert mixed.bases == [("spin", ("down", "up")), None]
    tnio.save("a.h5", mixed, format="tenpy")
    assert tnio.overlap(mixed, "a.h5").fidelity == pytest.approx(1)


@pytest.mark.parametrize("format", ["tenpy", "itensor", "tenet"])
def test_strict_refuses_to_drop_the_basis_of_a_lone_tensor(format):
    leg = tnio.Leg("U1", {0: 2}, basis="spin")
    with pytest.raises(tnio.LossyError, match="bases of legs"):
        tnio.save("a", tnio.Tensor([leg], {(0,): [1.0, 2]}), format=format, strict=True)


def test_dense_keeps_the_stored_order():
    tnio.save("a.npz", product([1.0, 2], tnio.Basis("spin", ("down", "up"))), format="dense")
    with np.load("a.npz") as arrays:
        assert arrays[arrays.files[0]].ravel().tolist() == [1, 2]


def test_a_basis_must_fit_its_leg():
    with pytest.raises(tnio.ArgumentError, match="dimension 2"):
        product([1.0, 0], "electron")
    with pytest.raises(tnio.Error, match="multiplets"):
        tnio.Leg("SU2", {"1/2": 2}, basis="spin")


@pytest.mark.parametrize(("states", "is_marked"), [(("up", "down"), False), (("down", "up"), True)])
def test_a_basis_that_the_charges_contradict_is_a_required_key(states, is_marked):
    leg = tnio.Leg("U1", [(1, 1), (-1, 1)], basis=tnio.Basis("spin", states))
    tnio.save("a.tnio", tnio.Tensor([leg], {(0,): [1.0]}, flux=1))
    assert (b"!contrary_basis" in Path("a.tnio").read_bytes()) == is_marked
    assert tnio.load("a.tnio").legs[0].basis.states == states
