"""Networks in HDF5 files of the user's, and in runs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import cbor2
import h5py
import numpy as np
import pytest

import tnio

CONFIG = {"L": 3}
NAMES = ["a/b", "", "."]
NATIVE = ["cbor", "npz", "hdf5"]


def parts(seed):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(3, 2, 3)) for _ in NAMES], rng.random(3)


def ring(arrays, weights, **options):
    wiring = [[f"e{i}", f"p{i}", f"e{(i + 1) % 3}"] for i in range(3)]
    nodes = dict(zip(NAMES, zip(arrays, wiring, strict=True), strict=True))
    return tnio.Network(nodes, ["p0", "p1", "p2"], weights={"e2": weights}, **options)


def assert_is(network, seed):
    arrays, weights = parts(seed)
    assert network.wiring == ring(arrays, weights).wiring
    np.testing.assert_array_equal([network[name].to_dense() for name in NAMES], arrays)
    np.testing.assert_array_equal(network.weights["e2"], weights)


def standalone_verifier(root, path):
    command = [sys.executable, root / "scripts/verify_artifacts.py", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def test_the_documented_snippet_finds_a_node_by_its_name(root):
    arrays, weights = parts(1)
    tnio.save("network.h5", ring([np.asfortranarray(array) for array in arrays], weights))
    names = {}
    page = (root / "docs/formats/hdf5.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1].replace('"B"', '"."'), names)
    np.testing.assert_array_equal(names["array"], arrays[2])
    assert names["edges"] == ["e2", "p2", "e0"]
    with h5py.File("network.h5") as file:
        np.testing.assert_array_equal(file["objects/weights/4/data"], weights)


@pytest.mark.parametrize("isolate", [True, False])
def test_it_lives_in_a_group_of_the_users_file(isolate):
    with h5py.File("own.h5", "w") as file:
        file["energy"] = -1.5
    for seed, group in enumerate(["/a", "/b", "/a"]):
        tnio.save("own.h5", ring(*parts(seed)), group=group, isolate=isolate)
    assert_is(tnio.load("own.h5", group="/a", isolate=isolate), 2)
    assert_is(tnio.open("own.h5", isolate=isolate).network("/b"), 1)
    with h5py.File("own.h5", "a") as file:
        assert file["energy"][()] == -1.5
        file["a/objects/nodes/1/remark"] = 1
    with pytest.raises(tnio.LossyError, match="nodes/1/remark"):
        tnio.save("own.h5", ring(*parts(0)), group="/a", isolate=isolate)


@pytest.mark.parametrize("format", NATIVE)
def test_a_run_keeps_its_last_networks(format, command, root):
    with tnio.Run("run", CONFIG, keep_last=2) as run:
        for step in range(4):
            arrays, weights = parts(step)
            run.save(ring(arrays, weights), step, format=format, wait=False)
            arrays[0][...] = weights[...] = np.nan
    assert [entry["step"] for entry in tnio.list_checkpoints("run")] == [2, 3]
    with tnio.Run("run", CONFIG) as run:
        assert_is(run.state, 3)
    assert_is(tnio.open("run/checkpoints/step-000000000002").network(), 2)
    command("verify", "run")
    standalone_verifier(root, "run")


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize("part", ['node "."', 'the weights of edge "e2"', "the prefactor"])
def test_what_is_not_finite_is_named(part, wait, command, root):
    arrays, weights = parts(2)
    if part != "the prefactor":
        (arrays[2] if "node" in part else weights).flat[1] = np.inf
    spoiled = ring(arrays, weights, prefactor=np.nan)
    message = f"/net holds an infinity or NaN, first in {part}"
    with pytest.warns(tnio.Note, match=re.escape(message)), tnio.Run("run", CONFIG) as run:
        run.save({"energies": np.array([np.nan, 1]), "net": ring(*parts(1))}, 1)
        run.save({"energies": np.array([np.nan, 1]), "net": spoiled}, 2, wait=wait)
    assert message in tnio.list_checkpoints("run")[1]["not_finite"]
    assert f"first in {part}" in standalone_verifier(root, "run")
    with pytest.warns(tnio.Note, match="passed over step 2.*" + re.escape(message)):
        assert_is(tnio.restore("run")["net"], 1)


def test_a_checkpoint_does_not_turn_it_into_a_chain(heisenberg):
    network = tnio.Network.from_chain(tnio.load(heisenberg))
    with tnio.Run("run", CONFIG) as run, pytest.raises(tnio.UnsupportedError, match="same objects"):
        run.save(network, 1, format="ariadnetor")
    assert tnio.list_checkpoints("run") == []


def test_a_checkpoint_binds_the_wiring():
    arrays, weights = parts(1)
    with tnio.Run("run", CONFIG) as run:
        run.save(ring(arrays, weights), 1)
        run.save(tnio.Network({n: (arrays[0], list("xyz")) for n in NAMES}, []), 2)
    records = [json.loads(x.read_text()) for x in Path("run").glob("*/*/checkpoint.json")]
    assert len({record["state"]["layout_fingerprint"] for record in records}) == 2


@pytest.mark.parametrize("network", [ring(*parts(1)), tnio.Network({}, [])], ids=["ring", "empty"])
def test_every_file_has_a_key_that_stops_the_first_release(network):
    """It looks for such keys of an object before it reads anything else of it."""
    for format in NATIVE:
        tnio.save(format, network, format=format)
    stream = Path("cbor").read_bytes()
    with h5py.File("hdf5") as file, np.load("npz") as archive:
        descriptions = [
            cbor2.loads(stream[16 : 16 + int.from_bytes(stream[8:16], "little")]),
            json.loads(archive["tnio.json"].item()),
            json.loads(file["description"][()].tobytes()),
        ]
    assert all("!edges" in description["objects"][0] for description in descriptions)
