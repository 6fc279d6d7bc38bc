"""Labels as files spell them."""

import csv
import re
from collections import Counter
from typing import Any

import numpy as np

from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Integers, Mask
from suresvm.runtime.wording import counted, listed
from suresvm.tables.cells import ERROR_WORDS, MISSING_WORDS, fold, to_numbers, to_words

# A label takes a type only if printing it gives the same spelling back.
_TYPES = (
    (r"0|-?[1-9]\d{0,17}", int),
    (r"(0|-?[1-9]\d{0,14})\.0", float),
    (r"True|False", lambda word: word == "True"),
)
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "ok", "ng"}
_REGIONS = {"eu", "emea", "apac", "latam", "apj", "mea", "anz"}


def labelled(column: Any, keep_na: bool | None = None, classes: Array | None = None) -> Mask:
    """Which rows have a label. A missing mark or a spreadsheet's error is none.

    A model's `classes` settle what a mark is, and then nothing is refused.
    """
    words, positions = to_words(column)
    if errors := sorted(ERROR_WORDS.intersection(words)):
        progress.warn(f"{listed(errors)} among the labels is an error, not a class.")
    absent = {"", *errors}
    marks = [word for word in words if word.casefold() in MISSING_WORDS and word not in absent]
    known = words if classes is None else map(str, classes)
    others = [word for word in known if word.casefold() not in MISSING_WORDS and word not in absent]
    for mark in marks:
        is_class = _is_class(mark, others) if keep_na is None else keep_na
        if classes is not None:
            is_class = bool(is_class or match_labels([mark], classes)[0] >= 0)
        if is_class is None:
            raise ValueError(
                f"Beside {listed(others, 4)}, the label {mark!r} may be a class, or mean that "
                "there is none. Say which, with --keep-na or --skip-na (keep_na in Python)."
            )
        if not is_class:
            absent.add(mark)
    return np.array([word not in absent for word in words], bool)[positions]


def _is_class(mark: str, others: list[str]) -> bool | None:
    """Whether a missing mark is a class, beside these other labels. None if that is unclear."""
    if not others:
        return False
    folded, name = set(map(fold, others)), fold(mark)
    is_answer = folded <= _YES_OR_NO or not to_numbers(np.array(others, object))[1].any()
    if not any(map(str.isalnum, mark)):  # - beside +, or one of the signs of a script
        is_sign = any(not any(map(str.isalnum, word)) for word in others)
        if is_sign and (name != "?" or not folded <= {"+", "++", "+++"}):
            return True
    elif name == "none" and (not is_answer or len(folded) == 1):
        return True
    elif name == "na" and len(folded) > 1 and not is_answer:
        alike = [word for word in others if _letter_case(word) == _letter_case(mark)]
        if folded & _REGIONS or 2 * len(alike) > len(others):  # North America, Namibia, sodium
            return True
        if all(word.isupper() and 1 < len(word) < 4 for word in others):
            return None
    elif name == "missing" and not is_answer:  # as a part may be
        return None
    return None if len(folded) == 1 else False  # without it, there would be only one class


def _letter_case(word: str) -> list[tuple[bool, bool]]:
    return [(letter.isupper(), letter.islower()) for letter in word]


def skipped_unlabelled(labels: Array) -> str:
    marks = listed(filter(None, to_words(labels)[0]))
    return f"Skipped {counted(len(labels), 'row')} with no label{f' ({marks})' if marks else ''}."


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
    """Refuse what cannot be classes."""
    spelt, positions = to_words(column)
    if are_continuous(spelt, len(positions)):
        raise ValueError(
            f"The target looks continuous: {len(spelt):,} different numbers in {len(positions):,} "
            "rows. suresvm predicts classes; name the column that holds them."
        )
    if len(spelt) == len(positions) > 30:
        raise ValueError(
            "Every row has a label of its own. Name the classes' column with --target."
        )


def match_labels(column: Any, classes: Array) -> Integers:
    """Each row's position in `classes`, or -1 for a new label."""
    words, positions = to_words(column)
    names = np.array([str(label) for label in classes], object)
    # Spelling decides. Failing that, 1.0 is 1 and "Cat." is cat, unless two classes would match.
    tables = []
    for keys in _keys(names):
        counts = Counter(keys)
        tables.append({key: k for k, key in enumerate(keys) if counts[key] == 1})
    found = [
        next((table[key] for table, key in zip(tables, keys, strict=True) if key in table), -1)
        for keys in zip(*_keys(words), strict=True)
    ]
    return np.array(found, np.int64)[positions]


def _keys(words: Array) -> tuple[list[Any], ...]:
    numbers = to_numbers(words)[0].tolist()
    by_value = [word if np.isnan(n) else n for word, n in zip(words, numbers, strict=True)]
    return list(words), list(map(fold, words)), by_value, list(map(plain_form, words))


def plain_form(word: str) -> str:
    """Without case, a plus sign, a final full stop, or the .0 of a whole number."""
    return fold(re.sub(r"^\+(?=\d)|(?<=\w)\.0*$", "", word))


def with_class_names(by_label: Any, classes: Array) -> Any:
    """A mapping or a square frame, whose labels are spelt as the classes that they match."""
    labels = list(by_label.keys())
    found = match_labels(np.array(labels, object), classes)
    if (found < 0).any() or len(set(found)) < len(found):
        return by_label
    names = dict(zip(labels, classes[found].tolist(), strict=True))
    if hasattr(by_label, "columns"):
        return by_label.rename(index=names, columns=names)
    return {names[label]: by_label[label] for label in labels}


def order_of(labels: Any) -> list[Any] | None:
    """That of an ordered pandas categorical."""
    dtype = getattr(labels, "dtype", None)
    return list(dtype.categories) if dtype is not None and getattr(dtype, "ordered", None) else None


def ranks_of(classes: Array, order: Any) -> Integers | None:
    """Each class's place in the `order`; without one, by its value. None for unordered words."""
    if order is None:
        if classes.dtype.kind not in "OUS" or len(classes) == 2:  # either order gives the one SVM
            return np.arange(len(classes))
        values = to_numbers(np.array([str(c).replace(",", ".") for c in classes], object))[0]
        return None if np.isnan(values).any() else values.argsort(kind="stable").argsort()
    given = next(csv.reader([order], skipinitialspace=True)) if isinstance(order, str) else order
    found = match_labels(np.array(list(given), object), classes)
    found = found[found >= 0]  # the data need not have every class
    if absent := np.delete(classes, found).tolist():
        raise ValueError(f"The order lacks {listed(absent)}. It needs all of {listed(classes)}.")
    found = found[np.diff(found, prepend=-1) != 0]  # two spellings of a class may be adjacent
    if len(found) > len(classes):
        raise ValueError(f"The order has {str(classes[np.bincount(found).argmax()])!r} twice.")
    return found.argsort()


def are_continuous(words: Array, n_rows: int) -> bool:
    numbers = to_numbers(np.array([word.replace(",", ".") for word in words], object))[0]
    if len(words) <= 20 or np.isnan(numbers).mean() > 0.1:
        return False
    return bool((np.nan_to_num(numbers, posinf=0, neginf=0) % 1).any() or len(words) > n_rows / 3)
