"""A save never takes other data with it."""

import datetime
import gzip
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import tnio

pytestmark = pytest.mark.filterwarnings("ignore::tnio.Note")
EYE = np.eye(2)


def refuses(path, value, lost, **options):
    """The save is refused for `lost` and changes nothing, and `overwrite` lets it through."""
    before, entries = Path(path).read_bytes(), sorted(os.listdir())
    with pytest.raises(tnio.LossyError, match=f"cannot save {path}: .*{lost}.*overwrite"):
        tnio.save(path, value, **options)
    assert (Path(path).read_bytes(), sorted(os.listdir())) == (before, entries)
    tnio.save(path, value, overwrite=True, **options)
    tnio.save(path, value, **options)


@pytest.mark.parametrize("format", ["hdf5", "tenpy", "itensor", "cbor", "npz"])
def test_a_users_hdf5_file(format):
    with h5py.File("u.h5", "w") as file:
        file["sweeps/energy"] = np.arange(3.0)
        file.attrs["model"] = "ising"
    refuses("u.h5", {"psi": EYE}, "/@model, /sweeps;", format=format)


@pytest.mark.parametrize("format", ["hdf5", "tenpy", "itensor"])
@pytest.mark.parametrize("added", ["energy", "notes/energy"])
def test_what_a_user_added_to_our_file(format, added):
    tnio.save("u.h5", {"psi": EYE}, format=format)
    with h5py.File("u.h5", "a") as file:
        file[added] = -4.25
    refuses("u.h5", {"psi": EYE}, "/" + added.split("/")[0], format=format)


@pytest.mark.parametrize("format", ["tenpy", "itensor"])
def test_objects_of_other_libraries_and_what_was_added_inside(format):
    tnio.save("u.h5", {"a/psi": EYE, "a/phi": EYE}, format=format)
    refuses("u.h5", {"a/psi": EYE}, "/a/phi", format=format)
    with h5py.File("u.h5", "a") as file:
        file["a/psi"].attrs["chi"] = 64
    refuses("u.h5", {"a/psi": EYE}, "/a/psi@chi", format=format)


@pytest.mark.parametrize("options", [{}, {"group": "/g"}])
@pytest.mark.parametrize("layout", ["packed", "blocks"])
def test_what_a_user_added_among_native_objects(options, layout):
    home = options.get("group", "") + "/objects"
    for lost in "objects/Sz", "objects/psi@energy":
        tnio.save("u.h5", {"psi": EYE, "data": EYE}, layout=layout, **options)
        with h5py.File("u.h5", "a") as file:
            owner = file[home + "/psi"].attrs if "@" in lost else file[home]
            owner[re.split("[/@]", lost)[-1]] = 1
        refuses("u.h5", {"psi": EYE}, lost, **options)


def test_a_member_of_the_same_name_and_another_sort():
    with h5py.File("u.h5", "w", userblock_size=1 << 22) as file:
        file["psi"] = np.arange(4.0)
    refuses("u.h5", {"psi": EYE}, "/psi", format="tenpy")
    tnio.save("g.h5", {"a": EYE, "b": EYE}, group="/psi")
    refuses("g.h5", {"psi": EYE}, "/psi", format="itensor")


def test_a_users_attribute_with_a_name_like_tenpys():
    with h5py.File("u.h5", "w") as file:
        file.attrs["type"] = "quench"
    refuses("u.h5", EYE, "@type")


@pytest.mark.parametrize("format", ["tenpy", "itensor"])
def test_plain_data_may_change_its_shape(format):
    for value in [{"a": 1}, {"a": 2}], [{"a": 1}], ["x", "y"], [1.0, None], [1.0, 2.0]:
        data = {"v": value if format == "tenpy" else [1.0] * len(value), "empty": {}}
        tnio.save("u.h5", tnio.Document({"psi": EYE}, data), format=format)
    tnio.save("u.h5", tnio.open("u.h5"), format=format)
    assert tnio.open("u.h5").attributes["v"][0] == 1


def test_a_path_that_means_another_file_to_the_helper():
    with h5py.File("u.h5", "w") as file:
        file["mine"] = 1.5
    directory = os.open(".", os.O_RDONLY)
    tnio.save(f"/proc/self/fd/{directory}/u.h5", EYE, group="/g")
    os.close(directory)
    with h5py.File("u.h5") as file:
        assert list(file) == ["g", "mine"]


def test_a_forgotten_group():
    for i in range(8):
        tnio.save("g.h5", EYE, group=f"/sweep{i}")
    refuses("g.h5", tnio.load("g.h5", group="/sweep1"), "/sweep4 and 3 more.*option group")


def test_an_hdf5_file_that_cannot_be_read():
    tnio.save("u.h5", EYE)
    os.truncate("u.h5", 500)
    with pytest.raises(tnio.Error, match="cannot tell what the existing file would lose"):
        tnio.save("u.h5", EYE)
    tnio.save("u.h5", EYE, overwrite=True)


@pytest.mark.parametrize(
    "format", ["cbor", "npz", "hdf5", "ariadnetor", "tenpy", "itensor", "tenet"]
)
def test_ones_own_earlier_output(heisenberg, format):
    long, short = tnio.load(heisenberg), tnio.Chain([np.ones((1, 2, 1))] * 2)
    for chain in long, long, short:
        tnio.save("out", chain, format=format)
    tnio.convert("out", "out", format=format)
    tnio.save("out", tnio.load("out"), format=format)
    assert len(next(iter(tnio.open("out").values()))) == 2
    assert os.listdir() == ["out"]


def test_a_native_document_may_shrink_on_purpose():
    tnio.save("a.h5", {"a": EYE, "b": EYE})
    tnio.save("a.h5", {"a": tnio.load("a.h5")["a"]})
    assert list(tnio.open("a.h5")) == ["/a"]


def test_a_tenet_directory_with_other_files(heisenberg):
    psi = tnio.load(heisenberg)
    tnio.save("psi", psi, format="tenet")
    for name in "notes.txt", "011.npz":
        Path("psi", name).write_text("mine")
    with pytest.raises(tnio.LossyError, match=r"011\.npz, notes\.txt"):
        tnio.save("psi", psi, format="tenet")
    tnio.save("psi", psi, format="tenet", overwrite=True)
    assert len(os.listdir("psi")) == 11


def test_no_option_replaces_any_other_directory(heisenberg):
    Path("home").mkdir()
    Path("home/thesis.tex").write_text("mine")
    with pytest.raises(OSError, match="will not replace"):
        tnio.save("home", tnio.load(heisenberg), format="tenet", overwrite=True)
    assert os.listdir("home") == ["thesis.tex"]


@pytest.mark.parametrize("name", ["a.tnio", "a.npz", "a.h5"])
def test_one_object_over_its_source(name):
    tnio.save(name, {"a": EYE, "b": EYE})
    tnio.save(name, {"x": tnio.load(name, object="a"), "y": tnio.load(name, object="b")})
    through_numpy = 2 * tnio.load(name, object="x").to_dense()
    os.symlink(name, "link")
    refuses("link", {"x": through_numpy}, "/y")


@pytest.mark.parametrize(
    "options, lost",
    [
        ({"object": "a"}, "/b"),
        ({"format": "dense", "object": "a"}, "/b"),
        ({"format": "itensor"}, "cannot hold"),
    ],
)
def test_a_conversion_in_place_drops_nothing(options, lost):
    tnio.save("a", {"a": tnio.Tensor.from_dense(EYE, attributes={"energy": -4.2}), "b": EYE})
    refuses("a", tnio.open("a"), lost, **options)


def test_one_object_over_its_group():
    tnio.save("a.h5", {"a": EYE, "b": EYE}, group="/g")
    a = tnio.load("a.h5", group="/g", object="a")
    tnio.save("a.h5", {"c": EYE}, group="/copy")
    tnio.save("a.h5", a, group="/copy")
    refuses("a.h5", {"a": a}, "/b", group="/g")


def test_skipped_members():
    np.savez("z.npz", a=EYE, title=np.array("text"))
    refuses("z.npz", tnio.load("z.npz"), "title")


def test_a_plain_archive_keeps_its_names():
    np.savez("z.npz", a=EYE, mask=np.array([True, False]))
    refuses("z.npz", tnio.load("z.npz"), "NumPy finds")
    tnio.convert("z.npz", "z.npz", overwrite=True)
    tnio.convert("z.npz", "z.npz")
    assert list(tnio.load("z.npz")) == ["/a", "/mask"]


def test_what_tenpy_saved_beside_a_state(data):
    Path("r.h5").write_bytes(gzip.decompress((data / "tenpy/heisenberg_L10_sz.h5.gz").read_bytes()))
    with h5py.File("r.h5", "a") as file:
        file["measurements"] = np.arange(5000.0)
    refuses("r.h5", tnio.load("r.h5"), "measurements", format="tenpy")


@pytest.mark.parametrize("path", ["/", "/psi"])
def test_attributes_that_were_never_seen(path):
    tnio.save("d.tnio", tnio.Document({path: EYE}, {"energy": -4.2}))
    loaded = tnio.load("d.tnio")
    refuses("d.tnio", loaded if path == "/" else dict(loaded), "attribute energy")


def test_attributes_may_be_changed_on_purpose():
    tnio.save("d.tnio", tnio.Document({"psi": EYE}, {"energy": -4.2, "old": 1}))
    tnio.save("d.tnio", tnio.Document(dict(tnio.load("d.tnio")), {"energy": -4.3}))
    assert tnio.open("d.tnio").attributes == {"energy": -4.3}


def test_a_wildcard_on_the_command_line(command):
    for suffix in ".tnio", ".py":
        first, second = "a" + suffix, "b" + suffix
        tnio.save(first, EYE)
        tnio.save(second, 2 * EYE)
        message = command.refuses("convert", first, second, "--to", "npz")
        assert second in message and "--overwrite" in message
        assert tnio.load(second).to_dense()[0, 0] == 2
        command("convert", first, second, "--to", "npz", "--overwrite")
        command("convert", first, second, "--to", "npz")
        command("convert", first, second, "--to", "dense")


@pytest.mark.parametrize(
    "name, format", [("b.npz", "dense"), ("b.npz", "tenet"), ("b.H5", "tenpy"), ("b", "npz")]
)
def test_suffixes_that_a_format_can_have(command, name, format):
    tnio.save("a.tnio", EYE)
    Path(name).write_text("old")
    command("convert", "a.tnio", name, "--to", format)
    assert Path(name).read_bytes() != b"old"


@pytest.mark.parametrize("path", ["a.tnio", "a.npz", "a.h5"])
def test_loading_and_adding_a_number_keeps_the_other_numbers(path):
    tnio.save(path, {"S": EYE, "E": -7.79, "params": {"U": 4.0}})
    refuses(path, {**tnio.load(path), "gap": 0.3}, "attribute E.*attribute params")


def test_a_tree_that_was_loaded_keeps_each_value_and_its_type():
    tree = {"S": EYE, "E": -7.79, "step": 1, "day": datetime.date(2027, 1, 1)}
    tnio.save("a.tnio", tree)
    refuses("a.tnio", {"S": tnio.load("a.tnio")["S"], "step": 2}, "attribute E")
    tnio.save("b.tnio", tree)
    loaded = tnio.load("b.tnio")
    refuses("b.tnio", {**loaded, **loaded.attributes, "new": 1}, "types of its values")
    tnio.save("c.tnio", tree)
    tnio.save("c.tnio", {"S": tnio.restore("c.tnio")["S"], "day": "today"})
