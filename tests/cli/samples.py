"""Documents that a test spells out."""

from pathlib import Path

import numpy as np

from tests.support.cbor_reference import document, leg, tensor, write


def chain(*bonds):
    """An MPS with a site for each pair of (left, right) dimensions."""
    sites = [
        tensor([leg("out", [0], [left]), leg("out", [0], [2]), leg("in", [0], [right])])
        for left, right in bonds
    ]
    head = {key: sites[0][key] for key in ("path", "symmetry")}
    return head | {"kind": "mps", "sites": sites}


def save(name, *objects, flip=None, **root):
    """Each tensor holds 0, 1, 2, ...; `flip` is an element whose last bit is changed."""
    packed = []
    for item in objects:
        for part in item.get("sites", [item]):
            numbers = np.arange(part["bytes"] // 8, dtype="<f8")
            if flip is not None:
                numbers.view("<u8")[flip] ^= np.uint64(1)
            packed.append(numbers.tobytes())
    Path(name).write_bytes(write(document(*objects) | root, packed))
    return Path(name)
