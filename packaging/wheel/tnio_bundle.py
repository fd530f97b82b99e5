"""Makes a wheel that needs nothing but glibc 2.28, with conda-forge's compiler and libraries."""

import asyncio
import importlib.metadata
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from cut_s3 import cut_s3

REQUIREMENTS = ["auditwheel==6.8.2", "py-rattler==0.30.0", "scipy-openblas32==0.3.34.481.8"]

GLIBC = "2.28"
MACHINE = platform.machine()
TRIPLE = f"{MACHINE}-conda-linux-gnu"
SUBDIRECTORY = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
TOOLS = [
    f"gcc_impl_{SUBDIRECTORY} 14.*",
    f"sysroot_{SUBDIRECTORY} {GLIBC}.*",
    "patchelf >=0.18",
    "pkg-config",
    "xxhash 0.8.*",
    "zlib",
]
# These go into the wheel, so their licences do too.
LIBRARIES = [
    "hdf5 2.2.* nompi*",
    "libaec 1.*",
    "libcbor 0.10.*",
    "libdeflate 1.*",
    "libfyaml 0.9.*",
    "liblzf 3.*",
]
# What a cluster's modules or an active conda environment set to lead a build to their libraries.
FOREIGN = re.compile(
    r"(C|CPP|LD|ASM)FLAGS|CC|ASM|CPATH|C_INCLUDE_PATH|LIBRARY_PATH|LD_RUN_PATH|COMPILER_PATH"
    r"|GCC_EXEC_PREFIX|PKG_CONFIG.*|CMAKE_(ARGS|TOOLCHAIN_FILE|.*_PATH)|(HDF5|ZLIB)_(ROOT|DIR)"
)
UNREACHABLE = """\
tnio: the libraries to build with could not be had from conda-forge: {cause}

On a machine that reaches it, this writes a wheel into dist/, to copy here and install:

    scripts/wheel

TNIO_CONDA_CHANNEL names a mirror. docs/guides/install.md lists the libraries,
if you can install them.
"""


async def _install_packages(work: Path) -> None:
    import rattler

    records = await rattler.solve(
        [os.environ.get("TNIO_CONDA_CHANNEL") or "conda-forge"],
        TOOLS + LIBRARIES,
        gateway=rattler.Gateway(cache_dir=work / "index"),
        virtual_packages=rattler.VirtualPackage.detect(
            rattler.VirtualPackageOverrides(libc=rattler.Override.string(GLIBC))
        ),
    )
    await rattler.install(records, work / "conda", work / "packages", show_progress=False)


def _seal_hdf5(prefix: Path) -> None:
    """Keeps the bundled HDF5 from loading plugins, which would be another HDF5's."""
    library = (prefix / "lib/libhdf5.so").resolve()
    image = library.read_bytes()
    changes = {
        # Anyone could make this temporary directory again.
        os.fsencode(prefix / "lib/hdf5/plugin"): b"/dev/null",
        # A cluster's modules set these, and no variable has the name "=".
        b"HDF5_DRIVER": b"=",
        b"HDF5_PLUGIN_PATH": b"=",
        b"HDF5_VOL_CONNECTOR": b"=",
    }
    for old, new in changes.items():
        if old + b"\0" not in image:
            raise SystemExit(f"tnio: {library.name} lacks the text {os.fsdecode(old)}")
        image = image.replace(old + b"\0", new.ljust(len(old) + 1, b"\0"))
    library.write_bytes(image)


def _gather_licences(work: Path, openblas: importlib.metadata.Distribution) -> Path:
    licences = work / "licences"
    for name in (spec.split()[0] for spec in LIBRARIES):
        [record] = work.glob(f"conda/conda-meta/{name}-[0-9]*.json")
        package = Path(json.loads(record.read_text())["extracted_package_dir"])
        shutil.copytree(package / "info/licenses", licences / name)
    [licence] = [file for file in openblas.files or [] if "licenses" in file.parts]
    (licences / "openblas").mkdir()
    shutil.copy(licence.locate(), licences / "openblas")
    return licences


def prepare(work: Path) -> dict[str, Any]:
    """Sets up this process to build in `work`, and returns scikit-build-core's settings."""
    if re.search(r"\s", str(work)):
        raise SystemExit(f"tnio: set TMPDIR to a path without a space, unlike {work.parent}")
    try:
        asyncio.run(_install_packages(work))
    except Exception as error:  # rattler's errors share no other base
        raise SystemExit(UNREACHABLE.format(cause=error)) from None
    prefix = work / "conda"
    openblas = importlib.metadata.distribution("scipy-openblas32")
    for name in list(filter(FOREIGN.fullmatch, os.environ)):
        del os.environ[name]
    os.environ["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
    os.environ["CC"] = f"{TRIPLE}-gcc"
    os.environ["LDFLAGS"] = f"-Wl,-rpath-link,{prefix}/lib"
    os.environ["PKG_CONFIG_LIBDIR"] = (
        f"{openblas.locate_file('scipy_openblas32/lib/pkgconfig')}:{prefix}/lib/pkgconfig"
    )
    cut_s3(prefix)
    _seal_hdf5(prefix)
    defines = {
        "CMAKE_BUILD_RPATH": prefix / "lib",
        "CMAKE_FIND_ROOT_PATH": f"{prefix};{prefix}/{TRIPLE}/sysroot",
        "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
        "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
        "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE": "ONLY",
        "HDF5_ROOT": prefix,
        "TNIO_BUNDLED_LICENSES": _gather_licences(work, openblas),
    }
    return {f"cmake.define.{name}": str(value) for name, value in defines.items()}


def finish(work: Path, wheel: Path, target: Path) -> str:
    """Writes the wheel into `target` with its libraries inside, and returns its name."""
    tag = f"manylinux_{GLIBC.replace('.', '_')}_{MACHINE}"
    options = ["--plat", tag, "--only-plat", f"--ldpaths={work}/conda/lib", f"-w{work}/repaired"]
    subprocess.run([sys.executable, "-m", "auditwheel", "repair", *options, wheel], check=True)
    [repaired] = work.glob("repaired/*.whl")
    return Path(shutil.move(repaired, target / repaired.name)).name
