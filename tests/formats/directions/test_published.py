"""Small imitations of files that people publish."""

import json

import numpy as np
from numpy.testing import assert_allclose

from tests.formats.itensor.itensor_loading import source


def test_a_label_leg_follows_the_physical_one(tnio, data):
    tnio("convert", source("everyday/label_leg.h5.gz"), "out.npz", "--to", "dense", "--strict")
    full = np.ones(1)
    with np.load("out.npz") as arrays:
        for name in arrays.files:
            full = np.tensordot(full, arrays[name], 1)
    assert_allclose(full[..., 0], np.load(data / "everyday/label_leg.expect.npy"))


def test_data_under_two_names_keep_both(tnio, data):
    expected = json.loads((data / "everyday/shared_data.expect.json").read_text())
    tnio("convert", source("everyday/shared_data.h5.gz"), "native.tnio", "--strict")
    tnio("convert", "native.tnio", "back.h5", "--to", "tenpy", "--strict")
    for name in "in.h5", "native.tnio", "back.h5":
        assert tnio.info(name)["attributes"] == expected["document_attributes"]


def test_a_bond_that_is_dual_at_one_end_fails_the_check(tnio, data):
    message = tnio.refuses("verify", "--physics", data / "everyday/su2_bond_dual_at_one_end")
    assert "sites 0 and 1" in message and "dual at one end only" in message
