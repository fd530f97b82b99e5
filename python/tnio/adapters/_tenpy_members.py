"""TeNPy's objects as the members that their own `save_hdf5` lists, and `from_hdf5` takes back.

A file only chooses among the classes that this process has defined already.
"""

import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from tenpy.linalg import np_conserved as npc
from tenpy.linalg.truncation import TruncationError
from tenpy.networks.momentum_mps import MomentumMPS
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.networks.site import Site
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools.hdf5_io import valid_hdf5_path_component
from tenpy.tools.params import Config

from tnio._errors import UnsavableError
from tnio._packing import ABSENT, Packer
from tnio._unpacking import Branch, Unpacker
from tnio.adapters import adapter_name

_RESULTS = (
    npc.Array,
    npc.ChargeInfo,
    npc.LegCharge,
    Site,
    MPS,
    MPO,
    MomentumMPS,
    Config,
    TruncationError,
)
# What TeNPy's own MPS and MPO hold.
CHAIN_MEMBERS = {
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
_OTHERS = "other_members"
"""The member of a state that has what its `save_hdf5` leaves out."""


class _Group:
    """Stands in for an HDF5 group, and for TeNPy's saver and loader of it."""

    name = "the object"
    format_selection: Mapping[str, str] = {}

    def __init__(self, members: dict[str, Any], attrs: dict[str, Any]) -> None:
        self.members, self.attrs = members, attrs

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def save(self, value: Any, name: str) -> None:
        self.members[name] = value

    def save_dict_content(self, items: Mapping[Any, Any], *_: Any) -> str:
        is_simple = all(valid_hdf5_path_component(key) and key[:1] not in "@" for key in items)
        self.members |= (
            items if is_simple else {"keys": list(items), "values": list(items.values())}
        )
        return "simple_dict" if is_simple else "dict"

    def load(self, name: str) -> Any:
        return self.members[name]

    def load_dict(self, _: Any, format: str, *__: Any) -> dict[Any, Any]:
        if format == "dict":
            return dict(zip(self.members["keys"], self.members["values"], strict=True))
        return self.members

    def get_attr(self, _: Any, name: str) -> Any:
        return self.attrs[name]

    def memorize_load(self, _: Any, live: Any) -> None:
        # TeNPy neither saves nor loads these of a UniformMPS.
        if isinstance(live, UniformMPS):
            vars(live).update(unit_cell_width=len(self.members["sites"]), diagonal_gauge=False)
        vars(live).update(self.members.get(_OTHERS, {}))


def _descendants(base: type) -> Iterator[type]:
    yield base
    children: list[type] = base.__subclasses__()
    for child in children:
        yield from _descendants(child)


def find_class(bases: tuple[type, ...], name: Any, module: Any = None) -> Any:
    """The newest with this name, preferably in that module. None if there is none."""
    found = [x for base in bases for x in _descendants(base) if x.__qualname__ == name]
    return ([None, *found] + [x for x in found if x.__module__ == module])[-1]


def _find_global(details: Mapping[str, Any]) -> Any:
    found = getattr(sys.modules.get(details["module"]), "__dict__", {}).get(details["class"])
    is_tenpys = isinstance(found, type | types.FunctionType) and adapter_name(found) == "tenpy"
    return found if is_tenpys else None


def pack_members(value: Any) -> tuple[Any, Any]:
    if isinstance(value, type | types.FunctionType):
        kind = "class" if isinstance(value, type) else "function"
        name = {"class": value.__qualname__, "module": value.__module__, "global": kind}
        if _find_global(name) is not value:
            raise UnsavableError(f"{value.__qualname__} is not at the top of its module")
        return f"{value.__qualname__} in {value.__module__}", name
    if not isinstance(value, _RESULTS):
        is_environment = hasattr(value, "get_initialization_data")
        instead = "its get_initialization_data()" if is_environment else "what it was made from"
        raise UnsavableError(f"tnio cannot hold a {type(value).__name__}; save {instead}")
    group = _Group({}, {})
    if isinstance(value, npc.ChargeInfo):
        # TeNPy cannot load what a DipolarChargeInfo saves.
        group.members |= {
            key[1:]: x for key, x in vars(value).items() if key.endswith(("idcs", "dims"))
        }
    value.save_hdf5(group, group, "")
    details: dict[str, Any] = {"class": type(value).__qualname__, "module": type(value).__module__}
    if isinstance(value, MPS | MPO | MomentumMPS):
        details["state"] = True
        saved = {id(x) for x in group.members.values() if isinstance(x, list | MPS | np.ndarray)}
        known = (
            CHAIN_MEMBERS - {"_S", "unit_cell_width"}
            if isinstance(value, UniformMPS)
            else CHAIN_MEMBERS
        )
        if others := {
            k: x for k, x in vars(value).items() if k not in known and id(x) not in saved
        }:
            _check_data(others.values())
            group.members[_OTHERS] = others
    if "format" in group.attrs:
        details["format"] = group.attrs.pop("format")
    attributes = {
        f"@{name}": x.tolist() if hasattr(x, "tolist") else x for name, x in group.attrs.items()
    }
    if isinstance(value, Config):
        attributes["@unused"] = sorted(attributes["@unused"])
    return dict(sorted((group.members | attributes).items())), details


def _check_data(members: Iterable[Any]) -> None:
    """As an instance's member, a function would stand in for a method, and TeNPy would call it."""
    if any(map(callable, members)):
        raise UnsavableError("a class or function cannot be a member of one of TeNPy's objects")


def unpack_members(content: Any, details: Any) -> Any:
    """Raises LookupError if it cannot, so that the content is given instead."""
    details = details if isinstance(details, dict) else {}
    name = details.get("class")
    kind = (
        _find_global(details)
        if "global" in details
        else find_class(_RESULTS, name, details.get("module"))
    )
    if kind is None:
        raise LookupError(
            f"{name!r:.60} of {details.get('module')!r:.60} is no imported class of results"
        )
    if "global" in details:
        return kind
    try:
        attrs = {key[1:]: x for key, x in content.items() if key.startswith("@")}
        members = {key: x for key, x in content.items() if not key.startswith("@")}
        if not issubclass(kind, Config):
            _check_data(
                [*content.values(), *(members["values"] if details.get("format") == "dict" else ())]
            )
        _check_data(members[_OTHERS].values() if _OTHERS in members else ())
        if "dipole_idcs" in members and issubclass(kind, npc.ChargeInfo):
            fields = ("U1_ZN", "names", "charge_idcs", "dipole_idcs", "dipole_dims")
            return kind(*(members[key] for key in fields))
        group = _Group(members, {"format": details.get("format"), **attrs})
        return kind.from_hdf5(group, group, "")
    except (AssertionError, AttributeError, TypeError, ValueError) as error:
        raise LookupError(f"TeNPy refuses its members: {error!s:.100}") from None


def pack_inline(members: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The attributes "members" and "types", for what else a Site or a chain has."""
    _check_data(members.values())
    packer = Packer(inline=True, pack=pack_members)
    try:
        value, types, _ = packer.node(dict(sorted(members.items())), "")
    except UnsavableError as error:
        raise UnsavableError(
            f"{packer.place().replace('value', f'vars({owner})', 1)}: {error}"
        ) from None
    return {"members": {} if value is ABSENT else value, "types": types} if members else {}


def unpack_inline(own: Mapping[str, Any]) -> dict[str, Any]:
    root = Branch("", own.get("members", {}), own.get("types"), [])
    members = dict(Unpacker(root, unpack=unpack_members).restore(root))
    _check_data(members.values())
    return members
