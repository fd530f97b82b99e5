"""Pickles give what was pickled, without TeNPy."""

import collections
import contextlib
import fractions
import gzip
import io
import json
import pathlib
import pickle
import sys
import types
import warnings
import zipfile

import numpy as np
import pytest

import tnio

pytestmark = pytest.mark.filterwarnings("error")
MATRIX = np.arange(6.0).reshape(2, 3)
# Python 2.7 with NumPy 1.16 wrote these to tests/data/pickles, as did Python 3 with NumPy 1 and 2.
STORED = {
    "text": "plain",
    "accent": "é",
    "bytes": b"\xff\0",
    "set": {1, 2},
    "complex": 1 + 2j,
    "big": 2**70,
    "ordered": collections.OrderedDict(b=1, a=2),
    "buffer": bytearray(b"\xfe"),
    "range": range(1, 7, 2),
    "columns": np.asfortranarray(MATRIX),
    "swapped": MATRIX.astype(">c16"),
    "scalar": np.float32(1.5),
    "dtype": np.dtype("i2"),
    "dates": np.array(["2020-01-02"], "M8[D]"),
    "turned": np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0),
}
PLAIN = {
    **STORED,
    (1, 2.5): [None, True, b"", frozenset({(1, "a")}), list(range(2000)), bytes(2000)],
    np.int64(3): (pathlib.Path("a/b"), pathlib.PureWindowsPath("c:/x"), complex, np.float32),
    "scalars": [np.bool_(True), np.str_("é"), np.complex64(1j), np.timedelta64(3, "ms")],
    "arrays": [np.zeros((0, 3)), np.array(2), np.array(["a", "bc"]), MATRIX[:, ::2], MATRIX > 1],
    "records": np.array([(1, [2.0, 3.0])], [("n", "<i2"), ("x", ">f8", (2,))]),
    "objects": np.array([[1, "a"], [None, 2.5]], object, order="F"),
    "masked": np.ma.masked_less(np.asfortranarray(MATRIX), 2),
}


def spelled(value):
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.shape, spelled(value.tolist())
    if isinstance(value, dict):
        return type(value), spelled(list(value.items()))
    return type(value), [spelled(x) for x in value] if isinstance(value, list | tuple) else value


@pytest.fixture
def dump(tmp_path):
    def write(value, name="a.pkl", protocol=4):
        (tmp_path / name).write_bytes(pickle.dumps(value, protocol))
        return tmp_path / name

    return write


class Result:
    def __init__(self, **members):
        vars(self).update(members)


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_plain_data_whatever_the_name(tmp_path, protocol, compress):
    (tmp_path / "a.dat").write_bytes(compress(pickle.dumps(PLAIN, protocol)))
    assert spelled(tnio.restore(tmp_path / "a.dat")) == spelled(PLAIN)
    tnio.convert(tmp_path / "a.dat", tmp_path / "a.tnio")
    assert spelled(tnio.restore(tmp_path / "a.tnio")) == spelled(PLAIN)


@pytest.mark.parametrize(
    "name",
    [
        "python2_protocol0",
        "python2_protocol2",
        "numpy1_protocol5",
        "numpy2_protocol4",
        "numpy2_protocol5",
    ],
)
def test_other_versions_pickles(data, name):
    found = tnio.restore(data / "pickles" / f"{name}.pkl")
    assert spelled(sorted(found.items())) == spelled(sorted(STORED.items()))


@pytest.mark.parametrize("value", [None, 3, "a", [], {}, (1, 2), MATRIX, np.float64(2), [MATRIX]])
def test_any_root(dump, value):
    assert spelled(tnio.restore(dump(value))) == spelled(value)


def test_loaded_numbers_are_writable_and_saved_as_edited(dump, data, tmp_path):
    psi = tnio.load(data / "pickles" / "tenpy_1.0.0.pklz", object="spins/psi")
    for block in psi[2].blocks.values():
        block *= 2
    tnio.save(tmp_path / "a.tnio", psi)
    assert tnio.load(tmp_path / "a.tnio").norm() == pytest.approx(2)
    tensor = tnio.load(dump(MATRIX))
    tensor.blocks[0, 0][0, 0] = 7
    assert tensor.to_dense()[0].tolist() == [7, 1, 2]


def test_shared_values_stay_shared(dump):
    found = tnio.restore(dump({"a": MATRIX, "b": [MATRIX, 1]}))
    assert found["a"] is found["b"][0]


def test_tnios_own_objects(dump, matrix):
    found = tnio.restore(dump({"m": matrix, "E": 1}))
    assert np.array_equal(found["m"].to_dense(), matrix.to_dense())
    assert list(tnio.load(dump(tnio.Document({"m": matrix})))) == ["/m"]


def test_the_options_of_an_open_apply(dump):
    path = dump({"a": MATRIX, "b": 1})
    assert tnio.load(path, object="a", expect_scalar="f64").shape == (2, 3)
    tnio.verify(path)
    with pytest.raises(tnio.MismatchError, match="a.pkl: .*c128"):
        tnio.load(path, object="a", expect_scalar="c128")
    with pytest.raises(tnio.OptionError, match="a.pkl"):
        tnio.load(path, objekt="a")
    with pytest.raises(tnio.NotFoundError, match="holds a, b"):
        tnio.restore(path, object="c")


def test_what_cannot_be_read_costs_only_itself(dump):
    loop = [1]
    loop.append(loop)
    value = {
        "E": 1.5,
        "model": Result(psi=MATRIX),
        "runs": [fractions.Fraction(1, 2), MATRIX],
        "loop": loop,
        "wide": np.ones(2, np.longdouble),
        "keys": {fractions.Fraction(1, 3): 1, 2: 3},
    }
    with pytest.warns(tnio.Note, match=r"a.pkl: skipped: /model \(a .*Result\), /runs/0") as notes:
        found = tnio.restore(dump(value))
    assert len(notes) == 1 and "/loop/1 (it holds itself), /wide" in str(notes[0].message)
    kept = {"E": 1.5, "runs": [None, MATRIX], "loop": [1, None], "keys": {2: 3}}
    assert spelled(found) == spelled(kept)
    with pytest.raises(tnio.LossyError, match="/model"):
        tnio.restore(dump(value), strict=True)
    assert tnio.restore(dump(value), object="E", strict=True) == 1.5


def test_a_loss_is_told_under_each_name(dump):
    shared = [*range(2000), Result()]
    with pytest.raises(tnio.LossyError, match="Result"):
        tnio.restore(dump({"a": shared, "b": shared}), object="b", strict=True)


@pytest.mark.parametrize("protocol", [0, 4])
def test_a_path_reaches_into_an_instance(dump, protocol):
    path = dump(Result(runs=[types.SimpleNamespace(psi=MATRIX, f=len)]), protocol=protocol)
    assert np.array_equal(tnio.restore(path, object="runs/0/psi"), MATRIX)
    with pytest.raises(tnio.UnsupportedError, match="a.pkl: .*Result.*object="):
        tnio.restore(path)


def test_subclasses_come_back_plain(dump):
    value = [
        collections.defaultdict(list, a=[1]),
        collections.Counter("aa"),
        MATRIX.view(np.recarray),
    ]
    with pytest.warns(tnio.Note, match="comes back as a dict|only the array is kept"):
        assert spelled(tnio.restore(dump(value))) == spelled([{"a": [1]}, {"a": 2}, MATRIX])


def test_pickles_in_a_row(tmp_path):
    path = tmp_path / "a.pkl"
    path.write_bytes(pickle.dumps({"a": 1}) + pickle.dumps("b", 0))
    with pytest.warns(tnio.Note, match="in a row are given as a list of 2"):
        assert tnio.restore(path) == [{"a": 1}, "b"]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.warns(tnio.Note, match="in a row|the rest of the file"):
        assert tnio.restore(path) == [{"a": 1}, None]
    with pytest.raises(tnio.CorruptError, match="a.pkl: /1 is damaged: the rest of the file"):
        tnio.verify(path)


def test_a_file_so_read_is_not_overwritten(dump):
    path = dump({"a": MATRIX, "model": Result()}, "results.tnio")
    before = path.read_bytes()
    with pytest.warns(tnio.Note), pytest.raises(tnio.LossyError, match="pickled objects"):
        tnio.convert(path, path)
    assert path.read_bytes() == before
    tnio.save(path, 1, overwrite=True)
    tnio.save(path, 2)
    assert tnio.restore(path) == 2


@pytest.mark.parametrize("name", ["a.pkl", "a.PKLZ", "a.npy", "a.npz", "a.dat"])
def test_the_refusal_of_a_save_names_a_way_out_that_works(dump, tmp_path, name):
    path = dump({"a": 1}, name)
    tnio.verify(path)
    tnio.save(tmp_path / "b.tnio", 2)
    (tmp_path / "link.tnio").symlink_to(path)
    with pytest.raises(tnio.LossyError, match="link.tnio: its pickled objects"):
        tnio.convert(tmp_path / "b.tnio", tmp_path / "link.tnio")
    with pytest.raises(tnio.LossyError, match="pickled objects") as refusal:
        tnio.save(path, 2)
    with warnings.catch_warnings(), contextlib.suppress(tnio.UnsupportedError):
        warnings.simplefilter("ignore", tnio.Note)
        tnio.save(path, 2, overwrite=True)
    assert ("overwrite" in str(refusal.value)) == (tnio.restore(path) == 2)


def test_only_an_instance_has_members_to_ask_for(dump):
    with pytest.raises(tnio.UnsupportedError, match=r"builtins.len\)$"):
        tnio.restore(dump(len))


class OwnState(np.ndarray):
    def __reduce__(self):
        maker, arguments, state = super().__reduce__()
        return maker, arguments, (state, {"unit": "m"})


def test_verify_passes_what_is_sound_but_unknown(dump):
    unknown = [Result(), len, {Result()}, np.ones(2, np.longdouble), MATRIX.view(OwnState)]
    with pytest.warns(tnio.Note, match="skipped: /0 .*/4"):
        tnio.verify(dump(unknown))


def replace_in(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new, 1))


@pytest.mark.parametrize("size", [3, 7000])
@pytest.mark.parametrize("others", [{}, {"x": MATRIX}])
@pytest.mark.parametrize("fault", ["object", "opcode", "numbers", "shape"])
def test_a_damaged_member_costs_only_itself(tmp_path, fault, others, size):
    path, sound, numbers = tmp_path / "a.npz", {"meta": {"L": 3}, **others}, np.full(size, 1.5)
    np.savez(path, **sound, bad={"word": numbers} if fault in ("object", "opcode") else numbers)
    # NumPy's versions differ in how they spell a text.
    word = b"\x8c\4word" if b"\x8c\4word" in path.read_bytes() else b"X\4\0\0\0word"
    old, new = {
        "object": (b"word", b"ward"),
        # That of a buffer out of band, which a sound file may have.
        "opcode": (word, b"\x97" + word[1:]),
        "numbers": (numbers[0].tobytes(), bytes(8)),
        "shape": (b"(%d" % size, b"(9%s" % str(size)[1:].encode()),
    }[fault]
    replace_in(path, old, new)
    with pytest.warns(tnio.Note, match="a.npz: skipped: .*bad") as notes:
        assert spelled(tnio.restore(path)) == spelled(sound)
    assert len(notes) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        assert tnio.restore(path, object="meta/L") == 3
    with pytest.raises(tnio.CorruptError, match="a.npz: .*bad"):
        tnio.restore(path, object="bad")
    with pytest.raises(tnio.CorruptError, match="a.npz: .*bad"):
        tnio.verify(path)
    with pytest.raises(tnio.LossyError):
        tnio.save(path, sound)


@pytest.mark.parametrize("others", [{}, {"x": MATRIX}])
def test_members_that_are_wrong_under_a_right_checksum(tmp_path, others):
    path, stream = tmp_path / "a.npz", io.BytesIO()
    np.save(stream, np.ones(7))
    np.savez(path, meta={"L": 3}, **others)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "text")
    with pytest.warns(tnio.Note, match="a.npz: member notes.txt is skipped: it is not a NumPy"):
        tnio.verify(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("bad.npy", stream.getvalue().replace(b"(7,)", b"(9,)"))
    with pytest.warns(tnio.Note, match="bad.npy|notes.txt"):
        assert tnio.restore(path).keys() == {"meta", *others}
    with pytest.raises(tnio.CorruptError, match="bad.npy"):
        tnio.verify(path)


def test_numpys_object_arrays(tmp_path):
    np.save(tmp_path / "dict.npy", {"a": MATRIX, "n": 1})
    assert spelled(tnio.restore(tmp_path / "dict.npy")) == spelled({"a": MATRIX, "n": 1})
    ragged = np.array([MATRIX, MATRIX[0], None], object)
    np.save(tmp_path / "ragged.npy", ragged)
    assert spelled(tnio.restore(tmp_path / "ragged.npy")) == spelled(ragged)
    np.savez(tmp_path / "only.npz", sites=ragged)
    assert spelled(tnio.restore(tmp_path / "only.npz")) == spelled({"sites": ragged})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_object_members_beside_plain_ones(tmp_path, save):
    path, value = tmp_path / "a.npz", {"meta": {"L": 3, "h": MATRIX}, "x": MATRIX}
    save(path, **value)
    assert spelled(tnio.restore(path, strict=True)) == spelled(value)
    assert list(tnio.load(path)) == ["/meta/h", "/x"]
    assert tnio.restore(path, object="meta/L") == 3
    with pytest.raises(tnio.LossyError):
        tnio.save(path, {"x": MATRIX})


@pytest.mark.parametrize(
    "content",
    [b"(1.0, 2.0)\n", b"N.B. a text", b"class\nof\n", gzip.compress(b"Some text\n")],
)
def test_other_files_are_not_taken_for_pickles(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(tnio.FormatError):
        tnio.load(tmp_path / "a.txt")


def full(chain):
    state = np.ones((1, 1))
    for site in chain.to_dense():
        state = np.tensordot(state, site, 1)
    return state[0, ..., 0]


@pytest.mark.parametrize("version", ["0.10.0", "1.0.0"])
def test_tenpys_states_need_no_tenpy(data, tmp_path, version):
    path = data / "pickles" / f"tenpy_{version}.pklz"
    answers = json.loads(path.with_suffix(".expect.json").read_text())
    tnio.convert(path, tmp_path / "a.tnio", strict=True)
    document = tnio.load(tmp_path / "a.tnio")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tnio.Note)
        for name in "spins", "fermions", "hubbard", "plain", "grouped":
            psi, operator = full(document[f"{name}/psi"]), full(document[f"{name}/H"])
            axes = [*range(0, operator.ndim, 2), *range(1, operator.ndim, 2)]
            matrix = operator.transpose(axes).reshape(psi.size, psi.size)
            energy = np.vdot(psi, matrix @ psi.ravel())
            assert energy == pytest.approx(answers[name]["energy"][0], abs=1e-10)
    assert document["spins/psi"].total_charge == 2
    assert document["hubbard/psi"].total_charge == (3, 1)
    assert document["hubbard/psi"].bases[0].kind == "electron"
    assert document["infinite/psi"].boundary == "infinite"
    assert "tenpy" not in sys.modules


def test_a_simulations_state_is_found(data, tmp_path):
    path = data / "pickles" / "tenpy_0.10.0_simulation.pklz"
    tnio.convert(path, tmp_path / "a.h5", format="tenpy", object="psi")
    assert tnio.overlap(path, tmp_path / "a.h5").fidelity == pytest.approx(1)
    assert tnio.restore(path, object="energy") == pytest.approx(-1.4577153490829415)


def test_many_short_lists_of_numbers_compress_well_and_load(tmp_path):
    shots = np.random.default_rng(0).integers(0, 2, (20000, 100)).tolist()
    (tmp_path / "a.pklz").write_bytes(gzip.compress(pickle.dumps(shots), 1))
    assert tnio.restore(tmp_path / "a.pklz") == shots
