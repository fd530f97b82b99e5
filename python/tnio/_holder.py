"""What tensors, chains and documents build on. It knows none of their classes."""

import ctypes
from collections.abc import Mapping
from typing import Any, TypeVar

from tnio import _values
from tnio._arrays import bytes_at
from tnio._c import Handle, StrPath, c, c_path, remembered
from tnio._context import Options, context

H = TypeVar("H", bound="Holder")
D = TypeVar("D", bound="BareDocument")


class Holder(Handle):
    """A C object that has attributes, and may be made of others."""

    _is_loaded = False
    _given: Mapping[int | None, "Holder"] = {}
    """The parts that it was built from, by address."""

    @property
    @remembered
    def attributes(self) -> Mapping[str, Any]:
        return _values.attributes_of(getattr(c, f"{self._type}_attributes")(self))

    def _part(self, kind: type[H], pointer: int) -> H:
        given = self._given.get(pointer)
        if isinstance(given, kind):
            return given
        # A part is kept for what it has remembered.
        parts = vars(self).setdefault("_parts", {})
        part = parts.get(pointer)
        if not isinstance(part, kind) or part._is_loaded != self._is_loaded:
            part = kind._sharing(pointer, self._lender)
            part._is_loaded = self._is_loaded
            parts[pointer] = part
        return part


class _Output(Handle):
    _type = "output"


class BareDocument(Holder):
    """A document for the code that Document itself imports: tensors, chains and adapters."""

    _type = "document"

    def __init__(self, objects: list[tuple[str, Holder]]) -> None:
        self._given = {value._as_parameter_.value: value for _, value in objects}
        self._own(c.document_new(context()), self._given)
        for path, value in objects:
            getattr(c, f"document_add_{value._type}")(self, path, value)

    def _load_numbers(self) -> None:
        with Options({}) as options:
            c.document_load(self, options)
        self._is_loaded = True

    def _get(self, kind: type[H], path: str | None = None) -> H:
        return self._part(kind, getattr(c, f"document_{kind._type}")(self, path))

    def _select(self: D, index: int) -> D:
        """A document of that object alone, which the two share."""
        alone = self._taking(c.document_new(context()), self)
        alone._given = self._given
        c.document_add_from(alone, c.document_path(self, index), self, index)
        return alone

    def _find(self, path: str | None) -> int:
        index = ctypes.c_int64()
        c.document_find(self, path, ctypes.byref(index))
        return index.value

    def _fit(self: D, /, **settings: Any) -> D:
        with Options(settings) as options:
            return self._taking(c.document_fit(self, None, options), self)

    def _save(self, path: StrPath, /, **settings: Any) -> None:
        with Options(settings) as options:
            c.save(self, c_path(path), options)

    def _encode(self, format: str, **settings: Any) -> Any:
        output = _Output._taking(c.output_to_memory())
        with Options({**settings, "format": format}) as options:
            c.save_to(self, output, options)
        size = ctypes.c_int64()
        return bytes_at(c.output_data(output, ctypes.byref(size)), size.value, False, output)
