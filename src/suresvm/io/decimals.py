"""Which decimal mark applies to a number such as 1,234, which either mark could read."""

from collections import defaultdict
from collections.abc import Iterable

from suresvm.io.numbers import Readings
from suresvm.io.readers.base import Cells
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress

ADVICE = "Name the decimal mark with --decimal . or --decimal ,"


class DecimalMarks:
    """What is known of one file's marks, learnt batch by batch.

    "1,5" and "1.5" can each mean one thing only. "1,234" follows such cells of its own column,
    else those of the whole file, else the training file. With none of them it is an error, unless
    the separator settles it.
    """

    def __init__(self, cells: Cells, training: TrainingFile | None) -> None:
        self._given, self._separator = cells.decimal, cells.separator
        # Another separator shows that the file is from elsewhere.
        is_alike = training is not None and training.separator == cells.separator
        self._trained = set(training.decimal_marks if training and is_alike else "")
        self._shown: defaultdict[str, set[str]] = defaultdict(set)
        self._chosen: dict[str, str] = {}
        self.has_plain_fractions = False
        """Whether some column holds fractions that needed no choice."""

    @property
    def used(self) -> str:
        marks = set(self._chosen.values()).union(*self._shown.values())
        if self.has_plain_fractions and self._separator is not None:
            marks.add(".")
        return self._given or "".join(sorted(marks))

    @property
    def doubts_points(self) -> bool:
        """Whether 1.234 may be a thousand."""
        if self._given is not None:
            return self._given == ","
        return self._separator == ";" or "," in self._trained or any(self._shown.values())

    def note(self, column: str, found: Iterable[Readings]) -> None:
        for point, comma in found:
            if (point is None) != (comma is None):
                self._shown[column].add("." if comma is None else ",")
        earlier = self._chosen.get(column)
        if earlier is not None and self._shown[column] - {earlier}:
            raise ValueError(f"Column {column!r} seems to change its decimal mark. {ADVICE}")

    def choose(self, column: str, word: str, has_typed_fractions: bool) -> str | None:
        """None if nothing settles it."""
        if self._given is not None:
            return self._given
        marks = self._shown[column]
        if not marks and len(self._trained) < 2:  # or else the other columns are no guide
            marks = set().union(*self._shown.values())
        is_shown = bool(marks)
        marks = marks or self._trained or self._by_separator(word, has_typed_fractions)
        if len(marks) != 1:
            return None
        (mark,) = marks
        self._chosen[column] = mark
        if mark not in word and not is_shown:
            others = "commas" if mark == "." else "points"
            progress.notice(
                f"Column {column!r}: {others} are read as thousands marks (see --decimal)."
            )
        return mark

    def _by_separator(self, word: str, has_typed_fractions: bool) -> set[str]:
        if "," not in word:
            has_point = self._separator != ";"
        elif self._separator is None:  # a sheet would hold a fraction as a number, like its others
            has_point = self.has_plain_fractions and not has_typed_fractions
        else:
            has_point = self._separator == ","
        return {"."} if has_point else set()
