"""Stand-ins for TeNPy's pickled objects, with the members of TeNPy 1.1 that packing reads.

Each checks what a live object would make sure of, and raises ValueError or the like.
UnsavableError is for an object that may be sound.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tnio._errors import UnsavableError
from tnio._packing import Unread
from tnio._pickle_stream import Global


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _one(kind: Any, value: Any, what: str) -> Any:
    if not isinstance(value, kind):
        why = value.why if isinstance(value, Unread) else f"a {type(value).__name__}"
        is_sound = isinstance(value, Unread) and not value.is_damage
        raise (UnsavableError if is_sound else ValueError)(f"in place of {what} is {why}")
    return value


def _each(kind: Any, values: Any, what: str) -> list[Any]:
    return [_one(kind, value, what) for value in _one(list | tuple, values, f"a list with {what}")]


def _integers(value: Any, shape: tuple[int, ...], what: str) -> Any:
    array = _one(np.ndarray, value, what)
    _require(array.dtype.kind in "iu" or not array.size, f"{what} are no integers")
    _require(array.shape == shape, f"{what} have the wrong shape")
    return np.asarray(array, np.int64)


class StandIn:
    """`vars` gives only the pickled object's members."""

    __slots__ = ("__dict__", "pickled_as")
    # What TeNPy's `save_hdf5` writes as members and as attributes, with the member that has each.
    SAVED: ClassVar[Mapping[str, str]] = {}
    ATTRIBUTES: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        # Packing goes by the package and the name of a class.
        cls.__module__ = "tenpy"

    def __init__(self, pickled_as: Global) -> None:
        self.pickled_as = pickled_as

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"it lacks the member {name}")

    def take(self, state: Any) -> None:
        names = _each(str, list(_one(dict, state, "its members")), "a name")
        if any(hasattr(type(self), name) for name in names):
            raise UnsavableError("a member hides a method")
        vars(self).update(state)

    def table_size(self) -> int:
        """The bytes of its arrays that become structure."""
        return 0

    def save_hdf5(self, saver: Any, group: Any, _: str) -> None:
        for name, member in self.SAVED.items():
            saver.save(getattr(self, member), name)
        group.attrs |= {name: getattr(self, member) for name, member in self.ATTRIBUTES.items()}


def _named(*same: str, **others: str) -> dict[str, str]:
    return {name: name for name in same} | others


class Named(StandIn):
    """A class or function of TeNPy's itself."""


class ChargeInfo(StandIn):
    SAVED = _named("names", U1_ZN="mod")
    ATTRIBUTES = _named(num_charges="qnumber")

    def take(self, state: Any) -> None:
        self.trivial_shift = len(state) != 2
        if not self.trivial_shift:
            state, fields = state
            listed = (_each(int | np.integer, field, "an index") for field in fields)
            self._charge_idcs, self._dipole_idcs, self._dipole_dims = listed
        _, mod, names = state
        self.names, self.qnumber = _each(str, names, "a charge's name"), len(names)
        self.mod = _integers(mod, (len(names),), "its moduli")
        _require((self.mod > 0).all(), "a modulus is not positive")

    def make_valid(self, charges: Any) -> Any:
        return np.where(self.mod == 1, charges, charges % self.mod)


class LegCharge(StandIn):
    SAVED = _named("chinfo", "slices", "charges")
    ATTRIBUTES = _named("format", "ind_len", "qconj", "block_number", "sorted", "bunched")
    format = "blocks"

    def take(self, state: Any) -> None:
        _, count, chinfo, slices, charges, sign, is_sorted, is_bunched = state
        self.chinfo = _one(ChargeInfo, chinfo, "a ChargeInfo")
        self.block_number = int(_one(int | np.integer, count, "a number of sectors"))
        self.charges = _integers(charges, (count, chinfo.qnumber), "its charges")
        self.slices = _integers(slices, (count + 1,), "its slices")
        is_rising = (self.slices[1:] >= self.slices[:-1]).all()
        _require(self.slices[0] == 0 and is_rising, "its slices do not rise from 0")
        _require(sign in (1, -1), "its qconj is neither 1 nor -1")
        self.ind_len, self.qconj = int(self.slices[-1]), int(sign)
        self.sorted, self.bunched = bool(is_sorted), bool(is_bunched)

    def table_size(self) -> int:
        return int(self.charges.nbytes + self.slices.nbytes)


class LegPipe(LegCharge):
    SAVED = _named(*LegCharge.SAVED, "legs")

    def take(self, state: Any) -> None:
        super().take(state[0])
        self.legs = tuple(_legs(state[2], self.chinfo))


def _legs(legs: Any, chinfo: ChargeInfo) -> list[Any]:
    listed = _each(LegCharge, legs, "a leg")
    _require(listed, "it has no legs")
    agree = all(x.chinfo is chinfo or np.array_equal(x.chinfo.mod, chinfo.mod) for x in listed)
    _require(agree, "its legs have other charges")
    return listed


class Array(StandIn):
    SAVED = _named(
        "chinfo",
        "legs",
        "dtype",
        total_charge="qtotal",
        labels="_labels",
        blocks="_data",
        block_inds="_qdata",
    )
    ATTRIBUTES = _named("rank", "shape", block_inds_sorted="_qdata_sorted")

    def take(self, state: Any) -> None:
        self.chinfo = _one(ChargeInfo, _one(dict, state, "its members")["chinfo"], "a ChargeInfo")
        self.legs = _legs(state["legs"], self.chinfo)
        self.rank, self.shape = len(self.legs), np.array([leg.ind_len for leg in self.legs])
        if "_labels" in state:
            self._labels = _each(str | None, state["_labels"], "a label")
        else:
            # TeNPy 0.4 has the axis of each label.
            labels = {axis: label for label, axis in state["labels"].items()}
            self._labels = _each(str | None, list(map(labels.get, range(self.rank))), "a label")
        self.dtype = np.dtype(_one(np.dtype | type, state["dtype"], "a dtype")).newbyteorder("=")
        self.qtotal = _integers(state["qtotal"], (self.chinfo.qnumber,), "its total charges")
        self._data = _each(np.ndarray, state["_data"], "a block")
        self._qdata = _integers(state["_qdata"], (len(self._data), self.rank), "its block indices")
        self._qdata_sorted = bool(state["_qdata_sorted"])
        counts = [leg.block_number for leg in self.legs]
        is_inside = ((self._qdata >= 0) & (self._qdata < counts)).all()
        _require(is_inside, "a block lies outside its legs")
        dims = [np.diff(leg.slices)[self._qdata[:, i]].tolist() for i, leg in enumerate(self.legs)]
        shapes = [block.shape for block in self._data]
        _require(shapes == list(zip(*dims, strict=True)), "a block has not the shape of its legs")
        _require(len(self._labels) == self.rank, "it has not a label for each leg")


class _Exportable(StandIn):
    def save_hdf5(self, saver: Any, group: Any, _: str) -> None:
        group.attrs["format"] = saver.save_dict_content(vars(self))


class TruncationError(_Exportable):
    pass


class Site(_Exportable):
    def take(self, state: Any) -> None:
        super().take(state)
        dim = _one(LegCharge, self.leg, "its leg").ind_len
        for name in _each(str, list(_one(set, self.opnames, "its operators")), "a name"):
            operator = _one(Array, getattr(self, name), "an operator")
            _require(operator.shape.tolist() == [dim, dim], "an operator does not fit its leg")

    def table_size(self) -> int:
        blocks = (block for name in self.opnames for block in getattr(self, name)._data)
        return int(8 * self.leg.ind_len + 16 * sum(map(np.count_nonzero, blocks)))


class Config(StandIn):
    def save_hdf5(self, saver: Any, group: Any, _: str) -> None:
        format = saver.save_dict_content(_one(dict, self.options, "its options"))
        group.attrs |= {"format": format, "name": self.name, "unused": list(map(str, self.unused))}


class _Chain(StandIn):
    def _take_sites(self, state: Any, member: str, **defaults: Any) -> None:
        """`defaults` are for what older versions lack."""
        super().take({"grouped": 1, **defaults, **state})
        sites, arrays = _each(Site, self.sites, "a Site"), getattr(self, member)
        _require(sites and len(sites) == len(arrays), "it has not an Array for each Site")
        vars(self).setdefault("unit_cell_width", len(sites))
        _require(self.bc in ("finite", "infinite", "segment"), "its boundary is unknown")
        for site, array in zip(sites, _each(Array, arrays, "an Array"), strict=True):
            _legs([site.leg, *array.legs], _one(ChargeInfo, self.chinfo, "a ChargeInfo"))
            _require(site.leg.ind_len == self._dim(array, "p"), "a Site does not fit its Array")

    @staticmethod
    def _dim(array: Array, label: str) -> int:
        _require(label in array._labels, f"an Array has no leg {label}")
        return int(array.shape[array._labels.index(label)])

    @property
    def L(self) -> int:
        return len(self.sites)

    @property
    def finite(self) -> bool:
        return bool(self.bc != "infinite")

    @property
    def max_bond_dimension(self) -> int:
        return int(max(self.chi, default=1))


_STATE = _named(
    "norm", "grouped", "L", "max_bond_dimension", transfermatrix_keep="_transfermatrix_keep"
)


class MPS(_Chain):
    SAVED = _named(
        *("sites", "chinfo", "unit_cell_width", "segment_boundaries"),
        tensors="_B",
        singular_values="_S",
        boundary_condition="bc",
        canonical_form="form",
    )
    ATTRIBUTES = _STATE

    def take(self, state: Any) -> None:
        defaults = {"norm": 1.0, "segment_boundaries": (None, None), "_transfermatrix_keep": 1}
        self._take_sites(state, "_B", **defaults)
        values = _each(np.ndarray | Array | None, self._S, "singular values")
        # Before 1.1 an infinite chain has its first bond's twice.
        self._S: list[Any] = values[: self.L + self.finite]
        _require(len(self._S) == self.L + self.finite, "it lacks singular values")
        self.form: list[Any] = _each(tuple | list | None, self.form, "a form")
        _require(len(self.form) == self.L, "it has not a form for each site")

    @property
    def chi(self) -> list[int]:
        return [self._dim(array, "vL") for array in self._B] + [self._dim(self._B[-1], "vR")]


class UniformMPS(MPS):
    SAVED = _named(
        *("sites", "chinfo", "segment_boundaries"),
        **{f"tensors{name}": name for name in ("_AL", "_AR", "_AC", "_C")},
    )
    ATTRIBUTES = _STATE | _named("valid_umps")

    def take(self, state: Any) -> None:
        self._take_sites(state, "_AR", segment_boundaries=(None, None))

    @property
    def chi(self) -> list[int]:
        return [self._dim(array, "vL") for array in self._AR]


class MomentumMPS(StandIn):
    SAVED = _named(tensors="_X", GS_uMPS="uMPS_GS", momentum="p")
    ATTRIBUTES = _named("n_sites")


class MPO(_Chain):
    SAVED = _named(
        *("sites", "chinfo", "max_range", "unit_cell_width"),
        tensors="_W",
        index_identity_left="IdL",
        index_identity_right="IdR",
        boundary_condition="bc",
    )
    ATTRIBUTES = _named("grouped", "explicit_plus_hc", "L", "max_bond_dimension")

    def take(self, state: Any) -> None:
        self._take_sites(state, "_W", max_range=None, explicit_plus_hc=False)

    @property
    def chi(self) -> list[int]:
        return [self._dim(array, "wL") for array in self._W] + [self._dim(self._W[-1], "wR")]


_BY_NAME: dict[str, type[StandIn]] = {
    "DipolarChargeInfo": ChargeInfo,
    **{x.__name__: x for x in (ChargeInfo, LegCharge, LegPipe, Config, TruncationError)},
}
# These have subclasses, also of the user's own.
_BY_MEMBERS: list[tuple[type[StandIn], set[str]]] = [
    (Array, {"_data", "_qdata", "legs", "qtotal"}),
    (Site, {"leg", "opnames", "state_labels"}),
    (UniformMPS, {"sites", "_AL", "_AR", "_AC", "_C"}),
    (MomentumMPS, {"_X", "uMPS_GS", "p"}),
    (MPS, {"sites", "_B", "_S", "form"}),
    (MPO, {"sites", "_W", "IdL", "IdR"}),
]


def find_stand_in(pickled_as: Global, members: set[str]) -> type[StandIn] | None:
    if pickled_as.module.startswith("tenpy.") and pickled_as.name in _BY_NAME:
        return _BY_NAME[pickled_as.name]
    return next((kind for kind, needed in _BY_MEMBERS if needed <= members), None)
