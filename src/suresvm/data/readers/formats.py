"""Which of the options for reading a file's format has a use for."""

from pathlib import Path

from suresvm.data.readers import _TABLE
from suresvm.data.source import open_source
from suresvm.runtime.tables import load_entry

_GRID = {"decimal", "header"}
_USED = {
    "idx": {"labels"},
    "workbook": {"sheet", *_GRID},
    "arff": {"encoding"},
    "json_lines": {"encoding"},
    "sparse_text": {"encoding"},
    "delimited": {"separator", "encoding", *_GRID},
}


def options_used(path: Path) -> set[str]:
    """Fields of `ReadOptions`. A pipe cannot be looked at twice, so it may use any."""
    if path.is_dir():
        return set()
    if str(path) == "-" or not path.is_file():
        return set().union(*_USED.values())
    with open_source(path) as source:
        name = next(name for name in _TABLE if load_entry(__package__, name).recognises(source))
    return _USED.get(name, set())
