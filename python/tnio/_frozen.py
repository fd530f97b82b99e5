"""Dicts and lists that refuse every edit. They are real ones, so they compare and go to JSON as
plain ones do, and their copies, their pickles and what TeNPy saves of them are plain."""

import copy
from typing import Any, NoReturn


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "attributes are fixed once their object is built; edit a copy() of them, and build a new "
        "object with that"
    )


def _thaw(self: Any) -> Any:
    """A plain copy, which can be edited at any depth."""
    return copy.deepcopy(self)


def _mark_plain(group: Any, kind: str) -> None:
    """TeNPy has named our class in the group, and would need it to load the file. Without a
    `save_hdf5` it falls back to `__reduce__`, whose items it loses."""
    group.attrs["type"] = kind
    del group.attrs["class"], group.attrs["module"]


class FrozenDict(dict[str, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse
    copy = __copy__ = _thaw

    def __reduce__(self) -> Any:
        return dict, (), None, None, iter(self.items())

    def save_hdf5(self, saver: Any, group: Any, path: str) -> None:
        _mark_plain(group, saver.save_dict_content(self, group, path))


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    copy = __copy__ = _thaw

    def __reduce__(self) -> Any:
        return list, (), None, iter(self)

    def save_hdf5(self, saver: Any, group: Any, path: str) -> None:
        saver.save_iterable_content(self, group, path)
        _mark_plain(group, "list")


def freeze(data: dict[str, Any]) -> FrozenDict:
    """A loop, since a file may nest deeper than Python recurses."""
    root = FrozenDict(data)
    pending: list[Any] = [root]
    while pending:
        parent = pending.pop()
        base: Any = dict if isinstance(parent, dict) else list
        for key, item in parent.items() if base is dict else enumerate(parent):
            if type(item) is dict or type(item) is list:
                pending.append(FrozenDict(item) if type(item) is dict else FrozenList(item))
                base.__setitem__(parent, key, pending[-1])
    return root
