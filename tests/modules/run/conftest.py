"""Builds with each of the two plugins for Parquet."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.paths import BUILD


@pytest.fixture(scope="session")
def bare_build(tmp_path_factory):
    """A copy of the build as the quickstart leaves it, with no compiled Arrow."""
    copy = tmp_path_factory.mktemp("build")
    ignore = shutil.ignore_patterns("parquet.so*", "*.a", "__pycache__")
    shutil.copytree(BUILD / "lib", copy / "lib", symlinks=True, ignore=ignore)
    shutil.copytree(BUILD / "python/tnio", copy / "python/tnio", symlinks=True, ignore=ignore)
    (copy / "python/tnio/lib").unlink()
    (copy / "python/tnio/lib").symlink_to(copy / "lib")
    for program in "bin/tnio", "tests/bin/make_run", "tests/bin/decode_parts":
        (copy / program).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUILD / program, copy / program)
    (copy / "bin/python3").symlink_to(sys.executable)
    return copy


@pytest.fixture
def use_pyarrow(bare_build, monkeypatch):
    """Gives `python3` the pyarrow that a variable names, and returns its version."""
    monkeypatch.setenv("PATH", f"{bare_build / 'bin'}:{os.environ['PATH']}")

    def use(variable):
        monkeypatch.setenv("PYTHONPATH", os.environ[variable])
        (found,) = Path(os.environ[variable]).glob("pyarrow-*.dist-info")
        return found.stem.partition("-")[2]

    return use


@pytest.fixture(params=["compiled", "python"])
def backend(request, bare_build, use_pyarrow):
    """The directory of a build."""
    use_pyarrow("TNIO_NEWER_PYARROW")
    return BUILD if request.param == "compiled" else bare_build
