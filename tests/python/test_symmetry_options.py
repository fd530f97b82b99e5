"""No call drops an option that concerns symmetries."""

import numpy as np
import pytest

import tnio
from tests.support.imposing import Triangle, random_state, saved

pytestmark = pytest.mark.filterwarnings("ignore::tnio.Note")


def all_up():
    return tnio.Chain([np.array([1.0, 0]).reshape(1, 2, 1)] * 2, basis="spin")


@pytest.fixture
def source():
    tnio.register_symmetry(type("Gauged", (Triangle,), {"gauges": ["first", "second"]}))
    tnio.save("z2.tnio", random_state("Gauged", [2], [0, 1, 2], 4, 0), symmetry="Z2")
    return "z2.tnio"


@pytest.mark.parametrize(
    "options",
    [
        lambda gauge: {"symmetry": "Gauged", "gauges": {"Gauged": gauge}},
        lambda gauge: {"symmetry": "Gauged", "gauge.Gauged": gauge},
        lambda gauge: {"symmetry": tnio.Symmetry("Gauged", gauges=[gauge])},
    ],
)
def test_an_imposed_symmetry_takes_the_declared_gauge(source, options):
    tnio.convert(source, "new.tnio", **options("second"))
    assert tnio.load("new.tnio").symmetry.gauges == ("second",)
    for other in "new.tnio", tnio.load("new.tnio"):
        assert tnio.overlap(other, source, **options("second")).fidelity == pytest.approx(1)
    state = tnio.load(source)
    with pytest.raises(tnio.GaugeError, match="third"):
        tnio.overlap(state, state, **options("third"))
    with pytest.raises(tnio.GaugeError, match="third"):
        tnio.convert(source, "new.tnio", **options("third"))


def test_a_gauge_stays_with_the_open_if_none_is_imposed():
    state, _ = saved(all_up(), symmetry="SU2")
    tnio.save("su2.tnio", state)
    own = {"SU2": state.symmetry.gauges[0]}
    for options in {}, {"symmetry": "none"}, {"symmetry": "U1", "format": "yastn"}:
        tnio.convert("su2.tnio", "new", gauges=own, overwrite=True, **options)
        with pytest.raises(tnio.GaugeError, match="mine"):
            tnio.convert("su2.tnio", "new", gauges={"SU2": "mine"}, overwrite=True, **options)


def test_properties_that_cannot_be_imposed_are_refused():
    for options, cause in [
        ({"symmetry": tnio.Symmetry("U1", counts_fermions=[True])}, "no counts_fermions"),
        ({"symmetry": tnio.Symmetry("U1", charge_names=["Q"])}, "no charge_names"),
        ({"symmetry": tnio.Symmetry("SU2", gauges=["a"]), "gauges": {"SU2": "b"}}, "both"),
        ({"symmetry": tnio.Symmetry("SU2 x SU2", gauges=["a", "b"])}, "one gauge for all"),
    ]:
        with pytest.raises(tnio.OptionError, match=cause):
            saved(all_up(), **options)


@pytest.mark.parametrize(
    "option",
    [
        {"expect_symmetry": "Z3"},
        {"gauges": {"SU2": "mine"}},
        {"skip_damaged": False},
        {"input_options": {"object": "psi"}},
    ],
    ids=str,
)
def test_options_of_an_open_need_a_path(option):
    for call in tnio.to_quimb, tnio.to_tenet, tnio.to_tenpy:
        with pytest.raises(tnio.OptionError, match=f"{min(option)} is for opening a file"):
            call(all_up(), **option)
    with pytest.raises(tnio.OptionError, match=f"{min(option)} is for opening a file"):
        tnio.overlap(all_up(), all_up(), **option)


def test_the_entanglement_of_one_member():
    triplet, _ = saved(all_up(), symmetry="SU2")
    assert triplet.entropy(member=0) == pytest.approx([np.log(2)])
    assert triplet.entropy(member=1) == pytest.approx([0])
    assert triplet.schmidt_values(member=0)[0] == pytest.approx([0.5**0.5] * 2)
    assert triplet.schmidt_values(member=-1)[0] == pytest.approx([1])
