"""What the commands print: results on standard output, and then notes on standard error."""

import json
import re
import shlex
from pathlib import Path

import pytest

TRAIN = "train iris.csv -o m.svm --C 1 --gamma 1"


def facts(result):
    return dict(re.findall(r"(?m)^(\S.*?)  +(.*)", result.out))


def terms(result):
    """Those that the glossary explains."""
    return re.findall(r"(?m)^(\w[\w -]*?)  +\S", result.err)


def test_the_figures_are_those_of_the_predictions(cli, iris):
    iris.loc[[0, 1], "species"] = "virginica"
    iris.iloc[:, :4] += 0.01
    iris.to_csv("test.csv", index=False)
    trained = facts(cli(f"{TRAIN} --max-reject 0.1 --test test.csv"))
    evaluated = facts(cli("evaluate m.svm test.csv"))
    written = cli("predict m.svm test.csv").frame()
    wrong, accepted = written.prediction != iris.species, written.accepted
    assert 0 < wrong[accepted].sum() < wrong.sum()
    expected = {
        "error rate": wrong,
        "reject rate": ~accepted,
        "error among accepted": wrong[accepted],
    }
    for name, rows in expected.items():
        assert trained[f"test {name}"] == evaluated[name]
        assert evaluated[name].split()[0] == f"{rows.mean():.2%}"
    told = cli("predict m.svm test.csv -o out.csv").err
    assert re.findall(r"\d+", told) == ["150", str((~accepted).sum())]


@pytest.mark.parametrize("options", ["", "--max-error 0.02", "--max-error 0.02 --test 0.3"])
def test_train_prints_the_result_first_and_briefly(cli, iris, options):
    iris[50:].to_csv("two.csv", index=False)
    result = cli(f"train two.csv -o m.svm {options}")
    assert next(iter(facts(result))).endswith("error rate")
    assert len((result.out + result.err).splitlines()) <= 20
    assert terms(result) == []


def test_it_says_when_the_figures_could_mislead(cli, iris):
    assert "weighted" not in cli(TRAIN).out
    assert "weighted" in cli(f"{TRAIN} --priors setosa=0.9").out
    assert "held-out" not in cli(f"{TRAIN} --cv train").out
    assert "held-out error rate" not in facts(cli("inspect m.svm"))
    assert "training error rate" in facts(cli("evaluate m.svm iris.csv"))


@pytest.mark.parametrize(
    "command",
    ["inspect m.svm", "explain m.svm iris.csv --row 72", "compare iris.csv --C 1 --gamma 1"],
)
def test_the_glossary_has_only_terms_that_the_output_used(cli, iris, command):
    trained, result = cli(TRAIN), cli(command)
    assert terms(result)
    assert [term for term in terms(result) if term not in result.out + trained.out] == []


@pytest.mark.parametrize(
    "options", ["--code ova --scale standard", "--costs setosa=5 --reject-cost 0.3 --priors equal"]
)
def test_inspect_explains_every_setting(cli, iris, options):
    cli(f"{TRAIN} {options}")
    result = cli("inspect m.svm")
    settings = {name for name in facts(result) if not re.match("column|held-out|estimated", name)}
    assert settings - set(terms(result)) <= {"classes", "because"}
    assert max(map(len, result.err.splitlines())) <= 80


def test_the_next_steps_can_be_copied(cli, iris):
    Path("NEW_DATA").write_bytes(Path("iris.csv").read_bytes())
    trained = cli("train iris.csv --C 1 --gamma 1 -o", "my model.svm")
    compared = cli("compare iris.csv --C 1 --gamma 1")
    steps = list(map(shlex.split, re.findall(r"suresvm ([^;\n]*)", trained.err + compared.err)))
    assert {"predict", "inspect", "train"} <= {step[0] for step in steps}
    for step in steps:
        cli(*step)


@pytest.mark.parametrize("command", ["evaluate m.svm new.csv", "inspect m.svm"])
def test_json_comes_alone(cli, iris, command):
    cli(TRAIN)
    iris.iloc[:, :4] += 0.01
    iris.to_csv("new.csv", index=False)
    result = cli(f"{command} --json")
    assert json.loads(result.out)
    assert result.err == ""
