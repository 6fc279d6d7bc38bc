"""Whether a first stage is kept, at the real prices of work."""

import numpy as np
import pytest
from reference import blobs, log_loss

from benchmarks.data import load_task
from suresvm import SVC, CascadeClassifier


def test_on_letter_most_rows_leave_early_and_little_is_lost(real_data):
    task = load_task(real_data, "letter")
    cascade = CascadeClassifier(SVC(**task.arguments)).fit(task.X, task.y)
    proba, exact = (own.predict_proba(task.X_test) for own in (cascade, cascade.estimator_))
    assert cascade.early_share_ > 0.7
    assert (proba.argmax(axis=1) != exact.argmax(axis=1)).mean() <= 0.002
    assert log_loss(proba, task.y_test) <= 1.1 * log_loss(exact, task.y_test)


def chequers(n):
    """Too fine for a few units, although the full model is sure of most rows."""
    random = np.random.default_rng(0)
    squares = random.integers(0, 14, (n, 2))
    X = squares + random.uniform(0, 0.6, (n, 2))
    return np.pad(X, ((0, 0), (0, 30))), squares.sum(axis=1) % 2


def noise(n):
    return np.random.default_rng(0).normal(size=(n, 30)), np.arange(n) % 2


@pytest.mark.parametrize(
    ("svc", "data", "reason"),
    [
        (SVC(), blobs(100), "too few rows"),
        (SVC(), blobs(900, 12, 200, spread=2), "0.1% of the labels differ takes 999 distinct rows"),
        (SVC(), blobs(3000, spread=0.2), "about as cheap"),
        (SVC(), noise(1500), "100% of the rows are not easy"),
        (SVC(C=100, gamma=30), chequers(6000), "could answer only"),
        (SVC(kernel="precomputed"), (np.eye(60) + 1, np.arange(60) % 2), "needs features"),
        (
            SVC(kernel=lambda a, b: np.equal.outer(a, b)),
            (list("abcd") * 5, [0, 1] * 10),
            "needs features",
        ),
    ],
)
def test_where_it_would_not_pay_it_says_so_and_is_the_full_model(svc, data, reason):
    with pytest.warns(UserWarning, match=f"would not pay, since .*{reason}"):
        cascade = CascadeClassifier(svc).fit(*data)
    assert reason in cascade.reason_
    assert (cascade.early_share_, cascade.disagreement_, cascade.speedup_) == (0, 0, 1)
    assert (cascade.predict_proba(data[0]) == svc.fit(*data).predict_proba(data[0])).all()
    assert (cascade.held_out_proba_ == svc.held_out_proba_).all()


def test_train_says_when_it_makes_no_cascade(cli, iris):
    told = cli("train iris.csv -o model.svm --cascade --C 1 --gamma 1")
    assert "would not pay" in told.err
    assert "none, since there are too few rows" in told.out
    refusal = cli("train iris.csv -o model.svm --max-disagreement 0.01", check=False)
    assert refusal.fails_with("needs --cascade")
