"""Decide what each column of a training table is: numbers, categories, dates, text or a name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice
from suresvm.runtime.arrays import Integers, Mask, is_sparse
from suresvm.runtime.wording import listed
from suresvm.tables.cells import in_seconds, to_numbers, to_words
from suresvm.tables.columns import BY_NAME
from suresvm.tables.columns.base import Column, MissingIndicators, RawColumn, UnusableColumnError
from suresvm.tables.columns.categories import (
    MANY_CATEGORIES,
    MOST_CATEGORIES,
    CategoryColumn,
    are_measurements,
)
from suresvm.tables.columns.embeddings import EmbeddingColumn
from suresvm.tables.columns.numbers import NumberColumn, counts_rows
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.entities import FEWEST_ENTITIES, is_named_as_entity
from suresvm.tables.frames import (
    as_frame,
    check_unique,
    column_names,
    find_column,
    has_names,
    is_list_of_texts,
    is_sparse_column,
)

MOST_FEATURES = 2_000_000

# With more one-hot features, sparse rows are faster, and dense ones could fill the memory.
_MOST_DENSE_ONE_HOT = 500
# The words of categories are tried if this share of the rows have one of fewer rows.
_MANY_RARE, _FEW_ROWS = 0.05, 10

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
    types: Sequence[tuple[str, str]] = ()
    """Columns, each with the name of its type."""
    day_first: bool | None = None
    decimal: str | None = None
    text_model: str | None = None
    enrich: bool = False
    """Whether to look for dates, text, rare categories and informative missing values."""


def declared_types(options: Any) -> list[tuple[str, str]]:
    """From `column_types`, and from the options that are named after a type, such as `dates`."""
    given = options.column_types or {}
    if not isinstance(given, Mapping):
        raise ValueError(f"column_types must be a dict by column; got {given!r}.")
    for type_name in given.values():
        check_choice("A column's type", type_name, BY_NAME)
    by_type = {type_name: as_names(getattr(options, type_name, None)) for type_name in BY_NAME}
    return [*given.items(), *((name, own) for own, names in by_type.items() for name in names)]


def as_names(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def infer_encoding(table: Any, spec: ColumnSpec, labels: Any = None) -> TableEncoding:
    """The labels, perhaps in the table, show whether missing values and words are informative."""
    are_texts = is_list_of_texts(table)
    if not is_sparse(table):
        table = as_frame(table)
    if table.shape[0] == 0:
        raise ValueError("The data have no rows.")
    if table.shape[1] == 0:  # in scikit-learn's words
        raise ValueError(
            f"Found 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    if table.shape[1] > MOST_FEATURES:
        raise ValueError(f"There are {table.shape[1]:,} features; the limit is {MOST_FEATURES:,}.")
    if is_sparse(table):
        return TableEncoding.of_numbers(int(table.shape[1]))

    named, frame = has_names(table.columns), table.set_axis(column_names(table.columns), axis=1)
    if are_texts and not spec.types:
        spec = replace(spec, types=[(frame.columns[0], "text")])
    check_unique(frame.columns)
    spec = _as_spelt_in(frame, spec)
    if labels is None and spec.target in frame:
        labels = frame[spec.target]
    if not spec.enrich and _has_only_names(frame, spec):  # they may be texts or time stamps
        spec = replace(spec, enrich=True)
    codes = to_words(labels)[1] if spec.enrich and np.shape(labels) == (len(frame),) else None

    columns, identifiers = _fit_columns(frame, spec, codes)
    if not columns:
        raise ValueError(f"No column is left to learn from, among {listed(frame.columns)}.")
    encoding = TableEncoding(tuple(columns), named, spec.target, identifiers, tuple(frame))
    return replace(encoding, is_sparse=_is_too_wide(encoding, spec.enrich))


def _as_spelt_in(frame: Any, spec: ColumnSpec) -> ColumnSpec:
    types = list(dict.fromkeys((require_column(frame, name), own) for name, own in spec.types))
    if twice := [name for name, count in Counter(name for name, _ in types).items() if count > 1]:
        raise ValueError(f"Column {twice[0]!r} can be only one of {', '.join(BY_NAME)}.")
    at = None if spec.target is None else find_column(frame.columns, spec.target)
    return replace(
        spec,
        target=spec.target if at is None else frame.columns[at],
        identifiers=[require_column(frame, name) for name in spec.identifiers],
        drop=[require_column(frame, name) for name in spec.drop],
        types=types,
    )


def _has_only_names(frame: Any, spec: ColumnSpec) -> bool:
    unused = (spec.target, *spec.identifiers, *spec.drop)
    return not spec.types and all(
        name in unused or is_identifier(name, frame[name]) for name in frame
    )


def _fit_columns(
    frame: Any, spec: ColumnSpec, labels: Integers | None
) -> tuple[list[Column], tuple[str, ...]]:
    """The features, and the identifiers. Texts and time stamps that name their rows are both."""
    from pandas.util import hash_pandas_object

    columns: list[Column] = []
    counters: list[str] = []
    identifiers, indicators = list(spec.identifiers), MissingIndicators(labels)
    by_name = BY_NAME | ({"text": EmbeddingColumn} if spec.text_model else {})
    declared = {name: by_name[type_name] for name, type_name in spec.types}

    @cache
    def is_original() -> Mask:
        with suppress(TypeError):  # a column that is no feature may hold lists
            return ~hash_pandas_object(frame, index=False).duplicated().to_numpy()
        return np.ones(len(frame), bool)

    for name, given in frame.items():
        kind = declared.get(name)
        only_names_rows = name in spec.identifiers and not (kind and kind.may_be_unique)
        if name == spec.target or name in spec.drop or only_names_rows:
            continue
        cells = in_seconds(given) if spec.enrich else given
        options = (spec.enrich, spec.day_first, indicators, spec.decimal, spec.text_model)
        raw = RawColumn(name, cells, *options)
        try:
            if kind is not None:
                columns.append(kind.fit(raw))
            elif is_sparse_column(cells) and cells.array.density < 0.5:
                columns.append(NumberColumn(name, fill=0.0))  # its median
            elif not _is_named_as_code(name) and (amounts := NumberColumn.with_unit(raw, labels)):
                columns.append(amounts)
                counters += [name] * counts_rows(amounts.numbers_in(cells)[0], is_original)
            elif is_identifier(name, cells):
                identifiers.append(name)
                columns.append(_detect(raw, _types_of_identifier(raw), labels))
            elif spec.enrich and _is_repeated_identifier(raw):
                columns.append(CategoryColumn.of(raw, merges_rare=True))
            else:
                columns.append(_detect(raw, _types_of_feature(raw), labels))
                if columns[-1].holds_numbers and counts_rows(raw.numbers[0], is_original):
                    counters.append(name)
        except UnusableColumnError as reason:
            progress.notice(f"Column {name!r} {reason}, so it is not a feature.")
    if len(counters) == len(columns):  # there is nothing else to learn from
        return columns, tuple(identifiers)
    for name in counters:
        progress.notice(
            f"Column {name!r} seems to number the rows, so it is an identifier and not a feature. "
            "If it is a measurement, say so (--numeric)."
        )
    return [column for column in columns if column.name not in counters], (*identifiers, *counters)


def _is_repeated_identifier(raw: RawColumn) -> bool:
    """In digits. As a number it would put new entities out of range, or beside unrelated ones."""
    if not (raw.has_numeric_dtype and is_named_as_entity(raw.name)):
        return False
    distinct = np.unique(raw.numbers[0][np.isfinite(raw.numbers[0])])
    return len(distinct) >= FEWEST_ENTITIES and bool((distinct % 1 == 0).all())


def _types_of_identifier(raw: RawColumn) -> list[type[Column]]:
    may_be_more = raw.enrich and not _IDENTIFIER_NAME.fullmatch(raw.name.strip())
    return [kind for kind in BY_NAME.values() if kind.may_be_unique and may_be_more]


def _types_of_feature(raw: RawColumn) -> list[type[Column]]:
    tries_all = raw.enrich or (not raw.has_numeric_dtype and raw.cells.nunique() > MOST_CATEGORIES)
    return [kind for kind in BY_NAME.values() if tries_all or not kind.may_be_unique]


def _is_named_as_code(name: str) -> bool:
    return is_named_as_entity(name) or _IDENTIFIER_NAME.fullmatch(name.strip()) is not None


def _detect(raw: RawColumn, kinds: list[type[Column]], labels: Integers | None) -> Column:
    for kind in kinds:
        if kind is CategoryColumn and (column := _short_texts(raw, labels)):
            return column
        if (found := kind.detect(raw)) is not None:
            return found
    if (column := _short_texts(raw, labels)) is None:  # any other column ends as numbers
        raise UnusableColumnError("looks like an identifier")
    progress.notice(
        f"Column {raw.name!r} names its rows, but its words predict the label, so they are "
        "features. If it is made only once the label is known, that is leakage: say --id."
    )
    return column


def _short_texts(raw: RawColumn, labels: Integers | None) -> TextColumn | None:
    """In place of an identifier, or of categories of which many are too rare to learn from."""
    if labels is None or raw.has_numeric_dtype or len(raw.words[0]) <= MANY_CATEGORIES:
        return None
    counts, has_words = raw.words[1], raw.numbers[1].mean() > 0.5
    if counts[counts < _FEW_ROWS].sum() < _MANY_RARE * len(labels) or not has_words:
        return None
    return None if are_measurements(raw.cells) else TextColumn.of_short_texts(raw, labels)


def _is_too_wide(encoding: TableEncoding, enrich: bool) -> bool:
    if any(column.is_sparse for column in encoding.spelt):
        return True
    may_be_sparse = enrich or any(column.has_other for column in encoding.categorical)
    n_indicators = sum(len(column.categories) for column in encoding.categorical)
    return may_be_sparse and n_indicators > _MOST_DENSE_ONE_HOT


def require_column(frame: Any, name: str) -> str:
    """The frame's own spelling of a name."""
    at = find_column(frame.columns, name)
    if at is None:
        raise ValueError(f"There is no column {name!r}. The columns are {listed(frame.columns)}.")
    return str(frame.columns[at])


def is_identifier(name: str, cells: Any) -> bool:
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
    return not are_measurements(cells)
