"""Files that YASTN wrote give their states, and what they do not say is guessed in the open."""

import json
import re

import h5py
import numpy as np
import pytest

from tests.support.paths import DATA
from tests.support.yastn_files import exported, notes_of, unpack, write_state, write_tensor

NAMES = sorted(p.name.removesuffix(".h5.gz") for p in (DATA / "yastn").glob("*.h5.gz"))
ONE = np.ones((1, 1, 1))


def expected(name):
    return np.load(DATA / "yastn" / f"{name}.expect.npy")


def bases(tnio, path):
    """The kind and the states of each site, or None."""
    found = [leg.get("basis") for leg in tnio.info(path)["objects"][0]["physical"]]
    return [basis and (basis["kind"], *basis["states"]) for basis in found]


def fermion_flags(tnio, *args):
    return [kind["counts_fermions"] for kind in tnio.info(*args)["objects"][0]["kinds"]]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_gives_its_array(tnio, name):
    answers = json.loads((DATA / "yastn" / f"{name}.expect.json").read_text())
    path = unpack(f"yastn/{name}")
    found = tnio.info(path)["objects"][0]
    for key in {"kind", "sites", "symmetry", "bond_dims", "num_blocks", "scalar"} & answers.keys():
        assert found[key] == answers[key], key
    np.testing.assert_allclose(exported(tnio, path), expected(name), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "basis", "flags"),
    [
        ("polarised_L5_factor", ("spin", "down", "up"), [False]),
        ("ising_z2_odd_L8", ("qubit", "0", "1"), [False]),
        ("dense_spin1_L4", ("spin", "+1", "0", "-1"), []),
        ("hubbard_L5_u1xu1xz2", ("electron", "empty", "down", "up", "full"), [False, False, True]),
        ("hubbard_L5_u1xu1", None, [False, False]),
    ],
)
def test_sites_are_known_by_their_charges(tnio, name, basis, flags):
    path = unpack(f"yastn/{name}")
    assert len(notes_of(tnio, "convert", path, "out.tnio", "--strict")) == 1
    assert set(bases(tnio, "out.tnio")) == {basis}
    assert fermion_flags(tnio, "out.tnio") == flags


def test_the_note_names_the_other_reading_and_options_silence_it(tnio):
    path = unpack("yastn/ising_z2_odd_L8")
    assert "site=SpinlessFermions" in notes_of(tnio, "verify", path)[0]
    options = ["-i", "symmetry=Z2", "-i", "site=SpinlessFermions"]
    assert notes_of(tnio, "convert", path, "out.tnio", *options) == []
    assert set(bases(tnio, "out.tnio")) == {("fermion", "empty", "full")}
    assert fermion_flags(tnio, "out.tnio") == [True]


def test_small_charges_fit_several_symmetries(tnio):
    with h5py.File("in.h5", "w") as file:
        write_state(file, [{(1, 0, 1): ONE, (1, 1, 0): ONE}, {(0, 0, 0): ONE, (1, 1, 0): ONE}])
    (note,) = notes_of(tnio, "verify", "in.h5")
    assert "taken to be U1 (it also fits Z2 and Z3; the input option symmetry" in note
    assert tnio.info("in.h5", "-i", "symmetry=z2")["objects"][0]["symmetry"] == ["Z2"]
    assert tnio.info("in.h5", "-i", "site=Spin12")["objects"][0]["symmetry"] == ["Z2"]


@pytest.mark.parametrize("spelling", ["U1xU1xZ2", "U1 x U1 x Z2", "U(1)xU(1)xZ2", "(u1 x u1) x z2"])
def test_both_libraries_names_of_a_symmetry(tnio, spelling):
    found = tnio.info(unpack("yastn/hubbard_L5_u1xu1xz2"), "-i", f"symmetry={spelling}")
    assert found["objects"][0]["symmetry"] == ["U1", "U1", "Z2"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("symmetry=U1", "do not obey the symmetry U1; they fit Z2"),
        ("symmetry=dense", "do not obey the symmetry dense"),
        ("symmetry=SU2", "a product of U1 and ZN"),
        ("site=Spin1", "not those of Spin1 with Z2"),
    ],
)
def test_a_wrong_option_is_refused(tnio, option, cause):
    done = tnio.run("info", unpack("yastn/ising_z2_odd_L8"), "-i", option)
    assert done.returncode != 0 and cause in done.stderr.decode()


def test_a_symmetry_of_the_users_own(tnio):
    with h5py.File("in.h5", "w") as file:
        write_tensor(file, (1, 1), (0,), {(1, 3): ONE[0], (2, 2): ONE[0]})
    assert tnio.info("in.h5")["objects"][0]["symmetry"] == ["Z4"]


@pytest.mark.parametrize("stem", ["hubbard_L5", "mpo_hopping_L3"])
def test_commuting_species_become_ordinary_fermions_only_on_request(tnio, stem):
    path, ordinary = unpack(f"yastn/{stem}_u1xu1"), expected(f"{stem}_u1xu1xz2")
    assert "site=SpinfulFermions" in notes_of(tnio, "verify", path)[0]

    def likeness(array):
        return abs(np.vdot(array, ordinary)) / np.vdot(ordinary, ordinary)

    assert likeness(exported(tnio, path)) < 0.99
    assert likeness(exported(tnio, path, "-i", "site=SpinfulFermions")) == pytest.approx(1)
    assert fermion_flags(tnio, path, "-i", "site=SpinfulFermions") == [True, False]


def test_usual_charges_are_the_number_and_twice_the_spin(tnio):
    path = unpack("yastn/hubbard_L5_u1xu1xz2")
    assert tnio.info(path)["objects"][0]["total_charge"] == "(3, 2, 1)"
    assert tnio.info(path, "-i", "site_charges=usual")["objects"][0]["total_charge"] == "(5, 1)"
    found = exported(tnio, path, "-i", "site_charges=usual")
    np.testing.assert_allclose(found, expected("hubbard_L5_u1xu1xz2"), atol=1e-12)


@pytest.mark.parametrize("site", ["Spin12", "uniform"])
def test_a_product_state_is_widened_on_request(tnio, site):
    path = unpack("yastn/product_L5")
    assert "site=Spin12" in notes_of(tnio, "verify", path)[0]
    with h5py.File(path) as file:
        ups = [int(file[f"psi/A/{i}/ts"][0, 1] > 0) for i in range(5)]
    wide = np.zeros((2,) * 5)
    wide[tuple(ups)] = 1
    np.testing.assert_array_equal(exported(tnio, path, "-i", f"site={site}"), wide)


def test_the_note_on_a_product_state_names_every_site_that_fits(tnio):
    with h5py.File("in.h5", "w") as file:
        write_state(file, [{key: ONE} for key in [(3, 1, 2), (2, 0, 2), (2, 1, 1), (1, 1, 0)]])
    assert "site=Spin1 or site=SpinlessFermions adds" in notes_of(tnio, "verify", "in.h5")[0]


def test_a_site_with_all_its_states_widens_the_others(tnio):
    sites = [{(1, 1, 0): ONE}, {(0, -1, 1): 2 * ONE, (0, 1, -1): 3 * ONE}]
    with h5py.File("in.h5", "w") as file:
        write_state(file, [*sites, {(-1, -1, 0): ONE, (1, 1, 0): ONE}])
    assert exported(tnio, "in.h5").tolist() == [[[0, 0], [0, 0]], [[0, 2], [3, 0]]]


def test_spins_of_two_sizes_are_not_taken_for_one(tnio):
    first = {(0, -1, 1): ONE, (0, 0, 0): ONE, (0, 1, -1): ONE}
    with h5py.File("in.h5", "w") as file:
        write_state(file, [first, {(-1, -1, 0): ONE, (1, 1, 0): ONE}])
    assert exported(tnio, "in.h5").tolist() == [[0, 1], [0, 0], [1, 0]]


def test_histories_as_the_first_release_spells_them_with_numpy_2(tnio):
    with h5py.File(unpack("yastn/mpo_unequal_fused_L3"), "r+") as file:
        for site in file["H/A"].values():
            (name,) = site["hfs"]
            site["hfs"].move(name, re.sub(r"-?\d+", r"np.int64(\g<0>)", f"[{name[1:-1]}]"))
    np.testing.assert_allclose(
        exported(tnio, "in.h5"), expected("mpo_unequal_fused_L3"), atol=1e-12
    )


def test_fused_legs_of_a_tensor_are_a_loss(tnio):
    path = unpack("yastn/tensor_fused")
    assert "cannot be unfused" in tnio.refuses("convert", path, "out.tnio", "--strict")


def test_results_beside_the_objects_and_members_that_are_optional(tnio):
    with h5py.File(unpack("yastn/ising_z2_odd_L8"), "r+") as file:
        file.move("psi", "runs/1/psi")
        del file["runs/1/psi/N"], file["runs/1/psi/factor"]
        file["runs/1/energy"], file["sz"] = -8.5, np.arange(5000.0)
        file["runs"].attrs["model"] = "Ising"
    tnio("convert", "in.h5", "out.h5", "--to", "yastn", "--strict")
    with h5py.File("out.h5") as file:
        assert file["runs/1/energy"][()] == -8.5 and file["sz"][-1] == 4999
        assert file["runs"].attrs["model"] == b"Ising"
    np.testing.assert_allclose(exported(tnio, "in.h5"), expected("ising_z2_odd_L8"), atol=1e-12)


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"dtype": ">f8"}, {"dtype": "c8"}])
def test_numbers_in_any_storage(tnio, options):
    block = np.arange(6.0).reshape(2, 3).astype(options.get("dtype"))
    with h5py.File("in.h5", "w") as file:
        write_tensor(file.create_group("T"), (1, -1), (), {(): block}, **options)
    np.testing.assert_array_equal(exported(tnio, "in.h5"), block)


def test_commuting_species_are_no_electrons_of_itensor(tnio):
    command = "convert", unpack("yastn/hubbard_L5_u1xu1"), "out.h5", "--to", "itensor"
    assert "fermion signs are known" in tnio.refuses(*command, "-o", "site_type=Electron")
    tnio(*command, "-o", "site_type=Electron", "-i", "site=SpinfulFermions")


def test_product_states_are_not_matched_in_stored_order(tnio):
    with h5py.File(unpack("yastn/product_L5")) as source, h5py.File("flipped.h5", "w") as file:
        source.copy("psi", file)
        for site in file["psi/A"].values():
            site["ts"][...] = -site["ts"][()]
    assert "option site" in tnio.refuses("overlap", "in.h5", "flipped.h5")
    report = json.loads(tnio("overlap", "--json", "in.h5", "flipped.h5", "-i", "site=Spin12"))
    assert report["fidelity"] == 0
