"""The commands and the Python of each page run, and print what the page shows."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mpi_launcher import SETTINGS
from tests.system.docs.pages import PAGES, snippets

ARIADNETOR = "ariadnetor/u1_f64_heisenberg_l10.mps"
TENPY = "tenpy/heisenberg_L10_sz.h5.gz"
ITENSOR = "itensor/heisenberg_sz_L10.h5.gz"

# The files that a page's reader is taken to have: a fixture, or the arguments that convert one.
FILES = {
    "README": {"heisenberg.mps": ARIADNETOR, "tenpy.h5": TENPY},
    "benchmarks": {"psi.h5": TENPY},
    "c-tutorial": {},
    "cli": {"psi.h5": TENPY},
    "ariadnetor": {"ground.mps": ARIADNETOR, "state.tnio": [ARIADNETOR]},
    "dense": {"state.tnio": [ARIADNETOR]},
    "hdf5": {"psi.tnio": [ARIADNETOR], "psi.h5": [ARIADNETOR]},
    "itensor": {"tenpy.h5": TENPY, "results.h5": ITENSOR},
    "npz": {"psi.npz": [ARIADNETOR]},
    "qslib": {},
    "tenet": {
        "psi": "tenet/mps_u1_heisenberg_l10",
        "psi.mps": ARIADNETOR,
        "t.tnio": ["tenet/su2_f64_rank2.npz"],
    },
    "tenpy": {"results.h5": [ARIADNETOR, "--to", "tenpy"], "psi.mps": ARIADNETOR},
    "yastn": {"results.h5": "yastn/hubbard_L5_u1xu1xz2.h5.gz", "tenpy.h5": TENPY},
    "mpi": {"heisenberg.mps": ARIADNETOR},
    "symmetries": {
        "su2_state": "tenet-expanded/mps_su2_heisenberg_l10",
        "doublet": "tenet-expanded/mps_su2_j1j2_l7_doublet_plain_left_edge",
        "heisenberg.mps": ARIADNETOR,
    },
    "threads": {"psi.h5": TENPY},
    "mps": {"tenpy.h5": TENPY, "itensor.h5": ITENSOR},
    "networks": {"heisenberg.mps": ARIADNETOR},
    "pickles": {},
    "plain-arrays": {"sites.npz": "everyday/npz_sites.npz"},
    "plot": {"psi.h5": TENPY, "run.h5": ITENSOR},
    "run-configuration": {},
    "runs": {"chain.yaml": "../../examples/ground_state/heisenberg.yaml"},
}
PRELUDES = {
    "README": "import tnio; psi = tnio.load('heisenberg.mps')\n",
    "hdf5": "import tnio; tnio.save('network.h5', tnio.Network({'B': ([1], ['b'])}, []))\n",
}
TESTED_ELSEWHERE = {
    "development": "julia/test/extensions",
    "install": "tests/system/install",
    "library": "tests/system/install",
    "moving-states": "tests/interop/test_recipes.py",
    "plugin-tutorial": "tests/system/install/test_kit.py",
    "plugins": "tests/core/plugins",
    "python": "tests/python/test_files.py",
    "python-tutorial": "tests/interop/test_tutorial.py",
    "trajectories": "tests/interop/test_pandas.py",
}
# What needs an installation, another program, minutes or gigabytes is left out or scaled down.
REPLACEMENTS = {
    r"^(scripts/|bench/|mpicc |pip |export PKG_CONFIG_PATH).*": "",
    r"^cc examples/dimers.c .*": "ln -s build/bin/dimers",
    r" \| rsvg-convert .*": " > psi.svg",
    r"--dir /scratch": "--dir .",
    r"^tnio bench(?= +[#-])": "tnio bench --scale 0.002 --rounds 1 --format npz",
    r"state.tnio 64 32": "state.tnio 4 1",
}


def test_every_page_with_commands_is_run():
    with_commands = {page for page in PAGES if snippets(page, "sh", "console", "python")}
    assert with_commands == FILES.keys() | TESTED_ELSEWHERE.keys()


@pytest.fixture(params=FILES)
def page(request, tnio, root, build, data):
    Path("build").symlink_to(build)
    for name in "examples", "scripts", "tests":
        Path(name).symlink_to(root / name)
    for name, source in FILES[request.param].items():
        if isinstance(source, list):
            tnio("convert", data / source[0], name, *source[1:])
        elif source.endswith(".gz"):
            Path(name).write_bytes(gzip.decompress((data / source).read_bytes()))
        else:
            (shutil.copytree if (data / source).is_dir() else shutil.copy)(data / source, name)
    return request.param


def shell(script):
    for pattern, replacement in REPLACEMENTS.items():
        script = re.sub(pattern, replacement, script, flags=re.MULTILINE)
    path = f"{Path('build/bin').absolute()}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=os.environ | SETTINGS | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def pattern_of(shown):
    """A line "..." stands for any lines, and a rounding error for any other."""
    lines = [r"(.*\n)*" if x.strip() == "..." else re.escape(x) + r"\n" for x in shown.splitlines()]
    return re.sub(r"[\d\\.]+e\\-1\d", r"\\S+", "".join(lines))


def test_the_snippets_run(page):
    for script in snippets(page, "sh"):
        shell(script)
    for session in snippets(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            printed = shell(command)
            assert re.fullmatch(pattern_of(shown), printed), f"{command}\n{printed}"
    for program in snippets(page, "python"):
        subprocess.run(
            [sys.executable, "-B", "-c", PRELUDES.get(page, "") + program],
            check=True,
            capture_output=True,
        )
