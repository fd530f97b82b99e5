"""Qiskit Aer's matrix product state. It is plain arrays, so Qiskit is never imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tnio._arrays import count
from tnio._chain import Chain
from tnio._errors import ArgumentError
from tnio._files import _export, take_reading
from tnio.adapters._qiskit_aer import AerState


def _is_state(value: Any) -> bool:
    """Whether it nests as (gammas, lambdas) does, which a list of two shots does not."""
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(part, tuple | list) for part in value)
        and len(value[0]) == len(value[1]) + 1
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in value[0])
    )


def _holds_states(value: Any) -> bool:
    """Aer gives a list for `pershot`, and a dict by outcome for `conditional`."""
    if isinstance(value, Mapping):
        return any(map(_holds_states, value.values()))
    return _is_state(value) or (isinstance(value, list) and any(map(_is_state, value)))


def _find_state(value: Any) -> Any:
    if hasattr(value, "results") and callable(getattr(value, "data", None)):
        if len(value.results) != 1:
            raise ArgumentError(
                f"the result is of {count(len(value.results), 'circuit')}; "
                "pass the data of one, as in result.data(0)"
            )
        value = value.data(0)
    while isinstance(value, Mapping):
        keys = [key for key in value if _holds_states(value[key])]
        if not keys:
            raise ArgumentError(
                "the data holds no matrix product state; call save_matrix_product_state() on the "
                "circuit, and run it with the method matrix_product_state"
            )
        if len(keys) > 1:
            raise ArgumentError(f"the data holds states under {keys!r:.200}; pass one of them")
        value = value[keys[0]]
    if _is_state(value):
        return value
    if _holds_states(value):
        raise ArgumentError(
            f"this is a list with a state for each of {count(len(value), 'shot')}; pass one of them"
        )
    if isinstance(value, tuple | list):
        raise ArgumentError(
            "Aer's state is (gammas, lambdas): a list with two matrices for each qubit, and one "
            "with a vector for each bond between them"
        )
    raise TypeError(
        "from_qiskit takes Aer's (gammas, lambdas), a Result or its data, unlike this "
        + type(value).__name__
    )


def from_qiskit(value: Any) -> Chain:
    """The state that Qiskit Aer's `save_matrix_product_state` gave: its (gammas, lambdas), or a
    Result or its data with one such state. Site i is qubit i, and the lambdas are the weights."""
    gammas, lambdas = _find_state(value)
    weights = {bond: np.array(values) for bond, values in enumerate(lambdas, 1)}
    for bond, values in weights.items():
        if values.ndim != 1 or values.size == 0 or values.dtype.kind not in "fiu":
            raise ArgumentError(f"the lambdas after qubit {bond - 1} are no vector of real numbers")
        weights[bond] = values.astype(float)
    dims = [1, *map(len, weights.values()), 1]
    sites = []
    for index, pair in enumerate(gammas):
        shapes, wanted = [np.shape(matrix) for matrix in pair], (dims[index], dims[index + 1])
        if shapes != [wanted] * 2:
            raise ArgumentError(
                f"the matrices of qubit {index} have the shapes {shapes[0]} and {shapes[1]}, "
                f"and its lambdas ask for {wanted}"
            )
        sites.append(np.stack(pair, axis=1).astype(complex, copy=False))
    # After a truncation the gammas are only near Vidal's, so no form is claimed.
    return Chain(sites, axes="lpr", weights=weights, basis="qubit")


def to_qiskit(value: Any, *, object: str | None = None, **options: Any) -> AerState:
    """As `to_tenpy`: the normalised (gammas, lambdas) that `set_matrix_product_state` takes. Qubit
    i is site i, and its 0 is a spin's up or an empty site."""
    others = dict(options)
    take_reading(others)
    unknown = others.keys() - {"member", "basis", "strict", "isolate", "threads"}
    if unknown:
        raise TypeError(
            "to_qiskit takes only member, basis, strict and options for opening, "
            f"unlike {min(unknown)!r}"
        )
    state: AerState = _export("qiskit-aer", value, object, options)
    return state
