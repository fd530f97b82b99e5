"""`tnio plot`. Tooltips give each shape's value, and geometry is checked against them."""

import gzip
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.cbor_reference import document, leg, matrix, tensor, write
from tests.support.paths import DATA, STATE

SVG = "{http://www.w3.org/2000/svg}"
ABSENT = "#d0d0d0"


class Picture:
    def __init__(self, text):
        self.size = len(text.encode())
        self.root = ElementTree.fromstring(text)
        self.title = self.root.findtext(SVG + "title")
        self.description = self.root.findtext(SVG + "desc")
        self.texts = [node.text for node in self.root.iter(SVG + "text")]
        assert self.title and self.description
        for node in self.root.iter():
            assert not re.search(r"\b(nan|inf)\b", " ".join(node.attrib.values()))

    def shapes(self, pattern):
        """The groups of each tooltip that matches, and then its shape's attributes."""
        for node in self.root.iter():
            if found := re.fullmatch(pattern, node.findtext(SVG + "title") or ""):
                yield *found.groups(), node.attrib

    def entropies(self):
        return [float(value) for value, _ in self.shapes(r"bond \d+, entropy: (.*)")]

    def blocks(self):
        return list(self.shapes(r"block \d+, (\d+) × (\d+): (?:norm )?(.*)"))


@pytest.fixture
def plot(tnio):
    return lambda *args, **options: Picture(tnio("plot", *args, "-", **options))


def unpacked(name):
    path = DATA / name
    if path.suffix != ".gz":
        return path
    Path(path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return Path(path.stem)


def save(*objects, numbers=None):
    parts = [part for item in objects for part in item.get("sites", [item])]
    packed = [
        np.asarray(np.ones(part["bytes"] // 8) if numbers is None else numbers, "<f8").tobytes()
        for part in parts
    ]
    Path("in.tnio").write_bytes(write(document(*objects), packed))
    return "in.tnio"


def box(shape):
    return np.array([float(shape[key]) for key in ("x", "y", "width", "height")])


@pytest.mark.parametrize(
    "name",
    [
        "ariadnetor/u1_f64_heisenberg_l10.mps",
        "tenet/mps_u1_heisenberg_l7_charge3",
        "tenpy/hubbard_L5_n_sz_compact.h5.gz",
        "tenpy/tebd_L6_complex_unsorted_norm.h5.gz",
        "itensor/ising_dense_L8.h5.gz",
    ],
)
def test_bars_and_entropies_are_those_of_the_state(tnio, plot, name):
    path = unpacked(name)
    picture = plot(path)
    (info,) = tnio.info(path)["objects"]
    dims = np.zeros(len(info["bond_dims"]), int)
    scales = []
    for bond, dim, shape in picture.shapes(r"bond (\d+)(?:, sector .*|, \d+ sectors)?: (\d+)"):
        dims[int(bond) - 1] += int(dim)
        scales.append(float(shape["height"]) / int(dim))
    assert dims.tolist() == info["bond_dims"]
    assert scales == pytest.approx([scales[0]] * len(scales), abs=0.02)

    state = np.load(DATA / (name.split(".")[0] + ".expect.npy"))
    expected = []
    for rows in np.cumprod(info["phys_dims"])[:-1]:
        weights = np.linalg.svd(state.reshape(rows, -1), compute_uv=False) ** 2
        weights = weights[weights > 0] / weights.sum()
        expected.append(-weights @ np.log(weights))
    assert picture.entropies() == pytest.approx(expected, abs=1e-6)


def test_each_sector_has_its_dimension_and_the_colour_of_its_legend(tnio, plot):
    picture = plot(STATE)
    expected = {
        (str(number), sector, str(dim))
        for number, bond in enumerate(tnio.info(STATE)["objects"][0]["bonds"], 1)
        for sector, dim in zip(bond["sectors"], bond["dims"], strict=True)
    }
    bars = list(picture.shapes(r"bond (\d+), sector (.*): (\d+)"))
    assert {bar[:3] for bar in bars} == expected
    nodes = list(picture.root)
    legend = {
        text.text: key.get("fill")
        for key, text in zip(nodes, nodes[1:], strict=False)
        if key.get("width") == "12.00"
    }
    assert {(sector, shape["fill"]) for _, sector, _, shape in bars} == set(legend.items())
    assert len(set(legend.values())) == len(legend)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("tenpy/mpo_xxz_L5.h5.gz", "operator"),
        ("ariadnetor/dense_f64_nonfinite.mps", "finite"),
    ],
)
def test_a_picture_says_why_it_has_no_entropy(plot, name, reason):
    picture = plot(unpacked(name))
    assert not picture.entropies()
    assert any(re.match(f"No entanglement entropy: .*{reason}", text) for text in picture.texts)


def test_without_lapack_the_bars_remain(tnio, plot, build):
    bars = r"bond \d+, sector .*"
    expected = [shape["height"] for (shape,) in plot(STATE).shapes(bars)]
    shutil.copytree(build / "bin", "bin")
    shutil.copytree(build / "lib", "lib", True, shutil.ignore_patterns("lapack.*", "*.a"))
    tnio.binary = "bin/tnio"
    picture = plot(STATE, env={"LD_LIBRARY_PATH": "lib"})
    assert re.search("No entanglement entropy: .*LAPACK", picture.description)
    assert "/" not in picture.description
    assert [shape["height"] for (shape,) in picture.shapes(bars)] == expected != []


def test_a_long_chain_keeps_its_one_entangled_bond(plot):
    def site(left, right):
        return tensor([leg("out", [0], [left]), leg("out", [0], [2]), leg("in", [0], [right])])

    sites = [site(1, 1)] * 7_000 + [site(1, 2), site(2, 1)] + [site(1, 1)] * 2_998
    chain = {"path": "/", "kind": "mps", "symmetry": sites[0]["symmetry"], "sites": sites}
    packed = [np.eye(2) if item["bytes"] == 32 else np.ones(2) for item in sites]
    Path("in.tnio").write_bytes(write(document(chain), [part.tobytes() for part in packed]))
    picture = plot("in.tnio")
    points = picture.root.find(SVG + "polyline").get("points").split()
    x, y = np.array([point.split(",") for point in points], float).T
    ticks = {node.text: float(node.get("y")) for node in picture.root.iter(SVG + "text")}
    entropies = 0.6 * (y[0] - y) / (ticks["0.0"] - ticks["0.6"])
    assert entropies[entropies != 0] == pytest.approx([np.log(2)], abs=1e-3)
    assert (x[entropies.argmax()] - x[0]) / (x[-1] - x[0]) == pytest.approx(0.7, abs=0.01)


def test_blocks_lie_on_the_diagonal_by_sector_and_absent_ones_show(plot):
    item = matrix([1, -1, 0], [1, 2, 3], keys=[(0, 0), (1, 1)])
    picture = plot(save(item, numbers=[7, 1, 1, 1, 1]))
    first, second = picture.blocks()
    assert (first[:3], second[:3]) == (("1", "1", "7"), ("2", "2", "2"))
    x, y, side, _ = box(second[3])
    assert box(first[3]) == pytest.approx([x + 2.5 * side, y + 2.5 * side, side / 2, side / 2])
    absent = [box(n.attrib).tolist() for n in picture.root if n.get("fill") == ABSENT]
    assert [x + side, y + side, 1.5 * side, 1.5 * side] in absent
    assert first[3]["fill"] < second[3]["fill"], "the larger norm is darker"


def test_extreme_numbers(plot):
    numbers = [np.nan, np.inf, 0, 1e308, 1e-300, 5e-324]
    picture = plot(save(matrix(range(6), [1] * 6), numbers=numbers))
    norms = [norm for _, _, norm, _ in picture.blocks()]
    assert norms == ["not finite", "not finite", "0", "1e+308", "1e-300", "4.94066e-324"]
    assert {"NaN or infinite", "stored, all zero"} <= set(picture.texts)
    for number in numbers:
        assert len(plot(save(tensor([]), numbers=[number])).blocks()) == 1


@pytest.mark.parametrize("path", sorted(DATA.glob("tenet/*.npz")), ids=lambda path: path.stem)
def test_blocks_fill_their_groups_without_overlap_and_hold_the_norm(tnio, plot, path):
    blocks = plot(path).blocks()
    (info,) = tnio.info(path)["objects"]
    assert len(blocks) == info["num_blocks"]
    with np.load(path) as members:
        arrays = [members[name] for name in members if members[name].dtype.kind in "fc"]
    assert sum(int(rows) * int(columns) for rows, columns, _, _ in blocks) == sum(
        array.size for array in arrays
    )
    assert sorted(float(norm) for _, _, norm, _ in blocks) == pytest.approx(
        sorted(np.linalg.norm(array) for array in arrays), rel=1e-5
    )
    boxes = np.reshape([box(shape) for *_, shape in blocks], (-1, 4))
    starts, ends = boxes[:, None, :2], boxes[:, None, :2] + boxes[:, None, 2:]
    shared = np.minimum(ends, ends.swapaxes(0, 1)) - np.maximum(starts, starts.swapaxes(0, 1))
    meet = shared > 0.05
    assert np.array_equal(meet.all(axis=2), np.eye(len(blocks), dtype=bool))
    # Where a block shares rows with one and columns with another, the fourth corner is there too.
    same_columns, same_rows = meet[..., 0].astype(int), meet[..., 1].astype(int)
    assert np.array_equal(same_rows @ same_columns, same_columns @ same_rows)


def test_the_size_is_bounded(plot):
    rng = np.random.default_rng(1)
    crowded = matrix([0] * 320, [1] * 320)
    picture = plot(save(crowded, numbers=rng.lognormal(size=320**2)))
    assert picture.size < 1_000_000 and "102400 blocks" in picture.description

    bond = ([0, 1, 2], [1, 2, 1])
    site = tensor([leg("out", *bond), leg("out", [0], [1]), leg("in", *bond)])
    chain = {"path": "/", "kind": "mps", "symmetry": site["symmetry"], "sites": [site] * 10_000}
    picture = plot(save(chain))
    assert picture.size < 200_000 and "bond (a bar is the widest of 50)" in picture.texts


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</text><script>&amp;\"']]>", "</text><script>&amp;\"']]>"),
        ("a\x01\n\x7f%s%n", r"a\x01\x0a\x7f%s%n"),
        ("ψ\uffff", "ψ\ufffd"),
        ("é" * 100_000, "ééé…"),
    ],
    ids=["markup", "controls", "not XML", "long"],
)
def test_users_text_stays_text(plot, text, shown):
    item = matrix([0], [1])
    item["legs"][0]["name"] = text
    name = Path(save(item)).rename(text[:100].replace("/", ""))
    picture = plot(name)
    assert any(line.startswith("leg ") and line.endswith(shown) for line in picture.texts)
    assert picture.title.endswith(shown.replace("/", "").rstrip("…"))
    assert picture.size < 20_000


def test_an_object_is_chosen_by_its_path(tnio, plot):
    name = save(matrix([0], [1], path="/a"), matrix([0], [2], path="/b<"))
    assert re.search(r"in.tnio: .*--object.*/a .*/b<", tnio.refuses("plot", name, "out.svg"))
    assert not Path("out.svg").exists()
    picture = plot(name, "--object", "b<")
    assert picture.title == "in.tnio: /b<" and picture.blocks()[0][:3] == ("2", "2", "2")


def test_files_and_pipes_give_the_same_picture(tnio, plot):
    Path("out.SVG").write_text("old")
    tnio("plot", STATE, "out.SVG")
    assert Path("out.SVG").read_text() == tnio("plot", STATE, "-")
    assert plot("-", input=STATE.read_bytes()).entropies() == plot(STATE).entropies()
    assert "missing/out.svg" in tnio.refuses("plot", STATE, "missing/out.svg")


def test_damaged_numbers_are_refused_and_the_old_picture_stays(tnio):
    tnio("convert", STATE, "psi.tnio")
    Path("out.svg").write_text("old")
    for path in Path("psi.tnio"), Path(save(matrix([0], [9]))):
        damaged = bytearray(path.read_bytes())
        damaged[-12] ^= 1
        path.write_bytes(damaged)
        assert re.search(f"{path}.*checksum", tnio.refuses("plot", path, "out.svg"))
    assert Path("out.svg").read_text() == "old"


def test_data_is_never_replaced_by_a_picture(tnio):
    shutil.copy(STATE, "psi")
    shutil.copytree(DATA / "tenet" / "mps_u1_heisenberg_l10", "chain")
    Path("soft.svg").symlink_to("psi")
    Path("hard.svg").hardlink_to("psi")
    Path("member.svg").symlink_to("chain/mps.json")
    for pair in ("psi", "./psi"), ("psi", "soft.svg"), ("psi", "hard.svg"):
        assert "will not replace the input" in tnio.refuses("plot", *pair)
    with open("psi", "r+b") as file:
        assert "will not replace" in tnio.refuses("plot", "-", "psi", stdin=file)
        assert "will not replace" in tnio.refuses("plot", "psi", "-", stdout=file)
    assert "must end in .svg" in tnio.refuses("plot", "psi", "other.h5", status=2)
    assert Path("psi").read_bytes() == STATE.read_bytes()
    for target in "member.svg", "chain/picture.svg":
        assert "inside the input" in tnio.refuses("plot", "chain", target)
    tnio("verify", "chain")
