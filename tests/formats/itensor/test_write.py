"""Tensors and chains of every library, written for ITensor."""

import json
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.formats.itensor.itensor_files import Index, Writer, allowed_blocks, dense_form, u1
from tests.formats.itensor.itensor_loading import (
    anonymous,
    edited,
    load,
    loads_in_cpp,
    members,
    refusal,
    save,
    source,
)
from tests.support.paths import DATA

OWN = sorted(path.name for path in (DATA / "itensor").glob("*.h5.gz"))
CHAINS = [
    "ariadnetor/dense_c128_single_site.mps",
    "ariadnetor/dense_c64_bothorders_right.mps",
    "ariadnetor/dense_f32_row_left.mps",
    "ariadnetor/nested_u1z2_u1_c64.mps",
    "ariadnetor/u1_c128_row_site_fluxes.mps",
    "ariadnetor/u1_f64_heisenberg_l10.mps",
    "ariadnetor/u1_f64_single_site_flux.mps",
    "ariadnetor/u1z2_f64_bothorders_partial.mps",
    "ariadnetor/z2_f64_odd_mixed.mps",
    "tenet/mps_u1_heisenberg_l7_charge3",
    "tenpy/hubbard_L4_n_form_none.h5.gz",
    "tenpy/hubbard_L5_n_sz_compact.h5.gz",
    "tenpy/ising_L7_parity_mixed_forms.h5.gz",
    "tenpy/tebd_L6_complex_unsorted_norm.h5.gz",
    "tenpy/xyz_L6_nosym_v061.h5.gz",
]
HUBBARD = "tenpy/hubbard_L5_n_sz_compact.h5.gz"
S1, S2, BOND = Index(1, 2, 1, "Site,n=1"), Index(2, 2, 1, "Site,n=2"), Index(3, 2, 1, "Link")


@pytest.mark.parametrize(("name", "native"), list(zip(OWN, cycle(["tnio", "npz", "hdf5"]))))
def test_a_round_trip_keeps_everything(tnio, name, native):
    tnio("convert", source(f"itensor/{name}"), f"via.{native}", "--strict")
    tnio("convert", f"via.{native}", "out.h5", "--to", "itensor", "--strict", "-o", "reader=cpp")
    tnio("diff", "in.h5", "out.h5")
    before, after = members("in.h5"), members("out.h5")
    assert before.keys() == after.keys()
    # C++ saves the unused slots of a QN last, and needs them first.
    assert [key for key in before if before[key] != after[key] and "QN[" not in key] == []
    assert loads_in_cpp("out.h5")


@pytest.mark.parametrize(
    "name",
    ["array_flat_legs", "hubbard_L5_n_sz_compact", "mpo_xxz_L5", "tebd_L6_complex_unsorted_norm"],
)
def test_the_output_for_cpp_is_what_it_saved_but_for_the_order_of_slots(tnio, name):
    save(tnio, source(f"tenpy/{name}.h5.gz"), "reader=cpp")
    resaved = source(f"itensor/resaved/{name}.h5.gz", "theirs.h5")
    (found,) = tnio.info(resaved)["objects"]
    ours, theirs = members("out.h5", found["path"]), members(resaved, found["path"])
    for key, (kind, shape, slots) in ours.items():
        if key.endswith(("/names", "/vals", "/mods")):
            unused = theirs[key[: key.rindex("/")] + "/mods"][2].count(0)
            ours[key] = kind, shape, slots[unused:] + slots[:unused]
    assert ours == theirs


def is_isometry(array, axis):
    matrix = np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])
    tolerance = 1e4 * np.finfo(array.dtype).eps
    return np.allclose(matrix.conj().T @ matrix, np.eye(matrix.shape[1]), rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", CHAINS)
def test_a_state_keeps_its_amplitudes_and_gets_a_true_center(tnio, name):
    save(tnio, source(name), "site_type=none")
    chain = load("out.h5")
    expected = dense_form(tnio, source(name), "-o", "scalar=c128")
    assert_allclose(
        chain.array, expected, atol=1e3 * np.finfo(chain.array.dtype).eps * np.abs(expected).max()
    )
    assert 0 <= chain.llim < chain.rlim - 1 <= len(chain.sites)
    assert all(is_isometry(site.array, -1) for site in chain.sites[: chain.llim])
    assert all(is_isometry(site.array, 0) for site in chain.sites[chain.rlim - 1 :])
    assert not any(site.flux for site in chain.sites[: chain.llim] + chain.sites[chain.rlim - 1 :])
    assert (
        len({index.id for site in chain.sites for index in site.indices}) == expected.ndim * 2 - 1
    )


@pytest.mark.parametrize("center", [0, 2, 4])
def test_the_charge_sits_on_the_center_and_bonds_point_away(tnio, center):
    save(tnio, source(HUBBARD))
    before = load("out.h5")
    with h5py.File("out.h5", "r+") as file:
        file["psi/llim"][()], file["psi/rlim"][()] = center, 6
    save(tnio, anonymous(tnio, "out.h5"), target="moved.h5")
    chain = load("moved.h5")
    assert_array_equal(chain.array, before.array)
    state = np.unravel_index(np.abs(chain.array).argmax(), chain.array.shape)
    total = {"Nf": sum((0, 1, 1, 2)[i] for i in state), "Sz": sum((0, 1, -1, 0)[i] for i in state)}
    total = {name: value for name, value in total.items() if value}
    assert total and (before.llim, before.rlim) == (0, 2)
    assert [site.flux for site in chain.sites] == [total if i == center else {} for i in range(5)]
    arrows = [-1] * center + [1] * (4 - center)
    assert [site.indices[-1].dir for site in chain.sites[:-1]] == arrows
    assert [-site.indices[0].dir for site in chain.sites[1:]] == arrows


def test_a_flux_that_cannot_move_lies_between_the_limits(tnio):
    with Writer("in.h5") as file:
        for number, path in enumerate(file.chain("psi", "MPS", 3, llim=0, rlim=2)):
            index = Index(number + 1, u1((1, 1), (0, 1)))
            file.sparse(path, [index], [(number // 2,)])
            file[f"{path}/storage/data"][0] = 1
    save(tnio, "in.h5")
    assert (load("out.h5").llim, load("out.h5").rlim) == (0, 3)


@pytest.mark.parametrize(("site", "limits"), [(2, (0, 3)), (4, (0, 5)), (1, (0, 2))])
def test_a_false_canonical_form_is_cut_back(tnio, site, limits):
    with h5py.File(source("itensor/xxz_complex_L4.h5.gz"), "r+") as file:
        file[f"psi/MPS[{site}]/storage/data"][0] *= 1.001
    assert save(tnio, "in.h5") == ""
    assert (load("out.h5").llim, load("out.h5").rlim) == limits


def test_a_state_and_an_operator_share_their_site_indices(tnio):
    save(tnio, source("tenpy/mpo_xxz_L5.h5.gz"), target="operator.h5")
    save(tnio, source("tenpy/tebd_L6_complex_unsorted_norm.h5.gz"))
    operator, kets = load("operator.h5", "H"), load("out.h5").physical[:5]
    assert [index.tags for index in kets] == [f"Site,n={n},S=1/2" for n in range(1, 6)]
    assert operator.physical == [index.prime() for index in kets]
    inputs = [site.indices[1 + (i > 0)] for i, site in enumerate(operator.sites)]
    assert inputs == [index.dag() for index in kets]
    assert_allclose(operator.array, np.flip(np.load(DATA / "tenpy/mpo_xxz_L5.expect.npy")))


@pytest.mark.parametrize(
    "name", ["u1z2_f64_rank3", "z2_c64_compressed", "trivial_f32_rank3", "u1_no_blocks"]
)
def test_a_lone_tensor(tnio, name):
    save(tnio, DATA / f"tenet/{name}.npz")
    tensor = load("out.h5", "T")
    assert_array_equal(tensor.array, dense_form(tnio, DATA / f"tenet/{name}.npz"))
    assert len({index.id for index in tensor.indices}) == tensor.array.ndim


def test_two_saves_give_the_same_bytes(tnio):
    save(tnio, source(HUBBARD))
    assert (
        tnio.run("convert", "in.h5", "-", "--to", "itensor").stdout == Path("out.h5").read_bytes()
    )


@pytest.mark.parametrize("dialect", ["julia", "old"])
def test_a_julia_file_becomes_one_that_cpp_reads(tnio, dialect):
    big = Index(2**64 - 1, u1((1, 2), (-1, 3), (1, 1)), tags="αβ,x", plev=2)
    indices = [big, big.prime().dag()]
    with Writer("in.h5", dialect) as file:
        array = file.sparse("a/T", indices, list(allowed_blocks(indices, {}))[::-1], "c8", gap=2)
    save(tnio, "in.h5", "reader=cpp")
    assert loads_in_cpp("out.h5")
    assert load("out.h5", "a/T").indices == indices
    assert_array_equal(load("out.h5", "a/T").array, array)


def test_indices_that_would_collide_get_new_ids(tnio):
    with Writer("in.h5") as file:
        one, two = (replace(S1, tags=f"position{n}") for n in (1, 2))
        file.dense_chain("psi", "MPS", [[one, BOND], [BOND, two]])
    assert "site indices get new ids" in save(tnio, "in.h5", "reader=cpp")
    assert [index.tags for index in load("out.h5").physical] == ["Site,n=1", "Site,n=2"]
    assert load("out.h5").sites[0].indices[1] == BOND


def test_an_index_with_other_sectors_gets_another_id(tnio):
    before = load(source("itensor/xxz_complex_L4.h5.gz")).physical
    save(tnio, "in.h5", "charge_scales=3")
    assert not {index.id for index in before} & {index.id for index in load("out.h5").physical}


def test_five_charges_are_refused_until_one_is_dropped(tnio):
    with Writer("in.h5") as file:
        file.sparse("T", [Index(1, [([(name, 1, 1)], 1) for name in "ABCDE"])], [(0,)])
    assert "5 charges, and ITensor holds 4" in refusal(tnio, "in.h5")
    save(tnio, "in.h5", "charges=A,B,C,D")
    assert loads_in_cpp("out.h5")


@pytest.mark.parametrize("tags", ["a,b,c,d,e", "x" * 17])
def test_tags_that_neither_library_holds(tnio, tags):
    with Writer("in.h5") as file:
        file.dense("T", [replace(S1, tags=tags)])
    assert "limit of 4 tags of 16 characters" in refusal(tnio, "in.h5")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tenet/fz2_f64_rank4.npz", "fermionic"),
        ("tenpy/xxz_infinite_v107.h5.gz", "infinite"),
    ],
)
def test_what_itensor_cannot_mean(tnio, name, cause):
    assert cause in refusal(tnio, source(name))


@pytest.mark.parametrize("precision", [1, 8])
def test_julias_booleans_are_bit_fields(tnio, precision):
    field = h5py.h5t.NATIVE_B8.encode()
    # h5py cannot set the precision of a bit field. It is the last number of the encoded type.
    field = h5py.h5t.decode(field[:12] + bytes([precision]) + field[13:])
    with Writer("in.h5") as file:
        file.dense_chain("psi", "MPS", [[S1, BOND], [BOND, S2]])
        flags = h5py.h5d.create(file.id, b"flags", field, h5py.h5s.create_simple((3,)))
        flags.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([1, 0, 1], "u1"), field)
    assert json.dumps(tnio.info("in.h5")["attributes"]["flags"]) == "[true, false, true]"


def test_plain_data_come_back(tnio):
    values = {"energy": -1.5, "z": 1 - 2j, "steps": 3, "seed": np.uint64(2**64 - 1), "ok": True}
    values |= {"run/grid": np.arange(6.0).reshape(2, 3), "run/me@host": "é", "other/none": []}
    values |= {"run/words": np.array([b"a", b"bcd"]), "other/ids": np.array([1, 2**63], "u8")}
    with Writer("in.h5") as file:
        file.dense_chain("run/psi", "MPS", [[S1, BOND], [BOND, S2]])
        file.update(values)
        file.attrs["title"], file["run"].attrs["sizes"] = "a chain", [4, 8]
        file["energy"].attrs["unit"] = "J"
    tnio("convert", "in.h5", "via.tnio")
    assert save(tnio, "via.tnio") == ""
    tnio("diff", "in.h5", "out.h5")
    with h5py.File("out.h5") as file:
        assert (file["energy"][()], file["z"][()], file["ok"][()]) == (-1.5, 1 - 2j, True)
        assert_array_equal(file["run/grid"], values["run/grid"])
        assert file["energy"].attrs["unit"] == b"J"


@pytest.mark.parametrize(
    "attributes",
    [
        {"x": None},
        {"x": [1, "a"]},
        {"x": [[1], [1, 2]]},
        {"x": [[], [1]]},
        {"x": [-1, 2**63]},
        {"x": [2**63, -1]},
        {"x": [{"a": 1}]},
        {"a/b": 1},
        {".": 1},
        {"@": 1},
        {"@x": "long" * 20000},
        {"x": ["long" * 10000] + [""] * 10000},
        {"T": 1},
        {"T": {"inds": 1}},
    ],
    ids=lambda attributes: json.dumps(attributes)[:30],
)
def test_attributes_without_a_plain_form_are_noted(tnio, attributes):
    with Writer("in.h5") as file:
        array = file.dense("T", [S1])
    name = edited(tnio, "in.h5", lambda root: root.update(attributes=attributes | {"kept": 1}))
    assert f"attributes /{next(iter(attributes))}" in refusal(tnio, name, "--strict")
    save(tnio, name)
    assert_array_equal(load("out.h5", "T").array, array)
    with h5py.File("out.h5") as file:
        assert (list(file), list(file.attrs)) == (["T", "kept"], [])


def test_memory_holds_a_few_sites(tnio):
    """The chain has 80 MB, and the command may map 64 MiB."""
    bonds = [Index(100 + n, 250) for n in range(81)]
    with Writer("in.h5") as file:
        for n, path in enumerate(file.chain("psi", "MPS", 82)):
            indices = [*bonds[max(n - 1, 0) : n], Index(n + 1, 2), *bonds[n : n + 1]]
            file.tensor(path, indices, "Dense{T}", np.full(2 * 250 ** (len(indices) - 1), n + 0.5))
    tnio("convert", "in.h5", "out.h5", "--to", "itensor", capped=True)
    tnio("diff", "in.h5", "out.h5")


def test_a_purification_keeps_its_physical_legs(tnio):
    tnio("convert", source("tenpy/purification.h5.gz"), "out.h5", "--to", "itensor")
    report = json.loads(tnio("overlap", "--json", "in.h5", "out.h5"))
    assert report["fidelity"] == pytest.approx(1)
