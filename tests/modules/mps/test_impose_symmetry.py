"""The option `symmetry` gives a state SU(2), SU(N) or fermions. Full vectors are the judge."""

import itertools
import subprocess
import sys
import warnings
from fractions import Fraction

import numpy as np
import pytest

import tnio
from tests.python.finite_groups import A4
from tests.support.imposing import (
    EXPANDED,
    HUBBARD,
    Triangle,
    chain_of,
    electrons,
    joined,
    lost_weight,
    neel,
    opened,
    raising,
    random_member,
    random_state,
    saved,
    sectors_of,
    spin_space,
    summed,
    total_of,
    vector,
)

TENETS_ELECTRON = ("empty", "full", "up", "down")

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def random_u1_state(length, width, seed=0):
    rng = np.random.default_rng(seed)
    physical = tnio.Leg("U1", {-1: 1, 1: 1})

    def bond(i, direction):
        reach = min(i, length - i, 4 + i % 2)
        sectors = {q: width if reach else 1 for q in range(-reach, reach + 1, 2)}
        return tnio.Leg("U1", sectors, direction)

    legs = [[bond(i, "out"), physical, bond(i + 1, "in")] for i in range(length)]
    return tnio.Chain([tnio.Tensor(own, lambda _, shape: rng.normal(size=shape)) for own in legs])


@pytest.mark.parametrize(
    "name",
    [
        "ariadnetor/u1_f64_heisenberg_l10.mps",
        "tenet/mps_u1_heisenberg_l10",
        "tenpy/heisenberg_L10_sz.h5",
        "itensor/heisenberg_sz_L10.h5",
    ],
)
def test_four_libraries_ground_states_become_tenets(name):
    source, own = opened(name), tnio.load(EXPANDED / "mps_su2_heisenberg_l10")
    result, notes = saved(source, symmetry="SU2")
    assert "weight" not in notes
    assert result.symmetry == own.symmetry
    assert result.bond_dims == own.bond_dims
    assert total_of(result) == (0, False)
    assert tnio.overlap(result, own).fidelity == pytest.approx(1, abs=1e-9)
    assert vector(result) == pytest.approx(vector(source), abs=1e-6)


@pytest.mark.parametrize("name", sorted(p.name for p in EXPANDED.glob("mps_*") if p.is_dir()))
def test_tenets_states_come_back(name):
    own = tnio.load(EXPANDED / name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tnio.save("abelian.h5", own, format="tenpy")
    result, notes = saved(tnio.open("abelian.h5").chain(), symmetry=own.symmetry.name)
    assert "weight" not in notes
    assert [sectors_of(site) for site in result] == [sectors_of(site) for site in own]
    assert max(result.bond_dims) <= max(own.bond_dims) + 1
    assert vector(result) == pytest.approx(vector(own), abs=1e-10)


@pytest.mark.parametrize(
    ("dims", "twice_spin", "twice_sz"),
    [
        ((2,) * 6, 2, 0),
        ((2,) * 5, 1, -1),
        ((2,) * 7, 3, 1),
        ((3,) * 4, 4, -2),
        ((2, 3, 4, 3), 2, 2),
    ],
)
def test_a_member_becomes_its_multiplet_with_its_norm_and_phase(dims, twice_spin, twice_sz):
    state = (3 - 4j) * random_member([raising(dim) for dim in dims], twice_spin, twice_sz)
    result, notes = saved(chain_of(state, dims, "spin"), symmetry="SU2")
    name = notes.split("it was the member ")[1]
    assert name == f"Sz={Fraction(twice_sz, 2)}"
    assert total_of(result) == (twice_spin, False)
    assert result.norm() == pytest.approx(5)
    member = vector(result, member=name)
    assert 5 * member / np.linalg.norm(member) == pytest.approx(state, abs=1e-12)


def test_a_turned_multiplet_is_a_superposition_of_members():
    along_x = tnio.Chain([np.ones((1, 2, 1))] * 6, basis="spin")
    result, notes = saved(along_x, symmetry="SU2")
    assert "superposition" in notes
    assert (total_of(result), max(result.bond_dims)) == ((6, False), 1)


@pytest.mark.parametrize(
    ("symmetry", "total"),
    [
        ("fZ2", 1),
        ("U1", 3),
        ("U1 x U1", (3, 1)),
        ("fZ2 x U1", (1, 3)),
        ("U1 x SU2", (3, 1)),
        ("fZ2 x SU2", (1, 1)),
        ("fZ2 x U1 x U1", (1, 3, 1)),
        ("fZ2 x U1 x SU2", (1, 3, 1)),
        ("SU2 x (U1 x fZ2)", (1, 3, 1)),
    ],
)
@pytest.mark.parametrize(("kind", "dim"), [("electron", 4), ("tj", 3)])
def test_dense_fermions_get_any_product(symmetry, total, kind, dim):
    state = electrons(dim, 1, 3)
    result, notes = saved(chain_of(state, [dim] * 4, kind), symmetry=symmetry)
    assert result.symmetry.name == symmetry and "-3" not in notes
    assert total_of(result) == (total, result.symmetry.is_abelian)
    assert vector(result) == pytest.approx(state, abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [{}, {"charges": "1,0"}, {"charges": "0"}, {"charges": "1"}, {"charge_shifts": "-1,0"}],
    ids=str,
)
@pytest.mark.parametrize("symmetry", ["fZ2", "fZ2 x U1 x U1", "fZ2 x U1 x SU2"])
def test_the_basis_counts_and_not_the_charges(symmetry, options):
    own = tnio.load(HUBBARD)
    source, _ = saved(saved(own, symmetry="U1 x U1")[0], **options)
    result, notes = saved(source, symmetry=symmetry)
    assert notes.count("is dropped") == (
        len(source.symmetry.charge_names) if symmetry == "fZ2" else 0
    )
    assert symmetry == "fZ2" or not notes
    assert total_of(result) == (
        (0, False) if symmetry == "fZ2" else ((0, 6, 0), "SU2" not in symmetry)
    )
    assert vector(result) == pytest.approx(vector(own), abs=1e-12)
    if "SU2" not in symmetry:
        order = TENETS_ELECTRON if symmetry == "fZ2" else ("empty", "full", "down", "up")
        assert result.bases[0].states == order


def test_spins_beside_electrons_hold_no_fermions():
    raisers, dims = [np.diag([0, 1, 0], 1), raising(2)] * 2, [4, 2] * 2
    state = random_member(raisers, 0, 0)
    state *= summed([np.diag([0, 1, 1, 2]), np.zeros((2, 2))] * 2).diagonal() == 2
    source = joined(chain_of(state, dims).to_dense(), ["electron", "spin"] * 2)
    result, _ = saved(source, symmetry="fZ2 x U1 x SU2")
    assert (total_of(result)[0], sectors_of(result[1])) == ((0, 2, 0), [((0, 0, 1), 1)])
    assert result.norm() == pytest.approx(np.linalg.norm(state))


def test_fluxes_and_a_sector_that_leads_nowhere_are_relabelled():
    number = tnio.Symmetry("U1", counts_fermions=[True])
    site, bond = tnio.Leg(number, {0: 1, 1: 1}), {0: 1, 1: 1}
    first = tnio.Tensor([site, tnio.Leg(number, bond, "in")], {(0, 0): [[2.0]], (1, 1): [[3.0]]})
    last = tnio.Tensor([tnio.Leg(number, bond), site], {(1, 0): [[5.0]]}, flux=1)
    source = tnio.Chain([first, last], roles=[("physical", "right"), ("left", "physical")])
    result, _ = saved(source, symmetry="fZ2 x U1")
    assert total_of(result) == ((1, 1), True)
    assert list(vector(result)) == [0, 0, 15, 0]


def test_the_options_for_charges_choose_the_new_ones():
    source, _ = saved(tnio.load(HUBBARD), symmetry="U1 x U1")
    result, _ = saved(source, symmetry="fZ2 x U1 x U1", charges="1,0")
    assert total_of(result)[0] == (0, 0, 6)
    result, _ = saved(source, symmetry="fZ2 x U1 x SU2", charge_shifts="-1,0")
    assert total_of(result) == ((0, 0, 0), False)
    only_spin, _ = saved(source, charges="1")
    result, _ = saved(only_spin, symmetry="fZ2 x U1")
    assert sectors_of(result[0]) == [((0, 0), 2), ((1, -1), 1), ((1, 1), 1)]


@pytest.mark.parametrize(
    "name",
    [
        "itensor/hubbard_nf_sz_L4.h5",
        "tenpy/hubbard_L4_n_form_none.h5",
        "tenpy/hubbard_L5_n_sz_compact.h5",
        "yastn/hubbard_L5_u1xu1xz2.h5",
    ],
)
def test_other_libraries_electrons(name):
    source = opened(name)
    state = vector(source)
    for symmetry in ["fZ2", "fZ2 x U1"]:
        result, _ = saved(source, symmetry=symmetry)
        assert vector(result) == pytest.approx(state, abs=1e-12)
        assert result.bases[0].states == TENETS_ELECTRON
        assert result.bond_dims == source.bond_dims
    # Some were found in a field, and have no total spin.
    result, notes = saved(source, symmetry="fZ2 x U1 x SU2", lossy=True)
    twice_spin = total_of(result)[0][2]
    members = [vector(result, member=f"{m}/2") for m in range(-twice_spin, twice_spin + 1, 2)]
    kept = sum(abs(np.vdot(member, state)) ** 2 for member in members) / source.norm() ** 4
    exact = spin_space([np.diag([0, 1, 0], 1)] * len(source), twice_spin).T @ state
    assert kept == pytest.approx(np.vdot(exact, exact).real / source.norm() ** 2, abs=1e-9)
    assert 1 - kept == pytest.approx(
        lost_weight(notes) if "weight" in notes else 0, rel=1e-3, abs=1e-10
    )


def test_relabelling_keeps_the_type_and_bits():
    source, _ = saved(tnio.load(HUBBARD), symmetry="U1 x U1", scalar="c64", lossy=True)
    result, _ = saved(source, symmetry="fZ2 x U1")
    for old, new in zip(source.to_dense(), result.to_dense(), strict=True):
        assert new.dtype == np.complex64
        assert np.array_equal(np.sort(old.ravel()), np.sort(new.ravel()))


@pytest.mark.parametrize(("symmetry", "computes"), [("fZ2 x U1", False), ("U1 x SU2", True)])
def test_relabelling_loads_no_blas(symmetry, computes):
    saved(tnio.load(HUBBARD), symmetry="U1 x U1")
    script = f"""import tnio
tnio.convert("out.tnio", "new.tnio", symmetry="{symmetry}")
print("libtnio_blas" in open("/proc/self/maps").read())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{computes}\n"


def test_a_nearly_symmetric_state_stays_small():
    exact, _ = saved(random_u1_state(24, 3), symmetry="SU2", lossy=True)
    source, _ = saved(exact, symmetry="U1")
    rng = np.random.default_rng(1)
    for site in source:
        for block in site.blocks.values():
            block *= 1 + 1e-4 * rng.normal(size=block.shape)
    result, notes = saved(source, symmetry="SU2", lossy=True)
    assert max(result.bond_dims) <= 2 * max(exact.bond_dims)
    fidelity = tnio.overlap(saved(result, symmetry="U1")[0], source).fidelity
    assert 1 - fidelity == pytest.approx(lost_weight(notes), rel=1e-2)


def test_single_precision_is_rounding():
    single, _ = saved(opened("tenet/mps_u1_heisenberg_l10"), scalar="f32", lossy=True)
    result, notes = saved(single, symmetry="SU2")
    assert not notes
    assert vector(result) == pytest.approx(vector(single), abs=1e-6)


@pytest.mark.parametrize("weight", [3e-10, 1e-4, 0.3])
def test_the_lost_weight_is_told_and_lossy_projects(weight):
    singlet, triplet = (random_member([raising(2)] * 8, spin, 0) for spin in (0, 2))
    mixed = chain_of(
        2 * (np.sqrt(1 - weight) * singlet + np.sqrt(weight) * triplet), [2] * 8, "spin"
    )
    with pytest.raises(tnio.LossyError, match="lossy") as refusal:
        saved(mixed, symmetry="SU2")
    result, notes = saved(mixed, symmetry="SU2", lossy=True)
    assert lost_weight(refusal.value) == lost_weight(notes) == pytest.approx(weight, rel=1e-3)
    assert vector(result) == pytest.approx(2 * singlet, abs=1e-12)


def test_a_mixture_of_parities_is_lossy():
    mixed = tnio.Chain([np.array([0.6, 0.8]).reshape(1, 2, 1)], basis="fermion")
    with pytest.raises(tnio.LossyError, match="the weight 0.36;"):
        saved(mixed, symmetry="fZ2")
    assert vector(saved(mixed, symmetry="fZ2", lossy=True)[0]) == pytest.approx([0, 1])


def test_a_long_neel_state_has_its_known_weights():
    # The weight of the spin S is (2S + 1) n! n! / ((n - S)! (n + S + 1)!), with n = 50.
    weights = np.cumprod([1 / 51] + [(50 - s) / (52 + s) for s in range(50)]) * range(1, 102, 2)
    result, notes = saved(neel(100), symmetry="SU2", lossy=True)
    assert total_of(result)[0] == 2 * weights.argmax()
    assert lost_weight(notes) == pytest.approx(1 - weights.max(), abs=1e-4)


def test_a_large_projection_is_truncated_and_that_counts():
    source = random_u1_state(24, 3)
    result, notes = saved(source, symmetry="SU2", lossy=True)
    assert max(result.bond_dims) <= max(source.bond_dims) + 64
    assert result.norm() == pytest.approx(source.norm())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = tnio.overlap(saved(result, symmetry="U1", member="0")[0], source)
    assert found.overlap.real > 0
    assert found.fidelity == pytest.approx(1 - lost_weight(notes), rel=1e-2)


def test_a_norm_beyond_doubles_is_kept():
    pair = [np.eye(2).reshape(1, 2, 2), np.array([[0, 1.0], [-1, 0]]).reshape(2, 2, 1)]
    source = tnio.Chain([1e30 * site for site in pair * 20], basis="spin")
    result, _ = saved(source, symmetry="SU2")
    assert result.log10_norm() == pytest.approx(source.log10_norm())


def test_sites_without_a_basis_are_read_as_spins_with_a_note():
    state = random_member([raising(2)] * 4, 0, 0)
    result, notes = saved(chain_of(state, [2] * 4), symmetry="SU2")
    assert "read as spin (up, down)" in notes
    assert vector(result) == pytest.approx(state)


def test_three_colours_lie_most_in_two_octets():
    weights = {(1, 0): 1, (-1, 1): 1, (0, -1): 1}
    bonds = [
        (0, 0),
        *itertools.accumulate([*weights] * 3, lambda a, b: tuple(np.add(a, b).tolist())),
    ]
    legs = [
        [
            tnio.Leg("U1 x U1", {a: 1}),
            tnio.Leg("U1 x U1", weights),
            tnio.Leg("U1 x U1", {b: 1}, "in"),
        ]
        for a, b in itertools.pairwise(bonds)
    ]
    source = tnio.Chain([tnio.Tensor(own, lambda _, shape: np.ones(shape)) for own in legs[:3]])
    # Three colours hold a singlet and a decuplet with 1/6 each, and two members of an octet.
    with pytest.raises(tnio.LossyError, match=r"\[1,1\], would lose the weight 0.6667"):
        saved(source, symmetry="SU3")


def test_a_kind_of_ones_own_comes_back():
    tnio.register_symmetry(Triangle)
    rng = np.random.default_rng(2)
    bonds = [
        {1: 1},
        {2: 1},
        {0: 1, 1: 1, 2: 1},
        {0: 1, 1: 1, 2: 2},
        {0: 1, 1: 1, 2: 1},
        {2: 1},
        {0: 1},
    ]
    legs = [
        [tnio.Leg("Triangle", a), tnio.Leg("Triangle", {2: 1}), tnio.Leg("Triangle", b, "in")]
        for a, b in itertools.pairwise(bonds)
    ]
    own = tnio.Chain(
        [tnio.Tensor(three, lambda _, shape: rng.normal(size=shape)) for three in legs]
    )
    source, _ = saved(own, symmetry="Z2")
    result, _ = saved(source, symmetry="Triangle")
    assert (total_of(result), result.bond_dims) == ((1, True), own.bond_dims)
    assert vector(result) == pytest.approx(vector(source), abs=1e-12)


def test_a_complex_singlet_keeps_the_phase():
    class Turned(Triangle):
        def coefficients(self, a, b, c):
            return super().coefficients(a, b, c) * (np.exp(0.3j) if (a, b, c) == (2, 2, 0) else 1)

    tnio.register_symmetry(Turned)
    source, _ = saved(random_state("Turned", [2], [0, 1, 2], 3, 2), symmetry="Z2")
    result, _ = saved(source, symmetry="Turned")
    assert vector(result) == pytest.approx(vector(source), abs=1e-12)


@pytest.mark.parametrize("member", ["1,1", "0,0#2"])
def test_a_member_of_an_octet_is_named_as_the_option_takes_it(member):
    own = random_state(
        tnio.load(EXPANDED / "mps_su3_exchange_l6").symmetry,
        [(1, 0)],
        [(0, 0), (1, 0), (0, 1), (2, 0)],
        3,
        (1, 1),
    )
    source, _ = saved(own, symmetry="U1 x U1", member=member)
    result, notes = saved(source, symmetry="SU3")
    assert notes.endswith(f"it was the member {member}")
    assert vector(result, member=member) == pytest.approx(vector(source), abs=1e-12)


@pytest.mark.parametrize("total", range(4))
def test_both_copies_of_a_fusion_come_back(total):
    tnio.register_symmetry(A4)
    own = random_state("A4", [3], [0, 1, 2, 3], 5, total)
    source, _ = saved(own, symmetry="Z3")
    result, _ = saved(source, symmetry="A4")
    assert total_of(result)[0] == total
    assert vector(result) == pytest.approx(vector(source), abs=1e-10)


def product_of(leg):
    edges = [
        tnio.Leg(leg.symmetry, {label: 1}, way)
        for label, way in [(0, "out"), (leg.labels[0], "in")]
    ]
    return tnio.Chain([tnio.Tensor([edges[0], leg, edges[1]], lambda _, shape: np.ones(shape))])


TWO_SPINS = tnio.Leg(tnio.Symmetry("U1", charge_names=["2*Sz"]), {-2: 1, 0: 2, 2: 1})
HALF_A_DOUBLET = tnio.Leg(TWO_SPINS.symmetry, {1: 1})


@pytest.mark.parametrize(
    ("source", "symmetry", "cause"),
    [
        (
            lambda: neel(4),
            "fZ2 x U1 x SU2",
            "none of its sites has fermions; the first is of the kind spin",
        ),
        (lambda: tnio.Chain([np.ones((1, 3, 1))], basis="boson"), "fZ2 x U1", "has fermions"),
        (lambda: tnio.Chain([np.ones((1, 2, 1))], basis="fermion"), "SU2", "has a spin"),
        (lambda: product_of(tnio.Leg("U1", {0: 1, 1: 1})), "fZ2", "marked as counting fermions"),
        (lambda: opened("yastn/hubbard_L5_u1xu1.h5"), "fZ2", "marked as counting fermions"),
        (lambda: tnio.Chain([np.ones((1, 4, 1))]), "SU2", "site 0 has no built-in basis"),
        (lambda: product_of(TWO_SPINS), "SU2", "site 0: its multiplets are not determined"),
        (lambda: product_of(HALF_A_DOUBLET), "SU2", "in no whole multiplet"),
        (lambda: neel(4), "SU3", "give a U1 charge for SU3"),
        (lambda: opened("tenpy/mpo_xxz_L5.h5"), "SU2", "MPO"),
        (lambda: opened("tenpy/xxz_infinite_v107.h5"), "SU2", "infinite"),
        (lambda: opened("tenpy/purification.h5"), "SU2", "extra leg"),
        (
            lambda: tnio.Chain(
                [np.ones((2, 2, 1))], roles=[("left", "physical", "right")], basis="spin"
            ),
            "SU2",
            "left edge has dimension 2",
        ),
        (lambda: tnio.Chain([np.zeros((1, 2, 1))], basis="spin"), "SU2", "zero"),
    ],
)
def test_refusals_name_the_cause(source, symmetry, cause):
    with pytest.raises(tnio.UnsupportedError, match=cause):
        saved(source(), symmetry=symmetry, lossy=True)


@pytest.mark.parametrize(
    ("name", "length", "total"),
    [
        *[("SU3", 4, total) for total in [(1, 0), (0, 2), (2, 1)]],
        *[("SU3", 3, (1, 1)), ("SU3", 2, (0, 1)), ("SU3", 2, (2, 0)), ("SU3", 3, (3, 0))],
        *[("SU4", 2, (0, 1, 0)), ("SU4", 3, (0, 0, 1)), ("SU4", 3, (1, 1, 0))],
    ],
)
def test_a_multiplet_of_sun_keeps_its_phase(name, length, total):
    gauges = tnio.load(EXPANDED / "mps_su3_exchange_l6").symmetry.gauges
    bonds = [x for x in itertools.product(range(4), repeat=len(total)) if sum(x) < 4]
    site = (1,) + (0,) * (len(total) - 1)
    own = random_state(tnio.Symmetry(name, gauges=gauges), [site], bonds, length, total)
    source, _ = saved(own, symmetry=" x ".join(["U1"] * len(total)))
    result, _ = saved(source, symmetry=name)
    assert total_of(result) == (total, True)
    assert vector(result) == pytest.approx(vector(source), abs=1e-10)
