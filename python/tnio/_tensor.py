"""Tensors, and their blocks as NumPy arrays."""

import ctypes
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tnio import _values
from tnio._arrays import Array, as_array, bytes_at, count, dtype_of, format_size, scalar_for, unify
from tnio._c import bare, c, integers, raise_error, read_integers
from tnio._errors import ArgumentError, NotFoundError, OutOfMemoryError, UnsupportedError
from tnio._object import Object
from tnio._symmetry import Label, LabelLike, Leg, Symmetry, as_symmetry

Key = tuple[int, ...]
"""The index of a sector on each leg, and then the fusion trees if the symmetry is not Abelian."""

_ORDERS = {"C": 1, "F": 2}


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
        scalar, order, arrays = unify([arrays[i] for i in sequence.tolist()], scalar)
        structure = _structure(symmetry, scalar, order, legs, flux)
        self._own(c.tensor_new_sparse(*structure, len(keys), keys.ctypes), arrays)
        self._lent, self._is_loaded = arrays, True
        extents = [np.take(leg.dims, keys[:, axis]).tolist() for axis, leg in enumerate(legs)]
        shapes = zip(*extents, strict=True) if legs else itertools.repeat(())
        set_block, error = bare("tensor_set_block")[0], ctypes.c_void_p()
        handle, err = self._as_parameter_, ctypes.byref(error)
        for index, (array, shape) in enumerate(zip(arrays, shapes, strict=False)):
            if array.shape != shape:
                key = tuple(keys[index].tolist())
                raise ArgumentError(
                    f"block {key} has the shape {array.shape}, and its legs give {shape}"
                )
            set_block(handle, index, array.ctypes.data, array.nbytes, err)
        if error:
            raise_error(error)

    @classmethod
    def from_dense(
        cls,
        array: Any,
        *,
        names: Sequence[str | int | None] | None = None,
        scalar: str | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> "Tensor":
        """A tensor without symmetry. `names` are those of its legs."""
        array, trivial = as_array(array), Symmetry()
        names = [None] * array.ndim if names is None else names
        if len(names) != array.ndim:
            raise ArgumentError(f"there are {len(names)} names for {array.ndim} legs")
        legs = [
            Leg(trivial, [((), dim)] * (dim > 0), None, name=name)
            for dim, name in zip(array.shape, names, strict=True)
        ]
        scalar = scalar or scalar_for(array.dtype)[0]
        blocks = {(0,) * array.ndim: array} if array.size else {}
        return cls(legs, blocks, scalar=scalar, symmetry=trivial, attributes=attributes)

    @property
    def legs(self) -> list[Leg]:
        return [Leg._sharing(c.tensor_leg(self, axis)) for axis in range(c.tensor_rank(self))]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(leg.dim for leg in self.legs)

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
        """A new array, with zeros for what is absent. The symmetry must be bosonic and Abelian."""
        return self._alone()._fit(format="dense")._get(Tensor)._assemble()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("a tensor's dense array is always a copy; its blocks are views")
        return np.asarray(self.to_dense(), dtype)

    def _assemble(self) -> Array:
        """Reads the numbers, since mapping them would kill the process if the file shrank."""
        whole = np.zeros(self.shape, self.dtype)
        is_one_block = c.tensor_num_blocks(self) == 1 and self.nbytes == whole.nbytes
        if is_one_block and c.tensor_order(self) == _ORDERS["C"]:
            c.tensor_read(self, 0, whole.ctypes, whole.nbytes)
            return whole
        edges = [leg.offsets for leg in self.legs]
        for key, block in self.load().blocks.items():
            whole[tuple(slice(*at[i : i + 2]) for at, i in zip(edges, key, strict=True))] = block
        return whole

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
        return f"<Tensor {self.shape}, {self.symmetry.name}, {self.scalar}, {blocks}>"


def _structure(
    symmetry: Symmetry, scalar: str, order: str, legs: Sequence[Leg], flux: LabelLike | None
) -> tuple[Any, ...]:
    handles = (ctypes.c_void_p * len(legs))(*(leg._as_parameter_ for leg in legs))
    charge = None if flux is None else integers(symmetry._integers(flux))
    return symmetry, scalar, _ORDERS[order], len(legs), handles, charge


class Blocks(Mapping[Key, Array]):
    def __init__(self, tensor: Tensor) -> None:
        self._tensor, self._dtype = tensor, tensor.dtype
        self._by_rows = c.tensor_order(tensor) == _ORDERS["C"]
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
