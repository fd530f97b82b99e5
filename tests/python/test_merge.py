"""Each member of what `tnio merge` writes is restored as its file was."""

import gzip
import os
import random
import resource
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import tnio as package
from tests.python.test_runs import CONFIG
from tests.support.command import cap_resources
from tests.support.trees import assert_same, random_tree


def same_object(a, b, place):
    if isinstance(a, package.Chain | package.Tensor):
        package.save("a.tnio", a, overwrite=True, sync=False)
        package.save("b.tnio", b, overwrite=True, sync=False)
        assert Path("a.tnio").read_bytes() == Path("b.tnio").read_bytes(), place
    else:
        assert a == b, place


def assert_members(merged, files):
    with warnings.catch_warnings():
        # The libraries of the adapters are missing.
        warnings.simplefilter("ignore", package.Note)
        wanted = {name: package.restore(path) for name, path in files.items()}
        assert_same(wanted, package.restore(merged), other=same_object)


@pytest.mark.parametrize("target", ["all.tnio", "all.npz", "all.h5"])
def test_random_trees(command, target):
    rng = random.Random(target)
    files = {f"L{i // 10}/g{i}": f"s/L{i // 10}/g{i}.tnio" for i in range(40)}
    for path in files.values():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        package.save(path, random_tree(rng), sync=False)
    command("merge", "s", "--into", target)
    assert_members(target, files)


def test_files_of_every_kind(command, data, matrix, heisenberg):
    Path("s").mkdir()
    for name in "tenpy/simulation_ising_L6", "tenpy/segment", "itensor/heisenberg_sz_L10":
        packed = (data / f"{name}.h5.gz").read_bytes()
        Path("s", f"{Path(name).name}.h5").write_bytes(gzip.decompress(packed))
    shutil.copytree(data / "tenet" / "mps_u1_heisenberg_l10", "s/tenet")
    shutil.copy(heisenberg, "s/rust.mps")
    np.save("s/array.npy", np.arange(3))
    shared = np.arange(2.0)
    for group in "x/1", "x/2":
        package.save("s/groups.h5", {"a": shared, "b": shared, 3: (group,)}, group=group)
    with package.Run("s/run", CONFIG) as run:
        run.save({"m": matrix, "E": 1j, "large": np.arange(5000.0), "after": shared}, 1)
    command("merge", "s", "--into", "all.tnio")
    assert_members("all.tnio", {path.stem: path for path in sorted(Path("s").iterdir())})
    with pytest.warns(package.Note, match="the adapter 'tenet'"):
        package.restore("all.tnio", object="tenet")
    assert len(command("verify", "s").splitlines()) == len(os.listdir("s"))


def test_names_that_would_meet_keep_their_suffixes(command):
    files = {"a/b": "s/a/b.tnio", "a.tnio": "s/a.tnio", "c.npz": "s/c.npz", "c.tnio": "s/c.tnio"}
    files |= {"\\x1b": "s/\x1b.tnio"}
    Path("s/a").mkdir(parents=True)
    for name, path in files.items():
        package.save(path, {"name": name, "x": np.ones(2)})
    command("merge", "s", "--into", "all.tnio")
    restored = package.restore("all.tnio")
    assert {name: member["name"] for name, member in restored.items()} == {x: x for x in files}


@pytest.mark.parametrize("damage", [lambda x: x[:-1], lambda x: x[:-9] + b"!" + x[-8:]])
@pytest.mark.parametrize("size", [5, 5000])
def test_a_damaged_input_leaves_no_output(command, damage, size):
    for name in "a.tnio", "b.tnio":
        package.save(name, np.ones(size))
    Path("b.tnio").write_bytes(damage(Path("b.tnio").read_bytes()))
    assert "b.tnio: " in command.refuses("merge", "a.tnio", "b.tnio", "--into", "all.tnio")
    assert sorted(os.listdir()) == ["a.tnio", "b.tnio"]


def test_an_input_that_changes_meanwhile_is_refused(command):
    package.save("a.tnio", np.zeros(5000))
    os.mkfifo("b.tnio")
    line = [command.binary, "merge", "a.tnio", "b.tnio", "--into", "all.tnio"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
        # The pipe opens only once the structure of the first file has been read.
        with open("b.tnio", "wb") as pipe:
            package.save("a.tnio", np.ones(5000))
            pipe.write(Path("a.tnio").read_bytes())
        assert b"a.tnio: it changed while it was being merged" in process.stderr.read()
    assert process.returncode == 1 and not Path("all.tnio").exists()


@pytest.mark.parametrize(
    ("format", "count", "size"), [("cbor", 300, 1 << 16), ("tenpy", 40, 5000), ("hdf5", 40, 2)]
)
def test_descriptors_and_memory_do_not_grow_with_the_files(command, format, count, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        if format == "cbor":
            cap_resources(seconds=20, size=64 << 20)

    package.save("one", {"x": np.arange(size, dtype=float), "E": 1}, format=format)
    Path("s").mkdir()
    for i in range(count):
        os.link("one", f"s/{i}")
    command("merge", "s", "--into", "all.tnio", "-o", "sync=false", preexec_fn=limit)
    assert len(package.open("all.tnio")) == count
    assert package.restore("all.tnio", object=f"{count - 1}/x").tolist() == list(range(size))
    os.remove("all.tnio")
