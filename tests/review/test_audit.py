"""The audit finds the labels that were spoilt on purpose, and says where they are."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suresvm import SVC, CodedClassifier
from suresvm.review import audit


def test_flipped_labels_of_optdigits_come_first(cli, real_data):
    from benchmarks.data import read_pair

    random = np.random.default_rng(18)
    table = read_pair(real_data, "optdigits")[0].sample(3000, random_state=18, ignore_index=True)
    truth, flipped = table["class"].to_numpy(copy=True), random.choice(3000, 50, replace=False)
    table.loc[flipped, "class"] = (truth[flipped] + random.integers(1, 10, 50)) % 10
    table.to_csv("digits.csv", index=False)
    first = cli("audit digits.csv").frame()[:60]
    found = first[(first.row - 2).isin(flipped)]
    assert len(found) >= 45
    assert (found.suggested_label == truth[found.row - 2]).mean() > 0.9


def test_the_probabilities_are_the_held_out_ones_and_the_worst_comes_first(digits):
    X, y = digits[0][:600], digits[1][:600].copy()
    y[::40] = (y[::40] + 3) % 10
    suspects, proba = audit(X, y, SVC()), SVC().fit(X, y).held_out_proba_
    assert set(suspects.row[:18]) >= set(range(0, 600, 40))
    assert np.array_equal(suspects.given_label, y[suspects.row])
    assert np.array_equal(suspects.suggested_label, proba[suspects.row].argmax(axis=1))
    assert np.allclose(suspects.given_probability, proba[suspects.row, suspects.given_label])
    assert np.allclose(suspects.suggested_probability, proba[suspects.row].max(axis=1))
    assert (np.diff(suspects.given_probability / np.bincount(y)[suspects.given_label]) >= 0).all()


def test_a_rare_class_that_is_hard_to_tell_does_not_flood_the_list():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [500, 500, 40])
    X = random.normal(size=(len(y), 2)) + np.array([[0, 0], [7, 0], [0, 0.3]])[y]
    flipped = np.arange(500, 510)
    y[flipped] = 0
    assert (SVC().fit(X, y).held_out_proba_[y == 2].argmax(axis=1) != 2).all()
    suspects = audit(X, y, SVC())
    assert set(suspects.row[:10]) == set(flipped)
    assert (suspects.given_label == 2).sum() <= 4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_conflicting_copies_are_judged_by_a_model_that_saw_none_of_them(form):
    X, y = load_iris(return_X_y=True)
    copied, labels = X[[3, 3, 60]], [0, 2, 1]  # the last is a copy that agrees
    svc = SVC(C=100, gamma=0.5)
    suspects = audit(form(np.vstack([X, copied])), np.append(y, labels), svc)
    conflicts = dict(zip(suspects.row.tolist(), suspects.conflicts_with, strict=True))
    assert {row: own for row, own in conflicts.items() if own} == {
        151: (3, 150),
        3: (151,),
        150: (151,),
    }
    assert suspects.row[0] == 151
    assert suspects.row[-2:].tolist() == [3, 150]
    assert set(suspects.reason[[0, -2, -1]]) == {"conflicting duplicate"}
    others = np.append(np.delete(np.arange(150), 3), 60)
    unseen = svc.fit(X[others], y[others]).predict_proba(X[[3]])[0]
    assert np.allclose(suspects.given_probability[[0, -1]], unseen[[2, 0]], atol=1e-6)


def test_rows_that_recur_by_themselves_stay_in_training(cli):
    labels = ["a"] * 30 + ["b"] * 11 + ["a"]
    pd.DataFrame({"x": [0] * 31 + [1] * 11, "label": labels}).to_csv("coarse.csv", index=False)
    result = cli("audit coarse.csv")
    suspects = result.frame()
    assert len(suspects) == 42
    assert set(suspects.row[:2]) == {32, 43}
    assert suspects.set_index("row").conflicts_with[32] == "2|3|4|5|6"
    assert "no sign of a wrong label" in result.err


def test_a_misspelt_label_is_listed(iris):
    iris.loc[20, "species"] = "setsoa"
    suspects = pd.DataFrame(audit(iris, iris.species)._asdict()).set_index("row")
    assert suspects.loc[20].tolist()[:3] == ["setsoa", "setosa", 0]
    assert suspects.reason[20] == "lone label"
    assert suspects.index[0] == 20


def test_weights_groups_and_other_peoples_classifiers():
    X, y = load_iris(return_X_y=True)
    y[[5, 6]] = 2
    weights = np.where(np.arange(150) == 6, 0, 1.0)
    coded = make_pipeline(StandardScaler(), CodedClassifier(LogisticRegression()))
    suspects = audit(X, y, coded, sample_weight=weights, groups=np.arange(150) % 10)
    assert suspects.row[0] == 5
    assert 6 not in suspects.row
    assert not hasattr(coded[0], "mean_")


def test_a_group_cannot_vouch_for_its_own_labels():
    random = np.random.default_rng(0)
    groups = np.arange(30).repeat(6)
    y = groups % 2
    X = np.column_stack([2 * y, np.eye(30)[groups]]) + random.normal(0, 0.05, (180, 31))
    y[groups == 4] = 1
    svc = SVC(C=100, gamma=0.1)
    assert (groups[audit(X, y, svc).row] == 4).sum() < 3
    assert (groups[audit(X, y, svc, groups=groups).row] == 4).sum() == 6


@pytest.mark.parametrize(
    ("estimator", "y", "error", "message"),
    [
        (LogisticRegression(), [0, 0, 1, 1], TypeError, "CodedClassifier"),
        (SVC(probability=False), [0, 0, 1, 1], ValueError, "probability=False"),
        (SVC(), [0, 0, 0, 1], ValueError, "at least 2 classes that have several"),
        (SVC(), [0, 0, 1], ValueError, "X has 4, y has 3"),
    ],
)
def test_what_cannot_be_audited(estimator, y, error, message):
    with pytest.raises(error, match=message):
        audit([[0], [1], [2], [3]], y, estimator)


def test_the_file_names_each_row_as_an_editor_does_and_keeps_text_as_text(cli, iris):
    table = iris.assign(species=iris.species.replace("setosa", "@setosa"), share=1)
    table.insert(0, "reason", [f"={k}+1" for k in range(150)])
    table.loc[[1, 2], "species"], table.loc[4, "share"] = "", 0
    table.loc[30, "species"] = "virginica"
    table.loc[150] = ["copy", *table.loc[10][1:5], "versicolor", 1]
    Path("iris.csv").write_text("Flowers\n\n" + table.to_csv(index=False))
    result = cli("audit iris.csv -o out.csv --id reason --target species --weight share")
    suspects = pd.read_csv("out.csv", keep_default_na=False, dtype=str).set_index("input_reason")
    lines = Path("iris.csv").read_text().splitlines()
    for name, row in suspects.row.items():
        assert lines[int(row) - 1].startswith(name.removeprefix("'") + ",")
    assert set(suspects.index[:2]) == {"'=30+1", "copy"}
    assert suspects.suggested_label["copy"] == "'@setosa"
    assert suspects.conflicts_with["copy"] == suspects.row["'=10+1"]
    assert f"Listed {len(suspects)} of 148 rows" in result.err
    assert result.out == ""


def test_clean_labels_give_only_the_header(cli, iris):
    iris[:100].to_csv("easy.csv", index=False)
    result = cli("audit easy.csv")
    assert result.out == (
        "row,given_label,suggested_label,given_probability,suggested_probability,reason,"
        "conflicts_with\n"
    )
    assert "no label stands out" in result.err


def test_free_text(cli):
    words = {"bill": "invoice pay charge refund price", "bug": "crash error freeze broken slow"}
    random = np.random.default_rng(0)
    labels = np.array(["bill", "bug"] * 60)
    notes = [" ".join(["my", *random.choice(words[label].split(), 6)]) for label in labels]
    notes[8], labels[8] = "please refund my invoice and the price", "bug"
    pd.DataFrame({"note": notes, "topic": labels}).to_csv("notes.csv", index=False)
    worst = cli("audit notes.csv --text note").frame().iloc[0]
    assert (worst.row, worst.note, worst.suggested_label) == (10, notes[8], "bill")


def test_a_folder_of_pictures(cli):
    digits = load_digits(n_class=2)
    for k, (image, label) in enumerate(zip(digits.images[:80], digits.target, strict=False)):
        folder = Path("scans", str(1 - label if k == 6 else label))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 - 15 * image).astype("u1")).save(folder / f"{k}.png")
    worst = cli("audit scans").frame().iloc[0]
    assert (worst.file, worst.given_label, worst.suggested_label) == ("1/6.png", 1, 0)


def test_mistakes_get_one_message(cli, iris):
    assert cli("audit iris.csv -o iris.csv", check=False).fails_with("it is also an input")
    assert cli("audit iris.csv --test 0.2", check=False).fails_with("No such option")
