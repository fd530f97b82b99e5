"""TeNPy's ChargeInfo, legs and Arrays, both ways. Blocks are lent one way, and views the other."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tenpy.linalg import charges as tenpy_charges
from tenpy.linalg import np_conserved as npc

from tnio import _values
from tnio._arrays import Array, scalar_for
from tnio._c import c, read_array, read_integers
from tnio._context import warn, write_json
from tnio._errors import UnsupportedError
from tnio._symmetry import Leg, Symmetry
from tnio._tensor import Tensor

_DIPOLE_FIELDS = ("charge_idcs", "dipole_idcs", "dipole_dims")


def pack_symmetry(chinfo: Any, sites: Sequence[Any] = ()) -> Symmetry:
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


def describe_dipoles(chinfo: Any) -> dict[str, Any]:
    if not hasattr(chinfo, "_dipole_idcs"):
        return {}
    return {
        "dipoles": {key: [int(i) for i in getattr(chinfo, f"_{key}")] for key in _DIPOLE_FIELDS}
    }


def _describe_leg(leg: Any) -> dict[str, Any]:
    table = {
        "sign": int(leg.qconj),
        "dims": np.diff(leg.slices).tolist(),
        "labels": leg.charges.ravel().tolist(),
    }
    if not isinstance(leg, npc.LegPipe):
        return table
    parts = [_describe_leg(part) for part in leg.legs]
    return {**table, "sorted": bool(leg.sorted), "bunched": bool(leg.bunched), "legs": parts}


def _has_empty_sector(leg: Any) -> bool:
    return not np.diff(leg.slices).all() or any(map(_has_empty_sector, getattr(leg, "legs", ())))


def _pack_leg(leg: Any, name: Any, symmetry: Symmetry, keys: Array) -> Leg:
    """Renumbers the sectors in `keys`, since a leg of tnio has no empty ones."""
    labels, dims = leg.charges, leg.slices[1:] - leg.slices[:-1]
    if np.count_nonzero(dims) < len(dims):
        keys[:] = (np.cumsum(dims > 0) - 1)[keys]
        labels, dims = labels[dims > 0], dims[dims > 0]
    labels = leg.chinfo.make_valid(labels.copy())
    packed = Leg._from_tables(symmetry, "out" if leg.qconj > 0 else "in", labels, dims, name)
    if isinstance(leg, npc.LegPipe) and _has_empty_sector(leg):
        warn("a pipe with an empty sector becomes a plain leg, which cannot be split")
    elif isinstance(leg, npc.LegPipe):
        write_json(c.leg_attributes(packed), {"tenpy": _describe_leg(leg)})
    return packed


def pack_array(array: Any, symmetry: Symmetry) -> Tensor:
    keys, blocks = array._qdata.copy(), array._data
    legs = [
        _pack_leg(leg, name, symmetry, keys[:, axis])
        for axis, (leg, name) in enumerate(zip(array.legs, array._labels, strict=True))
    ]
    if any(c.leg_num_sectors(a) < b.block_number for a, b in zip(legs, array.legs, strict=True)):
        keys, blocks = keys[[x.size > 0 for x in blocks]], [x for x in blocks if x.size]
    flux = array.chinfo.make_valid(array.qtotal).tolist()
    tensor = Tensor.__new__(Tensor)
    tensor._build(symmetry, legs, flux, keys, blocks, scalar_for(array.dtype)[0])
    return tensor


def new_array(
    legs: list[Any], labels: list[Any], dtype: Any, flux: Any, keys: Array, blocks: list[Array]
) -> Any:
    """Without TeNPy's checks, which take longer than all the rest, and which tnio has made."""
    order = np.lexsort(keys.T)
    array = npc.Array.__new__(npc.Array)
    array.__setstate__(
        {
            "legs": legs,
            "chinfo": legs[0].chinfo,
            "dtype": dtype,
            "qtotal": np.array(flux, npc.QTYPE),
            "_labels": labels,
            "_data": [blocks[i] for i in order.tolist()],
            "_qdata": np.ascontiguousarray(keys[order], np.intp),
            "_qdata_sorted": True,
        }
    )
    return array


class Builder:
    """Builds legs and Arrays with one ChargeInfo. `own` may give its "dipoles"."""

    def __init__(self, symmetry: Symmetry, own: Mapping[str, Any], has_names: bool = True) -> None:
        moduli = []
        for kind in symmetry._kinds():
            if c.symmetry_id(kind) not in ("tnio.u1", "tnio.zn"):
                raise UnsupportedError(f"tenpy cannot hold the symmetry {symmetry.name}")
            moduli += read_integers(c.symmetry_params(kind), c.symmetry_num_params(kind)) or [1]
        names = [name if name and has_names else "" for name in symmetry.charge_names]
        if dipoles := own.get("dipoles"):
            fields = (list(dipoles[key]) for key in _DIPOLE_FIELDS)
            self.chinfo = tenpy_charges.DipolarChargeInfo(moduli, names, *fields)
        else:
            self.chinfo = npc.ChargeInfo(moduli, names)
        self._width = len(moduli)
        self._legs: dict[Any, Any] = {}

    def _plain_leg(self, sign: int, dims: Array, labels: Array) -> Any:
        key = dims.tobytes(), labels.tobytes()
        if key not in self._legs:
            rows = labels.reshape(len(dims), self._width)
            # The last charge is the most significant.
            listed = rows[:, ::-1].tolist()
            is_bunched = all(map(list.__ne__, listed, listed[1:]))
            slices = np.zeros(len(dims) + 1, np.intp)
            dims.cumsum(out=slices[1:])
            self._legs[key] = slices, rows, listed == sorted(listed), is_bunched
        slices, rows, is_sorted, is_bunched = self._legs[key]
        leg = npc.LegCharge.__new__(npc.LegCharge)
        state = int(slices[-1]), len(dims), self.chinfo, slices, rows, sign, is_sorted, is_bunched
        leg.__setstate__(state)
        return leg

    def _described_leg(self, table: Mapping[str, Any]) -> Any:
        dims, labels = (np.array(table[key], np.int64) for key in ("dims", "labels"))
        plain = self._plain_leg(table["sign"], dims, labels)
        return self._pipe(plain, table) if "legs" in table else plain

    def _pipe(self, plain: Any, table: Mapping[str, Any]) -> Any:
        parts = [self._described_leg(part) for part in table["legs"]]
        # The second is what `outer_conj` makes.
        for sign in (
            (plain.qconj, -plain.qconj)
            if np.prod([x.ind_len for x in parts], dtype=object) == plain.ind_len
            else ()
        ):
            pipe = npc.LegPipe(parts, sign, table["sorted"], table["bunched"])
            pipe = pipe if sign == plain.qconj else pipe.outer_conj()
            if (
                pipe.qconj == plain.qconj
                and np.array_equal(pipe.slices, plain.slices)
                and np.array_equal(pipe.charges, plain.charges)
            ):
                return pipe
        warn("a pipe that is not what its parts give becomes a plain leg")
        return plain

    def _leg(self, leg: int, dims: Array) -> Any:
        plain = self._plain_leg(
            c.leg_sign(leg), dims, read_array(c.leg_labels(leg), len(dims) * self._width)
        )
        table = c.value_get(c.leg_attributes(leg), "tenpy")
        if not table or not c.value_get(table, "legs"):
            return plain
        described = _values.read(table)
        key = json.dumps([described, _describe_leg(plain)], sort_keys=True)
        if key not in self._legs:
            self._legs[key] = self._pipe(plain, described)
        return self._legs[key]

    def array(self, tensor: Tensor, labels: list[Any]) -> Any:
        legs = [c.tensor_leg(tensor, axis) for axis in range(len(labels))]
        dims = [read_array(c.leg_dims(leg), c.leg_num_sectors(leg)) for leg in legs]
        flux = read_integers(c.tensor_flux(tensor), self._width)
        own = list(map(self._leg, legs, dims))
        return new_array(own, labels, tensor.dtype, flux, *tensor._take_blocks(dims))

    @staticmethod
    def label_lone_tensor(tensor: Tensor) -> tuple[list[Any], list[str]]:
        """TeNPy's labels are distinct texts that are not empty. The notes say what is lost."""
        names = [leg.name for leg in tensor.legs]
        if not names:
            raise UnsupportedError("tenpy cannot hold a tensor of rank 0")
        labels = [
            x if x and type(x) is str and x not in names[:i] else None for i, x in enumerate(names)
        ]
        has_others = tensor.attributes or any(
            leg.attributes.keys() - {"tenpy"} for leg in tensor.legs
        )
        losses = {
            "attributes that tenpy has no place for are dropped": has_others,
            "the names of legs that cannot be TeNPy's labels are dropped": labels != names,
            "which charges count fermions is dropped": any(tensor.symmetry.counts_fermions),
        }
        return labels, [text for text, applies in losses.items() if applies]
