"""Cells of text to a frame, a whole column at a time, with numbers wherever that loses nothing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from suresvm.io.readers.base import Batch, Cells, ReadOptions
from suresvm.io.roles import Places
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask
from suresvm.tables import numerals
from suresvm.tables.cells import MISSING_WORDS, fold, is_text
from suresvm.tables.frames import Frame, column_names

_ADVICE = "Name the decimal mark with --decimal . or --decimal ,"
_MISSING = pa.array([own for word in MISSING_WORDS for own in {word, word.upper(), word.title()}])
_FIRST_CELLS = 30
_LEAST = np.array([0, 0, *10 ** np.arange(1, 18)])  # by the number of digits, if the first is no 0


@dataclass(frozen=True, eq=False)
class _Readings:
    """A column's values if the decimal mark is a point, and if it is a comma; NaN for none."""

    point: Array
    comma: Array
    shown: set[str]
    """The marks of those cells that only one of them can read."""
    is_word: Mask | None = None
    holds_numbers: bool | np.bool_ = True
    currencies: Sequence[str] = ()


class Converter:
    """For one file, batch by batch.

    "1,5" and "1.5" can each mean one thing only. "1,234" follows such cells of its own column,
    else those of the whole file, else the training file. With none of them it is an error, unless
    the separator settles it.
    """

    def __init__(self, places: Places, options: ReadOptions, first: Batch) -> None:
        self._places, self._separator = places, first.file.separator
        self._given = first.file.decimal_marks or options.decimal  # ARFF has a point
        # Another separator shows that the file is from elsewhere.
        is_alike = options.trained.separator == self._separator
        self._trained = set(options.trained.decimal_marks if is_alike else "")
        self._shown: defaultdict[str, set[str]] = defaultdict(set)
        self._chosen: dict[str, str] = {}
        self._trained_currencies = options.expected.currencies if options.expected else {}
        self.currencies: dict[str, str] = {}

    @property
    def decimal_marks(self) -> str:
        marks = set(self._chosen.values()).union(*self._shown.values())
        return self._given or "".join(sorted(marks))

    def to_frame(self, cells: Cells) -> Frame:
        names, needed = column_names(cells.columns), self._places.numbers
        wanted = set(range(len(names))) - {*self._places.verbatim, *cells.nominal, *cells.strings}
        wanted &= wanted if needed is None else needed
        with Workers() as workers:
            found = workers.map(lambda k: (k, _readings(cells, k)), sorted(wanted))
        numeric = {k: own for k, own in found if needed is not None or own.holds_numbers}
        for k, own in numeric.items():
            self._shown[names[k]] |= own.shown
            self._check_currency(names[k], own.currencies)
            if names[k] in self._chosen and own.shown - {self._chosen[names[k]]}:
                raise ValueError(f"Column {names[k]!r} seems to change its decimal mark. {_ADVICE}")
        columns = {
            k: self._numbers(numeric[k], cells, k, name)
            if k in numeric
            else cells.text[k].to_pandas().astype("category" if k in cells.nominal else str).array
            for k, name in enumerate(names)
        }
        return pd.DataFrame(columns, cells.row_numbers).set_axis(cells.columns, axis=1)

    def _check_currency(self, name: str, signs: Sequence[str]) -> None:
        for sign in signs:
            trained = self._trained_currencies.get(fold(name))
            if sign != (first := self.currencies.setdefault(name, trained or sign)):
                others = "the model was trained on" if trained else "also in"
                raise ValueError(f"Column {name!r} is in {sign}, but {others} {first}.")

    def _numbers(self, own: _Readings, cells: Cells, k: int, name: str) -> Array:
        """A stray word stays, so that whoever needs a number there can name it."""
        if own.is_word is None:
            return own.point
        numbers = np.where(np.isnan(own.point), own.comma, own.point)
        is_ambiguous = (own.comma < numbers) | (own.comma > numbers)
        has_comma = abs(own.comma) < abs(numbers)
        for is_own in (is_ambiguous & has_comma, is_ambiguous & ~has_comma):
            if is_own.any():
                word = cells.text[k][at := int(is_own.argmax())].as_py()
                if (mark := self._mark(name, word, cells.typed, k)) is None:
                    raise ValueError(
                        f"Row {cells.row_numbers[at]}, column {name!r}: {word!r} is ambiguous; it "
                        f"may be {own.point[at]:g} or {own.comma[at]:g}. {_ADVICE}"
                    )
                numbers[is_own] = (own.point if mark == "." else own.comma)[is_own]
        if own.is_word.any():
            return np.where(own.is_word, cells.text[k].to_numpy(), numbers)
        return numbers

    def _mark(self, name: str, word: str, typed: Floats | None, k: int) -> str | None:
        """For an ambiguous word. None if nothing settles it."""
        if self._given is not None:
            return self._given
        marks = self._shown[name]
        if not marks and len(self._trained) < 2:  # or else the other columns are no guide
            marks = set().union(*self._shown.values())
        if "," not in word:
            has_point = self._separator != ";"
        elif typed is not None:  # a sheet would hold a fraction as a number, like its others
            has_fractions = (np.nan_to_num(typed) % 1).any(axis=0)
            has_point = bool(np.any(has_fractions) and not np.take(has_fractions, k))
        else:
            has_point = self._separator == ","
        if len(marks := marks or self._trained or set("." * has_point)) != 1:
            return None
        (self._chosen[name],) = marks
        if self._chosen[name] not in word and not self._shown[name]:
            others = "commas" if "," in word else "points"
            progress.notice(
                f"Column {name!r}: {others} are read as thousands marks (see --decimal)."
            )
        return self._chosen[name]


def _readings(cells: Cells, k: int) -> _Readings:
    words = cells.text[k]
    if cells.typed is None:
        return _of_plain_numbers(words) or _of_any_words(words, np.full(len(words), np.nan))
    return _of_any_words(words, cells.typed[:, k])


def _of_plain_numbers(words: Any) -> _Readings | None:
    """By a cast, which takes a tenth of the time of a pattern; if the first cells allow it."""
    first = [own for own in words[:_FIRST_CELLS].to_pylist() if own.lower() not in MISSING_WORDS]
    mark = "".join(set("".join(first)).difference("0123456789+-eE"))
    if not first or mark not in ("", ".", ","):
        return None
    if (numbers := _cast(words, mark)) is None:
        return None
    if mark:
        may_be_code = numbers == np.floor(numbers)
    else:
        n_digits = pc.binary_length(words).to_numpy() - (numbers < 0)
        may_be_code = (n_digits > 18) | (abs(numbers) < _LEAST.take(n_digits, mode="clip"))
    if (
        may_be_code.any()
        and _matches(pc.unique(words.filter(pa.array(may_be_code))), numerals.CODE).any()
    ):
        return None
    if not mark or any(numerals.readings(word).mark for word in first):
        return _Readings(numbers, numbers, set(mark))
    at, lengths = pc.find_substring(words, mark).to_numpy(), pc.binary_length(words).to_numpy()
    has_mark, size = (at >= 0) & ~np.isnan(numbers), abs(numbers)
    if (has_mark & ((lengths - at != 4) | (size < 1) | (size >= 1000))).any():
        return _Readings(numbers, numbers, set(mark))
    thousands = np.where(has_mark, (numbers * 1000).round(), numbers)  # all are like 1.234
    both = (numbers, thousands) if mark == "." else (thousands, numbers)
    return _Readings(*both, set(), np.zeros(len(numbers), bool))


def _cast(words: Any, mark: str) -> Array | None:
    """Only buffers are changed, since Arrow's own functions would copy each cell."""
    words = pa.concat_arrays(words.chunks)
    _, offsets, data = words.buffers()
    if mark != ".":  # a point must then fail, and so must 0x1F, which Arrow would take for 31
        data = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b",.xX", b".!!!")))
    for has_marks in (False, True):  # most missing cells are empty, and are found sooner
        is_filled = pc.invert(pc.is_in(words, _MISSING)) if has_marks else pc.not_equal(words, "")
        filled = pa.StringArray.from_buffers(len(words), offsets, data, is_filled.buffers()[1])
        with suppress(pa.ArrowInvalid):
            return filled.cast(pa.float64() if mark else pa.int64()).to_numpy(zero_copy_only=False)
    return None


def _of_any_words(cells: Any, typed: Floats) -> _Readings:
    is_typed, distinct = ~np.isnan(typed), pc.unique(cells)
    positions, words = pc.index_in(cells, distinct).to_numpy(), pc.utf8_trim_whitespace(distinct)
    point, comma = (np.where(is_typed, typed, _values(words, mark)[positions]) for mark in ".,")
    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    is_number = has_point | has_comma
    is_word = ~is_number & ~np.asarray(pc.is_in(pc.utf8_lower(words), _MISSING))[positions]
    shown = set(np.where(has_point, ".", ",")[has_point != has_comma].tolist())
    spelt = words.take(np.unique(positions[is_number & ~is_typed]))
    signs = pc.unique(
        pc.extract_regex(spelt, f"(?P<sign>{numerals.CURRENCY})").drop_null().field(0)
    )
    loses_nothing = len(signs) < 2 and not _matches(spelt, numerals.CODE).any()
    holds_numbers = (
        is_number.any() and loses_nothing and not is_text(is_number.sum(), is_word.sum())
    )
    if _matches(words, "^[-+]?[0-9]{1,18}$").all():
        whole = pc.ascii_ltrim(words, "+").cast(pa.int64()).to_numpy()[positions]
        return _Readings(whole, whole, set(), None, holds_numbers)
    return _Readings(point, comma, shown, is_word, holds_numbers, signs.to_pylist())


def _values(words: Any, mark: str) -> Floats:
    """What `numerals.readings` gives for each."""
    values = np.full(len(words), np.nan)
    values[_matches(words, "(?i)^[-+]?inf(inity)?$")] = np.inf
    own = words.filter(pa.array(fits := _matches(words, numerals.NUMBER[mark])))
    sizes = pc.replace_substring_regex(own, numerals.NO_DIGITS[mark], "")
    values[fits] = pc.replace_substring(sizes, ",", ".").cast(pa.float64()).to_numpy()
    values[fits] /= np.where(_matches(own, "%"), 100, 1)
    return np.where(_matches(words, numerals.NEGATIVE), -values, values)


def _matches(words: Any, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(words, pattern))
