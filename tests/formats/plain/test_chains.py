"""The option "as": numbered arrays as a chain."""

import itertools
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.formats.itensor.itensor_loading import source
from tests.formats.plain.arrays import exported, kinds, product, random_sites
from tests.support.paths import STATE

MPS = "-i", "as=mps"
MPO = "-i", "as=mpo"
BONDS = [1, 2, 4, 5, 3, 4, 5, 4, 3, 4, 3, 2, 1]


def stored(sites, axes, drops_edges):
    standard = "lpr" if len(axes) == 3 else "loir"
    turned = [site.transpose([standard.index(letter) for letter in axes]) for site in sites]
    if drops_edges:
        turned[0] = turned[0].squeeze(axes.index("l"))
        turned[-1] = turned[-1].squeeze(axes.index("r"))
    return turned


def save(named):
    np.savez("a.npz", **named)
    return "a.npz"


def numbered(arrays, name="A{}", start=0):
    return {name.format(i): array for i, array in enumerate(arrays, start)}


@pytest.mark.parametrize("drops_edges", [False, True])
@pytest.mark.parametrize("axes", list(map("".join, itertools.permutations("lpr"))))
def test_the_bonds_show_the_order_of_axes(tnio, axes, drops_edges):
    sites = random_sites(BONDS)
    np.savez("a.npz", *stored(sites, axes, drops_edges))
    assert_allclose(product(exported(tnio, "a.npz", *MPS, "--strict")), product(sites))


@pytest.mark.parametrize("axes", ["loir", "lroi", "oilr", "olri"])
def test_an_operator_has_its_output_first_and_says_so(tnio, axes):
    sites = random_sites([1, 3, 5, 4, 1], (2, 2))
    np.savez("a.npz", *stored(sites, axes, True))
    assert_allclose(product(exported(tnio, "a.npz", *MPO)), product(sites))
    assert b"axes=" in tnio.run("info", "a.npz", *MPO).stderr
    swapped = "-i", "axes=" + axes.translate(str.maketrans("oi", "io"))
    transposed = product([site.swapaxes(1, 2) for site in sites])
    assert_allclose(product(exported(tnio, "a.npz", *MPO, *swapped)), transposed)
    assert tnio.run("info", "a.npz", *MPO, *swapped).stderr == b""


@pytest.mark.parametrize("axes", ["lrp", "L,R,P", "left, right, physical"])
def test_several_orders_need_a_choice(tnio, axes):
    sites = random_sites([1, 2, 2, 2, 1])
    np.savez("a.npz", *stored(sites, "lrp", True))
    message = tnio.refuses("info", "a.npz", *MPS)
    assert "axes=" in message and "lpr, lrp" in message and "a.npz" in message
    assert_allclose(product(exported(tnio, "a.npz", *MPS, "-i", f"axes={axes}")), product(sites))


@pytest.mark.parametrize("axes", ["", "lp", "llr", "lprr", "loir", "l,p", "l,p,x", "lé"])
def test_mistyped_axes(tnio, axes):
    np.savez("a.npz", *random_sites(BONDS))
    assert "axes takes lpr" in tnio.refuses("info", "a.npz", *MPS, "-i", f"axes={axes}", status=2)


def test_axes_are_checked_against_the_bonds(tnio):
    np.savez("a.npz", *random_sites(BONDS))
    assert "two dimensions" in tnio.refuses("info", "a.npz", *MPS, "-i", "axes=plr")
    assert 'option "axes"' in tnio.refuses("info", "a.npz", "-i", "axes=lpr", status=2)


def test_a_product_state_is_not_ambiguous(tnio):
    sites = random_sites([1] * 5)
    np.savez("a.npz", *sites)
    assert_allclose(product(exported(tnio, "a.npz", *MPS)), product(sites))


@pytest.mark.parametrize(
    ("name", "start", "path"),
    [
        ("site_{}", 1, "/site"),
        ("{}", 0, "/mps"),
        ("A{:03}", 0, "/A"),
        ("t10/B{}_chi64", 0, "/t10"),
        ("psi/site{}/tensor", 1, "/psi"),
        ("energy{}", 0, "/energy~1"),
    ],
)
def test_names_beside_unrelated_members(tnio, name, start, path):
    sites = random_sites(BONDS)
    others = {"energy": np.array(-1.5), "H1": np.eye(4), "H2": np.eye(4), "x0": np.arange(7)}
    file = save(numbered(sites, name, start) | others)
    assert kinds(tnio, file, *MPS) == {path: "mps"} | {f"/{key}": "tensor" for key in others}
    assert_allclose(product(exported(tnio, file, *MPS)), product(sites))


def test_a_number_after_the_sites_is_no_site(tnio):
    np.savez("a.npz", *random_sites(BONDS), -1.5)
    assert kinds(tnio, "a.npz", *MPS) == {"/arr": "mps", "/arr_12": "tensor"}


@pytest.mark.parametrize(
    ("lost", "cause"), [(0, "wider than 1"), (5, "number 5"), (11, "wider than 1")]
)
def test_a_missing_site_is_refused(tnio, lost, cause):
    named = numbered(random_sites(BONDS))
    del named[f"A{lost}"]
    assert cause in tnio.refuses("info", save(named), *MPS)
    assert cause in tnio.refuses("info", "a.npz", *MPS, "-i", "axes=lpr")


def test_other_refusals(tnio):
    sites = random_sites([1, 2, 3, 1])
    assert "two sites have" in tnio.refuses("info", save(numbered(sites) | {"A01": sites[1]}), *MPS)
    assert "1x2x2 3x2x1" in tnio.refuses("info", save(numbered(sites[::2])), *MPS)
    assert "site 1 has 3 axes" in tnio.refuses("info", save(numbered(sites)), *MPO)
    assert "no numbered arrays" in tnio.refuses("info", save({"a": sites[0]}), *MPS)


def test_each_series_becomes_a_chain_or_is_named(tnio):
    first, second = random_sites(BONDS), random_sites(BONDS, seed=1)
    file = save(numbered(first, "a/{}") | numbered(second, "b/{}") | numbered(second[:2], "c/{}"))
    assert kinds(tnio, file, *MPS) == {"/a": "mps", "/b": "mps", "/c/0": "tensor", "/c/1": "tensor"}
    assert b"left as arrays: /c/0 to /c/1" in tnio.run("info", file, *MPS).stderr
    assert "wider than 1" in tnio.refuses("info", file, *MPS, "--object", "c")
    assert_allclose(product(exported(tnio, file, *MPS, "--object", "b")), product(second))


@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize("bonds", [slice(1, -1), slice(0, -1), slice(1, None), slice(None)])
def test_weights_beside_the_sites_need_a_choice(tnio, bonds, as_matrix):
    sites = random_sites(BONDS)
    weights = [np.linspace(1, 0.3, dim) for dim in BONDS]
    given = [np.diag(values) if as_matrix else values for values in weights[bonds]]
    file = save(numbered(sites, "Gamma/{}") | numbered(given, "Lambda/{}"))
    assert "weights=between" in tnio.refuses("info", file, *MPS)
    weighted = product([site * right for site, right in zip(sites, weights[1:], strict=True)])
    assert_allclose(product(exported(tnio, file, *MPS, "-i", "weights=between")), weighted)
    assert_allclose(product(exported(tnio, file, *MPS, "-i", "weights=absorbed")), product(sites))


@pytest.mark.parametrize(
    ("sites_at", "weights_at"),
    [("Gamma/G{}", "Lambda/L{}"), ("psi/Gamma/G{}", "psi/L{}"), ("G{}", "lambda_{}_{}")],
)
def test_weights_under_other_names(tnio, sites_at, weights_at):
    sites = random_sites(BONDS)
    weights = [np.linspace(1, 0.3, dim) for dim in BONDS[1:]]
    named = {weights_at.format(i, i + 1): values for i, values in enumerate(weights[:-1])}
    file = save(numbered(sites, sites_at) | named)
    assert "weights=between" in tnio.refuses("info", file, *MPS)
    weighted = product([site * right for site, right in zip(sites, weights, strict=True)])
    assert_allclose(product(exported(tnio, file, *MPS, "-i", "weights=between")), weighted)


@pytest.mark.parametrize("shape", [(5,), (11, 5), (5, 5), (11, 5, 5), (sum(BONDS[1:-1]),)])
def test_an_array_with_the_size_of_a_bond_is_named(tnio, shape):
    file = save(numbered(random_sites(BONDS)) | {"S": np.ones(shape), "E": np.ones(9)})
    assert b"if /S holds weights" in tnio.run("info", file, *MPS).stderr
    assert tnio.run("info", file, *MPS, "-i", "weights=absorbed").stderr == b""
    file = save(numbered(random_sites(BONDS)) | {"E": np.ones(9)})
    assert tnio.run("info", file, *MPS).stderr == b""


def test_a_unit_cell_with_weights(tnio):
    sites, weights = random_sites([3, 3, 3]), [np.array([3.0, 2, 1]), np.array([5.0, 4, 1])]
    file = save(numbered(sites, "G{}") | numbered(weights, "L{}"))
    assert "boundary=infinite" in tnio.refuses("info", file, *MPS)
    options = *MPS, "-i", "boundary=infinite", "-i", "axes=lpr"
    assert "weights=left" in tnio.refuses("info", file, *options, "-i", "weights=between")
    for side, order in ("left", (0, 1)), ("right", (1, 0)):
        cell = product(exported(tnio, file, *options, "-i", f"weights={side}"))
        outer, inner = (weights[i] for i in order)
        expected = np.einsum("a,asb,b,bta->st", outer, sites[0], inner, sites[1])
        assert_allclose(np.einsum("asta->st", cell), expected)


def test_the_dense_export_comes_back(tnio):
    sites = exported(tnio, STATE)
    Path("dense.npz").rename("a.npz")
    for ours, theirs in zip(exported(tnio, "a.npz", *MPS), sites, strict=True):
        assert_array_equal(ours, theirs)
    report = json.loads(tnio("overlap", "--json", "a.npz", STATE, *MPS))
    assert report["fidelity"] == pytest.approx(1)


def test_one_array_under_many_names_is_many_sites(tnio):
    site = random_sites([1, 1])[0]
    with h5py.File("a.h5", "w") as file:
        file["psi/0"] = site
        file["psi/1"] = file["psi/0"]
        file["psi/2"] = h5py.SoftLink("/psi/0")
        file["up"] = file["psi/0"]
    assert_allclose(product(exported(tnio, "a.h5", *MPS)), product([site] * 3))
    assert_array_equal(exported(tnio, "a.h5", *MPS, "--object", "up")[0], site)


def test_small_arrays_in_a_file_of_tenpy_are_sites_too(tnio):
    sites = random_sites(BONDS)
    with h5py.File("a.h5", "w") as file:
        file.attrs["type"] = "simple_dict"
        for i, site in enumerate(sites):
            file.create_dataset(f"Bs/{i}", data=site).attrs["type"] = "array"
        file["Bs"].attrs.update(type="list", len=len(sites))
    assert tnio.info("a.h5")["format"] == "tenpy"
    assert_allclose(product(exported(tnio, "a.h5", *MPS, "--object", "Bs")), product(sites))


@pytest.mark.parametrize("name", ["h5_plain.h5.gz", "npz_one_object.npz", "npz_sites.npz"])
def test_files_as_people_publish_them(tnio, data, name):
    file = source(f"everyday/{name}") if name.endswith(".gz") else data / "everyday" / name
    expected = np.load(data / "everyday" / f"{name.partition('.')[0]}.expect.npy")
    assert_allclose(product(exported(tnio, file, *MPS))[0, ..., 0], expected)
    for target in "tenpy", "itensor":
        tnio("convert", file, f"{target}.h5", "--to", target, *MPS)
        assert_allclose(product(exported(tnio, f"{target}.h5"))[0, ..., 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    "command",
    [
        ("overlap", "a.npz", "a.npz"),
        ("dump", "a.npz", "--entropy"),
        ("plot", "a.npz", "a.svg"),
        ("verify", "--physics", "a.npz"),
        ("convert", "a.npz", "a.mps"),
        ("convert", "a.npz", "a.h5", "--to", "tenpy"),
    ],
)
def test_a_command_that_needs_a_state_suggests_the_option(tnio, command):
    np.savez("a.npz", *random_sites(BONDS))
    assert b"-i as=mps" in tnio.run(*command).stderr


def test_many_sites(tnio):
    np.savez("a.npz", *[np.ones((1, 2, 1))] * 5000, energy=1.0)
    assert tnio.info("a.npz", *MPS, capped=(5, 256 << 20))["objects"][0]["sites"] == 5000
