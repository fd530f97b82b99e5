"""Chains of plain arrays, and blocks cut from a full array."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tnio
from tests.formats.plain.arrays import product, random_sites
from tnio import Chain, Leg, Tensor


def as_quimb_keeps_them(sites):
    turned = [site.transpose(0, 2, 1) for site in sites]
    return [turned[0][0], *turned[1:-1], turned[-1][:, 0]]


def test_a_chain_finds_its_axes():
    sites = random_sites([1, 2, 4, 3, 1])
    for given in as_quimb_keeps_them(sites), [site.transpose(1, 0, 2) for site in sites]:
        assert_allclose(product(Chain(given).to_dense()), product(sites))
    operator = random_sites([1, 3, 3, 1], (2, 2))
    given = [operator[0][0], operator[1], operator[2][..., 0]]
    assert_allclose(product(Chain(given, kind="mpo").to_dense()), product(operator))


def test_an_order_with_closed_edges_beats_the_standard_one():
    sites = random_sites([1, 2, 2, 2, 1])
    chain = Chain([site.transpose(1, 0, 2) for site in sites])
    assert_allclose(product(chain.to_dense()), product(sites))
    assert Chain(random_sites([2, 2, 2])).roles == [("left", "physical", "right")] * 2


def test_every_call_that_takes_a_path_takes_the_option(tmp_path):
    sites, path = random_sites([1, 2, 3, 1]), tmp_path / "a.npz"
    np.savez(path, *sites)
    tnio.convert(path, tmp_path / "a.tnio", as_="mps", axes="lpr")
    with pytest.warns(tnio.Note, match="stored order"):
        assert tnio.overlap(path, tmp_path / "a.tnio", as_="mps").fidelity == pytest.approx(1)
    with pytest.raises(tnio.LossyError, match="numbered arrays"):
        tnio.convert(path, path, as_="mps")


def test_a_chain_asks_where_it_cannot_tell():
    sites = random_sites([1, 2, 2, 1])
    with pytest.raises(ValueError, match="axes="):
        Chain(as_quimb_keeps_them(sites))
    chain = Chain(as_quimb_keeps_them(sites), axes="lrp", basis="spin")
    assert_allclose(product(chain.to_dense()), product(sites))
    assert chain.bases[2].kind == "spin"


def test_the_standard_order_stands_where_it_fits():
    cell = Chain(random_sites([2, 2, 2]), boundary="infinite")
    assert cell.roles == [("left", "physical", "right")] * 2


def test_a_saved_list_restores_as_a_chain(tmp_path):
    first, bulk, last = random_sites([1, 3, 3, 1])
    sites = [first, bulk, bulk, last]
    tnio.save(tmp_path / "a.tnio", {"sites": sites, "E": 1j, "bulk": bulk})
    results = tnio.restore(tmp_path / "a.tnio", as_="mps")
    assert list(results) == ["sites", "E", "bulk"] and results["E"] == 1j
    assert_array_equal(results["bulk"], bulk)
    assert_allclose(product(results["sites"].to_dense()), product(sites))
    tnio.save(tmp_path / "b.tnio", sites)
    assert len(tnio.restore(tmp_path / "b.tnio", as_="mps")) == 4


def test_pickled_sites_are_a_chain(tmp_path):
    first, bulk, last = random_sites([1, 3, 3, 1])
    sites = [first, bulk, bulk, last]
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(sites))
    np.save(tmp_path / "b.npy", {"A": dict(enumerate(sites, 1)), "E": 1.0})
    np.savez(tmp_path / "c.npz", *sites, settings={"J": 1})
    for name in "a.pkl", "b.npy", "c.npz":
        tnio.convert(tmp_path / name, tmp_path / f"{name}.tnio", input_options={"as": "mps"})
        chain = tnio.open(tmp_path / f"{name}.tnio").chain()
        assert_allclose(product(chain.to_dense()), product(sites))
    assert len(tnio.load(tmp_path / "a.pkl", as_="mps")) == 4
    assert tnio.restore(tmp_path / "c.npz", as_="mps")["settings"] == {"J": 1}


def test_a_list_with_the_size_of_a_bond_is_named(tmp_path):
    tnio.save(tmp_path / "a.tnio", {"G": random_sites([1, 2, 3, 1]), "L": [[0.8, 0.6], [1.0] * 3]})
    with pytest.warns(tnio.Note, match="if /L holds weights"):
        tnio.open(tmp_path / "a.tnio", as_="mps")


SPIN = Leg("U1", [(1, 1), (-1, 2), (1, 2)], "out")
DUAL = Leg("U1", [(1, 1), (-1, 2), (1, 2)], "in")
CHARGES = np.array([1, -1, -1, 1, 1])


@pytest.mark.parametrize("flux", [0, 2, 6])
@pytest.mark.parametrize("code", ["f4", "c16", "i8"])
def test_from_dense_with_charges(flux, code):
    allowed = CHARGES[:, None] - CHARGES == flux
    array = (np.arange(1, 26).reshape(5, 5) * allowed).astype(code)
    tensor = Tensor.from_dense(array, [SPIN, DUAL], flux=flux)
    assert tensor.flux == flux and tensor.dtype == array.dtype
    assert tensor.nbytes == allowed.sum() * array.itemsize
    assert_array_equal(tensor.to_dense(), array)


@pytest.mark.parametrize("stray", [1e-300, np.nan, 1j])
def test_from_dense_refuses_numbers_outside_the_blocks(stray):
    array = np.eye(5, dtype=complex)
    array[3, 1] = stray
    with pytest.raises(ValueError, match=r"1 number other than zero.*\(3, 1\)"):
        Tensor.from_dense(array, [SPIN, DUAL])


def test_from_dense_refuses_what_has_no_full_array():
    with pytest.raises(ValueError, match="shape"):
        Tensor.from_dense(np.eye(4), [SPIN, DUAL])
    legs = [Leg("SU2", {1: 1}, direction) for direction in ("out", "in")]
    with pytest.raises(tnio.GaugeError, match="SU2"):
        Tensor.from_dense(np.eye(2), legs)


def test_arrays_that_also_fit_the_standard_order_give_a_note():
    arrays = [np.ones((2, 2, 1)), np.ones((1, 2, 2))]
    with pytest.warns(tnio.Note, match='taken as .right, physical, left.*axes="lpr"'):
        tnio.Chain(arrays)
    assert tnio.Chain(arrays, axes="lpr").roles[0] == ("left", "physical", "right")
