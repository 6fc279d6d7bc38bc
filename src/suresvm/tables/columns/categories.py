"""A column of categories, one-hot encoded."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.cells import category_of, fold, is_text, is_typo, raw_spellings, spell, to_words
from suresvm.tables.columns.base import PLAIN_TYPES, Cell, Column, RawColumn, UnusableColumnError
from suresvm.tables.numerals import CURRENCY

MOST_CATEGORIES = 1000
# Among many categories, one of fewer rows can teach little, and together they show what to make of
# a new one.
MANY_CATEGORIES, FEWEST_OF_CATEGORY = 20, 3
# A code is a fraction with this denominator: exact even in float32, and never clipped. The step
# from one to the next is odd, so all differ; and long, or their rows would seem near duplicates.
N_CODES = 2**24
CODE_STEP = 10_368_889 / N_CODES
_CODES = ("NA", "Na")  # North America, Namibia, sodium; or else a missing value
_FRACTION = re.compile(r"-?\d{1,30}\.\d+")


@dataclass(frozen=True)
class CategoryColumn(Column):
    type_name = "categorical"
    needs_scaling = False
    unrecognised = Cell.UNSEEN

    categories: tuple[str, ...]
    """A one-hot feature each."""
    has_other: bool = False
    """Whether one more feature marks any other category."""
    coded: tuple[str, ...] = ()
    """If given, all categories, rare ones too. A last feature has a code for each, for trees.
    An unknown one has the code 0."""
    spellings: tuple[str, ...] = ()
    """Of its training cells, where they are not those of their categories. For ONNX."""

    def __post_init__(self) -> None:
        if not self.categories:
            raise ValueError(f"The column {self.name!r} has no categories.")

    @classmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        if raw.cells.dtype.name != "category":
            numbers, is_word = raw.numbers
            present = numbers[~np.isnan(numbers)]
            if not is_text(len(present), is_word.sum()):
                return None
            has_many_numbers = len(np.unique(present)) > 20 and (present % 1 != 0).any()
            if has_many_numbers or (raw.cells.nunique() > 30 and are_measurements(raw.cells)):
                advice = "Give all of its cells one unit, or name the column as categorical."
                raise raw.error_at_first(is_word, f"is not a plain number. {advice}")
        return cls.of(raw, merges_rare=raw.enrich)

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        return cls.of(raw, merges_rare=False)

    @classmethod
    def of(cls, raw: RawColumn, merges_rare: bool) -> Self:
        """The rare ones are always merged where the categories are too many."""
        name, cells = raw.name, raw.cells
        column = cls(name, categories := _distinct(cells))
        if len(categories) > (MANY_CATEGORIES if merges_rare else MOST_CATEGORIES):
            column = column._with_rare_ones_merged(cells)
        n_kept = len(column.categories)
        read_as = f"Column {name!r} is read as {n_kept:,} categor{'y' if n_kept == 1 else 'ies'}."
        if column.has_other:
            n_rare = len(categories) - n_kept
            progress.detail(f"{read_as} {n_rare:,} rare ones are merged, as new ones will be.")
        elif (once := int((cells.value_counts() == 1).sum())) > 20:
            progress.notice(
                f"{read_as} {once} occur only once: if it is free text, say so (--text)."
            )
        else:
            progress.detail(read_as)
        if len(set(map(fold, categories))) < len(categories):
            progress.notice(
                f"Column {name!r} has categories that differ only by letter case. Each is a "
                "feature of its own, since AA and Aa may differ."
            )
        return replace(column, spellings=column.other_spellings(cells))

    def other_spellings(self, cells: Any) -> tuple[str, ...]:
        others = (word for word in raw_spellings(cells) if word not in self._positions[0])
        return tuple(word for word in others if self.recognises(spell(word)))

    def _with_rare_ones_merged(self, cells: Any) -> Self:
        counts = self.encode_sparsely(cells, cells.index).sum(axis=0)
        commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
        kept = np.sort(commonest[counts[commonest] >= FEWEST_OF_CATEGORY])
        if len(counts) <= MOST_CATEGORIES and not 0 < len(kept) < len(counts) - 1:
            return self
        if len(kept) == 0:
            raise UnusableColumnError("has only rare categories")
        return replace(self, categories=tuple(self.categories[k] for k in kept), has_other=True)

    def with_codes(self, cells: Any) -> Self:
        whole = CategoryColumn(self.name, _distinct(cells))
        return replace(self, coded=whole.categories, spellings=whole.other_spellings(cells))

    @cached_property
    def unmerged(self) -> "CategoryColumn":
        """A category's code follows from its position here."""
        return CategoryColumn(self.name, self.coded, spellings=self.spellings)

    @property
    def n_indicators(self) -> int:
        return len(self.categories) + self.has_other

    @property
    def feature_names(self) -> list[str]:
        words = [*self.categories, *["(other)"] * self.has_other, *["(code)"] * bool(self.coded)]
        return [f"{self.name}={word}" for word in words]

    @property
    def role(self) -> str:
        words = listed(word or "(missing)" for word in self.categories)
        return f"categories {words}" + ("; rare ones merged" if self.has_other else "")

    def recognises(self, word: str) -> bool:
        return self.position_of(word) >= 0

    def judge(self, word: str) -> Cell:
        return Cell.KNOWN if word in _CODES and word in self._positions[0] else super().judge(word)

    def position_of(self, word: str) -> int:
        """Among the categories, or -1. Its own spelling comes first, since AA and Aa may differ.

        Single quotes are forgiven like case: a file with few of them does not show what they are.
        """
        exact, alike = self._positions
        for name in (" ".join(word.split()), category_of(word)):
            if (position := exact.get(name, alike.get(fold(name).strip("'")))) is not None:
                return position
        return -1

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        exact = {category: k for k, category in enumerate(self.categories)}
        alike = {fold(category).strip("'"): k for category, k in exact.items()}
        # pandas reads the code NA as missing, and a fraction may come with either precision.
        others = next(({"": exact[code]} for code in _CODES if code in exact), {})
        for category in filter(_FRACTION.fullmatch, exact):
            single = np.float32(category)
            others |= dict.fromkeys((spell(single), spell(float(single))), exact[category])
        return exact, others | alike

    def encode(self, cells: Any, rows: Any) -> Floats:
        one_hot = self._features_set(cells)[:, None] == np.arange(self.n_indicators)
        return np.hstack([one_hot, self._codes_of_cells(cells)], dtype=float)

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array, hstack

        features = self._features_set(cells)
        known = np.flatnonzero(features >= 0)
        shape = (len(features), self.n_indicators)
        one_hot = csr_array((np.ones(len(known)), (known, features[known])), shape)
        return hstack([one_hot, csr_array(self._codes_of_cells(cells))], format="csr")

    def encode_values(self, values: list[Any]) -> list[list[float]]:
        """Without arrays, which take ten times as long."""
        if not PLAIN_TYPES.issuperset(map(type, values)):
            return super().encode_values(values)
        words, encoded = list(map(spell, values)), []
        for word, feature in zip(words, self._features_of_words(words), strict=True):
            one_hot = [0.0] * self.n_indicators
            if feature >= 0:
                one_hot[feature] = 1.0
            encoded.append([*one_hot, self._code(word)] if self.coded else one_hot)
        return encoded

    def _codes_of_cells(self, cells: Any) -> Floats:
        """Cells x 1, or cells x 0 if it has no codes."""
        if not self.coded:
            return np.empty((len(cells), 0))
        words, positions = to_words(cells)
        return np.array(list(map(self._code, words)))[positions, None]

    def _code(self, word: str) -> float:
        return (self.unmerged.position_of(word) + 1) * CODE_STEP % 1

    def _features_set(self, cells: Any) -> Integers:
        """For each cell, the one that is 1; or -1."""
        words, positions = to_words(cells)
        return np.array(self._features_of_words(words), np.int64)[positions]

    def _features_of_words(self, words: Iterable[str]) -> list[int]:
        features, new = [], set()
        for word in words:
            feature = self.position_of(word)
            if feature < 0 and self.has_other:
                feature = len(self.categories)
            elif feature < 0:
                new.add(word)
            features.append(feature)
        if new:
            shown = listed(word or "(missing)" for word in sorted(new))
            progress.notice(f"Column {self.name!r}: {shown} not seen in training, so ignored.")
        return features


def are_measurements(cells: Any) -> bool:
    """Numbers with a unit or a foreign format: dropping them as names would lose a feature."""
    words, _ = to_words(cells)
    pattern = re.compile(
        rf"[-+(]?{CURRENCY}? ?[-+]?\d[\d.,' ]*(%|{CURRENCY}|[ \xa0][^\W\d]\w{{,3}}|\))?"
    )
    return sum(pattern.fullmatch(word) is not None for word in words) > 0.9 * len(words)


def _is_one_of(code: str, others: list[str]) -> bool:
    """Whether most of the others are spelt as codes of its kind: EU and APAC, or Mg and K."""
    pattern = "[A-Z]{2,5}" if code.isupper() else "[A-Z][a-z]?"
    n_alike = sum(re.fullmatch(pattern, word) is not None for word in others)
    return 2 * n_alike > len(others) and not set(others) <= {"YES", "NO", "TRUE", "FALSE", "Y", "N"}


def _distinct(cells: Any) -> tuple[str, ...]:
    """Spellings of one category become one. Declared ones never do, and "none" is an answer.

    A rare typo of case is left out, so that it is matched with the usual spelling.
    """
    (words, positions), are_declared = to_words(cells), cells.dtype.name == "category"
    n_spellings = Counter(map(category_of, words))
    others = [word for word in words if category_of(word)]
    codes = [word for word in _CODES if word in words and _is_one_of(word, others)]

    def category(word: str) -> str:
        usual = category_of(word)
        would_merge = usual == "" or n_spellings[usual] > 1
        keeps_spelling = fold(word) == "none" or word in codes or (are_declared and would_merge)
        return " ".join(word.split()) if keeps_spelling else usual

    counts: Counter[str] = Counter()
    for word, count in zip(words, np.bincount(positions).tolist(), strict=True):
        counts[category(word)] += count
    most = {fold(word): count for word, count in reversed(counts.most_common())}
    kept = (word for word, n in counts.items() if are_declared or not is_typo(n, most[fold(word)]))
    return tuple(sorted(kept))
