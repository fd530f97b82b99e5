"""Nothing that a pickle names is run, and no pickle gives more than an error of tnio's.

`python -m tests.python.test_pickles_hostile FIRST_SEED SEEDS` tries more mutations.
"""

import contextlib
import copyreg
import gzip
import io
import pickle
import pickletools
import random
import struct
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.python.test_pickles import PLAIN
from tests.support.paths import DATA


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def text(value):
    return b"X" + struct.pack("<I", len(value.encode())) + value.encode()


def beside_a_number(opcodes):
    return b"\x80\4}(" + text("E") + b"K\7" + text("bad") + opcodes + b"u."


@pytest.fixture
def restore(tmp_path):
    def read(content):
        (tmp_path / "a.pkl").write_bytes(content)
        return tnio.restore(tmp_path / "a.pkl")

    return read


@pytest.mark.parametrize("target", ["os system", "builtins eval", "planted mark"])
@pytest.mark.parametrize("way", ["reduce", "stack", "inst", "obj", "newobj", "ex", "extension"])
def test_nothing_is_run_or_imported(tmp_path, monkeypatch, restore, target, way):
    marker, (module, name) = tmp_path / "marker", target.split()
    code = f"open({str(marker)!r}, 'w').close()"
    (tmp_path / "planted.py").write_text(f"{code}\nmark = str\n")
    monkeypatch.syspath_prepend(tmp_path)
    argument = text(f"touch '{marker}'" if module == "os" else code)
    lines = f"{module}\n{name}\n".encode()
    opcodes = {
        "reduce": b"c" + lines + argument + b"\x85R",
        "stack": text(module) + text(name) + b"\x93" + argument + b"\x85R",
        "inst": b"(" + argument + b"i" + lines,
        "obj": b"(c" + lines + argument + b"o",
        "newobj": b"c" + lines + argument + b"\x85\x81",
        "ex": b"c" + lines + argument + b"\x85}\x92",
        "extension": b"\x82\xf0" + argument + b"\x85R",
    }[way]
    content = beside_a_number(opcodes)
    copyreg.add_extension(module, name, 0xF0)
    try:
        # The standard reader does run it, which also fills the cache of extensions.
        with contextlib.suppress(pickle.UnpicklingError, TypeError):
            pickle.loads(content)
        assert marker.exists() or way in ("newobj", "ex")
        marker.unlink(missing_ok=True)
        sys.modules.pop("planted", None)
        with pytest.warns(tnio.Note, match="skipped: /bad"):
            assert restore(content) == {"E": 7}
    finally:
        copyreg.remove_extension(module, name, 0xF0)
    assert not marker.exists() and "planted" not in sys.modules


def test_object_arrays_run_nothing(tmp_path):
    marker = tmp_path / "marker"
    value = {"E": 7, "bad": Call(eval, (f"open({str(marker)!r}, 'w')",))}
    np.save(tmp_path / "a.npy", value)
    np.savez(tmp_path / "a.npz", **value)
    for name in "a.npy", "a.npz":
        with pytest.warns(tnio.Note, match=r"/bad \(a builtins.eval\)"):
            assert tnio.restore(tmp_path / name) == {"E": 7}
    assert not marker.exists()


def array(*state):
    return Call(*np.zeros(1).__reduce__()[:2], (1, *state))


def dtype(code, *state):
    return Call(np.dtype, (code, False, True), (3, *state))


@pytest.mark.parametrize(
    "bad",
    [
        array((2**40,), np.dtype("f8"), False, bytes(8)),
        array((-1,), np.dtype("f8"), False, bytes(8)),
        array((1,), np.dtype("O"), False, b"A" * 8),
        array((1000,), np.dtype("O"), False, [1]),
        array((1,), dtype("O8", "|", None, None, None, -1, -1, 0), False, b"A" * 8),
        array(
            (1,),
            dtype("V8", "|", None, ("a",), {"a": (np.dtype("O"), 0)}, 8, 1, 0),
            False,
            b"A" * 8,
        ),
        array(
            (1,),
            dtype("V8", "|", None, ("a",), {"a": (np.dtype("f8"), 2**20)}, 8, 1, 0),
            False,
            bytes(8),
        ),
        array((1,), np.dtype("U1"), False, b"\xff" * 4),
        array(
            (1,),
            dtype("M8", "<", None, None, None, -1, -1, 0, (None, (b"D", 0, 1, 1))),
            False,
            bytes(8),
        ),
        Call(np.ndarray, ((1,), "O", b"A" * 8)),
        Call(bytearray, (2**40,)),
        Call(bytes, (2**40,)),
    ],
)
def test_hostile_states_are_skipped(restore, bad):
    with pytest.warns(tnio.Note, match="skipped: /bad"):
        assert restore(pickle.dumps({"E": 7, "bad": bad})) == {"E": 7}


def test_damage_is_an_error_for_verify_and_for_who_asks(tmp_path, restore):
    bad = array((2,), np.dtype("f8"), False, bytes(8))
    with pytest.raises(tnio.CorruptError, match="a.pkl: .*damaged: its 8 bytes do not fit"):
        restore(pickle.dumps(bad))
    for value, message in ({"bad": bad}, "/bad is damaged"), ({Call(complex, ()): 1}, "damaged"):
        (tmp_path / "a.pkl").write_bytes(pickle.dumps({"E": 7, **value}))
        assert tnio.restore(tmp_path / "a.pkl", object="E") == 7
        with pytest.raises(tnio.CorruptError, match=message):
            tnio.verify(tmp_path / "a.pkl")
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([7, bad]))
    with pytest.raises(tnio.CorruptError, match="/1 is damaged"):
        tnio.restore(tmp_path / "a.pkl", object="1")


@pytest.mark.parametrize("opcodes", [b"Pkey\n", b"K\1Q", b"c\x1b[0m\nx\n", b"cos\nsystem\n)R)R"])
def test_what_lies_outside_the_file_is_skipped(restore, opcodes):
    with pytest.warns(tnio.Note, match=r"skipped: /bad [ -~]*$"):
        assert restore(beside_a_number(opcodes)) == {"E": 7}


DOUBLED = b"K\1" + b"2\x86" * 90
COLLIDING = b"".join(pickle.dumps(i * (2**61 - 1), 2)[2:-1] for i in range(20000))
REFUSED = {
    "a state for a class": (b"cos\nsystem\n}b", tnio.CorruptError, "no instance"),
    "a state for a list": (b"]}b", tnio.CorruptError, "no instance"),
    "long bytes": (b"\x8e" + struct.pack("<Q", 2**33), tnio.TruncatedError, "too early"),
    "a long bytearray": (b"\x96" + struct.pack("<Q", 2**62), tnio.TruncatedError, "too early"),
    "a long frame": (b"\x95" + struct.pack("<Q", 2**40), tnio.TruncatedError, "too early"),
    "a far memo": (b"Np99999999999999999999\n", tnio.CorruptError, "memo"),
    "out of band": (b"\x97", tnio.UnsupportedError, "out of band"),
    "marks": (b"(" * 1000, tnio.LimitError, "max_nesting"),
    "deep tuples": (b"N" + b"\x85" * 200000, tnio.LimitError, "nested"),
    "a deep key": (b"}N" + b"\x85" * 200000 + b"Ns", tnio.LimitError, "nested"),
    "deep through the memo": (b"(N" + b"2\x85" * 1000 + b"l", tnio.LimitError, "nested"),
    "doubled tuples": (DOUBLED, tnio.LimitError, "max_manifest_bytes"),
    "a doubled key": (b"\x8f(" + DOUBLED + b"\x90", tnio.LimitError, "max_manifest_bytes"),
    "a repeated text": (b"(" + text("a" * 10**5) + b"2" * 10**4 + b"l", tnio.LimitError, "max_man"),
    "a set of a range": (
        pickle.dumps(Call(set, (range(2**60),)), 2)[2:-1],
        tnio.LimitError,
        "max_man",
    ),
    "equal hashes": (b"(" + COLLIDING + b"\x91", tnio.LimitError, "max_manifest_bytes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bombs_are_refused(restore, name):
    opcodes, kind, message = REFUSED[name]
    with pytest.raises(kind, match=f"a.pkl: .*{message}"):
        restore(beside_a_number(opcodes))


def test_a_far_index_of_the_memo_takes_no_memory(restore):
    assert restore(beside_a_number(b"Nr\xff\xff\xff\xff")) == {"E": 7, "bad": None}


def test_the_contexts_limits_apply(restore):
    shared = bytes(10**4)
    cases = [
        ("max_expanded_bytes", 10**5, gzip.compress(pickle.dumps(np.zeros(10**5)))),
        (
            "max_expanded_bytes",
            10**5,
            pickle.dumps([array((10**4,), np.dtype("u1"), False, shared) for _ in range(99)]),
        ),
        ("max_manifest_bytes", 10**6, gzip.compress(b"\x80\4" + b"N0" * 10**4 + b"N.")),
        ("max_manifest_bytes", 10**4, pickle.dumps(["a" * 20000])),
        ("max_nesting", 8, b"\x80\4N" + b"\x85" * 9 + b"."),
    ]
    for limit, value, content in cases:
        tnio.configure()
        restore(content)
        tnio.configure(limits={limit: value})
        with pytest.raises(tnio.LimitError, match=f"{limit} = {value}"):
            restore(content)


def nested(value, key="k" * 1000):
    for _ in range(95):
        value = {key: value}
    return value


def peak_memory(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "value",
    [{"a/" * 10000: 1}, {f"{i}{'/a' * 490}": 1 for i in range(200)}, nested([()] * 500)],
    ids=["a long key", "keys of many parts", "long paths"],
)
def test_names_take_memory_once(tmp_path, restore, value):
    assert peak_memory(lambda: tnio.save(tmp_path / "a.tnio", value)) < 20e6
    assert peak_memory(lambda: tnio.restore(tmp_path / "a.tnio")) < 20e6
    assert restore(pickle.dumps(value)) == value


def test_losses_are_counted_and_not_kept(restore):
    with pytest.warns(tnio.Note, match="and 495 more"):
        assert peak_memory(lambda: restore(pickle.dumps(nested([len] * 500)))) < 20e6


COSTLY = {
    "dicts": [{} for _ in range(5000)],
    "lists": [[] for _ in range(5000)],
    "one tuple": [()] * 5000,
    "one array": [np.ones(1)] * 5000,
    "typed values": [b"a"] * 5000,
    "plain values": [None] * 20000,
    "a long key": {((),) * 5000: 1},
    "long paths": nested([len] * 100),
    "a set of a range": Call(set, (range(10**5),)),
}


@pytest.mark.parametrize("name", COSTLY)
def test_what_takes_more_memory_than_the_limit_is_refused(restore, name):
    tnio.configure(limits={"max_manifest_bytes": 2 * 10**6})
    with pytest.raises(tnio.LimitError, match="max_manifest_bytes"):
        restore(gzip.compress(pickle.dumps(COSTLY[name])))


def test_real_values_may_take_more_than_the_limit(restore):
    tnio.configure(limits={"max_manifest_bytes": 2 * 10**6})
    rng = np.random.default_rng(0)
    value = [{"step": i, "E": rng.random(), "at": (i, 1)} for i in range(2000)]
    assert restore(gzip.compress(pickle.dumps(value))) == value


def test_an_embedded_document_is_cbor_and_within_the_limit(restore):
    decode, (data,) = tnio.Document({"/": np.zeros(10**4)}).__reduce__()
    only, _ = tnio.Tensor.from_dense(np.zeros(1)).__reduce__()
    copies = pickle.dumps([Call(only, (Call(decode, (data,)),)) for _ in range(40)])
    assert len(restore(copies)) == 40
    tnio.configure(limits={"max_expanded_bytes": 10**5})
    # Here no document gets into the tree, to be counted there.
    with pytest.raises(tnio.LimitError, match="max_expanded_bytes"):
        restore(pickle.dumps([Call(decode, (data,)) for _ in range(40)]))
    stream = io.BytesIO()
    np.save(stream, np.zeros(3))
    for other in stream.getvalue(), bytearray(data), [1]:
        with pytest.raises(tnio.CorruptError, match="a.pkl"):
            restore(pickle.dumps(Call(decode, (other,)), 5))


def test_damage_is_named(restore):
    whole = pickle.dumps({"a": np.arange(100.0)})
    packed = gzip.compress(whole)
    for cut in whole[:-1], whole[:50], packed[:-10], packed[:-3]:
        with pytest.raises(tnio.TruncatedError, match="a.pkl"):
            restore(cut)
    with pytest.raises(tnio.CorruptError, match="CRC"):
        restore(packed[:-8] + bytes(4) + packed[-4:])


def without_frames(content):
    """Its opcodes, each with its argument."""
    listed = list(pickletools.genops(content))
    ends = [at for _, _, at in listed[1:]] + [len(content)]
    return [
        content[at:end] for (op, _, at), end in zip(listed, ends, strict=True) if op.name != "FRAME"
    ]


def originals():
    pickles = [gzip.decompress(x.read_bytes()) for x in sorted(DATA.glob("pickles/*.pklz"))]
    pickles += [x.read_bytes() for x in sorted(DATA.glob("pickles/*[1-5].pkl"))]
    return [without_frames(x) for x in [*pickles, pickle.dumps(PLAIN, 2), pickle.dumps(PLAIN, 5)]]


def mutate(opcodes, rng):
    """Mostly so that it is still a pickle, since only that gets past the unpickler."""
    opcodes = list(opcodes)
    values = [i for i, x in enumerate(opcodes) if x[:1] in b"KMJGNhj\x88\x89\x8c)"]
    values = values or range(len(opcodes))
    odd = [b"N", b"]", b"}", b")", b"K\0", b"J\xff\xff\xff\xff", b"G" + b"\xff" * 8, text("\0/")]
    odd += [pickle.dumps(x, 2)[2:-1] for x in (2**40, 2**63, -(2**70))]
    long = [i for i, x in enumerate(opcodes) if len(x) > 8] or values
    for _ in range(rng.choice([1, 1, 2, 8])):
        way, at = rng.random(), rng.choice(values)
        if way < 0.3:
            opcodes[at] = rng.choice(odd)
        elif way < 0.6:
            opcodes[at] = opcodes[rng.choice([i for i in values if i <= at])]
        else:
            at = rng.choice(long) if way < 0.9 else rng.randrange(len(opcodes))
            changed = bytearray(opcodes[at])
            changed[rng.randrange(len(changed))] = rng.choice([0, 1, 255, rng.randrange(256)])
            opcodes[at] = bytes(changed)
    return b"".join(opcodes)


def wrap(content, rng):
    way, stream = rng.randrange(12), io.BytesIO()
    if way == 0:
        content = gzip.compress(content, mtime=0)
    elif way == 1:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": "|O", "fortran_order": False, "shape": ()}
        )
        content = stream.getvalue() + content
    elif way == 2:
        np.savez_compressed(stream, a={"b": [1]}, c=np.ones(2))
        content = stream.getvalue()
    if way > 2 or rng.random() < 0.3:
        return content
    at = rng.randrange(min(len(content), rng.choice([100, 10**9])))
    return content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :]


def try_mutations(seeds, directory):
    """Gives how many were read."""
    samples, path, read = originals(), Path(directory, "a.pkl"), 0
    weights = [len(x) ** -0.5 for x in samples]
    for seed in seeds:
        rng = random.Random(seed)
        path.write_bytes(wrap(mutate(rng.choices(samples, weights)[0], rng), rng))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tnio.restore(path)
            read += 1
        except tnio.Error as error:
            assert str(error).startswith(str(path)), seed
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    return read


def test_mutations_give_only_tnios_errors(tmp_path):
    assert 30 < try_mutations(range(150), tmp_path) < 150


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        print(try_mutations(range(first, first + count), temporary), "of", count, "were read")
