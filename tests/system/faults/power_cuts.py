"""A disk that replays a program's system calls, and forgets any that were not synced.

It promises no more than POSIX does. A file's bytes are safe once that file is synced, and a name
once its directory is. Each other change may or may not have arrived, in any combination. A rename
arrives whole or not at all.
"""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

CALLS = (
    "/^(p?write|rename|unlink|link|symlink|mkdir|rmdir|f?truncate|f.*sync|copy_file|openat|lseek)"
)
HEX = r"((?:\\x..)*)"


class Node:
    """A file or a directory, whatever its names."""

    def __init__(self, is_directory):
        self.is_directory = is_directory
        self.position = 0


class Change(NamedTuple):
    synced_by: Node
    names: tuple = ()
    """Each is a directory, a name in it, and the node that it then has, or None."""
    offset: int = 0
    data: bytes | None = None
    """Without names or data, the file is cut or extended to the offset."""


def replay(changes):
    """The bytes of each file, and the entries of each directory."""
    held = {}
    for change in changes:
        for directory, name, node in change.names:
            held.setdefault(directory, {})[name] = node
        if not change.names:
            content = held.setdefault(change.synced_by, bytearray())
            content += bytes(max(0, change.offset - len(content)))
            end = None if change.data is None else change.offset + len(change.data)
            content[change.offset : end] = change.data or b""
    return held


def listing(held, directory, prefix=""):
    for name, node in sorted(held.get(directory, {}).items()):
        if node and node.is_directory:
            yield prefix + name, None
            yield from listing(held, node, f"{prefix}{name}/")
        elif node:
            yield prefix + name, bytes(held.get(node, b""))


def read_folder(folder):
    """Each path below the folder with its bytes, which a directory lacks."""
    paths = sorted(Path(folder).rglob("*"))
    return {str(x.relative_to(folder)): x.read_bytes() if x.is_file() else None for x in paths}


def write_folder(folder, files):
    shutil.rmtree(folder)
    os.mkdir(folder)
    for name, data in files.items():
        Path(folder, name).mkdir() if data is None else Path(folder, name).write_bytes(data)


def unhex(text):
    return bytes.fromhex(text.replace("\\x", ""))


class Disk:
    """One folder, which starts with what it holds now, all synced."""

    def __init__(self, folder):
        self.folder, self.root = Path(folder).absolute(), Node(True)
        self.changes, self.unsynced, self.entries = [], set(), {}
        for name, data in read_folder(folder).items():
            self.create(self.folder / name, data is None)
            if data:
                self.add(Change(self.find(self.folder / name), data=data))
        self.unsynced.clear()

    def find(self, path):
        return self.root if path == self.folder else self.entries.get(self.entry(path))

    def entry(self, path):
        return self.find(path.parent), path.name

    def add(self, change):
        self.unsynced.add(len(self.changes))
        self.changes.append(change)
        self.entries |= {(directory, name): node for directory, name, node in change.names}

    def name(self, *pairs):
        """Give each path its node at once. A sync of the last one's directory makes that safe."""
        names = tuple((*self.entry(path), node) for path, node in pairs)
        self.add(Change(names[-1][0], names))

    def create(self, path, is_directory):
        self.name((path, Node(is_directory)))

    def apply(self, call, arguments, result):
        is_write = re.match("p?write", call)
        places = re.findall(rf'(?:<{HEX}>, )?"{HEX}"|<{HEX}>', arguments)
        if is_write:
            places = [re.search(f"<{HEX}>", arguments).groups()]
        paths = [Path(*(os.fsdecode(unhex(x)) for x in place)).absolute() for place in places]
        if not paths or self.folder not in (paths[-1], *paths[-1].parents):
            return
        node, last = self.find(paths[0]), arguments.rpartition(", ")[2]
        if is_write:
            data = b"".join(map(unhex, re.findall(f'"{HEX}"', arguments)))[:result]
            self.add(Change(node, offset=int(last) if call[0] == "p" else node.position, data=data))
            node.position += 0 if call[0] == "p" else result
        elif call == "lseek":
            node.position = result
        elif call == "ftruncate":
            self.add(Change(node, offset=int(last)))
        elif call == "copy_file_range":
            start, offset = map(int, re.findall(r"\[(\d+)", arguments))
            data = bytes(replay(self.changes)[node][start : start + result])
            self.add(Change(self.find(paths[1]), offset=offset, data=data))
        elif call == "fsync":
            self.unsynced = {i for i in self.unsynced if self.changes[i].synced_by is not node}
        elif call.startswith("rename"):
            swapped = self.find(paths[1]) if "RENAME_EXCHANGE" in last else None
            self.name((paths[0], swapped), (paths[1], node))
        elif call.startswith(("unlink", "rmdir")):
            self.name((paths[0], None))
        elif call.startswith("mkdir") or (call == "openat" and not node):
            self.create(paths[0], call != "openat")
        else:
            assert call == "openat" and "O_TRUNC" not in arguments, f"{call} is not simulated"

    def after_losing(self, lost):
        kept = (change for i, change in enumerate(self.changes) if i not in lost)
        return dict(listing(replay(kept), self.root))

    def outcomes(self, draw):
        """What a cut may leave now. The first has lost all that was not synced."""
        writes = {i for i in self.unsynced if not self.changes[i].names}
        some = ({i for i in sorted(self.unsynced) if draw.random() < 0.5} for _ in range(3))
        return [self.after_losing(lost) for lost in (self.unsynced, writes, *some)]


def power_cuts(folder, run):
    """`run(prefix)` runs a program under that command. For each moment at which it has changed or
    synced something in the folder, the last being its end, this gives the folder's outcomes."""
    disk, draw, moments = Disk(folder), random.Random(0), []
    # LeakSanitizer cannot work under a tracer.
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    tracer = ["strace", "-fy", "-xx", "-s9999999", "-o", "trace", "-E", f"ASAN_OPTIONS={sanitizer}"]
    run([*tracer, "-e", f"trace={CALLS}", "-e", "status=successful"])
    for call, arguments, result in re.findall(
        r"^\d+ +(\w+)\((.*)\) += (\d+)", Path("trace").read_text(), re.MULTILINE
    ):
        before = len(disk.changes), len(disk.unsynced)
        disk.apply(call, arguments, int(result))
        if before != (len(disk.changes), len(disk.unsynced)):
            moments.append(disk.outcomes(draw))
    assert disk.after_losing(()) == read_folder(folder), "the replay has missed a change"
    return moments


def power_cuts_of_command(folder, *command):
    def run(prefix):
        subprocess.run([*prefix, *map(str, command)], check=True, capture_output=True, timeout=300)

    return power_cuts(folder, run)
