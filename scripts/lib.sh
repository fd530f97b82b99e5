# shellcheck shell=bash
# Shared by the scripts, which run from the project's root.

build_packages=(build-essential cmake ninja-build pkg-config libfyaml-dev libcbor-dev libxxhash-dev
  zlib1g-dev libdeflate-dev libhdf5-dev liblzf-dev libopenblas-dev liblapacke-dev
  librust-blake3-dev)
test_packages=(libcmocka-dev locales python3-pytest python3-numpy python3-cbor2 python3-xxhash
  python3-h5py hdf5-tools unzip zip strace python3-pip abigail-tools)
mpi_packages=(mpi-default-dev mpi-default-bin)
# shellcheck disable=SC2034
install_packages=(bubblewrap ccache dpkg-dev file gfortran git groff-base python3-venv
  qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
# The tests build the plugin parquet against the first, and run parquet_python with both.
pyarrow=$PWD/build-pyarrow/25.0.1
newer_pyarrow=$PWD/build-pyarrow/27.0.0
# For the tests of verify_artifacts.py.
blake3_version=1.0.8

# Installs those of the given Debian packages that are missing. Without apt it only lists them.
apt_install() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "There is no apt here. If the next step fails, install your system's counterparts of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "These packages are missing, and there is no sudo. As root, run:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Without apt, says which of the build's tools and libraries are missing.
check_build_tools() {
  local name missing=()
  for name in "${CC:-cc}" cmake pkg-config; do
    command -v "$name" >/dev/null || missing+=("$name")
  done
  for name in libfyaml libcbor libxxhash zlib; do
    pkg-config --exists "$name" 2>/dev/null || missing+=("$name (with its headers)")
  done
  ((${#missing[@]})) || return 0
  echo "tnio needs these, which are missing:" >&2
  printf '  %s\n' "${missing[@]}" >&2
  return 1
}

# configure DIRECTORY [CMAKE_OPTION]...
configure() {
  local directory=$1 generator=()
  shift
  apt_install "${build_packages[@]}"
  check_build_tools
  [[ -e $directory/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  cmake -S . -B "$directory" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# install_wheel PYTHON DIRECTORY REQUIREMENT
install_wheel() {
  [[ ! -d $2 ]] || return 0
  echo "Installing $3 into $2"
  rm -rf "$2.partial"
  PIP_ROOT_USER_ACTION=ignore "$1" -m pip install --quiet --disable-pip-version-check --no-deps \
    --only-binary :all: --target "$2.partial" "$3"
  mv "$2.partial" "$2"
}

# install_pyarrows PYTHON
install_pyarrows() {
  local directory
  for directory in "$pyarrow" "$newer_pyarrow"; do
    install_wheel "$1" "$directory" "pyarrow==${directory##*/}"
  done
}

# Debian's Python is the one that sees the packages above.
configure_for_tests() {
  local python=/usr/bin/python3
  local blake3=$PWD/build-blake3/$blake3_version
  apt_install "${build_packages[@]}" "${test_packages[@]}"
  { command -v mpicc && command -v mpiexec; } >/dev/null || apt_install "${mpi_packages[@]}"
  command -v apt-get >/dev/null || python=python3
  install_pyarrows "$python"
  install_wheel "$python" "$blake3" "blake3==$blake3_version"
  configure "$@" -DTNIO_BUILD_TESTS=ON -DTNIO_TEST_PYTHON="$python" -DTNIO_PYARROW="$pyarrow" \
    -DTNIO_TEST_NEWER_PYARROW="$newer_pyarrow" -DTNIO_TEST_BLAKE3="$blake3"
}

# With -DTNIO_TEST_AREAS. What is left out on purpose needs no warning.
configure_part_for_tests() {
  apt_install libcmocka-dev locales
  configure "$@" -DTNIO_BUILD_TESTS=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON --log-level=ERROR
}

build() {
  cmake --build "$1" --parallel "$(nproc)"
}
