"""Without --target the labels are in the last column, unless that is plainly wrong."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from suresvm.tables.cells import filled_words, fold, to_numbers, to_words
from suresvm.tables.columns.text import count_words
from suresvm.tables.date_formats import looks_like_a_date
from suresvm.tables.frames import Frame, column_names, has_names, is_sparse_column
from suresvm.tables.inference import is_identifier
from suresvm.tables.labels import are_continuous

# These match a name's words, in lower case and joined by spaces.
_PLAIN_LABEL = re.compile(r"((true|class|gold) ?)?(labels?|target)|target class|ground ?truth|y")
# A ticket has a class too, and an earlier visit an outcome.
_LIKELY_LABEL = re.compile(r"class(es)?|outcome|diagnosis|species")
_POSSIBLE_LABEL = re.compile(
    r"\b(labels?|target|truth|y|class(es)?|outcome|diagnosis|species|category|result|status|grade"
    r"|response|decision|verdict|quality|rating|sentiment|intent|surviv\w+|churn\w*|fraud\w*|spam"
    r"|default\w*|satisf\w+)\b"
)
_OF_LABELS = re.compile(r"\b(labels?|target|truth|class(es)?)\b")
_MEASUREMENT = re.compile(r"\b(age|price|amount|cost|weight|height|length|width|count|duration)\b")
_REMARKS = re.compile(r"notes?|comments?|remarks?")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
_MOSTLY, _FEWEST_JUDGED, _MOST_JUDGED = 0.9, 10, 1000


def check_last_column(frame: Frame, has_role: Callable[[str], bool]) -> None:
    names = column_names(frame.columns)
    terms = list(map(_terms, names))
    others = terms[:-1]
    are_coordinates = {"x", "y"} <= set(terms)

    def rank(k: int) -> int:
        patterns = (_POSSIBLE_LABEL.search, _LIKELY_LABEL.fullmatch, _PLAIN_LABEL.fullmatch)
        is_coordinate = terms[k] == "y" and are_coordinates
        return 0 if is_coordinate else max(n * bool(p(terms[k])) for n, p in enumerate(patterns, 1))

    def may_be_labels(k: int) -> bool:
        cells = frame.iloc[:, k]
        is_plain = not is_sparse_column(cells) and np.isscalar(next(iter(cells.dropna()), None))
        return is_plain and not has_role(names[k]) and not _fault(names[k], cells)

    named = [k for k in range(len(others)) if rank(k) > 1 and may_be_labels(k)]
    # A last column that may be named as labels yields only to one that plainly is.
    yields = max(map(rank, named), default=0) == 3 and not _OF_LABELS.search(terms[-1])
    if rank(-1) > 1 or (rank(-1) == 1 and not yields):
        return
    fault = _fault(names[-1], frame.iloc[:, -1])
    if named and not fault:
        is_yes_or_no = len(filled_words(frame.iloc[:, -1])[0]) == 2 and not _ends_series(terms)
        if max(map(rank, named)) == 3 or not is_yes_or_no:
            fault = "is not named as plainly like labels as another is"
    if fault is None:
        return
    candidates = named or [k for k in range(len(others))[:_MOST_JUDGED] if may_be_labels(k)]

    def likelihood(k: int) -> tuple[int, int, int]:
        return rank(k), -frame.iloc[:, k].nunique(), k

    advice = "Name the labels' column with --target"
    if (best := max(candidates, key=likelihood, default=None)) is not None:
        advice += f": it may be {names[best] if has_names(frame.columns) else best + 1!r}"
    raise ValueError(f"The last column, {names[-1]!r}, {fault}. {advice}.")


def _terms(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _ends_series(terms: list[str]) -> bool:
    """As pixel784 does."""
    stems = [re.sub(r"\d+$", "#", term) for term in terms[-3:]]
    return stems == [stems[-1]] * 3


def _fault(name: str, cells: Any) -> str | None:
    """Why the column plainly holds no classes."""
    words, counts = filled_words(cells)
    n_rows, sample = counts.sum(), words[:: len(words) // _MOST_JUDGED + 1]
    if len(to_words(cells)[0]) == 1 or not len(words):
        return "has one value in every row" if len(words) else "is empty"
    if len(words) > 1 and set(map(fold, words)) <= _SPLITS:
        return "divides the rows into training and test rows"
    if np.mean(list(map(looks_like_a_date, sample))) > _MOSTLY:
        return "holds dates or times"
    seldom_repeats = len(words) >= _FEWEST_JUDGED and len(words) > n_rows / 2
    numbers = to_numbers(sample)[0]
    is_measured = len(words) > 20 and _MEASUREMENT.search(_terms(name))
    if are_continuous(words, n_rows) or (
        np.isfinite(numbers).mean() > _MOSTLY
        and (is_measured or (seldom_repeats and (numbers[np.isfinite(numbers)] % 1).any()))
    ):
        return "looks continuous"
    if _REMARKS.fullmatch(_terms(name)) and n_rows < len(cells) / 2:
        return "holds occasional remarks"
    if seldom_repeats and np.mean(list(map(count_words, sample))) > 2.5:
        return "holds free text"
    if seldom_repeats and is_identifier(name, cells):
        return "would give most rows a label of their own"
    return None
