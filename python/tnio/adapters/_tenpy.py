"""TeNPy's objects. An Array, MPS or MPO is what the format `tenpy` would read from TeNPy's file of
it (docs/format-tenpy.md). Any other is held as the members that it would write there."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tenpy
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS

from tnio._chain import Chain
from tnio._context import report
from tnio._errors import UnsupportedError
from tnio._tensor import Tensor
from tnio.adapters._tenpy_arrays import Builder, describe_dipoles, pack_array, pack_symmetry
from tnio.adapters._tenpy_chains import (
    build_chain,
    describe_stale,
    is_as_packed,
    pack_chain,
    restore_stale,
)
from tnio.adapters._tenpy_members import pack_members, unpack_members

_OLDEST = (1, 1)

if tuple(int(part) for part in tenpy.__version__.split(".")[:2]) < _OLDEST:
    raise UnsupportedError(
        f"live objects need TeNPy 1.1 or later, and this is {tenpy.__version__}; upgrade it, or "
        "save with its hdf5_io and convert that file"
    )


def _is_chain(value: Any) -> bool:
    # A UniformMPS is an MPS by class alone.
    if not isinstance(value, MPS | MPO) or hasattr(value, "_AC"):
        return False
    # A chain has no weights on its edges.
    edges = value._S[:1] + value._S[-1:] if isinstance(value, MPS) and value.bc == "finite" else []
    if (
        any(isinstance(x, np.ndarray) and abs(x - 1).max() > 1e-12 for x in edges)
        and None not in value.form
    ):
        return False
    return bool(value.bc == "finite" or (value.bc == "infinite" and value.chinfo.trivial_shift))


def pack(value: Any) -> tuple[Any, Any]:
    if isinstance(value, npc.Array):
        details = {"class": "Array", "module": npc.__name__, **describe_dipoles(value.chinfo)}
        return pack_array(value, pack_symmetry(value.chinfo)), details
    return (pack_chain(value), describe_stale(value)) if _is_chain(value) else pack_members(value)


def unpack(content: Any, details: Any) -> Any:
    if isinstance(content, Tensor):
        return export(content, {}, details if isinstance(details, dict) else {})
    if not isinstance(content, Chain):
        return unpack_members(content, details)
    if not is_as_packed(content, needs_forms=False):
        return export(content, {})
    live = build_chain(content)
    if isinstance(details, dict) and content.kind == "mps":
        restore_stale(live, details)
    return live


def export(
    value: Tensor | Chain, options: Mapping[str, Any], details: Mapping[str, Any] = {}
) -> Any:
    """Objects that are not as TeNPy gave them are first shaped as for a file of its."""
    is_ready = options.keys() <= {"strict", "isolate"}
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
