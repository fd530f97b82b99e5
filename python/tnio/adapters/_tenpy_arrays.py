"""Builds TeNPy's ChargeInfo, legs and Arrays, whose blocks are views of a tensor."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from tenpy.linalg import charges as tenpy_charges
from tenpy.linalg import np_conserved as npc

from tnio import _values
from tnio._arrays import Array
from tnio._c import c, read_array, read_integers
from tnio._context import warn
from tnio._errors import UnsupportedError
from tnio._symmetry import Symmetry
from tnio._tensor import Tensor
from tnio.adapters._tenpy_packing import DIPOLE_FIELDS, describe_leg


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
            fields = (list(dipoles[key]) for key in DIPOLE_FIELDS)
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
        key = json.dumps([described, describe_leg(plain)], sort_keys=True)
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
