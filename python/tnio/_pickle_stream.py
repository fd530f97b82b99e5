"""Runs the standard unpickler so that it makes only inert records, within the context's limits."""

import pickle
import pickletools
import re
import struct
from collections.abc import Callable, Iterable
from typing import IO, Any, NoReturn

from tnio._c import c
from tnio._context import context
from tnio._errors import CorruptError, Error, LimitError, TruncatedError, UnsupportedError

# As for any format, numbers may take this many times the file's size beyond the limit.
_ALLOWED_RATIO = 16
_MOST_DEFLATE_RATIO = 1032
_POINTER, _EXPANDED_OPCODE = 8, 128
# In Python, a real file's values take up to a few hundred times their compressed size.
_ALLOWED_MEMORY_RATIO = 512
_MEMORY_OF_RECORD, _MEMORY_OF_STRUCTURE = 512, 8
_MAKES_RECORD = {
    ord(opcode.code)
    for opcode in pickletools.opcodes
    if re.search("DICT|LIST|SET$|TUPLE|REDUCE|OBJ|^INST|GLOBAL|EXT[124]|PERSID", opcode.name)
}


class Budget:
    """What reading a file of `stored` bytes may still take."""

    def __init__(self, stored: int) -> None:
        self.stored = stored
        self.most_structure: int = c.context_limit(context(), "max_manifest_bytes")
        self.most_nesting: int = c.context_limit(context(), "max_nesting")
        self._structure = self.most_structure
        self._memory = self.most_structure + _ALLOWED_MEMORY_RATIO * stored
        self.most_numbers: int = c.context_limit(context(), "max_expanded_bytes")
        self.most_numbers += _ALLOWED_RATIO * stored
        # Compression lets a few bytes stand for more steps than anyone would wait for.
        self.opcodes = min(
            self.most_structure // _POINTER,
            self.most_structure // _EXPANDED_OPCODE + _ALLOWED_RATIO * stored,
        )
        self.bytes_read = 0
        self._numbers = 0

    @staticmethod
    def refuse(what: str, limit: str) -> NoReturn:
        raise LimitError(f"{what} past the limit {limit} = {c.context_limit(context(), limit)}")

    def check_structure(self, size: int) -> None:
        if size > self.most_structure:
            self.refuse("its structure would grow", "max_manifest_bytes")

    def check_numbers(self, size: int) -> None:
        if size > self.most_numbers:
            self.refuse(f"its {self.stored} bytes would expand", "max_expanded_bytes")

    def check_nesting(self, depth: int) -> None:
        if depth > self.most_nesting:
            self.refuse("it is nested", "max_nesting")

    def take(self, memory: int) -> None:
        """For Python's own objects, which are many times larger than what they stand for."""
        self._memory -= memory
        if self._memory < 0:
            self.refuse("its structure would grow", "max_manifest_bytes")

    def spend(self, structure: int = 0, numbers: int = 0) -> None:
        self.take(_MEMORY_OF_STRUCTURE * structure)
        self._structure -= structure
        self._numbers += numbers
        self.check_structure(self.most_structure - self._structure)
        self.check_numbers(self._numbers)


class Global:
    """A class or function that the pickle names."""

    __slots__ = ("module", "name")

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __str__(self) -> str:
        return repr(f"{self.module}.{self.name}"[:120])[1:-1]


class Record:
    """What the pickle would have had `maker` make of `arguments`, and then done to that."""

    __slots__ = ("arguments", "items", "maker", "pairs", "state")

    def __init__(self, maker: Any, arguments: Any = ()) -> None:
        self.maker, self.arguments = maker, arguments
        self.state: Any = None
        self.items: list[Any] = []
        self.pairs: list[tuple[Any, Any]] = []

    def append(self, item: Any) -> None:
        self.items.append(item)

    def extend(self, items: Iterable[Any]) -> None:
        self.items.extend(items)

    add = append

    def __setitem__(self, key: Any, value: Any) -> None:
        self.pairs.append((key, value))


class OldText(bytes):
    """Python 2's `str`, which may be text or bytes."""


# These are records too, since hashing a key that is nested deeply enough crashes Python.
DICT, SET, FROZENSET = (Global("builtins", name) for name in ("dict", "set", "frozenset"))
_OUTSIDE = Global("pickle", "persistent_id")


class Source:
    """Refuses a length that the stream cannot or may not have, before any memory is taken."""

    def __init__(self, stream: IO[bytes], budget: Budget, is_compressed: bool) -> None:
        self._stream, self._budget = stream, budget
        self._left = budget.stored * (_MOST_DEFLATE_RATIO if is_compressed else 1)

    def _count(self, size: int) -> None:
        self._left -= size
        self._budget.bytes_read += size
        if self._left < 0:
            raise TruncatedError("the pickle ends too early")
        self._budget.check_numbers(self._budget.bytes_read)

    def read(self, size: int) -> bytes:
        self._count(size)
        data = self._stream.read(size)
        if len(data) < size:
            raise TruncatedError("the pickle ends too early")
        return data

    def readline(self) -> bytes:
        room = self._budget.most_numbers - self._budget.bytes_read
        line = self._stream.readline(min(room, self._left) + 1)
        self._count(len(line))
        if not line.endswith(b"\n"):
            raise TruncatedError("the pickle ends too early")
        return line


class _Steps:
    """The unpickler's table of opcodes, which counts them."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def __getitem__(self, opcode: int) -> Callable[[Any], None]:
        self._budget.opcodes -= 1
        if self._budget.opcodes < 0:
            self._budget.refuse("its structure would grow", "max_manifest_bytes")
        if opcode in _MAKES_RECORD:
            self._budget.take(_MEMORY_OF_RECORD)
        elif opcode not in _STEPS:
            raise CorruptError(f"the pickle is damaged: {opcode:#04x} is no opcode")
        return _STEPS[opcode]


# The unpickler that is written in C cannot be kept from hashing keys, from calling what is in the
# process's cache of extensions, or from allocating a memo of any size.
class _Unpickler(pickle._Unpickler):
    stack: list[Any]
    metastack: list[Any]
    memo: dict[int, Any]
    read: Callable[[int], bytes]
    readline: Callable[[], bytes]
    pop_mark: Callable[[], list[Any]]

    def __init__(self, source: Source, budget: Budget) -> None:
        super().__init__(source)
        self.dispatch = _Steps(budget)  # type: ignore[assignment, misc]
        self._budget = budget

    def find_class(self, module: str, name: str) -> Global:
        if module.startswith("joblib.numpy_pickle"):
            raise UnsupportedError("it is joblib's, which puts arrays between a pickle's opcodes")
        return Global({"__builtin__": "builtins", "copy_reg": "copyreg"}.get(module, module), name)

    def persistent_load(self, pid: Any) -> Record:
        return Record(_OUTSIDE)

    def get_extension(self, code: int) -> None:
        self.stack.append(Global("copyreg", f"extension_{code}"))

    def _decode_string(self, value: bytes) -> OldText:
        return OldText(value)

    def _instantiate(self, maker: Any, arguments: list[Any]) -> None:
        self.stack.append(Record(maker, tuple(arguments)))

    def load_reduce(self) -> None:
        arguments = self.stack.pop()
        if type(arguments) is not tuple:
            raise ValueError("the arguments of a call are no tuple")
        self.stack[-1] = Record(self.stack[-1], arguments)

    load_newobj = load_reduce

    def load_newobj_ex(self) -> None:
        self.stack.pop()
        self.load_reduce()

    def load_build(self) -> None:
        state = self.stack.pop()
        if type(self.stack[-1]) is not Record:
            raise ValueError("it gives a state to what is no instance")
        self.stack[-1].state = state

    def load_empty_dict(self) -> None:
        self.stack.append(Record(DICT))

    def load_dict(self) -> None:
        items, record = self.pop_mark(), Record(DICT)
        record.pairs += zip(items[::2], items[1::2], strict=True)
        self.stack.append(record)

    def load_empty_set(self) -> None:
        self.stack.append(Record(SET))

    def load_frozenset(self) -> None:
        items = self.pop_mark()
        self.stack.append(Record(FROZENSET, (items,)))

    def load_bytearray8(self) -> None:
        self.stack.append(bytearray(self.read(*struct.unpack("<Q", self.read(8)))))

    def load_next_buffer(self) -> None:
        raise UnsupportedError("its numbers were pickled out of band, and are not in the file")

    def load_put(self) -> None:
        index = int(self.readline())
        # Larger ones can be chosen to have the same hash.
        if not 0 <= index < 2**32:
            raise ValueError("an index of the memo is out of range")
        self.memo[index] = self.stack[-1]

    def load_mark(self) -> None:
        self._budget.check_nesting(len(self.metastack) + 1)
        super().load_mark()  # type: ignore[misc]


_STEPS: dict[int, Callable[[Any], None]] = pickle._Unpickler.dispatch | {
    getattr(pickle, name.removeprefix("load_").upper())[0]: step
    for name, step in vars(_Unpickler).items()
    if name.startswith("load_")
}


def read_records(source: Source, budget: Budget) -> Any:
    """The next pickle, as records, globals, lists, tuples and values that hold no others."""
    try:
        return _Unpickler(source, budget).load()
    except Error:
        raise
    except (
        ArithmeticError,
        AttributeError,
        DeprecationWarning,
        LookupError,
        TypeError,
        ValueError,
        pickle.UnpicklingError,
        struct.error,
    ) as error:
        raise CorruptError(f"the pickle is damaged: {ascii(str(error)[:100])[1:-1]}") from None
