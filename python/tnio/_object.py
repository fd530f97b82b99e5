"""What tensors and chains have in common."""

from collections.abc import Mapping

from tnio._c import c, take_text
from tnio._context import Options
from tnio._holder import BareDocument, Holder
from tnio._symmetry import Symmetry

# A picture reads every number, which merely showing an object should not wait for.
_MOST_BYTES_TO_SHOW = 64 << 20


class Object(Holder):
    @property
    def symmetry(self) -> Symmetry:
        return Symmetry._sharing(getattr(c, f"{self._type}_symmetry")(self))

    @property
    def nbytes(self) -> int:
        raise NotImplementedError

    def plot(self, title: str | None = None) -> str:
        """The picture of `tnio plot`, as SVG."""
        with Options({}) as options:
            return take_text(getattr(c, f"plot_{self._type}")(self, title, options))

    def _repr_svg_(self) -> str | None:
        return self.plot() if self.nbytes <= _MOST_BYTES_TO_SHOW else None

    def _is_bare(self) -> bool:
        """Whether a NumPy array says as much."""
        return False

    def _alone(self, path: str = "/") -> BareDocument:
        return BareDocument([(path, self)])


def _only(document: Mapping[str, Object]) -> Object:
    """Pickles call this by its name and module."""
    return document["/"]
