"""Where the checkout, the build and the stored files are. TNIO_BUILD names the build directory."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TNIO_BUILD", ROOT / "build"))
DATA = ROOT / "tests" / "data"
# A real ground state.
STATE = DATA / "ariadnetor" / "u1_f64_heisenberg_l10.mps"
