"""Exported kernels, decoders, stacks and rules give the estimator's own answers."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from exporting.running import TOLERANCE, Exported, blobs
from release import kinds
from scipy import sparse
from sklearn.pipeline import make_pipeline

import suresvm
from suresvm import SVC, AutoSVC, RejectClassifier, decoders, kernels
from suresvm.converters.onnx import kernels as onnx_kernels
from suresvm.converters.onnx import members
from suresvm.features import TablePreparer
from suresvm.model.members import KernelMember
from suresvm.rejection.rule import ACCEPT_NONE
from suresvm.search.tune import mixed
from suresvm.tables.scaling import NormalScores, PartScaling

X, y = blobs()
NEW = blobs(300, seed=1)[0] * np.linspace(0.5, 3, 300)[:, None]
KERNELS = [name for name, kind in kernels.BY_NAME.items() if kind.takes_features]
KINDS = kinds.in_format_1() | kinds.in_format_2() | kinds.in_format_3()
KEPT = sorted((Path(kinds.__file__).parent / "models").glob("format-*/*.svm"))
KEPT = [path for path in KEPT if path.stem in KINDS]
REFUSED = ("images", "scans", "pixels", "auto-raw-table", "time", "messages")


@pytest.mark.parametrize("path", [p for p in KEPT if p.stem not in REFUSED], ids=lambda p: p.stem)
def test_every_kind_of_released_model_on_many_rows_one_and_none(path, tmp_path):
    estimator, rows = suresvm.load(path), KINDS[path.stem][3]
    if "weight" in getattr(rows, "columns", ()):  # ONNX takes numbers without their unit
        rows = rows.assign(weight=rows.weight.str.removesuffix(" kg").astype(int))
    elif path.stem == "gradients":  # and images as flat rows
        rows = rows.reshape(len(rows), -1)
    exported = Exported.of(estimator, tmp_path)
    found = exported.check_agrees(estimator, rows)
    exported.check_agrees(estimator, rows[:1])
    for name, empty in exported.answers(rows[:0]).items():
        assert empty.shape == (0, *found[name].shape[1:])


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("name", decoders.BY_NAME)
def test_every_decoder(name, n_classes, tmp_path):
    svc = SVC(decoder=name).fit(*blobs(n_classes=n_classes))
    Exported.of(svc, tmp_path).check_agrees(svc, NEW)


@pytest.mark.parametrize(
    "options",
    [
        {"decoder": decoders.WuLinWeng(libsvm_order=(2, 0, 3, 1))},
        {"decoder": decoders.HastieTibshirani(weighted=False)},
        {"decoder": decoders.Resemblance(correct_priors=True)},
        {"decoder": "hinge", "code": "sparse"},
        {"decoder": "coupling", "code": -suresvm.codes.ovo(4)[:, ::-1]},
        {"probability": False, "break_ties": True},
        {"probability": False, "break_ties": True, "code": "ordinal"},
        {"kernel": "poly", "degree": 4, "coef0": 1, "gamma": 0.02},
        {"kernel": "poly", "degree": 1},
        {"kernel": "sigmoid", "coef0": -1, "gamma": 0.05},
    ],
)
def test_options(options, tmp_path):
    uneven = np.arange(len(y)) > 40 * y
    svc = SVC(**options).fit(X[uneven], y[uneven])
    Exported.of(svc, tmp_path).check_agrees(svc, NEW)


@pytest.mark.parametrize("decoder", ["coupling", "hastie-tibshirani", "likelihood", "corrected"])
def test_rows_that_the_machines_are_very_sure_of(decoder, tmp_path):
    svc = SVC(kernel="linear", decoder=decoder).fit(X, y)
    exported = Exported.of(svc, tmp_path)
    exported.check_agrees(svc, NEW * 5)
    # So far out, pairs that are certain and disagree leave classes tied, and labels to rounding.
    found = exported.answers(NEW * 1000)["probabilities"]
    np.testing.assert_allclose(found, svc.predict_proba(NEW * 1000), rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "exponential"])
def test_unscaled_features_with_large_offsets(kernel, tmp_path):
    offsets = np.array([1.7e9, -3e6, 0, 1e12, 5e4])
    svc = SVC(kernel=kernel, gamma=0.2).fit(X + offsets, y)
    Exported.of(svc, tmp_path).check_agrees(svc, np.vstack([NEW, X]) + offsets)


@pytest.mark.parametrize("kernel", ["rbf", "exponential"])
def test_clusters_too_far_apart_for_inner_products(kernel, tmp_path, calls_of):
    subtractions = calls_of(onnx_kernels, "_sum_over_features")
    apart = X + 1e8 * (np.arange(len(X)) % 3)[:, None]
    svc = SVC(kernel=kernel, gamma=0.2).fit(apart[:180], y[:180])
    Exported.of(svc, tmp_path).check_agrees(svc, apart)
    assert subtractions


@pytest.mark.parametrize(("width", "stays_sparse"), [(30, False), (3000, True)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_support_vectors(kernel, width, stays_sparse, tmp_path):
    noise = sparse.random_array((len(X), width), density=3 / width, random_state=0)
    rows = sparse.hstack([sparse.csr_array(X * (X > 1)), noise], format="csr")
    svc = SVC(kernel=kernel, gamma=0.1).fit(rows[:180], y[:180])
    Exported.of(svc, tmp_path).check_agrees(svc, rows)
    if stays_sparse:
        assert (tmp_path / "model.onnx").stat().st_size < 8 * len(svc.support_) * width / 20


def test_normal_scores_on_between_and_beyond_their_knots(tmp_path):
    many, labels = blobs(1200)
    rows = np.column_stack([np.exp(3 * many[:, 0]), many[:, 1].round(), many[:, 2] > 1, 0 * labels])
    pipeline = make_pipeline(TablePreparer(scale="normal"), SVC()).fit(rows, labels)
    new = np.vstack([rows[:200], rows[:200] * 1.01 + 0.3, rows[:50] * 1e3, rows[:50] - 1e3])
    Exported.of(pipeline, tmp_path).check_agrees(pipeline, new)


@pytest.mark.parametrize("weights", [(0.5, 0, 0.9), (0, 0.7, 0.4)])
def test_a_pool_whose_first_member_gives_the_similarity(weights, tmp_path):
    gate = RejectClassifier(SVC(), 0.6, novelty=0.1).fit(X, y)
    part = PartScaling(5, np.array([0, 3]), NormalScores.fit(X[:, [0, 3]]), keeps_rest=False)
    others = [
        (SVC(kernel="exponential").fit(X, y), ()),
        (SVC(kernel="laplacian").fit(part.apply(X), y), (part,)),
    ]
    pool = tuple(
        KernelMember(svc.kernel_model_.machines, svc.decoder_, weight=weight, preparation=steps)
        for (svc, steps), weight in zip([(gate.estimator_, ()), *others], weights, strict=True)
    )
    first = gate.estimator_
    first.kernel_model_ = replace(first.kernel_model_, members=pool, is_log_pool=True)
    Exported.of(gate, tmp_path).check_agrees(gate, NEW)
    assert "novel" in gate.decide(NEW).reason


def test_a_mixture_of_probabilities(tmp_path):
    svc, other = SVC(gamma=0.02).fit(X, y), SVC(gamma=2).fit(X, y)
    svc.kernel_model_ = mixed([svc.kernel_model_, other.kernel_model_], np.array([0.3, 0.7]))
    assert len(svc.kernel_model_.members) == 2
    Exported.of(svc, tmp_path).check_agrees(svc, NEW)


def test_auto_in_any_units(tmp_path):
    units, offsets = np.array([1e-6, 1, 1e6, 1, 1]), np.array([0, 1.7e9, 0, -40, 0])
    auto = AutoSVC(random_state=0).fit(X * units + offsets, y)
    Exported.of(auto, tmp_path).check_agrees(auto, NEW * units + offsets)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"threshold": [0.5, 0.9, 0.7, 0.99]}, "low confidence"),
        ({"max_error": 0.05}, "low confidence"),
        ({"max_reject": 0.3, "per_class": True}, "low confidence"),
        ({"threshold": 0.8, "priors": [0.7, 0.1, 0.15, 0.05]}, "low confidence"),
        ({"reject_cost": 0.4, "costs": 1 - np.eye(4) + 6 * np.eye(4, k=1)}, "high expected cost"),
        ({"novelty": 0.05}, "novel"),
        ({"max_error": 0.15, "guarantee": 0.8, "calibration_size": 0.5}, "low confidence"),
    ],
)
def test_reject_rules(options, reason, tmp_path):
    gate = RejectClassifier(SVC(), random_state=0, **options).fit(X, y)
    found = Exported.of(gate, tmp_path).check_agrees(gate, NEW)
    assert found["accepted"].any()
    assert reason in gate.decide(NEW).reason


def test_a_threshold_where_probabilities_round_to_one(tmp_path):
    gate = RejectClassifier(SVC(kernel="linear", decoder="softmax"), 0.5).fit(X, y)
    gate.reject_rule_ = replace(gate.reject_rule_, least_log_odds=np.full(4, 60.0))
    gate.input_check_ = None  # such rows are far out of range
    found = Exported.of(gate, tmp_path).check_agrees(gate, NEW * 20)
    assert set(found["accepted"][found["probabilities"].max(axis=1) == 1]) == {False, True}


def test_rules_that_accept_nothing(tmp_path):
    with pytest.warns(UserWarning, match="nothing is accepted"):
        uncertified = RejectClassifier(SVC(), max_error=0.001, guarantee=0.99).fit(X, y)
    unmet = RejectClassifier(SVC(), max_error=0.1).fit(X, y)
    unmet.reject_rule_ = replace(unmet.reject_rule_, least_log_odds=np.full(4, ACCEPT_NONE))
    for gate in (uncertified, unmet):
        assert not Exported.of(gate, tmp_path).check_agrees(gate, NEW)["accepted"].any()


@pytest.mark.parametrize("n_rows", [31, 32, 33, 299])
def test_rows_keep_their_answers_across_blocks(n_rows, tmp_path, monkeypatch, calls_of):
    monkeypatch.setattr(members, "_VALUES_A_BLOCK", 1)
    sizes = calls_of(members, "_rows_a_block")
    gate = RejectClassifier(SVC(kernel="laplacian"), 0.7, novelty=0.05).fit(X, y)
    Exported.of(gate, tmp_path).check_agrees(gate, NEW[:n_rows])
    assert [call.result for call in sizes] == [32]


@pytest.mark.parametrize("scale", ["robust", "normal"])
def test_a_row_that_the_estimator_refuses_gets_nan_and_spoils_no_other(scale, tmp_path):
    pipeline = make_pipeline(TablePreparer(scale=scale), SVC(decoder="hastie-tibshirani"))
    gate = RejectClassifier(pipeline, 0.0, priors=[0.25] * 4).fit(X, y)
    rows = NEW[:6].copy()
    rows[0, 1], rows[1, 2], rows[2, 0] = np.inf, -np.inf, np.nan
    found = Exported.of(gate, tmp_path).answers(rows)
    assert found["accepted"].tolist() == [False, False, *gate.accept(rows[2:])]
    assert found["accepted"][3:].all()
    assert np.isnan(found["probabilities"][:2]).all()
    np.testing.assert_allclose(found["probabilities"][2:], gate.predict_proba(rows[2:]), atol=1e-5)


def test_nan_and_overflow_without_a_preparation(tmp_path):
    gate = RejectClassifier(SVC(kernel="poly"), 0.0).fit(X, y)
    found = Exported.of(gate, tmp_path).answers(NEW[:3] * [[np.nan], [1e200], [1]])
    assert found["accepted"].tolist() == [False, False, True]
    assert np.isnan(found["probabilities"]).all(axis=1).tolist() == [True, True, False]


_GROWTH_OF_MEMORY = """
import sys, numpy, onnxruntime, psutil
session = onnxruntime.InferenceSession(sys.argv[1])
rows = numpy.random.default_rng(0).normal(size=(30_000, 10))
before = psutil.Process().memory_info().rss
session.run(None, {"X": rows})
print(psutil.Process().memory_info().rss - before)  # the runtime keeps all that it has used
"""


def test_a_large_batch_takes_less_memory_than_its_kernel_values(tmp_path):
    pytest.importorskip("onnxruntime")
    rows, labels = blobs(1000)
    svc = SVC(kernel="laplacian", gamma=1).fit(np.tile(rows, 2), labels)
    suresvm.export(svc, tmp_path / "model.onnx")
    command = [sys.executable, "-c", _GROWTH_OF_MEMORY, tmp_path / "model.onnx"]
    growth = int(subprocess.run(command, capture_output=True, check=True).stdout)
    assert growth < 8 * 30_000 * len(svc.support_) / 4
