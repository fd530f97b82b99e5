"""A visible change is a note, --strict refuses it, and a refusal writes nothing."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.formats.directions.readers import READERS, split_ariadnetor
from tests.formats.directions.samples import DIRECTIONS, read, source
from tests.support.paths import DATA

PERMUTATION = re.compile(r"basis of sites (\d+) to (\d+) is sorted by charge.*? old \(([\d, ]+)\)")
COMPLEX = "itensor/xxz_complex_L4.h5.gz"


def notes_of(tnio, *args):
    done = tnio.run("convert", *args)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


def refusal(tnio, path, target, *options):
    """The message. An earlier file must survive, and nothing else appear."""
    if target != "tenet":
        Path("kept").write_text("earlier")
    before = set(Path().iterdir())
    message = tnio.refuses("convert", path, "kept", "--to", target, *options)
    assert set(Path().iterdir()) == before
    assert target == "tenet" or Path("kept").read_text() == "earlier"
    return message.splitlines()[-1]


@pytest.mark.parametrize(("name", "target"), DIRECTIONS)
def test_an_ordinary_conversion_has_one_note_at_most(tnio, name, target):
    notes = notes_of(tnio, source(name)[1], "out", "--to", target).splitlines()
    # Sites of no known kind are sorted for TeNPy, and get no operators there.
    is_unknown = name.startswith("ariadnetor/u1z2") and target == "tenpy"
    # YASTN takes the symmetry from its user, who is told which one to give.
    assert len(notes) <= 1 + is_unknown + (target == "yastn"), notes


@pytest.mark.parametrize("target", ["tenet", "tenpy"])
def test_a_note_tells_the_whole_permutation_of_unknown_states(tnio, target):
    origin, path = source("ariadnetor/u1z2_f64_bothorders_partial.mps")
    options = ["-o", "charge_scales=-1,1"]
    notes = notes_of(tnio, path, "out", "--to", target, *options)
    expected = read(origin, path)[0]
    orders = PERMUTATION.findall(notes)
    for first, last, order in orders:
        for site in range(int(first), int(last) + 1):
            expected = expected.take([int(k) for k in order.split(",")], site)
    assert orders
    np.testing.assert_allclose(read(target, "out")[0], expected, atol=1e-12)
    assert 'refused by "strict"' in refusal(tnio, path, target, "--strict", *options)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("tenet/mps_u1_heisenberg_l7_charge3", "ariadnetor"),
        ("ariadnetor/u1_c128_row_site_fluxes.mps", "tenet"),
    ],
)
def test_strict_allows_moving_charge_between_sites_and_edges(tnio, name, target):
    assert notes_of(tnio, source(name)[1], "out", "--to", target, "--strict") == ""


@pytest.mark.parametrize("target", ["ariadnetor", "tenet"])
def test_strict_refuses_to_drop_the_basis(tnio, target):
    path = source("tenpy/ising_L7_parity_mixed_forms.h5.gz")[1]
    assert "what its sites are" in notes_of(tnio, path, "out", "--to", target)
    assert "what its sites are" in refusal(tnio, path, target, "--strict")


@pytest.mark.parametrize("target", ["ariadnetor", "tenet", "tenpy"])
def test_narrowing_needs_lossy(tnio, target):
    path = source(COMPLEX)[1]
    assert "--lossy" in refusal(tnio, path, target, "-o", "scalar=c64")
    tnio("convert", path, "wide", "--to", target)
    tnio("convert", path, "narrow", "--to", target, "-o", "scalar=c64", "--lossy")
    assert tnio.info("narrow")["objects"][0]["scalar"] == "c64"
    assert 0 < abs(read(target, "narrow")[0] - read(target, "wide")[0]).max() < 1e-6


@pytest.mark.parametrize("target", READERS)
def test_fractional_charges_are_refused(tnio, target):
    assert "integer" in refusal(tnio, source(COMPLEX)[1], target, "-o", "charge_scales=1/2")


@pytest.mark.parametrize(
    ("name", "options", "targets", "cause"),
    [
        ("tenet/fz2_f64_rank4.npz", [], ["tenpy", "itensor"], "fZ2, which is fermionic"),
        ("tenet/u1z2_f64_rank3.npz", [], ["ariadnetor"], "cannot hold a tensor"),
        ("itensor/mpo_asym_xxz_L4.h5.gz", [], ["ariadnetor", "tenet"], "cannot hold an MPO"),
        ("tenpy/purification.h5.gz", [], ["ariadnetor", "tenet"], "neither bonds nor physical"),
        ("tenpy/xxz_infinite_v107.h5.gz", [], ["ariadnetor", "tenet"], "/psi: "),
        (
            "tenpy/xxz_infinite_v107.h5.gz",
            ["--object", "/psi"],
            ["ariadnetor", "tenet", "itensor"],
            "cannot hold an infinite chain",
        ),
    ],
)
def test_what_a_library_cannot_mean_is_refused(tnio, name, options, targets, cause):
    for target in targets:
        assert cause in refusal(tnio, source(name)[1], target, *options)
        Path("kept").unlink(missing_ok=True)


def test_ariadnetor_gets_a_state_that_its_algorithms_take(tnio):
    tnio("convert", DATA / "tenet" / "mps_u1_heisenberg_l7_charge3", "out.mps")
    sites = split_ariadnetor("out.mps")[0]["sites"]
    assert {site["order"] for site in sites} == {"ColumnMajor"}
    legs = [site["body"]["BlockSparse"]["indices"] for site in sites]
    assert {tuple(leg["direction"] for leg in site) for site in legs} == {("Out", "Out", "In")}
    assert legs[0][0]["blocks"] == [{"sector": [0, 0, 0, 0], "dim": 1}]
