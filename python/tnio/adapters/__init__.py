"""Live objects of other libraries. A library is imported only when one of its objects is met.

An adapter has the name of the package whose classes it takes, and the two functions `pack` and
`unpack` of docs/reference/python.md.
"""

import functools
import importlib
import importlib.metadata
import types
from collections.abc import Callable
from typing import Any

from tnio._arrays import is_array
from tnio._chain import Chain
from tnio._errors import UnsupportedError
from tnio._network import Stored
from tnio._tensor import Tensor

_BUNDLED = ("tenpy", "tenet", "quimb", "symmray", "pandas")
# No package can have such a name. The first goes by a list of classes, and the second only exports.
STANDARD, _AER = "python-standard", "qiskit-aer"


@functools.cache
def _installed() -> dict[str, Callable[[], Any]]:
    points = importlib.metadata.entry_points(group="tnio.adapters")
    return {point.name: point.load for point in points}


def is_installed(name: str) -> bool:
    is_bundled = name in _BUNDLED or name == STANDARD
    return is_bundled or (name not in ("builtins", "numpy") and name in _installed())


@functools.cache
def adapter(name: str) -> Any:
    if name in (*_BUNDLED, STANDARD, _AER):
        return importlib.import_module(f"tnio.adapters._{name.replace('-', '_')}")
    return _installed()[name]()


def adapter_name(value: Any) -> str | None:
    """Of the adapter for an object, or for a class or function itself."""
    if type(value) in adapter(STANDARD).CLASSES:
        return STANDARD
    if isinstance(value, types.FunctionType):
        origins = [value]
    else:
        origins = list((value if isinstance(value, type) else type(value)).__mro__)  # type: ignore[arg-type]
    packages = (str(origin.__module__).partition(".")[0] for origin in origins)
    return next(filter(is_installed, packages), None)


def came_from_tenpy(value: Stored) -> bool:
    """Such a chain needs no type to come back as TeNPy's."""
    own = value.attributes.get("tenpy") if isinstance(value, Chain) else None
    return isinstance(own, dict) and "grouped" in own


def adopt(value: Any) -> Stored:
    """A tensor, chain or network from another library that has an adapter, or an array:
    anything with the buffer protocol, `__array__` or DLPack. It may share their numbers."""
    if isinstance(value, Stored):
        return value
    name = adapter_name(value)
    content = adapter(name).pack(value)[0] if name and name != "pandas" else value
    if isinstance(content, Stored):
        return content
    if is_array(content):
        return Tensor.from_dense(content)
    if name:
        raise UnsupportedError(
            f"this {type(value).__name__} is not one tensor or chain; tnio.save holds its parts"
        )
    raise TypeError(f"a {type(value).__name__} is no tensor, chain or array")
