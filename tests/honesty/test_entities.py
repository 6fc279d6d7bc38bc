"""Repeated identifiers: new entities get a model and a rule that hold for them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exporting.running import Exported
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator

from suresvm import AutoClassifier, RejectClassifier, export, load, review, save

QUICK = {"C": 10, "gamma": 3, "target": "label"}
TRAIN = "train train.csv -o m.svm --C 10 --gamma 3"
NAMINGS = {
    "digits": ("patient_id", lambda k: k + 1000),
    "words": ("who", lambda k: f"P-{k:04}"),
    "digits with no telling name": ("c7", lambda k: k * 7919 % 100_003),
}

pytestmark = pytest.mark.filterwarnings("ignore:These rows have drifted")


def visits(first, last, naming="digits", gap=3, n_visits=6, seed=0):
    """A patient's visits are alike, and all have one label."""
    random, (column, name_of) = np.random.default_rng([seed, first]), NAMINGS[naming]
    own = np.array([np.random.default_rng(k).normal(size=6) for k in range(first, last)])
    is_ill = own[:, 0] * gap + own[:, 5] > 0
    rows = own[:, :5].repeat(n_visits, axis=0)
    table = pd.DataFrame(rows + 0.15 * random.normal(size=rows.shape)).add_prefix("m")
    table.insert(0, column, np.repeat([name_of(k) for k in range(first, last)], n_visits))
    table["label"] = np.where(is_ill, "ill", "well").repeat(n_visits)
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


TRAINING, NEW, KNOWN = visits(0, 150), visits(150, 650, n_visits=2), visits(0, 150, seed=1)
MIXED = pd.concat([NEW[:30], KNOWN[:30]]).sample(frac=1, random_state=0).reset_index(drop=True)


def share_and_error(model, rows):
    prediction, _, accepted, _ = model.decide(rows)
    return accepted.mean(), (prediction != rows.label)[accepted].mean() if accepted.any() else 0


@pytest.fixture(scope="module")
def model():
    return AutoClassifier(**QUICK, max_error=0.1).fit(TRAINING)


@pytest.mark.parametrize("naming", NAMINGS)
def test_the_estimate_and_the_rule_hold_for_new_entities_and_known_ones_lose_nothing(naming):
    training, new, known = (
        visits(0, 150, naming),
        visits(150, 650, naming),
        visits(0, 150, naming, seed=1),
    )
    model = AutoClassifier(**QUICK, max_error=0.1).fit(training)
    unaware = AutoClassifier(**QUICK, max_error=0.1, entities=False, novelty=0).fit(training)
    share, error = share_and_error(model, new)
    assert share > 0.4
    assert error < 0.1 < 1 - unaware.score(new)
    assert model.metrics_["error_rate"] == pytest.approx(1 - model.score(new), abs=0.06)
    assert unaware.metrics_["error_rate"] < 0.02
    np.testing.assert_array_equal(model.predict_proba(known), unaware.predict_proba(known))


def test_the_model_for_new_entities_is_that_of_naming_the_group(model):
    named = AutoClassifier(**QUICK, max_error=0.1, group="patient_id").fit(TRAINING)
    assert named.for_known_entities_ is None
    assert model.decide(NEW).to_records() == named.decide(NEW).to_records()
    assert (
        model.decide(NEW.drop(columns="patient_id")).to_records() == named.decide(NEW).to_records()
    )


@pytest.mark.parametrize("option", ["drop", "identifiers"])
def test_an_identifier_that_is_no_feature_counts_too(option):
    model = AutoClassifier(**QUICK, **{option: ["patient_id"]}).fit(TRAINING)
    assert model.for_known_entities_.metrics_["error_rate"] < 0.5 * model.metrics_["error_rate"]


def test_of_two_identifiers_it_takes_the_one_with_the_larger_gap():
    table = TRAINING.assign(ward_id=TRAINING.patient_id // 3 + TRAINING.index % 4 * 1000)
    assert AutoClassifier(**QUICK).fit(table).entities_.column == "patient_id"


def with_ages(table):
    return table.assign(age=18 + table.patient_id * 37 % 61)


def test_the_identifier_wins_over_an_attribute_and_its_aliases_are_no_features():
    def complete(table):
        return with_ages(table).assign(mrn="M" + table.patient_id.astype(str))

    model = AutoClassifier(**QUICK, max_error=0.2).fit(complete(TRAINING))
    assert model.entities_.column in ("patient_id", "mrn")
    assert model.estimator_.feature_names_in_.tolist() == ["m0", "m1", "m2", "m3", "m4", "age"]
    assert share_and_error(model, complete(NEW))[0] > 0.4


def test_an_attribute_makes_groups_but_no_entity_is_known_by_it():
    training, new = (with_ages(own).drop(columns="patient_id") for own in (visits(0, 60), NEW))
    model = AutoClassifier(**QUICK).fit(training)
    assert model.for_known_entities_ is None
    assert model.metrics_["error_rate"] > 0.5 * (1 - model.score(new)) > 0.05


def test_a_known_hospital_does_not_make_its_new_patients_known():
    def complete(table):
        return table.assign(hospital=[f"h{k % 30}" for k in table.patient_id])

    model = AutoClassifier(**QUICK).fit(complete(TRAINING))
    assert model.entities_.column == "patient_id"


def test_a_placeholder_is_no_entity():
    table = TRAINING.assign(patient_id=TRAINING.patient_id.mask(TRAINING.patient_id < 1020, 0))
    model = AutoClassifier(**QUICK).fit(table.rename(columns={"patient_id": "c1"}))
    assert len(model.entities_.names) == 130


def test_intervals_count_entities_and_not_their_rows(model):
    low, high = model.metrics_["error_interval"]
    rate = model.metrics_["error_rate"]
    assert high - low > 1.5 * 2 * 1.96 * np.sqrt(rate * (1 - rate) / len(TRAINING))


def test_patients_who_enrol_one_after_another_are_no_drift_in_time():
    table = TRAINING.sort_values("patient_id").assign(day=pd.date_range("2020", periods=900))
    model = AutoClassifier(**QUICK | {"gamma": 1}).fit(table)
    assert not model.time_validation_["is_worse"]
    assert model.for_known_entities_.time_validation_ is None  # hardly any comes back


def test_an_identifier_that_changes_nothing_gets_no_second_model():
    table = visits(0, 900, n_visits=1).assign(patient_id=np.arange(900) % 150)
    assert AutoClassifier(C=1, gamma=1, target="label").fit(table).for_known_entities_ is None


def test_a_measurement_with_a_unit_is_no_entity():
    random = np.random.default_rng(0)
    weight, other = random.integers(1, 90, 1500), random.normal(size=(3, 1500))
    table = pd.DataFrame(other.T, columns=list("abc")).assign(weight=[f"{k} kg" for k in weight])
    table["label"] = 4 * (weight > 45) - 2 > random.logistic(size=1500)
    assert AutoClassifier(**QUICK).fit(table).entities_ is None


def test_an_onnx_file_knows_entities_whose_numbers_have_a_prefix():
    table, rows = visits(0, 150, "digits with no telling name"), MIXED[:40].drop(columns="label")
    numbers = table.pop("c7")
    model = AutoClassifier(**QUICK).fit(table.assign(fee=[f"Rs. {k}" for k in numbers]))
    assert model.entities_.column == "fee"
    rows["fee"] = (rows.pop("patient_id") - 1000) * 7919 % 100_003
    found = Exported.of(model, Path()).answers(rows)["probabilities"]
    expected = model.predict_proba(rows.assign(fee=[f"Rs. {k}" for k in rows.fee]))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_whole_measurements_are_no_entities(real_data):
    X, y = load_digits(return_X_y=True)
    ink = np.column_stack([X.reshape(-1, 8, 8).sum(axis=1), X.reshape(-1, 8, 8).sum(axis=2)])
    assert AutoClassifier(C=10, gamma=1).fit(ink, y).for_known_entities_ is None
    table = pd.read_csv(real_data / "satimage-train.csv")
    assert AutoClassifier(C=10, gamma=4, target="class").fit(table).for_known_entities_ is None


def test_every_route_gives_each_row_the_answer_of_its_own_model(model, cli):
    expected = model.decide(MIXED)
    is_known = MIXED.patient_id < 1150
    for own, rows in ((model.for_known_entities_, is_known), (model.estimator_, ~is_known)):
        np.testing.assert_allclose(
            model.predict_proba(MIXED)[rows], own.predict_proba(MIXED[rows]), atol=1e-6
        )
    save(model, "m.svm")
    loaded, records = load("m.svm"), MIXED.to_dict("records")
    MIXED.iloc[:, ::-1].to_csv("rows.csv", index=False)
    written = cli("predict m.svm rows.csv --candidates 0.9").frame()
    assert written.candidates.tolist() == list(map("|".join, loaded.candidates(MIXED, 0.9)))
    alone = pd.DataFrame([loaded.decide(record).to_records()[0] for record in records])
    for found in (written, alone, loaded.decide(records), loaded.decide(MIXED.to_numpy())):
        assert list(found.reason) == expected.reason.tolist()
        np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-5)
    for row in (is_known.idxmax(), is_known.idxmin()):
        why = review.explain(loaded, MIXED[row : row + 1], TRAINING, TRAINING.label)
        assert why.probability == pytest.approx(expected.confidence[row], abs=1e-5)
        assert why.prediction in cli(f"explain m.svm rows.csv --row {row + 2}").out


@pytest.mark.parametrize(
    ("naming", "options"),
    [("words", {}), ("digits with no telling name", {}), ("digits", {"drop": ["patient_id"]})],
)
def test_an_onnx_file_tells_known_entities_from_new(naming, options):
    model = AutoClassifier(**QUICK, threshold=0.9, **options).fit(visits(0, 150, naming))
    rows = visits(130, 170, naming, n_visits=1, seed=1)
    export(model, "m.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("m.onnx")
    feed = {
        one.name: rows[[one.name]].astype(str if "string" in one.type else float).to_numpy()
        for one in session.get_inputs()
    }
    labels, proba, accepted = session.run(None, feed)
    np.testing.assert_allclose(proba, model.predict_proba(rows), atol=1e-4)
    assert (labels.tolist(), accepted.tolist()) == (
        model.predict(rows).tolist(),
        model.accept(rows).tolist(),
    )


def test_a_file_without_the_identifier_is_said_to_be_of_new_entities(model, cli):
    save(model, "m.svm")
    KNOWN.rename(columns={"patient_id": "patient"}).to_csv("rows.csv", index=False)
    assert cli("predict m.svm rows.csv").err.count("lack 'patient_id'") == 1


def test_a_test_split_is_of_whole_entities():
    model = AutoClassifier(**QUICK, test=0.3).fit(TRAINING)
    assert len(model.entities_.names) == 150 - model.test_metrics_["n_samples"] / 6
    assert model.test_metrics_["error_rate"] > 0.05


def test_new_entities_that_cannot_be_certified_are_not_accepted(cli):
    TRAINING.to_csv("train.csv", index=False)
    done = cli(f"{TRAIN} --max-error 0.05 --guarantee 0.95")
    assert "For new values of 'patient_id': 30 calibration rows cannot certify" in done.err
    assert set(load("m.svm").decide(NEW).reason) == {"not certified"}
    assert share_and_error(load("m.svm"), KNOWN)[0] > 0.9
    entities = json.loads(cli("inspect m.svm --json").out)["entities"]
    assert (entities["column"], entities["known"]["rule"]["certificate"]["certified"]) == (
        "patient_id",
        True,
    )
    Path("m.svm").unlink()
    assert cli(f"{TRAIN} --max-error 0.001 --guarantee 0.95", check=False).status == 1
    assert not Path("m.svm").exists()


def test_a_new_rule_for_new_entities_is_never_set_on_known_ones(cli):
    TRAINING.to_csv("train.csv", index=False), KNOWN.to_csv("known.csv", index=False)
    visits(700, 1200, n_visits=2).to_csv("new.csv", index=False)
    cli(TRAIN)
    assert "nothing is accepted" in cli("threshold m.svm known.csv -o t.svm --max-error 0.1").err
    assert not load("t.svm").accept(NEW).any()
    cli("threshold m.svm new.csv -o t.svm --max-error 0.1")
    share, error = share_and_error(load("t.svm"), NEW)
    assert share > 0.4
    assert error < 0.12
    assert share_and_error(load("t.svm"), KNOWN) == pytest.approx((1, 0), abs=0.05)
    rows = pd.read_csv("new.csv")
    save(
        RejectClassifier(FrozenEstimator(load("m.svm")), max_error=0.1).fit(rows, rows.label),
        "p.svm",
    )
    assert load("p.svm").decide(MIXED).to_records() == load("t.svm").decide(MIXED).to_records()


def test_in_service_known_and_new_entities_each_keep_the_target(model):
    from suresvm import review, service
    from suresvm.estimators.persistence import model_of
    from suresvm.server.records import Options, answer

    batch = pd.concat([KNOWN, NEW.assign(label=NEW.label.to_numpy()[::-1])])
    updated = service.update(model, batch, spot_check=1).model
    assert model.accept(NEW).mean() > 0.4
    assert not updated.accept(NEW).any()
    assert updated.accept(KNOWN).mean() > 0.9

    mixed = pd.concat([NEW[:2], KNOWN[:2], NEW[2:4]])
    served = answer(model_of(updated), mixed.to_dict("records"), Options())
    assert [own["accepted"] for own in served] == updated.accept(mixed).tolist()
    alone = [review.why(model, mixed[k : k + 1], 1)[0][0][:2] for k in range(6)]
    assert [own[0][:2] for own in review.why(model, mixed, 1)] == alone

    more = service.update(model, pd.concat([KNOWN, NEW]), spot_check=1, training=[TRAINING])
    assert more.comparison.is_better
    assert len(more.model.entities_.names) > 500
