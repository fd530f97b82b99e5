"""What each way of installing gives, outside the checkout and after its builds are gone."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.system.install.installed import SAVE_A_RUN, build_example, run

PYTHONS = ["directory", "git", "wheel"]


def libraries(tree):
    return next(tree.glob("lib*/**/libtnio.so")).parent


@pytest.mark.parametrize("way", ["moved tree", "deb/usr", *PYTHONS])
def test_the_command_converts_and_compares_a_state(home, way):
    tnio = home / way / "bin/tnio"
    run(tnio, "convert", "psi.mps", "psi.h5", "--to", "tenpy")
    run(tnio, "convert", "psi.h5", "psi.npz")
    run(tnio, "verify", "--physics", "psi.npz")
    fidelity = json.loads(run(tnio, "overlap", "--json", "psi.mps", "psi.npz"))["fidelity"]
    assert fidelity == pytest.approx(1, abs=1e-12)
    plugins = json.loads(run(tnio, "plugins", "--json"))["plugins"]
    assert all(plugin["library"].startswith(str(home / way)) for plugin in plugins)
    missing = {path.parent.name for path in ROOT.glob("plugins/*/*/CMakeLists.txt")} | {"lapack"}
    missing -= {plugin["name"] for plugin in plugins if "error" not in plugin}
    assert missing == ({"parquet"} if way in PYTHONS else set())
    assert "missing.tnio" in run(tnio, "info", "missing.tnio", status=1)


@pytest.mark.parametrize("way", PYTHONS)
def test_the_package_converts_and_compares_a_state(home, way):
    program = """if True:
        import importlib.metadata, tnio
        assert tnio.__version__ == importlib.metadata.version("tnio")
        assert (tnio.PREFIX / "py.typed").exists()
        tnio.save("psi.h5", tnio.load("psi.mps"), format="tenpy")
        print(round(tnio.overlap("psi.mps", "psi.h5").fidelity, 12))
    """
    assert run(home / way / "bin/python", "-c", program) == "1.0\n"


@pytest.mark.parametrize("way", ["directory", "git"])
def test_pip_takes_the_libraries_of_a_system_that_has_them(home, way):
    plugin = next((home / way).glob("lib/*/site-packages/tnio/lib/tnio/hdf5.so"))
    assert re.search(r"libhdf5\S* => (/usr)?/lib/", run("ldd", plugin))


def test_the_wheel_registers_a_class(home):
    program = """if True:
        import numpy as np, tnio
        @tnio.register_symmetry
        class Count:
            dual, add = lambda self, a: -a, lambda self, a, b: a + b
        leg = tnio.Leg("Count", {-1: 1, 1: 1})
        tnio.save("count.tnio", tnio.Tensor([leg, leg], lambda key, shape: np.ones(shape)))
        print(list(tnio.load("count.tnio").blocks))
    """
    assert run(home / "wheel/bin/python", "-c", program) == "[(0, 1), (1, 0)]\n"


def test_a_trajectory_without_pyarrow_says_what_to_install(home):
    message = run(home / "git/bin/python", "-c", SAVE_A_RUN, status=1)
    assert "PluginError" in message and "`pip install pyarrow`" in message


@pytest.mark.parametrize("direction", [1, -1], ids=["upgrade", "downgrade"])
def test_pyarrow_changes_in_the_middle_of_a_run(home, tree, direction):
    """The environment "directory" has no pyarrow but the one that is linked into it here."""
    sources = [Path(os.environ[x]) for x in ("TNIO_PYARROW", "TNIO_NEWER_PYARROW")][::direction]
    package = next(home.glob("directory/lib/*/site-packages")) / "pyarrow"
    for step, source in enumerate(sources, 1):
        package.symlink_to(source / "pyarrow")
        try:
            program = SAVE_A_RUN.replace(", 1, ", f", {step}, ") + "    run.finish()" * (step - 1)
            run(home / "directory/bin/python", "-c", program)
            rows = run(home / "directory/bin/tnio", "run", "rows", "--json", "run")
        finally:
            package.unlink()
        assert json.loads(rows)["columns"] == {"x": [1.5] * step}
        assert rows == run(tree / "bin/tnio", "run", "rows", "--json", "run")
        [version] = re.findall(r"pyarrow-(.*)\.dist-info", " ".join(os.listdir(source)))
        part = Path(f"run/trajectory/part-{step - 1:06}.parquet")
        assert f"version {version}".encode() in part.read_bytes()


def test_libraries_export_only_their_interface(tree, home):
    found = [*libraries(tree).glob("*.so"), *libraries(tree).glob("tnio/*.so")]
    declared = set(
        re.findall(r"\btnio_\w+", "".join(x.read_text() for x in tree.glob("include/tnio/*")))
    )
    assert len(found) > 15
    for library in found:
        names = set(run("nm", "-Dj", "--defined-only", library).split())
        if library.name == "libtnio_blas.so":
            # No program links it, and these lead to the program's allocator.
            names = {x for x in names if not re.search("alloc$|memalign$|^free$", x)}
            assert names == {"tnio_blas_kernels"}
        else:
            public = {x for x in names if not x.startswith("tnio_private_")}
            assert public and all(x in declared for x in public), library
        assert str(home) not in run("readelf", "--dynamic", library), library
    assert "soname: [libtnio.so.0]" in run("readelf", "--dynamic", libraries(tree) / "libtnio.so")
    names = run("nm", "-gj", "--defined-only", libraries(tree) / "libtnio_static.a").split()
    assert "tnio_save" in names and all(name.startswith("tnio_") for name in names)


@pytest.mark.parametrize(
    ("way", "name"),
    [("moved tree", "tnio_run"), ("moved tree", "tnio_static"), ("wheel", "tnio_run")],
)
def test_a_program_linked_by_pkg_config_needs_no_variable(home, way, name):
    shutil.copy(ROOT / "examples/save_and_load.c", ".")
    env = {"PKG_CONFIG_PATH": str(next((home / way).glob("lib*/**/tnio.pc")).parent)}
    flags = run("pkg-config", "--cflags", "--libs", name, env=env).strip()
    run("sh", "-c", f"cc save_and_load.c {flags}")
    assert run("./a.out", "rho.h5") == "rho.h5 has the block [[1, 2], [3, 4]]\n"


def test_the_static_command_is_one_file(tree):
    tnio = os.path.abspath(shutil.copy(tree / "bin/tnio-static", "."))
    assert "libtnio" not in run("ldd", tnio)
    plugins = json.loads(run(tnio, "plugins", "--json"))
    assert plugins["directories"] == []
    names = [plugin["name"] for plugin in plugins["plugins"]]
    assert names == ["cbor", "npz", "hdf5", "checkpoint", "u1", "ieee", "sites"]
    run(tnio, "convert", "psi.mps", "psi.h5")
    run(tnio, "convert", "psi.h5", "psi.npz")
    run(tnio, "convert", "psi.npz", "again.mps")
    assert Path("again.mps").read_bytes() == Path("psi.mps").read_bytes()


def test_the_debian_package_names_what_it_needs(home):
    [package] = home.glob("packed/tnio_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in needs for name in ["libfyaml", "libcbor", "libhdf5", "libopenblas"])
    assert "rpath" not in next(home.glob("deb/**/tnio.pc")).read_text()
    assert "BSD 2-Clause" in (home / "deb/usr/share/doc/tnio/licenses/xxhash/LICENSE").read_text()
    assert "Inst tnio" in run("apt-get", "--simulate", "install", package)


def test_cpp(tree, tmp_path):
    program = build_example("cpp", tree, tmp_path) / "product-state"
    assert run(program, "a.npz") == "a.npz has the norm 10\n"
    assert "missing/a" in run(program, "missing/a", status=1)


def test_fortran(tree, home, tmp_path):
    program = build_example("fortran", tree, tmp_path) / "save-and-load"
    assert run(program, "a.h5") == "the block's first row: 11.0 12.0 13.0\n"
    block = "import tnio; print(tnio.load('a.h5')['rho'].blocks[1, 1].tolist())"
    assert json.loads(run(home / "wheel/bin/python", "-c", block)) == [[11, 12, 13], [21, 22, 23]]
    assert "missing/a" in run(program, "missing/a", status=1)


def test_the_man_page(tree):
    page = tree / "share/man/man1/tnio.1"
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    text = run("groff", "-man", "-Tascii", "-P-cbou", page)
    assert all(words in text for words in ["tnio run latest", "--to FORMAT", "TNIO_PLUGIN_PATH"])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("con", ["convert"]),
        ("run l", ["list", "latest"]),
        ("plugins c", ["check"]),
        ("convert a --s", ["--strict"]),
        ("plugins check --p", ["--params"]),
        ("convert --to ten", ["tenpy", "tenet"]),
        ("info ps", []),
    ],
)
def test_completion(tree, typed, offered):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tnio; echo "${COMPREPLY[@]}"'
    source = tree / "share/bash-completion/completions/tnio"
    assert run("bash", "-c", script, source, tree / "bin/tnio", *typed.split()).split() == offered
