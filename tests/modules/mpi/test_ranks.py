import filecmp
import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import SANITIZED
from tests.support.mpi_launcher import costs, launch, succeed

CASES = "tests/bin/mpi_cases"
COPY = "bin/tnio-mpi-copy"


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_saves_loads_and_failures(tnio, ranks):
    succeed(ranks, CASES)
    assert not list(Path().rglob("*tnio-tmp*"))


@pytest.mark.parametrize("milliseconds", [0, 100])
def test_hdf5_outlasts_mpi(tnio, milliseconds):
    succeed(1, "tests/bin/mpi_finalize", milliseconds)
    tnio("verify", "run")


def test_a_run_restarts_on_any_number_of_ranks(tnio, root):
    for step, ranks in enumerate([3, 1, 4, 2]):
        succeed(ranks, CASES, "resume", step)
    assert len(os.listdir("run/checkpoints")) == 4
    tnio("verify", "run")
    subprocess.run([sys.executable, root / "scripts/verify_artifacts.py", "run"], check=True)


@pytest.mark.parametrize("victim", [0, 2])
def test_a_killed_rank_leaves_the_old_file(tnio, data, victim):
    Path("state.tnio").write_text("the old file")
    assert launch(3, CASES, "die", victim).returncode != 0
    assert Path("state.tnio").read_text() == "the old file"
    assert list(Path().glob(".state.tnio.tnio-tmp-*"))
    tnio("convert", data / "ariadnetor/u1_f64_heisenberg_l10.mps", "state.tnio")
    assert not list(Path().glob(".state.tnio.tnio-tmp-*"))


@pytest.mark.parametrize("victim", [0, 2])
def test_a_run_resumes_after_a_killed_rank(tnio, victim):
    succeed(2, CASES, "resume", 0)
    assert launch(3, CASES, "die-in-run", victim).returncode != 0
    assert list(Path().rglob("*tnio-tmp*"))
    succeed(4, CASES, "resume", 1)
    assert not list(Path().rglob("*tnio-tmp*"))
    tnio("verify", "run")


def test_memory_and_reading_follow_the_share(tnio):
    sites, mib, slack = 12, 16, 12
    for step, ranks, path, passes in [
        ("save", 4, "state.tnio", 0),
        ("load", 3, "state.tnio", 1),
        ("checkpoint", 3, "point", 0),
        ("resume", 4, "point", 2),
    ]:
        for cost in costs(ranks, step, path, sites, mib):
            assert cost["share"] == sites * mib // ranks
            # Ranges of 16 MiB are dealt in turn, so a rank may verify one more than its share.
            assert cost["read"] <= passes * cost["share"] + (20 if step == "resume" else 3), step
            # A sanitizer adds an eighth, and holds freed memory back.
            allowed = cost["share"] * (2 if SANITIZED else 1) + slack
            assert cost["share"] - slack <= cost["memory"] <= allowed, step
    assert filecmp.cmp("state.tnio", "point/state.tnio", shallow=False)


@pytest.mark.parametrize(
    ("ranks", "name"),
    [
        (1, "tenet/su2_f64_rank5_inner.npz"),
        (2, "ariadnetor/u1_f64_heisenberg_l10.mps"),
        (3, "itensor/hubbard_nf_sz_L4.h5.gz"),
        (4, "tenpy/xxz_infinite_v107.h5.gz"),
    ],
)
def test_the_example_copies_as_convert_does(tnio, data, ranks, name):
    source = Path("source")
    content = (data / name).read_bytes()
    source.write_bytes(gzip.decompress(content) if name.endswith(".gz") else content)
    tnio("convert", source, "serial.tnio")
    succeed(ranks, COPY, source, "copy.tnio")
    assert filecmp.cmp("serial.tnio", "copy.tnio", shallow=False)


def test_the_example_spreads_a_network(tnio, data):
    tnio("convert", data / "ariadnetor/u1_f64_heisenberg_l10.mps", "net.h5", "-i", "as=network")
    tnio("convert", "net.h5", "serial.tnio")
    succeed(3, COPY, "net.h5", "copy.tnio")
    assert filecmp.cmp("serial.tnio", "copy.tnio", shallow=False)


def test_the_example_reports_once(tnio):
    done = launch(2, COPY, "absent.tnio", "copy.tnio")
    assert done.returncode == 1
    assert done.stderr.count("tnio-mpi-copy: absent.tnio: cannot open: No such file") == 1


def test_only_the_module_links_mpi(build):
    def needs_mpi(path):
        listing = subprocess.run(
            ["readelf", "-d", path], capture_output=True, text=True, check=True
        )
        return "[libmpi" in listing.stdout

    libraries = [*build.glob("lib/**/*.so"), build / "bin/tnio"]
    assert [path.name for path in libraries if needs_mpi(path)] == ["libtnio_mpi.so"]
