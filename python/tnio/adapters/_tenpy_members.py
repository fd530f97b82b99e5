"""Builds TeNPy's objects from the members that their own `save_hdf5` lists.

A file only chooses among the classes that this process has defined already.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from tenpy.linalg import np_conserved as npc
from tenpy.linalg.truncation import TruncationError
from tenpy.networks.momentum_mps import MomentumMPS
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.networks.site import Site
from tenpy.networks.uniform_mps import UniformMPS
from tenpy.tools.params import Config

from tnio._unpacking import Branch, Unpacker
from tnio.adapters._tenpy_packing import OTHERS, check_data, find_global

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


class _Group:
    """Stands in for an HDF5 group, and for TeNPy's loader of it."""

    name = "the object"

    def __init__(self, members: dict[str, Any], attrs: dict[str, Any]) -> None:
        self.members, self.attrs = members, attrs

    def __contains__(self, name: str) -> bool:
        return name in self.members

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
        vars(live).update(self.members.get(OTHERS, {}))


def _descendants(base: type) -> Iterator[type]:
    yield base
    children: list[type] = base.__subclasses__()
    for child in children:
        yield from _descendants(child)


def find_class(bases: tuple[type, ...], name: Any, module: Any = None) -> Any:
    """The newest with this name, preferably in that module. None if there is none."""
    found = [x for base in bases for x in _descendants(base) if x.__qualname__ == name]
    return ([None, *found] + [x for x in found if x.__module__ == module])[-1]


def unpack_members(content: Any, details: Any) -> Any:
    """Raises LookupError if it cannot, so that the content is given instead."""
    details = details if isinstance(details, dict) else {}
    name = details.get("class")
    kind = (
        find_global(details)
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
            check_data(
                [*content.values(), *(members["values"] if details.get("format") == "dict" else ())]
            )
        check_data(members[OTHERS].values() if OTHERS in members else ())
        if "dipole_idcs" in members and issubclass(kind, npc.ChargeInfo):
            fields = ("U1_ZN", "names", "charge_idcs", "dipole_idcs", "dipole_dims")
            return kind(*(members[key] for key in fields))
        group = _Group(members, {"format": details.get("format"), **attrs})
        return kind.from_hdf5(group, group, "")
    except (AssertionError, AttributeError, TypeError, ValueError) as error:
        raise LookupError(f"TeNPy refuses its members: {error!s:.100}") from None


def unpack_inline(own: Mapping[str, Any]) -> dict[str, Any]:
    root = Branch("", own.get("members", {}), own.get("types"), [])
    members = dict(Unpacker(root, unpack=unpack_members).restore(root))
    check_data(members.values())
    return members
