# shellcheck shell=bash
# Local environments of conda-forge's packages, which need no root.

# Prints the path of micromamba, mamba or conda. A shell that is set up for one of them has it as a
# function, which a script does not inherit, and names the program in a variable.
find_conda() {
  local name
  for name in micromamba mamba "${MAMBA_EXE:-}" conda "${CONDA_EXE:-}" ~/.local/bin/micromamba; do
    type -P "$name" && return
  done
  return 1
}

explain_how_to_get_conda() {
  cat >&2 <<'END'
With micromamba, mamba or conda this installs what it needs without root, but none is on PATH.
Clusters often have one as a module (`module avail conda`). Otherwise get micromamba:

  mkdir -p ~/.local/bin && curl -fLo ~/.local/bin/micromamba \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-$(uname -m | sed s/x86_//)" &&
    chmod +x ~/.local/bin/micromamba

Then run this again.
END
}

# conda_install DIRECTORY PACKAGE...: from conda-forge alone, whatever channels the user has.
conda_install() {
  local conda log
  conda=$(find_conda) || return
  echo "Installing conda-forge's packages into $1, with ${conda##*/}"
  # With --quiet, mamba would hide its errors too.
  log=$("$conda" create --yes --override-channels --channel conda-forge --prefix "$@" 2>&1) && return
  echo "$log" >&2
  return 1
}

# make_conda_environment DIRECTORY FILE: unless those packages were already installed there.
make_conda_environment() {
  local directory packages recipe
  # An environment cannot be moved, but on a cluster several paths lead to it.
  directory=$(realpath -m "$1")
  # `env create` adds the user's channels, so the list is read here. The names of sysroots and
  # compilers include the processor.
  mapfile -t packages < <(sed -n '/^dependencies:/,$p' "$2" |
    sed "s/#.*//; s/^dependencies://; s/^ *- //; s/, /\n/g; s/_linux-64/_linux-$(uname -m | sed s/x86_//)/g" |
    tr -d "[]' " | grep .)
  recipe="$directory ${packages[*]}"
  [[ $(cat "$directory/made-from" 2>/dev/null) != "$recipe" ]] || return 0
  if ! find_conda >/dev/null; then
    explain_how_to_get_conda
    return 1
  fi
  if [[ $directory == *[[:space:]]* ]]; then
    echo "conda-forge's compilers do not work in a path with a space: $directory" >&2
    return 1
  fi
  # Installed programs need the old one, so it stays until the new one is whole.
  if [[ -e $directory/made-from ]]; then
    rm -rf "$directory.old"
    mv "$directory" "$directory.old"
  fi
  rm -rf "$directory"
  if ! conda_install "$directory" "${packages[@]}"; then
    rm -rf "$directory"
    [[ ! -e $directory.old ]] || mv "$directory.old" "$directory"
    return 1
  fi
  echo "$recipe" >"$directory/made-from"
  rm -rf "$directory.old"
}

# Modules and active environments point to their software in too many variables to list. So only
# those stay that describe the user, the site's limits, the network or the tests.
forget_other_software() {
  local name conda
  conda=$(find_conda) || true
  for name in $(compgen -e); do
    case $name in
    HOME | USER | LOGNAME | PWD | TERM | NO_COLOR | LANG | LC_* | TZ | TMPDIR | XDG_* | *_NUM_THREADS) ;;
    *_proxy | *_PROXY | SSL_CERT_* | *_CA_BUNDLE | PIP_* | CARGO_* | RUSTUP_*) ;;
    CONDARC | CONDA_PKGS_DIRS | MAMBA_ROOT_PREFIX | *_SSL_VERIFY) ;;
    CI | TNIO_* | CTEST_* | PYTEST_ADDOPTS | *SAN_OPTIONS) ;;
    SHELLOPTS | BASHOPTS) ;; # read-only
    *[[:upper:]]*) unset "$name" ;; # not the scripts' own
    esac
  done
  export PATH=/usr/bin:/bin PYTHONNOUSERSITE=1 CONDA_EXE=$conda
}

# activate_conda_environment DIRECTORY: for the rest of this script.
activate_conda_environment() {
  local script
  export CONDA_PREFIX=$1 PATH=$1/bin:$PATH
  # The compilers' scripts set CC and the flags, and are not written for `set -eu`.
  set +eu
  for script in "$1"/etc/conda/activate.d/*.sh; do
    # shellcheck disable=SC1090
    [[ ! -f $script ]] || source "$script" >/dev/null
  done
  set -eu
}
