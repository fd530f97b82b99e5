# shellcheck shell=bash
# Shared by the scripts, which run from the project's root.

# shellcheck source=scripts/conda.sh
source scripts/conda.sh

build_packages=(build-essential cmake ninja-build pkg-config libfyaml-dev libcbor-dev libxxhash-dev
  zlib1g-dev libdeflate-dev libhdf5-dev liblzf-dev libopenblas-dev liblapacke-dev
  librust-blake3-dev)
test_packages=(libcmocka-dev python3-pytest python3-numpy python3-cbor2 python3-xxhash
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

# Where the tools and libraries come from: apt, conda or system. choose_packages changes it.
package_source=apt
conda_environment=$PWD/build-conda

has_apt() {
  command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# A cluster reports those who try sudo without the right.
may_use_apt() {
  has_apt || return 1
  (($(id -u) != 0)) || return 0
  command -v sudo >/dev/null &&
    [[ ${TNIO_PACKAGES:-} == apt || " $(id -Gn 2>/dev/null) " =~ \ (sudo|admin)\  ]]
}

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local package
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      echo "$package"
  done
}

# Installs those of the given Debian packages that are missing. Without apt it only lists them.
apt_install() {
  if ! has_apt; then
    echo "There is no apt here. If the next step fails, install your system's counterparts of: $*" >&2
    return
  fi
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ! may_use_apt; then
    echo "These packages are missing. As root, run:" >&2
    echo "  apt-get install ${missing[*]}" >&2
    echo "If you may use sudo, TNIO_PACKAGES=apt does that." >&2
    return 1
  fi
  (($(id -u) == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# need_debian WHAT
need_debian() {
  has_apt && [[ ${TNIO_PACKAGES:-apt} == apt ]] && return
  echo "$1 needs Debian or Ubuntu, and its packages from apt." >&2
  [[ ${TNIO_PACKAGES:-apt} == apt ]] || echo "It cannot follow TNIO_PACKAGES=$TNIO_PACKAGES." >&2
  return 1
}

# debian_packages build|tests
debian_packages() {
  printf '%s\n' "${build_packages[@]}"
  [[ $1 == tests ]] || return 0
  printf '%s\n' "${test_packages[@]}"
  { command -v mpicc && command -v mpiexec; } >/dev/null || printf '%s\n' "${mpi_packages[@]}"
}

# check_tools build|tests: says what the system lacks, whoever installed the rest.
check_tools() {
  local name missing=() programs=("${CC:-cc}" cmake pkg-config) modules=()
  local libraries=(libfyaml libcbor libxxhash zlib openblas)
  # Not every HDF5 has a file for pkg-config.
  [[ -n ${HDF5_ROOT:-} ]] || command -v h5cc h5pcc >/dev/null || libraries+=(hdf5)
  if [[ $1 == tests ]]; then
    programs+=("${CXX:-c++}" mpicc mpiexec)
    libraries+=(cmocka)
    modules=(pip pytest numpy cbor2 xxhash h5py)
  fi
  for name in "${programs[@]}"; do
    command -v "${name%% *}" >/dev/null || missing+=("$name")
  done
  for name in "${libraries[@]}"; do
    pkg-config --exists "$name" 2>/dev/null || missing+=("$name")
  done
  for name in "${modules[@]}"; do
    python3 -c "import $name" 2>/dev/null || missing+=("python3-$name")
  done
  ((${#missing[@]})) || return 0
  echo "These tools and libraries, or their headers, are missing: ${missing[*]}" >&2
  return 1
}

# choose_packages build|tests: sets package_source, and enters the environment if that is conda.
choose_packages() {
  local wanted missing
  mapfile -t wanted < <(debian_packages "$1")
  mapfile -t missing < <(missing_packages "${wanted[@]}")
  if [[ -n ${TNIO_PACKAGES:-} ]]; then
    package_source=$TNIO_PACKAGES
  elif may_use_apt; then
    package_source=apt
  elif [[ -e $conda_environment/made-from ]]; then
    # Or the two commands would take turns, where Debian's packages suffice for only one.
    package_source=conda
  elif has_apt && ((${#missing[@]} == 0)); then
    package_source=apt
  elif find_conda >/dev/null; then
    package_source=conda
  elif check_tools "$1"; then
    package_source=system
  else
    explain_how_to_get_conda
    ! has_apt || printf '%s\n\n  apt-get install %s\n' \
      "Or set TNIO_PACKAGES=apt if you may use sudo, or have root run:" "${missing[*]}" >&2
    return 1
  fi

  case $package_source in
  apt) need_debian TNIO_PACKAGES=apt ;;
  system) check_tools "$1" ;;
  conda)
    make_conda_environment "$conda_environment" environment.yml
    forget_other_software
    activate_conda_environment "$conda_environment"
    python3 packaging/wheel/cut_s3.py "$conda_environment"
    ;;
  *)
    echo "TNIO_PACKAGES must be apt, conda or system, not $package_source." >&2
    return 1
    ;;
  esac
}

provide() {
  [[ $package_source != apt ]] || apt_install "$@"
}

# claim_directory DIRECTORY: CMake would keep the compiler and the libraries that it found first.
claim_directory() {
  local stamp=$1/packages now=$package_source before
  [[ $package_source != conda ]] || now=$(cd "$conda_environment" && pwd && echo conda-meta/*.json)
  # What was configured by hand is taken to use the system's.
  before=$(cat "$stamp" 2>/dev/null || echo "$package_source")
  if [[ -e $1/CMakeCache.txt && $before != "$now" ]]; then
    echo "$1/ was built with other packages, so it starts afresh with those of $package_source"
    rm -rf "${1:?}"/{CMakeCache.txt,bin,lib}
    find "$1" -name CMakeFiles -prune -exec rm -rf {} +
  fi
  mkdir -p "$1"
  echo "$now" >"$stamp"
}

# configure DIRECTORY [CMAKE_OPTION]...
configure() {
  local directory=$1 defaults=()
  shift
  provide "${build_packages[@]}"
  claim_directory "$directory"
  [[ -e $directory/CMakeCache.txt ]] || ! command -v ninja >/dev/null || defaults=(-G Ninja)
  [[ $package_source != conda ]] || defaults+=(-DCMAKE_PREFIX_PATH="$conda_environment")
  cmake -S . -B "$directory" "${defaults[@]}" --log-level=WARNING "$@" >/dev/null
}

# install_wheel PYTHON DIRECTORY REQUIREMENT
install_wheel() {
  local abi
  abi=$("$1" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
  [[ ! -e $2/for-$abi ]] || return 0
  echo "Installing $3 into $2"
  rm -rf "$2" "$2.partial"
  PIP_ROOT_USER_ACTION=ignore "$1" -m pip install --quiet --disable-pip-version-check --no-deps \
    --only-binary :all: --target "$2.partial" "$3"
  touch "$2.partial/for-$abi"
  mv "$2.partial" "$2"
}

# install_pyarrows PYTHON
install_pyarrows() {
  local directory
  for directory in "$pyarrow" "$newer_pyarrow"; do
    install_wheel "$1" "$directory" "pyarrow==${directory##*/}"
  done
}

configure_for_tests() {
  local wanted python blake3=$PWD/build-blake3/$blake3_version
  mapfile -t wanted < <(debian_packages tests)
  provide "${wanted[@]}"
  # Debian's Python is the one that sees Debian's packages.
  python=/usr/bin/python3
  [[ $package_source == apt ]] || python=$(command -v python3)
  install_pyarrows "$python"
  install_wheel "$python" "$blake3" "blake3==$blake3_version"
  configure "$@" -DTNIO_BUILD_TESTS=ON -DTNIO_TEST_PYTHON="$python" -DTNIO_PYARROW="$pyarrow" \
    -DTNIO_TEST_NEWER_PYARROW="$newer_pyarrow" -DTNIO_TEST_BLAKE3="$blake3"
}

# With -DTNIO_TEST_AREAS. What is left out on purpose needs no warning.
configure_part_for_tests() {
  provide libcmocka-dev
  configure "$@" -DTNIO_BUILD_TESTS=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON --log-level=ERROR
}

build() {
  cmake --build "$1" --parallel "$(nproc)"
}
