"""General containers. They store only the numbers, with no legs or charges."""

import pickle
from abc import abstractmethod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import safetensors
import safetensors.numpy
from contender import CannotHold, Contender, Workload, same_arrays

Arrays = dict[str, Any]


class PerBlock(Contender):
    """An array for each block."""

    def __init__(self, workload: Workload) -> None:
        self.tensors, self.site = workload.tensors, workload.middle_site
        self.blocks = {k: v for tensor in self.tensors.values() for k, v in tensor.items()}
        self.loads_sites = self.site in self.tensors

    @abstractmethod
    def write(self, path: Path, arrays: Arrays) -> None: ...

    @abstractmethod
    def read(self, path: Path, names: list[str]) -> Arrays: ...

    def stored(self, tensor: str | None = None) -> Arrays:
        return self.tensors[tensor] if tensor else self.blocks

    def names(self, tensor: str | None = None) -> list[str]:
        return list(self.stored(tensor))

    def save(self, path: Path) -> None:
        self.write(path, self.stored())

    def load(self, path: Path) -> Arrays:
        return self.read(path, self.names())

    def load_site(self, path: Path) -> Arrays:
        return self.read(path, self.names(self.site))

    def is_same(self, loaded: Arrays, tensor: str | None = None) -> bool:
        saved = self.stored(tensor)
        return loaded.keys() == saved.keys() and same_arrays(
            [loaded[name] for name in saved], list(saved.values())
        )

    def is_same_site(self, loaded: Arrays) -> bool:
        return self.is_same(loaded, self.site)


class PerTensor(PerBlock):
    """A vector for each tensor. A save joins the blocks; a load does not split them again."""

    def names(self, tensor: str | None = None) -> list[str]:
        return [tensor] if tensor else list(self.tensors)

    def stored(self, tensor: str | None = None) -> Arrays:
        return {
            name: np.concatenate([block.ravel("K") for block in self.tensors[name].values()])
            for name in self.names(tensor)
        }


class Npz(PerBlock):
    suffix = ".npz"

    def write(self, path: Path, arrays: Arrays) -> None:
        np.savez(path, **arrays)

    def read(self, path: Path, names: list[str]) -> Arrays:
        with np.load(path) as file:
            return {name: file[name] for name in names}


class H5pyBlocks(PerBlock):
    def write(self, path: Path, arrays: Arrays) -> None:
        with h5py.File(path, "w") as file:
            for name, array in arrays.items():
                file[name] = array

    def read(self, path: Path, names: list[str]) -> Arrays:
        with h5py.File(path) as file:
            return {name: file[name][...] for name in names}


class H5pyTensors(PerTensor, H5pyBlocks):
    pass


class SafetensorsBlocks(PerBlock):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        for dtype in {block.dtype for block in self.blocks.values()}:
            try:
                safetensors.numpy.save({"sample": np.zeros(1, dtype)})
            except safetensors.SafetensorError:
                raise CannotHold(f"it has no {dtype}") from None

    def write(self, path: Path, arrays: Arrays) -> None:
        # It would take a column-major block's bytes for row-major ones.
        safetensors.numpy.save_file({k: np.asarray(v, order="C") for k, v in arrays.items()}, path)

    def read(self, path: Path, names: list[str]) -> Arrays:
        with safetensors.safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in names}


class SafetensorsTensors(PerTensor, SafetensorsBlocks):
    pass


class Pickle(PerBlock):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self.loads_sites = False

    def write(self, path: Path, arrays: Arrays) -> None:
        with path.open("wb") as file:
            pickle.dump(arrays, file, protocol=5)

    def read(self, path: Path, names: list[str]) -> Arrays:
        with path.open("rb") as file:
            arrays: Arrays = pickle.load(file)
        return arrays
