"""The blocked elimination against the definition of the span, with a plain inverse."""

import numpy as np
import pytest
from reference import blobs, gram

from suresvm import SVC
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.solver.cpu import rounds, solver
from suresvm.solver.cpu.small_spans import small_spans
from suresvm.solver.cpu.span import squared_spans
from suresvm.solver.cpu.store import RowStore

N_BOUNDED = 140


def by_definition(K, is_free, phantom):
    """Vapnik and Chapelle's matrix has a border for a free bias, and else 1 added throughout."""
    n = is_free.sum()
    bordered = np.block([[K + phantom, np.ones((len(K), 1))], [np.ones(len(K)), 0]])
    kept = np.append(is_free, not phantom)
    inverse, others = np.linalg.inv(bordered[kept][:, kept]), bordered[kept][:, :-1][:, ~is_free]
    spans = np.empty(len(K))
    spans[is_free] = 1 / inverse.diagonal()[:n]
    spans[~is_free] = 1 + phantom - np.sum(others * (inverse @ others), axis=0)
    return spans


@pytest.mark.parametrize("phantom", [False, True])
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-8), (np.float32, 1e-3)])
@pytest.mark.parametrize("n_free", [2, 6, 7, 30, 60, 61, 530])  # around the panels' widths
def test_both_ways_to_the_spans_equal_the_definition(n_free, dtype, error, phantom):
    random, n = np.random.default_rng(n_free), n_free + N_BOUNDED
    X, is_free, samples = random.normal(size=(n, 8)), random.permutation(n) < n_free, np.arange(n)
    expected = by_definition(gram(X, X, gamma=0.2), is_free, phantom)
    with Workers(3) as workers:
        basis = GaussianKernel(gamma=0.2).basis(X, samples, dtype)
        store = RowStore(basis, np.array([0, 50, 50, n]), Budget.of(100), workers)
        machine = (store, samples, is_free, np.array([0, n]), phantom)
        assert small_spans(*machine)[1].tolist() == [0]  # nothing is stored yet
        free, bounded = squared_spans(store, samples[is_free], samples[~is_free], phantom, workers)
        store.fetch(np.ones((3, n), bool))
        compiled, left = small_spans(*machine)
    assert len(left) == 0
    np.testing.assert_allclose(compiled, expected, rtol=error)
    np.testing.assert_allclose(free, expected[is_free], rtol=error)
    np.testing.assert_allclose(bounded, expected[~is_free], rtol=error)


@pytest.mark.parametrize(("C", "gamma"), [(1, 30), (100, 3)])
def test_hundreds_of_free_vectors_on_a_line_have_spans(C, gamma):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(900, 1)), random.random(900) < 0.15
    svc = SVC(C=C, gamma=gamma, cv="span").fit(X, y)
    assert np.median(np.abs(svc.held_out_margins_ - svc.margins(X))) < 1e-3


@pytest.mark.parametrize("bias", ["free", "kernel"])
def test_threads_share_the_one_machine_of_two_classes_and_change_nothing(
    monkeypatch, calls_of, bias
):
    X, y = blobs(3000, 2, 12, spread=5)
    svc = SVC(C=5, gamma=0.01, bias=bias, cv="span")
    copies, spans = calls_of(rounds, "fill_square"), calls_of(solver, "squared_spans")
    shared = svc.set_params(n_jobs=3).fit(X, y).held_out_margins_
    assert copies
    assert [call.arguments[-1].count for call in spans] == [3]
    monkeypatch.setattr(rounds, "_LARGE_UPDATE", np.inf)
    copies.clear()
    np.testing.assert_array_equal(svc.set_params(n_jobs=1).fit(X, y).held_out_margins_, shared)
    assert not copies
