"""What the files of release 0.2 hold. Run as a program, it writes those that are not there yet."""

import argparse
import datetime
import decimal
import fractions
import pathlib
import warnings
from collections import OrderedDict, deque

import numpy as np

import tnio

FILES = pathlib.Path(__file__).resolve().parent / "0.2/files"
PARAMETERS = {"L": 2, "chi": 16, "J": 1j, "by_sweep": {0: 1e-5, (1, 2): {3, 4}}, "big": 2**70 + 1}
STEPS = 18
NEW_SCALARS = ["?", "i1", "i2", "u1", "u2", "u4", "u8"]


def counting(*shape, dtype=float):
    return np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def chain():
    """Its basis contradicts its charges, and its prefactor fits no double."""
    spin = tnio.Leg("U1", [(1, 1), (-1, 1)], basis=tnio.Basis("spin", ("down", "up")))
    edge, bond = {0: 1}, {1: 1, -1: 1}
    first = [tnio.Leg("U1", edge), spin, tnio.Leg("U1", bond, "in")]
    second = [tnio.Leg("U1", bond), spin, tnio.Leg("U1", edge, "in")]
    sites = [
        tnio.Tensor.from_dense(np.diag([0.6, -0.8])[None], first),
        tnio.Tensor.from_dense(np.eye(2)[::-1, :, None], second),
    ]
    return tnio.Chain(sites, prefactor=0.75, prefactor_exponent=3000)


def networks():
    fermions = tnio.Symmetry("U1 x fZ2", gauges=[None, tnio.GRADED_GAUGE])
    out, inward = (tnio.Leg(fermions, {(0, 0): 1, (1, 1): 2}, way) for way in ("out", "in"))
    matrix = tnio.Tensor([out, inward], {(0, 0): [[0.5]], (1, 1): counting(2, 2)})
    ring = {name: (counting(2, 3, 3), [name.lower(), "x", "y"]) for name in "AB"}
    return {
        "ring": tnio.Network(
            ring, ["a", "b"], weights={"x": counting(3)}, positions={"A": [0, 0], "B": [1, 0.5]}
        ),
        "fermions": tnio.Network(
            {"A": (matrix, ["a", "x"]), "B": (matrix, ["x", "b"])}, ["a", "b"]
        ),
        "infinite": tnio.Network(
            {"A": (counting(2, 3, 3), ["p", "x", "x"])}, ["p"], offsets={"A": [[0], [0], [1]]}
        ),
    }


def results():
    twice = counting(3)
    return {
        "psi": chain(),
        **networks(),
        "numbers": [None, True, -(2**70), -0.0, 1j, np.float32(0.5), "ψ", b"\xff", complex],
        "keys": OrderedDict({16: (1, 2), (0, "a"): {3}, None: range(3), "a/b": frozenset()}),
        "arrays": {code: counting(2, 2, dtype=code) for code in NEW_SCALARS},
        "odd": [np.array(["up", "down"]), np.array([1, 2], "M8[s]"), np.array([1, "a"], object)],
        "masked": np.ma.masked_equal(counting(3), 2),
        "long": [0.5] * 1025,
        "twice": [twice, twice],
        "path": pathlib.PurePosixPath("a/b"),
        "times": [
            datetime.datetime(2027, 1, 1, 2, fold=1),
            datetime.time(3),
            datetime.timedelta(7),
        ],
        "others": [decimal.Decimal("0.10"), slice(1, None), deque([1], maxlen=2)],
        "args": argparse.Namespace(day=datetime.date(2027, 1, 1), n=fractions.Fraction(1, 3)),
    }


def row(step):
    return {"step": step, "G": step * 1j, "Sz": [0.5, -step]} | ({"note": "é"} if step > 2 else {})


def write_run(path):
    """Its rows fill a page of parts, a parameter has changed, and its last state is not finite."""
    for chi, steps in (8, range(1, 3)), (16, range(3, STEPS + 1)):
        settings = {"may_change": ["chi"], "keep_last": 1, "keep_every": 10}
        with tnio.Run(path, PARAMETERS | {"chi": chi}, **settings) as run:
            for step in steps:
                run.append(**row(step))
                run.save({"psi": counting(2) * (np.nan if step == STEPS else step)}, step)
    for lock in path.rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    FILES.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", tnio.Note)
    for suffix in "tnio", "npz", "h5":
        if not (FILES / f"results.{suffix}").exists():
            tnio.save(FILES / f"results.{suffix}", results())
    if not (FILES / "run").exists():
        write_run(FILES / "run")
