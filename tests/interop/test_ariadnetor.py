"""tnio and the real ariadnetor crates read each other's files. Run by scripts/interop."""

from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from tests.interop.ariadnetor_peer import Peer, mpo
from tests.interop.libtnio import DTYPES, SCALARS
from tests.interop.physics import exact_ground_state, full_matrix, heisenberg
from tests.support import ariadnetor_streams as streams
from tests.support import paths

DATA = paths.DATA / "ariadnetor"

# By tnio's name: ariadnetor's type, and the modulus of each charge (0 for U(1)).
SYMMETRIES = {
    "trivial": (None, []),
    "U1": ("U1", [0]),
    "Z2": ("Z2", [2]),
    "U1 x U1": ({"Pair": ["U1", "U1"]}, [0, 0]),
    "U1 x Z2": ({"Pair": ["U1", "Z2"]}, [0, 2]),
    "(U1 x Z2) x U1": ({"Pair": [{"Pair": ["U1", "Z2"]}, "U1"]}, [0, 2, 0]),
    "U1 x (Z2 x U1)": ({"Pair": ["U1", {"Pair": ["Z2", "U1"]}]}, [0, 2, 0]),
}


@pytest.fixture
def peer(build):
    return Peer(build)


def reduced(label, moduli):
    return [int(q % m if m else q) for q, m in zip(label, moduli, strict=True)]


def random_site(rng, scalar, moduli, legs, flux, order):
    """Normal numbers wherever the charges of the legs add up to the flux."""
    charges = []
    for direction, sectors in legs:
        sign = 1 if direction in ("Out", "InDual") else -1
        charges.append([sign * np.array(label) for label, dim in sectors for _ in range(dim)])
    array = np.zeros([len(axis) for axis in charges], DTYPES[scalar])
    for index in np.ndindex(array.shape):
        if reduced(sum(axis[i] for axis, i in zip(charges, index, strict=True)), moduli) == flux:
            array[index] = complex(*rng.normal(size=2)) if scalar[0] == "C" else rng.normal()
    assert array.any()
    described = [{"direction": direction, "sectors": sectors} for direction, sectors in legs]
    return {
        "order": order,
        "shape": list(array.shape),
        "flux": flux,
        "legs": described if moduli else [],
        "array": array,
    }


def random_sites(symmetry, scalar, count=4):
    """A chain in ariadnetor's conventions, with fluxes, a charged edge and both memory orders."""
    rng = np.random.default_rng(7)
    moduli = SYMMETRIES[symmetry][1]

    def label():
        return reduced(rng.integers(-1, 2, len(moduli)), moduli)

    def space(labels):
        return [[list(q), int(rng.integers(1, 4))] for q in sorted(set(map(tuple, labels)))]

    physical = space([[0] * len(moduli), [1] * len(moduli), label()])
    left, sites = [[label(), 1]], []
    for i in range(count):
        flux = label()
        reached = [reduced(np.add(a, b) - flux, moduli) for a, _ in left for b, _ in physical]
        right = space(reached)[:5] if i < count - 1 else [[reached[len(reached) // 2], 1]]
        legs = [("Out", left), ("Out", physical), ("In", right)]
        sites.append(
            random_site(rng, scalar, moduli, legs, flux, ["RowMajor", "ColumnMajor"][i % 2])
        )
        left = right
    return sites


def spin_sites(count, total, scalar="F64"):
    """A random state with 2 Sz = `total`, as other libraries store one: row-major, with dual bonds
    whose sectors descend and repeat."""
    rng = np.random.default_rng(11)
    spin = [[[-1], 1], [[1], 1]]

    def bond(i):
        charges = [q for q in range(i, -i - 1, -2) if abs(total - q) <= count - i]
        return [[[-q], 1] for q in charges[::-1] * (2 if 0 < i < count else 1)]

    legs = [[("OutDual", bond(i)), ("Out", spin), ("InDual", bond(i + 1))] for i in range(count)]
    return [random_site(rng, scalar, [0], site, [0], "RowMajor") for site in legs]


def contract(arrays):
    return reduce(lambda state, site: np.tensordot(state, site, 1), arrays).ravel()


def state_of(sites):
    return contract(site["array"] for site in sites)


def arrays_read_by_tnio(tnio, path):
    tnio("convert", path, "dense.npz", "--to", "dense")
    with np.load("dense.npz") as members:
        return [members[f"site_{i}"] for i in range(len(members.files))]


def heisenberg_matrix(count):
    model = heisenberg(count, 0)
    return full_matrix(model, model.terms())


def heisenberg_mpo(count, down=-1, up=1):
    model = heisenberg(count, 0)
    return mpo(model, model.terms(), {"down": (down,), "up": (up,)})


def lowest_energy(count, total):
    return exact_ground_state(heisenberg(count, total)).energy


@pytest.mark.parametrize("scalar", SCALARS)
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_ariadnetor_loads_what_tnio_saves(tnio, peer, library, symmetry, scalar):
    sites = random_sites(symmetry, scalar)
    library.save("ours.mps", symmetry, scalar, sites)
    loaded = peer.load("ours.mps")
    assert (loaded["scalar_type"], loaded["sector_type"]) == (scalar, SYMMETRIES[symmetry][0])
    for found, saved in zip(loaded["sites"], sites, strict=True):
        np.testing.assert_array_equal(found.pop("array"), saved.pop("array"))
        assert found == saved
    peer("resave", "ours.mps", "theirs.mps")
    assert Path("ours.mps").read_bytes() == Path("theirs.mps").read_bytes()


@pytest.mark.parametrize("scalar", SCALARS)
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_tnio_loads_what_ariadnetor_saves(tnio, peer, symmetry, scalar):
    sites = random_sites(symmetry, scalar)
    form = {"Partial": {"left_end": 1, "right_start": 3}}
    peer.save("theirs.mps", SYMMETRIES[symmetry][0], scalar, sites, form)
    for found, saved in zip(arrays_read_by_tnio(tnio, "theirs.mps"), sites, strict=True):
        assert found.dtype == DTYPES[scalar]
        np.testing.assert_array_equal(found, saved["array"])
    tnio("convert", "theirs.mps", "native.tnio")
    tnio("convert", "native.tnio", "ours.mps")
    assert Path("ours.mps").read_bytes() == Path("theirs.mps").read_bytes()


def test_longer_product_loads_as_nested_pairs(tnio, peer, library):
    sites = random_sites("(U1 x Z2) x U1", "F64")
    library.save("ours.mps", "U1 x trivial x Z2 x U1", "F64", sites)
    loaded = peer.load("ours.mps")
    assert loaded["sector_type"] == SYMMETRIES["(U1 x Z2) x U1"][0]
    np.testing.assert_allclose(state_of(loaded["sites"]), state_of(sites), atol=1e-12)


@pytest.mark.parametrize("scalar", ["F64", "C64"])
def test_dmrg_continues_from_a_reshaped_state(tnio, peer, library, scalar):
    sites = spin_sites(6, 2, scalar)
    state = state_of(sites)
    library.save("start.mps", "U1", scalar, sites)
    np.testing.assert_allclose(state_of(peer.load("start.mps")["sites"]), state, atol=1e-12)
    energy = np.vdot(state, heisenberg_matrix(6) @ state).real / np.vdot(state, state).real
    measured = peer("measure", "start.mps", given=[heisenberg_mpo(6)])
    assert [measured["norm"], *measured["values"]] == pytest.approx([np.linalg.norm(state), energy])

    [energy] = peer("dmrg", "start.mps", "ground.mps", 10, given=[heisenberg_mpo(6)])["values"]
    assert energy == pytest.approx(lowest_energy(6, 2), rel=1e-9)
    found = contract(arrays_read_by_tnio(tnio, "ground.mps"))
    np.testing.assert_allclose(heisenberg_matrix(6) @ found, energy * found, atol=1e-7)
    assert np.linalg.norm(found) == pytest.approx(1)


def test_dmrg_continues_from_a_dense_state(tnio, peer, library):
    sites = [site | {"flux": [], "legs": []} for site in spin_sites(6, 0)]
    library.save("start.mps", "trivial", "F64", sites)
    result = peer("dmrg", "start.mps", "ground.mps", 10, given=[heisenberg_mpo(6)])
    assert result["values"] == pytest.approx([lowest_energy(6, 0)], rel=1e-9)


def test_advice_on_memory_order_is_right(tnio, peer):
    tnio("convert", DATA / "u1_f64_heisenberg_l10.mps", "row.mps", "-o", "order=row")
    assert b"-o order=column" in tnio.run("convert", "row.mps", "same.mps").stderr
    operators = [heisenberg_mpo(10)]
    assert peer.run("dmrg", "same.mps", "swept.mps", 1, given=operators).returncode != 0
    tnio("convert", "row.mps", "column.mps", "-o", "order=column")
    swept = peer("dmrg", "column.mps", "swept.mps", 1, given=operators)
    assert swept["values"] == pytest.approx([-4.258035207283])


@pytest.mark.parametrize("name", [*streams.ODD, *streams.RESPELLED])
def test_ariadnetor_accepts_the_unusual_files(tnio, peer, name):
    content, usual = streams.RESPELLED.get(name) or (streams.ODD[name],) * 2
    Path("in.mps").write_bytes(content)
    peer("resave", "in.mps", "out.mps")
    assert Path("out.mps").read_bytes() == usual


@pytest.mark.parametrize("name", streams.MALFORMED)
def test_ariadnetor_refuses_the_malformed_files(tnio, peer, name):
    Path("in.mps").write_bytes(streams.MALFORMED[name][0])
    done = peer.run("resave", "in.mps", "out.mps")
    assert done.returncode == 1 and "not compiled" not in done.stderr
