"""Live objects of other libraries. A library is imported only when one of its objects is met."""

import importlib
from typing import Any

from tnio._arrays import is_array
from tnio._chain import Chain
from tnio._tensor import Tensor

_LIBRARIES = ("tenpy", "tenet", "quimb")


def adapter(library: str) -> Any:
    return importlib.import_module(f"tnio.adapters._{library}")


def adopt(value: Any) -> Tensor | Chain:
    """A tensor or chain from TeNPy, tenet or quimb, or an array: anything with the buffer protocol,
    `__array__` or DLPack. Its numbers may be shared with `value`."""
    if isinstance(value, Tensor | Chain):
        return value
    for base in type(value).__mro__:
        library = base.__module__.partition(".")[0]
        if library in _LIBRARIES:
            adopted: Tensor | Chain = adapter(library).adopt(value)
            return adopted
    if is_array(value):
        return Tensor.from_dense(value)
    raise TypeError(
        f"a {type(value).__name__} is no tensor, chain or array; plain data goes into "
        "the attributes of a tnio.Document"
    )
