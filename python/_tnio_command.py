"""Starts the `tnio` command. It lies outside the package, whose import would cost NumPy's."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # For trajectories it uses the pyarrow that is installed beside the package.
    os.environ["TNIO_PYTHON"] = os.environ.get("TNIO_PYTHON") or sys.executable
    os.execv(
        os.path.join(os.path.dirname(__file__), "tnio", "bin", "tnio"), ["tnio", *sys.argv[1:]]
    )
