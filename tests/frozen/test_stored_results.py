"""The trees, networks and the run that release 0.2 wrote come back whole."""

import shutil
from pathlib import Path

import pytest
from results import FILES, PARAMETERS, STEPS, counting, results, row

import tnio as package
from tests.support.trees import assert_same


def same_object(a, b, place):
    if isinstance(a, package.Chain | package.Network):
        package.save("a.tnio", a, overwrite=True, sync=False)
        package.save("b.tnio", b, overwrite=True, sync=False)
        a, b = Path("a.tnio").read_bytes(), Path("b.tnio").read_bytes()
    assert a == b, place


@pytest.mark.parametrize("suffix", ["tnio", "npz", "h5"])
def test_the_results_come_back(suffix):
    found = package.restore(FILES / f"results.{suffix}", strict=True)
    assert_same(results(), found, other=same_object)
    assert found["twice"][0] is found["twice"][1]
    assert found["psi"].bases[0].states == ("down", "up")
    assert found["psi"].scaled_prefactor == (0.75, 3000)


@pytest.mark.parametrize("suffix", ["tnio", "npz"])
def test_a_save_gives_the_same_bytes(suffix):
    package.save(f"again.{suffix}", results())
    assert Path(f"again.{suffix}").read_bytes() == (FILES / f"results.{suffix}").read_bytes()


def test_the_run_goes_on_from_its_last_finite_state(tnio):
    shutil.copytree(FILES / "run", "run")
    assert package.read_parameters("run") == PARAMETERS
    with pytest.warns(package.Note, match="finite"), package.Run("run", PARAMETERS) as run:
        assert run.progress["step"] == STEPS - 1
        assert run.restore()["psi"].tolist() == (counting(2) * (STEPS - 1)).tolist()
        run.append(**row(STEPS))
        run.save({"psi": counting(2)}, STEPS)
        run.finish()
    assert ": ok (" in tnio("verify", "run")
    rows = package.read_trajectory("run")
    for name in row(STEPS):
        expected = [row(step).get(name) for step in range(1, STEPS + 1)]
        assert list(rows[name]) == expected
