"""States that move between Qiskit Aer and the other libraries, measured by each of them."""

import itertools
from functools import reduce

import numpy as np
import pytest
import quimb as qu
import quimb.tensor as qtn
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector, random_unitary
from qiskit_aer import AerSimulator
from tenet import models
from tenet.network import MPS as TenetMPS
from tenet.network import measure_mpo
from tenet.symmetry import SU2
from tenpy.networks.mps import MPS
from tenpy.networks.site import FermionSite, SpinHalfSite, SpinSite

import tnio
from tests.support.imposing import EXPANDED, chain_of

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")

LENGTH = 6
# A product of Pauli matrices, and the qubit of each.
TERMS = [(name, (i,)) for name in "XYZ" for i in range(LENGTH)] + [
    (name, pair) for name in ("XX", "XY", "YZ") for pair in itertools.combinations(range(LENGTH), 2)
]


def run(circuit, shots=1, **options):
    simulator = AerSimulator(method="matrix_product_state", max_parallel_threads=1, **options)
    return simulator.run(circuit, shots=shots, seed_simulator=1).result()


def scrambler(seed, length=LENGTH):
    """Its gates join any two qubits."""
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(length, global_phase=0.7)
    circuit.u(1, 2, 3, 0)
    for _ in range(3 * length if length > 1 else 0):
        circuit.unitary(random_unitary(4, rng), rng.choice(length, 2, replace=False).tolist())
    return circuit


def prepared(state):
    circuit = QuantumCircuit(len(state[0]))
    circuit.set_matrix_product_state(state)
    return circuit


def observe(circuit, terms=(), **options):
    """Aer's data, with the terms' values as "values" and the amplitudes, qubit 0 slowest."""
    circuit = circuit.copy()
    circuit.save_matrix_product_state()
    circuit.save_statevector()
    for index, (name, qubits) in enumerate(terms):
        circuit.save_expectation_value(Pauli(name[::-1]), qubits, str(index))
    data = run(circuit, **options).data(0)
    data["values"] = [data[str(index)] for index in range(len(terms))]
    data["amplitudes"] = data["statevector"].reverse_qargs().data
    return data


def contracted(chain):
    return reduce(lambda a, b: np.tensordot(a, b, 1), chain.to_dense()).ravel()


def measure_in_tenpy(psi):
    """By ladder operators, which a site has whatever it conserves."""
    parts = {"X": {"Sp": 1, "Sm": 1}, "Y": {"Sp": -1j, "Sm": 1j}, "Z": {"Sz": 2}}
    return [
        sum(
            np.prod([factor for _, factor in choice])
            * psi.expectation_value_term([(op, i) for (op, _), i in zip(choice, at, strict=True)])
            for choice in itertools.product(*(parts[letter].items() for letter in name))
        )
        for name, at in TERMS
    ]


def random_tenpy(site, start):
    """A complex state with the charges of a product state."""
    psi = MPS.from_product_state([site] * LENGTH, start, dtype=complex, unit_cell_width=LENGTH)
    rng = np.random.default_rng(5)
    theta = psi.get_theta(0, LENGTH)
    theta = theta.from_func(
        lambda shape: rng.normal(size=shape) + 1j * rng.normal(size=shape),
        theta.legs,
        qtotal=theta.qtotal,
        labels=theta.get_leg_labels(),
    )
    return MPS.from_full(psi.sites, theta, unit_cell_width=LENGTH)


@pytest.mark.parametrize("length", [1, 2, 9])
def test_a_round_trip_keeps_aers_statevector(length):
    data = observe(scrambler(length, length))
    chain = tnio.from_qiskit(data)
    assert contracted(chain) == pytest.approx(data["amplitudes"], abs=1e-12)
    tnio.save("psi.tnio", chain)
    back = observe(prepared(tnio.to_qiskit("psi.tnio")))
    assert back["amplitudes"] == pytest.approx(data["amplitudes"], abs=1e-9)


def test_a_truncated_state_gets_true_lambdas():
    data = observe(scrambler(1), TERMS, matrix_product_state_max_bond_dimension=3)
    chain = tnio.from_qiskit(data)
    assert max(chain.bond_dims) == 3
    assert contracted(chain) == pytest.approx(data["amplitudes"], abs=1e-12)
    with pytest.warns(tnio.Note, match="cannot hold its norm"):
        back = observe(prepared(tnio.to_qiskit(chain)), TERMS)
    exact = data["statevector"] / np.linalg.norm(data["amplitudes"])
    values = [exact.expectation_value(Pauli(name[::-1]), qubits) for name, qubits in TERMS]
    assert back["statevector"].data == pytest.approx(exact.data, abs=1e-12)
    assert back["values"] == pytest.approx(values, abs=1e-12)
    # With its own lambdas Aer misses them.
    assert data["values"] != pytest.approx(values, abs=1e-3)
    with pytest.warns(tnio.Note, match="weights are computed anew"):
        psi = tnio.to_tenpy(chain, site="SpinHalfSite")
    psi.norm = 1
    assert measure_in_tenpy(psi) == pytest.approx(values, abs=1e-12)


@pytest.mark.parametrize("conserve", ["Sz", "parity", None])
@pytest.mark.parametrize("kind", [SpinHalfSite, lambda conserve: SpinSite(0.5, conserve)])
def test_aer_measures_tenpys_spins(kind, conserve):
    psi = random_tenpy(kind(conserve), ["up"] * 4 + ["down"] * 2)
    expected = dict(zip(TERMS, measure_in_tenpy(psi), strict=True))
    signed = ["Z", "XX", "XY"] + ["Y"] * (conserve is None)
    assert all(max(abs(x) for t, x in expected.items() if t[0] == name) > 0.03 for name in signed)
    values = observe(prepared(tnio.to_qiskit(psi)), TERMS)["values"]
    assert values == pytest.approx(list(expected.values()), abs=1e-12)


@pytest.mark.parametrize("conserve", ["N", "parity"])
def test_aer_measures_tenpys_fermions(conserve):
    psi = random_tenpy(FermionSite(conserve), ["full"] * 2 + ["empty"] * 4)
    circuit = prepared(tnio.to_qiskit(psi))
    values = observe(circuit, [("Z", (i,)) for i in range(LENGTH)])["values"]
    assert values == pytest.approx(1 - 2 * psi.expectation_value("N"), abs=1e-12)
    for i, j in itertools.combinations(range(LENGTH), 2):
        terms = [(a + "Z" * (j - i - 1) + b, range(i, j + 1)) for a in "XY" for b in "XY"]
        hopping = np.dot(observe(circuit, terms)["values"], [1, 1j, -1j, 1]) / 4
        assert hopping == pytest.approx(psi.expectation_value_term([("Cd", i), ("C", j)]))


def test_aer_measures_the_energy_of_tenets_singlet():
    psi = TenetMPS.load(EXPANDED / "mps_su2_heisenberg_l10")
    terms = [(name, (i, i + 1)) for name in ("XX", "YY", "ZZ") for i in range(9)]
    energy = sum(observe(prepared(tnio.to_qiskit(psi)), terms)["values"]) / 4
    assert energy == pytest.approx(measure_mpo(psi, models.heisenberg(10, SU2), psi), abs=1e-10)


def test_aer_takes_quimbs_state():
    psi = qtn.MPS_rand_state(LENGTH, 5, dtype=complex, seed=2)
    data = observe(prepared(tnio.to_qiskit(psi)))
    assert data["amplitudes"] == pytest.approx(np.ravel(psi.to_dense()), abs=1e-12)


@pytest.mark.parametrize("size", [1, 1e-7, 1e-13, 0])
def test_aer_continues_and_samples_a_state_with_tiny_schmidt_values(size):
    start = Statevector.from_label("+0r1l-").data + size * Statevector(scrambler(3)).data
    start = Statevector(start / np.linalg.norm(start))
    state = tnio.to_qiskit(chain_of(start.reverse_qargs().data, [2] * LENGTH))
    gates = scrambler(4)
    # Aer puts a circuit's phase into its initial state, which is replaced here.
    gates.global_phase = 0
    circuit = prepared(state).compose(gates)
    # Aer drops Schmidt values below 1e-8 at each gate.
    assert observe(circuit)["statevector"].data == pytest.approx(start.evolve(gates).data, abs=1e-7)
    circuit = prepared(state)
    circuit.measure_all()
    counts = run(circuit, 4000).get_counts()
    seen = [counts.get(f"{index:06b}", 0) / 4000 for index in range(2**LENGTH)]
    assert seen == pytest.approx(start.probabilities(), abs=0.03)


def test_the_others_measure_aers_values():
    data = observe(scrambler(1), TERMS)
    chain, expected = tnio.from_qiskit(data), pytest.approx(data["values"], abs=1e-9)
    tnio.save("itensor.h5", chain, format="itensor")
    assert tnio.open("itensor.h5").chain().bases == chain.bases
    for source in chain, "itensor.h5":
        with pytest.warns(tnio.Note, match="its spins are SpinHalfSites"):
            assert measure_in_tenpy(tnio.to_tenpy(source)) == expected
        assert measure_in_tenpy(tnio.to_tenpy(source, site="SpinSite")) == expected
        assert observe(prepared(tnio.to_qiskit(source)), TERMS)["values"] == expected
        ket = tnio.to_quimb(source).to_dense()
        operators = (qu.ikron([*map(qu.pauli, name)], [2] * LENGTH, at) for name, at in TERMS)
        assert [qu.expec(operator, ket) for operator in operators] == expected


def test_results_with_one_state_and_with_several():
    circuit = QuantumCircuit(2, 1)
    circuit.x(1)
    with pytest.raises(tnio.ArgumentError, match="call save_matrix_product_state"):
        tnio.from_qiskit(run(circuit))
    saved = circuit.copy()
    saved.save_state("final")
    assert contracted(tnio.from_qiskit(run(saved))) == pytest.approx([0, 1, 0, 0])
    with pytest.raises(tnio.ArgumentError, match=r"2 circuits; .* result\.data\(0\)"):
        tnio.from_qiskit(run([saved, saved]))
    circuit.h(0)
    circuit.measure(0, 0)
    for option, text in ("pershot", "each of 20 shots"), ("conditional", "under .*'0x1'"):
        saved = circuit.copy()
        saved.save_matrix_product_state(**{option: True})
        with pytest.raises(tnio.ArgumentError, match=text):
            tnio.from_qiskit(run(saved, 20))
