"""Whose memory a block is, and what passes for an array."""

import array
import gc
import weakref
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.support.integers import INTEGER_CODES

NUMBERS = np.arange(24.0).reshape(2, 3, 4)


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return NUMBERS


class OnlyDlpack:
    def __dlpack__(self, **options):
        return NUMBERS.__dlpack__(**options)

    def __dlpack_device__(self):
        return NUMBERS.__dlpack_device__()


@pytest.mark.parametrize(
    "given", [NUMBERS, NUMBERS.T, memoryview(NUMBERS), OnlyArray(), OnlyDlpack()]
)
def test_contiguous_memory_is_lent(given):
    [block] = tnio.adopt(given).blocks.values()
    assert np.shares_memory(block, NUMBERS)
    tnio.save("a.tnio", given)
    assert np.array_equal(tnio.load("a.tnio").to_dense(), block)


@pytest.mark.parametrize(
    "given",
    [
        NUMBERS[:, ::2],
        NUMBERS[::-1].transpose(1, 0, 2),
        NUMBERS.astype(">f8"),
        NUMBERS.astype("f2"),
        NUMBERS.astype("i4"),
        NUMBERS.astype(">u2"),
        NUMBERS > 5,
        np.array([-128, 127], "i1"),
        np.array([2**64 - 1], "u8"),
        NUMBERS * 1j,
        np.broadcast_to(3.0, (2, 2)),
        np.frombuffer(b"x" + NUMBERS.tobytes(), offset=1),
        np.float32(2.5),
        np.zeros((3, 0), "c8"),
        array.array("d", [1, 2, 3]),
    ],
)
@pytest.mark.parametrize("name", ["a.tnio", "a.npz", "a.h5"])
def test_any_array_keeps_its_numbers(given, name):
    tnio.save(name, given, sync=False)
    expected = np.asarray(given)
    for tensor in tnio.load(name), tnio.open(name).tensor():
        assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype.newbyteorder("="))
        assert np.array_equal(tensor.to_dense(), expected)


@pytest.mark.parametrize(
    ("given", "error", "cause"),
    [
        (np.ma.masked_array([1.0, 2.0], [0, 1]), tnio.UnsupportedError, "mask"),
        (np.zeros(1, "M8[D]"), tnio.UnsupportedError, "datetime64"),
        (np.zeros(1, "V2"), tnio.UnsupportedError, "V2"),
        (np.array([{}]), tnio.UnsupportedError, "object"),
        (np.array(["text"]), tnio.UnsupportedError, "<U4"),
        (np.ones(1, np.longdouble), tnio.UnsupportedError, "NumPy's float128"),
    ],
)
def test_what_cannot_be_kept_is_refused(given, error, cause):
    with pytest.raises(error, match=cause):
        tnio.save("a.tnio", tnio.Document({"a": given}))
    assert not list(Path().iterdir())


def test_blocks_share_a_type_only_if_it_holds_them_all():
    leg = tnio.Leg("U1", {0: 1, 1: 1})
    legs = [leg, tnio.Leg("U1", {0: 1, 1: 1}, "in")]
    mixed = tnio.Tensor(legs, {(0, 0): np.ones((1, 1), "f4"), (1, 1): [[2j]]})
    assert mixed.scalar == "c128" and np.array_equal(mixed.to_dense(), [[1, 0], [0, 2j]])
    with pytest.raises(tnio.ArgumentError, match="int64"):
        tnio.Tensor(legs, {(0, 0): [[2**62 + 1]], (1, 1): [[0.5]]})
    with pytest.raises(tnio.ArgumentError, match="float64"):
        tnio.Tensor(legs, {(0, 0): [[0.1]]}, scalar="f32")


def test_each_integer_type_has_its_scalar():
    scalars = [tnio.adopt(np.ones(1, code)).scalar for code in INTEGER_CODES]
    assert scalars == ["bool", "int8", "i16", "i32", "i64", "uint8", "u16", "u32", "u64"]
    assert tnio.adopt(b"ab").to_dense().tolist() == [97, 98]
    assert tnio.Tensor.from_dense(np.ones(1, "i1"), scalar="i8").scalar == "i64"
    for scalar in "i64", "f64":
        with pytest.raises(tnio.ArgumentError, match="uint64"):
            tnio.Tensor.from_dense(np.ones(1, "u8"), scalar=scalar)


def test_a_type_that_numpy_lacks_is_raw_bytes():
    tnio.save("a.tnio", tnio.Tensor.from_dense(np.array([0x3F80, 0xC000], "u2"), scalar="bf16"))
    assert tnio.load("a.tnio").blocks[0,].view("u2").tolist() == [0x3F80, 0xC000]
    tnio.convert("a.tnio", "b.tnio", scalar="f32")
    assert tnio.load("b.tnio").to_dense().tolist() == [1, -2]
    with pytest.raises(tnio.ArgumentError, match="raw bytes"):
        tnio.Tensor.from_dense(np.ones(2, "f2"), scalar="bf16")


def test_lent_memory_lives_as_long_as_whatever_may_read_it():
    numbers = np.ones((1, 2, 1))
    watch = weakref.ref(numbers)
    site = tnio.Document({"psi": tnio.Chain([numbers])})._fit()["psi"][0]
    del numbers
    gc.collect()
    assert watch() is not None and site.blocks[0, 0, 0].sum() == 2
    del site
    assert watch() is None


@pytest.mark.parametrize("read", [tnio.load, lambda path: tnio.open(path).tensor()])
@pytest.mark.parametrize("options", [{}, {"format": "npz", "compress": True}])
def test_a_view_outlives_its_tensor_and_its_file(read, options):
    big = np.arange(1 << 19, dtype=float)
    tnio.save("a", big, **options)
    part = read("a").blocks[0,][5:]
    tnio.save("a", np.zeros(1))
    gc.collect()
    assert np.array_equal(part, big[5:])
    assert part.flags.writeable == (read is tnio.load)


def test_views_of_a_loaded_tensor_are_its_memory(matrix):
    tnio.save("a.tnio", matrix)
    opened = tnio.open("a.tnio").tensor()
    mapped = opened.blocks[1, 1]
    assert np.shares_memory(mapped, opened.blocks[1, 1])
    for loaded in tnio.load("a.tnio"), opened.load():
        loaded.blocks[1, 1][0, 2] = -1
        tnio.save("b.tnio", loaded)
        assert tnio.load("b.tnio").blocks[1, 1].tolist() == [[0, 1, -1], [3, 4, 5]]
    assert mapped[0, 2] == 2


def test_the_file_is_closed_with_the_last_view(matrix):
    def is_open():
        links = [path for path in Path("/proc/self/fd").iterdir() if path.exists()]
        return any(path.resolve().name == "a.tnio" for path in links)

    tnio.save("a.tnio", matrix)
    block = tnio.open("a.tnio").tensor().blocks[0, 0]
    assert is_open() and block.item() == 7
    del block
    assert not is_open()


@pytest.mark.parametrize("order", "CF")
def test_a_block_keeps_its_shape_when_the_lent_array_is_reshaped(order):
    given = NUMBERS.copy(order)
    tensor = tnio.adopt(given)
    given.resize(4, 6, refcheck=False)
    assert np.array_equal(tensor.blocks[0, 0, 0], NUMBERS)
    assert np.shares_memory(tensor.blocks[0, 0, 0], given)
