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
This needs micromamba, mamba or conda, and there is none on PATH. Clusters often have one as a
module (`module avail conda`). Otherwise this puts micromamba into ~/.local/bin, without root:

  mkdir -p ~/.local/bin && curl -fLo ~/.local/bin/micromamba \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-$(uname -m | sed s/x86_//)" &&
    chmod +x ~/.local/bin/micromamba

Then run this again.
END
}

# make_conda_environment DIRECTORY FILE: unless that environment was already made there from that file.
make_conda_environment() {
  local directory=$1 file=$2 conda recipe
  # An environment cannot be moved.
  recipe=$(echo "$directory" && cat "$file")
  [[ $(cat "$directory/made-from" 2>/dev/null) != "$recipe" ]] || return 0
  if ! conda=$(find_conda); then
    explain_how_to_get_conda
    return 1
  fi
  echo "Installing conda-forge's packages into $directory, with ${conda##*/}"
  rm -rf "$directory"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$conda" env create --quiet --prefix "$directory" --file "$file" >/dev/null
  echo "$recipe" >"$directory/made-from"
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
