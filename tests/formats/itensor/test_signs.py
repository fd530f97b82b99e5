"""Julia's automatic fermion signs, against files that Julia wrote in each mode."""

import itertools

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.formats.itensor.itensor_files import Index, Writer, allowed_blocks, dense_form
from tests.formats.itensor.itensor_loading import (
    anonymous,
    load,
    loads_in_cpp,
    refusal,
    save,
    source,
)
from tests.support.paths import DATA

AUTOMATIC = ["-i", "fermion_signs=automatic"]
NOTE = "fermion_signs=automatic"
MODE = [([("Nf", n, -1)], 1) for n in (0, 1)]


def hubbard(mode):
    """A complex chain with second-neighbour hopping, and its ground state for three electrons."""
    return source(f"itensor/julia/hubbard_L3_{mode}.h5.gz", f"{mode}.h5")


def converted(tnio, name):
    tnio("convert", name, "plain.tnio", *AUTOMATIC)
    return "plain.tnio"


def notes(tnio, *words):
    done = tnio.run("convert", *words, "read.tnio")
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


def test_a_spinless_state_gets_its_jordan_wigner_amplitudes(tnio):
    name = source("itensor/julia/fermion_automatic_L6.h5.gz")
    expected = np.load(DATA / "itensor/julia/fermion_automatic_L6.jordan_wigner.npy")
    assert_allclose(dense_form(tnio, name, *AUTOMATIC), expected, atol=1e-13)
    assert abs(np.vdot(dense_form(tnio, name), expected)) < 0.9


@pytest.mark.parametrize("isolate", ["true", "false"])
def test_the_two_modes_give_one_operator_and_one_state(tnio, isolate):
    def read(mode, path):
        options = ["-i", f"fermion_signs={mode}", "-i", f"isolate={isolate}", "--object", path]
        return dense_form(tnio, hubbard(mode), *options)

    assert_allclose(read("automatic", "H"), read("plain", "H"), atol=1e-12)
    assert abs(np.vdot(read("automatic", "psi"), read("plain", "psi"))) == pytest.approx(1)
    tnio("convert", "automatic.h5", "psi.tnio", "--object", "psi", *AUTOMATIC)
    assert tnio.info("psi.tnio")["objects"][0]["form"] == "mixed"
    tnio("verify", "--physics", "psi.tnio")


def test_an_odd_operator_acts_as_it_does_in_julia(tnio):
    """Random tensors with shuffled axes and arrows. `image` is Julia's own product of them."""
    name = source("itensor/julia/odd_automatic_L3.h5.gz")
    with h5py.File(name) as file:
        image = file["image"][()]
    save(tnio, anonymous(tnio, converted(tnio, name)), "fermion_signs=automatic")
    for words in ([name, *AUTOMATIC], ["out.h5"]):
        operator, state = (dense_form(tnio, *words, "--object", path) for path in ("W", "psi"))
        assert_allclose(np.tensordot(operator, state, 3), image, atol=1e-13)


def test_writing_gives_julias_numbers_back(tnio):
    assert save(tnio, converted(tnio, hubbard("automatic")), "fermion_signs=automatic") == ""
    tnio("diff", "automatic.h5", "out.h5", "-i", "fermion_signs=plain")


@pytest.mark.parametrize("path", ["psi", "H"])
@pytest.mark.parametrize("mode", ["plain", "automatic"])
def test_a_save_records_its_mode(tnio, mode, path):
    save(tnio, anonymous(tnio, hubbard("plain")), f"fermion_signs={mode}")
    assert notes(tnio, "out.h5") == ""
    expected = dense_form(tnio, "plain.h5", "--object", path)
    assert_allclose(dense_form(tnio, "out.h5", "--object", path), expected, atol=1e-13)
    stored = dense_form(tnio, "out.h5", "--object", path, "-i", "fermion_signs=plain")
    assert np.allclose(stored, expected) == (mode == "plain")


def test_an_unknown_recorded_mode_is_refused(tnio):
    with h5py.File(source("itensor/julia/fermion_automatic_L6.h5.gz"), "r+") as file:
        file["psi"].attrs["fermion_signs"] = "other"
    assert 'fermion signs "other" are unknown' in tnio.refuses("info", "in.h5")


def test_cpp_never_loads_automatic_signs(tnio):
    name = "in.h5"
    with Writer(name) as file:
        (path,) = file.chain("psi", "MPS", 1)
        full_qn = [("Nf", 1, -1), ("a", 0, 1), ("b", 0, 1), ("c", 0, 1)]
        file.sparse(path, [Index(1, [(full_qn, 1)])], [(0,)])
    save(tnio, name)
    assert loads_in_cpp("out.h5")
    save(tnio, name, "fermion_signs=automatic")
    assert not loads_in_cpp("out.h5")
    options = ["-o", "reader=cpp", "-o", "fermion_signs=automatic"]
    assert "C++ ITensor has no automatic" in refusal(tnio, name, *options)


def test_a_file_in_doubt_gets_one_note_unless_the_user_decides(tnio):
    (line,) = notes(tnio, hubbard("automatic"), "--strict").splitlines()
    assert "/H and 1 more" in line and NOTE in line
    for mode in ("plain", "automatic"):
        assert notes(tnio, "automatic.h5", "-i", f"fermion_signs={mode}") == ""
    assert notes(tnio, source("itensor/hubbard_nf_sz_L4.h5.gz")) == ""


def test_the_assumed_signs_are_only_for_a_file_that_does_not_say(tnio):
    assumed = ["-i", "assumed_signs=automatic"]
    (line,) = notes(tnio, hubbard("automatic"), *assumed).splitlines()
    assert "read with automatic fermion signs" in line and "fermion_signs=plain" in line
    tnio("diff", "read.tnio", converted(tnio, "automatic.h5"))
    tnio("convert", "plain.tnio", "recorded.h5", "--to", "itensor")
    for name in "recorded.h5", source("itensor/hubbard_nf_sz_L4.h5.gz"):
        assert notes(tnio, name, *assumed) == ""
        tnio("diff", "read.tnio", name)


def test_a_save_assumes_signs_wherever_there_are_fermions(tnio):
    plain = converted(tnio, hubbard("automatic"))
    for option in "fermion_signs", "assumed_signs":
        tnio("convert", plain, f"{option}.h5", "--to", "itensor", "-o", f"{option}=automatic")
    tnio("diff", "fermion_signs.h5", "assumed_signs.h5", "-i", "fermion_signs=plain")
    spins = source("itensor/heisenberg_sz_L10.h5.gz")
    tnio("convert", spins, "spins.h5", "--to", "itensor", "-o", "assumed_signs=automatic")
    # ITensor would take fermions that no charge counts for bosons.
    options = ["-o", "charges=Sz", "-o", "assumed_signs=automatic"]
    assert '"Z2 x U1" beside the spin' in refusal(tnio, plain, "--object", "psi", *options)


def three_sites(orders, arrows, particles):
    """Every state with this many particles, with the given axis orders and arrows of the bonds."""
    counts = [[([("Nf", -arrows[i] * n, -1)], 1) for n in range(i + 2)] for i in range(2)]
    first, second = Index(4, counts[0], arrows[0]), Index(5, counts[1], arrows[1])
    sites = [[Index(1, MODE), first], [first.dag(), Index(2, MODE), second]]
    sites.append([second.dag(), Index(3, MODE)])
    with Writer("in.h5") as file:
        for n, path in enumerate(file.chain("psi", "MPS", 3, llim=2, rlim=4)):
            indices = [sites[n][axis] for axis in orders[n]]
            flux = {"Nf": particles} if n == 2 and particles else {}
            file.sparse(path, indices, list(allowed_blocks(indices, flux)))
            file[f"{path}/storage/data"][...] = 1
    return "in.h5"


@pytest.mark.parametrize("particles", [1, 2, 3])
def test_the_note_comes_only_if_the_readings_differ(tnio, particles):
    seen = set()
    for middle, arrows in itertools.product([(0, 1, 2), (2, 0, 1)], [(-1, -1), (1, -1), (1, 1)]):
        name = three_sites([(1, 0), middle, (0, 1)], arrows, particles)
        plain, automatic = dense_form(tnio, name), dense_form(tnio, name, *AUTOMATIC)
        differ = not np.array_equal(plain, automatic) and not np.array_equal(plain, -automatic)
        assert (NOTE in notes(tnio, name)) == differ
        seen.add(differ)
    assert (True in seen) == (particles < 3)


@pytest.mark.parametrize(("arrows", "llim"), [((-1, -1), 1), ((1, -1), 0)])
def test_an_isometry_is_claimed_only_along_its_arrow(tnio, arrows, llim):
    name = three_sites([(0, 1), (0, 1, 2), (0, 1)], arrows, 1)
    save(tnio, name)
    assert load("out.h5").llim == 1
    save(tnio, name, "fermion_signs=automatic")
    assert load("out.h5").llim == llim


@pytest.mark.parametrize(
    ("indices", "code", "cause"),
    [
        (None, "f8", "a lone tensor"),
        ([Index(1, MODE), Index(2, MODE)], "f8", "neither bonds nor physical"),
        ([Index(1, MODE, -1)], "f8", "point the wrong way"),
        ([Index(1, MODE)], "i8", "integers"),
    ],
)
def test_what_has_no_plain_form_is_refused(tnio, indices, code, cause):
    with Writer("in.h5") as file:
        path = file.chain("x", "MPS", 1)[0] if indices else "x"
        file.sparse(path, indices or [Index(1, MODE)], [(1,) * len(indices or "1")], code)
    assert notes(tnio, "in.h5") == ""
    assert cause in tnio.refuses("convert", "in.h5", "out.tnio", *AUTOMATIC)
    if cause in ("a lone tensor", "neither bonds nor physical"):
        assert cause in refusal(tnio, "in.h5", "-o", "fermion_signs=automatic")


def test_without_fermions_there_is_one_reading_and_nothing_to_write(tnio):
    name = source("itensor/xxz_complex_L4.h5.gz")
    assert_array_equal(dense_form(tnio, name, *AUTOMATIC), dense_form(tnio, name))
    assert "counts fermions" in refusal(tnio, name, "-o", "fermion_signs=automatic")
