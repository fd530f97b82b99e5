# Untested, as tnio's package is.
from spack.package import InstallError, version
from spack_repo.builtin.build_systems.generic import Package


class Libcbor(Package):
    """A C library for CBOR. Spack's own repository lacks it, so this stands for an external one."""

    has_code = False

    version("0.10.2")

    def install(self, spec: object, prefix: object) -> None:
        raise InstallError("Name an installed libcbor as an external in packages.yaml.")
