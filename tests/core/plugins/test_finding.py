"""Where plugins are found, and what files mean without them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

TORUS = "acme.torus(4,6)"
PRODUCT = f"U1 x {TORUS}"


def search(*directories):
    return {"TNIO_PLUGIN_PATH": ":".join(str(Path(name).absolute()) for name in directories)}


def configure(*directories):
    names = [str(Path(name).absolute()) for name in directories]
    Path("config.json").write_text(json.dumps({"plugin_dirs": names}))
    return {"TNIO_CONFIG": "config.json"}


def printing(tag):
    """Edits after which the plugin prints every label as `tag`."""
    function = (
        "#include <stdio.h>\n"
        "static int64_t print(const int64_t *p, const int64_t *k, char *text, int64_t capacity) {"
        f'return snprintf(text, capacity, "{tag}"); }}\n'
    )
    return {"static const tnio_": function + "static const tnio_", ".dual": ".print = print, .dual"}


def loaded_libraries(tnio, *args, env=None):
    done = tnio.run(*args, env={"LD_DEBUG": "files"} | (env or {}))
    assert done.returncode == 0, done.stderr
    return {Path(path).name for path in re.findall(r"calling init: (.*)", done.stderr.decode())}


@pytest.fixture
def saved(make_plugin, program):
    """state.tnio, which needs plugins/torus.so."""
    library = make_plugin()
    program("save", PRODUCT, env=search("plugins"))
    return library


def test_the_commands_on_the_page_work(tnio, code_blocks, header_only):
    Path("torus.c").write_text(code_blocks("c")[0])
    write_manifest, compile_and_list = code_blocks("sh")[:2]
    env = {"PATH": f"{tnio.binary.parent}:{os.environ['PATH']}", "TNIO_SOURCE": header_only}
    output = subprocess.check_output(["sh", "-ec", compile_and_list + write_manifest], env=env)
    assert b"acme.torus" in output
    assert "acme.torus" in Path("plugins/torus.so.json").read_text()


@pytest.mark.parametrize("manifest", [False, True])
@pytest.mark.parametrize("route", ["environment", "config", "directory", "registered"])
def test_a_foreign_kind_saves_and_loads(make_plugin, program, route, manifest):
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wl,-z,defs"]
    library = make_plugin(flags=strict, manifest=manifest)
    steps, env = {
        "environment": ([], search("absent", "plugins")),
        "config": ([], configure("plugins")),
        "directory": (["dir", library.parent], {}),
        "registered": (["link", library], {}),
    }[route]
    for symmetry in (TORUS, PRODUCT):
        program(*steps, "save", symmetry, env=env)
        program(*steps, "load", symmetry, "block", "state.tnio", env=env)


def test_the_command_converts_a_foreign_kind(tnio, saved):
    configure("plugins")
    tnio("convert", "state.tnio", "copy.tnio", "--config", "config.json")
    assert Path("copy.tnio").read_bytes() == Path("state.tnio").read_bytes()
    tnio("convert", "state.tnio", "out.npz", "--to", "dense", "--config", "config.json")


def test_a_static_plugin_has_an_entry_of_its_own(make_plugin):
    symbols = subprocess.check_output(["nm", "-D", make_plugin(flags=["-DTNIO_STATIC_PLUGIN"])])
    assert re.findall(rb"tnio_\w+", symbols) == [b"tnio_plugin_torus_v1"]


def test_a_file_is_listed_and_verified_without_its_plugin(tnio, saved):
    (known,) = tnio.info("state.tnio", env=search("plugins"))["objects"]
    (unknown,) = tnio.info("state.tnio")["objects"]
    for key in ("kind", "scalar", "symmetry", "num_blocks", "sites", "bond_dims"):
        assert unknown[key] == known[key]
    assert "acme.torus" in tnio("info", "state.tnio")
    tnio("verify", "state.tnio")
    damaged = bytearray(Path("state.tnio").read_bytes())
    damaged[-1] ^= 1
    Path("state.tnio").write_bytes(damaged)
    tnio.refuses("verify", "state.tnio")


def test_blocks_need_the_plugin(tnio, saved, program, build):
    Path("elsewhere").mkdir()
    env = search("elsewhere")
    for message in (
        program("block", "state.tnio", env=env, fails=True),
        tnio.refuses("convert", "state.tnio", "out.npz", "--to", "dense", env=env),
    ):
        assert "acme.torus" in message
        assert env["TNIO_PLUGIN_PATH"] in message
        assert str(build.resolve() / "lib/tnio") in message
    assert not Path("out.npz").exists()


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        ({"a[i] + b[i]": "a[i] ^ b[i]", "(sides[i] - k[i])": "k[i]"}, "fusion rule"),
        ({"*width = 2": "*width = 3"}, "plugin"),
    ],
    ids=["fusion", "width"],
)
def test_a_changed_rule_is_caught(tnio, saved, make_plugin, program, edits, reason):
    make_plugin(edits=edits)
    assert reason in program("block", "state.tnio", env=search("plugins"), fails=True)
    assert reason in tnio.refuses("convert", "state.tnio", "copy.tnio", env=search("plugins"))


@pytest.mark.parametrize("with_manifest", ["", "abcdefgh", "aceg", "bdfh"])
def test_search_order(make_plugin, program, with_manifest):
    paths = ["a/x.so", "b/x.so", "c/x.so", "d/x.so", "e/1.so", "e/2.so", "f/0.so", "g/x.so"]
    libraries = [
        make_plugin(path, printing(path), manifest=letter in with_manifest)
        for letter, path in zip("abcdefgh", paths, strict=True)
    ]
    env = configure("b") | search("e", "f", "g")
    directories = ["dir", libraries[2].parent, "dir", libraries[3].parent]
    assert program(*directories, "link", libraries[0], "unit", TORUS, env=env) == paths[0]
    for path in paths[1:]:
        assert program(*directories, "unit", TORUS, env=env) == path
        Path(path).unlink()
        Path(f"{path}.json").unlink(missing_ok=True)


def test_bundled_plugins_come_last(make_plugin, program):
    make_plugin(edits=printing("own") | {"acme.torus": "tnio.zn"})
    assert program("unit", "tnio.zn(4,6)", env=search("plugins")) == "own"


@pytest.mark.parametrize("path", [None, "", ":", "/absent:", ":/absent", "/absent::/absent"])
def test_the_working_directory_is_not_searched(make_plugin, program, path):
    for directory in (".", "tnio", "plugins"):
        make_plugin(f"{directory}/torus.so")
    env = {} if path is None else {"TNIO_PLUGIN_PATH": path}
    assert "acme.torus" in program("unit", TORUS, env=env, fails=True)


def test_a_manifest_keeps_its_library_unloaded(tnio, make_plugin, program):
    program("save", "U1")
    make_plugin(manifest=True)
    loaded = loaded_libraries(tnio, "convert", "state.tnio", "copy.tnio", env=search("plugins"))
    assert {"cbor.so", "u1.so", "ieee.so"} <= loaded
    assert not {"npz.so", "zn.so", "torus.so"} & loaded
    assert "npz.so" in loaded_libraries(tnio, "convert", "state.tnio", "out", "--to", "dense")
