"""The adapters of tenet and quimb give back the very objects that they were given."""

import copy
import itertools
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import quimb
import quimb.tensor as qtn
import tenet
from tenet import IN, OUT, GradedSpace, Leg, SymmetricTensor
from tenet.network import MPS, dmrg_
from tenet.serialize import _GAUGES, _LEGACY_GAUGES
from tenet.symmetry import SU2, U1, SU2Sector, U1Sector
from tenet.symmetry.u1 import U1Provider

import tnio as package
from tests.interop import test_tenet as samples
from tests.support import tenet_files as files
from tnio._c import c
from tnio.adapters import _quimb, _tenet

CORPUS = sorted(p for p in files.DATA.iterdir() if p.suffix == ".npz" or (p / "mps.json").exists())
SPACE = GradedSpace.new(U1, {U1Sector(0): 2, U1Sector(1): 1})


def stored(adapter, live, **options):
    """The content and details, after a native save and a load."""
    content, details = adapter.pack(live)
    document = package.Document({"x": content}, {"details": details})
    package.save("stored.tnio", document, sync=False, overwrite=True, **options)
    document = package.load("stored.tnio")
    return document["x"], document.attributes["details"]


def bits(array):
    return type(array), array.dtype, array.shape, array.tobytes()


def of_tenet(live):
    if isinstance(live, MPS):
        return live.center, [of_tenet(site) for site in live]
    return live.legs, [bits(block) for block in live.blocks]


def of_tnio(value):
    if isinstance(value, package.Chain):
        return value.symmetry, value.form, value.roles, [of_tnio(site) for site in value]
    blocks = {key: bits(block) for key, block in value.blocks.items()}
    return value.legs, value.scalar, c.tensor_order(value), blocks


def load_with_tenet(path):
    return MPS.load(path) if Path(path).is_dir() else tenet.load(path)


def through_a_file(value, **options):
    with tempfile.TemporaryDirectory(dir=".") as directory:
        package.save(f"{directory}/x", value, format="tenet", sync=False, **options)
        return load_with_tenet(f"{directory}/x")


def outcome(route, value, **options):
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", package.Note)
        try:
            result = of_tenet(route(value, **options))
        except package.Error as error:
            result = type(error)
    # The notes of a save begin with its path.
    return result, [str(note.message).rpartition("/x: ")[2] for note in notes]


def exported(value, **options):
    found = outcome(package.to_tenet, value, **options)
    assert found == outcome(through_a_file, value, **options)
    return found


def assert_as_through_files(live):
    path = "theirs" if isinstance(live, MPS) else "theirs.npz"
    live.save(path)
    read = package.load(path)
    assert of_tnio(_tenet.pack(live)[0]) == of_tnio(read)
    assert exported(read) == (of_tenet(live), [])
    assert of_tenet(_tenet.unpack(*_tenet.pack(live))) == of_tenet(live)
    for options in {}, {"order": "column"}:
        assert of_tenet(_tenet.unpack(*stored(_tenet, live, **options))) == of_tenet(live)


@pytest.mark.parametrize("seed", samples.SEEDS)
def test_tenets_random_tensors(seed):
    assert_as_through_files(samples.random_tensor(seed)[2])


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.name)
def test_tenets_files(path):
    assert_as_through_files(load_with_tenet(path))
    assert exported(package.open(path)["/"]) == (of_tenet(load_with_tenet(path)), [])


@pytest.mark.parametrize(
    "model",
    [samples.heisenberg_u1, samples.heisenberg_su2, samples.heisenberg_su3, samples.fermions],
)
def test_tenets_ground_states(model):
    psi, hamiltonian = model()
    dmrg_(psi, hamiltonian, chi=8)
    assert_as_through_files(psi)


def site(left=False, physical=False, right=False, space=SPACE):
    legs = Leg(space, OUT, left, "l"), Leg(space, OUT, physical, 7), Leg(space, IN, right, "r")
    return SymmetricTensor.random(legs, seed=1)


@pytest.mark.parametrize("duals", list(itertools.product([False, True], repeat=3)))
@pytest.mark.parametrize("space", [SPACE, GradedSpace.new(SU2, {SU2Sector(0): 2, SU2Sector(1): 1})])
def test_tenets_states_keep_names_and_dual_legs(duals, space):
    edge, physical, bond = duals
    sites = [site(edge, physical, bond, space), site(bond, physical, edge, space).astype("c8")]
    assert_as_through_files(MPS(sites, 1 if edge else None))


def test_tenets_empty_state():
    assert_as_through_files(MPS([]))


def test_what_tnio_cannot_hold_of_tenet():
    class Mine(U1Provider):
        pass

    def matrix(space, name=None):
        return SymmetricTensor.random([Leg(space, OUT, name=name), Leg(space, IN)])

    renamed = GradedSpace.new(U1Provider(name="q"), SPACE.sectors)
    for live, text in [
        (matrix(SPACE, name=("a", 1)), "name"),
        (matrix(GradedSpace.new(Mine(), {U1Sector(9): 1})), "Mine"),
        (MPS([site(), site(space=renamed)]), "one provider"),
        (MPS([site(), site(space=GradedSpace.new(U1, {U1Sector(0): 1}))]), "bond"),
        (MPS([site(), site(left=True)]), "bond"),
        (MPS([site()], 1), "center"),
    ]:
        with pytest.raises(package.UnsupportedError, match=text):
            _tenet.pack(live)


def ones(name, label, gauges=None):
    symmetry = package.Symmetry(name, gauges=gauges)
    legs = [package.Leg(symmetry, {label: 2}, direction) for direction in ("out", "in")]
    return package.Tensor(legs, lambda _, shape: np.ones(shape))


@pytest.mark.parametrize(
    "name, label, kind", [("SU2", 1, "SU2"), ("fZ2", 1, "fZ2"), ("SU3", (1, 0), "SUN")]
)
def test_gauges_for_tenet(name, label, kind):
    for gauge in _GAUGES[kind], *_LEGACY_GAUGES.get(kind, ()):
        assert exported(ones(name, label, [gauge])) == exported(ones(name, label, [_GAUGES[kind]]))
    assert exported(ones(name, label, ["mine"])) == (package.GaugeError, [])
    assert "assume its own" in exported(ones(name, label, [""]))[1][0]
    assert exported(ones(name, label, [""]), strict=True) == (package.LossyError, [])
    with pytest.raises(package.GaugeError, match="mine"):
        _tenet.unpack(ones(name, label, ["mine"]), None)


def test_gauges_of_a_product_for_tenet():
    for name, gauges in ("SU2 x SU2", [_GAUGES["SU2"], ""]), ("U1 x SU2", [None, "mine"]):
        assert exported(ones(name, (1, 1), gauges))[0] is package.GaugeError


@pytest.mark.parametrize(
    "options", [{}, {"strict": True}, {"scalar": "c128", "order": "column"}, {"compress": True}]
)
def test_what_is_reshaped_or_refused_for_tenet(options):
    rng = np.random.default_rng(1)
    arrays = [rng.normal(size=shape) for shape in [(1, 2, 3), (3, 2, 3), (3, 2, 1)]]
    legs = [package.Leg("U1", [(1, 2), (-1, 1), (1, 1)], side) for side in ("out", "in")]
    forms = ["left", "right", *(package.Form("mixed", n) for n in (1, 3)), ("partial", 1, 3)]
    for value in [
        package.Tensor(legs, lambda _, shape: rng.normal(size=shape), flux=2),
        package.Tensor(legs, {(0, 2): [[1.0], [2.0]]}, attributes={"a": 1}),
        package.Tensor.from_dense(np.arange(4, dtype="u2"), scalar="bf16"),
        package.Tensor.from_dense(np.ones((0, 2))),
        package.Tensor.from_dense(np.array(1.0)),
        ones("Z3", 1),
        *(package.Chain(arrays, form=form) for form in forms),
        package.Chain(arrays, weights={1: [3.0, 2, 1]}, prefactor=2j, basis="spin"),
        package.Chain(arrays[1:2], boundary="infinite"),
        package.Chain([np.ones((1, 2, 2, 1))], kind="mpo"),
        package.Chain([], symmetry="U1", form="right"),
    ]:
        exported(value, **options)


def test_tenet_gets_memory_of_its_own(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    lent = np.ones((1, 2, 1))
    for value in package.Tensor.from_dense(lent), package.Chain([lent]):
        first, second = (package.to_tenet(value) for _ in range(2))
        third = package.to_tenet(first)
        tensors = [x[0] if isinstance(x, MPS) else x for x in (first, second, third)]
        arrays = [lent, *(tensor.blocks[0] for tensor in tensors)]
        assert all(array.flags.writeable for array in arrays)
        assert not any(itertools.starmap(np.shares_memory, itertools.combinations(arrays, 2)))


def of_quimb(live):
    if isinstance(live, qtn.Tensor):
        return type(live), live.inds, list(live.tags), live.left_inds, bits(live.data)
    fields = [getattr(live, key) for key in live._EXTRA_PROPS]
    return type(live), fields, live.exponent, [of_quimb(tensor) for tensor in live.tensors]


def assert_comes_back(live):
    assert of_quimb(_quimb.unpack(*_quimb.pack(live))) == of_quimb(live)
    for options in {}, {"order": "column"}:
        assert of_quimb(_quimb.unpack(*stored(_quimb, live, **options))) == of_quimb(live)


@pytest.mark.parametrize("dtype", files.DTYPES.values())
def test_quimbs_tensors(dtype):
    data = np.arange(12).astype(dtype).reshape(2, 3, 2)
    assert_comes_back(qtn.Tensor(data, ["z", "b", "a"], ["Z", "A"], left_inds=["a", "z"]))
    assert_comes_back(qtn.Tensor(data.T, ["a", ("b", 1), "a"], [3, ("x", (2,))], left_inds=[]))
    assert_comes_back(qtn.Tensor(data[:0], [0, 1, 2]))
    assert_comes_back(qtn.Tensor(np.array(3, dtype)))


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("exponent", [0.0, 1e-20, 0.1, -307.5, 308.1, -7000.25, 1e9 / 3])
def test_quimbs_chains(length, exponent):
    psi = qtn.MPS_rand_state(length, 3, site_ind_id="s{:02d}", site_tag_id="T{}", tags=["Z", "A"])
    operator = qtn.MPO_rand(length, 2, dtype="complex64", upper_ind_id="u{}", lower_ind_id="d{}")
    psi.left_canonicalize_()
    psi[0].add_tag("basis=spin(2)")
    for live in psi, operator:
        live.exponent = exponent
        live[length - 1].transpose_(*reversed(live[length - 1].inds))
        live[0].modify(data=live[0].data.astype(complex), left_inds=live[0].inds[:1])
        live.add_tensor(live.pop_tensor(next(iter(live.tensor_map))))
        assert_comes_back(live)
        assert not _quimb.pack(live)[0].attributes
        back = _quimb.unpack(*_quimb.pack(live))
        assert not np.shares_memory(back[0].data, live[0].data)


def test_quimbs_subclasses_and_arrays():
    class Mine(qtn.MatrixProductState):
        pass

    psi = qtn.MPS_rand_state(3, 2)
    assert of_quimb(_quimb.unpack(*stored(_quimb, psi.view_as(Mine)))) == of_quimb(psi)
    assert type(_quimb.unpack(*stored(_quimb, qtn.IsoTensor(np.ones(2), "a")))) is qtn.Tensor
    assert bits(_quimb.unpack(*stored(_quimb, quimb.pauli("y")))) == bits(quimb.pauli("y"))
    with pytest.raises(package.UnsupportedError, match="tags"):
        _quimb.pack(qtn.Tensor(np.ones(2), "a", [frozenset()]))


def assert_falls_back(content, details):
    found, expected = _quimb.unpack(content, details), _quimb.export(content)
    # The names of bonds are random.
    assert [(t.tags, bits(t.data)) for t in found] == [(t.tags, bits(t.data)) for t in expected]
    assert found.exponent == expected.exponent


def test_quimbs_content_may_have_changed():
    psi = qtn.MPS_rand_state(3, 2, tags=["mine", "basis=spin(2)"])
    psi.exponent = 2.0
    wide = _quimb.unpack(*stored(_quimb, psi, scalar="c128"))
    assert of_quimb(wide) == of_quimb(psi.astype("complex128"))
    content, details = stored(_quimb, psi, basis=[1, 0])
    assert_falls_back(content, details)
    assert np.allclose(_quimb.unpack(content, details).to_dense(), psi.to_dense())
    sites, roles = list(package.adopt(psi)), package.adopt(psi).roles
    for changes in {"prefactor": 1}, {"prefactor": -100}, {"weights": {1: [2.0, 3.0]}}:
        assert_falls_back(
            package.Chain(sites, roles=roles, **{"prefactor": 100} | changes), details
        )


def test_quimbs_details_may_be_wrong():
    content, details = _quimb.pack(qtn.MPS_rand_state(3, 2, tags="mine"))
    for wrong in None, 1, "mps", [], {}:
        assert_falls_back(content, wrong)
        assert type(_quimb.unpack(content[0], wrong)) is qtn.Tensor
    assert _quimb.unpack(content[0], {"class": "tensor", **details["sites"][1]}).ndim == 2
    for place, values in {
        "class": ["mpo", "tensor", "qarray", files.ABSENT],
        "exponent": [1.0, float("nan"), None],
        "order": [[0, 1], [0, 1, 1], [0, 1, 3], [0, 1, -1], "012"],
        "site_ind_id": ["x{}", "k{0.real}", "k{:999999999999}", "k{", 1],
        "site_tag_id": ["I", "{1}"],
        "sites": [lambda sites: sites[:2], lambda sites: sites[::-1]],
        "sites/1/inds": [lambda inds: inds[::-1], "abc", [{}, 1, 2]],
        "sites/1/tags": [[], ["I0"], None],
        "sites/1/left_inds": [["x"], 1],
    }.items():
        for value in values:
            wrong = copy.deepcopy(details)
            files.assign(wrong, place, value)
            assert_falls_back(content, wrong)
