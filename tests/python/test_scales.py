"""No scale is lost. Powers of two change no digit, so a badly scaled state has exact answers."""

import math
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tnio as package
from tnio import Chain

pytestmark = pytest.mark.filterwarnings("ignore::tnio.Note")
LOG2 = math.log10(2)
ABSORBING = ["ariadnetor", "itensor", "tenet"]


def shifted(array, powers):
    result = np.ldexp(array.real, powers).astype(array.dtype)
    return result + 1j * np.ldexp(array.imag, powers) if np.iscomplexobj(array) else result


def random_sites(rng, length, dim, dtype="f8"):
    dims = [1, *[dim] * (length - 1), 1]
    shapes = [(2, dims[i], 2, dims[i + 1]) for i in range(length)]
    parts = [rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape) for shape in shapes]
    return [(a + 1j * b if np.dtype(dtype).kind == "c" else a).astype(dtype) for a, b in parts]


def cat(first, second, **fields):
    """prod(first) |00...> + prod(second) |11...>."""
    sites = [np.zeros((2, 2, 2)) for _ in first]
    for site, a, b in zip(sites, first, second, strict=True):
        site[0, 0, 0], site[1, 1, 1] = a, b
    sites[0], sites[-1] = sites[0].sum(0, keepdims=True), sites[-1].sum(2, keepdims=True)
    return Chain(sites, **fields)


def basis_state(length, index):
    return Chain([np.eye(2)[index].reshape(1, 2, 1)] * length)


def log10(number):
    return math.log10(abs(number.numerator)) - math.log10(number.denominator)


def exact_overlap(a, b):
    exact = np.vectorize(Fraction, otypes=[object])
    product = exact(np.ones((1, 1)))
    for x, y in zip(a, b, strict=True):
        product = sum(exact(x[:, s]).T @ product @ exact(y[:, s]) for s in range(2))
    return product[0, 0]


def assert_same(plain, chain, power=0, tolerance=1e-10):
    """`chain` is `plain` times 2^power, with its phase."""
    assert chain.log10_norm() == pytest.approx(plain.log10_norm() + power * LOG2, abs=tolerance)
    mantissa, exponent = chain.scaled_prefactor
    back = Chain(
        list(chain),
        roles=chain.roles,
        weights=chain.weights,
        exponents=chain.exponents,
        prefactor=mantissa,
        prefactor_exponent=exponent - power,
    )
    assert package.overlap(plain, back).overlap == pytest.approx(plain.norm() ** 2, rel=tolerance)


def converted(chain, format, **options):
    package.save(f"out.{format}", chain, format=format, sync=False, overwrite=True, **options)
    return package.open(f"out.{format}", isolate=False).chain()


@pytest.mark.parametrize("seed", range(12))
def test_any_scale_of_any_number_gives_the_exact_overlap(seed):
    rng = np.random.default_rng(seed)

    def wild():
        sites = [abs(s) * (rng.random(s.shape) < 0.7) for s in random_sites(rng, 6, 3)]
        for site in sites:
            site[0, 0, 0] = 1
        return [shifted(s, rng.integers(-1070, 1020, s.shape)) for s in sites]

    a, b = wild(), wild()
    aa, ab, bb = (log10(exact_overlap(*pair)) for pair in [(a, a), (a, b), (b, b)])
    assert Chain(a).log10_norm() == pytest.approx(aa / 2, abs=1e-10)
    found = package.overlap(Chain(a), Chain(b)).log10_fidelity
    assert found == pytest.approx(2 * ab - aa - bb, abs=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_rescaling_the_bonds_changes_nothing(tnio, seed):
    rng = np.random.default_rng(seed)
    sites = random_sites(rng, 12, 3, "c16" if seed % 2 else "f8")
    powers = [0, *rng.integers(-500, 500, (11, 3)), 0]
    rescaled = Chain(
        [
            shifted(site, powers[i + 1] - np.reshape(powers[i], (-1, 1, 1)))
            for i, site in enumerate(sites)
        ]
    )
    plain = Chain(sites)
    assert_same(plain, rescaled)
    for found, expected in zip(rescaled.schmidt_values(), plain.schmidt_values(), strict=True):
        assert found == pytest.approx(expected, abs=1e-12)
    assert_same(plain, converted(rescaled, "tenpy"))


@pytest.mark.parametrize("step", [0.5, 2.0, 2.0**-40])
def test_no_branch_of_a_long_chain_vanishes(step):
    state = cat([1] * 2400, [step] * 1200 + [1 / step] * 1200)
    assert state.norm() == pytest.approx(2**0.5, rel=1e-12)
    assert np.allclose(state.schmidt_values(), 0.5**0.5)
    for index in 0, 1:
        assert package.overlap(basis_state(2400, index), state).fidelity == pytest.approx(0.5)


@pytest.mark.parametrize("half", [3, 12, 20, 30, 60, 700])
@pytest.mark.parametrize("step", [0.5, 2.0])
def test_branches_that_a_bond_mixes_are_right_or_refused(half, step):
    sites = cat([1] * 2 * half, [step] * half + [1 / step] * half).to_dense()
    mixer = np.array([[1.0, 1], [1, -1]])
    sites[:-1] = [site @ mixer for site in sites[:-1]]
    sites[1:] = [np.tensordot(mixer / 2, site, 1) for site in sites[1:]]
    state, zeros = Chain(sites), basis_state(2 * half, 0)
    for measure in (
        lambda: state.norm() ** -2,
        lambda: package.overlap(zeros, state).fidelity,
        lambda: np.array(state.schmidt_values()) ** 2,
    ):
        try:
            assert measure() == pytest.approx(0.5, rel=1e-5)
        except package.UnsupportedError as refusal:
            assert half > 12 and "lost in rounding" in str(refusal)


@pytest.mark.parametrize("form", ["unknown", "right"])
def test_a_wide_bond_or_a_false_form_does_not_hide_cancellation(form):
    sites = cat([1] * 60, [2.0] * 30 + [0.5] * 30).to_dense()
    mixer = np.array([[1.0, 1], [1, -1]])
    sites[:-1] = [site @ mixer for site in sites[:-1]]
    sites[1:] = [np.tensordot(mixer / 2, site, 1) for site in sites[1:]]
    sites[0] = np.pad(sites[0], [(0, 0), (0, 0), (0, 40)])
    sites[1] = np.pad(sites[1], [(0, 40), (0, 0), (0, 0)])
    with pytest.raises(package.UnsupportedError, match="lost in rounding"):
        package.overlap(basis_state(60, 0), Chain(sites, form=form))


def test_a_tiny_overlap_keeps_its_logarithm():
    found = package.overlap(basis_state(3000, 1), cat([1] * 3000, [0.5] * 3000))
    assert found.fidelity is None
    assert found.log10_fidelity == pytest.approx(-6000 * LOG2, rel=1e-12)


def test_charge_sectors_keep_their_own_scales():
    length, sites = 40, []
    physical = package.Leg("U1", {0: 1, 1: 1}, "out")
    for i in range(length):
        # The last site undoes the charge of the second branch.
        is_last = i == length - 1
        left = package.Leg("U1", {0: 1, i: 1}, "out")
        right = package.Leg("U1", {0: 1} if is_last else {0: 1, i + 1: 1}, "in")
        own = package.Leg("U1", {0: 1, -i: 1}, "out") if is_last else physical
        factor = 2.0 ** (-300 if i < length // 2 else 300)
        blocks = {(0, 0, 0): [[[1.0]]], (min(i, 1), 1, int(not is_last)): [[[factor]]]}
        sites.append(package.Tensor([left, own, right], blocks))
    assert Chain(sites).norm() == pytest.approx(2**0.5, rel=1e-12)
    assert np.allclose(Chain(sites).schmidt_values(), 0.5**0.5)


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_native_formats_keep_the_exponent(tnio, format):
    chain = cat([1, 1], [1, 1], prefactor=3 - 1j, prefactor_exponent=-5000)
    for back in converted(chain, format), pickle.loads(pickle.dumps(chain)):
        assert back.scaled_prefactor == (0.75 - 0.25j, -4998)
        assert "10^-1505" in repr(back)
        with pytest.raises(package.TooLargeError, match="scaled_prefactor"):
            _ = back.prefactor
    assert b"!prefactor_exponent" in Path(f"out.{format}").read_bytes()
    converted(cat([1, 1], [1, 1], prefactor=3, prefactor_exponent=1000), format)
    assert b"!prefactor_exponent" not in Path(f"out.{format}").read_bytes()


@pytest.mark.parametrize("number", [10**600, Decimal("1e600"), Fraction(1, 10**600)])
def test_a_prefactor_may_be_any_exact_number(number):
    found = cat([1, 1], [0, 0], prefactor=number).log10_norm()
    assert found == pytest.approx(log10(Fraction(number)), abs=1e-10)


def test_the_command_shows_the_exponent(tnio):
    for name, exponent in ("a.tnio", 2000), ("b.tnio", 2001):
        package.save(name, cat([1, 1], [0, 0], prefactor_exponent=exponent))
    shown = tnio.info("a.tnio")["objects"][0]
    assert shown["prefactor"] is None
    assert (shown["prefactor_mantissa"], shown["prefactor_exponent"]) == ([0.5, 0], 2001)
    assert "2^2001, about 10^602" in tnio("info", "a.tnio")
    assert b"2001 vs 2002" in tnio.run("diff", "a.tnio", "b.tnio").stdout
    assert "10^602.0599" in tnio("verify", "--physics", "a.tnio")
    assert "and 10^602.361" in tnio("overlap", "a.tnio", "b.tnio")
    tnio("convert", "-", "piped.mps", input=Path("a.tnio").read_bytes())
    assert package.load("piped.mps").log10_norm() == pytest.approx(2000 * LOG2)


@pytest.mark.parametrize("seed", range(16))
def test_a_prefactor_is_spread_over_the_sites(tnio, seed):
    rng = np.random.default_rng(seed)
    dtype = ["f4", "f8", "c8", "c16"][seed % 4]
    reach = np.finfo(dtype).maxexp * 7 // 8
    sites = random_sites(rng, 8, 2, dtype)
    powers = rng.integers(-reach, reach, 8).tolist()
    total = int(rng.integers(-7 * reach, 7 * reach))
    phase = [-1, 0.6 + 0.8j][seed % 3 == 0]
    chain = Chain(
        list(map(shifted, sites, powers)), prefactor=phase, prefactor_exponent=total - sum(powers)
    )
    results = [Chain(chain.to_dense()), *(converted(chain, format) for format in ABSORBING)]
    assert np.finfo(results[0][0].to_dense().dtype).bits == np.finfo(dtype).bits
    for result in results:
        assert result.prefactor == 1
        assert_same(Chain(sites, prefactor=phase), result, total, np.finfo(dtype).eps * 1e4)


def test_narrow_sites_are_widened_before_a_prefactor_is_refused(tnio):
    sites = random_sites(np.random.default_rng(0), 2, 2, "f4")
    wide = Chain(Chain(sites, prefactor_exponent=-900).to_dense())
    assert wide[0].scalar == "f64"
    assert_same(Chain(sites), wide, -900)
    for exponent in -3000, 3000:
        with pytest.raises(package.TooLargeError, match="prefactor"):
            converted(Chain(sites, prefactor_exponent=exponent), "ariadnetor")


def test_a_prefactor_is_spread_for_the_type_that_is_asked_for(tnio):
    sites = random_sites(np.random.default_rng(0), 8, 2)
    narrow = converted(Chain(sites, prefactor_exponent=-500), "tenet", scalar="f32", lossy=True)
    assert_same(Chain(sites), narrow, -500, 1e-5)


def test_a_prefactor_flushes_no_branch():
    state = cat([1, 1, 1], [1e-200, 1e100, 1e100], prefactor=2.0**-600)
    assert_same(cat([1] * 3, [1] * 3), Chain(state.to_dense()), -600)


@pytest.mark.parametrize("seed", range(24))
def test_weights_of_any_size_and_power_are_absorbed(tnio, seed):
    rng = np.random.default_rng(seed)
    dtype = ["f8", "f4", "c16"][seed % 3]
    held = [(0, 0), (1, 1), (0.5, 0), (1, 2)][seed % 4]
    missing = 1 - sum(held)
    info = np.finfo(dtype)
    sites = random_sites(rng, 2, 3, dtype)
    reach = int((info.maxexp - 8) // 2 / max(1, -missing))
    powers = 2 * rng.integers(-reach, reach, 3)
    powers[0] = 2 * ((info.minexp - 8) // 2) if missing >= -1 else powers[0]
    undone = (-missing * powers).astype(int)
    left = np.clip(rng.integers(-info.maxexp, info.maxexp, 3), undone // 2 - 2 * 8, undone // 2)
    extra = int(rng.integers(-info.maxexp // 3, info.maxexp // 3))
    chain = Chain(
        [
            shifted(sites[0], left - extra),
            shifted(sites[1], (undone - left + extra)[:, None, None]),
        ],
        weights={1: np.ldexp(np.ones(3, info.dtype), powers)},
        exponents=[(0, held[0]), (held[1], 0)],
    )
    for result in chain, Chain(chain.to_dense()), converted(chain, ABSORBING[seed // 8]):
        assert_same(Chain(sites), result, 0, info.eps * 1e4)


@pytest.mark.parametrize("weights", [np.ones(2), np.eye(2)])
@pytest.mark.parametrize("power", [-700, 700])
def test_weights_that_no_site_can_take_go_to_the_prefactor(weights, power):
    sites = random_sites(np.random.default_rng(1), 4, 2)
    chain = Chain(
        [shifted(site, power) for site in sites],
        weights=dict.fromkeys([1, 2, 3], shifted(weights, power)),
        prefactor_exponent=-7 * power,
    )
    assert_same(Chain(sites), chain)
    assert_same(Chain(sites), Chain(chain.to_dense()))


@pytest.mark.parametrize("shape", [np.array, np.diag])
def test_a_narrow_site_is_widened_if_nothing_else_has_room(shape):
    site = np.array([[1e-36, 1], [1, 1e-36]], "f4")
    weights = shape(np.array([1e-20, 1], "f4"))
    first, second = Chain([site[None], site[..., None]], weights={1: weights}).to_dense()
    assert first[0, 0, 0] * second[0, 0, 0] == pytest.approx(1e-92, rel=1e-5, abs=0)


def test_the_site_before_a_bond_takes_what_the_next_cannot():
    state = cat([1, 1], [1e300, 1e-100], weights={1: [1, 1e-250]})
    found = package.overlap(basis_state(2, 1), Chain(state.to_dense()))
    assert found.overlap == pytest.approx(1e-50, rel=1e-12, abs=0)


@pytest.mark.parametrize("weights", [[1, 1e-310], [1e-310, 1e-310], [1, 1e-20], [1e300, 1e-300]])
@pytest.mark.parametrize("shape", [np.array, np.diag])
def test_the_inverse_of_tiny_weights_keeps_every_branch(weights, shape):
    state = cat(
        [weights[0]] * 2, [weights[1]] * 2, weights={1: shape(weights)}, exponents=[(0, 1), (1, 0)]
    )
    first, second = state.to_dense()
    for i, weight in enumerate(weights):
        product = Fraction(first[0, i, i]) * Fraction(second[i, i, 0])
        assert float(product / Fraction(weight)) == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize(
    ("number", "scalar"), [(1e-60, "f32"), (1e-10, "f16"), (0.25, "i32"), (1j, "f64")]
)
def test_a_cast_does_not_flush_a_whole_tensor(tnio, number, scalar):
    small = np.full((1, 2, 1), number)
    for value in small, Chain([np.ones((1, 2, 1)), small]):
        with pytest.raises(package.TooLargeError, match="would be zero"):
            package.save("cast.tnio", value, scalar=scalar, lossy=True)
    package.save("cast.tnio", np.array([number, 1]), scalar=scalar, lossy=True)
    assert package.load("cast.tnio").to_dense().tolist() == [0, 1]


@pytest.mark.parametrize("code", ["b1", "i1", "u1", "i2", "u2", "i4", "u4"])
@pytest.mark.parametrize("prefactor", [0.1, 0.1j])
def test_integers_are_scaled_in_double_precision(code, prefactor):
    [site] = Chain([np.ones((1, 2, 1), code)], prefactor=prefactor).to_dense()
    assert site.ravel().tolist() == [prefactor] * 2


@pytest.mark.parametrize(
    ("codes", "common"),
    [("b1 u1", "u1"), ("i1 u1", "i2"), ("u4 i1", "i8"), ("u2 f2", "f4"), ("i4 f4", "f8")],
)
def test_sites_share_the_narrowest_type_that_holds_them(codes, common):
    sites = Chain([np.ones((1, 2, 1), code) for code in codes.split()]).to_dense()
    assert [site.dtype for site in sites] == [common] * 2


def test_no_type_holds_both_u64_and_negative_numbers():
    with pytest.raises(package.LossyError, match="both u64 and int8"):
        Chain([np.ones((1, 2, 1), code) for code in ("u8", "i1")]).to_dense()


def test_the_conjugate_is_added_at_any_scale():
    site = np.array([[0, 1.0], [0, 0]]).reshape(1, 2, 2, 1)
    arrays = Chain([site] * 3, kind="mpo", plus_hc=True, prefactor_exponent=2400).to_dense()
    product = np.einsum("aijb,bklc,cmnd->ikmjln", *(np.ldexp(a, -800) for a in arrays))
    assert product[0, 0, 0, 1, 1, 1] == product[1, 1, 1, 0, 0, 0] == 1 == product.sum() / 2
    with pytest.raises(package.TooLargeError, match="outside the range"):
        Chain([np.full((1, 2, 2, 1), 1e308)], kind="mpo", plus_hc=True).to_dense()


def test_tenpy_gets_a_norm_that_fits_or_none(tnio):
    plain = cat([1] * 3, [1] * 3)
    offset = cat([2.0**-700] * 3, [2.0**-700] * 3, prefactor_exponent=2100)
    assert_same(plain, converted(offset, "tenpy"))
    huge = cat([1] * 3, [1] * 3, prefactor_exponent=2100)
    with pytest.raises(package.LossyError, match="norm"):
        converted(huge, "tenpy")
    with pytest.warns(package.Note) as notes:
        assert converted(huge, "tenpy", lossy=True).norm() == pytest.approx(1)
    assert any("normalised" in str(note.message) for note in notes)
