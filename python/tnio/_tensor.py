"""Tensors, and their blocks as NumPy arrays."""

import ctypes
import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tnio import _values
from tnio._arrays import Array, as_array, bytes_at, count, dtype_of, format_size, scalar_for, unify
from tnio._c import address_of, c, integers, read_array, read_integers, remembered
from tnio._errors import ArgumentError, NotFoundError, OutOfMemoryError, UnsupportedError
from tnio._object import Object
from tnio._symmetry import Label, LabelLike, Leg, Symmetry, as_symmetry, in_states

Key = tuple[int, ...]
"""The index of a sector on each leg, and then the fusion trees if the symmetry is not Abelian."""

_given_away: weakref.WeakValueDictionary[int | None, Array] = weakref.WeakValueDictionary()
"""The memory that live objects of other libraries have views of, by its address."""
_NO_LABELS = np.empty(0, np.int64)
_ORDERS = {"C": 1, "F": 2}


def _give_away(address: int | None, size: int, owner: object) -> Array | None:
    """Loaded memory for another library to keep and change, or None if one has it already."""
    if address in _given_away:
        return None
    _given_away[address] = memory = bytes_at(address, size, True, owner)
    return memory


class Tensor(Object):
    """A block-sparse tensor.

    `blocks` maps keys to arrays, and other blocks are zero. Or it is a function of a key and a
    shape, which gives each allowed block. Contiguous arrays of one type are lent, not copied.
    """

    _type = "tensor"
    _lent: list[Array] | None = None

    def __init__(
        self,
        legs: Sequence[Leg],
        blocks: Mapping[Key, Any] | Callable[[Key, tuple[int, ...]], Any],
        *,
        flux: LabelLike | None = None,
        scalar: str | None = None,
        symmetry: Symmetry | str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> None:
        legs = list(legs)
        if not all(isinstance(leg, Leg) for leg in legs):
            raise TypeError("legs must be a list of tnio.Leg")
        if not isinstance(blocks, Mapping) and not callable(blocks):
            raise TypeError("blocks is a dict of arrays by key, or a function; see also from_dense")
        group = as_symmetry(symmetry or (legs[0].symmetry if legs else "trivial"))
        empty = Tensor._taking(
            c.tensor_new_sparse(*_structure(group, "f64", "C", legs, flux), 0, None)
        )
        if callable(blocks):
            every = Tensor._taking(c.tensor_new(*_structure(group, "f64", "C", legs, flux)))
            places = map(every._locate, range(c.tensor_num_blocks(every)))
            blocks = {key: blocks(key, shape) for key, shape, _, _ in places}
        width = c.tensor_key_width(empty)
        for key in blocks:
            if not isinstance(key, tuple) or len(key) != width:
                raise ArgumentError(f"a block's key is a tuple of {width} integers, unlike {key!r}")
        keys = np.array(integers(itertools.chain(*blocks)), np.int64).reshape(len(blocks), width)
        self._build(group, legs, flux, keys, [as_array(block) for block in blocks.values()], scalar)
        _values.write_attributes(c.tensor_attributes(self), attributes)

    def _build(
        self,
        symmetry: Symmetry,
        legs: Sequence[Leg],
        flux: LabelLike | None,
        keys: Array,
        arrays: Sequence[Array],
        scalar: str | None,
    ) -> None:
        sequence = np.lexsort(keys.T[::-1]) if keys.size else np.arange(len(keys))
        keys = np.ascontiguousarray(keys[sequence], np.int64)
        scalar, order, arrays, is_private = unify([arrays[i] for i in sequence.tolist()], scalar)
        structure = _structure(symmetry, scalar, order, legs, flux)
        self._own(c.tensor_new_sparse(*structure, len(keys), address_of(keys)), arrays)
        self._lent, self._is_loaded = arrays, True
        shapes = _as_tuples(_extents(keys, [leg._dims() for leg in legs]))
        if shapes != [array.shape for array in arrays]:
            key, array, shape = next(
                entry
                for entry in zip(keys.tolist(), arrays, shapes, strict=True)
                if entry[1].shape != entry[2]
            )
            raise ArgumentError(
                f"block {tuple(key)} has the shape {array.shape}, and its legs give {shape}"
            )
        addresses = np.fromiter(map(address_of, arrays), np.uintp, len(arrays))
        c.tensor_set_blocks(self, len(arrays), address_of(addresses))
        if is_private:
            c.tensor_set_constant(self)

    @classmethod
    def from_dense(
        cls,
        array: Any,
        legs: Sequence[Leg] | None = None,
        *,
        flux: LabelLike | None = None,
        names: Sequence[str | int | None] | None = None,
        scalar: str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> "Tensor":
        """Without `legs`, a tensor without symmetry, whose legs have these `names`. With them,
        the blocks that `flux` allows; any other number must be exactly zero. With legs that are
        not Abelian, the array must be symmetric to within rounding."""
        array, trivial = as_array(array), Symmetry()
        if legs is not None:
            if names is not None:
                raise ArgumentError("names is for a tensor without legs; give a Leg its own")
            return cls._cut_into_blocks(array, list(legs), flux, scalar, attributes)
        if flux is not None:
            raise ArgumentError("a flux needs legs with charges")
        names = [None] * array.ndim if names is None else names
        if len(names) != array.ndim:
            raise ArgumentError(f"there are {len(names)} names for {array.ndim} legs")
        legs = [
            Leg._from_tables(trivial, None, _NO_LABELS, np.array([dim] * (dim > 0)), name)
            for dim, name in zip(array.shape, names, strict=True)
        ]
        scalar, order, lent, is_private = unify([array], scalar or scalar_for(array.dtype)[0])
        self = cls._taking(c.tensor_new(*_structure(trivial, scalar, order, legs, None)), lent)
        self._lent, self._is_loaded = lent[: array.size > 0], True
        c.tensor_set_data(self, address_of(lent[0]), lent[0].nbytes)
        if is_private:
            c.tensor_set_constant(self)
        _values.write_attributes(c.tensor_attributes(self), attributes)
        return self

    @classmethod
    def _cut_into_blocks(
        cls,
        array: Array,
        legs: list[Leg],
        flux: LabelLike | None,
        scalar: str | None,
        attributes: Mapping[str, Any] | None,
    ) -> "Tensor":
        empty = cls(legs, {}, flux=flux)
        # It refuses a symmetry or a gauge whose numbers stand for no known array.
        c.coupler_free(c.coupler_new(empty.symmetry))
        shape = tuple(leg.dense_dim for leg in legs)
        if shape != array.shape:
            raise ArgumentError(f"the array has the shape {array.shape}, and its legs {shape}")
        if not empty.symmetry.is_abelian:
            return cls._project(array, legs, scalar, attributes)
        edges = [leg.offsets for leg in legs]
        stray = np.array(array != 0)

        def cut(key: Key, _: tuple[int, ...]) -> Array:
            stray[_place(edges, key)] = False
            return np.array(array[_place(edges, key)])

        scalar = scalar or scalar_for(array.dtype)[0]
        self = cls(legs, cut, flux=flux, scalar=scalar, attributes=attributes)
        if stray.any():
            sizes = np.abs(array[stray])
            index = tuple(np.argwhere(stray)[np.argmax(sizes)].tolist())
            raise ArgumentError(
                f"the legs and the flux {self.flux} allow no block for "
                f"{count(sizes.size, 'number')} other than zero; the largest is {array[index]}, "
                f"at {index}"
            )
        return self

    @classmethod
    def _project(
        cls, array: Array, legs: list[Leg], scalar: str | None, attributes: Mapping[str, Any] | None
    ) -> "Tensor":
        """The full arrays of different blocks are orthogonal, so each is found on its own."""
        group, rank = legs[0].symmetry, len(legs)
        array = array if array.dtype.kind in "fc" else array.astype(float)
        alone = [
            [Leg(group, {label: 1}, leg.direction, dual=leg.dual) for label in leg.labels]
            for leg in legs
        ]
        edges = [
            [0, *itertools.accumulate(map(operator.mul, leg.dims, (x.dense_dim for x in own)))]
            for leg, own in zip(legs, alone, strict=True)
        ]
        rest = array.astype(np.complex128)

        def take(key: Key, shape: tuple[int, ...]) -> Array:
            own = [sectors[index] for sectors, index in zip(alone, key, strict=False)]
            trees = cls(own, {(0,) * rank + key[rank:]: np.ones((1,) * rank)}).to_dense()
            place = _place(edges, key[:rank])
            split = rest[place].reshape(*itertools.chain(*zip(shape, trees.shape, strict=True)))
            block = np.tensordot(split, trees.conj(), (range(1, 2 * rank, 2), range(rank)))
            block /= np.vdot(trees, trees)
            rest[place] -= np.kron(block, trees)
            if array.dtype.kind == trees.dtype.kind == "f":
                return block.real.astype(array.dtype)
            return block.astype(np.result_type(array.dtype, np.complex64))

        self = cls(legs, take, scalar=scalar, attributes=attributes)
        lost, whole = np.abs(rest).max(initial=0), np.abs(array).max(initial=0)
        if not lost <= np.finfo(array.dtype).eps ** 0.75 * whole:
            raise ArgumentError(
                f"the array is not symmetric under {group.name}: its numbers go up to {whole:.3g}, "
                f"and those of the part that would be lost to {lost:.3g}"
            )
        return self

    @property
    @remembered
    def legs(self) -> list[Leg]:
        return [Leg._sharing(c.tensor_leg(self, axis)) for axis in range(c.tensor_rank(self))]

    @property
    def shape(self) -> tuple[int, ...]:
        """The `dim` of each leg, which counts multiplets if the symmetry is not Abelian."""
        return tuple(c.leg_dim(c.tensor_leg(self, i)) for i in range(c.tensor_rank(self)))

    @property
    def flux(self) -> Label:
        return self.symmetry._labels(c.tensor_flux(self), 1)[0]

    @property
    def scalar(self) -> str:
        return str(c.tensor_scalar(self))

    @property
    def dtype(self) -> np.dtype[Any]:
        c.tensor_check_plugins(self)
        return dtype_of(c.tensor_scalar_type(self))

    @property
    def nbytes(self) -> int:
        return int(c.tensor_size(self))

    @property
    def blocks(self) -> Mapping[Key, Array]:
        """Views, in the order of their keys. They are writable once the tensor is loaded. Before
        that they are read-only, and point into the file if its format allows."""
        return Blocks(self)

    def load(self) -> "Tensor":
        """The same tensor, with its numbers in memory."""
        if self._is_loaded:
            return self
        loaded = Tensor._taking(c.tensor_fetch(self), self._lender)
        # One that was in memory already may be made of lent blocks.
        loaded._is_loaded = loaded._as_parameter_.value != self._as_parameter_.value
        return loaded

    def to_dense(self) -> Array:
        """A new array, with zeros for what is absent and every member of each multiplet."""
        return self._alone()._fit(format="dense")._get(Tensor)._assemble()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("a tensor's dense array is always a copy; its blocks are views")
        return np.asarray(self.to_dense(), dtype)

    def _assemble(self) -> Array:
        """Reads the numbers, since mapping them would kill the process if the file shrank."""
        shape, dtype = self.shape, self.dtype
        is_one_block = (
            c.tensor_num_blocks(self) == 1 and self.nbytes == math.prod(shape) * dtype.itemsize
        )
        whole = np.zeros(shape, dtype, "F" if is_one_block and not self._by_rows() else "C")
        if is_one_block:
            c.tensor_read(self, 0, address_of(whole), whole.nbytes)
            return whole
        edges = [leg.offsets for leg in self.legs]
        for key, block in self.load().blocks.items():
            whole[_place(edges, key)] = block
        return whole

    def _by_rows(self) -> bool:
        return bool(c.tensor_order(self) == _ORDERS["C"])

    def _is_bare(self) -> bool:
        return not (c.symmetry_num_kinds(self.symmetry) or self.attributes) and all(
            leg.direction is None
            and leg.name is None
            and len(leg.dims) <= 1
            and not leg.attributes
            and not leg.basis
            for leg in self.legs
        )

    def _take_blocks(self, dims: Sequence[Array]) -> tuple[Array, list[Array]]:
        """The keys, and writable row-major blocks for another library to keep. They are views of a
        loaded tensor's memory, unless that is the user's arrays or has been given away before."""
        tensor, dtype = self.load(), self.dtype
        address = ctypes.c_void_p()
        is_own = tensor._is_loaded and tensor._lent is None and tensor._by_rows()
        if is_own:
            c.tensor_view(tensor, 0, ctypes.byref(address))
        packed = _give_away(address.value, self.nbytes, tensor) if is_own else None
        if packed is None:
            packed = np.empty(self.nbytes, np.uint8)
            c.tensor_read(tensor, _ORDERS["C"], packed.ctypes, packed.nbytes)
        count, width = c.tensor_num_blocks(self), c.tensor_key_width(self)
        keys = read_array(c.tensor_keys(self), count * width).reshape(count, width)
        extents = _extents(keys, dims)
        sizes = extents.prod(axis=0) * dtype.itemsize
        shapes, starts = _as_tuples(extents), (sizes.cumsum() - sizes).tolist()
        return keys, list(map(np.ndarray, shapes, [dtype] * count, [packed] * count, starts))

    def _locate(self, index: int) -> tuple[Key, tuple[int, ...], int, int]:
        key, shape = ctypes.c_void_p(), (ctypes.c_int64 * c.tensor_rank(self))()
        offset, size = ctypes.c_int64(), ctypes.c_int64()
        c.tensor_block(
            self, index, ctypes.byref(key), shape, ctypes.byref(offset), ctypes.byref(size)
        )
        width = c.tensor_key_width(self)
        return tuple(read_integers(key.value, width)), tuple(shape), offset.value, size.value

    def __repr__(self) -> str:
        blocks = f"{format_size(self.nbytes)} in {count(c.tensor_num_blocks(self), 'block')}"
        size = str(self.shape)
        if not self.symmetry.is_abelian:
            size += " multiplets" + in_states(self.legs, tuple)
        return f"<Tensor {size}, {self.symmetry.name}, {self.scalar}, {blocks}>"


def _place(edges: Sequence[Sequence[int]], key: Key) -> tuple[slice, ...]:
    """Of a block in the full array."""
    return tuple(slice(*at[i : i + 2]) for at, i in zip(edges, key, strict=True))


def _extents(keys: Array, dims: Sequence[Array]) -> Array:
    """A row for each axis, with the extent of every block."""
    return np.array([own[keys[:, axis]] for axis, own in enumerate(dims)], np.int64).reshape(
        len(dims), len(keys)
    )


def _as_tuples(extents: Array) -> list[tuple[int, ...]]:
    return list(zip(*extents.tolist(), strict=True)) or [()] * extents.shape[1]


def _structure(
    symmetry: Symmetry, scalar: str, order: str, legs: Sequence[Leg], flux: LabelLike | None
) -> tuple[Any, ...]:
    handles = (ctypes.c_void_p * len(legs))(*(leg._as_parameter_ for leg in legs))
    charge = None if flux is None else integers(symmetry._integers(flux))
    return symmetry, scalar, _ORDERS[order], len(legs), handles, charge


class Blocks(Mapping[Key, Array]):
    def __init__(self, tensor: Tensor) -> None:
        self._tensor, self._dtype = tensor, tensor.dtype
        self._by_rows = tensor._by_rows()
        self._packed: Array | None = None
        if tensor._is_loaded and tensor._lent is None:
            data = ctypes.c_void_p()
            c.tensor_view(tensor, 0, ctypes.byref(data))
            self._packed = bytes_at(data.value, tensor.nbytes, True, tensor)

    def __len__(self) -> int:
        return int(c.tensor_num_blocks(self._tensor))

    def __iter__(self) -> Iterator[Key]:
        return (self._tensor._locate(index)[0] for index in range(len(self)))

    def _find(self, key: object) -> int:
        index = ctypes.c_int64(-1)
        if isinstance(key, tuple) and len(key) == c.tensor_key_width(self._tensor):
            c.tensor_find_block(self._tensor, integers(key), ctypes.byref(index))
        return index.value

    def __contains__(self, key: object) -> bool:
        return self._find(key) >= 0

    def __getitem__(self, key: Key) -> Array:
        tensor, index = self._tensor, self._find(key)
        if index < 0:
            raise NotFoundError(f"there is no block {key!r}; a key is a tuple of sector indices")
        _, shape, offset, size = tensor._locate(index)
        data: Array
        if tensor._lent is not None:
            # Its owner may have changed its shape or type in place.
            data = tensor._lent[index].ravel("K")
        elif self._packed is not None:
            data = self._packed[offset : offset + size]
        else:
            data = self._read(index, size)
        return data.view(self._dtype).reshape(shape, order="C" if self._by_rows else "F")

    def _read(self, index: int, size: int) -> Array:
        try:
            data = ctypes.c_void_p()
            c.tensor_view_block(self._tensor, index, 0, ctypes.byref(data))
            return bytes_at(data.value, size, False, self._tensor)
        except (UnsupportedError, OutOfMemoryError):
            # A view may need room for the whole tensor, and a copy only for the block.
            copy = np.empty(size, np.uint8)
        c.tensor_read_block(self._tensor, index, 0, copy.ctypes, size)
        copy.flags.writeable = False
        return copy

    def __repr__(self) -> str:
        return f"<Blocks of {self._tensor!r}>"
