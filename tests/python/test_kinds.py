"""A class that is registered as a symmetry works wherever a bundled kind does."""

import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.python.finite_groups import A4, TUTORIAL, amplitudes, random_state, random_tensor, s3

SECTORS = {0: 2, 1: 1, 2: 2}


@pytest.fixture(autouse=True)
def groups():
    """Checking them for every test would take most of the time."""
    tnio.register_symmetry(type("S3", (s3(),), {"is_complex": False}), check=False)
    tnio.register_symmetry(A4, check=False)


def same_blocks(a, b):
    return list(a.blocks) == list(b.blocks) and all(
        np.array_equal(a.blocks[key], b.blocks[key]) for key in a.blocks
    )


def test_the_tutorial(capsys):
    exec("".join(TUTORIAL[1:]), {})
    assert capsys.readouterr().out == "5 (3, 3, 3)\nTrue\n"
    with pytest.raises(tnio.PluginError, match="S3 fails the check"):
        exec(TUTORIAL[1].replace("[Z, -X]", "[Z, X]"), {})


@pytest.mark.parametrize("seed", range(12))
def test_full_arrays_are_invariant_under_a4(seed):
    random = np.random.default_rng(seed)
    legs = [
        tnio.Leg("A4", {1: 1, 2: 2, 3: 2}, side, dual=random.random() < 0.5)
        for side in random.choice(["out", "in"], 2 + seed % 3).tolist()
    ]
    tensor = random_tensor(legs, seed)
    full = tensor.to_dense()
    assert full.dtype == complex and np.linalg.norm(full) > 0.1
    for generator in range(2):
        moved = full
        for leg in legs:
            action, at = np.zeros((9, 9), complex), 0
            for label in np.repeat(leg.labels, leg.dims):
                own = A4.generators(label)[generator]
                action[at : at + len(own), at : at + len(own)] = own
                at += len(own)
            moved = np.tensordot(moved, action if leg.sign > 0 else action.conj(), (0, 1))
        np.testing.assert_allclose(moved, full, atol=1e-12)
    back = tnio.Tensor.from_dense(full, legs)
    for key, block in tensor.blocks.items():
        np.testing.assert_allclose(back.blocks[key], block, atol=1e-12)
    with pytest.raises(ValueError, match="not symmetric under A4"):
        tnio.Tensor.from_dense(full + 1e-9, legs)


@pytest.mark.parametrize("name", ["t.tnio", "t.npz", "t.h5"])
def test_files(name, command):
    sectors = {(0, 0): 1, (2, 1): 2, (2, -1): 1, (1, 0): 2}
    tensor = random_tensor([tnio.Leg("S3 x U1", sectors, side) for side in ("out", "out", "in")])
    for _ in range(2):
        tnio.save(name, {"t": tensor, "E": 1.5})
        assert same_blocks(tnio.restore(name)["t"], tensor)
        assert same_blocks(tnio.open(name)["t"], tensor)
    assert same_blocks(pickle.loads(pickle.dumps(tensor)), tensor)
    elsewhere = subprocess.run(
        [sys.executable, "-c", f"import tnio; t = tnio.open({name!r})['t']; print(t); t.blocks"],
        capture_output=True,
        text=True,
    )
    assert "(6, 6, 6) multiplets, S3 x U1" in elsewhere.stdout
    assert 'no plugin provides the sector kind "python.S3"' in elsewhere.stderr
    assert "pass to tnio.register_symmetry" in elsewhere.stderr
    command("verify", name)
    command("convert", name, "copy.tnio")
    assert same_blocks(tnio.restore("copy.tnio")["t"], tensor)


@pytest.mark.parametrize("name, top", [("S3", 2), ("A4", 3)])
def test_states(name, top):
    tnio.register_symmetry(s3() if name == "S3" else A4)
    a, b = (random_state(name, {top: 1}, {0: 2, 1: 1, top: 2}, 6, seed) for seed in (0, 9))
    x, y = amplitudes(a.to_dense()), amplitudes(b.to_dense())
    assert x.dtype == (float if name == "S3" else complex)
    assert a.norm() == pytest.approx(np.linalg.norm(x))
    assert tnio.overlap(a, b).overlap == pytest.approx(np.vdot(x, y))
    values = np.linalg.svd(x.reshape(top**3, -1), compute_uv=False) / np.linalg.norm(x)
    squares = values[values > 1e-12] ** 2
    assert a.entropy()[2] == pytest.approx(-squares @ np.log(squares))
    assert f"up to 5 multiplets = {3 + 2 * top} states" in repr(a)
    tnio.save("subgroup.tnio", a, symmetry=f"Z{top}")
    restricted = tnio.load("subgroup.tnio")
    assert restricted.symmetry.name == f"Z{top}" and restricted.bond_dims == a.dense_bond_dims
    np.testing.assert_allclose(amplitudes(restricted.to_dense()), x, atol=1e-12)
    assert tnio.overlap(a, restricted).fidelity == pytest.approx(1)


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_runs(format):
    states = [random_state("S3", {2: 1}, SECTORS, 5, seed) for seed in range(3)]
    for step, state in enumerate(states):
        with tnio.Run("run", {"L": 5}, keep_last=2) as run:
            assert step == 0 or same_blocks(run.restore()[2], states[step - 1][2])
            run.save(state, step, wait=False, format=format)
    tnio.verify("run")


def test_tuples_parameters_names_and_order():
    @tnio.register_symmetry
    class Torus:
        unit = (0, 0)

        def __init__(self, n):
            if n < 2:
                raise ValueError("n must be at least 2")
            self.n = n

        def validate(self, a):
            return 0 <= a[0] < self.n

        def dual(self, a):
            return -a[0] % self.n, -a[1]

        def add(self, a, b):
            return (a[0] + b[0]) % self.n, a[1] + b[1]

        def print(self, a):
            return f"{a[0]}é{a[1]}"

        def parse(self, text):
            first, second = text.split("é")
            return int(first), int(second)

        def sort_key(self, a):
            return -a[1]

    torus = tnio.Symmetry("Torus3")
    assert torus.is_abelian and torus.spell((2, -1)) == "2é-1"
    leg = tnio.Leg(torus, {"1é1": 1, (2, -1): 2})
    assert list(random_tensor([leg, leg]).blocks) == [(0, 1), (1, 0)]
    assert len(random_tensor([tnio.Leg("Torus(4)", {(1, 1): 1, (2, -1): 2})] * 2).blocks) == 0
    labels = [tnio._c.integers(label) for label in [(2, 5), (0, 1), (1, 1)]]
    assert all(tnio._c.c.sector_compare(torus, *pair) < 0 for pair in itertools.pairwise(labels))
    with pytest.raises(tnio.ArgumentError, match="at least 2"):
        tnio.Symmetry("Torus1")
    for label in (3, 0), "x", (0, -(2**63)):
        with pytest.raises(tnio.ArgumentError, match="not a sector of Torus3"):
            tnio.Leg(torus, {label: 1})


def test_infinitely_many_sectors_and_gauges():
    @tnio.register_symmetry
    class Spin:
        gauges = ["mine"]

        def validate(self, a):
            return a >= 0

        def dual(self, a):
            return a

        def dimension(self, a):
            return a + 1

        def fuse(self, a, b):
            return list(range(abs(a - b), a + b + 1, 2))

    def legs(name, label=3, gauge="mine"):
        return [tnio.Leg(tnio.Symmetry(name, gauges=[gauge]), {0: 1, 1: 2, label: 1})] * 4

    assert same_blocks(random_tensor(legs("Spin")), random_tensor(legs("SU2")))
    with pytest.raises(tnio.UnsupportedError, match="no plugin has coupling data for Spin"):
        random_tensor(legs("Spin")).to_dense()
    with pytest.raises(tnio.ArgumentError, match="too large"):
        legs("Spin", 2**40)
    tnio.save("other.tnio", random_tensor(legs("Spin", gauge="yours")))
    with pytest.raises(tnio.GaugeError):
        tnio.load("other.tnio")


def test_fermions():
    @tnio.register_symmetry
    class Particles:
        subgroup = tnio.Symmetry("U1", charge_names=["N"], counts_fermions=[True])

        def dual(self, a):
            return -a

        def add(self, a, b):
            return a + b

        def parity(self, a):
            return a % 2

        def weights(self, a):
            return [a]

    state = random_state("Particles", {-1: 1, 1: 1}, {0: 1, -1: 2, 1: 2, 2: 1}, 4)
    tnio.save("u1.tnio", state, symmetry="U1")
    assert tnio.load("u1.tnio").symmetry == Particles.subgroup
    assert tnio.load("u1.tnio").norm() == pytest.approx(state.norm()) and state.norm() > 0


def test_registering_again():
    def count():
        return sum(plugin["name"] == "python.S3" for plugin in tnio.plugins()["plugins"])

    class Flipped(s3()):
        name = "S3"

        def coefficients(self, a, b, c):
            return super().coefficients(a, b, c) * (-1 if a == b == c == 2 else 1)

    def vertex():
        return random_tensor([tnio.Leg("S3", {2: 1}, side) for side in ("out", "out", "in")])

    old = vertex()
    full = old.to_dense()
    tnio.save("two.tnio", {"a": old, "b": old.to_dense()})
    part = tnio.restore("two.tnio", object="a")
    tnio.register_symmetry(Flipped)
    assert count() == 1
    assert np.array_equal(vertex().to_dense(), -full) and np.array_equal(old.to_dense(), full)
    with pytest.raises(tnio.LossyError):
        tnio.save("two.tnio", {"a": part})
    with pytest.raises(tnio.PluginError, match="fails the check"):
        tnio.register_symmetry(type("S3", (s3(),), {"fuse": lambda self, a, b: [0]}))
    tnio.configure()
    assert count() == 1 and np.array_equal(vertex().to_dense(), -full)


@pytest.mark.parametrize(
    "members",
    [{"name": name} for name in ("U1", "su2", "Z", "Z3", "SU3", "trivial", "U1xZ2", "a b")]
    + [{"id": "tnio.su2"}, {"id": "SU2"}, {"id": "a/b"}],
    ids=str,
)
def test_an_installed_kind_is_never_shadowed(members):
    with pytest.raises(tnio.ArgumentError, match="is taken by|unlike"):
        tnio.register_symmetry(type("Mine", (s3(),), members))
    assert tnio.Symmetry("SU2").spell(1) == "1/2"


@pytest.mark.parametrize(
    "members",
    [
        {"fuse": lambda self, a, b: [(a + b) % 3]},
        {"dimension": lambda self, a: 1, "subgroup": None, "weights": None, "coefficients": None},
        {"coefficients": lambda self, *labels: 2 * s3()().coefficients(*labels)},
        {"weights": lambda self, a: [1, 0] if a == 2 else [a]},
    ],
    ids=lambda members: next(iter(members)),
)
def test_wrong_rules_are_refused(members):
    wrong = type("Wrong", (s3(),), members)
    with pytest.raises(tnio.PluginError, match="Wrong fails the check"):
        tnio.register_symmetry(wrong)
    with pytest.raises(tnio.PluginError, match="no plugin provides"):
        tnio.Symmetry("Wrong")


def test_the_report_of_the_checks():
    for kind in A4, "S3", "Z5":
        report = tnio.check_symmetry(kind)
        assert {entry["result"] for entry in report} == {"passed"}
        assert "associativity" in [entry["name"] for entry in report]
    bare = dict.fromkeys(["subgroup", "weights", "coefficients", "dimension"])
    report = tnio.check_symmetry(type("Flat", (s3(),), bare))
    assert [x["name"] for x in report if x["result"] == "failed"] == ["dimensions and parities"]
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "members", [{"dual": None}, {"add": max}, {"print": str}, {"weights": None}, {"compare": max}]
)
def test_a_class_that_lacks_something_is_told_what(members):
    with pytest.raises(TypeError, match=f"`{next(iter(members))}`"):
        tnio.register_symmetry(type("Partial", (s3(),), members))


def relabelled(labels, /, factor=1, **members):
    """S3 with other labels, and the coefficients of doublet x doublet times `factor`."""
    own, index = s3()(), labels.index

    def coefficients(self, *given):
        a, b, c = map(index, given)
        return own.coefficients(a, b, c) * (factor if a == b == 2 else 1)

    rules = {
        "unit": labels[0],
        "validate": lambda self, a: a in labels,
        "dual": lambda self, a: a,
        "dimension": lambda self, a: own.dimension(index(a)),
        "fuse": lambda self, a, b: [labels[c] for c in own.fuse(index(a), index(b))],
        "coefficients": coefficients,
    }
    return type("Far", (), rules | members)


@pytest.mark.parametrize(
    "labels, members",
    [
        ([0, 20, 30], {}),
        ([0, 1, -300], {}),
        ([0, 10**5, 1], {}),
        ([(3, 0), (0, 3), (3, 3)], {}),
        ([(3, 0, 0), (1, 1, 1), (9, 1, 0)], {}),
        ([0, 10**5, 10**6], {"labels": [10**6]}),
    ],
    ids=str,
)
def test_the_checks_and_the_gauge_reach_far_labels(labels, members):
    gauges = set()
    for sign in 1, -1:
        tnio.register_symmetry(relabelled(labels, sign, **members))
        gauges.add(tnio.Symmetry("Far").gauges)
    assert len(gauges) == 2
    with pytest.raises(tnio.PluginError, match='fails the check "orthogonality"'):
        tnio.register_symmetry(relabelled(labels, 7, **members))


def test_the_unit_alone_passes_nothing():
    hidden = relabelled([0, 10**5, 10**6])
    assert {entry["result"] for entry in tnio.check_symmetry(hidden)} == {"skipped"}
    with pytest.raises(tnio.PluginError, match="but the unit was found; list some in `labels`"):
        tnio.register_symmetry(hidden)
    with pytest.raises(tnio.PluginError, match="`validate` refuses 5"):
        tnio.register_symmetry(relabelled([0, 1, 2], labels=[5]))


class Clock:
    """Wrong for n > 4."""

    def __init__(self, n):
        self.n = n

    def validate(self, a):
        return 0 <= a < self.n

    def dual(self, a):
        return -a % self.n

    def add(self, a, b):
        return (a + b) % min(self.n, 4)


def test_new_parameters_are_checked_when_they_are_first_used():
    tnio.register_symmetry(Clock)
    assert tnio.Symmetry("Clock1 x Clock4").is_abelian
    for _ in range(2):
        with pytest.raises(tnio.PluginError, match="Clock6 fails the check"):
            tnio.Leg("U1 x Clock6", {(0, 1): 1})
    assert tnio.check_symmetry("Clock6")[0]["result"] == "failed"
    assert tnio.register_symmetry(check=False)(Clock) is Clock
    assert tnio.Symmetry("Clock6").name == "Clock6"


@pytest.mark.parametrize(
    "members", [{"subgroup": "Z2", "weights": lambda self, a: [a % 2]}, {"coefficients": max}]
)
def test_what_an_abelian_class_would_never_use_is_refused(members):
    with pytest.raises(TypeError, match=f"`{next(iter(members))}` would never be used"):
        tnio.register_symmetry(type("Clock", (Clock,), members))


def test_complex_coefficients_that_were_not_announced():
    class Phases:
        gauges = ["v1"]

        def dual(self, a):
            return -a

        def fuse(self, a, b):
            return [a + b]

        def coefficients(self, a, b, c):
            return np.full((1, 1, 1), 1j if a == b == 300 else 1)

    def vertex():
        return random_tensor([tnio.Leg("Phases", {label: 1}) for label in (300, 300, -600)])

    with pytest.raises(tnio.PluginError, match="set is_complex = True"):
        tnio.register_symmetry(type("Real", (A4,), {"is_complex": False}))
    tnio.register_symmetry(Phases)
    with pytest.raises(tnio.PluginError, match="set is_complex = True"):
        vertex().to_dense()
    Phases.is_complex = True
    tnio.register_symmetry(Phases)
    assert vertex().to_dense().imag.any()


def test_registering_needs_no_temporary_directory(monkeypatch):
    monkeypatch.setenv("TMPDIR", "missing")
    tnio.register_symmetry(s3())
    assert [x["name"] for x in tnio.check_symmetry("S3") if x["result"] != "passed"] == [
        "round trips"
    ]


def test_a_misspelt_kind_is_told_the_names_to_type():
    with pytest.raises(tnio.OptionError, match='did you mean "SU2"\\? installed are .*U1'):
        tnio.save("x.tnio", np.ones(2), symmetry="SU_2")


@pytest.mark.parametrize("small", [(0, 0), (1, 1)])
def test_huge_multiplets_couple_to_a_small_one(small):
    group = tnio.Symmetry("SU3", gauges=["mine"])
    for labels in set(itertools.permutations([(300, 300), (300, 300), small])):
        for sides in ("out", "out", "in"), ("out", "in", "in"), ("out",) * 3:
            legs = [tnio.Leg(group, {a: 1}, side) for a, side in zip(labels, sides, strict=True)]
            assert len(random_tensor(legs).blocks) == 1 + small[0]
