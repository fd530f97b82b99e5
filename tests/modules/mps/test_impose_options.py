"""The options that tell `symmetry` what it cannot know: sites, multiplets and the gauge."""

import itertools

import pytest

import tnio
from tests.support.imposing import (
    Circle,
    Triangle,
    chain_of,
    electrons,
    neel,
    raising,
    random_member,
    random_state,
    saved,
    sectors_of,
    total_of,
    vector,
)

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


def test_site_kinds_names_dense_electrons():
    state = electrons(4, 1, 3)
    source = chain_of(state, [4] * 4)
    with pytest.raises(tnio.UnsupportedError, match="the option site_kinds"):
        saved(source, symmetry="fZ2 x U1 x SU2")
    result, _ = saved(source, symmetry="fZ2 x U1 x SU2", site_kinds="electron")
    assert total_of(result)[0] == (1, 3, 1)
    assert vector(result) == pytest.approx(state, abs=1e-12)
    with pytest.raises(tnio.UnsupportedError, match="site_kinds: site 1: it has 4 states"):
        saved(source, symmetry="fZ2", site_kinds="electron; tj")


def test_site_kinds_names_dense_mixed_spins():
    dims = [3, 2] * 2
    state = random_member([raising(dim) for dim in dims], 0, 0)
    with pytest.raises(tnio.UnsupportedError, match="and no charges; .* site_kinds"):
        saved(chain_of(state, dims), symmetry="SU2")
    result, notes = saved(chain_of(state, dims), symmetry="SU2", site_kinds="spin")
    assert "are read as spin (+1, 0, -1)" in notes
    assert vector(result) == pytest.approx(state, abs=1e-12)


PAIRS = sorted(itertools.product(range(5), range(-1, 3)), key=lambda pair: pair != (0, 0))


@pytest.mark.parametrize(
    ("symmetry", "site", "bond", "total", "subgroup"),
    [
        ("Circle", [-1, 1], [0, -1, 1, 2], -1, "U1"),
        ("Triangle", [0, 1], [0, 1], 1, "Z2"),
        ("U1 x Circle", [(0, 0), (1, 1)], PAIRS, (2, 0), "U1 x U1"),
        ("U1 x Circle", [(0, 0), (1, 1), (2, -1)], PAIRS, (4, -1), "U1 x U1"),
    ],
)
def test_multiplets_lists_the_sectors_of_the_sites(symmetry, site, bond, total, subgroup):
    tnio.register_symmetry(Circle)
    tnio.register_symmetry(Triangle)
    own = random_state(symmetry, site, bond, 4, total)
    source, _ = saved(own, symmetry=subgroup)
    result, _ = saved(source, symmetry=symmetry, multiplets=" ; ".join(map(str, site)))
    assert (sectors_of(result[0]), total_of(result)[0]) == (sectors_of(own[0]), total)
    assert vector(result) == pytest.approx(vector(own), abs=1e-10)


@pytest.mark.parametrize(("listed", "cause"), [("1", "multiplets lists"), ("x", "not a sector")])
def test_multiplets_that_do_not_fit_are_refused(listed, cause):
    with pytest.raises(tnio.Error, match=cause):
        saved(neel(2), symmetry="SU2", multiplets=listed)


def test_the_result_has_the_declared_gauge():
    class Gauged(Triangle):
        gauges = ["first", "second"]

    tnio.register_symmetry(Gauged)
    own = random_state(tnio.Symmetry("Gauged", gauges=["first"]), [2], [0, 1, 2], 4, 0)
    source, _ = saved(own, symmetry="Z2")
    assert saved(source, symmetry="Gauged")[0].symmetry.gauges == ("first",)
    result, _ = saved(source, symmetry="Gauged", gauges={"Gauged": "second"})
    assert result.symmetry.gauges == ("second",)
    with pytest.raises(tnio.GaugeError, match="third"):
        saved(source, symmetry="Gauged", gauges={"Gauged": "third"})
