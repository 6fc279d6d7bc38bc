"""Whole fields: the search against trying every string, and the target on real digits."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from benchmarks.data import mnist
from benchmarks.scans import fields_by_writers
from suresvm import SVC, RejectClassifier
from suresvm.features import GradientDirections
from suresvm.fields import FieldReader, luhn


class Given:
    """Its boxes are their own probabilities."""

    classes_ = np.arange(10)

    def predict_proba(self, boxes):
        return boxes


def boxes_of(text, doubt=1e-6):
    return np.eye(10)[list(map(int, text))] * (1 - 10 * doubt) + doubt


@pytest.fixture(scope="module")
def digit_reader(real_data):
    images, digits = mnist(real_data, "train")
    pipeline = make_pipeline(GradientDirections(), SVC(C=10))
    return RejectClassifier(pipeline, max_error=0.01).fit(images[:2000], digits[:2000])


def test_luhn_knows_the_textbook_number():
    assert [k for k in range(10) if luhn(f"7992739871{k}")] == [3]
    assert not any(map(luhn, ("", "5 9", "x")))


@pytest.mark.parametrize(
    ("options", "is_valid"),
    [
        ({}, lambda text: True),
        ({"check": luhn}, luhn),
        ({"pattern": r"(19|20)\d[0-4]"}, re.compile(r"(19|20)\d[0-4]").fullmatch),
        ({"words": ["0042", "0043", "9999", "12"]}, {"0042", "0043", "9999"}.__contains__),
        ({"pattern": "7.*", "check": luhn}, lambda text: text[0] == "7" and luhn(text)),
    ],
)
def test_reading_equals_trying_every_string(options, is_valid):
    proba = np.random.default_rng(0).dirichlet(np.full(10, 0.2), (60, 4))
    strings = np.array(list(product(range(10), repeat=4)))
    texts = np.array(["".join(map(str, own)) for own in strings])
    valid = np.array([bool(is_valid(text)) for text in texts])
    joint = proba[:, np.arange(4), strings].prod(axis=2)
    decision = FieldReader(Given(), **options).decide(proba)
    best = (joint * valid).max(axis=1)
    is_read = best >= 1e-3 * (joint @ ~valid)
    assert decision.accepted.tolist() == is_read.tolist()
    assert is_read.any()
    expected = np.where(is_read, (joint * valid).argmax(axis=1), joint.argmax(axis=1))
    assert decision.prediction.tolist() == texts[expected].tolist()
    exact = is_read * best / (joint @ np.where(valid, 1, 1e-3))
    assert (decision.confidence <= exact * (1 + 1e-9)).all()
    np.testing.assert_allclose(decision.confidence, exact, rtol=0.05)


def test_a_check_digit_settles_doubt_but_does_not_correct_what_is_clear():
    unsure = boxes_of("79927398713")
    unsure[3] = 0.4 * unsure[3] + 0.6 * boxes_of("7")
    reader = FieldReader(Given(), check=luhn, max_error=0.01)
    decision = reader.decide([unsure, boxes_of("79977398713")])
    assert (decision.prediction[0], decision.accepted.tolist()) == ("79927398713", [True, False])


def test_a_long_pattern_is_followed_against_first_choices():
    boxes = 0.6 * boxes_of("1" * 9) + 0.4 * boxes_of("7" * 9)
    reader = clone(FieldReader(Given(), pattern="(7[17])*7"))
    assert reader.predict([boxes]).tolist() == ["717171717"]


def test_a_field_that_cannot_be_valid_is_rejected_with_its_plain_reading():
    decision = FieldReader(Given(), words=["1234"]).decide([boxes_of("123"), boxes_of("1234")])
    assert decision.to_records()[0] == {
        "prediction": "123",
        "confidence": 0,
        "accepted": False,
        "reason": "no valid reading",
    }
    assert decision.accepted[1]


def test_fit_mends_a_classifier_that_is_too_sure():
    random = np.random.default_rng(0)
    proba = random.dirichlet(np.full(10, 0.01), (3000, 3))
    truth = (proba.cumsum(axis=2) < random.random((3000, 3, 1))).sum(axis=2)
    texts, sharpened = ["".join(map(str, own)) for own in truth], proba**2
    sharpened /= sharpened.sum(axis=2, keepdims=True)
    reader = FieldReader(Given(), max_error=0.05).fit(sharpened[:1500], texts[:1500])
    decision = reader.decide(sharpened[1500:])
    is_right = decision.prediction == np.array(texts[1500:])
    assert decision.confidence.mean() == pytest.approx(is_right.mean(), abs=0.025)
    assert 0.025 < 1 - is_right[decision.accepted].mean() <= 0.05
    assert decision.confidence[decision.accepted].min() >= reader.threshold_
    assert reader.estimate_.accepted_share == pytest.approx(decision.accepted.mean(), abs=0.04)


def test_the_target_is_about_fields(digit_reader, real_data):
    images, digits = mnist(real_data, "t10k")
    writers = pd.read_csv(real_data / "nist" / "t10k-origin.csv")["writer"].to_numpy()
    places = fields_by_writers(writers, np.random.default_rng(0), 5)
    texts = np.array(["".join(map(str, own)) for own in digits[places]])
    is_test = writers[places[:, 0]] % 2 == 0
    tested, truth = images[places[is_test]], texts[is_test]
    reader = FieldReader(digit_reader, max_error=0.01)
    assert np.mean(reader.predict(tested) != truth) > 0.03
    for decision in (
        reader.decide(tested),
        reader.fit(images[places[~is_test]], texts[~is_test]).decide(tested),
    ):
        assert np.mean((decision.prediction != truth)[decision.accepted]) <= 0.01
        assert decision.accepted.mean() > 0.5


def test_a_blank_box_rejects_its_field(digit_reader, real_data):
    first, second = mnist(real_data, "t10k")[0][:2]
    decision = FieldReader(digit_reader).decide([[first, second], [first, np.zeros((40, 30))]])
    assert decision.prediction[0] == "72"
    assert decision.reason.tolist() == ["", "box 2: blank image"]


@pytest.mark.parametrize(
    ("options", "fields", "texts", "complaint"),
    [
        ({}, [], [], "list of fields"),
        ({}, [[]], [""], "at least one box"),
        ({}, [boxes_of("07")], [7], "leading zeros"),
        ({}, [boxes_of("07")], [], "string for each"),
        ({"words": "07"}, [boxes_of("07")], ["07"], "list of strings"),
        ({"words": iter(["07"])}, [boxes_of("07")], ["07"], "list of strings"),
        ({"words": [7]}, [boxes_of("07")], ["07"], "list of strings"),
        ({"pattern": "("}, [boxes_of("07")], ["07"], "regular expression"),
        ({"max_error": 5}, [boxes_of("07")], ["07"], "max_error"),
    ],
)
def test_bad_input_is_named(options, fields, texts, complaint):
    with pytest.raises(ValueError, match=complaint):
        FieldReader(Given(), **options).fit(fields, texts)
