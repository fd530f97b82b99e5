"""Random trees of results, and whether two are the same in every type, bit and order."""

import contextlib
import copy
import json
import pathlib
import struct
from collections import OrderedDict

import numpy as np

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
ODD_DTYPES = [">f8", ">i2", "S3", "M8[ms]", "m8[h]", [("a", "<i4"), ("b", "<f8", (2,))]]
TEXTS = [
    *(
        "",
        ".",
        "..",
        "/",
        "a",
        "b",
        "a/b",
        "a/b/c",
        "/a",
        "a/",
        "a//b",
        "0",
        "1",
        "1,2",
        "_",
        "a~1",
    ),
    *(
        "$f64",
        "$",
        "@x",
        "real",
        "imag",
        "value",
        "keys",
        "J/t",
        "ψ 😀",
        "a\0b",
        "\udcff",
        "\n\x7f",
    ),
    *("\ufeff\u2028\x85", "k" * 5000),
]
INTEGERS = [0, 1, -1, 16, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64, 2**70, -(10**5000)]


def random_array(rng, shape=None):
    dtype = np.dtype(rng.choice(DTYPES * 2 + ODD_DTYPES))
    shape = shape if shape is not None else [rng.randrange(4) for _ in range(rng.randrange(4))]
    data = np.frombuffer(rng.randbytes(int(np.prod(shape)) * dtype.itemsize), np.uint8)
    array = (data % 2 if dtype.kind == "b" else data.copy()).view(dtype).reshape(shape)
    return rng.choice([array, array.T, array[..., ::2] if shape else array])


def random_float(rng):
    bits = rng.choice([rng.randbytes(8), b"\x01\0\0\0\0\0\xf0\x7f", b"\0" * 7 + b"\x80"])
    return rng.choice([*struct.unpack("d", bits), 1.0, float("inf"), 5e-324])


def random_key(rng, depth=2):
    makers = [
        *[lambda: rng.choice(TEXTS)] * 4,
        lambda: rng.choice(INTEGERS),
        lambda: rng.choice([0.5, None, True, b"\xff", 1j, np.int64(3), np.float32(0.1)]),
        lambda: tuple(random_key(rng, depth - 1) for _ in range(rng.randrange(3) * (depth > 0))),
    ]
    return rng.choice(makers)()


def random_leaf(rng):
    makers = [
        *[lambda: random_array(rng)] * 4,
        lambda: random_array(rng, [])[()],
        lambda: random_key(rng),
        lambda: random_float(rng),
        lambda: complex(random_float(rng), random_float(rng)),
        lambda: rng.choice([bytes, bytearray])(rng.randbytes(rng.choice([0, 3, 2000]))),
        lambda: rng.choice([pathlib.Path, pathlib.PureWindowsPath])(rng.choice(TEXTS)),
        lambda: np.dtype(rng.choice(DTYPES + ODD_DTYPES)),
        lambda: rng.choice([range(1, 2**70, 3), {1, "a", (2,)}, frozenset(), np.str_("é")]),
        lambda: rng.choice([complex, np.float64, np.bool_]),
        lambda: np.array(rng.sample(TEXTS, 4)).reshape(2, 2),
        lambda: np.ma.MaskedArray([1.5, 2], [True, False], fill_value=7),
        lambda: [rng.choice([0.5, 3, 2**64, True, 1j, np.float32(2), "a"])] * 1100,
        lambda: {"real": 1.0, "imag": 2.0},
    ]
    return rng.choice(makers)()


def random_tree(rng, depth=4, made=None):
    made = [] if made is None else made
    if made and rng.random() < 0.1:
        return rng.choice(made)
    kind = rng.choice([dict, dict, dict, list, tuple, OrderedDict, np.ndarray, None, None])
    if kind is None or depth == 0:
        tree = random_leaf(rng)
    else:
        items = [random_tree(rng, depth - 1, made) for _ in range(rng.randrange(5))]
        if kind is np.ndarray:
            tree = np.fromiter(items, object, len(items))
        else:
            tree = kind([(random_key(rng), x) for x in items] if issubclass(kind, dict) else items)
    made.append(tree)
    return tree


def assert_same(a, b, place="tree", *, other=None, has_order=True):
    """`other` compares the objects of types that are not plain."""

    def recur(x, y, key):
        assert_same(x, y, f"{place}[{key}]", other=other, has_order=has_order)

    assert type(a) is type(b), place
    if isinstance(a, dict):
        assert len(a) == len(b), place
        for index, (key, twin) in enumerate(zip(a, b if has_order else a, strict=True)):
            recur(key, twin, f"key {index}")
            recur(a[key], b[twin], key if isinstance(key, str) else index)
    elif isinstance(a, np.ma.MaskedArray):
        assert np.array_equal(a.mask, b.mask) and a.fill_value == b.fill_value, place
        recur(a.filled(), b.filled(), "data")
    elif isinstance(a, np.ndarray | np.generic):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), place
        if a.dtype.hasobject:
            recur(a.ravel().tolist(), b.ravel().tolist(), ":")
        else:
            assert a.tobytes() == b.tobytes(), place
    elif isinstance(a, list | tuple):
        assert len(a) == len(b), place
        for index, pair in enumerate(zip(a, b, strict=True)):
            recur(*pair, index)
    elif isinstance(a, float | complex):
        assert struct.pack("dd", a.real, a.imag) == struct.pack("dd", b.real, b.imag), place
    elif other and type(a).__module__.partition(".")[0] not in ("builtins", "numpy", "pathlib"):
        other(a, b, place)
    else:
        is_equal = a == b
        assert is_equal, place


def damage(rng, tree, donors):
    """Replaces or removes a few nodes of JSON data, in place."""
    places, pending = [], [tree]
    while pending:
        parent = pending.pop()
        for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            pending += [parent[key]] * isinstance(parent[key], dict | list)
    for parent, key in rng.sample(places, min(len(places), rng.choice([1, 3, 10]))):
        other, name = rng.choice(places)
        with contextlib.suppress(LookupError):
            if rng.random() < 0.2:
                del parent[key]
            else:
                parent[key] = copy.deepcopy(rng.choice([other[name], rng.choice(donors)]))


ODD_VALUES = [None, -1, 2**63, 1.5, "", "/", "/x", "array", "pairs", "S99999999999", [], {}, [[]]]
ODD_VALUES += [{"link": "/"}, {".": {"link": "/x"}}, {".": {"type": "list", "length": 2**62}}]


def edit_description(source, target, edit):
    """Copies a native npz file."""
    with np.load(source) as file:
        members = dict(file)
    description = json.loads(members["tnio.json"].item())
    edit(description)
    members["tnio.json"] = np.array(json.dumps(description).encode())
    np.savez(target, **members)
