"""tnio and the script agree on runs whose configuration changed, or whose state is not finite."""

import shutil

import pytest

from tests.system.verifier.judges import (
    CHANGED,
    FIRST,
    NOT_FINITE,
    PARAMETERS,
    checksum,
    edit,
    read,
    rebind,
    script,
    write,
)


def put(path, record):
    """Add a file to a checkpoint, or replace one, and list it."""
    unlist(path)
    write(path, record)
    manifest = path.parent / "manifest.json"
    edit(manifest, entries=[*read(manifest)["entries"], {"path": path.name}])
    rebind(path)


def unlist(path):
    manifest = path.parent / "manifest.json"
    edit(manifest, entries=[e for e in read(manifest)["entries"] if e["path"] != path.name])


def remove(path):
    unlist(path)
    path.unlink()


def wrong_mark(checkpoint):
    put(checkpoint / "trajectory.json", read(checkpoint / "trajectory.json") | {"parts": 3})


def copier(source, target):
    return lambda run: put(run / target, read(run / source))


RUNS = {
    "whole": (True, lambda run: None),
    "only changed checkpoints": (True, lambda run: shutil.rmtree(run / FIRST)),
    "no good checkpoint": (True, lambda run: [shutil.rmtree(run / c) for c in (FIRST, CHANGED)]),
    "no first configuration": (False, lambda run: remove(run / CHANGED / "first-config.json")),
    "an unlisted first configuration": (
        False,
        lambda run: unlist(run / CHANGED / "first-config.json"),
    ),
    "another first configuration": (
        False,
        copier(f"{NOT_FINITE}/config.json", f"{CHANGED}/first-config.json"),
    ),
    "its own as the first configuration": (
        False,
        copier(f"{CHANGED}/config.json", f"{CHANGED}/first-config.json"),
    ),
    "a needless first configuration": (True, copier("config.json", f"{FIRST}/first-config.json")),
    "a foreign one that is not finite": (
        False,
        copier(f"{CHANGED}/config.json", f"{NOT_FINITE}/first-config.json"),
    ),
    "the first configuration as its own": (False, copier("config.json", f"{CHANGED}/config.json")),
    "plain parameters in a checkpoint": (
        False,
        lambda run: put(run / FIRST / "config.json", PARAMETERS),
    ),
    "plain parameters as the first": (
        False,
        lambda run: put(run / CHANGED / "first-config.json", PARAMETERS),
    ),
    "plain parameters in the run": (False, lambda run: write(run / "config.json", PARAMETERS)),
    "a run with its newest configuration": (
        False,
        lambda run: shutil.copy(run / CHANGED / "config.json", run),
    ),
    "a trajectory with the newest configuration": (
        False,
        lambda run: edit(
            run / "trajectory/manifest.json",
            config_checksum=checksum(run / CHANGED / "config.json"),
        ),
    ),
    "an unlisted not-finite.json": (
        False,
        lambda run: unlist(run / NOT_FINITE / "not-finite.json"),
    ),
    "another record as not-finite.json": (
        False,
        copier("config.json", f"{NOT_FINITE}/not-finite.json"),
    ),
    "no objects at fault": (
        False,
        lambda run: put(
            run / NOT_FINITE / "not-finite.json",
            {"schema_version": "tnio-not-finite-v1", "objects": []},
        ),
    ),
    "a wrong mark in the newest good checkpoint": (False, lambda run: wrong_mark(run / CHANGED)),
    "a wrong mark in one that is not finite": (True, lambda run: wrong_mark(run / NOT_FINITE)),
    "a wrong mark in an older one": (True, lambda run: wrong_mark(run / FIRST)),
}


@pytest.mark.parametrize("case", RUNS)
def test_runs(agree, copy, case):
    sound, change = RUNS[case]
    change(copy("own"))
    agree("copy", sound)


@pytest.mark.parametrize("gone, chi", [((), 16), ((CHANGED,), 8)])
def test_a_required_configuration_is_the_newest_good_one(tnio, copy, samples, gone, chi):
    run = copy("own")
    for name in gone:
        shutil.rmtree(run / name)
    for config in samples.glob("chi*.json"):
        status = int(config.stem != f"chi{chi}")
        assert tnio.run("run", "latest", run, config).returncode == status
        assert script(run, "--config", config)[0] == status
    assert script(run)[1].split()[-1] == checksum(run / "config.json")


def test_a_required_configuration_without_a_good_checkpoint(copy, samples):
    run = copy("own")
    RUNS["no good checkpoint"][1](run)
    assert script(run, "--config", samples / "chi8.json")[0] == 0
    assert script(run, "--config", samples / "chi32.json")[0] == 1


@pytest.mark.parametrize("name, chi", [(CHANGED, 16), (NOT_FINITE, 32)])
def test_a_checkpoint_alone_has_the_configuration_that_made_it(samples, name, chi):
    checkpoint = samples / "own" / name
    status, output = script(checkpoint, "--config", samples / f"chi{chi}.json")
    assert status == 0 and output.split()[-1] == checksum(checkpoint / "config.json")
    assert ("it is not finite in /" in output) == (name == NOT_FINITE)
    assert script(checkpoint, "--config", samples / "chi8.json")[0] == 1
