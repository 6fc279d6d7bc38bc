import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import blobs
from sklearn.base import clone

from suresvm import SVC, codes, load, save
from suresvm import decoders as d

METHODS = [("auto", name) for name, kind in d.BY_NAME.items() if kind.needs]
METHODS += [(c, name) for c in codes.NAMES for name, kind in d.BY_NAME.items() if not kind.needs]
METHODS += [
    ("sparse", d.Likelihood(normalize=True)),
    ("ovo", d.Resemblance(correct_priors=True, optimizer="platt")),
]
SYMMETRIC = [method for method in METHODS if method[0] in ("auto", "ovo", "ova", "complete")]


@pytest.mark.parametrize(("code", "decoder"), METHODS)
@settings(max_examples=6)
@given(classes=st.integers(2, 6), C=st.sampled_from([0.01, 1, 100]), seed=st.integers(0, 99))
def test_rows_are_distributions_and_predict_is_their_argmax(code, decoder, classes, C, seed):
    X, y = blobs(48, classes, seed=seed)
    svc = SVC(C=C, kernel="poly", coef0=1, degree=2, code=code, decoder=decoder).fit(X, y)
    rows = np.vstack([X, 1e3 * X])  # far rows have margins in the millions
    proba = svc.predict_proba(rows)
    assert np.isfinite(svc.predict_log_proba(rows)).all()
    np.testing.assert_allclose(proba.sum(axis=1), 1, atol=1e-9)
    np.testing.assert_array_equal(svc.predict(rows), proba.argmax(axis=1))


@pytest.mark.parametrize(("code", "decoder"), SYMMETRIC)
@pytest.mark.parametrize("renamed", [[1, 0], [2, 0, 4, 1, 3]])
def test_renaming_the_classes_permutes_the_probabilities(code, decoder, renamed):
    X, y = blobs(83, len(renamed), spread=1.5)
    svc = SVC(code=code, decoder=decoder, tol=1e-8, C=3)
    before, after = (svc.fit(X, labels).predict_proba(X) for labels in (y, np.take(renamed, y)))
    np.testing.assert_allclose(after[:, renamed], before, atol=1e-4)


@pytest.mark.parametrize(("code", "decoder"), METHODS)
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("cv", ["auto", 3])
def test_a_tiny_class_never_gets_inverted_probabilities(code, decoder, size, cv):
    X, y = blobs(60, 3, spread=0.5)
    rare = 6 + 0.3 * np.random.default_rng(0).normal(size=(size, 4))
    svc = SVC(C=10, gamma=0.1, code=code, decoder=decoder, cv=cv)
    svc.fit(np.vstack([X, rare]), [*y, *[3] * size])
    assert svc.predict_proba(rare)[:, 3].min() > svc.predict_proba(X)[:, 3].mean()


def test_options_survive_a_file(tmp_path):
    X, y = blobs(classes=4)
    svc = SVC(code=codes.ordinal(4), decoder=d.Likelihood(True, optimizer="platt")).fit(X, y)
    save(svc, tmp_path / "m.svm")
    loaded = load(tmp_path / "m.svm")
    assert loaded.decoder == d.Likelihood(True, optimizer="platt")
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), svc.predict_proba(X))
    with pytest.raises(ValueError, match="not kept in a model file"):
        loaded.with_decoder("hinge")


def test_a_matrix_may_have_the_needed_machines_in_any_order_and_sign():
    X, y = blobs(classes=4)
    shuffled = codes.ovo(4)[:, [3, 0, 5, 1, 4, 2]] * [1, -1, -1, 1, -1, 1]
    ours, usual = (SVC(code=code, tol=1e-8).fit(X, y) for code in (shuffled, "ovo"))
    np.testing.assert_allclose(ours.predict_proba(X), usual.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[("coupling", "resemblance"), ("softmax", "hinge"), ("blend", "softmax")],
        *[("blend", "coupling"), ("corrected", "wu-lin-weng"), ("blend", "auto")],
    ],
)
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_with_decoder_equals_a_fresh_fit(monkeypatch, first, second, classes):
    X, y = blobs(100, classes)
    weights = np.arange(100) % 7
    svc = SVC(decoder=first, tol=1e-8, cv=3).fit(X, y, weights)
    before = svc.predict_proba(X)
    with monkeypatch.context() as patch:
        patch.delattr("suresvm.training.trainer.Trainer.solve")
        other = svc.with_decoder(second)
    fresh = clone(other).fit(X, y, weights)
    for name in ("held_out_proba_", "dual_coef_", "support_", "code_"):
        np.testing.assert_allclose(getattr(other, name), getattr(fresh, name), atol=1e-5)
    np.testing.assert_allclose(other.predict_proba(X), fresh.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(svc.predict_proba(X), before)


def test_a_misfit_lists_the_decoders_that_fit():
    svc = SVC(code="ova").fit(*blobs(classes=4))
    with pytest.raises(
        ValueError, match="are softmax, sigmoid, hinge, linear, hamming, likelihood"
    ):
        svc.with_decoder("corrected")
