"""Plugins built from the example in docs/reference/plugins.md, and a program to use them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def code_blocks(root):
    """The page's blocks of code in one language."""
    page = (root / "docs/reference/plugins.md").read_text()
    return lambda language: re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def header_only(root, tmp_path):
    """A tree that has plugin.h and nothing else."""
    (tmp_path / "sdk/include/tnio").mkdir(parents=True)
    shutil.copy(root / "include/tnio/plugin.h", tmp_path / "sdk/include/tnio")
    return tmp_path / "sdk"


@pytest.fixture
def make_plugin(tnio, code_blocks, header_only):
    """Compile the example, after replacing each key of `edits` in it by its value."""

    def make_plugin(path="plugins/torus.so", edits=None, flags=(), manifest=False, source=None):
        source = source or code_blocks("c")[0]
        for old, new in (edits or {}).items():
            assert old in source
            source = source.replace(old, new)
        library = Path(path).absolute()
        library.parent.mkdir(exist_ok=True)
        command = ["cc", "-shared", "-fPIC", f"-I{header_only}/include", "-xc", "-", "-xnone"]
        subprocess.run([*command, *flags, "-o", library], input=source, text=True, check=True)
        if manifest:
            tnio("plugins", "--write-manifest", library)
        return library

    return make_plugin


@pytest.fixture
def program(tnio, build):
    """Run plugin_user.c. Return its output, or with `fails` its error message."""

    def program(*steps, env=None, fails=False):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("TNIO_")}
        command = [build / "tests/bin/plugin_user", *steps]
        done = subprocess.run(
            command, env=clean | (env or {}), capture_output=True, text=True, timeout=60
        )
        assert done.returncode == int(fails), done.stderr
        assert done.stderr.count("\n") == int(fails), done.stderr
        return (done.stderr if fails else done.stdout).strip()

    return program
