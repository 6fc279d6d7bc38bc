"""One fit on real worker processes, beside the same fit in this process."""

import os
import signal
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config
from reference import blobs, gram, optimality_gap
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from suresvm import SVC, TunedSVC, codes, load
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.parallel.dispatch import megabytes_for_a_call
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.solver import cluster, make_solver
from suresvm.solver.cluster import tasks
from suresvm.solver.cluster.solver import ClusterSolver, class_blocks, machine_groups
from suresvm.solver.interface import Settings, Setup

MEGABYTES_A_WORKER = 2000
X, Y = blobs(640, 8, spread=1.2)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit=MEGABYTES_A_WORKER * 2**20, **options) as local,
        Client(local, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def on_workers(client, monkeypatch, calls_of):
    """Within it even a small fit is spread. It asserts whether one was."""
    monkeypatch.setattr(cluster, "FEWEST_SAMPLES", 100)
    made = calls_of(ClusterSolver, "__init__")

    @contextmanager
    def block(is_spread=True):
        made.clear()
        with parallel_config("dask", client=client):
            yield
        assert bool(made) == is_spread

    return block


def assert_same(found, expected, rows, within):
    assert (found.cv_, found.cv_reason_) == (expected.cv_, expected.cv_reason_)
    assert len(found.kernel_model_.machines.blocks) == len(expected.kernel_model_.machines.blocks)
    np.testing.assert_allclose(found.margins(rows), expected.margins(rows), atol=within)
    np.testing.assert_allclose(found.held_out_margins_, expected.held_out_margins_, atol=within)
    np.testing.assert_allclose(found.predict_proba(rows), expected.predict_proba(rows), atol=within)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(
    ("arguments", "method"),
    [
        ({}, "span"),
        ({"cv": 3}, "folds"),
        ({"C": 100, "gamma": 0.3}, "folds"),
        ({"gamma": 1e3}, "folds"),
        ({"code": "ova", "cv": "span"}, "span"),
        ({"code": "ova", "cv": 2}, "folds"),
        ({"code": "sparse", "cv": "span", "random_state": 0}, "span"),
        ({"kernel": "poly", "coef0": 1, "bias": "kernel", "C": 0.1, "cv": "span"}, "span"),
        ({"gamma": np.resize([0.1, 0.3], 28)}, "span"),
    ],
    ids=str,
)
def test_the_model_is_the_local_one(on_workers, arguments, method):
    local = SVC(tol=1e-8, **arguments).fit(X, Y)
    with on_workers():
        spread = clone(local).fit(X, Y)
    assert spread.cv_ == method
    assert_same(spread, local, X, within=1e-4)
    np.testing.assert_array_equal(spread.support_, local.support_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("has_groups", [False, True])
def test_weights_duplicates_groups_and_a_class_of_one_row(on_workers, form, has_groups):
    random = np.random.default_rng(0)
    rows = np.vstack([X, X[:40], X[40:80] + 1e-7, X[:1] + 1])
    rows = form(np.hstack([rows, np.zeros((len(rows), 30))]))
    labels = np.concatenate([Y, Y[:80], [8]])
    weights = np.append(random.choice([0, 0.5, 1, 3], len(labels) - 1), 1)
    groups = random.integers(20, size=len(labels)) if has_groups else None
    local = SVC(C=0.5, tol=1e-8, class_weight={0: 2}).fit(rows, labels, weights, groups)
    with on_workers():
        spread = clone(local).fit(rows, labels, weights, groups)
    assert_same(spread, local, rows, within=1e-4)


def test_in_float32_the_machines_are_optimal_within_tol(on_workers):
    rows, labels = blobs(2600, 4, features=120, spread=6)
    local = SVC(gamma=1e-4, cv="train").fit(rows, labels)
    with on_workers():
        spread = clone(local).fit(rows, labels)
    assert optimality_gap(spread, gram(rows, rows, gamma=1e-4), labels, 1.0) < spread.tol
    assert_same(spread, local, rows, within=2 * spread.tol)
    (block,), (local_block,) = (svc.kernel_model_.machines.blocks for svc in (spread, local))
    assert block.precision == local_block.precision == "float32"


def test_a_solution_is_a_warm_start(on_workers):
    starts, code = np.arange(9) * 80, codes.make_code("ovo", 8)
    rows, costs = np.argsort(Y), np.ones(len(Y))
    setup = Setup(GaussianKernel(gamma=0.2), X, rows, starts, True, Settings(Budget.of(100)))
    with on_workers(), Workers() as workers:
        solver = make_solver(setup, workers)
        first = solver.solve(code, costs)
        again = solver.solve(code, costs, first)
    assert first.steps.all()
    assert not again.steps.any()
    np.testing.assert_array_equal(again.coefficient, first.coefficient)


def test_a_worker_gets_only_the_rows_of_its_group(on_workers, monkeypatch, tmp_path):
    solve = tasks.solve

    def solve_and_tell(problem, costs, start, *blocks):
        np.save(tmp_path / f"{os.getpid()}-{time.time_ns()}", np.vstack(blocks))
        return solve(problem, costs, start, *blocks)

    monkeypatch.setattr(tasks, "solve", solve_and_tell)
    with on_workers():
        SVC(probability=False).fit(np.column_stack([Y, X]), Y)
    files = list(tmp_path.glob("*.npy"))
    classes = [tuple(np.unique(np.load(file)[:, 0])) for file in files]
    assert len(set(classes)) == len(files) == 6
    assert {len(np.load(file)) for file in files} == {len(Y) // 2}
    assert not list(tmp_path.glob(f"{os.getpid()}-*"))


@pytest.mark.parametrize("name", ["ovo", "ova", "sparse"])
@pytest.mark.parametrize("n_threads", [1, 2, 4, 20, 500])
@pytest.mark.parametrize("sizes", [[50] * 30, [5000, 1, 1, 30, 2, 800], [1, 1, 1000]], ids=len)
def test_each_machine_is_in_one_group(name, n_threads, sizes):
    code, starts = codes.make_code(name, len(sizes), 0), np.cumsum([0, *sizes])
    blocks = class_blocks(starts, n_threads)
    groups = machine_groups(code, starts, blocks, n_threads)
    assert sorted(np.concatenate(groups)) == list(range(code.shape[1]))
    assert len(groups) >= min(n_threads, code.shape[1]) or len(set(sizes)) > 1
    for machines in groups if name == "ovo" else ():
        classes = np.flatnonzero(code[:, machines].any(axis=1))
        assert len(set(np.searchsorted(blocks, classes, side="right"))) <= 2


def test_some_fits_stay_here(on_workers):
    with on_workers(is_spread=False):
        SVC().fit(X, Y % 2)
        SVC().fit(X[:99], Y[:99])
        SVC(kernel="precomputed").fit(gram(X, X), Y)
        SVC(kernel=gram).fit(X, Y)


def test_a_fit_that_is_on_a_worker_stays_there(on_workers):
    def would_spread():
        rows, starts = np.arange(30_000), np.arange(4) * 10_000
        setup = Setup(GaussianKernel(), None, rows, starts, True, Settings(Budget.of(100)))
        return cluster.goes_to_cluster(setup)

    with on_workers(is_spread=False):
        assert would_spread()
        assert Parallel(n_jobs=2)([delayed(would_spread)()]) == [False]


def test_the_last_fit_of_a_search_is_spread(on_workers):
    local = TunedSVC(SVC(tol=1e-8), C=[1, 10], gamma=[0.1]).fit(X, Y)
    with on_workers():
        spread = clone(local).fit(X, Y)
    assert_same(spread.best_estimator_, local.best_estimator_, X, within=1e-4)


def test_the_command_line_spreads_a_fit_or_says_why_not(client, cli, calls_of, monkeypatch):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=Y)
    frame.to_csv("data.csv", index=False)
    solves = calls_of(ClusterSolver, "solve")
    command = f"train data.csv --C 1 --gamma 10 --scheduler {client.scheduler.address} -o"
    told = cli(f"{command} local.svm").err
    assert "--scheduler has no effect: nothing is tuned, and a fit of under 10,000 rows" in told
    assert not solves
    monkeypatch.setattr(cluster, "FEWEST_SAMPLES", 100)
    assert "no effect" not in cli(f"{command} spread.svm").err
    assert solves
    found, expected = (load(name).predict_proba(frame) for name in ("spread.svm", "local.svm"))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-9}], ids=str)
def test_limits_warn_as_they_do_here(on_workers, limit):
    with on_workers(), pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        svc = SVC(C=1e4, probability=False, **limit).fit(X, Y)
    assert svc.fit_status_ == 1
    assert 0 < svc.n_iter_.min() <= svc.n_iter_.max() <= limit.get("max_iter", np.inf)


def test_a_workers_error_is_raised_here(on_workers):
    with on_workers(), pytest.raises(ValueError, match="not finite"):
        SVC(kernel="poly", degree=500, gamma=9).fit(X, Y)


def test_a_worker_keeps_within_dasks_limit(client):
    assert 0 < client.submit(megabytes_for_a_call).result() < MEGABYTES_A_WORKER / 2


class Bars(progress.Reporter):
    """Keeps each task's total and amounts, and shows each amount to `watch`."""

    def __init__(self, watch=lambda amount: None):
        self.totals, self.amounts, self.watch = {}, {}, watch

    @contextmanager
    def task(self, title, total):
        self.totals[title], amounts = total, self.amounts.setdefault(title, [])
        yield lambda amount: (amounts.append(amount), self.watch(amount))


def test_each_bar_fills_in_steps(on_workers):
    with on_workers(), progress.reporting_to(bars := Bars()):
        SVC().fit(X, Y)
    for title in ("Training the SVMs", "Estimating leave-one-out margins", "Computing margins"):
        assert np.count_nonzero(bars.amounts[title]) >= 4
        assert sum(bars.amounts[title]) == pytest.approx(bars.totals[title])


@pytest.fixture
def ctrl_c_is_heard():
    """A shell's background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_a_running_task_shows_progress_and_ctrl_c_stops_it(client, on_workers, monkeypatch):
    def without_end(*_):
        with progress.task("Training the SVMs", 10**6) as advance:
            for _ in range(60_000):
                advance(1)
                time.sleep(0.01)

    def n_running():
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

    def press_ctrl_c(amount):
        if amount > 0 and n_running() == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(tasks, "solve", without_end)
    with on_workers(), progress.reporting_to(Bars(press_ctrl_c)):
        with pytest.raises(KeyboardInterrupt):
            SVC().fit(X, Y)
        wait_until(lambda: n_running() == 0)


def test_a_fit_leaves_nothing_on_the_cluster(client, monkeypatch):
    monkeypatch.setattr(cluster, "FEWEST_SAMPLES", 100)
    scheduler = client.cluster.scheduler
    before, n_done = set(scheduler.tasks), scheduler.n_tasks
    with parallel_config("dask", client=client):
        svc = SVC().fit(X, Y)
    assert (svc.fit_status_, scheduler.n_tasks > n_done) == (0, True)
    wait_until(lambda: set(scheduler.tasks) <= before)


@pytest.mark.slow
def test_a_worker_may_die_in_each_stage(client, on_workers, monkeypatch, tmp_path):
    def dying_once(function):
        mark = tmp_path / function.__name__

        def call(*arguments):
            result = function(*arguments)
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                return result
            return os.kill(os.getpid(), signal.SIGKILL)

        return call

    for name in ("solve", "spans", "margins"):
        monkeypatch.setattr(tasks, name, dying_once(getattr(tasks, name)))
    with on_workers():
        spread = SVC(tol=1e-8).fit(X, Y)
    assert len(list(tmp_path.iterdir())) == 3
    assert_same(spread, clone(spread).fit(X, Y), X, within=1e-4)
    client.wait_for_workers(2)
