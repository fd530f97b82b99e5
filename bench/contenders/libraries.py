"""Tensor-network libraries. Each saves the live object that it read from tnio's conversion."""

from pathlib import Path
from typing import Any

import tenet
from contender import CannotHold, Contender, Workload, same_arrays
from tenet.network import MPS
from tenpy.tools import hdf5_io


class Tenpy(Contender):
    suffix = ".h5"

    def __init__(self, workload: Workload) -> None:
        if len(workload.objects) != 1:
            raise CannotHold("it is timed on one object only")
        self.loads_sites = workload.middle_site is not None
        self.live = self.load(workload.converted("tenpy"))

    def save(self, path: Path) -> None:
        hdf5_io.save({"psi": self.live}, str(path))

    def load(self, path: Path) -> Any:
        with hdf5_io.h5py.File(path) as file:
            loaded = hdf5_io.load_from_hdf5(file)
        while isinstance(loaded, dict):
            [loaded] = loaded.values()
        return loaded

    def load_site(self, path: Path) -> Any:
        with hdf5_io.h5py.File(path) as file:
            return hdf5_io.load_from_hdf5(file, f"/psi/tensors/{self.live.L // 2}")

    @staticmethod
    def tensors(live: Any) -> list[Any]:
        return list(getattr(live, "_B", None) or getattr(live, "_W", [live]))

    @staticmethod
    def arrays(tensors: list[Any]) -> list[Any]:
        return [array for tensor in tensors for array in (tensor._qdata, *tensor._data)]

    def is_same(self, loaded: Any) -> bool:
        return same_arrays(self.arrays(self.tensors(loaded)), self.arrays(self.tensors(self.live)))

    def is_same_site(self, loaded: Any) -> bool:
        site = self.tensors(self.live)[self.live.L // 2]
        return same_arrays(self.arrays([loaded]), self.arrays([site]))


class Tenet(Contender):
    def __init__(self, workload: Workload) -> None:
        path = workload.converted("tenet")
        self.is_chain = path.is_dir()
        self.suffix = "" if self.is_chain else ".npz"
        self.live = self.load(path)

    def save(self, path: Path) -> None:
        self.live.save(path)

    def load(self, path: Path) -> Any:
        return MPS.load(path) if self.is_chain else tenet.load(path)

    def arrays(self, live: Any) -> list[Any]:
        return [
            block for site in (live.sites if self.is_chain else [live]) for block in site.blocks
        ]

    def is_same(self, loaded: Any) -> bool:
        return same_arrays(self.arrays(loaded), self.arrays(self.live))
