"""The seams: what is new plugs in by one class and one entry in a table."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from reference import blobs
from scipy.spatial.distance import cdist
from sklearn import svm

from suresvm import (
    SVC,
    AutoClassifier,
    RejectClassifier,
    TunedSVC,
    decoders,
    kernels,
    libsvm,
    load,
    save,
    solver,
)
from suresvm.codes import ova
from suresvm.codes.matrix import memberships
from suresvm.decoders.base import fitted, log_softmax
from suresvm.ensemble.base import Fitted, Learner
from suresvm.ensemble.weights import Weighted
from suresvm.kernels.base import Basis, Kernel
from suresvm.model import members
from suresvm.runtime.arrays import Floats
from suresvm.solver.interface import SingularSpanError, Solver
from suresvm.solver.solution import Outcome, Solution, empty_margins
from suresvm.tables import columns
from suresvm.tables.columns.numbers import NumberColumn
from suresvm.tables.scaling import scaled_by
from suresvm.training.folds import make_splits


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


def test_a_decoder_that_would_not_come_back_whole_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setitem(decoders.BY_NAME, "halved", Halved)
    monkeypatch.setattr(Halved, "_fit", lambda self, *_: replace(self, scale=np.array([0.5])))
    with pytest.raises(ValueError, match="scale is of the wrong type"):
        save(SVC(decoder="halved").fit(*blobs()), tmp_path / "model.svm")
    assert not list(tmp_path.iterdir())


@dataclass(frozen=True, eq=False)
class Centroids(members.Member):
    centres: Floats

    def log_proba(self, rows):
        return log_softmax(-cdist(self.scaled(rows), self.centres, "sqeuclidean") / 2)

    def check_matches(self, n_features, n_classes):
        if self.centres.shape != (n_classes, n_features):
            raise ValueError("The centroids do not match the model.")


class CentroidsCandidate(Learner):
    name = "centroids"

    def fit(self, task, trial):
        data, scaling = task.problem.data, self.features.standardised
        raw = task.raw[data.rows]

        def member_of(samples):
            rows, labels = scaled_by(raw[samples], scaling), data.labels[samples]
            centres = np.array([rows[labels == k].mean(axis=0) for k in range(data.n_classes)])
            return Centroids(centres, preparation=scaling)

        held_out = np.empty((len(data), data.n_classes))
        for train, test in make_splits(data, 5, task.problem.seed):
            held_out[test] = member_of(train).log_proba(raw[test])
        return Fitted((member_of(slice(None)),), held_out, {})


@dataclass(frozen=True)
class ColourColumn(columns.Column):
    type_name = "colour"

    fill: str

    @classmethod
    def detect(cls, raw):
        words, _ = raw.sample
        return cls.fit(raw) if len(words) and all(map(cls.recognises, words)) else None

    @classmethod
    def fit(cls, raw):
        return cls(raw.name, str(raw.words[0][0]))

    @property
    def feature_names(self):
        return [f"{self.name} {part}" for part in ("red", "green", "blue")]

    @property
    def role(self):
        return "colours"

    @staticmethod
    def recognises(word):
        return bool(re.fullmatch("#[0-9a-f]{6}", word))

    def encode(self, cells, rows):
        words = [word if self.recognises(word) else self.fill for word in map(str, cells)]
        return np.array([list(bytes.fromhex(word[1:])) for word in words], float)


def served(cli, table):
    """A model with a reject rule, and `inspect --json`. Its file, m.svm, answers as it does."""
    model = AutoClassifier(target="label", max_reject=0.1, novelty=0.02).fit(table[::2])
    new = table[1::2]
    decision, proba = model.decide(new), model.predict_proba(new)
    assert 0.75 < decision.accepted.mean() < 0.97
    assert np.mean((decision.prediction == new.label)[decision.accepted]) > 0.85

    save(model, "m.svm")
    np.testing.assert_array_equal(load("m.svm").predict_proba(new), proba)
    np.testing.assert_allclose(load("m.svm").predict_proba(new[:2].to_dict("records")), proba[:2])
    new.to_csv("new.csv", index=False)
    answers = cli("predict m.svm new.csv").frame()
    assert answers.prediction.tolist() == decision.prediction.tolist()
    assert answers.reason.tolist() == decision.reason.tolist()
    np.testing.assert_allclose(answers.confidence, decision.confidence, atol=1e-4)
    return model, json.loads(cli("inspect m.svm --json").out)


def test_a_new_member_need_not_be_a_kernel_machine(monkeypatch, cli):
    monkeypatch.setitem(members.BY_NAME, "centroids", Centroids)
    monkeypatch.setattr("suresvm.ensemble.fit.LEARNERS", [CentroidsCandidate])
    y = np.arange(400) % 3
    X = np.random.default_rng(0).normal(size=(400, 6)) + 2.5 * np.eye(6)[y]
    model, summary = served(cli, pd.DataFrame(X).add_prefix("x").assign(label=y))
    assert [(own["name"], own["status"]) for own in summary["members"]] == [
        ("plain", "kept"),
        ("centroids", "kept"),
    ]
    plain, centroids = model.estimator_[-1].kernel_model_.members
    rows = model.estimator_[0].transform(pd.DataFrame(X).add_prefix("x"))
    pooled = plain.weight * plain.log_proba(rows) + centroids.weight * centroids.log_proba(rows)
    np.testing.assert_allclose(model.estimator_[-1].predict_log_proba(rows), log_softmax(pooled))
    assert "\nmember centroids" in cli("inspect m.svm").out
    assert cli("export m.svm -o m.onnx", check=False).fails_with("Centroids")


def test_a_model_with_no_kernel_machine_gets_no_cascade(monkeypatch):
    monkeypatch.setattr("suresvm.ensemble.fit.LEARNERS", [CentroidsCandidate])
    monkeypatch.setattr(
        "suresvm.ensemble.selection.select_by_weight",
        lambda fitted, problem: Weighted.of(fitted[1:], problem),
    )
    X, y = blobs(200)
    with pytest.warns(UserWarning, match="would not pay"):
        assert AutoClassifier(cascade=True).fit(X, y).score(X, y) > 0.9


def test_a_new_column_type_is_detected_saved_and_described(monkeypatch, cli):
    monkeypatch.setitem(columns.BY_NAME, "colour", ColourColumn)
    at_the_head = {"colour": ColourColumn} | columns.BY_NAME  # the first to accept a column gets it
    monkeypatch.setattr("suresvm.tables.inference.BY_NAME", at_the_head)
    random = np.random.default_rng(0)
    colours = random.choice(random.integers(0, 256, (150, 3), np.uint8), 400)
    paints = [f"#{colour.tobytes().hex()}" for colour in colours]
    table = pd.DataFrame({"paint": paints, "size": random.normal(size=400)})
    _, summary = served(cli, table.assign(label=colours.argmax(axis=1)))
    assert summary["columns"][0] == {"name": "paint", "type": "colour", "role": "colours"}
    assert summary["n_features"] == 4
    assert "'paint': colours" in cli("inspect m.svm").out
    assert cli("export m.svm -o m.onnx", check=False).fails_with("'paint'")


class LogColumn(NumberColumn):
    type_name = "log"

    def encode(self, cells, rows):
        return np.log(super().encode(cells, rows))


def test_a_new_type_of_numbers_is_not_exported_as_plain_numbers(monkeypatch, cli, iris):
    monkeypatch.setitem(columns.BY_NAME, "log", LogColumn)
    model = AutoClassifier(target="species", column_types={"width": "log"}, C=1, gamma=1)
    save(model.fit(iris), "m.svm")
    assert cli("export m.svm -o m.onnx", check=False).fails_with("'width'")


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
