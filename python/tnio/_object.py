"""What tensors and chains have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tnio import _values
from tnio._c import Handle, c, take_text
from tnio._context import Options
from tnio._symmetry import Symmetry

if TYPE_CHECKING:
    from tnio._document import Document

# A picture reads every number, which merely showing an object should not wait for.
_MOST_BYTES_TO_SHOW = 64 << 20


class Object(Handle):
    _is_loaded = False

    @property
    def symmetry(self) -> Symmetry:
        return Symmetry._sharing(getattr(c, f"{self._type}_symmetry")(self))

    @property
    def attributes(self) -> Mapping[str, Any]:
        return _values.attributes_of(getattr(c, f"{self._type}_attributes")(self))

    @property
    def nbytes(self) -> int:
        raise NotImplementedError

    def plot(self, title: str | None = None) -> str:
        """The picture of `tnio plot`, as SVG."""
        with Options({}) as options:
            return take_text(getattr(c, f"plot_{self._type}")(self, title, options))

    def _repr_svg_(self) -> str | None:
        return self.plot() if self.nbytes <= _MOST_BYTES_TO_SHOW else None

    def _alone(self) -> "Document":
        from tnio._document import Document

        return Document({"/": self})

    def __reduce__(self) -> Any:
        return _only, (self._alone(),)


def _only(document: "Document") -> Object:
    return document["/"]
