"""Takes a tree of results apart into objects, attributes and types (docs/formats/trees.md)."""

import dataclasses
import enum
import itertools
import json
import re
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from tnio import _leaves
from tnio._arrays import Array, as_array, is_array
from tnio._errors import CorruptError, Error, LimitError, UnsavableError, UnsupportedError
from tnio._frozen import FrozenDict, FrozenList
from tnio._holder import BareDocument
from tnio._leaves import INFO, SMALL, Info, pack_leaf
from tnio._network import Stored
from tnio._tensor import Tensor
from tnio.adapters import STANDARD, adapter, adapter_name, came_from_tenpy

MOST_DEPTH = 100
_MOST_NAME = 1000
_IS_SIMPLE = re.compile(r"[\w-][\w.,-]{0,200}", re.ASCII).fullmatch
_MOST_PLACED_NOTES = 3
_NOT_IN_NAMES = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_SEQUENCES: dict[type, str] = {
    list: "list",
    FrozenList: "list",
    tuple: "tuple",
    set: "set",
    frozenset: "frozenset",
}

ABSENT: Any = object()
"""In place of a value, for a node that has no attribute."""
Pack = Callable[[Any], tuple[Any, Any]]

CHARGE: ContextVar[Callable[[int], None]] = ContextVar("charge", default=lambda _: None)
"""Is told of the memory that packing and unpacking will take, by the adapters' packers too."""
# Measured bytes, of a member and beyond that of a container or a value with a type.
_MEMBER, _BRANCH, _OBJECT = 128, 1024, 2048


class Unread:
    """In place of a part of a pickle that gives no value. It may be sound, but unknown."""

    def __init__(self, why: str, *, is_damage: bool = False) -> None:
        self.why, self.is_damage = why, is_damage

    def error(self) -> Error:
        return (CorruptError if self.is_damage else UnsavableError)(self.why)


class Node(NamedTuple):
    value: Any
    types: dict[str, Any]
    is_placed: bool = False
    """Whether it is or holds an object or a link, so that it cannot be in a list of values."""


def _typed(info: Info, members: Mapping[str, Any] | None = None) -> dict[str, Any]:
    return {INFO: info, **(members or {})} if info else dict(members or {})


def _spell_key(key: Any) -> str:
    return ",".join(map(_spell_key, key)) if isinstance(key, tuple) else str(key)


def _is_name(text: str) -> bool:
    return (
        len(text) <= _MOST_NAME
        and not _NOT_IN_NAMES.search(text)
        and {"", ".", ".."}.isdisjoint(text.split("/"))
    )


def _find_outer(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """For each name, the others that it is a path inside of."""
    found, outer = {}, list[str]()
    for name in sorted(set(names), key=lambda name: f"{name}/"):
        while outer and not name.startswith(f"{outer[-1]}/"):
            outer.pop()
        found[name] = tuple(outer)
        outer.append(name)
    return found


def _name_members(keys: list[Any], spellings: list[str]) -> list[str]:
    """A text is its own name if it can be. None of the names is a path inside another."""
    if all(map(_IS_SIMPLE, spellings)) and len(set(spellings)) == len(spellings):
        return spellings
    own = [type(key) is str and "/" not in key and _is_name(key) for key in keys]
    taken, groups, repeats = set(itertools.compress(keys, own)), set[str](), Counter[str]()
    names, wishes = [], [spelling.strip("/") for spelling in spellings]
    # A first part counts in any case, since a name that is made up below may equal it.
    valid = list(filter(_is_name, wishes))
    outer = _find_outer(valid + [name.partition("/")[0] for name in valid])
    for spelling, name, is_own in zip(spellings, wishes, own, strict=True):
        above = set(outer.get(name, ()))
        if not is_own and (not _is_name(name) or name in taken or name in groups or above & taken):
            stem = _NOT_IN_NAMES.sub("_", spelling[: _MOST_NAME - 20]).replace("/", "_")
            name, above = stem, set()
            while not _is_name(name) or name in taken or name in groups:
                repeats[stem] += 1
                name = f"{stem}~{repeats[stem]}"
        taken.add(name)
        groups |= above
        names.append(name)
    return names


def _has_more_than_numbers(value: Any) -> bool:
    """As a table with named columns has, and an array of JAX or a buffer has not."""
    if isinstance(value, np.ndarray):
        return not isinstance(value, np.memmap)
    return hasattr(value, "__array__") and not hasattr(value, "__dlpack__")


def _remedy(value: Any) -> str:
    """Restoring these would need a class that the file names."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return "; save its fields, as from dataclasses.asdict"
    return "; save its name or its value" if isinstance(value, enum.Enum) else ""


class Packer:
    """With `inline`, arrays are values too and there are no objects. `pack` then stands in for the
    adapter "tenpy"."""

    def __init__(self, *, inline: bool = False, pack: Pack | None = None) -> None:
        self.objects: list[tuple[str, Stored]] = []
        self.notes: list[str] = []
        # For finding a simple update's gauges. The dicts go by their first key.
        self.of_quimb: list[tuple[Any, Stored]] = []
        self.maps_of_arrays: dict[Any, tuple[str, Mapping[Any, Any]]] = {}
        self.repeats_objects = False
        self.marks_arrays = True
        self._inline, self._pack, self._charge = inline, pack, CHARGE.get()
        self._keys: list[Any] = []
        self._open: set[int] = set()
        self._visits = 0
        # Each entry holds its value, so that no other gets the same id.
        self._seen: dict[int, tuple[str, Any, Node, Stored | None]] = {}
        self._small: dict[int, tuple[str, Any]] = {}

    def place(self) -> str:
        return "value" + "".join(f"[{key!r:.60}]" for key in self._keys)

    def _note(self, text: str) -> None:
        # Spelling a place is slow, and later notes are only counted.
        self.notes.append(self.place() + text if len(self.notes) < _MOST_PLACED_NOTES else text)

    def node(self, value: Any, path: str) -> Node:
        self._visits += 1
        leaf = pack_leaf(value)
        self._charge(_BRANCH if not leaf or leaf[1] else 0)
        if leaf:
            return Node(leaf[0], {INFO: leaf[1]} if leaf[1] else {})
        if id(value) in self._open:
            raise UnsavableError("it holds itself")
        if id(value) in self._seen:
            return self._second_name(path, *self._seen[id(value)])
        if len(self._open) >= MOST_DEPTH:
            raise LimitError(f"it is nested more than {MOST_DEPTH} deep")
        visits, count = self._visits, len(self.objects)
        self._open.add(id(value))
        node = self._content(value, path)
        self._open.remove(id(value))
        is_object = len(self.objects) > count and self.objects[-1][0] == (path or "/")
        name = node.types.get(INFO, {}).get("adapter")
        # Where there are no links, as in a key, a date or a fraction is written again too.
        is_live = name is not None and not (self._inline and name == STANDARD)
        # A small container is written again, so that it shows under both names.
        if is_object or self._visits - visits > SMALL or is_live:
            self._seen[id(value)] = path, value, node, self.objects[-1][1] if is_object else None
        elif (
            isinstance(value, dict | list)
            and self._small.setdefault(id(value), (path, value))[0] != path
        ):
            info = {**node.types.get(INFO, {}), "same_as": self._small[id(value)][0]}
            return node._replace(types={**node.types, INFO: info})
        return node

    def _second_name(
        self, path: str, first: str, _: Any, node: Node, stored: Stored | None
    ) -> Node:
        if self.repeats_objects and stored is not None:
            return self._object(stored, path, {**node.types.get(INFO, {}), "same_as": first})
        return Node(ABSENT, {INFO: {"link": first}}, True)

    def _content(self, value: Any, path: str) -> Node:
        kind = type(value)
        if kind is np.ndarray:
            return self._array(value, path)
        if kind is dict or kind is FrozenDict:
            if value and hasattr(next(iter(value.values())), "shape"):
                self.maps_of_arrays[next(iter(value))] = path, value
            return self._mapping(value, path, {})
        if kind in _SEQUENCES:
            return self._sequence(value, path, _SEQUENCES[kind])
        if kind is OrderedDict:
            return self._mapping(value, path, {"type": "ordered_dict"})
        if kind is range:
            bounds = {"start": value.start, "step": value.step, "stop": value.stop}
            return self._mapping(bounds, path, {"type": "range"})
        if kind is bytes or kind is bytearray:
            return self._array(np.frombuffer(value, np.uint8), path, {"type": kind.__name__})
        if isinstance(value, Stored):
            is_taken_for_other = came_from_tenpy(value) or value._is_bare()
            return self._object(value, path, {"type": "tnio"} if is_taken_for_other else {})
        if name := adapter_name(value):
            return self._adapted(value, path, name)
        if isinstance(value, np.ma.MaskedArray) and value is not np.ma.masked:
            parts = {"data": np.asarray(value.data), "mask": np.ma.getmaskarray(value)}
            fill = _leaves.pack_numbers(np.asarray(value.fill_value).item())
            if _leaves.is_number(value.dtype):
                return self._mapping(parts, path, {"type": "masked", "fill": fill})
        return self._lookalike(value, path)

    def _lookalike(self, value: Any, path: str) -> Node:
        for base, plain in (Mapping, dict), (list, list), (tuple, tuple):
            if isinstance(value, base) and not isinstance(value, BareDocument):
                self._note(f": a {type(value).__name__} comes back as a {plain.__name__}")
                return self._content(plain(value), path)
        if not isinstance(value, type) and value is not np.ma.masked and is_array(value):
            if _has_more_than_numbers(value):
                self._note(f": of a {type(value).__name__} only the array is kept")
            return self._array(as_array(value), path)
        if isinstance(value, Unread):
            raise value.error()
        raise UnsavableError(f"tnio cannot hold a {type(value).__name__}{_remedy(value)}")

    def _object(self, value: Stored, path: str, info: Info) -> Node:
        if self._inline:
            raise UnsavableError(f"tnio cannot hold a {type(value).__name__} here")
        self._charge(_OBJECT)
        self.objects.append((path or "/", value))
        return Node(ABSENT, _typed(info), True)

    def _adapted(self, value: Any, path: str, name: str) -> Node:
        pack = self._pack if self._pack and name == "tenpy" else adapter(name).pack
        content, details = pack(value)
        info: Info = {"adapter": name}
        if details is not None:
            try:
                info["details"] = json.loads(json.dumps(details))
            except TypeError as error:
                raise UnsavableError(f"the details from the adapter {name}: {error}") from None
        if isinstance(content, Stored):
            if name == "quimb":
                self.of_quimb.append((value, content))
            is_implied = info == {"adapter": "tenpy"} and came_from_tenpy(content)
            return self._object(content, path, {} if is_implied else info)
        if adapter_name(content):
            raise UnsavableError(f"the adapter {name} must put a live object into a dict or list")
        outer, count = (self.repeats_objects, self.marks_arrays), len(self.objects)
        self.repeats_objects, self.marks_arrays = False, True
        # The content has no path of its own to be linked to, since that is the adapter's object's.
        leaf = pack_leaf(content)
        node = Node(leaf[0], _typed(leaf[1])) if leaf else self._content(content, path)
        self.repeats_objects, self.marks_arrays = outer
        if isinstance(content, dict | list | tuple):
            info["objects"] = len(self.objects) - count
        return node._replace(types={**node.types, INFO: {**node.types.get(INFO, {}), **info}})

    def _array(self, array: Array, path: str, info: Info | None = None) -> Node:
        dtype = array.dtype
        if dtype.kind == "O":
            shape = list(array.shape)
            return self._items(array.ravel(), path, {"type": "object_array", "shape": shape})
        spelled: Info = {"type": "array", "dtype": _leaves.spell_dtype(dtype)}
        texts = _leaves.as_texts(array)
        if texts is not None or (self._inline and _leaves.is_number(dtype) and not info):
            self._visits += array.size
            self._charge(_MEMBER * array.size)
            spelled |= {} if array.size else {"shape": list(array.shape)}
            return Node(
                _leaves.pack_numbers(array.tolist()) if texts is None else texts, {INFO: spelled}
            )
        if _leaves.is_number(dtype) and dtype.isnative:
            info = info or ({"type": "array"} if path and self.marks_arrays else {})
        elif _leaves.is_number(dtype) or dtype.name == "bfloat16":
            info = spelled
        else:
            info = {**spelled, "raw": True}
            flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            array = flat.reshape(*array.shape, dtype.itemsize)
        return self._object(Tensor.from_dense(array), path, info)

    def _members(self, path: str, members: Iterable[tuple[Any, str, Any]]) -> dict[str, Node]:
        nodes = {}
        for key, name, item in members:
            self._keys.append(key)
            nodes[name] = self.node(item, f"{path}/{name}")
            self._keys.pop()
        return nodes

    @staticmethod
    def _group(nodes: Mapping[str, Node], info: Info) -> Node:
        values = {name: node.value for name, node in nodes.items() if node.value is not ABSENT}
        # Only a node shows where a name with slashes ends in an object's path.
        types = {name: node.types for name, node in nodes.items() if node.types or "/" in name}
        is_placed = any(node.is_placed for node in nodes.values())
        return Node(values if values or not is_placed else ABSENT, _typed(info, types), is_placed)

    def _items(self, items: Collection[Any], path: str, info: Info) -> Node:
        self._charge((_MEMBER + len(path)) * len(items))
        members = [(i, str(i), item) for i, item in enumerate(items)]
        nodes = self._members(path, members)
        if len(nodes) < len(members):
            # None takes the place of an item that was skipped.
            nodes = {name: nodes.get(name, Node(None, {})) for _, name, _ in members}
        # The attributes of a document are a map, whatever its root stands for.
        if not path or any(node.is_placed for node in nodes.values()):
            return self._group(nodes, {**info, "length": len(nodes)})
        types = {name: node.types for name, node in nodes.items() if node.types}
        values = [node.value for node in nodes.values()]
        return Node(values, _typed({} if info == {"type": "list"} else info, types))

    def _sequence(self, items: Any, path: str, kind: str) -> Node:
        kinds = set(map(type, items))
        if "set" in kind:
            # An order that is the same in every process gives the same bytes.
            return self._items(sorted(items, key=self._sort_key), path, {"type": kind})
        item = kinds.pop() if len(kinds) == 1 else object
        fits = item is int and min(items) >= -(2**63) and max(items) < 2**63
        if len(items) > SMALL and not self._inline:
            is_scalar = issubclass(item, np.generic) and _leaves.is_number(np.dtype(item))
            if is_scalar or fits or item in (bool, float, complex):
                info = {"type": kind, "of": "scalar" if is_scalar else item.__name__}
                return self._array(np.array(items, item), path, info)
        if (fits or item in (bool, float)) and path and kind == "list":
            self._visits += len(items)
            return Node(list(items), {})
        return self._items(items, path, {"type": kind})

    def _key(self, key: Any) -> list[Any]:
        """Its value, and its types if it has any."""
        if type(key) in (str, int) and (leaf := pack_leaf(key)) and not leaf[1]:
            return [key]
        inner = Packer(inline=True)
        inner._open = set(self._open)
        try:
            node = inner.node(key, "/key")
        except UnsavableError as error:
            raise UnsavableError(f"the key {key!r:.60}: {error}") from None
        if node.is_placed or inner._seen and adapter_name(key):
            raise UnsavableError(f"tnio cannot hold the key {key!r:.60}")
        for note in inner.notes:
            self._note(f", a key{note.removeprefix('value')}")
        return [node.value, node.types] if node.types else [node.value]

    def _sort_key(self, item: Any) -> str:
        return item if type(item) is str else json.dumps(self._key(item), sort_keys=True)

    def _mapping(self, mapping: Mapping[Any, Any], path: str, info: Info) -> Node:
        self._charge((_MEMBER + len(path)) * len(mapping))
        keys = list(mapping)
        packed = list(map(self._key, keys))
        # `str` refuses an integer of many digits.
        spellings = [
            _spell_key(key) if len(repr(own)) < 1000 else str(own[0])
            for key, own in zip(keys, packed, strict=True)
        ]
        names = _name_members(keys, spellings)
        if others := {name: own for name, own in zip(names, packed, strict=True) if own != [name]}:
            info = {**info, "keys": others}
        if names != sorted(names):
            info = {**info, "order": names}
        return self._group(
            self._members(path, zip(keys, names, mapping.values(), strict=True)), info
        )


def _is_object(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        is_number = _leaves.is_number(value.dtype) or value.dtype.name == "bfloat16"
        return is_number and not isinstance(value, np.ma.MaskedArray)
    if isinstance(value, np.generic | bytes | bytearray | type):
        return False
    return isinstance(value, Stored) or bool(adapter_name(value)) or is_array(value)


def _find_leaves(tree: Any) -> list[Any] | None:
    """Those of a dict of nothing but objects and further such dicts, as a Document takes it."""
    pending, leaves, seen, repeats = [tree], [], set[int](), 0
    while pending:
        value = pending.pop()
        # TeNPy's Config is a mapping that notices which of its values are read.
        if not isinstance(value, Mapping) or adapter_name(value):
            if not _is_object(value):
                return None
            leaves.append(value)
            continue
        repeats += id(value) in seen
        if repeats > SMALL or not value or any(type(key) is not str for key in value):
            return None
        seen.add(id(value))
        pending += value.values()
    return leaves


class Packed(NamedTuple):
    objects: list[tuple[str, Stored]]
    attributes: dict[str, Any]
    types: dict[str, Any]
    notes: list[str]


def pack_tree(tree: Any, packer: Packer | None = None) -> Packed:
    # Like any lone array, it is an object that `load` can give.
    if isinstance(tree, np.generic) and _is_object(np.asarray(tree)):
        info = {"type": "scalar", "dtype": _leaves.spell_dtype(tree.dtype)}
        return Packed([("/", Tensor.from_dense(tree))], {}, {INFO: info}, [])
    packer, leaves = packer or Packer(), _find_leaves(tree)
    packer.repeats_objects = leaves is not None
    packer.marks_arrays = leaves is None or any(type(leaf) is not np.ndarray for leaf in leaves)
    try:
        value, types, _ = packer.node(tree, "")
    except Error as error:
        kind = UnsavableError if isinstance(error, UnsupportedError) else type(error)
        raise kind(f"{packer.place()}: {error}") from error.__cause__
    for network, stored in packer.of_quimb:
        adapter("quimb").mark_gauges(network, stored, packer.maps_of_arrays)
    info = types.get(INFO, {})
    if value is not ABSENT and (not isinstance(value, dict) or pack_leaf(tree)):
        value, types = (
            {"value": value},
            _typed({"type": "single"}, {"value": types} if types else {}),
        )
    elif (value is not ABSENT or leaves is None) and "type" not in info:
        types = {**types, INFO: {**info, "type": "dict"}}
    objects = sorted(packer.objects, key=lambda entry: entry[0].split("/"))
    return Packed(objects, {} if value is ABSENT else value, types, packer.notes)
