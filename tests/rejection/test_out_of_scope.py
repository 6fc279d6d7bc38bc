"""Messages of no known class, on CLINC's queries."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from suresvm import SVC, AutoClassifier, RejectClassifier, load, save
from suresvm.features import TablePreparer
from suresvm.tables.columns.text import terms_of

pytestmark = pytest.mark.filterwarnings("ignore:These rows have drifted")
ONE_SVM = {"target": "class", "C": 8, "gamma": 0.5}


@pytest.fixture(scope="module")
def queries(real_data):
    """Of 25 intents: to train on and to test on. And the unknown ones."""
    train, test, unknown = (
        pd.read_csv(real_data / f"clinc-{part}.csv") for part in ("train", "test", "unknown")
    )
    intents = np.unique(train["class"])[::6]
    return *(own[own["class"].isin(intents)] for own in (train, test)), unknown


def accepted(model, rows):
    return model.accept(rows).mean()


def test_novelty_helps_within_the_same_budget(queries):
    train, test, unknown = queries
    shares = []
    for novelty in (0, 0.04, None):
        pipeline = make_pipeline(TablePreparer(), SVC(C=8, gamma=0.5))
        gate = RejectClassifier(pipeline, max_reject=0.05, novelty=novelty)
        gate.fit(train[["text"]], train["class"])
        assert gate.estimate_.accepted_share == pytest.approx(0.95, abs=0.005)
        assert accepted(gate, test) > 0.88
        shares.append(accepted(gate, unknown))
    assert max(shares[1:]) < 0.8 * shares[0]


def test_an_easy_target_still_rejects_what_is_out_of_scope(queries, cli):
    train, test, unknown = queries
    model = AutoClassifier(**ONE_SVM, max_error=0.1).fit(train)
    assert model.threshold_ == 0
    assert accepted(model, test) > 0.9
    assert accepted(model, unknown) < 0.25
    save(model, "model.svm")
    test.to_csv("test.csv", index=False)
    unknown.to_csv("unknown.csv", index=False)
    assert cli("predict model.svm unknown.csv").frame().accepted.mean() == accepted(model, unknown)
    cli("threshold model.svm test.csv -o budget.svm --max-reject 0.02")
    assert accepted(load("budget.svm"), test) == pytest.approx(0.98, abs=0.003)


@pytest.mark.parametrize("change", ["two columns", "linear kernel"])
def test_novelty_on_text_stays_on(queries, change):
    train, test, unknown = queries
    train, options = train[::4], {}
    usual = accepted(AutoClassifier(**ONE_SVM, max_error=0.2).fit(train), unknown)
    if change == "two columns":
        train, test, unknown = (o.assign(subject="re " + o.text) for o in (train, test, unknown))
    else:
        options = {"kernel": "linear", "gamma": None}
    model = AutoClassifier(**ONE_SVM | options, max_error=0.2).fit(train)
    assert accepted(model, unknown) < usual + 0.1 < 0.7
    assert 0.88 < accepted(model, test) < 0.99


@pytest.mark.parametrize("n_copies", [1, 2])
def test_a_training_text_knows_the_words_that_a_fit_without_its_group_does(queries, n_copies):
    texts = pd.concat([queries[0].text[:300:5]] * n_copies, ignore_index=True)
    groups = np.arange(len(texts)) % 60 // 3
    (column,) = TablePreparer().fit(texts).table_encoding_.columns
    found = column.known_shares(texts, groups)
    squares = dict(zip(column.terms, column.idf**2, strict=True))
    for row in range(0, 60, 7):
        (without,) = TablePreparer().fit(texts[groups != groups[row]]).table_encoding_.columns
        terms = set(terms_of(texts[row]))
        known = sum(squares[term] for term in terms.intersection(without.terms))
        unknown = len(terms.difference(without.terms)) * (column.idf.max() + 1) ** 2
        assert found[row] == pytest.approx(np.sqrt(known / (known + unknown)))


def test_without_a_target_hardly_any_ordinary_message_is_rejected(queries):
    assert accepted(AutoClassifier(**ONE_SVM).fit(queries[0]), queries[1]) > 0.98


def test_a_remark_beside_the_columns_that_decide_costs_no_rows(queries):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"remark": queries[0].text[::4], "x": random.normal(size=625)})
    model = AutoClassifier(C=8, gamma=0.1, max_error=0.2).fit(table, table.x.to_numpy() > 0)
    assert model.estimate_.accepted_share > 0.985


def test_examples_are_no_class_and_count_as_errors(queries, cli):
    train, test, unknown = queries
    unknown = unknown.sample(frac=1, random_state=0)
    pd.concat([train, unknown[:500]]).to_csv("train.csv", index=False)
    cli("train train.csv -o model.svm --C 8 --gamma 0.5 --max-error 0.01 --out-of-scope oos")
    model, unaware = load("model.svm"), AutoClassifier(**ONE_SVM, max_error=0.01).fit(train)
    assert model.classes_.tolist() == unaware.classes_.tolist()
    assert model.estimate_.n_samples == len(train) + 500
    later = pd.concat([test, unknown[500:650]])  # in the same proportion

    def error(own):
        decision = own.decide(later)
        return np.mean((decision.prediction != later["class"])[decision.accepted])

    assert error(model) < 0.02 < error(unaware)


def test_a_test_split_has_its_share_of_them_and_a_new_rule_needs_others(iris, cli):
    out = cli("train iris.csv -o model.svm --out-of-scope setosa --max-error 0.1 --test 0.2").out
    assert "10, of which 0 are accepted" in out
    figures = load("model.svm").test_metrics_
    assert (figures["n_samples"], figures["out_of_scope"]["n_samples"]) == (30, 10)
    cli("train iris.csv -o model.svm --out-of-scope setosa")
    result = cli("threshold model.svm iris.csv -o new.svm --max-error 0.1", check=False)
    assert result.fails_with("trained on all 100")


def test_the_label_may_be_a_word_among_numbers(iris, cli):
    labels = np.where(np.arange(150) < 50, "other", np.arange(150) // 50)
    iris.assign(species=labels).to_csv("train.csv", index=False)
    cli("train train.csv -o model.svm --out-of-scope other --max-error 0.1 --costs 1=2")
    answers = cli("predict model.svm train.csv").frame()
    assert set(answers.prediction) == {1, 2}
    assert answers.accepted[:50].mean() < 0.1 < 0.8 < answers.accepted[50:].mean()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"out_of_scope": "rose"}, "No row has the label 'rose'"),
        ({"out_of_scope": "setosa", "max_error": 0.1, "guarantee": 0.9}, "suresvm threshold"),
    ],
)
def test_what_cannot_be_done_is_refused(iris, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        AutoClassifier(target="species", **options).fit(iris)
