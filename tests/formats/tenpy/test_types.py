"""Types and Sites that someone has damaged give an error or a file, and never a crash."""

import random

import pytest

from tests.support.tenpy_files import ARRAY, unpack
from tests.support.trees import ODD_VALUES, damage, edit_description


def damage_description(rng, description):
    first = description["objects"][0]
    tensor = first.get("sites", [first])[0]
    parts = [description.get("types", {}), description.get("attributes", {})]
    parts += [x["attributes"] for x in (tensor, *tensor["legs"]) if "attributes" in x]
    damage(rng, rng.choice([part for part in parts if part]), ODD_VALUES)


@pytest.mark.parametrize("name", ["simulation_ising_L6", "segment", ARRAY])
def test_damaged_types(tnio, name):
    tnio("convert", unpack(name), "whole.npz")
    written = 0
    for seed in range(20):
        rng = random.Random(seed)
        edit_description("whole.npz", "in.npz", lambda x, rng=rng: damage_description(rng, x))
        for format in "tenpy", "itensor":
            done = tnio.run("convert", "in.npz", "-", "--to", format)
            assert done.returncode in (0, 1) and b"Sanitizer" not in done.stderr, seed
            assert b"runtime error" not in done.stderr, seed
            written += done.returncode == 0
    assert written >= 20
