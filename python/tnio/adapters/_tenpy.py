"""TeNPy's Array, MPS and MPO. An adopted object is what the format `tenpy` would read from TeNPy's
file of it (docs/format-tenpy.md), and its blocks are lent."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.tools import hdf5_io

from tnio import _values
from tnio._arrays import scalar_for
from tnio._c import c
from tnio._chain import Chain, Form, Role
from tnio._context import warn
from tnio._errors import ArgumentError, UnsupportedError
from tnio._symmetry import Leg, Symmetry
from tnio._tensor import Tensor

_ROLES: dict[str, Role] = {
    "vL": "left",
    "wL": "left",
    "p": "physical",
    "vR": "right",
    "wR": "right",
}
_SITE_FIELDS = [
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
_MOST_OPERATOR_ENTRIES = 1024


def _symmetry(chinfo: Any, sites: Sequence[Any] = ()) -> Symmetry:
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


def _tensor(array: Any, symmetry: Symmetry) -> Tensor:
    legs, keys = [], array._qdata.copy()
    for axis, (leg, name) in enumerate(zip(array.legs, array._labels, strict=True)):
        dims = np.diff(leg.slices)
        kept = dims > 0
        keys[:, axis] = (np.cumsum(kept) - 1)[keys[:, axis]]
        labels = array.chinfo.make_valid(leg.charges[kept].copy())
        legs.append(
            Leg._from_tables(symmetry, "out" if leg.qconj > 0 else "in", labels, dims[kept], name)
        )
    filled = [index for index, block in enumerate(array._data) if block.size]
    blocks = [array._data[index] for index in filled]
    scalar = scalar_for(array.dtype)[0]
    tensor = Tensor.__new__(Tensor)
    tensor._build(
        symmetry, legs, array.chinfo.make_valid(array.qtotal).tolist(), keys[filled], blocks, scalar
    )
    return tensor


def _operators(site: Any) -> dict[str, Any]:
    listed = {}
    for name in site.opnames:
        matrix = site.get_op(name).to_ndarray()
        parts = [matrix.real, matrix.imag][: 1 + np.iscomplexobj(matrix)]
        places = np.argwhere(matrix).tolist()
        listed[name] = [[i, j, *(float(part[i, j]) for part in parts)] for i, j in places]
    return {"operators": listed} if sum(map(len, listed.values())) <= _MOST_OPERATOR_ENTRIES else {}


def _describe(site: Any) -> _values.Value:
    described = _values.Value(
        {"class": type(site).__qualname__, "module": type(site).__module__, **_operators(site)}
    )
    for name in filter(vars(site).__contains__, _SITE_FIELDS):
        field = getattr(site, name)
        try:
            value = _values.Value(sorted(field) if isinstance(field, set) else field)
        except ArgumentError:
            warn(f"a Site's {name} is not plain data, and is left out")
        else:
            _values.write(c.value_put(described, name), value)
    return described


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


def _state_fields(psi: Any, symmetry: Symmetry) -> dict[str, Any]:
    if any(form is None for form in psi.form):
        return {"prefactor": psi.norm}
    forms = [tuple(form) for form in psi.form]
    bonds = {i: psi._S[i] for i in range(psi.finite, psi.L) if psi._S[i] is not None}
    matrices = {i: _tensor(s, symmetry) for i, s in bonds.items() if isinstance(s, npc.Array)}
    form = Form() if matrices else _claim(forms, psi.finite)
    return {"prefactor": psi.norm, "exponents": forms, "weights": bonds | matrices, "form": form}


def _operator_fields(mpo: Any) -> dict[str, Any]:
    channels = [
        tuple(None if i is None else range(dim)[i] for i in pair)
        for dim, *pair in zip(mpo.chi, mpo.IdL, mpo.IdR, strict=True)
    ]
    return {"kind": "mpo", "channels": channels, "plus_hc": mpo.explicit_plus_hc}


def _chain(live: Any) -> Chain:
    dipoles = getattr(live.chinfo, "_dipole_idcs", None)
    if live.bc not in ("finite", "infinite") or (live.bc == "infinite" and dipoles is not None):
        raise UnsupportedError(f"tnio holds no {live.bc} chain with a {type(live.chinfo).__name__}")
    is_state, symmetry = isinstance(live, MPS), _symmetry(live.chinfo, live.sites)
    arrays = live._B if is_state else live._W
    tensors = [_tensor(array, symmetry) for array in arrays]
    distinct = {id(site): site for site in live.sites}
    described = {key: _describe(site) for key, site in distinct.items()}
    for tensor, site in zip(tensors, live.sites, strict=True):
        _values.write(c.tensor_attributes(tensor), {"tenpy": described[id(site)]})
    own = {
        "class": type(live).__qualname__,
        "grouped": live.grouped,
        "unit_cell_width": live.unit_cell_width,
    }
    own |= (
        {"transfermatrix_keep": live._transfermatrix_keep}
        if is_state
        else {"max_range": live.max_range}
    )
    if dipoles is not None:
        own["dipoles"] = {
            key: getattr(live.chinfo, f"_{key}")
            for key in ("charge_idcs", "dipole_idcs", "dipole_dims")
        }
    known: dict[str, Role] = _ROLES if is_state else {**_ROLES, "p*": "physical_in"}
    fields = _state_fields(live, symmetry) if is_state else _operator_fields(live)
    chain = Chain(
        tensors,
        boundary=live.bc,
        roles=[[known.get(label, "extra") for label in array._labels] for array in arrays],
        attributes={"tenpy": own},
        **fields,
    )
    for bond in range(live.finite, live.L) if "weights" in fields else ():
        if bond not in fields["weights"] and c.chain_missing_exponent(chain, bond) != 0:
            raise ArgumentError(
                f"the singular values of bond {bond} are None, and the form needs them"
            )
    c.chain_read_bases(chain)
    return chain


def adopt(value: Any) -> Tensor | Chain:
    if isinstance(value, npc.Array):
        if any(isinstance(leg, npc.LegPipe) for leg in value.legs):
            warn("the Array's pipes become plain legs")
        return _tensor(value, _symmetry(value.chinfo))
    # A UniformMPS is an MPS by class alone.
    if isinstance(value, MPO) or (isinstance(value, MPS) and not hasattr(value, "_AC")):
        return _chain(value)
    raise UnsupportedError(
        f"of TeNPy's objects tnio takes Array, MPS and MPO, not {type(value).__name__}"
    )


def export(value: Tensor | Chain, options: Mapping[str, Any]) -> Any:
    """Through TeNPy's own loader, so that bases, forms and Sites are chosen in one place."""
    import h5py

    image = value._alone("/object")._encode("tenpy", **options)
    with h5py.File(io.BytesIO(image)) as file:
        return hdf5_io.load_from_hdf5(file, "/object")
