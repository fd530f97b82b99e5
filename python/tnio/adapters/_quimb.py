"""quimb's tensors and open chains, and the way to its other networks."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Mapping
from typing import Any

import quimb.tensor as qtn
from quimb import qarray

from tnio._arrays import is_array
from tnio._c import c
from tnio._chain import Chain, Role
from tnio._context import context, warn
from tnio._errors import OptionError, UnsupportedError
from tnio._network import Network, Stored
from tnio._symmetry import STANDARD_KINDS
from tnio._tensor import Tensor
from tnio.adapters import adapter
from tnio.adapters._quimb_bases import basis_tag, read_basis_tags
from tnio.adapters._quimb_lattices import is_lattice
from tnio.adapters._quimb_names import (
    has_power_of_ten,
    pack_name,
    pattern,
    power_of_ten,
    split_prefactor,
    unpack_names,
)
from tnio.adapters._quimb_networks import export_network, pack_network
from tnio.adapters._quimb_symmray import holds_symmray, tensor_data

# Without charges, these two of TeNPy list a spin 1/2 in opposite orders.
_SPIN_CLASSES = ("SpinHalfSite", "SpinSite")
# By a chain's kind: its class, and the patterns that name its sites and their indices.
_CHAINS = {
    "mps": (qtn.MatrixProductState, ("site_tag_id", "site_ind_id")),
    "mpo": (qtn.MatrixProductOperator, ("site_tag_id", "upper_ind_id", "lower_ind_id")),
}


def _add_basis_tags(chain: Chain, network: Any) -> None:
    bases = chain.bases
    sites = {(basis.kind, len(basis.states)) for basis in bases if basis}
    # quimb's swaps leave tags in place, so only its dimension can tell that a site has moved.
    kinds_by_dim = Counter(dim for _, dim in sites)
    untagged = {
        (kind, dim) for kind, dim in sites if kind not in STANDARD_KINDS or kinds_by_dim[dim] > 1
    }
    if untagged:
        names = ", ".join(sorted(f"{kind}({dim})" for kind, dim in untagged))
        warn(f"dropped, as quimb cannot hold them: the names of the states of {names}")
    for index, basis in enumerate(bases):
        if basis and (basis.kind, len(basis.states)) not in untagged:
            network[index].add_tag(basis_tag(basis.kind, len(basis.states)))
            site = chain[index].attributes.get("tenpy")
            if isinstance(site, dict) and site.get("class") in _SPIN_CLASSES:
                network[index].add_tag(f"tenpy={site['class']}")


def _note_lost_sites(chain: Chain) -> None:
    """The tags bring back a standard site, whose operators may differ from these."""
    if any(c.attributes_matter(context(), c.tensor_attributes(site), None) for site in chain):
        warn("dropped, as quimb cannot hold them: the attributes of its sites")


def _pack_site(site: Any) -> Tensor:
    classes = [name for name in _SPIN_CLASSES if f"tenpy={name}" in site.tags]
    attributes = {"tenpy": {"class": classes[0]}} if len(classes) == 1 else None
    return Tensor.from_dense(site.data, attributes=attributes)


def _read_basis_tags(network: Any, chain: Chain) -> None:
    for index in range(len(chain)):
        read_basis_tags(chain._physical_legs(index), network[index].tags)


def _strip_exponent(chain: Chain) -> tuple[Chain, float]:
    """Takes out a prefactor whose square the sites' type cannot hold, as quimb's power of ten."""
    rest, power = split_prefactor(chain)
    is_double = all(site.scalar in ("f64", "c128") for site in chain)
    if abs(power) < (150 if is_double else 15):
        return chain, 0.0
    return chain._with_prefactor(rest), power


def _roles(network: Any, index: int) -> list[Role]:
    site = network[index]
    if isinstance(network, qtn.MatrixProductState):
        known: dict[str, Role] = {network.site_ind(index): "physical"}
    else:
        known = {network.upper_ind(index): "physical", network.lower_ind(index): "physical_in"}
    if index > 0:
        known |= dict.fromkeys(network[index - 1].inds, "left")
    if index + 1 < network.L:
        known |= dict.fromkeys(network[index + 1].inds, "right")
    roles = [known[name] for name in site.inds if name in known]
    if len(set(roles)) != site.ndim:
        raise UnsupportedError(f"site {index} has indices that an open chain lacks: {site.inds}")
    return roles


def _site_order(network: Any) -> list[int]:
    """The site of each tensor, in the network's own order."""
    tagged = [network.tag_map.get(network.site_tag(index), ()) for index in range(network.L)]
    sites = {tid: index for index, tids in enumerate(tagged) if len(tids) == 1 for tid in tids}
    if not len(sites) == network.L == network.num_tensors:
        raise UnsupportedError("each site of the chain must be one tensor; contract them first")
    return [sites[tid] for tid in network.tensor_map]


def _describe(tensor: Any) -> dict[str, Any]:
    names = {"inds": tensor.inds, "tags": tuple(tensor.tags), "left_inds": tensor.left_inds}
    return {key: pack_name(value) for key, value in names.items()}


def _pack_chain(value: Any) -> tuple[Chain, dict[str, Any]]:
    order = _site_order(value)
    sites = [value[index] for index in range(value.L)]
    mantissa, exponent = power_of_ten(float(value.exponent))
    chain = Chain(
        [_pack_site(site) for site in sites],
        kind="mps" if isinstance(value, qtn.MatrixProductState) else "mpo",
        roles=[_roles(value, index) for index in range(value.L)],
        prefactor=mantissa,
        prefactor_exponent=exponent,
    )
    _read_basis_tags(value, chain)
    return chain, {
        "class": chain.kind,
        "sites": [_describe(site) for site in sites],
        "order": order,
        "cyclic": bool(value.cyclic),
        # The prefactor has it too, but rounded.
        "exponent": float(value.exponent),
        **{key: pattern(getattr(value, key)) for key in _CHAINS[chain.kind][1]},
    }


def pack(value: Any) -> tuple[Stored, dict[str, Any] | None]:
    if isinstance(value, qtn.Tensor) and holds_symmray([value.data]):
        return adapter("symmray").pack_array(value.data), {"class": "tensor", **_describe(value)}
    if isinstance(value, qtn.Tensor):
        names = [name if type(name) in (str, int) else None for name in pack_name(value.inds)]
        return Tensor.from_dense(value.data, names=names), {"class": "tensor", **_describe(value)}
    is_chain = isinstance(value, qtn.MatrixProductState | qtn.MatrixProductOperator)
    if is_chain and not holds_symmray(tensor.data for tensor in value):
        with contextlib.suppress(UnsupportedError):
            return _pack_chain(value)
    if isinstance(value, qtn.TensorNetwork) or is_lattice(value):
        return pack_network(value), None
    if not is_array(value):
        raise UnsupportedError(
            f"quimb's {type(value).__name__} is no tensor or network; save the networks that it "
            "holds, such as a circuit's psi"
        )
    return Tensor.from_dense(value), {"class": "qarray"} if isinstance(value, qarray) else None


def _unpack_tensor(content: Tensor, details: Any) -> Any:
    inds, tags, left = unpack_names(details["inds"]), details["tags"], details["left_inds"]
    left = None if left is None else unpack_names(left)
    return qtn.Tensor(tensor_data(content), inds, unpack_names(tags), left)


def _is_as_packed(chain: Chain, power: float) -> bool:
    """Whether the sites and this power of ten are the whole chain, with states as its tags say."""
    orders = (order for index in range(len(chain)) for order in chain._standard_orders(index))
    return (
        has_power_of_ten(chain, power)
        and chain.boundary == "finite"
        and not (chain.symmetry._kinds() or chain.weights or chain.plus_hc)
        and all(order == sorted(order) for order in orders)
    )


def _unpack_chain(chain: Chain, details: Any) -> Any:
    exponent, order = float(details["exponent"]), details["order"]
    if not _is_as_packed(chain, exponent):
        raise ValueError("the chain has changed")
    sites = [_unpack_tensor(*pair) for pair in zip(chain, details["sites"], strict=True)]
    kind, keys = _CHAINS[chain.kind]
    patterns = {key: pattern(details[key]) for key in keys}
    network = kind.new(L=len(chain), cyclic=details["cyclic"] is True, **patterns)
    for index in order:
        network.add_tensor(sites[index], virtual=True)
    network.exponent = exponent
    if _site_order(network) != order or any(
        tuple(_roles(network, index)) != roles for index, roles in enumerate(chain.roles)
    ):
        raise ValueError("the names give another network")
    return network


def unpack(content: Stored, details: Any) -> Any:
    """Details that do not fit the content give way to `export`."""
    if isinstance(content, Network):
        return export_network(content, is_private=content._is_loaded)
    with contextlib.suppress(LookupError, OverflowError, TypeError, ValueError, UnsupportedError):
        if isinstance(content, Chain):
            if details["class"] == content.kind:
                return _unpack_chain(content, details)
        elif details["class"] == "tensor":
            return _unpack_tensor(content, details)
        elif details["class"] == "qarray":
            return qarray(content.to_dense())
    return export(content)


def export(value: Stored, options: Mapping[str, Any] = {}) -> Any:
    if isinstance(value, Network):
        if options.get("member") is not None:
            raise OptionError("member: a network keeps whole multiplets; take its to_chain()")
        return export_network(value)
    if isinstance(value, Tensor):
        names = [leg.name for leg in value.legs]
        are_usable = len({name for name in names if isinstance(name, str)}) == len(names)
        return qtn.Tensor(
            tensor_data(value), names if are_usable else [f"k{i}" for i in range(len(names))]
        )
    if value.boundary != "finite" or len(value) == 0:
        raise UnsupportedError("quimb has no infinite or empty chain")
    group, member = value.symmetry, options.get("member")
    if not group.is_abelian or c.symmetry_is_fermionic(group) or member is not None:
        # This names the states of the sites, so that they can be put in their standard order.
        value = value._alone()._fit(symmetry="none", member=member)._get(Chain)
    value, exponent = _strip_exponent(value)
    arrays = value.to_dense()
    edges = arrays[0].shape[0], arrays[-1].shape[-1]
    if edges != (1, 1):
        raise UnsupportedError(f"quimb's open chains have no edges, and these have sizes {edges}")
    for index, array in enumerate(arrays):
        for axis, order in enumerate(value._standard_orders(index), 1):
            arrays[index] = array = array if order == sorted(order) else array.take(order, axis)
    arrays[0] = arrays[0][0]
    arrays[-1] = arrays[-1][..., 0]
    if value.kind == "mps":
        network = qtn.MatrixProductState(arrays, shape="lpr")
    else:
        network = qtn.MatrixProductOperator(arrays, shape="ludr")
    network.exponent = exponent
    _add_basis_tags(value, network)
    _note_lost_sites(value)
    return network


def mark_gauges(
    network: Any, stored: Stored, maps: Mapping[Any, tuple[str, Mapping[Any, Any]]]
) -> None:
    """Records which dict of a tree has a vector for bonds of the network, as a simple update's
    gauges do. Whatever takes the network alone for the state then gives a note."""

    def is_gauge(key: Any, vector: Any) -> bool:
        is_bond = len(network.ind_map.get(key, ())) == 2
        return is_bond and len(getattr(vector, "shape", ())) == 1

    for index in network.ind_map if maps and isinstance(network, qtn.TensorNetwork) else ():
        if index in maps and all(itertools.starmap(is_gauge, maps[index][1].items())):
            own = c.chain_attributes if isinstance(stored, Chain) else c.network_attributes
            # Unlike its path, its name stays right when the file is merged into another.
            name = maps[index][0].rpartition("/")[2]
            c.value_set_text(c.value_put(own(stored), "weights_apart"), name)
            return
