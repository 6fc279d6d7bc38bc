"""Labels as files spell them."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Mask
from suresvm.runtime.wording import listed
from suresvm.tables.cells import ERROR_WORDS, MISSING_WORDS, fold, to_numbers, to_words

# A label takes a type only if printing it gives the same spelling back.
_TYPES = (
    (r"0|-?[1-9]\d{0,17}", int),
    (r"(0|-?[1-9]\d{0,14})\.0", float),
    (r"True|False", lambda word: word == "True"),
)


def labelled(column: Any) -> Mask:
    """Which rows have a label. A spreadsheet's error is none."""
    words, positions = to_words(column)
    if errors := sorted(ERROR_WORDS.intersection(words)):
        progress.warn(f"{listed(errors)} among the labels is an error, not a class.")
    return ~np.isin(words, ["", *errors])[positions]


def read_labels(column: Any) -> Array:
    """Of rows that all have one."""
    spelt, positions = to_words(column)
    check_labels(column)
    values = spelt
    for pattern, convert in _TYPES:
        if all(re.fullmatch(pattern, word, re.ASCII) for word in spelt):
            values = np.array([convert(word) for word in spelt])
            break
    return values[positions]


def check_labels(column: Any) -> None:
    """Refuse what cannot be classes, and warn of labels that may be slips."""
    spelt, positions = to_words(column)
    _refuse_continuous(spelt, len(positions))
    if len(spelt) == len(positions) > 30:
        raise ValueError(
            "Every row has a label of its own. Name the classes' column with --target."
        )
    _warn_of_lookalikes(np.asarray(column, dtype=object))
    _warn_of_missing_marks(spelt, positions)


def match_labels(column: Any, classes: Array) -> Integers:
    """Each row's position in `classes`, or -1 for a new label."""
    words, positions = to_words(column)
    names = np.array([str(label) for label in classes], object)
    tables = [dict(zip(keys, range(len(names)), strict=True)) for keys in _keys(names)]
    # Spelling decides. Failing that, 1.0 is 1 and "Cat." is cat, unless that would merge classes.
    tables = [table if len(table) == len(names) else {} for table in tables]
    found = [
        next((table[key] for table, key in zip(tables, keys, strict=True) if key in table), -1)
        for keys in zip(*_keys(words), strict=True)
    ]
    return np.array(found, np.int64)[positions]


def _keys(words: Array) -> tuple[list[Any], ...]:
    numbers = to_numbers(words)[0].tolist()
    by_value = [word if np.isnan(n) else n for word, n in zip(words, numbers, strict=True)]
    folded = [fold(word) for word in words]
    return list(words), folded, by_value, [word.removesuffix(".") for word in folded]


def _refuse_continuous(words: Array, n_rows: int) -> None:
    numbers = to_numbers(np.array([word.replace(",", ".") for word in words], object))[0]
    if len(words) == 0 or np.isnan(numbers).mean() > 0.1:
        return
    fractional = (np.nan_to_num(numbers, posinf=0, neginf=0) % 1 != 0).any()
    if len(words) > 20 and (fractional or len(words) > n_rows / 3):
        raise ValueError(
            f"The target looks continuous: {len(words):,} different numbers in {n_rows:,} rows. "
            "suresvm predicts classes; name the column that holds them."
        )


def _warn_of_missing_marks(words: Array, positions: Integers) -> None:
    """Each may be a class all the same: NA is a country, and - is the opposite of +."""
    marks = [word.casefold() in MISSING_WORDS for word in words]
    are_numbers = not to_numbers(words)[1].any()
    for word, count, is_mark in zip(words, np.bincount(positions), marks, strict=True):
        is_answer = (fold(word) == "none" and not are_numbers) or (word == "-" and "+" in words)
        if is_mark and not is_answer:
            progress.warn(
                f"The label {word!r} is kept as a class ({count:,} of {len(positions):,} "
                "rows). If it means that there is no label, leave those cells empty."
            )


def _warn_of_lookalikes(labels: Array) -> None:
    spellings = defaultdict(list)
    for label in sorted({label for label in labels if isinstance(label, str)}):
        spellings[fold(re.sub(r"^\+|\.0*$", "", label.strip()))].append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            merged = len({label.strip() for label in alike}) == 1
            progress.warn(
                f"The labels {listed(alike)} differ only by case or form. They are "
                + ("read as one class." if merged else "kept as different classes.")
            )
