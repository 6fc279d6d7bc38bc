"""A column of free text, as TF-IDF: (1 + log count) x IDF for each term, scaled to length 1."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.runtime.lazy import cached_property
from suresvm.runtime.wording import listed
from suresvm.tables.cells import MISSING_WORDS, fold, to_words
from suresvm.tables.columns.base import Cell, Column, RawColumn
from suresvm.tables.columns.categories import MOST_CATEGORIES
from suresvm.tables.word_test import rows_to_judge, words_tell_more

# Thai, Lao, Burmese, Khmer, kana and Chinese, which put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Python counts no mark as a letter: accents, and the vowels of Hebrew, Arabic and Indic scripts.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# A flag is two characters. A skin tone makes no other word.
_EMOJI = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}"
    "|[\u2300-\u23ff\u2600-\u2775\u2794-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]"
)
_PIECE = re.compile(rf"([{_UNSPACED}]+)|({_EMOJI.pattern}|(?:[^\W{_UNSPACED}]|[{_MARKS}])+)")
# A term of one row is left out, just as a new row's new terms are. So held-out rows fare alike.
_FEWEST_ROWS = 2
_MOST_TERMS = 100_000
_FEWEST_TEXTS = 20  # a handful of sentences are a questionnaire's answers
_FEWEST_WORDS = 2.5  # in the mean; a name has two
_FEW_COPIES = 10  # of each text, in the mean
_COMMON = 0.05
_SHOWN = 40  # characters of a text, in a message


def terms_of(text: str, is_short: bool = False) -> list[str]:
    """Its words and emoji; where a script shows no words, its characters and their pairs.

    In a short text, such as a code, the letters are also parted from the digits.
    """
    if text.casefold() in MISSING_WORDS:
        return []
    terms, text = [], re.sub(r"_|(\d+)", r" \1 ", text) if is_short else text
    for unspaced, word in _PIECE.findall(fold(text)):
        terms += [word] if word else [*unspaced, *map("".join, pairwise(unspaced))]
    return terms


def count_words(text: str) -> float:
    """Roughly. A code with dashes or dots in it is one word, and a number is none."""
    n_unspaced = sum(len(unspaced) for unspaced, _ in _PIECE.findall(text))
    n_spaced = sum(any(map(str.isalpha, word)) for word in text.split())
    return max(n_spaced, n_unspaced / 2) + len(_EMOJI.findall(text))


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    type_name = "text"
    needs_scaling = False
    is_sparse = may_be_unique = True
    unrecognised = Cell.NO_KNOWN_WORD

    terms: tuple[str, ...]
    idf: Floats
    """1 + log((1 + rows) / (1 + rows with the term))"""
    is_short: bool = False
    """Whether it holds names, codes or lists of tags, in which new words are usual."""

    def __post_init__(self) -> None:
        if not self.terms or self.idf.shape != (len(self.terms),) or self.idf.min() <= 0:
            raise ValueError(f"The text column {self.name!r} needs an IDF for each term.")

    @classmethod
    def detect(cls, raw: RawColumn) -> Self | None:
        if raw.has_numeric_dtype:
            return None
        texts, counts = raw.words
        is_varied = len(texts) > MOST_CATEGORIES or counts.sum() < _FEW_COPIES * len(texts)
        if len(texts) < _FEWEST_TEXTS or not is_varied:
            return None
        n_words = np.mean([count_words(text) for text in raw.sample[0]])
        return cls._of(raw.name, raw.cells) if n_words >= _FEWEST_WORDS else None

    @classmethod
    def fit(cls, raw: RawColumn) -> Self:
        if (column := cls._of(raw.name, raw.cells)) is None:
            raise ValueError(
                f"Column {raw.name!r} is to be free text, but no word is in two of its rows."
            )
        return column

    @classmethod
    def of_short_texts(cls, raw: RawColumn, labels: Integers) -> Self | None:
        """If, on held-out rows, their words tell more of the labels than the whole cells do."""
        rows = rows_to_judge(len(labels))
        with progress.silenced():
            column = cls._of(raw.name, raw.cells, is_short=True)
            if column is None:
                return None
            texts, positions = to_words(raw.cells.iloc[rows])
            terms = column.encode_sparsely(texts, None)
        return column if words_tell_more(terms, positions, labels[rows]) else None

    @classmethod
    def _of(cls, name: str, cells: Any, is_short: bool = False) -> Self | None:
        """None if no two of the texts share a term."""
        n_rows_with: Counter[str] = Counter()
        texts, positions = to_words(cells)
        for text, n_copies in zip(texts, np.bincount(positions).tolist(), strict=True):
            n_rows_with.update(dict.fromkeys(terms_of(text, is_short), n_copies))
        for term in filter(str.isdecimal, list(n_rows_with) if is_short else ()):
            if n_rows_with[term] < _COMMON * len(cells):  # it may name a patient, and so leak
                del n_rows_with[term]
        usual = [term for term, n_rows in n_rows_with.items() if n_rows >= _FEWEST_ROWS]
        usual.sort(key=lambda term: (-n_rows_with[term], term))
        terms = tuple(sorted(usual[:_MOST_TERMS]))
        if not terms:
            return None
        counts = np.array([n_rows_with[term] for term in terms])
        column = cls(name, terms, 1 + np.log((1 + len(cells)) / (1 + counts)), is_short)
        progress.detail(f"Column {name!r} is read as {column.role}, by TF-IDF.")
        return column

    @property
    def n_dimensions(self) -> int:
        """Of an embedding, whose features come before those of the words."""
        return 0

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}: {term}" for term in self.terms]

    @property
    def role(self) -> str:
        return f"{'short' if self.is_short else 'free'} text of {len(self.terms):,} words"

    def known_terms(self, text: str) -> list[int]:
        terms = terms_of(text, self.is_short)
        return [self._positions[term] for term in terms if term in self._positions]

    def judge(self, word: str) -> Cell:
        verdict = super().judge(word)
        return Cell.UNSEEN if self.is_short and verdict == Cell.NO_KNOWN_WORD else verdict

    def count_unknown(self, texts: Sequence[str], are_training: bool) -> list[int]:
        """Each text's unknown terms, where they are over half of all; and otherwise 0.

        A training text is judged by the terms that would be known without it. Emoji do not count.
        """
        if self.is_short:
            return [0] * len(texts)
        by_text = [set(terms_of(_EMOJI.sub(" ", text))) for text in texts]
        known: Container[str] = self._positions
        if are_training:
            n_texts = Counter(chain.from_iterable(by_text))
            known = {term for term in self.terms if n_texts[term] > _FEWEST_ROWS}
        counts = [sum(term not in known for term in terms) for terms in by_text]
        return [n if 2 * n > len(terms) else 0 for n, terms in zip(counts, by_text, strict=True)]

    def known_shares(self, cells: Any, groups: Integers | None) -> Floats:
        """Of each text's length in TF-IDF, were its unknown terms rarer than any known one.

        The training rows come with `groups`, and know a term only from other groups and texts.
        """
        texts, positions = to_words(cells)
        by_text = [set(terms_of(text)) for text in texts]
        by_row, n_copies = [by_text[k] for k in positions], np.bincount(positions)[positions]
        known = [set(filter(self._positions.__contains__, terms)) for terms in by_row]
        if groups is not None:
            n_rows = Counter(chain.from_iterable(known))
            rows = list(zip(groups, known, strict=True))
            n_in_group = Counter((group, term) for group, terms in rows for term in terms)
            known = [
                {t for t in terms if n_rows[t] - max(n_in_group[group, t], n_own) >= _FEWEST_ROWS}
                for (group, terms), n_own in zip(rows, n_copies, strict=True)
            ]
        squares = [sum(self.idf[self._positions[term]] ** 2 for term in own) for own in known]
        n_unknown = np.subtract(list(map(len, by_row)), list(map(len, known)))
        return np.sqrt(squares / (squares + n_unknown * (self.idf.max() + 1) ** 2).clip(min=1))

    def recognises(self, word: str) -> bool:
        return bool(self.known_terms(word))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: k for k, term in enumerate(self.terms)}

    def encode(self, cells: Any, rows: Any) -> Floats:
        return self.encode_sparsely(cells, rows).toarray()

    def encode_sparsely(self, cells: Any, rows: Any) -> Matrix:
        from scipy.sparse import csr_array

        texts, positions = to_words(cells)
        found = [self.known_terms(text) for text in texts]
        unknown = [text for text, terms in zip(texts, found, strict=True) if not terms]
        if strange := [text for text in unknown if terms_of(text)]:
            progress.notice(
                f"Column {self.name!r}: a text with no word that the model knows counts as empty: "
                f"{listed((text[:_SHOWN] for text in strange), 3)}."
            )
        starts = np.cumsum([0, *map(len, found)])
        features: Integers = np.array([term for terms in found for term in terms], np.int64)
        matrix = csr_array((np.ones(starts[-1]), features, starts), (len(texts), len(self.terms)))
        matrix.sum_duplicates()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr))
        return matrix[positions]
