"""An explanation, for the terminal."""

import shutil
import sys
import textwrap
from itertools import accumulate
from typing import Any

from suresvm.cli.terminal import Facts, print_facts, print_notes, print_table
from suresvm.io.examples import Examples
from suresvm.io.new_rows import OneRow
from suresvm.io.roles import identifiers_of
from suresvm.reviewing.explanation import Explanation, Influence
from suresvm.runtime.arrays import Array
from suresvm.runtime.wording import counted, joined, shortened
from suresvm.tables.cells import spell
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.frames import has_sparse_columns

Lines = list[list[str]]

_MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DUPLICATES = 12, 70, 3
_WEIGHED = ["", "weight", "label"]
_ABOUT_PLACES = (
    "A place counts, from 1, only the rows that were trained on: no header, no row without a "
    "label, and none that --test or a guarantee kept out. For the rows' numbers in the file, their "
    "identifiers and their cells, name that file with --training."
)


def print_explanation(
    explanation: Explanation, first_step: Step, asked: OneRow, training: Examples | None
) -> None:
    identifiers = identifiers_of(asked.table, first_step)
    names = ", ".join(f"{name} {spell(cells[0])}" for name, cells in identifiers.items())
    print_facts([("row", f"{asked.name} ({names})" if names else asked.name), *_facts(explanation)])
    if explanation.columns:
        print()
        cells = [(c.column, _shortened(c.value), f"{c.weight:+.2f}") for c in explanation.columns]
        print_table(["column", "value", "Shapley value"], cells, left=2)
    influences, notes = [*explanation.supporting, *explanation.opposing], explanation.notes
    if influences:
        if training is None:
            (header, *lines), notes = _by_places(influences), [_ABOUT_PLACES, *notes]
        else:
            whole = _with_cells(influences, training, first_step, asked)
            header, *lines = _fitted(whole)
            if n_hidden := len(whole[0]) - len(header):
                notes = [f"The table leaves out {counted(n_hidden, 'more column')}.", *notes]
        print()
        print_table(header, lines, left=len(header))
    for note in notes:
        print("\n" + textwrap.fill(note, 100, break_on_hyphens=False))
    print_notes(terms=_terms(explanation))


def _terms(explanation: Explanation) -> Facts:
    terms = [("rival", "The class that the answer is weighed against.")]
    if explanation.probability is not None:
        scale = "0 is a tie, 2.3 is 10 times as likely, and 4.6 is 100 times"
        terms.append(("log-odds", f"The answer's lead over the rival: {scale}."))
    if explanation.columns:
        meaning = (
            "What a cell adds to the answer's lead, beside a typical training row. The lead is "
            "over all other classes, unless --against names one."
        )
        terms.append(("Shapley value", meaning))
    weight = (
        "What a training row adds to the lead. All such rows sum to the figures for and against, "
        "and the rest comes from distant rows, any trees and the model's constants."
    )
    return [*terms, ("weight", weight)]


def _facts(explanation: Explanation) -> Facts:
    def with_probability(label: object, probability: float | None) -> str:
        return str(label) if probability is None else f"{label} (probability {probability:.6g})"

    lead, pro, contra = explanation.log_odds, explanation.total_for, explanation.total_against
    parts = f"{pro:+.2f} for, {contra:+.2f} against, {lead - pro - contra:+.2f} from the rest"
    unit = "lead in votes" if explanation.probability is None else "log-odds"
    return [
        ("answer", with_probability(explanation.prediction, explanation.probability)),
        ("rival", with_probability(explanation.rival, explanation.rival_probability)),
        (unit, f"{lead:.2f} ({parts})"),
    ]


def _weighed(influence: Influence) -> list[str]:
    label = "?" if influence.label is None else str(influence.label)
    return ["for" if influence.weight > 0 else "against", f"{influence.weight:+.3g}", label]


def _by_places(influences: list[Influence]) -> Lines:
    lines = [[*_weighed(own), _joined([row + 1 for row in own.rows])] for own in influences]
    return [[*_WEIGHED, "place"], *lines]


def _with_cells(
    influences: list[Influence], training: Examples, first_step: Step, asked: OneRow
) -> Lines:
    """The row asked for comes first, to compare with. Duplicates show the cells of the first."""
    (heading, names), columns = training.places, _shown(training.table, first_step)
    lines = [[*_WEIGHED, heading, *columns]]
    if columns:
        own = _shown(asked.table, first_step)
        cells = [_shortened(own[name][0]) if name in own else "" for name in columns]
        lines.append(["asked", "", "", "", *cells])
    for influence in influences:
        rows = list(influence.rows)
        cells = [_shortened(column[rows[0]]) if rows else "" for column in columns.values()]
        lines.append([*_weighed(influence), _joined(names[rows].tolist()), *cells])
    return lines


def _shown(table: Any, first_step: Step) -> dict[str, Array]:
    """Its identifiers, and the columns that the model reads."""
    columns = identifiers_of(table, first_step)
    is_table = hasattr(table, "columns") and not has_sparse_columns(table)
    if is_table and isinstance(first_step, TableEncoding):
        for column, at in zip(first_step.columns, first_step.positions(table), strict=True):
            columns[column.name] = table.iloc[:, at].to_numpy()
    return columns


def _fitted(lines: Lines) -> Lines:
    """The first columns: few enough to read, and on a terminal too few for a line to wrap."""
    n_fixed = len(_WEIGHED) + 1
    n_shown = n_fixed + _MOST_COLUMNS
    if sys.stdout.isatty():
        widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)]
        room = shutil.get_terminal_size().columns
        n_fitting = sum(end - 2 <= room for end in accumulate(widths))
        n_shown = min(n_shown, max(n_fitting, n_fixed + 1))
    return [line[:n_shown] for line in lines]


def _joined(names: list[object]) -> str:
    return joined(list(map(str, names)), _MOST_DUPLICATES) if names else "?"


def _shortened(cell: object) -> str:
    return shortened(spell(cell), _MOST_CHARACTERS)
