"""tnio and the real tenet package read each other's files. Run by scripts/interop."""

from ctypes import byref, c_int64, c_void_p, memmove
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tenet
from tenet import IN, OUT, GradedSpace, Leg, SymmetricTensor, TensorStructure, models
from tenet.network import MPS, dmrg_
from tenet.symmetry import SU2
from tenet.symmetry.base import TrivialProvider, TrivialSector
from tenet.symmetry.fz2 import FZ2Provider, FZ2Sector
from tenet.symmetry.product import ProductProvider, ProductSector
from tenet.symmetry.su2 import SU2Provider, SU2Sector
from tenet.symmetry.sun import SUNProvider, SUNSector
from tenet.symmetry.u1 import U1Provider, U1Sector
from tenet.symmetry.z2 import Z2Provider, Z2Sector

from tests.interop.ariadnetor_peer import Peer
from tests.interop.libtnio import integers
from tests.interop.test_ariadnetor import SYMMETRIES as ARIADNETOR_SYMMETRIES
from tests.interop.test_ariadnetor import (
    arrays_read_by_tnio,
    contract,
    lowest_energy,
    random_sites,
    spin_sites,
    state_of,
)
from tests.support import tenet_files as files

SEEDS = range(360)
MAX_BLOCKS = 400
DISPLAY_NAME, GAUGE = 0, 2

# By tnio's name: tenet's provider, its arguments, and the sectors to draw from.
KINDS = {
    "trivial": (TrivialProvider, [], [TrivialSector()]),
    "U1": (U1Provider, [], [U1Sector(q) for q in range(-2, 3)]),
    "Z2": (Z2Provider, [], [Z2Sector(0), Z2Sector(1)]),
    "fZ2": (FZ2Provider, [], [FZ2Sector(0), FZ2Sector(1)]),
    "SU2": (SU2Provider, [], [SU2Sector(n) for n in range(4)]),
    "tnio.sun(2)": (SUNProvider, [2], [SUNSector((n,)) for n in range(3)]),
    "SU3": (SUNProvider, [3], [SUNSector(d) for d in [(0, 0), (1, 0), (0, 1), (1, 1), (1, 1)]]),
    "SU4": (SUNProvider, [4], [SUNSector(d) for d in [(1, 0, 0), (0, 0, 1), (0, 1, 0), (1, 0, 1)]]),
    "SU5": (SUNProvider, [5], [SUNSector(d) for d in [(1, 0, 0, 0), (0, 0, 0, 1), (1, 0, 0, 1)]]),
}
# A tuple is a product.
SYMMETRIES = [
    *KINDS,
    "SU3",
    ("U1", "Z2"),
    ("trivial", "U1"),
    ("trivial", "trivial"),
    ("U1", "SU2"),
    ("SU3", "SU3"),
    (("fZ2", "U1"), "SU2"),
    ("fZ2", ("SU3", "trivial"), "Z2"),
    ("Z2", ("SU2", ("U1", "SU2"))),
]


def pick(rng, items):
    return items[rng.integers(len(items))]


def random_provider(rng, symmetry):
    if isinstance(symmetry, tuple):
        return ProductProvider(tuple(random_provider(rng, part) for part in symmetry))
    provider, arguments, _ = KINDS[symmetry]
    return provider(*arguments, **pick(rng, [{}, {}, {"name": "φ"}]))


def random_sector(rng, symmetry):
    if isinstance(symmetry, tuple):
        return ProductSector(tuple(random_sector(rng, part) for part in symmetry))
    return pick(rng, KINDS[symmetry][2])


def random_leg(rng, symmetry, provider, most_sectors):
    sectors = {random_sector(rng, symmetry): int(rng.integers(1, 4)) for _ in range(most_sectors)}
    name = pick(rng, [None, None, 0, -7, "0", 'bond "a"\n', "😀"])
    space = GradedSpace.new(provider, sectors)
    return Leg(space, pick(rng, [OUT, IN]), pick(rng, [False, True]), name)


@cache
def random_tensor(seed):
    """Its symmetry, as in SYMMETRIES, its scalar, and a tensor whose numbers are all random."""
    rng = np.random.default_rng(seed)
    symmetry = SYMMETRIES[seed % len(SYMMETRIES)]
    provider = random_provider(rng, symmetry)
    rank = 1 + seed // len(SYMMETRIES) % 5
    # Few tries and few sectors, since tenet is slow to count trees.
    for _ in range(20):
        most = int(rng.integers(1, 5 if rank < 4 else 3 if has_trees(provider) else 4))
        structure = TensorStructure(
            [random_leg(rng, symmetry, provider, most) for _ in range(rank)]
        )
        if min(rank, 3) <= structure.num_blocks <= MAX_BLOCKS:
            break
    else:
        first = random_leg(rng, symmetry, provider, 3)
        structure = TensorStructure([Leg(first.space, OUT), Leg(first.space, IN)])
    scalar = pick(rng, list(files.DTYPES))
    blocks = []
    for shape in structure.block_shapes:
        real, imaginary = rng.normal(0, 1000, (2, *shape))
        numbers = real + 1j * imaginary if scalar[0] == "c" else real
        blocks.append(numbers.astype(files.DTYPES[scalar], order=pick(rng, "CF")))
    return symmetry, scalar, SymmetricTensor(structure, tuple(blocks))


def label(sector):
    if isinstance(sector, ProductSector):
        return [n for part in sector.components for n in label(part)]
    if isinstance(sector, SUNSector):
        return list(sector.dynkin)
    return [getattr(sector, key) for key in ("charge", "parity", "two_j") if hasattr(sector, key)]


def has_trees(provider):
    factors = getattr(provider, "factors", ())
    return isinstance(provider, SU2Provider | SUNProvider) or any(map(has_trees, factors))


def blocks_by_our_key(tensor, bases=None):
    """`bases` lists each leg's sectors in tnio's order, which is by default tenet's."""
    structure = tensor.structure
    bases = bases or [list(leg.space) for leg in tensor.legs]
    blocks = {}
    for trees, block in zip(structure.block_order, tensor.blocks, strict=True):
        key = [b.index(a) for b, a in zip(bases, structure.axis_sectors(trees), strict=True)]
        if has_trees(structure.provider):
            key += label(trees.coupled)
            for tree in (trees.output_tree, trees.input_tree):
                key += files.flat([label(a) for a in tree.inner]) + list(tree.multiplicities)
        blocks[tuple(key)] = block
    return blocks


def our_symmetry(library, context, symmetry, provider, gauges):
    if isinstance(symmetry, tuple):
        pairs = zip(symmetry, provider.factors, strict=True)
        parts = [our_symmetry(library, context, *pair, gauges) for pair in pairs]
        count = len(parts)
        return library.new("symmetry_new_product", c_int64(count), (c_void_p * count)(*parts))
    kind = library.new("symmetry_parse", context, symmetry.encode())
    default = type(provider)(*KINDS[symmetry][1]).name
    if provider.name != default:
        library.call("symmetry_set_property", kind, DISPLAY_NAME, provider.name.encode())
    if default in gauges:
        library.call("symmetry_set_property", kind, GAUGE, gauges[default].encode())
    return kind


def our_leg(library, symmetry, leg, basis):
    direction = (1 if leg.side is OUT else 2) + 4 * leg.dual
    labels = integers(files.flat([label(sector) for sector in basis]))
    dims = integers([leg.space.degeneracy(sector) for sector in basis])
    ours = library.new("leg_new", symmetry, direction, c_int64(len(basis)), labels, dims)
    library.api.tnio_leg_name.restype = c_void_p
    name = c_void_p(library.api.tnio_leg_name(ours))
    if isinstance(leg.name, str):
        library.call("value_set_text", name, leg.name.encode())
    elif leg.name is not None:
        library.call("value_set_int", name, c_int64(leg.name))
    return ours


def save_with_tnio(library, path, seed, gauges):
    """Builds the tensor through the C API, key by key, with each leg's sectors shuffled."""
    symmetry, scalar, tensor = random_tensor(seed)
    rng = np.random.default_rng(seed)
    context = library.new("context_new", None)
    ours = our_symmetry(library, context, symmetry, tensor.structure.provider, gauges)
    bases = [sorted(leg.space, key=lambda _: rng.random()) for leg in tensor.legs]
    legs = [our_leg(library, ours, *pair) for pair in zip(tensor.legs, bases, strict=True)]
    order, letter = pick(rng, [(1, "C"), (2, "F")])
    shape = c_int64(len(legs)), (c_void_p * len(legs))(*legs)
    built = library.new("tensor_new", ours, scalar.encode(), order, *shape, None)
    blocks = blocks_by_our_key(tensor, bases)
    memory, packed = c_void_p(), b"".join(blocks[key].tobytes(letter) for key in sorted(blocks))
    library.api.tnio_tensor_size.restype = c_int64
    assert library.api.tnio_tensor_size(built) == len(packed)
    library.call("tensor_allocate", built, byref(memory))
    memmove(memory, packed, len(packed))
    document = library.new("document_new", context)
    library.call("document_add_tensor", document, b"/", built)
    options = library.new("options_new")
    for setting in ["format=tenet", "sync=false", f"compress={pick(rng, ['true', 'false'])}"]:
        library.call("options_set", options, *setting.encode().split(b"="))
    library.call("save", document, path.encode(), options)
    return tensor


def assert_same_tensors(found, expected):
    assert found.structure == expected.structure
    assert [leg.name for leg in found.legs] == [leg.name for leg in expected.legs]
    files.assert_same_blocks(blocks_by_our_key(found), blocks_by_our_key(expected))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_tensor_both_ways(tnio, build, library, seed):
    _, _, tensor = random_tensor(seed)
    tenet.save(tensor, "theirs.npz", compress=seed % 7 == 0)
    [found] = files.list_blocks(build, "theirs.npz")
    files.assert_same_blocks(found, blocks_by_our_key(tensor))
    tnio("convert", "theirs.npz", "again.npz", "--to", "tenet", "-o", "sync=false")
    assert files.content("again.npz") == files.content("theirs.npz")

    save_with_tnio(library, "ours.npz", seed, files.read("theirs.npz")[0]["gauges"])
    assert_same_tensors(tenet.load("ours.npz"), tensor)


def test_random_tensors_can_tell_orders_apart():
    reordered = multiple = 0
    for seed in SEEDS:
        tensor = random_tensor(seed)[2]
        keys = list(blocks_by_our_key(tensor))
        reordered += keys != sorted(keys)
        trees = [(key.output_tree, key.input_tree) for key in tensor.structure.block_order]
        multiple += any(any(tree.multiplicities) for pair in trees for tree in pair)
    assert reordered > len(SEEDS) / 4 and multiple > len(SEEDS) / 12


def load(path):
    return MPS.load(path).sites if Path(path).is_dir() else [tenet.load(path)]


@pytest.mark.parametrize("name", files.MALFORMED)
def test_tenet_refuses_the_malformed_files(tnio, name):
    path = files.variant(*files.MALFORMED[name][:-1])
    with pytest.raises((ValueError, KeyError, TypeError, EOFError)):
        load(path)


@pytest.mark.parametrize("name", files.UNUSUAL)
def test_tenet_accepts_the_unusual_files(tnio, name):
    path = files.variant(*files.UNUSUAL[name][:-1])
    for pair in zip(load(path), load(files.DATA / path), strict=True):
        assert_same_tensors(*pair)


def multiplet_seed(provider, spin, bonds):
    spaces = [GradedSpace.new(provider, dict.fromkeys(sectors, 1)) for sectors in bonds]
    return MPS.random(GradedSpace.new(provider, {spin: 1}), spaces)


def heisenberg_u1():
    seed = MPS.product(models.spin_half().phys, [U1Sector(q) for q in (1, -1, 1, 1, -1, 1)])
    return seed, models.heisenberg(6)


def heisenberg_su2():
    bonds = [[SU2Sector(n) for n in bond] for bond in [[0], [1], [0, 2], [1], [0]]]
    return multiplet_seed(SU2, SU2Sector(1), bonds), models.heisenberg(4, SU2)


def heisenberg_su3():
    bonds = [[SUNSector(d)] for d in [(0, 0), (1, 0), (0, 1), (0, 0)]]
    return multiplet_seed(SUNProvider(3), SUNSector((1, 0)), bonds), models.sun_heisenberg(3, 3)


def fermions():
    seed = MPS.product(models.spinless_fermion().phys, [FZ2Sector(n) for n in (1, 0, 1, 0)])
    return seed, models.spinless_tv(4)


@pytest.mark.parametrize("model", [heisenberg_u1, heisenberg_su2, heisenberg_su3, fermions])
def test_dmrg_state_survives(tnio, build, model):
    psi, hamiltonian = model()
    energy = dmrg_(psi, hamiltonian, chi=16).energy
    psi.save("theirs")
    for found, site in zip(files.list_blocks(build, "theirs"), psi, strict=True):
        files.assert_same_blocks(found, blocks_by_our_key(site))
    tnio("convert", "theirs", "native.tnio")
    tnio("convert", "native.tnio", "ours", "--to", "tenet", "-o", "strict=true")
    ours = MPS.load("ours")
    assert ours.center == psi.center
    for pair in zip(ours, psi, strict=True):
        assert_same_tensors(*pair)
    assert dmrg_(ours, hamiltonian, chi=16).energy == pytest.approx(energy)


@pytest.mark.parametrize("scalar", ["F64", "C64"])
def test_dmrg_continues_from_a_reshaped_state(tnio, library, scalar):
    sites = spin_sites(6, 2, scalar)
    library.save("start.tnio", "U1", scalar, sites)
    tnio("convert", "start.tnio", "ours", "--to", "tenet")
    psi = MPS.load("ours")
    np.testing.assert_allclose(psi.to_dense().ravel(), state_of(sites), atol=1e-12)
    assert dmrg_(psi, models.heisenberg(6), chi=16).energy == pytest.approx(lowest_energy(6, 2))


def test_dmrg_refuses_a_dual_physical_leg(tnio, library):
    sites = spin_sites(6, 2)
    for site in sites[1:]:
        site["legs"][1] = {"direction": "In", "sectors": [[[1], 1], [[-1], 1]]}
    library.save("start.tnio", "U1", "F64", sites)
    tnio("convert", "start.tnio", "ours", "--to", "tenet")
    psi = MPS.load("ours")
    assert psi.norm() == pytest.approx(np.linalg.norm(state_of(sites)))
    with pytest.raises(ValueError, match="tensordot"):
        dmrg_(psi, models.heisenberg(6), chi=8)


@pytest.mark.parametrize("symmetry", ["trivial", "U1", "Z2", "U1 x Z2", "(U1 x Z2) x U1"])
def test_state_with_fluxes_reaches_tenet(tnio, build, symmetry):
    sites = random_sites(symmetry, "C64")
    state = state_of(sites)
    Peer(build).save("theirs.mps", ARIADNETOR_SYMMETRIES[symmetry][0], "C64", sites)
    tnio("convert", "theirs.mps", "ours", "--to", "tenet")
    psi = MPS.load("ours")
    np.testing.assert_allclose(contract(site.to_dense() for site in psi), state, atol=1e-10)
    np.testing.assert_allclose(contract(arrays_read_by_tnio(tnio, "ours")), state, atol=1e-10)
    assert psi.norm() == pytest.approx(np.linalg.norm(state))
    unit = state / np.linalg.norm(state)
    np.testing.assert_allclose(psi.canonize_().to_dense().ravel(), unit, atol=1e-10)
