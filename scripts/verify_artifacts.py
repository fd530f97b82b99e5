#!/usr/bin/env python3
"""Audit runs, checkpoints, trajectories and manifests without tnio. Nothing is written.

This follows run-files.md, trajectories.md and qslib.md under docs/, and shares no code with
the library. It needs only Python 3.10. With the package `blake3` it hashes large files, and with
`pyarrow` it decodes the parts of a trajectory. A state is checked as bytes, and never interpreted.

exit status:
  0  everything was checked, and is sound
  1  there is a fault
  2  the command line is wrong, or a path is no such artifact
  3  no fault was found, but something could not be checked
"""

import argparse
import ast
import importlib
import json
import math
import os
import re
import stat
import struct
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

SOUND, FAULTY, UNUSABLE, PARTIAL = range(4)
FALLBACK_BYTES = 4 << 20
MAX_RECORD_BYTES = 256 << 20
CHECKPOINT_FILES = [
    f"{name}.json" for name in ("checkpoint", "config", "first-config", "not-finite", "trajectory")
]

Record = dict[str, Any]


class Fault(Exception):
    """An artifact breaks its specification."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Fault(message)


def optional_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


# ---- BLAKE3, for when the package is missing -----------------------------------------------------

# The first 32 bits of the fractions of these square roots.
IV = [math.isqrt(prime << 64) & 0xFFFFFFFF for prime in (2, 3, 5, 7, 11, 13, 17, 19)]
PERMUTATION = (2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8)
COLUMNS_THEN_DIAGONALS = [
    (i, 4 + (i + slant) % 4, 8 + (i + 2 * slant) % 4, 12 + (i + 3 * slant) % 4, 8 * slant + 2 * i)
    for slant in (0, 1)
    for i in range(4)
]
CHUNK_START, CHUNK_END, PARENT, ROOT = 1, 2, 4, 8
KEY = struct.pack("<8I", *IV)


def compress(chaining: bytes, block: bytes, counter: int, flags: int) -> bytes:
    mask = 0xFFFFFFFF
    v = [*struct.unpack("<8I", chaining), *IV[:4], counter & mask, counter >> 32, len(block), flags]
    m = list(struct.unpack("<16I", block.ljust(64, b"\0")))
    for _ in range(7):
        for a, b, c, d, k in COLUMNS_THEN_DIAGONALS:
            for word, first, second in ((m[k], 16, 12), (m[k + 1], 8, 7)):
                v[a] = (v[a] + v[b] + word) & mask
                x = v[d] ^ v[a]
                v[d] = (x >> first | x << 32 - first) & mask
                v[c] = (v[c] + v[d]) & mask
                x = v[b] ^ v[c]
                v[b] = (x >> second | x << 32 - second) & mask
        m = [m[i] for i in PERMUTATION]
    return struct.pack("<8I", *(v[i] ^ v[i + 8] for i in range(8)))


def python_blake3(data: bytes, first_chunk: int = 0, root: int = ROOT) -> bytes:
    """Hash a subtree. Its left child has the largest power of two of chunks that leaves a rest."""
    if len(data) > 1024:
        cut = 1 << (len(data) - 1).bit_length() - 1
        left = python_blake3(data[:cut], first_chunk, 0)
        right = python_blake3(data[cut:], first_chunk + cut // 1024, 0)
        return compress(KEY, left + right, 0, PARENT | root)
    chaining = KEY
    for at in range(0, max(len(data), 1), 64):
        flags = (CHUNK_START if at == 0 else 0) | (CHUNK_END | root if at + 64 >= len(data) else 0)
        chaining = compress(chaining, data[at : at + 64], first_chunk, flags)
    return chaining


BLAKE3 = optional_module("blake3")


def digest(pieces: Iterable[bytes]) -> str:
    if not BLAKE3:
        return python_blake3(b"".join(pieces)).hex()
    hasher = BLAKE3.blake3()
    for piece in pieces:
        hasher.update(piece)
    return str(hasher.hexdigest())


# ---- Schemas: a type takes a value and its place, and gives the value in its canonical form ------

Type = Callable[[Any, str], Any]
REQUIRED, LEFT_OUT = object(), object()


def scalar(what: str, test: Callable[[Any], object], convert: Any = None) -> Type:
    def check(value: Any, place: str) -> Any:
        require(test(value), f"{place} must be {what}")
        return convert(value) if convert else value

    return check


def integer(low: int, high: int) -> Type:
    return scalar(f"an integer from {low} to {high}", lambda v: type(v) is int and low <= v <= high)


def text(what: str, pattern: str, convert: Any = None) -> Type:
    return scalar(what, lambda v: type(v) is str and re.fullmatch(pattern, v, re.S), convert)


def one_of(*words: str) -> Type:
    return scalar(" or ".join(words), lambda v: v in words)


def list_of(item: Type) -> Type:
    def check(value: Any, place: str) -> Any:
        require(type(value) is list, f"{place} must be a list")
        return [item(v, f"{place}[{i}]") for i, v in enumerate(value)]

    return check


def map_of(item: Type) -> Type:
    def check(value: Any, place: str) -> Any:
        require(type(value) is dict, f"{place} must be a map")
        return {key: item(value[key], f"{place}.{key}") for key in sorted(value)}

    return check


def fields(**members: Type | tuple[Type, Any]) -> Type:
    """An object. Each member is a type, or a type and its default."""

    def check(value: Any, place: str) -> Any:
        require(type(value) is dict, f"{place} must be an object")
        for key in value:
            require(key in members, f"{place} has the unknown field {key}")
        result = {}
        for key, member in members.items():
            kind, default = member if isinstance(member, tuple) else (member, REQUIRED)
            if value.get(key) is not None:
                result[key] = kind(value[key], f"{place}.{key}")
            elif default is not LEFT_OUT:
                require(default is not REQUIRED, f"{place} lacks the field {key}")
                result[key] = default
        return result

    return check


def ruled(kind: Type, rules: Callable[[Record], None]) -> Type:
    def check(value: Any, place: str) -> Any:
        result = kind(value, place)
        rules(result)
        return result

    return check


def where(kind: Type, rule: str, test: Callable[[Any], object]) -> Type:
    return lambda v, at: ruled(kind, lambda new: require(test(new), f"in {at}, {rule}"))(v, at)


def some(item: Type) -> Type:
    return where(list_of(item), "there must be an item", bool)


def differ(items: Iterable[object]) -> bool:
    listed = list(items)
    return len(set(listed)) == len(listed)


def distinct(key: str, item: Type) -> Type:
    return where(list_of(item), f"each {key} must differ", lambda v: differ(i[key] for i in v))


def is_path(value: Any) -> bool:
    return type(value) is str and "\\" not in value and not {"", ".", ".."} & {*value.split("/")}


def free(value: Any, place: str) -> Any:
    return value


def float_bits(value: Any) -> int | None:
    """Those of an infinity or NaN."""
    if type(value) is dict and list(value) == ["$f64"]:
        found = re.fullmatch("[7f]ff[0-9a-f]{13}", str(value["$f64"]), re.IGNORECASE)
        return int(found[0], 16) if found else None
    return None


def setting(value: Any, place: str, own: bool = False) -> Any:
    """`own` takes the rules of the user's own parameters."""
    if own and (float_bits(value) or 0) % 2**52:
        return {"$f64": "7ff8000000000000"}
    if type(value) in (dict, list):
        each = map_of if type(value) is dict else list_of
        return each(lambda v, at: setting(v, at, own))(value, place)
    if type(value) is float and value.is_integer():
        return int(value) if (-(2**63) <= value < 2**64 if own else abs(value) <= 2**53) else value
    return value


def floats(value: Any, place: str) -> Any:
    return (list_of(FLOAT) if type(value) is list else FLOAT)(value, place)


# Python also counts U+001C to U+001F as white space, and Unicode does not.
VISIBLE = r"[\S\x1c-\x1f]"
NAME = scalar("text that is not blank", lambda v: type(v) is str and re.search(VISIBLE, v))
CHECKSUM = text("64 hex digits", "[0-9a-fA-F]{64}", str.lower)
PATH = scalar("a relative path that stays inside", is_path, lambda v: os.fsdecode(v.encode()))
FLOAT = scalar("a number", lambda v: type(v) in (int, float), float)
TOLERANCE = where(FLOAT, "no tolerance is negative", lambda v: v >= 0)
BOOLEAN = scalar("true or false", lambda v: type(v) is bool)
TRUE = scalar("true", lambda v: v is True)
U64 = integer(0, 2**64 - 1)
SIZE = integer(0, 2**63 - 1)
SEED = where(list_of(integer(0, 255)), "there must be 32 bytes", lambda v: len(v) == 32)


def has_its_sites(config: Record) -> bool:
    sites = config["conventions"].get("sites")
    if config["conventions"]["site_order"] != "custom":
        return sites is None
    return len(sites or ()) == config["model"]["num_sites"] and sorted(sites) == [
        *range(len(sites))
    ]


def is_bound_once(entry: Record) -> bool:
    if "ranges" not in entry:
        return "checksum" in entry
    return "checksum" not in entry and sum(r["bytes"] for r in entry["ranges"]) == entry["bytes"]


CHACHA20 = where(
    fields(
        algorithm=NAME,
        seed=SEED,
        stream=(U64, 0),
        position_blocks=U64,
        word_in_block=(integer(0, 15), 0),
        position_words=text("decimal text", "[0-9]{1,21}"),
    ),
    "the two forms of the position must agree",
    lambda v: int(v["position_words"]) == 16 * v["position_blocks"] + v["word_in_block"],
)


def rng_state(value: Any, place: str) -> Any:
    chacha20 = type(value) is dict and str(value.get("algorithm")).lower() == "chacha20"
    return (CHACHA20 if chacha20 else fields(algorithm=NAME, state=free))(value, place)


CONFIG = fields(
    schema_version=NAME,
    run_id=NAME,
    conventions=fields(
        site_order=(one_of("row_major", "column_major", "snake", "custom"), "row_major"),
        sites=(list_of(SIZE), LEFT_OUT),
        byte_order=(one_of("little_endian", "big_endian"), "little_endian"),
        basis=NAME,
        other=(map_of(setting), {}),
    ),
    model=fields(
        kind=NAME,
        num_sites=integer(1, 2**63 - 1),
        coefficients=(map_of(floats), {}),
        disorder=(
            fields(
                distribution=(NAME, None),
                seed=(U64, None),
                realization_index=(U64, None),
                realized=where(map_of(floats), "there must be an entry", bool),
            ),
            None,
        ),
    ),
    solver=fields(
        backend=NAME,
        dtype=NAME,
        tolerances=(map_of(TOLERANCE), {}),
        rng=(fields(algorithm=NAME, seed_scheme=(NAME, None), seed=(U64, None)), None),
    ),
    application=(map_of(setting), {}),
)
ENTRY = fields(
    path=PATH,
    checksum=(CHECKSUM, LEFT_OUT),
    bytes=SIZE,
    ranges=(list_of(fields(checksum=CHECKSUM, bytes=SIZE)), LEFT_OUT),
)
FILE: dict[str, Any] = dict(path=PATH, checksum=CHECKSUM, bytes=SIZE)
HEAD = dict(schema_version=NAME, config_checksum=CHECKSUM)
COLUMN_TYPE = text("a column's type", r"text|(bool|i32|i64|u64|f32|f64|c64|c128)(\[\])?")
COLUMNS = distinct("name", fields(name=NAME, type=COLUMN_TYPE))
SOME_COLUMNS = where(COLUMNS, "there must be a column", bool)
PARTS = list_of(fields(**FILE, rows=SIZE, columns=(SOME_COLUMNS, LEFT_OUT), lost=(TRUE, LEFT_OUT)))
EARLIER = fields(**FILE), LEFT_OUT

# For each schema_version, the kind of record that it is, and its type.
SCHEMAS: dict[str, tuple[str, Type]] = {
    "tnio-config-v1": (
        "configuration",
        where(CONFIG, "a custom order, and no other, lists each site once", has_its_sites),
    ),
    "tnio-config-v2": (
        "configuration",
        fields(schema_version=NAME, parameters=map_of(lambda v, at: setting(v, at, own=True))),
    ),
    "tnio-manifest-v1": (
        "manifest",
        fields(
            **HEAD,
            entries=distinct(
                "path", where(ENTRY, "a checksum or ranges must cover the file", is_bound_once)
            ),
            complete=TRUE,
        ),
    ),
    "tnio-checkpoint-v1": (
        "checkpoint",
        fields(
            **HEAD,
            run_id=NAME,
            state=fields(path=PATH, format=NAME, layout_fingerprint=CHECKSUM),
            progress=fields(step=U64, rng=(rng_state, LEFT_OUT), controls=(map_of(free), {})),
        ),
    ),
    "tnio-trajectory-mark-v1": ("mark", fields(schema_version=NAME, parts=SIZE, checksum=CHECKSUM)),
    "tnio-not-finite-v1": (
        "not-finite record",
        fields(
            schema_version=NAME,
            objects=some(text("text", ".*")),
            part=(text("text", ".*"), LEFT_OUT),
        ),
    ),
    "tnio-parquet-dataset-v1": (
        "trajectory",
        fields(
            **HEAD, columns=SOME_COLUMNS, parts=list_of(fields(**FILE, rows=SIZE)), complete=BOOLEAN
        ),
    ),
    "tnio-parquet-dataset-v2": (
        "trajectory",
        fields(**HEAD, columns=COLUMNS, earlier=EARLIER, parts=PARTS, complete=BOOLEAN),
    ),
    "tnio-parquet-page-v1": (
        "page",
        fields(
            schema_version=NAME,
            earlier=EARLIER,
            parts=where(PARTS, "there must be 16 entries", lambda v: len(v) == 16),
        ),
    ),
}


# ---- qslib's schemas -----------------------------------------------------------------------------


def identity_of(term: Record) -> str:
    channel, name = term["channel"], term["name"] or ""
    return (
        "bond:{first},{second};image:{image_x},{image_y};source:{source};"
        "direction:{direction_x},{direction_y};"
    ).format(**term) + (
        f"channel:{len(channel.encode())}:{channel};name:{len(name.encode())}:{name}"
    )


def geometry_rules(geometry: Record, sites: int) -> None:
    dimensions, coordinates = geometry["dimensions"], geometry["coordinates"]
    product = 1
    for dimension in dimensions:
        product = min(product * dimension, sites + 1)
    require(product == sites, "the product of the dimensions is not num_sites")
    require(len(geometry["boundaries"]) == len(dimensions), "each dimension needs a boundary")
    if coordinates or geometry["kind"] == "custom":
        require(len(coordinates) == sites, "each site needs coordinates")


def qslib_config_rules(config: Record) -> None:
    model, conventions = config["model"], config["conventions"]
    sites, bonds, onsite = model["num_sites"], model["interactions"], model["onsite_terms"]
    geometry_rules(model["geometry"], sites)
    require(model["basis"] == conventions["basis"], "the two bases differ")
    require(model["geometry"]["site_order"] == conventions["site_order"], "the site orders differ")
    for term in bonds:
        require(term["first"] < term["second"] < sites, f"{term['identity']} has wrong sites")
        require(term["source"] in (term["first"], term["second"]), "a source is not of its bond")
        require(term["identity"] == identity_of(term), f"{term['identity']} is not its fields")
    require(all(term["site"] < sites for term in onsite), "an onsite term has no such site")
    require(differ((term["site"], term["role"]) for term in onsite), "a site has a role twice")
    require(differ(model["resolved_term_ids"]), "an identity is repeated")
    for key, of_term in ("resolved_term_ids", "identity"), ("resolved_coefficients", "coefficient"):
        require(model[key] == [t[of_term] for t in bonds + onsite], f"{key} are not the terms'")
    if disorder := model["disorder"]:
        coefficients = {term["identity"]: term["coefficient"] for term in bonds}
        mapping = disorder["identity_mapping"]
        require(differ(mapping), "identity_mapping repeats an identity")
        require(
            [coefficients.get(identity) for identity in mapping] == disorder["coefficients"],
            "the disorder's coefficients are not those of its interactions",
        )


def accepted_state_rules(state: Record) -> None:
    evolution = state["evolution"]
    require(
        evolution["dt_min"] <= state["next_step"] <= evolution["dt_max"],
        "next_step must lie from dt_min to dt_max",
    )
    require(not evolution["adaptive"] or evolution["method"] != "Euler", "Euler cannot be adaptive")


def envelope_rules(envelope: Record) -> None:
    state, arrays = envelope["accepted_state"], envelope["arrays"]
    require(envelope["accepted_step"] == state["accepted_steps"], "the two steps differ")
    key = "parameter_layout_fingerprint"
    require(envelope[key] == state[key], "the two fingerprints differ")
    paths = ["checkpoint.json", "payload.bin", "rng-state.bin", *(a["path"] for a in arrays)]
    require(differ(paths), "an array's path is taken")
    shapes = [a["shape"] for a in arrays if a["name"] == "parameters"]
    require(shapes == [state["parameter_shape"]], "no array parameters has parameter_shape")


COUNT = integer(1, 2**64 - 1)
SITE, I32, I8 = integer(0, 2**32 - 1), integer(-(2**31), 2**31 - 1), integer(-128, 127)
POSITIVE = where(FLOAT, "the number must be above 0", lambda v: v > 0)
CONVENTIONS, SEED_SCHEME = one_of("qslib-conventions-v1"), one_of("qslib-seed-v1")
BASIS, SITE_ORDER = one_of("x", "y", "z"), one_of("row_major", "custom")
QSLIB_HEAD = dict(**HEAD, convention_schema=CONVENTIONS)

QSLIB_MODEL = fields(
    kind=NAME,
    num_sites=COUNT,
    resolved_coefficients=list_of(FLOAT),
    resolved_term_ids=list_of(NAME),
    basis=BASIS,
    geometry=fields(
        kind=one_of("chain", "rectangular", "triangular", "custom", "explicit"),
        dimensions=some(COUNT),
        boundaries=list_of(one_of("open", "periodic")),
        site_order=SITE_ORDER,
        coordinates=list_of(some(FLOAT)),
    ),
    interactions=list_of(
        fields(
            identity=NAME,
            first=SITE,
            second=SITE,
            channel=text(
                "a channel",
                f"ising_zz|heisenberg_exchange|rydberg_density_density|generic:{VISIBLE}+",
            ),
            name=(text("a word", f"{VISIBLE}+"), None),
            coefficient=FLOAT,
            multiplicity=COUNT,
            image_x=I32,
            image_y=I32,
            source=SITE,
            direction_x=I8,
            direction_y=I8,
        )
    ),
    onsite_terms=list_of(fields(identity=NAME, site=SITE, role=NAME, coefficient=FLOAT)),
    physical_constant=FLOAT,
    disorder=(
        fields(
            seed=SEED,
            seed_scheme=SEED_SCHEME,
            rng_algorithm=one_of("chacha20"),
            distribution=NAME,
            realization_index=U64,
            identity_mapping=some(NAME),
            coefficients=list_of(FLOAT),
        ),
        None,
    ),
)
QSLIB_CONFIG = fields(
    schema_version=NAME,
    run_id=NAME,
    conventions=fields(
        schema=CONVENTIONS, site_order=SITE_ORDER, byte_order=one_of("little_endian"), basis=BASIS
    ),
    model=QSLIB_MODEL,
    solver=fields(
        backend=NAME,
        dtype=one_of("f64"),
        rng_algorithm=one_of("chacha20"),
        seed_scheme=SEED_SCHEME,
        master_seed=SEED,
        tolerances=where(
            map_of(TOLERANCE), "no key is blank", lambda v: all(re.search(VISIBLE, k) for k in v)
        ),
        qslib_version=NAME,
        software_revision=NAME,
    ),
)
ACCEPTED_STATE = fields(
    schema_version=one_of("qslib-accepted-state-v1"),
    physical_time=FLOAT,
    next_step=FLOAT,
    accepted_steps=U64,
    rejected_steps=U64,
    parameter_layout_fingerprint=NAME,
    parameter_shape=some(COUNT),
    dtype=one_of("f64"),
    order=one_of("C"),
    evolution=fields(
        method=one_of("Euler", "Heun"),
        error_metric=one_of("Euclidean", "Qgt"),
        adaptive=BOOLEAN,
        step_tolerance=POSITIVE,
        dt_min=POSITIVE,
        dt_max=POSITIVE,
        safety_factor=where(POSITIVE, "the number must be at most 1", lambda v: v <= 1),
        seed=U64,
        seed_algorithm_version=integer(1, 1),
    ),
)
QSLIB_RNG = fields(
    schema_version=one_of("qslib-rng-state-v1"),
    algorithm=one_of("chacha20"),
    seed=SEED,
    position_blocks=U64,
)
ARRAY = fields(
    name=NAME,
    path=PATH,
    dtype=one_of("f64"),
    shape=some(COUNT),
    order=one_of("C"),
    checksum=CHECKSUM,
)
ENVELOPE = fields(
    **QSLIB_HEAD,
    run_id=NAME,
    accepted_step=U64,
    parameter_layout_fingerprint=NAME,
    rng_state_checksum=CHECKSUM,
    rng_state_path=one_of("rng-state.bin"),
    payload_checksum=CHECKSUM,
    payload_path=one_of("payload.bin"),
    accepted_state=ruled(ACCEPTED_STATE, accepted_state_rules),
    rng_state=QSLIB_RNG,
    arrays=distinct("name", ARRAY),
)
QSLIB_PART = where(
    fields(**FILE),
    "a part is a .parquet file that is not empty",
    lambda v: v["path"].endswith(".parquet") and v["bytes"],
)
QSLIB_COLUMNS = [("step", "u64"), ("time", "f64"), ("energy", "f64")]

SCHEMAS |= {
    "qslib-config-v1": ("configuration", ruled(QSLIB_CONFIG, qslib_config_rules)),
    "qslib-checkpoint-v1": ("checkpoint", ruled(ENVELOPE, envelope_rules)),
    "qslib-manifest-v1": (
        "manifest",
        fields(**QSLIB_HEAD, entries=distinct("path", fields(**FILE)), complete=TRUE),
    ),
    "qslib-parquet-dataset-v1": (
        "trajectory",
        fields(**QSLIB_HEAD, parts=list_of(QSLIB_PART), complete=BOOLEAN),
    ),
}


# ---- JSON: strict on the way in, and canonical on the way out ------------------------------------


def unique_members(pairs: list[tuple[str, Any]]) -> Record:
    result = dict(pairs)
    require(len(result) == len(pairs), "a field is repeated")
    return result


def finite_float(spelling: str) -> float:
    require(math.isfinite(float(spelling)), f"{spelling} is not a finite number")
    return float(spelling)


def integer_of_64_bits(spelling: str) -> int:
    require(len(spelling) < 22 and -(2**63) <= int(spelling) < 2**64, "an integer passes 64 bits")
    return int(spelling)


def float_text(number: float) -> str:
    shortest = Decimal(repr(number))
    if number != 0 and not 1e-5 <= abs(number) < 1e16:
        return f"{shortest.normalize():e}"
    plain = f"{shortest:f}"
    return plain if "." in plain else plain + ".0"


def canonical(value: Any, plus: str = "+", indent: str = "") -> str:
    inner = indent + "  "
    if type(value) is float:
        return float_text(value).replace("+", plus)
    if float_bits(value):
        return json.dumps(value, separators=(",", ":")).lower()
    if type(value) is dict and value:
        lines = [
            f"{inner}{canonical(key)}: {canonical(v, plus, inner)}" for key, v in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if type(value) is list and value:
        return "[\n" + ",\n".join(inner + canonical(v, plus, inner) for v in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


# ---- Files ---------------------------------------------------------------------------------------


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Turn whatever bad content can raise into a fault that names the file."""
    try:
        yield
    except OSError as error:
        raise Fault(f"{path}: {error.strerror or error}") from error
    except (Fault, ValueError, RecursionError) as error:
        raise Fault(f"{path}: {error}") from error


def regular_file(directory: Path, name: str) -> Path:
    path = directory
    for part in name.split("/"):
        path /= part
        mode = path.lstat().st_mode
        require(not stat.S_ISLNK(mode), f"{part} is a symbolic link")
    require(stat.S_ISREG(mode), "it is not a regular file")
    return path


def files_below(path: Path, base: Path) -> list[str]:
    """Their names relative to `base`. A file gives itself."""
    found = [p for p in path.rglob("*") if not p.is_dir()] if path.is_dir() else [path]
    return sorted(p.relative_to(base).as_posix() for p in found)


def small_file(directory: Path, name: str) -> bytes:
    path = regular_file(directory, name)
    require(path.stat().st_size <= MAX_RECORD_BYTES, f"it is longer than {MAX_RECORD_BYTES} bytes")
    return path.read_bytes()


def stretch(path: Path, offset: int, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        for done in range(0, size, 1 << 20):
            yield file.read(min(1 << 20, size - done))


def kind_of(record: Record) -> str:
    return SCHEMAS[record["schema_version"]][0]


def dialect(record: Record) -> str:
    """Either "tnio" or "qslib"."""
    return str(record["schema_version"].partition("-")[0])


def parse(directory: Path, name: str) -> Any:
    value = json.loads(
        small_file(directory, name).decode("utf-8-sig"),
        object_pairs_hook=unique_members,
        parse_float=finite_float,
        parse_constant=finite_float,
        parse_int=integer_of_64_bits,
    )
    # Encoding refuses half a surrogate pair.
    plain = json.dumps(value, ensure_ascii=False).encode()
    require(b"\\u0000" not in plain.replace(b"\\\\", b""), "a text has U+0000")
    return value


def spelled(value: Any) -> Any:
    """A user's own value, as `parameters` has it."""
    if type(value) is dict:
        return {"$" * key.startswith("$") + key: spelled(v) for key, v in value.items()}
    return [*map(spelled, value)] if type(value) is list else value


def load(directory: Path, name: str, *kinds: str, users: bool = False) -> Record:
    """`users` also takes a user's own parameters, which have no schema_version."""
    with about(directory / name):
        value = parse(directory, name)
        if users and type(value) is dict and "schema_version" not in value:
            value = {"schema_version": "tnio-config-v2", "parameters": spelled(value)}
        version = value.get("schema_version") if type(value) is dict else None
        require(type(version) is str and version in SCHEMAS, f"unknown schema_version {version}")
        require(kind_of(value) in kinds, f"a {kinds[0]} belongs here, not a {kind_of(value)}")
        record: Record = SCHEMAS[value["schema_version"]][1](value, "the record")
        return record


def load_if_there(directory: Path, name: str, kind: str) -> Record | None:
    return load(directory, name, kind) if os.path.lexists(directory / name) else None


def check_npy(path: Path, shape: list[int]) -> None:
    with path.open("rb") as file:
        require(file.read(8) == b"\x93NUMPY\1\0", "it is not NPY 1.0")
        try:
            header = ast.literal_eval(file.read(int.from_bytes(file.read(2), "little")).decode())
        except (SyntaxError, TypeError, MemoryError) as error:
            raise Fault("its header is no Python literal") from error
        wanted = {"descr": "<f8", "fortran_order": False, "shape": tuple(shape)}
        require(header == wanted, f"its header is not {wanted}")
        size = path.stat().st_size - file.tell()
        require(size == 8 * math.prod(shape), f"{size} bytes of numbers do not fit its shape")
        while numbers := array("d", file.read(1 << 20)):
            if sys.byteorder == "big":
                numbers.byteswap()
            require(all(map(math.isfinite, numbers)), "a number is not finite")


# ---- Columns -------------------------------------------------------------------------------------

ARROW_TYPES = dict(float="f32", double="f64", int32="i32", int64="i64", uint64="u64", string="text")
COMPLEX_TYPES = {"real f32, imag f32": "c64", "real f64, imag f64": "c128"}


def type_name(arrow: Any) -> str:
    """A column's type for one of Arrow's, or else Arrow's own name."""
    name = str(arrow).removeprefix("large_").removeprefix("fixed_size_")
    if name.startswith("list<"):
        return type_name(arrow.value_type) + "[]"
    if name.startswith("struct<"):
        return COMPLEX_TYPES.get(", ".join(f"{f.name} {type_name(f.type)}" for f in arrow), name)
    return ARROW_TYPES.get(name, name)


def check_values(column: Any, kind: str, may_be_missing: bool) -> None:
    require(may_be_missing or not column.null_count, "it has a null where none may be")
    if kind.endswith("[]"):
        check_values(column.flatten(), kind[:-2], False)
    elif kind in COMPLEX_TYPES.values():
        whole = all(half.null_count == column.null_count for half in column.flatten())
        require(whole, "it has a null in a complex number")
    elif kind == "text":
        require(not any("\0" in (v or "") for v in column.to_pylist()), "a text has U+0000")


def columns_of(manifest: Record, entry: Record) -> list[tuple[str, str]]:
    if dialect(manifest) == "qslib":
        return QSLIB_COLUMNS
    return [(c["name"], c["type"]) for c in entry.get("columns") or manifest["columns"]]


def parts_rules(manifest: Record, parts: list[Record]) -> None:
    require(differ(part["path"] for part in parts), "two parts have one path")
    SIZE(sum(part.get("rows", 0) for part in parts), "the number of all rows")
    shapes: dict[str, str] = {}
    for entry in [{}, *parts]:
        for name, kind in columns_of(manifest, entry):
            shape = "text" if kind == "text" else "a vector" if "[" in kind else "a number"
            first = shapes.setdefault(name, shape)
            require(shape == first, f"the column {name} is both {first} and {shape}")


# ---- Audits --------------------------------------------------------------------------------------


@dataclass
class Audit:
    """What was found below one path. All of it must belong to one first configuration."""

    fallback_bytes: int
    # The configuration's checksum, and for qslib also that of its older spelling.
    checksums: list[str] = field(default_factory=list)
    # Those of the newest good checkpoint, which a later job may have made with another.
    newest: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    # What is no fault, or what no package would let this script check.
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.faults.append(str(fault))

    def belongs(self, path: Path, *checksums: str) -> None:
        if self.checksums and not {*checksums} & {*self.checksums}:
            raise Fault(f"{path}: its configuration is {checksums[0]}, not {self.checksums[0]}")
        self.checksums += [c for c in checksums if c not in self.checksums]

    def configuration(
        self, directory: Path, name: str = "config.json", users: bool = False
    ) -> None:
        config = load(directory, name, "configuration", users=users)
        signs = ["+", ""] if dialect(config) == "qslib" else ["+"]
        with about(directory / name):
            checksums = [digest([canonical(config, plus).encode()]) for plus in signs]
        self.belongs(directory / name, *checksums)

    def users_file(self, path: Path) -> None:
        real = path.resolve()
        self.configuration(real.parent, real.name, users=True)

    def unlisted(self, directory: Path, names: Iterable[str], entries: list[Record]) -> None:
        for name in sorted({*names} - {"manifest.json", *(entry["path"] for entry in entries)}):
            self.notes.append(f"{directory / name}: the manifest does not list it")

    def bound_file(self, directory: Path, entry: Record) -> None:
        with about(directory / entry["path"]):
            path = regular_file(directory, entry["path"])
            size, offset = path.stat().st_size, 0
            entry = {"bytes": size} | entry
            require(size == entry["bytes"], f"it has {size} bytes, not {entry['bytes']}")
            if not BLAKE3 and size > self.fallback_bytes:
                self.unchecked.append(f"{path}: the checksum of so large a file needs blake3")
                return
            for piece in entry.get("ranges", [entry]):
                found = digest(stretch(path, offset, piece["bytes"]))
                require(found == piece["checksum"], f"the checksum from byte {offset} on differs")
                offset += piece["bytes"]

    def manifest(self, directory: Path, manifest: Record) -> None:
        self.belongs(directory / "manifest.json", manifest["config_checksum"])
        for entry in manifest["entries"]:
            with self.carrying_on():
                self.bound_file(directory, entry)
        self.unlisted(directory, files_below(directory, directory), manifest["entries"])

    def qslib_files(self, directory: Path, envelope: Record) -> None:
        copies = {"payload": "accepted_state", "rng_state": "rng_state"}
        for prefix, key in copies.items():
            name = envelope[f"{prefix}_path"]
            self.bound_file(directory, {"path": name, "checksum": envelope[f"{prefix}_checksum"]})
            with about(directory / name):
                kind = ACCEPTED_STATE if prefix == "payload" else QSLIB_RNG
                same = kind(parse(directory, name), "the record") == envelope[key]
                require(same, f"it is not the {key} of checkpoint.json")
        for entry in envelope["arrays"]:
            self.bound_file(directory, entry)
            with about(directory / entry["path"]):
                check_npy(directory / entry["path"], entry["shape"])

    def checkpoint(self, directory: Path, step: int | None = None) -> Record | None:
        """Give its mark ({} without one), or None if it is not good. A run gives `step`."""
        known = len(self.faults)
        record = load(directory, "checkpoint.json", "checkpoint")
        own = dialect(record) == "tnio"
        there = [name for name in CHECKPOINT_FILES if os.path.lexists(directory / name)]
        changed = own and "first-config.json" in there
        # This audit shares its findings, but not its configuration.
        made = replace(self, checksums=[]) if changed else self
        made.belongs(directory / "checkpoint.json", record["config_checksum"])
        if own or os.path.lexists(directory / "manifest.json"):
            manifest = load(directory, "manifest.json", "manifest")
            made.manifest(directory, manifest)
        if own or "config.json" in there:
            made.configuration(directory)
        if changed:
            self.configuration(directory, "first-config.json")
        if own:
            state = directory / record["state"]["path"]
            listed = {entry["path"] for entry in manifest["entries"]}
            with about(directory):
                for name in there + files_below(state, directory):
                    require(name in listed, f"the manifest does not list {name}")
            self.notes.append(f"{state}: checked as bytes; its format and fingerprint need tnio")
        else:
            self.qslib_files(directory, record)
        found = record["progress"]["step"] if own else record["accepted_step"]
        require(step in (None, found), f"{directory}: it holds step {found}")
        mark = load_if_there(directory, "trajectory.json", "mark") or {}
        if bad := own and load_if_there(directory, "not-finite.json", "not-finite record"):
            part = f", first in {bad['part']}" if "part" in bad else ""
            self.notes.append(f"{directory}: it is not finite in {', '.join(bad['objects'])}{part}")
        good = not bad and len(self.faults) == known
        if good or step is None:
            self.newest = made.checksums
        return mark if good else None

    def part(self, path: Path, entry: Record, manifest: Record) -> None:
        parquet = optional_module("pyarrow.parquet")
        if not parquet:
            self.unchecked.append(f"{path}: decoding its rows needs pyarrow")
            return
        qslib, wanted = dialect(manifest) == "qslib", columns_of(manifest, entry)
        may_be_missing = manifest["schema_version"] == "tnio-parquet-dataset-v2"
        labels = {f"{dialect(manifest)}_config_checksum": manifest["config_checksum"]}
        if qslib:
            labels["qslib_convention_schema"] = manifest["convention_schema"]
        try:
            # pyarrow cannot open a path that is not UTF-8.
            with path.open("rb") as source, parquet.ParquetFile(source, pre_buffer=False) as file:
                found = [(column.name, type_name(column.type)) for column in file.schema_arrow]
                require(found == wanted, f"it has the columns {found}, not {wanted}")
                metadata = (file.metadata.metadata or {}) | (file.schema_arrow.metadata or {})
                for key, label in labels.items():
                    bound = metadata.get(key.encode(), b"").decode().lower()
                    require(bound == label, f"its {key} is not the manifest's")
                count = 0
                for batch in file.iter_batches(use_threads=False):
                    for column, (_, kind) in zip(batch.columns, wanted, strict=True):
                        check_values(column, kind, may_be_missing)
                        if qslib:
                            require(all(map(math.isfinite, column.to_pylist())), "it is not finite")
                    count += batch.num_rows
        except importlib.import_module("pyarrow").ArrowException as error:
            raise Fault(str(error)) from error
        require(count == entry.get("rows", count), f"it has {count} rows, not {entry.get('rows')}")

    def parts_of(self, directory: Path, manifest: Record) -> list[Record]:
        pages, seen = [manifest], set()
        while entry := pages[-1].get("earlier"):
            require(entry["path"] not in seen, f"{directory / entry['path']}: it precedes itself")
            seen.add(entry["path"])
            self.bound_file(directory, entry)
            pages.append(load(directory, entry["path"], "page"))
        parts = [part for page in reversed(pages) for part in page["parts"]]
        with about(directory / "manifest.json"):
            parts_rules(manifest, parts)
        return parts

    def trajectory(self, directory: Path, manifest: Record) -> list[Record]:
        """Give its parts."""
        self.belongs(directory / "manifest.json", manifest["config_checksum"])
        parts, row = self.parts_of(directory, manifest), 0
        for entry in parts:
            path, rows = directory / entry["path"], entry.get("rows", 0)
            if "lost" in entry:
                self.notes.append(f"{path}: it is lost, with {rows} row(s) from row {row} on")
            else:
                with self.carrying_on():
                    self.bound_file(directory, entry)
                    with about(path):
                        self.part(path, entry, manifest)
            row += rows
        self.unlisted(directory, (path.name for path in directory.glob("[!.]*.parquet")), parts)
        with about(directory / "COMPLETE"):
            if os.path.lexists(directory / "COMPLETE"):
                require(manifest["complete"], "the manifest beside it is incomplete")
                marker = f"{dialect(manifest)}-dataset-complete-v1\n".encode()
                require(small_file(directory, "COMPLETE") == marker, "it has the wrong content")
        return parts

    def run(self, directory: Path) -> None:
        self.configuration(directory)
        if os.path.lexists(directory / "manifest.json"):
            self.notes.append(f"{directory}/manifest.json: it is no part of a run, and not checked")
        newest_mark = None
        for step, path in checkpoints_of(directory):
            with self.carrying_on():
                if (mark := self.checkpoint(path, step)) is not None:
                    newest_mark = mark
        folder, parts = directory / "trajectory", []
        if manifest := load_if_there(folder, "manifest.json", "trajectory"):
            parts = [part["checksum"].encode() for part in self.trajectory(folder, manifest)]
        if newest_mark:
            count = newest_mark["parts"]
            require(
                count <= len(parts) and digest(parts[:count]) == newest_mark["checksum"],
                f"{folder}: it does not start with the {count} parts of the newest good checkpoint",
            )

    def anything(self, path: Path) -> str | None:
        """Give the kind of artifact, or None if it is none."""
        if path.is_file():
            self.users_file(path)
            return "configuration"
        if os.path.lexists(path / "checkpoint.json"):
            self.checkpoint(path)
            return "checkpoint"
        if os.path.lexists(path / "config.json") and (path / "checkpoints").is_dir():
            self.run(path)
            return "run"
        if os.path.lexists(path / "manifest.json"):
            manifest = load(path, "manifest.json", "manifest", "trajectory")
            if kind_of(manifest) == "manifest":
                self.manifest(path, manifest)
            else:
                self.trajectory(path, manifest)
                require(os.path.lexists(path / "COMPLETE"), f"{path}: it is not marked COMPLETE")
            return kind_of(manifest)
        return None


def checkpoints_of(run: Path) -> list[tuple[int, Path]]:
    folder = run / "checkpoints"
    with about(folder):
        names = os.listdir(folder)
    steps = {int(name[5:]) for name in names if re.fullmatch("step-[0-9]{12,20}", name)}
    paths = [(step, folder / f"step-{step:012}") for step in sorted(steps) if step < 2**64]
    return [(step, path) for step, path in paths if os.path.lexists(path)]


def say(line: str) -> None:
    """Names must not drive the terminal. Bytes that are no text, in a path, are shown as \\xNN."""
    line = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", line)
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding))


def report(path: Path, audit: Audit, required: Audit) -> int:
    kind = None
    with audit.carrying_on():
        try:
            kind = audit.anything(path)
        except OSError as error:
            raise Fault(f"{error.filename or path}: {error.strerror}") from error
        if kind:
            required.belongs(path, *(audit.newest or audit.checksums))
    found = {"fault": audit.faults, "note": audit.notes, "not checked": audit.unchecked}
    for label, lines in found.items():
        for line in lines:
            say(f"{label}: {line}")
    if audit.faults:
        say(f"{path}: FAULTY")
        return FAULTY
    if not kind:
        say(f"{path}: this is no run, checkpoint, trajectory, manifest or configuration")
        return UNUSABLE
    verdict = "PARTLY CHECKED" if audit.unchecked else "sound"
    checksums = audit.newest if kind == "checkpoint" else audit.checksums
    say(f"{path}: {verdict} {kind}, config_checksum {checksums[0]}")
    return PARTIAL if audit.unchecked else SOUND


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path, help="a directory, or a configuration in JSON")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="the JSON configuration that it must have"
    )
    parser.add_argument(
        "--fallback-bytes",
        type=int,
        default=FALLBACK_BYTES,
        metavar="N",
        help="without blake3, hash files of up to N bytes in Python (default: %(default)s)",
    )
    options = parser.parse_args(arguments)
    required = Audit(options.fallback_bytes)
    if options.config:
        try:
            required.users_file(options.config)
        except Fault as fault:
            say(str(fault))
            return UNUSABLE
    return report(options.path, Audit(options.fallback_bytes), required)


if __name__ == "__main__":
    sys.exit(main())
