"""Files that the five libraries saved keep their state and charges in all twenty directions."""

import json
from itertools import permutations

import numpy as np
import pytest

from tests.formats.directions.readers import READERS
from tests.formats.directions.samples import DIRECTIONS, SOURCES, read, source
from tests.support.paths import DATA


def by_charge(state, charges, columns=None):
    """The state and its charges, with each site's basis sorted by charge, stably."""
    labels = []
    for axis, table in enumerate(charges):
        rows = table[:, columns or slice(None)].tolist()
        state = state.take(sorted(range(len(rows)), key=rows.__getitem__), axis)
        labels.append(sorted(rows))
    return state, labels


def is_same_state(found, expected, any_order_of_charges=False):
    state, labels = by_charge(*expected)
    width = found[1][0].shape[1]
    for columns in permutations(range(width)) if any_order_of_charges else [range(width)]:
        found_state, found_labels = by_charge(*found, list(columns))
        error = np.linalg.norm(found_state - state) / np.linalg.norm(state)
        if found_labels == labels and error < 1e-12:
            return True
    return False


def fidelity(tnio, *paths):
    return json.loads(tnio("overlap", "--json", *paths))["fidelity"]


def test_all_directions_are_covered():
    assert len({(name.split("/")[0], to) for name, to in DIRECTIONS}) == 20


@pytest.mark.parametrize("name", SOURCES)
def test_readers_agree_with_the_libraries(tnio, name):
    expected = np.load(DATA / f"{name.split('.')[0]}.expect.npy")
    np.testing.assert_allclose(read(*source(name))[0].ravel(), expected.ravel(), atol=1e-12)


@pytest.mark.parametrize(("name", "target"), DIRECTIONS)
def test_state_and_charges_are_kept(tnio, name, target):
    origin, path = source(name)
    tnio("convert", path, "out", "--to", target)
    # ITensor knows charges by name, so they have no order there.
    assert is_same_state(read(target, "out"), read(origin, path), target == "itensor")
    assert fidelity(tnio, path, "out") == pytest.approx(1, abs=1e-12)

    tnio("convert", "out", "back", "--to", origin)
    assert is_same_state(read(origin, "back"), read(origin, path), "itensor" in (origin, target))


@pytest.mark.parametrize("target", READERS)
def test_opposite_charges_flip_only_what_has_no_basis(tnio, target):
    origin, path = source("tenpy/tebd_L6_complex_unsorted_norm.h5.gz")
    tnio("convert", path, "out", "--to", target, "-o", "charge_scales=-1")
    assert not is_same_state(read(target, "out"), read(origin, path))
    assert (fidelity(tnio, path, "out") > 0.9) == (target in ("tenpy", "itensor"))
