"""Takes TeNPy's objects apart, without importing TeNPy. They may be live, or stand-ins from a
pickle. An Array, MPS or MPO is what the format `tenpy` would read from TeNPy's file of it
(docs/formats/tenpy.md). Any other is held as the members that it would write there."""

import functools
import sys
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tnio import _values
from tnio._arrays import Array, scalar_for
from tnio._c import c
from tnio._chain import Chain, Form, Role
from tnio._context import warn, write_json
from tnio._errors import ArgumentError, TooLargeError, UnsavableError
from tnio._packing import ABSENT, Packer
from tnio._symmetry import Leg, Symmetry
from tnio._tensor import Tensor
from tnio.adapters import adapter_name
from tnio.adapters._tenpy_pickled import Named, StandIn

DIPOLE_FIELDS = ("charge_idcs", "dipole_idcs", "dipole_dims")
LABELS: dict[str, dict[Role, str]] = {
    "mps": {"left": "vL", "physical": "p", "extra": "q", "right": "vR"},
    "mpo": {"left": "wL", "right": "wR", "physical": "p", "physical_in": "p*"},
}
SITE_FIELDS = [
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
# What TeNPy's own MPS and MPO hold.
_CHAIN_MEMBERS = {
    *("sites", "chinfo", "bc", "unit_cell_width", "dtype", "grouped"),
    *("form", "norm", "segment_boundaries", "_B", "_S", "_transfermatrix_keep"),
    *(
        "_W",
        "IdL",
        "IdR",
        "max_range",
        "explicit_plus_hc",
        "_graph",
        "_outer_permutation",
        "_cycles",
    ),
}
OTHERS = "other_members"
"""The member of a state that has what its `save_hdf5` leaves out."""
_RESULTS = (
    "Array",
    "ChargeInfo",
    "LegCharge",
    "Site",
    "MPS",
    "MPO",
    "MomentumMPS",
    "Config",
    "TruncationError",
)

Note = Callable[[str], None]


@functools.lru_cache
def _tenpys_bases(kind: type) -> set[str]:
    return {x.__name__ for x in kind.__mro__ if x.__module__.partition(".")[0] == "tenpy"}


def _is_a(value: Any, *names: str) -> bool:
    """As `isinstance`, by the names of TeNPy's classes."""
    kind: type = type(value)
    return not _tenpys_bases(kind).isdisjoint(names)


def _name_class(value: Any) -> dict[str, Any]:
    if isinstance(value, StandIn):
        return {"class": value.pickled_as.name, "module": value.pickled_as.module}
    return {"class": type(value).__qualname__, "module": type(value).__module__}


def _pack_symmetry(chinfo: Any, sites: Sequence[Any] = ()) -> Symmetry:
    parities: list[Any] = [getattr(site, "charge_to_JW_parity", None) for site in sites]
    agree = (
        parities
        and parities[0] is not None
        and all(np.array_equal(p, parities[0]) for p in parities)
    )
    return Symmetry(
        " x ".join("U1" if modulus == 1 else f"Z{modulus}" for modulus in chinfo.mod) or "trivial",
        charge_names=[name or None for name in chinfo.names],
        counts_fermions=list(np.asarray(parities[0]) % 2 != 0) if agree else None,
    )


def _describe_dipoles(chinfo: Any) -> dict[str, Any]:
    if not hasattr(chinfo, "_dipole_idcs"):
        return {}
    return {"dipoles": {key: [int(i) for i in getattr(chinfo, f"_{key}")] for key in DIPOLE_FIELDS}}


def describe_leg(leg: Any) -> dict[str, Any]:
    table = {
        "sign": int(leg.qconj),
        "dims": np.diff(leg.slices).tolist(),
        "labels": leg.charges.ravel().tolist(),
    }
    if not _is_a(leg, "LegPipe"):
        return table
    parts = [describe_leg(part) for part in leg.legs]
    return {**table, "sorted": bool(leg.sorted), "bunched": bool(leg.bunched), "legs": parts}


def _has_empty_sector(leg: Any) -> bool:
    return not np.diff(leg.slices).all() or any(map(_has_empty_sector, getattr(leg, "legs", ())))


def _pack_leg(leg: Any, name: Any, symmetry: Symmetry, keys: Array, note: Note) -> Leg:
    """Renumbers the sectors in `keys`, since a leg of tnio has no empty ones."""
    labels, dims = leg.charges, leg.slices[1:] - leg.slices[:-1]
    if np.count_nonzero(dims) < len(dims):
        keys[:] = (np.cumsum(dims > 0) - 1)[keys]
        labels, dims = labels[dims > 0], dims[dims > 0]
    labels = leg.chinfo.make_valid(labels.copy())
    packed = Leg._from_tables(symmetry, "out" if leg.qconj > 0 else "in", labels, dims, name)
    if _is_a(leg, "LegPipe") and _has_empty_sector(leg):
        note("a pipe with an empty sector becomes a plain leg, which cannot be split")
    elif _is_a(leg, "LegPipe"):
        write_json(c.leg_attributes(packed), {"tenpy": describe_leg(leg)})
    return packed


def _pack_array(array: Any, symmetry: Symmetry, note: Note) -> Tensor:
    keys, blocks = array._qdata.copy(), array._data
    legs = [
        _pack_leg(leg, name, symmetry, keys[:, axis], note)
        for axis, (leg, name) in enumerate(zip(array.legs, array._labels, strict=True))
    ]
    if any(c.leg_num_sectors(a) < b.block_number for a, b in zip(legs, array.legs, strict=True)):
        keys, blocks = keys[[x.size > 0 for x in blocks]], [x for x in blocks if x.size]
    flux = array.chinfo.make_valid(array.qtotal).tolist()
    tensor = Tensor.__new__(Tensor)
    tensor._build(symmetry, legs, flux, keys, blocks, scalar_for(array.dtype)[0])
    return tensor


class _Saver:
    """Stands in for an HDF5 group, and for TeNPy's saver of it."""

    format_selection: Mapping[str, str] = {}

    def __init__(self) -> None:
        self.members: dict[str, Any] = {}
        self.attrs: dict[str, Any] = {}

    def save(self, value: Any, name: str) -> None:
        self.members[name] = value

    def save_dict_content(self, items: Mapping[Any, Any], *_: Any) -> str:
        is_simple = all(
            isinstance(key, str) and "/" not in key and key != "." and key[:1] not in "@"
            for key in items
        )
        self.members |= (
            items if is_simple else {"keys": list(items), "values": list(items.values())}
        )
        return "simple_dict" if is_simple else "dict"


def find_global(details: Mapping[str, Any]) -> Any:
    found = getattr(sys.modules.get(details["module"]), "__dict__", {}).get(details["class"])
    is_tenpys = isinstance(found, type | types.FunctionType) and adapter_name(found) == "tenpy"
    return found if is_tenpys else None


def _pack_members(value: Any) -> tuple[Any, Any]:
    if isinstance(value, Named):
        name = _name_class(value)
        kind = "class" if name["class"][:1].isupper() else "function"
        return f"{name['class']} in {name['module']}", {**name, "global": kind}
    if isinstance(value, type | types.FunctionType):
        kind = "class" if isinstance(value, type) else "function"
        name = {"class": value.__qualname__, "module": value.__module__, "global": kind}
        if find_global(name) is not value:
            raise UnsavableError(f"{value.__qualname__} is not at the top of its module")
        return f"{value.__qualname__} in {value.__module__}", name
    if not _is_a(value, *_RESULTS):
        is_environment = hasattr(value, "get_initialization_data")
        instead = "its get_initialization_data()" if is_environment else "what it was made from"
        raise UnsavableError(f"tnio cannot hold a {type(value).__name__}; save {instead}")
    group = _Saver()
    if _is_a(value, "ChargeInfo"):
        # TeNPy cannot load what a DipolarChargeInfo saves.
        group.members |= {
            key[1:]: x for key, x in vars(value).items() if key.endswith(("idcs", "dims"))
        }
    value.save_hdf5(group, group, "")
    details = _name_class(value)
    if _is_a(value, "MPS", "MPO", "MomentumMPS"):
        details["state"] = True
        saved = {
            id(x)
            for x in group.members.values()
            if isinstance(x, list | np.ndarray) or _is_a(x, "MPS")
        }
        known = (
            _CHAIN_MEMBERS - {"_S", "unit_cell_width"}
            if _is_a(value, "UniformMPS")
            else _CHAIN_MEMBERS
        )
        if others := {
            k: x for k, x in vars(value).items() if k not in known and id(x) not in saved
        }:
            check_data(others.values())
            group.members[OTHERS] = others
    if "format" in group.attrs:
        details["format"] = group.attrs.pop("format")
    attributes = {
        f"@{name}": x.tolist() if hasattr(x, "tolist") else x for name, x in group.attrs.items()
    }
    if _is_a(value, "Config"):
        attributes["@unused"] = sorted(attributes["@unused"])
    return dict(sorted((group.members | attributes).items())), details


def check_data(members: Iterable[Any]) -> None:
    """As an instance's member, a function would stand in for a method, and TeNPy would call it."""
    if any(callable(x) or isinstance(x, Named) for x in members):
        raise UnsavableError("a class or function cannot be a member of one of TeNPy's objects")


def _pack_inline(members: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The attributes "members" and "types", for what else a Site or a chain has."""
    check_data(members.values())
    packer = Packer(inline=True, pack=_pack_members)
    try:
        value, types, _ = packer.node(dict(sorted(members.items())), "")
    except UnsavableError as error:
        raise UnsavableError(
            f"{packer.place().replace('value', f'vars({owner})', 1)}: {error}"
        ) from None
    return {"members": {} if value is ABSENT else value, "types": types} if members else {}


def _entries(operator: Any) -> list[list[Any]]:
    is_complex = operator.dtype.kind == "c"
    entries: list[list[Any]] = []
    for key, block in zip(operator._qdata, operator._data, strict=True):
        places = np.nonzero(block)
        numbers = block[places]
        parts = [numbers.real, numbers.imag][: 1 + is_complex]
        columns = [
            leg.slices[i] + at for leg, i, at in zip(operator.legs, key, places, strict=True)
        ]
        columns += [part.astype(float) for part in parts]
        entries += map(list, zip(*(column.tolist() for column in columns), strict=True))
    return sorted(entries)


def _describe_site(site: Any, number: int, note: Note) -> tuple[_values.Value, _values.Value]:
    """The attribute of the first site that has it, and that of the later ones."""
    fields = {**_name_class(site), "number": number}
    others = {
        name: x for name, x in vars(site).items() if name not in {"leg", "opnames", *site.opnames}
    }
    for name in filter(others.__contains__, SITE_FIELDS):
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
            _pack_inline({name: others[name]}, "site")
        except UnsavableError as error:
            note(f"left out of a {fields['class']}: {error}")
            del others[name]
    operators = {name: _entries(getattr(site, name)) for name in site.opnames}
    first, later = _values.Value(None), _values.Value(None)
    write_json(first, {"tenpy": {**fields, "operators": operators, **_pack_inline(others, "site")}})
    write_json(later, {"tenpy": fields})
    return first, later


def _claim(forms: Sequence[tuple[float, float]], is_finite: bool) -> Form:
    """Form A is a left isometry, and B a right one."""
    a, b, length = 0, len(forms), len(forms)
    while a < length and forms[a] == (1, 0):
        a += 1
    while b > a and forms[b - 1] == (0, 1):
        b -= 1
    if a == length or b == 0:
        return Form("left" if b else "right")
    if not is_finite or b - a == length:
        return Form()
    return Form("mixed", a) if b == a + 1 and forms[a] == (1, 1) else Form("partial", a, b)


def _state_fields(psi: Any, symmetry: Symmetry, note: Note) -> dict[str, Any]:
    if any(form is None for form in psi.form):
        return {"prefactor": psi.norm}
    forms = [tuple(form) for form in psi.form]
    bonds = {i: psi._S[i] for i in range(psi.finite, psi.L) if psi._S[i] is not None}
    matrices = {i: _pack_array(s, symmetry, note) for i, s in bonds.items() if _is_a(s, "Array")}
    form = Form() if matrices else _claim(forms, psi.finite)
    return {"prefactor": psi.norm, "exponents": forms, "weights": bonds | matrices, "form": form}


def _operator_fields(mpo: Any) -> dict[str, Any]:
    channels = [
        tuple(None if i is None else range(dim)[i] for i in pair)
        for dim, *pair in zip(mpo.chi, mpo.IdL, mpo.IdR, strict=True)
    ]
    return {"kind": "mpo", "channels": channels, "plus_hc": mpo.explicit_plus_hc}


def _describe_chain(live: Any, note: Note) -> dict[str, Any]:
    kind = _name_class(live)["class"]
    own = {
        "class": kind,
        "grouped": live.grouped,
        "unit_cell_width": live.unit_cell_width,
        **_describe_dipoles(live.chinfo),
    }
    for name in vars(live).keys() - _CHAIN_MEMBERS:
        try:
            _pack_inline({name: vars(live)[name]}, kind)
            own.setdefault("members", {})[name] = vars(live)[name]
        except UnsavableError as error:
            note(f"left out: {error}")
    own |= _pack_inline(own.get("members", {}), kind)
    if _is_a(live, "MPS"):
        return {**own, "transfermatrix_keep": live._transfermatrix_keep}
    return {**own, "max_range": live.max_range}


def _pack_chain(live: Any, note: Note) -> Chain:
    is_state, symmetry = _is_a(live, "MPS"), _pack_symmetry(live.chinfo, live.sites)
    arrays = live._B if is_state else live._W
    tensors = [_pack_array(array, symmetry, note) for array in arrays]
    later: dict[int, _values.Value] = {}
    for tensor, site in zip(tensors, live.sites, strict=True):
        attributes = later.get(id(site))
        if attributes is None:
            attributes, later[id(site)] = _describe_site(site, len(later), note)
        c.value_set_copy(c.tensor_attributes(tensor), attributes)
    roles = {label: role for role, label in LABELS["mps" if is_state else "mpo"].items()}
    fields = _state_fields(live, symmetry, note) if is_state else _operator_fields(live)
    chain = Chain(
        tensors,
        boundary=live.bc,
        roles=[[roles.get(label, "extra") for label in array._labels] for array in arrays],
        attributes={"tenpy": _describe_chain(live, note)},
        **fields,
    )
    for bond in range(live.finite, live.L) if "weights" in fields else ():
        if bond not in fields["weights"] and c.chain_missing_exponent(chain, bond) != 0:
            raise ArgumentError(
                f"the singular values of bond {bond} are None, and the form needs them"
            )
    c.chain_read_bases(chain)
    return chain


def _describe_stale(live: Any) -> dict[str, Any] | None:
    """With any form None the state is the plain product, so a chain has no place for the rest."""
    if not _is_a(live, "MPS") or None not in live.form:
        return None
    forms = [form and [float(x) for x in form] for form in live.form]
    return {
        "forms": forms,
        "S": [
            x.tolist() if isinstance(x, np.ndarray) and np.isrealobj(x) else None for x in live._S
        ],
    }


def _is_chain(value: Any) -> bool:
    # A UniformMPS is an MPS by class alone.
    if not _is_a(value, "MPS", "MPO") or hasattr(value, "_AC"):
        return False
    # A chain has no weights on its edges.
    edges = value._S[:1] + value._S[-1:] if _is_a(value, "MPS") and value.bc == "finite" else []
    if (
        any(isinstance(x, np.ndarray) and abs(x - 1).max() > 1e-12 for x in edges)
        and None not in value.form
    ):
        return False
    return bool(value.bc == "finite" or (value.bc == "infinite" and value.chinfo.trivial_shift))


def pack(value: Any, note: Note = warn) -> tuple[Any, Any]:
    if _is_a(value, "Array"):
        details = {
            "class": "Array",
            "module": "tenpy.linalg.np_conserved",
            **_describe_dipoles(value.chinfo),
        }
        return _pack_array(value, _pack_symmetry(value.chinfo), note), details
    return (
        (_pack_chain(value, note), _describe_stale(value))
        if _is_chain(value)
        else _pack_members(value)
    )
