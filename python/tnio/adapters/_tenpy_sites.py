"""TeNPy's Sites, as the attribute "tenpy" of a chain's sites (docs/format-tenpy.md#attributes)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tenpy.networks.site import Site

from tnio import _values
from tnio._context import warn, write_json
from tnio._errors import ArgumentError, TooLargeError, UnsavableError
from tnio.adapters._tenpy_arrays import new_array
from tnio.adapters._tenpy_members import find_class, pack_inline, unpack_inline

_FIELDS = [
    "state_labels",
    "perm",
    "JW_exponent",
    "charge_to_JW_parity",
    "conserve",
    "cons_N",
    "cons_Sz",
    "filling",
    "S",
    "Nmax",
    "q",
    "n_sites",
    "labels",
    "hc_ops",
    "need_JW_string",
    "used_sort_charge",
]
_ARRAYS = {"perm": np.intp, "JW_exponent": float, "charge_to_JW_parity": int}


def _entries(operator: Any) -> list[list[Any]]:
    matrix = operator.to_ndarray()
    places = np.nonzero(matrix)
    numbers = matrix[places]
    parts = [numbers.real, numbers.imag][: 1 + np.iscomplexobj(matrix)]
    columns = [*places, *(part.astype(float) for part in parts)]
    return list(map(list, zip(*(column.tolist() for column in columns), strict=True)))


def describe_site(site: Any, number: int) -> tuple[_values.Value, _values.Value]:
    """The attribute of the first site that has it, and that of the later ones."""
    kind = type(site)
    fields = {"class": kind.__qualname__, "module": kind.__module__, "number": number}
    others = {
        name: x for name, x in vars(site).items() if name not in {"leg", "opnames", *site.opnames}
    }
    for name in filter(others.__contains__, _FIELDS):
        field = others[name]
        try:
            fields[name] = _values.read(
                _values.Value(sorted(field) if isinstance(field, set) else field)
            )
            del others[name]
        except (ArgumentError, TooLargeError):
            pass
    for name in list(others):
        try:
            pack_inline({name: others[name]}, "site")
        except UnsavableError as error:
            warn(f"left out of a {kind.__qualname__}: {error}")
            del others[name]
    operators = {name: _entries(site.get_op(name)) for name in site.opnames}
    first, later = _values.Value(None), _values.Value(None)
    write_json(first, {"tenpy": {**fields, "operators": operators, **pack_inline(others, "site")}})
    write_json(later, {"tenpy": fields})
    return first, later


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
    fields = {name: own[name] for name in _FIELDS if name in own}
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
