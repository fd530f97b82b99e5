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


def restore_each(files):
    if isinstance(files, dict):
        return {name: restore_each(member) for name, member in files.items()}
    return package.restore(files)


def assert_members(merged, files):
    with warnings.catch_warnings():
        # The libraries of the adapters are missing.
        warnings.simplefilter("ignore", package.Note)
        assert_same(restore_each(files), package.restore(merged), other=same_object)


@pytest.mark.parametrize("target", ["all.tnio", "all.npz", "all.h5"])
def test_random_trees(command, target):
    rng = random.Random(target)
    files = {f"L{n}": {f"g{i}": f"s/L{n}/g{i}.tnio" for i in range(5, 15)} for n in range(8, 12)}
    for folder, paths in files.items():
        Path("s", folder).mkdir(parents=True)
        for path in paths.values():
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
    restored["a/b"] = restored.pop("a")["b"]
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


def unpack(data, name, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(gzip.decompress((data / f"{name}.h5.gz").read_bytes()))


@pytest.mark.parametrize("format", ["tenpy", "itensor", "yastn"])
def test_folders_become_groups_and_a_merge_can_be_repeated(command, heisenberg, format):
    for energy, folder in enumerate("ab"):
        Path("s", folder).mkdir(parents=True)
        package.save(f"s/{folder}/r.tnio", {"psi": package.load(heisenberg), "E": energy})
    for _ in range(2):
        command("merge", "s", "--into", "s/all.h5", "--to", format, "--overwrite")
    assert list(package.open("s/all.h5")) == ["/a/r/psi", "/b/r/psi"]
    assert [package.restore("s/all.h5", object=f"{x}/r/E") for x in "ab"] == [0, 1]


@pytest.mark.parametrize("result", [np.ones(2), {"E": 1}, {"a": np.ones(2)}])
def test_a_result_among_the_inputs_is_not_replaced(command, result):
    Path("s").mkdir()
    package.save("s/a.tnio", {"x": np.ones(2)})
    package.save("s/b.tnio", result)
    before = Path("s/b.tnio").read_bytes()
    assert "among the inputs" in command.refuses("merge", "s", "--into", "s/b.tnio", "--overwrite")
    assert Path("s/b.tnio").read_bytes() == before


def test_results_beside_a_runs_files_are_found(command):
    with package.Run("s/r", CONFIG) as run:
        run.save({"x": np.ones(2)}, 1)
    for name in "final", "checkpoints/best":
        package.save(f"s/r/{name}.tnio", {"E": 1})
    command("merge", "s", "--into", "all.tnio")
    results = {"checkpoints": {"best": "s/r/checkpoints/best.tnio"}, "final": "s/r/final.tnio"}
    assert_members("all.tnio", {"r.run": "s/r", "r": results})
    command("convert", "s/r/", "--into", "out")
    assert sorted(os.listdir("out")) == ["checkpoints", "final.tnio", "r.tnio"]
    assert command.info("s/r")["format"] == "checkpoint"
    os.truncate("s/r/final.tnio", 20)
    for folder in "s", "s/r":
        assert "s/r/final.tnio: " in command.refuses("verify", folder)
    for lost in "config.json", ".lock":
        Path("s/r", lost).unlink()
        assert "2 of 3 files failed" in command.refuses("verify", "s")


def test_diff_compares_branches_and_values(command):
    shared = np.arange(3.0)
    Path("s/L4").mkdir(parents=True)
    for name, changes in {
        "a": {},
        "b": {"E": 2.0},
        "c": {"x": shared + 1},
        "d": {"t": [1]},
    }.items():
        tree = {"E": 1.0, "t": (1,), "x": shared, "y": shared, "z": {"again": shared}} | changes
        package.save(f"s/L4/{name}.tnio", tree)
    command("merge", "s", "--into", "all.tnio")
    assert command("diff", "s/L4/a.tnio", "all.tnio", "--object", "/", "--object", "L4/a/") == ""
    for name in "abcd":
        done = command.run("diff", "all.tnio", "s/L4/a.tnio", f"--object=/L4/{name}", "--object=/")
        assert (done.returncode, bool(done.stdout)) == (name != "a", name != "a")
    assert command("diff", "s/L4/a.tnio", "s/L4/c.tnio", "--object", "E") == ""
    assert b"1.0 vs 2.0" in command.run("diff", "s/L4/a.tnio", "s/L4/b.tnio", "--object=E").stdout
    for path, cause in ("F", "no object, value or branch at /F"), ("z", "a second name of /x"):
        assert cause in command.refuses("diff", "s/L4/a.tnio", "s/L4/b.tnio", "--object", path)


def test_an_input_option_may_suit_only_one_side(command, data):
    unpack(data, "yastn/hubbard_L5_u1xu1", "y.h5")
    options = {"site": "SpinfulFermions", "symmetry": "U1xU1"}
    package.convert("y.h5", "t.tnio", input_options=options)
    flags = [f"-i{key}={value}" for key, value in options.items()]
    for pair in ("y.h5", "t.tnio"), ("t.tnio", "y.h5"):
        assert package.overlap(*pair, input_options=options).fidelity == pytest.approx(1)
        assert command("overlap", *pair, *flags).startswith("fidelity    1")
        assert command("diff", *pair, *flags) == ""
    command("merge", "y.h5", "t.tnio", "--into", "all.tnio", *flags)
    assert command("diff", "all.tnio", "all.tnio", "--object=y", "--object=t") == ""
    for key in "site", "sight":
        for name in "overlap", "diff":
            assert f'option "{key}"' in command.refuses(
                name, "t.tnio", "t.tnio", f"-i{key}=x", status=2
            )
        for other in "t.tnio", package.load("t.tnio"):
            with pytest.raises(package.OptionError, match=key):
                package.overlap("t.tnio", other, input_options={key: "x"})


def test_dump_finds_a_tensor_inside_a_state(command, data):
    unpack(data, "everyday/itensor_infinite", "a.h5")
    whole = command("dump", "a.h5", "--object", "/psi/AR[1]")
    assert command("dump", "a.h5", "--object", "/psi/AR[1]", "--block", "0") in whole


def test_what_a_merge_leaves_in_a_run_is_noted(tnio):
    with package.Run("sweep/a", CONFIG) as run:
        run.save({"E": -1.0}, 1)
    assert "parameters, steps and rows stay" in tnio.refuses(
        "merge", "sweep", "--into", "all.tnio", "--strict"
    )
    assert not Path("all.tnio").exists()
