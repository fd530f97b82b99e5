"""Reads, writes and spoils tenet's files with NumPy alone. The interop tests use this too, to ask
tenet itself about each unusual and malformed file."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

from tests.support import paths

DATA = paths.DATA / "tenet"
DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16"}
DTYPES |= {"i32": "i4", "i64": "i8"}
U1, SU2, SU3 = "u1_f64_interleaved_dual.npz", "su2_f64_rank2.npz", "su3_f64_multiplicity.npz"
CHAIN = "mps_u1_heisenberg_l7_charge3"


def list_blocks(build, path):
    """For each tensor, the arrays that tnio's API gives, by tnio's keys."""
    done = subprocess.run([build / "tests/bin/list_blocks", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [
        {
            tuple(block["key"]): np.frombuffer(
                bytes.fromhex(block["bytes"]), DTYPES[tensor["scalar"]]
            ).reshape(block["shape"])
            for block in tensor["blocks"]
        }
        for tensor in json.loads(done.stdout)
    ]


def assert_same_blocks(found, expected):
    assert found.keys() == expected.keys()
    for key, block in expected.items():
        np.testing.assert_array_equal(found[key], block, strict=True, err_msg=str(key))


def flat(nested):
    return [n for part in nested for n in flat(part)] if isinstance(nested, list) else [nested]


def read(path):
    with np.load(path) as archive:
        members = dict(archive)
    return json.loads(members.pop("header").item()), members


def write(path, header, members):
    np.savez(path, header=np.array(json.dumps(header)), **members)


def content(path):
    """All that matters in a file or directory, for comparing."""
    path = Path(path)
    if path.is_dir():
        return {file.name: content(file) for file in path.iterdir()}
    if path.suffix == ".json":
        return json.loads(path.read_text())
    header, members = read(path)
    header.pop("tenet", None)
    return header, {name: (b.dtype, b.shape, b.tobytes()) for name, b in members.items()}


def leg(side, provider, sectors):
    space = {"provider": provider, "sectors": sectors}
    return {"side": side, "dual": False, "name": None, "space": space}


ABSENT = object()


def assign(tree, place, value):
    """`place` is such as "legs/0/side". `value` may be ABSENT, or a function of the old value."""
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("/"))
    for key in parents:
        tree = tree[key]
    if value is ABSENT:
        del tree[last]
    else:
        tree[last] = value(tree[last]) if callable(value) else value


def edit(path, place, value):
    """Changes one item of mps.json, of a header, or (after "members/") of an archive."""
    if path.suffix == ".json":
        tree = json.loads(path.read_text())
        assign(tree, place, value)
        path.write_text(json.dumps(tree))
        return
    header, members = read(path)
    assign({"members": members} if place.startswith("members") else header, place, value)
    write(path, header, members)


def variant(source, place, value):
    """An edited copy of a sample in the working directory. `source` may name a file of CHAIN, and
    without a `place` that file is removed, or else made with the text `value`."""
    copy = Path(source)
    top = Path(copy.parts[0])
    (shutil.copytree if (DATA / top).is_dir() else shutil.copy)(DATA / top, top)
    if place:
        edit(copy, place, value)
    elif value is ABSENT:
        copy.unlink()
    else:
        copy.write_text(value)
    return top


SPACE = "legs/0/space"
SUMMARY = f"{CHAIN}/mps.json"

# The arguments of variant(), and a part of tnio's message. tenet refuses all of these.
MALFORMED = {
    "newer": (U1, "format", 2, "format 2 is newer than 1"),
    "no version": (U1, "format", ABSENT, '"format" is missing'),
    "no gauges": (U1, "gauges", ABSENT, '"gauges" is missing'),
    "no legs": (U1, "legs", [], "it has no legs"),
    "too many blocks": (SU3, "num_blocks", 10**15, "blocks, but its legs give 9"),
    "too few blocks": (SU3, "num_blocks", 8, "says 8 blocks, but its legs give 9"),
    "missing member": (SU3, "members/b4", ABSENT, "b4.npy is missing"),
    "extra member": (SU3, "members/b9", np.zeros(1), 'unexpected member "b9.npy"'),
    "padded member": (SU3, "members/b01", np.zeros(1), 'unexpected member "b01.npy"'),
    "wrong shape": (SU3, "members/b0", np.zeros((2, 2, 1)), "b0.npy"),
    "small block": (SU3, "members/b3", np.zeros((1, 1, 1)), "b3.npy"),
    "mixed types": (SU3, "members/b1", lambda block: block.astype("i8"), "b1.npy"),
    "unknown provider": (U1, f"{SPACE}/provider/kind", "Z3", 'unknown provider "Z3"'),
    "provider key": (U1, f"{SPACE}/provider/n", 3, 'U1 has the unknown key "n"'),
    "no n": (SU3, f"{SPACE}/provider/n", ABSENT, '"n" is missing'),
    "SU(1)": (SU3, f"{SPACE}/provider/n", 1, "leg 0"),
    "one factor": (
        U1,
        f"{SPACE}/provider",
        lambda provider: {"kind": "Product", "factors": [provider]},
        "two or more factors",
    ),
    "repeated sector": (U1, f"{SPACE}/sectors", lambda old: [*old, old[0]], "is repeated"),
    "degeneracy 0": (U1, f"{SPACE}/sectors/1/1", 0, "leg 0: sector 1: its degeneracy is 0"),
    "negative spin": (SU2, f"{SPACE}/sectors/0/0", [-1], "leg 0: sector 0"),
    "long label": (U1, f"{SPACE}/sectors/0/0", [1, 2], "its label is not one of U1"),
    "text label": (U1, f"{SPACE}/sectors/0/0", ["1"], "its label is not one of U1"),
    "flat Dynkin label": (SU3, f"{SPACE}/sectors/0/0", [0, 0], "its label is not one of SU3"),
    "side": (U1, "legs/1/side", "OUT", 'leg 1: "side" must be'),
    "no dual": (U1, "legs/1/dual", ABSENT, 'leg 1: "dual" must be'),
    "no name": (U1, "legs/1/name", ABSENT, 'leg 1: "name" must be'),
    "newer chain": (SUMMARY, "format", 2, "mps.json: tenet's format 2 is newer"),
    "newer site": (f"{CHAIN}/003.npz", "format", 2, "003.npz: header.npy: tenet's format 2"),
    "no center": (SUMMARY, "center", ABSENT, '"center" is missing'),
    "far center": (SUMMARY, "center", 7, "center 7 is not one of the 7 sites"),
    "negative center": (SUMMARY, "center", -1, "center -1 is not one of the 7 sites"),
    "more sites": (SUMMARY, "n_sites", 8, "007.npz is missing"),
    "fewer sites": (SUMMARY, "n_sites", 6, 'unexpected file "006.npz"'),
    "empty summary": (SUMMARY, None, "", "mps.json: "),
    "missing site": (f"{CHAIN}/002.npz", None, ABSENT, "002.npz is missing"),
    "empty site": (f"{CHAIN}/002.npz", None, "", "002.npz: "),
    "hidden file": (f"{CHAIN}/.DS_Store", None, "", 'unexpected file ".DS_Store"'),
    "bond": (
        f"{CHAIN}/003.npz",
        f"{SPACE}/sectors",
        lambda old: [*old, [[99], 1]],
        "the bond between sites 2 and 3",
    ),
    "renamed bond": (f"{CHAIN}/003.npz", f"{SPACE}/provider/name", "q", "under another name"),
}

# The arguments of variant() for files that mean the same as the sample, and a part of tnio's note.
UNUSUAL = {
    "no writer": (U1, "tenet", ABSENT, None),
    "no provider name": (U1, f"{SPACE}/provider/name", ABSENT, None),
    "unsorted": (SU3, "legs/1/space/sectors", lambda old: old[::-1], None),
    "dual as a number": (U1, "legs/1/dual", int, None),
    "one Fortran block": (SU3, "members/b0", np.asfortranarray, None),
    "largest block in Fortran order": (SU3, "members/b3", np.asfortranarray, None),
    "header key": (U1, "comment", "x", 'the key "comment" of the header is ignored'),
    "leg key": (U1, "legs/0/tag", 1, 'the key "tag" of a leg is ignored'),
    "space key": (U1, f"{SPACE}/dim", 1, 'the key "dim" of a space is ignored'),
    "gauge key": (U1, "gauges/Fib", "x", 'the key "Fib" of the gauges is ignored'),
    "summary key": (SUMMARY, "energy", -1.5, 'the key "energy" of mps.json is ignored'),
}
