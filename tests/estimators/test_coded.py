import numpy as np
import pytest
from reference import blobs
from sklearn import svm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from suresvm import SVC, CodedClassifier


def test_scikit_learns_checks_pass():
    check_estimator(
        CodedClassifier(LogisticRegression(tol=1e-12, max_iter=999), cv=2), on_skip=None
    )


@pytest.mark.parametrize(
    "method",
    [{}, {"decoder": "blend"}, {"code": "sparse", "decoder": "likelihood"}, {"cv": "train"}],
)
def test_around_libsvm_it_equals_our_svc(method):
    X, y = blobs(120, 4, spread=1.5)
    method = {"cv": 3, **method}
    coded = CodedClassifier(svm.SVC(gamma=0.2, tol=1e-7), **method).fit(X, y)
    ours = SVC(gamma=0.2, tol=1e-7, **method).fit(X, y)
    np.testing.assert_allclose(coded.margins(X), ours.margins(X), atol=1e-4)
    np.testing.assert_allclose(coded.predict_proba(X), ours.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(coded.held_out_proba_, ours.held_out_proba_, atol=1e-4)
    switched = [model.with_decoder("hinge").predict_proba(X) for model in (coded, ours)]
    np.testing.assert_allclose(*switched, atol=1e-4)


def test_a_classifier_without_margins_and_a_class_of_one_row():
    X, y = blobs(90, spread=0.5)
    y[0] = 3
    coded = CodedClassifier(DecisionTreeClassifier(random_state=0), "ova").fit(X, y)
    assert len(coded.estimators_) == 4
    assert coded.score(X, y) > 0.95


def test_a_pipeline_that_takes_text():
    texts = [f"{word} number{k}" for k in range(10) for word in ("red", "green", "blue")]
    labels = [text.split()[0] for text in texts]
    coded = CodedClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, labels)
    assert list(coded.predict(["so blue", "red again"])) == ["blue", "red"]
