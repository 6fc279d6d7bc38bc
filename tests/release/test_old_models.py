"""Released model files and pickles, with their answers and attributes. They are never made again.

Run this file to add those of a new kind, or of a new format.
"""

import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from release import kinds, records
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import suresvm
from suresvm import SVC, TunedSVC, load, metrics, save

MODELS = Path(__file__).with_name("models")
KEPT = sorted(MODELS.glob("format-*/*.svm"))
PICKLES = MODELS / "pickles"
BY_FORMAT = {1: kinds.in_format_1(), 2: kinds.in_format_2()}
SAVABLE = BY_FORMAT[1] | BY_FORMAT[2]
PICKLABLE = SAVABLE | kinds.only_picklable()

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def answers(estimator, rows):
    found = {"prediction": estimator.predict(rows)}
    if hasattr(estimator, "predict_proba"):
        found["proba"] = estimator.predict_proba(rows).round(9)
    if hasattr(estimator, "decide"):
        found["reason"] = estimator.decide(rows).reason
    return {name: values.tolist() for name, values in found.items()}


def all_of(estimator, rows):
    """What a pickle must keep: also the held-out values, and what can be made of them."""
    found = {"attributes": estimator, "answers": answers(estimator, rows)}
    if hasattr(estimator, "with_decoder") and hasattr(estimator, "held_out_proba_"):
        decoder = "softmax" if estimator.decoder == "blend" else "hinge"
        found["with_decoder"] = estimator.with_decoder(decoder).predict_proba(rows)
    return records.record(found)


def tools():
    """What else of ours a pickle may hold, such as the scorer in a search."""
    truth, proba = [0, 1, 1], [0.2, 0.7, 0.4]
    return {
        "curve": metrics.error_reject_curve(truth, proba),
        "bins": metrics.reliability_bins(truth, proba),
        "scorer": metrics.make_scorer(metrics.reject_rate_at_error, max_error=0.1),
        "unfitted": SVC(C=3),
    }


def unpickled(name):
    with zipfile.ZipFile(PICKLES / "pickles.zip") as archive:
        return pickle.loads(archive.read(name))


@pytest.mark.parametrize(
    ("name", "lines"), [("decimal-commas", "1,125;none\n1.125;none"), ("wide", "1:1\n2:1 60000:1")]
)
def test_a_model_that_was_trained_on_a_file_reads_its_files(cli, name, lines):
    Path("new").write_text(lines)
    found = cli("predict", MODELS / "format-1/from-files" / f"{name}.svm", "new").frame()
    assert found.prediction.tolist() == ["low", "high"]


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_opens_whole(path, tmp_path, cli):
    expected = records.read(path.with_name("answers.json"))[path.stem]
    attributes = records.read(path.with_name("attributes.json"))[path.stem]
    save(load(path), tmp_path / "again.svm")
    proba = expected.pop("proba", 0)
    for estimator in (load(path), load(tmp_path / "again.svm")):
        found = answers(estimator, SAVABLE[path.stem][-1])
        np.testing.assert_allclose(found.pop("proba", 0), proba, atol=1e-7)
        assert repr(found) == repr(expected)  # the labels' types too
        assert list(records.differences(records.record(estimator), attributes, 1e-9)) == []
    assert "support vectors" in cli("inspect", path).out


def test_every_kind_is_kept():
    for version, own in BY_FORMAT.items():
        assert {path.stem for path in KEPT if path.parent.name == f"format-{version}"} == set(own)
    assert set(records.read(PICKLES / "answers.json")) == set(PICKLABLE)


@pytest.mark.parametrize("name", PICKLABLE)
def test_a_released_pickle_opens_whole(name, tmp_path):
    _, X, y, rows = PICKLABLE[name]
    expected, old = records.read(PICKLES / "answers.json")[name], unpickled(name)
    for estimator in (old, pickle.loads(pickle.dumps(old))):
        assert list(records.differences(all_of(estimator, rows), expected, 1e-6)) == []
    if name in SAVABLE:
        save(old, tmp_path / "saved.svm")
        assert answers(load(tmp_path / "saved.svm"), rows) == answers(old, rows)
    assert len(clone(old).fit(X, y).predict(rows)) == len(expected["answers"]["prediction"])


def test_a_pickle_opens_where_suresvm_has_not_been_imported():
    code = (
        "import pickle, sys, zipfile\n"
        "curve = pickle.loads(zipfile.ZipFile(sys.argv[1]).read('tools'))['curve']\n"
        "print(curve.reject_rate_at(0))"
    )
    command = [sys.executable, "-W", "ignore", "-c", code, PICKLES / "pickles.zip"]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(found) == pytest.approx(1 / 3)


def test_an_argument_that_a_pickle_lacks_gets_its_default():
    svc = SVC(C=3)
    del svc.max_time
    assert pickle.loads(pickle.dumps(svc)).get_params() == SVC(C=3).get_params()


def test_a_released_search_whose_second_fit_failed_opens_as_unfitted():
    left = {"_model": unpickled("tuned-global").kernel_model_}  # the release forgot all but this
    search = TunedSVC()
    vars(search).update(left)
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(search)).predict([[1, 2, 3, 4]])


def test_a_subclass_keeps_attributes_that_have_our_old_names():
    svc = unpickled("decoder-coupling")
    own = dict.fromkeys(("_model", "_held_out", "_rule", "_encoding", "_scaling", "model_"), "mine")
    vars(svc).update(own)
    assert own.items() <= vars(pickle.loads(pickle.dumps(svc)).with_decoder("hinge")).items()


@pytest.mark.parametrize(
    ("module", "name"),
    [("io.readers", "read_table"), ("persistence", "load"), ("persistence", "save")],
)
def test_a_released_pickle_may_name_a_public_function(module, name):
    assert pickle.loads(f"csuresvm.{module}\n{name}\n.".encode()) is getattr(suresvm, name)


def test_released_pickles_of_tools_open_whole():
    assert records.record(unpickled("tools")) == records.record(tools())


def keep_new_files(folder, savable):
    folder.mkdir(exist_ok=True)
    known, attributes = (records.read(folder / f"{n}.json") for n in ("answers", "attributes"))
    for name, (estimator, X, y, rows) in savable.items():
        path = folder / f"{name}.svm"
        if name not in known:
            save(clone(estimator).fit(X, y), path)
            known[name] = answers(load(path), rows)
        attributes.setdefault(name, records.record(load(path)))
    records.write(folder / "answers.json", known)
    records.write(folder / "attributes.json", attributes)


def keep_new_kinds():
    for version, savable in BY_FORMAT.items():
        keep_new_files(MODELS / f"format-{version}", savable)

    known = records.read(PICKLES / "answers.json")
    PICKLES.mkdir(exist_ok=True)
    with zipfile.ZipFile(PICKLES / "pickles.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        for name, (estimator, X, y, rows) in PICKLABLE.items():
            if name not in known:
                fitted = clone(estimator).fit(X, y)
                known[name] = all_of(fitted, rows)  # first, so that the pickle holds its caches
                archive.writestr(name, pickle.dumps(fitted, protocol=4))
        if "tools" not in archive.namelist():
            archive.writestr("tools", pickle.dumps(tools(), protocol=4))
    records.write(PICKLES / "answers.json", known)


if __name__ == "__main__":
    keep_new_kinds()
