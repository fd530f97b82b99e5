"""The InfiniteCanonicalMPS of ITensorInfiniteMPS.jl. TeNPy itself measures such states in
tests/interop/test_infinite_itensor.py."""

import json
import random
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.formats.itensor.itensor_files import Index, Writer, u1
from tests.formats.itensor.itensor_loading import source

SPIN = Index(1, u1((1, 1), (-1, 1)), tags="S=1/2,Site,c=1,n=1")
OTHER_SPIN = Index(2, SPIN.space, tags="S=1/2,Site,c=1,n=2")
INNER = Index(3, u1((1, 1), (-1, 1)), tags="Link,c=1,l=1")
OUTER = Index(4, u1((2, 1), (0, 1)), tags="Link,c=1,l=2")
BEFORE = replace(OUTER, tags="c=0,l=2,Link")
PAIR = np.array([[0.8, 0], [0, 0.6]])
TO_TENPY = ("convert", "in.h5", "out.h5", "--to", "tenpy")


def write_dimers(before=BEFORE, pair=PAIR, extra=()):
    """0.8 |up down> + 0.6 |down up> in each cell. As after an expansion of the subspace, the bond
    between the cells has a sector without weight."""
    first, second = np.zeros((2, 2, 2, 2))
    first[1] = np.eye(2)
    second[0, 0, 0], second[0, 1, 1], second[1, 0, 1] = 1, 0.8, 0.6
    second = second[..., None] if extra else second
    with Writer("in.h5") as file:
        file.typed("psi", "InfiniteCanonicalMPS", length=2)
        for name in "AL", "AR":
            file.filled(f"psi/{name}[1]", [before, SPIN, INNER.dag()], first)
            file.filled(f"psi/{name}[2]", [INNER, OTHER_SPIN, OUTER.dag(), *extra], second)
        file.filled("psi/C[1]", [INNER.dag().prime(), INNER], pair.T)
        file.filled("psi/C[2]", [OUTER, OUTER.dag().prime()], np.diag([0.0, 1]))


def schmidt_values(name="out.h5"):
    with h5py.File(name) as file:
        values = file["psi/singular_values"]
        return [values[str(i)][()].tolist() for i in range(len(values))]


def paths(tnio, *options):
    return [found["path"] for found in tnio.info("in.h5", *options)["objects"]]


def test_a_cell_of_one_site(tnio, data):
    source("everyday/itensor_infinite.h5.gz")
    expected = json.loads((data / "everyday/itensor_infinite.expect.json").read_text())
    [found] = tnio.info("in.h5")["objects"]
    for key in "kind", "boundary", "sites", "scalar", "symmetry", "bond_dims":
        assert found[key] == expected[key]
    tnio(*TO_TENPY, "--strict")
    assert_allclose(schmidt_values(), expected["schmidt_values"], atol=1e-14)
    assert "they are the Schmidt values" in tnio("verify", "--physics", "out.h5")
    tnio("convert", "in.h5", "out.npz", "--to", "dense")
    with h5py.File("in.h5") as file, np.load("out.npz") as arrays:
        assert_array_equal(arrays["site_0"].ravel("F"), file["psi/AL[1]/storage/data"])


@pytest.mark.parametrize("part", ["AL[1]", "AR[1]", "C[1]"])
def test_a_part_can_still_be_named(tnio, part):
    source("everyday/itensor_infinite.h5.gz")
    tnio("convert", "in.h5", "out.npz", "--to", "dense", "--strict", "--object", f"/psi/{part}")
    with h5py.File("in.h5") as file, np.load("out.npz") as arrays:
        assert_array_equal(arrays["tensor"].ravel("F"), file[f"psi/{part}/storage/data"])


@pytest.mark.parametrize("scale", [1, -1e200j])
def test_indices_without_weight_are_dropped(tnio, scale):
    write_dimers(pair=PAIR * scale)
    done = tnio.run(*TO_TENPY, "--strict")
    assert (done.returncode, done.stderr) == (0, b"")
    outer, inner = schmidt_values()
    assert_allclose([*outer, *inner], [1, 0.8, 0.6])


def test_matrices_that_are_not_those_of_the_sites(tnio):
    write_dimers(pair=np.diag([0.6, 0.8]))
    assert "only to within 2.8e-01, as in a run that has not converged" in tnio.refuses(*TO_TENPY)
    assert b"only to within 2.8e-01" in tnio.run(*TO_TENPY, "--lossy").stderr
    assert_allclose(schmidt_values()[1], [0.6, 0.8])


@pytest.mark.parametrize("factor", [0, np.nan])
def test_a_matrix_without_singular_values(tnio, factor):
    write_dimers()
    with h5py.File("in.h5", "a") as file:
        file["psi/C[1]/storage/data"][...] *= factor
    assert "bond 1: its matrix is zero or not finite" in tnio.refuses(*TO_TENPY, "--lossy")


def test_a_matrix_with_other_sectors(tnio):
    write_dimers()
    with h5py.File("in.h5", "a") as file:
        for axis in 1, 2:
            file[f"psi/C[1]/inds/index_{axis}/space/QN[2]/vals"][0] = 1
    assert "bond 1: its matrix has other sectors" in tnio.refuses(*TO_TENPY)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"before": replace(BEFORE, space=u1((3, 1), (1, 1)))}, "sites 1 and 0 has other sectors"),
        ({"before": replace(BEFORE, tags="Link,c=-1,l=2")}, "0 indices with the next cell's AL[1]"),
        ({"before": replace(BEFORE, id=9)}, "AL[2] shares 0 indices"),
        ({"extra": [Index(9, u1((0, 1)))]}, "AL[2] has 4 indices"),
    ],
)
def test_what_is_no_periodic_chain_stays_tensors(tnio, change, cause):
    write_dimers(**change)
    assert paths(tnio) == [f"/psi/{name}[{n}]" for name in ("AL", "AR", "C") for n in (1, 2)]
    note = tnio.run("info", "in.h5").stderr.decode()
    assert "/psi is read as separate tensors" in note and cause in note
    assert cause in tnio.refuses("info", "in.h5", "--object", "/psi")


def test_automatic_signs_are_refused(tnio):
    write_dimers()
    with h5py.File("in.h5", "a") as file:
        file.visititems(lambda name, node: node.write_direct(-node[()]) if "mods" in name else None)
    assert paths(tnio) == ["/psi"]
    assert "an infinite chain" in tnio.refuses("info", "in.h5", "-i", "fermion_signs=automatic")


def test_random_damage_gives_a_state_or_a_message(tnio):
    write_dimers()
    shutil.move("in.h5", "sound.h5")
    rng, statuses = random.Random(1), set()
    for _ in range(25):
        shutil.copy("sound.h5", "in.h5")
        with h5py.File("in.h5", "a") as file:
            names = []
            file.visit(names.append)
            name = rng.choice([x for x in names if "AR" not in x and x != "psi"])
            node = file[name]
            if isinstance(node, h5py.Dataset) and node.dtype.kind in "iuf":
                node[...] = rng.choice([0, 1, 2, 3, 4, 2**62])
            else:
                twins = [x for x in names if x != name and x.endswith(name[-3:])]
                del file[name]
                if twins:
                    file.copy(rng.choice(twins), name)
        done = tnio.run(*TO_TENPY, "--overwrite")
        assert done.returncode in (0, 1) and b"crashed" not in done.stderr, (name, done.stderr)
        assert b"Sanitizer" not in done.stderr and b"runtime error" not in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_its_schmidt_values_are_checked_and_printed(tnio, data):
    expected = json.loads((data / "everyday/itensor_infinite.expect.json").read_text())
    file = source("everyday/itensor_infinite.h5.gz")
    [bond] = json.loads(tnio("dump", file, "--schmidt", "--json"))["bonds"]
    assert_allclose(bond["schmidt_values"], expected["schmidt_values"][0])
    assert "weights  passed" in tnio("verify", "--physics", file)
    write_dimers(pair=PAIR[::-1, ::-1])
    assert "weights" in tnio.refuses("dump", "in.h5", "--schmidt")
