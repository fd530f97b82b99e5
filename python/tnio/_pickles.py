"""Opens the files that hold pickles, which the C library does not read (docs/pickles.md)."""

import ast
import contextlib
import gzip
import io
import os
import pickle
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tnio._c import StrPath, c, c_path
from tnio._context import Options, context, is_set, report, warn
from tnio._document import Document, from_packed
from tnio._errors import (
    CorruptError,
    Error,
    LimitError,
    LossyError,
    OutOfMemoryError,
    TruncatedError,
    UnsupportedError,
    exception,
)
from tnio._packing import Node, Packer, Unread, pack_tree
from tnio._pickle_stream import Budget, Source, read_records
from tnio._pickle_values import MISFITS, Interpreter, explain
from tnio.adapters import _tenpy_packing

_LIBRARYS_NOTE = b"skipped, as pickled Python objects"
_NPY, _ZIP, _GZIP = b"\x93NUMPY", b"PK\3\4", b"\x1f\x8b"
_MOST_NPY_HEADER = 10000
_SUFFIXES = (".pkl", ".pklz", ".pickle", ".pkl.gz", ".pickle.gz")
# With these a pickle of protocol 0 or 1 can start, but so can a text.
_OLD_STARTS = b"(])}cIJKMLFGNSTUVXP"
_PYTORCH_MAGIC = 0x1950A86A20F9469CFC6C

_read: set[tuple[int, ...]] = set()
"""The versions of the files whose pickles were read."""


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def guard(path: StrPath, options: Mapping[str, Any]) -> None:
    """tnio writes no pickles, so nothing that it saves can stand in for one."""
    try:
        was_read = _read and _version(os.stat(c_path(path))) in _read
    except OSError:
        return
    if was_read and not is_set(options.get("overwrite")):
        raise LossyError(
            f"{os.fspath(path)}: its pickled objects would be lost; save under another name, or "
            "set overwrite to replace it"
        )


class _SkippingPacker(Packer):
    """Leaves out a member that it cannot hold."""

    def __init__(self) -> None:
        super().__init__(pack=lambda value: _tenpy_packing.pack(value, self._note))
        self.losses: list[tuple[str, str]] = []
        self._path = ""
        self._failed: dict[int, tuple[Any, str]] = {}
        self._first_losses: dict[int, str] = {}

    def _note(self, text: str) -> None:
        self.losses.append((self._path, explain(text)))

    def node(self, value: Any, path: str) -> Node:
        self._path, count = path, len(self.losses)
        node = super().node(value, path)
        if len(self.losses) > count:
            self._first_losses.setdefault(id(value), self.losses[count][1])
        elif id(value) in self._seen and id(value) in self._first_losses:
            self.losses.append((path, self._first_losses[id(value)]))
        return node

    def _members(self, path: str, members: Iterable[tuple[Any, str, Any]]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for key, name, item in members:
            if id(item) not in self._failed:
                depth, opened = len(self._keys), set(self._open)
                try:
                    nodes |= super()._members(path, [(key, name, item)])
                    continue
                except (LimitError, MemoryError):
                    raise
                except (Error, *MISFITS) as error:
                    self._failed[id(item)] = item, explain(error)
                    self._keys, self._open = self._keys[:depth], opened
            self.losses.append((f"{path}/{name}", self._failed[id(item)][1]))
        return nodes


def _is_object_array(stream: Any) -> bool:
    """Leaves the stream after the NPY header."""
    start = stream.read(len(_NPY) + 2)
    if start[:-2] != _NPY:
        return False
    size = int.from_bytes(stream.read(2 if start[-2] == 1 else 4), "little")
    try:
        header = ast.literal_eval(stream.read(min(size, _MOST_NPY_HEADER)).decode("latin1"))
        return header["descr"] in ("|O", "|O4", "|O8", "O")
    except (*MISFITS, SyntaxError, RecursionError, MemoryError):
        return False


class _Reader:
    """Gives NotImplemented for a file without pickles."""

    def __init__(self, file: io.BufferedReader, name: str, wanted: str) -> None:
        self._file, self._name, self._wanted = file, name, wanted.strip("/")
        self.budget = Budget(os.fstat(file.fileno()).st_size)
        self.has_other_members = False
        self._is_archive = False
        self.advice: list[str] = []

    def _value(self, records: Any, wanted: str) -> Any:
        interpreter = Interpreter(self.budget)
        interpreter.open_path(records, wanted)
        return interpreter.value(records)

    def _object_array(self, stream: Any, is_compressed: bool, wanted: str) -> Any:
        records = read_records(Source(stream, self.budget, is_compressed), self.budget)
        # Reaching the end is what checks a ZIP member's CRC.
        if stream.read(1):
            raise CorruptError("bytes follow the pickle of its object array")
        array = self._value(records, wanted)
        # This is how NumPy saves a dict, or any other object.
        return array[()] if isinstance(array, np.ndarray) and not array.ndim else array

    def _archive(self) -> Any:
        tree: dict[str, Any] = {}
        with zipfile.ZipFile(self._file) as archive:
            for member in archive.infolist():
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    return NotImplemented
                with archive.open(member) as stream:
                    if _is_object_array(stream):
                        self._is_archive = True
                        name = member.filename.removesuffix(".npy")
                        wanted = self._wanted.removeprefix(f"{name}/")
                        tree[name] = self._object_array(stream, True, wanted)
                    else:
                        self.has_other_members = True
        return tree or NotImplemented

    def _pickles(self, stream: Any, is_compressed: bool) -> Any:
        start = stream.peek(2)[:2]
        is_sure = start[:1] == pickle.PROTO and b"\2" <= start[1:] <= b"\5"
        is_sure |= self._name.lower().endswith(_SUFFIXES)
        if not start or start[:1] not in pickle.PROTO + _OLD_STARTS:
            return NotImplemented
        source, found = Source(stream, self.budget, is_compressed), list[Any]()
        try:
            while stream.peek(1):
                found.append(read_records(source, self.budget))
                if type(found[0]) is int and found[0] == _PYTORCH_MAGIC:
                    return NotImplemented
        except CorruptError as error:
            if not is_sure:
                return NotImplemented
            if not found:
                raise
            found.append(Unread(f"the rest of the file, where {error}"))
        if len(found) > 1:
            self.advice.append(f"it holds {len(found)} pickles in a row, which are given as a list")
        return self._value(found if len(found) > 1 else found[0], self._wanted)

    def tree(self) -> Any:
        start = self._file.peek(len(_NPY))
        try:
            if start.startswith(_NPY):
                is_pickled = _is_object_array(self._file)
                return (
                    self._object_array(self._file, False, self._wanted)
                    if is_pickled
                    else NotImplemented
                )
            if start.startswith(_ZIP):
                return self._archive()
            if start.startswith(_GZIP):
                with gzip.GzipFile(fileobj=self._file) as stream:
                    return self._pickles(stream, True)
            return self._pickles(self._file, False)
        except Error:
            raise
        except (
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            if isinstance(error, RecursionError):
                raise
            if start.startswith(_ZIP) and not self._is_archive:
                return NotImplemented
            kind = TruncatedError if isinstance(error, EOFError) else CorruptError
            raise kind(f"it cannot be unpacked: {explain(error)}") from None


def _describe(losses: list[tuple[str, str]], wanted: str) -> list[str]:
    """One note, for those on the way to `wanted` or below it."""
    wanted = f"/{wanted.strip('/')}/".replace("//", "/")
    own = [x for x in losses if wanted.startswith(f"{x[0]}/") or x[0].startswith(wanted)]
    listed = [f"{repr(path or '/')[1:-1]:.200} ({why})" for path, why in own[:5]]
    more = f" and {len(own) - 5} more" * (len(own) > 5)
    return [f"skipped: {', '.join(listed)}{more}"] if own else []


def _add_arrays(document: Document, path: StrPath, format: str | None) -> list[str]:
    """Those of an npz file that are not pickled, which stay unread. Gives the library's notes."""
    with Options({"format": format}) as settings:
        try:
            others = Document._taking(c.open(context(), c_path(path), settings))
        except UnsupportedError as error:
            return [str(error).removeprefix(f"{os.fsdecode(path)}: ")]
        finally:
            notes = [x.decode(errors="replace") for x in settings._notes if _LIBRARYS_NOTE not in x]
            settings._notes.clear()
    for index, name in enumerate(others):
        c.document_add_from(document, name, others, index)
    return [note.removeprefix(f"{os.fsdecode(path)}: ") for note in notes]


def _read_document(path: StrPath, file: Any, options: Mapping[str, Any]) -> Document | None:
    name, wanted = os.fsdecode(path), str(options.get("object") or options.get("branch") or "")
    reader = _Reader(file, name, wanted)
    tree = reader.tree()
    if tree is NotImplemented:
        return None
    _read.add(_version(os.fstat(file.fileno())))
    packer = _SkippingPacker()
    if isinstance(tree, Unread):
        raise UnsupportedError(
            f"tnio does not read what is pickled in it ({tree.why}); object= takes one member of "
            "an instance, by its name"
        )
    try:
        document = tree if isinstance(tree, Document) else from_packed(pack_tree(tree, packer))
    except Error:
        raise
    except MISFITS as error:
        raise CorruptError(f"what is pickled in it is damaged: {explain(error)}") from None
    reader.budget.check_numbers(sum(value.nbytes for _, value in packer.objects))
    notes = _describe(packer.losses, wanted) + packer.notes
    if reader.has_other_members:
        notes += _add_arrays(document, path, options.get("format"))
    report(notes, options.get("strict"), f"{name}: ")
    for text in reader.advice:
        warn(f"{name}: {text}")
    with Options({**options, "format": None}) as settings:
        admitted = Document._taking(c.document_admit(document, settings), document)
    admitted._given = document._given
    return admitted


@contextlib.contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise type(error)(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
    except RecursionError:
        raise LimitError(f"{name}: it is nested too deeply for Python") from None
    except MemoryError:
        raise OutOfMemoryError(f"{name}: out of memory") from None
    except OSError as error:
        raise exception("io", f"{name}: {error.strerror}", error.errno or 0) from None


def _open_pickles(path: StrPath, options: Mapping[str, Any]) -> Document | None:
    # A pipe cannot be read again.
    is_file = os.path.isfile(path) and os.access(path, os.R_OK)
    if not is_file or options.get("format") not in (None, "npy", "npz"):
        return None
    with _blaming(os.fsdecode(path)), open(path, "rb") as file:
        return _read_document(path, file, options)


def open_any(path: StrPath, options: Mapping[str, Any]) -> Document:
    """The library is asked first, so that a file without pickles costs nothing more."""
    with Options(options) as settings:
        try:
            document = Document._taking(c.open(context(), c_path(path), settings))
        except Error:
            if (found := _open_pickles(path, options)) is None:
                raise
        else:
            has_pickles = any(_LIBRARYS_NOTE in note for note in settings._notes)
            if not has_pickles or (found := _open_pickles(path, options)) is None:
                return document
        settings._notes.clear()
        return found
