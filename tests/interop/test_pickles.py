"""TeNPy measures on a restored pickle what the version that wrote it measured."""

import json
import pickle

import numpy as np
import pytest
import tenpy
from tenpy.linalg import np_conserved as npc
from tenpy.models.spins import DipolarSpinChain, SpinChain
from tenpy.networks.momentum_mps import MomentumMPS
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfSite
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools import hdf5_io
from tenpy.tools.params import Config

import tnio as package
from tests.interop import tenpy_pickles
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("error::tnio.Note")


class MySite(SpinHalfSite):
    pass


class MyState(MPS):
    pass


def assert_measures(found, answers):
    for name, state in found.items():
        state["psi"].test_sanity()
        measured = tenpy_pickles.measure(state)
        assert measured.keys() == answers[name].keys()
        for key, values in measured.items():
            np.testing.assert_allclose(values, answers[name][key], atol=1e-10, err_msg=name + key)


@pytest.mark.parametrize("version", ["0.10.0", "1.0.0"])
def test_old_versions_states(version):
    stem = DATA / "pickles" / f"tenpy_{version}"
    with open(f"{stem}.expect.json") as file:
        answers = json.load(file)
    found = package.restore(f"{stem}.pklz")
    assert found.keys() == answers.keys() - {"simulation"}
    assert_measures(found, answers)

    results = package.restore(f"{stem}_simulation.pklz")
    model = SpinChain(dict(results["simulation_parameters"]["model_params"]))
    for psi in results["psi"], package.to_tenpy(f"{stem}_simulation.pklz"):
        assert model.H_MPO.expectation_value(psi) == pytest.approx(answers["simulation"]["energy"])
    assert results["resume_data"]["psi"] is results["psi"]


def test_a_pickle_gives_what_the_live_objects_give(tnio):
    live = tenpy_pickles.states()
    psi, uniform = live["spins"]["psi"], UniformMPS.from_MPS(live["infinite"]["psi"])
    dipolar = DipolarSpinChain({"S": 1, "L": 4, "conserve": "dipole", "bc_MPS": "finite"})
    stale, own = psi.copy(), MyState.from_product_state([MySite()] * 2, [0, 1], unit_cell_width=2)
    stale.form[1], own.remark = None, {"chi": np.arange(2)}
    live["others"] = [
        psi.get_theta(1, 2).combine_legs([["vL", "p0"], ["p1", "vR"]]),
        npc.zeros(psi.get_B(0).legs),
        psi.sites[0],
        live["grouped"]["psi"].sites[0].leg,
        Config({"a": Config({1: 2}, "inner")}, "outer"),
        uniform,
        MomentumMPS([uniform.get_AC(i) for i in range(2)], uniform, 0.5),
        dipolar.H_MPO,
        dipolar.H_MPO.chinfo,
        live["infinite"]["H"].extract_segment(0, 3),
        stale,
        own,
        tenpy_pickles.simulate(),
    ]
    package.save("live.tnio", live)
    for protocol in 2, 5:
        with open("a.pkl", "wb") as file:
            pickle.dump(live, file, protocol)
        package.convert("a.pkl", "pickled.tnio")
        tnio("diff", "live.tnio", "pickled.tnio")
    found = package.restore("a.pkl")
    assert list(map(type, found.pop("others"))) == list(map(type, live.pop("others")))
    assert_measures(found, {name: tenpy_pickles.measure(x) for name, x in live.items()})


def test_a_simulation_resumes_from_its_pickle():
    results = tenpy_pickles.simulate(output_filename="a.pkl")
    restored = package.restore("a.pkl")
    restored["resume_data"]["sweeps"] = 0
    resumed = tenpy.resume_from_checkpoint(checkpoint_results={**restored, "finished_run": False})
    assert resumed["energy"] == pytest.approx(results["energy"])


def test_a_model_or_a_damaged_state_costs_only_itself():
    model = SpinChain(dict(tenpy_pickles.SPINS))
    psi = MPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    broken = psi.copy()
    broken._B[0]._qdata = broken._B[0]._qdata + 5
    psi.helper = model
    hdf5_io.save({"model": model, "broken": broken, "psi": psi}, "a.pklz")
    pattern = r"/model \(a tenpy.*SpinChain\), /broken .*outside its legs.*/psi \(left out.*helper"
    with pytest.warns(package.Note, match=pattern):
        found = package.restore("a.pklz")
    assert list(found) == ["psi"] and found["psi"].overlap(psi) == pytest.approx(1)
    operator = package.to_tenpy("a.pklz", object="model/H_MPO")
    assert operator.expectation_value(psi) == pytest.approx(model.H_MPO.expectation_value(psi))
    with pytest.raises(package.CorruptError, match="a.pklz: /broken is damaged: .*its legs"):
        package.verify("a.pklz")
    broken._B[0] = model
    hdf5_io.save({"unknown": broken, "psi": psi}, "a.pklz")
    with pytest.warns(package.Note, match="/unknown .*SpinChain"):
        package.verify("a.pklz")


def test_an_operator_does_not_stand_in_for_a_damaged_state(tmp_path):
    model = SpinChain({"L": 4})
    psi = MPS.from_lat_product_state(model.lat, [["up"]])
    del psi._B[2]
    path = tmp_path / "a.pkl"
    path.write_bytes(pickle.dumps({"psi": psi, "H": model.H_MPO}))
    with pytest.warns(package.Note), pytest.raises(package.NotFoundError, match="may be the state"):
        package.to_tenpy(path)
    assert package.restore(path, object="H").L == 4
