"""What pip calls to build tnio: scikit-build-core, with the system's libraries or bundled ones."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import tnio_bundle
from scikit_build_core import build as scikit

Settings = dict[str, str | list[str]]

SYSTEM_LIBRARIES = ["libfyaml", "libcbor >= 0.8", "libxxhash >= 0.8", "zlib", "hdf5", "openblas"]

# CMake downloads BLAKE3 with a second pip, which must not look for its backend where this one is.
for name in [name for name in os.environ if "_BACKEND_PATH" in name]:
    del os.environ[name]


def _ask_pkg_config(*arguments: str) -> str | None:
    done = subprocess.run(["pkg-config", *arguments], capture_output=True, text=True)
    return None if done.returncode else done.stdout


def _system_can_build() -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")[0]
    if not shutil.which(compiler) or not shutil.which("pkg-config"):
        return False
    blas = _ask_pkg_config("--variable=openblas_config", "openblas") or ""
    lapacke = ["lapacke"] if "NO_LAPACKE=1" in blas else []
    return _ask_pkg_config("--exists", *SYSTEM_LIBRARIES, *lapacke) is not None


def _split(config_settings: Settings | None) -> tuple[bool, Settings]:
    """Whether to bundle the libraries, and the settings that are scikit-build-core's."""
    settings = dict(config_settings or {})
    libraries = settings.pop("libraries", None)
    if libraries is None:
        steers_cmake = any(key.startswith(("cmake.define", "cmake.args")) for key in settings)
        return not steers_cmake and not _system_can_build(), settings
    if libraries not in ("system", "bundled"):
        raise SystemExit(f"tnio: the setting libraries is system or bundled, not {libraries}")
    return libraries == "bundled", settings


def get_requires_for_build_sdist(config_settings: Settings | None = None) -> list[str]:
    return scikit.get_requires_for_build_sdist(_split(config_settings)[1])


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    return scikit.build_sdist(sdist_directory, _split(config_settings)[1])


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    bundles, settings = _split(config_settings)
    needs = ["pip", *scikit.get_requires_for_build_wheel(settings)]
    return needs + tnio_bundle.REQUIREMENTS if bundles else needs


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    return scikit.prepare_metadata_for_build_wheel(metadata_directory, _split(config_settings)[1])


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    bundles, settings = _split(config_settings)
    if not bundles:
        return scikit.build_wheel(wheel_directory, settings, metadata_directory)
    with tempfile.TemporaryDirectory(prefix="tnio-wheel-") as directory:
        work = Path(directory)
        settings |= tnio_bundle.prepare(work)
        wheel = work / scikit.build_wheel(directory, settings)
        return tnio_bundle.finish(work, wheel, Path(wheel_directory))


def build_editable(*arguments: object, **keywords: object) -> str:
    raise SystemExit(
        "tnio: the package needs its libraries inside it, so it cannot be editable. To work on it, "
        "run scripts/quickstart and set PYTHONPATH=build/python."
    )
