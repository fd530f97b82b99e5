"""Opens the files that hold pickles, which the C library does not read (docs/guides/pickles.md)."""

import ast
import contextlib
import gzip
import io
import os
import pickle
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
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
from tnio._leaves import INFO
from tnio._packing import CHARGE, Unread, pack_tree
from tnio._pickle_packing import SkippingPacker, is_within
from tnio._pickle_stream import Budget, Record, Source, read_records
from tnio._pickle_values import MISFITS, Interpreter, explain, members_of, unread_for

_LIBRARYS_NOTE = "skipped, as pickled Python objects"
_NO_ARRAY = re.compile(r"it is a ZIP archive with no array to read \((.*)\)", re.DOTALL)
_NPY, _ZIP, _GZIP = b"\x93NUMPY", b"PK\3\4", b"\x1f\x8b"
_MOST_NPY_HEADER = 10000
_SUFFIXES = (".pkl", ".pklz", ".pickle", ".pkl.gz", ".pickle.gz")
# With these a pickle of protocol 0 or 1 can start, but so can a text.
_OLD_STARTS = b"(])}cIJKMLFGNSTUVXP"
_PYTORCH_MAGIC = 0x1950A86A20F9469CFC6C
_UNPACKING_FAULTS = (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)
_CHUNK = 1 << 20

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
        # The library saves nothing under these suffixes, with or without the option.
        is_futile = os.fsdecode(path).lower().endswith((".pkl", ".pklz", ".pickle", ".npy"))
        way_out = "another suffix" if is_futile else "another name, or set overwrite to replace it"
        raise LossyError(
            f"{os.fsdecode(path)}: its pickled objects would be lost; save under {way_out}"
        )


def _is_object_array(stream: Any) -> bool:
    """Leaves the stream after the NPY header."""
    start = stream.read(len(_NPY) + 2)
    if start[:-2] != _NPY:
        return False
    size = int.from_bytes(stream.read(2 if start[-2] == 1 else 4), "little")
    header = stream.read(min(size, _MOST_NPY_HEADER)).decode("latin1")
    try:
        return ast.literal_eval(header)["descr"] in ("|O", "|O4", "|O8", "O")
    except (*MISFITS, SyntaxError, RecursionError, MemoryError):
        return False


def _can_unpack(member: zipfile.ZipInfo) -> bool:
    is_encrypted = member.flag_bits & 1
    return not is_encrypted and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _holds_objects(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    try:
        with archive.open(member) as stream:
            return _is_object_array(stream)
    except _UNPACKING_FAULTS:
        return False


class _Reader:
    """Gives NotImplemented for a file without pickles."""

    def __init__(self, file: io.BufferedReader, name: str, wanted: str) -> None:
        self._file, self._name, self._wanted = file, name, wanted.strip("/")
        self.budget = Budget(os.fstat(file.fileno()).st_size)
        self.has_other_members = False
        self.failed_members: set[str] = set()
        self.advice: list[str] = []
        self.damage: str | None = None
        self.is_instance = False

    def _value(self, records: Any, wanted: str) -> Any:
        interpreter = Interpreter(self.budget)
        interpreter.open_path(records, wanted)
        value = interpreter.value(records)
        self.damage = self.damage or interpreter.damage
        self.is_instance = type(records) is Record and members_of(records) is not None
        return value

    def _object_array(self, stream: Any, is_compressed: bool, wanted: str) -> Any:
        records = read_records(Source(stream, self.budget, is_compressed), self.budget)
        # Reaching the end is what checks a ZIP member's CRC.
        if stream.read(1):
            raise CorruptError("bytes follow the pickle of its object array")
        array = self._value(records, wanted)
        # This is how NumPy saves a dict, or any other object.
        return array[()] if isinstance(array, np.ndarray) and not array.ndim else array

    def _check_to_end(self, stream: Any) -> None:
        while chunk := stream.read(_CHUNK):
            self.budget.spend(numbers=len(chunk))

    def _member(self, stream: Any, name: str) -> Any:
        """NotImplemented if it is the library's to read."""
        if _is_object_array(stream):
            try:
                return self._object_array(stream, True, self._wanted.removeprefix(f"{name}/"))
            except Error:
                # Damage can look like anything else.
                self._check_to_end(stream)
                raise
        if not self._wanted or is_within(name, self._wanted):
            self._check_to_end(stream)
        return NotImplemented

    def _archive(self) -> Any:
        try:
            archive = zipfile.ZipFile(self._file)
        except _UNPACKING_FAULTS:
            return NotImplemented
        members = list(filter(_can_unpack, archive.infolist()))
        if not any(_holds_objects(archive, member) for member in members):
            return NotImplemented
        tree: dict[str, Any] = {}
        for member in members:
            name = member.filename.removesuffix(".npy")
            try:
                with archive.open(member) as stream:
                    value = self._member(stream, name)
            except (LimitError, MemoryError, RecursionError):
                raise
            except (Error, *_UNPACKING_FAULTS) as error:
                value = unread_for(error)
                self.failed_members.add(member.filename)
            if value is not NotImplemented:
                tree[name] = value
        self.has_other_members = len(tree) < len(archive.infolist())
        return tree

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
            found.append(Unread(f"the rest of the file, where {error}", is_damage=True))
        if len(found) > 1:
            self.advice.append(f"its pickles in a row are given as a list of {len(found)}")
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
        except (Error, RecursionError):
            raise
        except _UNPACKING_FAULTS as error:
            kind = TruncatedError if isinstance(error, EOFError) else CorruptError
            raise kind(f"it cannot be unpacked: {explain(error)}") from None


def _add_arrays(
    document: Document, path: StrPath, options: Mapping[str, Any], failed: set[str]
) -> list[str]:
    """Those of an npz file that are not pickled. Gives the library's notes, but for the members
    that have `failed` already."""
    with Options({key: options.get(key) for key in ("format", "skip_damaged")}) as settings:
        try:
            others = Document._taking(c.open(context(), c_path(path), settings))
            notes = [x.decode(errors="replace") for x in settings._notes]
        except (CorruptError, UnsupportedError) as error:
            # It has found no array, and names the first member that it could not read.
            if isinstance(error, CorruptError) and not _skips_damage(options):
                raise
            cause = str(error).removeprefix(f"{os.fsdecode(path)}: ")
            sound = _NO_ARRAY.fullmatch(cause)
            others, notes = Document({}), [sound[1] if sound else f"skipped: {cause}"]
        finally:
            settings._notes.clear()
    for index, name in enumerate(others):
        if failed.isdisjoint((name[1:], f"{name[1:]}.npy")):
            c.document_add_from(document, name, others, index)
    notes = [x.removeprefix(f"{os.fsdecode(path)}: ") for x in notes if _LIBRARYS_NOTE not in x]
    return [x for x in notes if x.removeprefix("skipped: member ").partition(": ")[0] not in failed]


def _skips_damage(options: Mapping[str, Any]) -> bool:
    return options.get("skip_damaged") is None or is_set(options["skip_damaged"])


def _pack(
    tree: Any, reader: _Reader, wanted: str, skips_damage: bool
) -> tuple[Document, list[str]]:
    """Gives the notes too."""
    if isinstance(tree, Document):
        return tree, []
    if isinstance(tree, Unread) and not tree.is_damage:
        hint = "; object= takes one of its members, by name" * reader.is_instance
        raise UnsupportedError(f"tnio does not read what is pickled in it ({tree.why}){hint}")
    damage = tree.why if isinstance(tree, Unread) else None
    before = CHARGE.set(reader.budget.take)
    try:
        packer = SkippingPacker(f"/{wanted.strip('/')}".rstrip("/"), skips_damage)
        packed = None if damage else pack_tree(tree, packer)
    except Error:
        raise
    except MISFITS as error:
        packed, damage = None, explain(error)
    finally:
        CHARGE.reset(before)
    notes = packer.finish()
    # Not all damage costs a member of the tree.
    if packed is None or (reader.damage and not skips_damage):
        raise CorruptError(f"what is pickled in it is damaged: {damage or reader.damage}")
    reader.budget.check_numbers(sum(value.nbytes for _, value in packed.objects))
    if packer.damage:
        packed.types.setdefault(INFO, {})["incomplete"] = True
    return from_packed(packed), notes


def _read_document(path: StrPath, file: Any, options: Mapping[str, Any]) -> Document | None:
    name, wanted = os.fsdecode(path), str(options.get("object") or options.get("branch") or "")
    reader = _Reader(file, name, wanted)
    tree = reader.tree()
    if tree is NotImplemented:
        return None
    _read.add(_version(os.fstat(file.fileno())))
    document, notes = _pack(tree, reader, wanted, _skips_damage(options))
    if reader.has_other_members:
        notes += _add_arrays(document, path, options, reader.failed_members)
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

        def instead() -> Document | None:
            """The library's notes stand only if there are no pickles."""
            notes = settings._notes.copy()
            settings._notes.clear()
            if (found := _open_pickles(path, options)) is None:
                settings._notes += notes
            return found

        try:
            document = Document._taking(c.open(context(), c_path(path), settings))
        except Error:
            if (found := instead()) is None:
                raise
            return found
        has_pickles = any(_LIBRARYS_NOTE.encode() in note for note in settings._notes)
        return found if has_pickles and (found := instead()) is not None else document
