"""Live objects of other libraries. A library is imported only when one of its objects is met."""

import importlib
from typing import Any

from tnio._arrays import is_array
from tnio._chain import Chain
from tnio._document import as_document
from tnio._tensor import Tensor

_LIBRARIES = ("tenpy", "tenet", "quimb")


def _adapter(library: str) -> Any:
    return importlib.import_module(f"tnio.adapters._{library}")


def adopt(value: Any) -> Tensor | Chain:
    """A tensor or chain from TeNPy, tenet or quimb, or an array: anything with the buffer protocol,
    `__array__` or DLPack. Its numbers may be shared with `value`."""
    if isinstance(value, Tensor | Chain):
        return value
    for base in type(value).__mro__:
        library = base.__module__.partition(".")[0]
        if library in _LIBRARIES:
            adopted: Tensor | Chain = _adapter(library).adopt(value)
            return adopted
    if is_array(value):
        return Tensor.from_dense(value)
    raise TypeError(
        f"a {type(value).__name__} is no tensor, chain or array; plain data goes into "
        "the attributes of a tnio.Document"
    )


def to_tenpy(value: Any, **options: Any) -> Any:
    """TeNPy's Array, MPS or MPO for one object. The options are those of the format `tenpy`."""
    return _adapter("tenpy").export(as_document(value)._only(), options)


def to_tenet(value: Any, **options: Any) -> Any:
    """tenet's SymmetricTensor or MPS for one object, with the options of the format `tenet`."""
    return _adapter("tenet").export(as_document(value)._only(), options)


def to_quimb(value: Any) -> Any:
    """quimb's dense Tensor, MatrixProductState or MatrixProductOperator for one object."""
    return _adapter("quimb").export(as_document(value)._only())
