"""How alike two states are."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from tnio import _files, _values
from tnio._c import c
from tnio._chain import Chain
from tnio._context import Options
from tnio._document import Document, as_document
from tnio._errors import MismatchError, NotFoundError
from tnio._network import Network


class Overlap(NamedTuple):
    """As `tnio overlap --json` gives it. A number that fits no float is None."""

    fidelity: float | None
    overlap: complex | None
    norm_a: float | None
    norm_b: float | None
    matched_by: str
    log10_fidelity: float | None


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _state(value: Any, object: str | None, reading: dict[str, Any]) -> tuple[Chain, str | None]:
    """With the format of its file."""
    is_path = _is_path(value)
    document = (
        _files.open(value, **{"object": object, **reading}) if is_path else as_document(value)
    )
    where = os.fspath(value) if is_path else "the argument"
    try:
        is_alone = is_path or not isinstance(value, Mapping | Document)
        found = document._only(None if is_alone else object)
    except NotFoundError as error:
        raise MismatchError(f"{where} must hold one MPS: {error}") from None
    if isinstance(found, Network):
        found = found.to_chain("mps")
    if not isinstance(found, Chain) or found.kind != "mps":
        raise MismatchError(f"{where} must hold one MPS, and holds none")
    return found, document.format if is_path else None


def overlap(
    a: Any,
    b: Any,
    *,
    object: str | None = None,
    strict: bool | None = None,
    isolate: bool | None = None,
    **options: Any,
) -> Overlap:
    """Compare two finite MPS, each a path or anything that `save` takes. `object` names the
    state in each that is a path, a dict or a Document.

    Physical states are matched by their bases, else by charge. The options for charges and the
    basis change `b` first. `input_options` are for opening the paths. States of different
    symmetries are compared in the Abelian one, and `member` names the member of a multiplet.
    """
    reading = {"any_gauge": True, "isolate": isolate, "threads": options.get("threads")}
    reading |= _files.take_reading(options, has_path=_is_path(a) or _is_path(b))
    # The second open refuses an option that suits neither file.
    first, format = _state(a, object, {"other_formats": "*" if _is_path(b) else None, **reading})
    stored, _ = _state(b, object, {"other_formats": format, **reading})
    # With `symmetry`, it is `b` that is restricted at once, and takes the member.
    member = None if options.get("symmetry") else options.pop("member", None)
    second = stored._alone()._fit(**options)._get(Chain)
    with Options({"strict": strict, "member": member}) as settings:
        report = _values.take(c.mps_overlap(first, second, settings))
    report["overlap"] = report["overlap"] and complex(*report["overlap"])
    return Overlap(*map(report.get, Overlap._fields))
