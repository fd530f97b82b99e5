"""Saving, loading and converting. Keywords are options (docs/reference/options.md)."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tnio import _pickles
from tnio._c import StrPath, c, c_path
from tnio._context import Options, context, report, warn
from tnio._document import Document, as_document, unwrap
from tnio._errors import ArgumentError, Error, FormatError, OptionError, PluginError
from tnio._network import Network, Stored
from tnio._symmetry import Symmetry, unchecked_symmetry
from tnio._unpacking import Unpacker
from tnio.adapters import adapter

_FOR_OPENING = re.compile(
    r"gauges|gauge\..*|any_gauge|expect_(scalar|storage|symmetry)|skip_(damaged|newer)"
)


def _imposes_gauges(symmetry: Any) -> bool:
    """The option may also be "none", or a format's own, beside which a save refuses gauges."""
    with contextlib.suppress(ArgumentError, PluginError):
        group = unchecked_symmetry(symmetry) if isinstance(symmetry, str) else symmetry
        if isinstance(group, Symmetry):
            return not group.is_abelian or bool(c.symmetry_is_fermionic(group)) or any(group.gauges)
    return False


def take_reading(options: dict[str, Any], *, has_path: bool = True) -> dict[str, Any]:
    """Removes the options that are for opening from those of a call that also does more. Gauges
    also stay if they are for a `symmetry` that it imposes. Without a path, the rest is refused."""
    names = ("as", "as_", "axes", "boundary", "weights") * ("as" in options or "as_" in options)
    found = [key for key in options if key in names or _FOR_OPENING.fullmatch(key)]
    taken = {key: options.pop(key) for key in found}
    if _imposes_gauges(options.get("symmetry")):
        options |= {key: value for key, value in taken.items() if key.startswith("gauge")}
    unused = [key for key, value in taken.items() if value is not None and key not in options]
    inputs = dict(options.pop("input_options", None) or {})
    if not has_path and (unused or inputs):
        name = min(unused, default="input_options")
        raise OptionError(f"the option {name} is for opening a file, and no argument is a path")
    return taken | inputs


def save(path: StrPath, value: Any, *, format: str | None = None, **options: Any) -> None:
    """Save any nesting of dicts, lists and tuples with states, arrays and plain values, which
    `restore` gives back; or one such thing, or a Document.

    The save is atomic and durable. Without `format`, the suffix or the configuration decides.
    One that would destroy other data in the file raises LossyError, unless `overwrite=True`.
    """
    _pickles.guard(path, options)
    as_document(value, strict=options.get("strict"))._save(path, format=format, **options)


@contextlib.contextmanager
def _unpacking(
    path: StrPath, object: str | None, options: dict[str, Any]
) -> Iterator[tuple[Document, Unpacker]]:
    if not isinstance(object, str | None):
        raise TypeError(f"object is a path such as 'results/psi', unlike {object!r}")
    document = open(path, branch=object or "/", **options)
    unpacker, place = Unpacker.of(document), f"{os.fspath(path)}: "
    try:
        yield document, unpacker
    except Error as error:
        if str(error).startswith(os.fspath(path)):
            raise
        raise type(error)(place + str(error)) from error.__cause__
    if losses := unpacker.notes + unpacker.losses:
        c.document_record_loss(document, losses[0])
    report(unpacker.notes, options.get("strict"), place)


def restore(path: StrPath, *, object: str | None = None, **options: Any) -> Any:
    """What `save` was given, verified. `object`, such as "results/psi", reads only that branch.

    It also takes a run, a checkpoint, and the results files of TeNPy, ITensor and YASTN.
    """
    with _unpacking(path, object, options) as (_, unpacker):
        return unpacker.restore(unpacker.find(object or ""))


def open(path: StrPath, **options: Any) -> Document:
    """Read the structure alone. Numbers are read and verified when they are asked for.

    The file stays open as long as the document or anything from it lives. A pickle is read whole.
    """
    return _pickles.open_any(path, options)


def load(path: StrPath, *, object: str | None = None, **options: Any) -> Stored | Document:
    """Read everything into memory, verified.

    Gives the object that was saved without a name, or that `object` names; else the Document.
    """
    document = open(path, object=object, **{"will_load": True, **options})
    document._load_numbers()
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
    both = {"strict": strict, "isolate": isolate, "threads": options.pop("threads", None)}
    reading = {"any_gauge": True, "object": object, **both, **take_reading(options)}
    reading |= input_options or {}
    save(target, open(source, **reading), format=format, **both, **options)


def verify(path: StrPath, **options: Any) -> None:
    """Check every checksum of a file, a run or a part of a run, and raise the first fault."""
    if os.path.isdir(path):
        try:
            with Options({"threads": options.get("threads")}) as settings:
                c.value_free(c.audit(context(), c_path(path), None, settings))
            return
        except FormatError:
            pass
    document = open(path, **{"any_gauge": True, "skip_damaged": False, **options})
    with Options({}) as settings:
        c.document_verify(document, settings)


def _noted(library: str, state: Stored) -> Stored:
    """The way to quimb needs no conversion in C, which gives this note for the other libraries."""
    if library == "quimb" and (name := state.attributes.get("weights_apart")):
        warn(
            "the state is taken without the bond gauges that were saved beside it as "
            f"{name!r:.200}; restore gives both"
        )
    return state


def _export(library: str, value: Any, object: str | None, options: dict[str, Any]) -> Any:
    if not isinstance(value, str | os.PathLike):
        take_reading(options, has_path=False)
        return adapter(library).export(_noted(library, as_document(value)._only(object)), options)
    exporter, given = adapter(library), dict(options)
    reading = {key: options.get(key) for key in ("strict", "isolate", "threads")}
    reading |= take_reading(options)
    # Until the file is open, its state has no known path. So no part counts as read, and a save of
    # the state alone over the file is refused.
    with _unpacking(value, object or "/the state", reading) as (document, unpacker):
        states = unpacker.states()
        has_chain = any(not c.document_tensor_at(document, i) for i in range(len(document)))
        if object is not None or len(states) != 1 or has_chain:
            object = object or c.document_path(document, document._find(None))
            branch = unpacker.find(object)
            # The library's own object comes back with all that it had.
            if branch.info.get("adapter") == library and options.keys() <= reading.keys():
                if library == "quimb" and branch.index is not None:
                    _noted(library, document._select(branch.index)._only())
                return unpacker.restore(branch)
            index = document._find(object) if branch.index is None else branch.index
            return exporter.export(_noted(library, unpacker.load(index)), options)
    return _export(library, value, states[0], given)


def to_tenpy(value: Any, *, object: str | None = None, **options: Any) -> Any:
    """TeNPy's Array, MPS or MPO for an object, or for the state in a Document or at a path. The
    options are those of the format `tenpy`, and `input_options` those for opening a path."""
    return _export("tenpy", value, object, options)


def to_tenet(value: Any, *, object: str | None = None, **options: Any) -> Any:
    """As `to_tenpy`: tenet's SymmetricTensor or MPS, with the options of the format `tenet`."""
    return _export("tenet", value, object, options)


def from_quimb(
    network: Any,
    *,
    outputs: Sequence[Any] | None = None,
    weights: Mapping[Any, Any] | None = None,
) -> Network:
    """Any network of quimb's, with what it does not store: the indices that are its `outputs`, and
    the `weights` on its bonds, which a simple update calls gauges."""
    packed: Network = adapter("quimb").pack_network(network, outputs, weights)
    return packed


def to_quimb(value: Any, *, object: str | None = None, **options: Any) -> Any:
    """As `to_tenpy`: quimb's Tensor, MatrixProductState, MatrixProductOperator or network."""
    others = dict(options)
    take_reading(others)
    others.pop("member", None)
    if others:
        raise TypeError(
            f"to_quimb takes only member and options for opening, unlike {min(others)!r}"
        )
    return _export("quimb", value, object, options)


def to_symmray(value: Any, *, object: str | None = None, **options: Any) -> Any:
    """As `to_tenpy`: symmray's array for a tensor, and quimb's MPS of such arrays for a state. The
    options are those of any save, such as `symmetry`."""
    return _export("symmray", value, object, options)
