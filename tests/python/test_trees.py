"""Saving any tree of results, and restoring it."""

import collections
import contextlib
import os
import random
import subprocess
import sys
import warnings
import weakref

import h5py
import numpy as np
import pytest

import tnio as package
from tests.python.test_runs import CONFIG
from tests.support.trees import ODD_VALUES, assert_same, damage, edit_description, random_tree
from tnio import _leaves

pytestmark = pytest.mark.filterwarnings("error")
NATIVE = ["a.tnio", "a.npz", "a.h5"]


def state():
    rng = np.random.default_rng(1)
    return package.Chain([rng.random((1, 2, 3)), rng.random((3, 2, 1))])


def results():
    return {"psi": state(), "E": -1.0, "by_chi": {32: np.arange(3.0), 16: [1, (2, 3j)]}}


@pytest.mark.parametrize("path", NATIVE)
def test_random_trees_come_back(path):
    for seed in range(150):
        tree = random_tree(random.Random(seed))
        package.save(path, tree, sync=False)
        assert_same(tree, package.restore(path), f"seed {seed}")


def test_random_trees_survive_conversions_and_give_the_same_bytes():
    for seed in range(200, 230):
        tree = random_tree(random.Random(seed))
        package.save("first.tnio", tree, sync=False, overwrite=True)
        for source, target in zip(["first.tnio", "a.h5", "a.npz"], reversed(NATIVE), strict=True):
            package.convert(source, target, sync=False, strict=True)
        package.save("again.tnio", package.restore("a.tnio"), sync=False)
        with open("first.tnio", "rb") as first, open("a.tnio", "rb") as converted:
            assert first.read() == converted.read(), seed
        assert_same(tree, package.restore("again.tnio"), f"seed {seed}")


def test_damaged_types_give_the_stored_values_or_an_error_of_tnios():
    restored = 0
    for seed in range(300):
        rng = random.Random(seed)
        package.save("a.npz", {"x": random_tree(rng), "n": (1,)}, sync=False)
        part = rng.choice(["types", "types", "attributes"])
        edit_description("a.npz", "b.npz", lambda x, r=rng, p=part: damage(r, x[p], ODD_VALUES))
        with contextlib.suppress(package.Error), warnings.catch_warnings():
            warnings.simplefilter("ignore", package.Note)
            package.restore("b.npz")
            restored += 1
    assert restored > 280


def test_others_see_natural_paths(tnio):
    package.save("a.h5", results())
    document = package.open("a.h5")
    assert list(document) == ["/by_chi/32", "/psi"]
    assert document.attributes == {"E": -1.0, "by_chi": {"16": [1, [2, {"real": 0, "imag": 3}]]}}
    with h5py.File("a.h5") as file:
        assert file["objects/by_chi/32/data"][()].tolist() == [0, 1, 2]
    assert tnio.info("a.h5")["attributes"]["E"] == -1


@pytest.mark.parametrize("path", NATIVE)
def test_a_branch_is_read_alone(path):
    marked = np.full(5000, 1.2345)
    package.save(path, {**results(), "large": marked})
    with open(path, "r+b") as file:
        file.seek(file.read().index(marked[:100].tobytes()) + 800)
        file.write(b"damage")
    assert package.restore(path, object="E") == -1
    assert package.restore(path, object="/by_chi/16/1/") == (2, 3j)
    assert_same(results()["by_chi"], package.restore(path, object="by_chi"))
    with pytest.raises(package.ChecksumError, match="/large"):
        package.restore(path)
    with pytest.raises(package.NotFoundError, match=f"{path}: .*'by_chi/8'; /by_chi holds 16, 32"):
        package.restore(path, object="by_chi/8")


@pytest.mark.parametrize("branch", ["E", "by_chi", "psi"])
def test_a_branch_does_not_replace_the_whole(branch):
    package.save("a.tnio", results())
    part = package.restore("a.tnio", object=branch)
    with pytest.raises(package.LossyError, match="not read"):
        package.save("a.tnio", {branch: part})
    assert package.restore("a.tnio")["E"] == -1


def test_a_part_of_a_dict_does_not_replace_that():
    package.save("a.tnio", {"p": {"U": 1, "J": 2}})
    with pytest.raises(package.LossyError, match="attribute p/J"):
        package.save("a.tnio", {"p": {"U": package.restore("a.tnio", object="p/U") + 1}})


def test_a_part_of_a_list_does_not_replace_that():
    package.save("a.tnio", {"runs": [{"E": 1}, {"E": 2}]})
    with pytest.raises(package.LossyError, match="attribute runs/1"):
        package.save("a.tnio", {"runs": [package.restore("a.tnio", object="runs/0")]})


def test_what_restore_left_out_is_not_overwritten():
    package.save("a.tnio", package.Document({"x": np.ones(1)}, {"x": "mine"}))
    with pytest.warns(package.Note, match="left out"):
        tree = package.restore("a.tnio")
    with pytest.raises(package.LossyError, match="left out"):
        package.save("a.tnio", tree)


def test_attributes_do_not_lose_their_types_in_place():
    package.save("a.tnio", {"x": np.ones(1), "seed": 2**70})
    document = package.open("a.tnio")
    with pytest.raises(package.LossyError, match="types"):
        package.save("a.tnio", package.Document({**document, "y": np.ones(1)}, document.attributes))


def test_numpys_odd_values():
    tree = [np.ma.MaskedArray(np.ones(2, "i1"), [0, 1]), np.bytes_(b""), np.bytes_(b"a")]
    package.save("a.tnio", tree)
    back = package.restore("a.tnio")
    assert back[0].tolist() == [1, None] and back[1:] == [b"", b"a"]
    with pytest.warns(package.Note, match="of a recarray only the array"):
        package.save("b.tnio", [np.rec.array([(1, 2.0)])])
    for value in np.ma.masked, np.dtype(("f8", (2,))):
        with pytest.raises(package.UnsavableError, match=r"value\[0\]"):
            package.save("c.tnio", [value])


def test_a_restored_tree_can_be_changed_and_saved_again():
    package.save("a.tnio", results())
    tree = package.restore("a.tnio")
    tree["by_chi"][32] *= 2
    del tree["E"]
    package.save("a.tnio", tree)
    assert package.restore("a.tnio", object="by_chi/32").tolist() == [0, 2, 4]


def test_a_value_under_two_names_is_stored_once():
    array = np.ones(100_000)
    package.save("a.tnio", {"x": array, "best": [array], "n": 1})
    back = package.restore("a.tnio")
    assert back["x"] is back["best"][0] and os.path.getsize("a.tnio") < 1.1 * array.nbytes
    assert package.load("a.tnio", object="best/0").shape == array.shape
    small = {"L": 8}
    package.save("c.tnio", [small, {"b": small}])
    back = package.restore("c.tnio")
    assert back[0] is back[1]["b"] and package.open("c.tnio").attributes["1"] == {"b": small}
    tree = [1]
    for _ in range(80):
        tree = [tree, tree]
    package.save("b.tnio", tree)
    back = package.restore("b.tnio")
    assert back[0] is back[1]


def test_a_dict_of_objects_is_the_document_of_them():
    psi, array = state(), np.eye(2)
    for objects in {"a": array, "b": {"c": array + 1}}, {"a": psi}, {"/": psi}:
        package.save("a.tnio", objects)
        package.save("b.tnio", package.Document(objects))
        with open("a.tnio", "rb") as a, open("b.tnio", "rb") as b:
            assert a.read() == b.read()
    package.save("a.tnio", {"run/psi": psi, "/run/best": psi})
    assert list(package.load("a.tnio")) == ["/run/best", "/run/psi"]
    back = package.restore("a.tnio")
    assert list(back) == ["run/psi", "/run/best"] and back["run/psi"] is back["/run/best"]


def test_tnios_own_objects_stay_its_own():
    package.save("a.tnio", [package.Tensor.from_dense(np.eye(2)), np.eye(2), state()])
    assert list(map(type, package.restore("a.tnio"))) == [package.Tensor, np.ndarray, package.Chain]


def test_a_kept_array_does_not_keep_the_rest():
    package.save("a.tnio", results())
    tree = package.restore("a.tnio")
    kept, psi = tree["by_chi"][32], weakref.ref(tree["psi"])
    del tree
    assert kept.flags.owndata and kept.flags.writeable and psi() is None


class Model:
    pass


def cycle():
    items = [1]
    items.append(items)
    return items


def deep(levels):
    return [deep(levels - 1)] if levels else np.ones(1)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([1, Model()], TypeError, r"value\['a'\]\[\(1, 2\)\]\[1\]: tnio cannot hold a Model"),
        ({Model(): 1}, package.UnsavableError, "the key"),
        (np.ones(2, np.longdouble), package.UnsavableError, r"\(1, 2\)\]: .*dtype"),
        (np.array([None, len]), package.UnsavableError, r"\(1, 2\)\]\[1\]: "),
        (np.longdouble(1), package.UnsavableError, r"\(1, 2\)\]: .*dtype"),
        (cycle(), package.UnsavableError, r"\(1, 2\)\]\[1\]: it holds itself"),
        (deep(99), package.LimitError, "more than 100 deep"),
    ],
)
def test_what_cannot_be_held_is_refused_with_its_place(value, error, message):
    package.save("a.tnio", "old")
    with pytest.raises(error, match=message):
        package.save("a.tnio", {"a": {(1, 2): value}})
    assert package.restore("a.tnio") == "old"


@pytest.mark.parametrize("path", NATIVE)
def test_the_deepest_tree(path):
    package.save(path, deep(99))
    assert_same(deep(99), package.restore(path))


def test_a_lookalike_comes_back_plain_with_a_note():
    tree = {"counts": collections.Counter("aab")}
    with pytest.warns(package.Note, match=r"value\['counts'\]: a Counter comes back as a dict"):
        package.save("a.tnio", tree)
    assert_same({"counts": {"a": 2, "b": 1}}, package.restore("a.tnio"))
    with pytest.raises(package.LossyError):
        package.save("a.tnio", tree, strict=True)


def test_an_edited_attribute_is_never_cut_to_its_old_type():
    package.save("a.tnio", {"n": np.int8(1), "t": (1, 2), "x": np.ones(1)})
    document = package.open("a.tnio")
    package.save("b.tnio", package.Document(document, {"n": 1.5, "t": [3], "new": 1}))
    with pytest.warns(package.Note, match="/n: it is given as it is stored"):
        back = package.restore("b.tnio")
    assert_same({"n": 1.5, "t": (3,), "x": np.ones(1), "new": 1}, back, has_order=False)


def test_the_only_state_is_found_among_arrays(tnio):
    package.save("a.tnio", results())
    assert len(package.open("a.tnio").chain()) == 2
    with pytest.warns(package.Note, match="stored order"):
        assert package.overlap("a.tnio", results()).fidelity == pytest.approx(1)
    tnio("plot", "a.tnio", "a.svg")
    assert b"/by_chi/32" in tnio.run("convert", "a.tnio", "a.mps").stderr
    assert package.restore("a.tnio", expect_scalar="f64")["E"] == -1
    package.save("a.tnio", {"a": state(), "b": state(), "n": 1})
    with pytest.raises(package.NotFoundError, match="must be chosen"):
        package.open("a.tnio").chain()
    assert "holds one object: one object must be chosen" in tnio.refuses(
        "convert", "a.tnio", "b.mps"
    )


def test_options_that_reshape_states_leave_arrays_alone():
    package.save("a.tnio", {"psi": state(), "n": np.arange(3)}, scalar="f32", lossy=True)
    back = package.restore("a.tnio")
    assert back["psi"][0].scalar == "f32" and back["n"].dtype == np.int64


def test_one_object_of_a_tree_converts(tnio):
    package.save("a.tnio", {"states": [state(), state()], "E": (1, 2)})
    tnio("convert", "a.tnio", "b.tnio", "--object", "states/1")
    with pytest.warns(package.Note, match="/states: .*not all its items"):
        back = package.restore("b.tnio")
    assert list(back["states"]) == ["1"] and back["E"] == (1, 2)


def test_diff_tells_types_apart_but_not_the_order_of_keys(tnio):
    package.save("a.tnio", {"a": (1, 2), "b": {1: 0}})
    package.save("b.tnio", {"b": {1: 0}, "a": (1, 2)})
    tnio("diff", "a.tnio", "b.tnio")
    for other in {"a": [1, 2], "b": {1: 0}}, {"a": (1, 2), "b": {"1": 0}}:
        package.save("b.tnio", other)
        assert b"types" in tnio.run("diff", "a.tnio", "b.tnio").stdout


def test_groups_of_one_file_are_branches():
    array = np.ones(2)
    trees = {"a": {"x": array, "y": array, "n": (1,)}, "b": {"c": {2: 3}}}
    package.save("a.h5", trees["a"], group="/a")
    package.save("a.h5", trees["b"]["c"], group="/b/c")
    assert_same(trees, package.restore("a.h5"))
    assert_same(trees["a"], package.restore("a.h5", group="/a"))


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_a_run_takes_the_same(format):
    trees = [{"rng": np.random.default_rng(1).bit_generator.state}, results()["by_chi"]]
    with package.Run("run", CONFIG) as run:
        assert run.restore() is None
        for step, tree in enumerate(trees):
            run.save(tree, step, format=format)
            assert_same(tree, run.restore())
    assert_same(trees[1], package.restore("run"))
    assert_same(trees[0], package.restore(package.list_checkpoints("run")[0]["path"]))
    with package.Run("run", CONFIG) as run:
        assert run.restore(object="16/0") == 1


def test_the_documented_adapter(root, tmp_path):
    example = root / "examples/python/adapter"
    command = [sys.executable, "-W", "error", "-c"]
    metadata = tmp_path / "installed/spectra-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: spectra\nVersion: 1\n")
    declared = (example / "pyproject.toml").read_text().partition('"tnio.adapters"]')[2]
    (metadata / "entry_points.txt").write_text("[tnio.adapters]" + declared.replace('"', ""))
    paths = os.pathsep.join([os.environ["PYTHONPATH"], str(example), str(metadata.parent)])
    program = (
        "import numpy, spectra, tnio\n"
        "tnio.save('a.tnio', {'s': spectra.Spectrum(numpy.arange(3.0), 'meV')})\n"
        "back = tnio.restore('a.tnio')['s']\n"
        "assert (type(back), back.unit, back.levels[2]) == (spectra.Spectrum, 'meV', 2)"
    )
    subprocess.run([*command, program], env={**os.environ, "PYTHONPATH": paths}, check=True)
    with pytest.warns(package.Note, match="/s: .* the adapter 'spectra' is not installed"):
        assert package.restore("a.tnio")["s"]["levels"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("unit", ["0Ms", "s/0"])
def test_a_unit_of_time_without_length_is_no_crash(unit):
    assert _leaves.parse_dtype("<M8[25ms]") == np.dtype("<M8[25ms]")
    with pytest.raises(ValueError, match="unit of time"):
        _leaves.parse_dtype(f"<M8[{unit}]")


@pytest.mark.parametrize("dtype", [bool, np.int8])
def test_an_enumeration_in_hdf5_is_a_required_key(dtype):
    package.save("a.h5", {"ok": np.ones(2, dtype)})
    with h5py.File("a.h5") as file:
        assert (b'"!enumerations"' in bytes(file["description"][()])) == (dtype is bool)
    assert package.restore("a.h5")["ok"].dtype == dtype
