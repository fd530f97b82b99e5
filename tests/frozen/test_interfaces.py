"""Whatever a release offered is still there, and what was built against it still works."""

import lzma
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from surface import LIBRARIES, conflicts, constants, output, public_names, struct_members

HERE = Path(__file__).resolve().parent
pytestmark = pytest.mark.parametrize("release", sorted(HERE.glob("[0-9]*")), ids=lambda x: x.name)


def compare_abi(baseline, library):
    if not shutil.which("abidiff") and not os.environ.get("CI"):
        pytest.skip("there is no abidiff, which conda-forge lacks (Debian's abigail-tools has it)")
    Path("baseline.xml").write_text(baseline)
    command = ["abidiff", "--no-added-syms", "--no-architecture", "--fail-no-debug-info"]
    command += ["--suppressions", HERE / "allowed.abignore", "baseline.xml", library]
    return subprocess.run(command, capture_output=True, text=True)


def baseline_of(release, name):
    return lzma.decompress((release / f"abi/{name}.xml.xz").read_bytes()).decode()


def test_the_abi(tnio, release, build):
    names = [path.name.removesuffix(".xml.xz") for path in release.glob("abi/*")]
    assert "tnio" in names and set(names) <= set(LIBRARIES)
    for name in names:
        done = compare_abi(baseline_of(release, name), build / f"lib/lib{name}.so")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("function", "change"),
    [
        ("tnio_save", lambda types: types[1:]),
        ("tnio_tensor_set_reader", lambda types: [types[1], types[0], *types[2:]]),
        ("tnio_value_set_int", lambda types: [types[0], types[-1], *types[2:]]),
    ],
)
def test_the_comparison_sees_a_change(tnio, release, build, function, change):
    """The last of the types is that of the result, a 32-bit status."""
    tree = ElementTree.fromstring(baseline_of(release, "tnio"))
    for declaration in tree.iterfind(f".//function-decl[@name='{function}']"):
        types = change([part.get("type-id") for part in declaration])
        del declaration[: len(declaration) - len(types)]
        for part, identity in zip(declaration, types, strict=True):
            part.set("type-id", identity)
    done = compare_abi(ElementTree.tostring(tree, "unicode"), build / "lib/libtnio.so")
    assert done.returncode == 4 and f"{function}(" in done.stdout


def test_declarations_keep_their_types(release, root, tmp_path):
    """abidiff takes one opaque handle for another, and overlooks callbacks."""
    assert conflicts(release / "include", root / "include") == ""
    header = shutil.copytree(release / "include", tmp_path / "include") / "tnio/tnio.h"
    text = header.read_text().replace("int64_t done", "int32_t done")
    header.write_text(text.replace("tnio_open_from(tnio_context", "tnio_open_from(tnio_input"))
    complaints = conflicts(header.parents[1], root / "include")
    assert "tnio_progress_fn" in complaints and "tnio_open_from" in complaints


def test_constants_keep_their_values(release, root, tmp_path):
    frozen = constants(release / "include", tmp_path)
    assert "TNIO_ERR_CHECKSUM 8" in frozen
    assert frozen - constants(root / "include", tmp_path) == set()


def test_structs_only_grow_at_their_end(release, root):
    frozen, current = struct_members(release / "include"), struct_members(root / "include")
    assert len(frozen["tnio_format"]) > 5 and current["head"] == frozen["head"]
    assert {name: current[name][: len(members)] for name, members in frozen.items()} == frozen


def test_flags_keys_and_python_names_stay(tnio, release):
    frozen = set((release / "names.txt").read_text().splitlines())
    assert {"option hdf5 group", "option open isolate", "flag convert -o"} <= frozen
    assert frozen - public_names(tnio.binary) == set()


@pytest.fixture
def plugins(tnio, release, build):
    """Built from the release's headers, and found through the manifests that it wrote."""
    shutil.copytree(build / "tests/frozen" / release.name, "plugins")
    for manifest in release.glob("programs/*.json"):
        shutil.copy(manifest, "plugins")
    return {"TNIO_PLUGIN_PATH": str(Path("plugins").absolute())}


def test_old_plugins_pass_their_checks(tnio, plugins):
    libraries = list(Path("plugins").glob("*.so"))
    assert len(libraries) >= 3
    for library in libraries:
        assert "FAILED" not in tnio("plugins", "check", library)


def test_old_plugins_read_and_write_their_files(tnio, plugins):
    source = HERE / "0.1/files/plugins.flat"
    [tensor] = tnio.info(source, env=plugins)["objects"]
    assert (tensor["symmetry"], tensor["num_blocks"]) == (["Fib"], 2)
    assert "missing_plugin" not in tensor
    tnio("convert", source, "copy.tnio", env=plugins)
    tnio("convert", "copy.tnio", "again.flat", env=plugins)
    assert Path("again.flat").read_bytes() == source.read_bytes()


def test_a_native_format_gets_a_network_only_if_it_asked(tnio, release, data, plugins):
    source = data / "ariadnetor/u1_f64_heisenberg_l10.mps"
    done = tnio.run("convert", source, "net.flat", "-i", "as=network", env=plugins)
    has_asked = "HOLDS_NETWORKS" in (release / "programs/flat.c").read_text()
    assert (b"example.flat cannot hold a network" in done.stderr) != has_asked
    assert Path("net.flat").exists() == has_asked


def test_old_programs_run(plugins):
    printed = {"save_and_load": "[[1, 2], [3, 4]]", "dimers": "E = -3, norm = 1,"}
    programs = [path for path in Path("plugins").iterdir() if not path.suffix]
    assert programs
    for program in programs:
        assert printed[program.name] in output(program, f"{program.name}.tnio")
