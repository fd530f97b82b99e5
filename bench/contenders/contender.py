"""What the Python contenders share."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np


class CannotHold(Exception):
    """The contender has no way to store this workload."""


class Workload:
    """The blocks of every tensor, each an array of its own."""

    def __init__(self, state: Path) -> None:
        self.state = state
        with np.load(self.converted("npz")) as file:
            self.objects = json.loads(file["tnio.json"].item())["objects"]
            self.tensors: dict[str, dict[str, Any]] = {}
            for name in file:
                if name != "tnio.json":
                    self.tensors.setdefault(name.partition("/")[0], {})[name] = file[name]
        sites = self.objects[0].get("sites")
        self.middle_site = f"t{len(sites) // 2}" if sites else None

    def converted(self, format: str) -> Path:
        path = self.state.with_name(f"peer-{format}")
        command = ["tnio", "convert", self.state, path, "--to", format, "-o", "sync=false"]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode != 0:
            raise CannotHold(done.stderr.splitlines()[-1].rpartition(f"{path}: ")[2])
        return path


def same_arrays(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    return len(ours) == len(theirs) and all(
        a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()
        for a, b in zip(ours, theirs, strict=True)
    )


class Contender(ABC):
    suffix = ""
    loads_sites = False

    @abstractmethod
    def save(self, path: Path) -> None: ...

    @abstractmethod
    def load(self, path: Path) -> Any: ...

    @abstractmethod
    def is_same(self, loaded: Any) -> bool: ...

    def save_durably(self, path: Path) -> None:
        self.save(path)
        for entry in [*path.parent.rglob("*"), path.parent]:
            descriptor = os.open(entry, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    def load_site(self, path: Path) -> Any:
        raise NotImplementedError

    def is_same_site(self, loaded: Any) -> bool:
        raise NotImplementedError
