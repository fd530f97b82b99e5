"""Gives a state the Vidal form that Qiskit Aer takes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio._arrays import Array
from tnio._c import c
from tnio._chain import Chain
from tnio._context import Options, report
from tnio._errors import UnsupportedError
from tnio._network import Network, Stored
from tnio._symmetry import STANDARD_KINDS

AerState = tuple[list[tuple[Array, Array]], list[Array]]


def _require_qubits(value: Stored) -> Chain:
    value = value.to_chain() if isinstance(value, Network) else value
    if not isinstance(value, Chain) or value.kind != "mps":
        what = "an MPO" if isinstance(value, Chain) else f"a {type(value).__name__}"
        raise UnsupportedError(f"Aer takes an MPS, and this is {what}")
    if value.boundary != "finite" or len(value) == 0:
        raise UnsupportedError("Aer has no infinite or empty chain")
    for index, (site, roles) in enumerate(zip(value, value.roles, strict=True)):
        legs = list(zip(roles, site.legs, strict=True))
        size = next((leg.dense_dim for role, leg in legs if role == "physical"), 0)
        if size != 2:
            raise UnsupportedError(f"site {index} has the dimension {size}, and a qubit has 2")
        if any(role == "extra" and leg.dense_dim != 1 for role, leg in legs):
            raise UnsupportedError(f"site {index} has an extra leg, which Aer's qubits lack")
    return value


def _require_no_edges(chain: Chain) -> None:
    for index, role in (0, "left"), (-1, "right"):
        for own, leg in zip(chain.roles[index], chain[index].legs, strict=True):
            if own == role and leg.dim != 1:
                raise UnsupportedError(
                    f"its {role} edge has dimension {leg.dim}, and Aer's state has no edges"
                )


def _note_order(chain: Chain) -> list[str]:
    """An array without charges or names is taken to list a qubit's 0 first."""
    has_charges = bool(chain.symmetry._kinds())
    for index, basis in enumerate(chain.bases):
        if basis.kind not in STANDARD_KINDS if basis else has_charges:
            first = f"state {basis.states[0]!r}" if basis else "first state"
            return [
                f"nothing says which state of site {index} and its like is a qubit's 0, so its "
                f'{first} is; basis="1,0" takes the other'
            ]
    return []


def _note_norm(canonical: Chain, source: Chain) -> list[str]:
    mantissa, exponent = canonical.scaled_prefactor
    is_double = all(part.scalar in ("f64", "c128") for part in [*source, *source.weights.values()])
    if not exponent and abs(mantissa - 1) <= (1e-10 if is_double else 1e-5):
        return []
    power = math.log10(mantissa.real) + exponent * math.log10(2)
    norm = f"of about 10^{power:.0f}" if exponent else f"{mantissa.real:.12g}"
    return [f"the state is normalised, as Aer cannot hold its norm {norm}"]


def _vidal_form(canonical: Chain, orders: list[list[int]]) -> AerState:
    """Its sites are right isometries, and it has no Schmidt value that is zero."""
    weights = canonical.weights
    values = [np.ones(1), *(weights[bond].to_dense() for bond in sorted(weights)), np.ones(1)]
    # With charges, a bond lists its values sector by sector.
    places = [np.argsort(-bond, kind="stable") for bond in values]
    gammas = []
    for index, site in enumerate(canonical):
        gamma = site.to_dense().reshape(len(values[index]), 2, -1) / values[index + 1]
        bonds = np.ix_(places[index], places[index + 1])
        # Aer ignores strides, and would read other numbers from a view.
        zero, one = (np.ascontiguousarray(gamma[:, k][bonds], complex) for k in orders[index])
        gammas.append((zero, one))
    return gammas, [bond[order] for bond, order in zip(values, places, strict=True)][1:-1]


def export(value: Stored, options: Mapping[str, Any]) -> AerState:
    source = chain = _require_qubits(value)
    asked = {key: options[key] for key in ("member", "basis") if options.get(key) is not None}
    if not chain.symmetry.is_abelian or c.symmetry_is_fermionic(chain.symmetry):
        asked["symmetry"] = "none"
    if asked:
        chain = chain._alone()._fit(strict=options.get("strict"), **asked)._get(Chain)
    _require_no_edges(chain)
    # Aer believes the lambdas, so stored weights are never taken on trust.
    with Options({}) as settings:
        canonical = Chain._taking(c.mps_canonicalize(chain, settings), chain)
    if "basis" in asked:
        orders, notes = [[0, 1]] * len(chain), []
    else:
        orders = [chain._standard_orders(index)[0] for index in range(len(chain))]
        notes = _note_order(chain)
    report(notes + _note_norm(canonical, source), options.get("strict"))
    return _vidal_form(canonical, orders)
