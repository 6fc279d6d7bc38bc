from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import blobs, gram, optimality_gap
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from suresvm import SVC, TunedSVC
from suresvm.runtime import progress
from suresvm.solver.cpu.solver import CpuSolver

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "laplacian", "gamma": 0.3},
    {"kernel": "exponential", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "degree": 2, "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
]
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda own: own["kernel"])


def on_both(X, y, *more, **arguments):
    return [SVC(device=device, **arguments).fit(X, y, *more) for device in ("cuda", "cpu")]


def precisions(calls):
    return [str(call.arguments[1].dtype).removeprefix("torch.") for call in calls]


@settings(max_examples=20)
@given(
    kernel=st.sampled_from(KERNELS),
    C=st.sampled_from([0.01, 1]),
    classes=st.integers(2, 5),
    features=st.integers(1, 6),
    code=st.sampled_from(["ovo", "ova", "sparse"]),
    bias=st.sampled_from(["free", "kernel"]),
    seed=st.integers(0, 1000),
)
def test_optimality_conditions_hold(kernel, C, classes, features, code, bias, seed):
    X, y = blobs(40, classes, features, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    svc = SVC(C=C, code=code, bias=bias, probability=False, device="cuda", **kernel)
    assert optimality_gap(svc.fit(X, y, weights), gram(X, X, **kernel), y, C * weights) < 1e-3


@pytest.mark.parametrize(("C", "precision"), [(1, "float32"), (1e5, "float64")])
def test_libsvms_criterion_holds_in_float64_at_any_c(back_end, calls_of, C, precision):
    solves = calls_of(back_end.rounds, "solve")
    X, y = blobs(30, 2, 3, spread=2)
    X, y = np.vstack([X, X[:2]]), np.append(y, 1 - y[:2])  # these pairs go to the bound
    svc = SVC(C=C, gamma=0.5, probability=False, device="cuda").fit(X, y)
    b, signs = np.zeros(len(y)), svc.code_[y, 0]
    b[svc.support_] = svc.dual_coef_[0]
    r = signs - gram(X, X, gamma=0.5) @ b
    assert r[b < np.maximum(signs * C, 0)].max() - r[b > np.minimum(signs * C, 0)].min() < 1e-3
    assert precisions(solves)[-1] == precision
    assert np.abs(b).max() == C


@pytest.mark.parametrize(("code", "bias"), [("ovo", "free"), ("ova", "kernel")])
def test_little_memory_means_small_sets_and_batches(back_end, calls_of, code, bias):
    rounds, solves = calls_of(back_end.smo, "optimised"), calls_of(back_end.rounds, "solve")
    X, y = blobs(150, 3, 3)
    ours, usual = on_both(X, y, gamma=0.3, code=code, bias=bias, cache_size=0.03)
    assert max(call.arguments[0].squares.shape[1] for call in rounds) == 32
    assert len(solves) == 3
    assert optimality_gap(ours, gram(X, X, gamma=0.3), y, 1) < 1e-3
    np.testing.assert_allclose(ours.margins(X), usual.margins(X), atol=5e-3)
    np.testing.assert_allclose(ours.predict_proba(X), usual.predict_proba(X), atol=0.01)


def test_crowded_sets_widen(back_end, calls_of, monkeypatch):
    monkeypatch.setattr(back_end.rounds, "_FIRST_WIDTH", 16)
    rounds = calls_of(back_end.smo, "optimised")
    X, y = blobs(140, 2, spread=2)
    svc = SVC(gamma=0.3, probability=False, device="cuda").fit(X, y)
    widths = [call.arguments[0].squares.shape[1] for call in rounds]
    assert (widths[0], widths[-1] >= 64) == (16, True)
    assert optimality_gap(svc, gram(X, X, gamma=0.3), y, 1) < 1e-3


def test_small_machines_are_not_padded_to_a_large_one(back_end, calls_of):
    solves = calls_of(back_end.rounds, "solve")
    X, y = blobs(600, 3, spread=0.3)
    kept = (y == 0) | (np.arange(600) < 30)
    ours, usual = on_both(X[kept], y[kept], gamma=0.1)
    assert [len(call.arguments[0].sizes) for call in solves] == [2, 1]
    np.testing.assert_allclose(ours.predict_proba(X), usual.predict_proba(X), atol=0.01)


@each_kernel
def test_margins_match_libsvm(kernel):
    (X, y), (T, _) = blobs(60, 4), blobs(30, 4, seed=1)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    arguments = {"C": 0.5, "class_weight": {0: 3.0}}
    peer = svm.SVC(kernel="precomputed", decision_function_shape="ovo", tol=1e-7, **arguments)
    expected = peer.fit(gram(X, X, **kernel), y, weights).decision_function(gram(T, X, **kernel))
    ours = SVC(device="cuda", tol=1e-4, probability=False, **arguments, **kernel)
    np.testing.assert_allclose(ours.fit(X, y, weights).margins(T), expected, atol=5e-3)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"code": "ova"},
        {"code": "dense", "kernel": "exponential"},
        {"decoder": "blend", "class_weight": "balanced"},
        {"bias": "kernel", "kernel": "laplacian"},
        {"cv": 3},
        {"gamma": [0.1, 0.1, 0.3]},
    ],
    ids=str,
)
def test_probabilities_are_the_cpus(arguments):
    (X, y), (T, _) = blobs(60, spread=1.5), blobs(40, seed=1)
    ours, usual = on_both(X, y, np.arange(60) % 3, **arguments)
    assert ours.cv_ == usual.cv_
    np.testing.assert_allclose(ours.held_out_proba_, usual.held_out_proba_, atol=0.01)
    np.testing.assert_allclose(ours.predict_proba(T), usual.predict_proba(T), atol=0.01)


def test_a_fold_that_lacks_a_side_gives_a_constant_machine():
    X, y = blobs(30)
    groups = np.where(y == 2, 0, np.arange(30) % 3)
    ours, usual = on_both(X, y, None, groups, cv=3)
    np.testing.assert_allclose(ours.held_out_margins_, usual.held_out_margins_, atol=5e-3)


@pytest.mark.parametrize(
    ("arguments", "way"),
    [
        ({"C": 2, "gamma": 0.3}, "_to_hulls"),
        ({"C": 0.3, "kernel": "linear"}, "_to_hulls"),
        ({"C": 1e-3, "gamma": 0.3, "bias": "kernel"}, "_to_hulls"),
        ({"C": 1e-3, "gamma": 0.3}, "_to_centroids"),
    ],
)
def test_spans_are_the_cpus_on_the_same_solution(back_end, calls_of, arguments, way):
    ways, spans = calls_of(back_end.span.Spans, way), calls_of(back_end.solver.CudaSolver, "spans")
    SVC(device="cuda", cv="span", **arguments).fit(*blobs(60, 4, spread=1.5))
    ((solver, solution),), found = [call.arguments for call in spans], spans[0].result
    expected = CpuSolver(solver.setup, solver.workers).spans(solution)
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-4)
    assert ways


def test_spans_that_float32_cannot_resolve_are_taken_in_float64(back_end, calls_of):
    fills = calls_of(back_end.span.Spans, "fill")
    spans = calls_of(back_end.solver.CudaSolver, "spans")
    X, y = np.array([[0.0], [1], [3], [4]]), np.array([0, 0, 1, 1])
    SVC(gamma=2e-5, C=1e6, kernel="laplacian", cv="span", tol=0.5, device="cuda").fit(X, y)
    assert precisions(fills) == ["float32", "float64"]
    solver, solution = spans[0].arguments
    expected = CpuSolver(solver.setup, solver.workers).spans(solution)
    np.testing.assert_allclose(spans[0].result, expected, rtol=1e-5, atol=1e-10)


def test_spans_keep_no_rounding_from_before_a_switch_to_float64(back_end, calls_of):
    """A linear kernel's are 0 for bounded vectors, and a large C magnifies any error."""
    solves, spans = (
        calls_of(back_end.rounds, "solve"),
        calls_of(back_end.solver.CudaSolver, "spans"),
    )
    SVC(kernel="linear", tol=1e-6, cv="span", device="cuda").fit(*blobs(20, 2, 1, spread=3))
    assert precisions(solves) == ["float32", "float64"]
    solver, solution = spans[0].arguments
    expected = CpuSolver(solver.setup, solver.workers).spans(solution)
    np.testing.assert_allclose(spans[0].result, expected, rtol=1e-8, atol=1e-9)


def test_an_indefinite_kernel_has_no_span(back_end, calls_of):
    """SMO leaves none of its own free where the kernel is indefinite, so all are made free here."""
    solves = calls_of(back_end.solver.CudaSolver, "solve")
    SVC(kernel="sigmoid", gamma=1, coef0=-1, probability=False, device="cuda").fit(*blobs(40, 2))
    solver, solution = solves[0].arguments[0], solves[0].result
    with pytest.raises(ValueError, match="positive definite"):
        solver.spans(replace(solution, costs=2 * solution.costs))


def test_a_search_starts_each_c_from_the_last(back_end, calls_of):
    solves, uploads = (
        calls_of(back_end.solver.CudaSolver, "solve"),
        calls_of(back_end.solver, "_uploaded_samples"),
    )
    X, y = blobs(50, spread=1.5)
    ours, usual = (
        TunedSVC(C=[0.5, 1], gamma=[0.1, 0.3], device=device).fit(X, y)
        for device in ("cuda", "cpu")
    )
    starts = [call.arguments[3] for call in solves if call.arguments[2].min() == 1]
    assert [start.costs.max() for start in starts[:2]] == [0.5, 0.5]
    assert uploads[0].result is uploads[1].result
    scores = [own.cv_results_["mean_test_score"] for own in (ours, usual)]
    np.testing.assert_allclose(*scores, rtol=0.01)
    assert ours.best_params_ == usual.best_params_


def test_an_infinite_c_gives_the_hard_margin():
    X, y = blobs(40, 2, 10)
    ours, usual = on_both(X, y, C=np.inf, gamma=0.1, probability=False)
    np.testing.assert_allclose(ours.margins(X), usual.margins(X), atol=5e-3)


def test_values_beyond_float32_are_solved_and_those_beyond_float64_refused():
    X, y = blobs(20, 2, spread=0.3)
    ours, usual = on_both(X * 1e25, y, kernel="linear", probability=False)
    np.testing.assert_allclose(ours.margins(X * 1e25), usual.margins(X * 1e25), atol=5e-3)
    with pytest.raises(ValueError, match="not finite"):
        SVC(kernel="poly", gamma=1e100, degree=9, device="cuda").fit(X, y)


@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-6}], ids=str)
def test_limits_end_the_fit_with_a_warning_and_a_usable_model(limit):
    X, y = blobs(150, 2)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        svc = SVC(device="cuda", cache_size=0.01, probability=False, **limit).fit(X, y)
    assert 0 < svc.n_iter_.max() <= limit.get("max_iter", np.inf)
    assert svc.score(X, y) > 0.6


def test_the_bars_fill_and_ctrl_c_is_heard_between_rounds(back_end, calls_of, monkeypatch):
    class Bars(progress.Reporter):
        def __init__(self, interrupts):
            self.interrupts, self.shares = interrupts, {}

        @contextmanager
        def task(self, title, total):
            def advance(amount):
                self.shares[title] = self.shares.get(title, 0) + amount / total
                if self.interrupts and len(rounds) == 2:
                    raise KeyboardInterrupt

            yield advance

    monkeypatch.setattr(back_end.rounds, "_STEPS_A_ROUND", 5)
    rounds, (X, y) = calls_of(back_end.smo, "optimised"), blobs(40)
    with progress.reporting_to(Bars(True)), pytest.raises(KeyboardInterrupt):
        SVC(device="cuda").fit(X, y)
    assert [int(call.result[1].max()) for call in rounds] == [5, 5]
    with progress.reporting_to(bars := Bars(False)):
        SVC(device="cuda").fit(X, y)
    titles = ("Training the SVMs", "Estimating leave-one-out margins")
    assert [bars.shares[title] for title in titles] == pytest.approx([1, 1])


@pytest.mark.gpu
@pytest.mark.parametrize("code", ["ovo", "ova"])
@pytest.mark.parametrize("C", [1, 1e4])
@each_kernel
def test_at_sizes_beyond_the_interpreter(kernel, C, code):
    """Sets of the full width, in many warps; and the tensor cores' own rounding."""
    if C > 1 and kernel["kernel"] in ("linear", "poly", "sigmoid"):
        C = 10  # more takes any SMO minutes on classes that overlap
    (X, y), (T, _) = blobs(9000, 3, 8, spread=2), blobs(20_000, 3, 8, spread=2, seed=1)
    ours, usual = on_both(X, y, C=C, code=code, **kernel)
    assert optimality_gap(ours, gram(X, X, **kernel), y, C) < 1e-3
    if kernel["kernel"] != "sigmoid":  # which has many local optima
        np.testing.assert_allclose(ours.predict_proba(T), usual.predict_proba(T), atol=0.01)
