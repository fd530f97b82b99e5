"""Documents in groups of a user's own file."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.formats.hdf5.hdf5_files import every_variant, large_arrays, redescribe
from tests.support.paths import STATE


def user_file(**options):
    with h5py.File("run.h5", "w", **options) as file:
        file["results/energy"] = np.arange(1000.0)
        file["results"].attrs["model"] = "Heisenberg"
        file["outside"] = h5py.ExternalLink("other.h5", "/")
        file["detour"] = h5py.SoftLink("/outside")


def save(tnio, source, group, *options):
    tnio("convert", source, "run.h5", "-o", f"group={group}", *options)


def paths(tnio, *options):
    return [item["path"] for item in tnio.info("run.h5", *options)["objects"]]


def vector(name, value):
    np.savez("vector.npz", **{name: np.full(3, value)})
    return "vector.npz"


def picked(tnio, *options):
    tnio("convert", "run.h5", "picked.npz", *options)
    return np.load("picked.npz")["t0/b0"][0]


@every_variant
@pytest.mark.parametrize("habit", [{}, {"libver": "latest"}, {"userblock_size": 1024}])
def test_the_rest_of_the_file_is_kept(tnio, variant, habit):
    user_file(**habit)
    large_arrays()
    for source in (STATE, "large.npz", STATE):
        save(tnio, source, "/results/deep/state", *variant)
        tnio("diff", source, "run.h5")
    with h5py.File("run.h5") as file:
        assert np.array_equal(file["results/energy"], np.arange(1000.0))
        assert file["results"].attrs["model"] == "Heisenberg"
        assert file.get("outside", getlink=True).filename == "other.h5"


def test_replacing_keeps_what_lies_beside_the_document_and_reuses_space(tnio):
    large_arrays()
    save(tnio, "large.npz", "state/")
    size = Path("run.h5").stat().st_size
    with h5py.File("run.h5", "r+") as file:
        file["state/energy"] = -4.25
    for _ in range(5):
        save(tnio, "large.npz", "//state")
    assert Path("run.h5").stat().st_size < 1.2 * size
    with h5py.File("run.h5") as file:
        assert file["state/energy"][()] == -4.25


@pytest.mark.parametrize(
    ("group", "cause"),
    [
        ("/", "not a tnio document"),
        ("/results", "not a tnio document"),
        ("/results/energy", "not a group"),
        ("/results/energy/state", "not a group"),
        ("/outside/state", "external link"),
        ("/detour/state", "external link"),
        ("/state/objects", "inside the tnio document at /state"),
    ],
)
def test_nothing_else_is_replaced(tnio, group, cause):
    user_file()
    h5py.File("other.h5", "w").close()
    save(tnio, STATE, "/state")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in tnio.refuses("convert", STATE, "run.h5", "-o", f"group={group}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("group", ["", "/a/../b", "./a", "a\nb"])
def test_a_bad_path_is_refused(tnio, group):
    done = tnio.run("convert", STATE, "run.h5", "-o", f"group={group}")
    assert done.returncode > 0 and b"takes a path" in done.stderr
    assert not list(Path().iterdir())


def test_a_target_that_is_not_hdf5_stays(tnio):
    Path("run.h5").write_text("notes")
    assert "as HDF5" in tnio.refuses("convert", STATE, "run.h5", "-o", "group=/a")
    assert Path("run.h5").read_text() == "notes"


def test_one_document_keeps_its_paths(tnio):
    save(tnio, vector("v", 1.0), "/a/b")
    assert paths(tnio) == ["/v"]
    assert picked(tnio, "--object", "/v") == picked(tnio, "--object", "/a/b/v") == 1
    assert "no group /a/c/d" in tnio.refuses("info", "run.h5", "-i", "group=/a/c/d")
    assert "not a tnio document" in tnio.refuses("info", "run.h5", "-i", "group=/a")


def test_several_documents_have_full_paths(tnio):
    save(tnio, vector("v", 1.0), "/a")
    save(tnio, vector("v", 2.0), "/b/c")
    save(tnio, STATE, "/psi")
    assert paths(tnio) == ["/a/v", "/b/c/v", "/psi"]
    assert paths(tnio, "--object", "/psi") == ["/psi"]
    assert paths(tnio, "-i", "group=/b/c") == ["/v"]
    assert picked(tnio, "--object", "/b/c/v") == 2
    assert "/b/c/v" in tnio.refuses("info", "run.h5", "--object", "/v")


def test_a_listed_path_wins_over_another_reading_of_it(tnio):
    np.savez("two.npz", **{"v": np.ones(1), "a/v": np.zeros(1)})
    save(tnio, "two.npz", "/a")
    assert picked(tnio, "--object", "/a/v") == 0
    save(tnio, STATE, "/psi")
    assert picked(tnio, "--object", "/a/v") == 1


def test_attributes_of_several_documents_are_kept_by_group(tnio):
    np.savez("empty.npz")
    tnio("convert", "empty.npz", "empty.h5")
    redescribe("empty.h5", lambda root: root.update(attributes={"sweeps": 3}))
    save(tnio, "empty.h5", "/a")
    assert tnio.info("run.h5")["attributes"] == {"sweeps": 3}
    save(tnio, STATE, "/psi")
    assert tnio.info("run.h5")["attributes"] == {"/a": {"sweeps": 3}}


def test_converting_in_place_cannot_destroy_the_rest(tnio):
    user_file()
    save(tnio, STATE, "/state")
    before = Path("run.h5").read_bytes()
    assert "would be lost" in tnio.refuses("convert", "run.h5", "./run.h5", "-o", "compress=true")
    assert Path("run.h5").read_bytes() == before
    save(tnio, "run.h5", "/copy", "-i", "group=/state")
    assert paths(tnio) == ["/copy", "/state"]
    np.savez("two.npz", a=np.ones(2), b=np.ones(3))
    assert "would be lost: /b" in tnio.refuses("convert", "two.npz", "two.npz", "--object", "a")


def test_a_soft_link_cannot_lead_into_a_document(tnio):
    save(tnio, STATE, "/x")
    with h5py.File("run.h5", "r+") as file:
        file["in"] = h5py.SoftLink("/x/objects")
    assert "soft link" in tnio.refuses("convert", STATE, "run.h5", "-o", "group=/in/z")


def test_members_added_to_a_document_are_noted(tnio):
    tnio("convert", STATE, "run.h5")
    with h5py.File("run.h5", "r+") as file:
        file["energy"] = -4.25
    assert '"energy"' in tnio.refuses("convert", "run.h5", "out.tnio", "--strict")


def test_a_file_with_short_addresses_is_refused(tnio):
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_sizes(2, 2)
    h5py.h5f.create(b"run.h5", fcpl=creation).close()
    assert "addresses" in tnio.refuses("convert", STATE, "run.h5", "-o", "group=/x")


@pytest.mark.parametrize("group", ["/x", "/x/deep"])
def test_a_group_in_a_tenpy_dictionary_is_marked_to_be_ignored(tnio, group):
    with h5py.File("run.h5", "w") as file:
        file.attrs["type"] = "simple_dict"
    save(tnio, STATE, group)
    tnio("diff", STATE, "run.h5")
    with h5py.File("run.h5") as file:
        assert file["x"].attrs["type"] == b"ignore"
