"""The ZIP and NPY writers, judged by zipfile, NumPy and unzip."""

import io
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import pytest

PATTERN = (np.arange(1 << 20, dtype=np.int64) ** 3 % 1000003 % 61).astype(np.uint8).tobytes()
METHODS = {"stored": zipfile.ZIP_STORED, "deflated": zipfile.ZIP_DEFLATED}
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def run(build):
    def run(lines, method="stored", part_size=1 << 20):
        command = [build / "tests/bin/write_archive", method, str(part_size)]
        return subprocess.run(command, input="\n".join(lines).encode(), capture_output=True)

    return run


@pytest.fixture
def write(run, tmp_path):
    """Write an archive through a pipe, have unzip test it, and return its bytes."""

    def write(*args, **options):
        done = run(*args, **options)
        assert done.returncode == 0, done.stderr
        (tmp_path / "out.zip").write_bytes(done.stdout)
        subprocess.run(["unzip", "-tq", tmp_path / "out.zip"], check=True)
        return done.stdout

    return write


def read_as_a_stream(data):
    """Yield (name, offset, content) from the local records alone, checking what they claim."""
    at = 0
    while data[at : at + 4] == b"PK\3\4":
        flags, method, *claims, name_size, extra_size = struct.unpack_from("<6xHH4xIIIHH", data, at)
        name = data[at + 30 : at + 30 + name_size].decode()
        field = at + 30 + name_size
        start = field + extra_size
        while field < start:
            field += 4 + struct.unpack_from("<H", data, field + 2)[0]
        assert field == start
        if method == zipfile.ZIP_STORED:
            assert not flags & 8
            packed_size = claims[1]
            at = start + packed_size
            content = data[start:at]
        else:
            assert flags & 8 and claims == [0, 0, 0]
            inflater = zlib.decompressobj(-15)
            content = inflater.decompress(data[start:])
            packed_size = len(data) - start - len(inflater.unused_data)
            signature, *claims = struct.unpack_from("<4sIII", inflater.unused_data)
            assert signature == b"PK\7\x08"
            at = start + packed_size + 16
        assert claims == [zlib.crc32(content), packed_size, len(content)]
        yield name, start, content


@each_method
def test_members_read_the_same_from_either_end(write, method):
    sizes = {"empty": 0, "größe": 1, "a/b": 65536, "large": 3_000_001}
    sizes |= {"n" * length: 64 for length in range(1, 70)}
    expected = {name: (PATTERN * 3)[:size] for name, size in sizes.items()}
    data = write([f"{name} {size}" for name, size in sizes.items()], method)
    assert {name: content for name, _, content in read_as_a_stream(data)} == expected
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert archive.namelist() == list(sizes)
        for member in archive.infolist():
            assert archive.read(member) == expected[member.filename]
            assert member.compress_type == METHODS[method]
            assert member.date_time == (1980, 1, 1, 0, 0, 0)
            assert member.external_attr >> 16 == 0o100644


def test_stored_members_are_aligned_from_any_offset(write):
    data = write([f"m{size:03} {size}" for size in range(130)])
    assert [start % 64 for _, start, _ in read_as_a_stream(data)] == [0] * 130


@each_method
def test_the_bytes_do_not_depend_on_the_parts(write, method):
    archives = {write(["a 700000", "b 9"], method, size) for size in (7, 4096, 65537, 1 << 20)}
    assert len(archives) == 1


@each_method
@pytest.mark.parametrize("count", [65534, 65535, 65536])
def test_counts_around_the_16_bit_limit(write, method, count):
    data = write([f"{i} {i % 3}" for i in range(count)], method)
    assert (b"PK\6\6" in data[-100:]) == (count >= 65535)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert len(archive.infolist()) == count
        assert archive.read("65533") == PATTERN[:1]


def test_an_archive_may_be_empty(run):
    assert np.load(io.BytesIO(run([]).stdout)).files == []


@each_method
@pytest.mark.parametrize(
    ("line", "reason"),
    [("n" * 65536 + " 1", b"65535"), (f"big {2**62}", b"big")],
    ids=["name", "size"],
)
def test_what_zip_cannot_hold_is_refused_before_any_write(run, method, line, reason):
    done = run(["first 3000000", line], method)
    assert (done.returncode, done.stdout) == (1, b"")
    assert reason in done.stderr


@each_method
@pytest.mark.parametrize("order", "CF")
def test_numpy_loads_arrays(write, method, order):
    shapes = [(), (0,), (5,), (3, 0, 2), (2, 3, 4), (10, 100), *((1,) * n for n in range(1, 33))]
    arrays = {
        f"{code}_{i}": np.frombuffer(PATTERN, "<" + code, np.prod(shape, dtype=int)).reshape(
            shape, order=order
        )
        for code in ("i1", "f4", "c16")
        for i, shape in enumerate(shapes)
    }
    lines = [
        " ".join(map(str, (f"{name}.npy", array.nbytes, array.dtype.str[1:], order, *array.shape)))
        for name, array in arrays.items()
    ]
    with np.load(io.BytesIO(write(lines, method))) as loaded:
        for name, array in arrays.items():
            np.testing.assert_array_equal(loaded[name], array, strict=True)
            assert (loaded.zip.getinfo(f"{name}.npy").file_size - array.nbytes) % 64 == 0


@pytest.mark.parametrize(("rank", "version"), [(21824, 1), (21825, 2)])
def test_a_long_header_takes_version_2(write, rank, version):
    ((_, _, content),) = read_as_a_stream(write(["a.npy 8 f8 C" + " 1" * rank]))
    stream = io.BytesIO(content)
    assert np.lib.format.read_magic(stream) == (version, 0)
    read_header = getattr(np.lib.format, f"read_array_header_{version}_0")
    assert read_header(stream, max_header_size=1 << 20) == ((1,) * rank, False, np.dtype("<f8"))
    assert stream.tell() % 64 == 0
    assert stream.read() == PATTERN[:8]
