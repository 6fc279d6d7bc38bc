"""A column of bands, such as 18-24, 25-34 and 35+, with a feature that keeps their order."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats
from suresvm.runtime.wording import listed
from suresvm.tables.cells import MISSING_WORDS, fold, raw_spellings, to_words
from suresvm.tables.columns.base import Cell, Column, RawColumn
from suresvm.tables.columns.categories import MANY_CATEGORIES, MOST_CATEGORIES
from suresvm.tables.numerals import readings

_LONGEST, _FEWEST_BANDS, _MOST_SINGLE, _MOST_OTHERS, _MOSTLY = 60, 3, 60, 5, 0.7
_FACTORS = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}
_FACTORS |= {" thousand": 1e3, " million": 1e6, " billion": 1e9}
_DIGITS = r"\d+(?:[, ]\d{3}(?!\d))*(?:,\d+(?![\d\])]))?(?:\.\d+)*"
_END = rf"((?<![^\s(\[,])-)?({_DIGITS})(?:({'|'.join(_FACTORS)})\b)?"
_BAND = re.compile(rf"(\D*?){_END}(?:(\D+?){_END})?(\D*)")
_BETWEEN = re.compile(r"[-\u2013\u2014~<]|\b(to|and|bis|through)\b|\.\.|\d[,;](?=.*[\])]$)")
_BELOW = re.compile(r"[<≤]|\b(under|less|below|fewer|up ?to|younger|max|at most)")
_ABOVE = re.compile(r"[>≥+]|(over|more|above|plus|older|and up|at least)\b")
_NO_UNIT = {"to", "and", "bi", "through", "between", "from"}


class _Band(NamedTuple):
    low: float
    high: float
    """The same for one number, and for an open band."""
    side: int
    """-1 if it is open below, and 1 if above."""
    unit: frozenset[str]

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2 + self.side * 1e-6 * (abs(self.low) + 1e-6)


def _band_of(word: str) -> _Band | None:
    text = fold(word)
    if len(text) > _LONGEST or (found := _BAND.fullmatch(text)) is None:
        return None
    before, between, after = (own or "" for own in found.group(1, 5, 9))
    low, high = _end(*found.group(2, 3, 4)), _end(*found.group(6, 7, 8))
    if low is not None and high is not None and not found[4] and found[8]:  # 10-20k
        low *= _FACTORS[found[8]] if low * _FACTORS[found[8]] < high else 1
    if low is None or (between and (high is None or high <= low or not _BETWEEN.search(text))):
        return None
    words = re.findall(r"[^\W\d]+", f"{before} {between} {after}")
    unit = frozenset(own.removesuffix("s") for own in words) - _NO_UNIT
    side = 0 if between else bool(_ABOVE.search(text)) - bool(_BELOW.search(text))
    return _Band(low, high if high is not None else low, side, unit)


def _end(sign: str | None, digits: str | None, factor: str | None) -> float | None:
    if digits is None:
        return None
    point, comma = readings(digits)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d00|.*\.999", digits) or point is None:  # 10.000 - 19.999
        point = comma
    is_usable = point is not None and point < 1e100
    return (-1 if sign else 1) * (point or 0) * _FACTORS.get(factor or "", 1) if is_usable else None


def _are_one_scale(bands: list[_Band]) -> bool:
    """They share a unit, and do not overlap, as codes such as 12-340 would."""
    units = {band.unit for band in bands if not band.side} - {frozenset()}
    if len(units) > 1 or len(bands) < _FEWEST_BANDS:
        return False
    if any(band.side and band.unit and not own & band.unit for own in units for band in bands):
        return False  # "under 6 months" beside "1-2 years"
    closed = sorted({(band.low, band.high) for band in bands if not band.side})
    if closed and any(own.side * (own.low - closed[-(own.side > 0)][0]) < -1 for own in bands):
        return False  # an open band is on the wrong side: its number has a factor of another name
    if all(low == high for low, high in closed):
        return any(band.side for band in bands) and len(bands) <= _MOST_SINGLE
    return all(one[1] <= other[0] for one, other in pairwise(closed))


@dataclass(frozen=True)
class BandColumn(Column):
    type_name = "bands"
    needs_scaling = False
    unrecognised = Cell.UNSEEN

    middles: tuple[float, ...]
    """Of the training bands, rising. The feature goes from 0 to 1 over them, in equal steps."""
    categories: tuple[str, ...]
    """Folded, with a 0/1 feature each: the words that are no bands, with "" for a missing one; and
    the bands too if they are few, since their effect need not be smooth."""
    spellings: tuple[str, ...]
    """Of its training cells, for ONNX."""

    def __post_init__(self) -> None:
        if not self.middles or (np.diff(self.middles) <= 0).any():
            raise ValueError(f"The column {self.name!r} needs bands in rising order.")

    @classmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        if raw.has_numeric_dtype or not raw.enrich:
            return None
        bands = list(filter(None, map(_band_of, words := raw.sample[0])))
        if len(words) - len(bands) > min(_MOST_OTHERS, (1 - _MOSTLY) * len(words)):
            return None
        return cls.fit(raw) if _are_one_scale(bands) else None

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        bands = {word: _band_of(word) for word in to_words(raw.cells)[0]}
        middles = sorted({band.middle for band in bands.values() if band})
        are_few = len(middles) <= MANY_CATEGORIES
        categories = {_category(word) for word, band in bands.items() if are_few or not band}
        if not middles or len(categories) > MOST_CATEGORIES:
            raise ValueError(f"Column {raw.name!r} does not hold bands, such as 18-24 or 65+.")
        spellings = sorted({*bands, *raw_spellings(raw.cells)})
        column = cls(raw.name, tuple(middles), tuple(sorted(categories)), tuple(spellings))
        progress.detail(f"Column {raw.name!r} is read as {column.role}.")
        return column

    @property
    def feature_names(self) -> list[str]:
        return [self.name, *(f"{self.name}={word}" for word in self.categories)]

    @property
    def role(self) -> str:
        others = listed(own or "(missing)" for own in self.categories if not _band_of(own))
        return f"{len(self.middles):,} bands in order" + f", and {others}" * bool(others)

    def recognises(self, word: str) -> bool:
        return _band_of(word) is not None or _category(word) in self.categories

    def encode(self, cells: Any, rows: Any) -> Floats:
        """A word that is no band is in the middle."""
        words, positions = to_words(cells)
        if new := [word or "(missing)" for word in words if not self.recognises(word)]:
            progress.notice(f"Column {self.name!r}: {listed(new)} is no band, so it is ignored.")
        middles = [band.middle if (band := _band_of(word)) else np.nan for word in words]
        order = np.interp(middles, self.middles, np.linspace(0, 1, len(self.middles)))
        categories = np.array(list(map(_category, words)), object)
        one_hot = categories[:, None] == np.array(self.categories, object)
        return np.column_stack([np.nan_to_num(order, nan=0.5), one_hot])[positions]


def _category(word: str) -> str:
    return "" if word.casefold() in MISSING_WORDS - {"none"} else fold(word)
