"""freeze.py BUILD VERSION: records the interfaces of a release in tests/frozen/VERSION."""

import lzma
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
build, target = Path(sys.argv[1]).resolve(), HERE / sys.argv[2]
sys.path.insert(0, str(build / "python"))

from surface import LIBRARIES, output, public_names  # noqa: E402

shutil.copytree(HERE / "../../include", target / "include", dirs_exist_ok=True)
(target / "abi").mkdir(exist_ok=True)
for name in LIBRARIES:
    flags = "no-corpus-path no-comp-dir-path no-architecture no-elf-needed short-locs"
    flags += " drop-private-types drop-undefined-syms"
    text = output(
        "abidw",
        *(f"--{flag}" for flag in flags.split()),
        *("--headers-dir", target / "include/tnio", build / f"lib/lib{name}.so"),
    )
    (target / f"abi/{name}.xml.xz").write_bytes(lzma.compress(text.encode()))
names = sorted(public_names(build / "bin/tnio"))
(target / "names.txt").write_text("".join(f"{name}\n" for name in names))
