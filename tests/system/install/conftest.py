"""Installs tnio in each way from a copy of the checkout, and deletes that copy with its builds."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT, STATE
from tests.system.install.cluster import Cluster
from tests.system.install.installed import run

STATIC_PLUGINS = "cbor;npz;hdf5;checkpoint;u1;ieee"


def copy_checkout(source):
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init"], ["add", "--all"], ["commit", "--message=copy"]:
        run(*git, *step, cwd=source)


def build_tree(source, home, env):
    pyarrow = shutil.copytree(os.environ["TNIO_PYARROW"], source / "build-pyarrow")
    options = [f"-DTNIO_PYARROW={pyarrow}", f"-DTNIO_STATIC_PLUGINS={STATIC_PLUGINS}"]
    options += ["-DCMAKE_INSTALL_PREFIX=/usr", "-DCMAKE_BUILD_TYPE=Release", "-DTNIO_WERROR=OFF"]
    run("cmake", "-B", "build", "-G", "Ninja", *options, cwd=source, env=env)
    run("cmake", "--build", "build", cwd=source, env=env)
    run("cmake", "--install", "build", "--prefix", home / "before", cwd=source)
    (home / "before").rename(home / "moved tree")
    run("cpack", "-B", home / "packed", cwd=source / "build")
    run("dpkg-deb", "--extract", next(home.glob("packed/*.deb")), home / "deb")


def build_packages(source, wheel, home, env):
    env = env | {"CXX": "/no/compiler"}
    for name in "directory", "git", "wheel":
        run(sys.executable, "-m", "venv", home / name)
    run(home / "directory/bin/pip", "install", ".", cwd=source, env=env)
    # Its clone lies elsewhere, so the cache misses.
    quickly = ["--no-cache-dir", "--config-settings=cmake.build-type=Debug"]
    run(home / "git/bin/pip", "install", *quickly, f"git+{source.as_uri()}", env=env)
    neighbours = ["h5py==3.16.0", "scipy==1.17.1", "auditwheel==6.8.2"]
    run(home / "wheel/bin/pip", "install", f"{wheel}[trajectories]", *neighbours, env=env)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    copy_checkout(cluster.home / "origin")
    yield cluster
    # Environments take gigabytes, and pytest keeps three runs.
    shutil.rmtree(cluster.directory)


@pytest.fixture(scope="session")
def wheel(cluster):
    """As `scripts/wheel` makes it from the sdist, for a user who has nothing but Python."""
    cluster.run("git clone origin release && touch release/secret && release/scripts/wheel")
    cluster.run("mv release/dist . && rm -rf release")
    [wheel] = cluster.home.glob("dist/*.whl")
    return wheel


@pytest.fixture(scope="session")
def home(wheel, tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    source = home / "source"
    # The builds compile the same files alike.
    env = os.environ | {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_DIR": str(source / "cache")}
    env.pop("PYTHONPATH", None)
    copy_checkout(source)
    build_tree(source, home, env)
    build_packages(source, wheel, home, env)
    shutil.rmtree(source)
    return home


@pytest.fixture(scope="session")
def tree(home):
    return home / "moved tree"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STATE, Path("psi.mps"))
