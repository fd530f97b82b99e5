"""Calls into the C libraries, whose signatures are read from the headers that come with them.

`c.leg_new(...)` is `tnio_leg_new`. It takes text as str, raises what `err` would hold, and returns
the pointer that `out` would receive.
"""

import contextlib
import ctypes
import functools
import operator
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeVar, cast

import numpy as np

from tnio._errors import ArgumentError, PluginError, TooLargeError, exception

PREFIX = Path(__file__).absolute().parent
"""The installation inside the package, for `CMAKE_PREFIX_PATH`."""

StrPath = str | os.PathLike[str]

_HEADERS = {
    "tnio": "tnio",
    "format": "tnio",
    "module": "tnio",
    "check": "tnio_check",
    "mps": "tnio_mps",
    "plot": "tnio_plot",
    "run": "tnio_run",
    "trajectory": "tnio_run",
}
_TYPES: dict[str, Any] = {
    "void": None,
    "double": ctypes.c_double,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "tnio_status": ctypes.c_int32,
    "const char *": ctypes.c_char_p,
}
# Beside a busy thread, taking the GIL back costs milliseconds. So the calls that come by the
# thousand keep it. None of them takes a lock, whose holder might be waiting for the GIL to call
# a registered class.
_KEEPS_GIL = re.compile(
    r"(value_|leg_|sector_|tensor_(block|set_block|find_block)|network_add)(?!free)"
)


@functools.cache
def _declarations(header: str) -> dict[str, tuple[str, str]]:
    text = (PREFIX / "include" / "tnio" / f"{header}.h").read_text("utf-8")
    found = re.findall(r"^TNIO_API ([^;(]*)\btnio_(\w+)\(([^;]*)\);", text, re.MULTILINE)
    return {name: (result, parameters) for result, name, parameters in found}


def flags(family: str, names: str) -> int:
    """The bits of format.h with these names, such as "MPS MPO" of the family "HOLDS"."""
    text = (PREFIX / "include" / "tnio" / "format.h").read_text("utf-8")
    shifts = dict(re.findall(rf"TNIO_{family}_(\w+)\s+=\s+1\s+<<\s+(\d+)", text))
    return sum(1 << int(shifts[name]) for name in names.split())


def _type_of(declaration: str) -> Any:
    return _TYPES.get(declaration.strip(), ctypes.c_void_p)


def _encode(value: Any, parameter: str) -> Any:
    if not isinstance(value, str | bytes | None):
        raise TypeError(f"expected a str as the {parameter.rpartition('*')[2]}, not {value!r}")
    if isinstance(value, str) and "\0" in value:
        raise ArgumentError(f"{value!r} holds a NUL")
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


def c_path(path: StrPath) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise ArgumentError(f"{path!r} is no path")
    return encoded


failures: deque[tuple[int, str, BaseException]] = deque(maxlen=16)
"""What registered classes have raised: on which thread, and the reason that the library got."""
kinds: Any = None
"""The library of python/kinds/kinds.c, once a class is registered."""


def _take_failures(message: str, is_here: bool) -> tuple[str, BaseException] | None:
    """One on another thread is this call's if the message has its reason."""
    thread, found = threading.get_native_id(), None
    for failure in failures.copy():
        if failure[1] in message or (is_here and failure[0] == thread):
            found = failure[1:]
            with contextlib.suppress(ValueError):
                failures.remove(failure)
    return found


def _exception_for(error: ctypes.c_void_p, has_class_failed: bool) -> BaseException:
    status, message, number = "", "", 0
    if error:
        status = c.status_name(c.error_status(error))
        message, number = c.error_message(error), c.error_errno(error)
        c.error_free(error)
    failure = _take_failures(message, has_class_failed) if failures else None
    if not (failure or has_class_failed):
        return exception(status, message, number)
    reason, cause = failure or ("a symmetry was given a label that its class refuses", None)
    if cause is not None and not isinstance(cause, Exception):
        return cause
    made = PluginError(message if reason in message else reason)
    made.__cause__ = cause
    return made


def raise_error(error: ctypes.c_void_p, has_class_failed: bool = False) -> NoReturn:
    # In a variable it would form a cycle with this frame, which would keep the callers' states.
    raise _exception_for(error, has_class_failed)


@functools.cache
def bare(name: str) -> tuple[Any, list[str]]:
    """The function as C has it, and its parameters."""
    header = next(header for header in _HEADERS if name in _declarations(header))
    result, listed = _declarations(header)[name]
    parameters = [] if listed == "void" else [part.strip() for part in listed.split(",")]
    is_getter = not (name.endswith("_free") or listed.endswith("**err"))
    loader = ctypes.PyDLL if is_getter or _KEEPS_GIL.match(name) else ctypes.CDLL
    function = loader(str(PREFIX / "lib" / f"lib{_HEADERS[header]}.so.0"))[f"tnio_{name}"]
    function.restype = _type_of(result)
    function.argtypes = [_type_of(re.sub(r"\w+$", "", part)) for part in parameters]
    return function, parameters


def _discard(result: ctypes.c_void_p, parameter: str) -> None:
    """Frees a new handle. The library may have passed over a failure, and made it all the same."""
    if handle := re.match(r"tnio_(\w+) ", parameter):
        getattr(c, f"{handle[1]}_free")(result)


def _bind(name: str) -> Callable[..., Any]:
    function, parameters = bare(name)
    can_fail = parameters[-1:] == ["tnio_error **err"]
    has_out = can_fail and parameters[-2].endswith("**out")
    texts = [i for i, of_type in enumerate(function.argtypes) if of_type is ctypes.c_char_p]
    inputs = len(parameters) - has_out - can_fail
    gives_text = function.restype is ctypes.c_char_p
    if not (can_fail or texts or gives_text):
        return function  # type: ignore[no-any-return]

    def call(*arguments: Any) -> Any:
        # ctypes allows a surplus, which C would take for the address of an output.
        if len(arguments) != inputs:
            raise TypeError(f"tnio_{name} takes {inputs} arguments, not {len(arguments)}")
        given = list(arguments)
        for index in texts:
            given[index] = _encode(given[index], parameters[index])
        out, error = ctypes.c_void_p(), ctypes.c_void_p()
        outputs = [ctypes.byref(out)] * has_out + [ctypes.byref(error)] * can_fail
        result = function(*given, *outputs)
        if can_fail and kinds and kinds.tnio_python_take_failure():
            if out:
                _discard(out, parameters[-2])
            raise_error(error, True)
        if error:
            raise_error(error)
        if has_out:
            return out.value
        return result.decode("utf-8", "replace") if gives_text and result is not None else result

    return call


class _Library:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        call = self.__dict__[name] = _bind(name)
        return call


c = _Library()


def take_text(pointer: int) -> str:
    text = ctypes.string_at(pointer).decode()
    c.free(pointer)
    return text


def integer(value: Any) -> int:
    """ctypes would wrap a larger one around."""
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise TooLargeError(f"{number} does not fit 64 bits")
    return number


def integers(values: Iterable[Any]) -> Any:
    listed = [integer(value) for value in values]
    return (ctypes.c_int64 * len(listed))(*listed)


def read_integers(pointer: int | None, count: int) -> list[int]:
    return list((ctypes.c_int64 * count).from_address(pointer)) if pointer else []


_first_byte = ctypes.c_char.from_buffer


def read_array(pointer: int | None, count: int) -> Any:
    """A copy of as many integers, as NumPy's array."""
    return np.frombuffer(bytearray(ctypes.string_at(pointer or 0, 8 * count)), np.int64)


def address_of(array: Any) -> int:
    # The first way is three times as fast, and takes only such arrays.
    if array.flags.carray and array.size:
        return ctypes.addressof(_first_byte(array))
    return int(array.ctypes.data)


def choose(what: str, value: Any, choices: tuple[Any, ...]) -> int:
    if value not in choices:
        raise ArgumentError(f"{what} must be one of {choices}, not {value!r}")
    return choices.index(value)


H = TypeVar("H", bound="Handle")
T = TypeVar("T")


class Handle:
    """One reference to a C object. `_lender` keeps alive the memory that was lent to it."""

    _type: ClassVar[str]
    _as_parameter_: ctypes.c_void_p
    _lender: Any = None
    _release: Callable[[Any], None] | None = None

    def _own(self, pointer: int | None, lender: Any = None) -> None:
        self._as_parameter_, self._lender = ctypes.c_void_p(pointer), lender
        # Held here, since the module may be gone when the interpreter finalises this.
        self._release = bare(f"{self._type}_free")[0]

    @classmethod
    def _taking(cls: type[H], pointer: int, lender: Any = None) -> H:
        self = cls.__new__(cls)
        self._own(pointer, lender)
        return self

    @classmethod
    def _sharing(cls: type[H], pointer: int, lender: Any = None) -> H:
        return cls._taking(getattr(c, f"{cls._type}_retain")(pointer), lender)

    def __del__(self) -> None:
        release, self._release = self._release, None
        if release is not None:
            release(self._as_parameter_)
            self._as_parameter_.value = None

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")


def remembered(getter: Callable[[H], T]) -> Callable[[H], T]:
    """For a property that converts a whole table or tree, which a loop may ask for once for each
    item. A plain list or dict is handed out as a copy, since its caller may change it."""
    name = f"_remembered_{getter.__name__}"

    @functools.wraps(getter)
    def get(self: H) -> T:
        if name not in vars(self):
            vars(self)[name] = getter(self)
        value = vars(self)[name]
        return cast(T, value.copy() if type(value) in (list, dict) else value)

    return get
