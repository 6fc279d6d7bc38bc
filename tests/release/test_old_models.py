"""Released model files and pickles, with their answers and attributes. None is made again."""

import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sklearn
from release import kinds, records
from release.records import answers
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import suresvm
from suresvm import SVC, TunedSVC, load, metrics, review, save
from suresvm.modelfile import FORMAT, schema

MODELS = Path(__file__).with_name("models")
KEPT = sorted(MODELS.glob("*/*.svm"))
BY_FORMAT = {1: kinds.in_format_1(), 2: kinds.in_format_2(), 3: kinds.in_format_3()}
SAVABLE = BY_FORMAT[1] | BY_FORMAT[2]
PICKLABLE = SAVABLE | kinds.only_picklable()
KINDS = PICKLABLE | kinds.since_0_2()
ROWS = {name: own[-1] for name, own in (KINDS | BY_FORMAT[3] | kinds.from_the_command()).items()}
# By folder: its file of answers, and the kinds in its archive.
PICKLES = {"pickles": ("answers.json", PICKLABLE), "0.2": ("pickles.json", KINDS)}
EACH_PICKLE = [(folder, name) for folder, (_, own) in PICKLES.items() for name in own]
# An `AutoSVC` had these of its first member, which CHANGELOG.md says are gone.
OF_THE_FIRST_MEMBER = (
    *("best_estimator_", "best_index_", "best_params_", "best_score_", "cv_results_", "scoring_"),
    *("code_", "cv_", "cv_reason_"),
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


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


def unpickled(name, folder="pickles"):
    with zipfile.ZipFile(MODELS / folder / "pickles.zip") as archive:
        return load(archive.extract(name), allow_pickle=True)


def reopened(estimator):
    Path("again.pickle").write_bytes(pickle.dumps(estimator))
    return load("again.pickle", allow_pickle=True)


def still_kept(record):
    if isinstance(record, list):
        return list(map(still_kept, record))
    if not isinstance(record, dict):
        return record
    gone = OF_THE_FIRST_MEMBER if record.get("class") == "AutoSVC" else ()
    return {key: still_kept(own) for key, own in record.items() if key not in gone}


@pytest.mark.parametrize(
    ("name", "lines"), [("decimal-commas", "1,125;none\n1.125;none"), ("wide", "1:1\n2:1 60000:1")]
)
@pytest.mark.parametrize("folder", ["format-1", "format-3"])
def test_a_model_that_was_trained_on_a_file_reads_its_files(cli, folder, name, lines):
    Path("new").write_text(lines)
    found = cli("predict", MODELS / folder / "from-files" / f"{name}.svm", "new").frame()
    assert found.prediction.tolist() == ["low", "high"]


@pytest.mark.filterwarnings("ignore:These rows have drifted", "ignore:.*too few to rule out")
@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_opens_whole(path, cli):
    expected = records.read(path.with_name("answers.json"))[path.stem]
    attributes = still_kept(records.read(path.with_name("attributes.json"))[path.stem])
    save(load(path), "again.svm")
    proba, candidates = expected.pop("proba", 0), expected.pop("candidates", None)
    for estimator in (load(path), load("again.svm")):
        found = answers(estimator, ROWS[path.stem])
        np.testing.assert_allclose(found.pop("proba", 0), proba, atol=1e-7)
        assert repr(found) == repr(expected)  # the labels' types too
        assert list(records.differences(records.record(estimator), attributes, 1e-9)) == []
        if candidates is not None:
            assert review.candidates(estimator, ROWS[path.stem], 0.9) == candidates
    assert "support vectors" in cli("inspect", path).out
    assert json.loads(cli("inspect again.svm --json").out)["format"] == 3


@pytest.mark.parametrize("folder", ["0.2", "format-3"])
@pytest.mark.parametrize("name", kinds.from_the_command())
def test_the_command_predicts_with_its_released_models(name, folder, cli):
    expected = records.read(MODELS / folder / "answers.json")[name]
    ROWS[name].to_csv("new.csv", index=False)
    found = cli("predict", MODELS / folder / f"{name}.svm", "new.csv")
    found = found.frame(dtype={"prediction": str})
    assert found.prediction.tolist() == list(map(str, expected["prediction"]))
    if "reason" in expected:
        assert found.reason.tolist() == expected["reason"]
    else:  # that release checked no row without a rule
        is_broken = ROWS[name].b > 100
        assert (found.reason != "").tolist() == is_broken.tolist()
    np.testing.assert_allclose(found.filter(like="p_"), expected["proba"], atol=1e-7)


def test_a_member_without_weight_stays_only_where_it_measures_novelty(cli):
    def n_vectors(name):
        return json.loads(cli("inspect --json", MODELS / f"0.2/{name}.svm").out)[
            "n_support_vectors"
        ]

    assert n_vectors("unweighted-first-member") < n_vectors("unweighted-first-member-novelty")


def test_a_released_model_with_a_text_model_answers_as_it_did():
    pytest.importorskip("sentence_transformers")
    folder, (unfitted, _, _, rows) = MODELS / "format-3/text-model", kinds.with_a_text_model()
    found = answers(load(folder / "embedding.svm", text_model=unfitted.text_model), rows)
    expected = records.read(folder / "answers.json")["embedding"]
    assert list(records.differences(found, expected, 1e-4)) == []  # the encoder works in float32


def test_every_type_of_the_present_format_is_kept():
    found = set()
    for path in (MODELS / f"format-{FORMAT}").rglob("*.svm"):
        with zipfile.ZipFile(path) as archive:
            manifest = archive.read("model.json").decode()
        assert json.loads(manifest)["version"] == FORMAT
        found.update(re.findall(r'"type": ?"([^"]+)"', manifest))
    assert set(schema.all_types()) - found == set()


def test_every_kind_is_kept():
    for version, own in BY_FORMAT.items():
        assert {path.stem for path in KEPT if path.parent.name == f"format-{version}"} >= set(own)
    assert {path.stem for path in KEPT} >= set(ROWS) - {*kinds.only_picklable(), "around-another"}


@pytest.mark.filterwarnings("ignore:These rows have drifted", "ignore:.*too few to rule out")
@pytest.mark.parametrize(("folder", "name"), EACH_PICKLE)
def test_a_released_pickle_opens_whole(folder, name):
    if name == "around-another":  # it holds a scikit-learn model, too new for older versions
        pytest.importorskip("sklearn", minversion="1.9")
    _, X, y, rows = KINDS[name]
    expected = still_kept(records.read(MODELS / folder / PICKLES[folder][0])[name])
    old, candidates = unpickled(name, folder), expected.pop("candidates", None)
    if name == "around-another" and not sklearn.__version__.startswith("1.9."):
        # Later versions answer with it, but cannot list its arguments, which they have renamed.
        found = records.record(answers(old, rows))
        assert list(records.differences(found, expected["answers"], 1e-6)) == []
        return
    for estimator in (old, reopened(old)):
        assert list(records.differences(all_of(estimator, rows), expected, 1e-6)) == []
        if candidates is not None:
            assert review.candidates(estimator, rows, 0.9) == candidates
    if name not in (*kinds.only_picklable(), "around-another"):
        save(old, "saved.svm")
        assert answers(load("saved.svm"), rows) == answers(old, rows)
    if folder == "pickles":  # the oldest, which lack the most arguments
        assert len(clone(old).fit(X, y).predict(rows)) == len(expected["answers"]["prediction"])


@pytest.mark.parametrize(("folder", "name"), EACH_PICKLE)
def test_pickle_itself_refuses_a_released_model_and_does_not_misread_it(folder, name):
    with zipfile.ZipFile(MODELS / folder / "pickles.zip") as archive:
        content = archive.read(name)
    with pytest.raises((ImportError, AttributeError), match="suresvm"):
        pickle.loads(content)


def test_a_pickle_opens_only_on_request():
    with zipfile.ZipFile(MODELS / "0.2/pickles.zip") as archive:
        path = archive.extract("table")
    with pytest.raises(ValueError, match="allow_pickle=True"):
        load(path)
    Path("cut").write_bytes(Path(path).read_bytes()[:200])
    with pytest.raises(ValueError, match="whole pickle"):
        load("cut", allow_pickle=True)
    assert load(MODELS / "0.2/table.svm", allow_pickle=True).threshold_ == 0.8


def test_a_compressed_file_of_joblib_opens():
    found = answers(load(MODELS / "0.2/table.joblib", allow_pickle=True), ROWS["table"])
    assert found == answers(unpickled("table", "0.2"), ROWS["table"])


def test_an_argument_that_a_pickle_lacks_gets_its_default():
    svc = SVC(C=3)
    del svc.max_time
    assert reopened(svc).get_params() == SVC(C=3).get_params()


def test_a_released_search_whose_second_fit_failed_opens_as_unfitted():
    left = {"_model": unpickled("tuned-global").kernel_model_}  # the release forgot all but this
    search = TunedSVC()
    vars(search).update(left)
    with pytest.raises(NotFittedError):
        reopened(search).predict([[1, 2, 3, 4]])


def test_a_subclass_keeps_attributes_that_have_our_old_names():
    svc = unpickled("decoder-coupling")
    own = dict.fromkeys(("_model", "_held_out", "_rule", "_encoding", "_scaling", "model_"), "mine")
    vars(svc).update(own)
    assert own.items() <= vars(reopened(svc).with_decoder("hinge")).items()


@pytest.mark.parametrize(
    ("module", "name"),
    [("io.readers", "read_table"), ("persistence", "load"), ("persistence", "save")],
)
def test_a_released_pickle_may_name_a_public_function(module, name):
    Path("function").write_text(f"csuresvm.{module}\n{name}\n.")
    assert load("function", allow_pickle=True) is getattr(suresvm, name)


def test_released_pickles_of_tools_open_whole():
    assert records.record(unpickled("tools")) == records.record(tools())
    expected = records.read(MODELS / "0.2/pickles.json")["tools"]
    assert (
        list(records.differences(records.record(unpickled("tools", "0.2")), expected, 1e-9)) == []
    )


@pytest.mark.parametrize("cell", ["2021-04-03T14:05+09:00", "03.04.21 14:05", "1617458700"])
def test_a_model_that_saved_no_zone_or_format_reads_dates_as_it_did(cell):
    model, row = load(MODELS / "0.2" / "train-dates.svm"), ROWS["train-dates"][:1]
    found, expected = (
        model.predict_proba(row.assign(when=own)) for own in (cell, "03/04/2021 14:05")
    )
    np.testing.assert_array_equal(found, expected)
