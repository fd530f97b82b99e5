"""What the writer puts into a file. tests/interop has TeNPy itself load such files."""

import gzip
from pathlib import Path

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
    full_array,
    replace,
    set_none,
    unpack,
)

HUBBARD = "hubbard_L5_n_sz_compact"


def foreign(name):
    path = DATA.parent / name
    if path.suffix != ".h5":
        return path
    Path("foreign.h5").write_bytes(gzip.decompress(Path(f"{path}.gz").read_bytes()))
    return "foreign.h5"


def write(tnio, source, *options):
    """Gives the notes."""
    done = tnio.run("convert", source, "out.h5", "--to", "tenpy", *options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


def place(tnio, path="out.h5"):
    return tnio.info(path)["objects"][0]["path"]


def texts(group):
    return [group[str(i)].asstr()[()] for i in range(group.attrs["len"])]


@pytest.mark.parametrize(
    "name",
    [
        ARRAY,
        STATE,
        OPERATOR,
        HUBBARD,
        "purification",
        "simulation_ising_L6",
        "tebd_L6_complex_unsorted_norm",
    ],
)
def test_own_files_come_back_unchanged(tnio, name):
    tnio("convert", unpack(name), "between.tnio")
    assert write(tnio, "between.tnio", "--strict") == ""
    tnio("diff", "between.tnio", "out.h5")
    piped = tnio.run("convert", "between.tnio", "-", "--to", "tenpy").stdout
    assert piped == Path("out.h5").read_bytes()


def test_old_infinite_file_is_written_as_new_ones_are(tnio):
    write(tnio, unpack(INFINITE), "--strict")
    with h5py.File("in.h5") as old, h5py.File("out.h5") as new:
        assert new["psi/unit_cell_width"][()] == 2
        assert new["psi/singular_values"].attrs["len"] == 2
        for bond in ["psi/singular_values/0", "psi/singular_values/1"]:
            assert np.array_equal(new[bond], old[bond])


def test_foreign_state_gets_true_singular_values_and_tenpys_basis(tnio):
    source = foreign("itensor/hubbard_nf_sz_L4.h5")
    assert write(tnio, source, "--strict") == ""
    order = [2, 0, 3, 1]
    wanted = full_array(tnio, source, place(tnio, source))[np.ix_(*[order] * 4)]
    assert_close(full_array(tnio, "out.h5", place(tnio)), wanted)
    with h5py.File("out.h5") as file:
        psi = file[place(tnio)]
        assert psi["canonical_form"][:].tolist() == [[0, 1]] * 4
        values = np.sort(psi["singular_values/2"])[::-1] * psi.attrs["norm"]
        spectrum = np.linalg.svd(wanted.reshape(16, 16), compute_uv=False)
        np.testing.assert_allclose(values, spectrum[: len(values)], atol=1e-12)
        site = psi["sites/0"]
        assert site == psi["sites/3"] and site["leg"] == psi["tensors/2/legs/1"]
        assert site["leg/charges"][:].tolist() == [[1, -1], [0, 0], [2, 0], [1, 1]]
        assert site["JW_exponent"][:].tolist() == [1, 0, 0, 1]
        assert site.attrs["class"] == "SpinHalfFermionSite"
        assert texts(psi["chinfo/names"]) == ["", ""]


def test_options_name_the_charges_and_choose_the_site(tnio):
    source = foreign("itensor/hubbard_nf_sz_L4.h5")
    assert "left empty" not in write(tnio, source, "-o", "charge_names=N,2*Sz", "-o", "site=Site")
    with h5py.File("out.h5") as file:
        psi = file[place(tnio)]
        assert texts(psi["chinfo/names"]) == ["N", "2*Sz"]
        assert texts(psi["sites/0/opnames"]) == ["Id", "JW"]
        assert psi["sites/0/charge_to_JW_parity"][:].tolist() == [1, 0]


def test_sites_follow_a_basis_of_the_users(tnio):
    write(tnio, foreign("tenet/mps_u1_heisenberg_l10"), "-o", "basis=1,0")
    with h5py.File("out.h5") as file:
        site = file["psi/sites/0"]
        assert site["leg/charges"][:].tolist() == [[1], [-1]] and not site["leg"].attrs["sorted"]
        assert site["state_labels/up"][()] == 0


def test_an_order_that_the_charges_leave_open_is_noted(tnio):
    tnio("convert", unpack(HUBBARD), "n", "--to", "tenet", "-o", "charges=N")
    assert "stored order" in write(tnio, "n", "-o", "site=SpinHalfFermionSite")


def test_site_is_not_guessed_without_charges(tnio):
    assert "the option site" in write(tnio, foreign("ariadnetor/dense_f64_col_unknown.mps"))
    with h5py.File("out.h5") as file:
        assert file[place(tnio)]["sites/0"].attrs["class"] == "Site"


@pytest.mark.parametrize("name", [HUBBARD, STATE])
def test_sites_say_which_charges_count_fermions(tnio, name):
    tnio("convert", unpack(name), "out.npz")
    assert (b'"counts_fermions"' in Path("out.npz").read_bytes()) == (name == HUBBARD)


def test_foreign_operator_gets_edges_and_their_channels(tnio):
    source = foreign("itensor/mpo_asym_xxz_L4.h5")
    write(tnio, source)
    wanted = np.flip(full_array(tnio, source, place(tnio, source)))
    assert_close(full_array(tnio, "out.h5", place(tnio)), wanted)
    with h5py.File("out.h5") as file:
        operator = file[place(tnio)]
        assert operator["index_identity_left/0"][()] == operator["index_identity_right/4"][()] == 0
        assert operator["index_identity_left/1"].attrs["type"] == "None"


def test_plain_data_is_kept_beside_objects_at_any_depth(tnio):
    with h5py.File(unpack(STATE), "r+") as file:
        run = file.create_group("run")
        file.move(expected(STATE)["object"], "run/psi")
        run["table"], run["phases"], run["done"] = [[1, 2], [3, 4]], [1j, 2.0], True
        run["größe"], run["large"] = "ü", np.uint64(2**63)
        run["large"].attrs["type"] = "int"
    write(tnio, "in.h5", "--strict")
    tnio("diff", "in.h5", "out.h5")
    with h5py.File("out.h5") as file:
        assert file["run"].attrs["type"] == "simple_dict"
        assert file["run/table"].shape == (2, 2) and file["run/phases"].dtype == complex


def test_labels_are_distinct(tnio):
    with edited(ARRAY) as array:
        replace(array["labels"], "1", array["labels/0"])
    assert "names of legs" in write(tnio, "in.h5")
    with h5py.File("out.h5") as file:
        assert file[place(tnio)]["labels/1"].attrs["type"] == "None"


def test_site_that_does_not_fit_its_leg_becomes_plain(tnio):
    with edited(STATE) as psi:
        replace(psi["sites/0"], "perm", [0, 1, 2])
    assert "become plain ones" in write(tnio, "in.h5")
    with h5py.File("out.h5") as file:
        assert file[place(tnio)]["sites/0/perm"][:].tolist() == [0, 1]


def assert_refused(tnio, source, cause, *options):
    Path("out.h5").write_text("old")
    assert cause in tnio.refuses("convert", source, "out.h5", "--to", "tenpy", *options)
    assert Path("out.h5").read_text() == "old"


@pytest.mark.parametrize(
    "name, cause, options",
    [
        ("tenet/fz2_f64_rank4.npz", "fermionic", []),
        ("ariadnetor/dense_f64_nonfinite.mps", "not finite", []),
        ("itensor/xxz_complex_L4.h5", "no SpinHalfHoleSite has", ["-o", "site=SpinHalfHoleSite"]),
        ("itensor/xxz_complex_L4.h5", "column-major", ["-o", "order=column"]),
    ],
)
def test_refusals(tnio, name, cause, options):
    assert_refused(tnio, foreign(name), cause, *options)


def test_wide_edge_needs_a_channel(tnio):
    with edited(OPERATOR) as operator:
        set_none(operator["index_identity_left"], "0")
    assert_refused(tnio, "in.h5", "no channel is marked")


def test_infinite_state_needs_singular_values(tnio):
    with edited(INFINITE) as psi:
        del psi["canonical_form"]
        forms = psi.create_group("canonical_form")
        forms.attrs.update(type="list", len=2)
        for site in "01":
            forms[site] = "None"
            forms[site].attrs["type"] = "None"
    assert_refused(tnio, "in.h5", "only for a finite chain")


def test_missing_channels_are_told(tnio):
    notes = write(tnio, foreign("itensor/mpo_asym_xxz_L4.h5"))
    assert "make_U" in notes
    assert write(tnio, unpack(OPERATOR)) == ""
