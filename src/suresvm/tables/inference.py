"""Decide what each column of a training table is: numbers, categories, dates, text or a name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, is_sparse
from suresvm.runtime.wording import listed
from suresvm.tables import enrichment
from suresvm.tables.cells import category_of, fold, in_seconds, is_text, to_numbers, to_words
from suresvm.tables.columns.base import BaseColumn, Column
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.enrichment import MOST_CATEGORIES, Gaps
from suresvm.tables.frames import (
    as_frame,
    column_names,
    find_column,
    has_names,
    is_sparse_column,
)

MOST_FEATURES = 2_000_000

# With more 0/1 features than this, sparse rows are faster, and dense ones could fill the memory.
_MOST_DENSE_INDICATORS = 500

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|nr\.?)|id[\W_].*|index|idx|row([\W_]?(no|num|number))?|no\.?|#"
    r"|unnamed: \d+)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class ColumnSpec:
    """What the user has said of the columns. `target` and `drop` are left out of the features."""

    target: str | None = None
    identifiers: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dates: Sequence[str] = ()
    text: Sequence[str] = ()
    day_first: bool | None = None
    enrich: bool = False
    """Whether to look for what `enrichment` finds, even in columns that can do without it."""


_KINDS = ("categorical", "numeric", "dates", "text")
LISTS = ("identifiers", "drop", *_KINDS)
"""The spec that name columns."""


def infer_encoding(table: Any, spec: ColumnSpec, labels: Any = None) -> TableEncoding:
    """The labels, which may also be the table's target, only show whether gaps tell something."""
    if not hasattr(table, "columns") and not is_sparse(table):
        table = as_frame(table)
    if table.shape[0] == 0:
        raise ValueError("The data have no rows.")
    if table.shape[1] > MOST_FEATURES:
        raise ValueError(f"There are {table.shape[1]:,} features; the limit is {MOST_FEATURES:,}.")
    if is_sparse(table):
        return TableEncoding.of_numbers(int(table.shape[1]))

    frame = as_frame(table)
    named = has_names(frame.columns)
    frame = frame.set_axis(column_names(frame.columns), axis=1)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listed(twice)}; rename or remove one.")
    spec = _as_spelt_in(frame, spec)
    if labels is None and spec.target in frame:
        labels = frame[spec.target]
    if not spec.enrich and _has_only_names(frame, spec):  # they may be texts or time stamps
        spec = replace(spec, enrich=True)
    codes = to_words(labels)[1] if spec.enrich and np.shape(labels) == (len(frame),) else None

    columns, identifiers = _survey(frame, spec, codes)
    if not columns:
        raise ValueError(f"No column is left to learn from, among {listed(frame.columns)}.")
    encoding = TableEncoding(tuple(columns), named, spec.target, identifiers, tuple(frame))
    return replace(encoding, is_sparse=_is_too_wide(encoding, spec.enrich))


def _as_spelt_in(frame: Any, spec: ColumnSpec) -> ColumnSpec:
    lists: dict[str, Any] = {
        role: [require_column(frame, name) for name in getattr(spec, role)] for role in LISTS
    }
    kinds = Counter(name for role in _KINDS for name in set(lists[role]))
    if twice := [name for name, count in kinds.items() if count > 1]:
        raise ValueError(
            f"Column {twice[0]!r} can be only one of categorical, numeric, dates and text."
        )
    at = None if spec.target is None else find_column(frame.columns, spec.target)
    return replace(spec, target=spec.target if at is None else frame.columns[at], **lists)


def _has_only_names(frame: Any, spec: ColumnSpec) -> bool:
    if spec.categorical or spec.numeric or spec.dates or spec.text:
        return False
    unused = (spec.target, *spec.identifiers, *spec.drop)
    return all(name in unused or _is_identifier(name, frame[name]) for name in frame)


def _survey(
    frame: Any, spec: ColumnSpec, labels: Integers | None
) -> tuple[list[BaseColumn], tuple[str, ...]]:
    """The features, and the identifiers. Texts and time stamps that name their rows are both."""
    columns, identifiers, gaps = [], list(spec.identifiers), Gaps(labels)
    for name, given in frame.items():
        if name == spec.target or name in spec.drop:
            continue
        cells = in_seconds(given) if spec.enrich or name in spec.numeric else given
        column: BaseColumn | None
        if name in spec.dates:
            column = enrichment.as_dates(name, cells, spec.day_first, gaps)
        elif name in spec.text:
            column = _text(name, cells)
        elif name in spec.identifiers:
            column = None
        elif name in spec.categorical:
            column = _categories(name, cells, pools=False)
        elif name in spec.numeric:
            column = _numbers(name, to_numbers(cells)[0], None)
        elif is_sparse_column(cells) and cells.array.density < 0.5:
            column = Column(name, fill=0.0)  # its median
        elif _is_identifier(name, cells):
            identifiers.append(name)
            may_be_more = spec.enrich and not _IDENTIFIER_NAME.fullmatch(name.strip())
            column = _dates_or_text(name, cells, spec, gaps) if may_be_more else None
            if column is None:
                progress.notice(
                    f"Column {name!r} looks like an identifier, so it is not a feature."
                )
        else:
            column = _describe(name, cells, spec, gaps)
        if column is not None:
            columns.append(column)
    return columns, tuple(identifiers)


def _is_too_wide(encoding: TableEncoding, enrich: bool) -> bool:
    if any(isinstance(column, TextColumn) for column in encoding.columns):
        return True
    may_be_sparse = enrich or any(column.marks_others for column in encoding.categorical)
    n_indicators = sum(len(column.categories) for column in encoding.categorical)
    return may_be_sparse and n_indicators > _MOST_DENSE_INDICATORS


def require_column(frame: Any, name: str) -> str:
    """The frame's own spelling of a name."""
    at = find_column(frame.columns, name)
    if at is None:
        raise ValueError(f"There is no column {name!r}. The columns are {listed(frame.columns)}.")
    return str(frame.columns[at])


def _is_identifier(name: str, cells: Any) -> bool:
    """Each row has its own value, and either it is text or the name says so."""
    by_name = _IDENTIFIER_NAME.fullmatch(name.strip()) is not None
    if cells.dtype.kind in "biuf" and not by_name:
        return False
    numbers, is_word = to_numbers(cells)
    share_distinct = cells.nunique() / len(cells)
    if by_name:
        return bool(
            share_distinct > 0.5 and (is_word.any() or (np.nan_to_num(numbers) % 1 == 0).all())
        )
    if len(cells) < 20 or share_distinct < 0.95 or is_word.mean() < 0.95:
        return False
    return not _are_measurements(cells)


def _are_measurements(cells: Any) -> bool:
    """Numbers with a unit or a foreign format: dropping them as names would lose a feature."""
    words, _ = to_words(cells)
    pattern = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]*(%|[$€£¥]|[ \xa0]\w{1,4}|\))?")
    return sum(pattern.fullmatch(word) is not None for word in words) > 0.9 * len(words)


def _describe(name: str, cells: Any, spec: ColumnSpec, gaps: Gaps) -> BaseColumn | None:
    has_too_many_words = cells.dtype.kind not in "biuf" and cells.nunique() > MOST_CATEGORIES
    if spec.enrich or has_too_many_words:
        column = _dates_or_text(name, cells, spec, gaps)
        if column is not None:
            return column
    if cells.dtype.name == "category":
        return _categories(name, cells, spec.enrich)
    numbers, is_word = to_numbers(cells)
    present = numbers[~np.isnan(numbers)]
    if is_word.any():
        row, example = cells.index[is_word.argmax()], np.asarray(cells, object)[is_word.argmax()]
        if is_text(len(present), is_word.sum()):
            has_many_numbers = len(np.unique(present)) > 20 and (present % 1 != 0).any()
            if has_many_numbers or (cells.nunique() > 30 and _are_measurements(cells)):
                raise ValueError(
                    f"Row {row}, column {name!r}: {example!r} is not a plain number. "
                    "Remove its unit or marks, or name the column as categorical."
                )
            return _categories(name, cells, spec.enrich)
        raise ValueError(
            f"Row {row}, column {name!r}: {example!r} is not a number. Correct it, or name the "
            "column as categorical (--categorical)."
        )
    if len(present) == 0:
        progress.notice(f"Column {name!r} is empty, so it is not a feature.")
        return None
    if _counts_rows(present[np.isfinite(present)]):
        progress.warn(
            f"Column {name!r} seems to number the rows, yet it is used as a feature. "
            "If it only names them, make it an identifier (--id)."
        )
    return _numbers(name, numbers, gaps if spec.enrich else None)


def _numbers(name: str, numbers: Floats, gaps: Gaps | None) -> Column:
    finite = numbers[np.isfinite(numbers)]
    marks_gaps = gaps is not None and gaps.tell(np.isnan(numbers))
    if marks_gaps:
        progress.notice(f"Column {name!r}: whether a value is missing is a feature too.")
    fill = float(np.median(finite)) if len(finite) else 0.0
    return Column(name, fill=fill, marks_others=marks_gaps)


def _dates_or_text(name: str, cells: Any, spec: ColumnSpec, gaps: Gaps) -> BaseColumn | None:
    if cells.dtype.kind in "biuf":
        return None
    words = enrichment.Words(cells)
    if not words.are_dates():
        if example := words.possible_date():
            progress.notice(
                f"Column {name!r} may hold dates, such as {example!r}. If so, say so (--date)."
            )
        return enrichment.as_text(name, cells) if words.are_text() else None
    try:
        return enrichment.as_dates(name, cells, spec.day_first, gaps)
    except ValueError as error:
        if spec.day_first is not None:  # the dates contradict the user
            raise
        progress.warn(f"{error} Until then they are not read as dates.")
        return None


def _text(name: str, cells: Any) -> TextColumn:
    column = enrichment.as_text(name, cells)
    if column is None:
        raise ValueError(f"Column {name!r} is to be free text, but no word is in two of its rows.")
    return column


def _counts_rows(numbers: Floats) -> bool:
    """Measurements that lie so densely would repeat. Gaps are allowed, for rows kept aside."""
    is_dense = len(numbers) >= 30 and np.ptp(numbers) < 2 * len(numbers)
    return bool(is_dense and (numbers % 1 == 0).all() and len(np.unique(numbers)) == len(numbers))


def _categories(name: str, cells: Any, pools: bool) -> Column | None:
    """Too many are always pooled."""
    categories = _distinct(to_words(cells)[0], are_declared=cells.dtype.name == "category")
    column = whole = Column(name, tuple(categories))
    if pools or len(categories) > MOST_CATEGORIES:
        pooled = enrichment.with_rare_ones_pooled(whole, cells)
        if pooled is None and len(categories) > MOST_CATEGORIES:
            progress.notice(f"Column {name!r} has only rare categories, so it is not a feature.")
            return None
        column = pooled or whole
    if column.marks_others:
        n_rare = len(categories) - len(column.categories)
        more = f" {n_rare:,} rare ones are pooled, as new ones will be."
    else:
        once = int((cells.value_counts() == 1).sum())
        more = f" {once} occur only once: if it is free text, say so (--text)." * (once > 20)
    n_kept = len(column.categories)
    noun = "category" if n_kept == 1 else "categories"
    progress.notice(f"Column {name!r} is read as {n_kept:,} {noun}.{more}")
    if len(set(map(fold, categories))) < len(categories):
        progress.warn(f"Column {name!r} has categories that differ only by letter case.")
    return column


def _distinct(words: Array, are_declared: bool) -> list[str]:
    """Spellings of one category become one. Declared ones never do, and "none" is an answer."""
    n_spellings = Counter(map(category_of, words))

    def category(word: str) -> str:
        usual = category_of(word)
        would_merge = usual == "" or n_spellings[usual] > 1
        keeps_spelling = fold(word) == "none" or (are_declared and would_merge)
        return " ".join(word.split()) if keeps_spelling else usual

    return sorted(set(map(category, words)))
