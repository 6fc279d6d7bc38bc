"""Predictions as CSV."""

import csv
import re
from collections.abc import Mapping
from typing import IO

from suresvm.preparation.cells import spell
from suresvm.rejection.rule import Answers
from suresvm.runtime.arrays import Array

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe keeps it text."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and len(cell) > 1 and not _NUMBER.fullmatch(cell) else cell


class PredictionWriter:
    def __init__(self, file: IO[str], classes: Array) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._classes = [str(label) for label in classes]
        self._labels = [as_text(label) for label in self._classes]
        self._has_header = False

    def write(self, identifiers: Mapping[str, Array], answers: Answers) -> None:
        best, proba, reasons = answers.chosen, answers.proba, answers.reason
        if not self._has_header:
            self._has_header = True
            own = ["prediction", "confidence", "accepted", "reason"]
            if proba is not None:
                own += [f"p_{label}" for label in self._classes]
            names = [f"input_{name}" if name in own else as_text(name) for name in identifiers]
            self._writer.writerow(names + own)
        carried = [[as_text(spell(cell)) for cell in cells] for cells in identifiers.values()]
        for row, (label, reason) in enumerate(zip(best.tolist(), reasons.tolist(), strict=True)):
            shares = [] if proba is None else [f"{p:.9g}" for p in proba[row].tolist()]
            verdict = (shares[label] if shares else "", "false" if reason else "true", reason)
            self._writer.writerow(
                [*(c[row] for c in carried), self._labels[label], *verdict, *shares]
            )
