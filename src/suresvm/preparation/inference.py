"""Decide what each column of a training table is: numbers, categories or an identifier."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from suresvm.preparation.cells import category_of, fold, is_text, to_numbers, to_words
from suresvm.preparation.frames import (
    as_frame,
    column_names,
    find_column,
    has_names,
    is_sparse_column,
)
from suresvm.preparation.table import Column, TableEncoding
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, is_sparse
from suresvm.runtime.wording import listed

MOST_CATEGORIES = 1000
MOST_FEATURES = 2_000_000

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|nr\.?)|id[\W_].*|index|idx|row([\W_]?(no|num|number))?|no\.?|#"
    r"|unnamed: \d+)|.*[a-z](Id|ID)"
)


def infer_encoding(
    table: Any,
    target: str | None = None,
    identifiers: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> TableEncoding:
    """`target`, if the table has it, and `drop` are left out of the features."""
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
    ids, dropped, words = (
        [require_column(frame, name) for name in names]
        for names in (identifiers, drop, categorical)
    )
    if target is not None and (at := find_column(frame.columns, target)) is not None:
        target = frame.columns[at]

    columns = []
    for name, cells in frame.items():
        if name == target or name in ids or name in dropped:
            continue
        if name not in words and is_sparse_column(cells) and cells.array.density < 0.5:
            columns.append(Column(name, fill=0.0))  # its median
        elif name not in words and _is_identifier(name, cells):
            progress.notice(f"Column {name!r} looks like an identifier, so it is not a feature.")
            ids.append(name)
        elif column := _categories(name, cells) if name in words else _describe(name, cells):
            columns.append(column)
    if not columns:
        raise ValueError(f"No column is left to learn from, among {listed(frame.columns)}.")
    return TableEncoding(tuple(columns), named, target, tuple(ids), tuple(frame.columns))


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


def _describe(name: str, cells: Any) -> Column | None:
    if cells.dtype.name == "category":
        return _categories(name, cells)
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
            return _categories(name, cells)
        raise ValueError(
            f"Row {row}, column {name!r}: {example!r} is not a number. Correct it, or name the "
            "column as categorical (--categorical)."
        )
    if len(present) == 0:
        progress.notice(f"Column {name!r} is empty, so it is not a feature.")
        return None
    finite = present[np.isfinite(present)]
    if _counts_rows(finite):
        progress.notice(
            f"Warning: column {name!r} seems to number the rows, yet it is used as a feature. "
            "If it only names them, make it an identifier (--id)."
        )
    return Column(name, fill=float(np.median(finite)) if len(finite) else 0.0)


def _counts_rows(numbers: Floats) -> bool:
    """Measurements that lie so densely would repeat. Gaps are allowed, for rows kept aside."""
    is_dense = len(numbers) >= 30 and np.ptp(numbers) < 2 * len(numbers)
    return bool(is_dense and (numbers % 1 == 0).all() and len(np.unique(numbers)) == len(numbers))


def _categories(name: str, cells: Any) -> Column:
    categories = _distinct(to_words(cells)[0], are_declared=cells.dtype.name == "category")
    if len(categories) > MOST_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(categories):,} different words; the limit for categories is "
            f"{MOST_CATEGORIES:,}. Drop it, or name it as an identifier."
        )
    once = int((cells.value_counts() == 1).sum())
    advice = f" {once} occur only once: if it is free text, drop it (--drop)." * (once > 20)
    progress.notice(f"Column {name!r} is read as {len(categories)} categories.{advice}")
    if len(set(map(fold, categories))) < len(categories):
        progress.notice(f"Warning: column {name!r} has categories that differ only by letter case.")
    return Column(name, tuple(categories))


def _distinct(words: Array, are_declared: bool) -> list[str]:
    """Spellings of one category become one. Declared ones never do, and "none" is an answer."""
    n_spellings = Counter(map(category_of, words))

    def category(word: str) -> str:
        usual = category_of(word)
        would_merge = usual == "" or n_spellings[usual] > 1
        keeps_spelling = fold(word) == "none" or (are_declared and would_merge)
        return " ".join(word.split()) if keeps_spelling else usual

    return sorted(set(map(category, words)))
