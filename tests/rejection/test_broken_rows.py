"""With a reject rule, a row far unlike any that training showed is not accepted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from rejection.loans import CATEGORIES, NUMBERS, loans, spoilt_loans
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import raw_tables, read_pair
from suresvm import SVC, AutoSVC, CascadeClassifier, RejectClassifier, load, save
from suresvm.features import TablePreparer

X, y = loans(600)
NEW = loans(40, seed=1)[0]


def gate_for(table, labels=y, last=None, **preparing):
    """Its threshold accepts anything, so whatever it rejects is broken."""
    pipeline = make_pipeline(TablePreparer(**preparing), last or SVC())
    return RejectClassifier(pipeline, 0).fit(table, labels)


def reasons(gate, rows):
    return set(gate.decide(rows).reason)


@pytest.fixture(scope="module")
def gate():
    return gate_for(X)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, ""),
        ({"amount": np.nan}, ""),
        ({"job": "astronaut"}, ""),
        ({"amount": 1.2 * X.amount.max()}, ""),
        (dict.fromkeys(X), "missing: 'age', 'income', 'amount' and 5 more"),
        ({"age": np.nan, "price": "n/a", "home": ""}, "missing: 'age', 'price', 'home'"),
        (dict.fromkeys(CATEGORIES, "new"), "unseen: 'home', 'job', 'region'"),
        (NEW[["amount", "price"]] * 166, "out of range: 'amount', 'price'"),
        ({"age": -999}, "out of range: 'age'"),
    ],
)
def test_the_reason_names_the_kind_and_the_columns(gate, changes, reason):
    decision = gate.decide(NEW.assign(**changes))
    assert set(decision.reason) == {reason}
    assert (decision.accepted == (reason == "")).all()


def test_every_route_gives_the_same_reasons(gate, cli):
    rows = spoilt_loans()
    expected = gate.decide(rows).reason.tolist()
    assert {reason.split(":")[0] for reason in expected} == {
        "",
        "missing",
        "unseen",
        "out of range",
    }
    save(gate, "model.svm")
    save(load("model.svm"), "again.svm")
    rows.iloc[:, ::-1].assign(id=range(len(rows))).to_csv("rows.csv", index=False)
    assert cli("predict again.svm rows.csv").frame().reason.tolist() == expected
    assert pickle.loads(pickle.dumps(gate)).decide(rows).reason.tolist() == expected
    loaded, records = load("again.svm"), rows.to_dict("records")
    assert [loaded.decide(record).reason[0] for record in records] == expected
    for table in (records, rows.to_dict("list"), rows.to_numpy()):
        assert loaded.decide(table).reason.tolist() == expected


def test_what_training_often_showed_is_ordinary():
    gappy, few = X.copy(), ["age", "price", "home"]
    gappy.loc[::10, few] = np.nan
    gappy.loc[1::4, ["job", "region"]] = np.arange(150).astype(str)[:, None] + ["a", "b"]
    gate = gate_for(gappy, categorical=["job", "region"])
    assert reasons(gate, NEW.assign(**dict.fromkeys(few))) == {""}
    assert reasons(gate, NEW.assign(job="x", region="y")) == {""}
    assert not gate.accept(NEW.assign(**dict.fromkeys(X))).any()


def test_a_few_bad_training_rows_do_not_void_the_checks():
    table = X.copy()
    table.loc[:5] = np.nan
    table.loc[9, ["age", "income", "months"]] = 9999
    table.loc[11, "price"] = -1e9
    gate = gate_for(table)
    assert not gate.accept(NEW.assign(**dict.fromkeys(X))).any()
    assert reasons(gate, NEW.assign(amount=NEW.amount * 166)) == {"out of range: 'amount'"}
    assert gate.estimate_.accepted_share == pytest.approx(1 - 6 / 600)


@pytest.mark.parametrize("others", [[], NUMBERS])
def test_text_with_no_known_word(others):
    notes = [
        f"{'late again' if bad else 'paid in full'} at desk {k % 37}" for k, bad in enumerate(y)
    ]
    gate = gate_for(X[others].assign(note=notes), text=["note"])
    rows = NEW[others][:3].assign(note=["qwerty asdf", "???!", "qwerty paid"])
    assert gate.decide(rows).reason.tolist() == ["no known word: 'note'"] * 2 + [""]


def test_a_date_is_never_out_of_range_but_may_be_missing():
    dates = pd.date_range("2020-01-01", periods=len(y)).strftime("%Y-%m-%d")
    gate = gate_for(pd.DataFrame({"day": dates, "age": X.age}), dates=["day"])
    rows = pd.DataFrame({"day": ["2040-01-01", None, None], "age": [40, 40, np.nan]})
    assert gate.decide(rows).reason.tolist() == ["", "", "missing: 'age', 'day'"]


@pytest.mark.filterwarnings("ignore:A cascade would not pay")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        AutoSVC(),
        make_pipeline(StandardScaler(), SVC()),
        make_pipeline(StandardScaler(), make_pipeline("passthrough"), SVC()),
        CascadeClassifier(make_pipeline(StandardScaler(), SVC())),
        make_pipeline(TablePreparer(), LogisticRegression()),
    ],
)
def test_around_each_kind_of_estimator(estimator):
    for form, name in ((pd.DataFrame, "price"), (np.asarray, "x4")):
        gate = RejectClassifier(estimator, 0).fit(form(X[NUMBERS][:200]), y[:200])
        assert reasons(gate, form(NEW[NUMBERS])) == {""}
        assert reasons(gate, form(NEW[NUMBERS].assign(price=1e7))) == {f"out of range: '{name}'"}


def test_someone_elses_transformer_is_left_to_itself():
    gate = RejectClassifier(make_pipeline(PCA(2), SVC()), 0).fit(X[NUMBERS], y)
    assert reasons(gate, NEW[NUMBERS].assign(price=1e7)) == {""}


def test_a_row_of_weight_zero_widens_no_range():
    table, weights = X[NUMBERS].copy(), np.arange(len(y)) > 5
    table.loc[:5, "price"] = 1e7
    gate = RejectClassifier(AutoSVC(), 0).fit(table[:200], y[:200], weights[:200])
    assert reasons(gate, table[:5]) == {"out of range: 'price'"}


def test_a_novel_row_is_still_called_novel():
    gate = RejectClassifier(make_pipeline(TablePreparer(), SVC()), novelty=0.05).fit(X, y)
    assert reasons(gate, NEW.assign(price=1e7)) == {"novel"}


def test_blank_rows_of_pixels_and_of_sparse_features(digits, tmp_path):
    pixels, labels, new, _ = digits
    faint = 0.5 + np.random.default_rng(0).normal(0, 0.03, (5, 8, 8))
    stacks = gate_for(pixels.reshape(-1, 8, 8), labels, scale="shared")
    assert reasons(stacks, faint) == {"blank"}
    assert reasons(stacks, new.reshape(-1, 8, 8)) == {""}
    for form in (np.asarray, sparse.csr_array):
        save(RejectClassifier(SVC(), 0).fit(form(pixels), labels), tmp_path / "model.svm")
        gate = load(tmp_path / "model.svm")
        for other in (np.asarray, sparse.csr_array):
            assert gate.decide(other(new[:2] * [[0], [1]])).reason.tolist() == ["blank", ""]
            assert reasons(gate, other(new[:1] + 99 * np.eye(64)[20])) == {"out of range: 'x21'"}


def test_broken_rows_count_towards_the_reject_rate_of_a_rule_set_on_them(gate):
    rows, truth = loans(400, seed=2)
    rows.loc[:39, "price"] *= 1000
    strict = RejectClassifier(FrozenEstimator(gate.estimator_), max_reject=0.25)
    with pytest.raises(ValueError, match="40 of the 40 rows for the rule are broken"):
        strict.fit(rows[:40], truth[:40])
    with pytest.warns(UserWarning, match="40 of the 400 .* broken .out of range: 'price'"):
        strict.fit(rows, truth)
    assert not strict.accept(rows[:40]).any()
    assert strict.accept(rows).mean() == strict.estimate_.accepted_share == 0.75


@pytest.mark.parametrize("n_rows", [100, 1000])
@pytest.mark.parametrize("law", ["normal", "lognormal", "pareto", "rare counts"])
def test_ordinary_rows_lose_little(law, n_rows):
    random, lost = np.random.default_rng(0), []
    draw = {
        "normal": random.normal,
        "lognormal": lambda size: random.lognormal(0, 1.5, size),
        "pareto": lambda size: random.pareto(1.5, size),
        "rare counts": lambda size: random.geometric(0.1, size) * (random.random(size) < 0.03),
    }[law]
    for _ in range(20):
        rows = draw(size=(n_rows + 2000, 20)).astype(float)
        rows[random.random(rows.shape) < 0.05] = np.nan
        check = TablePreparer().fit(rows[:n_rows]).input_check_
        lost.append(np.mean(check.reasons(rows[n_rows:]) != ""))
    assert np.mean(lost) < 0.005


@pytest.mark.parametrize(
    ("n_rows", "draw"),
    [
        (200, lambda random, n: random.integers(60, size=(n, 2)).astype(str) + "c"),
        (1000, lambda random, n: random.zipf(1.9, (n, 1)).astype(str) + "c"),
        (60, lambda random, n: random.random((n, 11)) < 0.35),
        (60, lambda random, n: random.exponential(size=(n, 12)) * (random.random((n, 12)) < 0.3)),
    ],
    ids=["pooled categories", "a long tail of categories", "booleans", "mostly zeros"],
)
def test_ordinary_rows_of_awkward_kinds_lose_little(n_rows, draw):
    lost = []
    for seed in range(10):
        rows = pd.DataFrame(draw(np.random.default_rng(seed), n_rows + 2000)).add_prefix("c")
        check = TablePreparer().fit(rows[:n_rows]).input_check_
        lost.append(np.mean(check.reasons(rows[n_rows:]) != ""))
    assert np.mean(lost) < 0.005


def test_the_real_tables_own_test_rows_lose_little(real_data):
    names = raw_tables(real_data)
    assert names
    for name in names:
        train, test = read_pair(real_data / "tables", name)
        check = TablePreparer().fit(train.iloc[:, :-1], train["class"]).input_check_
        assert np.mean(check.reasons(test) != "") < 0.005, name
