"""States that the five libraries saved, and the directions in which they can move."""

import gzip
from pathlib import Path

from tests.formats.directions.readers import READERS
from tests.support.paths import DATA

SOURCES = [
    "ariadnetor/u1_c128_row_site_fluxes.mps",
    "ariadnetor/u1z2_f64_bothorders_partial.mps",
    "ariadnetor/z2_f64_odd_mixed.mps",
    "itensor/hubbard_nf_sz_L4.h5.gz",
    "itensor/ising_parity_L5.h5.gz",
    "itensor/xxz_complex_L4.h5.gz",
    "tenet/mps_u1_heisenberg_l7_charge3",
    "tenet/mps_u1_heisenberg_l10",
    "tenpy/hubbard_L5_n_sz_compact.h5.gz",
    "tenpy/ising_L7_parity_mixed_forms.h5.gz",
    "tenpy/tebd_L6_complex_unsorted_norm.h5.gz",
    "yastn/polarised_L5_factor.h5.gz",
]
DIRECTIONS = [(name, to) for name in SOURCES for to in READERS if not name.startswith(to)]


def read(format_name, path):
    return READERS[format_name](path)


def source(name):
    """Its format and its path."""
    path = DATA / name
    if path.suffix == ".gz":
        Path("in.h5").write_bytes(gzip.decompress(path.read_bytes()))
    return path.parent.name, "in.h5" if path.suffix == ".gz" else path
