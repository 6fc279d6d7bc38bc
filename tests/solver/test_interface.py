"""The seams: what is new plugs in by one class and one entry in a table."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from reference import blobs
from scipy.spatial.distance import cdist
from sklearn import svm

from suresvm import SVC, RejectClassifier, TunedSVC, decoders, kernels, libsvm, load, save, solver
from suresvm.codes import ova
from suresvm.codes.matrix import memberships
from suresvm.decoders.base import fitted, log_softmax
from suresvm.kernels.base import Basis, Kernel
from suresvm.solver.interface import SingularSpanError, Solver
from suresvm.solver.solution import Outcome, Solution, empty_margins


def cauchy(first, second, gamma):
    return 1 / (1 + gamma * cdist(first, second, "sqeuclidean"))


class CauchyKernel(Kernel):
    name = "cauchy"
    settings = ("gamma",)
    measures_similarity = True

    def basis(self, matrix, rows, dtype):
        return CauchyBasis(self, matrix, rows, dtype)


class CauchyBasis(Basis):
    def take(self, points):
        return self.matrix[self.rows[points]]

    def embed(self, outside):
        return outside

    def values(self, probe, columns, out=None):
        points = self.matrix[self.rows[columns]]
        return self.deliver(cauchy(probe, points, self.kernel.gamma), out)


def test_a_new_kernel_trains_tunes_rejects_and_saves(monkeypatch, tmp_path):
    monkeypatch.setitem(kernels.BY_NAME, "cauchy", CauchyKernel)
    (X, y), (T, _) = blobs(), blobs(30, seed=1)
    gate = RejectClassifier(TunedSVC(SVC(kernel="cauchy", tol=1e-6)), novelty=0.05).fit(X, y)
    C, gamma = gate.estimator_.best_params_.values()
    peer = svm.SVC(C=C, kernel="precomputed", decision_function_shape="ovo", tol=1e-6)
    expected = peer.fit(cauchy(X, X, gamma), y).decision_function(cauchy(T, X, gamma))
    save(gate, tmp_path / "model.svm")
    loaded = load(tmp_path / "model.svm")
    np.testing.assert_allclose(loaded.estimator_.margins(T), expected, atol=1e-4)
    assert len(set(gate.estimator_.cv_results_["param_gamma"])) > 3
    assert set(loaded.decide(T + 100).reason) == {"novel"}
    with pytest.raises(ValueError, match="cannot hold a cauchy kernel"):
        libsvm.write_model(gate.estimator_, tmp_path / "theirs")


@dataclass(frozen=True)
class Halved(decoders.Decoder):
    name = "halved"
    needs = (ova,)
    saved = decoders.Decoder.saved | {"scale": float}

    scale: float = fitted(float)

    def _fit(self, held_out, workers):
        return replace(self, scale=0.5)

    def log_proba(self, margins):
        return log_softmax(self.scale * margins)


def test_a_new_decoder_trains_and_saves(monkeypatch, tmp_path):
    monkeypatch.setitem(decoders.BY_NAME, "halved", Halved)
    X, y = blobs()
    save(SVC(decoder="halved").fit(X, y), tmp_path / "model.svm")
    loaded = load(tmp_path / "model.svm")
    np.testing.assert_allclose(loaded.predict_log_proba(X), log_softmax(loaded.margins(X) / 2))


@pytest.mark.parametrize("saved", [{}, {"scale": complex}])
def test_a_decoder_that_would_not_come_back_whole_is_not_saved(monkeypatch, tmp_path, saved):
    monkeypatch.setitem(decoders.BY_NAME, "halved", Halved)
    monkeypatch.setattr(Halved, "saved", decoders.Decoder.saved | saved)
    with pytest.raises(TypeError, match="each of its fields"):
        save(SVC(decoder="halved").fit(*blobs()), tmp_path / "model.svm")


class LibsvmSolver(Solver):
    """Knows nothing of the CPU solver: LIBSVM on the whole kernel matrix, and no span."""

    def __init__(self, setup, workers):
        super().__init__(setup, workers)
        basis = setup.kernel.basis(setup.matrix, setup.rows, np.float64)
        self.gram = basis.values(basis.take(np.arange(len(basis))), slice(None))

    @property
    def diagonal(self):
        return self.gram.diagonal()

    def solve(self, code, costs, start=None):
        first, sample, sign = memberships(code, self.setup.class_starts)
        coefficient, residual = np.zeros((2, len(sample)))
        bias = np.zeros(code.shape[1])
        for machine in range(len(bias)):
            own = np.arange(first[machine], first[machine + 1])
            used = own[costs[sample[own]] > 0]
            rows, peer = sample[used], svm.SVC(kernel="precomputed", tol=1e-7)
            peer.fit(self.gram[np.ix_(rows, rows)], sign[used], costs[rows])
            coefficient[used[peer.support_]] = peer.dual_coef_[0]
            bias[machine] = peer.intercept_[0]
            residual[own] = sign[own] - self.gram[np.ix_(sample[own], rows)] @ coefficient[used]
        steps = np.zeros(len(bias), int)
        return Solution(
            code, Outcome.CONVERGED, costs, first, bias, steps, sample, sign, coefficient, residual
        )

    def margins(self, solution, samples=None):
        samples = np.arange(len(self.gram)) if samples is None else samples
        vectors, coefficients = solution.coefficients_by_sample(self.setup.class_starts)
        out = empty_margins(len(samples), solution.n_machines)
        weights = coefficients.to_dense(solution.n_machines)
        out[:] = self.gram[np.ix_(samples, vectors)] @ weights + solution.bias
        return out

    def spans(self, solution):
        raise SingularSpanError


@pytest.mark.parametrize("cv", [3, "train"])
def test_a_new_solver_needs_the_interface_alone(monkeypatch, calls_of, cv):
    monkeypatch.setattr(solver.interface, "LibsvmSolver", LibsvmSolver, raising=False)
    monkeypatch.setitem(solver._TABLE, "libsvm", "interface:LibsvmSolver")
    (X, y), (T, _) = blobs(classes=4), blobs(30, 4, seed=1)
    solves = calls_of(LibsvmSolver, "solve")
    new, usual = (
        SVC(cv=cv, tol=1e-7, decoder="blend", device=device).fit(X, y)
        for device in ("libsvm", "cpu")
    )
    assert len(solves) == (4 if cv == 3 else 1)
    np.testing.assert_allclose(new.predict_proba(T), usual.predict_proba(T), atol=1e-4)


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match="device must be one of 'cpu'"):
        SVC(device="abacus").fit(*blobs())


def test_training_needs_no_scikit_learn():
    code = """
import sys
sys.modules["sklearn"] = None
import numpy as np
from suresvm.parallel.threads import Workers
from suresvm.training.fit import fit_model
from suresvm.training.problem import Options, Problem
from suresvm.training.targets import Targets

y = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 3)) + 9 * np.eye(3)[y]
options = Options(
    C=1, kernel="rbf", degree=3, gamma="scale", coef0=0, probability=True, tol=1e-3,
    cache_size=None, max_iter=-1, break_ties=False, code="auto", decoder="auto", cv="auto",
    bias="free", n_jobs=None, max_time=None, device="cpu",
)
with Workers() as workers:
    problem = Problem.of(options, X, Targets.of(y, np.ones(60), None), None, workers)
    fit = fit_model(problem, workers)
held_out = fit.calibration.held_out.proba(fit.model.decoder, None)
assert (fit.model.answer(X).chosen == y).all() and (held_out.argmax(axis=1) == y).all()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
