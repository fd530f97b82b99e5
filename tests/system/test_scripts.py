"""Where the scripts take their packages from, on machines that are made of stand-ins."""

import shutil
import subprocess
from pathlib import Path

import pytest

BASH = shutil.which("bash")
BASICS = ["cat", "cp", "env", "find", "grep", "mkdir", "mv", "realpath", "rm", "sed", "tr", "uname"]
APT = {"apt-get": "", "sudo": "", "dpkg-query": "exit 1"}
COMPLETE = APT | {"dpkg-query": "echo installed"}
CONDA = {
    "micromamba": "mkdir -p build-conda/conda-meta build-conda/bin\n"
    "cp /bin/true build-conda/bin/python3"
}
TOOLS = dict.fromkeys(["cc", "cmake", "pkg-config"], "")
CHOOSE = "choose_packages build; provide zlib1g-dev; echo $package_source"


@pytest.fixture
def machine(tmp_path, monkeypatch, root):
    """Each stand-in notes its call in the file `calls`."""
    monkeypatch.chdir(tmp_path)
    for name in "scripts", "environment.yml":
        Path(name).symlink_to(root / name)

    def run(programs, script=CHOOSE, user=1000, groups="users", **env):
        shutil.rmtree("bin", ignore_errors=True)
        Path("bin").mkdir()
        Path("calls").write_text("")
        for name in BASICS:
            Path("bin", name).symlink_to(shutil.which(name))
        identity = f"[ $1 = -u ] && echo {user} || echo {groups}"
        for name, body in (programs | {"id": identity}).items():
            Path("bin", name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{body}\n')
            Path("bin", name).chmod(0o755)
        command = [BASH, "-euo", "pipefail", "-c", f"source scripts/lib.sh; {script}"]
        env |= {"PATH": tmp_path / "bin", "HOME": tmp_path}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def calls(name):
    return [line for line in Path("calls").read_text().splitlines() if line.split()[0] == name]


@pytest.mark.parametrize(
    ("programs", "how", "source", "uses_sudo"),
    [
        (APT | CONDA, {"user": 0}, "apt", False),
        (APT | CONDA, {"groups": "users sudo"}, "apt", True),
        (APT | CONDA, {"groups": "admin"}, "apt", True),
        (APT | CONDA, {"groups": "sudoku hpc-admin"}, "conda", False),
        (APT | CONDA, {"TNIO_PACKAGES": "apt"}, "apt", True),
        (APT | CONDA, {"user": 0, "TNIO_PACKAGES": "conda"}, "conda", False),
        (COMPLETE | CONDA, {}, "apt", False),
        (CONDA | TOOLS, {"user": 0}, "conda", False),
        (CONDA | TOOLS, {"TNIO_PACKAGES": "system"}, "system", False),
        (APT | TOOLS, {}, "system", False),
    ],
)
def test_the_choice(machine, programs, how, source, uses_sudo):
    done = machine(programs, **how)
    assert done.stdout.split()[-1:] == [source], done.stderr
    assert bool(calls("sudo")) == uses_sudo
    assert bool(calls("micromamba")) == (source == "conda")


@pytest.mark.parametrize("programs", [{}, APT])
def test_without_any_it_says_what_to_get(machine, programs):
    done = machine(programs)
    assert done.returncode == 1 and "micromamba" in done.stderr.splitlines()[1]
    assert ("apt-get install" in done.stderr) == bool(programs)
    assert not calls("sudo") and not calls("apt-get")


def test_an_environment_is_kept_only_once_it_is_whole(machine):
    failed = machine({"micromamba": CONDA["micromamba"] + "; echo no network; exit 1"})
    assert (failed.returncode, failed.stderr) == (1, "no network\n")
    assert machine(CONDA).returncode == 0
    [call] = calls("micromamba")
    assert {"hdf5=2.*=nompi*", "zlib"} < set(call.split()) and "#" not in call
    assert machine(COMPLETE).stdout == "conda\n"


def test_an_environment_survives_another_path_and_a_failed_update(machine):
    assert machine(CONDA).returncode == 0
    Path("build-conda/needed").touch()
    Path("alias").symlink_to(".")
    Path("more.yml").write_text("dependencies: [zlib]")
    offline = {"micromamba": CONDA["micromamba"] + "; exit 1"}
    make = "make_conda_environment $PWD/alias/build-conda "
    assert machine(offline, make + "environment.yml").returncode == 0
    assert machine(offline, make + "more.yml").returncode == 1
    assert Path("build-conda/needed").exists()
    assert machine(CONDA, make + "more.yml").returncode == 0
    assert not Path("build-conda/needed").exists() and not Path("build-conda.old").exists()


@pytest.mark.parametrize("library", ["hdf5", "openblas"])
def test_a_system_without_a_library_is_told_of_conda(machine, library):
    done = machine(TOOLS | {"pkg-config": f"[ $2 != {library} ]"}, CC="cc -pipe")
    assert done.returncode == 1 and "micromamba" in done.stderr
    assert done.stderr.splitlines()[0].endswith(f"are missing: {library}")


def test_modules_do_not_reach_a_conda_build(machine):
    names = ["CC", "PYTHONPATH", "CMAKE_PREFIX_PATH", "HDF5_ROOT", "LD_LIBRARY_PATH", "I_MPI_ROOT"]
    loaded = dict.fromkeys(names, "/module")
    kept = {"https_proxy": "p", "PIP_CERT": "c", "OMP_NUM_THREADS": "1"}
    printed = machine(CONDA, "choose_packages build; env", **kept, **loaded)
    assert "/module" not in printed.stdout
    assert {f"{name}={value}" for name, value in kept.items()} < set(printed.stdout.split())


def test_a_build_is_not_reused_with_other_packages(machine):
    cache = Path("build/CMakeCache.txt")
    claim = "choose_packages build; claim_directory build"
    steps = ("apt", False), ("apt", True), ("conda", False), ("conda", True), ("system", False)
    for source, stays in steps:
        assert machine(COMPLETE | CONDA | TOOLS, claim, TNIO_PACKAGES=source).returncode == 0
        assert cache.exists() == stays
        cache.touch()
