"""Attributes refuse an edit at any depth, and are otherwise plain data."""

import copy
import json
import operator
import pickle

import numpy as np
import pytest

import tnio

PLAIN = {"params": {"U": 1.0, "terms": [{"sites": [1, 0]}]}, "grid": [[1.0, 0.0], [0.0, 1.0]]}
GIVEN = PLAIN | {"grid": np.eye(2)}
OWNERS = {
    "document": lambda given: tnio.Document({"x": np.ones(2)}, given),
    "tensor": lambda given: tnio.Tensor.from_dense(np.ones(2), attributes=given),
    "chain": lambda given: tnio.Chain([np.ones((1, 2, 1))], attributes=given),
    "leg": lambda given: tnio.Leg("U1", {0: 1}, attributes=given),
}
DICT_EDITS = [
    lambda x: operator.setitem(x, "new", 2),
    lambda x: operator.delitem(x, next(iter(x))),
    lambda x: operator.ior(x, {"new": 2}),
    lambda x: x.clear(),
    lambda x: x.pop(next(iter(x))),
    lambda x: x.popitem(),
    lambda x: x.setdefault("new", 2),
    lambda x: x.update(new=2),
]
LIST_EDITS = [
    lambda x: operator.setitem(x, slice(1), [2]),
    lambda x: operator.delitem(x, 0),
    lambda x: operator.iadd(x, [2]),
    lambda x: operator.imul(x, 2),
    lambda x: x.append(2),
    lambda x: x.clear(),
    lambda x: x.extend([2]),
    lambda x: x.insert(0, 2),
    lambda x: x.pop(),
    lambda x: x.remove(x[0]),
    lambda x: x.reverse(),
    lambda x: x.sort(key=repr),
]


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


@pytest.mark.parametrize("owner", OWNERS)
def test_every_edit_raises(owner):
    attributes = OWNERS[owner](GIVEN).attributes
    parts = list(containers(attributes))
    assert len(parts) == 8
    for part in parts:
        for edit in DICT_EDITS if isinstance(part, dict) else LIST_EDITS:
            with pytest.raises(TypeError, match="edit a copy"):
                edit(part)
    assert attributes == PLAIN


@pytest.mark.parametrize("owner", OWNERS)
def test_they_are_plain_data_to_a_reader(owner):
    attributes = OWNERS[owner](GIVEN).attributes
    assert json.loads(json.dumps(attributes, indent=1)) == PLAIN
    assert repr(attributes["grid"]) == repr(PLAIN["grid"])
    assert np.array_equal(attributes["grid"], np.eye(2))
    assert OWNERS[owner](attributes).attributes == PLAIN


def test_numpy_saves_them_as_plain_data():
    attributes = OWNERS["document"](GIVEN).attributes
    np.savez("a.npz", **attributes)
    with np.load("a.npz", allow_pickle=True) as saved:
        params = saved["params"].item()
        assert np.array_equal(saved["grid"], np.eye(2))
    assert params == PLAIN["params"]
    assert {type(part) for part in containers(params)} == {dict, list}


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda x: x.copy(), lambda x: pickle.loads(pickle.dumps(x))],
)
def test_a_copy_can_be_edited_and_saved(duplicate):
    tnio.save("a.tnio", OWNERS["document"](GIVEN))
    document = tnio.load("a.tnio")
    edited = duplicate(document.attributes)
    assert {type(part) for part in containers(edited)} == {dict, list}
    edited["params"]["terms"][0]["sites"].append(2)
    tnio.save("b.tnio", tnio.Document(document, edited))
    assert tnio.open("b.tnio").attributes["params"]["terms"] == [{"sites": [1, 0, 2]}]
    assert document.attributes == PLAIN


LOOK_UPS = {
    "document": lambda d: d.attributes["params"],
    "chain": lambda d: d["psi"].attributes,
    "site": lambda d: d["psi"][1].attributes,
    "leg": lambda d: d["psi"][1].legs[0].attributes,
    "dims": lambda d: d["psi"][1].legs[0].dims,
    "labels": lambda d: d["psi"][1].legs[0].labels,
    "offsets": lambda d: d["psi"][1].legs[0].offsets,
    **{
        name: lambda d, name=name: getattr(d["psi"], name)
        for name in ("roles", "bases", "weights", "exponents", "channels", "bond_dims")
    },
}


@pytest.mark.parametrize("name", LOOK_UPS)
def test_a_second_look_up_converts_nothing(name, monkeypatch):
    chain = tnio.Chain([np.ones((1, 2, 1))] * 3, attributes=GIVEN)
    tnio.save("a.tnio", tnio.Document({"psi": chain}, GIVEN))
    document = tnio.open("a.tnio")
    first = LOOK_UPS[name](document)
    expected = copy.copy(first)
    if type(first) in (list, dict):
        first.clear()
    for getter in [
        "value_print",
        "leg_dims",
        "leg_labels",
        "leg_offsets",
        "chain_roles",
        "chain_leg",
        "chain_weights",
        "chain_exponents",
        "chain_channels",
    ]:
        monkeypatch.setattr(tnio._c.c, getter, None)
    assert LOOK_UPS[name](document) == expected
