"""Qiskit Aer's (gammas, lambdas), both ways, judged by full vectors."""

import subprocess
import sys
from functools import reduce

import numpy as np
import pytest

import tnio
from tests.support.imposing import EXPANDED, HUBBARD, chain_of, neel, random_state, vector

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def amplitudes(length, seed=0):
    state = [1, 1j] @ np.random.default_rng(seed).normal(size=(2, 2**length))
    return state / np.linalg.norm(state)


def contracted(state):
    gammas, lambdas = state
    sites = [np.stack(pair, 1) * right for pair, right in zip(gammas, [*lambdas, 1], strict=True)]
    return reduce(lambda a, b: np.tensordot(a, b, 1), sites).ravel()


def check_vidal(state, expected):
    """The rounding of an isometry counts by the Schmidt values of its two indices."""
    gammas, lambdas = state
    assert (type(state), type(gammas), type(lambdas)) == (tuple, list, list)
    assert contracted(state) == pytest.approx(expected, abs=1e-13)
    for bond, values in enumerate(lambdas, 1):
        exact = np.linalg.svd(expected.reshape(2**bond, -1), compute_uv=False)
        assert values.dtype == float and values.flags.c_contiguous and values.min() > 0
        assert np.pad(values, (0, len(exact) - len(values))) == pytest.approx(exact, abs=1e-13)
    bonds = [np.ones(1), *lambdas, np.ones(1)]
    for pair, left, right in zip(gammas, bonds, bonds[1:], strict=False):
        assert type(pair) is tuple
        assert all(matrix.dtype == complex and matrix.flags.c_contiguous for matrix in pair)
        rows = np.hstack(pair) * np.tile(right, 2)
        assert rows @ rows.conj().T == pytest.approx(np.eye(len(left)), abs=1e-12)
        columns = np.vstack(pair) * np.tile(left, 2)[:, None]
        error = np.abs(columns.conj().T @ columns - np.eye(len(right)))
        assert np.all(error * np.minimum.outer(right, right) < 1e-13)


@pytest.mark.parametrize("length", [1, 2, 7])
def test_both_ways_keep_the_amplitudes_and_their_phase(length):
    expected = amplitudes(length)
    state = tnio.to_qiskit(chain_of(expected, [2] * length))
    check_vidal(state, expected)
    chain = tnio.from_qiskit(state)
    assert vector(chain) == pytest.approx(expected, abs=1e-13)
    assert chain.bases == [tnio.Basis("qubit", ("0", "1"))] * length
    assert (chain.form.name, set(chain.exponents)) == ("unknown", {(0, 0)})
    assert [list(chain.weights[i + 1].to_dense()) for i in range(length - 1)] == [
        list(values) for values in state[1]
    ]


@pytest.mark.parametrize("size", [1e-6, 1e-12, 1e-15, 1e-200, 0])
def test_tiny_schmidt_values(size):
    expected = reduce(np.kron, [amplitudes(1, seed) for seed in range(7)]) + size * amplitudes(7)
    expected /= np.linalg.norm(expected)
    state = tnio.to_qiskit(chain_of(expected, [2] * 7))
    check_vidal(state, expected)
    assert len(state[1][2]) == (8 if size > 1e-14 else 1)


def test_stored_weights_and_forms_are_not_believed():
    expected = amplitudes(5)
    arrays = chain_of(expected, [2] * 5).to_dense()
    ones = {bond: np.ones(arrays[bond].shape[0]) for bond in range(1, 5)}
    check_vidal(tnio.to_qiskit(tnio.Chain(arrays, weights=ones, form="right")), expected)


def test_lambdas_of_zero_go():
    pairs = [tuple(np.eye(2)[:, None, :]), tuple(np.eye(2)[:, :, None])]
    state = tnio.to_qiskit(tnio.from_qiskit((pairs, [[0, 1]])))
    check_vidal(state, np.eye(4)[3])


@pytest.mark.parametrize("norm", [3, 0.5, 1.000001])
def test_a_norm_is_lost_with_one_note(norm):
    chain = tnio.Chain(chain_of(amplitudes(4), [2] * 4).to_dense(), prefactor=-1j * norm)
    with pytest.warns(tnio.Note, match=f"cannot hold its norm {norm}$") as notes:
        check_vidal(tnio.to_qiskit(chain), -1j * amplitudes(4))
    assert len(notes) == 1
    with pytest.raises(tnio.LossyError, match="its norm"):
        tnio.to_qiskit(chain, strict=True)


def test_a_norm_that_fits_no_float():
    chain = tnio.Chain([np.array([[[3], [4]]])] * 2, prefactor=-1, prefactor_exponent=5000)
    with pytest.warns(tnio.Note, match=r"about 10\^1507"):
        check_vidal(tnio.to_qiskit(chain), np.array([9, 12, 12, 16]) / -25)


def test_the_rounding_of_single_precision_needs_no_note():
    arrays = [site.astype("c8") for site in chain_of(amplitudes(6), [2] * 6).to_dense()]
    assert contracted(tnio.to_qiskit(tnio.Chain(arrays))) == pytest.approx(amplitudes(6), abs=1e-6)


@pytest.mark.parametrize(
    "basis", [("spin", ("down", "up")), ("fermion", ("full", "empty")), ("qubit", ("1", "0"))]
)
def test_states_go_by_their_names(basis):
    chain = chain_of(amplitudes(4), [2] * 4, tnio.Basis(*basis))
    check_vidal(tnio.to_qiskit(chain), amplitudes(4)[::-1])


def normalised(chain):
    return tnio.Chain(list(chain), prefactor=1 / chain.norm())


def test_charges_say_which_state_is_up():
    chain = normalised(random_state("U1", [-1, 1], [0, 1, -1, 2, -2], 6, 2))
    stored = reduce(lambda a, b: np.tensordot(a, b, 1), chain.to_dense()).ravel()
    check_vidal(tnio.to_qiskit(chain), stored[::-1])


def test_states_that_nothing_orders_get_a_note_and_an_option():
    parity = normalised(random_state("Z2", [0, 1], [0, 1], 4, 1))
    atoms = chain_of(amplitudes(4), [2] * 4, tnio.Basis("atom", ("g", "e")))
    for chain, first in (parity, "first state"), (atoms, "state 'g'"):
        stored = reduce(lambda a, b: np.tensordot(a, b, 1), chain.to_dense()).ravel()
        with pytest.warns(tnio.Note, match=f'so its {first} is; basis="1,0"'):
            check_vidal(tnio.to_qiskit(chain), stored)
        check_vidal(tnio.to_qiskit(chain, basis="0,1"), stored)
        check_vidal(tnio.to_qiskit(chain, basis=[1, 0]), stored[::-1])


@pytest.mark.parametrize("name", ["mps_su2_heisenberg_l10", "mps_fz2u1_spinless_l8_n3"])
def test_multiplets_and_fermions_are_restricted(name):
    expected = np.load(EXPANDED / f"{name}.expect.npy").ravel()
    check_vidal(tnio.to_qiskit(EXPANDED / name), expected)


def test_the_member_of_a_doublet():
    path = EXPANDED / "mps_su2_j1j2_l7_doublet_plain_left_edge"
    ones = np.array([index.bit_count() for index in range(2**7)])
    with pytest.warns(tnio.Note, match="member Sz=1/2"):
        up = contracted(tnio.to_qiskit(path))
    down = contracted(tnio.to_qiskit(path, member="-1/2"))
    assert (abs(up) ** 2 @ ones, abs(down) ** 2 @ ones) == pytest.approx((3, 4))
    with pytest.raises(tnio.UnsupportedError, match="left edge has dimension 2"):
        tnio.to_qiskit(path, member="all")


def test_paths_documents_and_options_for_opening():
    chain = chain_of(amplitudes(4), [2] * 4)
    tnio.save("one.tnio", {"psi": chain, "E": np.ones(3)})
    tnio.save("two.tnio", {"psi": chain, "start": neel(4)})
    tnio.save("arrays.npz", chain, format="dense")
    check_vidal(tnio.to_qiskit("one.tnio"), amplitudes(4))
    check_vidal(tnio.to_qiskit("arrays.npz", as_="mps"), amplitudes(4))
    for source in "two.tnio", tnio.open("two.tnio"):
        check_vidal(tnio.to_qiskit(source, object="start"), np.eye(16)[0b0101])
    with pytest.raises(TypeError, match="unlike 'symmetry'"):
        tnio.to_qiskit(chain, symmetry="U1")
    with pytest.raises(tnio.OptionError, match="no multiplet"):
        tnio.to_qiskit(chain, member="1/2")


def ones(*shapes, **fields):
    return tnio.Chain([tnio.Tensor.from_dense(np.ones(shape)) for shape in shapes], **fields)


ANCILLA = [("left", "physical", "extra", "right")]


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: ones((1, 2, 1), (1, 3, 1)), "site 1 has the dimension 3, and a qubit has 2"),
        (lambda: HUBBARD, "site 0 has the dimension 4"),
        (lambda: ones((2, 2, 2), boundary="infinite"), "infinite"),
        (lambda: ones(), "empty"),
        (lambda: ones((1, 2, 2, 1), kind="mpo"), "this is an MPO"),
        (lambda: np.ones((2, 2)), "this is a Tensor"),
        (lambda: ones((1, 2, 2), (2, 2, 3)), "right edge has dimension 3"),
        (lambda: ones((1, 2, 2, 1), roles=ANCILLA), "site 0 has an extra leg"),
        (lambda: ones((1, 2, 1), prefactor=0), "the state is zero"),
        (lambda: tnio.Chain([np.full((1, 2, 1), np.nan)]), "not finite"),
    ],
)
def test_what_is_no_state_of_qubits_is_refused(make, text):
    with pytest.raises(tnio.UnsupportedError, match=text):
        tnio.to_qiskit(make())


def test_an_extra_leg_of_one_state_is_no_obstacle():
    chain = ones((1, 2, 1, 1), roles=ANCILLA, prefactor=0.5**0.5)
    check_vidal(tnio.to_qiskit(chain), np.full(2, 0.5**0.5))


def test_the_only_state_of_a_dict_is_found():
    state = tnio.to_qiskit(neel(2))
    tnio.save("data.tnio", {"counts": {"0x0": 3}, "memory": ["0x0", "0x0"], "final": state})
    for value in tnio.restore("data.tnio"), {"0x1": state}, list(state):
        assert vector(tnio.from_qiskit(value)) == pytest.approx([0, 1, 0, 0])


def test_what_is_not_one_state_of_aer_is_refused():
    state = gammas, lambdas = tnio.to_qiskit(chain_of(amplitudes(3), [2] * 3))
    for value, text in [
        ([state], "each of 1 shot;"),
        ([state, state], "each of 2 shots"),
        ({"mps": [state] * 3}, "each of 3 shots"),
        ({"a": state, "b": [state]}, r"under \['a', 'b'\]"),
        ({"mps": {"0x0": state, "0x1": state}}, r"under \['0x0', '0x1'\]"),
        ({"counts": {"0x0": 1}}, "call save_matrix_product_state"),
        ((gammas, lambdas[:1]), "a vector for each bond"),
        ((gammas[::-1], lambdas), r"qubit 0 have the shapes \(2, 1\) .* ask for \(1, 2\)"),
        ((gammas, [lambdas[0], 1j * lambdas[1]]), "after qubit 1 are no vector of real"),
    ]:
        with pytest.raises(tnio.ArgumentError, match=text):
            tnio.from_qiskit(value)
    with pytest.raises(TypeError, match="unlike this ndarray"):
        tnio.from_qiskit(amplitudes(3))


def test_qiskit_is_not_imported():
    program = """
import sys, tnio
sys.modules["qiskit"] = sys.modules["qiskit_aer"] = None
print(tnio.to_qiskit(tnio.from_qiskit(([([[0]], [[1j]])], [])))[0][0][1].item())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert complex(done.stdout.decode()) == pytest.approx(1j)
