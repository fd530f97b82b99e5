"""Sample artifacts that tnio wrote, and fixtures that copy and judge them."""

import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.command import Tnio
from tests.support.ground_state_jobs import Job
from tests.support.paths import BUILD, DATA
from tests.system.verifier.judges import CHANGED, NEW, NOT_FINITE, PARAMETERS, disagreement, write


def make_own_run():
    """Three jobs, which each have another `chi`."""
    jobs = [(8, 1, ["1", "17"]), (16, 1, ["2", "16"]), (32, math.nan, ["3", "1", "finish"])]
    for chi, number, rest in jobs:
        write(Path(f"chi{chi}.json"), PARAMETERS | {"chi": chi})
        np.save("state.npy", np.full(2, number, float))
        command = [BUILD / "tests/bin/add_step", f"chi{chi}.json", "own", "state.npy", *rest]
        subprocess.run(command, check=True)
    # Lost parts fill the pages, and cost the tests no time.
    Path("own/trajectory/part-000020.parquet").write_text("damaged")
    for index in {*range(34)} - {0, 16, 20, 33}:
        Path(f"own/trajectory/part-{index:06}.parquet").unlink()
    Tnio()("run", "set-aside", "own")
    shutil.copytree(f"own/{CHANGED}", "changed-checkpoint")
    shutil.copytree(f"own/{NOT_FINITE}", "not-finite-checkpoint")
    shutil.copytree("own/trajectory", "paged", ignore=shutil.ignore_patterns("damaged"))


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A directory with one artifact of each kind, in both dialects."""
    directory = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        make_own_run()
        Job(sites=4).run("run")
        Job("tenet", sites=4).run("tenet")
        shutil.copytree(f"run/{NEW}", "checkpoint")
        shutil.copytree(f"tenet/{NEW}", "directory-checkpoint")
        shutil.copytree("run/trajectory", "trajectory")
        for name in ("checkpoint", "dataset", "artifacts"):
            shutil.copytree(DATA / "qslib" / name, f"qslib-{name}")
        shutil.copy(DATA / "qslib/config.json", "qslib.json")
        shutil.copytree("qslib-artifacts", "artifacts", ignore=shutil.ignore_patterns("*.json"))
        Tnio()("run", "bind", "artifacts", "job.json")
        command = [
            BUILD / "tests/bin/make_qslib_run",
            "qslib.json",
            "qslib-checkpoint",
            "qslib-run",
        ]
        subprocess.run(command, check=True)
        shutil.copytree(sorted(Path("qslib-run/checkpoints").iterdir())[-1], "qslib-own-checkpoint")
    return directory


@pytest.fixture
def agree(tnio):
    def check(path, sound):
        found = disagreement(tnio, path, sound)
        assert not found, found

    return check


@pytest.fixture
def copy(tnio, samples):
    def fresh(kind):
        shutil.rmtree("copy", ignore_errors=True)
        return Path(shutil.copytree(samples / kind, "copy"))

    return fresh
