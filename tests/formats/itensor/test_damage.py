"""Each damaged structure is refused on opening, by name, within a second and 64 MiB."""

import numpy as np
import pytest

from tests.formats.itensor.itensor_files import Index, Writer, u1

SPIN = Index(1, u1((1, 1), (-1, 1)))
LINK = Index(2, u1((1, 2), (-1, 3)), -1)
OTHER_SPIN = Index(3, SPIN.space)
PLAIN = Index(4, 3)
SITE = "psi/MPS[1]"
STORAGE = f"{SITE}/storage"
INDEX = f"{SITE}/inds/index_2"
QN = f"{INDEX}/space/QN[2]"


def write_state(file):
    first, second = file.chain("psi", "MPS", 2)
    file.sparse(first, [SPIN, LINK], [(0, 0), (1, 1)])
    file.sparse(second, [LINK.dag(), OTHER_SPIN], [(0, 1), (1, 0)])


def refusal(tnio):
    return tnio.refuses("info", "in.h5", capped=True)


def test_the_undamaged_state_loads(tnio):
    with Writer("in.h5") as file:
        write_state(file)
    tnio("verify", "in.h5", capped=True)


@pytest.mark.parametrize(
    ("member", "value", "cause"),
    [
        (f"{STORAGE}/offsets", [1, 1, 0, 2, 3, 2], "block 2: index_2 has no sector 3"),
        (f"{STORAGE}/offsets", [0, 1, 0], "block 1: index_1 has no sector 0"),
        (f"{STORAGE}/offsets", [1, 1, 0, 2, 2, 3], "block 2: from 3 on, it does not lie within"),
        (f"{STORAGE}/offsets", [1, 1, -1], "does not lie within the 5 numbers"),
        (f"{STORAGE}/offsets", [1, 1, 2**63 - 1], "does not lie within the 5 numbers"),
        (f"{STORAGE}/offsets", [1, 1, 0, 2, 2, 1], "blocks 1 and 2 overlap"),
        (f"{STORAGE}/offsets", [1, 1, 0, 1, 1, 2], "duplicate block"),
        (f"{STORAGE}/offsets", [1, 1, 0, 1, 2, 2], "blocks 1 and 2 differ in flux"),
        (f"{STORAGE}/offsets", [1, 1, 0, 2], "do not fit 2 indices"),
        (f"{STORAGE}/offsets", [1.0, 1.0, 0.0], '"offsets": it does not hold integers'),
        (f"{STORAGE}/ndims", 3, "do not fit 2 indices"),
        (f"{STORAGE}/data", np.ones(5, "f4"), '"data" holds f4, where its type says Float64'),
        (f"{STORAGE}/data", "text", '"data" holds no numbers'),
        (STORAGE, 1, '"storage" is not a group'),
        (f"{INDEX}/space/dims", [2, 2], 'MPS[1]: index_2: space: "dims" do not sum'),
        (f"{INDEX}/space/dims", [2**63 - 1, 2**63 - 1], '"dims" do not sum'),
        (f"{INDEX}/space/dims", [6, -1], "sector 2 has the dimension -1"),
        (f"{INDEX}/space/dims", [5], 'it has 1 "dims" for 2 sectors'),
        (f"{INDEX}/space/length", 2**40, '"length" is 1099511627776'),
        (f"{INDEX}/dir", 0, "a QN index needs 1 or -1"),
        (f"{INDEX}/dim", -5, '"dim" is -5'),
        (f"{INDEX}/id", "x", '"id" is not an unsigned integer'),
        (f"{INDEX}/tags/tags", 7, '"tags" is not text'),
        (f"{QN}/mods", [2, 0, 0, 0], '"Sz" has the modulus 2 here and 1 elsewhere'),
        (f"{QN}/mods", [-(2**63), 0, 0, 0], "slot 1 has no valid name or modulus"),
        (f"{QN}/vals", [1], "differ in length"),
        (f"{QN}/vals", [-(2**63), 0, 0, 0], "index_2: sector 1"),
        (f"{SITE}/inds/length", 2**62, 'inds: "length" is'),
        ("psi/length", 2**62, '/psi: "length" is'),
        ("psi/length", -1, '"length" is -1'),
        ("psi/length", 3, '"MPS[3]" is missing'),
        ("psi/length", 2.0, '"length" is not a signed 64-bit integer'),
    ],
)
def test_wrong_member(tnio, member, value, cause):
    with Writer("in.h5") as file:
        write_state(file)
        del file[member]
        file[member] = value
    assert cause in refusal(tnio)


@pytest.mark.parametrize(
    "member",
    [
        *(f"psi/{name}" for name in ("length", "llim", "MPS[1]", "MPS[2]")),
        *(f"{INDEX}/{name}" for name in ("id", "plev", "tags", "space", "space/dims")),
        *(f"{STORAGE}/{name}" for name in ("data", "offsets", "ndims")),
        *(f"{SITE}/inds", STORAGE, INDEX, QN, f"{QN}/names"),
    ],
)
def test_missing_member(tnio, member):
    with Writer("in.h5") as file:
        write_state(file)
        del file[member]
    assert f'"{member.split("/")[-1]}" is missing' in refusal(tnio)


@pytest.mark.parametrize(
    ("indices", "kind", "data", "cause"),
    [
        ([PLAIN], "Dense{T}", np.ones(4), "has 4 numbers, and the indices need 3"),
        ([Index(1, 2**40)], "Dense{T}", np.ones(4), "has 4 numbers"),
        ([Index(1, 2**40)] * 2, "Dense{T}", np.ones(4), "overflow"),
        ([PLAIN], "Dense{ComplexF64}", np.ones(6), "its type says ComplexF64"),
        ([PLAIN, PLAIN], "Diag{T,Vector{T}}", np.ones(2), "has 2 numbers"),
        ([Index(1, 2**20)] * 2, "Diag{T,T}", np.array(1.0), "max_expanded_bytes"),
        ([SPIN], "Dense{T}", np.ones(2), "index_1 is a QN index"),
        ([PLAIN], "BlockSparse{T}", np.ones(3), "index_1 is a plain index"),
        ([SPIN, PLAIN], "Dense{T}", np.ones(6), "index_2: it is a plain index among QN indices"),
        ([PLAIN], "", np.ones(3), 'the attribute "type" is missing'),
        ([Index(1, 1)] * 65, "Dense{T}", np.ones(1), "max_rank"),
        ([Index(1, [([("a", 1, 1), ("a", 2, 1)], 1)])], "Dense{T}", np.ones(1), "two values"),
        ([Index(1, [([(f"q{i}", 1, 1)], 1) for i in range(17)])], "", None, "more than 16 charges"),
    ],
)
def test_wrong_tensor(tnio, indices, kind, data, cause):
    with Writer("in.h5") as file:
        file.tensor("T", indices, kind, data)
    assert cause in refusal(tnio)


@pytest.mark.parametrize("linked", ["numbers", "structure"])
def test_one_site_linked_many_times(tnio, linked):
    with Writer("in.h5") as file:
        first, *others = file.chain("psi", "MPS", 500)
        if linked == "numbers":
            file.dense(first, [Index(1, 100_000)])
        else:
            file.sparse(first, [Index(1, u1(*((q, 1) for q in range(50))))], [(0,)])
        for path in others:
            file[path] = file[first]
    assert "repeated links" in refusal(tnio)
