"""Seeded non-Abelian, anyonic and fermionic chains, against a sum over their fusion paths."""

import ctypes
import functools
import itertools
import subprocess
import warnings
from collections import defaultdict

import numpy as np
import pytest

import tnio
from tests.support.paths import DATA, ROOT
from tnio import _values
from tnio._c import c
from tnio._document import as_document

CORPUS = DATA / "tenet-expanded"
GOLDEN = (1 + 5**0.5) / 2
pytestmark = pytest.mark.filterwarnings("ignore:.*multiplet")


@pytest.fixture(scope="module", autouse=True)
def fibonacci(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    source = ROOT / "examples/plugins/fibonacci/fibonacci.c"
    command = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", folder / "fib.so"]
    subprocess.run(command, check=True)
    tnio.configure(plugin_dirs=[folder])
    yield
    tnio.configure()


@functools.cache
def symmetry(name):
    if name == "Fib":
        return tnio.Symmetry("Fib", gauges=["real-symmetric-F"])
    stored = {
        "SU2": "su2_heisenberg_l10",
        "SU3": "su3_exchange_l6",
        "fZ2": "fz2_spinless_pairing_l8_even",
        "Hubbard": "fz2u1su2_hubbard_l6_n6_singlet",
    }
    return tnio.load(CORPUS / f"mps_{stored[name]}").symmetry


# A site's sectors, a left edge that is not the unit, and the dimension of a sector.
MODELS = {
    "SU2": ([(1, 1), (2, 1), (1, 1)], 3, lambda j: j + 1),
    "SU3": ([((1, 1), 1)], (1, 0), lambda p: (p[0] + 1) * (p[1] + 1) * (p[0] + p[1] + 2) // 2),
    "Fib": ([(1, 1), (0, 1)], 1, lambda label: GOLDEN**label),
    "fZ2": ([(0, 2), (1, 1)], 1, lambda _: 1),
    "Hubbard": ([((0, 0, 0), 1), ((1, 1, 1), 1), ((0, 2, 0), 1)], (1, 1, 1), lambda q: q[2] + 1),
}


def dual(group, label):
    out = (ctypes.c_int64 * len(group._integers(label)))()
    c.sector_dual(group, type(out)(*group._integers(label)), out)
    return out[0] if len(out) == 1 else tuple(out)


def outcomes(group, a, b):
    """The sectors that a block can have on its right leg."""
    kinds = group.name.split(" x ")
    if kinds == ["SU3"]:
        candidates = itertools.product(range(3), repeat=2)
    else:
        candidates = itertools.product(*(range(2 if k in ("fZ2", "Fib") else 12) for k in kinds))
    labels = [x if len(x) > 1 else x[0] for x in candidates]
    legs = [tnio.Leg(group, {a: 1}), tnio.Leg(group, {b: 1})]
    legs.append(tnio.Leg(group, dict.fromkeys(labels, 1), "in"))
    keys = tnio.Tensor(legs, lambda _, shape: np.ones(shape)).blocks
    return {labels[key[2]] for key in keys}


def random_chain(name, seed, numbers=None, *, left=None, length=4, wide=False, **fields):
    """`seed` decides the edges, and `numbers` the rest: bonds that are unsorted, may repeat a
    sector and may be dual, and sites that are real or complex."""
    group, (site, _, _) = symmetry(name), MODELS[name]
    edges, rng = np.random.default_rng(seed), np.random.default_rng([seed, numbers or 0])
    unit = 0 if isinstance(site[0][0], int) else (0,) * len(site[0][0])
    spaces = [[(unit if left is None else left, 1)]]
    for index in range(length):
        reached = sorted(
            set().union(*(outcomes(group, a, s) for a in dict(spaces[-1]) for s in dict(site)))
        )
        if index == length - 1:
            chosen = edges.permutation(len(reached))[: 2 if wide else 1]
            spaces.append([(reached[i], 1 + wide) for i in chosen])
        else:
            order = [*rng.permutation(len(reached)), rng.integers(len(reached))]
            spaces.append([(reached[i], int(rng.integers(1, 3))) for i in order])
    duals = [edges.random() < 0.5, *(rng.random(length - 1) < 0.5), edges.random() < 0.5]

    def bond(index, direction):
        pairs = [(dual(group, q) if duals[index] else q, dim) for q, dim in spaces[index]]
        return tnio.Leg(group, pairs, direction, dual=duals[index])

    def draw(is_complex):
        return lambda _, shape: (
            rng.normal(size=shape) + 1j * rng.normal(size=shape)
            if is_complex
            else rng.normal(size=shape)
        )

    sites = [
        tnio.Tensor(
            [bond(i, "out"), tnio.Leg(group, site), bond(i + 1, "in")], draw(rng.random() < 0.3)
        )
        for i in range(length)
    ]
    return tnio.Chain(sites, **fields)


def tree_labels(leg):
    return [dual(leg.symmetry, q) if leg.dual else q for q in leg.labels]


def amplitudes(chain):
    """By (left edge, steps, right edge), where a step is a physical index and its outcome."""
    first = chain[0].legs[0]
    paths = {(i, ()): np.eye(first.dim)[i] * chain.prefactor for i in range(first.dim)}
    for index, site in enumerate(chain):
        left, physical, right = site.legs
        labels = tree_labels(right)
        steps = defaultdict(lambda: np.zeros((left.dim, right.dim), complex))  # noqa: B023
        for key, block in site.blocks.items():
            rows, columns = (
                slice(*leg.offsets[k : k + 2]) for leg, k in [(left, key[0]), (right, key[2])]
            )
            copy = 0 if chain.symmetry.is_abelian else key[-1]
            for i in range(block.shape[1]):
                steps[physical.offsets[key[1]] + i, copy, labels[key[2]]][rows, columns] = block[
                    :, i
                ]
        assert index not in chain.weights or chain.exponents[index - 1][1] == 1
        paths = {
            (edge, (*path, step)): row
            for (edge, path), vector in paths.items()
            for step, matrix in steps.items()
            if (row := vector @ matrix).any()
        }
    return {(*key, i): x for key, row in paths.items() for i, x in enumerate(row) if x}


def inner(name, a, b):
    dimension, ket = MODELS[name][2], amplitudes(b)
    return sum(
        dimension(key[1][-1][2]) * np.conj(x) * ket.get(key, 0) for key, x in amplitudes(a).items()
    )


def spectrum(name, chain, bond):
    """(value, dimension) of each multiplet, from an SVD for each sector on the bond."""
    dimension, norm = MODELS[name][2], inner(name, chain, chain).real ** 0.5
    sectors, found = defaultdict(list), []
    for (edge, path, end), x in amplitudes(chain).items():
        weight = (dimension(path[-1][2]) / dimension(path[bond - 1][2])) ** 0.5
        sectors[path[bond - 1][2]].append(((edge, path[:bond]), (path[bond:], end), x * weight))
    for label, entries in sectors.items():
        rows, columns = ({k: i for i, k in enumerate({e[n] for e in entries})} for n in (0, 1))
        matrix = np.zeros((len(rows), len(columns)), complex)
        for row, column, x in entries:
            matrix[rows[row], columns[column]] = x / norm
        found += [(x, dimension(label)) for x in np.linalg.svd(matrix)[1] if x > 1e-12]
    return sorted(found, reverse=True)


def canonical(chain):
    return tnio.Chain._taking(c.mps_canonicalize(chain, None))


def entanglement(chain):
    return _values.take(c.mps_entanglement(chain, None))


def checks(chain):
    [report] = _values.take(c.mps_check(as_document(chain), None))
    return {check["name"]: (check["result"], check["detail"]) for check in report["checks"]}


def results(chain):
    return {name: result for name, (result, _) in checks(chain).items()}


def rebuilt(chain, sites=None, **changes):
    fields = {key: getattr(chain, key) for key in ("form", "weights", "exponents", "prefactor")}
    return tnio.Chain(sites or list(chain), **(fields | changes))


def scaled(site, factor):
    return tnio.Tensor(site.legs, {key: factor * block for key, block in site.blocks.items()})


def variants(name, seed):
    left = MODELS[name][1] if seed % 2 else None
    return {"left": left, "wide": seed == 2, "length": 3 if name in ("SU2", "SU3") else 4}


CASES = list(itertools.product(MODELS, range(4)))


@pytest.mark.parametrize("name, seed", CASES)
def test_norms_and_overlaps(name, seed):
    a, b = (random_chain(name, seed, n, prefactor=2 - 1j, **variants(name, seed)) for n in (1, 2))
    assert a.norm() == pytest.approx(inner(name, a, a).real ** 0.5, rel=1e-12)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*stored order")
        found = tnio.overlap(a, b)
    assert found.overlap == pytest.approx(inner(name, a, b), rel=1e-10)
    assert found.overlap != 0


@pytest.mark.parametrize("name, seed", CASES)
def test_schmidt_values_and_the_canonical_form(name, seed):
    chain = random_chain(name, seed, prefactor=-3j, **variants(name, seed))
    values, bonds = chain.schmidt_values(), entanglement(chain)
    for bond in range(1, len(chain)):
        expected, dims = np.array(spectrum(name, chain, bond)).T
        repeats = 1 if name == "Fib" else dims.astype(int)
        assert values[bond - 1] == pytest.approx(np.repeat(expected, repeats), abs=1e-12)
        entropy = -np.sum(dims * expected**2 * np.log(expected**2))
        assert bonds[bond - 1]["entropy"] == pytest.approx(entropy, abs=1e-11)
        if name != "fZ2":
            listed = [(x["value"], x["dimension"]) for x in bonds[bond - 1]["multiplets"]]
            assert np.array(listed) == pytest.approx(np.c_[expected, dims], abs=1e-12)
    result = canonical(chain)
    before, after = amplitudes(chain), amplitudes(result)
    for key in before.keys() | after.keys():
        assert after.get(key, 0) == pytest.approx(before.get(key, 0), abs=1e-12 * chain.norm())
    assert result.prefactor == pytest.approx(chain.norm())
    assert set(results(result).values()) == {"passed"} and "weights" in results(result)
    for index, axis in (0, 0), (-1, 2):
        old, new = chain[index].legs[axis], result[index].legs[axis]
        assert (new.labels, new.dims, new.dual) == (old.labels, old.dims, old.dual)


@pytest.mark.parametrize("name", MODELS)
def test_false_forms_and_weights_fail(name):
    good = canonical(random_chain(name, 0))
    sites = [good[0], scaled(good[1], 1.001), *good[2:]]
    assert results(rebuilt(good, sites))["form"] == "failed"
    assert results(rebuilt(good, form="left"))["form"] == "failed"
    weights = good.weights | {2: good.weights[2].to_dense() * 1.01}
    assert results(rebuilt(good, weights=weights))["weights"] == "failed"


@pytest.mark.parametrize("name", ["SU2", "SU3", "Fib"])
def test_left_isometries_have_no_dimensions(name):
    right = canonical(random_chain(name, 0))
    weights = {0: np.ones(1)} | {i: w.to_dense() for i, w in right.weights.items()}
    sites = []
    for i, site in enumerate(right[:-1]):
        left, _, after = site.legs
        rows, columns = (
            np.split(weights[k], leg.offsets[1:-1]) for k, leg in [(i, left), (i + 1, after)]
        )
        blocks = {k: x * rows[k[0]][:, None, None] / columns[k[2]] for k, x in site.blocks.items()}
        sites.append(tnio.Tensor(site.legs, blocks))
    chain = tnio.Chain([*sites, right[-1]], form=tnio.Form("mixed", len(sites)))
    assert results(chain)["form"] == "passed"


@pytest.mark.filterwarnings("ignore:.*stored order")
def test_extreme_scales_with_a_large_edge():
    chain = random_chain("SU2", 1, left=3)
    top = 1.7e308 / max(abs(block).max() for block in chain[-1].blocks.values())
    huge = tnio.Chain([scaled(chain[0], 1e300), *chain[1:-1], scaled(chain[-1], top)])
    assert huge.log10_norm() == pytest.approx(chain.log10_norm() + 300 + np.log10(top), abs=1e-11)
    assert tnio.overlap(huge, chain).fidelity == pytest.approx(1)
    assert huge.schmidt_values()[1] == pytest.approx(chain.schmidt_values()[1])


def pair(spin, right=0):
    """Two sites of twice this spin, without a left edge, and without a right one if that is 0."""
    group = symmetry("SU2")
    out, into = (tnio.Leg(group, {spin: 1}, direction) for direction in ("out", "in"))
    edge = [tnio.Leg(group, {right: 1}, "in")] * (right > 0)
    sites = [
        tnio.Tensor(x, lambda _, shape: np.ones(shape)) for x in ([out, into], [out, out, *edge])
    ]
    roles = [("physical", "right"), ("left", "physical", "right")[: 2 + len(edge)]]
    return tnio.Chain(sites, roles=roles)


def test_missing_edges():
    singlet, triplet = pair(1), pair(1, 2)
    assert (singlet.norm(), triplet.norm()) == pytest.approx((1, 3**0.5))
    assert singlet.schmidt_values()[0] == pytest.approx([0.5**0.5] * 2)
    assert tnio.overlap(singlet, canonical(singlet), strict=True).overlap == pytest.approx(1)
    assert tnio.overlap(singlet, triplet, strict=True).fidelity == 0


def test_huge_multiplets_have_an_entropy_and_no_list():
    group = symmetry("SU2")
    out, into = (tnio.Leg(group, {99999: 100}, direction) for direction in ("out", "in"))
    trivial = tnio.Leg(group, {0: 1})
    site = tnio.Tensor([out, trivial, into], lambda *_: np.eye(100)[:, None])
    chain = tnio.Chain([site, site])
    [bond] = entanglement(chain)
    assert bond["entropy"] == pytest.approx(np.log(1e7))
    assert bond["schmidt_values"] is None
    with pytest.raises(tnio.LimitError, match="would repeat"):
        chain.schmidt_values()


def test_an_infinite_chain_of_valence_bonds():
    group = symmetry("SU2")
    legs = [tnio.Leg(group, {1: 1}), tnio.Leg(group, {2: 1}), tnio.Leg(group, {1: 1}, "in")]
    site = tnio.Tensor(legs, lambda _, shape: np.ones(shape))
    fields = {"boundary": "infinite", "form": "right", "exponents": [(0, 1)]}
    chain = tnio.Chain([site], weights={0: [0.5**0.5]}, **fields)
    assert (results(chain)["form"], results(chain)["weights"]) == ("passed", "passed")
    [bond] = entanglement(chain)
    assert bond["entropy"] == pytest.approx(np.log(2))
    assert bond["multiplets"] == [
        {"sector": "1/2", "dimension": 2, "value": pytest.approx(0.5**0.5)}
    ]


def swapped(chain):
    """The physical legs come first. That is another state, as no R symbol enters."""
    sites = [
        tnio.Tensor([site.legs[i] for i in (1, 0, 2)], lambda _, shape: np.ones(shape))
        for site in chain
    ]
    return tnio.Chain(sites, roles=[("physical", "left", "right")] * len(sites))


@pytest.mark.filterwarnings("ignore:its edges are wider")
def test_other_bosonic_shapes_are_restricted():
    chain = swapped(random_chain("SU2", 1, left=1, length=3))
    dense = as_document(chain)._fit(format="dense", member="all")._get(tnio.Chain)
    state = functools.reduce(lambda a, b: np.tensordot(a, b, 1), (x.to_dense() for x in dense))
    assert chain.norm() == pytest.approx(np.linalg.norm(state))
    expected = np.linalg.svd(state.reshape(np.prod(state.shape[:2]), -1))[1] / chain.norm()
    assert chain.schmidt_values()[0] == pytest.approx(expected[expected > 1e-12])
    assert entanglement(chain)[0]["of_all_members"]
    with pytest.raises(tnio.UnsupportedError, match="site 0: its legs are not in the order"):
        canonical(chain)


@pytest.mark.parametrize("name", ["Fib", "fZ2", "Hubbard"])
def test_other_orders_are_refused_by_name(name):
    chain = swapped(random_chain(name, 0))
    with pytest.raises(tnio.UnsupportedError, match="site 0: its legs are not in the order"):
        chain.norm()
    assert checks(chain)["norm"][0] == "skipped"


@pytest.mark.parametrize(
    "leg, role, flux, reason",
    [
        ({"dual": True}, "right", 0, "its physical leg is dual"),
        ({"direction": "in"}, "right", 0, "directions of its legs"),
        ({}, "extra", 0, "an extra leg"),
        ({}, "right", 1, "a flux"),
    ],
)
def test_fermions_with_unknown_signs_are_refused(leg, role, flux, reason):
    group = symmetry("fZ2")
    legs = [tnio.Leg(group, {0: 1, 1: 1}, **leg), tnio.Leg(group, {0: 1}, "in")]
    site = tnio.Tensor(legs, lambda _, shape: np.ones(shape), flux=flux)
    with pytest.raises(tnio.UnsupportedError, match=f"{reason}.* fZ2 is fermionic"):
        tnio.Chain([site], roles=[("physical", role)]).norm()


def in_gauge(chain, gauge):
    group = tnio.Symmetry(chain.symmetry.name, gauges=[gauge])

    def moved(leg):
        return tnio.Leg(group, zip(leg.labels, leg.dims, strict=True), leg.direction, dual=leg.dual)

    return tnio.Chain([tnio.Tensor([*map(moved, x.legs)], dict(x.blocks)) for x in chain])


@pytest.mark.filterwarnings("ignore:.*stored order")
def test_gauges_of_an_overlap():
    a, b = (random_chain("SU2", 0, n, length=3) for n in (1, 2))
    older = "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"
    expected = pytest.approx(inner("SU2", a, b))
    assert tnio.overlap(in_gauge(a, "mine"), in_gauge(b, "mine")).overlap == expected
    assert tnio.overlap(a, in_gauge(b, older)).overlap == expected
    assert tnio.overlap(in_gauge(a, ""), canonical(in_gauge(a, ""))).fidelity == pytest.approx(1)
    for first, second, words in [
        ("mine", "yours", '"mine" and "yours"'),
        (older, "", 'su2irrep" and ""'),
        ("", "", "neither has recorded"),
    ]:
        with pytest.raises(tnio.GaugeError, match=words):
            tnio.overlap(in_gauge(a, first), in_gauge(b, second))


@pytest.mark.parametrize("left", [(1, 0), (0, 1), (1, 1)])
def test_each_member_of_su3_is_found_by_its_weight(left):
    group, rng = symmetry("SU3"), np.random.default_rng(0)
    spaces = [({left: 1}, {(1, 1): 1}, {left: 2}), ({left: 2}, {left[::-1]: 1}, {(0, 0): 1})]
    legs = [
        [tnio.Leg(group, a), tnio.Leg(group, s), tnio.Leg(group, b, "in")] for a, s, b in spaces
    ]
    chain = tnio.Chain([tnio.Tensor(x, lambda _, shape: rng.normal(size=shape)) for x in legs])
    with pytest.raises(tnio.OptionError, match="its members are") as refusal:
        as_document(chain)._fit(symmetry="U1 x U1", member="9,9")
    for member in str(refusal.value).split("its members are ")[1].split("; "):
        other = as_document(chain)._fit(symmetry="U1 x U1", member=member)._get(tnio.Chain)
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            fidelity = tnio.overlap(chain, other).fidelity
        assert fidelity == pytest.approx(0 if "#2" in member else 1, abs=1e-12)
        assert any("several members" in str(note.message) for note in notes) == ("#" in member)


@pytest.mark.filterwarnings("ignore:.*stored order")
@pytest.mark.parametrize("name", ["SU2", "SU3", "Hubbard"])
@pytest.mark.parametrize("seed", [0, 1])
def test_restriction_keeps_the_overlap(name, seed):
    a, b = (random_chain(name, seed, n, length=3) for n in (1, 2))
    subgroup = {"SU2": "U1", "SU3": "U1 x U1", "Hubbard": "Z2 x U1 x U1"}[name]
    plain = as_document(b)._fit(symmetry=subgroup)._get(tnio.Chain)
    assert tnio.overlap(a, plain).overlap == pytest.approx(inner(name, a, b))


def test_anyons_cannot_be_restricted():
    with pytest.raises(tnio.MismatchError, match="left edges differ.*no plugin has coupling data"):
        tnio.overlap(random_chain("Fib", 0), random_chain("Fib", 0, left=1))
