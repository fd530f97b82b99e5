"""What Julia's packages saved means here what they measured on it."""

from functools import reduce

import numpy as np
import pytest

import tnio
from tests.support.paths import DATA

# In the standard order: empty, up, down, full.
CREATE_UP = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]])
CREATE_DOWN = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, -1, 0, 0]])
PARITY = np.diag([1, -1, -1, 1])


def restore(name):
    return tnio.restore(DATA / "julia" / f"{name}.tnio")


def vector(chain):
    tnio.save("dense.npz", chain, format="dense", overwrite=True)
    sites = [np.load("dense.npz")[f"site_{i}"] for i in range(len(chain))]
    return reduce(lambda a, b: np.tensordot(a, b, 1), sites).ravel()


def hop(i, j, length=4):
    def creator(site, operator):
        return reduce(np.kron, [PARITY] * site + [operator] + [np.eye(4)] * (length - site - 1))

    return sum(creator(i, each) @ creator(j, each).T for each in (CREATE_UP, CREATE_DOWN))


@pytest.mark.filterwarnings("ignore::tnio.Note")
@pytest.mark.parametrize("name", ["itensors", "mpskit"])
def test_hopping(name):
    results = restore(name)
    state = vector(results["psi"])
    assert np.abs(results["hopping"]).min() > 1e-3
    assert [state.conj() @ hop(0, j) @ state for j in (1, 2, 3)] == pytest.approx(
        results["hopping"]
    )


def test_the_rest_of_itensors():
    results = restore("itensors")
    assert results["H"].kind == "mpo" and results["sites"][0]["tags"] == "Electron,Site,n=1"
    weights = np.concatenate([np.diag(block) for block in results["S"].blocks.values()])
    assert sorted(weights) == sorted(results["weights"])


def test_su2_energy_and_tensor_maps():
    results = restore("mpskit")
    state = vector(results["spins"]).reshape([2] * 6)
    energy = sum(np.vdot(state, state.swapaxes(i, i + 1)) / 2 - 1 / 4 for i in range(5))
    assert energy == pytest.approx(results["E"]) == -2.4935771338879262
    for tensor, array in zip(results["maps"], results["arrays"], strict=True):
        assert tensor.to_dense() == pytest.approx(array)
