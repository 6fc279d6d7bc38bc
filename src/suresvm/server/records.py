"""Answer a request's records. Each is judged by itself, so that a bad one spoils no other."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.io.output import as_json_records
from suresvm.io.reviewed import BAD_RECORD
from suresvm.model.predictor import Model
from suresvm.monitoring.spot_checks import check_rate, review_columns
from suresvm.rejection.rule import Answers
from suresvm.reviewing.shapley import obstacle, why_column
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_integer
from suresvm.runtime.arrays import Array
from suresvm.tables.cells import fold
from suresvm.tables.encoding import TableEncoding

IMAGE = "image"
"""The key of a record's grey levels, for a model of images."""

Record = dict[str, Any]

_RANDOM = np.random.default_rng()  # a hash would never draw a record that it has once passed over
_OF_THE_ONE_ROW = re.compile(r"^Row 0,? ")


@dataclass(frozen=True)
class Options:
    spot_check: float | None = None
    why: int = 0

    def __post_init__(self) -> None:
        check_integer("why", self.why, 0)
        if self.spot_check is not None:
            check_rate(self.spot_check)

    def checked(self, model: Model) -> Model:
        if self.why and (cause := obstacle(model)):
            raise ValueError(cause)
        return model


def answer(model: Model, records: list[Any], options: Options) -> list[Record]:
    """With the keys of `predict --jsonl`. A bad record has no prediction, and is rejected."""
    found: dict[int, Record] = {}
    rows: dict[int, Any] = {}
    for k, record in enumerate(records):
        try:
            rows[k] = _row_of(model, record)
        except ValueError as error:
            found[k] = _refusal(model, record, error, options)

    def answer_or_halve(places: list[int]) -> None:
        given = [records[k] for k in places]
        try:
            answers = _answered(model, given, [rows[k] for k in places], options)
        except (ValueError, TypeError) as error:
            if len(places) > 1:
                answer_or_halve(places[: len(places) // 2])
                answer_or_halve(places[len(places) // 2 :])
                return
            answers = [_refusal(model, given[0], error, options)]
        found.update(zip(places, answers, strict=True))

    with progress.silenced():
        if rows:
            answer_or_halve(list(rows))
    return [found[k] for k in range(len(records))]


def _row_of(model: Model, record: Any) -> Any:
    """Under the model's own spelling of its keys, so that any records can be answered together."""
    if not isinstance(record, dict):
        raise ValueError("A record must be a JSON object, with the columns as its keys.")
    if not isinstance(encoding := model.first_step, TableEncoding):
        image = np.array(record.get(IMAGE), object)
        if image.ndim != 2 or not all(isinstance(own, int | float) for own in image.flat):
            raise ValueError(f"A record needs the key {IMAGE!r}: rows of grey levels.")
        return image
    keys = encoding.keys_among(list(record)).keys
    row = {column.name: record[key] for column, key in zip(encoding.columns, keys, strict=True)}
    for name, value in row.items():
        if isinstance(value, list | dict):
            raise ValueError(f"Column {name!r} holds a list or an object, and must hold one value.")
    if model.entities is not None and (name := model.entities.column) not in row:
        row[name] = _value_of(record, name)
    return row


def _value_of(record: Any, name: str) -> Any:
    if not isinstance(record, dict):
        return None
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if fold(key) == fold(name)), None)


def _answered(model: Model, given: list[Any], rows: list[Any], options: Options) -> list[Record]:
    table: Any = rows
    if not isinstance(model.first_step, TableEncoding):
        table = np.fromiter((image.astype(np.float64) for image in rows), object)
    answers = model.decide(table)
    why = {"why": why_column(model, table, options.why)} if options.why else {}
    return _records(model, given, answers, why, options.spot_check)


def _refusal(model: Model, record: Any, error: Exception, options: Options) -> Record:
    reason = BAD_RECORD + _OF_THE_ONE_ROW.sub("", str(error))
    proba = np.full((1, len(model.classes)), np.nan) if model.is_calibrated else None
    answers = Answers(proba, np.zeros(1, np.int64), np.array([reason], object))
    why = {"why": np.array([""], object)} if options.why else {}
    (refusal,) = _records(model, [record], answers, why, options.spot_check)
    return refusal | {"prediction": None}


def _records(
    model: Model, given: list[Any], answers: Answers, more: dict[str, Array], rate: float | None
) -> list[Record]:
    identifiers = {
        name: np.fromiter((_value_of(record, name) for record in given), object)
        for name in getattr(model.first_step, "identifiers", ())
    }
    if rate is not None:
        draws = _RANDOM.random(len(given))
        more = review_columns(answers.reason == "", draws, rate, model.history.revision) | more
    return as_json_records(identifiers, model.classes, answers, more)


def example_answer(model: Model, options: Options) -> Record:
    """For its keys."""
    return _refusal(model, None, ValueError(), options)
