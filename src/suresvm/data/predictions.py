"""Predictions as CSV, or as JSON Lines with the same columns."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from typing import IO

from suresvm.preparation.cells import spell
from suresvm.rejection.rule import Answers, Decision
from suresvm.runtime.arrays import Array
from suresvm.runtime.json_values import json_values

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe keeps it text."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and len(cell) > 1 and not _NUMBER.fullmatch(cell) else cell


def _header(identifiers: Iterable[str], classes: Array, answers: Answers) -> list[str]:
    own = list(Decision._fields)
    if answers.proba is not None:
        own += [f"p_{label!s}" for label in classes]
    return [f"input_{name}" if name in own else name for name in identifiers] + own


class CsvWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._classes = classes
        self._labels = [as_text(str(label)) for label in classes]
        self._has_header = False

    def write(self, identifiers: Mapping[str, Array], answers: Answers) -> None:
        best, proba, reasons = answers.chosen, answers.proba, answers.reason
        if not self._has_header:
            self._has_header = True
            self._writer.writerow(map(as_text, _header(identifiers, self._classes, answers)))
        carried = [[as_text(spell(cell)) for cell in cells] for cells in identifiers.values()]
        for row, (label, reason) in enumerate(zip(best.tolist(), reasons.tolist(), strict=True)):
            shares = [] if proba is None else [f"{p:.9g}" for p in proba[row].tolist()]
            verdict = (shares[label] if shares else "", "false" if reason else "true", reason)
            self._writer.writerow(
                [*(c[row] for c in carried), self._labels[label], *verdict, *shares]
            )


class JsonLinesWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._file = file
        self._classes = classes

    def write(self, identifiers: Mapping[str, Array], answers: Answers) -> None:
        keys = _header(identifiers, self._classes, answers)
        shares = () if answers.proba is None else answers.proba.T
        columns = [*identifiers.values(), *answers.decision(self._classes), *shares]
        for values in zip(*map(json_values, columns), strict=True):
            self._file.write(json.dumps(dict(zip(keys, values, strict=True))) + "\n")
