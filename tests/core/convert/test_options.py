"""The options for charges and the basis, as people type them."""

import gzip

import pytest


@pytest.fixture
def hubbard(tnio, data, tmp_path):
    path = tmp_path / "hubbard.h5"
    path.write_bytes(gzip.decompress((data / "itensor/hubbard_nf_sz_L4.h5.gz").read_bytes()))
    return path


def converted(tnio, source, *options):
    tnio("convert", source, "out.tnio", *(word for option in options for word in ("-o", option)))
    return tnio("info", "out.tnio")


def test_charges_go_by_name_in_any_case_or_by_index(tnio, hubbard):
    by_name = converted(tnio, hubbard, "charges=Sz,Nf")
    assert by_name != converted(tnio, hubbard)
    assert by_name.index("Sz") < by_name.index("Nf")
    assert converted(tnio, hubbard, "charges= sz , NF") == by_name
    assert converted(tnio, hubbard, "charges=1,0") == by_name


def test_charges_are_dropped_and_renamed(tnio, hubbard):
    text = converted(tnio, hubbard, "charges=Nf", "charge_names=particles")
    assert "particles" in text and "Sz" not in text
    assert tnio.info("out.tnio")["objects"][0]["symmetry"] == ["U1"]
    converted(tnio, hubbard, "charges=None")
    assert tnio.info("out.tnio")["objects"][0]["symmetry"] == []


@pytest.mark.parametrize(
    ("option", "status", "cause"),
    [
        ("charges=N", 2, "it has 0 (U1, Nf), 1 (U1, Sz)"),
        ("charges=2", 2, "does not name one charge"),
        ("charges=0,Nf", 2, "listed twice"),
        ("charge_names=N", 2, "one entry for each of the 2 charges"),
        ("charge_scales=1,0", 2, "a scale is 0"),
        ("charge_scales=1,0.5", 2, "a fraction such as -1/2"),
        ("charge_scales=1,1/0", 2, "a fraction such as -1/2"),
        ("charge_scales=1,1/2", 1, "which is not an integer"),
        ("basis=1,0", 2, "each of its 4 states once"),
        ("basis=0,1,2,2", 2, "each of its 4 states once"),
        ("basis=" + ";".join(["0,1,2,3"] * 5), 2, "5 lists for 4 sites"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tnio, hubbard, tmp_path, option, status, cause):
    assert cause in tnio.refuses("convert", hubbard, "out.tnio", "-o", option, status=status)
    assert list(tmp_path.iterdir()) == [hubbard]


def test_other_symmetries_can_only_be_renamed(tnio, data):
    source = data / "tenet/u1su2_c128_rank4.npz"
    assert "spin" in converted(tnio, source, "charge_names=N,spin")
    assert "can only be renamed" in tnio.refuses("convert", source, "x.tnio", "-o", "charges=0")
