"""Save, load, verify and convert symmetric tensors, matrix product states and networks."""

from tnio._c import PREFIX, c
from tnio._chain import Chain, Form
from tnio._context import configure, plugins
from tnio._document import Document
from tnio._errors import (
    ArgumentError,
    BusyError,
    ChecksumError,
    ConfigError,
    CorruptError,
    Error,
    FileError,
    FormatError,
    GaugeError,
    LimitError,
    LossyError,
    MismatchError,
    MissingFileError,
    Note,
    NotFoundError,
    OptionError,
    OutOfMemoryError,
    PluginError,
    TooLargeError,
    TruncatedError,
    UnsavableError,
    UnsupportedError,
    VersionError,
)
from tnio._files import (
    convert,
    from_quimb,
    load,
    open,
    restore,
    save,
    to_quimb,
    to_symmray,
    to_tenet,
    to_tenpy,
    verify,
)
from tnio._kinds import check_symmetry, register_symmetry
from tnio._network import GRADED_GAUGE, End, Network
from tnio._overlap import Overlap, overlap
from tnio._parameters import read_parameters
from tnio._qiskit import from_qiskit, to_qiskit
from tnio._reading import read_columns, read_table, read_trajectory
from tnio._rows import set_aside
from tnio._run import Run, list_checkpoints
from tnio._symmetry import Basis, Leg, Symmetry
from tnio._tensor import Tensor
from tnio.adapters import adopt

__version__: str = c.version()

__all__ = [
    "GRADED_GAUGE",
    "PREFIX",
    "ArgumentError",
    "Basis",
    "BusyError",
    "Chain",
    "ChecksumError",
    "ConfigError",
    "CorruptError",
    "Document",
    "End",
    "Error",
    "FileError",
    "Form",
    "FormatError",
    "GaugeError",
    "Leg",
    "LimitError",
    "LossyError",
    "MismatchError",
    "MissingFileError",
    "Network",
    "NotFoundError",
    "Note",
    "OptionError",
    "OutOfMemoryError",
    "Overlap",
    "PluginError",
    "Run",
    "Symmetry",
    "Tensor",
    "TooLargeError",
    "TruncatedError",
    "UnsavableError",
    "UnsupportedError",
    "VersionError",
    "adopt",
    "check_symmetry",
    "configure",
    "convert",
    "from_qiskit",
    "from_quimb",
    "list_checkpoints",
    "load",
    "open",
    "overlap",
    "plugins",
    "read_columns",
    "read_table",
    "read_parameters",
    "read_trajectory",
    "register_symmetry",
    "restore",
    "save",
    "set_aside",
    "to_qiskit",
    "to_quimb",
    "to_symmray",
    "to_tenet",
    "to_tenpy",
    "verify",
]
