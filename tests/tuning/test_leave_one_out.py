import numpy as np
import pytest
from reference import blobs
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from suresvm import SVC, TunedSVC
from suresvm import model_selection as ms


def brute_force(svc, X, y):
    rows = np.arange(len(y))
    fitted = (
        clone(svc).set_params(probability=False).fit(X[rows != k], y[rows != k]) for k in rows
    )
    return np.vstack([one.margins(X[[k]]) for k, one in enumerate(fitted)])


@pytest.mark.parametrize("code", ["ova", "ovo", "dense", "sparse"])
@pytest.mark.parametrize(("C", "gamma"), [(0.05, 0.1), (1, 1), (30, 0.1)])
def test_theorem_3_1_holds_sample_by_sample(code, C, gamma):
    X, y = blobs(36, 6 if code == "dense" else 4, spread=1.5)
    svc = SVC(C=C, gamma=gamma, code=code, bias="kernel", tol=1e-8).fit(X, y)
    truth, worst = brute_force(svc, X, y), ms.leave_one_out_margins(svc, X, y, "bound")
    np.testing.assert_allclose(ms.leave_one_out_margins(svc, X, y), truth, atol=1e-5)
    for loss in ("linear", "hinge"):
        slack = ms.multiclass_margin(svc, truth, y, loss) - ms.multiclass_margin(
            svc, worst, y, loss
        )
        assert slack.min() > -1e-5
    assert ms.leave_one_out_error(svc, X, y) <= ms.leave_one_out_bound(svc, X, y)
    signs = svc.code_[y]
    own_errors = (signs * truth < 0).sum(axis=0) / np.count_nonzero(signs, axis=0)
    assert (own_errors <= ms.binary_bounds(svc, X, y)).all()


def test_the_bound_is_the_papers_equation_8():
    X, y = blobs(60, 4, spread=1.5)
    svc = SVC(C=0.3, gamma=0.3, code="ova", bias="kernel").fit(X, y)
    alpha = np.zeros((60, 4))
    alpha[svc.support_] = np.abs(svc.dual_coef_.T)
    M, counted = svc.code_.astype(float), 0
    for f, label, a in zip(svc.margins(X), y, alpha, strict=True):
        others = [t for t in range(4) if t != label]
        r = max(others, key=lambda t: M[t] @ f)
        U = [(M[t] - M[r]) @ f + np.sum(M[label] * (M[label] - M[t]) * a * 2) for t in others]
        counted += max(U) - (M[label] - M[r]) @ f >= 0
    assert 0 < counted < 60
    assert ms.leave_one_out_bound(svc, X, y) == counted / 60
    for scope, expected in [
        ("global", counted / 60),
        ("local", ms.binary_bounds(svc, X, y).mean()),
    ]:
        tuned = TunedSVC(clone(svc).set_params(decoder="linear"), 0.3, 0.3, "bound", scope).fit(
            X, y
        )
        assert tuned.best_score_ == pytest.approx(1 - expected)


def test_with_a_free_bias_it_is_called_an_estimate():
    X, y = blobs()
    with pytest.warns(UserWarning, match="estimate"):
        ms.leave_one_out_bound(SVC().fit(X, y), X, y)


def test_the_oracle_and_learning_curves():
    assert ms.oracle_error([0, 1, 2, 0], [0, 0, 0, 1], [1, 1, 1, 1]) == 0.5
    models = {"svm": SVC(), "constant": DummyClassifier(strategy="constant", constant=0)}
    data = (*blobs(300, spread=1.5), *blobs(900, spread=1.5, seed=1))
    errors = ms.learning_curves(models, *data, fractions=[0.03, 1], repeats=3).errors
    np.testing.assert_allclose(errors["constant"], 2 / 3)
    assert errors["svm"][0].mean() > errors["svm"][1].mean()
    assert (errors["oracle"] < errors["svm"])[1].all()
