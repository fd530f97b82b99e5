"""Building objects, and reading their fields back."""

import copy
import gzip
import math
import pickle
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

import tnio
from tnio import Chain, Form, Leg, Symmetry, Tensor


def again(value, **options):
    tnio.save("a.tnio", value, sync=False)
    return tnio.load("a.tnio", **options)


def test_a_tensor(matrix, command):
    loaded = again(matrix)
    assert (loaded.shape, loaded.flux, loaded.scalar, loaded.nbytes) == ((3, 4), 0, "f64", 56)
    assert list(loaded.blocks) == [(0, 0), (1, 1)] and (0, 1) not in loaded.blocks
    assert loaded.blocks.get((0, 1)) is None
    assert loaded.to_dense().tolist() == [[7, 0, 0, 0], [0, 0, 1, 2], [0, 3, 4, 5]]
    assert np.array_equal(np.asarray(loaded, complex), loaded.to_dense())
    leg = loaded.legs[1]
    assert (leg.labels, leg.dims, leg.direction, leg.name) == ([-1, 1], [1, 3], "in", "b")
    assert command.info("a.tnio")["objects"][0]["legs"][1]["sectors"] == ["-1", "1"]


def test_a_product_symmetry_with_a_flux():
    names = {"charge_names": ["N", None], "counts_fermions": [True, False]}
    symmetry = Symmetry("u1 x Z3", **names)
    leg = Leg(symmetry, [((1, 2), 2), ("(0, 0)", 1), ((1, 2), 1)], dual=True, attributes={"a": 1})
    loaded = again(Tensor([leg], lambda key, shape: np.full(shape, key[0] + 1.0), flux=(-1, 1)))
    assert loaded.symmetry == symmetry != Symmetry("U1 x Z3")
    assert eval(repr(loaded.symmetry)) == symmetry
    assert loaded.flux == (-1, 1) and loaded.to_dense().tolist() == [1, 1, 0, 3]
    assert loaded.legs[0].labels == [(1, 2), (0, 0), (1, 2)] and loaded.legs[0].dual
    assert loaded.legs[0].attributes == {"a": 1}


def test_signs_and_offsets_of_legs():
    turns = [("out", False), ("in", False), ("out", True), ("in", True)]
    assert [Leg("U1", {0: 1}, way, dual=dual).sign for way, dual in turns] == [1, -1, -1, 1]
    assert Tensor.from_dense([1.0]).legs[0].sign == 1
    assert Leg("U1", [(1, 2), (-1, 3), (1, 1)]).offsets == [0, 2, 5, 6]
    assert Leg("U1", {}).offsets == [0]


def product_state(symmetry, labels, edge=None):
    """Each site holds one label as its flux. `edge` is the first site's left leg."""
    sites = [Tensor([Leg(symmetry, {label: 1})], {(0,): [1.0]}, flux=label) for label in labels]
    roles = [["physical"]] * len(sites)
    if edge:
        sites[0], roles[0] = Tensor([edge, *sites[0].legs], {}), ["left", "physical"]
    return Chain(sites, roles=roles)


def test_the_total_charge_survives_reversed_arrows(tmp_path):
    leg = Leg("U1", {-1: 1, 1: 1}, "in")
    ups = Chain([Tensor([leg], {(1,): np.ones(1)}, flux=-1)] * 3, roles=[["physical"]] * 3)
    with pytest.warns(UserWarning, match="point the wrong way"):
        tnio.save(tmp_path / "ups", ups, format="tenet")
    assert ups.total_charge == tnio.load(tmp_path / "ups").total_charge == 3


def test_channels_select_the_charge_of_an_operator(data, tmp_path):
    path = tmp_path / "xxz.h5"
    path.write_bytes(gzip.decompress((data / "tenpy/mpo_xxz_L5.h5.gz").read_bytes()))
    assert tnio.open(path).chain().total_charge == 0


def test_an_operator_plus_its_conjugate_has_no_charge():
    out, in_ = Leg("U1", {-1: 1, 1: 1}, "out"), Leg("U1", {-1: 1, 1: 1}, "in")
    raising = [Tensor([out, in_], {(1, 0): np.ones((1, 1))}, flux=2)]
    shape = {"kind": "mpo", "roles": [["physical", "physical_in"]]}
    assert Chain(raising, **shape).total_charge == 2
    with pytest.raises(tnio.UnsupportedError, match="its conjugate"):
        _ = Chain(raising, plus_hc=True, **shape).total_charge


def test_the_total_charge(heisenberg):
    assert tnio.load(heisenberg).total_charge == 0
    assert product_state("U1", [1, 1, -1, 2]).total_charge == 3
    assert product_state("U1 x Z3", [(1, 2), (-4, 2)]).total_charge == (-3, 1)
    assert product_state("U1", [5, 1], Leg("U1", {5: 1}, "in")).total_charge == 6
    assert Chain([np.ones((1, 2, 1))]).total_charge == ()
    with pytest.raises(tnio.UnsupportedError, match="left edge has 2 sectors"):
        _ = product_state("U1", [1], Leg("U1", {0: 1, 1: 1}, "in")).total_charge
    with pytest.raises(tnio.UnsupportedError, match="not Abelian"):
        _ = Chain([], kind="mpo", symmetry=Symmetry("SU2", gauges=["mine"])).total_charge


def test_a_gauge_is_declared_on_both_sides():
    with pytest.raises(tnio.GaugeError):
        Tensor([Leg("SU2", {0: 1})], {})
    leg = Leg(Symmetry("SU2", gauges=["mine"]), {"1/2": 1})
    singlets = Tensor([leg] * 4, lambda _, shape: np.ones(shape))
    assert len(singlets.blocks) == 2 and singlets.symmetry.spell(1) == "1/2"
    with pytest.raises(tnio.GaugeError, match="mine"):
        again(singlets)
    assert list(again(singlets, gauges={"SU2": "mine"}).blocks) == list(singlets.blocks)
    with pytest.raises(tnio.GaugeError, match="mine"):
        singlets.to_dense()


def test_a_state_with_weights():
    a, b = np.eye(2), np.eye(2)[:, :, None]
    fields = {
        "roles": [("physical", "right"), ("left", "physical", "right")],
        "exponents": [(0, 0), (0, 1)],
        "form": Form("partial", 1, 1),
        "prefactor": 2j,
    }
    psi = again(Chain([a, b], weights={1: [0.6, 0.8]}, **fields))
    assert {key: getattr(psi, key) for key in fields} == fields
    assert psi.weights[1].to_dense().tolist() == [0.6, 0.8]
    assert (len(psi), psi.bond_dims, psi[-1].shape, psi.channels) == (2, [2], (2, 2, 1), None)
    assert np.allclose(np.tensordot(*psi.to_dense(), 1).squeeze(), [[1.2j, 0], [0, 1.6j]])
    assert psi.norm() == pytest.approx(2)
    assert np.allclose(psi.schmidt_values(), [[0.8, 0.6]])
    assert [site.shape for site in psi[::-1]] == [(2, 2, 1), (2, 2)]
    assert psi[2:] == []
    with pytest.raises(IndexError):
        psi[2]


def test_an_operator():
    fields = {"kind": "mpo", "boundary": "infinite", "plus_hc": True}
    fields["channels"] = [(0, 2), (0, None)]
    operator = again(Chain([np.ones((3, 2, 2, 3))], **fields))
    assert {key: getattr(operator, key) for key in fields} == fields


def test_attributes_keep_every_bit():
    payload = struct.unpack("<d", struct.pack("<Q", 0x7FF8000000000123))[0]
    plain = {"$f64": "0" * 16, "$$": [1, 1.0, -0.0, 2**64 - 1, -(2**63)], "Ψ\n": None, "": {}}
    extra = {"nan": payload, "inf": -math.inf, "numpy": (np.int32(1), np.eye(1), np.bool_(1))}
    kept = dict(again(tnio.Document({"t": np.ones(1)}, plain | extra)).attributes)
    assert struct.pack("<d", kept.pop("nan")) == struct.pack("<d", payload)
    expected = plain | {"inf": -math.inf, "numpy": [1, [[1.0]], True]}
    assert repr(sorted(kept.items())) == repr(sorted(expected.items()))


def endless():
    nested = []
    nested.append(nested)
    return nested


def one_site_operator(**fields):
    return Chain([np.ones((2, 2, 2, 2))], kind="mpo", **fields)


LEG = Leg("U1", {0: 2})
SITE = np.ones((1, 2, 1))


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda: Symmetry("U2"), tnio.Error, "U2"),
        (lambda: Symmetry("U1 x U1", charge_names="Sz"), ValueError, "each kind"),
        (lambda: Leg("U1", {(0, 1): 1}), ValueError, "1 integers"),
        (lambda: Leg("U1", {2**64: 1}), OverflowError, "64 bits"),
        (lambda: Leg("U1", {0.5: 1}), TypeError, "float"),
        (lambda: Leg("Z2", {2: 1}), ValueError, "Z2"),
        (lambda: Leg("U1", {0: 1}, "up"), ValueError, "direction"),
        (lambda: Leg("U1", {0: 1}, name=1.5), ValueError, "name"),
        (lambda: Leg("U1", {0: 1}, name="a\0b"), ValueError, "NUL"),
        (lambda: Tensor([LEG, LEG], {(0, 0): np.ones(4)}), ValueError, r"shape \(4,\)"),
        (lambda: Tensor([LEG], {0: np.ones(2)}), ValueError, "tuple of 1"),
        (lambda: Tensor([LEG], {(-1,): np.ones(2)}), ValueError, "no sector -1"),
        (lambda: Tensor([LEG], {(0,): np.ones(2)}, flux=1), ValueError, "block"),
        (lambda: Tensor([LEG, Leg("Z2", {0: 1})], {}), ValueError, "leg 1"),
        (lambda: Tensor([3], {}), TypeError, "Leg"),
        (lambda: Chain([np.ones((1, 1))]), ValueError, "2 axes"),
        (lambda: Chain([np.ones((1, 1))], roles=[["physical"]]), ValueError, "2 entries"),
        (lambda: Chain([np.ones((1, 1, 1))], form="mixed"), ValueError, "needs its sites"),
        (lambda: tnio.Document({}, {"a": 1j}), ValueError, "complex"),
        (lambda: tnio.Document({}, {"a": {1: 2}}), ValueError, "key 1"),
        (lambda: tnio.Document({}, {"a": endless()}), tnio.LimitError, "nested"),
        (lambda: Symmetry(5), TypeError, "a str .* not 5"),
        (lambda: Tensor.from_dense([1.0], scalar=np.float64), TypeError, "a str .*float64"),
        (lambda: Tensor([LEG], np.ones(2)), TypeError, "from_dense"),
        (lambda: Chain([SITE], weights=[[1.0]]), TypeError, "dict by the bond"),
        (lambda: Chain([SITE], exponents=[(1,)]), ValueError, "2 entries"),
        (lambda: Chain([SITE])[1], IndexError, "no site 1"),
        (lambda: one_site_operator(channels=[(0, 7, 8)] * 2), ValueError, "2 entries"),
        (lambda: one_site_operator(channels=[(0, -1)] * 2), ValueError, "unlike -1"),
        (lambda: copy.copy(LEG), TypeError, "copied"),
    ],
)
def test_mistakes_name_their_cause(build, error, cause):
    with pytest.raises(error, match=cause):
        build()


def test_pickles_and_copies_are_independent(matrix, heisenberg):
    twin = copy.deepcopy(matrix)
    twin.blocks[0, 0][...] = 0
    assert matrix.blocks[0, 0].item() == 7
    derived = type("Derived", (Tensor,), {}).from_dense([1.0, 2.0])
    assert pickle.loads(pickle.dumps(derived)).to_dense().tolist() == [1, 2]
    document = pickle.loads(pickle.dumps(tnio.open(heisenberg)))
    assert tnio.overlap(document, heisenberg).fidelity == pytest.approx(1)


def test_reprs(matrix, heisenberg):
    assert repr(matrix) == "<Tensor (3, 4), U1, f64, 56 bytes in 2 blocks>"
    assert repr(matrix.legs[1]) == "<Leg 'b', in, dim 4, U1: -1:1 1:3>"
    document = tnio.open(heisenberg)
    assert repr(document) == (
        "<Document in ariadnetor, 1 object\n"
        "  /: <Chain: finite MPS of 10 sites, bond dimension up to 32, U1, f64, 5.5 KiB>>"
    )
    for shown in matrix, document.chain():
        assert ElementTree.fromstring(shown._repr_svg_()).tag.endswith("svg")
    assert tnio.adopt(np.empty(9 << 20))._repr_svg_() is None


def test_legs_are_equal_if_all_their_fields_are(matrix):
    assert matrix.legs == again(matrix).legs and len({*matrix.legs, *matrix.legs}) == 2
    fields = {"symmetry": "U1", "sectors": {0: 2}}
    changes = {"symmetry": "Z2", "sectors": {0: 1}, "direction": "in", "dual": True}
    assert Leg(**fields) == LEG
    for key, value in (changes | {"name": "a", "attributes": {"a": 1}}).items():
        assert Leg(**fields | {key: value}) != LEG
