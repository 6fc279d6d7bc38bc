"""Entities, such as patients or accounts, that have several rows: which of them training had."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Mask
from suresvm.runtime.lazy import cached_property
from suresvm.tables.cells import category_of, fold, raw_spellings, spell, to_words
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.frames import as_frame, find_column
from suresvm.tables.records import as_records

FEWEST_ENTITIES = 5
_PLACEHOLDER_SHARE, _PLACEHOLDER_TIMES = 0.1, 5
_ENTITY_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|mrn)|id[\W_].*"
    r"|(patient|subject|participant|person|customer|client|user|member|account|household|employee"
    r"|student|speaker|writer|author|volunteer|donor|animal|driver|player|card|device|machine|serial"
    r"|session|case)"
    r"[\W_]?(id|no\.?|nr\.?|num|number|code|key|name)?|(full[\W_]?)?name)|.*[a-z](Id|ID)"
)


def is_named_as_entity(name: str) -> bool:
    return _ENTITY_NAME.fullmatch(name.strip()) is not None


def entity_name(word: str) -> str:
    """The same for all spellings of one entity. Empty for a missing one."""
    return fold(category_of(word))


def entity_numbers(cells: Any) -> Integers:
    """A number that the rows of one entity share. A row that names none has its own."""
    names, positions = _training_names(cells)
    distinct, numbers = np.unique(names, return_inverse=True)
    own = len(distinct) + np.arange(len(positions))
    return np.where((names == "")[positions], own, numbers[positions])


def _names(cells: Any) -> tuple[Array, Integers]:
    words, positions = to_words(cells)
    return np.array([entity_name(word) for word in words], object), positions


def _training_names(cells: Any) -> tuple[Array, Integers]:
    """A value that is far commoner than any other, such as 0, stands for none."""
    names, positions = _names(cells)
    counts = np.bincount(positions) * (names != "")
    *_, second, most = 0, *np.sort(counts)
    if most > max(_PLACEHOLDER_SHARE * len(positions), _PLACEHOLDER_TIMES * second):
        names[counts.argmax()] = ""
    return names, positions


@dataclass(frozen=True)
class Entities:
    column: str
    names: tuple[str, ...]
    spellings: tuple[str, ...] = ()
    """Of the training cells, where they are not the names. For ONNX."""

    @classmethod
    def of(cls, column: str, cells: Any) -> Self:
        names = set(_training_names(cells)[0]) - {""}
        spellings = [
            own
            for own in raw_spellings(cells)
            if own not in names and entity_name(spell(own)) in names
        ]
        return cls(column, tuple(sorted(names)), tuple(spellings))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.names)

    def are_known(self, table: Any, encoding: TableEncoding) -> Mask:
        """`encoding` says what the columns are, if the table does not."""
        frame = with_names(table, encoding)
        if (position := find_column(frame.columns, self.column)) is None:
            progress.notice(f"The data lack {self.column!r}, so each row counts as a new entity's.")
            return np.zeros(len(frame), bool)
        names, positions = _names(frame.iloc[:, position])
        return np.array([name in self._known for name in names], bool)[positions]

    def split(self, table: Any, encoding: TableEncoding) -> Iterator[tuple[bool, Integers, Any]]:
        """The new entities, and then the known: which of the two, their positions, and their rows.

        A part without rows is left out, unless both are.
        """
        frame, records = with_names(table, encoding), as_records(table)
        is_known = self.are_known(frame, encoding)
        for side in np.unique(is_known).tolist() or [False]:
            positions = np.flatnonzero(is_known == side)
            if records is None:
                yield side, positions, frame.iloc[positions]
            else:  # whose keys are checked one by one
                yield side, positions, [records[position] for position in positions.tolist()]


def with_names(table: Any, encoding: TableEncoding) -> Any:
    frame = as_frame(table)
    if encoding.goes_by_name(frame.columns):
        return frame
    return frame.set_axis(encoding.unnamed_layout(frame.shape[1]), axis=1)
