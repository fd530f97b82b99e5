"""`tnio run ...`, and the other commands on runs."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.modules.run.sample_run import CONFIG, make_run, make_sample

FIRST, SECOND = (f"run/checkpoints/step-00000000000{step}" for step in (1, 2))


@pytest.fixture
def state(tnio, build, data):
    make_sample(tnio, build, data)
    return "psi.tnio"


def damage(path):
    content = bytearray(Path(path).read_bytes())
    content[len(content) // 2] ^= 1
    Path(path).write_bytes(content)


def snapshot():
    return {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]}


def test_verify_audits_each_kind_and_writes_nothing(tnio, state):
    before = snapshot()
    assert "run with 2 checkpoints, complete trajectory of 2 rows in 2 parts" in tnio(
        "verify", "run"
    )
    assert "checkpoint of step 1" in tnio("verify", FIRST)
    assert "complete trajectory" in tnio("verify", "run/trajectory")
    assert "a valid tnio-config-v1" in tnio("verify", "chain.yaml")
    assert "norm" in tnio("verify", "--physics", "run")
    assert snapshot() == before


def test_verify_names_every_damaged_file(tnio, state):
    files = [f"{FIRST}/state.tnio", f"{SECOND}/config.json", "run/trajectory/part-000001.parquet"]
    for path in files:
        damage(path)
    message = tnio.refuses("verify", "run")
    assert all(path in message for path in files)


def test_other_commands_take_the_state_alone(tnio, state):
    assert tnio.info(FIRST)["format"] == "checkpoint"
    damage(f"{SECOND}/state.tnio")
    assert "BLAKE3" in tnio.refuses("convert", SECOND, "out.npz")
    assert "passed over step 2" in tnio.refuses("convert", "--strict", "run", "out.npz")
    done = tnio.run("convert", "run", "out.npz")
    assert done.returncode == 0 and b"passed over step 2" in done.stderr
    tnio("diff", state, "out.npz")


def test_list_and_latest(tnio, state):
    assert tnio("run", "latest", "run", "chain.yaml") == SECOND + "\n"
    damage(f"{SECOND}/state.tnio")
    assert tnio("run", "latest", "run") == FIRST + "\n"
    rows = [line.split()[:2] for line in tnio("run", "list", "run").splitlines()]
    assert rows == [["1", "ok"], ["2", "bad"]]
    listed = json.loads(tnio("run", "list", "--json", "run"))
    assert listed[0] == json.loads(tnio("run", "latest", "--json", "run"))
    assert "state.tnio" in listed[1]["error"]
    Path("other.yaml").write_text(CONFIG.replace("J: 1", "J: 2"))
    assert "J is 1.0 there, and 2.0 here" in tnio.refuses("run", "latest", "run", "other.yaml")


def test_a_first_start_is_told_from_a_lost_run(tnio, state):
    assert tnio("run", "latest", "--allow-none", "new", "chain.yaml") == ""
    assert "new" in tnio.refuses("run", "latest", "new")
    assert "typo.yaml" in tnio.refuses("run", "latest", "--allow-none", "new", "typo.yaml")
    for path in (FIRST, SECOND):
        os.remove(f"{path}/state.tnio")
    assert "no checkpoint verifies" in tnio.refuses("run", "latest", "--allow-none", "run")


def test_nothing_else_passes_for_a_first_start(tnio, state):
    latest = ("run", "latest", "--allow-none")
    assert "it is a checkpoint" in tnio.refuses(*latest, FIRST)
    assert "the directory above" in tnio.refuses(*latest, "run/checkpoints")
    assert "not a run" in tnio.refuses(*latest, "run/trajectory")
    os.renames("run/checkpoints", "copy/checkpoints")
    assert tnio(*latest, "copy") == SECOND.replace("run", "copy") + "\n"
    assert "checkpoints is gone" in tnio.refuses(*latest, "run")
    assert "checkpoints is gone" in tnio.refuses("verify", "run")
    os.symlink("unmounted", "run/checkpoints")
    assert "run/checkpoints: a symbolic link" in tnio.refuses(*latest, "run")
    os.mkdir("run/unmounted")
    assert tnio(*latest, "run", "chain.yaml") == ""
    Path("other.yaml").write_text(CONFIG.replace("J: 1", "J: 2"))
    assert "another configuration" in tnio.refuses(*latest, "run", "other.yaml")


def test_a_run_gives_nothing_of_another_configuration(tnio, build, state):
    Path("chain.yaml").write_text(CONFIG.replace("J: 1", "J: 2"))
    make_run(build, "other", check=True)
    shutil.copy("other/config.json", "run")
    for words in (["info"], ["run", "rows"], ["run", "recover"]):
        assert "another configuration" in tnio.refuses(*words, "run")


def test_a_damaged_configuration_hides_no_results(tnio, state):
    Path("run/config.json").write_text("")
    for words in (["info"], ["run", "rows"], ["run", "list"], ["run", "latest"]):
        done = tnio.run(*words, "run")
        assert done.returncode == 0 and done.stdout and b"run/config.json" in done.stderr


def test_verify_says_what_it_did_not_check(tnio, state):
    assert "audited as a run" in tnio.refuses("run", "bind", "run", "chain.yaml")
    shutil.copy(f"{FIRST}/manifest.json", "run")
    shutil.copy("run/trajectory/part-000001.parquet", "run/trajectory/copy.parquet")
    done = tnio.run("verify", "run")
    assert done.returncode == 0
    assert b"run/manifest.json" in done.stderr and b"not checked: copy.parquet" in done.stderr
    done = tnio.run("verify", "--physics", "run/trajectory")
    assert done.returncode == 0 and b"no state" in done.stderr


def test_recover_publishes_the_marker(tnio, state):
    marker = Path("run/trajectory/COMPLETE")
    marker.unlink()
    assert "tnio run recover" in tnio.refuses("verify", "run/trajectory")
    assert not marker.exists()
    tnio("run", "recover", "run")
    assert marker.read_text() == "tnio-dataset-complete-v1\n"


def test_rows_suit_numpy(tnio, state):
    text = tnio("run", "rows", "run")
    assert text.startswith("# step energy done\n")
    np.testing.assert_array_equal(np.loadtxt(io.StringIO(text)), [[1, np.nan, 0], [2, -0.1, 1]])
    assert json.loads(tnio("run", "rows", "--json", "run"))["columns"]["step"] == [1, 2]


def test_config_and_bind(tnio, state):
    checksum = tnio("run", "config", "chain.yaml").strip()
    assert tnio("run", "config", "/dev/stdin", input=CONFIG.encode()).strip() == checksum
    assert json.loads(tnio("run", "config", "--json", "chain.yaml"))["application"] == {}
    tnio("run", "bind", ".", "chain.yaml")
    assert json.loads(Path("manifest.json").read_text())["config_checksum"] == checksum
    assert "ok (manifest" in tnio("verify", ".")
    damage(state)
    assert state in tnio.refuses("verify", ".")


def test_usage(tnio):
    assert "run latest" in tnio("run", "--help")
    assert "--allow-none" in tnio("run", "latest", "--help") == tnio("help", "run", "latest")
    for words in (["run"], ["run", "lst", "x"], ["run", "list"]):
        tnio.refuses(*words, status=2)
