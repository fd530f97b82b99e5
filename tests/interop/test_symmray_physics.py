"""Ground states of symmray's own operators, measured by TeNPy on its usual sites."""

import contextlib
import functools
import itertools
import subprocess
import warnings
from typing import NamedTuple

import numpy as np
import pytest
import quimb.tensor as qtn
import scipy.sparse.linalg
import symmray as sr
from tenpy.algorithms.tebd import RandomUnitaryEvolution
from tenpy.networks import site as sites
from tenpy.networks.mpo import MPOGraph
from tenpy.networks.mps import MPS
from tenpy.networks.terms import TermList
from tenpy.tools import hdf5_io

import tnio
from tests.interop.symmray_states import CHARGES, stir
from tests.support.paths import BUILD

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")

LENGTH = 4
INDICES = [f"k{i}" for i in range(LENGTH)]
BONDS = list(itertools.pairwise(range(LENGTH)))
PAIRS = list(itertools.combinations(range(LENGTH), 2))
SPINS = {"Sz": "sz", "Sp": "+", "Sm": "-"}


class Term(NamedTuple):
    """An array of symmray's on some sites, and the same operator in TeNPy's words."""

    array: object
    where: tuple
    words: list


def spell(strength, text, where):
    """Such as "Cdu:0 Cu:1", with the numbers counting through `where`."""
    return strength, [(word[:-2], where[int(word[-1])]) for word in text.split()]


def fermion_term(symmetry, has_spin, text, where, strength=1.0):
    def mode(name, site):
        return sr.FermionicOperator(f"{site}{name}")

    def operator(word):
        is_creator = word[:-2] in (("Cdu", "Cdd") if has_spin else ("Cd",))
        own = mode(word[-3] * has_spin, word[-1])
        return own.dag if is_creator else own

    def basis(site):
        up, down, one = (mode(name, site).dag for name in ("u", "d", ""))
        return ((), (up,), (down,), (down, up)) if has_spin else ((), (one,))

    charges = (sr.get_spinful_charge_indexmap if has_spin else sr.get_spinless_charge_indexmap)(
        symmetry
    )
    array = sr.build_local_fermionic_array(
        [(1, tuple(map(operator, text.split())))],
        list(map(basis, range(len(where)))),
        symmetry,
        [charges] * len(where),
    )
    return Term(array * strength, where, [spell(strength, text, where)])


def with_conjugate(term, text, conjugate, where, strength):
    return [term(text, where, strength), term(conjugate, where, np.conj(strength))]


def spinless(symmetry):
    term, delta = functools.partial(fermion_term, symmetry, False), 0.6 * (symmetry == "Z2")
    array = sr.fermi_hubbard_spinless_local_array(symmetry, V=0.7, mu=(0.4, -0.2), delta=delta)
    words = {"Cd:0 C:1": -1, "Cd:1 C:0": -1, "N:0 N:1": 0.7, "N:0": -0.4, "N:1": 0.2}
    words |= {"Cd:1 Cd:0": delta, "C:0 C:1": delta} if delta else {}
    terms = [Term(array, at, [spell(x, text, at) for text, x in words.items()]) for at in BONDS]
    terms += with_conjugate(term, "Cd:0 C:1", "Cd:1 C:0", (0, 2), 0.3 + 0.4j)
    texts = ["Cd:0 C:1"] + ["C:0 C:1"] * bool(delta)
    return terms, [term(text, at) for text in texts for at in PAIRS]


def electrons(symmetry):
    term = functools.partial(fermion_term, symmetry, True)
    array = sr.fermi_hubbard_local_array(symmetry, t=(1, 0.6), U=(2, 0), mu=((0.9, 0.2), (0, 0.5)))
    words = {"Cdu:0 Cu:1": -1, "Cdu:1 Cu:0": -1, "Cdd:0 Cd:1": -0.6, "Cdd:1 Cd:0": -0.6}
    words |= {"NuNd:0": 2, "Nu:0": -0.9, "Nd:0": -0.2, "Nd:1": -0.5}
    terms = [Term(array, at, [spell(x, text, at) for text, x in words.items()]) for at in BONDS]
    terms += with_conjugate(term, "Cdu:0 Cu:1", "Cdu:1 Cu:0", (1, 3), 0.3 + 0.4j)
    texts = ["Cdu:0 Cu:1", "Cdd:0 Cd:1", "Cdu:0 Cd:0 Cdd:1 Cu:1", "Cdu:0 Cdd:0 Cd:1 Cu:1"]
    local = {"Sz:0": sr.fermi_spin_z_local_array}
    if symmetry in ("Z2", "U1"):
        terms += with_conjugate(term, "Cdu:0 Cd:1", "Cdd:1 Cu:0", (0, 1), 0.5 - 0.2j)
        texts.append("Cdu:0 Cd:1")
        local["Sp:0"] = sr.fermi_spin_plus_local_array
    if symmetry in ("Z2", "Z2Z2"):
        terms += with_conjugate(term, "Cu:0 Cu:1", "Cdu:1 Cdu:0", (1, 2), 0.4 + 0.3j)
        texts.append("Cu:0 Cu:1")
    if symmetry == "Z2":
        terms += with_conjugate(term, "Cu:0 Cd:0", "Cdd:0 Cdu:0", (2,), 0.7)
        texts.append("Cu:0 Cd:1")
        local["Cu:0 Cd:0"] = sr.fermi_pairing_onsite_local_array
    probes = [term(text, at) for text in texts for at in ((0, 1), (0, 3), (1, 3))]
    for (text, make), site in itertools.product(local.items(), range(LENGTH)):
        probes.append(Term(make(symmetry), (site,), [spell(1, text, (site,))]))
    return terms, probes


def spins(symmetry):
    def term(text, where, strength=1.0):
        names = tuple(SPINS[word[:-2]] for word in text.split())
        array = sr.build_local_spin_array([(1, names)], symmetry, [[0, 1]] * len(where))
        return Term(array * strength, where, [spell(strength, text, where)])

    array = sr.heisenberg_local_array(symmetry, j=(1, 1, 0.6), b=(0.5, 0))
    words = {"Sp:0 Sm:1": 0.5, "Sm:0 Sp:1": 0.5, "Sz:0 Sz:1": 0.6, "Sz:0": -0.5}
    terms = [Term(array, at, [spell(x, text, at) for text, x in words.items()]) for at in BONDS]
    terms += with_conjugate(term, "Sp:0 Sm:1", "Sm:0 Sp:1", (0, 2), 0.3j)
    texts = ["Sp:0 Sm:1"]
    if symmetry == "Z2":
        terms += with_conjugate(term, "Sp:0 Sp:1", "Sm:0 Sm:1", (1, 2), 0.2 + 0.3j)
        texts.append("Sp:0 Sp:1")
    probes = [term(text, at) for text in texts for at in PAIRS]
    return terms, probes + [term("Sz:0", (site,)) for site in range(LENGTH)]


def bosons(symmetry):
    lower = np.diag([1, 2**0.5], 1)
    matrices = {"B": lower, "Bd": lower.T, "N": np.diag([0.0, 1, 2])}

    def term(text, where, strength=1.0):
        dense = np.einsum("ac,bd->abcd", *(matrices[word[:-2]] for word in text.split()))
        charges, duals = [0, 1, 2 * (symmetry == "U1")], [False, False, True, True]
        array = sr.utils.from_dense(dense * strength, symmetry, [charges] * 4, duals)
        return Term(array, where, [spell(strength, text, where)])

    terms = [term("N:0 N:1", (0, 1), 0.8)]
    for at in [*BONDS, (0, 2)]:
        terms += with_conjugate(term, "Bd:0 B:1", "B:0 Bd:1", at, -1 + 0.3j)
    if symmetry == "Z2":
        terms += with_conjugate(term, "B:0 B:1", "Bd:0 Bd:1", (1, 2), 0.5)
    return terms, [term(text, at) for text in ("Bd:0 B:1", "N:0 N:1") for at in PAIRS]


class Space:
    """The whole states with one charge, on which only symmray acts."""

    def __init__(self, operator, charge):
        index = sr.BlockIndex(operator.indices[0].chargemap)
        self.empty = type(operator).random([index] * LENGTH, charge=charge, label="psi", seed=1)
        self.sizes = np.cumsum([block.size for block in self.empty.blocks.values()])

    def tensor(self, vector):
        parts = zip(self.empty.blocks.items(), np.split(vector, self.sizes), strict=False)
        blocks = {key: part.reshape(block.shape) for (key, block), part in parts}
        return qtn.Tensor(self.empty.copy_with(blocks=blocks), INDICES)

    def apply(self, term, vector):
        old, new = [f"k{i}" for i in term.where], [f"b{i}" for i in term.where]
        result = qtn.Tensor(term.array, new + old) @ self.tensor(vector)
        return self.vector(result.reindex(dict(zip(new, old, strict=True))))

    def vector(self, tensor):
        array = tensor.transpose(*INDICES).data
        blocks = (array.phase_sync() if array.fermionic else array).blocks
        return np.concatenate([blocks.get(k, 0 * x).ravel() for k, x in self.empty.blocks.items()])

    def ground_state(self, terms):
        size = self.sizes[-1]
        operator = scipy.sparse.linalg.LinearOperator(
            (size, size), lambda x: sum(self.apply(term, x) for term in terms), dtype=complex
        )
        start = np.random.default_rng(1).normal(size=size)
        values, vectors = scipy.sparse.linalg.eigsh(operator, 1, which="SA", v0=start, tol=1e-3)
        return values[0], vectors[:, 0]


def as_mps(tensor):
    """Cut from both ends, so that its bonds point both ways."""
    settings = {"method": "svd", "absorb": "both", "cutoff": 0, "get": "tensors"}
    first, rest = tensor.split(["k0"], bond_ind="a", **settings)
    last, rest = rest.split(["k3"], bond_ind="c", **settings)
    second, third = rest.split(["a", "k1"], **settings)
    for site, own in enumerate((first, second, third, last)):
        own.add_tag(f"I{site}")
    network = stir(qtn.TensorNetwork([third, first, last, second]))
    return network.view_as(
        qtn.MatrixProductState, L=LENGTH, cyclic=False, site_tag_id="I{}", site_ind_id="k{}"
    )


def measure(psi, site, terms):
    """By an MPO on new sites, which takes only a state with their charges and order of states."""
    strengths, words = zip(*(word for term in terms for word in term.words), strict=True)
    graph = MPOGraph.from_term_list(
        TermList(list(words), list(strengths)), [site] * LENGTH, "finite", unit_cell_width=LENGTH
    )
    return graph.build_MPO().expectation_value(psi)


ELECTRON = sites.SpinHalfFermionSite
CASES = [
    (spins, "U1", [1], sites.SpinHalfSite("Sz"), "S=1/2", ("Sz",)),
    (spins, "Z2", [0, 1], sites.SpinHalfSite("parity"), "S=1/2", ("SzParity",)),
    (bosons, "U1", [3], sites.BosonSite(2, "N"), "Boson", ("Number",)),
    (bosons, "Z2", [1], sites.BosonSite(2, "parity"), "Boson", ("Parity",)),
    (spinless, "U1", [2, 3], sites.FermionSite("N"), "Fermion", ("Nf",)),
    (spinless, "Z2", [0, 1], sites.FermionSite("parity"), "Fermion", ("NfParity",)),
    (electrons, "U1", [3, 4], ELECTRON("N", None), "Electron", ("Nf",)),
    (electrons, "Z2", [0, 1], ELECTRON("parity", None), "Electron", ("NfParity",)),
    (electrons, "U1U1", [(1, 2), (3, 1)], ELECTRON("N", "Sz"), "Electron", ("Nf", "Sz")),
    (electrons, "Z2Z2", [(0, 1), (1, 1)], ELECTRON("parity", None), "Electron", ("NfParity",)),
]


@contextlib.contextmanager
def noting(text):
    with pytest.warns(tnio.Note, match=text) if text else contextlib.nullcontext([0]) as notes:
        yield
    assert len(notes) == 1


@pytest.mark.parametrize(
    ("model", "symmetry", "charge", "site", "tag", "names"),
    [(*case[:2], charge, *case[3:]) for case in CASES for charge in case[2]],
)
def test_a_ground_state_keeps_its_physics(tmp_path, model, symmetry, charge, site, tag, names):
    terms, probes = model(symmetry)
    space = Space(terms[0].array, charge)
    energy, vector = space.ground_state(terms)
    expected = [np.vdot(vector, space.apply(probe, vector)) for probe in probes]
    assert np.abs(expected).min() > 1e-5
    mps = as_mps(space.tensor(vector))
    guesses = {bosons: "taken to be bosons", spins: "taken to be spins"}
    note = guesses.get(model, "parity for each spin" * (symmetry == "Z2Z2"))

    with noting(note):
        states = [tnio.to_tenpy(mps)]
    with noting(note):
        states.append(tnio.to_tenpy(tnio.adopt(mps).to_chain()))
    for format in "tenpy", "itensor":
        with noting(note):
            tnio.save(tmp_path / f"{format}.h5", mps, format=format)
    states += [
        hdf5_io.load(str(tmp_path / "tenpy.h5"))["psi"],
        tnio.to_tenpy(tmp_path / "itensor.h5"),
    ]
    itensor = tnio.load(tmp_path / "itensor.h5", object="psi")
    assert itensor.symmetry.charge_names == names
    assert tag in str([leg.attributes for leg in itensor[1].legs])

    tnio.save(tmp_path / "a.tnio", mps)
    command = [BUILD / "bin/tnio", "convert", "a.tnio", "converted.h5", "--to", "tenpy"]
    done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert done.stderr.count("note:") == bool(note)
    states.append(hdf5_io.load(str(tmp_path / "converted.h5"))["psi"])

    for psi in states:
        assert type(psi.sites[0]) is type(site)
        assert psi.sites[0].state_labels == site.state_labels
        assert np.array_equal(psi.sites[0].leg.to_qflat(), site.leg.to_qflat())
        assert measure(psi, site, terms) == pytest.approx(energy)
        found = [psi.expectation_value_term(probe.words[0][1]) for probe in probes]
        assert found == pytest.approx(expected)
    if symmetry != "Z2Z2":
        for source in states[0], tmp_path / "itensor.h5":
            back = tnio.to_symmray(source)
            assert type(back) is qtn.MatrixProductState
            assert type(back[0].data) is type(mps[0].data)
            assert np.allclose(space.vector(back.contract(all)), vector)
    with noting(guesses.get(model)):
        assert tnio.overlap(tmp_path / "a.tnio", tmp_path / "tenpy.h5").fidelity == pytest.approx(1)


def test_sites_that_have_lost_charges():
    """symmray drops from an index the charges that do not occur."""
    charges = [(0, 1), (1, 1), (0, 0), (0, 1)]
    indices = [sr.BlockIndex({charge: 1}) for charge in charges]
    whole = sr.U1U1FermionicArray(indices, (1, 3), {tuple(charges): np.ones([1] * 4)}, label=0)
    mps = as_mps(qtn.Tensor(whole, INDICES))
    psi = tnio.to_tenpy(mps)
    assert psi.expectation_value("Nu") == pytest.approx([1, 1, 0, 1])
    assert psi.expectation_value("Nd") == pytest.approx([0, 1, 0, 0])
    assert [x.shape for x in tnio.to_quimb(tnio.adopt(mps))] == [x.shape for x in mps]


def test_the_other_readings():
    def state(dim):
        physical = dict.fromkeys(range(dim), 1)
        whole = sr.U1Array.random([sr.BlockIndex(physical)] * LENGTH, charge=1, seed=1)
        return as_mps(qtn.Tensor(whole / whole.norm(), INDICES))

    for dim in 2, 3:
        spin = tnio.to_tenpy(state(dim), site="SpinSite")
        assert sum(spin.expectation_value("Sz")) == pytest.approx(LENGTH * (dim - 1) / 2 - 1)
        boson = tnio.to_tenpy(state(dim), site="BosonSite")
        assert sum(boson.expectation_value("N")) == pytest.approx(1)
    for dim, name, psi_site, operator, total in (
        (2, "Boson", "boson", "N", 1),
        (3, "S=1", "spin", "Sz", 3),
    ):
        tnio.save("a.h5", state(dim), format="itensor", site_type=name, overwrite=True)
        assert sum(tnio.to_tenpy("a.h5").expectation_value(operator)) == pytest.approx(total)
        tagged = state(dim)
        tagged.add_tag(f"basis={psi_site}({dim})")
        assert tnio.overlap(tagged, "a.h5").fidelity == pytest.approx(1)


def test_commands_that_take_a_network_for_a_chain_tell_their_guess():
    whole = sr.U1Array.random([sr.BlockIndex({0: 1, 1: 1})] * LENGTH, charge=1, seed=1)
    mps = as_mps(qtn.Tensor(whole / whole.norm(), INDICES))
    tnio.save("bare.tnio", mps)
    mps.add_tag("basis=spin(2)")
    tnio.save("tagged.tnio", mps)

    def notes(*words):
        command = [BUILD / "bin/tnio", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stderr

    for words in ["overlap", "tagged.tnio"], ["dump", "--entropy"]:
        [note] = notes(*words, "bare.tnio").splitlines()
        assert "bare.tnio: its sites are taken to be spins 1/2" in note
        assert notes(*words, "tagged.tnio") == ""


def test_an_operator_on_spins():
    array = sr.heisenberg_local_array("U1", j=(1, 1, 0.6), b=(0.5, 0))
    halves = qtn.Tensor(array, ("k0", "k1", "b0", "b1")).split(
        ("k0", "b0"), method="svd", absorb="both", ltags="I0", rtags="I1"
    )
    patterns = {"site_tag_id": "I{}", "upper_ind_id": "k{}", "lower_ind_id": "b{}"}
    halves.add_tag("basis=spin(2)")
    with pytest.warns(tnio.Note, match="no IdL and IdR"):
        mpo = tnio.to_tenpy(
            halves.view_as(qtn.MatrixProductOperator, L=2, cyclic=False, **patterns)
        )
    site = sites.SpinHalfSite("Sz")
    assert np.array_equal(mpo.sites[0].leg.to_qflat(), site.leg.to_qflat())
    first, second = (mpo.get_W(i).transpose(["wL", "p", "p*", "wR"]).to_ndarray() for i in (0, 1))
    order = [site.state_labels["up"], site.state_labels["down"]]
    dense = np.einsum("acx,xbd->abcd", first[0], second[..., 0])[np.ix_(*[order] * 4)]
    assert np.allclose(dense, array.to_dense())


@pytest.mark.parametrize("duals", ["reversed", "canonical", "random"])
@pytest.mark.parametrize("symmetry", ["Z2", "U1", "U1U1"])
def test_odd_sites_and_gauges_on_a_chain(symmetry, duals):
    charges = CHARGES[symmetry]
    mps = sr.MPS_fermionic_rand(
        symmetry, LENGTH, 6, phys_dim=4, site_charge=charges.__getitem__, duals=duals, seed=1
    )
    whole = mps.contract(all)
    _, probes = electrons(symmetry)
    space = Space(probes[0].array, whole.data.charge)
    vector, gauges = space.vector(whole), {}
    expected = [np.vdot(vector, space.apply(x, vector)) / np.vdot(vector, vector) for x in probes]
    mps.gauge_all_simple_(max_iterations=2, gauges=gauges)
    with pytest.warns(tnio.Note, match="weights are computed anew"):
        psi = tnio.to_tenpy(tnio.from_quimb(mps, weights=gauges))
    found = [psi.expectation_value_term(probe.words[0][1]) for probe in probes]
    assert found == pytest.approx(expected)


def test_both_parities_can_be_kept():
    mps = sr.MPS_fermionic_rand(
        "Z2Z2", LENGTH, 4, phys_dim=4, site_charge=CHARGES["Z2Z2"].__getitem__, seed=1
    )
    with pytest.warns(tnio.Note, match='symmetry="Z2 x Z2 x Z2"'):
        usual = tnio.to_tenpy(mps)
    psi = tnio.to_tenpy(mps, symmetry="Z2 x Z2 x Z2")
    assert list(psi.chinfo.mod) == [2, 2, 2]
    for term in [("Cu", 0), ("Cu", 2)], [("Cdd", 1), ("Cd", 3)]:
        assert psi.expectation_value_term(term) == pytest.approx(usual.expectation_value_term(term))


def test_what_symmray_is_not_given():
    def product(site, state):
        return MPS.from_product_state([site] * 2, [state] * 2, unit_cell_width=2)

    for psi, text in (
        (product(sites.SpinHalfSite(None), "up"), "U1, Z2 or U1 x U1"),
        (product(ELECTRON(None, "Sz"), "full"), "not those that symmray's U1 counts"),
        (product(sites.ClockSite(2, "Z"), "1"), "no such site"),
    ):
        with pytest.raises(tnio.UnsupportedError, match=text):
            tnio.to_symmray(psi)
    mps = tnio.to_symmray(product(sites.SpinHalfSite(None), "down"), symmetry="U1")
    assert mps.contract(all).data.to_dense().ravel().tolist()[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("site", "states"),
    [
        (lambda: sites.BosonSite(3, "N"), ["1", "0", "1", "0"]),
        (lambda: sites.BosonSite(1, "N"), ["1", "0", "1", "1"]),
        (lambda: sites.BosonSite(2, "parity"), ["2", "0", "1", "1"]),
        (lambda: sites.SpinSite(1, "Sz"), ["up", "0.0", "down", "up"]),
        (lambda: sites.SpinHalfFermionSite("N", None), ["empty"] * 4),
    ],
)
def test_a_tag_keeps_the_sites_that_charges_cannot_name(site, states):
    psi = MPS.from_product_state([site()] * 4, states, unit_cell_width=4)
    mps = tnio.to_symmray(psi)
    mps.compress()
    back = tnio.to_tenpy(mps)
    assert (type(back.sites[0]), back.sites[0].dim) == (type(psi.sites[0]), psi.sites[0].dim)
    operator = next(name for name in ("N", "Sz", "Ntot") if name in psi.sites[0].opnames)
    np.testing.assert_allclose(
        back.expectation_value(operator), psi.expectation_value(operator), atol=1e-12
    )


def test_two_states_without_a_tag_are_spins_with_a_note():
    with pytest.warns(tnio.Note, match=r"taken to be spins 1/2.*basis=boson\(2\)"):
        tnio.to_tenpy(sr.MPS_abelian_rand("U1", 4, 4, phys_dim=2, seed=1), strict=True)


def test_reversed_fermions_that_are_dense_become_no_chain():
    tnio.save("a.tnio", sr.MPS_fermionic_rand("Z2", 4, 4, phys_dim=2, seed=1), symmetry="none")
    with pytest.raises(tnio.UnsupportedError, match="reversed fermions"):
        tnio.load("a.tnio").to_chain()


def entangled(of_sites, states):
    psi = MPS.from_product_state(of_sites, states, unit_cell_width=len(states))
    np.random.seed(1)  # noqa: NPY002
    RandomUnitaryEvolution(psi, {"N_steps": 2, "trunc_params": {"chi_max": 50}}).run()
    psi.canonical_form()
    return psi


@pytest.mark.parametrize("conserve", ["Sz", "parity"])
def test_spins_of_several_sizes_return(conserve):
    psi = entangled(
        [sites.SpinSite(size, conserve) for size in (0.5, 1, 0.5, 1)], ["up", "down"] * 2
    )
    mps = tnio.to_symmray(psi)
    assert tnio.to_tenpy(mps).expectation_value("Sz") == pytest.approx(psi.expectation_value("Sz"))
    tnio.save("dense.tnio", mps, symmetry="none")
    found = tnio.to_quimb("dense.tnio").to_dense()
    assert np.allclose(np.asarray(found), np.asarray(tnio.to_quimb(psi).to_dense()))
    mps[1].retag_({"basis=spin(3)": "basis=spin(2)"})
    with pytest.warns(tnio.Note, match=r"basis=spin\(2\) does not fit"):
        tnio.adopt(mps)


def counted(*charges):
    """With one particle more than the least."""
    indices = [sr.BlockIndex(dict.fromkeys(own, 1)) for own in charges]
    whole = sr.U1Array.random(indices, charge=sum(map(min, charges)) + 1, seed=1)
    return as_mps(qtn.Tensor(whole / whole.norm(), INDICES))


def test_a_site_that_has_lost_a_charge_needs_a_tag():
    mps = counted((0, 1, 2), (1, 2), (0, 1, 2), (0, 1, 2))
    with pytest.raises(tnio.UnsupportedError, match="lacks some of a boson's charges"):
        tnio.to_tenpy(mps, site="BosonSite")
    mps.add_tag("basis=boson(3)")
    assert sum(tnio.to_tenpy(mps).expectation_value("N")) == pytest.approx(2)


def test_naming_a_charge_does_not_exchange_particles_and_holes():
    mps = counted(*[(0, 1)] * LENGTH)
    psi = tnio.to_tenpy(mps, site="BosonSite", charge_names="N")
    assert sum(psi.expectation_value("N")) == pytest.approx(1)
    with pytest.warns(tnio.Note, match="in YASTN, load it"):
        tnio.save("a.h5", mps, format="yastn", site="Spin12")
    assert sum(tnio.to_tenpy("a.h5").expectation_value("Sz")) == pytest.approx(LENGTH / 2 - 1)


def test_electrons_reach_tenet_with_the_charges_that_its_readers_know():
    psi = entangled([sites.SpinHalfFermionSite()] * 3, ["up", "full", "up"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        back = tnio.to_tenpy(tnio.to_tenet(tnio.to_symmray(psi)))
    assert abs(back.overlap(psi)) == pytest.approx(1)
