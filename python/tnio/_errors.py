"""An exception for each status of the C library."""

import errno


class Note(UserWarning):
    """Something that a call lost, changed or guessed. `strict=True` makes a loss an error."""


class Error(Exception):
    """The message names the file, the object and the cause."""

    # KeyError and OSError would decorate it.
    __str__ = Exception.__str__


class ArgumentError(Error, ValueError):
    """The caller broke a rule of the model, as with a block of the wrong shape."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class FileError(Error, OSError):
    """The system refused; see `errno`."""


class NotFoundError(Error, KeyError):
    """No such file, object or block."""


class MissingFileError(NotFoundError, FileError, FileNotFoundError):
    """No such file or directory."""


class FormatError(Error):
    """No installed format recognises the input."""


class CorruptError(Error):
    """The input is damaged, or breaks its format's rules."""


class TruncatedError(CorruptError):
    """The input ends too early."""


class ChecksumError(CorruptError):
    """The input changed after it was written."""


class VersionError(Error):
    """The input needs a newer tnio."""


class MismatchError(Error):
    """The input is not what the caller expects."""


class GaugeError(MismatchError):
    """A gauge is undeclared, or not the reader's."""


class UnsupportedError(Error):
    """The model or the target cannot mean this."""


class UnsavableError(UnsupportedError, TypeError):
    """A value in a tree is of a type that tnio cannot hold. The message gives its place."""


class LossyError(Error):
    """Refused by `strict`, or for want of `lossy`."""


class LimitError(Error):
    """Past one of the limits of `configure`."""


class TooLargeError(Error, OverflowError):
    """A size, a charge or a number does not fit its type."""


class PluginError(Error):
    """A plugin is missing, broken or too new."""


class OptionError(ArgumentError):
    """An unknown option, or a bad value for one."""


class ConfigError(Error):
    """A mistake in a configuration."""


class BusyError(Error):
    """Another writer holds the run."""


_BY_STATUS: dict[str, type[Error]] = {
    "argument": ArgumentError,
    "memory": OutOfMemoryError,
    "io": FileError,
    "not_found": NotFoundError,
    "format": FormatError,
    "corrupt": CorruptError,
    "truncated": TruncatedError,
    "checksum": ChecksumError,
    "version": VersionError,
    "mismatch": MismatchError,
    "gauge": GaugeError,
    "unsupported": UnsupportedError,
    "lossy": LossyError,
    "limit": LimitError,
    "overflow": TooLargeError,
    "plugin": PluginError,
    "option": OptionError,
    "config": ConfigError,
    "busy": BusyError,
}


def exception(status: str, message: str, number: int) -> Error:
    kind = MissingFileError if number == errno.ENOENT else _BY_STATUS.get(status, Error)
    error = kind(message)
    if isinstance(error, OSError):
        error.errno = number or None
    return error
