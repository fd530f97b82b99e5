"""Takes archives apart, and puts them together again with any habit or fault."""

import io
import json
import struct
import zipfile
import zlib

import numpy as np

HEADER = "tnio.json.npy"


def npy(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, np.asanyarray(array), version)
    return out.getvalue()


def raw_npy(dictionary, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(dictionary)) + dictionary.encode() + data


def array_of(content):
    return np.load(io.BytesIO(content))


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def header_of(members):
    return json.loads(array_of(members[HEADER]).item())


def with_header(members, header):
    return members | {HEADER: npy(json.dumps(header).encode())}


def write_zip(path, members, method=zipfile.ZIP_STORED, comment=b""):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.comment = comment
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def forge(path, entries):
    """Write (name, content, claims) with ZIP64 fields. `claims` replaces fields of both headers,
    and its item "local" those of the local one alone."""
    body, directory = b"", b""
    for name, content, claims in entries:
        data = zlib.compress(content)[2:-4] if claims.get("method") == 8 else content
        true = {"flags": 0, "method": 0, "crc": zlib.crc32(content), "name": name.encode()}
        true |= {"size": len(content), "packed": len(data), "offset": len(body)}
        central = true | claims
        shared, rest = header_fields(central | claims.get("local", {}))
        body += b"PK\3\4" + shared + rest + data
        shared, rest = header_fields(central)
        directory += b"PK\1\2\x2d\3" + shared + bytes(10) + b"\xff" * 4 + rest
    count, size, start = len(entries), len(directory), len(body)
    end = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, start)
    end += struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1)
    with open(path, "wb") as file:
        file.write(body + directory + end + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2))
    return path


def header_fields(f):
    extra = struct.pack("<HHQQQ", 1, 24, f["size"], f["packed"], f["offset"])
    shared = struct.pack("<HHHII", 45, f["flags"], f["method"], 0, f["crc"]) + b"\xff" * 8
    return shared + struct.pack("<HH", len(f["name"]), len(extra)), f["name"] + extra
