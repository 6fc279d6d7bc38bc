"""Read back a table that `predict --spot-check` or the server's log wrote, and people reviewed."""

import re
from collections.abc import Collection
from itertools import takewhile
from typing import Any

import numpy as np

from suresvm.monitoring.reviews import Reviews
from suresvm.monitoring.spot_checks import CHANCE, REVIEW, REVISION
from suresvm.rejection.rule import Decision
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Mask
from suresvm.runtime.wording import listed
from suresvm.tables.cells import fold, spell, to_numbers, to_words
from suresvm.tables.frames import Frame
from suresvm.tables.labels import match_labels

BAD_RECORD = "bad record: "

_OF_PREDICT = (*Decision._fields, "candidates", REVIEW, CHANCE, REVISION, "why")
_ESCAPE = re.compile(r"^'(?=\s*[-+=@]|[\t\r])")


def are_bad_records(table: Any) -> Mask | None:
    """In a log of the server's answers, those that it could not read. None if there are none."""
    if not {CHANCE, "reason"} <= set(getattr(table, "columns", ())) or table["reason"].ndim > 1:
        return None
    is_bad = np.array([str(own).startswith(BAD_RECORD) for own in table["reason"]])
    return is_bad if is_bad.any() else None


def split_off_reviews(
    table: Any, own_columns: Collection[str] = (), is_training: bool = False
) -> tuple[Any, Reviews | None]:
    """A table without the columns that `predict --spot-check` wrote, and what they say.

    The user's `own_columns` may have the same names. `predict` wrote those with "input_" before.
    Among training rows, those without a chance of review are the original ones.
    """
    table = _as_written(table, own_columns)
    names = list(getattr(table, "columns", ()))
    if CHANCE not in names or (CHANCE in own_columns and f"input_{CHANCE}" not in names):
        return table, None
    if is_training and not len(own_columns):
        own_columns = _not_of_predict(names)
    after_reason = names[names.index("reason") + 1 :] if "reason" in names else []
    of_classes = takewhile(lambda name: str(name).startswith("p_"), after_reason)
    ours = [
        name
        for name in (*_OF_PREDICT, *of_classes)
        if name in names and (name not in own_columns or f"input_{name}" in names)
    ]
    if twice := [name for name in ours if names.count(name) > 1]:
        raise ValueError(f"More than one column is named {twice[0]!r}; rename or remove one.")
    table = table.copy(deep=False)
    for k, (_, cells) in enumerate(table.items()):
        if (plain := unescaped(cells)) is not cells:
            table.isetitem(k, plain)
    rest = table.drop(columns=ours).rename(columns={f"input_{name}": name for name in ours})
    if not is_training:
        return rest, _reviews_in(table[ours])
    progress.notice(f"Left out the columns that `predict` wrote: {listed(ours, len(_OF_PREDICT))}.")
    frame = table[[name for name in (CHANCE, REVIEW) if name in ours]].astype(object)
    words, positions = to_words(frame[CHANCE])
    frame[(words == "")[positions]] = 1
    return rest, _reviews_in(frame)


def _not_of_predict(names: list[str]) -> list[str]:
    """Those that have the name of a column of `predict`'s, but not its place."""
    if "prediction" not in names:
        return ["confidence", "reason", "candidates", "why"]
    return [name for name in names[: names.index("prediction")] if name in ("candidates", "why")]


def _as_written(table: Any, own_columns: Collection[str]) -> Any:
    """People tidy a header: review_chance becomes "Review Chance"."""
    plain = {name: fold(name).replace(" ", "_") for name in getattr(table, "columns", ())}
    if CHANCE in plain or CHANCE not in plain.values():
        return table
    ours = {
        name: own
        for name, own in plain.items()
        if name not in own_columns and (own in _OF_PREDICT or own.startswith("p_"))
    }
    return table.rename(columns=ours)


def unescaped(cells: Any) -> Any:
    """A column as it was before `predict` kept its cells from being taken for formulas."""
    if cells.dtype.kind != "O" or not any(_ESCAPE.match(str(own)) for own in cells):
        return cells
    return np.array(
        [_ESCAPE.sub("", own) if isinstance(own, str) else own for own in cells], object
    )


def _reviews_in(frame: Frame) -> Reviews:
    def column(name: str, is_valid: Any, meaning: str) -> Any:
        if name not in frame:
            return None
        if not (valid := is_valid(numbers := _numbers(frame[name]))).all():
            at = valid.argmin()
            raise ValueError(
                f"Row {frame.index[at]}, column {name!r}: {spell(frame[name].iloc[at])!r:.40} is "
                f"not {meaning}. Keep the column as `predict` wrote it."
            )
        return numbers

    def truth_values(name: str) -> Mask | None:
        values = column(name, lambda own: np.isin(own, (0, 1)), "true or false")
        return None if values is None else values > 0

    revision = column(REVISION, lambda own: (own >= 1) & (own < 2**31), "a revision")
    prediction = np.asarray(frame["prediction"], object) if "prediction" in frame else None
    confidence = _numbers(frame["confidence"]) if "confidence" in frame else None
    of_classes, is_edited = [name for name in frame if name.startswith("p_")], None
    if of_classes and prediction is not None and confidence is not None:
        chosen = match_labels(prediction, np.array([name[2:] for name in of_classes], object))
        proba = np.column_stack([_numbers(frame[name]) for name in of_classes])
        is_edited = np.abs(proba[np.arange(len(chosen)), chosen] - confidence) > 0.01
        is_edited &= chosen >= 0
    return Reviews(
        chance=column(CHANCE, lambda own: (own > 0) & (own <= 1), "above 0 and at most 1"),
        revision=None if revision is None else revision.astype(np.int64),
        marked=truth_values(REVIEW),
        accepted=truth_values("accepted"),
        prediction=prediction,
        confidence=confidence,
        is_edited=is_edited,
    )


def _numbers(cells: Any) -> Floats:
    """A spreadsheet may have saved them with a decimal comma."""
    if cells.dtype.kind in "biuf":
        return to_numbers(cells)[0]
    words, positions = to_words(cells)
    return to_numbers(np.array([word.replace(",", ".") for word in words], object))[0][positions]
