"""Runs programs as a new user would: with no variable but a plain PATH."""

import shutil
import subprocess

from tests.support.paths import ROOT


def run(*command, env=None, status=0, **options):
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin"} | (env or {})
    done = subprocess.run(
        list(map(str, command)), env=env, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def build_example(name, prefix, into):
    """From a copy, so that nothing of the checkout is in reach."""
    source = shutil.copytree(ROOT / "examples" / name, into / name)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_Fortran_FLAGS=-std=f2018 -Wall -Werror"]
    run("cmake", "-S", source, "-B", source / "build", *options)
    run("cmake", "--build", source / "build")
    return source / "build"
