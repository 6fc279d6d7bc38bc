"""What can be wrong with a model file."""

import os
import zipfile
import zlib

from suresvm._version import __version__

DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError),
    *(EOFError, SyntaxError, zipfile.BadZipFile, zlib.error),
)
"""What reading may raise when the contents are not what they should be."""


class UnknownPartError(Exception):
    """The file holds a key or a kind that this release lacks. The message names it."""


def damaged(path: str | os.PathLike[str], error: Exception) -> ValueError:
    cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
    return ValueError(f"The model file {path} is damaged or truncated: {cause.rstrip('.')}.")


def too_new(path: str | os.PathLike[str], evidence: str) -> ValueError:
    return ValueError(f"{path} {evidence}. Upgrade suresvm to open this newer file.")


def unknown(path: str | os.PathLike[str], part: object) -> ValueError:
    return too_new(path, f"holds {part}, which suresvm {__version__} does not know")
