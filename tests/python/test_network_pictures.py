"""Pictures of networks. Tooltips name each shape, and its geometry is checked against the graph."""

import itertools
import re

import numpy as np
import pytest

import tnio
from tests.modules.plot.test_pictures import SVG, Picture
from tests.support.graphs import binary_tree, honeycomb, lattice, linked, oddities, wired


class Graph(Picture):
    def __init__(self, network):
        super().__init__(network.plot())
        circles = self.shapes(r"node (.*?)(?:: .*)?")
        self.nodes = {name: complex(float(at["cx"]), float(at["cy"])) for name, at in circles}
        height = float(self.root.get("height"))
        assert all(0 < at.real < 800 and 70 < at.imag < height for at in self.nodes.values())

    def lines(self, noun):
        """Each name, with the points of its line or the four of its curve."""
        for name, shape in self.shapes(noun + r" (.*): dimension .*"):
            if "l" not in shape["d"]:
                numbers = np.array(re.findall(r"[-\d.]+", shape["d"]), float)
                yield name, numbers[::2] + 1j * numbers[1::2]

    def closest(self):
        return min(abs(a - b) for a, b in itertools.combinations(self.nodes.values(), 2))


def along(points):
    t = np.linspace(0, 1, 201)
    if len(points) == 2:
        return points[0] + t * (points[1] - points[0])
    return sum(k * t**i * (1 - t) ** (3 - i) * points[i] for i, k in enumerate([1, 3, 3, 1]))


def test_the_command_draws_what_the_package_does(command):
    tnio.save("n.tnio", oddities())
    assert command("plot", "n.tnio", "-") == oddities().plot("n.tnio")
    assert oddities()._repr_svg_() == oddities().plot()


def test_nodes_stand_at_their_positions():
    places = {"A": (0, 0), "B": (3, 0), "C": (0, 1)}
    nodes = Graph(wired({"A": "ab", "B": "a", "C": "b"}, positions=places)).nodes
    assert (nodes["B"] - nodes["A"]) / (nodes["C"] - nodes["A"]) == pytest.approx(3j, abs=0.01)
    assert nodes["B"].real > nodes["A"].real


@pytest.mark.parametrize("placed", [True, False])
@pytest.mark.parametrize("shape", [(4, 4), (5, 2), (3, 7)])
def test_no_edge_of_a_torus_hides(shape, placed):
    picture = Graph(lattice(*shape, periodic=True, placed=placed))
    lines = dict(picture.lines("edge"))
    assert len(lines) == 2 * np.prod(shape)
    assert sum(len(points) == 4 for points in lines.values()) == sum(shape)
    for name, points in lines.items():
        for node, at in picture.nodes.items():
            gap = abs(along(points) - at).min()
            assert gap < 0.2 if node in name.split("-") else gap > 0.2 * picture.closest()


def test_a_ring_is_a_circle():
    nodes = np.array([*Graph(lattice(30, periodic=True, shuffled=True)).nodes.values()])
    radii = abs(nodes - nodes.mean())
    assert radii.min() > 0.98 * radii.max()


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_grid_is_level_and_upright(shuffled):
    picture = Graph(lattice(5, 7, shuffled=shuffled))
    steps = np.array([points[1] - points[0] for _, points in picture.lines("edge")])
    assert np.allclose((steps / abs(steps).mean()) ** 4, 1, atol=0.5)
    assert picture.closest() > 0.9 * abs(steps).min()
    assert len({np.round(points[1] - points[0], -1) for _, points in picture.lines("output")}) == 1


def test_a_tree_hangs_from_its_root():
    nodes = Graph(binary_tree(4)).nodes
    for i in range(1, 8):
        parent, left, right = (nodes[str(k)] for k in (i, 2 * i, 2 * i + 1))
        assert parent.imag < left.imag == right.imag and left.real < parent.real < right.real


@pytest.mark.parametrize(
    "make",
    [
        lambda: lattice(70),
        lambda: lattice(3, 3, 3),
        lambda: lattice(3, 3, 3, placed=True),
        lambda: binary_tree(8),
        lambda: linked(range(9), [(0, i) for i in range(1, 9)]),
        lambda: linked(range(6), list(itertools.combinations(range(6), 2))),
        lambda: linked(
            range(40), [(i, i + 1) for i in range(19)] + [(i, i + 20) for i in range(20)]
        ),
        lambda: linked(range(12), [(0, 1), (1, 2), (2, 0), (4, 5), (7, 8), (7, 9)]),
    ],
    ids=["path", "cube", "placed cube", "large tree", "star", "complete", "comb", "pieces"],
)
def test_nodes_keep_apart(make):
    picture = Graph(make())
    assert len(picture.nodes) == len(make())
    assert picture.closest() > 3 * float(picture.root.find(f".//{SVG}circle").get("r"))


def test_each_oddity_has_its_mark():
    picture = Graph(oddities())
    ((_, loop),) = picture.lines("loop")
    assert loop[0] == loop[3] == pytest.approx(picture.nodes["A"], abs=0.2)
    edges = dict(picture.lines("edge"))
    assert abs(along(edges["d"])[100] - along(edges["e"])[100]) > 15
    spokes = [points for name, points in picture.lines("hyperedge") if name == "h"]
    assert len(spokes) == 3 and len({points[-1] for points in spokes}) == 1
    assert [name for name, _ in picture.lines("summed leg")] == ["s"]
    assert sorted(name for name, _ in picture.lines("output")) == ["o", "p"]
    assert len(list(picture.shapes("edge w: dimension 5, with weights"))) == 2
    assert {"dimension 3", "dimension 5", "weights", "hyperedge", "5", "A"} <= set(picture.texts)


def test_a_honeycomb_cell_shows_its_neighbours():
    picture = Graph(honeycomb())
    ghosts = {name for name, _ in picture.shapes("in another cell: (.*)")}
    assert ghosts == {"B (-1,0)", "B (0,-1)", "A (1,0)", "A (0,1)"}
    steps = [b - a for _, (a, b) in picture.lines("edge") if abs(a - picture.nodes["A"]) < 1]
    assert len(steps) == 3 and abs(sum(step / abs(step) for step in steps)) < 0.01


def test_many_dimensions_share_a_short_legend():
    dims = {f"{i}-{i + 1}": i + 1 for i in range(18)}
    legend = [text for text in Graph(lattice(19, dims=dims)).texts if text.startswith("dimension")]
    assert legend == [f"dimension {i} to {i + 2}" for i in range(1, 18, 3)]


@pytest.mark.parametrize(
    ("positions", "remark"),
    [
        ({"0": [0], "1": [1], "2": [2], "3": [3]}, ""),
        ({"0": [-1.7e308] * 3, "1": [1.7e308] * 3, "2": [0, 0], "3": [1e308, 0]}, ""),
        ({"0": [0], "1": [1e-310], "2": [2e-310], "3": [3e-310]}, ""),
        ({"0": [0, 0], "1": [0, 0], "2": [1, 0], "3": [1, 0]}, ""),
        ({"0": [0, 0], "2": [1, 0], "other": [5, 5]}, "No position is stored for 2 nodes"),
        ({"0": [0], "1": [np.nan], "2": [1], "3": [1, 2, 3, 4]}, "stored for 2 nodes"),
        ({"0": [0], "1": [1], "2": [2], "3": [1e300]}, "do not tell the nodes apart"),
        ({"0": [0], "1": [1], "2": [2], "3": [1e9]}, "do not tell the nodes apart"),
        (dict.fromkeys("0123", (1, 1)), "do not tell the nodes apart"),
        ({"0": "here", "1": [], "2": [[1]], "3": [None, 1]}, "too few"),
        ([1, 2], "too few"),
    ],
)
def test_any_positions_give_a_picture(positions, remark):
    picture = Graph(linked(range(4), [(0, 1), (1, 2)], attributes={"positions": positions}))
    assert len(picture.nodes) == 4 and picture.closest() > 20
    assert remark in picture.description and ("position" in picture.description) == bool(remark)


def test_one_node_and_none():
    assert list(Graph(wired({"A": ""})).nodes) == ["A"]
    legs = [points[1] for _, points in Graph(wired({"A": "abcde"}, "abcde")).lines("output")]
    assert len(set(legs)) == 5
    assert "There is no node to draw." in Graph(wired({})).texts


def test_names_stay_text():
    name = '</title><script>"&\x01' + "é" * 300
    picture = Graph(wired({name: [name, name]}, offsets={name: [[0], [1]]}))
    assert not list(picture.root.iter(SVG + "script"))
    assert next(iter(picture.nodes)).startswith('</title><script>"&')


def test_large_pictures_are_bounded():
    whole = Graph(lattice(50, 50))
    bonds = max((path.get("d") for path in whole.root.iter(SVG + "path")), key=len)
    assert bonds.count("L") == 2 * 50 * 49 and whole.size < 250_000
    merged = Graph(lattice(130, 130))
    assert "A dot may be several" in merged.description and "too many" not in merged.description
    pairs = {tuple(row) for row in np.random.default_rng(0).integers(8000, size=(20000, 2))}
    tangle = Graph(linked(range(8000), sorted(pairs), [], dims={f"{a}-{b}": 1 for a, b in pairs}))
    assert "too many edges" in tangle.description
    assert max(merged.size, tangle.size) < 800_000
