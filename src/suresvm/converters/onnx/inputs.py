"""A file's inputs: their encoding as rows of features, and which rows pass the input checks.

Standard operators can look a string up, but cannot trim it, and fold its case only by the system's
locale. So the graph lists each category's likely spellings, and its column says what they mean.
"""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from suresvm.converters.onnx.graph import ML_DOMAIN, Graph, refusal
from suresvm.converters.onnx.images import n_pixels
from suresvm.converters.onnx.tensor import Tensor, concatenate, full_for, where
from suresvm.images.encoding import ImageEncoding
from suresvm.input_checks.characters import CharacterProfile
from suresvm.input_checks.profile import InputCheck, SparseProfile
from suresvm.model.predictor import Model
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.tables.cells import MISSING_WORDS, spell
from suresvm.tables.columns.bands import BandColumn
from suresvm.tables.columns.base import Cell, Column
from suresvm.tables.columns.categories import CODE_STEP, CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.encoding import NumberedColumns, TableEncoding
from suresvm.tables.entities import Entities

_MOST_ZEROS = 8  # before a whole number, or after a decimal one

_NUMBERS, _STRINGS = np.dtype(np.float64), np.dtype(object)
_COLUMN_TYPES = (NumberColumn, BandColumn, CategoryColumn)


def _one_hot(column: CategoryColumn, cells: Tensor) -> Tensor:
    """Rows x features, from rows x 1."""
    found = _positions(column, cells, len(column.categories))  # the others' feature, if any
    one_hot = found.equals(np.arange(column.n_indicators)).astype(np.float64)
    if not column.coded:
        return one_hot
    steps = (_positions(column.unmerged, cells, -1) + 1).astype(np.float64) * CODE_STEP
    return concatenate([one_hot, steps.apply("Mod", 1, fmod=1)], axis=1)


def _banded(column: BandColumn, cells: Tensor) -> Tensor:
    """Rows x features. A band that training did not have counts as an unknown word."""
    words = _known(column)
    with progress.silenced():
        features = column.encode(np.array([*words, "\0"], object), None)
    found = _looked_up(cells, {word: k for k, word in enumerate(words)}, len(words))
    return cells.constant(features).apply("GatherND", found)


def _positions(column: CategoryColumn, cells: Tensor, default: int) -> Tensor:
    positions = {word: column.position_of(spell(word)) for word in _known(column)}
    return _looked_up(cells, {word: at for word, at in positions.items() if at >= 0}, default)


def _judged(column: Any, cells: Tensor) -> Tensor:
    """Each one's `Cell`."""
    verdicts = {word: int(column.judge(spell(word))) for word in _known(column)}
    return _looked_up(cells, verdicts, int(Cell.UNSEEN))


def _looked_up(cells: Tensor, values: dict[str, int], default: int) -> Tensor:
    return cells.apply(
        "LabelEncoder",
        gives=np.int64,
        domain=ML_DOMAIN,
        keys_strings=list(values),
        values_int64s=list(values.values()),
        default_int64=default,
    )


def _known(column: CategoryColumn | BandColumn) -> list[str]:
    own = column.categories if isinstance(column, CategoryColumn) else column.spellings
    words = {"NaN", *MISSING_WORDS, *own}
    likely = {spelling for word in words for spelling in _spellings(word)}
    return sorted(likely.union(column.spellings))


def _spellings(word: str) -> set[str]:
    forms = {word, word.lower(), word.upper(), word.title(), word.capitalize()}
    forms |= {unicodedata.normalize("NFD", word), *_with_zeros(word)}
    return {spaced for form in forms for spaced in (form, f" {form}", f"{form} ", f" {form} ")}


def _with_zeros(word: str) -> list[str]:
    """Training keeps 007 as 7, and 1.50 as 1.5."""
    whole, point, decimals = word.removeprefix("-").partition(".")
    if not (whole + decimals).isdecimal():
        return []
    runs = ["0" * count for count in range(1, _MOST_ZEROS + 1)]
    if point:
        return [word + zeros for zeros in runs]
    return [form for zeros in runs for form in (zeros + word, f"{word}.{zeros}")]


@dataclass(frozen=True)
class Inputs:
    tensors: list[Tensor]
    width: int
    """Of each of them."""
    rows: Tensor
    """Encoded, and not yet scaled."""


def table_of(model: Model) -> TableEncoding:
    """The model's first step, if a graph can take it."""
    table = model.steps[0]
    if isinstance(table, ImageEncoding):
        return TableEncoding(NumberedColumns(n_pixels(table)), named=False)
    assert isinstance(table, TableEncoding)
    listed = () if isinstance(table.columns, NumberedColumns) else table.columns
    if unfit := [column for column in listed if type(column) not in _COLUMN_TYPES]:
        raise refusal(
            " and ".join(f"the column {column.name!r} ({column.role})" for column in unfit),
            "It takes numbers and categories; train without the others (--drop).",
        )
    return table


def columns_read(model: Model) -> TableEncoding:
    """Those that are the file's inputs. The column of entities is one, even if it is no feature."""
    table = table_of(model.for_known_entities or model)
    if model.entities is None or model.entities.column in [own.name for own in table.columns]:
        return table
    return replace(table, columns=(*table.columns, CategoryColumn(model.entities.column, ("",))))


def narrowed(inputs: Inputs, given: TableEncoding, wanted: TableEncoding) -> Inputs:
    """For a model that reads only some of the columns."""
    if given is wanted or isinstance(wanted.columns, NumberedColumns):
        return inputs
    tensors = [_cells(inputs, given, column.name) for column in wanted.columns]
    return Inputs(tensors, 1, _encoded(wanted.columns, tensors))


def are_known(entities: Entities, inputs: Inputs, given: TableEncoding) -> Tensor:
    cells = _cells(inputs, given, entities.column)
    if cells.dtype == _STRINGS:
        likely = {spelling for name in entities.names for spelling in _spellings(name)}
        return _looked_up(cells, dict.fromkeys(sorted(likely.union(entities.spellings)), 1), 0) > 0
    (column,) = [own for own in given.columns if own.name == entities.column]
    assert isinstance(column, NumberColumn)
    numbers = [int(own) for name in entities.names if abs(own := column.number_in(name)) < 2**63]
    keys = {"keys_int64s": numbers, "values_floats": [1.0] * len(numbers), "default_float": 0.0}
    whole = cells.astype(np.int64)
    found = whole.apply("LabelEncoder", gives=np.float32, domain=ML_DOMAIN, **keys) > 0
    return found & whole.astype(np.float64).equals(cells)


def _cells(inputs: Inputs, given: TableEncoding, name: str) -> Tensor:
    position = [column.name for column in given.columns].index(name)
    return inputs.tensors[position] if inputs.width == 1 else inputs.tensors[0].take([position], 1)


def read_inputs(graph: Graph, table: TableEncoding, reserved: Collection[str]) -> Inputs:
    """One matrix for plain arrays, and else one input a column. None has a `reserved` name."""
    matrix = Tensor(graph, "X", _NUMBERS)
    if isinstance(table.columns, NumberedColumns):
        return Inputs([matrix], len(table.columns), matrix)
    columns: Sequence[Any] = table.columns  # of numbers and categories; see `table_of`
    if not table.named and not table.spelt:
        return Inputs([matrix], len(columns), _encoded_numbers(columns, matrix))
    names = _input_names(columns, reserved, graph.prefix)
    tensors = [
        Tensor(graph, name, _NUMBERS if column.holds_numbers else _STRINGS)
        for column, name in zip(columns, names, strict=True)
    ]
    return Inputs(tensors, 1, _encoded(columns, tensors))


def _input_names(columns: Sequence[Column], reserved: Collection[str], prefix: str) -> list[str]:
    """A column's own, unless an output or a node may have it: ONNX has one space of names."""
    taken = {*reserved, *(column.name for column in columns)}
    names = []
    for column in columns:
        name = column.name
        if not name or name in reserved or name.startswith(prefix):
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _encoded(columns: Sequence[Any], tensors: Sequence[Tensor]) -> Tensor:
    """Neighbouring columns of numbers are encoded together, since there may be thousands."""
    parts = []
    pairs = zip(columns, tensors, strict=True)
    for hold_numbers, run in groupby(pairs, key=lambda pair: pair[0].holds_numbers):
        if hold_numbers:
            own_columns, cells = zip(*run, strict=True)
            parts.append(_encoded_numbers(own_columns, concatenate(cells, axis=1)))
        else:
            for column, words in run:
                encode = _banded if isinstance(column, BandColumn) else _one_hot
                parts.append(encode(column, words))
    return concatenate(parts, axis=1)


def _encoded_numbers(columns: Sequence[NumberColumn], numbers: Tensor) -> Tensor:
    """A missing number that has no fill stays NaN."""
    if all(column.fill is None and not column.marks_missing for column in columns):
        return numbers
    fills = [np.nan if column.fill is None else column.fill for column in columns]
    is_missing = numbers.apply("IsNaN", gives=bool)
    filled = where(is_missing, numbers.alike(fills), numbers)
    if not any(column.marks_missing for column in columns):
        return filled
    order = []
    for position, column in enumerate(columns):
        order.append(position)
        if column.marks_missing:
            order.append(len(columns) + position)
    return concatenate([filled, is_missing.astype(np.float64)], axis=1).take(order, axis=1)


def passes_checks(check: InputCheck, inputs: Sequence[Tensor]) -> Tensor:
    """Rows x 1. The inputs are the columns in their order, or one matrix of numbers."""
    numbers = [one for one in inputs if one.dtype == np.float64]
    profile, table = check.profile, check.steps[0]
    if isinstance(profile, CharacterProfile):
        progress.warn(
            "The ONNX file lacks the check for boxes of several characters, and of blank boxes it "
            "knows only those of one shade. It accepts such others as it is sure of."
        )
        return concatenate(numbers, axis=1).ptp(axis=1) > (0 if profile.rejects_blanks else -1)
    assert isinstance(table, TableEncoding)
    if isinstance(profile, SparseProfile):
        peaks = abs(concatenate(numbers, axis=1)).max(axis=1)
        is_in_range = peaks <= profile.highest
        return is_in_range if profile.takes_blank else is_in_range & (peaks > 0)

    n_missing = n_unseen = n_faults = full_for(inputs[0], 1, 0.0)
    required = () if profile.required is None else profile.required
    is_required = np.isin(range(len(table.columns)), required)
    of_numbers, of_words = np.split(1.0 * is_required, [len(profile.lowest)])
    words = [one for one in inputs if one.dtype != np.float64]
    if words:
        columns = zip(table.spelt, words, strict=True)
        cells = concatenate([_judged(column, own) for column, own in columns], axis=1)
        n_missing, n_unseen = _count(cells.equals(Cell.MISSING)), _count(cells.equals(Cell.UNSEEN))
        n_faults += _count(cells > Cell.KNOWN, of_words)
    if numbers:
        matrix = concatenate(numbers, axis=1)
        is_missing = matrix.apply("IsNaN", gives=bool)
        n_nans = _count(is_missing)
        n_missing += n_nans
        n_faults += _count(is_missing, of_numbers)
        n_faults += _count_beyond(matrix, profile.lowest, profile.highest)
        if (tails := profile.tails) is not None:
            n_beyond = _count_beyond(matrix, tails.lowest, tails.highest)
            n_faults += _count(n_beyond > tails.most_beyond)
        if profile.least_contrast is not None:
            n_faults += _count((matrix.ptp(axis=1) <= profile.least_contrast) & (n_nans <= 0))

    most_missing, most_unseen = profile.most_anomalies[:2]
    most_unusable = len(table.columns) - (not profile.takes_unusable)
    is_sound = (n_faults <= 0) & (n_missing <= most_missing) & (n_unseen <= most_unseen)
    return is_sound & (n_missing + n_unseen <= most_unusable)


def _count(mask: Tensor, weights: Array | None = None) -> Tensor:
    ones = mask.astype(np.float64)
    return (ones if weights is None else ones * weights).sum(axis=1)


def _count_beyond(matrix: Tensor, lowest: Array, highest: Array) -> Tensor:
    return _count(matrix > highest) + _count(-matrix > -lowest)
