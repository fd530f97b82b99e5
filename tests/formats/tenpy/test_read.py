"""Files that TeNPy wrote, as they are and with harmless changes."""

import re
import shutil
import subprocess

import cbor2
import h5py
import numpy as np
import pytest

from tests.support.tenpy_files import (
    ARRAY,
    DATA,
    INFINITE,
    OPERATOR,
    STATE,
    assert_close,
    edited,
    expected,
    expected_array,
    full_array,
    replace,
    set_none,
    unpack,
)

NAMES = sorted(path.name.removesuffix(".expect.json") for path in DATA.glob("*.expect.json"))


def place(name):
    return expected(name).get("object", "/")


def describe(tnio, name):
    return tnio.info("in.h5", "--object", place(name))["objects"][0]


def assert_unchanged(tnio, name):
    assert_close(full_array(tnio, "in.h5", place(name)), expected_array(name))


@pytest.mark.parametrize("name", NAMES)
def test_structure_and_numbers(tnio, name):
    unpack(name)
    found, wanted = describe(tnio, name), expected(name)
    for key in wanted.keys() & {"kind", "sites", "boundary", "bond_dims", "scalar", "symmetry"}:
        assert found[key] == wanted[key], key
    if name != INFINITE:
        assert_unchanged(tnio, name)


@pytest.mark.parametrize("name", NAMES)
def test_repacked_with_chunks_and_gzip(tnio, name):
    subprocess.run(["h5repack", "-m", "1", "-f", "GZIP=4", unpack(name), "packed.h5"], check=True)
    filters = set()
    with h5py.File("packed.h5") as file:
        file.visititems(lambda _, node: filters.add(getattr(node, "compression", None)))
    assert "gzip" in filters
    tnio("diff", "in.h5", "packed.h5")


def test_names_and_site_attributes(tnio):
    tnio("convert", unpack("simulation_ising_L6"), "out.tnio", "--object", "/psi")
    found = tnio.info("out.tnio")["objects"][0]
    assert found["kinds"][0]["charge_name"] == "parity_Sz"
    assert found["attributes"]["tenpy"]["unit_cell_width"] == 6
    with open("out.tnio", "rb") as file:
        saved = file.read()
    labels = {"0.5": 1, "up": 1, "-0.5": 0, "down": 0}
    for key, value in [("class", "SpinHalfSite"), ("conserve", "parity"), *labels.items()]:
        assert saved.count(cbor2.dumps(key) + cbor2.dumps(value)) >= 6
    with edited(ARRAY) as array:
        set_none(array["labels"], "2")
    assert re.findall('named "(.*)"', tnio("info", "in.h5")) == ["a", "(b.c)"]


def test_results_become_attributes(tnio):
    with edited("simulation_ising_L6") as psi:
        psi.file.attrs["seed"] = 7
        psi.file["mine/fields"] = [0.5, 1.5]
        psi.file["mine/large"] = np.zeros(5000)
        psi.file["mine/loop"] = psi.file["mine"]
    found = tnio.info("in.h5")
    assert [item["path"] for item in found["objects"]] == [
        "/mine/large",
        "/psi",
        "/resume_data/init_env_data/init_LP",
        "/resume_data/init_env_data/init_RP",
    ]
    attributes = found["attributes"]
    assert attributes["energy"] == pytest.approx(expected("simulation_ising_L6")["energy"])
    assert attributes["@seed"] == 7
    assert attributes["mine"] == {"fields": [0.5, 1.5]}
    parameters = attributes["simulation_parameters"]
    assert parameters["directory"] is None
    assert parameters["post_processing"] == []
    assert isinstance(parameters["connect_measurements"][0], list)
    assert parameters["initial_state_params"]["dtype"] == "float64"
    notes = tnio.run("info", "in.h5").stderr.decode().splitlines()
    assert sum("plain data: /mine/loop" in note for note in notes) == 1


def test_a_large_group_leaves_room_for_later_results(tnio):
    with edited(STATE) as psi:
        for i in range(100):
            psi.file[f"a/{i}"] = np.zeros(1000)
        psi.file["z"] = 3
    assert tnio.info("in.h5")["attributes"]["z"] == 3


EXPONENTS = {"A": (1, 0), "B": (0, 1), "C": (0.5, 0.5), "T": (1, 1)}


@pytest.mark.parametrize(
    "forms, claim",
    [
        ("AAAAAAA", {"form": "left"}),
        ("BBBBBBB", {"form": "right"}),
        ("AAATBBB", {"form": "mixed", "center": 3}),
        ("AAABBBB", {"form": "partial", "left_end": 3, "right_start": 3}),
        ("AAABBAB", {"form": "partial", "left_end": 3, "right_start": 6}),
        ("BAAAAAA", {"form": "unknown"}),
        ("CCCCCCC", {"form": "unknown"}),
    ],
)
def test_claimed_form(tnio, forms, claim):
    with edited(STATE) as psi:
        replace(psi, "canonical_form", [EXPONENTS[form] for form in forms])
    assert describe(tnio, STATE).items() >= claim.items()


def test_a_form_of_none_drops_all_weights(tnio):
    with edited(STATE) as psi:
        set_none(psi["canonical_form"], "2")
    found = describe(tnio, STATE)
    assert (found["form"], found["weighted_bonds"]) == ("unknown", 0)


def test_infinite_chain_with_either_count_of_singular_values(tnio):
    unpack(INFINITE).rename("old.h5")
    with edited(INFINITE) as psi:
        del psi["singular_values/2"]
        psi["singular_values"].attrs["len"] = 2
    assert describe(tnio, INFINITE)["weighted_bonds"] == 2
    tnio("diff", "old.h5", "in.h5")


def test_negative_channels_and_plus_hc(tnio):
    with edited(OPERATOR) as mpo:
        last = mpo["index_identity_right/5"][()] % 2
        replace(mpo["index_identity_right"], "5", last - 2)
        mpo.attrs["explicit_plus_hc"] = True
    matrix = expected_array(OPERATOR).reshape(32, 32)
    assert_close(full_array(tnio, "in.h5", "/H").reshape(32, 32), matrix + matrix.conj().T)


@pytest.mark.parametrize("dtype", [">f8", "c16", "f4", "i2", "u1"])
def test_blocks_of_another_type_that_convert_exactly(tnio, dtype):
    with edited(ARRAY) as array:
        block = array["blocks/0"][()]
        small = np.arange(1, block.size + 1).reshape(block.shape)
        replace(array["blocks"], "0", small.astype(dtype))
    wanted = expected_array(ARRAY)
    for old, new in zip(block.flat, small.flat, strict=True):
        wanted[wanted == old] = new
    assert np.array_equal(full_array(tnio, "in.h5", "/T"), wanted)


def test_an_empty_sector_is_dropped(tnio):
    with edited(ARRAY) as array:
        array.copy("legs/0", array.file, "spare")
        replace(array["legs"], "0", array.file["spare"])
        leg = array["legs/0"]
        replace(leg, "slices", [0, *leg["slices"]])
        replace(leg, "charges", [[9, 1], *leg["charges"]])
        keys = array["block_inds"][()]
        keys[:, 0] += 1
        replace(array, "block_inds", keys)
    assert_unchanged(tnio, ARRAY)


def test_a_users_subclass_is_known_by_its_members(tnio):
    with edited(STATE) as psi:
        psi.attrs["module"], psi.attrs["class"] = "__main__", "MyState"
    assert_unchanged(tnio, STATE)


def test_info_opens_no_block(tnio):
    with edited(ARRAY) as array:
        for name in list(array["blocks"]):
            replace(array["blocks"], name, h5py.ExternalLink("absent.h5", "/x"))
    assert describe(tnio, ARRAY)["num_blocks"] > 0
    assert "external link" in tnio.refuses("verify", "in.h5")


def test_purification_keeps_its_ancilla(tnio):
    tnio("convert", unpack("purification"), "out.tnio")
    tnio("diff", "in.h5", "out.tnio")
    with open("out.tnio", "rb") as file:
        assert cbor2.dumps(["left", "physical", "extra", "right"]) in file.read()
    assert "extra legs   on 3 sites" in tnio("info", "in.h5")


def test_a_state_that_is_no_chain_is_kept_as_its_tensors(tnio):
    paths = [unpack("segment")]
    for name in ["UniformMPS", "MomentumMPS"]:
        with edited(STATE) as psi:
            psi.attrs["class"] = name
        paths.append(shutil.copy("in.h5", f"{name}.h5"))
    for path in paths:
        found = tnio.info(path)["objects"]
        assert {item["kind"] for item in found} == {"tensor"}
        assert any(item["path"].endswith("/tensors/1") for item in found)
        assert "must be chosen" in tnio.refuses("convert", path, "out.npz", "--to", "dense")


def test_what_the_model_cannot_mean_is_refused_by_name(tnio):
    assert 'format "flat"' in tnio.refuses("info", unpack("flat_unloadable"))
    with edited(INFINITE) as psi:
        psi["chinfo/dipole_idcs"] = [0]
    assert "DipolarChargeInfo" in tnio.refuses("info", "in.h5", "--object", "/psi")
    with edited(ARRAY) as array:
        array["dtype"].attrs["name"] = "float128"
    assert "float128" in tnio.refuses("info", "in.h5")


@pytest.mark.parametrize("name", [STATE, OPERATOR, ARRAY])
def test_what_a_user_added_to_an_object_is_named(tnio, name):
    with edited(name) as group:
        group["energy"] = -1.5
        group.attrs["sweeps"] = 7
    done = tnio.run("convert", "in.h5", "out.tnio", "--object", place(name))
    assert done.returncode == 0
    assert f"added inside {place(name)}: energy, @sweeps\n" in done.stderr.decode()


@pytest.mark.parametrize("name", NAMES)
def test_tenpys_own_members_are_no_additions(tnio, name):
    notes = tnio.run("info", unpack(name)).stderr.decode()
    assert "added" not in notes and "pipe" not in notes


@pytest.mark.parametrize("target", ["ariadnetor", "itensor"])
@pytest.mark.parametrize("factor", [1, 1.01])
def test_a_false_form_does_not_reach_a_library_that_trusts_it(tnio, target, factor):
    with edited("heisenberg_L10_sz") as group:
        for block in group["tensors/4/blocks"].values():
            block[...] *= factor
    done = tnio.run("convert", "in.h5", "out", "--to", target)
    assert (b"the isometry" in done.stderr) == (factor != 1 and target == "ariadnetor")
    assert (tnio.run("verify", "--physics", "in.h5").returncode == 0) == (factor == 1)
    tnio("verify", "--physics", "out")
