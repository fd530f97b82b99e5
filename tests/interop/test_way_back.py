"""States go from tenet to TeNPy and back, and exact diagonalisation judges both libraries."""

import itertools
from functools import cache

import numpy as np
import pytest
from tenet import GradedSpace, models
from tenet.network import MPO, MPS, dmrg_, local_op, measure_mpo, overlap
from tenet.symmetry import (
    SU2,
    U1,
    FZ2Sector,
    ProductProvider,
    ProductSector,
    SU2Sector,
    U1Sector,
    fZ2,
)
from tenpy.algorithms import dmrg
from tenpy.models import CouplingModel, MPOModel, SpinChain
from tenpy.models.lattice import Chain
from tenpy.networks.mps import MPS as TenpyMPS
from tenpy.networks.site import (
    BosonSite,
    FermionSite,
    SpinHalfFermionSite,
    SpinHalfSite,
    SpinSite,
    set_common_charges,
)
from tenpy.tools import hdf5_io

import tnio as package

pytestmark = pytest.mark.filterwarnings("ignore")

LENGTH = 4
PAIRS = list(itertools.combinations(range(LENGTH), 2))
RANDOM = np.random.default_rng(5)
HOPS = {
    (i, j): -RANDOM.uniform(0.7, 1.2) / (j - i) ** 2 * np.exp(1j * RANDOM.uniform(-1, 1))
    for i, j in PAIRS
    if j - i <= 2
}
ENERGIES = RANDOM.uniform(-0.3, 0.3, LENGTH)
REPULSION, QUENCHED = 4.0, 2.5
# With these potentials, the lowest state of each parity has this number of electrons.
POTENTIALS = {2: 0.6, 3: -0.5}


@cache
def exact(number, repulsion):
    """The lowest energy with this number, and <c+(i) c(j)> summed over both spins.

    A state is a sorted tuple of modes, (site, spin), whose creators act in that order."""
    modes = list(itertools.product(range(LENGTH), (0, 1)))
    states = [
        s for s in itertools.combinations(modes, number) if sum(m[1] for m in s) == number // 2
    ]

    def hop(i, j):
        matrix = np.zeros((len(states), len(states)))
        for (column, state), spin in itertools.product(enumerate(states), (0, 1)):
            rest = [mode for mode in state if mode != (j, spin)]
            if len(rest) < number and (i, spin) not in rest:
                new = tuple(sorted([*rest, (i, spin)]))
                sign = (-1) ** (state.index((j, spin)) + new.index((i, spin)))
                matrix[states.index(new), column] += sign
        return matrix

    forth = sum(t * hop(*pair) for pair, t in HOPS.items())
    local = sum((e + POTENTIALS[number]) * hop(i, i) for i, e in enumerate(ENERGIES))
    doubles = np.diag([number - len({site for site, _ in state}) for state in states])
    energies, vectors = np.linalg.eigh(forth + forth.conj().T + local + repulsion * doubles)
    assert energies[1] - energies[0] > 1e-2
    return energies[0], [np.vdot(vectors[:, 0], hop(*pair) @ vectors[:, 0]) for pair in PAIRS]


class TenetHubbard:
    """The model with one of tenet's gradings."""

    PROVIDERS = {"fZ2": fZ2, "U1": U1, "SU2": SU2}
    SECTORS = {"fZ2": FZ2Sector, "U1": U1Sector, "SU2": SU2Sector}

    def __init__(self, symmetry, number):
        self.kinds, self.number = symmetry.split(" x "), number
        factors = tuple(self.PROVIDERS[kind] for kind in self.kinds)
        self.provider = ProductProvider(factors) if len(factors) > 1 else factors[0]
        # In the order of tenet's own site: empty, full, up, down.
        sectors = [self.sector(0, 0), self.sector(2, 0), self.sector(1, 1), self.sector(1, -1)]
        counted = sectors[:3] if "SU2" in self.kinds else sectors
        self.phys = GradedSpace.new(self.provider, {a: counted.count(a) for a in counted})
        order = sorted(range(4), key=lambda i: self.phys.sector_offset(sectors[i]))
        own = models.spinful_fermion().matrices
        own = {name: matrix[np.ix_(order, order)] for name, matrix in own.items()}
        parity = np.diag((-1.0) ** own["n"].diagonal())
        self.forth = sum(np.kron(own[f"c+_{s}"] @ parity, own[f"c_{s}"]) for s in ("up", "dn"))
        self.n, self.double = own["n"], own["n_up n_dn"]
        self.hamiltonians = {u: self.hamiltonian(u) for u in (REPULSION, QUENCHED)}
        # tenet measures real numbers only, so each correlator takes two operators.
        self.correlators = {
            pair: [MPO.from_terms(LENGTH, [self.hop(pair, t / 2)]) for t in (1, -1j)]
            for pair in [(0, 1), (1, 3), (0, 3)]
        }

    def sector(self, number, twice_sz):
        charges = iter([number, twice_sz])
        labels = [
            number % 2 if kind == "fZ2" else abs(twice_sz) if kind == "SU2" else next(charges)
            for kind in self.kinds
        ]
        parts = tuple(self.SECTORS[k](label) for k, label in zip(self.kinds, labels, strict=True))
        return ProductSector(parts) if len(parts) > 1 else parts[0]

    def term(self, matrix, sites):
        return 1.0, [(local_op(matrix.astype(complex), phys=self.phys), sites)]

    def hop(self, pair, t):
        return self.term(t * self.forth + np.conj(t) * self.forth.T, pair)

    def hamiltonian(self, repulsion):
        terms = [self.hop(pair, t) for pair, t in HOPS.items()]
        for i, energy in enumerate(ENERGIES + POTENTIALS[self.number]):
            terms.append(self.term(energy * self.n + repulsion * self.double, (i,)))
        return MPO.from_terms(LENGTH, terms)

    def random_state(self):
        provider, bonds = self.provider, [{self.provider.unit: 1}]
        for _ in range(LENGTH):
            steps = itertools.product(bonds[0], (provider.dual(s) for s, _ in self.phys.sectors))
            bonds.insert(0, {a: 2 for b, s in steps for a in provider.fusion(b, s)})
        bonds[0] = {provider.dual(self.sector(self.number, self.number % 2)): 1}
        for i in range(1, LENGTH):
            steps = itertools.product(bonds[i - 1], (s for s, _ in self.phys.sectors))
            reached = {b for a, s in steps for b in provider.fusion(a, s)}
            bonds[i] = {b: 2 for b in bonds[i] if b in reached}
        psi = MPS.random(self.phys, [GradedSpace.new(provider, bond) for bond in bonds])
        return MPS([site * (1 + 0j) for site in psi])

    def check(self, psi, repulsion):
        energy, hoppings = exact(self.number, repulsion)
        assert overlap(psi, psi) == pytest.approx(1)
        assert measure_mpo(psi, self.hamiltonians[repulsion], psi) == pytest.approx(
            energy, abs=1e-8
        )
        for pair, parts in self.correlators.items():
            found = complex(*(measure_mpo(psi, part, psi) for part in parts))
            assert found == pytest.approx(hoppings[PAIRS.index(pair)], abs=1e-5)


def tenpy_hubbard(site, number, repulsion):
    lattice = Chain(LENGTH, site)
    terms = CouplingModel(lattice)
    for ((i, j), t), (create, destroy) in itertools.product(
        HOPS.items(), [("Cdu", "Cu"), ("Cdd", "Cd")]
    ):
        terms.add_local_term(t, [(create, [i, 0]), (destroy, [j, 0])], plus_hc=True)
    terms.add_onsite(ENERGIES + POTENTIALS[number], 0, "Ntot")
    terms.add_onsite(repulsion, 0, "NuNd")
    return MPOModel(lattice, terms.calc_H_MPO())


def check_in_tenpy(psi, number, repulsion):
    energy, hoppings = exact(number, repulsion)
    model = tenpy_hubbard(psi.sites[0], number, repulsion)
    assert model.H_MPO.expectation_value(psi) == pytest.approx(energy, abs=1e-8)
    found = psi.correlation_function("Cdu", "Cu") + psi.correlation_function("Cdd", "Cd")
    assert [found[pair] for pair in PAIRS] == pytest.approx(hoppings, abs=1e-5)


def run_tenpy(psi, model, chi=64):
    options = {"trunc_params": {"chi_max": chi, "svd_min": 1e-12}, "max_E_err": 1e-13}
    return dmrg.run(psi, model, options | {"max_trunc_err": 1})["E"]


@pytest.mark.parametrize("number", POTENTIALS)
@pytest.mark.parametrize("symmetry", ["fZ2", "fZ2 x U1", "fZ2 x U1 x U1", "fZ2 x U1 x SU2"])
def test_doped_hubbard_states_go_to_tenpy_and_back(tnio, symmetry, number):
    model = TenetHubbard(symmetry, number)
    first = model.random_state()
    dmrg_(first, model.hamiltonians[REPULSION], chi=64, ncv=8)
    model.check(first, REPULSION)
    first.save("first")

    tnio("convert", "first", "psi.h5", "--to", "tenpy")
    psi = hdf5_io.load("psi.h5")["psi"]
    check_in_tenpy(psi, number, REPULSION)
    run_tenpy(psi, tenpy_hubbard(psi.sites[0], number, QUENCHED))
    check_in_tenpy(psi, number, QUENCHED)
    hdf5_io.save({"psi": psi}, "quenched.h5")

    tnio("convert", "quenched.h5", "back", "--to", "tenet", "-o", f"symmetry={symmetry}")
    back = MPS.load("back")
    assert back[0].legs[1].space == model.phys
    model.check(back, QUENCHED)
    dmrg_(back, model.hamiltonians[REPULSION], chi=64, ncv=8)
    model.check(back, REPULSION)


@pytest.mark.parametrize(("symmetry", "cons_sz"), [("U1 x U1", "Sz"), ("U1", None)])
def test_a_state_with_parity_alone_gets_tenpys_usual_sites(symmetry, cons_sz):
    number = next(iter(POTENTIALS))
    model = TenetHubbard("fZ2", number)
    state = model.random_state()
    dmrg_(state, model.hamiltonians[REPULSION], chi=64, ncv=8)
    psi = package.to_tenpy(state, symmetry=symmetry, lossy=True)
    usual = SpinHalfFermionSite("N", cons_sz)
    psi.test_sanity()
    psi.sites[0].leg.test_equal(usual.leg)
    assert psi.sites[0].state_labels == usual.state_labels
    assert repr(psi.sites[0]) == repr(usual)
    assert psi.get_total_charge(True)[0] == number
    check_in_tenpy(psi, number, REPULSION)
    run_tenpy(psi, tenpy_hubbard(usual, number, QUENCHED))
    check_in_tenpy(psi, number, QUENCHED)


@pytest.mark.parametrize(
    ("site", "usual"),
    [
        (SpinHalfSite(None), {"U1": SpinHalfSite("Sz"), "Z2": SpinHalfSite("parity")}),
        (SpinSite(1, "Sz"), {"Z2": SpinSite(1, "parity")}),
        (FermionSite("parity"), {"U1": FermionSite("N")}),
        (FermionSite("N"), {"Z2": FermionSite("parity")}),
        (BosonSite(3, "N"), {"Z2": BosonSite(3, "parity")}),
        (SpinHalfFermionSite(), {"Z2 x U1": SpinHalfFermionSite("parity", "Sz")}),
    ],
)
def test_other_abelian_charges_are_tenpys(site, usual):
    names = list(site.state_labels)[:2] * 2
    for symmetry, wanted in usual.items():
        psi = package.to_tenpy(TenpyMPS.from_product_state([site] * 4, names), symmetry=symmetry)
        assert repr(psi.sites[0]) == repr(wanted)
        assert psi.overlap(TenpyMPS.from_product_state([wanted] * 4, names)) == pytest.approx(1)


def heisenberg_in_tenpy(length, chi):
    model = SpinChain({"L": length, "conserve": "Sz", "bc_MPS": "finite"})
    start = (["up", "down"] * length)[:length]
    psi = TenpyMPS.from_product_state(model.lat.mps_sites(), start)
    return psi, run_tenpy(psi, model, chi)


@pytest.mark.parametrize("length", [7, 8])
def test_tenet_takes_a_live_state_of_tenpy(length):
    psi, energy = heisenberg_in_tenpy(length, 32)
    state, hamiltonian = package.to_tenet(psi, symmetry="SU2"), models.heisenberg(length, SU2)
    assert state[0].legs[1].space == models.spin_half(SU2).phys
    assert overlap(state, state) == pytest.approx(1)
    assert measure_mpo(state, hamiltonian, state) == pytest.approx(energy, abs=1e-10)
    assert package.overlap(state, psi).overlap == pytest.approx(1, abs=1e-10)
    assert dmrg_(state, hamiltonian, chi=64).energy == pytest.approx(energy, abs=1e-10)


def test_a_state_cut_through_multiplets_needs_lossy():
    psi, energy = heisenberg_in_tenpy(14, 10)
    with pytest.raises(package.LossyError, match="would lose the weight") as refusal:
        package.to_tenet(psi, symmetry="SU2")
    weight = float(str(refusal.value).split("the weight ")[1].split(";")[0])
    with pytest.warns(package.Note, match=f"loses the weight {weight:.4g}"):
        state = package.to_tenet(psi, symmetry="SU2", lossy=True)
    assert 1 - package.overlap(state, psi).fidelity == pytest.approx(weight, rel=1e-2)
    assert measure_mpo(state, models.heisenberg(14, SU2), state) <= energy


def product_state(sites, states):
    return TenpyMPS.from_product_state(sites, states, unit_cell_width=len(sites))


@pytest.mark.filterwarnings("ignore::tnio.Note")
def test_electrons_that_lose_their_names_are_read_as_they_were_written():
    psi = product_state([SpinHalfFermionSite()] * 3, ["up", "full", "empty"])
    for symmetry in ("U1", "Z2"):
        unnamed = package.to_tenet(psi, symmetry=symmetry)
        back = package.to_tenpy(unnamed, symmetry="fZ2", site_kinds="electron")
        assert list(back.expectation_value("Sz")) == pytest.approx([0.5, 0, 0])
        assert list(back.expectation_value("Ntot")) == pytest.approx([1, 2, 0])


@pytest.mark.filterwarnings("ignore::tnio.Note")
def test_a_parity_joins_a_conserved_spin():
    psi = product_state([SpinHalfFermionSite(None, "Sz")] * 2, ["down", "full"])
    package.save("psi.tnio", psi, symmetry="Z2 x U1")
    assert package.open("psi.tnio").chain().total_charge == (1, -1)


@pytest.mark.filterwarnings("ignore::tnio.Note")
def test_a_number_of_fermions_and_bosons_stays():
    sites = [FermionSite("N"), BosonSite(2, "N")]
    set_common_charges(sites, "same")
    package.save("psi.tnio", product_state(sites, ["full", "2"]), symmetry="fZ2 x U1")
    assert package.open("psi.tnio").chain().total_charge == (1, 3)


def test_species_that_may_commute_are_not_taken_for_electrons():
    site = package.Leg("U1 x U1", {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 1})
    legs = [package.Leg("U1 x U1", {(0, 0): 1}), site, package.Leg("U1 x U1", {(1, 0): 1}, "in")]
    psi = package.Chain([package.Tensor(legs, lambda _, shape: np.ones(shape))])
    with pytest.raises(package.UnsupportedError, match="signs of its states are unknown"):
        package.to_tenet(psi, symmetry="fZ2", site_kinds="electron")


@pytest.mark.parametrize(("twice_spin", "member"), [(1, "1/2"), (1, "-1/2"), (2, 1), (2, 0)])
def test_a_multiplet_that_comes_back_contracts_with_tenets_own(twice_spin, member):
    """With another edge, tenet's DMRG would ignore it in `orthogonal_to`."""
    spins = [
        [twice_spin],
        *([k for k in range(4) if (k + twice_spin + i) % 2 == 0] for i in range(1, 4 + twice_spin)),
        [0],
    ]
    bonds = [GradedSpace.new(SU2, {SU2Sector(k): 1 for k in bond}) for bond in spins]
    own = MPS.random(GradedSpace.new(SU2, {SU2Sector(1): 1}), bonds)
    back = package.to_tenet(package.to_tenpy(own, member=member), symmetry="SU2")
    assert overlap(back, own) == pytest.approx(overlap(own, own))


def test_an_imposed_symmetry_survives_a_restore_and_a_save():
    model = SpinChain({"L": 4, "conserve": "Sz", "bc_MPS": "finite"})
    psi = TenpyMPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    dmrg.run(psi, model, {"trunc_params": {"chi_max": 16}})
    package.save("u1.tnio", {"psi": psi, "E": -1.6})
    package.convert("u1.tnio", "su2.tnio", symmetry="SU2")
    package.save("su2.tnio", {**package.restore("su2.tnio"), "gap": 0.6})
    assert package.load("su2.tnio", object="psi").symmetry.name == "SU2"
