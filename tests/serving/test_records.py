"""Dicts as rows, against the frame of the same dicts; and decisions as JSON."""

import json
import logging
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from suresvm import SVC, RejectClassifier, load, save
from suresvm.features import TablePreparer
from suresvm.rejection.rule import Decision
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.columns.numbers import NumberColumn

RELEASED = Path(__file__).parents[1] / "release" / "models"
K = np.arange(240)
LABELS = np.array(["early", "late", "lost"])[K % 3]
ORDERS = pd.DataFrame(
    {
        "amount": np.random.default_rng(0).normal(K % 3),
        "price1": np.where((K % 3 == 0) & (K % 4 > 0), np.nan, K % 7),
        "express": K % 5 == 0,
        "country": np.array(["DE", "FR", "US", "07"])[K % 4],
        "shop": [f"s{k % 6 if k % 5 else k}" for k in K],
        "placed": pd.date_range("2024-01-01", periods=len(K), freq="29h").astype(str),
    }
)
NUMBERS = ORDERS[["amount", "express"]].astype(float)
RECORD = ORDERS.to_dict("records")[1]

gaps = st.sampled_from([None, np.nan, "", "NA", " null "])
numbers = st.one_of(st.integers(-(10**6), 10**6), st.floats(-1e6, 1e6))
number_cells = st.one_of(numbers, numbers.map(str), numbers.map(np.float64), st.booleans(), gaps)
CELLS = {
    "amount": number_cells,
    "price1": number_cells,
    "express": st.sampled_from([True, False, "true", "False", 0, 1.0]) | gaps,
    "country": st.sampled_from(["DE", " fr", np.str_("US"), "07", 7, 7.0, "Mars", True]) | gaps,
    "shop": st.sampled_from(["s1", "S2", "s5", "s10", "new"]) | gaps,
    "placed": st.sampled_from(["2024-03-31", "31 Mar 2024 10:00", date(2024, 5, 1), "soon", None]),
}
EXTRAS = {"tags": st.lists(st.integers(), max_size=2), "user": st.text(max_size=3)}


def shuffled(record):
    return st.permutations(list(record.items())).map(dict)


whole_records = st.fixed_dictionaries(CELLS, optional=EXTRAS).flatmap(shuffled)
partial_records = st.fixed_dictionaries({}, optional=CELLS).filter(bool).flatmap(shuffled)


def without(record, key):
    return {own: value for own, value in record.items() if own != key}


def through_a_file(estimator, folder):
    save(estimator, folder / "model.svm")
    return load(folder / "model.svm")


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    pipeline = make_pipeline(TablePreparer(enrich=True), SVC())
    fitted = RejectClassifier(pipeline, 0.7).fit(ORDERS, LABELS)
    roles = " ".join(column.role for column in fitted.estimator_[0].table_encoding_.columns)
    assert all(role in roles for role in ("whether missing", "rare ones merged", "dates"))
    return through_a_file(fitted, tmp_path_factory.mktemp("gate"))


@given(whole_records, st.lists(partial_records, max_size=3), st.sampled_from([1, 1, 60]))
def test_records_give_what_their_frame_gives(gate, whole, partial, n_copies):
    records = [*partial, whole] * n_copies
    frame, preparer = pd.DataFrame(records), gate.estimator_[0]
    assert_array_equal(preparer.transform(records), preparer.transform(frame))
    assert gate.decide(records).to_records() == gate.decide(frame).to_records()
    assert_array_equal(gate.predict_proba(whole), gate.predict_proba(pd.DataFrame([whole])))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "accept"])
def test_every_form_of_dicts(gate, method):
    answer, frame = getattr(gate, method), ORDERS[:5]
    records = frame.to_dict("records")
    for table in (
        records,
        tuple(records),
        np.array(records),
        [{f" {key.upper()}": value for key, value in record.items()} for record in records],
        [{key: np.array(value) for key, value in record.items()} for record in records],
        frame.to_dict("list"),
        frame.to_dict("series"),
    ):
        assert_array_equal(answer(table), answer(frame))


def test_a_released_pool_on_text_takes_records():
    pool = load(RELEASED / "format-2" / "auto-raw-table.svm")
    record = {"a": None, "b": 3, "c": "1.4", "d": 0.2, "site": "east", "shop": "s1"}
    record |= {"when": "14/01/2021 10:00", "note": "a red flower"}
    assert pool.decide(record).to_records() == pool.decide(pd.DataFrame([record])).to_records()


def test_plain_values_are_encoded_without_arrays(gate, calls_of):
    kinds = (NumberColumn, CategoryColumn)
    by_arrays = [calls_of(kind, "encode") for kind in kinds]
    by_values = [calls_of(kind, "encode_values") for kind in kinds]
    gate.decide(RECORD | {"amount": "2.5", "price1": None, "country": "Mars"})
    assert (sum(map(len, by_arrays)), sum(map(len, by_values))) == (0, 5)


def test_a_record_draws_the_notices_of_its_frame(gate, caplog):
    record = RECORD | {"amount": None, "country": "Mars"}
    with caplog.at_level(logging.INFO, "suresvm"):
        gate.predict(record)
        gate.predict(pd.DataFrame([record]))
    assert len(caplog.messages) == 4
    assert caplog.messages[:2] == caplog.messages[2:]


def test_a_duration_is_seconds(gate):
    in_seconds = gate.predict_proba(RECORD | {"amount": 2})
    assert_array_equal(gate.predict_proba(RECORD | {"amount": timedelta(seconds=2)}), in_seconds)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "lack 6 of the model's columns"),
        ({"colour": "red"}, "lack 6 .* They have 'colour', which it does not know"),
        (without(RECORD, "amount"), "lack 1 .* 'amount'. Give a value that is missing as None"),
        (without(RECORD, "amount") | {"amuont": 1}, "'amount'. They have 'amuont'"),
        ([RECORD, {"colour": "red"}], "Row 1 has none of the model's columns"),
        ([RECORD, without(RECORD, "shop") | {"sohp": "s1"}], "Row 1 lacks 'shop' but has 'sohp'"),
        ([RECORD, without(RECORD, "shop") | {"Shop": "s1"}], "Row 1 lacks 'shop' but has 'Shop'"),
        ([RECORD, [1, 2]], "Row 1 is not a dict"),
        ([RECORD, RECORD | {"amount": "a lot"}], "Row 1, column 'amount': 'a lot' is not a number"),
        ([*[RECORD] * 60, RECORD | {"amount": "?!"}], "Row 60, column 'amount'"),
        (RECORD | {"amount": np.inf}, "Row 0, column 'amount': the value is infinite"),
        (RECORD | {"amount": 10**400}, "Row 0, column 'amount': the value is infinite"),
        ([*[RECORD] * 60, RECORD | {"amount": -(10**400)}], "Row 60, .*the value is infinite"),
        (ORDERS[:1].to_dict("list") | {"amount": [10**400]}, "Row 0, .*the value is infinite"),
        (RECORD | {"country": ["DE"]}, "'country' holds lists or records, as in row 0"),
        (RECORD | {"amount": {"net": 1}}, "'amount' holds lists or records, as in row 0"),
        (ORDERS.to_dict("list") | {"amount": [1]}, "'price1' has 240 values, and 'amount' has 1"),
        ([], "Expected a table.*got no rows"),
        ('{"amount": 1}', "Expected a table.*got a str"),
    ],
)
def test_slips_are_errors(gate, table, message):
    with pytest.raises(ValueError, match=message):
        gate.decide(table)


@pytest.mark.parametrize(
    "records",
    [
        [RECORD, without(RECORD, "price1") | {"price2": 1}],
        [RECORD | {"amounts": 1}, without(RECORD, "amount") | {"amounts": 1}],
    ],
    ids=["numbered", "side by side"],
)
def test_a_similar_key_need_not_be_a_slip(gate, records):
    assert_array_equal(gate.predict_proba(records), gate.predict_proba(pd.DataFrame(records)))


def test_records_serve_for_fitting(gate):
    pipeline = make_pipeline(TablePreparer(enrich=True), SVC())
    other = RejectClassifier(pipeline, 0.7).fit(ORDERS.to_dict("records"), LABELS)
    assert_array_equal(other.predict_proba(RECORD), gate.predict_proba(RECORD))


@pytest.mark.parametrize(
    "estimator",
    [SVC(), RejectClassifier(SVC(), 0.7), RejectClassifier(make_pipeline(StandardScaler(), SVC()))],
    ids=["svc", "gate", "scaler"],
)
def test_named_columns_without_a_preparer(estimator, tmp_path):
    model = through_a_file(estimator.fit(NUMBERS, LABELS), tmp_path)
    record = {"user": "me", "express": True, "amount": "0.5"}
    expected = model.predict_proba(pd.DataFrame({"amount": [0.5], "express": [1.0]}))
    for table in (record, [record], {key: [value] for key, value in record.items()}):
        assert_array_equal(model.predict_proba(table), expected)
    for table, message in [
        (without(record, "amount"), "amount"),
        (record | {"amount": None}, "NaN"),
        ({"user": "me"}, "model's columns: 'amount', 'express'"),
        ([record, {"user": "me"}], "Row 1 has none"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(table)


@pytest.mark.parametrize("estimator", [SVC(), make_pipeline(TablePreparer(), SVC())])
def test_the_order_of_keys_never_stands_in_for_names(estimator):
    model = estimator.fit(NUMBERS.to_numpy(), LABELS)
    assert_array_equal(model.predict_proba({"x2": 1, "x1": 3}), model.predict_proba([[3, 1]]))
    with pytest.raises(ValueError, match=r"trained without column names.* 'x1', 'x2'"):
        model.predict({"amount": 3, "express": 1})


def test_others_transformers_get_what_they_take():
    def probabilities(first, training, new):
        gate = RejectClassifier(make_pipeline(first, SVC()), 0.7).fit(training, LABELS)
        return gate.predict_proba(new)

    records, columns = NUMBERS.to_dict("records"), NUMBERS.to_dict("list")
    expected = probabilities("passthrough", NUMBERS, NUMBERS)
    for first, training, new in [
        (DictVectorizer(sparse=False), records, records),
        (FunctionTransformer(pd.DataFrame), NUMBERS, columns),
        (make_column_transformer(("passthrough", list(NUMBERS))), NUMBERS.assign(id=K), records),
    ]:
        assert probabilities(first, training, new) == pytest.approx(expected)


def test_an_unfitted_gate_says_so():
    for call in (lambda gate: gate.decide(RECORD), RejectClassifier.for_serving):
        with pytest.raises(NotFittedError):
            call(RejectClassifier(SVC()))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.array([7, 2**63], np.uint64), [7, 2**63]),
        (np.array([True, False]), [True, False]),
        (np.array([1, 2], np.float32), [1.0, 2.0]),
        (np.array(["007", "Zürich"]), ["007", "Zürich"]),
        (np.array([b"a", b"\xff"]), ["a", "\\xff"]),
        (np.array(["2024-03-31", "NaT"], "M8[ns]"), ["2024-03-31T00:00:00.000000000", None]),
        (np.array([Decimal("1.50"), date(2024, 3, 31)]), ["1.50", "2024-03-31"]),
        (np.array([np.int8(3), pd.NA], object), [3, None]),
        (np.array([np.inf, np.nan]), ["inf", None]),
    ],
)
def test_a_decision_is_json_for_any_labels(labels, expected):
    reasons = np.array(["", "novel"], object)
    decision = Decision(labels, np.array([0.75, np.nan], np.float32), reasons == "", reasons)
    assert json.dumps(decision.to_records(), allow_nan=False) == json.dumps(
        [
            {"prediction": expected[0], "confidence": 0.75, "accepted": True, "reason": ""},
            {"prediction": expected[1], "confidence": None, "accepted": False, "reason": "novel"},
        ]
    )
