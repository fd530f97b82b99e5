"""Puts a tree of results together again from a document (docs/formats/trees.md)."""

import functools
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tnio import _leaves, _values
from tnio._arrays import Array
from tnio._c import c
from tnio._chain import Chain
from tnio._errors import Error, LimitError, NotFoundError
from tnio._holder import BareDocument
from tnio._leaves import INFO, Info
from tnio._network import Network, Stored
from tnio._packing import ABSENT
from tnio._tensor import Tensor
from tnio.adapters import adapter, came_from_tenpy, is_installed

_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_CONTAINERS = {*_SEQUENCES, "dict", "ordered_dict", "pairs", "range", "masked", "object_array"}
# What a value raises when it is not of its recorded type, which a file may make anything.
_MISFITS = (
    ArithmeticError,
    AttributeError,
    ImportError,
    LookupError,
    SyntaxError,
    TypeError,
    ValueError,
    np.ma.MaskError,
)

Unpack = Callable[[Any, Any], Any]
_NOTHING: dict[str, Any] = {}


def _as_map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _is_only_julias(info: Info) -> bool:
    """Whether Julia would get another kind of value, or of key, once Python has saved it again."""
    mark = info.get("julia")
    is_container = isinstance(mark, list) and mark[:1] in (["Array"], ["Dict"], ["Set"])
    if mark is not None and not is_container and mark not in (["ITensor"], ["MPS"], ["MPO"]):
        return True
    typed_keys = (key for key in _as_map(info.get("keys")).values() if isinstance(key, list))
    return any(
        "julia" in _as_map(_as_map(node).get(INFO)) for key in typed_keys for node in key[1:]
    )


class Branch:
    """A place in the tree. `objects` has the path and index of each object at or below it."""

    result: Any = ABSENT
    is_begun = False
    named: dict[str, "Branch"] | None = None

    def __init__(
        self, name: str, value: Any, types: Any, objects: Sequence[tuple[str, int]], above: Any = ()
    ) -> None:
        # Members share what is above them, since a path may be far longer than its member.
        self._names = above, name
        self.value, self.objects = value, objects
        self.types = types if isinstance(types, dict) else _NOTHING
        self.info: Info = _as_map(self.types[INFO]) if INFO in self.types else _NOTHING

    @property
    def path(self) -> str:
        names, rest = [], self._names
        while rest:
            rest, name = rest
            names.append(name)
        return "/".join(reversed(names))

    @property
    def index(self) -> int | None:
        """Of the object that it is."""
        is_object = self.objects and self.objects[0][0] == self.path
        return self.objects[0][1] if is_object else None

    def split(self, rest: str, names: Any) -> str:
        """The name that `rest` starts with, which may hold slashes."""
        starts = itertools.accumulate(rest.split("/"), lambda a, b: f"{a}/{b}")
        return next((name for name in starts if name in names), rest.partition("/")[0])

    @functools.cached_property
    def members(self) -> dict[str, "Branch"]:
        is_list = isinstance(self.value, list) and not self.objects
        values = {str(i): x for i, x in enumerate(self.value)} if is_list else _as_map(self.value)
        below: dict[str, list[tuple[str, int]]] = {}
        start = len(self.path) + 1 if self.objects else 0
        for entry in self.objects if self.index is None else ():
            below.setdefault(self.split(entry[0][start:], self.types), []).append(entry)
        names = {*values, *below, *(self.types.keys() - {INFO})}
        return {
            name: Branch(
                name,
                values.get(name, ABSENT),
                self.types.get(name) if name != INFO else None,
                below.get(name, ()),
                self._names,
            )
            for name in sorted(names)
        }


def _move_links(types: Any, prefix: str) -> None:
    for name, member in _as_map(types).items():
        if name != INFO:
            _move_links(member, prefix)
        for key in ("link", "same_as") if name == INFO else ():
            if key in _as_map(member):
                member[key] = f"{prefix}{member[key]}"


def _nest_documents(attributes: dict[str, Any], types: dict[str, Any]) -> None:
    """An HDF5 file of several documents has each one's attributes and types under its path."""
    for tree in attributes, types:
        for path in [key for key in tree if key.startswith("/") and isinstance(tree[key], dict)]:
            *groups, name = path[1:].split("/")
            parent = tree
            for group in groups:
                parent = parent.setdefault(group, {}) if isinstance(parent, dict) else parent
            if name and isinstance(parent, dict) and name not in parent:
                parent[name] = tree.pop(path)
                _move_links(parent[name] if tree is types else None, path)


class Unpacker:
    """Reads only the objects of the branches that it is asked for. `unpack` stands in for the
    adapter "tenpy"."""

    def __init__(
        self, root: Branch, document: BareDocument | None = None, unpack: Unpack | None = None
    ) -> None:
        self.root, self._document, self._unpack = root, document, unpack
        self.notes: list[str] = []
        self.losses: list[str] = []
        """What a save of the result would not bring back, though it is worth no note."""

    @classmethod
    def of(cls, document: BareDocument) -> "Unpacker":
        attributes = _as_map(_values.read(c.document_attributes(document)))
        types = _as_map(_values.read(c.document_types(document)))
        if "type" not in _as_map(types.get(INFO)):
            _nest_documents(attributes, types)
        count = c.document_num_objects(document)
        objects = [(c.document_path(document, i).rstrip("/"), i) for i in range(count)]
        return cls(
            Branch("", ABSENT if objects and not attributes else attributes, types, objects),
            document,
        )

    def states(self) -> list[str]:
        """The paths of those that are held as their parts, and so are no chains."""
        found, pending = [], [("", self.root.types)]
        while pending:
            path, node = pending.pop()
            if _as_map(_as_map(node.get(INFO)).get("details")).get("state"):
                found.append(path or "/")
            else:
                pending += [(f"{path}/{k}", _as_map(x)) for k, x in node.items() if k != INFO]
        return sorted(found)

    def _note(self, branch: Branch, text: str) -> None:
        self.notes.append(f"{repr(branch.path or '/')[1:-1]:.200}: {text}")

    def _named(self, branch: Branch) -> dict[str, Branch]:
        """Its members, and those of TeNPy's two lists of keys and values by their keys too."""
        members = branch.members
        if branch.info.get("type") != "pairs" or members.keys() != {"keys", "values"}:
            return members
        keys, values = self.build(members["keys"]), members["values"].members
        spelled = [",".join(map(str, key)) if type(key) is tuple else str(key) for key in keys]
        return {
            name: values[str(i)] for i, name in enumerate(spelled) if str(i) in values
        } | members

    def find(self, path: str, links_left: int = 100) -> Branch:
        branch, rest = self.root, path.strip("/")
        while rest:
            target = branch.info.get("link")
            if isinstance(target, str) and links_left > 0:
                return self.find(f"{target}/{rest}", links_left - 1)
            members = branch.named = branch.named or self._named(branch)
            name = branch.split(rest, members)
            if name not in members:
                listed = ", ".join([*itertools.islice(members, 20), *["..."] * (len(members) > 20)])
                held = f"holds {listed}" if members else "has no members"
                raise NotFoundError(f"there is no {path!r}; {branch.path or '/'} {held}")
            branch, rest = members[name], rest[len(name) + 1 :]
        return branch

    def restore(self, branch: Branch) -> Any:
        try:
            result = self.build(branch)
        except RecursionError:
            raise LimitError("it is nested too deeply for Python") from None
        if result is ABSENT:
            raise NotFoundError(f"{branch.path} was left out of the file")
        return result

    def build(self, branch: Branch) -> Any:
        """ABSENT if only its type is left, as after a conversion of one object."""
        if not branch.types and not branch.objects and not isinstance(branch.value, dict):
            return branch.value
        if not branch.is_begun:
            branch.is_begun = True
            if not self.losses and _is_only_julias(branch.info):
                self.losses.append(f"the type that {branch.path or '/'} has in Julia")
            branch.result = self._follow(branch)
        return branch.result

    def _follow(self, branch: Branch) -> Any:
        is_empty = branch.value is ABSENT and not branch.objects
        target = branch.info.get("link" if is_empty and "link" in branch.info else "same_as")
        try:
            first = self.find(target) if isinstance(target, str) else None
        except NotFoundError:
            first = None
        # One of the two copies may have been edited.
        result = (
            self.build(first) if first and (is_empty or first.value == branch.value) else ABSENT
        )
        if result is not ABSENT:
            return result
        content = self._content(branch)
        name = branch.info.get("adapter")
        if name is None and "type" not in branch.info and isinstance(content, Stored):
            from_tenet = c.document_format(self._document) == "tenet"
            name = "tenpy" if came_from_tenpy(content) else "tenet" if from_tenet else None
        # An imposed symmetry that TeNPy lacks would be undone, and lost with the next save.
        if name == "tenpy" and isinstance(content, Chain | Tensor):
            is_held = content.symmetry.is_abelian and not c.symmetry_is_fermionic(content.symmetry)
            name = name if is_held else None
        return content if name is None or content is ABSENT else self._adapt(branch, name, content)

    def _adapt(self, branch: Branch, name: Any, content: Any) -> Any:
        details = branch.info.get("details")
        if branch.info.get("objects", len(branch.objects)) != len(branch.objects):
            cause = "some of its parts were left out of the file"
        elif name == "tenpy" and self._unpack:
            return self._unpack(content, details)
        elif not isinstance(name, str) or not is_installed(name):
            cause = f"the adapter {name!r:.60} is not installed"
        else:
            try:
                return adapter(name).unpack(content, details)
            except (ImportError, LookupError) as error:
                cause = f"the adapter {name!r} failed ({error})"
            except Error as error:
                raise type(error)(f"{branch.path or '/'}: {error}") from error.__cause__
        self._note(branch, f"it is given as a {type(content).__name__}, since {cause}")
        return content

    def _content(self, branch: Branch) -> Any:
        kind = branch.info.get("type")
        stored: Any
        convert: Callable[[Any, Info], Any]
        if branch.index is not None:
            if branch.value is not ABSENT:
                self._note(branch, "attributes under the name of this object are left out")
            stored, convert = self._object(branch, branch.index), _convert_array
            kind = kind if isinstance(stored, np.ndarray) else None
        elif kind == "single" and branch.members.keys() == {"value"}:
            return self.build(branch.members["value"])
        elif branch.objects or branch.value is ABSENT or kind is None or str(kind) in _CONTAINERS:
            stored, convert = self._members(branch), self._convert_container
            kind = kind or "dict"
            if stored is branch.value and not isinstance(stored, dict | list):
                return stored
        else:
            stored, convert = branch.value, _leaves.unpack_leaf
        try:
            result = stored if kind is None else convert(stored, branch.info)
            if "fill" in branch.info and kind == "array":
                return np.ma.masked_equal(result, _leaves.unpack_numbers(branch.info["fill"]))
            return result
        except _MISFITS as error:
            self._note(
                branch, f"it is given as it is stored, not as a {kind!s:.60} ({error!s:.100})"
            )
            return stored

    def _members(self, branch: Branch) -> Any:
        if (
            not branch.objects
            and not isinstance(branch.value, dict | list)
            and branch.value is not ABSENT
        ):
            return branch.value
        if branch.objects and branch.value is not ABSENT and not isinstance(branch.value, dict):
            self._note(branch, "an attribute under the name of this group of objects is left out")
        built = {name: self.build(member) for name, member in branch.members.items()}
        if isinstance(branch.value, list) and not branch.objects:
            return [built[str(i)] for i in range(len(branch.value))]
        present = {name: item for name, item in built.items() if item is not ABSENT}
        is_empty_list = branch.info.get("length") == 0
        return present if present or is_empty_list or branch.value is not ABSENT else ABSENT

    def _pairs(self, members: dict[str, Any], info: Info) -> Iterator[tuple[Any, Any]]:
        keys = info.get("keys", {})
        for name in dict.fromkeys([*info.get("order", ()), *members]):
            if name in members and name in keys:
                value, types = [*keys[name], None][:2]
                yield Unpacker(key := Branch("", value, types, [])).build(key), members[name]
            elif name in members:
                yield name, members[name]

    def _convert_container(self, stored: Any, info: Info) -> Any:
        kind = info.get("type", "list" if isinstance(stored, list) else "dict")
        if kind in ("dict", "ordered_dict"):
            if not isinstance(stored, dict):
                raise TypeError("it is no map")
            mapping = (dict if kind == "dict" else OrderedDict)(self._pairs(stored, info))
            # Julia tells more keys apart, such as :a and "a".
            if len(mapping) < len(stored):
                raise ValueError("its keys are not distinct")
            return mapping
        if kind == "pairs":
            if not all(isinstance(part, list) for part in stored.values()) or len(stored) != 2:
                raise ValueError("its keys or values are incomplete")
            return dict(zip(stored["keys"], stored["values"], strict=True))
        if kind == "range":
            return range(stored["start"], stored["stop"], stored["step"])
        if kind == "masked":
            fill = _leaves.unpack_numbers(info["fill"])
            # NumPy's default does not fit its small integers.
            is_default = fill == np.ma.default_fill_value(stored["data"])
            return np.ma.MaskedArray(
                stored["data"], stored["mask"], fill_value=None if is_default else fill
            )
        if isinstance(stored, dict):
            if len(stored) != info["length"]:
                raise ValueError("it has not all its items")
            stored = [stored[str(i)] for i in range(len(stored))]
        if kind == "object_array":
            return np.fromiter(stored, object, len(stored)).reshape(info["shape"])
        return _SEQUENCES[kind](stored)

    def load(self, index: int) -> Stored:
        """Into memory of its own, so that keeping it does not keep the others."""
        assert self._document is not None
        alone = self._document._select(index)
        alone._load_numbers()
        if c.document_network_at(alone, 0):
            return alone._get(Network)
        return alone._get(Tensor) if c.document_tensor_at(alone, 0) else alone._get(Chain)

    def _object(self, branch: Branch, index: int) -> Stored | Array:
        pointer = c.document_tensor_at(self._document, index)
        kind = branch.info.get("type")
        if not pointer or kind == "tnio" or (kind is None and "adapter" in branch.info):
            return self.load(index)
        tensor = Tensor._sharing(pointer)
        if c.document_is_array(self._document, index):
            return tensor._assemble()
        is_array = tensor._is_bare() and (kind is not None or tensor.dtype.kind != "V")
        return tensor._assemble() if is_array else self.load(index)


def _convert_array(array: Array, info: Info) -> Any:
    kind = info["type"]
    if kind in ("bytes", "bytearray"):
        return bytes(array.data) if kind == "bytes" else bytearray(array.data)
    if kind == "scalar":
        return array.view(_leaves.parse_dtype(info["dtype"]))[()]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](array if info["of"] == "scalar" else array.tolist())
    if info.get("raw"):
        return _leaves.from_bytes(array, info, array.shape[:-1])
    if "dtype" not in info:
        return array
    dtype = _leaves.parse_dtype(info["dtype"])
    return array.view(dtype) if array.dtype.kind == "V" else array.astype(dtype, casting="equiv")
