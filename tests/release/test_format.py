"""The formats as a contract: which keys a file needs, and what a later release's file is told."""

import contextlib
import copy
import dataclasses
import json
import re
import warnings
import zipfile
from pathlib import Path

import pytest
from reference import blobs
from release import kinds
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, decoders, libsvm, load, save
from suresvm.estimators.deciding import FINDINGS
from suresvm.modelfile import FORMAT, schema

MODELS = Path(__file__).with_name("models")
# The small ones come first, since they are quicker to damage.
KEPT = sorted(MODELS.rglob("*.svm"), key=lambda path: (path.stat().st_size, path))
KEPT.remove(MODELS / "format-3/text-model/embedding.svm")  # it would need the extra `text`
PAGE = Path(__file__).parents[2] / "docs" / "develop" / "model-file.md"
# By kind of estimator, as that page has them.
OPTIONAL = {
    "SVC": {"cv", "random_state", "cv_reason_", "beats_class_shares_"},
    "TunedSVC": {"cv", "random_state"},
    "Mixture": {"cv_", "cv_reason_", "beats_class_shares_"},
    "RejectClassifier": {
        "random_state",
        "metrics_",
        "n_features_in_",
        "feature_names_in_",
        *FINDINGS,
    },
    "AutoClassifier": {"cv", "random_state", "n_features_in_", "feature_names_in_", *FINDINGS},
    "AutoSVC": {"random_state", "best_score_"},
    "AutoEnsemble": {"random_state", "best_score_"},
    "CascadeClassifier": {"random_state"},
    "Pipeline": {"memory", "transform_input", "verbose"},
    "StandardScaler": {"n_samples_seen_", "var_"},
    "MinMaxScaler": {"n_samples_seen_", "data_min_", "data_max_", "data_range_"},
    "MaxAbsScaler": {"n_samples_seen_", "max_abs_", "clip"},
}
# Formats 1 and 2 gained these on the way.
ONCE_OPTIONAL = {
    "SVC": {"device"},
    "TunedSVC": {"device"},
    "TablePreparer": {"sparse", "enrich", "dates", "text", "numeric", "day_first"},
    "ConcavityContour": {"clean"},
}
OLD_RECORDS = ("training_file", "usual", "truth_ranks")
BY_FORMAT = (kinds.in_format_1, kinds.in_format_2, kinds.in_format_3)
ROWS = {
    name: own[-1]
    for group in (*BY_FORMAT, kinds.since_0_2, kinds.from_the_command)
    for name, own in group().items()
}


class File:
    def __init__(self, path, folder):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members["model.json"])
        self.path, self.is_old = folder / "changed.svm", self.manifest["version"] < FORMAT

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


@pytest.fixture(scope="module", params=["earlier formats", "present format"])
def paths(request):
    present = [path for path in KEPT if f"format-{FORMAT}" in path.relative_to(MODELS).parts]
    earlier = [path for path in KEPT if path not in present]
    return present if request.param == "present format" else earlier


def named(name, paths):
    return next(path for path in paths if path.stem == name and path.parent.name != "0.2")


@pytest.fixture
def files(paths, tmp_path):
    """By name. They have most parts in common, so a test tries each kind of part once."""
    return ((path.stem, File(path, tmp_path)) for path in paths)


@pytest.fixture
def table(paths, tmp_path):
    return File(named("table", paths), tmp_path)


def test_a_file_that_lacks_any_key_is_refused_by_its_name(files):
    tried = set()
    for name, file in files:
        owners = {id(node["fields"]): node["type"] for node in file.objects() if "fields" in node}
        for node in file.objects():
            if (shape := (str(node.get("type")), owners.get(id(node)), *node)) in tried:
                continue
            tried.add(shape)
            has_records = file.is_old and node is file.manifest
            for key in [key for key in node if not (has_records and key in OLD_RECORDS)]:
                value = node.pop(key)
                assert re.search(rf"damaged.*'{key}' is missing", file.refusal()), name
                node[key] = value
        load(file.written())


def first_members(file):
    """An old `AutoSVC` has an `SVC` within it, of which only the class shares are still read."""
    for recipe in (node["fields"] for node in file.objects("recipe")):
        attributes = dict(recipe["attributes"]["items"])
        if recipe["kind"] == "AutoSVC" and attributes:
            yield attributes["best_estimator_"]["fields"]


def test_a_file_that_lacks_an_estimators_entry_is_refused_by_its_name(files):
    tried = set()
    for name, file in files:
        unread = list(first_members(file)) if file.is_old else []
        for recipe in (own["fields"] for own in file.objects("recipe")):
            if recipe in unread:
                continue
            optional = OPTIONAL.get(recipe["kind"], set())
            if file.is_old:
                optional = optional | ONCE_OPTIONAL.get(recipe["kind"], set())
            for part in (recipe["parameters"], recipe["attributes"]):
                entries = part["items"]
                keys = frozenset(key for key, _ in entries)
                if (shape := (recipe["kind"], keys)) in tried:
                    continue
                tried.add(shape)
                for key in keys - optional:
                    part["items"] = [entry for entry in entries if entry[0] != key]
                    assert re.search(rf"damaged.*'{key}' is missing", file.refusal()), name
                part["items"] = entries


def opens_or_is_refused(path, rows):
    """What opens must answer, or else refuse the rows as it would any that do not fit."""
    try:
        estimator = load(path)
    except ValueError as error:
        return path.name in str(error)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
        estimator.predict(rows)
    return True


def test_any_key_with_a_wrong_value_gives_a_clear_error_or_a_working_model(files):
    tried = set()
    for name, file in (own for own in files if own[0] in ROWS):
        for node in (node for node in file.objects() if "fields" in node):
            fields, kind = node["fields"], node["type"]
            for key, value in [own for own in fields.items() if (kind, own[0]) not in tried]:
                tried.add((kind, key))
                for fields[key] in (None, -1, 10**12, "os.system", []):
                    place = (name, kind, key, fields[key])
                    assert opens_or_is_refused(file.written(), ROWS[name]), place
                fields[key] = value


def test_a_file_that_lacks_any_array_is_refused_by_its_name(table):
    whole = table.members
    for name in set(whole) - {"model.json"}:
        table.members = {other: content for other, content in whole.items() if other != name}
        assert f"{name} is missing" in table.refusal()


def test_a_transformer_that_cleans_must_say_so(paths, tmp_path):
    file = File(named("scans", paths), tmp_path)
    for node in file.objects("dict"):
        node["items"] = [entry for entry in node["items"] if entry[0] != "clean"]
    cause = "ConcavityContour does not match" if file.is_old else "'clean' is missing"
    assert re.search(f"damaged.*{cause}", file.refusal())


def test_a_search_that_lacks_its_best_c_is_refused(paths, tmp_path):
    file = File(named("tuned-global", paths), tmp_path)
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


@pytest.mark.parametrize("name", ["rbf", "SVC"])
def test_an_unknown_kernel_or_estimator_asks_for_an_upgrade(table, name):
    table.manifest = json.loads(json.dumps(table.manifest).replace(f'{name}"', 'Novel"'))
    assert asks_for_an_upgrade(table.refusal())
    assert "Novel" in table.refusal()


def test_a_later_format_asks_for_an_upgrade(table, cli):
    table.manifest = {"format": "suresvm", "version": FORMAT + 1}
    assert asks_for_an_upgrade(table.refusal())
    assert cli("inspect changed.svm", check=False).fails_with(f"format {FORMAT + 1}")


def test_a_later_versions_file_opens_if_it_can_and_else_asks_for_an_upgrade(table):
    table.manifest["written_by"] = "10.0.0"
    load(table.written())
    table.manifest["model"]["fields"]["n_features"] = [7]
    assert asks_for_an_upgrade(table.refusal())


@pytest.mark.parametrize("kind", decoders.BY_NAME.values())
def test_a_decoder_saves_all_of_its_fields(kind):
    assert list(schema.keys_of(kind)) == [field.name for field in dataclasses.fields(kind)]


def test_the_page_names_every_type_and_key():
    rows = [line for line in PAGE.read_text("utf-8").splitlines() if line.startswith("| ")]
    for name, kind in schema.all_types().items():
        own = [row for row in rows if f"`{name}`" in row.partition(" | ")[0]]
        assert any(all(f"`{key}`" in row for key in schema.keys_of(kind)) for row in own), name
