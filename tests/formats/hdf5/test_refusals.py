"""Files that were changed, or that point elsewhere."""

import shutil
from pathlib import Path

import h5py
import pytest

from tests.formats.hdf5.hdf5_files import SITE, every_variant, large_arrays, redescribe, replace
from tests.support.paths import STATE

MEMBERS = ["description", *(f"{SITE}/{name}" for name in ("data", "offsets", "keys", "checksums"))]


def external_link(file, name, data):
    file[name] = h5py.ExternalLink("other.h5", name)


def soft_link(file, name, data):
    file["outside"] = h5py.ExternalLink("other.h5", "/")
    file[name] = h5py.SoftLink(f"/outside/{name}")


def external_storage(file, name, data):
    Path("raw").touch()
    file.create_dataset(name, data=data, external=[("raw", 0, data.nbytes)])


def virtual(file, name, data):
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    layout[...] = h5py.VirtualSource("other.h5", name, data.shape)
    file.create_virtual_dataset(name, layout)


def unknown_filter(file, name, data):
    file.create_dataset(name, data=data, compression=32999, allow_unknown_filter=True)


def huge(file, name, data):
    file.create_dataset(name, (2**40,), data.dtype, chunks=(1024,))[0] = 1


def absent(file, name, data):
    pass


@pytest.mark.parametrize("name", MEMBERS)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (external_link, "external link"),
        (soft_link, "external link"),
        (external_storage, "external storage"),
        (virtual, "virtual dataset"),
        (unknown_filter, "filter 32999"),
        (huge, "declares"),
        (absent, "missing"),
    ],
)
def test_a_member_that_is_not_really_there(tnio, name, make, cause):
    tnio("convert", STATE, "a.h5")
    shutil.copy("a.h5", "other.h5")
    with h5py.File("a.h5", "r+") as file:
        data = file[name][()]
        del file[name]
        make(file, name, data)
    message = tnio.refuses("verify", "a.h5")
    assert cause in message and name.split("/")[-1] in message


@every_variant
@pytest.mark.parametrize("index", [0, 10000, -1])
def test_a_changed_number(tnio, variant, index):
    large_arrays()
    tnio("convert", "large.npz", "a.h5", *variant)
    name = "objects/deep/vector/" + ("data" if "layout=packed" in variant else "blocks/0")
    with h5py.File("a.h5", "r+") as file:
        file[name][index] += 1e-9j
    message = tnio.refuses("convert", "a.h5", "b.tnio")
    assert "checksum" in message and name in message


@pytest.mark.parametrize("name", [*MEMBERS, f"{SITE}/shapes"])
def test_a_changed_member(tnio, name):
    tnio("convert", STATE, "a.h5")
    with h5py.File("a.h5", "r+") as file:
        data = file[name][()]
        data.flat[-1] += data.dtype.type(1)
        file[name][...] = data
    cause = "block table" if name.endswith(("keys", "offsets", "shapes")) else "checksum"
    assert cause in tnio.refuses("verify", "a.h5")


@pytest.mark.parametrize(
    ("layout", "name", "change", "cause"),
    [
        ("packed", "data", lambda data: data[:-1], "described"),
        ("packed", "data", lambda data: data.view("i8"), "described type"),
        ("packed", "checksums", lambda data: data[:0], "checksums"),
        ("packed", "keys", lambda data: data.T, "wrong shape"),
        ("blocks", "blocks/3", lambda data: data.ravel(), "described shape"),
    ],
)
def test_a_member_of_another_shape_or_type(tnio, layout, name, change, cause):
    tnio("convert", STATE, "a.h5", "-o", f"layout={layout}")
    with h5py.File("a.h5", "r+") as file:
        replace(file[SITE], name, data=change(file[SITE][name][()]))
    assert cause in tnio.refuses("verify", "a.h5")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda root: root.update(version=2), "newer tnio"),
        (lambda root: root.update(layout="rows"), "packed or blocks"),
        (lambda root: root["objects"][0]["sites"][0].update(blocks=1), "the 1 that it declares"),
        (lambda root: root["objects"][0]["sites"][0].update(bytes=2**50), "could hold"),
        (lambda root: root.update(attributes={"from": "another save"}), "checksum"),
    ],
)
def test_a_forged_description(tnio, change, cause):
    tnio("convert", STATE, "a.h5")
    redescribe("a.h5", change)
    assert cause in tnio.refuses("verify", "a.h5")


def test_a_truncated_file(tnio):
    tnio("convert", STATE, "a.h5")
    whole = Path("a.h5").read_bytes()
    for size in (100, len(whole) // 2, len(whole) - 1):
        Path("a.h5").write_bytes(whole[:size])
        assert "truncated" in tnio.refuses("verify", "a.h5")
