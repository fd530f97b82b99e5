"""Packs the tree of a pickle without the members that give no value, and tells which they are."""

from collections.abc import Iterable
from typing import Any

from tnio._errors import CorruptError, Error, LimitError
from tnio._packing import Node, Packer, Unread
from tnio._pickle_values import MISFITS, explain, unread_for
from tnio.adapters import _tenpy_packing

_MOST_LISTED = 5


def is_within(path: str, outer: str) -> bool:
    return path.startswith(outer) and path[len(outer) : len(outer) + 1] in ("", "/")


def _spell(path: str) -> str:
    return repr(path[:200] or "/")[1:-1][:200]


class SkippingPacker(Packer):
    """Only the losses on the way to the path `wanted` or below it are told. Damage is an error if
    it costs that path, or without `skips_damage`."""

    def __init__(self, wanted: str, skips_damage: bool) -> None:
        super().__init__(pack=lambda value: _tenpy_packing.pack(value, self._lose_part))
        self._wanted, self._skips_damage = wanted, skips_damage
        self._path = ""
        self._failed: dict[int, tuple[Any, Unread]] = {}
        self._losses, self._last_loss = 0, ""
        self._loss_within: dict[int, str] = {}
        self._told, self._listed = 0, list[str]()
        self._fault: str | None = None
        self.damage: str | None = None
        self._has_met_wanted = not wanted

    def _lose(self, path: str, why: str) -> None:
        self._losses, self._last_loss = self._losses + 1, why
        if is_within(self._wanted, path) or is_within(path, self._wanted):
            self._told += 1
            if self._told <= _MOST_LISTED:
                self._listed.append(f"{_spell(path)} ({why})")

    def _lose_part(self, text: str) -> None:
        self._lose(self._path, explain(text))

    def node(self, value: Any, path: str) -> Node:
        self._path, count = path, self._losses
        self._has_met_wanted |= path == self._wanted
        node = super().node(value, path)
        if id(value) in self._seen and self._losses > count:
            self._loss_within[id(value)] = self._last_loss
        elif id(value) in self._loss_within:
            self._lose(path, self._loss_within[id(value)])
        return node

    def _members(self, path: str, members: Iterable[tuple[Any, str, Any]]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        depth, opened = len(self._keys), set(self._open)
        for key, name, item in members:
            if id(item) not in self._failed:
                try:
                    nodes |= super()._members(path, [(key, name, item)])
                    continue
                except (LimitError, MemoryError):
                    raise
                except (Error, *MISFITS) as error:
                    self._failed[id(item)] = item, unread_for(error)
                    self._keys, self._open = self._keys[:depth], set(opened)
            place, cause = f"{path}/{name}", self._failed[id(item)][1]
            self._lose(place, cause.why)
            if cause.is_damage:
                text = f"{_spell(place)} is damaged: {cause.why}"
                self.damage = self.damage or text
                if not self._skips_damage or is_within(self._wanted, place):
                    self._fault = self._fault or text
        return nodes

    def finish(self) -> list[str]:
        """Gives the notes, with one for all losses."""
        if self._fault:
            raise CorruptError(self._fault)
        # Whoever takes the main object names no real path, and may have meant the damaged one.
        if self.damage and not self._told and not self._has_met_wanted:
            self.notes.append(f"skipped: {self.damage}")
        more = f" and {self._told - _MOST_LISTED} more" * (self._told > _MOST_LISTED)
        return [f"skipped: {', '.join(self._listed)}{more}"] * bool(self._told) + self.notes
