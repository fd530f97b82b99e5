"""Plain NumPy files, and archives that lie."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.integers import INTEGER_CODES, integer_arrays
from tests.support.npz_archives import forge, header_of, members_of, npy, raw_npy, write_zip

ARRAY = np.arange(24.0).reshape(2, 3, 4)


def read(tnio, path):
    """The arrays that tnio finds, by their objects' paths."""
    tnio("convert", path, "out.npz")
    objects = header_of(members_of("out.npz"))["objects"]
    with np.load("out.npz") as out:
        return {item["path"]: out.get(f"t{i}/b0") for i, item in enumerate(objects)}


@pytest.mark.parametrize("code", ["f2", "f4", "f8", "c8", "c16", *INTEGER_CODES])
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), (">", "F")])
def test_an_npy_file(tnio, code, byte_order, order):
    array = (ARRAY * (1 - 2j) if code[0] == "c" else ARRAY).astype(byte_order + code, order)
    np.save("a.npy", array)
    ((path, got),) = read(tnio, "a.npy").items()
    assert (path, got.dtype) == ("/", np.dtype("<" + code))
    assert np.array_equal(got, array)


@pytest.mark.parametrize(
    "options",
    [("--to", "cbor"), ("--to", "npz"), ("--to", "npz", "-o", "compress=true")],
    ids=" ".join,
)
def test_integers_and_booleans_keep_every_bit(tnio, options):
    arrays = integer_arrays()
    np.savez("a.npz", **arrays)
    tnio("convert", "a.npz", "between", *options)
    got = read(tnio, "between")
    for code, array in arrays.items():
        assert (got["/" + code].dtype, got["/" + code].tobytes()) == (code, array.tobytes())


@pytest.mark.parametrize("code", INTEGER_CODES)
def test_the_dense_export_of_integers_is_what_numpy_writes(tnio, code):
    array = integer_arrays()[code]
    np.save("a.npy", array)
    tnio("convert", "a.npy", "dense.npz", "--to", "dense")
    [member] = members_of("dense.npz").values()
    assert f"'descr': '{array.dtype.str}'".encode() in member and member.endswith(array.tobytes())


def test_only_an_archive_claims_checksums(tnio):
    np.save("a.npy", ARRAY)
    np.savez("a.npz", ARRAY)
    assert "no checksums" in tnio("verify", "a.npy")
    assert "checksums match" in tnio("verify", "a.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_of_arrays(tnio, save):
    # The last two are read in parts.
    large = np.random.default_rng(1).random((400, 500))
    arrays = {"b": ARRAY, "a/ψ": ARRAY.T, "a.b": np.int64(7), "x": large, "y": large.astype(">f8")}
    save("a.npz", **arrays, empty=np.zeros((0, 3)))
    assert "checksums match" in tnio("verify", "a.npz")
    tnio("convert", "a.npz", "a.tnio")
    got = read(tnio, "a.tnio")
    assert got.pop("/empty") is None
    assert len(got) == len(arrays)
    for name, array in arrays.items():
        assert np.array_equal(got["/" + name], array)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_arrays_are_known_and_named_as_numpy_does(tnio, method):
    names = ["bare", "UPPER.NPY", "._hidden.npy", "twice.npy.npy", "same.npy", "same"]
    write_zip("a.npz", {name: npy(ARRAY + i) for i, name in enumerate(names)}, method)
    got = read(tnio, "a.npz")
    with np.load("a.npz") as expected:
        assert set(got) == {"/" + name for name in expected.files}
        for name in ["bare", "UPPER.NPY", "._hidden", "twice.npy"]:
            assert np.array_equal(got["/" + name], expected[name])
    assert np.array_equal(got["/same"], ARRAY + names.index("same"))


def test_arrays_saved_to_one_open_file(tnio):
    Path("a.npy").write_bytes(npy(ARRAY) * 2)
    assert "several arrays" in tnio.refuses("info", "a.npy")
    Path("a.npy").write_bytes(npy(ARRAY) + b"x")
    assert "but it has 193" in tnio.refuses("info", "a.npy")


def test_no_other_format_is_saved_under_the_suffix_npy(tnio):
    np.save("a.npy", ARRAY)
    assert "npy" in tnio.refuses("convert", "a.npy", "b.npy")
    assert not Path("b.npy").exists()


def test_a_file_of_another_format_is_not_called_truncated(tnio):
    np.save("a.npy", ARRAY)
    assert "not a ZIP archive" in tnio.refuses("info", "a.npy", "-i", "format=npz")


def test_an_archive_without_members(tnio):
    np.savez("a.npz")
    assert read(tnio, "a.npz") == {}


@pytest.mark.parametrize(
    "dictionary",
    [
        '{"shape":(2L,),"fortran_order":False,"descr":"<f8"}',
        "{ 'descr' : '<f8' , 'fortran_order' : True , 'shape' : ( 2 , ) , }" + " " * 5000 + "\n",
    ],
)
def test_other_spellings_of_a_header(tnio, dictionary):
    Path("a.npy").write_bytes(raw_npy(dictionary, struct.pack("<2d", 1, 2)))
    assert read(tnio, "a.npy")["/"].tolist() == [1, 2]


@pytest.mark.parametrize("wrapped", [False, True])
def test_more_than_65535_members(tnio, wrapped):
    count = 66000
    write_zip("a.npz", dict.fromkeys((f"{count - i}.npy" for i in range(count)), npy(1.0)))
    if wrapped:
        content = Path("a.npz").read_bytes()
        end = content[-22:-14] + struct.pack("<HH", count % 65536, count % 65536) + content[-10:]
        Path("a.npz").write_bytes(content[: content.rindex(b"PK\6\6")] + end)
    assert f"{count} tensors" in tnio("verify", "a.npz")


UNREADABLE = [
    ("bytes.npy", npy(b"x"), "type S1"),
    ("wide.npy", raw_npy("{'descr':'<u16','fortran_order':False,'shape':()}", bytes(16)), "u16"),
    ("text.npy", npy("text"), "type U4"),
    ("day.npy", npy(np.datetime64("2020-01-01")), "type M8[D]"),
    ("long.npy", raw_npy("{'descr':'<f16','fortran_order':False,'shape':()}", bytes(16)), "f16"),
    ("../up.npy", npy(1.0), "not an object's path"),
    ("rows.npy", npy(np.zeros(2, "f8,i4")), "structured array"),
    (".npy", npy(1.0), "has no name"),
    ("empty", b"", "not a NumPy array"),
    ("README", b"text", "not a NumPy array"),
    ("__MACOSX/._a.npy", b"attributes", "not a NumPy array"),
]


@pytest.mark.parametrize(("name", "content", "reason"), UNREADABLE, ids=lambda x: str(x)[:12])
def test_what_cannot_be_a_tensor_is_noted_or_refused(tnio, name, content, reason):
    write_zip("both.npz", {name: content, "a.npy": npy(ARRAY)})
    notes = tnio.run("convert", "both.npz", "out.tnio").stderr.decode()
    assert f"member {name} is skipped" in notes and reason in notes
    assert list(read(tnio, "out.tnio")) == ["/a"]
    assert reason in tnio.refuses("convert", "--strict", "both.npz", "out.tnio")
    assert reason in tnio.refuses("info", write_zip("alone.npz", {name: content}))


def test_a_damaged_member_is_skipped_and_fails_verification(tnio):
    write_zip("a.npz", {"a.npy": npy(ARRAY), "b.npy": npy(ARRAY)})
    Path("a.npz").write_bytes(Path("a.npz").read_bytes().replace(b"<f8", b"<b8", 1))
    done = tnio.run("info", "a.npz")
    assert b"1 object" in done.stdout and b"skipped: member a.npy" in done.stderr
    assert "checksum" in tnio.refuses("verify", "a.npz")


def test_blocks_without_their_header_need_the_format_named(tnio):
    np.savez("a.npz", b0=ARRAY, b1=ARRAY)
    assert "header.npy" in tnio.refuses("info", "a.npz")
    assert "2 tensors" in tnio("verify", "a.npz", "-i", "format=npz")


def shaped(shape, descr="'<f8'"):
    return raw_npy(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", bytes(8))


BAD_ARRAYS = {
    "structured array": npy(np.zeros(2, "f8,i4")),
    "claim 8000000000000 bytes": shaped((10**12,)),
    "claim 0 bytes": shaped((0,)),
    "overflows": shaped((1 << 40, 1 << 40)),
    "no valid shape": shaped((-1,)),
    "max_rank": shaped((1,) * 100),
    "valid shape": shaped((1,) * 1000),
    "no valid descr": shaped((), "''"),
    "descr, fortran_order and shape": raw_npy("{'shape': ()}"),
    "unknown key": raw_npy("{'strides': ()}"),
    "version 4.0": b"\x93NUMPY\4\0" + bytes(100),
    "claims 4294967295 bytes": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "truncated": npy(ARRAY)[:50],
}


def test_object_arrays_are_left_to_python(tnio):
    Path("a.npy").write_bytes(npy(np.array([{}], object)))
    assert "object array" in tnio.refuses("info", "a.npy")
    write_zip("a.npz", {"a.npy": Path("a.npy").read_bytes()})
    assert "Python package" in tnio.refuses("info", "a.npz")


@pytest.mark.parametrize("message", BAD_ARRAYS)
def test_bad_arrays(tnio, message):
    Path("a.npy").write_bytes(BAD_ARRAYS[message])
    assert message in tnio.refuses("info", "a.npy", capped=True)
    refusal = tnio.refuses("info", write_zip("a.npz", {"a.npy": BAD_ARRAYS[message]}), capped=True)
    assert message in refusal and "member a.npy" in refusal


LIES = [
    ({"flags": 1}, "encrypted"),
    ({"method": zipfile.ZIP_BZIP2}, "method 12"),
    ({"name": b"b.npy"}, "two members named b.npy"),
    ({"name": b"a\0.npy"}, "NUL"),
    ({"size": 400, "packed": 400}, "overlaps b.npy"),
    ({"size": 340, "packed": 340}, "overlaps what follows"),
    ({"offset": 383}, "overlaps"),
    ({"offset": 1}, "no local header"),
    ({"offset": 1 << 63}, "past the archive's data"),
    ({"size": 1 << 40, "packed": 1 << 40}, "past the archive's data"),
    ({"size": 1 << 40}, "stored bytes cannot have"),
    ({"method": 8, "size": 1 << 30}, "deflated bytes cannot have"),
    ({"method": 8, "size": (1 << 64) - 1}, "deflated bytes cannot have"),
    ({"method": 8, "size": 400}, "but it has 272"),
    ({"method": 8, "packed": 100}, "end too early"),
    ({"crc": 1}, "checksum"),
    ({"local": {"name": b"c.npy"}}, "disagree about its name"),
    ({"local": {"method": 8}}, "disagree about its method"),
    ({"local": {"size": 1}}, "disagree about its size"),
    ({"local": {"crc": 1}}, "disagree about its CRC"),
]


@pytest.mark.parametrize(("claims", "message"), LIES)
def test_lying_archives(tnio, claims, message):
    forge("a.npz", [("a.npy", npy(ARRAY), claims), ("b.npy", npy(ARRAY), {})])
    assert message in tnio.refuses("verify", "a.npz", capped=True)


@pytest.mark.parametrize("content", [npy(ARRAY)[:-1], npy(ARRAY) + b"x"], ids=["less", "more"])
def test_a_deflated_member_of_another_length(tnio, content):
    forge("a.npz", [("a.npy", content, {"method": 8, "size": len(npy(ARRAY))})])
    assert "sizes that it claims" in tnio.refuses("verify", "a.npz", capped=True)


def test_the_densest_deflate_is_no_lie(tnio):
    np.savez_compressed("a.npz", np.zeros(1 << 22))
    assert "checksums match" in tnio("verify", "a.npz")
