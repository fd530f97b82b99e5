"""Broken structures get an error that names the cause, within a few CPU seconds."""

import resource

import numpy as np
import pytest

from tests.support.command import SANITIZED
from tests.support.tenpy_files import ARRAY, OPERATOR, STATE, edited, replace, set_none


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refusal(tnio):
    return tnio.refuses("verify", "in.h5", preexec_fn=None if SANITIZED else cap_resources)


def rewrite(path, change):
    def edit(group):
        parent, _, name = path.rpartition("/")
        replace(group[parent or "."], name, change(group[path][()]))

    return edit


def set_attribute(path, name, value):
    return lambda group: group[path].attrs.create(name, value)


def link_to_owner(path, name):
    return lambda group: replace(group[path], name, group)


def huge_leg(array):
    leg = array["legs/0"]
    replace(leg, "slices", leg["slices"][()] << 30)
    leg.attrs["ind_len"] <<= 30


DAMAGE = [
    (ARRAY, rewrite("blocks/1", lambda b: np.concatenate([b, b])), "block 1: its shape is"),
    (ARRAY, rewrite("blocks/1", np.ravel), "block 1: its shape is"),
    (ARRAY, rewrite("blocks/1", lambda b: b + 1j), "cannot hold exactly"),
    (ARRAY, rewrite("blocks/1", lambda b: np.full(b.shape, 2**53 + 1)), "cannot hold exactly"),
    (ARRAY, rewrite("blocks/1", lambda b: b.astype("S8")), "holds no numbers"),
    (ARRAY, rewrite("blocks/1", lambda b: b != 0), "holds b1"),
    (ARRAY, rewrite("block_inds", lambda k: k != 0), "does not hold integers"),
    (STATE, rewrite("singular_values/3", lambda s: s != 0), "numbers"),
    (ARRAY, rewrite("block_inds", lambda k: k + 99), 'row 0 of "block_inds" names sector'),
    (ARRAY, rewrite("block_inds", lambda k: -1 - k), 'row 0 of "block_inds" names sector'),
    (ARRAY, rewrite("block_inds", lambda k: [k[0], *k[:-1]]), "duplicate block"),
    (ARRAY, rewrite("block_inds", lambda k: k[1:]), '"block_inds" is not a table'),
    (ARRAY, rewrite("total_charge", lambda q: q + 1), "do not add up"),
    (ARRAY, rewrite("total_charge", lambda q: q[1:]), '"total_charge" has 1 entries'),
    (ARRAY, rewrite("legs/0/slices", lambda s: s[::-1]), "leg 0: sector 0 runs from"),
    (ARRAY, rewrite("legs/0/slices", lambda s: s[1:]), 'leg 0: "slices" has'),
    (ARRAY, rewrite("legs/0/charges", lambda c: c[:, :1]), "not a table of 2 columns"),
    (ARRAY, rewrite("chinfo/U1_ZN", lambda m: m * 0), "modulus 0"),
    (ARRAY, set_attribute("legs/0", "qconj", 0), "qconj is 0"),
    (ARRAY, set_attribute("legs/0", "ind_len", 999), "not its 999"),
    (ARRAY, set_attribute("legs/0", "format", "other"), '"other"'),
    (ARRAY, set_attribute("blocks", "len", 2**62), f'"blocks": it declares {2**62} items'),
    (ARRAY, set_attribute("legs", "len", -1), '"legs": it declares -1 items'),
    (ARRAY, link_to_owner("legs", "0"), 'leg 0: the attribute "qconj"'),
    (ARRAY, link_to_owner("blocks", "0"), "block 0: it is not a dataset"),
    (ARRAY, huge_leg, "its shape is"),
    (STATE, set_attribute("tensors", "len", 2**62), '"tensors": it declares'),
    (STATE, set_attribute("singular_values", "len", 7), "7 items for 7 sites"),
    (STATE, set_attribute(".", "norm", "one"), '"norm"'),
    (STATE, link_to_owner("tensors", "3"), "site 3"),
    (STATE, link_to_owner("singular_values", "3"), "singular values of bond 3"),
    (STATE, rewrite("singular_values/3", lambda s: s[1:]), "bond 3: there are"),
    (STATE, lambda psi: set_none(psi["singular_values"], "3"), "bond 3: they are None"),
    (STATE, lambda psi: replace(psi, "canonical_form", np.ones((7, 1))), "no pair of numbers"),
    (STATE, lambda psi: replace(psi["tensors/0/labels"], "1", "x"), '0 legs labelled "p"'),
    (OPERATOR, rewrite("index_identity_left/0", lambda _: -3), "IdL of bond 0"),
    (OPERATOR, rewrite("index_identity_right/5", lambda _: 2), "IdR of bond 5"),
]

MEMBERS = {
    ARRAY: "chinfo dtype legs labels total_charge blocks block_inds legs/0/charges chinfo/U1_ZN",
    STATE: "chinfo tensors sites singular_values canonical_form boundary_condition",
    OPERATOR: "index_identity_left index_identity_right",
}


@pytest.mark.parametrize("name, damage, cause", DAMAGE, ids=[cause for *_, cause in DAMAGE])
def test_damage(tnio, name, damage, cause):
    with edited(name) as group:
        damage(group)
    assert cause in refusal(tnio)


@pytest.mark.parametrize(
    "name, member", [(name, member) for name, text in MEMBERS.items() for member in text.split()]
)
def test_missing_member(tnio, name, member):
    with edited(name) as group:
        del group[member]
    assert f'"{member.rpartition("/")[2]}" is missing' in refusal(tnio)


def test_links_cannot_multiply_a_large_leg(tnio):
    count = 1 << 18
    with edited(STATE) as psi:
        leg = psi["tensors/0/legs/1"]
        replace(leg, "slices", np.arange(count + 1))
        replace(leg, "charges", np.resize(leg["charges"][()], (count, 1)))
        leg.attrs["ind_len"] = count
        for name in ["tensors", "sites"]:
            items = psi[name]
            for i in range(7, 2000):
                items[str(i)] = items["0"]
            items.attrs["len"] = 2000
    assert "far more structure" in refusal(tnio)
