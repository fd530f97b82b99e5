"""Builds TeNPy's Sites from the attribute "tenpy" of a site (docs/formats/tenpy.md#attributes)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tenpy.networks.site import Site

from tnio._context import warn
from tnio.adapters._tenpy_arrays import new_array
from tnio.adapters._tenpy_members import find_class, unpack_inline
from tnio.adapters._tenpy_packing import SITE_FIELDS

_ARRAYS = {"perm": np.intp, "JW_exponent": float, "charge_to_JW_parity": int}


def _build_operator(legs: list[Any], entries: list[list[Any]]) -> Any:
    leg, is_complex = legs[0], any(len(entry) > 3 for entry in entries)
    dtype, slices = np.dtype(complex if is_complex else float), leg.slices.tolist()
    sectors = np.repeat(np.arange(leg.block_number), np.diff(leg.slices)).tolist()
    blocks: dict[tuple[int, int], Any] = {}
    for row, column, *parts in entries:
        if min(row, column) < 0:
            raise IndexError("an operator's entry lies outside its leg")
        i, j = key = sectors[row], sectors[column]
        if key not in blocks:
            blocks[key] = np.zeros((slices[i + 1] - slices[i], slices[j + 1] - slices[j]), dtype)
        blocks[key][row - slices[i], column - slices[j]] = (
            complex(*parts) if is_complex else parts[0]
        )
    keys = np.array(list(blocks), np.intp).reshape(len(blocks), 2)
    fluxes = leg.chinfo.make_valid(leg.qconj * (leg.charges[keys[:, 0]] - leg.charges[keys[:, 1]]))
    if (fluxes != fluxes[:1]).any():
        raise IndexError("an operator's entries add different charges")
    flux = fluxes[0] if blocks else leg.chinfo.make_valid()
    return new_array(list(legs), ["p", "p*"], dtype, flux, keys, list(blocks.values()))


def build_site(own: Mapping[str, Any], leg: Any) -> Any:
    kind = find_class((Site,), own["class"], own["module"])
    if kind is None:
        warn(f"it has plain Sites: the class {own['class']!r:.60} is not imported")
    site = Site.__new__(kind or Site)
    fields = {name: own[name] for name in SITE_FIELDS if name in own}
    for name, dtype in _ARRAYS.items():
        if isinstance(fields.get(name), list):
            fields[name] = np.array(fields[name], dtype)
    legs = [leg, leg.conj()]
    operators = {name: _build_operator(legs, entries) for name, entries in own["operators"].items()}
    fields["need_JW_string"] = set(fields.get("need_JW_string", ()))
    vars(site).update(
        {**fields, **unpack_inline(own), **operators, "leg": leg, "opnames": set(operators)}
    )
    return site
