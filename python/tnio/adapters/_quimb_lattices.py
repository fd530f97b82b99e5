"""quimb's infinite lattices in two dimensions, which are no TensorNetwork."""

from typing import Any, NamedTuple

import numpy as np
import quimb.tensor as qtn

from tnio._errors import UnsupportedError
from tnio._network import Network
from tnio.adapters._quimb_names import pack_name, pattern, unpack_names

_HOME = (0, 0)
_PATTERNS = ("site_tag_id", "site_ind_id", "bond_ind_id", "site_type_tag_id")


def is_lattice(value: Any) -> bool:
    return isinstance(value, getattr(qtn, "TensorNetworkInfinite2DFlat", ()))


class Cell(NamedTuple):
    """The unit cell as a finite network, and what makes it a lattice."""

    network: Any
    outputs: list[Any]
    offsets: list[list[tuple[int, int]]]
    positions: list[list[float]]
    view: dict[str, Any]


def unit_cell(lattice: Any) -> Cell:
    """Each bond has the index of its translate that starts in the cell (0, 0)."""
    geometry = lattice.geometry
    cell = Cell(qtn.TensorNetwork(), [], [], [], {})
    for kind in geometry.site_types:
        site = (_HOME, kind)
        if kind not in lattice.shared_tensors:
            raise UnsupportedError(f"the lattice has no tensor for its sites {kind!r}")
        bonds = [geometry.get_bond_type(site, x) for x in geometry.get_site_neighbors(site)]
        rest = lattice.get_site_inds(site)[len(bonds) :]
        indices = [*(lattice.get_bond_ind(*bond) for bond in bonds), *rest]
        data = lattice.shared_tensors[kind][0].data
        cell.network.add_tensor(qtn.Tensor(data, indices, [str(kind)]), virtual=True)
        cell.outputs.extend(rest)
        cell.offsets.append(
            [_HOME if a[1] == kind else b[0] for a, b in bonds] + [_HOME] * len(rest)
        )
        if kind in geometry.positions:
            cell.positions.append(np.dot(geometry.positions[kind], geometry.basis).tolist())
    cell.view.update(
        {key: pattern(getattr(lattice, key)) for key in _PATTERNS if hasattr(lattice, key)},
        site_types=pack_name(geometry.site_types),
        basis=np.asarray(geometry.basis).tolist(),
        positions=[[pack_name(k), np.asarray(x).tolist()] for k, x in geometry.positions.items()],
    )
    return cell


def _neighbours(network: Network, kinds: dict[str, Any]) -> dict[str, dict[Any, int]]:
    """For each node, the axis that leads to each neighbouring site."""
    found: dict[str, dict[Any, int]] = {name: {} for name in network}
    outputs = set(network.outputs)
    for name, ends in network.edges.items():
        if name in outputs and len(ends) == 1 and ends[0].offset == _HOME:
            continue
        if name in outputs or len(ends) != 2 or ends[0].node == ends[1].node:
            raise UnsupportedError(f"quimb's lattices join two sorts of site, unlike {name!r}")
        for here, there in ends, ends[::-1]:
            cell = tuple(b - a for a, b in zip(here.offset, there.offset, strict=True))
            if found[here.node].setdefault((cell, kinds[there.node]), here.axis) != here.axis:
                raise UnsupportedError(f"quimb's lattices have no double bond, such as {name!r}")
    return found


def build_lattice(network: Network, arrays: list[Any], view: dict[str, Any]) -> Any:
    """`arrays` are those of the nodes, with all weights and factors."""
    if network.translations != 2 or not hasattr(qtn, "PEPSInfinite2D"):
        raise UnsupportedError("quimb's infinite networks have two translations, from its 1.16 on")
    kinds = dict(zip(network, unpack_names(view.get("site_types", list(network))), strict=True))
    neighbours = _neighbours(network, kinds)
    free = {array.ndim - len(own) for array, own in zip(arrays, neighbours.values(), strict=True)}
    if free not in ({0}, {1}) or not all(neighbours.values()):
        raise UnsupportedError("quimb's lattices have bonds on all sites, and one output or none")
    geometry = qtn.GeometryInfinite2D(
        [((_HOME, kinds[name]), site) for name, own in neighbours.items() for site in own],
        basis=unpack_names(view["basis"]) if "basis" in view else None,
        positions=dict(unpack_names(view.get("positions", []))),
    )
    lattice = (qtn.PEPSInfinite2D if free == {1} else qtn.TensorNetworkInfinite2DFlat)(
        geometry, **{key: pattern(view[key]) for key in _PATTERNS if key in view}
    )
    data = {}
    for (name, own), array in zip(neighbours.items(), arrays, strict=True):
        axes = [own[site] for site in geometry.get_site_neighbors((_HOME, kinds[name]))]
        axes += [axis for axis in range(array.ndim) if axis not in own.values()]
        data[kinds[name]] = array if axes == sorted(axes) else array.transpose(axes)
    for cell in ((x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)):
        for kind in geometry.site_types:
            lattice.add_fragment_site((cell, kind), data=data[kind])
    return lattice
