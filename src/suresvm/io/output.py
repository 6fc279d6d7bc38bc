"""Predictions and an audit's findings, as CSV or JSON Lines."""

import bz2
import gzip
import json
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from suresvm.rejection.rule import Answers
from suresvm.runtime.access import Access
from suresvm.runtime.arrays import Array, json_values
from suresvm.runtime.files import check_writable, replacing
from suresvm.runtime.wording import printable
from suresvm.tables.cells import spell

if TYPE_CHECKING:  # `predict` must not import the code that trains
    from suresvm.reviewing.suspects import Suspects

Columns = Mapping[str, Array]

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".npz", ".zip", ".zst")
# A spreadsheet would run such a cell. A number is harmless.
_FORMULA = re.compile(
    r"(?s)(?![-+](\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?\Z)(?=..)(\s*+[-+=@]|[\t\r])"
)
_NEEDS_QUOTES = re.compile('[,"\r\n]')


def check_text_output(path: Path | None, inputs: Iterable[Path | None]) -> None:
    """A name must not promise a format that is not written."""
    if path is not None and (ending := path.suffix.lower()) in _OTHER_FORMATS:
        raise ValueError(f"The output is text, so its name cannot end in {ending}. Use .csv.")
    check_writable(path, inputs=inputs)


def names_json_lines(path: Path) -> bool:
    is_compressed = path.suffix.lower() in _COMPRESSED
    return (path.with_suffix("") if is_compressed else path).suffix.lower() in (".jsonl", ".ndjson")


@contextmanager
def text_output(path: Path | None, access: Access) -> Iterator[IO[str]]:
    """Standard output, or a file that is compressed as its name says."""
    if path is None:
        yield sys.stdout
        return
    pack = _COMPRESSED.get(path.suffix.lower())
    with replacing(path, text=pack is None, access=access) as file:
        if pack is None:
            yield file
        else:
            with pack(file, "wt", encoding="utf-8", newline="") as text:
                yield text


def _fields(cells: Iterable[object], file: IO[str]) -> list[str]:
    """As they stand in a line of CSV, and stay text in a spreadsheet or on a terminal."""
    words = map(printable if file.isatty() else str, cells)
    safe = (f"'{word}" if _FORMULA.match(word) else word for word in words)
    return ['"' + w.replace('"', '""') + '"' if _NEEDS_QUOTES.search(w) else w for w in safe]


def _write_lines(file: IO[str], columns: Iterable[Sequence[str]]) -> None:
    file.write("\n".join([*map(",".join, zip(*columns, strict=True)), ""]))


def _shares(proba: Array) -> list[str]:
    """Each row's fields, joined. One format for a row is quicker than one for each number."""
    form = ",".join(["%.9g"] * proba.shape[1])
    return [form % tuple(row) for row in proba.tolist()]


def answer_columns(classes: Array, answers: Answers) -> dict[str, Array]:
    """The decision, and each class's probability. The writers keep this order."""
    columns = answers.decision(classes)._asdict()
    if answers.proba is not None:
        for label, proba in zip(classes, answers.proba.T, strict=True):
            columns[f"p_{label!s}"] = proba
    return columns


def _header(
    identifiers: Iterable[str], classes: Array, answers: Answers, more: Iterable[str]
) -> list[str]:
    candidates = [] if answers.candidates is None else ["candidates"]
    own = [*answer_columns(classes, answers), *candidates, *more]
    return [*(_carried_name(name, own) for name in identifiers), *own]


def _carried_name(name: str, own_columns: Sequence[str]) -> str:
    return f"input_{name}" if name in own_columns else name


class CsvWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._file, self._classes, self._has_header = file, classes, False
        self._labels = np.array(_fields(classes, file), object)
        self._listed_labels = [str(label) for label in classes]
        if any("|" in label for label in self._listed_labels):
            self._listed_labels = [re.sub(r"[|\\]", r"\\\g<0>", own) for own in self._listed_labels]

    def write(self, identifiers: Columns, answers: Answers, more: Columns) -> None:
        file, proba, decision = self._file, answers.proba, answers.decision(self._classes)
        if not self._has_header:
            self._has_header = True
            header = _header(identifiers, self._classes, answers, more)
            file.write(",".join(_fields(header, file)) + "\n")
        columns = [
            *(_fields(map(spell, cells), file) for cells in identifiers.values()),
            self._labels[answers.chosen].tolist(),
            [""] * len(answers.chosen) if proba is None else _shares(decision.confidence[:, None]),
            ["true" if own else "false" for own in decision.accepted.tolist()],
            _fields(decision.reason.tolist(), file),
        ]
        if proba is not None:
            columns.append(_shares(proba))
        if answers.candidates is not None:
            lists = ([self._listed_labels[own] for own in row] for row in answers.candidates)
            columns.append(_fields(map("|".join, lists), file))
        for cells in more.values():
            words = np.where(cells, "true", "false") if cells.dtype == bool else map(spell, cells)
            columns.append(_fields(words, file))
        _write_lines(file, columns)


class JsonLinesWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._file, self._classes = file, classes

    def write(self, identifiers: Columns, answers: Answers, more: Columns) -> None:
        for record in as_json_records(identifiers, self._classes, answers, more):
            self._file.write(json.dumps(record) + "\n")


def as_json_records(
    identifiers: Columns, classes: Array, answers: Answers, more: Columns
) -> list[dict[str, Any]]:
    keys = _header(identifiers, classes, answers, more)
    arrays = [*identifiers.values(), *answers.decision(classes)]
    columns: list[Sequence[object]] = list(map(json_values, arrays))
    if (proba := answers.proba) is not None:
        columns += np.where(np.isnan(proba), np.array(None), proba).T.tolist()
    if answers.candidates is not None:
        columns.append([json_values(classes[own]) for own in answers.candidates])
    columns += map(json_values, more.values())
    return [dict(zip(keys, values, strict=True)) for values in zip(*columns, strict=True)]


def write_suspects(
    file: IO[str], suspects: "Suspects", naming: str, names: Array, identifiers: Columns
) -> None:
    """`names` head each line, in the column `naming`. They and `identifiers` are of all rows."""
    found: dict[str, Iterable[object]] = {
        "given_label": suspects.given_label,
        "suggested_label": suspects.suggested_label,
        "given_probability": (f"{p:.6g}" for p in suspects.given_probability),
        "suggested_probability": (f"{p:.6g}" for p in suspects.suggested_probability),
        "reason": suspects.reason,
        "conflicts_with": ("|".join(map(str, names[list(own)])) for own in suspects.conflicts_with),
    }
    carried = {
        _carried_name(name, [naming, *found]): map(spell, cells[suspects.row])
        for name, cells in identifiers.items()
    }
    columns = [(naming, names[suspects.row]), *carried.items(), *found.items()]
    _write_lines(file, [_fields([heading, *cells], file) for heading, cells in columns])
