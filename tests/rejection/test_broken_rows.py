"""With a reject rule, a row far unlike any that training showed is not accepted."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rejection.loans import CATEGORIES, NUMBERS, loans, spoilt_loans
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.data import raw_tables, read_pair
from suresvm import SVC, AutoSVC, CascadeClassifier, RejectClassifier, load, save
from suresvm.features import TablePreparer

X, y = loans(600)
NEW = loans(40, seed=1)[0]


def gate_for(table, labels=y, last=None, **preparing):
    """Its threshold accepts anything, so whatever it rejects is broken."""
    pipeline = make_pipeline(TablePreparer(**preparing), last or SVC())
    return RejectClassifier(pipeline, 0, novelty=0).fit(table, labels)


def reasons(gate, rows):
    return set(gate.decide(rows).reason)


@pytest.fixture(scope="module")
def gate():
    return gate_for(X)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, ""),
        ({"age": np.nan}, ""),
        ({"amount": np.nan}, "missing: 'amount'"),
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
    gate = gate_for(pd.DataFrame({"day": dates, "amount": X.amount}), dates=["day"])
    rows = pd.DataFrame({"day": ["2040-01-01", None], "amount": X.amount[0]})
    assert reasons(gate, rows[:1]) == {""}
    assert reasons(gate, rows[1:].assign(amount=np.nan)) == {"missing: 'amount', 'day'"}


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


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, pl.from_pandas])
def test_rows_are_checked_behind_someone_elses_transformer(form):
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), PCA(4), LogisticRegression())
    gate, new = RejectClassifier(pipeline, 0).fit(form(X[NUMBERS]), y), NEW[NUMBERS]

    def kinds(rows):
        return {reason.split(":")[0] for reason in reasons(gate, form(rows))}

    assert kinds(new) == kinds(new.assign(age=np.nan)) == {""}
    assert kinds(new.assign(price=1e7)) == {"out of range"}
    assert kinds(new.assign(income=np.nan)) == kinds(new * np.nan) == {"missing"}


def test_a_column_that_someone_elses_transformer_drops_is_not_checked():
    columns = make_column_transformer(
        (StandardScaler(), ["income", "amount"]), (OneHotEncoder(handle_unknown="ignore"), ["job"])
    )
    gate = RejectClassifier(make_pipeline(columns, LogisticRegression()), 0).fit(X, y)
    assert reasons(gate, NEW.assign(age=1e9, price=np.nan, home="x", region="y")) == {""}
    assert reasons(gate, NEW[["job", "amount", "income"]]) == {""}
    assert reasons(gate, NEW.assign(income=1e9)) == {"out of range: 'income'"}


def test_a_text_of_mostly_unknown_words_is_rejected():
    notes = [
        f"{'late again' if bad else 'paid in full'} at desk {k % 37}" for k, bad in enumerate(y)
    ]
    new = ["paid in full by cheque", "uncle collapsed late yesterday evening", "paid zzz yyy"]
    theirs = make_pipeline(TfidfVectorizer(), LogisticRegression())
    for gate in (gate_for(notes), RejectClassifier(theirs, 0).fit(notes, y)):
        assert gate.decide(new).reason.tolist() == ["", "unknown words: 'x1'", ""]


def test_many_columns_just_outside_their_range_break_a_row():
    table, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    gate, new = gate_for(table[::2], labels[::2]), table[1::2]
    sizes = [name for name in new if name.split()[-1] in ("radius", "perimeter", "area")]
    assert gate.accept(new).mean() > 0.99
    assert gate.accept(new.assign(**(new[sizes[:1]] / 100))).mean() > 0.99
    assert not gate.accept(new.assign(**(new[sizes] / 100))).any()


def test_an_important_value_that_training_often_lacked_may_be_missing():
    gate = gate_for(X.assign(amount=X.amount.mask(X.index % 20 == 0)))
    assert reasons(gate, NEW.assign(amount=np.nan)) == {""}
    assert reasons(gate, NEW.assign(income=np.nan)) == {"missing: 'income'"}
    with_a_slip = gate_for(X.assign(amount=X.amount.mask(X.index == 0))[:300], y[:300])
    assert reasons(with_a_slip, NEW.assign(amount=np.nan)) == {"missing: 'amount'"}


def test_the_deciding_column_of_a_rare_class_is_important():
    gate = gate_for(X[NUMBERS], (X.income > X.income.quantile(0.98)).to_numpy(), SVC(C=100))
    assert reasons(gate, NEW[NUMBERS].assign(income=np.nan)) == {"missing: 'income'"}


def test_a_model_without_a_rule_checks_its_rows_on_every_route(cli):
    X.assign(bad=y).to_csv("train.csv", index=False)
    cli("train train.csv -o m.svm --C 1 --gamma 1")
    far = NEW.assign(amount=X.amount.max(), price=X.price.min(), income=X.income.max())
    rows = pd.concat([spoilt_loans(30), far[:3], NEW[:3]], ignore_index=True)
    rows.to_csv("rows.csv", index=False)
    model, written = load("m.svm"), cli("predict m.svm rows.csv").frame().reason.tolist()
    assert {own.split(":")[0] for own in written} >= {"", "missing", "out of range", "novel"}
    assert model.decide(rows).reason.tolist() == written
    assert [model.decide(record).reason[0] for record in rows.to_dict("records")] == written


def test_a_saved_svc_answers_an_empty_row_too(cli):
    save(SVC().fit(X[NUMBERS], y), "m.svm")
    NEW[NUMBERS][:3].mul([1, np.nan, 1], axis=0).to_csv("rows.csv", index=False)
    assert cli("predict m.svm rows.csv").frame().reason.tolist() == ["", "blank", ""]


@pytest.mark.parametrize("n_rows", [150, 2000])
def test_novelty_is_on_by_default_and_costs_under_one_per_cent(n_rows):
    def ring(n, seed):
        angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, n)
        noise = np.random.default_rng(seed + 1).normal(0, 0.05, (n, 2))
        return np.column_stack([np.cos(angles), np.sin(angles)]) + noise, angles % 1 > 0.5

    gate = RejectClassifier(SVC(gamma=20), 0).fit(*ring(n_rows, 0))
    assert reasons(gate, np.zeros((1, 2))) == {"novel"}  # though each number is in range
    assert gate.accept(ring(5000, 2)[0]).mean() > 0.99
    assert reasons(gate.set_params(novelty=0).fit(*ring(n_rows, 0)), np.zeros((1, 2))) == {""}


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
        save(
            RejectClassifier(SVC(), 0, novelty=0).fit(form(pixels), labels), tmp_path / "model.svm"
        )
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
