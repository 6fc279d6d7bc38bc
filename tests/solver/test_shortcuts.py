"""Each fast path against the plain one, or against the definition."""

import numpy as np
import pytest
from reference import blobs, gram, log_loss, optimality_gap, widened
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

from suresvm import SVC, TunedSVC
from suresvm.decoders.base import HeldOut
from suresvm.kernels import inner
from suresvm.solver.cpu import rounds, screening, small_spans, solver
from suresvm.solver.cpu.duals import Duals


@pytest.fixture
def screened(monkeypatch):
    """Screens whatever the size. Lists how many samples were active in each solve."""
    sizes, solve_on = [], screening._solve_on
    monkeypatch.setattr(screening, "FEWEST_SAMPLES", 0)
    monkeypatch.setattr(screening, "_TINY_SHARE", np.inf)
    monkeypatch.setattr(
        screening, "_solve_on", lambda *given: sizes.append(given[0].sum()) or solve_on(*given)
    )
    return sizes


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"code": "ova"},
        {"code": "sparse", "bias": "kernel"},
        {"cache_size": 0.1},
        {"C": 3000},  # goes on in float64
        {"C": 0.01},  # no free vectors
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", [np.asarray, widened, sparse.csr_array])
def test_screening_ends_at_the_optimum_of_all_samples(screened, arguments, layout):
    X, y = blobs(2000, 4, spread=0.6)
    y[y == 3] = np.where(np.arange((y == 3).sum()) < 3, 3, 0)  # a rare class
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    svc = SVC(**{"C": 5, "gamma": 0.3, "cv": "train"} | arguments).fit(layout(X), y, weights)
    assert len(screened) >= 2
    assert optimality_gap(svc, gram(X, X, gamma=0.3), y, svc.C * weights) < 2e-3
    np.testing.assert_allclose(svc.held_out_margins_, svc.margins(layout(X)), atol=2e-3)


@pytest.mark.parametrize("arguments", [{}, {"bias": "kernel"}, {"C": 3000}], ids=str)
def test_machines_with_vectors_of_their_own_are_screened_apart(monkeypatch, calls_of, arguments):
    X, y = blobs(4000, 12, 8, spread=0.8)
    monkeypatch.setattr(screening, "FEWEST_SAMPLES", 0)
    monkeypatch.setattr(screening, "_LARGEST_SHARE", np.inf)
    solves = calls_of(screening, "_solve_on")
    svc = SVC(**{"C": 5} | arguments, gamma=0.1, code="ova", cv="train", cache_size=4).fit(X, y)
    assert {call.arguments[1].n_machines for call in solves[1:]} == {1}
    assert optimality_gap(svc, gram(X, X, gamma=0.1), y, svc.C) < 2e-3
    np.testing.assert_allclose(svc.held_out_margins_, svc.margins(X), atol=2e-3)


def test_screening_leaves_folds_and_searches_as_they_are(request):
    X, y = blobs(2000, 3, spread=0.6)

    def results():
        search = TunedSVC(SVC(tol=1e-4), [1, 10, 100], 0.3, cv=3).fit(X, y)
        margins = SVC(cv=3, tol=1e-4).fit(X, y).held_out_margins_
        return np.append(margins, 10 * search.cv_results_["mean_test_score"])

    plain, sizes = results(), request.getfixturevalue("screened")
    np.testing.assert_allclose(results(), plain, atol=5e-3)
    assert 0 < np.median(sizes) < 1000


@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-6}])
def test_a_screened_fit_that_ends_early_knows_its_margins(screened, limit):
    X, y = blobs(2000, 3, spread=0.6)
    with pytest.warns(ConvergenceWarning):
        svc = SVC(cv="train", **limit).fit(X, y)
    np.testing.assert_allclose(svc.held_out_margins_, svc.margins(X), atol=1e-4)


@pytest.mark.parametrize("bias", ["free", "kernel"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("n", [200, 1200])
def test_small_spans_equal_those_taken_one_by_one(monkeypatch, calls_of, bias, kernel, n):
    X, y = blobs(n, 8, 6, spread=1.5)
    svc = SVC(kernel=kernel, bias=bias, coef0=1, cv="span")
    one_by_one = calls_of(solver, "squared_spans")
    compiled = svc.fit(X, y).held_out_margins_
    n_left = len(one_by_one)
    assert n_left < 28 / 2
    monkeypatch.setattr(small_spans, "_MOST_WORK", 0)
    plain = svc.fit(X, y).held_out_margins_
    assert len(one_by_one) == n_left + 28
    np.testing.assert_allclose(compiled, plain, atol=1e-6 if n == 200 else 1e-2)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_skipped_zero_features_change_nothing(calls_of, kernel):
    random = np.random.default_rng(0)
    y = np.arange(1100) % 3
    X = random.random((1100, 150)) * (random.random((1100, 150)) < 0.5 ** (np.arange(150) / 12))
    X[:, :3] += 0.5 * np.eye(3)[y]
    narrowed = calls_of(inner, "_without_unused_features")
    svc = SVC(C=0.02, kernel=kernel, gamma=0.2, cv="train").fit(X, y)  # many vectors: large tiles
    margins = svc.margins(X)
    assert narrowed
    assert max(call.result[0].shape[1] for call in narrowed) < 130
    assert optimality_gap(svc, gram(X, X, kernel=kernel, gamma=0.2), y, 0.02) < 2e-3
    np.testing.assert_allclose(svc.held_out_margins_, margins, atol=svc.tol)


@pytest.mark.parametrize("cache_size", [None, 0.5])
def test_going_on_in_float64_keeps_the_coefficients_and_ends_at_the_optimum(calls_of, cache_size):
    X, y = blobs(1050, 3, 3, spread=1.5)
    placed = calls_of(rounds, "_pose_as_changes")
    svc = SVC(C=1e4, gamma=0.5, cache_size=cache_size, cv="train").fit(widened(X), y)
    assert len(placed) > (0 if cache_size is None else 1)  # a small store takes several turns
    assert optimality_gap(svc, gram(X, X, gamma=0.5), y, 1e4) < 2e-3


@pytest.mark.parametrize("bias", ["free", "kernel"])
@pytest.mark.parametrize("layout", [np.asarray, widened])
@pytest.mark.parametrize(("C", "code"), [(0.05, "ovo"), (5, "ovo"), (5, "ova")])
def test_folds_that_start_from_the_full_solution_equal_separate_fits(
    calls_of, bias, layout, C, code
):
    X, y = blobs(1200, 3, 3, spread=2)
    X, weights = layout(X), np.random.default_rng(0).uniform(0.2, 3, len(y))
    folds = list(KFold(3).split(X))
    svc, starts = SVC(C=C, gamma=0.5, code=code, bias=bias, tol=1e-4), calls_of(Duals, "leave_out")
    held_out = svc.set_params(cv=folds).fit(X, y, weights).held_out_margins_
    assert len(starts) == 3
    for train, test in folds:
        svc.set_params(cv="train").fit(X[train], y[train], weights[train])
        np.testing.assert_allclose(held_out[test], svc.margins(X[test]), atol=2e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("limit", [{"max_iter": 50}, {"max_time": 100}])
def test_folds_that_a_limit_may_cut_short_start_from_nothing(calls_of, limit):
    starts, solves = calls_of(Duals, "leave_out"), calls_of(solver, "solve_screened")
    SVC(cv=3, **limit).fit(*blobs(1200, 3, 3, spread=2))
    assert (len(starts), len(solves)) == (0, 4)


@pytest.mark.parametrize(("C", "tol"), [(0.001, 1e-5), (0.003, 1e-3), (0.3, 1e-3)])
def test_folds_with_all_vectors_at_their_bounds_have_libsvms_bias(calls_of, C, tol):
    y = np.arange(1500) % 2
    X = np.random.default_rng(0).normal(size=(1500, 10)) + 1.5 * np.eye(2, 10)[y]
    folds, starts = list(StratifiedKFold(5).split(X, y)), calls_of(Duals, "leave_out")
    held_out = SVC(C=C, gamma=0.1, cv=folds, tol=tol).fit(X, y).held_out_margins_[:, 0]
    assert len(starts) == 5
    for train, test in folds:
        peer = svm.SVC(C=C, gamma=0.1, tol=1e-6).fit(X[train], y[train])
        np.testing.assert_allclose(held_out[test], peer.decision_function(X[test]), atol=5e-3)


def test_folds_show_no_trace_of_their_labels_where_margins_vary_less_than_tol():
    areas = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(1500, 20)), random.random(1500) < 0.2
        areas.append(roc_auc_score(y, SVC(C=1e-3, cv=5).fit(X, y).held_out_margins_[:, 0]))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_flat_machines_decline_the_span_before_it_is_computed(calls_of):
    random = np.random.default_rng(0)
    spans = calls_of(solver.CpuSolver, "spans")
    svc = SVC(gamma=0.1).fit(random.normal(size=(600, 2)), random.random(600) < 0.2)
    assert (svc.cv_, spans) == ("folds", [])


def test_a_temperature_from_some_rows_is_as_good_as_one_from_all(monkeypatch):
    X, y = blobs(4000, 130, 8, spread=0.8)
    svc, thinned, sizes = SVC().fit(X[:2600], y[:2600]), HeldOut.thinned, []
    monkeypatch.setattr(
        HeldOut, "thinned", lambda own: sizes.append(len(thinned(own).labels)) or own
    )
    exact = svc.with_decoder("coupling")
    assert sizes[0] < 1000
    some, every = (log_loss(m.predict_proba(X[-300:]), y[-300:]) for m in (svc, exact))
    assert some == pytest.approx(every, abs=0.01)


def test_a_float32_models_answers_do_not_depend_on_the_batch(digits):
    X, y, T, _ = digits
    svc = SVC(C=10, gamma=0.2).fit(np.hstack([X, X]), y)
    assert svc.kernel_model_.machines.blocks[0].precision == "float32"
    T = np.hstack([T, T])
    for size in (1, 7, 130):
        parts = [svc.predict_proba(T[k : k + size]) for k in range(0, len(T), size)]
        np.testing.assert_allclose(np.vstack(parts), svc.predict_proba(T), atol=1e-5, rtol=0)
