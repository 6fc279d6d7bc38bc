"""The plain words on standard error that end a command's output."""

import json
import re

import pytest

TRAIN = "train iris.csv -o m.svm --C 1 --gamma 1"


def closing(result):
    assert "In plain words" not in result.out
    return result.err.split("\nIn plain words:\n")[1]


def sentences(result):
    return " ".join(closing(result).split())


def terms(result):
    return re.findall(r"(?m)^  (\w[\w -]*?)  +[A-Z]", closing(result))


def test_the_counts_are_those_of_the_predictions(cli, iris):
    iris.loc[[0, 1], "species"] = "virginica"
    iris.to_csv("test.csv", index=False)
    trained = cli(f"{TRAIN} --max-reject 0.1 --test test.csv")
    written = cli("predict m.svm test.csv").frame()
    wrong, accepted = written.prediction != iris.species, written.accepted
    assert 0 < wrong[accepted].sum() < wrong.sum()
    told = (
        f"rows, the model answered {accepted.sum()} and got {wrong[accepted].sum()} of those "
        f"wrong. It rejected {(~accepted).sum()}, for a person to decide. "
        f"Made to answer all, it would get {wrong.sum()} wrong."
    )
    assert f"Of 150 test {told}" in sentences(trained)
    assert f"Of 150 {told}" in sentences(cli("evaluate m.svm test.csv"))
    assert cli("predict m.svm test.csv -o out.csv").err == (
        f"Wrote 150 answers to out.csv. The model rejects {(~accepted).sum()}, for a person to "
        "decide.\n"
    )


def test_it_says_when_the_counts_could_mislead(cli, iris):
    assert "weighted" not in sentences(cli(TRAIN))
    assert "the rates above are weighted" in sentences(cli(f"{TRAIN} --priors setosa=0.9"))
    assert "expect worse" in sentences(cli(f"{TRAIN} --cv train"))
    assert "may do worse" in sentences(cli("threshold m.svm iris.csv -o t.svm --max-error 0.01"))


@pytest.mark.parametrize(
    "command",
    [
        TRAIN,
        f"{TRAIN} --test 0.3",
        f"{TRAIN} --test 0.3 --max-error 0.01 --novelty 0.01",
        f"{TRAIN} --costs setosa=5 --reject-cost 0.3",
        "evaluate m.svm iris.csv",
        "threshold m.svm iris.csv -o t.svm --max-reject 0.1",
        "inspect m.svm",
        "explain m.svm iris.csv --row 72",
        "compare iris.csv --C 1 --gamma 1",
    ],
)
def test_it_explains_only_terms_that_the_output_used(cli, iris, command):
    cli(TRAIN)
    result = cli(command)
    assert terms(result)
    # The meanings of span and folds use that one.
    assert [term for term in terms(result) if term not in result.out] in ([], ["held-out"])
    assert max(map(len, closing(result).splitlines())) <= 80


def test_it_says_what_decides_under_costs(cli, iris):
    told = sentences(cli(f"{TRAIN} --costs setosa=5 --reject-cost 0.3"))
    assert "not always the likeliest" in told
    assert "At 0, no row is rejected for its probability" in told
    assert "At 0" not in sentences(cli(f"{TRAIN} --threshold 0.9"))


def test_inspect_explains_every_setting(cli, iris):
    cli(f"{TRAIN} --code ova")
    result = cli("inspect m.svm")
    labels = {line.split("  ")[0] for line in result.out.splitlines()}
    unexplained = {label for label in labels - set(terms(result)) if not label.startswith("column")}
    assert unexplained == {"classes", "because", "target"}


def test_the_next_step_can_be_copied(cli, iris):
    trained = cli("train iris.csv --C 1 --gamma 1 -o", "my model.svm")
    assert "suresvm predict 'my model.svm' NEW_DATA" in closing(trained)
    (step,) = re.findall(r"suresvm (train .*)", closing(cli("compare iris.csv --C 1 --gamma 1")))
    cli(step)


def test_json_comes_alone(cli, iris):
    cli(TRAIN)
    result = cli("evaluate m.svm iris.csv --json")
    assert json.loads(result.out)
    assert result.err == ""
