# shellcheck shell=bash
# Finds or installs the Python and the Rust that the other libraries need, below build/interop.

export TNIO_BUILD=${TNIO_BUILD:-$PWD/build}
work=$TNIO_BUILD/interop
rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' tests/interop/*/Cargo.toml | sort -V | tail -1)

is_new_enough() {
  [[ $1 =~ ^[0-9] ]] && printf '%s\n' "$rust_version" "$1" | sort --check=quiet --version-sort
}

# Puts the first cargo that is new enough on PATH, along with the rustc beside it.
find_cargo() {
  local cargo
  for cargo in "$(command -v cargo)" ~/.cargo/bin/cargo /usr/bin/cargo /usr/lib/rust-*/bin/cargo \
    "$work"/rust/bin/cargo "$work"/rustup/toolchains/*/bin/cargo; do
    if [[ -x $cargo ]] && is_new_enough "$("$cargo" --version 2>/dev/null | cut -d' ' -f2)"; then
      PATH=$(dirname "$cargo"):$PATH
      return
    fi
  done
  return 1
}

apt_candidate() {
  LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p'
}

install_rust_from_conda() {
  conda_install "$work/rust" "rust>=$rust_version"
}

install_rust_from_apt() {
  command -v apt-cache >/dev/null || return 1
  local package packages
  mapfile -t packages < <(apt-cache pkgnames cargo-1. | grep -E '^cargo-[0-9.]+$' | sort -V)
  # The unversioned packages conflict with each other, so they must not replace the user's.
  [[ -e /usr/bin/cargo ]] || packages+=(cargo cargo-web)
  for package in "${packages[@]}"; do
    if is_new_enough "$(apt_candidate "$package")"; then
      apt_install ca-certificates "$package"
      return
    fi
  done
  [[ ! -e /usr/bin/cargo && -n $(apt_candidate rustup) ]] && apt_install ca-certificates rustup
}

install_rust_from_rustup() {
  command -v rustup >/dev/null &&
    RUSTUP_HOME=$work/rustup rustup toolchain install stable --profile minimal --no-self-update
}

provide_cargo() {
  local source
  find_cargo && return
  for source in conda apt rustup; do
    "install_rust_from_$source" && find_cargo && return
  done
  echo "Rust $rust_version or newer is needed, and none could be installed." \
    "Get it from https://rustup.rs and run this again." >&2
  return 1
}

# tenet needs Python 3.12. Debian and Ubuntu ship ensurepip apart from it.
make_environment() {
  local python
  for python in "$@"; do
    if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
      "$python" -m venv --clear "$work/venv"
      return
    fi
  done
  return 1
}

install_python_from_apt() {
  /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null &&
    apt_install python3-venv
}

install_python_from_conda() {
  conda_install "$work/python" python=3.12
}

provide_python() {
  "$work/venv/bin/python" -m pip --version >/dev/null 2>&1 && return
  make_environment python3.{12,13,14} python3 "$work/python/bin/python3" \
    "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3 && return
  install_python_from_apt && make_environment /usr/bin/python3 && return
  install_python_from_conda && make_environment "$work/python/bin/python3" && return
  echo "tenet needs Python 3.12 or newer with its venv module, and none could be" \
    "installed. Put one on PATH, or install pyenv's or micromamba, and run this again." >&2
  return 1
}

# provide_packages REQUIREMENTS
provide_packages() {
  provide_python
  "$work/venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
}
