"""The commands on networks. The package makes their files."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tnio
from tests.support.graphs import honeycomb, lattice, oddities, wired
from tests.support.paths import BUILD, DATA, STATE

RING = {"A": "cax", "B": "aby", "C": "bcz"}
# A cut after 40 or 100 bytes splits a character.
AWKWARD = "\x1b[2J\n" + "é" * 200


def saved(name, network):
    tnio.save(name, network, overwrite=True)
    return name


def described(command, network):
    (summary,) = command.info(saved("n.tnio", network))["objects"]
    return summary, command("info", "n.tnio")


def pair(symmetry, sectors, **more):
    out, into = (tnio.Leg(symmetry, sectors, direction) for direction in ("out", "in"))
    node = tnio.Tensor([out, into], lambda _, shape: np.ones(shape))
    return tnio.Network({"A": (node, ["p", "b"]), "B": (node, ["b", "q"])}, ["q", "p"], **more)


def with_node(network, name, change, **more):
    nodes = {own: (network[own].to_dense(), edges) for own, edges in network.wiring.items()}
    nodes[name] = change(nodes[name][0]), nodes[name][1]
    return tnio.Network(nodes, network.outputs, **more)


def test_info_counts_what_is_unusual(command):
    summary, text = described(command, oddities(exponents={"w": (0.5, 0)}, prefactor=2j))
    counts = ["hyperedges", "loops", "double_bonds", "summed_legs", "weighted_edges"]
    assert [summary[key] for key in counts] == [2, 1, 1, 1, 1]
    assert (summary["kind"], summary["translations"]) == ("network", 0)
    assert (summary["outputs"], summary["prefactor"]) == (["o", "p"], [0, 2])
    assert summary["bytes"] == oddities().nbytes and "signs" not in summary
    last = {"name": "D", "scalar": "f64", "shape": [5, 2], "edges": ["w", "o"]}
    assert summary["nodes"][3] == last
    (edge,) = (edge for edge in summary["edges"] if "weights" in edge)
    assert (edge["name"], edge["nodes"], edge["dim"]) == ("w", ["B", "D"], 5)
    assert (edge["weights"], edge["exponents"]) == ("vector", [0.5, 0])
    assert "/: finite network of 4 nodes, bond dimension up to 5\n" in text
    assert "8, with 2 outputs; 2 hyperedges, 1 loop, 1 double bond, 1 leg summed alone, " in text
    assert "prefactor    0+2i\n" in text
    rows = text.split("number of bonds")[1].splitlines()[1:4]
    assert [row.split() for row in rows] == [["1", "5"], ["1", "3"], ["4", "2"]]


def test_edges_into_other_cells_are_no_loops_or_double_bonds(command):
    summary, text = described(command, honeycomb())
    assert [summary[key] for key in ("edges_between_cells", "double_bonds")] == [2, 0]
    assert summary["nodes"][1]["offsets"] == [[0, 0], [-1, 0], [0, -1], [0, 0]]
    assert "infinite network of 2 nodes in a cell with 2 translations" in text
    assert '"x":2  "y"(-1,0):2' in text
    summary, _ = described(command, wired({"A": "aabb"}, offsets={"A": [[0], [1], [4], [3]]}))
    assert [summary[key] for key in ("loops", "double_bonds")] == [0, 1]


def test_info_gives_sectors_and_signs(command):
    graded = tnio.Symmetry("U1 x fZ2", gauges=[None, tnio.GRADED_GAUGE])
    summary, text = described(command, pair(graded, {(0, 0): 1, (1, 1): 2}))
    assert (summary["signs"], summary["outputs"]) == ("graded", ["q", "p"])
    assert "fermions     graded" in text and "3  (0, 0):1  (1, 1):2\n" in text
    summary, text = described(command, pair(tnio.Symmetry("fZ2", gauges=["mine"]), {0: 1, 1: 1}))
    assert summary["signs"] == "unknown" and "does not know" in text
    _, text = described(command, pair(tnio.Symmetry("SU2", gauges=["mine"]), {0: 1, 2: 2}))
    assert "bond dimension up to 3 multiplets (7 states)" in text


def test_info_of_an_empty_network_with_a_huge_prefactor(command):
    summary, text = described(command, wired({}, prefactor_exponent=2000))
    assert (summary["nodes"], summary["scalar"], summary["prefactor"]) == ([], None, None)
    assert (summary["prefactor_mantissa"], summary["prefactor_exponent"]) == ([0.5, 0], 2001)
    assert "about 10^602" in text


def test_a_missing_plugin_costs_no_structure(command):
    saved("n.tnio", pair("U1", {0: 1, 1: 2}))
    shutil.copytree(BUILD / "bin", "bin", ignore=shutil.ignore_patterns("test_*", "bench*"))
    shutil.copytree(BUILD / "lib", "lib", symlinks=True, ignore=shutil.ignore_patterns("*u1*"))
    command.binary = Path("bin/tnio").absolute()
    env = {"LD_LIBRARY_PATH": str(Path("lib").absolute())}
    assert "u1" in command.info("n.tnio", env=env)["objects"][0]["missing_plugin"].lower()
    assert "bond dimension up to 3" in command("info", "n.tnio", env=env)
    assert "edges    skipped" in command("verify", "--physics", "n.tnio", env=env)
    assert "edge b: dimension 3" in command("plot", "n.tnio", "-", env=env)


def test_info_stays_short(command):
    edges = [f"e{i}" for i in range(300)]
    dims = {edge: 1 + i % 30 for i, edge in enumerate(edges)}
    summary, text = described(
        command, wired({str(i): [edges[i // 2]] for i in range(600)}, (), dims)
    )
    assert len(summary["nodes"]) == 600 and len(text.splitlines()) < 40
    assert "and 180 more" in text and "and 588 more" in text


def test_names_stay_text(command):
    nodes = {AWKWARD: (np.full(2, np.nan), [AWKWARD])}
    saved("a.tnio", tnio.Network(nodes, [AWKWARD]))
    saved("b.tnio", tnio.Network({AWKWARD: (np.ones(2), ["e"])}, ["e"]))
    for arguments in (["info"], ["verify", "--physics"], ["diff", "b.tnio"]):
        done = command.run(*arguments, "a.tnio")
        assert "éé" in done.stdout.decode() and "\x1b" not in (done.stdout + done.stderr).decode()
    assert command.info("a.tnio")["objects"][0]["outputs"] == [AWKWARD]


@pytest.mark.parametrize(
    ("change", "more", "message"),
    [
        (lambda a: a * np.inf, {}, 'the node "B" holds a number that is not finite'),
        (lambda a: a, {"weights": {"c": [1, np.nan]}}, 'the edge "c" holds a number that is not'),
        (lambda a: a, {"prefactor": np.inf}, "its prefactor is not finite"),
        (lambda a: a[:1], {}, 'the edge "a" from "A" to "B": it has the dimension 2 at one end'),
    ],
)
def test_verify_names_the_fault(command, change, more, message):
    saved("n.tnio", with_node(wired(RING, "xyz"), "B", change, **more))
    assert message in command.refuses("verify", "--physics", "n.tnio")
    done = command.run("verify", "n.tnio")
    assert done.returncode == 0 and (message in done.stderr.decode()) == ("dimension" in message)


def test_verify_passes_a_sound_network(command):
    (entry,) = json.loads(command("verify", "--physics", "--json", saved("n.tnio", oddities())))
    checks = {check["name"]: check["result"] for check in entry["physics"][0]["checks"]}
    assert checks == {"edges": "passed", "numbers": "passed"}


def differences(command, first, second, *flags):
    done = command.run("diff", saved("a.tnio", first), saved("b.npz", second), *flags)
    assert done.returncode == bool(done.stdout), done.stderr
    return [line.removeprefix("object /, ") for line in done.stdout.decode().splitlines()]


def ones(wiring, outputs="xyz", **more):
    nodes = {name: (np.ones([2] * len(edges)), list(edges)) for name, edges in wiring.items()}
    return tnio.Network(nodes, list(outputs), **more)


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        (lambda: ones(RING), []),
        (lambda: ones({"N": "", **RING}), ['nodes that the other lacks: none vs "N"']),
        (lambda: ones(RING, "xy"), ['outputs that the other lacks: "z" vs none']),
        (lambda: ones(RING, "xzy"), ['order of outputs: "y" before "z" vs "z" before "y"']),
        (
            lambda: ones(dict(reversed(RING.items()))),
            ['order of nodes: "A" before "B" vs "B" before "A"'],
        ),
        (
            lambda: ones({**RING, "C": "cbz"}),
            ['node "C", leg 0, edge: "b" vs "c"', 'node "C", leg 1, edge: "c" vs "b"'],
        ),
        (
            lambda: ones(RING, weights={"b": np.ones(2)}),
            ['weights of edge "b": missing vs present'],
        ),
        (lambda: ones(RING, prefactor=2), ["prefactor: (not set) vs [2.0,0.0]"]),
        (lambda: ones(RING, offsets={"A": [[1], [0], [0]]}), ["translations: (not set) vs 1"]),
        (lambda: ones(RING, attributes={"t": 1}), ["attributes.t: (not set) vs 1"]),
    ],
)
def test_diff_names_one_change_once(command, other, lines):
    assert differences(command, ones(RING), other()) == lines


def test_diff_of_offsets_and_exponents(command):
    first, second = (
        ones(RING, offsets={"B": [[0], [n], [0]]}, weights={"b": [1, 1]}, exponents={"b": (n, 0)})
        for n in (1, 2)
    )
    assert differences(command, first, second) == [
        'node "B", leg 1, offset: [1] vs [2]',
        'weights of edge "b", exponents: [1.0,0.0] vs [2.0,0.0]',
    ]


def test_diff_pairs_numbers_by_name(command):
    first = ones(RING, weights={"b": np.array([1.0, 2.0])})
    second = with_node(
        ones({"N": "n", **RING}),
        "C",
        lambda a: (a * 1.001).astype("f4"),
        weights={"a": np.ones(2), "b": np.array([1, 2.001], "f4")},
        prefactor=1.001,
    )
    extra = differences(command, first, second, "--rtol", "1e-2")
    assert extra == [
        'nodes that the other lacks: none vs "N"',
        'edges that the other lacks: none vs "n"',
        'weights of edge "a": missing vs present',
    ]
    lines = differences(command, first, second, "--rtol", "1e-5")
    assert [line.split(":")[0] for line in lines if line not in extra] == [
        "prefactor",
        'node "C", block 0, element [0, 0, 0]',
        'weights of edge "b", block 0, element [1]',
    ]


def test_diff_lists_few_names(command):
    lines = differences(command, lattice(20, 20), ones(RING))
    assert len(lines) == 3 and lines[0].endswith('"0,4" and 395 more vs "A", "B", "C"')


def test_dump_reads_one_node_alone(command):
    network = oddities()
    whole = Path(saved("n.tnio", network)).read_bytes()
    numbers = network["A"].to_dense().tobytes()
    Path("n.tnio").write_bytes(whole.replace(numbers, bytes(len(numbers))))
    assert "checksum" in command.refuses("dump", "n.tnio", "--node", "A")
    text = command("dump", "n.tnio", "--node", "D")
    assert np.array_equal(np.loadtxt(io.StringIO(text)), network["D"].to_dense())
    assert json.loads(command("dump", "n.tnio", "--edge", "w", "--json"))["values"] == [
        1,
        2,
        3,
        4,
        5,
    ]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 1, "choose --node NAME or --edge NAME"),
        (["--site", "0"], 1, "choose --node NAME"),
        (["--node", "w"], 1, 'there is no node "w"'),
        (["--edge", "A"], 1, 'there is no edge "A"'),
        (["--edge", "d"], 1, 'the edge "d" has no weights'),
        (["--entropy"], 1, "the network is no chain"),
        (["--node", "A", "--edge", "w"], 2, "only one of"),
        (["--node", "A", "--schmidt"], 2, "go with --bond"),
    ],
)
def test_dump_refuses(command, flags, status, message):
    assert message in command.refuses("dump", saved("n.tnio", oddities()), *flags, status=status)


def test_a_chain_has_no_nodes(command):
    assert "is no network" in command.refuses("dump", STATE, "--node", "0")


def test_overlap_takes_a_network_that_is_a_chain(command):
    # Its nodes are stored in another order than its sites.
    line = wired({"C": "bz", "A": "xa", "B": "ayb"}, "xyz", prefactor=3)
    other = wired({"A": "xa", "B": "ayb", "C": "bz"}, "xyz")
    expected = np.vdot(np.einsum(*line.to_dense()), np.einsum(*other.to_dense()))
    piped = Path(saved("a.tnio", line)).read_bytes()
    saved("b.tnio", other.to_chain())
    for first in ("a.tnio", "-"):
        report = json.loads(command("overlap", "--json", first, "b.tnio", input=piped))
        assert complex(*report["overlap"]) == pytest.approx(expected)
    message = command.refuses("overlap", "b.tnio", saved("ring.tnio", wired(RING, "xyz")))
    assert 'ring.tnio: the network is no chain, as the edge "c"' in message
    assert "choose one" in command.refuses(
        "overlap", saved("two.tnio", {"a": line, "b": other}), STATE
    )


def test_a_multiplet_keeps_its_overlap_as_a_network(command):
    source = DATA / "tenet-expanded" / "mps_su2_heisenberg_l10"
    command("convert", source, "n.tnio", "-i", "as=network")
    assert json.loads(command("overlap", "--json", "n.tnio", source))["fidelity"] == pytest.approx(
        1
    )


def test_folders_of_networks(command):
    Path("runs").mkdir()
    saved("runs/big.tnio", lattice(12, 12))
    saved("runs/cell.npz", honeycomb())
    assert "; finite network of 144 nodes, bond dimension up to 2, dense\n" in command(
        "info", "runs"
    )
    command("convert", "runs", "--into", "out")
    command("merge", "runs", "--into", "all.tnio")
    for name in ("big", "cell"):
        assert not command(
            "diff", "all.tnio", f"out/{name}.tnio", "--object", name, "--object", "/"
        )
    command("convert", STATE, "line.tnio", "-i", "as=network")
    command("convert", "line.tnio", "--into", "out", "--to", "tenet")
    assert Path("out/line").is_dir()


def test_bench_times_a_network(command):
    flags = ["--format", "cbor", "--format", "dense", "--step", "site_load", "--rounds", "1"]
    text = command("bench", saved("n.tnio", oddities()), *flags)
    assert "cbor" in text.split("one-site load")[1].split("\n\n")[0]
    assert "FAILED" not in text and "skipped" not in text
