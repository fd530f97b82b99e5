"""tnio reads what the real TeNPy saves. Run by scripts/interop."""

from functools import reduce

import h5py
import numpy as np
import pytest
import tenpy
from tenpy.algorithms import dmrg, tebd
from tenpy.algorithms.exact_diag import ExactDiag
from tenpy.linalg import np_conserved as npc
from tenpy.models import BoseHubbardChain, ClockChain, FermiHubbardChain, SpinChain, TFIChain
from tenpy.networks.mps import MPS
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools import hdf5_io

from tests.support.tenpy_files import assert_close, dense_members, full_array

pytestmark = pytest.mark.filterwarnings("ignore")

# The class, its parameters, and the unit cell of a product state.
MODELS = {
    "Sz": (SpinChain, {"L": 6, "conserve": "Sz", "Jz": 0.7}, ["up", "down"]),
    "unsorted": (SpinChain, {"L": 4, "S": 1, "conserve": "parity", "sort_charge": False}, [0, 2]),
    "none": (SpinChain, {"L": 6, "conserve": "None", "hy": 0.3}, ["up", "down"]),
    "parity": (TFIChain, {"L": 6, "conserve": "parity"}, ["up"]),
    "N x Sz": (FermiHubbardChain, {"L": 4, "U": 3.0}, ["up", "down"]),
    "bosons": (BoseHubbardChain, {"L": 4, "n_max": 2, "U": 2.0}, [1]),
    "Z3": (ClockChain, {"L": 4, "q": 3, "conserve": "Z"}, [0, 1]),
}


def build(name, **extra):
    kind, parameters, cell = MODELS[name]
    model = kind({"bc_MPS": "finite"} | parameters | extra)
    return model, MPS.from_lat_product_state(model.lat, [[state] for state in cell])


def evolved(name, **extra):
    model, psi = build(name, **extra)
    options = {"dt": 0.2, "N_steps": 3, "order": 1, "trunc_params": {"chi_max": 16}}
    tebd.TEBDEngine(psi, model, options).run()
    return psi


def save(data, **options):
    with h5py.File("in.h5", "w") as file:
        hdf5_io.Hdf5Saver(file, options).save(data)
    return "in.h5"


def amplitudes(psi):
    """The state as TeNPy contracts it."""
    labels = ["vL", *(f"p{i}" for i in range(psi.L)), "vR"]
    return psi.norm * psi.get_theta(0, psi.L).itranspose(labels).to_ndarray()[0, ..., 0]


def assert_same_state(tnio, psi, **options):
    assert_close(full_array(tnio, save({"psi": psi}, **options), "/psi"), amplitudes(psi))


@pytest.mark.parametrize("name", MODELS)
def test_time_evolution_in_every_form(tnio, name):
    psi = evolved(name)
    psi.canonical_form(cutoff=1e-4)
    psi.norm = 0.75
    assert psi.dtype == complex
    assert_same_state(tnio, psi)
    for forms in ["A", "C", "G", "Th", ["B", "A", "Th", "G", "C", "B"][: psi.L]]:
        psi.convert_form(forms)
        assert_same_state(tnio, psi, LegCharge="compact" if forms == "A" else "blocks")


def test_real_and_complex_sites_with_charge_on_a_tensor(tnio):
    model, psi = build("Sz")
    dmrg.run(psi, model, {"max_sweeps": 2, "trunc_params": {"chi_max": 8}})
    assert_same_state(tnio, psi)
    psi.apply_local_op(2, "Sp", unitary=False, renormalize=False)
    psi.set_B(4, psi.get_B(4) * (0.6 + 0.8j))
    assert {tensor.dtype.name for tensor in psi._B} == {"float64", "complex128"}
    assert_same_state(tnio, psi)


@pytest.mark.parametrize("name", ["Sz", "N x Sz"])
def test_grouped_sites(tnio, name):
    psi = evolved(name)
    psi.group_sites(2)
    assert_same_state(tnio, psi)
    assert tnio.info("in.h5")["objects"][0]["attributes"]["tenpy"]["grouped"] == 2


def assert_same_cell(tnio, psi):
    """Weights go into the site on their right, so the cell ends with its last site's own."""
    sites = dense_members(tnio, save({"psi": psi}), "/psi")
    cell = reduce(lambda a, b: np.tensordot(a, b, 1), (sites[f"site_{i}"] for i in range(psi.L)))
    right = psi.form[-1][1]
    theta = psi.get_theta(0, psi.L, formL=1 - right, formR=right)
    labels = ["vL", *(f"p{i}" for i in range(psi.L)), "vR"]
    assert_close(cell, psi.norm * theta.itranspose(labels).to_ndarray())


@pytest.mark.parametrize("forms", ["B", "A", ["A", "B"], ["G", "C"]])
def test_infinite_state(tnio, forms):
    psi = evolved("Sz", L=2, bc_MPS="infinite")
    psi.convert_form(forms)
    assert_same_cell(tnio, psi)


def test_uniform_state_is_no_chain(tnio):
    psi = UniformMPS.from_MPS(build("parity", L=2, bc_MPS="infinite")[1])
    assert "no chain: /psi" in tnio.refuses("overlap", save({"psi": psi}), "in.h5")


def matrix(model):
    """The Hamiltonian as TeNPy expands it, without the sorting that its pipes bring."""
    solver = ExactDiag(model)
    solver.build_full_H_from_mpo()
    sites = range(model.lat.N_sites)
    labels = [f"p{i}{star}" for star in ["", "*"] for i in sites]
    return solver.full_H.split_legs().itranspose(labels).to_ndarray()


@pytest.mark.parametrize("plus_hc", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_operator(tnio, name, plus_hc):
    model = build(name, explicit_plus_hc=plus_hc)[0]
    assert model.H_MPO.explicit_plus_hc == plus_hc
    assert_close(full_array(tnio, save({"H": model.H_MPO}), "/H"), matrix(build(name)[0]))


def test_sum_of_operators_with_transposed_legs(tnio):
    a, b = build("Sz")[0], build("Sz", Jz=-2.0, hz=0.4, muz=0.3)[0]
    total = a.H_MPO + b.H_MPO
    wanted = matrix(a) + matrix(b)
    total.get_W(2).itranspose(["p*", "wR", "p", "wL"])
    assert total.IdR[-1] == -1
    assert_close(full_array(tnio, save({"H": total}), "/H"), wanted)


def test_model_is_entered_only_on_request(tnio):
    model, psi = build("parity")
    found = tnio.info(save({"psi": psi, "model": model, "sites": psi.sites, "all": [psi.copy()]}))
    assert [item["path"] for item in found["objects"] if item["kind"] != "tensor"] == [
        "/all/0",
        "/psi",
    ]
    assert not any(item["path"].startswith("/model") for item in found["objects"])
    assert_close(full_array(tnio, "in.h5", "/model/H_MPO"), matrix(model))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i4", "i8"])
def test_array_with_a_pipe(tnio, dtype):
    random = np.random.default_rng(1)
    info = npc.ChargeInfo([1, 3], ["N", ""])
    legs = [
        npc.LegCharge.from_qflat(info, random.integers(0, 2, (6, 2)), sign) for sign in [1, -1, 1]
    ]
    array = npc.Array.from_func(lambda shape: random.uniform(1, 99, shape), legs, qtotal=[1, 1])
    array = array.astype(dtype).combine_legs([0, 2], qconj=-1)
    got = full_array(tnio, save(array), "/")
    assert got.dtype == dtype and got.any()
    assert np.array_equal(got, array.to_ndarray())


def test_simulation_results(tnio):
    results = tenpy.run_simulation(
        "GroundStateSearch",
        output_filename="results.h5",
        log_params={"skip_setup": True},
        model_class="TFIChain",
        model_params={"L": 6, "g": 1.2, "bc_MPS": "finite"},
        initial_state_params={"method": "lat_product_state", "product_state": [["up"]]},
        algorithm_params={"trunc_params": {"chi_max": 8}},
    )
    assert_close(full_array(tnio, "results.h5", "/psi"), amplitudes(results["psi"]))
    attributes = tnio.info("results.h5")["attributes"]
    assert attributes["energy"] == results["energy"]
    assert attributes["simulation_parameters"]["model_params"]["g"] == 1.2
    assert attributes["measurements"]["entropy"] == results["measurements"]["entropy"].tolist()


def missing_powers(psi):
    """The powers of its matrix weights that the state needs."""
    bonds = range(psi.finite, psi.L)
    matrices = [i for i in bonds if isinstance(psi.get_SL(i), npc.Array)]
    return {1 - psi.form[i - 1][1] - psi.form[i][0] for i in matrices}


def sweep(model, psi, kind, mixer, look):
    """Calls `look` after every update, and at the engine's own checkpoints."""

    class Engine(kind):
        def post_update_local(self, **data):
            super().post_update_local(**data)
            look(False)

    options = {"mixer": mixer, "min_sweeps": 2, "max_sweeps": 1, "N_sweeps_check": 1}
    engine = Engine(psi, model, options | {"trunc_params": {"chi_max": 6}, "max_trunc_err": 1})
    engine.checkpoint.connect(lambda _: look(True))
    engine.run()


ENGINES = [
    (dmrg.TwoSiteDMRGEngine, "DensityMatrixMixer"),
    (dmrg.TwoSiteDMRGEngine, "SubspaceExpansion"),
    (dmrg.SingleSiteDMRGEngine, "SubspaceExpansion"),
    (dmrg.SingleSiteDMRGEngine, "DensityMatrixMixer"),
]


@pytest.mark.parametrize(
    "name, kind, mixer", [*(("Sz", *engine) for engine in ENGINES), ("none", *ENGINES[0])]
)
def test_finite_state_in_the_middle_of_a_sweep(tnio, name, kind, mixer):
    model, psi = build(name, L=4)
    powers = set()

    def look(_):
        powers.update(missing_powers(psi))
        assert_same_state(tnio, psi)

    sweep(model, psi, kind, mixer, look)
    assert powers == (set() if (kind, mixer) == ENGINES[1] else {0, 1})


@pytest.mark.parametrize("kind, mixer", ENGINES)
def test_infinite_checkpoints_expand_through_an_inverse(tnio, kind, mixer):
    model, psi = build("Sz", L=2, bc_MPS="infinite")
    checkpoints = []

    def look(is_checkpoint):
        if is_checkpoint:
            checkpoints.append(psi.copy())

    sweep(model, psi, kind, mixer, look)
    assert checkpoints
    for state in checkpoints:
        tnio("convert", save({"psi": state}), "out.tnio")
        tnio("diff", "in.h5", "out.tnio")
        assert tnio.info("out.tnio")["objects"][0]["weighted_bonds"] == 2
        assert missing_powers(state) == {1, -1}
        assert_same_cell(tnio, state)
