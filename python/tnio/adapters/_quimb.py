"""quimb's dense tensors and open chains."""

import math
import sys
from collections import Counter
from fractions import Fraction
from typing import Any

import quimb.tensor as qtn

from tnio._c import c
from tnio._chain import Chain, Role
from tnio._context import context, warn
from tnio._errors import TooLargeError, UnsupportedError
from tnio._symmetry import STANDARD_KINDS
from tnio._tensor import Tensor

_LOG2_OF_10 = Fraction("3.3219280948873623478703194294893901758648")
# Without charges, these two of TeNPy list a spin 1/2 in opposite orders.
_SPIN_CLASSES = ("SpinHalfSite", "SpinSite")


def _basis_tag(kind: str, dim: int) -> str:
    """quimb knows no kinds of site, but its tags last, so one of them brings the basis back."""
    return f"basis={kind}({dim})"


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
            network[index].add_tag(_basis_tag(basis.kind, len(basis.states)))
            site = chain[index].attributes.get("tenpy")
            if isinstance(site, dict) and site.get("class") in _SPIN_CLASSES:
                network[index].add_tag(f"tenpy={site['class']}")


def _note_lost_sites(chain: Chain) -> None:
    """The tags bring back a standard site, whose operators may differ from these."""
    if any(c.attributes_matter(context(), c.tensor_attributes(site), None) for site in chain):
        warn("dropped, as quimb cannot hold them: the attributes of its sites")


def _adopt_site(site: Any) -> Tensor:
    classes = [name for name in _SPIN_CLASSES if f"tenpy={name}" in site.tags]
    attributes = {"tenpy": {"class": classes[0]}} if len(classes) == 1 else None
    return Tensor.from_dense(site.data, attributes=attributes)


def _read_basis_tags(network: Any, chain: Chain) -> None:
    for index in range(len(chain)):
        for leg in chain._physical_legs(index):
            tags = network[index].tags
            kinds = [kind for kind in STANDARD_KINDS if _basis_tag(kind, leg.dim) in tags]
            if len(kinds) == 1:
                leg._set_basis(kinds[0])


def _power_of_ten(power: float) -> tuple[float, int]:
    """As a mantissa and an exponent of two."""
    if not math.isfinite(power):
        raise TooLargeError(f"the chain's factor is 10^{power}")
    if sys.float_info.min_10_exp <= power <= sys.float_info.max_10_exp:
        return 10.0**power, 0
    whole, rest = divmod(Fraction(power) * _LOG2_OF_10, 1)
    return 2.0 ** float(rest), whole


def _strip_exponent(chain: Chain) -> tuple[Chain, float]:
    """Takes out a prefactor whose square the sites' type cannot hold, as quimb's power of ten."""
    mantissa, exponent = chain.scaled_prefactor
    size = max(abs(mantissa.real), abs(mantissa.imag))
    if not 0 < size < math.inf:
        return chain, 0.0
    power = math.log10(size) + float(exponent / _LOG2_OF_10)
    is_double = all(site.scalar in ("f64", "c128") for site in chain)
    if abs(power) < (150 if is_double else 15):
        return chain, 0.0
    return chain._with_prefactor(complex(mantissa.real / size, mantissa.imag / size)), power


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


def adopt(value: Any) -> Tensor | Chain:
    if isinstance(value, qtn.Tensor):
        return Tensor.from_dense(value.data, names=value.inds)
    if isinstance(value, qtn.MatrixProductState | qtn.MatrixProductOperator):
        if value.num_tensors != value.L or not all(
            isinstance(value[i], qtn.Tensor) for i in range(value.L)
        ):
            raise UnsupportedError("each site of the chain must be one tensor; contract them first")
        mantissa, exponent = _power_of_ten(float(value.exponent))
        chain = Chain(
            [_adopt_site(value[index]) for index in range(value.L)],
            kind="mps" if isinstance(value, qtn.MatrixProductState) else "mpo",
            roles=[_roles(value, index) for index in range(value.L)],
            prefactor=mantissa,
            prefactor_exponent=exponent,
        )
        _read_basis_tags(value, chain)
        return chain
    if isinstance(value, qtn.TensorNetwork):
        raise UnsupportedError(
            f"of quimb's networks tnio takes MPS and MPO, not {type(value).__name__}"
        )
    return Tensor.from_dense(value)


def export(value: Tensor | Chain) -> Any:
    if isinstance(value, Tensor):
        names = [leg.name for leg in value.legs]
        are_usable = len({name for name in names if isinstance(name, str)}) == len(names)
        return qtn.Tensor(
            value.to_dense(), names if are_usable else [f"k{i}" for i in range(len(names))]
        )
    if value.boundary != "finite" or len(value) == 0:
        raise UnsupportedError("quimb has no infinite or empty chain")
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
