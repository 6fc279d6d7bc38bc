"""Match records' keys with a model's columns, so that no typo passes for a missing value."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from suresvm.runtime.wording import listed
from suresvm.tables.cells import fold
from suresvm.tables.frames import find_columns
from suresvm.tables.records import Record, keys_of

# By difflib's measure: a word of four letters, with two of them swapped.
_LEAST_LIKENESS = 0.75
_DIGITS = re.compile(r"\d+")
_ADVICE = "Give a value that is missing as None, or null."


@dataclass(frozen=True)
class ColumnKeys:
    """What some records call a model's columns."""

    keys: Sequence[Any]
    """One a column, in the model's order."""
    unknown: Collection[Any]
    """The records' keys that the training table did not have."""

    @classmethod
    def find(cls, names: Sequence[str], layout: Collection[str], given: Sequence[Any]) -> Self:
        """Among the `given` keys. As in a frame, each of the `names` must be in some record."""
        keys = _matching(names, given)
        unknown = set(given).difference(keys, layout)
        if absent := [name for name, key in zip(names, keys, strict=True) if key is None]:
            strangers = listed(key for key in given if key in unknown)
            raise ValueError(
                f"The data lack {len(absent)} of the model's columns: {listed(absent)}. "
                + (f"They have {strangers}, which it does not know. " if unknown else "")
                + _ADVICE
            )
        return cls(keys, unknown)

    def check(self, records: Sequence[Record], rows: Sequence[int]) -> None:
        """A record may lack some keys, but not all, and not by misspelling one."""
        needed = set(self.keys)
        if all(record.keys() >= needed for record in records):
            return
        for row, record in zip(rows, records, strict=True):
            if needed.isdisjoint(record):
                raise ValueError(f"Row {row} has none of the model's columns: {listed(self.keys)}.")
        for stranger, key in self._lookalikes(keys_of(records)):
            having = [k for k, record in enumerate(records) if stranger in record]
            if not any(key in records[k] for k in having):  # side by side, they are two things
                raise ValueError(
                    f"Row {rows[having[0]]} lacks {key!r} but has {stranger!r}, which may be "
                    f"a misspelling of it. {_ADVICE}"
                )

    def _lookalikes(self, given: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Pairs of an unknown key and a column's. Keys such as price1 and price2 are no pair."""
        by_folded = {fold(key): key for key in self.keys}
        for stranger in filter(self.unknown.__contains__, given):
            for folded in get_close_matches(fold(stranger), by_folded, cutoff=_LEAST_LIKENESS):
                key = by_folded[folded]
                if _DIGITS.sub("", str(stranger)) != _DIGITS.sub("", str(key)):
                    yield stranger, key


def _matching(names: Sequence[str], given: Sequence[Any]) -> Sequence[Any]:
    """Each name's key, or None."""
    if set(given).issuperset(names):  # an index would cost more than the encoding of a record
        return names
    import pandas as pd

    found = find_columns(pd.Index(given, dtype=object, tupleize_cols=False), names)
    return [None if position is None else given[position] for position in found]
