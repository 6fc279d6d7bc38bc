"""`predict` and `evaluate` say when a file as a whole is unlike the training rows."""

import numpy as np
import pytest
from rejection.loans import loans
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from benchmarks.data import raw_tables, read_pair
from suresvm import SVC, RejectClassifier, save
from suresvm.estimators.persistence import model_of
from suresvm.features import TablePreparer
from suresvm.input_checks.drift import DriftMonitor

X, y = loans(800)
NEW, TRUTH = loans(300, seed=1)


def fitted(X, y, **rule):
    pipeline = make_pipeline(TablePreparer(), SVC())
    return (RejectClassifier(pipeline, **rule) if rule else pipeline).fit(X, y)


def findings(model, *batches):
    monitor = DriftMonitor(model.input_check, model.reject)
    for rows in batches:
        monitor.add(rows, model.decide(rows).reason)
    return monitor.findings()


@pytest.fixture(scope="module")
def model():
    return model_of(fitted(X, y))


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"income": np.nan}, "Values are missing in 'income': in 100% of the rows, against 0%."),
        ({"home": None}, "Values are missing in 'home': in 100% of the rows, against 0%."),
        (
            {"region": NEW.region.mask(NEW.index < 90, "abroad")},
            "Categories are new in 'region': in 30% of the rows, against 0%.",
        ),
        (
            NEW[["amount", "price"]] * 166,
            "Numbers are far out of range, perhaps in other units, in 'amount', 'price': "
            "in 100% of the rows, against 0%.",
        ),
        (NEW[["amount"]] * 1.6, "Numbers are far larger, perhaps in other units, in 'amount'."),
        (NEW[["months"]] / 12, "Numbers are far smaller, perhaps in other units, in 'months'."),
        ({"age": 44.0}, "Numbers are spread quite differently, perhaps in other units, in 'age'."),
        (
            {"age": np.nan, "job": NEW.job.mask(NEW.index < 60)},
            "Values are missing in 'age', 'job': in 20% to 100% of the rows, against 0%.",
        ),
    ],
)
def test_each_kind_is_named_with_its_columns(model, changes, finding):
    rows = NEW.assign(**changes)
    assert findings(model, rows) == findings(model, rows[:7], rows[7:]) == [finding]


def test_chance_and_slight_differences_draw_nothing(model):
    rows = loans(20_000, seed=2)[0]
    for size in (1, 5, 12, 40):
        assert not any(findings(model, rows[k : k + size]) for k in range(0, 50 * size, size))
    rows.loc[::30, "age"] = np.nan
    assert findings(model, rows.assign(amount=rows.amount * 1.05)) == []


def test_many_rare_categories_are_not_new_to_a_model_that_pools_them():
    shops = np.random.default_rng(0).integers(270, size=1100).astype(str) + "s"
    assert (
        findings(model_of(fitted(X.assign(shop=shops[:800]), y)), NEW.assign(shop=shops[800:]))
        == []
    )


def test_a_rule_set_on_other_rows_goes_by_those():
    older = NEW.assign(age=NEW.age + 30)
    gate = RejectClassifier(FrozenEstimator(fitted(X, y)), max_reject=0.1).fit(older, TRUTH)
    assert findings(model_of(gate), older) == []
    assert "far smaller" in findings(model_of(gate), NEW)[0]


def test_a_rule_goes_by_its_priors():
    rows, truth = loans(3000, seed=2)
    assert findings(model_of(fitted(X, y)), rows[truth]) != []
    assert findings(model_of(fitted(X, y, priors=[0.02, 0.98])), rows[truth]) == []


def test_a_reject_rate_far_above_the_estimate():
    gate = fitted(X, y, max_reject=0.1)
    rows = loans(3000, seed=2)[0]
    hard = rows[gate.decide(rows).confidence < 0.7]
    assert findings(model_of(gate), rows) == []
    assert findings(model_of(gate), hard)[-1].endswith("are rejected, against an estimate of 10%.")


@pytest.mark.parametrize("command", ["predict", "evaluate --target bad"])
def test_the_commands_give_one_notice(cli, command):
    save(fitted(X, y, max_reject=0.1), "model.svm")
    NEW.assign(bad=TRUTH).to_csv("same.csv", index=False)
    NEW.assign(bad=TRUTH, income=np.nan).to_csv("other.csv", index=False)
    assert "drifted" not in cli(f"{command} model.svm same.csv").err
    told = cli(f"{command} model.svm other.csv").err
    assert told.count("drifted") == 1
    assert "Only labels can show" in told
    assert "Values are missing in 'income'" in told


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_is_quiet_on_each_real_tables_own_test_rows(real_data):
    pairs = [read_pair(real_data / "tables", name) for name in raw_tables(real_data)]
    pairs += [read_pair(real_data, name) for name in ("optdigits", "satimage", "segment")]
    for train, test in pairs:
        gate = fitted(train.iloc[:, :-1], train["class"], max_reject=0.05)
        assert findings(model_of(gate), test) == []
