"""Dependencies point one way, as docs/reference/architecture.md draws them."""

import ast
import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support.paths import BUILD, ROOT

CORE = ["base", "bytes", "context", "model", "description", "convert"]
CORE = [f"core/{name}" for name in [*CORE, "operations/isolation", "operations"]]
FORMATS = "plugins/formats/"
ITENSOR = "plugins/peers/itensor"

# What a folder may use beside itself, support/ and the public headers. A folder that is not
# listed belongs to the nearest one above it that is, or else stands alone.
MAY_USE = {
    **{layer: CORE[:place] for place, layer in enumerate(CORE)},
    "core": [],
    "support": [],
    FORMATS + "npz/zip": [],
    FORMATS + "npz/npy": [FORMATS + "npz/zip"],
    FORMATS + "npz/plain": [FORMATS + "npz/native"],
    FORMATS + "hdf5/common": [],
    FORMATS + "hdf5/itensor": [ITENSOR + "/rules"],
    ITENSOR: [ITENSOR + "/rules"],
    ITENSOR + "/rules": [],
    "plugins/sectors/sun": ["plugins/sectors/su2"],
    "modules/mps": [],
    "modules/plot": [],
    "modules/run": [FORMATS + "npz/npy"],
    "modules/mpi": ["modules/run"],
    "cli": ["modules/check", "modules/plot", "bench/workloads"],
    "bench": ["bench/workloads"],
    "bench/workloads": [],
}
# What every format of a plugin may use.
SHARED = [FORMATS + name for name in ["npz/zip", "npz/npy", "hdf5/common"]]


def sources(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob("*.[ch]*"))
    return sorted(path for path in found if path.suffix in (".c", ".cpp", ".h"))


def part_of(path):
    listed = (str(folder) for folder in Path(path).parents if str(folder) in MAY_USE)
    return next(listed, str(Path(path).parent))


def may_use(user, used):
    """A plugin's top folder lists its formats, and holds what they share."""
    a, b = part_of(user), part_of(used)
    if a.startswith(FORMATS) and a not in SHARED:
        plugin = Path(*Path(a).parts[:3])
        if Path(b) == plugin or (
            Path(b).parent == plugin and (b in SHARED or user == str(plugin / "plugin.c"))
        ):
            return True
    return b in (a, "support", *MAY_USE.get(a, ()))


def symbols(path, *flags):
    listing = subprocess.run(
        ["nm", "-gj", *flags, path], check=True, capture_output=True, text=True
    )
    return {name.partition("@")[0] for name in listing.stdout.split()}


@pytest.fixture(scope="module")
def calls():
    """For each source file, those whose symbols it uses. This sees public calls too."""
    objects, wanted = {}, set(sources("core", "plugins", "modules"))
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source in wanted:
            objects[str(source.relative_to(ROOT))] = Path(
                entry["directory"], re.search(r" -o (\S+)", entry["command"])[1]
            )
    homes = defaultdict(set)
    for source, path in objects.items():
        for name in symbols(path, "--defined-only"):
            homes[name].add(source)
    return {
        source: {home for name in symbols(path, "-u") for home in homes[name]}
        for source, path in objects.items()
    }


def circle_in(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as found:
        return found.args[1]
    return None


def test_the_checks_can_fail():
    assert may_use("core/model/leg.c", "core/bytes/input.h")
    assert may_use(FORMATS + "hdf5/new/read.c", FORMATS + "hdf5/common/read.h")
    assert not may_use(FORMATS + "npz/zip/reader.c", FORMATS + "npz/npy/header.h")
    assert not may_use("core/bytes/input.c", "core/model/leg.h")
    assert not may_use("core/operations/isolation/serve.c", "core/operations/open.h")
    assert not may_use("support/system/files.c", "core/base/base.h")
    assert not may_use("modules/mps/mps.c", "core/model/chain.h")
    assert not may_use(FORMATS + "hdf5/common/read.c", FORMATS + "hdf5/tenpy/tenpy.h")
    assert not may_use(FORMATS + "hdf5/tenpy/save.c", FORMATS + "hdf5/itensor/itensor.h")
    assert circle_in({"a": {"b"}, "b": {"a"}}) and not circle_in({"a": {"b"}})
    assert circle_in(MAY_USE) is None


def test_includes_point_one_way():
    includes = {
        str(path.relative_to(ROOT)): re.findall(r'^#include "(.*)"', path.read_text(), re.M)
        for path in sources("core", "support", "plugins", "modules", "cli", "bench")
    }
    pairs = [(user, used) for user, headers in includes.items() for used in headers]
    assert len(pairs) > 500
    assert [pair for pair in pairs if pair[1] not in includes] == [], "name it from the top folder"
    assert [pair for pair in pairs if not may_use(*pair)] == []
    assert circle_in(includes) is None


def test_no_layer_of_the_core_calls_a_later_one(calls):
    core = {source for source in calls if part_of(source) in CORE}
    pairs = [(user, used) for user in core for used in calls[user] & core]
    assert len(pairs) > 100
    assert [pair for pair in pairs if not may_use(*pair)] == []


def test_the_files_of_a_folder_form_no_circle(calls):
    neighbours = {
        user: {used for used in calls[user] if Path(used).parent == Path(user).parent}
        for user in calls
    }
    assert circle_in(neighbours) is None


def test_the_python_modules_form_no_circle():
    graph = {}
    for path in (ROOT / "python/tnio").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)
        nodes = [x for x in ast.walk(ast.parse(path.read_text())) if isinstance(x, ast.ImportFrom)]
        graph[name.removesuffix(".__init__")] = {(x.module, y.name) for x in nodes for y in x.names}
    imports = {
        user: {
            f"{module}.{name}" if f"{module}.{name}" in graph else module for module, name in used
        }
        for user, used in graph.items()
    }
    assert "tnio._c" in imports["tnio._tensor"]
    assert circle_in(imports) is None


def test_plugins_and_modules_import_only_what_is_public():
    public = "".join(path.read_text() for path in (ROOT / "include/tnio").glob("*.h"))
    libraries = [*BUILD.glob("lib/tnio/*.so"), *BUILD.glob("lib/libtnio_*.so")]
    imported = {
        name for path in libraries for name in symbols(path, "-Du") if name.startswith("tnio_")
    }
    assert "tnio_job_new" in imported
    assert [name for name in imported if f"{name}(" not in public] == []
