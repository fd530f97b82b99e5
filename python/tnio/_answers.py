"""Answers the questions of python/kinds/kinds.c from a user's class, and trusts no result."""

import contextlib
import ctypes
import itertools
import math
import numbers
import operator
import re
import reprlib
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from tnio._c import failures
from tnio._fingerprint import LARGEST_ORDER, MOST_SECTORS, closed_sectors, fingerprint
from tnio._symmetry import Label, Symmetry, unchecked_symmetry

T = TypeVar("T")

_KIND, _LABEL, _FUSE, _PARSE, _COEFFICIENTS, _WEIGHTS, _GAUGE, _EXAMPLES = range(8)
_ANSWERED, _REFUSED, _FAILED = range(3)
# A file may hold any label, and a rule such as SU(2)'s gives as many outcomes as its labels say.
_MOST_OUTCOMES = 1 << 16
_LARGEST_FUSED = 1 << 20
_MOST_EXAMPLES = 32
# Coefficients from a solver have noise where the group says zero, which would break the weights.
_ROUNDING = 1e-13
_COEFFICIENT = np.dtype([("members", np.int64, 3), ("value", np.complex128)])


class _RefusalError(Exception):
    """The class works, and the question has no answer."""


class _ClassError(Exception):
    """Its cause is what the class raised, or what is wrong with its result."""


class _Charge(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("counts_fermions", ctypes.c_int32),
        ("kind", ctypes.c_char_p),
        ("name", ctypes.c_char_p),
        ("scale", ctypes.c_int64),
    )


def has(cls: Any, name: str) -> bool:
    return getattr(cls, name, None) is not None


def _words(*values: Label) -> bytes:
    flat = [x for value in values for x in (value if isinstance(value, tuple) else [value])]
    return struct.pack(f"{len(flat)}q", *flat)


def _integers(value: Any) -> Label:
    if isinstance(value, tuple | list) or np.ndim(value) > 0:
        return tuple(map(operator.index, value))
    return operator.index(value)


def _form(label: Label) -> int | None:
    return len(label) if isinstance(label, tuple) else None


def _fits(label: Label, limit: int = 2**63) -> bool:
    return all(-limit <= x < limit for x in (label if isinstance(label, tuple) else [label]))


def _truth(value: Any) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise TypeError("it must be True or False, or 1 or 0")
    return bool(value)


def _dimension(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError("it must be a positive number")
    return float(value)


def _sort_key(value: Any) -> tuple[int, ...]:
    key = _integers(value)
    if not _fits(key):
        raise OverflowError("it does not fit 64 bits")
    return key if isinstance(key, tuple) else (key,)


def _text(value: Any) -> bytes:
    if not isinstance(value, str) or not value.isprintable():
        raise TypeError("it must be a str of printable characters")
    return value.encode()


def _subgroup(value: Any) -> Symmetry:
    return value if isinstance(value, Symmetry) else unchecked_symmetry(value)


def _list_charges(group: Symmetry) -> Any:
    charges = []
    for kind, name, counts in zip(
        group._kinds(), group.charge_names, group.counts_fermions, strict=True
    ):
        scaled = re.fullmatch(r"([1-9]\d{0,8})\*(.+)", name or "")
        scale, own = (int(scaled[1]), scaled[2]) if scaled else (1, name)
        text = Symmetry._sharing(kind).name.encode()
        size = ctypes.sizeof(_Charge)
        charges.append(ctypes.pointer(_Charge(size, counts, text, own and own.encode(), scale)))
    return (ctypes.POINTER(_Charge) * (len(charges) + 1))(*charges)


class _Rules:
    """The class with one choice of parameters."""

    has_given_complex = False
    _hashed: frozenset[Label] | None = None
    """The sectors that the automatic gauge covers, once a symmetry has it."""

    def __init__(self, cls: type, params: tuple[int, ...]) -> None:
        self._name, self._is_abelian = cls.__name__, has(cls, "add")
        try:
            self._own = cls(*params)
        except Exception as error:
            if params and isinstance(error, ValueError):
                raise _RefusalError(str(error)) from None
            raise _ClassError(f"{self._name}({', '.join(map(str, params))}) raised") from error
        self.unit = self._get("unit", self._first_label, default=0)
        self._width = _form(self.unit) or 1
        self._charges = _list_charges(self._get("subgroup", _subgroup, default="trivial"))

    def _get(self, name: str, convert: Callable[[Any], T], *given: Any, default: Any = None) -> T:
        """Calls a method. One without arguments may also be a plain attribute."""
        place = f"{self._name}.{name}({', '.join(map(reprlib.repr, given))})"
        try:
            member = getattr(self._own, name, None)
            if member is None:
                return convert(default)
            result = member(*given) if given or callable(member) else member
        except Exception as error:
            if name == "parse" and isinstance(error, ValueError | LookupError):
                raise _RefusalError("no sector has that name") from None
            raise _ClassError(f"{place} raised") from error
        try:
            return convert(result)
        except (_RefusalError, _ClassError):
            raise
        except Exception as error:
            raise _ClassError(f"{place} gave {reprlib.repr(result)}:") from error

    @staticmethod
    def _first_label(value: Any) -> Label:
        label = _integers(value)
        if label == () or not _fits(label, _LARGEST_FUSED):
            raise ValueError("a label is an integer or a tuple of them")
        return label

    def _label(self, value: Any) -> Label:
        label = _integers(value)
        if _form(label) != _form(self.unit):
            raise TypeError(f"a label must be of the form of `unit`, {self.unit}")
        if not _fits(label, 2**63 if self._is_abelian else _LARGEST_FUSED):
            raise _RefusalError(f"the label {reprlib.repr(label)} is too large")
        return label

    def is_sector(self, label: Label) -> bool:
        return self._get("validate", _truth, label, default=True)

    def _sectors(self, value: Any) -> list[Label]:
        return [self._sector(label) for label in itertools.islice(value, _MOST_EXAMPLES)]

    @property
    def examples(self) -> list[Label]:
        return self._get("labels", self._sectors, default=())

    def _sector(self, value: Any) -> Label:
        label = self._label(value)
        if not self.is_sector(label):
            raise ValueError(f"`validate` refuses {label}")
        return label

    def _outcomes(self, value: Any) -> dict[Label, int]:
        if not isinstance(value, Iterable):
            raise TypeError("it must be a list of labels, or a dict of their multiplicities")
        pairs = value.items() if isinstance(value, Mapping) else ((label, 1) for label in value)
        listed = list(itertools.islice(pairs, _MOST_OUTCOMES + 1))
        if len(listed) > _MOST_OUTCOMES:
            raise _RefusalError(f"it has over {_MOST_OUTCOMES} outcomes")
        found: Counter[Label] = Counter()
        for label, times in listed:
            if not 0 <= operator.index(times) < 2**32:
                raise ValueError(f"{times} is no multiplicity")
            if times:
                found[self._sector(label)] += operator.index(times)
        if not found:
            raise ValueError("a fusion has at least one outcome")
        return found

    def fuse(self, a: Label, b: Label) -> dict[Label, int]:
        if self._is_abelian:
            return {self._get("add", self._sector, a, b): 1}
        return self._get("fuse", self._outcomes, a, b)

    def dual(self, label: Label) -> Label:
        return self._get("dual", self._sector, label)

    def members(self, label: Label) -> int:
        return round(self._get("dimension", _dimension, label, default=1))

    def _describe(self, label: Label) -> bytes:
        if not self.is_sector(self._label(label)):
            raise _RefusalError("`validate` refuses it")
        dual = self.dual(label)

        def check_return(again: Any) -> None:
            if self._label(again) != label:
                raise ValueError(f"it must be {label}, whose dual is {dual}")

        self._get("dual", check_return, dual)
        dimension = self._get("dimension", _dimension, label, default=1)
        parity = self._get("parity", _truth, label, default=0)
        key = self._get("sort_key", _sort_key, label, default=0)
        text = self._get("print", _text, label, default="")
        return struct.pack("d", dimension) + _words(parity, len(key), dual, key) + text

    def _parsed(self, value: Any) -> Label:
        if value is None:
            raise _RefusalError("no sector has that name")
        return self._label(value)

    def coefficients(self, a: Label, b: Label, c: Label) -> Any:
        """Complex, and with an axis for the copies."""
        shape = *map(self.members, (a, b, c)), self.fuse(a, b).get(c, 0)

        def convert(value: Any) -> Any:
            array = np.asarray(value)
            if array.dtype.kind not in "biufc" or not np.isfinite(array).all():
                raise TypeError("it must be an array of finite numbers")
            if array.shape != shape and (*array.shape, 1) != shape:
                wanted = shape[: 3 + (shape[3] > 1)]
                raise ValueError(f"it must have the shape {wanted}, not {array.shape}")
            own = array.reshape(shape).astype(complex)
            for part in own.real, own.imag:
                part[np.abs(part) < _ROUNDING] = 0
            self.has_given_complex |= bool(own.imag.any())
            return own

        return self._get("coefficients", convert, a, b, c)

    def _needs_gauges(self, reason: str) -> _ClassError:
        error = _ClassError(f"{self._name} must name the convention of its coefficients:")
        error.__cause__ = ValueError(
            f'add the line gauges = ["v1"] to the class, and change it when they change. {reason}'
        )
        return error

    def _hash(self) -> str:
        with contextlib.suppress(_RefusalError):
            if sectors := closed_sectors(self):
                self._hashed = frozenset(sectors)
                return fingerprint(self, sectors)
        raise self._needs_gauges(
            f"A hash covers at most {MOST_SECTORS} sectors, and a group of order {LARGEST_ORDER}"
        )

    def _require_hashed(self, labels: list[Label]) -> None:
        for label in labels:
            if self._hashed is not None and label not in self._hashed:
                raise self._needs_gauges(f"Or list {label} in `labels`, since the hash missed it")

    def _list_coefficients(self, labels: list[Label], copy: int, may_be_complex: bool) -> bytes:
        self._require_hashed(labels)
        own = self.coefficients(*labels)[..., copy]
        if own.imag.any() and not may_be_complex:
            cause = ValueError("set is_complex = True in the class")
            place = f"{self._name}.coefficients{tuple(labels)}"
            raise _ClassError(f"{place} gave complex numbers:") from cause
        items = np.empty(np.count_nonzero(own), _COEFFICIENT)
        items["members"], items["value"] = np.argwhere(own), own[own != 0]
        return items.tobytes()

    def _weights(self, label: Label) -> bytes:
        self._require_hashed([label])
        shape = self.members(label), len(self._charges) - 1

        def table(value: Any) -> bytes:
            array = np.asarray(value if isinstance(value, np.ndarray) else list(value))
            if array.shape != shape and (*array.shape, 1) != shape:
                raise ValueError(f"it must list {shape[0]} members with {shape[1]} charges each")
            return _words(*map(operator.index, array.flat))

        return self._get("weights", table, label)

    def answer(self, topic: int, data: bytes, may_be_complex: bool) -> bytes:
        if topic == _KIND:
            return _words(self._width, ctypes.addressof(self._charges), self.unit)
        if topic == _GAUGE:
            return self._hash().encode()
        if topic == _EXAMPLES:
            return _words(*self.examples)
        if topic == _PARSE:
            text = data.rstrip(b"\0").decode("utf-8", "replace")
            return _words(self._get("parse", self._parsed, text))
        words = memoryview(data).cast("q").tolist()
        rows = zip(*[iter(words)] * self._width, strict=False)
        labels: list[Label] = [row if isinstance(self.unit, tuple) else row[0] for row in rows]
        if topic == _LABEL:
            return self._describe(labels[0])
        if topic == _FUSE:
            return _words(*itertools.chain(*self.fuse(labels[0], labels[1]).items()))
        if topic == _COEFFICIENTS:
            return self._list_coefficients(labels[:3], words[-1], may_be_complex)
        return self._weights(labels[0])


def _reason(text: str) -> str:
    """One short line of ASCII, which the library's messages keep as it is."""
    return re.sub(r"[^ -~]", "?", " ".join(text.split()))[:300]


class Answerer:
    """Any threads may call it. What it lets through, such as KeyboardInterrupt, C records."""

    def __init__(self, cls: type, num_params: int, gauge: bytes | None) -> None:
        self._cls, self._num_params, self._gauge = cls, num_params, gauge
        self.may_be_complex = bool(getattr(cls, "is_complex", True))
        self._rules: dict[tuple[int, ...], _Rules] = {}

    @property
    def has_given_complex(self) -> bool:
        return any(rules.has_given_complex for rules in self._rules.values())

    @property
    def params_seen(self) -> set[tuple[int, ...]]:
        return set(self._rules)

    def __call__(self, question: bytes) -> bytes:
        head = struct.Struct(f"{1 + self._num_params}q")
        topic, *listed = head.unpack_from(question)
        params = tuple(listed)
        try:
            if params not in self._rules:
                self._rules.setdefault(params, _Rules(self._cls, params))
            if topic == _GAUGE and self._gauge:
                return _words(_ANSWERED) + self._gauge
            rest = question[head.size :]
            return _words(_ANSWERED) + self._rules[params].answer(topic, rest, self.may_be_complex)
        except _RefusalError as refusal:
            return _words(_REFUSED) + _reason(str(refusal)).encode()
        except _ClassError as error:
            cause = error.__cause__ or error
            reason = _reason(f"{error} {type(cause).__name__}: {cause}")
            failures.append((threading.get_native_id(), reason, cause))
            return _words(_FAILED) + reason.encode()
