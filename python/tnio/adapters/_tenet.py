"""tenet's objects pass through its own files, so that fusion trees are matched in one place."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tenet
from tenet.network import MPS

from tnio._chain import Chain
from tnio._errors import UnsupportedError
from tnio._holder import BareDocument
from tnio._tensor import Tensor


def adopt(value: Any) -> Any:
    if not isinstance(value, MPS | tenet.SymmetricTensor):
        raise UnsupportedError(
            f"of tenet's objects tnio takes SymmetricTensor and MPS, not {type(value).__name__}"
        )
    with tempfile.TemporaryDirectory(prefix="tnio-") as directory:
        path = Path(directory, "object.npz")
        value.save(path)
        return BareDocument._load(path, any_gauge=True)._get(
            Chain if isinstance(value, MPS) else Tensor
        )


def export(value: Tensor | Chain, options: Mapping[str, Any]) -> Any:
    with tempfile.TemporaryDirectory(prefix="tnio-") as directory:
        path = Path(directory, "object.npz")
        value._alone()._save(path, format="tenet", sync=False, **options)
        return MPS.load(path) if isinstance(value, Chain) else tenet.load(path)
