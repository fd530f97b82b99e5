#!/usr/bin/env python3
"""tnio's Python package, beside TeNPy's own save of the same live state."""

import sys
from pathlib import Path
from typing import Any

import libraries
import numpy as np
from contender import Contender, Workload, same_arrays
from serve import serve

import tnio


def blocks_of(chain: Any) -> list[Any]:
    return [block for site in chain for block in site.blocks.values()]


class Package(Contender):
    suffix = ".tnio"

    def __init__(self, workload: Workload) -> None:
        sites = tnio.open(workload.state).chain()
        self.live: Any = tnio.Chain(
            [tnio.Tensor(x.legs, {key: np.array(v) for key, v in x.blocks.items()}) for x in sites]
        )

    def save(self, path: Path) -> None:
        tnio.save(path, self.live, sync=False)

    def load(self, path: Path) -> Any:
        return tnio.load(path)

    def is_same(self, loaded: Any) -> bool:
        return same_arrays(blocks_of(loaded), blocks_of(tnio.adopt(self.live)))


class LiveTenpy(Package):
    """Its load ends with a TeNPy MPS."""

    def __init__(self, workload: Workload) -> None:
        self.live = tnio.to_tenpy(tnio.open(workload.state))

    def load(self, path: Path) -> Any:
        return tnio.restore(path)

    def is_same(self, loaded: Any) -> bool:
        return super().is_same(tnio.adopt(loaded))


if __name__ == "__main__":
    contenders = {
        "tnio (Python)": Package,
        "tnio (live TeNPy)": LiveTenpy,
        "TeNPy": libraries.Tenpy,
    }
    serve(Path(sys.argv[1]), contenders)
