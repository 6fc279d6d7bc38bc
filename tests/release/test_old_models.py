"""Released model files, with the answers that they gave. They are never made again.

Run this file to add one for each new entry of `kinds`, or for a new format.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from suresvm import SVC, RejectClassifier, TunedSVC, decoders, load, save
from suresvm.features import ConcavityContour, TablePreparer
from suresvm.io.model_file import FORMAT

MODELS = Path(__file__).with_name("models")
KEPT = sorted(MODELS.glob("format-*/*.svm"))


def kinds():
    """By name: an estimator, its training rows and labels, and rows to predict."""
    X, y = load_iris(return_X_y=True)
    y = np.where((y == 0) & (X[:, 1] > 3.4), 3, y)  # four classes, for `corrected`
    flowers = X[::2], y[::2], X[1::12]
    table = pd.DataFrame(X, columns=list("abcd")).assign(site=["north", "Zürich", "east"] * 50)
    table = table.assign(id=[f"row {k}" for k in range(150)], a=table.a.mask(table.a == 5))
    images, digits = load_digits().images.astype(np.uint8), load_digits().target
    costs = 1 - np.eye(4) + np.eye(4, k=1)
    on_flowers = {
        **{f"decoder-{name}": SVC(decoder=name) for name in decoders.BY_NAME},
        **{
            f"kernel-{name}": SVC(kernel=name, gamma=0.01) for name in ("linear", "poly", "sigmoid")
        },
        "votes": SVC(probability=False),
        "own-options": SVC(
            code="sparse", decoder=decoders.Likelihood(normalize=True), bias="kernel"
        ),
        **{
            f"tuned-{scope}": TunedSVC(C=[1, 10], gamma=[0.05, 1], scope=scope)
            for scope in ("global", "per-machine", "mixture")
        },
        "scalers": make_pipeline(StandardScaler(), MinMaxScaler(clip=True), MaxAbsScaler(), SVC()),
        "reject-per-class": RejectClassifier(SVC(), max_reject=0.2, per_class=True, novelty=0.05),
        "reject-costs": RejectClassifier(SVC(), reject_cost=0.2, costs=costs, priors=[0.25] * 4),
        "reject-guarantee": RejectClassifier(
            SVC(), max_error=0.4, guarantee=0.8, calibration_size=0.4
        ),
    }
    return {name: (estimator, *flowers) for name, estimator in on_flowers.items()} | {
        "two-classes": (SVC(), X[::2], y[::2] == 1, X[1::12]),
        "sparse": (SVC(), sparse.csr_array(X[::2]), y[::2], sparse.csr_array(X[1::12])),
        "precomputed": (SVC(kernel="precomputed"), X[::2] @ X[::2].T, y[::2], X[1::12] @ X[::2].T),
        "table": (
            RejectClassifier(make_pipeline(TablePreparer(identifiers=["id"]), SVC()), 0.8),
            table[::2],
            np.array(["007", "NA", "Zürich", "d"])[y[::2]],
            table[1::12],
        ),
        "strays": (
            make_pipeline(TablePreparer(scale="robust"), TunedSVC()),
            np.vstack([X[::2], [9999, 3, 1.5, 0.2]]),
            np.append(y[::2], 0),
            X[1::12] * [1, 1, 4, 1],
        ),
        "images": (make_pipeline(ConcavityContour(), SVC()), images[:40], digits[:40], images[-9:]),
    }


def answers(estimator, rows):
    found = {"prediction": estimator.predict(rows)}
    if hasattr(estimator, "predict_proba"):
        found["proba"] = estimator.predict_proba(rows).round(9)
    if hasattr(estimator, "decide"):
        found["reason"] = estimator.decide(rows).reason
    return {name: values.tolist() for name, values in found.items()}


@pytest.fixture(scope="module")
def rows():
    return {name: kind[-1] for name, kind in kinds().items()}


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_answers_as_it_did(path, rows, tmp_path, cli):
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    save(load(path), tmp_path / "again.svm")
    proba = expected.pop("proba", 0)
    for estimator in (load(path), load(tmp_path / "again.svm")):
        found = answers(estimator, rows[path.stem])
        np.testing.assert_allclose(found.pop("proba", 0), proba, atol=1e-7)
        assert repr(found) == repr(expected)  # the labels' types too
    assert "support vectors" in cli("inspect", path).out


def test_every_kind_is_kept_in_the_current_format(rows):
    assert {path.stem for path in KEPT if path.parent.name == f"format-{FORMAT}"} == set(rows)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, cli):
    with zipfile.ZipFile(tmp_path / "new.svm", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "suresvm", "version": FORMAT + 1}))
    assert cli("inspect new.svm", check=False).fails_with("Upgrade suresvm")


if __name__ == "__main__":
    record = MODELS / f"format-{FORMAT}" / "answers.json"
    record.parent.mkdir(parents=True, exist_ok=True)
    known = json.loads(record.read_text()) if record.exists() else {}
    for name, (estimator, X, y, tested) in kinds().items():
        if name not in known:
            save(estimator.fit(X, y), record.with_name(f"{name}.svm"))
            known[name] = answers(estimator, tested)
    entries = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in known.items())
    record.write_text("{\n" + ",\n".join(entries) + "\n}\n")
