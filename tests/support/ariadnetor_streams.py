"""Unusual and malformed files. tests/interop checks that ariadnetor judges them as tnio does."""

import struct

import cbor2
import numpy as np

INT32_MAX = 2**31 - 1


def u1(charge):
    return list(struct.pack("<i", charge))


def leg(direction, *sectors):
    return {"direction": direction, "blocks": [{"sector": u1(q), "dim": n} for q, n in sectors]}


def site(body, elements, order="ColumnMajor"):
    return {"order": order, "body": body, "data_len": 8 * elements}


def sparse(elements, *legs, flux=0):
    return site({"BlockSparse": {"flux": u1(flux), "indices": list(legs)}}, elements)


def dense(*shape):
    elements = 0 if 0 in shape else int(np.prod(shape))
    return site({"Dense": {"shape": list(shape)}}, elements, "RowMajor")


def chain(*sites, symmetry="U1", scalar="F64", form="Unknown"):
    return {
        "format_version": 1,
        "scalar_type": scalar,
        "storage_type": "BlockSparse" if symmetry else "Dense",
        "sector_type": symmetry,
        "canonical_form": form,
        "sites": list(sites),
    }


def frame(encoded, elements):
    numbers = np.arange(1, elements + 1, dtype="<f8").tobytes()
    return b"ARIADMPS" + struct.pack("<Q", len(encoded)) + encoded + numbers


def stream(manifest):
    return frame(cbor2.dumps(manifest), sum(s["data_len"] for s in manifest["sites"]) // 8)


def transform(item, change):
    """Apply `change` to every value of a tree, children first."""
    if isinstance(item, dict):
        item = {key: transform(value, change) for key, value in item.items()}
    elif isinstance(item, list):
        item = [transform(value, change) for value in item]
    return change(item)


def each_map(manifest, change):
    return transform(manifest, lambda item: change(item) if isinstance(item, dict) else item)


EDGE = leg("Out", (0, 1))
SPIN = leg("Out", (-1, 1), (1, 1))
SITE = sparse(5, EDGE, SPIN, leg("In", (-1, 2), (1, 3)))
PLAIN = chain(SITE, form={"Mixed": {"center": 0}})
DENSE = chain(dense(1, 2, 1), symmetry=None)


def edited(old, new):
    """PLAIN, with the first `old` in its encoded manifest replaced."""
    encoded = cbor2.dumps(PLAIN)
    assert old in encoded
    return frame(encoded.replace(old, new, 1), 5)


def setting(key, value):
    """PLAIN, with every `key` set to `value`."""
    return frame(cbor2.dumps(each_map(PLAIN, lambda m: m | {key: value} if key in m else m)), 5)


def without(key):
    changed = each_map(PLAIN, lambda m: {k: v for k, v in m.items() if k != key})
    return frame(cbor2.dumps(changed), 5)


# Files that ariadnetor loads and saves again unchanged.
ODD = {
    "no_sites": stream(chain(scalar="C32", symmetry={"Pair": ["U1", "Z2"]}, form="Left")),
    "no_dense_sites": stream(chain(scalar="F32", symmetry=None)),
    "leg_without_sectors": stream(chain(sparse(0, EDGE, SPIN, leg("In")), SITE)),
    "site_without_blocks": stream(chain(SITE, sparse(0, EDGE, SPIN, leg("In", (0, 1))))),
    "dense_extent_zero": stream(chain(dense(1, 2, 0), dense(0, 2, 1), symmetry=None)),
    "huge_extents_after_zero": stream(chain(dense(0, 2**40, 2**40), symmetry=None)),
    "huge_unused_sector": stream(chain(sparse(1, EDGE, EDGE, leg("In", (0, 1), (1, 2**62))))),
    "center_out_of_range": stream(chain(SITE, form={"Mixed": {"center": 2**40}})),
    "partial_reversed": stream(chain(SITE, form={"Partial": {"left_end": 9, "right_start": 2}})),
    "bonds_disagree": stream(chain(SITE, SITE)),
    "dense_bonds_disagree": stream(chain(dense(2, 2, 3), dense(4, 2, 5), symmetry=None)),
    "other_directions": stream(chain(sparse(1, leg("In", (1, 1)), leg("In", (-1, 1)), EDGE))),
    "other_ranks": stream(
        chain(sparse(1), sparse(0, flux=1), sparse(2, SPIN, SPIN), sparse(6, *[SPIN] * 4), SITE)
    ),
    "other_dense_ranks": stream(chain(dense(), dense(3), dense(1, 2, 2, 3), symmetry=None)),
    "extreme_charges": stream(
        chain(sparse(1, leg("Out", (-(2**31), 1)), leg("Out", (INT32_MAX, 1)), EDGE, flux=-1))
    ),
    "sums_never_formed": stream(chain(sparse(0, *[leg("Out", (INT32_MAX, 1))] * 2, leg("In")))),
    "most_combinations": stream(chain(sparse(1, *[leg("Out", *[(q, 1) for q in range(256)])] * 3))),
}

# Other spellings of a file, and the one that ariadnetor saves.
RESPELLED = {
    name: (spelling, stream(PLAIN))
    for name, spelling in {
        "keys_reversed": stream(each_map(PLAIN, lambda m: dict(reversed(m.items())))),
        "unknown_keys": stream(
            each_map(PLAIN, lambda m: m | {"note": [1.5, {"a": None}]} if len(m) > 1 else m)
        ),
        "byte_strings": stream(
            each_map(
                PLAIN, lambda m: {k: bytes(m[k]) if k in ("sector", "flux") else m[k] for k in m}
            )
        ),
        "long_head": edited(b"cdim\x01", b"cdim\x1b" + struct.pack(">Q", 1)),
        "tag": frame(b"\xd9\xd9\xf7" + cbor2.dumps(PLAIN), 5),
        "indefinite_map": frame(b"\xbf" + cbor2.dumps(PLAIN)[1:] + b"\xff", 5),
    }.items()
}
RESPELLED["no_sector_type"] = (
    stream({key: value for key, value in DENSE.items() if key != "sector_type"}),
    stream(DENSE),
)

# Files that ariadnetor refuses, and what tnio says about each.
MALFORMED = {
    "manifest_is_array": (frame(cbor2.dumps(list(PLAIN.values())), 5), "manifest: expected a map"),
    "empty_manifest": (frame(b"", 0), "manifest: CBOR byte 0"),
    "endless_manifest": (b"ARIADMPS" + b"\xff" * 16, "header: a manifest of 18446744073709551615"),
    "repeated_key": (edited(b"\xa6", b"\xa7esites\x80"), 'duplicate map key "sites"'),
    "integer_key": (edited(b"\xa6", b"\xa7\x01\x01"), "key is not text"),
    "no_version": (without("format_version"), 'manifest: "format_version" is missing'),
    "no_site_list": (without("sites"), 'manifest: "sites" is missing'),
    "no_order": (without("order"), 'site 0: "order" is missing'),
    "no_dim": (without("dim"), 'site 0: leg 0: sector 0: "dim" is missing'),
    "no_symmetry": (without("sector_type"), "is BlockSparse, but has no sector_type"),
    "dense_with_symmetry": (setting("storage_type", "Dense"), "is Dense, but has a sector_type"),
    "unknown_scalar": (setting("scalar_type", "f64"), 'unknown scalar_type "f64"'),
    "unknown_symmetry": (setting("sector_type", "Z3"), 'unknown sector_type "Z3"'),
    "pair_of_three": (setting("sector_type", {"Pair": ["U1"] * 3}), '"Pair" has 3 members'),
    "form_without_center": (setting("canonical_form", "Mixed"), '"Mixed" lacks its content'),
    "form_with_content": (setting("canonical_form", {"Left": 1}), '"Left" takes no content'),
    "negative_center": (setting("center", -1), '"center" is negative'),
    "unknown_direction": (setting("direction", "Up"), 'site 0: leg 0: unknown direction "Up"'),
    "numeric_order": (setting("order", 0), 'site 0: "order" must be text, not an integer'),
    "float_dim": (setting("dim", 1.0), 'site 0: leg 0: sector 0: "dim" must be an integer'),
    "legs_in_a_map": (setting("indices", {}), 'site 0: "indices" must be a list, not a map'),
    "short_flux": (setting("flux", [0]), "site 0: the flux has 1 bytes, but U1 takes 4"),
    "wide_byte": (setting("flux", [256, 0, 0, 0]), "the flux holds an item that is not a byte"),
    "endless_site": (setting("data_len", 2**63 - 1), "site 0: the end of its numbers overflows"),
    "dense_site": (stream(chain(SITE, dense(1))), "site 1: it is Dense, but the chain is Block"),
    "sparse_site": (
        stream(chain(SITE, symmetry=None)),
        "it is BlockSparse, but the chain is Dense",
    ),
    "dense_too_short": (
        stream(chain(dense(2, 3) | {"data_len": 40}, symmetry=None)),
        "site 0: data_len is 40 bytes, but its legs call for 6 x 8",
    ),
    "huge_extents_before_zero": (
        stream(chain(dense(2**40, 2**40, 0), symmetry=None)),
        "site 0: the product of its extents overflows",
    ),
    "least_charge_negated": (
        stream(chain(sparse(0, leg("Out", (-5, 1)), EDGE, leg("In", (-(2**31), 1))))),
        "site 0: leg 2: adding its charges reaches 2147483648",
    ),
    "unused_sum_overflows": (
        stream(chain(sparse(1, *[leg("Out", (-INT32_MAX, 1), (0, 1))] * 2, EDGE))),
        "site 0: leg 1: adding its charges reaches -4294967294",
    ),
    "huge_table": (
        stream(chain(sparse(1, *[SPIN] * 24))),
        "site 0: data_len is 8 bytes, but its legs call for 2704156 x 8",
    ),
}
