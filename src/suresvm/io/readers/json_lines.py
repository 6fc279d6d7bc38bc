"""JSON Lines: one object a line, whose keys name the columns."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

import numpy as np

from suresvm.io.readers.base import Batch, ReadOptions, check_width, in_batches
from suresvm.io.source import Source
from suresvm.io.text import head_of
from suresvm.model.predictor import TrainingFile
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.runtime.wording import listed
from suresvm.tables.cells import fold
from suresvm.tables.numerals import CODE
from suresvm.tables.records import Record, values_of

# Comments, an array and Python's quotes are recognised only so that they are not taken for CSV.
_BEGINNING = re.compile(r"""(\s*(#|//|```).*\n)*\s*(\[\s*)?\{\s*["'}]""")
# A column costs as much for a line that lacks its key. Past so many cells, rare keys are skipped.
_MOST_CELLS, _RARE = 2**18, 0.01
_ADVICE = "JSON Lines has one whole object, {...}, on each line."


def recognises(source: Source) -> bool:
    return _BEGINNING.match(head_of(source)) is not None


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """In two passes, since the last line may be the first to have some key."""
    import pandas as pd

    source.on_disk()
    expected = options.expected.table if options.expected else None
    known = [column.name for column in expected.columns] if expected else []
    types = _types_by_key(_records(options.text_of(source).lines()), known, options.is_kept)
    types = types or {name: set() for name in known}  # every line is {}
    check_width(len(types))
    keys, coded = expected.keys_among(list(types)) if expected and known else None, set[str]()
    source.on_disk()  # from its start again
    for some in in_batches(_records((text := options.text_of(source)).lines()), len(types)):
        line_numbers, records = zip(*some, strict=True)
        if keys is not None:
            keys.check(list(filter(None, records)), [number for number, own in some if own])
        columns = {key: _column(values_of(records, key), own) for key, own in types.items()}
        coded.update(key for key in types if types[key] == {str} and _has_code(columns[key]))
        frame = pd.DataFrame(columns, np.array(line_numbers))
        file = TrainingFile(decimal_marks=options.decimal or "", encoding=text.encoding)
        yield Batch(frame, text_columns=list(coded), file=file)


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


def _types_by_key(
    records: Iterable[tuple[int, Record]], known: list[str], tells: bool
) -> dict[str, set[type]]:
    """Of the values that are not null, in the order of the keys' appearance.

    But the key that ends most lines comes last, where the labels are looked for.
    """
    types: defaultdict[str, set[type]] = defaultdict(set)
    n_with, n_ended = Counter[str](), Counter[str]()
    for _, record in records:
        for key, value in record.items():
            types[key].add(type(value))
        n_with.update(record.keys())
        n_ended.update(list(record)[-1:])
    for usual_last, _ in n_ended.most_common(1):
        types[usual_last] = types.pop(usual_last)
    n_lines, needed = n_ended.total(), set(map(fold, known))
    fewest = _RARE * n_lines * (n_lines * len(types) > max(_MOST_CELLS, n_with.total() / _RARE))
    rare = {key: None for key in types if n_with[key] < fewest and fold(key) not in needed}
    if rare and tells:
        progress.warn(f"Keys that under {_RARE:.0%} of the lines have are skipped: {listed(rare)}.")
    return {key: own - {NoneType} for key, own in types.items() if key not in rare}


def _has_code(strings: Array) -> bool:
    """Other strings may be numbers, which many programs put in quotes."""
    return any(re.match(CODE, own) for own in strings if own)


def _fits_float(value: float | None) -> bool:
    return not isinstance(value, int) or abs(value) <= 2**53


def _column(values: list[Any], types: set[type]) -> Array:
    """Whole numbers beside a null do not become floats, which would round a long identifier."""
    import pandas as pd

    holds_fractions = types == {float} or (types == {float, int} and all(map(_fits_float, values)))
    is_whole = types in ({int}, {bool}) and None not in values
    is_whole = is_whole and max(map(abs, values)) < 2**64  # pandas 2 can fail on larger ones
    return pd.Series(values, dtype=None if holds_fractions or is_whole else object).to_numpy()
