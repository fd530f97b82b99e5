"""Python classes as sector kinds (docs/reference/python.md#symmetries-of-your-own)."""

import ctypes
import functools
import inspect
import os
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar, overload

from tnio import _c, _context, _values
from tnio._answers import Answerer, has
from tnio._c import PREFIX, c, c_path, read_integers
from tnio._context import Context, context
from tnio._errors import ArgumentError, PluginError
from tnio._symmetry import Symmetry, unchecked_symmetry

C = TypeVar("C", bound=type)

_COMPLEX = 1
_SECTOR_INTERFACE = "tnio.sector/1"
_ONLY_THE_UNIT = "no label but the unit was found"
# In the order of `tnio_python` in python/kinds/kinds.c.
_PYTHON_FUNCTIONS = """Py_IsInitialized PyGILState_GetThisThreadState PyGILState_Ensure
    PyGILState_Release PyGC_Disable PyGC_Enable PyBytes_FromStringAndSize PyBytes_AsStringAndSize
    PyObject_CallFunction PyErr_Fetch PyErr_NormalizeException PyException_SetTraceback PyErr_Clear
    Py_DecRef"""


def _fields(of_type: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, of_type) for name in names.split()]


class _Vtable(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_uint32, "struct_size flags"),
        *_fields(ctypes.c_char_p, "interface id alias summary"),
    )


class _SectorKind(_Vtable):
    _fields_ = (
        ("num_params", ctypes.c_int64),
        *_fields(ctypes.c_void_p, "gauges dual add fuse configure validate unit compare"),
        *_fields(ctypes.c_void_p, "dimension parity print parse state"),
        *_fields(ctypes.c_void_p, "default_gauge example"),
    )


class _Coupling(_Vtable):
    _fields_ = tuple(_fields(ctypes.c_void_p, "gauges coefficients charge weights"))


class _Plugin(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_uint32, "struct_size min_abi_minor"),
        *_fields(ctypes.c_char_p, "name version"),
        *_fields(ctypes.c_void_p, "vtables core"),
    )


class _State(ctypes.Structure):
    _fields_ = (
        ("answer", ctypes.py_object),
        ("num_params", ctypes.c_int64),
        ("memos", ctypes.c_void_p),
    )


def _keep_for_good(value: Any) -> int:
    """C may use it from any thread, even while Python takes its modules apart."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return id(value)


@functools.cache
def _library() -> Any:
    library = ctypes.PyDLL(str(PREFIX / "lib" / "tnio-python-kinds.so"))
    if number := library.tnio_python_start():
        raise OSError(number, os.strerror(number))
    names = _PYTHON_FUNCTIONS.split()
    functions = (ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in names)
    table: list[Any] = [*functions, _keep_for_good(_c.failures.append)]
    (ctypes.c_void_p * len(table)).in_dll(library, "tnio_python")[:] = table
    _c.kinds = library
    return library


def _check_members(cls: type) -> None:
    if not isinstance(cls, type):
        raise TypeError(f"a symmetry is defined by a class, unlike {cls!r}")
    if not has(cls, "dual") or has(cls, "fuse") == has(cls, "add"):
        raise TypeError(f"{cls.__name__} needs `dual`, and either `fuse` or, if Abelian, `add`")
    for one, other in ("print", "parse"), ("subgroup", "weights"):
        if has(cls, one) != has(cls, other):
            raise TypeError(f"{cls.__name__} needs both of `{one}` and `{other}`, or neither")
    if has(cls, "subgroup") and not (has(cls, "coefficients") or has(cls, "add")):
        raise TypeError(f"{cls.__name__} has a `subgroup`, and so needs `coefficients`")
    for unused in ["coefficients"] + ["subgroup"] * (not has(cls, "parity")):
        if has(cls, "add") and has(cls, unused):
            raise TypeError(f"{cls.__name__} has `add`, so its `{unused}` would never be used")
    if has(cls, "compare"):
        raise TypeError(f"{cls.__name__} orders its labels by `sort_key(a)`, not by `compare`")


def _list_gauges(cls: type) -> Any:
    given = getattr(cls, "gauges", None) or ()
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(
        isinstance(name, str) and name and name.isprintable() for name in names
    ):
        raise TypeError(f"{cls.__name__}.gauges must be a list of names, unlike {given!r}")
    return (ctypes.c_char_p * (len(names) + 1))(*(name.encode() for name in names))


def _count_params(cls: type) -> int:
    taken = inspect.signature(cls).parameters.values()
    return sum(x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD for x in taken)


class _Kind:
    """The plugin for a class."""

    def __init__(self, cls: type) -> None:
        _check_members(cls)
        self.name: str = getattr(cls, "name", cls.__name__)
        self.id: str = getattr(cls, "id", f"python.{self.name}")
        if not isinstance(self.name, str) or not re.fullmatch(r"[A-Za-z]\w{0,62}", self.name, re.A):
            raise ArgumentError(f"a symmetry's `name` is an ASCII word, unlike {self.name!r}")
        if not isinstance(self.id, str) or not re.fullmatch(r"[\w.-]+", self.id, re.A):
            raise ArgumentError(f"an `id` has letters, digits and ._-, unlike {self.id!r}")
        self._cls, self._gauges = cls, _list_gauges(cls)
        self._answerer = Answerer(cls, _count_params(cls), self._gauges[0])
        self._checked: set[tuple[int, ...]] | None = None
        self._state = _State(self._answerer, _count_params(cls))
        self._kind, self._coupling = self._fill_kind(), self._fill_coupling()
        has_coupling = has(cls, "coefficients") or has(cls, "subgroup")
        vtables = [self._kind, self._coupling][: 1 + has_coupling]
        self._vtables = (ctypes.c_void_p * 3)(*map(ctypes.addressof, vtables))
        self._plugin = _Plugin(
            ctypes.sizeof(_Plugin), 1, self.id.encode(), b"Python", ctypes.addressof(self._vtables)
        )
        self.address = ctypes.addressof(self._plugin)
        _keep_for_good(self)

    def _copy(self, of_type: Any, symbol: str, id: str, alias: str, optional: str) -> Any:
        vtable = of_type.from_buffer_copy(of_type.in_dll(_library(), symbol))
        vtable.id, vtable.alias = id.encode(), alias.encode()
        vtable.summary = (self._cls.__doc__ or "").strip().partition("\n")[0].encode()
        vtable.gauges = ctypes.addressof(self._gauges) if self._gauges[0] else None
        for name in optional.split():
            if not has(self._cls, name):
                setattr(vtable, name, None)
        return vtable

    def _fill_kind(self) -> Any:
        optional = "add fuse parity print parse"
        kind = self._copy(_SectorKind, "tnio_python_kind", self.id, self.name, optional)
        kind.num_params, kind.state = self._state.num_params, ctypes.addressof(self._state)
        if not (self._gauges[0] or has(self._cls, "coefficients")):
            kind.default_gauge = None
        return kind

    def _fill_coupling(self) -> Any:
        optional = "coefficients weights"
        data = self._copy(_Coupling, "tnio_python_coupling", f"{self.id}.cg", self.id, optional)
        data.charge = data.weights and data.charge
        data.flags = _COMPLEX
        return data

    def check(self, params: tuple[int, ...] = ()) -> list[dict[str, str]]:
        """The rules come first, since coefficients may raise for what a wrong fusion gives."""
        coupling, self._vtables[1] = self._vtables[1], None
        gauge, self._kind.default_gauge = self._kind.default_gauge, None
        try:
            report = self._run_checks(params)
        finally:
            self._vtables[1], self._kind.default_gauge = coupling, gauge
        is_sound = all(entry["result"] != "failed" for entry in report)
        return self._run_checks(params) if coupling and is_sound else report

    def _run_checks(self, params: tuple[int, ...]) -> list[dict[str, str]]:
        """In a context of its own, so that a class which fails is never found."""
        trial = Context._taking(c.context_new_bare())
        for directory in filter(os.path.isdir, _context.plugins()["directories"]):
            c.context_add_plugin_dir(trial, c_path(directory))
        for plugin in self.address, *(kind.address for kind in _kinds if not self.replaces(kind)):
            c.context_add_plugin(trial, plugin)
        return _check(trial, self.id, params)

    def require_sound(self) -> None:
        report = self.check()
        _raise_failure(self.name, report)
        if report[0].get("detail") == _ONLY_THE_UNIT and not has(self._cls, "labels"):
            raise PluginError(
                f"{self.name} cannot be checked, as {_ONLY_THE_UNIT}; list some in `labels`"
            )
        self._checked = self._answerer.params_seen

    def require_sound_with(self, params: tuple[int, ...], name: str) -> None:
        if self._checked is not None and params not in self._checked:
            # The checks change the plugin for a while, and other threads may be using this one.
            _raise_failure(name, _Kind(self._cls).check(params))
            self._checked.add(params)

    def settle_scalar(self, was_checked: bool) -> None:
        """Complex is right for any coefficients, and real takes what the checks have seen."""
        seen = self._answerer.has_given_complex or not was_checked
        self._answerer.may_be_complex = bool(getattr(self._cls, "is_complex", seen))
        self._coupling.flags = _COMPLEX * self._answerer.may_be_complex

    def replaces(self, other: "_Kind") -> bool:
        return self.id == other.id or self.name.lower() == other.name.lower()


_kinds: list[_Kind] = []
_lock = threading.RLock()


def _check(within: Context | None, id: str, params: tuple[int, ...]) -> list[dict[str, str]]:
    listed = f"({','.join(map(str, params))})" if params else ""
    report: list[dict[str, str]] = _values.take(c.check_symmetry(within, id + listed))
    return report


def _raise_failure(name: str, report: list[dict[str, str]]) -> None:
    for entry in report:
        if entry["result"] == "failed":
            raise PluginError(f'{name} fails the check "{entry["name"]}": {entry["detail"]}')


def _params_of(kind: Any) -> tuple[int, ...]:
    return tuple(read_integers(c.symmetry_params(kind), c.symmetry_num_params(kind)))


def _check_new_params(used: int) -> None:
    for kind in _kinds.copy():
        if kind.id == c.symmetry_id(used):
            kind.require_sound_with(_params_of(used), c.symmetry_name(used))


def _refuse_shadowing(kind: _Kind) -> None:
    ours = {other.id for other in _kinds}
    for word in kind.name, kind.id:
        try:
            found = ctypes.c_void_p()
            c.context_find(context(), _SECTOR_INTERFACE, word, ctypes.byref(found))
            owner = _Vtable.from_address(found.value or 0).id.decode()
        except PluginError:
            try:
                spelled = unchecked_symmetry(word)
            except (ArgumentError, PluginError):
                continue
            owner = c.symmetry_id(spelled) or spelled.name
        if owner not in ours:
            raise ArgumentError(
                f"{word} is taken by the installed symmetry {owner}; give the class a `name` "
                "and an `id` of its own"
            )


@overload
def register_symmetry(cls: C, *, check: bool = True) -> C: ...
@overload
def register_symmetry(*, check: bool = True) -> Callable[[C], C]: ...
def register_symmetry(cls: Any = None, *, check: bool = True) -> Any:
    """Make a class with `fuse`, `dual` and the optional methods a sector kind. Also a decorator.

    It must pass `check_symmetry`, unless `check=False`. It replaces an earlier class of the same
    name or id, but objects that exist keep the class that they were made with.
    """
    if cls is None:
        return functools.partial(register_symmetry, check=check)
    with _lock:
        kind = _Kind(cls)
        _refuse_shadowing(kind)
        if check:
            kind.require_sound()
        kind.settle_scalar(check)
        c.context_add_plugin(context(), kind.address)
        for earlier in filter(kind.replaces, _kinds):
            c.context_withdraw_plugin(context(), earlier.address)
        _kinds[:] = [*(other for other in _kinds if not kind.replaces(other)), kind]
        _context.registered[:] = [other.address for other in _kinds]
        Symmetry._check_kind = _check_new_params
    return cls


def check_symmetry(kind: type | str) -> list[dict[str, str]]:
    """The checks of `tnio plugins check`, for a class or for a kind's name such as "SU3".

    Each has "id", "name" and "result", and a "detail" unless that is "passed".
    """
    if not isinstance(kind, str):
        with _lock:
            return _Kind(kind).check()
    symmetry = unchecked_symmetry(kind)
    if c.symmetry_id(symmetry) is None:
        raise ArgumentError(f"name one kind to check, unlike {kind!r}")
    return _check(context(), c.symmetry_id(symmetry), _params_of(symmetry))
