"""`AutoClassifier`: the forms that it takes, and that it is what `suresvm train` does."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image
from release.kinds import flowers, raw_table
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from typer.main import get_command

from suresvm import SVC, AutoClassifier, RejectClassifier, TunedSVC, load, read_table, review, save
from suresvm.cli.main import app
from suresvm.estimators import base
from suresvm.features import TablePreparer

QUICK = {"C": 3, "gamma": 0.5}


@pytest.fixture
def table():
    """With a column of each type. It is also in table.csv."""
    names = np.array(["setosa", "versicolor", "virginica", "wide"])
    table = raw_table().assign(kind=names[flowers()[1]])
    table["when"] = np.random.default_rng(0).permutation(table.when)  # or time would tell the kind
    table.to_csv("table.csv", index=False)
    return read_table("table.csv")


def rows_and_labels(table):
    return table.drop(columns="kind"), table["kind"]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--max-error 0.3 --guarantee 0.7 --test 0.2",
            {"max_error": 0.3, "guarantee": 0.7, "test": 0.2},
        ),
        ("--C 1,10 --drop note --novelty 0.05", {"C": [1, 10], "drop": ["note"], "novelty": 0.05}),
        ("--gamma 1 --group site --weight d", {"gamma": 1, "group": "site", "weight": "d"}),
        ("--C 3 --column-type c=categorical", {"C": 3, "column_types": {"c": "categorical"}}),
    ],
)
def test_the_command_and_python_give_the_same_model(cli, table, flags, options):
    cli(f"train table.csv -o model.svm {flags}")
    trained, fitted = load("model.svm"), AutoClassifier(**options).fit(*rows_and_labels(table))
    assert isinstance(trained, AutoClassifier)
    np.testing.assert_array_equal(trained.predict_proba(table), fitted.predict_proba(table))
    assert trained.decide(table).to_records() == fitted.decide(table).to_records()
    assert (trained.metrics_, trained.test_metrics_) == (fitted.metrics_, fitted.test_metrics_)
    assert trained.candidates(table, 0.9) == fitted.candidates(table, 0.9)


def test_every_option_of_train_that_shapes_the_model_is_an_argument():
    options = {option.name for option in get_command(app).commands["train"].params}
    of_files = {"data", "output", "labels", "separator", "quote", "encoding", "header", "sheet"}
    assert options - of_files - {"scheduler", "verbose", "no_time"} <= set(
        AutoClassifier().get_params()
    )


@pytest.mark.parametrize(
    "form",
    [pl.from_pandas, pa.table, lambda frame: frame.to_dict("records"), lambda f: f.to_dict("list")],
    ids=["polars", "arrow", "records", "columns"],
)
def test_any_form_of_a_table_gives_the_same_model(table, form):
    X, y = rows_and_labels(table)
    options = {**QUICK, "threshold": 0.7, "test": 0.2}
    expected = AutoClassifier(**options).fit(X, y).decide(X).to_records()
    with_y, with_target = AutoClassifier(**options), AutoClassifier(**options, target="kind")
    assert with_y.fit(form(X), y.tolist()).decide(form(X)).to_records() == expected
    assert with_target.fit(form(table)).decide(X).to_records() == expected


def test_rows_without_names_may_mix_numbers_and_words(table):
    X, y = table[["c", "site", "d"]], table["kind"]
    rows = X.to_numpy().tolist()
    np.testing.assert_array_equal(
        AutoClassifier(**QUICK).fit(rows, y).predict_proba(rows),
        AutoClassifier(**QUICK).fit(X, y).predict_proba(X),
    )


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_list_of_texts_is_one_column_of_text(table, form):
    model = AutoClassifier(**QUICK, threshold=0.5).fit(form(table["note"].tolist()), table["kind"])
    decision = model.decide(form(["a blue flower, bed 3", "nothing known"]))
    assert decision.prediction[0] == "versicolor"
    assert decision.accepted.tolist() == [True, False]


@pytest.mark.parametrize("features", [None, "concavity-contour"])
def test_images_come_as_a_stack_or_a_list_or_from_pillow(features):
    images, y = load_digits().images[:200].astype(np.uint8) * 15, load_digits().target[:200]
    model = AutoClassifier(C=10, gamma=0.1, features=features, clean=features is None)
    expected = clone(model).fit(images[:150], y[:150]).predict_proba(images[150:])
    assert np.mean(expected.argmax(axis=1) == y[150:]) > 0.7
    for listed in (list(images), list(map(Image.fromarray, images))):
        found = model.fit(listed[:150], y[:150]).predict_proba(listed[150:])
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_without_a_rule_it_accepts_every_ordinary_row(table):
    model = AutoClassifier(**QUICK).fit(*rows_and_labels(table))
    save(model, "model.svm")
    for own in (model, load("model.svm")):
        decision = own.decide(table)
        assert decision.accepted.all()
        np.testing.assert_array_equal(decision.confidence, model.predict_proba(table).max(axis=1))
        assert (own.threshold_, own.estimate_, own.certificate_) == (0, None, None)


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("", [150]),
        ("--max-error 0.1", [150]),
        ("--test table.csv", [150]),
        ("--test 0.2", [150, 120]),
        ("--max-error 0.3 --guarantee 0.7", [150, 120]),
        ("--max-error 0.3 --guarantee 0.7 --test 0.2", [150, 96]),
    ],
)
def test_the_preparation_is_fitted_once_and_once_more_to_split(cli, table, calls_of, flags, sizes):
    calls = calls_of(TablePreparer, "fit")
    cli(f"train table.csv -o model.svm --C 3 --gamma 0.5 {flags}")
    assert [len(call.arguments[1]) for call in calls] == sizes


def test_the_test_split_has_no_say_in_the_model():
    X, y = flowers()
    X, fitted_on = X + np.random.default_rng(0).normal(0, 0.01, X.shape), []

    class Watched(TablePreparer):
        def fit(self, X, y=None):
            fitted_on.append(X)
            return super().fit(X, y)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("suresvm.estimators.auto_pipeline.TablePreparer", Watched)
        model = AutoClassifier(**QUICK, test=0.3).fit(X, y)
    is_trained = np.isin(X[:, 0], fitted_on[-1][:, 0])
    alone = AutoClassifier(**QUICK).fit(X[is_trained], y[is_trained])
    np.testing.assert_array_equal(model.predict_proba(X), alone.predict_proba(X))
    tested = log_loss(y[~is_trained], alone.predict_proba(X[~is_trained]))
    assert model.test_metrics_["n_samples"] == np.sum(~is_trained) == 45
    assert model.test_metrics_["log_loss"] == pytest.approx(tested)


def test_its_figures_are_those_of_its_held_out_probabilities(table):
    X, y = rows_and_labels(table)
    model = AutoClassifier().fit(X, y)
    assert model.metrics_["log_loss"] == pytest.approx(log_loss(y, model.held_out_proba_))
    assert model.metrics_["log_loss"] == pytest.approx(-model.estimator_[-1].best_score_)


def test_naming_c_does_not_change_how_the_columns_are_read(table):
    X, y = rows_and_labels(table.assign(b=[9999, *table.b[1:]]))
    expected = TablePreparer().fit_transform(X, y).toarray()
    for options, kind in (({"C": 3}, TunedSVC), (QUICK, SVC), ({"kernel": "linear", "C": 1}, SVC)):
        transformer, classifier = AutoClassifier(**options).fit(X, y).estimator_
        assert type(classifier) is kind
        np.testing.assert_array_equal(transformer.transform(X).toarray(), expected)


def test_rows_without_a_label_or_a_weight_are_absent(table):
    X, y = table[["b", "c", "d"]].copy(), table["kind"].copy()
    expected = AutoClassifier(**QUICK).fit(X[2:], y[2:]).predict_proba(X[2:])
    X.iloc[:2], y[0] = -50, None
    with pytest.warns(UserWarning, match="Skipped 1 row"):
        model = AutoClassifier(**QUICK).fit(X, y, sample_weight=np.arange(len(y)) != 1)
    np.testing.assert_array_equal(model.predict_proba(X[2:]), expected)
    assert np.isnan(model.held_out_proba_).any(axis=1).nonzero()[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({"kind": ["a", "b", "?"] * 50}, {}, "50 rows with no label"),
        ({"kind": ["a", "b", "#REF!"] * 50}, {}, "an error, not a class"),
        ({}, {"degree": 2}, "has no effect"),
    ],
)
def test_what_the_command_warns_of_python_warns_of(cli, table, change, options, words):
    table.assign(**change).to_csv("changed.csv", index=False)
    flags = " ".join(f"--{name} {value}" for name, value in (QUICK | options).items())
    assert words in cli(f"train changed.csv --target kind -o model.svm {flags}").err
    with pytest.warns(UserWarning, match=words):
        AutoClassifier(target="kind", **QUICK, **options).fit(table.assign(**change))


@pytest.mark.parametrize("method", ["decide", "predict", "predict_proba"])
def test_it_warns_of_drift_as_the_command_does(table, method):
    model = AutoClassifier(**QUICK).fit(*rows_and_labels(table))
    with warnings.catch_warnings(action="error"):
        getattr(model, method)(table)
    with pytest.warns(UserWarning, match="drifted"):
        getattr(model, method)(table.assign(c=table.c * 100))


def test_a_warning_points_at_the_callers_line(table):
    model = AutoClassifier(**QUICK).fit(*rows_and_labels(table))
    with pytest.warns(UserWarning, match="drifted") as caught:
        model.decide(table.assign(c=table.c * 100))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("options", [QUICK, {"C": [1, 3], "gamma": 1}])
def test_a_fitted_model_takes_a_new_device(table, options, calls_of):
    model = AutoClassifier(**options).fit(*rows_and_labels(table))
    calls = calls_of(base, "on_device")
    with warnings.catch_warnings(action="ignore"):  # of a GPU that is absent
        for device in ("cuda", "cpu"):
            model.set_params(device=device).predict(table)
    assert [call.arguments[1] for call in calls] == ["cuda", "cpu"]


def test_load_keeps_the_fit_of_a_pickle(table):
    model = AutoClassifier(target="kind", max_error=0.1).fit(table)
    Path("model.pickle").write_bytes(pickle.dumps(model))
    loaded = load("model.pickle", allow_pickle=True)
    assert loaded.decide(table).to_records() == model.decide(table).to_records()


WITH_MISSING = {
    "list with NaN": lambda labels: [np.nan if own is None else own for own in labels],
    "Arrow dictionary": lambda labels: pa.chunked_array([labels]).dictionary_encode(),
    "Polars": pl.Series,
    "pandas": lambda labels: pd.Series(labels).convert_dtypes(),
}


@pytest.mark.parametrize("form", WITH_MISSING.values(), ids=WITH_MISSING)
@pytest.mark.parametrize("classes", [["a", "b", "c", "d"], [2, 10, 11, 12]])
def test_a_missing_label_is_never_a_class(form, classes):
    X, y = flowers()
    labels = [None if row % 10 == 3 else classes[own] for row, own in enumerate(y)]
    with pytest.warns(UserWarning, match="with no label"):
        model = AutoClassifier(**QUICK).fit(X, form(labels))
    assert list(map(str, model.classes_)) == list(map(str, classes))
    assert np.isnan(model.held_out_proba_[:, 0]).tolist() == [own is None for own in labels]
    with pytest.raises(ValueError, match="no label, at row 3"):
        SVC().fit(X, form(labels))


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("form", [list, np.asarray, pa.array, pd.Series.to_frame])
def test_labels_left_in_the_table_are_no_feature(table, form):
    X, y = rows_and_labels(table)
    model = AutoClassifier(**QUICK).fit(table, form(y))
    expected = AutoClassifier(**QUICK).fit(X, y).held_out_proba_
    np.testing.assert_array_equal(model.held_out_proba_, expected)


def test_a_threshold_may_be_given_by_class(table):
    threshold = {"setosa": 0.6, "versicolor": 0.7, "virginica": 0.8, "wide": 0.9}
    model = AutoClassifier(target="kind", threshold=threshold, **QUICK).fit(table)
    assert model.threshold_ == pytest.approx([0.6, 0.7, 0.8, 0.9])


@pytest.mark.parametrize("form", [pd.Index, pd.Series, pl.Series, np.array])
def test_names_of_columns_are_saved_in_any_form(table, form):
    save(AutoClassifier(target="kind", drop=form(["note"]), **QUICK).fit(table), "model.svm")
    assert list(load("model.svm").drop) == ["note"]


def test_folds_by_position_are_of_the_callers_rows(table):
    pairs = list(KFold(3, shuffle=True, random_state=0).split(table))
    folds = np.zeros(len(table), int)
    for number, (_, test) in enumerate(pairs):
        folds[test] = number
    masks = [(folds != number, folds == number) for number in range(3)]
    first, *others = (
        AutoClassifier(target="kind", test=0.2, cv=cv, **QUICK).fit(table).held_out_proba_
        for cv in (pairs, iter(pairs), PredefinedSplit(folds), masks)
    )
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_a_rule_on_training_rows_is_said_to_be_so(table):
    with pytest.warns(UserWarning, match="rests on training rows"):
        AutoClassifier(target="kind", cv="train", max_error=0.1, **QUICK).fit(table)


def test_it_is_scored_by_its_target_column(table):
    model = AutoClassifier(target="kind", **QUICK).fit(table)
    assert model.score(table) == np.mean(model.predict(table) == table["kind"])


def test_a_repeated_column_is_named(table):
    with pytest.raises(ValueError, match="More than one column is named 'b'"):
        AutoClassifier().fit(table[["b", "b", "c"]], table["kind"])


def test_a_slip_in_an_option_costs_no_training(table, calls_of):
    calls = calls_of(SVC, "fit")
    for options in ({"priors": {"rose": 1}}, {"drop": ["e"]}, {"test": 2}, {"features": "edges"}):
        with pytest.raises(ValueError, match=r"priors|no column 'e'|test must|features must"):
            AutoClassifier(**QUICK, **options).fit(*rows_and_labels(table))
    assert calls == []


def test_it_works_with_the_tools_that_take_a_fitted_model(table):
    X, y = rows_and_labels(table)
    model = AutoClassifier(**QUICK).fit(X[::2], y[::2])
    gate = RejectClassifier(FrozenEstimator(model), max_reject=0.2, novelty=0.05)
    save(gate.fit(X[1::2], y[1::2]), "gate.svm")
    assert load("gate.svm").decide(X).to_records() == gate.decide(X).to_records()
    assert review.explain(model, X[:1]).prediction == model.predict(X[:1])[0]
    assert model.for_serving().predict(X[:2])["accepted"].tolist() == [True, True]
    assert cross_val_score(AutoClassifier(**QUICK), X, y, cv=2).min() > 0.9
    wrong = y.mask(y.index == 60, "setosa")
    assert review.audit(X, wrong, AutoClassifier(**QUICK)).row[0] == 60


@pytest.mark.parametrize(
    "flags",
    ["", "--max-error 0.1", "--max-error 0.2 --guarantee 0.8 --costs yes=3 --test 0.2 --cascade"],
)
def test_train_prints_the_result_first_and_briefly(cli, table, flags):
    many = {f"answer {k}": np.roll(["a", "b", "c", "b", "a"] * 30, k) for k in range(25)}
    two = table.assign(**many, kind=np.where(table.kind == "versicolor", "yes", "no"))
    two.drop(columns="id").to_csv("two.csv", index=False)
    result = cli(f"train two.csv --target kind -o model.svm {flags}")
    lines = result.out.splitlines()
    assert "error rate" in lines[0]
    assert len(lines) + (0 if "cascade" in flags else len(result.err.splitlines())) <= 20


def test_inspect_gives_the_settings_as_json(cli, table):
    cli("train table.csv -o model.svm --max-error 0.05 --drop shop")
    found, model = json.loads(cli("inspect model.svm --json").out), load("model.svm")
    assert found["members"] == model.estimator_[-1].members_
    assert (found["metrics"], found["classes"]) == (model.metrics_, model.classes_.tolist())
    assert found["rule"]["thresholds"] == [model.threshold_] * 4
    types = {column["name"]: column["type"] for column in found["columns"]}
    assert [types[name] for name in ("a", "site", "when", "note", "shop")] == [
        *("numeric", "categorical", "dates", "text", None)
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks():
    check_estimator(AutoClassifier(C=3, gamma=1), on_skip=None)
