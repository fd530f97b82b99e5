"""Turns the records of a pickle into a tree of results (docs/guides/pickles.md)."""

import math
import pathlib
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from tnio import _leaves
from tnio._document import Document, decode
from tnio._errors import (
    CorruptError,
    Error,
    LimitError,
    PluginError,
    UnsavableError,
    UnsupportedError,
    VersionError,
)
from tnio._packing import MOST_DEPTH, Unread
from tnio._pickle_arrays import as_bytes, check_shape, make_array, make_dtype
from tnio._pickle_stream import DICT, Budget, Global, OldText, Record
from tnio.adapters import _tenpy_pickled as tenpy
from tnio.adapters._tenpy_packing import SITE_FIELDS

MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, np.ma.MaskError)
"""What a record raises when it is not what its class pickles."""

# The bytes that one value is taken to need in a tree, and inside one of TeNPy's objects.
_NODE, _INNER_NODE = 64, 8
_NUMBER = 16
# A value is held several times on its way through a document.
_COPIES = 4
_DOCUMENT = 1024
_PATHS = {
    **dict.fromkeys(("Path", "PosixPath"), pathlib.PosixPath),
    **dict.fromkeys(("WindowsPath", "PureWindowsPath"), pathlib.PureWindowsPath),
    "PurePosixPath": pathlib.PurePosixPath,
}
_MODULES = {
    **dict.fromkeys(("numpy.core.multiarray", "numpy._core.multiarray"), "numpy"),
    **dict.fromkeys(("numpy.core.numeric", "numpy._core.numeric"), "numpy"),
    "pathlib._local": "pathlib",
}
_MAPPINGS: dict[str, Any] = {
    "builtins.dict": dict,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "collections.Counter": Counter,
}


class _Made(NamedTuple):
    """A value, and what it costs each time that it is referred to."""

    value: Any
    size: int = _NODE
    """In a tree, where the second name of an array or object is only a link."""
    inner_size: int = _INNER_NODE
    """In one of TeNPy's objects, where nothing is a link."""
    numbers: int = 0
    height: int = 0


class _Subarray(np.ndarray[Any, Any]):
    """Of any class that derives from NumPy's array, so that a note tells of it."""


_Subarray.__name__ = "subclass of ndarray"


def _flat(value: Any, length: int) -> _Made:
    return _Made(value, _NODE + length, _INNER_NODE + length)


def _name(maker: Any) -> str:
    if type(maker) is not Global or len(maker.module) + len(maker.name) > 1000:
        return ""
    return f"{_MODULES.get(maker.module, maker.module)}.{maker.name}"


def _class_of(record: Record) -> Any:
    """Protocols before 2 make an instance through a function."""
    is_indirect = _name(record.maker) in ("copyreg._reconstructor", "copyreg.__newobj__")
    return record.arguments[0] if is_indirect and record.arguments else record.maker


def members_of(record: Record) -> Record | None:
    """Of an instance that pickles its `__dict__`."""
    return record.state if type(record.state) is Record and record.state.maker is DICT else None


def _as_text(raw: Any) -> Any:
    try:
        return raw.decode() if type(raw) is OldText else raw
    except UnicodeDecodeError:
        return bytes(raw)


def _is_key(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_key, value))
    if isinstance(value, np.generic):
        return value.dtype.kind != "V" and value.dtype.char not in "gG"
    plain = str | int | float | complex | range | pathlib.PurePath | type | None
    return isinstance(value, plain) or (type(value) is bytes and len(value) <= _leaves.SMALL)


class Interpreter:
    """Each record is made once. One that gives no value becomes an `Unread`."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._depth = 0
        # Each entry holds its record, so that no other gets the same id.
        self._made: dict[int, tuple[Any, _Made]] = {}
        self._opened: set[int] = set()
        self.damage: str | None = None
        """The first that was met."""

    def open_path(self, raw: Any, path: str) -> None:
        """Takes the instances on the way to `path` for dicts of their members."""
        for name in path.strip("/").split("/") if path.strip("/") else ():
            if type(raw) is Record and (members := members_of(raw)) and not self._stand_in(raw):
                self._opened.add(id(raw))
                raw = members
            if type(raw) is Record:
                pairs = ((_as_text(key), item) for key, item in raw.pairs)
            else:
                pairs = ((i, x) for i, x in enumerate(raw if type(raw) in (list, tuple) else ()))
            number = int(name) if name.isdecimal() and len(name) < 20 else None
            raw = next((x for k, x in pairs if type(k) in (str, int) and k in (name, number)), None)

    def value(self, raw: Any) -> Any:
        made = self._make(raw)
        self._budget.take(_COPIES * made.size)
        return made.value

    def _make(self, raw: Any) -> _Made:
        kind = type(raw)
        if kind is float or kind is bool or (kind is int and raw.bit_length() < 64):
            return _Made(raw, _NUMBER)
        if raw is None:
            return _Made(raw)
        if kind is int:
            return _flat(raw, raw.bit_length() // 4)
        if kind is str:
            return _flat(raw, len(raw))
        if id(raw) not in self._made:
            self._made[id(raw)] = raw, _Made(Unread("it holds itself"))
            self._depth += 1
            self._check_depth(self._depth - 1)
            try:
                made = self._convert(raw)
            except (LimitError, MemoryError):
                raise
            except (Error, *MISFITS) as error:
                made = _Made(unread_for(error))
                self.damage = self.damage or (made.value.why if made.value.is_damage else None)
            self._depth -= 1
            self._made[id(raw)] = raw, made
        return self._made[id(raw)][1]

    def _check_depth(self, depth: int) -> None:
        self._budget.check_nesting(depth)
        if depth > MOST_DEPTH:
            raise LimitError(f"it is nested more than {MOST_DEPTH} deep")

    def _convert(self, raw: Any) -> _Made:
        if type(raw) in (list, tuple):
            return self._sequence(raw)
        if type(raw) is Global:
            return self._global(raw)
        if type(raw) is Unread:
            return _Made(raw)
        raw = _as_text(as_bytes(raw))
        if type(raw) is Record:
            return self._record(raw)
        if type(raw) is str:
            return _flat(raw, len(raw))
        data = bytes(raw) if type(raw) is memoryview else raw
        self._budget.spend(numbers=len(data))
        if len(data) > _leaves.SMALL:
            return _Made(data, numbers=len(data))
        return _flat(data, len(data))

    def _hold(self, value: Any, parts: Iterable[_Made]) -> _Made:
        size, inner_size, numbers, height = _NODE, _INNER_NODE, 0, 0
        sites = set[int]()
        for part in parts:
            size += part.size
            height = max(height, part.height)
            # A chain describes a Site in full once, and then only its fields.
            if type(part.value) is tenpy.Site and id(part.value) in sites:
                inner_size += part.size
                continue
            if type(part.value) is tenpy.Site:
                sites.add(id(part.value))
            inner_size += part.inner_size
            numbers += part.numbers
        self._budget.check_structure(size)
        self._check_depth(height + 1)
        return _Made(value, size, inner_size, numbers, height + 1)

    def _sequence(self, raw: Any) -> _Made:
        kinds = set(map(type, raw))
        is_flat = len(raw) > _leaves.SMALL or type(raw) is list
        if is_flat and (
            kinds == {float} or (kinds == {int} and max(map(int.bit_length, raw)) < 64)
        ):
            size = _NODE + (_NUMBER * len(raw) if len(raw) <= _leaves.SMALL else 0)
            return _Made(raw, size, _INNER_NODE * (len(raw) + 1), height=1)
        self._budget.take(_NODE * len(raw))
        parts = list(map(self._make, raw))
        return self._hold(type(raw)(part.value for part in parts), parts)

    def _plain(self, raw: Any) -> _Made:
        """For an argument that is then walked in full."""
        made = self._make(raw)
        self._budget.spend(made.inner_size)
        return made

    def _spend_on_hashes(self, keys: Iterable[Any]) -> None:
        """Keys can be chosen to have the same hash, and then take quadratic time."""
        self._budget.spend(sum(n * n for n in Counter(map(hash, keys)).values()))

    def _mapping(self, kind: Any, pairs: list[Any]) -> _Made:
        keys, items = [], []
        for index, (raw_key, raw_item) in enumerate(pairs):
            key = self._plain(raw_key)
            if type(key.value) is str or _is_key(key.value):
                keys.append(key)
                items.append(self._make(raw_item))
            else:
                keys.append(_Made(f"(entry {index})"))
                items.append(_Made(Unread("its key is no plain value")))
        if others := [key.value for key in keys if type(key.value) is not str]:
            self._spend_on_hashes(others)
        mapping = kind()
        for key, item in zip(keys, items, strict=True):
            mapping[key.value] = item.value
        return self._hold(mapping, keys + items)

    def _global(self, raw: Global) -> _Made:
        name = _name(raw).removeprefix("builtins.")
        name = {"long": "int", "numpy.bool_": "numpy.bool"}.get(name, name)
        if name in _leaves.CLASSES:
            return _Made(_leaves.CLASSES[name])
        if name.startswith("tenpy."):
            return _flat(tenpy.Named(raw), len(name))
        return _Made(Unread(f"the class or function {raw}"))

    def _record(self, record: Record) -> _Made:
        maker = _class_of(record)
        name = _name(maker)
        if id(record) in self._opened:
            return self._make(record.state)
        if name in _MAPPINGS:
            pairs = record.pairs
            # A Counter is made of a dict, and Python 2's OrderedDict of a list of pairs.
            for given in record.arguments[:1] if name != "collections.defaultdict" else ():
                pairs = given.pairs if type(given) is Record else given
                self._budget.spend(len(pairs))
            return self._mapping(_MAPPINGS[name], pairs)
        if name in _MAKERS:
            return _MAKERS[name](self, record)
        if name.startswith("pathlib.") and maker.name in _PATHS:
            parts = self._plain(record.arguments)
            return _flat(_PATHS[maker.name](*parts.value), parts.inner_size)
        if kind := self._stand_in(record):
            return self._tenpy(kind, record)
        return _Made(Unread(f"a {maker}" if type(maker) is Global else "the result of a call"))

    def _set(self, record: Record) -> _Made:
        made = self._plain(record.arguments[0] if record.arguments else record.items)
        if not all(map(_is_key, made.value)):
            raise UnsavableError("a set of what is no plain value")
        self._spend_on_hashes(made.value)
        kind = set if record.maker.name == "set" else frozenset
        return made._replace(value=kind(made.value), size=max(made.size, _NODE * len(made.value)))

    def _complex(self, record: Record) -> _Made:
        real, imaginary = record.arguments
        return _Made(complex(real, imaginary))

    def _range(self, record: Record) -> _Made:
        bounds = self._plain(record.arguments)
        if any(x.bit_length() > 1024 for x in bounds.value):
            raise UnsavableError("a range with such bounds")
        value = range(*bounds.value)
        # What walks it in place of a list would never end.
        length = max(0, (value.stop - value.start) // value.step)
        return bounds._replace(value=value, inner_size=bounds.inner_size + _NODE * length)

    def _bytearray(self, record: Record) -> _Made:
        data = as_bytes(record.arguments[0]) if record.arguments else b""
        data = data.encode("latin1") if type(data) is str else data
        return self._convert(bytearray(memoryview(data)))

    def _dtype(self, record: Record) -> _Made:
        arguments, state = self._plain(record.arguments), self._plain(record.state)
        dtype = make_dtype(arguments.value, state.value)
        is_simple = dtype.names is None and dtype.subdtype is None
        return _Made(dtype) if is_simple else state._replace(value=dtype)

    def _array_of(self, data: Any, dtype: Any, shape: Any, by_columns: Any) -> _Made:
        kind = self._make(dtype)
        if isinstance(kind.value, Unread):
            return kind
        if isinstance(kind.value, np.dtype) and kind.value.kind == "O":
            if type(data) is not list or len(data) != math.prod(check_shape(shape)):
                raise ValueError("its entries do not fit its shape")
            self._budget.spend(_INNER_NODE * len(data))
            parts = list(map(self._make, data))
            entries = np.fromiter((part.value for part in parts), object, len(parts))
            return self._hold(entries.reshape(shape), parts)
        array = make_array(data, kind.value, shape, bool(by_columns), self._budget)
        if not array.size:
            # Among attributes it is a list of empty lists.
            rows = math.prod(filter(None, shape))
            return _Made(array, kind.size, kind.inner_size + _INNER_NODE * rows)
        is_text = array.dtype.kind in "SU" and array.size <= _leaves.SMALL
        size = kind.size + is_text * (array.nbytes + _INNER_NODE * array.size)
        return _Made(array, size, kind.inner_size, array.nbytes)

    def _array(self, record: Record) -> _Made:
        is_plain = _name(record.arguments[0]) == "numpy.ndarray"
        if not is_plain and not (type(record.state) is tuple and len(record.state) == 5):
            raise UnsavableError("a subclass of ndarray with a state of its own")
        _, shape, dtype, by_columns, data = record.state
        made = self._array_of(data, dtype, shape, by_columns)
        if is_plain or isinstance(made.value, Unread):
            return made
        return made._replace(value=made.value.view(_Subarray))

    def _array_from_buffer(self, record: Record) -> _Made:
        data, dtype, shape, order, *axes = record.arguments
        made = self._array_of(data, dtype, shape, _as_text(order) == "F")
        if order == "K" and axes and not isinstance(made.value, Unread):
            return made._replace(value=made.value.transpose(check_shape(axes[0])))
        return made

    def _masked_array(self, record: Record) -> _Made:
        _, shape, dtype, by_columns, data, mask, fill = record.state
        made = self._array_of(data, dtype, shape, by_columns)
        if isinstance(made.value, Unread) or not _leaves.is_number(made.value.dtype):
            raise UnsavableError("a masked array of what are no numbers")
        mask = make_array(mask, np.dtype(bool), shape, bool(by_columns), self._budget)
        fill = self._plain(fill).value
        # NumPy's default does not fit its small integers.
        fill = None if fill == np.ma.default_fill_value(made.value) else fill
        return made._replace(value=np.ma.MaskedArray(made.value, mask, fill_value=fill))

    def _scalar(self, record: Record) -> _Made:
        dtype, data = record.arguments
        made = self._array_of(data, dtype, (), False)
        if isinstance(made.value, Unread):
            return made
        return _flat(made.value[()], made.size - _NODE + made.value.nbytes)

    def _own_document(self, record: Record) -> _Made:
        data = as_bytes(*record.arguments)
        if type(data) is not bytes:
            raise ValueError("its document is no bytes")

        def charge(document: Document) -> None:
            numbers = sum(value.nbytes for value in document.values())
            self._budget.spend(_DOCUMENT + max(0, len(data) - numbers), numbers)

        return _Made(decode(data, charge))

    def _own_object(self, record: Record) -> _Made:
        document = self._make(*record.arguments).value
        return _Made(document["/"] if isinstance(document, Document) else document)

    def _stand_in(self, record: Record) -> type[tenpy.StandIn] | None:
        maker, members = _class_of(record), members_of(record)
        if not _name(maker):
            return None
        pairs = members.pairs if members else []
        self._budget.spend(len(pairs))
        names = (key for key, _ in pairs if type(key) in (str, OldText) and len(key) < 100)
        return tenpy.find_stand_in(maker, set(map(_as_text, names)))

    def _tenpy(self, kind: type[tenpy.StandIn], record: Record) -> _Made:
        state = self._make(record.state)
        self._budget.spend(state.inner_size, state.numbers)
        try:
            value = kind(_class_of(record))
            value.take(state.value)
        except MISFITS as error:
            fault = CorruptError if unread_for(error).is_damage else UnsavableError
            raise fault(f"a {_class_of(record)}, since {explain(error)}") from None
        inner_size, size = state.inner_size + value.table_size(), _NODE
        self._budget.spend(inner_size - state.inner_size)
        if kind is tenpy.Site:
            pairs = record.state.pairs
            fields = [self._make(x) for k, x in pairs if self._make(k).value in SITE_FIELDS]
            size += sum(field.inner_size + _INNER_NODE * field.numbers for field in fields)
            self._budget.spend(size)
        return _Made(value, size, inner_size, state.numbers, state.height)


_MAKERS: dict[str, Callable[[Interpreter, Record], _Made]] = {
    "builtins.set": Interpreter._set,
    "builtins.frozenset": Interpreter._set,
    "builtins.complex": Interpreter._complex,
    "builtins.range": Interpreter._range,
    "builtins.xrange": Interpreter._range,
    "builtins.bytearray": Interpreter._bytearray,
    "numpy.dtype": Interpreter._dtype,
    "numpy._reconstruct": Interpreter._array,
    "numpy._frombuffer": Interpreter._array_from_buffer,
    "numpy.ma.core._mareconstruct": Interpreter._masked_array,
    "numpy.scalar": Interpreter._scalar,
    "tnio._document._decode": Interpreter._own_document,
    "tnio._object._only": Interpreter._own_object,
}


def unread_for(error: Exception) -> Unread:
    is_sound = isinstance(error, UnsupportedError | VersionError | PluginError)
    return Unread(explain(error), is_damage=not is_sound)


def explain(error: Exception | str) -> str:
    """In one line of a bounded length, since it may quote the file."""
    text = f"it lacks {error}" if type(error) is KeyError else str(error)
    return "".join(x if x.isprintable() else "?" for x in text[:300])
