"""Makes a wheel that needs nothing but glibc 2.28, with conda-forge's compiler and libraries."""

import asyncio
import importlib.metadata
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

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

TNIO_CONDA_CHANNEL names a mirror. docs/install.md lists the libraries, if you can install them.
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


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _trim_hdf5(work: Path) -> None:
    """Cuts off the driver for S3, which would bring ten libraries and OpenSSL, and the plugins."""
    prefix = work / "conda"
    library = (prefix / "lib/libhdf5.so").resolve()
    # HDF5 would load plugins from a temporary directory that anyone could make again.
    plugins = os.fsencode(prefix / "lib/hdf5/plugin")
    image = library.read_bytes()
    if plugins not in image:
        raise SystemExit(f"tnio: {library.name} does not name its directory of plugins")
    library.write_bytes(image.replace(plugins, b"/dev/null".ljust(len(plugins), b"\0")))

    # tnio opens each file with a driver of its own, so nothing calls these.
    imports = _output(f"{TRIPLE}-nm", "--dynamic", "--undefined-only", library).split()
    renames = work / "renames"
    renames.write_text("".join(f"{name} abort\n" for name in imports if name.startswith("aws_")))
    _output("patchelf", "--rename-dynamic-symbols", renames, library)
    for needed in _output("patchelf", "--print-needed", library).split():
        if needed.startswith("libaws-"):
            _output("patchelf", "--remove-needed", needed, library)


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
    os.environ["LDFLAGS"] = shlex.quote(f"-Wl,-rpath-link,{prefix}/lib")
    os.environ["PKG_CONFIG_LIBDIR"] = (
        f"{openblas.locate_file('scipy_openblas32/lib/pkgconfig')}:{prefix}/lib/pkgconfig"
    )
    _trim_hdf5(work)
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
    _output(sys.executable, "-m", "auditwheel", "repair", *options, wheel)
    [repaired] = work.glob("repaired/*.whl")
    return Path(shutil.move(repaired, target / repaired.name)).name
