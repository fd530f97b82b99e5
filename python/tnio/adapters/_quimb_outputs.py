"""Which indices of a network of quimb's are its outputs, which quimb does not store."""

import re
from typing import Any

from tnio._context import warn

_PATTERNS = (
    "site_ind",
    "upper_ind",
    "lower_ind",
    "outer_upper_ind",
    "inner_upper_ind",
    "inner_lower_ind",
    "outer_lower_ind",
)
_ADVICE = "tnio.from_quimb(network, outputs=[...]) names others"


def _sites(network: Any) -> Any:
    """A chain on some sites only counts just those in its length, and has their numbers in tags."""
    if not hasattr(network, "_L"):
        return network.sites
    tags = " ".join(tag for tag in network.tag_map if isinstance(tag, str))
    return sorted({*network.sites, *map(int, re.findall(r"[0-9]{1,18}", tags))})


def _site_indices(network: Any) -> list[Any]:
    found: list[Any] = []
    for name in _PATTERNS:
        pattern = getattr(network, f"_{name}_id", None)
        if pattern is not None and f"_{name}_id" in network._EXTRA_PROPS:
            spell = pattern.format if hasattr(network, "_L") else getattr(network, name)
            found += map(spell, _sites(network))
    return [index for index in dict.fromkeys(found) if index in network.ind_map]


def find_outputs(network: Any) -> list[Any]:
    """Those of the sites, and then all others that lie on one tensor."""
    outer, of_sites = dict.fromkeys(network.outer_inds()), _site_indices(network)
    known = set(of_sites)
    others = [index for index in outer if index not in known]
    shared = [index for index in of_sites if index not in outer]
    if of_sites and not shared:
        return of_sites + others
    has_hyperedge = any(len(tids) > 2 for tids in network.ind_map.values())
    if not shared:
        if has_hyperedge and not hasattr(network, "_site_ind_id"):
            warn(f"the network has hyperedges, and none is taken for an output; {_ADVICE}")
        return others
    # A bra and a ket share all their sites' indices, or give the rest other names.
    may_be_closed = len(shared) == len(of_sites) or bool(others)
    is_closed = may_be_closed and not has_hyperedge
    if may_be_closed or not has_hyperedge:
        reading = "summed over" if is_closed else "outputs"
        warn(
            f"indices of sites, such as {shared[0]!r}, lie on several tensors, and are taken to be "
            f"{reading}; {_ADVICE}"
        )
    return [index for index in of_sites if index in outer or not is_closed] + others
