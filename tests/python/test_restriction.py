"""Non-Abelian and fermionic objects as full arrays, and with the charges of their subgroup."""

import json
import warnings

import numpy as np
import pytest

import tnio
from tests.support.command import Tnio
from tests.support.paths import DATA

EXPANDED = DATA / "tenet-expanded"
TENSORS = sorted(path.stem for path in EXPANDED.glob("*.npz"))
STATES = sorted(path.name for path in EXPANDED.iterdir() if path.is_dir())
DOUBLET = EXPANDED / "mps_su2_j1j2_l7_doublet_plain_left_edge"
TRIPLET = EXPANDED / "mps_su2_spin1_l7_triplet_right_edge"
SINGLET = EXPANDED / "mps_su2_heisenberg_l10"
HUBBARD = EXPANDED / "mps_fz2u1su2_hubbard_l6_n6_singlet"
SU2_GAUGE = "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"
FZ2_GAUGE = "f=1;r=fermionic;fs=+1;twist=(-1)^p;perm=koszul"
SU2 = tnio.Symmetry("SU2", gauges=[SU2_GAUGE])
FZ2 = tnio.Symmetry("fZ2", gauges=[FZ2_GAUGE])

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def saved(source, **options):
    """What comes back, and the notes of the save."""
    value = source if isinstance(source, tnio.Tensor | tnio.Chain) else tnio.load(source)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        tnio.save("out", value, **{"format": "cbor", "overwrite": True} | options)
    back = tnio.load("out")
    back = back if isinstance(back, tnio.Tensor | tnio.Chain) else back.chain()
    return back, [str(note.message) for note in notes]


def product(chain):
    full, *rest = chain.to_dense()
    for site in rest:
        full = np.tensordot(full, site, 1)
    return full


def state_of(chain):
    return product(chain)[0, ..., 0]


def expected(path):
    return np.load(f"{path}.expect.npy")


def random_tensor(rng, *legs, dtype=float):
    return tnio.Tensor(legs, lambda _, shape: (10 * rng.normal(size=shape)).astype(dtype))


def random_chain(rng, symmetry, bonds, physical, **fields):
    sites = [
        random_tensor(
            rng,
            tnio.Leg(symmetry, left),
            tnio.Leg(symmetry, physical),
            tnio.Leg(symmetry, right, "in"),
        )
        for left, right in zip(bonds, bonds[1:], strict=False)
    ]
    return tnio.Chain(sites, **fields)


def lowered(state):
    """S- on a state of equal spins, each from its highest member down."""
    spin = (state.shape[0] - 1) / 2
    m = np.arange(spin, -spin, -1)
    lower = np.diag(np.sqrt(spin * (spin + 1) - m * (m - 1)), -1)
    return sum(
        np.moveaxis(np.tensordot(lower, state, (1, axis)), 0, axis) for axis in range(state.ndim)
    )


@pytest.mark.parametrize("name", TENSORS)
def test_full_array_is_tenets(name):
    want = expected(EXPANDED / name)
    tensor = tnio.load(EXPANDED / f"{name}.npz")
    got = tensor.to_dense()
    assert got.dtype == tensor.dtype
    assert np.abs(got - want).max() < 50 * np.finfo(got.dtype).eps * np.abs(want).max()


@pytest.mark.parametrize("name", STATES)
def test_state_keeps_its_amplitudes_with_abelian_charges(name):
    facts = json.loads((EXPANDED / f"{name}.expect.json").read_text())
    dense, notes = saved(EXPANDED / name, symmetry="none")
    assert np.abs(state_of(dense) - expected(EXPANDED / name)).max() < 1e-12
    assert len(notes) == ("multiplet" in facts)
    subgroup = "Z2" if facts["symmetry"] == ["fZ2"] else "U1"
    if facts["symmetry"] in (["SU3"], ["fZ2", "U1", "SU2"]):
        subgroup = "U1 x U1"
    charged, _ = saved(EXPANDED / name, symmetry=subgroup)
    assert charged.symmetry.name == subgroup
    assert list(charged.bond_dims) == facts["dense_bond_dims"]
    assert np.abs(state_of(charged) - expected(EXPANDED / name)).max() < 1e-12
    assert "failed" not in Tnio()("verify", "--physics", "out")


@pytest.mark.parametrize("format", ["tenpy", "itensor", "ariadnetor"])
def test_a_save_restricts_by_itself_and_has_nothing_to_note(format):
    back, notes = saved(HUBBARD, format=format, strict=True)
    assert (back.symmetry.name, back.total_charge, notes) == ("U1 x U1", (6, 0), [])
    assert {basis.kind for basis in back.bases} == {"electron"}
    assert tnio.overlap(back, saved(HUBBARD, symmetry="U1 x U1")[0]).overlap == pytest.approx(1)


def test_a_parity_that_is_asked_for_stays():
    back, _ = saved(HUBBARD, symmetry="Z2 x U1 x U1")
    assert back.total_charge == (0, 6, 0)
    assert back.bases[0] == tnio.Basis("electron", ("empty", "full", "up", "down"))


def test_the_number_of_fermions_comes_first():
    symmetry = tnio.Symmetry("SU2 x U1 x fZ2", gauges=[SU2_GAUGE, None, FZ2_GAUGE])
    site = {(0, 0, 0): 1, (1, 1, 1): 1, (0, 2, 0): 1}
    bonds = [{(0, 0, 0): 1}, site, {(0, 2, 0): 1}]
    back, _ = saved(random_chain(np.random.default_rng(0), symmetry, bonds, site), format="tenpy")
    assert back.total_charge == (2, 0)


def test_electrons_with_parity_alone_are_named_with_a_note():
    chain = random_chain(
        np.random.default_rng(0), FZ2, [{0: 1}, {0: 2, 1: 2}, {1: 1}], {0: 2, 1: 2}
    )
    back, notes = saved(chain, symmetry="Z2")
    assert back.bases[0] == tnio.Basis("electron", ("empty", "full", "up", "down"))
    assert len(notes) == 1 and "electron (empty, full, up, down)" in notes[0]
    assert np.array_equal(product(back), product(chain))
    tnio.save("graded", back, format="tenet", symmetry="fZ2", strict=True)
    back, notes = saved(chain, symmetry="Z2", basis="0,1,2,3")
    assert (back.bases[0], notes) == (None, [])


@pytest.mark.parametrize(("source", "members"), [(DOUBLET, "1/2 -1/2"), (TRIPLET, "1 0 -1")])
def test_members_follow_from_each_other_by_lowering(source, members):
    want = expected(source)
    for member in members.split():
        back, notes = saved(source, symmetry="U1", member=member)
        assert notes == []
        assert np.vdot(state_of(back), want) == pytest.approx(1, abs=1e-12)
        assert back.norm() == pytest.approx(1, abs=1e-12)
        want = lowered(want)
        want /= np.linalg.norm(want) or 1


@pytest.mark.parametrize("member", ["-1/2", -0.5, "Sz=-1/2", " sz = -.5", "(-2/4)", "2*Sz=-1"])
def test_a_member_as_people_type_it(member):
    assert saved(DOUBLET, symmetry="U1", member=member)[0].total_charge == -1


@pytest.mark.parametrize("source", [DOUBLET, TRIPLET])
def test_all_members_stay_on_an_open_edge(source):
    back, _ = saved(source, symmetry="U1", member="all")
    with pytest.warns(tnio.Note, match="edges are wider than 1"):
        assert np.abs(product(back) - np.load(f"{source}.multiplet.npy")).max() < 1e-12


def test_the_default_member_has_a_note_that_strict_refuses():
    back, notes = saved(TRIPLET, format="itensor")
    assert back.total_charge == 2
    assert len(notes) == 1 and "Sz=1" in notes[0] and "member" in notes[0]
    with pytest.raises(tnio.LossyError):
        saved(TRIPLET, format="itensor", strict=True)


@pytest.mark.parametrize("side", ["left", "dual left", "right", "dual right"])
def test_the_highest_member_of_su3_has_the_weight_of_the_physical_legs(side):
    symmetry = tnio.load(EXPANDED / "mps_su3_exchange_l6").symmetry
    is_dual = "dual" in side
    label = (1, 0) if is_dual == ("left" in side) else (0, 1)
    edges = [tnio.Leg(symmetry, {(0, 0): 1}, direction) for direction in ("out", "in")]
    edges["right" in side] = tnio.Leg(
        symmetry, {label: 1}, "in" if "right" in side else "out", dual=is_dual
    )
    site = random_tensor(
        np.random.default_rng(0), edges[0], tnio.Leg(symmetry, {(1, 0): 1}), edges[1]
    )
    back, notes = saved(tnio.Chain([site]), symmetry="U1 x U1")
    assert back.total_charge == (1, 0)
    assert "[1,0]" in notes[0]


def test_members_of_one_weight_have_numbers():
    symmetry = tnio.load(EXPANDED / "mps_su3_exchange_l6").symmetry
    chain = random_chain(
        np.random.default_rng(0), symmetry, [{(0, 0): 1}, {(1, 1): 1}], {(1, 1): 1}
    )
    first, second = (
        state_of(saved(chain, symmetry="U1 x U1", member=member)[0])
        for member in ("0,0#1", "0,0#2")
    )
    with pytest.raises(tnio.OptionError, match="0,0#1; .*0,0#2"):
        saved(chain, symmetry="U1 x U1", member="0,0")
    assert np.vdot(first, second) == 0
    assert np.linalg.norm(first) == pytest.approx(np.linalg.norm(second))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (DOUBLET, {"symmetry": "U1", "member": 1}, "its members are Sz=1/2; Sz=-1/2"),
        (DOUBLET, {"symmetry": "U1", "member": "N=1/2"}, "its members are"),
        (DOUBLET, {"symmetry": "U1", "member": "1/0"}, "its members are"),
        (SINGLET, {"symmetry": "U1", "member": 1}, "its members are Sz=0"),
        (DOUBLET, {"member": "1/2"}, "keeps the whole multiplet"),
        (DATA / "tenet/mps_u1_heisenberg_l7_charge3", {"member": "1/2"}, "is no multiplet"),
        (EXPANDED / "su2_f64_rank3_site.npz", {"member": 5}, "no state that is a multiplet"),
        (SINGLET, {"gauges": {"SU2": "mine"}}, "needs the option symmetry"),
        (SINGLET, {"site_kinds": "spin"}, "needs the option symmetry"),
        (SINGLET, {"symmetry": "U1", "multiplets": "1/2"}, "no state is given a symmetry"),
        (SINGLET, {"symmetry": "SU22x"}, "SU22x"),
    ],
)
def test_options_that_cannot_apply_are_refused(source, options, cause):
    with pytest.raises(tnio.OptionError, match=cause):
        saved(source, **options)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("spin", [1, 2, 3])
def test_members_have_the_usual_phases_on_any_edge(side, dual, spin):
    rng = np.random.default_rng(8)
    edges = [tnio.Leg(SU2, {0: 1}), tnio.Leg(SU2, {0: 1}, "in")]
    edges[side == "right"] = tnio.Leg(SU2, {spin: 1}, "in" if side == "right" else "out", dual=dual)
    chain = tnio.Chain([random_tensor(rng, edges[0], tnio.Leg(SU2, {spin: 1}), edges[1])])
    assert chain.total_charge == spin
    members = np.array([chain.to_dense(member=spin / 2 - k)[0].ravel() for k in range(spin + 1)])
    assert np.allclose(members, members[0, 0] * np.eye(spin + 1))
    highest = chain[0].to_dense()[:, 0].sum() * np.sqrt(spin + 1)
    assert members[0, 0] == pytest.approx(highest)


def test_a_member_is_for_the_multiplets_of_a_document():
    others = {"singlet": tnio.load(SINGLET), "plain": saved(SINGLET, symmetry="U1")[0]}
    tnio.save("all.h5", others | {"doublet": tnio.load(DOUBLET)}, format="tenpy", member=-0.5)
    assert tnio.load("all.h5", object="doublet").total_charge == -1
    with pytest.raises(tnio.OptionError, match="no state that is a multiplet"):
        tnio.save("none.h5", others, format="tenpy", member=-0.5)


def test_a_symmetry_that_the_format_lacks_is_imposed_and_then_restricted():
    back, _ = saved(saved(HUBBARD, symmetry="fZ2")[0], format="tenpy", symmetry="fZ2 x U1 x U1")
    assert back.total_charge == (6, 0)


def test_four_even_states_among_fermions_are_no_electron():
    chain = random_chain(np.random.default_rng(9), FZ2, [{0: 1}, {0: 2}, {0: 1}], {0: 4})
    back, notes = saved(chain, symmetry="Z2")
    assert (back.bases[0], notes) == (None, [])


def test_fermions_that_no_charge_counts_have_a_note():
    symmetry = tnio.Symmetry("U1 x SU2", gauges=[None, SU2_GAUGE])
    site = {(0, 0): 1, (1, 1): 1}
    chain = random_chain(np.random.default_rng(9), symmetry, [{(0, 0): 1}, site, {(2, 0): 1}], site)
    _, notes = saved(chain, format="tenpy")
    assert len(notes) == 1 and "for bosons" in notes[0]


def test_the_same_kinds_do_not_change_their_gauge():
    with pytest.raises(tnio.GaugeError, match="has SU2 already"):
        saved(SINGLET, symmetry="SU2", gauges={"SU2": "mine"})


@pytest.mark.parametrize("first", ["spin", "qubit"])
def test_a_qubit_counts_as_a_spin_for_a_new_u1(first):
    legs = [tnio.Leg("trivial", {(): 1}), tnio.Leg("trivial", {(): 1}, "in")]
    sites = [
        tnio.Tensor.from_dense(
            np.array([1.0, 0]).reshape(1, 2, 1),
            [legs[0], tnio.Leg("trivial", {(): 2}, basis=kind), legs[1]],
        )
        for kind in (first, "qubit")
    ]
    assert saved(tnio.Chain(sites), symmetry="U1")[0].total_charge == 2


def test_an_imposed_multiplet_is_not_restricted_to_another_member():
    down, _ = saved(DOUBLET, symmetry="U1", member=-0.5)
    with pytest.raises(tnio.UnsupportedError, match="option member"):
        saved(down, format="tenpy", symmetry="SU2")
    again, _ = saved(down, format="tenpy", symmetry="SU2", member=-0.5)
    assert tnio.overlap(down, again).overlap == pytest.approx(1)


def test_a_lone_tensor_gets_no_other_charges():
    with pytest.raises(tnio.UnsupportedError, match="only an MPS can be given others"):
        saved(EXPANDED / "su2_f64_rank3_site.npz", symmetry="Z2")


def test_the_option_nests_the_same_kinds_anew():
    back, _ = saved(HUBBARD, symmetry="(fZ2 x U1) x SU2")
    assert back.symmetry.name == "(fZ2 x U1) x SU2"
    assert np.array_equal(product(back), product(tnio.load(HUBBARD)))


def test_the_options_for_charges_see_the_subgroup():
    back, _ = saved(HUBBARD, format="tenpy", charges="0")
    assert back.total_charge == 6


BONDS = [{0: 1}, {1: 2, 3: 1}, {2: 2, 0: 3, 4: 1}, {3: 1, 1: 2}, {0: 1}]


@pytest.mark.parametrize("last", [{0: 1}, {2: 1}])
def test_weights_and_the_prefactor_are_part_of_the_state(last):
    rng = np.random.default_rng(1)
    bare = random_chain(rng, SU2, [*BONDS[:-1], last], {3: 1, 1: 2})
    matrix = random_tensor(rng, tnio.Leg(SU2, BONDS[3]), tnio.Leg(SU2, BONDS[3], "in"))
    vector = rng.uniform(1, 2, 6)
    chain = tnio.Chain(list(bare), weights={2: vector, 3: matrix}, prefactor=2j)
    a, b, c, d = (site.to_dense() for site in bare)
    repeated = np.repeat(vector, [3, 3, 1, 1, 1, 5])
    want = 2j * np.einsum("apb,bqc,c,crd,de,esf->pqrsf", a, b, repeated, c, matrix.to_dense(), d)
    want = want[..., 0] * np.sqrt(want.shape[-1])
    for symmetry in ("U1", "none"):
        back, _ = saved(chain, symmetry=symmetry)
        assert np.abs(state_of(back) - want).max() < 1e-12 * np.abs(want).max()


def test_other_orders_of_axes_and_an_infinite_cell_keep_their_product():
    rng = np.random.default_rng(2)
    bonds = [{0: 2, 2: 1}, {1: 2, 3: 1}, {0: 2, 2: 1}]
    sites = [
        random_tensor(
            rng,
            tnio.Leg(SU2, right, "out", dual=True),
            tnio.Leg(SU2, left, "in", dual=True),
            tnio.Leg(SU2, {1: 1}),
        )
        for left, right in zip(bonds, bonds[1:], strict=False)
    ]
    chain = tnio.Chain(sites, boundary="infinite", roles=[("right", "left", "physical")] * 2)
    a, b = (site.to_dense() for site in sites)
    ring = np.einsum("bap,abq->pq", a, b)
    assert np.abs(lowered(ring)).max() < 1e-12 * np.abs(ring).max()
    back, _ = saved(chain, symmetry="U1")
    assert np.allclose(np.einsum("apqa->pq", product(back)), ring)


def operator(rng, symmetry, bond, physical, **fields):
    legs = [(bond, "out"), (physical, "out"), (physical, "in"), (bond, "in")]
    sites = [random_tensor(rng, *(tnio.Leg(symmetry, *leg) for leg in legs)) for _ in range(3)]
    return tnio.Chain(sites, kind="mpo", **fields)


def test_channels_follow_their_indices():
    bond = [(0, 1), (2, 2), (0, 1)]
    mpo = operator(np.random.default_rng(3), SU2, bond, {1: 1}, channels=[(0, 3)] * 4)
    want = np.einsum(
        "pqb,brsc,ctu->pqrstu",
        *(site.to_dense()[index] for site, index in zip(mpo, [0, ..., (..., 7)], strict=True)),
    )
    back, _ = saved(mpo, symmetry="U1")
    assert np.allclose(state_of(back), want)
    assert list(back.channels) == [(0, 7), (2, 5), (2, 5), (0, 7)]
    with pytest.raises(tnio.UnsupportedError, match="channel is marked on a whole multiplet"):
        saved(
            operator(np.random.default_rng(3), SU2, bond, {1: 1}, channels=[(0, 1)] * 4),
            symmetry="U1",
        )


def test_a_lone_tensor_is_sorted_by_charge():
    tensor = tnio.load(EXPANDED / "su2_f64_rank5_inner.npz")
    back, notes = saved(tensor, format="tenpy")
    assert len(notes) == 1 and "sorts by charge" in notes[0]
    orders = [
        np.argsort(
            [
                label - 2 * k
                for label, dim in zip(leg.labels, leg.dims, strict=True)
                for _ in range(dim)
                for k in range(label + 1)
            ],
            kind="stable",
        )
        for leg in tensor.legs
    ]
    assert np.allclose(back.to_dense(), expected(EXPANDED / "su2_f64_rank5_inner")[np.ix_(*orders)])


def test_integers_become_reals_unless_no_coefficient_enters():
    rng = np.random.default_rng(4)
    for symmetry, dtype in ((SU2, np.float64), (FZ2, np.int32)):
        legs = [tnio.Leg(symmetry, {0: 1, 1: 2})] * 2
        tensor = random_tensor(rng, *legs, dtype=np.int32)
        assert tensor.to_dense().dtype == dtype
        assert np.linalg.norm(tensor.to_dense()) == pytest.approx(
            np.sqrt(sum(np.sum(block**2) for block in tensor.blocks.values()))
        )


@pytest.mark.parametrize(("gauge", "cause"), [("mine", '"mine"'), ("", "no gauge was recorded")])
@pytest.mark.parametrize("kind", ["SU2", "fZ2", "SU3"])
@pytest.mark.parametrize("target", ["dense", "tenpy"])
def test_an_unknown_or_empty_gauge_is_never_expanded(tmp_path, kind, gauge, cause, target):
    unit = {(0, 0) if kind == "SU3" else 0: 1}
    symmetry = tnio.Symmetry(kind, gauges=[gauge])
    tnio.save("psi.tnio", random_chain(np.random.default_rng(5), symmetry, [unit, unit], unit))
    Tnio()("convert", "psi.tnio", "copy.h5")
    assert cause in Tnio().refuses("convert", "psi.tnio", "out", "--to", target, "--lossy")
    assert not (tmp_path / "out").exists()


def test_a_bond_that_is_dual_at_one_end_is_refused():
    rng = np.random.default_rng(6)
    spin = tnio.Leg(SU2, {1: 1})
    sites = [
        random_tensor(rng, tnio.Leg(SU2, {0: 1}), spin, tnio.Leg(SU2, {1: 1}, "in", dual=True)),
        random_tensor(rng, spin, spin, tnio.Leg(SU2, {0: 1}, "in")),
    ]
    with pytest.raises(tnio.MismatchError, match="dual at one end"):
        tnio.Chain(sites).to_dense()


def test_a_spin_that_is_turned_against_the_others_is_refused():
    rng = np.random.default_rng(6)
    edge, bond = {0: 1}, {1: 1}

    def pair(*duals):
        ends = [(edge, bond), (bond, edge)]
        return tnio.Chain(
            [
                random_tensor(
                    rng,
                    tnio.Leg(SU2, left),
                    tnio.Leg(SU2, bond, dual=dual),
                    tnio.Leg(SU2, right, "in"),
                )
                for (left, right), dual in zip(ends, duals, strict=True)
            ]
        )

    with pytest.raises(tnio.UnsupportedError, match="site 1: its physical leg is turned"):
        saved(pair(False, True), format="tenpy")
    singlet = state_of(saved(pair(True, True), format="tenpy")[0])
    assert singlet[0, 1] == pytest.approx(-singlet[1, 0]) != 0


def one_site(physical=("out", False), flux=None, edge=None, **fields):
    legs = [
        tnio.Leg(FZ2, edge or {0: 1}),
        tnio.Leg(FZ2, {0: 1, 1: 1}, physical[0], dual=physical[1]),
        tnio.Leg(FZ2, {0: 1}, "in"),
    ]
    return tnio.Chain([tnio.Tensor(legs, lambda _, shape: np.ones(shape), flux=flux)], **fields)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: operator(np.random.default_rng(7), FZ2, {0: 1}, {0: 1, 1: 1}), "this is an MPO"),
        (lambda: one_site()[0], "this is a tensor"),
        (lambda: one_site(boundary="infinite"), "this is infinite"),
        (lambda: one_site(roles=[("physical", "left", "right")]), "not in the order"),
        (lambda: one_site(physical=("in", False)), "directions of its legs"),
        (lambda: one_site(physical=("out", True)), "physical leg is dual"),
        (lambda: one_site(flux=1), "has a flux"),
        (lambda: one_site(edge={0: 1, 1: 1}), "edge wider than 1"),
    ],
)
def test_fermionic_signs_that_are_not_proved_are_refused_by_name(make, cause):
    with pytest.raises(tnio.UnsupportedError, match=cause):
        saved(make(), format="tenpy")


def test_a_huge_multiplet_is_refused_quickly():
    for sectors in ({10**12: 1}, {10**4 + 2 * n: 1 for n in range(100)}):
        legs = [tnio.Leg(SU2, sectors), tnio.Leg(SU2, sectors, "in")]
        with pytest.raises(tnio.LimitError):
            saved(tnio.Tensor(legs, {}), symmetry="U1")


def test_dump_takes_one_member():
    printed = Tnio()("dump", TRIPLET, "--entropy", "--json", "-o", "member=1")
    found = [bond["entropy"] for bond in json.loads(printed)["bonds"]]
    assert found == pytest.approx(list(tnio.load(TRIPLET).entropy(member=1)))


def test_overlap_takes_the_state_that_is_named():
    singlet = tnio.load(SINGLET)
    results = {"singlet": {"psi": singlet}, "doublet": {"psi": tnio.load(DOUBLET)}}
    tnio.save("a.tnio", results)
    for other in "a.tnio", results, singlet:
        assert tnio.overlap("a.tnio", other, object="singlet/psi").fidelity == pytest.approx(1)
