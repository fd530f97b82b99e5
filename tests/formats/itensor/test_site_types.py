"""ITensor's operators go by a site's tag and the position of each state."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.formats.itensor.itensor_files import Index, Writer, allowed_blocks
from tests.formats.itensor.itensor_loading import anonymous, load, save


def two_sites(tnio, states, moduli=(1, 1), dims=None):
    """A state of another library whose sites have these charges, and its amplitudes."""
    names = "ab" if len(states[0]) > 1 else "m"
    qns = [list(zip(names, state, moduli, strict=False)) for state in states]
    space = list(zip(qns, dims or [1] * len(qns), strict=True))
    one, two, bond = Index(1, space), Index(2, space), Index(3, space)
    keys = list(allowed_blocks([one, bond.dag()], {}))
    with Writer("in.h5") as file:
        first, second = file.chain("psi", "MPS", 2)
        left = file.sparse(first, [one, bond.dag()], keys)
        right = file.sparse(second, [bond, two], [(0, len(states) - 1), (len(states) - 1, 0)])
    name = anonymous(tnio, "in.h5")
    if len(names) > 1:
        tnio("convert", name, "unnamed.tnio", "-o", "charge_names=,")
    return "unnamed.tnio" if len(names) > 1 else name, left @ right


def described(index):
    return [" ".join(f"{name}={value}/{mod}" for name, value, mod in qn) for qn, _ in index.space]


ELECTRON = ["Nf=0/-1 Sz=0/1", "Nf=1/-1 Sz=1/1", "Nf=1/-1 Sz=-1/1", "Nf=2/-1 Sz=0/1"]


@pytest.mark.parametrize(
    ("states", "options", "tag", "order", "sectors"),
    [
        ([[-1], [1]], [], "S=1/2", [1, 0], ["Sz=1/1", "Sz=-1/1"]),
        ([[0], [-2], [2]], [], "S=1", [2, 0, 1], ["Sz=2/1", "Sz=0/1", "Sz=-2/1"]),
        ([[1, -1], [0, 0], [2, 0], [1, 1]], [], "Electron", [1, 3, 0, 2], ELECTRON),
        ([[-1, 1], [0, 0], [0, 2], [1, 1]], ["reader=cpp"], "Elec", [1, 3, 0, 2], ELECTRON),
        ([[1, -1], [0, 0], [1, 1]], [], "tJ", [1, 2, 0], ELECTRON[:3]),
        ([[1], [0]], ["site_type=Fermion"], "Fermion", [1, 0], ["Nf=0/-1", "Nf=1/-1"]),
        ([[1], [0]], ["site_type=boson"], "Boson", [1, 0], ["Number=0/1", "Number=1/1"]),
        ([[0], [1]], ["site_type=S=1/2"], "S=1/2", [1, 0], ["m=1/1", "m=0/1"]),
        ([[-1], [1]], ["site_type=none"], "", [0, 1], ["m=-1/1", "m=1/1"]),
        ([[-1], [1]], ["basis=0,1"], "", [0, 1], ["m=-1/1", "m=1/1"]),
        ([[1], [0]], [], "", [0, 1], ["m=1/1", "m=0/1"]),
    ],
)
def test_states_come_in_the_order_of_the_type(tnio, states, options, tag, order, sectors):
    name, amplitudes = two_sites(tnio, states)
    notes = save(tnio, name, *options)
    chain = load("out.h5")
    assert_array_equal(chain.array, amplitudes[np.ix_(order, order)])
    for number, index in enumerate(chain.physical, 1):
        assert (index.tags, index.dir) == (f"Site,n={number},{tag}".rstrip(","), 1)
        assert described(index) == sectors
    assert ("name it with the option site_type" in notes) == (
        not tag and "site_type=none" not in options
    )


@pytest.mark.parametrize(
    ("states", "names"), [([[-1], [1]], "Q"), ([[0, 0], [1, 1], [1, -1], [2, 0]], "Nb,Imb")]
)
def test_charges_of_other_names_make_no_spins_or_fermions(tnio, states, names):
    tnio("convert", two_sites(tnio, states)[0], "q.tnio", "-o", f"charge_names={names}")
    assert "name it with the option site_type" in save(tnio, "q.tnio")


def test_a_charge_that_counts_fermions_makes_fermion_sites(tnio):
    save(tnio, two_sites(tnio, [[0], [1]], [-1])[0])
    assert load("out.h5").physical[0].tags == "Site,n=1,Fermion"


def test_an_order_that_the_charges_leave_open_is_noted(tnio):
    name, amplitudes = two_sites(tnio, [[0], [1], [2]], dims=[1, 2, 1])
    assert "do not tell all states of Electron apart" in save(tnio, name, "site_type=Electron")
    assert described(load("out.h5").physical[0]) == ["Nf=0/-1", "Nf=1/-1", "Nf=2/-1"]
    assert_array_equal(load("out.h5").array, amplitudes)
    assert "do not tell" not in save(tnio, name, "site_type=Electron", "basis=0,2,1,3")


def test_states_of_one_sector_may_lie_apart(tnio):
    name, amplitudes = two_sites(tnio, [[0], [1]], [2], dims=[2, 2])
    assert "do not tell all states of Electron apart" in save(tnio, name, "site_type=Electron")
    assert_array_equal(load("out.h5").array, amplitudes[np.ix_([0, 2, 3, 1], [0, 2, 3, 1])])
    assert save(tnio, name, "site_type=Electron", "basis=0,2,3,1") == ""
    assert described(load("out.h5").physical[0]) == [f"NfParity={n}/-2" for n in (0, 1, 0)]
    assert_array_equal(load("out.h5").array, amplitudes[np.ix_([0, 2, 3, 1], [0, 2, 3, 1])])


def test_a_type_of_another_dimension_is_refused(tnio):
    name, _ = two_sites(tnio, [[-1], [1]])
    message = tnio.refuses("convert", name, "out.h5", "--to", "itensor", "-o", "site_type=S=1")
    assert "site 0: it has 2 states, and S=1 has 3" in message


@pytest.mark.parametrize(("reader", "arrow"), [("both", 0), ("julia", 0), ("cpp", 1)])
def test_sites_without_charges_take_the_named_type(tnio, data, reader, arrow):
    name = data / "ariadnetor/dense_f64_col_unknown.mps"
    assert "stored order is taken" in save(tnio, name, "site_type=Boson", f"reader={reader}")
    index = load("out.h5").physical[0]
    assert (index.tags, index.dir) == ("Site,n=1,Boson", arrow)
