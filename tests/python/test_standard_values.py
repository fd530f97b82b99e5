"""Values of Python's standard library come back as they were."""

import argparse
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import types

import numpy as np
import pytest

import tnio
from tnio.adapters import _python_standard

pytestmark = pytest.mark.filterwarnings("error")
ZONE = datetime.timezone(datetime.timedelta(hours=-5))
HALF = fractions.Fraction(1, 2)
VALUES = [
    argparse.Namespace(L=10, chi=[16, 32], model=types.SimpleNamespace(J=1j)),
    argparse.Namespace(),
    datetime.date(2024, 2, 29),
    datetime.time(23, 59, 1, 7),
    datetime.datetime(2024, 2, 29, 1, 2, 3, 4),
    datetime.datetime(2024, 2, 29, tzinfo=ZONE),
    datetime.datetime(2024, 10, 27, 2, 30, fold=1),
    {(HALF, HALF): 1, HALF: {datetime.date(2024, 1, 1)}},
    datetime.timedelta(days=-7, microseconds=1),
    decimal.Decimal("0.10"),
    fractions.Fraction(-(10**30), 7),
    slice(1, None, -2),
    collections.deque([1.5, "a"], maxlen=3),
    collections.deque(),
]


@pytest.mark.parametrize("path", ["a.tnio", "a.npz", "a.h5"])
@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_alone_and_in_a_tree(path, value):
    for tree in value, {"x": value}, {"x": [value, 1], "y": np.zeros(1)}:
        tnio.save(path, tree, sync=False, overwrite=True)
        assert repr(tnio.restore(path)) == repr(tree)


def test_the_arrays_of_a_namespace_have_their_paths():
    tnio.save("a.tnio", {"args": argparse.Namespace(h=np.arange(3.0), L=3)})
    assert tnio.restore("a.tnio", object="args/h").tolist() == [0, 1, 2]
    assert tnio.restore("a.tnio")["args"].L == 3


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_generator_goes_on_with_the_same_numbers(name):
    generator = np.random.Generator(getattr(np.random, name)(2**100))
    generator.random(3, np.float32)
    with tnio.Run("run", {"L": 2}) as run:
        run.save({"rng": generator}, 1)
    restored = tnio.restore("run")["rng"]
    assert restored.random(4, np.float32).tolist() == generator.random(4, np.float32).tolist()
    # NumPy has had `spawn` since 1.25.
    if hasattr(generator, "spawn"):
        assert restored.spawn(1)[0].random() == generator.spawn(1)[0].random()


class Elsewhere(datetime.tzinfo):
    pass


@pytest.mark.parametrize(
    ("value", "remedy"),
    [
        (dataclasses.make_dataclass("Model", ["L"])(3), "a Model; .*dataclasses.asdict"),
        (enum.Enum("Edge", "OPEN").OPEN, "its name or its value"),
        (datetime.datetime(2024, 1, 1, tzinfo=Elsewhere()), "astimezone"),
    ],
)
def test_a_refusal_names_the_way_out(value, remedy):
    with pytest.raises(tnio.UnsavableError, match=rf"value\['x'\]: .*{remedy}"):
        tnio.save("a.tnio", {"x": value})


def mersenne(position=0, entropy=1):
    state = np.random.MT19937(1).state
    state["state"]["pos"] = position
    return {"state": state, "seed": {"entropy": entropy, "pool_size": 4}}


@pytest.mark.parametrize(
    ("details", "content"),
    [
        ("deque", {"items": range(10**15), "maxlen": 1}),
        ("Generator", mersenne(position=-(10**9))),
        ("Generator", mersenne(entropy=range(10**15))),
        ("Fraction", {"numerator": "1e999999999", "denominator": None}),
    ],
)
def test_content_that_would_hang_or_crash_is_refused(details, content):
    with pytest.raises(LookupError, match=f"it is no {details}"):
        _python_standard.unpack(content, details)
