"""A state that loses its charges, or the names of its states, comes back as the same state."""

import itertools
import zipfile
from functools import reduce

import numpy as np
import pytest

import tnio
from tests.support.imposing import HUBBARD, chain_of, electrons, random_state, saved, vector

STANDARD = ("empty", "up", "down", "full")
CHARGES = {"empty": (0, 0), "up": (1, 1), "down": (1, -1), "full": (2, 0)}
BONDS = sorted(itertools.product(range(5), range(-2, 3)), key=lambda pair: pair != (0, 0))


def charged(*order):
    """Its charges (N, 2 Sz) tell its states, in this order."""
    return random_state("U1 x U1", [CHARGES[name] for name in order], BONDS, 4, (3, 1))


def with_parity_alone():
    """Its sites have tenet's order, and no names."""
    tnio.save("parity", charged(*STANDARD), format="tenet", symmetry="fZ2")
    return tnio.load("parity")


def spins():
    return random_state("U1", [-1, 1], [0, 1, -1, 2], 4, 2)


SOURCES = {
    "multiplets": (lambda: tnio.load(HUBBARD), "electron", "fZ2"),
    "parity": (with_parity_alone, "electron", "fZ2"),
    "tenpy": (lambda: charged("down", "empty", "full", "up"), "electron", "fZ2"),
    "sorted": (lambda: charged("empty", "down", "up", "full"), "electron", "fZ2 x U1 x U1"),
    "holes": (lambda: charged("down", "empty", "up"), "tj", "fZ2"),
    "spins": (spins, "spin", "U1"),
}
quiet = pytest.mark.filterwarnings("ignore::tnio.Note")


@quiet
@pytest.mark.parametrize("format", ["dense", "cbor", "tenet", "ariadnetor"])
@pytest.mark.parametrize("name", SOURCES)
def test_a_state_without_its_symmetry_gets_it_back(name, format):
    make, kind, symmetry = SOURCES[name]
    source = make()
    tnio.save("there", source, format=format, symmetry="none")
    there = tnio.open("there", as_="mps" if format == "dense" else None).chain()
    back, _ = saved(there, symmetry=symmetry, site_kinds=kind)
    assert vector(back) == pytest.approx(vector(source), abs=1e-10)


@quiet
@pytest.mark.parametrize("format", ["tenet", "ariadnetor"])
def test_electrons_that_keep_only_their_number(format):
    source = charged("empty", "down", "up", "full")
    tnio.save("there", source, format=format, charges="0")
    back, _ = saved(tnio.load("there"), symmetry="fZ2", site_kinds="electron")
    assert vector(back) == pytest.approx(vector(source), abs=1e-10)


def product(chain):
    return reduce(lambda a, b: np.tensordot(a, b, 1), chain.to_dense())


@quiet
def test_the_option_basis_keeps_the_stored_order():
    tnio.save("there.mps", spins(), charges="none", basis="0,1")
    assert product(tnio.load("there.mps")) == pytest.approx(product(spins()))


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", ["multiplets", "tenpy", "holes", "spins"])
def test_a_dense_export_needs_no_options(name, compress):
    make, _, symmetry = SOURCES[name]
    source = make()
    tnio.save("there.npz", source, format="dense", compress=compress, strict=True)
    with np.load("there.npz") as arrays:
        for array, site in zip(arrays.values(), source.to_dense(), strict=True):
            assert np.array_equal(array, site)
    back, notes = saved(tnio.open("there.npz", as_="mps").chain(), symmetry=symmetry)
    assert notes == ""
    assert vector(back) == pytest.approx(vector(source), abs=1e-10)
    assert tnio.open("there.npz")["site_0"].legs[1].basis is None


@quiet
def test_both_legs_of_an_operator_follow():
    site = [tnio.Leg("U1", {-1: 1, 1: 1}, direction) for direction in ("out", "in")]
    raising = tnio.Tensor.from_dense(np.array([[0.0, 0], [1, 0]]), site, flux=2)
    operator = tnio.Chain([raising], kind="mpo", roles=[("physical", "physical_in")])
    tnio.save("there.npz", operator, format="dense")
    named = tnio.open("there.npz", as_="mpo", axes="loir").chain()
    tnio.save("itensor.h5", named, format="itensor")
    assert product(tnio.open("itensor.h5").chain()).ravel().tolist() == [0, 1, 0, 0]


def archive(comment):
    member = zipfile.ZipInfo("site_0.npy")
    member.comment = comment
    with zipfile.ZipFile("own.npz", "w") as file, file.open(member, "w") as stream:
        np.save(stream, np.ones((1, 2, 1)))
    return tnio.open("own.npz", as_="mps", axes="lpr", skip_damaged=False).chain()


def test_the_comment_of_a_site():
    tnio.save("there.npz", spins(), format="dense")
    with zipfile.ZipFile("there.npz") as file:
        [comment] = {member.comment for member in file.infolist()}
    assert comment == b"tnio bases: axis 1 spin (down, up)"
    assert archive(comment).bases == [("spin", ("down", "up"))]
    assert archive(b"my first site").bases == [None]


@pytest.mark.parametrize(
    "text",
    [b"", b"axis 1 spin", b"axis 3 spin (up, down)", b"axis 0 spin (up, down)"]
    + [b"axis 1 spin (up, up)", b"axis 1 spun (up, down)", b"axis x spin (up, down)"],
)
def test_a_comment_that_does_not_fit_is_damage(text):
    with pytest.raises(tnio.CorruptError, match="site_0.npy: the bases in its ZIP comment"):
        archive(b"tnio bases: " + text)


@quiet
@pytest.mark.parametrize(
    ("order", "basis"),
    [(("empty", "full", "up", "down"), "0,2,3,1"), (("empty", "up", "full", "down"), "0,1,3,2")],
)
@pytest.mark.parametrize("dtype", ["c16", "c8"])
def test_numbers_that_show_another_order_are_refused(order, basis, dtype):
    source = charged(*order)
    arrays = tnio.Chain([site.astype(dtype) for site in source.to_dense()])
    options = {"symmetry": "fZ2", "site_kinds": "electron"}
    for lossy in False, True:
        with pytest.raises(tnio.UnsupportedError, match=rf"\({', '.join(order)}\);.* is {basis}$"):
            saved(arrays, **options, lossy=lossy)
    back, _ = saved(arrays, **options, basis=basis)
    assert vector(back) == pytest.approx(vector(source), abs=1e-4)


@quiet
def test_an_export_of_tied_states_is_refused():
    tnio.save("there.npz", with_parity_alone(), format="dense")
    with pytest.raises(tnio.UnsupportedError, match="such as .empty, full, up, down"):
        tnio.convert("there.npz", "back.tnio", as_="mps", symmetry="fZ2", site_kinds="electron")


@pytest.mark.parametrize(
    "parts",
    [[(1, 3)], [(1, 3), (3, 3)], [(0, 2), (0, 4)], [(0, 2), (2, 4)], [(4, 4)]],
    ids=["both", "particles", "spin", "parity", "product"],
)
def test_the_standard_order_passes_whatever_it_conserves(parts):
    state = sum(electrons(4, twice_spin, number) for twice_spin, number in parts)
    back, notes = saved(chain_of(state, [4] * 4), symmetry="fZ2", site_kinds="electron")
    assert "the option basis brings another order" in notes
    assert vector(back) == pytest.approx(state, abs=1e-12)
