"""Documents: tensors, chains and networks by path."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tnio import _values
from tnio._arrays import count
from tnio._c import Handle, c
from tnio._chain import Chain
from tnio._context import Options, context, report, write_json
from tnio._errors import MismatchError, NotFoundError, UnsupportedError
from tnio._holder import BareDocument
from tnio._network import Network, Stored
from tnio._object import Object, _only
from tnio._packing import Packed, pack_tree
from tnio._tensor import Tensor
from tnio.adapters import adopt


class _Input(Handle):
    _type = "input"


def _flatten(objects: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in objects.items():
        if not isinstance(name, str):
            raise TypeError(f"an object's path is a str, unlike {name!r}")
        path = f"{prefix}/{name.removeprefix('/')}"
        if isinstance(value, Mapping) and not isinstance(value, Document):
            yield from _flatten(value, path)
        else:
            yield path, value


class Document(BareDocument, Mapping[str, Stored]):
    """Objects by path, such as "psi" or "/run/psi". They are anything that `adopt` takes, and a
    dict among them is a level of the path. Plain data goes into `attributes`."""

    def __init__(
        self, objects: Mapping[str, Any], attributes: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__([(path, adopt(value)) for path, value in _flatten(objects, "")])
        _values.write_attributes(c.document_attributes(self), attributes)
        if isinstance(objects, Document):
            c.value_set_copy(c.document_types(self), c.document_types(objects))

    @property
    def format(self) -> str | None:
        """The one that it was opened from."""
        name: str | None = c.document_format(self)
        return name

    def tensor(self, path: str | None = None) -> Tensor:
        """Without `path`, the only one, not counting plain arrays beside it."""
        return self._get(Tensor, path)

    def chain(self, path: str | None = None) -> Chain:
        """Without `path`, the only MPS, or else the only chain if there is no network."""
        return self._get(Chain, path)

    def network(self, path: str | None = None) -> Network:
        """Without `path`, the only one, if there is no MPS beside it."""
        return self._get(Network, path)

    def _only(self, path: str | None = None) -> Stored:
        for getter in self.tensor, self.chain, self.network:
            with contextlib.suppress(MismatchError):
                return getter(path)
        raise UnsupportedError(f"{path or 'the object'} is of a kind that has no Python class")

    def __getitem__(self, path: str) -> Stored:
        if not isinstance(path, str):
            raise NotFoundError(f"an object's path is a str, unlike {path!r}")
        return self._only(path)

    def __len__(self) -> int:
        return int(c.document_num_objects(self))

    def __iter__(self) -> Iterator[str]:
        return (c.document_path(self, index) for index in range(len(self)))

    def __reduce__(self) -> Any:
        return _decode, (self._encode("cbor").tobytes(),)

    def __repr__(self) -> str:
        paths = list(self)
        lines = [
            f"<Document{f' in {self.format}' if self.format else ''}, {count(len(paths), 'object')}"
        ]
        lines += [f"{path}: {self[path]!r}" for path in paths[:20]] + ["..."] * (len(paths) > 20)
        lines += [f"attributes: {', '.join(self.attributes)}"] * bool(self.attributes)
        return "\n  ".join(lines) + ">"


def _reduce(self: Object) -> Any:
    return _only, (Document({"/": self}),)


# An object is pickled inside a Document. Unlike copyreg.pickle, this covers subclasses too.
Object.__reduce__ = _reduce  # type: ignore[method-assign, assignment]


def _decode(data: bytes) -> Document:
    """Pickles call this by its name and module."""
    return decode(data, lambda _: None)


def decode(data: bytes, check: Callable[[Document], None]) -> Document:
    """`check` sees it before its numbers are read."""
    source = _Input._taking(c.input_from_memory(data, len(data), "a pickle"))
    with Options({"any_gauge": True, "format": "cbor"}) as options:
        document = Document._taking(c.open_from(context(), source, options))
        check(document)
    document._load_numbers()
    return document


def as_document(value: Any, *, strict: Any = None) -> Document:
    """Of anything that `save` takes."""
    if isinstance(value, Document):
        return value
    if isinstance(value, dict) and list(value) == ["/"] and isinstance(value["/"], Object):
        return Document(value)
    packed = pack_tree(value)
    report(packed.notes, strict)
    return from_packed(packed)


def from_packed(packed: Packed) -> Document:
    document = Document.__new__(Document)
    BareDocument.__init__(document, list(packed.objects))
    if packed.attributes or packed.types:
        write_json(c.document_attributes(document), packed.attributes)
        write_json(c.document_types(document), packed.types)
    return document


def unwrap(document: Document) -> Stored | Document:
    """What `load` gives for it."""
    return document["/"] if c.document_path(document, 0) == "/" else document
