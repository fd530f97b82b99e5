"""Saving, loading and converting. Keywords are the options of docs/options.md and of the format."""

import os
from collections.abc import Mapping
from typing import Any

from tnio._c import StrPath, c, c_path
from tnio._chain import Chain
from tnio._context import Options, context
from tnio._document import Document, as_document, unwrap
from tnio._errors import FormatError
from tnio._tensor import Tensor
from tnio.adapters import adapter


def save(path: StrPath, value: Any, *, format: str | None = None, **options: Any) -> None:
    """Save a Document, a dict of objects, or one object of any kind that `adopt` takes.

    The save is atomic and durable. Without `format`, the suffix or the configuration decides.
    One that would destroy other data in the file raises LossyError, unless `overwrite=True`.
    """
    as_document(value)._save(path, format=format, **options)


def open(path: StrPath, **options: Any) -> Document:
    """Read the structure alone. Numbers are read and verified when they are asked for.

    The file stays open as long as the document or anything from it lives.
    """
    with Options(options) as settings:
        return Document._taking(c.open(context(), c_path(path), settings))


def load(path: StrPath, *, object: str | None = None, **options: Any) -> Tensor | Chain | Document:
    """Read everything into memory, verified.

    Gives the object that was saved without a name, or that `object` names; else the Document.
    """
    document = Document._load(path, object=object, **options)
    return unwrap(document) if object is None else document._only()


def convert(
    source: StrPath,
    target: StrPath,
    *,
    format: str | None = None,
    object: str | None = None,
    strict: bool | None = None,
    isolate: bool | None = None,
    input_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """As `tnio convert`: in the memory of a few tensors, and with any gauge carried along."""
    both = {"strict": strict, "isolate": isolate}
    reading = {"any_gauge": True, "object": object, **both, **(input_options or {})}
    save(target, open(source, **reading), format=format, **both, **options)


def verify(path: StrPath, **options: Any) -> None:
    """Check every checksum of a file, a run or a part of a run, and raise the first fault."""
    if os.path.isdir(path):
        try:
            with Options({}) as settings:
                c.value_free(c.audit(context(), c_path(path), None, settings))
            return
        except FormatError:
            pass
    with Options({}) as settings:
        c.document_verify(open(path, **{"any_gauge": True, **options}), settings)


def to_tenpy(value: Any, **options: Any) -> Any:
    """TeNPy's Array, MPS or MPO for one object. The options are those of the format `tenpy`."""
    return adapter("tenpy").export(as_document(value)._only(), options)


def to_tenet(value: Any, **options: Any) -> Any:
    """tenet's SymmetricTensor or MPS for one object, with the options of the format `tenet`."""
    return adapter("tenet").export(as_document(value)._only(), options)


def to_quimb(value: Any) -> Any:
    """quimb's dense Tensor, MatrixProductState or MatrixProductOperator for one object."""
    return adapter("quimb").export(as_document(value)._only())
