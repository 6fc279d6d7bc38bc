"""JSON Lines: one object a line, whose keys name the columns."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

import numpy as np

from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.readers.grid import check_width, in_batches
from suresvm.io.source import Source
from suresvm.io.text import head_of, lines_of
from suresvm.runtime.arrays import Array
from suresvm.tables.records import Record, values_of

# Comments, an array and Python's quotes are recognised only so that they are not taken for CSV.
_BEGINNING = re.compile(r"""(\s*(#|//|```).*\n)*\s*(\[\s*)?\{\s*["'}]""")
# As a number, such a string would lose a leading zero, or digits that a float cannot hold.
_CODE = re.compile(r"0\d+|\d{19,}")
_ADVICE = "JSON Lines has one whole object, {...}, on each line."


def recognises(source: Source) -> bool:
    return _BEGINNING.match(head_of(source)) is not None


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """In two passes, since the last line may be the first to have some key."""
    import pandas as pd

    passes = (_records(lines_of(again, options.encoding)) for again in source.passes())
    types = _types_by_key(record for _, record in next(passes))
    expected = options.expected
    if expected and not types:  # every line is {}
        types = {column.name: set() for column in expected.table.columns}
    check_width(len(types))
    keys = expected.table.keys_among(list(types)) if expected and expected.table.columns else None
    coded: set[str] = set()
    for some in in_batches(next(passes), len(types)):
        line_numbers, records = zip(*some, strict=True)
        if keys is not None:
            keys.check(list(filter(None, records)), [number for number, own in some if own])
        columns = {key: _column(values_of(records, key), own) for key, own in types.items()}
        coded.update(key for key in types if types[key] == {str} and _has_code(columns[key]))
        yield Batch(pd.DataFrame(columns, np.array(line_numbers)), text_columns=list(coded))


def _records(lines: Iterable[str]) -> Iterator[tuple[int, Record]]:
    """Each with the number of its line."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, _parsed(line, number)


def _parsed(line: str, number: int) -> Record:
    try:
        record = json.loads(line.rstrip())
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise ValueError(f"Line {number} is not JSON: {cause}. {_ADVICE}") from None
    except (ValueError, RecursionError):
        raise ValueError(f"Line {number} has a number too long, or a nesting too deep.") from None
    if not isinstance(record, dict):
        raise ValueError(f"Line {number} is no object: {line.strip()[:40]!r}. {_ADVICE}")
    return record


def _types_by_key(records: Iterable[Record]) -> dict[str, set[type]]:
    """Of the values that are not null, in the order of the keys' appearance.

    But the key that ends most lines comes last, where the labels are looked for.
    """
    types: defaultdict[str, set[type]] = defaultdict(set)
    n_lines_ended: Counter[str] = Counter()
    for record in filter(None, records):
        for key, value in record.items():
            types[key].add(type(value))
        n_lines_ended[list(record)[-1]] += 1
    for usual_last, _ in n_lines_ended.most_common(1):
        types[usual_last] = types.pop(usual_last)
    return {key: own - {NoneType} for key, own in types.items()}


def _has_code(strings: Array) -> bool:
    """Other strings may be numbers, which many programs put in quotes."""
    return any(map(_CODE.fullmatch, filter(None, strings)))


def _fits_float(value: float | None) -> bool:
    return not isinstance(value, int) or abs(value) <= 2**53


def _column(values: list[Any], types: set[type]) -> Array:
    """Whole numbers with gaps do not become floats, which would round a long identifier."""
    import pandas as pd

    holds_fractions = types == {float} or (types == {float, int} and all(map(_fits_float, values)))
    is_whole = types in ({int}, {bool}) and None not in values
    is_whole = is_whole and max(map(abs, values)) < 2**64  # pandas 2 can fail on larger ones
    return pd.Series(values, dtype=None if holds_fractions or is_whole else object).to_numpy()
