# Untested: Spack has never run this package.
from pathlib import Path

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Tnio(CMakePackage):
    """Save, load, verify and convert symmetric tensors and matrix product states."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=False, description="Build the module for collective saves and loads")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("xxhash@0.8:", type="build")

    depends_on("blake3")
    depends_on("hdf5@1.10.3:")
    depends_on("libcbor@0.8:")
    depends_on("libdeflate")
    depends_on("libfyaml@0.7.12:")
    depends_on("liblzf")
    depends_on("openblas~ilp64")
    depends_on("zlib-api")
    depends_on("mpi", when="+mpi")

    def cmake_args(self) -> list[str]:
        # A parallel HDF5 needs its MPI even without the module.
        has_mpi = self.spec.satisfies("^mpi")
        return [
            self.define("TNIO_REQUIRE_ALL", True),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_MPI", not has_mpi),
        ]
