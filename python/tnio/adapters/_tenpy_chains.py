"""Builds TeNPy's finite and infinite MPS and MPO."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.networks.purification_mps import PurificationMPS

from tnio import _values
from tnio._c import c
from tnio._chain import Chain
from tnio._context import warn
from tnio._errors import CorruptError, Error
from tnio._symmetry import Leg
from tnio._tensor import Tensor
from tnio.adapters import came_from_tenpy
from tnio.adapters._tenpy_arrays import Builder
from tnio.adapters._tenpy_members import find_class, unpack_inline
from tnio.adapters._tenpy_packing import LABELS
from tnio.adapters._tenpy_sites import build_site

_PHYSICAL = 1
_NAMED_FORMS = {(1.0, 0.0), (0.0, 1.0), (0.5, 0.5), (0.0, 0.0), (1.0, 1.0)}


def restore_stale(live: Any, details: Mapping[str, Any]) -> None:
    forms, values = details["forms"], details["S"]
    if (
        set(live.form) == {None}
        and None in forms
        and (len(forms), len(values)) == (live.L, len(live._S))
    ):
        live.form = [form and tuple(form) for form in forms]
        live._S = [None if x is None else np.array(x, float) for x in values]


def _find_holders(chain: Chain) -> list[int] | None:
    """For each site, the one before it that holds all of its Site. None if there is none."""
    holders: dict[int, int] = {}
    found = []
    for index in range(len(chain)):
        own = c.value_get(c.tensor_attributes(c.chain_site(chain, index)), "tenpy")
        number = c.value_get(own, "number")
        if c.value_get(own, "operators"):
            holders[c.value_int(number)] = index
        if not number or c.value_int(number) not in holders:
            return None
        found.append(holders[c.value_int(number)])
    return found


def _has_holders_basis(chain: Chain, index: int) -> bool:
    """Whether its leg's basis is the one that its Site's labels give."""
    leg = chain._physical_legs(index)[0]
    bare = Leg(leg.symmetry, zip(leg.labels, leg.dims, strict=True), leg.direction)
    own = c.value_get(c.tensor_attributes(chain[index]), "tenpy")
    tensor = Tensor([bare], {})
    for key in "class", "state_labels", "JW_exponent", "q":
        if field := c.value_get(own, key):
            c.value_set_copy(
                c.value_put(c.value_put(c.tensor_attributes(tensor), "tenpy"), key), field
            )
    c.chain_read_bases(Chain([tensor], roles=[["physical"]]))
    return leg.basis is None or leg.basis == bare.basis


def is_as_packed(chain: Chain, *, needs_forms: bool) -> bool:
    """Whether it is still as TeNPy gave it, so that no step has anything to do."""
    holders = _find_holders(chain)
    if not came_from_tenpy(chain) or not holders or chain.scaled_prefactor[1]:
        return False
    roles = set(chain.roles)
    for index, holder in enumerate(holders):
        own, other = (c.chain_leg(chain, i, _PHYSICAL) for i in (index, holder))
        if c.leg_dim(own) != c.leg_dim(other) or not c.basis_equal(
            c.leg_basis(own), c.leg_basis(other)
        ):
            return False
    weights = chain.weights
    if chain.kind == "mpo":
        has_axes = all(sorted(own) == sorted(LABELS["mpo"]) for own in roles)
        is_ready = has_axes and not weights and chain.prefactor == 1
    else:
        forms = set(chain.exponents)
        has_axes = roles in ({("left", "physical", "right")}, {tuple(LABELS["mps"])})
        has_forms = (
            len(weights) == len(chain) - (chain.boundary == "finite") and forms <= _NAMED_FORMS
        )
        if needs_forms:
            is_ready = has_axes and has_forms and bool(weights) and not chain.prefactor.imag
        else:
            is_ready = has_axes
    return is_ready and all(_has_holders_basis(chain, index) for index in set(holders))


def _state_members(chain: Chain, builder: Builder, arrays: list[Any]) -> dict[str, Any]:
    weights, forms, norm = chain.weights, chain.exponents, chain.prefactor
    values: list[Any] = [None] * len(chain)
    for bond, tensor in weights.items():
        is_matrix = c.tensor_rank(tensor) == 2
        values[bond] = builder.array(tensor, ["vL", "vR"]) if is_matrix else tensor._assemble()
    if not weights and set(forms) == {(0, 0)}:
        forms = [None] * len(chain)  # type: ignore[list-item]
    if chain.boundary == "finite":
        values = [np.ones(1), *values[1:], np.ones(1)]
    return {
        "_B": arrays,
        "_S": values,
        "form": forms,
        "norm": norm if norm.imag else norm.real,
        "segment_boundaries": (None, None),
    }


def _operator_members(chain: Chain, arrays: list[Any]) -> dict[str, Any]:
    left, right = map(list, zip(*chain.channels or (), strict=True))
    if chain.boundary == "finite":
        # TeNPy starts from these two, even where the edge has only one index.
        left[0], right[-1] = left[0] or 0, right[-1] or 0
    caches = dict.fromkeys(("_graph", "_outer_permutation", "_cycles"))
    return {"_W": arrays, "IdL": left, "IdR": right, "explicit_plus_hc": chain.plus_hc, **caches}


def _build(chain: Chain, options: Mapping[str, Any]) -> Any:
    own = _values.read(c.chain_attributes(chain)).get("tenpy")
    has_names = own is not None or options.get("charge_names") is not None
    own = own if isinstance(own, dict) else {}
    builder, names, roles = (
        Builder(chain.symmetry, own, has_names),
        LABELS[chain.kind],
        chain.roles,
    )
    arrays = [
        builder.array(site, [names[role] for role in x])
        for site, x in zip(chain, roles, strict=True)
    ]
    holders = _find_holders(chain) or []
    sites = {
        index: build_site(
            _values.read(c.tensor_attributes(chain[index]))["tenpy"], arrays[index].get_leg("p")
        )
        for index in set(holders)
    }
    base = MPO if chain.kind == "mpo" else PurificationMPS if "extra" in roles[0] else MPS
    kind = find_class((base,), own.get("class"))
    if base is MPO:
        members = {**_operator_members(chain, arrays), "max_range": own.get("max_range")}
    else:
        members = _state_members(chain, builder, arrays)
        members["_transfermatrix_keep"] = own.get("transfermatrix_keep", 1)
    if kind is None and "grouped" in own:
        warn(f"it is a plain {base.__name__}: the class {own.get('class')!r:.60} is not imported")
    # A step may have dropped the legs that a subclass has more of.
    fits = kind and getattr(kind, "_B_labels", None) == getattr(base, "_B_labels", None)
    live = base.__new__(kind if fits else base)
    vars(live).update(
        unpack_inline(own),
        **members,
        sites=[sites[index] for index in holders],
        chinfo=builder.chinfo,
        bc=chain.boundary,
        unit_cell_width=own.get("unit_cell_width", len(chain)),
        dtype=np.result_type(*{array.dtype for array in arrays}),
        grouped=own.get("grouped", 1),
    )
    return live


def build_chain(chain: Chain, options: Mapping[str, Any] = {}) -> Any:
    """From one that `is_as_packed`, or that was shaped for the format `tenpy`."""
    try:
        return _build(chain, options)
    except Error:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CorruptError(
            f"its attributes do not describe TeNPy's Sites: {error!r:.200}"
        ) from None
