"""`tnio overlap` and `tnio verify --physics` on files that other libraries wrote."""

import gzip
import itertools
import json
import os
import re
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.paths import DATA

HEISENBERG = [
    "ariadnetor/u1_f64_heisenberg_l10.mps",
    "tenet/mps_u1_heisenberg_l10",
    "tenpy/heisenberg_L10_sz.h5",
    "itensor/heisenberg_sz_L10.h5",
]
POLARISED = DATA / "tenet/mps_u1_heisenberg_l7_charge3"
HUBBARD = "itensor/hubbard_nf_sz_L4.h5"


def file(name):
    if not name.endswith(".h5"):
        return DATA / name
    path = Path(Path(name).name)
    path.write_bytes(gzip.decompress((DATA / f"{name}.gz").read_bytes()))
    return path


def overlap(tnio, *args, **options):
    return json.loads(tnio("overlap", "--json", *args, **options))


@pytest.mark.parametrize("a, b", list(itertools.combinations(HEISENBERG, 2)))
def test_four_libraries_found_one_ground_state(tnio, a, b):
    report = overlap(tnio, "--strict", file(a), file(b))
    assert report["fidelity"] == pytest.approx(1, abs=1e-9)
    assert report["matched_by"] == "charge"


def test_the_report_as_text(tnio):
    name = "ariadnetor/u1_c128_row_site_fluxes"
    norm = np.linalg.norm(np.load(DATA / f"{name}.expect.npy"))
    path = file(f"{name}.mps")
    text = tnio("overlap", path, "-", input=path.read_bytes())
    found = re.fullmatch(
        r"fidelity +1\noverlap +(\S+)i\nnorms +(\S+) and \2\nmatched by .*\n", text
    )
    assert complex(found[1] + "j") == pytest.approx(norm**2)
    assert float(found[2]) == pytest.approx(norm)


def test_a_reversed_basis_is_the_same_state_and_reversed_charges_are_not(tnio):
    tnio("convert", POLARISED, "basis.tnio", "-o", "basis=1,0")
    assert overlap(tnio, POLARISED, "basis.tnio")["fidelity"] == pytest.approx(1)
    assert overlap(tnio, POLARISED, POLARISED, "-o", "charge_scales=-1")["fidelity"] == 0


def test_stored_order_is_a_last_resort(tnio):
    counting = ["-o", "charge_scales=1/2", "-o", "charge_shifts=1/2", "-o", "basis=1,0"]
    tnio("convert", POLARISED, "n.tnio", *counting)
    done = tnio.run("overlap", "--json", POLARISED, "n.tnio")
    assert "matched in stored order, as their charges differ" in done.stderr.decode()
    assert json.loads(done.stdout)["matched_by"] == "order"
    assert json.loads(done.stdout)["fidelity"] == 0
    assert "stored order" in tnio.refuses("overlap", "--strict", POLARISED, "n.tnio")
    spins = ["-o", "charge_scales=2", "-o", "charge_shifts=-1"]
    assert overlap(tnio, "--strict", POLARISED, "n.tnio", *spins)["fidelity"] == pytest.approx(1)


@pytest.mark.parametrize(
    "charges, matched_by", [("Sz,Nf", "charge"), ("Nf", "basis"), ("none", "basis")]
)
def test_charges_are_paired_by_name(tnio, charges, matched_by):
    tnio("convert", file(HUBBARD), "b.tnio", "-o", f"charges={charges}")
    report = overlap(tnio, file(HUBBARD), "b.tnio")
    assert (report["fidelity"], report["matched_by"]) == (pytest.approx(1), matched_by)


def test_choosing_the_states(tnio):
    state = file("itensor/xxz_complex_L4.h5")
    operator = file("itensor/mpo_asym_xxz_L4.h5")
    shutil.copy(state, "run.h5")
    with h5py.File("run.h5", "r+") as run, h5py.File(operator) as source:
        source.copy(tnio.info(operator)["objects"][0]["path"], run, "operator")
    assert overlap(tnio, state, "run.h5")["fidelity"] == pytest.approx(1)
    with h5py.File("run.h5", "r+") as run, h5py.File(file(HUBBARD)) as source:
        source.copy("psi", run, "other")
    assert "run.h5: choose one of its 2 states with --object: /other, /psi" in tnio.refuses(
        "overlap", state, "run.h5"
    )
    assert overlap(tnio, state, "run.h5", "--object", "psi")["fidelity"] == pytest.approx(1)
    each = ["--object", "/psi", "--object", "/other"]
    assert overlap(tnio, file(HUBBARD), "run.h5", *each)["fidelity"] == pytest.approx(1)
    assert "run.h5 and run.h5: site 0: their physical legs have the dimensions 2 and 4" in (
        tnio.refuses("overlap", "run.h5", "run.h5", *each)
    )
    assert "is not an MPS" in tnio.refuses("overlap", "run.h5", state, "--object", "/operator")
    assert "holds no MPS" in tnio.refuses("overlap", state, operator)
    tnio.refuses("overlap", state, state, *each, *each, status=2)
    tnio.refuses("overlap", "-", "-", status=2)


def sound_states():
    for path in sorted(DATA.glob("*/*.expect.json")):
        expected = json.loads(path.read_text())
        stem = f"{path.parent.name}/{path.name.removesuffix('.expect.json')}"
        if expected.get("kind") == "mps" and (DATA / f"{stem}.expect.npy").exists():
            suffix = {"ariadnetor": ".mps", "tenet": "", "tenet-expanded": ""}.get(
                path.parent.name, ".h5"
            )
            yield stem, suffix


@pytest.mark.parametrize("stem, suffix", list(sound_states()))
def test_real_states_pass_with_their_norm(tnio, stem, suffix):
    text = tnio("verify", "--physics", file(stem + suffix))
    norm = np.linalg.norm(np.load(DATA / f"{stem}.expect.npy"))
    assert float(re.search(r"norm +(\S+)", text)[1]) == pytest.approx(norm, rel=1e-6)


def test_a_changed_number_shows_only_in_the_physics(tnio):
    path = file("tenpy/heisenberg_L10_sz.h5")
    with h5py.File(path, "r+") as state:
        state["singular_values/5"][...] = state["singular_values/5"][...][::-1]
    tnio("verify", path)
    done = tnio.run("verify", "--physics", path, POLARISED)
    assert done.returncode == 1
    assert re.search(r"L10_sz.h5: object /: the weights around site [45] ", done.stderr.decode())
    assert re.findall(r"(\S+): ok", done.stdout.decode()) == [str(POLARISED)]


def test_physics_of_other_objects(tnio):
    assert re.search(
        "norm +skipped +it is infinite",
        tnio("verify", "--physics", file("tenpy/xxz_infinite_v107.h5")),
    )
    assert "all are finite" in tnio("verify", "--physics", file("tenet/su2_f64_rank2.npz"))
    np.savez("nan.npz", a=np.ones(3), b=np.append(np.ones(1000), np.nan))
    assert "/b: it holds a number that is not" in tnio.refuses("verify", "--physics", "nan.npz")


def test_physics_from_a_pipe_and_of_a_damaged_file(tnio):
    tnio("convert", POLARISED, "a.tnio")
    data = bytearray(Path("a.tnio").read_bytes())
    assert "-: ok" in tnio("verify", "--physics", "-", input=data)
    data[-1] ^= 1
    Path("a.tnio").write_bytes(data)
    assert "a.tnio" in tnio.refuses("verify", "--physics", "a.tnio")
    assert "a.tnio" in tnio.refuses("overlap", POLARISED, "a.tnio")


def test_blas_is_loaded_only_to_calculate(tnio):
    def loads_blas(*args):
        done = tnio.run(*args, env={"LD_DEBUG": "files"})
        assert done.returncode == 0
        return re.search(rb"file=\S*(blas|lapack)", done.stderr) is not None

    assert not loads_blas("info", POLARISED)
    assert not loads_blas("verify", POLARISED)
    assert not loads_blas("convert", POLARISED, "a.tnio")
    assert loads_blas("overlap", POLARISED, POLARISED)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_tight_address_space_never_hangs(tnio, threads):
    def run(mib, *args):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
            # Sanitizers reserve terabytes, so they only check the way that succeeds.
            if not os.environ.get("TNIO_SANITIZE"):
                resource.setrlimit(resource.RLIMIT_AS, (mib << 20, mib << 20))

        return tnio.run(*args, env={"OPENBLAS_NUM_THREADS": threads}, preexec_fn=cap)

    for mib in range(60, 600, 20):
        done = run(mib, "overlap", POLARISED, POLARISED)
        assert done.returncode == 0 or (done.returncode == 1 and b"ulimit -v" in done.stderr)
    assert done.returncode == 0
