"""After a simulated power cut at any moment, the old or the new state is there, whole."""

import os
import re
from pathlib import Path

import pytest

from tests.support.command import SANITIZED
from tests.support.ground_state_jobs import Job, assert_ends_as, in_memory  # noqa: F401
from tests.support.paths import DATA, STATE
from tests.system.faults.power_cuts import (
    power_cuts,
    power_cuts_of_command,
    read_folder,
    write_folder,
)

pytestmark = pytest.mark.usefixtures("in_memory")

FORMATS = ["cbor", "npz", "hdf5", "ariadnetor", "tenpy", "itensor", "dense", "tenet", "yastn"]
OLDER_STATE = DATA / "tenet/mps_u1_heisenberg_l7_charge3"


def visible(files):
    return {name: data for name, data in files.items() if not re.search(r"(^|/)\.", name)}


def assert_old_or_new(tnio, *arguments):
    old = read_folder("saved")
    command = ["convert", STATE, "saved/psi", *arguments]
    moments = power_cuts_of_command("saved", tnio.binary, *command)
    new = read_folder("saved")
    assert old != new
    assert all(visible(files) in (old, new) for outcomes in moments for files in outcomes), "torn"
    assert all(visible(files) == new for files in moments[-1]), "a save that returned is lost"
    return moments


@pytest.fixture(autouse=True)
def saved(in_memory):  # noqa: F811
    Path("saved").mkdir()


@pytest.mark.parametrize("name", FORMATS)
def test_a_save_over_an_older_state(tnio, name):
    tnio("convert", OLDER_STATE, "saved/psi", "--to", name)
    assert_old_or_new(tnio, "--to", name, "--overwrite")


def test_adding_a_group(tnio):
    tnio("convert", OLDER_STATE, "saved/psi", "--to", "hdf5", "-o", "group=/first")
    assert_old_or_new(tnio, "--to", "hdf5", "-o", "group=/second")


def test_a_save_on_a_later_day_clears_what_a_cut_left(tnio):
    for files in [files for outcomes in assert_old_or_new(tnio) for files in outcomes[:2]]:
        write_folder("saved", files)
        for name in files:
            os.utime(Path("saved", name), (0, 0))
        tnio("convert", STATE, "saved/psi")
        assert list(read_folder("saved")) == ["psi"]


def test_a_save_without_syncs_is_found_out(tnio):
    tnio("convert", OLDER_STATE, "saved/psi")
    with pytest.raises(AssertionError, match="torn"):
        assert_old_or_new(tnio, "-o", "sync=false")


def newest_step(files):
    return max(map(int, re.findall(r"checkpoints/step-(\d+)", " ".join(files))), default=0)


def outline(files):
    """Half-written temporaries are alike, since they are only ever removed."""
    hidden = {re.match(r"(.*?tnio-tmp-)(lock)?|", name)[0] for name in files}
    return frozenset([*visible(files).items(), *hidden])


@pytest.mark.parametrize("background", [False, True], ids=["waiting", "background"])
def test_a_run_resumes_to_the_same_end(tnio, background):
    job = Job(background=background, sites=4, steps=4, checkpoint_every=2, keep_last=1)
    job.run("reference")
    moments = power_cuts("saved", lambda prefix: job.run("saved/run", under=prefix))
    assert all(visible(files) == visible(read_folder("saved")) for files in moments[-1])
    safe = [newest_step(outcomes[0]) for outcomes in moments]
    assert safe == sorted(safe) and set(safe) == {0, 2, 4}
    distinct = {}
    for step, outcomes in zip(safe, moments, strict=True):
        assert min(map(newest_step, outcomes)) == step
        distinct |= {outline(files): files for files in outcomes}
    for files in list(distinct.values())[:: 4 if SANITIZED else 1]:
        write_folder("saved", files)
        if "run/config.json" in files:
            tnio("verify", "saved/run")
        if "run/trajectory/COMPLETE" in files:
            # Opening a finished run changes nothing, so what was being deleted stays.
            write_folder("saved", {k: v for k, v in files.items() if "tnio-tmp" not in k})
        assert_ends_as(tnio, job, "saved/run", "reference")
    print(f"{len(moments)} moments, {len(distinct)} distinct outcomes")
