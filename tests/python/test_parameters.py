"""A user's own parameters as a run's configuration, and what a later job may change."""

import argparse
import collections
import dataclasses
import datetime
import enum
import json
import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.python.test_runs import CONFIG

PSI = np.ones(3)
DMRG = {
    "Ly": 4,
    "t": 1 + 0.5j,
    "chi_list": {0: 32, 10: 64},
    "trunc": {"chi_max": 64},
    "mixer": None,
}


def job(config, *steps, path="run", **options):
    """Gives the step that it resumed from."""
    with tnio.Run(path, config, **options) as run:
        for step in steps:
            run.save(PSI, step)
        return run.progress and run.progress["step"]


def stored(config):
    shutil.rmtree("scratch", ignore_errors=True)
    job(config, path="scratch")
    return Path("scratch/config.json").read_text()


def refusal(config, **options):
    with pytest.raises(tnio.MismatchError) as caught:
        job(config, **options)
    return str(caught.value)


def with_chi(chi):
    return DMRG | {"trunc": {"chi_max": chi}}


@dataclasses.dataclass
class Settings:
    a: int = 1


@dataclasses.dataclass
class OtherModel:
    a: int = 1


def test_a_class_or_a_name_that_tells_the_physics_counts():
    first, second = enum.Enum("Model", "ISING HUBBARD"), enum.Enum("Model", "XY ISING")
    assert stored({"x": first.ISING}) == stored({"x": second.ISING}) != stored({"x": second.XY})
    pairs = [collections.namedtuple("Pair", fields)(1, 2) for fields in ("J h", "h J")]
    values = [Settings(), OtherModel(), *pairs, Fraction(1, 3), datetime.timedelta(hours=2)]
    assert len({stored({"x": value}) for value in values}) == len(values)
    assert stored(Settings()) == stored({"a": 1})


SAME = [
    [100, 100.0, np.int8(100), np.float32(100), np.array(100), np.longdouble(100)],
    [10**18, 1e18],
    [2**70, 2.0**70],
    [[0, 1], (0, 1), range(2), np.arange(2.0)],
    [float("nan"), -float("nan"), np.float32("nan")],
    [1j, np.complex64(1j)],
    ["a", Path("a"), np.str_("a")],
    [{"a": 1}, argparse.Namespace(a=1)],
    [{1: 0, 2: 0}, {np.int64(2): 0, 1.0: 0}],
    [complex, np.complex128, np.dtype("c16")],
]
DISTINCT = [
    *(
        None,
        False,
        True,
        0,
        1,
        "1",
        1 + 0j,
        0.1,
        0.1000001,
        2.0**70,
        2**70 + 1,
        2**2000,
        "",
        [],
        {},
    ),
    *(np.inf, -np.inf, "inf", {"$f64": "7ff0000000000000"}, {"$complex": [1, 0]}, [1, 0], {1, 0}),
    *({1: 0}, {"1": 0}, {"$1": 0}, {True: 0}, {"true": 0}, {None: 0}, {(1,): 0}, {"[1]": 0}),
    *({1e-7: 0}, {np.inf: 0}, {1j: 0}, b"a", "a", "a\0", "\udcff", {"\udcff": 0}, complex("inf")),
]


@pytest.mark.parametrize("spellings", SAME)
def test_the_spelling_of_a_value_does_not_count(spellings):
    assert len({stored({"x": value}) for value in spellings}) == 1


def test_different_values_stay_different_and_come_back():
    texts = {stored({})}
    for value in DISTINCT:
        texts.add(stored({"x": value}))
        assert repr(tnio.read_parameters("scratch")) == repr({"x": value})
    assert len(texts) == len(DISTINCT) + 1


def test_files_and_dicts_agree(command):
    wanted = {"chi": {0: 32, 16: 64, "0": 1, 1e-7: 2, 2e-5: 3, 1e22: 4, None: 5, True: 6}}
    wanted |= {"$x": np.inf, "schema_verison": 1, "e": 1e-10, "L": "Ns"}
    text = """L: Ns\ne: 1.e-10\nschema_verison: 1.0\n$x: .inf
chi: {0x10: 64, 0: 32, "0": 1, 1.0e-7: 2, 2e-5: 3, 1e22: 4, ~: 5, True: 6}\n"""
    Path("a.yaml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    Path("b.json").write_text(command("run", "config", "--json", "a.yaml"))
    assert stored("a.yaml") == stored(wanted) == stored("b.json")
    assert command("run", "config", "a.yaml") == command("run", "config", "scratch/config.json")
    plain = {"0": 1, "$complex": [1, 2], '"q': {}}
    Path("c.json").write_text(json.dumps(plain))
    assert stored("c.json") == stored(plain)
    assert "nothing to verify" in command.refuses("verify", "c.json")
    Path("d.yaml").write_text("1: a\n1.0: b")
    with pytest.raises(tnio.ConfigError, match=r'd\.yaml: the key "1\.0" is repeated'):
        job("d.yaml")


@pytest.mark.parametrize("value", [print, lambda: 0, object(), Settings, np.datetime64(1, "ns")])
def test_what_has_no_stable_value_is_refused_by_its_key(value):
    with pytest.raises(tnio.ConfigError, match=r"model\.f\[1\] is a") as caught:
        job({"model": {"f": [0, value]}})
    assert "0x" not in str(caught.value) and not Path("run").exists()


def test_a_run_keeps_what_it_got_at_its_start():
    parameters = {"trunc": {}}
    with tnio.Run("run", parameters) as run:
        parameters["trunc"]["svd_min"] = 1e-14
        run.save(PSI, 1)
    assert job({"trunc": {}}) == 1


def test_every_difference_is_named():
    job(DMRG | {"h": np.zeros(1000)}, 1)
    other = {"Ly": 6, "t": 1 - 0.5j, "chi_list": {0: 32, "10": 64}, "trunc": {"chi_max": np.inf}}
    other["h"] = np.ones(1000)
    message = refusal(other, may_change=["chi_max"])
    for part in (
        "Ly is 4 there, and 6 here",
        "t is 1+0.5j there, and 1-0.5j here",
        "chi_list.10 is 64 there, and missing here",
        "chi_list.10 (the key is text) is missing there",
        "trunc.chi_max is 64 there, and inf here",
        "mixer is null there, and missing here",
        "h[2] is 0 there, and 1 here; h differs in 997 more items",
        '(it names "chi_max", which neither has)',
    ):
        assert part in message
    advice = message.split("add to may_change: ")[1].split()[0]
    assert job(other, may_change=advice.split(",")) == 1
    many = refusal(DMRG | {"h": np.zeros(1000)} | dict.fromkeys(range(5000)))
    assert "and 4900 more" in many and len(many) < 10_000


def test_a_later_job_changes_what_it_names(command):
    job(DMRG, 1, 2, columns={"e": "f64"})
    first = Path("run/config.json").read_text()
    assert "Ly is 4" in refusal(with_chi(128) | {"Ly": 6}, may_change="trunc.chi_max")
    with tnio.Run(
        "run", with_chi(128), may_change="trunc", keep_last=2, columns={"e": "f64"}
    ) as run:
        run.append(e=1)
        run.save(PSI, 3)
    assert tnio.read_parameters("run/checkpoints/step-000000000002") == DMRG
    assert tnio.read_parameters("run") == with_chi(128)
    assert "trunc.chi_max is 128 there, and 64 here" in refusal(DMRG)
    Path("run/config.json").unlink()
    assert job(with_chi(128), 4, keep_last=1, columns={"e": "f64"}) == 3
    assert Path("run/config.json").read_text() == first
    assert "run with 1 checkpoint" in command("verify", "run")
    assert "trunc.chi_max" in command.refuses("run", "latest", "run", "run/config.json")
    flags = "--may-change", "Ly", "--may-change", "t, trunc.chi_max"
    assert "step-000000000004" in command("run", "latest", *flags, "run", "run/config.json")
    assert job(DMRG, 5, may_change=["trunc"], columns={"e": "f64"}) == 4
    assert job(DMRG) == 5


def test_a_key_may_appear_and_vanish_and_a_typo_gives_a_note():
    job({"a,b": 1, "ab": 1}, 1)
    names = ["job.hours", "a,b"]
    assert job({"ab": 1, "job": {"hours": 2}}, 2, may_change=names) == 1
    assert "job.name is missing there" in refusal({"ab": 1, "job": {"name": ""}}, may_change=names)
    assert "ab is 1" in refusal({"ab": 2}, may_change=["a", "job"])
    with pytest.warns(tnio.Note, match='may_change names "a,b", which'):
        assert job({"ab": 1}, may_change=names) == 2


def test_a_checkpoint_of_another_run_is_refused_whatever_may_change():
    job(DMRG, 1)
    job(with_chi(8), 1, path="other")
    job(DMRG, 2, path="other", may_change="trunc")
    shutil.copytree("other/checkpoints/step-000000000002", "run/checkpoints/step-000000000002")
    assert "step-000000000002: it belongs to another" in refusal(DMRG, may_change="trunc")


def test_a_run_of_the_first_release_can_change(root, command):
    shutil.copytree(root / "tests/frozen/0.1/files/run", "run")
    config = tnio.read_parameters("run")
    config["application"]["chi"] = 7
    assert "add to may_change: application.chi" in refusal(config)
    assert job(config, 3, may_change="application.chi") == 2
    assert job(config) == 3 and "3 checkpoints" in command("verify", "run")
    assert "schema_version is tnio-config-v1 there, and missing here" in refusal(DMRG)


def test_qslib_cannot_record_a_change(data):
    [config] = (data / "qslib").glob("**/config.yaml")
    with pytest.raises(tnio.UnsupportedError, match="may_change: the files of qslib"):
        job(config, may_change="solver")
    assert not Path("run").exists()


def test_a_strict_schema_reports_all_its_mistakes():
    wrong = CONFIG | {
        "model": {"num_sites": 0, "Ly": 2, "coefficients": {"t": "x", "h": [0, None]}}
    }
    wrong |= {"conventions": {"basis": "z", "site_order": "custom"}, "solver": 1}
    with pytest.raises(tnio.ConfigError, match="7 mistakes") as caught:
        job(wrong)
    for part in '"Ly"', '"kind"', "num_sites:", ".t:", ".h[1]:", "solver:", "go together":
        assert part in str(caught.value)
    job(CONFIG, 1)
    Path("run/config.json").write_text(json.dumps(wrong))
    with pytest.raises(tnio.CorruptError):
        job(CONFIG)


def test_paths_need_not_be_utf8(build):
    path = os.fsdecode(b"r\xff")
    Path(f"{path}.yaml").write_text("L: 1")
    job(f"{path}.yaml", 1, 2, path=path, keep_last=1)
    [entry] = tnio.list_checkpoints(path)
    assert tnio.read_parameters(entry["path"]) == tnio.read_parameters(path) == {"L": 1}
    printed = subprocess.check_output([build / "bin/tnio", "run", "latest", path, f"{path}.yaml"])
    assert printed == os.fsencode(entry["path"]) + b"\n"
