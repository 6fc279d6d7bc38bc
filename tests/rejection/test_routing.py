"""scikit-learn's metadata routing through a RejectClassifier."""

import numpy as np
import pytest
from reference import blobs
from sklearn import clone, config_context
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, RejectClassifier

X, y = blobs(150, 3, spread=1.5)
WEIGHTS = 1.0 + 9 * (y == 0)


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def steps(of_scaler, of_svc):
    scaler = StandardScaler().set_fit_request(sample_weight=of_scaler)
    return make_pipeline(scaler, SVC().set_fit_request(sample_weight=of_svc))


@pytest.mark.parametrize("wishes", [(True, True), (False, True), (True, False), ("w", True)])
def test_each_step_gets_what_it_requests(wishes):
    given = {"sample_weight": WEIGHTS} | ({"w": WEIGHTS[::-1]} if "w" in wishes else {})
    expected = steps(*wishes).fit(X, y, **given).predict_proba(X)
    gate = RejectClassifier(steps(*wishes), threshold=0.9)
    for outer in (clone(gate), make_pipeline(gate)):
        np.testing.assert_allclose(outer.fit(X, y, **given).predict_proba(X), expected, atol=1e-9)


def test_a_step_that_has_not_said_is_an_error():
    with pytest.raises(UnsetMetadataPassedError):
        RejectClassifier(steps(None, True)).fit(X, y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("wrapped", [SVC, lambda: steps(True, True)])
def test_metadata_that_nothing_requests_is_an_error(wrapped):
    with pytest.raises(TypeError, match="colour"):
        RejectClassifier(wrapped()).fit(X, y, colour=y)


def test_with_no_request_inside_weights_go_to_the_last_step():
    gate = RejectClassifier(SVC()).set_fit_request(sample_weight=True)
    found = make_pipeline(gate).fit(X, y, sample_weight=WEIGHTS).predict_proba(X)
    np.testing.assert_allclose(found, SVC().fit(X, y, WEIGHTS).predict_proba(X), atol=1e-9)


def test_a_request_for_scoring_alone_changes_nothing():
    inner = LogisticRegression().set_score_request(sample_weight=True)
    found = RejectClassifier(inner).fit(X, y, sample_weight=WEIGHTS).estimator_.coef_
    np.testing.assert_allclose(found, LogisticRegression().fit(X, y, WEIGHTS).coef_)


def test_a_splitter_gets_the_groups_that_it_needs():
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    groups = np.arange(len(y)) % 10
    found = RejectClassifier(search, max_reject=0.1).fit(X, y, groups=groups).estimator_
    assert found.best_score_ == search.fit(X, y, groups=groups).best_score_


def test_folds_get_their_own_rows_of_the_metadata():
    asking = LogisticRegression().set_fit_request(sample_weight=True)
    routed, plain = (
        RejectClassifier(inner, max_reject=0.2).fit(X, y, sample_weight=WEIGHTS)
        for inner in (asking, LogisticRegression())
    )
    assert routed.threshold_ == pytest.approx(plain.threshold_)
