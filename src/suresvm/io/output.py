"""Predictions and an audit's findings, as CSV or JSON Lines."""

import bz2
import csv
import gzip
import json
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from suresvm.rejection.rule import Answers, Decision
from suresvm.runtime.access import PUBLIC, Access
from suresvm.runtime.arrays import Array, json_values
from suresvm.runtime.files import replacing
from suresvm.tables.cells import spell

if TYPE_CHECKING:  # `predict` must not import the code that trains
    from suresvm.reviewing.suspects import Suspects

_JSON_LINES = (".jsonl", ".ndjson")
_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def names_json_lines(path: Path) -> bool:
    is_compressed = path.suffix.lower() in _COMPRESSED
    return (path.with_suffix("") if is_compressed else path).suffix.lower() in _JSON_LINES


@contextmanager
def text_output(path: Path | None, access: Access = PUBLIC) -> Iterator[IO[str]]:
    """Standard output, or a file that is compressed as its name says."""
    if path is None:
        yield sys.stdout
    elif compressed := _COMPRESSED.get(path.suffix.lower()):
        with (
            replacing(path, access=access) as file,
            compressed(file, "wt", encoding="utf-8", newline="") as text,
        ):
            yield text
    else:
        with replacing(path, text=True, access=access) as text:
            yield text


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe keeps it text."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and len(cell) > 1 and not _NUMBER.fullmatch(cell) else cell


def _fields(cells: Iterable[str]) -> list[str]:
    """As they stand in a line of CSV."""
    line_of = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    return [line_of([cell])[:-1] if cell else "" for cell in cells]


def _shares(proba: Array) -> list[str]:
    """Each row's fields, joined. One format for a row is quicker than one for each number."""
    form = ",".join(["%.9g"] * proba.shape[1])
    return [form % tuple(row) for row in proba.tolist()]


def _header(identifiers: Iterable[str], classes: Array, answers: Answers) -> list[str]:
    own = list(Decision._fields)
    if answers.proba is not None:
        own += [f"p_{label!s}" for label in classes]
    if answers.candidates is not None:
        own.append("candidates")
    return [f"input_{name}" if name in own else name for name in identifiers] + own


class CsvWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._file = file
        self._classes = classes
        self._labels = np.array(_fields(as_text(str(label)) for label in classes), object)
        self._has_header = False
        self._listed_labels = [str(label) for label in classes]
        if any("|" in label for label in self._listed_labels):
            self._listed_labels = [re.sub(r"[|\\]", r"\\\g<0>", own) for own in self._listed_labels]

    def write(self, identifiers: Mapping[str, Array], answers: Answers) -> None:
        best, proba, reasons = answers.chosen, answers.proba, answers.reason.tolist()
        if not self._has_header:
            self._has_header = True
            names = map(as_text, _header(identifiers, self._classes, answers))
            self._file.write(",".join(_fields(names)) + "\n")
        columns = [_fields(map(as_text, map(spell, cells))) for cells in identifiers.values()]
        columns.append(self._labels[best].tolist())
        if proba is None:
            columns.append([""] * len(best))
        else:
            columns.append(_shares(np.take_along_axis(proba, best[:, None], axis=1)))
        columns.append(["false" if reason else "true" for reason in reasons])
        columns.append(_fields(reasons))
        if proba is not None:
            columns.append(_shares(proba))
        if answers.candidates is not None:
            lists = ([self._listed_labels[own] for own in row] for row in answers.candidates)
            columns.append(_fields(as_text("|".join(listed)) for listed in lists))
        self._file.write("\n".join([*map(",".join, zip(*columns, strict=True)), ""]))


class JsonLinesWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._file = file
        self._classes = classes

    def write(self, identifiers: Mapping[str, Array], answers: Answers) -> None:
        keys = _header(identifiers, self._classes, answers)
        shares = () if answers.proba is None else answers.proba.T
        arrays = [*identifiers.values(), *answers.decision(self._classes), *shares]
        columns: list[Sequence[object]] = [_json_column(array) for array in arrays]
        if answers.candidates is not None:
            columns.append([json_values(self._classes[own]) for own in answers.candidates])
        for values in zip(*columns, strict=True):
            self._file.write(json.dumps(dict(zip(keys, values, strict=True))) + "\n")


def _json_column(array: Array) -> Sequence[object]:
    kind = array.dtype.kind
    needs_no_care = kind in "biuU" or (kind == "f" and np.isfinite(array).all())
    return array.tolist() if needs_no_care else json_values(array)


def write_suspects(
    file: IO[str], suspects: "Suspects", naming: str, names: Array, identifiers: Mapping[str, Array]
) -> None:
    """`names` head each line, in the column `naming`. They and `identifiers` are of all rows."""
    columns = {
        "given_label": map(str, suspects.given_label),
        "suggested_label": map(str, suspects.suggested_label),
        "given_probability": (f"{p:.6g}" for p in suspects.given_probability),
        "suggested_probability": (f"{p:.6g}" for p in suspects.suggested_probability),
        "reason": suspects.reason,
        "conflicts_with": ("|".join(map(str, names[list(own)])) for own in suspects.conflicts_with),
    }
    headings = [f"input_{name}" if name in (naming, *columns) else name for name in identifiers]
    carried = [map(spell, cells[suspects.row]) for cells in identifiers.values()]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, [naming, *headings, *columns]))
    for line in zip(map(str, names[suspects.row]), *carried, *columns.values(), strict=True):
        writer.writerow(map(as_text, line))
