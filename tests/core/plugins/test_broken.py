"""A broken plugin costs only its own ids, and every report of it says why."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

TORUS = "acme.torus(4,6)"
ENTRY = 'TNIO_PLUGIN(torus, "1.0", &kind)'
FORMAT_WITH_ITS_OWN_CORE = """
#include <tnio/format.h>
static const void *own_core(void) { static const char identity; return &identity; }
static tnio_status save(tnio_job *j, const tnio_document *d, tnio_output *o, tnio_error **e) {
    return TNIO_OK;
}
static const tnio_format format = {
    .struct_size = sizeof format, .interface = TNIO_FORMAT_INTERFACE, .id = "acme", .save = save};
TNIO_DEFINE_PLUGIN(acme, "1", own_core, &format)
"""


@pytest.fixture
def env(tmp_path):
    return {"TNIO_PLUGIN_PATH": str(tmp_path / "plugins")}


@pytest.fixture
def check_broken(tnio, make_plugin, program, env):
    """Check that plugins/torus.so is refused for `reason`, and that the rest still works."""
    make_plugin("plugins/working.so", {"acme.torus": "acme.working"})

    def check_broken(reason):
        plugins = json.loads(tnio("plugins", "--json", env=env))["plugins"]
        (broken,) = (plugin for plugin in plugins if "error" in plugin)
        assert Path(broken["library"]).name == "torus.so"
        assert reason in broken["error"]
        assert reason in tnio("plugins", env=env)
        message = program("unit", TORUS, env=env, fails=True)
        assert message.startswith("plugin: ")
        assert "torus.so" in message and reason in message
        others = "U1 x acme.working(2,3)"
        program("save", others, "load", others, env=env)

    return check_broken


@pytest.fixture(params=[False, True], ids=["bare", "manifest"])
def library(request, make_plugin):
    """A working plugin, with or without a manifest, for a test to spoil."""
    return make_plugin(manifest=request.param)


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        ({ENTRY: ""}, "tnio_plugin_v1"),
        ({ENTRY: "#define tnio_plugin_v1 tnio_plugin_v2\n" + ENTRY}, "too new"),
        ({ENTRY: "#undef TNIO_ABI_MINOR\n#define TNIO_ABI_MINOR 99\n" + ENTRY}, "99"),
        ({ENTRY: "const void *tnio_plugin_v1(void) { return NULL; }"}, "entry point"),
        ({".dual = dual,": ""}, "dual"),
        ({"*width = 2;": "int undefined_here(void); *width = undefined_here();"}, "undefined_here"),
    ],
    ids=["no entry", "only v2", "minor", "null entry", "no callback", "undefined symbol"],
)
def test_unusable_code(tnio, library, make_plugin, check_broken, edits, reason):
    make_plugin(edits=edits)
    check_broken(reason)
    assert reason in tnio.refuses("plugins", "--write-manifest", library)


@pytest.mark.parametrize(("size", "reason"), [(0, "too short"), (1000, "ELF")])
def test_not_a_library(library, check_broken, size, reason):
    library.write_text("x" * size)
    check_broken(reason)


@pytest.mark.parametrize("size", [100, 1000, 4096, 9000])
def test_a_truncated_library(library, check_broken, size):
    assert library.stat().st_size > size
    library.write_bytes(library.read_bytes()[:size])
    check_broken("truncated")


def test_a_missing_dependency(library, make_plugin, check_broken):
    needed = make_plugin("needed/libneeded.so", source="int needed;")
    make_plugin(flags=["-Wl,--no-as-needed", f"-L{needed.parent}", "-lneeded"])
    check_broken("libneeded.so")


def test_a_stale_manifest(tnio, make_plugin, program, check_broken, env):
    make_plugin(manifest=True)
    library = make_plugin(edits={"acme.torus": "acme.renamed"})
    check_broken("manifest")
    tnio("plugins", "--write-manifest", library)
    program("unit", "acme.renamed(4,6)", env=env)


def test_a_manifest_with_the_right_id_and_a_stale_alias(make_plugin, check_broken):
    make_plugin(edits={".dual": '.alias = "T", .dual'}, manifest=True)
    make_plugin()
    check_broken("stale")


@pytest.mark.parametrize(
    "text",
    ["", '{"name": ', "[]", "{}", '{"provides": 1}', '{"provides": [{"id": 1}]}', "[" * 100_000],
    ids=lambda text: text[:20],
)
def test_a_malformed_manifest(make_plugin, check_broken, text):
    Path(f"{make_plugin()}.json").write_text(text)
    check_broken("manifest")


def test_a_library_may_serve_two_major_versions(make_plugin, program, env):
    make_plugin(edits={ENTRY: ENTRY + "\nconst void *tnio_plugin_v2(void) { return NULL; }"})
    program("save", TORUS, "load", TORUS, env=env)


def test_a_format_with_a_core_of_its_own(tnio, make_plugin, program, env, root):
    make_plugin("plugins/acme.so", source=FORMAT_WITH_ITS_OWN_CORE, flags=[f"-I{root}/include"])
    program("save", "U1", env=env)
    message = tnio.refuses("convert", "state.tnio", "out", "--to", "acme", env=env, status=2)
    assert "acme.so" in message and "another copy" in message
    tnio("convert", "state.tnio", "out", "--to", "dense", env=env)


def test_two_cores_in_one_process(build, tmp_path):
    core = build / "lib/libtnio.so"
    command = [build / "tests/bin/two_cores", build / "lib/tnio", core, shutil.copy(core, tmp_path)]
    # AddressSanitizer takes the second copy's globals for violations of the one-definition rule.
    output = subprocess.check_output(command, env={"ASAN_OPTIONS": "detect_odr_violation=0"})
    first_format, first_kind, second_format, second_kind = output.decode().splitlines()
    assert first_format == first_kind == second_kind == "found"
    assert "another copy" in second_format
