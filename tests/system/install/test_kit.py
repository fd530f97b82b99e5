"""The example plugins, built once against an installation, and used from every other."""

import json
import re
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.system.install.installed import build_example, run


@pytest.fixture(scope="module", params=["tree", "wheel"])
def env(request, home, tree, tmp_path_factory):
    work = tmp_path_factory.mktemp("kit")
    in_wheel = run(home / "wheel/bin/python", "-c", "import tnio; print(tnio.PREFIX)").strip()
    for name in "fibonacci", "q15", "flat":
        build = build_example(
            f"plugins/{name}", tree if request.param == "tree" else in_wheel, work
        )
        assert "100% tests passed" in run("ctest", "--no-tests=error", "-V", cwd=build)
        run("cmake", "--install", build, "--prefix", work)
    return {"TNIO_PLUGIN_PATH": str(work / "lib/tnio")}


def test_from_python_and_from_the_command(home, tree, env):
    python = home / "wheel/bin/python"
    page = (ROOT / "docs/guides/plugin-tutorial.md").read_text()
    tutorial, *in_python = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert run(python, "-c", "".join(in_python)).endswith("True\n")
    assert run(python, "-c", tutorial, env=env) == "5\n"
    names = ["anyons.tnio", "a.npz", "a.h5", "a.flat", "again.tnio"]
    for tnio in tree / "bin/tnio", home / "git/bin/tnio":
        for source, target in zip(names, names[1:], strict=False):
            run(tnio, "convert", source, target, env=env)
        assert Path("again.tnio").read_bytes() == Path("anyons.tnio").read_bytes()
        info = json.loads(run(tnio, "info", "--json", "a.flat", env=env))
        assert (info["format"], info["objects"][0]["symmetry"]) == ("example.flat", ["Fib"])
    program = """if True:
        import numpy as np, tnio
        first = tnio.load("anyons.tnio")
        for name in "b.tnio", "b.npz", "b.h5", "b.flat":
            tnio.save(name, first)
            blocks = tnio.load(name).blocks
            assert list(blocks) == list(first.blocks)
            assert all(np.array_equal(blocks[key], first.blocks[key]) for key in blocks)
        tnio.save("q.flat", np.array([0.3, -1.0]), scalar="example.q15", lossy=True)
        print(tnio.load("q.flat").blocks[0,].view("i2").tolist())
    """
    assert run(python, "-c", program, env=env) == "[9830, -32768]\n"
    assert "example.fibonacci" in run(python, "-c", "import tnio; tnio.load('b.h5')", status=1)
