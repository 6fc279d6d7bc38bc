"""The formats as a contract: which keys a file needs, and what a later release's file is told."""

import copy
import dataclasses
import json
import re
import zipfile
from pathlib import Path

import pytest
from reference import blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, decoders, libsvm, load, save

FOLDER = Path(__file__).with_name("models") / "format-1"
KEPT = sorted(FOLDER.parent.rglob("*.svm"))
PAGE = Path(__file__).parents[2] / "docs" / "reference" / "model-file.md"
# By kind of estimator, as that page has them.
OPTIONAL = {
    "SVC": {"device", "cv", "random_state", "cv_reason_", "beats_class_shares_"},
    "TunedSVC": {"device", "cv", "random_state"},
    "Mixture": {"cv_"},
    "RejectClassifier": {"random_state", "n_features_in_", "feature_names_in_"},
    "AutoSVC": {"random_state"},
    "CascadeClassifier": {"random_state"},
    "TablePreparer": {"sparse", "enrich", "dates", "text", "numeric", "day_first"},
    "ConcavityContour": {"clean"},
    "Pipeline": {"transform_input", "verbose"},
    "StandardScaler": {"n_samples_seen_", "var_"},
    "MinMaxScaler": {"n_samples_seen_", "data_min_", "data_max_", "data_range_"},
    "MaxAbsScaler": {"n_samples_seen_", "max_abs_", "clip"},
}


class File:
    def __init__(self, path, folder):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members["model.json"])
        self.path = folder / "changed.svm"

    def written(self):
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, content in (self.members | {"model.json": json.dumps(self.manifest)}).items():
                archive.writestr(name, content)
        return self.path

    def refusal(self):
        with pytest.raises(ValueError, match=r"changed\.svm") as caught:
            load(self.written())
        return str(caught.value)

    def objects(self, kind=None):
        return [node for node in dicts_in(self.manifest) if kind in (None, node.get("type"))]


def dicts_in(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from dicts_in(item)


@pytest.fixture
def table(tmp_path):
    return File(FOLDER / "table.svm", tmp_path)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_file_that_lacks_any_key_is_refused_by_its_name(path, tmp_path):
    file, tried = File(path, tmp_path), set()
    for node in file.objects():
        shape = (str(node.get("type")), *node)
        if shape in tried and node.get("type") in ("array", "dict", "column"):
            continue  # there are hundreds alike
        tried.add(shape)
        for key in [
            key for key in node if key not in ("training_file", "usual", "conformal_scores")
        ]:
            value = node.pop(key)
            assert re.search(rf"damaged.*'{key}' is missing", file.refusal())
            node[key] = value
    load(file.written())


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_file_that_lacks_an_estimators_entry_is_refused_by_its_name(path, tmp_path):
    file = File(path, tmp_path)
    for recipe in (node["fields"] for node in file.objects("recipe")):
        for part in (recipe["parameters"], recipe["attributes"]):
            entries = part["items"]
            for key in {key for key, _ in entries} - OPTIONAL.get(recipe["kind"], set()):
                part["items"] = [entry for entry in entries if entry[0] != key]
                assert re.search(rf"damaged.*'{key}' is missing", file.refusal())
            part["items"] = entries
    load(file.written())


def test_a_file_that_lacks_any_array_is_refused_by_its_name(table):
    whole = table.members
    for name in set(whole) - {"model.json"}:
        table.members = {other: content for other, content in whole.items() if other != name}
        assert f"{name} is missing" in table.refusal()


def test_a_transformer_that_cleans_must_say_so(tmp_path):
    file = File(FOLDER.with_name("format-2") / "scans.svm", tmp_path)
    for node in file.objects("dict"):
        node["items"] = [entry for entry in node["items"] if entry[0] != "clean"]
    assert "'clean' is missing" in file.refusal()


def test_a_search_that_lacks_its_best_c_is_refused(tmp_path):
    file = File(FOLDER / "tuned-global.svm", tmp_path)
    attributes = dict(file.manifest["estimator"]["fields"]["attributes"]["items"])
    del attributes["best_params_"]["items"][0]
    assert "'C' is missing" in file.refusal()


def test_a_model_from_libsvm_needs_no_record_of_its_training(tmp_path):
    X, y = blobs()
    libsvm.write_model(SVC(decoder="wu-lin-weng").fit(X, y), tmp_path / "theirs")
    imported = libsvm.read_model(tmp_path / "theirs")
    save(imported, tmp_path / "ours.svm")
    assert (load(tmp_path / "ours.svm").dual_coef_ == imported.dual_coef_).all()


def test_a_scaler_that_was_filled_in_by_hand_is_saved(tmp_path):
    (X, y), scaler = blobs(), StandardScaler()
    scaler.mean_, scaler.scale_, scaler.n_features_in_ = X.mean(axis=0), X.std(axis=0), 4
    pipeline = make_pipeline(scaler, SVC().fit(scaler.transform(X), y))
    save(pipeline, tmp_path / "model.svm")
    assert (load(tmp_path / "model.svm").predict_proba(X) == pipeline.predict_proba(X)).all()


@pytest.mark.parametrize(
    "decoder",
    [
        *(decoders.Likelihood(normalize=1), decoders.Likelihood(normalize=None)),
        *(decoders.HastieTibshirani(weighted=0), decoders.WuLinWeng(libsvm_order=[2, 0, 1])),
    ],
    ids=repr,
)
def test_a_decoders_options_come_back_as_they_were_given(tmp_path, decoder):
    X, y = blobs()
    svc = SVC(decoder=decoder).fit(X, y.astype("timedelta64[D]"))
    save(svc, tmp_path / "model.svm")
    loaded = load(tmp_path / "model.svm")
    assert repr(loaded.decoder_) == repr(decoder)
    assert (loaded.predict(X) == svc.predict(X)).all()


def test_an_estimator_that_lacks_a_needed_attribute_is_not_saved(tmp_path):
    svc = SVC().fit(*blobs())
    del svc.n_iter_
    with pytest.raises(ValueError, match="lacks n_iter_"):
        save(svc, tmp_path / "model.svm")
    assert not list(tmp_path.iterdir())


def asks_for_an_upgrade(message):
    return "Upgrade suresvm" in message and "damaged" not in message


def test_an_added_key_or_kind_asks_for_an_upgrade(table):
    for node in (node for node in table.objects() if "fields" in node):
        original = copy.copy(node)
        node["fields"] = original["fields"] | {"novel": 1}
        assert asks_for_an_upgrade(table.refusal())
        assert "'novel'" in table.refusal()
        node.update(original, type=original["type"] + "-2")
        assert asks_for_an_upgrade(table.refusal())
        node.update(original)


@pytest.mark.parametrize(("kind", "key"), [("kernel", "name"), ("recipe", "kind")])
def test_an_unknown_name_asks_for_an_upgrade(table, kind, key):
    table.objects(kind)[0]["fields"][key] = "Novel"
    assert asks_for_an_upgrade(table.refusal())


def test_a_later_format_asks_for_an_upgrade(table, cli):
    table.manifest = {"format": "suresvm", "version": 3}
    assert asks_for_an_upgrade(table.refusal())
    assert cli("inspect changed.svm", check=False).fails_with("format 3")


def test_a_later_versions_file_opens_if_it_can_and_else_asks_for_an_upgrade(table):
    table.manifest["written_by"] = "10.0.0"
    load(table.written())
    table.manifest["model"]["fields"]["n_features"] = [7]
    assert asks_for_an_upgrade(table.refusal())


@pytest.mark.parametrize("kind", decoders.BY_NAME.values())
def test_a_decoder_saves_all_of_its_fields(kind):
    assert list(kind.saved) == [field.name for field in dataclasses.fields(kind)]


def test_the_page_names_every_type_and_key(tmp_path):
    def head(line):
        return line.partition(" | ")[0]

    written = PAGE.read_text("utf-8").partition("### Objects")[2]
    for node in (node for path in KEPT for node in File(path, tmp_path).objects()):
        if "fields" in node:
            row = next(line for line in written.splitlines() if f"`{node['type']}`" in head(line))
            assert [key for key in node["fields"] if f"`{key}`" not in row] == []
