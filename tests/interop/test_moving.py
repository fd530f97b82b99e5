"""Each real library uses the states of the others, with its own models. Run by scripts/interop."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from tenpy.tools import hdf5_io

from tests.interop.libraries import Ariadnetor, Tenet, Tenpy
from tests.interop.physics import Hubbard, Spins, exact_ground_state, quenched
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore")

ITENSOR = DATA / "itensor"
FIELDS = tuple(np.random.default_rng(3).uniform(-1, 1, 6).tolist())

# No symmetry is left that could hide a reversed basis or chain, a conjugation or a sign.
MODELS = {
    "spins": Spins(FIELDS, ("up", "down", "up", "up", "down", "up"), hop=0.5 + 0.3j, jz=0.8),
    "hubbard": Hubbard(FIELDS[:4], ("up", "down", "empty", "up")),
}
# The ground states that ITensor itself found and saved.
ITENSOR_MODELS = {
    "xxz_complex_L4": Spins((0.05, 0.1, 0.15, 0.2), ("up", "down") * 2, hop=0.5 + 0.2j, jz=0.7),
    "hubbard_nf_sz_L4": Hubbard((0.1, 0.2, 0.3, 0.4), ("up", "down", "empty", "up")),
}
PEERS = ["tenpy", "tenet", "ariadnetor"]
PAIRS = [(source, target) for source in PEERS for target in PEERS if source != target]

exact = cache(exact_ground_state)


def options_for(model, source, target):
    """What docs/guides/moving-states.md prescribes."""
    if model.kind == "spins" and source == "ariadnetor":
        return ["charge_scales=-2", "charge_shifts=1"]
    if model.kind == "spins" and target == "ariadnetor":
        return ["charge_scales=-1/2", "charge_shifts=1/2"]
    return []


@pytest.fixture
def peers(build):
    return {"tenpy": Tenpy(), "tenet": Tenet(), "ariadnetor": Ariadnetor(build)}


@pytest.fixture(scope="session")
def saved_states(tmp_path_factory):
    return tmp_path_factory.mktemp("states")


@pytest.fixture
def ground_state(peers, saved_states):
    """The path of a library's own ground state of one of MODELS, which is computed once."""

    def find(library, kind):
        path = saved_states / f"{library}_{kind}{peers[library].suffix}"
        if not path.exists():
            peers[library].ground_state(MODELS[kind], str(path))
        return str(path)

    return find


def convert(tnio, path, output, target, options):
    tnio("convert", path, output, "--to", target, *[x for o in options for x in ("-o", o)])
    return output


def move(tnio, peers, path, target, options):
    return convert(tnio, path, f"moved{peers[target].suffix}", target, options)


def faults(found, model):
    """The quantities that differ from those of the exact ground state."""
    tolerances = {"charge": 0, "energy": 1e-9, "densities": 1e-6, "norm": 1e-9}
    return {
        name
        for name, tolerance in tolerances.items()
        if getattr(found, name) != pytest.approx(getattr(exact(model), name), abs=tolerance)
    }


def assert_ground_state(found, model):
    assert not faults(found, model), (found, exact(model))


def assert_usable(peer, model, path):
    assert_ground_state(peer.measure(model, path), model)
    assert_ground_state(peer.optimise(quenched(model), path), quenched(model))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("library", PEERS)
def test_libraries_agree_on_the_models(peers, ground_state, library, kind):
    model = MODELS[kind]
    assert_ground_state(peers[library].measure(model, ground_state(library, kind)), model)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_state_is_usable_in_another_library(tnio, peers, ground_state, source, target, kind):
    options = options_for(MODELS[kind], source, target)
    moved = move(tnio, peers, ground_state(source, kind), target, options)
    assert_usable(peers[target], MODELS[kind], moved)
    assert peers[target].overlap(moved, ground_state(target, kind)) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("name", ITENSOR_MODELS)
@pytest.mark.parametrize("target", PEERS)
def test_itensor_state_is_usable(tnio, peers, target, name):
    model = ITENSOR_MODELS[name]
    reported = json.loads((ITENSOR / f"{name}.expect.json").read_text())["energy"]
    assert reported == pytest.approx(exact(model).energy, abs=1e-9)
    Path("in.h5").write_bytes(gzip.decompress((ITENSOR / f"{name}.h5.gz").read_bytes()))
    moved = move(tnio, peers, "in.h5", target, options_for(model, "itensor", target))
    assert_usable(peers[target], model, moved)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("source", "target"), list(zip(PEERS, PEERS[1:] + PEERS, strict=False)))
def test_state_is_usable_after_a_detour_through_itensor(
    tnio, peers, ground_state, source, target, kind
):
    model = MODELS[kind]
    options = options_for(model, source, "itensor")
    convert(tnio, ground_state(source, kind), "detour.h5", "itensor", options)
    moved = move(tnio, peers, "detour.h5", target, options_for(model, "itensor", target))
    assert_ground_state(peers[target].measure(model, moved), model)


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("tenet", "tenpy", ["charge_scales=-1"]),
        ("tenpy", "tenet", ["charge_scales=-1"]),
        ("tenpy", "ariadnetor", ["charge_scales=1/2", "charge_shifts=1/2"]),
    ],
)
def test_reversed_spins_are_caught(tnio, peers, ground_state, source, target, options):
    model = MODELS["spins"]
    moved = move(tnio, peers, ground_state(source, "spins"), target, options)
    found = peers[target].measure(model, moved)
    assert faults(found, model) == {"charge", "energy", "densities"}
    assert found.densities == pytest.approx(-np.array(exact(model).densities), abs=1e-6)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("target", PEERS)
def test_wrong_signs_are_caught(tnio, peers, ground_state, target, kind):
    """Spins are conjugated, and doubly occupied sites take the other order of their fermions."""
    saved = hdf5_io.load(ground_state("tenpy", kind))
    psi = saved["psi"]
    for i, site in enumerate(psi.sites):
        tensor = psi.get_B(i)
        if kind == "spins":
            tensor = tensor.complex_conj()
        else:
            tensor = tensor.scale_axis(1 - 2 * site.NuNd.to_ndarray().diagonal(), "p")
        psi.set_B(i, tensor)
    hdf5_io.save(saved, "wrong.h5")
    moved = move(tnio, peers, "wrong.h5", target, options_for(MODELS[kind], "tenpy", target))
    assert faults(peers[target].measure(MODELS[kind], moved), MODELS[kind]) == {"energy"}


@pytest.mark.parametrize(("source", "target"), [p for p in PAIRS if "ariadnetor" in p])
def test_other_units_of_charge_are_refused_by_the_library(
    tnio, peers, ground_state, source, target
):
    moved = move(tnio, peers, ground_state(source, "spins"), target, [])
    messages = {"tenpy": "incompatible LegCharge", "tenet": "tensordot", "ariadnetor": "DMRG env"}
    with pytest.raises(ValueError, match=messages[target]):
        peers[target].optimise(MODELS["spins"], moved)
