"""An audit's suspects as CSV."""

import csv
from collections.abc import Mapping
from typing import IO

from suresvm.data.predictions import as_text
from suresvm.preparation.cells import spell
from suresvm.reviewing.suspects import Suspects
from suresvm.runtime.arrays import Array


def write_suspects(
    file: IO[str], suspects: Suspects, naming: str, names: Array, identifiers: Mapping[str, Array]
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
