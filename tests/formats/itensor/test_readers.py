"""The default works in Julia, and in C++ it either works or does not load."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.formats.itensor.itensor_files import Index, Writer, description
from tests.formats.itensor.itensor_loading import (
    anonymous,
    load,
    loads_in_cpp,
    members,
    refusal,
    save,
    source,
)
from tests.support.paths import DATA

SPINS = "tenpy/tebd_L6_complex_unsorted_norm.h5.gz"
HUBBARD = "tenpy/hubbard_L5_n_sz_compact.h5.gz"


def slots():
    with h5py.File("out.h5") as file:
        names = file["psi/MPS[1]/inds/index_1/space/QN[1]/names"][()]
    return " ".join(name.decode() or "." for name in names)


def one_site(*names, value=1):
    with Writer("in.h5") as file:
        (path,) = file.chain("psi", "MPS", 1)
        space = [([(name, value, 1) for name in names], 2)]
        file.sparse(path, [Index(1, space, tags="Site")], [(0,)])
    return "in.h5"


@pytest.mark.parametrize(
    ("name", "reader", "names", "loads"),
    [
        (SPINS, "both", "Sz . . .", False),
        (SPINS, "julia", "Sz . . .", False),
        (SPINS, "cpp", ". . . Sz", True),
        (HUBBARD, "both", "Nf Sz . .", False),
        (HUBBARD, "julia", "Nf Sz . .", False),
        (HUBBARD, "cpp", ". . Nf Sz", True),
    ],
)
def test_the_slots_suit_the_reader(tnio, name, reader, names, loads):
    notes = save(tnio, source(name), f"reader={reader}")
    assert (slots(), loads_in_cpp("out.h5")) == (names, loads)
    assert "C++" not in notes and "now called" not in notes


@pytest.mark.parametrize(
    ("names", "stored", "loads"),
    [
        (["x", "Sz"], "Sz x . .", False),
        (["a", "b", "c", "SzParity"], "SzParity a b c", True),
        (["a", "b", "particle n", "particle s"], "a b particle n particle s", False),
        (["a", "b", "σ" * 16, "z"], f"a b z {'σ' * 16}", False),
        (["a", "b", "c", "d,e"], "a b c d,e", False),
        (["", "a", "b", "c"], ". a b c", False),
        ([""], ". . . .", False),
    ],
)
def test_julias_names_survive_a_round_trip(tnio, names, stored, loads):
    tnio("convert", one_site(*names), "via.tnio")
    assert save(tnio, "via.tnio") == ""
    assert (slots(), loads_in_cpp("out.h5")) == (stored, loads)
    tnio("diff", "in.h5", "out.h5")


@pytest.mark.parametrize(
    ("reader", "given", "names", "is_noted"),
    [
        ("cpp", "particle number,particle spin", ["Q2", "particl"], True),
        ("cpp", "σz,", ["Q2", "z"], True),
        ("both", "σz,", ["Q2", "σz"], False),
        ("both", "𝜎z,a name of seventeen", ["a name of sevent", "z"], True),
    ],
)
def test_charge_names_are_made_to_fit(tnio, reader, given, names, is_noted):
    name = anonymous(tnio, one_site("a", "b"))
    notes = save(tnio, name, f"reader={reader}", f"charge_names={given}", "site_type=none")
    assert [name for name, _, _ in load("out.h5").physical[0].space[0][0]] == names
    assert ("is now called" in notes, bool(notes)) == (is_noted, is_noted)


@pytest.mark.parametrize(
    ("given", "reader", "tags", "loads", "is_noted"),
    [
        ("αβγδε", "both", "αβγδε", False, False),
        ("αβγδε", "cpp", "αβγ", True, True),
        ("Site,12", "both", "Site,12", False, False),
        ("Electron,n=1", "both", "Electron,n=1", False, False),
        ("Electron,n=1", "cpp", "Elec,n=1", True, False),
        ("Elec,n=1", "both", "Electron,n=1", False, False),
        ("Fermion,n=1", "both", "Fermion,n=1", True, False),
    ],
)
def test_stored_tags(tnio, given, reader, tags, loads, is_noted):
    index = Index(1, 4, tags=given)
    with Writer("in.h5") as file:
        file.dense("T", [index])
    notes = save(tnio, "in.h5", f"reader={reader}")
    assert load("out.h5", "T").indices == [replace(index, tags=tags)]
    assert loads_in_cpp("out.h5") == loads
    assert ("cut to the 7 bytes" in notes, bool(notes)) == (is_noted, is_noted)


def test_charges_beyond_32_bits(tnio):
    assert "32 bits" in refusal(tnio, one_site(*"abcd", value=2**31), "-o", "reader=cpp")
    assert save(tnio, "in.h5") == ""
    assert not loads_in_cpp("out.h5")
    tnio("diff", "in.h5", "out.h5")


@pytest.mark.parametrize(
    "name", ["random_f32_sz_L6", "random_c64_dense_L6", "tensor_z3_u1_unicode_name"]
)
def test_what_julia_wrote_comes_back(tnio, name):
    tnio("convert", source(f"itensor/julia/{name}.h5.gz"), "via.tnio")
    assert save(tnio, "via.tnio") == ""
    assert description(tnio, "out.h5") == description(tnio, "in.h5")
    tnio("diff", "in.h5", "out.h5")
    before, after = members("in.h5"), members("out.h5")
    assert before.keys() <= after.keys() and not loads_in_cpp("out.h5")
    assert all(before[key][2] == after[key][2] for key in before if key.endswith("@type"))


@pytest.mark.parametrize(
    ("name", "wide"), [("dense_f32_row_left", "f8"), ("nested_u1z2_u1_c64", "c16")]
)
def test_cpp_gets_double_precision(tnio, name, wide):
    name = DATA / f"ariadnetor/{name}.mps"
    save(tnio, name, target="single.h5")
    save(tnio, name, "reader=cpp")
    assert loads_in_cpp("out.h5")
    for single, double in zip(load("single.h5").sites, load("out.h5").sites, strict=True):
        assert (double.array.dtype, single.array.itemsize * 2) == (wide, np.dtype(wide).itemsize)
        assert_array_equal(double.array, single.array)
    assert "no single precision" in refusal(tnio, name, "-o", "reader=cpp", "-o", "scalar=c64")
