"""Cuts the driver for S3 off conda-forge's HDF5. As a script, it takes the environment's path.

The driver brings ten libraries and an OpenSSL, which cannot be loaded in a program that has the
system's. tnio opens each file with a driver of its own, so nothing calls them.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def cut_s3(prefix: Path) -> None:
    library = (prefix / "lib/libhdf5.so").resolve()

    def patchelf(*arguments: str | Path) -> str:
        return subprocess.check_output([prefix / "bin/patchelf", *arguments], text=True)

    needed = [name for name in patchelf("--print-needed", library).split() if "libaws-" in name]
    if not needed:
        return
    with tempfile.TemporaryDirectory(dir=library.parent) as directory:
        renames, cut = Path(directory, "renames"), Path(directory, "cut")
        names = set(re.findall(rb"\0(aws_\w+)(?=\0)", library.read_bytes()))
        renames.write_bytes(b"".join(name + b" abort\n" for name in sorted(names)))
        patchelf("--rename-dynamic-symbols", renames, "--output", cut, library)
        for name in needed:
            patchelf("--remove-needed", name, cut)
        cut.replace(library)


if __name__ == "__main__":
    cut_s3(Path(sys.argv[1]))
