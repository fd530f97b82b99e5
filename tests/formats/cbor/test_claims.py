"""Files whose checksums are right and whose manifests are not. Each is refused for its own reason,
from a file and from a pipe, within a second and 64 MiB."""

import resource
from pathlib import Path

import cbor2
import pytest

from tests.support import cbor_reference as reference
from tests.support.cbor_reference import document, leg, tensor

MATRIX = tensor([leg("out", [0, 1], [2, 1]), leg("in", [0, 1], [2, 1])])
NUMBERS = [bytes(range(MATRIX["bytes"]))]


def with_tensor(**changes):
    return reference.write(document(MATRIX | changes), NUMBERS)


def with_root(changes):
    return reference.write(document(MATRIX) | changes, NUMBERS)


def with_encoded_member(encoded):
    return reference.write(b"\xa4" + cbor2.dumps(document())[1:] + b"\x61x" + encoded)


def one_sector(*pairs):
    return [leg("out", [label], [dim]) for label, dim in pairs]


# 2^40 blocks of one element, in a manifest of about 1 KB.
HUGE_TABLE = [leg("out", [0, 0], [1, 1])] * 20 + [leg("in", [0] * 32, [1] * 32)] * 4

CASES = {
    "zero dimension": (
        with_tensor(legs=[leg("out", [0, 1], [2, 0]), MATRIX["legs"][1]]),
        "zero dimension",
    ),
    "duplicate block key": (with_tensor(keys=[0, 0, 0, 0]), "duplicate block key"),
    "overflowing extents": (with_tensor(legs=one_sector((0, 2**32), (0, 2**32))), "extents"),
    "overflowing charges": (
        with_tensor(legs=one_sector((2**63 - 1, 1), (2**63 - 1, 1), (2, 5))),
        "charges overflows",
    ),
    "overflowing file size": (with_tensor(bytes=2**63 - 8), "size of the file overflows"),
    "huge table, claimed": (
        with_tensor(legs=HUGE_TABLE, blocks=2**40, bytes=2**43),
        "blocks: 1099511627776",
    ),
    "large table, claimed": (
        with_tensor(legs=HUGE_TABLE[8:22], blocks=2**22, bytes=2**25),
        "blocks: 4194304",
    ),
    "huge table, hidden": (with_tensor(legs=HUGE_TABLE), "more blocks than"),
    "more blocks than bytes": (with_tensor(blocks=41), "cannot be 41 blocks"),
    "huge block": (
        reference.write(document(tensor(one_sector((0, 2**25)))), NUMBERS),
        "truncated",
    ),
    "changed fusion rule": (with_tensor(layout="0" * 16), "layout"),
    "huge array": (with_encoded_member(b"\x9a\xff\xff\xff\xff"), "claims 4294967295 items"),
    "huge text": (with_encoded_member(b"\x7a\xff\xff\xff\xff"), "runs past the end"),
    "deep nesting": (with_encoded_member(b"\x81" * 10**6 + b"\x00"), "max_nesting"),
    "huge manifest": (reference.MAGIC + reference.word(2**63), "max_manifest_bytes"),
    "missing manifest": (reference.MAGIC + reference.word(60 << 20), "manifest: truncated"),
    "newer version": (reference.write({"version": 2}), "newer"),
    "required root key": (with_root({"!zstd": True}), "!zstd"),
    "required tensor key": (with_tensor(**{"!zstd": True}), "!zstd"),
    "no chunk size": (reference.write({"version": 1, "objects": []}), "chunk_size"),
    "zero chunk size": (reference.write(document(MATRIX, chunk_size=0)), "chunk_size"),
    "huge chunk size": (with_root({"chunk_size": 2**40}), "chunk_size"),
    "no map": (reference.write([]), '"version" is missing'),
}


@pytest.mark.parametrize("name", ["file.tnio", "-"])
@pytest.mark.parametrize("case", CASES)
def test_is_refused(tnio, case, name):
    file, cause = CASES[case]
    Path("file.tnio").write_bytes(file)
    assert cause in tnio.refuses("verify", name, input=file, capped=True)
    assert cause in tnio.refuses("convert", name, "out.tnio", input=file, capped=True)
    assert not Path("out.tnio").exists()


def test_no_disk_space_is_reserved_for_a_pipes_claim(tnio):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    file, cause = CASES["huge block"]
    assert cause in tnio.refuses("convert", "-", "out.tnio", input=file, preexec_fn=limit_files)


def test_unknown_keys_are_skipped(tnio):
    note = {"note": {"!inside": [1.5, None]}}
    legs = [item | note for item in MATRIX["legs"]]
    file = reference.write(document(MATRIX | note | {"legs": legs}) | note, NUMBERS)
    tnio("convert", "-", "out.tnio", input=file, capped=True)
    assert Path("out.tnio").read_bytes() == with_tensor()
