"""The adapter of TeNPy's objects."""

from collections.abc import Mapping
from typing import Any

import tenpy

from tnio._chain import Chain
from tnio._context import report
from tnio._errors import UnsupportedError
from tnio._network import Network, Stored
from tnio._tensor import Tensor
from tnio.adapters._tenpy_arrays import Builder
from tnio.adapters._tenpy_chains import build_chain, is_as_packed, restore_stale
from tnio.adapters._tenpy_members import unpack_members
from tnio.adapters._tenpy_packing import pack

__all__ = ["export", "pack", "unpack"]

_OLDEST = (1, 1)

if tuple(int(part) for part in tenpy.__version__.split(".")[:2]) < _OLDEST:
    raise UnsupportedError(
        f"live objects need TeNPy 1.1 or later, and this is {tenpy.__version__}; upgrade it, or "
        "save with its hdf5_io and convert that file"
    )


def unpack(content: Any, details: Any) -> Any:
    if isinstance(content, Tensor):
        return export(content, {}, details if isinstance(details, dict) else {})
    if isinstance(content, Network):
        return content
    if not isinstance(content, Chain):
        return unpack_members(content, details)
    if not is_as_packed(content, needs_forms=False):
        return export(content, {})
    live = build_chain(content)
    if isinstance(details, dict) and content.kind == "mps":
        restore_stale(live, details)
    return live


def export(value: Stored, options: Mapping[str, Any], details: Mapping[str, Any] = {}) -> Any:
    """Objects that are not as TeNPy gave them are first shaped as for a file of its."""
    if isinstance(value, Network):
        return build_chain(value._alone()._fit(format="tenpy", **options)._get(Chain), options)
    is_ready = options.keys() <= {"strict", "isolate", "threads"}
    if isinstance(value, Chain):
        if is_ready and is_as_packed(value, needs_forms=True):
            return build_chain(value)
        return build_chain(value._alone()._fit(format="tenpy", **options)._get(Chain), options)
    if not (is_ready and details):
        value = value._alone()._fit(format="tenpy", **options)._get(Tensor)
    builder = Builder(value.symmetry, details)
    labels, notes = builder.label_lone_tensor(value)
    report(notes, options.get("strict"))
    return builder.array(value, labels)
