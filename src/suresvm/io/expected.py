"""What a model expects of a file, so that nothing is guessed a second time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

from suresvm.model.predictor import Model, TrainingFile
from suresvm.runtime.arrays import Array
from suresvm.runtime.lazy import cached_property
from suresvm.tables.cells import MISSING_WORDS, fold
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import NumberedColumns, Step, TableEncoding
from suresvm.tables.numerals import CURRENCY, is_number

Row = Sequence[str]

_CELLS_JUDGED = 100
_AS_NUMBERS = MISSING_WORDS | {"true", "false"}


class Likeness(NamedTuple):
    """How a row's filled cells suit the model's columns."""

    width: int
    """Of the layout that suits it best."""
    good: int
    """Numbers where numbers belong, dates, and known categories or words."""
    new_words: int
    misplaced_words: int
    """Where numbers belong."""

    @property
    def score(self) -> int:
        return self.good - self.new_words - self.misplaced_words

    @property
    def is_perfect(self) -> bool:
        return self.good > 0 and self.new_words == self.misplaced_words == 0


@dataclass(frozen=True, eq=False)
class Expected:
    first_step: Step
    classes: Array
    file: TrainingFile = field(default_factory=TrainingFile)

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.first_step, model.classes, model.training_file or TrainingFile())

    @property
    def table(self) -> TableEncoding:
        """Without columns, if the model begins with images."""
        if isinstance(self.first_step, TableEncoding):
            return self.first_step
        return TableEncoding((), named=False)

    @property
    def currencies(self) -> dict[str, str]:
        """By a column's folded name, the sign that its numbers had in training."""
        listed = () if isinstance(self.table.columns, NumberedColumns) else self.table.columns
        units = ((own.name, own.unit) for own in listed if isinstance(own, NumberColumn))
        signs = ((name, sign) for name, unit in units for sign in re.findall(CURRENCY, unit))
        return {fold(name): sign for name, sign in (*signs, *self.file.currencies)}

    def names_among(self, rows: Sequence[Row]) -> tuple[int, int]:
        """The most names of the model's columns that one of the rows has, and its position."""
        most = (0, 0)
        for position, row in enumerate(rows):
            if most[0] < len(self._names) and (n_names := self._n_names_in(row)) > most[0]:
                most = (n_names, position)
        return most

    def _n_names_in(self, row: Row) -> int:
        """How many of the model's columns it names, if that is over half of them."""
        n_names = len(self._names.intersection(map(fold, row)))
        if n_names <= len(self._names) / 2:
            return 0
        likeness = self.likeness(row)
        could_be_data = likeness is not None and likeness.is_perfect  # names may be numbers
        return 0 if could_be_data and n_names < len(self._names) else n_names

    def likeness(self, row: Row) -> Likeness | None:
        """None if it is too short or too long for a table without names."""
        n_used = len(row) - next((k for k, cell in enumerate(reversed(row)) if cell.strip()), 0)
        found = [self._judged(row, width) for width in self._layouts if n_used <= width <= len(row)]
        return max(found, key=lambda one: (one.score, one.width == len(row)), default=None)

    def _judged(self, row: Row, width: int) -> Likeness:
        good = new = misplaced = 0
        for position, column in self._layouts[width]:
            if not (cell := row[position].strip()):
                continue
            if _suits(cell, column):
                good += 1
            elif column.holds_numbers:
                misplaced += 1
            elif cell.casefold() not in MISSING_WORDS:
                new += 1
        return Likeness(width, good, new, misplaced)

    @cached_property
    def _names(self) -> set[str]:
        return {fold(column.name) for column in self.table.columns}

    @cached_property
    def _layouts(self) -> dict[int, list[tuple[int, Column]]]:
        """By its width, the positions of the columns that a layout is judged on."""
        columns: dict[str, Column] = {column.name: column for column in self.table.columns}
        if (target := self.table.target) is not None:
            columns[target] = CategoryColumn(target, tuple(map(str, self.classes)))
        layouts: dict[int, list[tuple[int, Column]]] = {}
        for layout in filter(None, self.table.layouts):
            known = ((k, columns[name]) for k, name in enumerate(layout) if name in columns)
            layouts.setdefault(len(layout), list(islice(known, _CELLS_JUDGED)))
        return layouts


def _suits(cell: str, column: Column) -> bool:
    if column.holds_numbers:
        return is_number(cell) or cell.casefold() in _AS_NUMBERS
    return column.recognises(cell)
