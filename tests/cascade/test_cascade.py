import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from reference import blobs, log_loss
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.utils.estimator_checks import check_estimator

from suresvm import (
    SVC,
    AutoSVC,
    CascadeClassifier,
    RejectClassifier,
    TunedSVC,
    libsvm,
    load,
    save,
)
from suresvm.estimators import cascade as cascade_module
from suresvm.model.machines import KernelBlock

pytestmark = [
    pytest.mark.usefixtures("costly_models"),
    pytest.mark.filterwarnings("error:A cascade would not pay"),
]


def rows(n, seed=0):
    """Five classes in six features, with an error of 4%; and many more that hardly vary."""
    X, y = blobs(n, classes=5, features=6, spread=0.95, seed=seed)
    return np.hstack([X, np.random.default_rng(seed).normal(0, 0.05, (n, 54))]), y


def full():
    return SVC(gamma=0.3)


@pytest.fixture(scope="module")
def fitted():
    return CascadeClassifier(full(), max_disagreement=0.002).fit(*rows(4000))


@pytest.fixture(scope="module")
def new():
    return rows(20_000, seed=100)


def is_early(cascade, X):
    return np.isfinite(cascade.first_stage_.log_proba(X)[:, 0])


def test_only_the_rows_that_are_passed_on_meet_the_full_model(fitted, new, calls_of):
    X, early = new[0], is_early(fitted, new[0])
    exact = full().fit(*rows(4000)).predict_proba(X[~early])
    calls = calls_of(KernelBlock, "add_margins")
    proba = fitted.predict_proba(X)
    assert sum(len(call.arguments[1]) for call in calls) == (~early).sum()
    assert proba[~early] == pytest.approx(exact, abs=1e-5)
    assert early.mean() > 0.7
    assert early.mean() == pytest.approx(fitted.early_share_, abs=0.03)
    assert (fitted.predict(X) == proba.argmax(axis=1)).all()
    one_by_one = np.vstack([fitted.predict_proba(row[None]) for row in X[:50]])
    assert one_by_one == pytest.approx(proba[:50], abs=1e-4)


@pytest.mark.parametrize("most", [0.001, 0.005])
def test_labels_of_new_rows_differ_no_more_often_than_allowed(new, most):
    shares = []
    for seed in range(4):
        cascade = CascadeClassifier(full(), most).fit(*rows(3000, seed))
        shares.append((cascade.predict(new[0]) != cascade.estimator_.predict(new[0])).mean())
        held_out = cascade.held_out_proba_, cascade.estimator_.held_out_proba_
        differs = held_out[0].argmax(axis=1) != held_out[1].argmax(axis=1)
        assert cascade.disagreement_ == pytest.approx(differs.mean())
        assert cascade.disagreement_ <= most
    assert 0 < np.mean(shares) <= most


def test_early_answers_are_calibrated_and_held_out_ones_honest(fitted, new):
    (X, y), early = new, is_early(fitted, new[0])
    proba = fitted.predict_proba(X)
    expected, made = (1 - proba.max(axis=1))[early].sum(), (proba.argmax(1) != y)[early].sum()
    assert 0.7 < made / expected < 1.3
    assert log_loss(proba, y) < 1.1 * log_loss(fitted.estimator_.predict_proba(X), y)
    claimed = log_loss(fitted.held_out_proba_, rows(4000)[1])
    assert log_loss(proba, y) == pytest.approx(claimed, rel=0.15)


@pytest.mark.parametrize("distance", [8, 1e3, 1e30, 1e300])
def test_a_far_row_is_passed_on_whichever_way_it_lies(fitted, new, distance):
    easy = new[0][is_early(fitted, new[0])][:200]
    axes, random = fitted.first_stage_.units.projection.axes, np.random.default_rng(0)
    unseen = random.normal(size=easy.shape)
    unseen -= unseen @ axes @ axes.T  # which the projection drops
    unseen /= np.linalg.norm(unseen, axis=1, keepdims=True)
    for shift in (distance * unseen, 2 * distance * np.eye(60)[0]):
        assert not is_early(fitted, easy + shift).any()


def test_a_rule_rests_on_the_cascades_own_held_out_answers(new):
    X, y = rows(4000)
    gate = RejectClassifier(CascadeClassifier(full(), 0.005), max_reject=0.4).fit(X, y)
    assert gate.estimator_.early_share_ > 0.7  # so the threshold lies among the early answers
    confidence = gate.estimator_.held_out_proba_.max(axis=1)
    assert (confidence < gate.threshold_ - 1e-12).mean() == pytest.approx(0.4, abs=0.001)
    decision = gate.decide(new[0])
    assert decision.accepted.mean() == pytest.approx(0.6, abs=0.05)
    assert decision.confidence == pytest.approx(gate.estimator_.predict_proba(new[0]).max(axis=1))


@pytest.mark.parametrize("option", ["costs", "priors"])
def test_a_rule_says_that_costs_and_priors_void_the_bound(fitted, new, option):
    n_classes = len(fitted.classes_)
    given = {"costs": 1 - np.eye(n_classes), "priors": np.full(n_classes, 1 / n_classes)}
    with pytest.warns(UserWarning, match="max_disagreement does not hold"):
        RejectClassifier(FrozenEstimator(fitted), **{option: given[option]}).fit(*new)


def test_a_guarantee_holds_on_new_rows(new):
    gate = RejectClassifier(CascadeClassifier(full(), 0.005), max_error=0.02, guarantee=0.95)
    errors = []
    for seed in (0, 2, 5):  # on these rows, about every other draw can be certified
        decision = gate.fit(*rows(5000, seed)).decide(new[0])
        assert decision.accepted.any() == gate.certificate_.certified
        if gate.certificate_.certified:
            errors.append((decision.prediction != new[1])[decision.accepted].mean())
    assert len(errors) >= 2
    assert max(errors) < 0.02


@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_same_rows_are_novel_as_for_the_full_model(fitted, new, is_frozen):
    X, y = rows(1000, seed=1) if is_frozen else rows(4000)
    found = []
    for estimator in (fitted, fitted.estimator_):
        gate = RejectClassifier(FrozenEstimator(estimator) if is_frozen else estimator, novelty=0.1)
        found.append(gate.fit(X, y).decide(new[0]).reason == "novel")
    assert (found[0] != found[1]).sum() <= 1  # rounding at the threshold
    assert (found[0] & is_early(fitted, new[0])).sum() > 500


@pytest.mark.parametrize(
    "estimator",
    [
        CascadeClassifier(AutoSVC(), 0.005),
        CascadeClassifier(TunedSVC(C=[1, 4], gamma=[0.3]), 0.005),
        CascadeClassifier(SVC(kernel="laplacian", code="ova"), 0.005),
        make_pipeline(StandardScaler(), CascadeClassifier(SVC(), 0.005)),
        CascadeClassifier(make_pipeline(StandardScaler(), SVC()), 0.005),
        RejectClassifier(
            CascadeClassifier(make_pipeline(StandardScaler(), SVC()), 0.005), novelty=0.1
        ),
    ],
    ids=lambda estimator: " ".join(repr(estimator).split()),
)
def test_it_wraps_and_is_wrapped_and_saves(estimator, digits, tmp_path):
    X, y, T, truth = digits
    X, T = (pd.DataFrame(part).add_prefix("pixel") for part in (X, T))
    proba = estimator.fit(X, y).predict_proba(T)
    assert (proba.argmax(axis=1) == truth).mean() > 0.92
    save(estimator, tmp_path / "model.svm")
    for copy in (load(tmp_path / "model.svm"), pickle.loads(pickle.dumps(estimator))):
        assert (copy.predict_proba(T) == proba).all()
        assert list(copy.feature_names_in_) == list(X)
    with pytest.raises(ValueError, match="feature names"):
        estimator.predict(T.iloc[:, ::-1])


def test_sparse_rows_give_what_dense_ones_do(digits):
    X, y, T, _ = digits
    dense, thin = (
        CascadeClassifier(SVC(), 0.005).fit(form(X), y) for form in (np.asarray, sparse.csr_array)
    )
    assert thin.early_share_ == pytest.approx(dense.early_share_, abs=0.1)
    assert thin.predict_proba(sparse.csr_array(T)) == pytest.approx(thin.predict_proba(T), abs=1e-4)
    assert (thin.predict(T) != dense.predict(T)).mean() < 0.01


def test_it_learns_from_what_a_pipeline_gives_its_last_step(calls_of):
    """A target encoder's `transform` would give away the training rows' labels."""
    X, y = np.arange(300)[:, None] // 2, rows(300)[1] % 2
    calls = calls_of(cascade_module, "fit_cascade")
    with pytest.warns(UserWarning, match="would not pay|no better than"):
        CascadeClassifier(make_pipeline(TargetEncoder(smooth=1), SVC())).fit(X, y)
    assert abs(np.corrcoef(calls[0].arguments[0].rows[:, 0], y)[0, 1]) < 0.3


def test_the_order_of_rows_and_those_of_no_weight_change_nothing(fitted, new):
    (X, y), (more, _) = rows(4000), rows(500, seed=7)
    order = np.random.default_rng(0).permutation(4500)
    X, y = np.vstack([X, more])[order], np.append(y, np.arange(500) % 6)[order]
    other = CascadeClassifier(full(), 0.002).fit(X, y, sample_weight=1.0 * (order < 4000))
    assert other.predict_proba(new[0]) == pytest.approx(fitted.predict_proba(new[0]), abs=1e-4)
    absent = order >= 4000
    assert other.held_out_proba_[absent] == pytest.approx(other.predict_proba(X[absent]), abs=1e-4)


def test_early_answers_follow_the_class_weights(new):
    X, y = rows(4000)
    svc = full().set_params(class_weight={0: 8, 4: 0})
    cascade = CascadeClassifier(svc, 0.01).fit(X, y)
    T = new[0][new[1] < 4]
    T = T[is_early(cascade, T)]
    assert list(cascade.classes_) == [0, 1, 2, 3]
    shares = cascade.predict_proba(T).mean(axis=0)
    assert shares == pytest.approx(cascade.estimator_.predict_proba(T).mean(axis=0), abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((LogisticRegression(),), TypeError, "got a LogisticRegression"),
        ((RejectClassifier(SVC()),), TypeError, "around the cascade"),
        ((SVC(probability=False),), ValueError, "needs probabilities"),
        *(((SVC(), most), ValueError, "max_disagreement") for most in (0, 1, "1%", np.nan)),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, error, message):
    cascade = CascadeClassifier(*arguments)
    with pytest.raises(error, match=message):
        cascade.fit(*blobs())
    with pytest.raises(NotFittedError):
        cascade.predict(blobs()[0])


def test_libsvms_file_gets_the_full_model(fitted, new, tmp_path):
    with pytest.warns(UserWarning, match="only this cascade's full model"):
        libsvm.write_model(fitted, tmp_path / "model", probability=False)
    margins = libsvm.read_model(tmp_path / "model").margins(new[0][:9])
    assert margins == pytest.approx(fitted.estimator_.margins(new[0][:9]), abs=1e-4)


def test_scikit_learns_checks_pass():
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        check_estimator(CascadeClassifier(), on_skip=None)


def test_the_commands_train_keep_and_use_a_cascade(cli):
    for name, (X, y) in {"train": rows(3000), "new": rows(600, seed=1)}.items():
        pd.DataFrame(X[:, :6]).add_prefix("x").assign(kind=y).to_csv(f"{name}.csv", index=False)
    told = cli("train train.csv -o model.svm --cascade --max-disagreement 0.004 --novelty 0.01").out
    cascade = load("model.svm").estimator_[-1]
    assert isinstance(cascade.estimator_, AutoSVC)
    assert cascade.max_disagreement == 0.004
    cli("threshold model.svm new.csv -o other.svm --max-reject 0.1 --novelty 0.02")
    inspected = cli("inspect other.svm").out
    for out in (told, inspected):
        assert f"answers {cascade.early_share_:.1%} of held-out rows" in out
    assert f"{cascade.disagreement_:.3%}" in inspected
    decision = load("other.svm").decide(pd.read_csv("new.csv"))
    written = cli("predict other.svm new.csv").frame()
    assert written.confidence.to_numpy() == pytest.approx(decision.confidence, abs=1e-5)
