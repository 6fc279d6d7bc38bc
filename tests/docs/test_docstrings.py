"""The public docstrings against the code, since the reference is generated from them."""

import ast
import doctest
import inspect
import re

import pytest
from matplotlib import pyplot
from public import PUBLIC, documented, members_of, methods_of, parameters_of
from sklearn.base import BaseEstimator

from suresvm import SVC

METHODS = {f"{name}.{own}": method for name in PUBLIC for own, method in methods_of(name).items()}
CALLABLES = PUBLIC | METHODS
ESTIMATORS = [
    name
    for name, value in PUBLIC.items()
    if inspect.isclass(value) and issubclass(value, BaseEstimator)
]
# Only a linear kernel has `coef_`.
ARGUMENTS = {
    "SVC": {"kernel": "linear"},
    "CodedClassifier": {"estimator": SVC(probability=False)},
    "RejectClassifier": {"estimator": SVC()},
    "TunedSVC": {"C": 1, "gamma": 0.1},
}
INTERNAL_ATTRIBUTES = {
    "first_stage_",
    "held_out_rows_",
    "input_check_",
    "kernel_model_",
    "novelty_limit_",
    "reject_rule_",
    "table_encoding_",
    "table_scaling_",
    "conformal_scores_",
}


def defaults_by_reference(value):
    """Of the parameters that have no type, and are "As in" another class."""
    section = (inspect.getdoc(value) or "").partition("\nAttributes\n")[0]
    by_name, defaults = {name.rpartition(".")[2]: own for name, own in PUBLIC.items()}, {}
    for names, other, rest in re.findall(r"(?m)^([\w, ]+)\n    As in `(\w+)`(.*)", section):
        theirs = {one.name: one.default for one in parameters_of(by_name[other])}
        for name in names.split(", "):
            default = theirs[name]
            defaults[name] = repr(None if "None stands for" in rest else default)
    return defaults


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_an_example_that_runs_as_it_stands(name):
    pyplot.switch_backend("agg")
    # No names are given to it, so it must import what it uses.
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    pyplot.close("all")
    assert attempted > 0
    assert failed == 0, "".join(report)


@pytest.mark.parametrize("name", CALLABLES)
def test_it_has_a_summary_and_describes_its_parameters_and_result(name):
    value = CALLABLES[name]
    summary = (inspect.getdoc(value) or "").partition("\n\n")[0]
    assert summary.endswith(".")
    assert "\n" not in summary

    # The fields of a result, and a decoder's fitted values, are described as attributes.
    fields = set(documented(value, "Attributes"))
    parameters = [one for one in parameters_of(value) if one.name not in fields]
    described = documented(value, "Parameters")
    assert set(described) == {one.name for one in parameters}
    stated = {own: kind.partition("default=")[2] for own, kind in described.items()}
    stated |= defaults_by_reference(value)
    assert {own: repr(ast.literal_eval(text)) for own, text in stated.items() if text} == {
        one.name: repr(one.default) for one in parameters if one.default is not one.empty
    }

    if not inspect.isclass(value) and ".onnx_" not in name:  # only skl2onnx calls those
        has_result = inspect.signature(value).return_annotation is not None
        assert bool(documented(value, "Returns")) == has_result


@pytest.mark.filterwarnings("ignore:A cascade would not pay")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_fitted_attributes_are_those_described(name, iris):
    X, y, arguments = iris.drop(columns="species"), iris["species"], ARGUMENTS.get(name, {})
    if name == "fields.FieldReader":  # of fields with one box each
        X, arguments = X.to_numpy()[:, None], {"classifier": PUBLIC["SVC"]().fit(X.to_numpy(), y)}
    estimator = PUBLIC[name](**arguments).fit(X, y)
    candidates = {*vars(estimator), *members_of(name)} - INTERNAL_ATTRIBUTES
    fitted = {own for own in candidates if own.endswith("_") and not own.startswith("_")}
    assert set(documented(PUBLIC[name], "Attributes")) == fitted
