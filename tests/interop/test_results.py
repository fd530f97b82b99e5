"""Whole results of TeNPy: through `save` and `restore`, and through its own files."""

import copy
import random
import subprocess
import sys
import warnings

import h5py
import numpy as np
import pytest
import tenpy
from tenpy.algorithms import dmrg
from tenpy.linalg import np_conserved as npc
from tenpy.linalg.truncation import TruncationError
from tenpy.models import DipolarSpinChain, FermiHubbardChain, SpinChain
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.networks.purification_mps import PurificationMPS
from tenpy.networks.site import GroupedSite, Site, SpinHalfFermionSite, SpinHalfSite
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools import hdf5_io
from tenpy.tools.params import Config

import tnio as package
from tests.support import trees

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.filterwarnings("error::tnio.Note")]
CACHES = {"_graph", "_outer_permutation", "_cycles"}


def same_object(a, b, place):
    if isinstance(a, npc.Array):
        b.test_sanity()
        assert (a._labels, a.qtotal.tolist()) == (b._labels, b.qtotal.tolist()), place
        assert a.dtype == b.dtype and np.array_equal(a.to_ndarray(), b.to_ndarray()), place
        assert_same(a.legs, b.legs, f"{place}.legs")
    elif isinstance(a, npc.LegCharge):
        assert a.qconj == b.qconj and a.chinfo == b.chinfo and type(a.chinfo) is type(b.chinfo)
        assert np.array_equal(a.slices, b.slices) and np.array_equal(a.charges, b.charges), place
        assert_same(getattr(a, "legs", None), getattr(b, "legs", None), f"{place}.legs")
    elif isinstance(a, npc.ChargeInfo):
        assert a == b, place
    elif isinstance(a, Config):
        assert_same(a.options, b.options, place)
    else:
        names = vars(a).keys() - CACHES
        assert names == vars(b).keys() - CACHES, place
        for name in names:
            x, y = getattr(a, name), getattr(b, name)
            if name in getattr(a, "opnames", ()):
                assert np.array_equal(x.to_ndarray(), y.to_ndarray()), f"{place}.{name}"
                assert x.dtype == y.dtype and x.qtotal.tolist() == y.qtotal.tolist()
            elif np.isscalar(x) or name in ("form", "state_labels", "IdL", "IdR"):
                assert x == y, f"{place}.{name}"
            else:
                assert_same(x, y, f"{place}.{name}")


def assert_same(a, b, place="results"):
    trees.assert_same(a, b, place, other=same_object, has_order=False)


def ground_state(kind=SpinChain, pattern=("up", "down"), **settings):
    model = kind({"L": 6, **settings})
    psi = MPS.from_lat_product_state(model.lat, [[state] for state in pattern])
    dmrg.run(
        psi,
        model,
        {"trunc_params": {"chi_max": 10}, "max_sweeps": 2, "N_sweeps_check": 1, "max_trunc_err": 1},
    )
    return psi, model


class Tilted(SpinHalfSite):
    def __init__(self):
        super().__init__(None)
        self.angles = {1: np.arange(2.0), "z": 1j}
        self.add_op("T", 0.5 * self.Sy + self.Sz)
        self.state_labels["+1/2"] = 0


def grouped():
    psi = ground_state(FermiHubbardChain, U=4)[0]
    psi.group_sites(3)
    return psi


def independent():
    site = GroupedSite([SpinHalfSite("Sz"), SpinHalfFermionSite()], ["s", "f"], "independent")
    return MPS.from_product_state([site] * 2, [0, 5], unit_cell_width=2)


def dense_operators():
    leg, rng = npc.LegCharge.from_trivial(40), np.random.default_rng(1)
    site = Site(leg, A=rng.random((40, 40)), B=1j * rng.random((40, 40)))
    return MPS.from_product_state([site] * 3, [0, 1, 2], unit_cell_width=3)


def pipes():
    theta = ground_state()[0].get_theta(2).combine_legs([["vL", "p0"], ["p1", "vR"]], qconj=[1, -1])
    return theta.combine_legs([0, 1], qconj=-1)


def segment():
    psi = ground_state(L=2, bc_MPS="infinite")[0].extract_segment(0, 3)
    psi.apply_local_op(1, "Sz", renormalize=True)
    return psi


OBJECTS = {
    "state": lambda: ground_state()[0],
    "operator": lambda: ground_state()[1].H_MPO,
    "infinite": lambda: ground_state(L=2, bc_MPS="infinite")[0],
    "purification": lambda: PurificationMPS.from_infiniteT([SpinHalfSite()] * 2, unit_cell_width=2),
    "grouped": grouped,
    "independent": independent,
    "custom": lambda: MPS.from_product_state([Tilted()] * 2, [0, 1], unit_cell_width=2),
    "dense operators": dense_operators,
    "pipes": pipes,
    "segment": segment,
    "segment operator": lambda: ground_state(L=2, bc_MPS="infinite")[1].H_MPO.extract_segment(0, 3),
    "parts": lambda: [
        Tilted(),
        TruncationError(0.1, 0.8),
        Config({"a": {1: 2}}, "options"),
        SpinChain,
    ],
}


@pytest.mark.parametrize("name", OBJECTS)
def test_objects_come_back_whole(tnio, name):
    live = OBJECTS[name]()
    # TeNPy's own loader leaves out some members.
    hdf5_io.save({"x": live}, "theirs.h5")
    loaded = hdf5_io.load("theirs.h5")
    for path in "a.tnio", "a.npz", "a.h5":
        package.save(path, {"x": live, "n": 1})
        assert_same(loaded["x"], package.restore(path)["x"])
    package.save("alone.tnio", live)
    assert_same(loaded["x"], package.restore("alone.tnio"))
    assert_same(loaded, package.restore("theirs.h5"))
    package.save("ours.h5", {"x": live}, format="tenpy")
    assert_same(loaded, hdf5_io.load("ours.h5"))
    tnio("convert", "theirs.h5", "b.tnio", "--strict")
    tnio("convert", "b.tnio", "back.h5", "--to", "tenpy", "--strict")
    assert_same(loaded, hdf5_io.load("back.h5"))


def test_grouped_sites_split_again_and_are_stored_once():
    psi = grouped()
    package.save("a.tnio", psi)
    for back in package.restore("a.tnio"), package.to_tenpy("a.tnio"):
        back.group_split({"chi_max": 100})
        assert back.L == 6 and np.allclose(back.expectation_value("Ntot").sum(), 6)
    sites = package.adopt(MPS.from_product_state(psi.sites[:1] * 4, [0] * 4, unit_cell_width=4))
    assert ["operators" in site.attributes["tenpy"] for site in sites] == [True] + [False] * 3


def test_a_chain_without_its_first_site_keeps_its_class():
    chain = package.adopt(
        MPS.from_product_state([SpinHalfSite(None)] * 3, [0, 1, 0], unit_cell_width=3)
    )
    with pytest.warns(package.Note, match="standard ones"):
        psi = package.to_tenpy(package.Chain(chain[1:]))
    assert psi.expectation_value("Sz").tolist() == [-0.5, 0.5]


def test_what_only_a_live_object_has():
    dipolar = DipolarSpinChain({"L": 4, "S": 1, "conserve": "dipole"})
    psi = MPS.from_lat_product_state(dipolar.lat, [["up"], ["down"]])
    endless = DipolarSpinChain({"L": 4, "S": 1, "conserve": "dipole", "bc_MPS": "infinite"})
    turned = ground_state()[0].get_B(2).combine_legs(["vL", "p"])
    turned.legs[0] = turned.legs[0].outer_conj()
    tree = [psi, psi.get_B(1), MPS.from_lat_product_state(endless.lat, [["up"], ["down"]]), turned]
    package.save("a.tnio", tree)
    assert_same(tree, package.restore("a.tnio"))
    uniform = UniformMPS.from_MPS(ground_state(L=2, bc_MPS="infinite")[0])
    package.save("a.tnio", uniform)
    back = package.restore("a.tnio")
    assert_same(uniform, back)
    assert_same(uniform.to_MPS(), back.to_MPS())
    noted = segment()
    noted.note = {1: "x"}
    package.save("a.tnio", noted)
    assert package.restore("a.tnio").note == {1: "x"}


def test_a_save_does_not_use_a_configs_options():
    options = Config({"a": np.ones(1)}, "options")
    package.save("a.tnio", {"options": options})
    assert options.unused == package.restore("a.tnio")["options"].unused == {"a"}


def test_a_state_without_a_form_stays_without():
    psi = ground_state()[0]
    psi.set_B(2, 3 * psi.get_B(2, "B"), None)
    package.save("a.tnio", psi)
    back = package.restore("a.tnio")
    assert_same(psi, back)
    package.save("b.tnio", package.Document({"psi": psi}))
    plain = package.restore("b.tnio")["psi"]
    assert plain.form == [None] * 6 and plain._S[1:-1] == [None] * 5
    for state in psi, back, plain:
        state.canonical_form(renormalize=False)
    assert [back.overlap(psi), plain.overlap(psi)] == pytest.approx([psi.norm**2] * 2)


def test_the_way_back_takes_views_but_never_shares_them():
    psi = ground_state()[0]
    package.save("a.tnio", psi)
    loaded = package.load("a.tnio")
    first, second, twin = package.to_tenpy(loaded), package.to_tenpy(loaded), package.to_tenpy(psi)
    key = tuple(first._B[2]._qdata[0].tolist())
    assert np.shares_memory(first._B[2]._data[0], loaded[2].blocks[key])
    before = psi.copy()
    for block in first._B[2]._data + twin._B[2]._data:
        block *= 0
    assert_same(before, second)
    assert_same(before, psi)


def test_restoring_a_state_loads_no_hdf5():
    package.save("a.tnio", ground_state()[0])
    program = "import tnio; tnio.restore('a.tnio'); tnio.to_tenpy('a.tnio')\n"
    program += "print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "libtnio.so" in maps and "tnio/hdf5.so" not in maps


SIMULATIONS = {
    "GroundStateSearch": (
        "TwoSiteDMRGEngine",
        {"min_sweeps": 4, "max_sweeps": 4, "N_sweeps_check": 1, "max_trunc_err": 1},
    ),
    "RealTimeEvolution": ("TEBDEngine", {"dt": 0.05, "N_steps": 2}),
}


@pytest.mark.parametrize("boundary", ["finite", "infinite"])
@pytest.mark.parametrize("kind", SIMULATIONS)
def test_a_simulation_continues_to_the_same_numbers(kind, boundary):
    engine, options = SIMULATIONS[kind]
    results = tenpy.run_simulation(
        kind,
        model_class=SpinChain,
        model_params={"L": 8 if boundary == "finite" else 2, "bc_MPS": boundary},
        initial_state_params={"method": "lat_product_state", "product_state": [["up"], ["down"]]},
        algorithm_class=engine,
        algorithm_params={**options, "trunc_params": {"chi_max": 8}},
        log_params={"skip_setup": True},
        **({"final_time": 0.3} if kind == "RealTimeEvolution" else {}),
    )
    results["finished_run"] = False
    package.save("a.tnio", results)
    back = package.restore("a.tnio")
    trees.assert_same(results, back, other=same_object)
    assert len({x["psi"] is x["resume_data"]["psi"] for x in (results, back)}) == 1
    later = {"algorithm_params.min_sweeps": 8, "algorithm_params.max_sweeps": 8}
    later = {"final_time": 0.7} if kind == "RealTimeEvolution" else later
    ends = [
        tenpy.resume_from_checkpoint(checkpoint_results=start, update_sim_params=later)
        for start in (copy.deepcopy(results), back)
    ]
    assert len(ends[1]["measurements"]["entropy"]) > len(results["measurements"]["entropy"])
    for name, values in ends[0]["measurements"].items():
        assert np.allclose(values, ends[1]["measurements"][name], rtol=0, atol=1e-10), name
    # The same from TeNPy's own file.
    hdf5_io.save(results, "theirs.h5")
    assert_same(hdf5_io.load("theirs.h5"), package.restore("theirs.h5"))


def plain_data():
    rng = np.random.default_rng(1)
    large = rng.random((71, 16)) + 1j
    return {
        "large": large,
        "again": [large, {"deep": large}],
        "arrays": [np.arange(3000).astype(code) for code in trees.DTYPES],
        "small": [np.arange(3).astype(code) for code in trees.DTYPES]
        + [np.empty((0, 3), "i4"), np.array(2.0)],
        "by_chi": {16: -4.1, (1, "a"): large.real.copy(), "a/b": None, 0.5: [], np.int64(3): {}},
        "scalars": (
            2**70,
            -(2**64),
            2**63,
            1j,
            np.float32(0.1),
            np.complex64(2),
            np.int32(1),
            True,
        ),
        "others": [
            b"text",
            b"\xff",
            "ψ",
            range(3),
            {1, 2},
            np.dtype("f4"),
            np.array([b"ab", b"c"]),
            (),
            [1, 2],
        ],
        "masked": [np.ma.masked_equal(np.arange(n), 1) for n in (3, 2000)]
        + [np.ma.MaskedArray([1, 1], [0, 1])],
        "complex?": {"real": 1.0, "imag": 2.0},
    }


@pytest.mark.parametrize("has_states", [True, False])
@pytest.mark.parametrize("native", ["a.tnio", "a.npz", "a.h5"])
def test_plain_data_survives_the_way_through_a_native_file(tnio, native, has_states):
    psi = ground_state()[0]
    states = {"states": [psi, 1, psi.copy(), psi], "by_U": {4: psi.copy()}} if has_states else {}
    hdf5_io.save(plain_data() | states, "theirs.h5")
    loaded = hdf5_io.load("theirs.h5")
    tnio("convert", "theirs.h5", native, "--strict")
    tnio("convert", native, "back.h5", "--to", "tenpy", "--strict")
    assert_same(loaded, hdf5_io.load("back.h5"))
    for path in "theirs.h5", native:
        assert_same(loaded, package.restore(path))
        assert package.restore(path, object="by_chi/16") == -4.1
    tnio("diff", "theirs.h5", "back.h5")
    package.save("ours.h5", loaded, format="tenpy")
    assert_same(loaded, hdf5_io.load("ours.h5"))


def test_any_tree_gives_a_file_that_tenpy_loads():
    for seed in range(150):
        tree = {"x": trees.random_tree(random.Random(seed)), "n": 1}
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            package.save(f"{seed}.h5", tree, format="tenpy", sync=False)
        loaded = hdf5_io.load(f"{seed}.h5")
        if not notes:
            trees.assert_same(loaded, package.restore(f"{seed}.h5"), f"seed {seed}")


def test_diff_sees_a_large_measurement(tnio):
    psi, values = ground_state()[0], np.zeros(5000)
    hdf5_io.save({"psi": psi, "Sz": values}, "a.h5")
    values[4321] = 1
    hdf5_io.save({"psi": psi, "Sz": values}, "b.h5")
    assert b"/Sz, block 0, element [4321]" in tnio.run("diff", "a.h5", "b.h5").stdout
    assert package.to_tenpy("a.h5").overlap(psi) == pytest.approx(1)
    package.convert("a.h5", "a.tnio")
    with pytest.raises(package.LossyError, match="/Sz"):
        package.save("a.tnio", package.to_tenpy("a.tnio"))
    assert package.load("a.h5", expect_symmetry="U1").chain().total_charge == 0


def test_a_model_is_skipped_in_a_file_and_refused_when_live():
    psi, model = ground_state()
    hdf5_io.save({"psi": psi, "runs": [model, 2]}, "a.h5")
    with pytest.warns(package.Note, match="skipped, as not plain data: /runs/0"):
        assert package.restore("a.h5")["runs"] == [None, 2]
    assert isinstance(package.restore("a.h5", object="psi"), MPS)
    with pytest.raises(package.UnsavableError, match=r"value\['runs'\]\[0\]: .* SpinChain"):
        package.save("a.tnio", {"runs": [model]})
    assert isinstance(model.H_MPO, MPO)


@pytest.mark.parametrize(
    ("module", "name"), [("os", "system"), ("this", "x"), ("builtins", "eval")]
)
def test_a_file_chooses_nothing_to_import_or_call(module, name):
    hdf5_io.save({"f": SpinChain, "e": TruncationError()}, "a.h5")
    with h5py.File("a.h5", "r+") as file:
        for member in "fe":
            file[member].attrs.update({"module": module, "class": name})
    with pytest.warns(package.Note, match="is no imported class of results"):
        back = package.restore("a.h5")
    assert type(back["f"]) is str and back["e"] == {"eps": 0, "ov": 1} and "this" not in sys.modules


def test_an_old_tenpy_is_refused_by_its_version():
    package.save("a.tnio", ground_state()[0])
    program = "import tenpy, tnio; tenpy.__version__ = '1.0.7'; tnio.restore('a.tnio')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "need TeNPy 1.1 or later, and this is 1.0.7" in done.stderr


def test_itensors_results_survive_the_way_through_a_native_file(tnio):
    psi = ground_state()[0]
    package.save("theirs.h5", {"states": {"1": psi, "2": psi.copy()}}, format="itensor")
    data = {f"small {code}": np.arange(4).astype(code) for code in trees.DTYPES}
    data |= {f"large {code}": np.arange(3000).astype(code).reshape(3, -1) for code in trees.DTYPES}
    data |= {"E": 1j, "seed": np.uint64(2**63 + 1), "n": np.int32(4), "none": np.empty((0, 2))}
    with h5py.File("theirs.h5", "r+") as file:
        for name, value in data.items():
            file.create_dataset(
                f"m/{name}", data=value, compression="gzip" if "f" in name else None
            )
        file["best"], file["soft"] = file["states/2"], h5py.SoftLink("/m/large c16")
    tnio("convert", "theirs.h5", "a.tnio", "--strict")
    tnio("convert", "a.tnio", "back.h5", "--to", "itensor", "--strict")
    tnio("diff", "theirs.h5", "back.h5")
    with h5py.File("back.h5") as file:
        assert file["best"] == file["states/2"] and file["soft"] == file["m/large c16"]
        for name, value in data.items():
            trees.assert_same(np.asarray(value), file[f"m/{name}"][...], name)
    back = package.restore("theirs.h5")
    assert back["best"] is back["states"]["2"] and isinstance(back["best"], package.Chain)
    assert_same(data, back["m"])


@pytest.mark.parametrize("format", ["cbor", "tenpy"])
def test_no_other_chain_is_taken_for_a_state_that_is_none(tnio, format):
    psi, other = segment(), ground_state()[0]
    package.save("both", {"psi": psi, "psi0": other}, format=format)
    for refused in package.to_tenpy, lambda path: package.overlap(path, other):
        with pytest.raises(package.Error, match="no chain"):
            refused("both")
    assert "no chain: /psi" in tnio.refuses("overlap", "both", "both")
    assert "no chain" in tnio.refuses("convert", "both", "a.npz", "--to", "dense")
    package.save("one", {"psi": psi, "E": 1.0, "again": psi}, format=format)
    assert_same(psi._B, package.to_tenpy("one")._B)
    for name in "psi", "again":
        assert_same(psi._B, package.restore("one", object=name)._B)


def test_the_only_state_is_found_beside_an_operator_and_under_two_names(tnio):
    psi, model = ground_state()
    package.save("a.tnio", {"psi": psi, "H": model.H_MPO, "best": psi})
    assert_same(psi, package.to_tenpy("a.tnio"))
    assert package.overlap("a.tnio", psi).fidelity == pytest.approx(1)
    assert "fidelity    1" in tnio("overlap", "a.tnio", "a.tnio")


def test_a_function_never_stands_in_for_a_method(capsys):
    psi, fake = segment(), TruncationError()
    fake.get_leg_labels, fake.dtype = tenpy.show_config, np.dtype(float)
    psi._B[0] = fake
    package.save("a.tnio", {"psi": psi})
    with pytest.warns(package.Note) as notes:
        package.restore("a.tnio")
    assert "function cannot be a member" in str(notes[0].message) and notes[0].filename == __file__
    assert capsys.readouterr().out == ""


def test_unusual_forms_and_edges_keep_their_bits():
    psi, edged = ground_state()[0], ground_state()[0]
    psi.convert_form([(0.25, 0.75)] * 6)
    edged._S[0] = np.array([0.5])
    edged.convert_form("G")
    package.save("a.tnio", [psi, edged])
    assert_same([psi, edged], package.restore("a.tnio"))


def test_values_under_very_many_names(tnio):
    shared = {f"p{i}": i + 0.5 for i in range(45)}
    tree = {"log": ["x" * 50000] * 500, "params": [shared] * 3000, "t": ground_state()[0].get_B(1)}
    tree["again"] = {"t": tree["t"]}
    hdf5_io.save(tree, "a.h5")
    assert_same(tree, package.restore("a.h5"))
    assert_same(tree["again"], package.restore("a.h5", object="again"))
    assert package.restore("a.h5", object="params/2999") == shared
    assert len(tnio.info("a.h5", "--object", "t")["objects"]) == 1


def test_itensor_drops_what_it_would_only_spell():
    for value in [2**70], [b"\xff"], [np.datetime64("2020")]:
        with pytest.warns(package.Note, match="dropped.* /x"):
            package.save("a.h5", {"psi": ground_state()[0], "x": value}, format="itensor")
