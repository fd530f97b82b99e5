"""Documents: tensors and chains by path."""

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from tnio import _values
from tnio._arrays import bytes_at, count
from tnio._c import Handle, c
from tnio._chain import Chain
from tnio._context import Options, context
from tnio._errors import MismatchError, NotFoundError
from tnio._tensor import Tensor

T = TypeVar("T", Tensor, Chain)


class _Input(Handle):
    _type = "input"


class _Output(Handle):
    _type = "output"


def _flatten(objects: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in objects.items():
        if not isinstance(name, str):
            raise TypeError(f"an object's path is a str, unlike {name!r}")
        path = f"{prefix}/{name.removeprefix('/')}"
        if isinstance(value, Mapping) and not isinstance(value, Document):
            yield from _flatten(value, path)
        else:
            yield path, value


class Document(Handle, Mapping[str, Tensor | Chain]):
    """Objects by path, such as "psi" or "/run/psi". They are anything that `adopt` takes, and a
    dict among them is a level of the path. Plain data goes into `attributes`."""

    _type = "document"
    _is_loaded = False
    _given: Mapping[int | None, Tensor | Chain] = {}

    def __init__(
        self, objects: Mapping[str, Any], attributes: Mapping[str, Any] | None = None
    ) -> None:
        from tnio.adapters import adopt

        adopted = [(path, adopt(value)) for path, value in _flatten(objects, "")]
        self._given = {value._as_parameter_.value: value for _, value in adopted}
        self._own(c.document_new(context()), self._given)
        for path, value in adopted:
            getattr(c, f"document_add_{value._type}")(self, path, value)
        _values.write_attributes(c.document_attributes(self), attributes)

    @property
    def attributes(self) -> Mapping[str, Any]:
        return _values.attributes_of(c.document_attributes(self))

    @property
    def format(self) -> str | None:
        """The one that it was opened from."""
        name: str | None = c.document_format(self)
        return name

    def _part(self, kind: type[T], pointer: int) -> T:
        given = self._given.get(pointer)
        if isinstance(given, kind):
            return given
        part = kind._sharing(pointer, self._lender)
        part._is_loaded = self._is_loaded
        return part

    def tensor(self, path: str | None = None) -> Tensor:
        """Without `path`, the only object."""
        return self._part(Tensor, c.document_tensor(self, path))

    def chain(self, path: str | None = None) -> Chain:
        """Without `path`, the only object."""
        return self._part(Chain, c.document_chain(self, path))

    def _only(self, path: str | None = None) -> Tensor | Chain:
        try:
            return self.tensor(path)
        except MismatchError:
            return self.chain(path)

    def __getitem__(self, path: str) -> Tensor | Chain:
        if not isinstance(path, str):
            raise NotFoundError(f"an object's path is a str, unlike {path!r}")
        return self._only(path)

    def __len__(self) -> int:
        return int(c.document_num_objects(self))

    def __iter__(self) -> Iterator[str]:
        return (c.document_path(self, index) for index in range(len(self)))

    def _fit(self, **settings: Any) -> "Document":
        with Options(settings) as options:
            return Document._taking(c.document_fit(self, None, options), self)

    def _encode(self, format: str, **settings: Any) -> Any:
        output = _Output._taking(c.output_to_memory())
        with Options({**settings, "format": format}) as options:
            c.save_to(self, output, options)
        size = ctypes.c_int64()
        return bytes_at(c.output_data(output, ctypes.byref(size)), size.value, False, output)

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


def _decode(data: bytes) -> Document:
    source = _Input._taking(c.input_from_memory(data, len(data), "a pickle"))
    with Options({"any_gauge": True}) as options:
        document = Document._taking(c.open_from(context(), source, options))
        c.document_load(document, options)
    document._is_loaded = True
    return document


def as_document(value: Any) -> Document:
    if isinstance(value, Document):
        return value
    return Document(value if isinstance(value, Mapping) else {"/": value})


def unwrap(document: Document) -> Tensor | Chain | Document:
    """The inverse of `as_document`."""
    return document["/"] if c.document_path(document, 0) == "/" else document
