"""Each damaged structure is refused on opening, by name, within a second and 64 MiB."""

import ast

import h5py
import numpy as np
import pytest

from tests.support.yastn_files import unpack, write_state

SPINS = [
    {(0, -1, 1): np.ones((1, 1, 2)), (0, 1, -1): np.ones((1, 1, 1))},
    {(-1, -1, 0): np.ones((1, 1, 1)), (1, 1, 0): np.ones((2, 1, 1))},
]


def refusal(tnio):
    return tnio.refuses("info", "in.h5", capped=True)


@pytest.fixture
def state(tnio):
    with h5py.File("in.h5", "w") as file:
        write_state(file.create_group("psi"), SPINS)
    tnio("verify", "in.h5", capped=True)
    return h5py.File("in.h5", "r+")


@pytest.mark.parametrize(
    ("member", "value", "cause"),
    [
        ("N", 3, '"A" holds 2 of its 3 sites'),
        ("N", [2, 2], '"N" is not one integer'),
        ("nr_phys", 3, '"nr_phys" is 3'),
        ("nr_phys", 2, "site 0: it has 3 legs, not 4"),
        ("factor", "x", '"factor" is not a finite number'),
        ("factor", np.nan, '"factor" is not a finite number'),
        ("A", 1, '"A" is not a group'),
        ("A/1", 1, "site 1"),
        ("A/1/hfs", 1, 'site 1: "hfs" is not a group'),
        ("A/1/isdiag", [1], "it is diagonal, and has 3 legs"),
        ("A/1/s", [-1, 0, 1], "neither 1 nor -1"),
        ("A/1/s", [-1, 1], "do not fit 2 legs with 1 charges"),
        ("A/1/n", [2**62], "exceeds 32 bits"),
        ("A/1/n", [1], "obey no Abelian symmetry"),
        ("A/1/ts", [[1, 1, 0], [-1, -1, 0]], 'site 1: the rows of "ts" do not ascend'),
        ("A/1/ts", [[-1, -1, 0], [2**63 - 1, 1, 0]], "exceeds 32 bits"),
        ("A/1/ts", [[0.5, 0, 0], [1, 1, 0]], '"ts": it does not hold integers'),
        ("A/1/Ds", [[1, 1, 1], [0, 1, 1]], "block 1 no possible shape"),
        ("A/1/Ds", [[1, 1, 1], [2**40, 2**40, 1]], "block 1 no possible shape"),
        ("A/1/Ds", [[1, 1, 1], [2**40, 1, 1]], '"matrix" has 3 numbers'),
        ("A/1/Ds", [[1, 1, 1], [1, 1, 2]], "site 1: leg 2: one charge has the sizes 1 and 2"),
        ("A/1/Ds", [[2, 1, 1], [1, 1, 1]], "between sites 0 and 1: one charge has the sizes"),
        ("A/1/matrix", "text", '"matrix" is not a vector of numbers'),
        ("A/1/matrix", None, "matrix"),
    ],
)
def test_a_damaged_member(tnio, state, member, value, cause):
    with state:
        del state["psi"][member]
        if value is not None:
            state["psi"][member] = value
    message = refusal(tnio)
    assert "in.h5" in message and "/psi" in message and cause in message


def test_bonds_that_yastn_could_not_contract(tnio, state):
    with state:
        state["psi/A/1/s"][...] = [1, -1, -1]
    assert "its two ends have the same signature" in refusal(tnio)


def test_many_links_to_one_large_site(tnio):
    with h5py.File("in.h5", "w") as file:
        write_state(file, [{(k, 0, k): np.ones((1, 1, 1)) for k in range(5000)}])
        for index in range(1, 2000):
            file[f"A/{index}"] = file["A/0"]
        file["N"][...] = 2000
    assert "far more than the file's size" in tnio.refuses("info", "in.h5", capped=(5, 256 << 20))


def huge(dims):
    return tuple(tuple(2**40 for _ in leg) for leg in dims)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda h: "('p", "not a fusion history for each leg"),
        (lambda h: h[1:], "not a fusion history for each leg"),
        (lambda h: (h[1], *h[1:]), "fused in different ways"),
        (lambda h: ((*h[0][:2], (), *h[0][3:]), *h[1:]), "does not describe it"),
        (lambda h: ((*h[0][:4], ()), *h[1:]), "does not describe it"),
        (lambda h: ((*h[0][:4], huge(h[0][4])), *h[1:]), "far more than the file's size"),
    ],
)
def test_a_damaged_history(tnio, change, cause):
    with h5py.File(unpack("yastn/mpo_unequal_fused_L3"), "r+") as file:
        histories = file["H/A/1/hfs"]
        (name,) = histories
        histories.move(name, str(change(ast.literal_eval(name))))
    assert cause in refusal(tnio)
