"""A file that is cut short while it is open, or that has no room to be mapped."""

import copy
import os
import pickle
import resource
from pathlib import Path

import numpy as np
import pytest

import tnio

SITES = [np.ones((1, 2, 300)), np.ones((300, 2, 300)), np.ones((300, 2, 1))]
COPIES = {
    "to_dense": lambda psi: psi[1].to_dense(),
    "asarray": lambda psi: np.asarray(psi[1]),
    "chain.to_dense": lambda psi: psi.to_dense(),
    "load": lambda psi: psi[1].load(),
    "pickle": pickle.dumps,
    "deepcopy": copy.deepcopy,
    "norm": lambda psi: psi.norm(),
    "overlap": lambda psi: tnio.overlap(psi, psi),
    "plot": lambda psi: psi.plot(),
    "save": lambda psi: tnio.save("copy.npz", psi),
}


def opened(format, order="C"):
    tnio.save("viewed", tnio.Chain([site.copy(order) for site in SITES]), format=format)
    return tnio.open("viewed", isolate=False).chain()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_calls_that_copy_map_nothing(format, order):
    psi = opened(format, order)
    for name, call in COPIES.items():
        call(psi)
        assert os.path.abspath("viewed") not in Path("/proc/self/maps").read_text(), name
    assert all(map(np.array_equal, psi.to_dense(), SITES))


@pytest.mark.parametrize("format", ["cbor", "npz", "hdf5"])
def test_every_call_raises_after_an_earlier_view(format):
    psi = opened(format)
    blocks = psi[1].blocks
    assert blocks[0, 0, 0].sum() == SITES[1].size
    os.truncate("viewed", 100)
    for call in [*COPIES.values(), lambda _: blocks[0, 0, 0]]:
        with pytest.raises(tnio.TruncatedError, match="viewed"):
            call(psi)


def test_a_block_needs_no_room_for_its_tensor():
    leg = {charge: 256 for charge in range(128)}
    legs = [tnio.Leg("U1", leg), tnio.Leg("U1", leg, "in")]
    block = np.ones((256, 256))
    tnio.save("large.tnio", tnio.Tensor(legs, lambda *_: block), sync=False)
    tensor = tnio.open("large.tnio").tensor()
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + tensor.nbytes // 4, limits[1]))
    try:
        found = tensor.blocks[5, 5]
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert np.array_equal(found, block)
