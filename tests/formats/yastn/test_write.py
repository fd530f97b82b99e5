"""Written files have the charges, the order of states and the signs of YASTN's operators."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.formats.directions.readers import read_itensor, read_tenpy
from tests.support.paths import DATA
from tests.support.yastn_files import (
    exported,
    notes_of,
    read_blocks,
    read_chain,
    unpack,
    write_state,
)

OWN = sorted(p.name.removesuffix(".h5.gz") for p in (DATA / "yastn").glob("*.h5.gz"))
ELECTRONS = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]


def write(tnio, name, *options):
    return notes_of(tnio, "convert", unpack(name), "out.h5", "--to", "yastn", *options)


def written():
    """The only chain. YASTN adds chains only if they have these signatures, and no flux."""
    with h5py.File("out.h5") as file:
        (group,) = (group for group in file.values() if "A" in group)
        for site in group["A"].values():
            assert list(site["s"]) == [-1, 1, 1, -1][: len(site["s"])] and not any(site["n"])
        assert not any(any(key[2]) for key in read_blocks(group[f"A/{len(group['A']) - 1}"]))
        array, charges = read_chain(group)
    return array, charges[1].tolist()


def reordered(array, order):
    return array[np.ix_(*[order] * array.ndim)]


@pytest.mark.parametrize("name", OWN)
def test_yastns_own_files_come_back(tnio, name):
    write(tnio, f"yastn/{name}")
    expected = np.load(DATA / "yastn" / f"{name}.expect.npy")
    np.testing.assert_allclose(exported(tnio, "out.h5"), expected, atol=1e-12)
    guesses = [note for note in notes_of(tnio, "verify", "in.h5") if "does not say" in note]
    assert notes_of(tnio, "verify", "out.h5") == [x.replace("in.h5", "out.h5") for x in guesses]
    first = Path("out.h5").read_bytes()
    write(tnio, f"yastn/{name}")
    assert Path("out.h5").read_bytes() == first


@pytest.mark.parametrize("name", ["hubbard_L5_u1xu1xz2", "ising_z2_odd_L8", "dense_spin1_L4"])
def test_members_are_those_that_yastn_wrote(tnio, name):
    write(tnio, f"yastn/{name}")
    with h5py.File("in.h5") as theirs, h5py.File("out.h5") as ours:
        names = [[], []]
        theirs["psi"].visit(names[0].append)
        ours["psi"].visit(names[1].append)
        assert names[0] == names[1]
        for member in names[0]:
            if isinstance(theirs["psi"][member], h5py.Dataset):
                np.testing.assert_array_equal(ours["psi"][member], theirs["psi"][member])


@pytest.mark.parametrize(
    ("name", "config", "charges", "order"),
    [
        (
            "tenpy/hubbard_L5_n_sz_compact",
            "SpinfulFermions(sym='U1xU1xZ2')",
            ELECTRONS,
            [1, 0, 3, 2],
        ),
        ("itensor/hubbard_nf_sz_L4", "SpinfulFermions(sym='U1xU1xZ2')", ELECTRONS, [0, 2, 1, 3]),
        ("tenpy/hubbard_L4_n_form_none", "Fermions(sym='U1')", [[0], [1], [1], [2]], [0, 1, 2, 3]),
        ("tenpy/ising_L7_parity_mixed_forms", "Spin12(sym='Z2')", [[0], [1]], [1, 0]),
        ("itensor/xxz_complex_L4", "Spin12(sym='U1')", [[-1], [1]], [1, 0]),
        ("itensor/mpo_asym_xxz_L4", "Spin12(sym='U1')", [[-1], [1]], [1, 0]),
        ("tenpy/mpo_xxz_L5", "Spin12(sym='U1')", [[-1], [1]], [0, 1]),
    ],
)
def test_sites_get_the_charges_of_yastns_operators(tnio, name, config, charges, order):
    (note,) = write(tnio, name, "--strict")
    assert config in note
    array, found = written()
    assert found == charges
    expected = reordered(np.load(DATA / f"{name}.expect.npy"), order)
    np.testing.assert_allclose(array, expected, atol=1e-12)


def test_states_of_one_charge_are_ordered_by_name(tnio):
    write(tnio, "itensor/hubbard_nf_sz_L4", "-o", "symmetry=Z2")
    array, charges = written()
    assert charges == [[0], [0], [1], [1]]
    np.testing.assert_allclose(array, reordered(read_itensor("in.h5")[0], [0, 3, 1, 2]), atol=1e-12)


@pytest.mark.parametrize("stem", ["hubbard_L5", "mpo_hopping_L3"])
def test_commuting_species_get_their_signs(tnio, stem):
    write(tnio, f"yastn/{stem}_u1xu1xz2", "-o", "symmetry=U1xU1")
    array, expected = written()[0], np.load(DATA / "yastn" / f"{stem}_u1xu1.expect.npy")
    # Two ground states that were found apart may differ by a sign.
    sign = np.sign(np.vdot(array, expected).real) if stem == "hubbard_L5" else 1
    np.testing.assert_allclose(sign * array, expected, atol=1e-6)


@pytest.mark.parametrize("options", [[], ["-o", "symmetry=U1xU1"]])
def test_electrons_come_back_with_their_own_charges(tnio, options):
    write(tnio, "tenpy/hubbard_L5_n_sz_compact", *options)
    assert notes_of(tnio, "convert", "out.h5", "back.h5", "--to", "tenpy") == []
    for found, expected in zip(read_tenpy("back.h5"), read_tenpy("in.h5"), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_symmetry_that_yastns_site_lacks_is_dropped_with_a_note(tnio):
    name = "tenpy/spin1_L4_parity_repeated_v0100"
    assert "Z2 becomes dense" in write(tnio, name)[0]
    array, charges = written()
    assert charges == [[]] * 3
    expected = reordered(np.load(DATA / f"{name}.expect.npy"), [2, 1, 0])
    np.testing.assert_allclose(array, expected, atol=1e-12)
    assert "what kind its sites are" in write(tnio, name, "-o", "site=none")[0]
    assert written()[1] == [[0], [0], [1]]


def test_charges_that_stay_come_with_their_fermionic_flags(tnio):
    notes = write(tnio, "itensor/hubbard_nf_sz_L4", "-o", "site=none")
    assert "make_config(sym='U1xU1', fermionic=(True, False))" in notes[-1]
    assert written()[1] == [[0, 0], [1, -1], [1, 1], [2, 0]]


def test_a_tensor_keeps_its_flux(tnio):
    write(tnio, "yastn/tensor_fused")
    with h5py.File("in.h5") as theirs, h5py.File("out.h5") as ours:
        for member in "n", "s", "ts", "Ds", "matrix":
            np.testing.assert_array_equal(ours["T"][member], theirs["T"][member])


@pytest.mark.parametrize(
    ("name", "option", "cause"),
    [
        ("tenpy/ising_L7_parity_mixed_forms", "symmetry=U1", "Z2 cannot become U1"),
        ("tenpy/ising_L7_parity_mixed_forms", "site=Spin1", "are not those of Spin1"),
        ("yastn/hubbard_L5_u1xu1", "site=SpinfulFermions", "are not those of SpinfulFermions"),
        ("yastn/tensor_fused", "symmetry=Z2", "U1 cannot become Z2"),
        ("tenpy/purification", "site=auto", "neither bonds nor physical"),
    ],
)
def test_refusals(tnio, name, option, cause):
    assert cause in tnio.refuses("convert", unpack(name), "out.h5", "--to", "yastn", "-o", option)
    assert not Path("out.h5").exists()


def test_a_wide_edge_is_refused(tnio):
    with h5py.File("in.h5", "w") as file:
        write_state(file, [{(1, 1, 0): np.ones((2, 1, 1))}])
    assert "outer bonds have dimension 1" in tnio.refuses(
        "convert", "in.h5", "out", "--to", "yastn"
    )


@pytest.mark.parametrize("name", ["ising_z2_odd_L8", "hubbard_L5_u1xu1"])
def test_a_guess_is_neither_recorded_nor_advised(tnio, name):
    tnio("convert", unpack(f"yastn/{name}"), "between.tnio")
    (advice,) = notes_of(tnio, "convert", "between.tnio", "out.h5", "--to", "yastn")
    assert "fermionic=<as in your model>" in advice and "operators" not in advice
    with h5py.File("out.h5") as file:
        assert not file["psi"].attrs


@pytest.mark.parametrize("format", ["tenpy", "itensor"])
def test_the_mark_of_a_guess_is_no_loss(tnio, format):
    options = ["--to", format, "--strict"]
    assert len(notes_of(tnio, "convert", unpack("yastn/tensor_diagonal"), "out.h5", *options)) == 1


@pytest.mark.parametrize("flag", ["-i", "-o"])
def test_what_the_user_says_is_recorded(tnio, flag):
    write(tnio, "yastn/ising_z2_odd_L8", flag, "site=Spin12", flag, "symmetry=Z2")
    assert notes_of(tnio, "verify", "out.h5") == []
