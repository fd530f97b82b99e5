"""General containers. They store only the numbers, with no legs or charges."""

import asyncio
import math
import pickle
from abc import abstractmethod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import safetensors
import safetensors.numpy
import tensorstore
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

    def is_same(self, loaded: Arrays, tensor: str | None = None) -> bool:
        return list(loaded) == self.names(tensor) and all(
            self.is_joined(vector, list(self.tensors[name].values()))
            for name, vector in loaded.items()
        )

    @staticmethod
    def is_joined(vector: Any, blocks: list[Any]) -> bool:
        parts = np.split(vector, np.cumsum([block.size for block in blocks[:-1]], dtype=int))
        return same_arrays(parts, [block.ravel("K") for block in blocks])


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


class TensorStore(PerTensor):
    """Zarr arrays in one OCDBT database, with Orbax's settings and all calls under way at once.

    Two settings are faster than Orbax's defaults. Nothing is compressed, since random numbers do
    not shrink. A large array is cut into chunks, since only one thread works on each.
    """

    CHUNK_BYTES = 8 << 20

    @staticmethod
    def context(syncs: bool) -> Any:
        return tensorstore.Context(
            {
                "file_io_concurrency": {"limit": 128},
                "file_io_sync": syncs,
                "cache_pool#ocdbt": {"total_bytes_limit": 10**8},
            }
        )

    @staticmethod
    def spec(path: Path, name: str) -> dict[str, Any]:
        files = {"driver": "file", "path": f"{path.resolve()}/"}
        database = {
            "driver": "ocdbt",
            "base": {**files, "file_io_locking": {"mode": "non_atomic"}},
            "manifest": files,
            "path": name,
            "cache_pool": "cache_pool#ocdbt",
            "target_data_file_size": 2 << 30,
            "assume_config": True,
            "config": {
                "manifest_kind": "single",
                "max_inline_value_bytes": 1024,
                "max_decoded_node_bytes": 10**8,
            },
        }
        return {
            "driver": "zarr3",
            "kvstore": database,
            "recheck_cached_data": False,
            "recheck_cached_metadata": False,
            "store_data_equal_to_fill_value": True,
            "fill_missing_data_reads": False,
        }

    def write(self, path: Path, arrays: Arrays, syncs: bool = False) -> None:
        context, transaction = self.context(syncs), tensorstore.Transaction(atomic=True)

        async def write_one(name: str, vector: Any) -> None:
            # Chunks are stored whole, so even ones waste the least.
            chunk = math.ceil(vector.size / math.ceil(vector.nbytes / self.CHUNK_BYTES))
            store = await tensorstore.open(
                self.spec(path, name),
                create=True,
                dtype=vector.dtype,
                shape=vector.shape,
                chunk_layout=tensorstore.ChunkLayout(chunk_shape=[chunk]),
                context=context,
                transaction=transaction,
            )
            await store.write(vector, can_reference_source_data_indefinitely=True)

        async def write_all() -> None:
            await asyncio.gather(*(write_one(*item) for item in arrays.items()))
            await transaction.commit_async()

        asyncio.run(write_all())

    def save_durably(self, path: Path) -> None:
        self.write(path, self.stored(), syncs=True)

    def read(self, path: Path, names: list[str]) -> Arrays:
        context = self.context(syncs=False)
        arrays = dict.fromkeys(names)

        async def read_one(name: str) -> None:
            store = await tensorstore.open(self.spec(path, name), context=context)
            arrays[name] = await store.read()

        async def read_all() -> None:
            await asyncio.gather(*map(read_one, names))

        asyncio.run(read_all())
        return arrays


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
