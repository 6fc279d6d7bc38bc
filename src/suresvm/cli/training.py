"""From the options of the commands that train to rows and an `AutoClassifier`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from typer import Context

from suresvm.cli.groups import Preparing, Reading, is_given
from suresvm.cli.options import as_share
from suresvm.estimators.assembly import training_rows
from suresvm.estimators.auto_classifier import AutoClassifier
from suresvm.estimators.auto_pipeline import CHOOSING_ONE_SVM
from suresvm.estimators.pipelines import all_steps
from suresvm.io.examples import Examples, read_test, read_training
from suresvm.io.expected import Expected
from suresvm.io.readers import files_behind
from suresvm.io.roles import Roles, column_position
from suresvm.model.devices import check_device
from suresvm.monitoring.measuring import check_some_labels_match
from suresvm.tables.frames import column_names
from suresvm.tables.inference import declared_types
from suresvm.tables.labels import read_labels

# The command reads these by itself, since it knows the file or the classes.
_READ_APART = ("test", "costs", "priors", "column_types")


def files_read(data: list[Path], given: Preparing) -> list[Path | None]:
    tested = files_behind(Path(given.test)) if given.test and not _test_share(given.test) else ()
    return [*(file for path in data for file in files_behind(path)), *tested, given.labels]


def read_for_training(
    context: Context, data: list[Path], given: Preparing, reading: Reading
) -> tuple[Examples, AutoClassifier]:
    """The rows, and an unfitted classifier with the options that the user gave."""
    auto, share = AutoClassifier(), _test_share(given.test)
    known = auto.get_params().keys() - _READ_APART
    options = {
        n: value for n, value in context.params.items() if n in known and is_given(context, n)
    }
    for name in options.keys() & {"C", "gamma"}:
        values = list(map(_number_or_name, options[name].split(",")))
        options[name] = values if len(values) > 1 else values[0]
    if "cv" in options:
        options["cv"] = _number_or_name(options["cv"])
    auto.set_params(**options, test=share, column_types=_column_types(given.column_types))
    check_device(auto.device)

    roles = Roles(
        given.target, auto.identifiers, auto.drop, declared_types(auto), given.group, given.weight
    )
    is_one_svm = not options.keys().isdisjoint(CHOOSING_ONE_SVM)
    uses_pixels = given.features == "pixels" or (given.features is None and is_one_svm)
    if given.labels and len(data) > 1:
        raise ValueError(
            "--labels is for one file. With several, keep each one's labels beside it."
        )
    read_options = reading.options(given.labels, uses_pixels)
    examples = read_training(data, roles, read_options, given.keep_na)
    auto.set_params(**_as_arguments(examples.roles, auto.get_params()))
    marks = examples.file.decimal_marks
    auto.set_params(order=auto.order or examples.order, decimal=marks if len(marks) == 1 else None)
    if context.params.get("no_time"):
        auto.set_params(time=False)
    elif isinstance(auto.time, str) and hasattr(examples.table, "columns"):  # perhaps by number
        columns = examples.table.columns
        auto.set_params(time=column_names(columns)[column_position(columns, auto.time)])
    # The classes are settled now, since --costs and --priors name them before the fit.
    rows = (examples.table, examples.labels, examples.weights, examples.groups)
    labels, _, _, used = training_rows(auto, *rows)
    examples = replace(examples, labels=labels)
    if len(used) < len(examples):
        examples = examples.take(used)
    if labels.dtype == object:  # without 1.0 beside 1, they may now be numbers
        examples = replace(examples, labels=read_labels(examples.labels))
    return examples, auto


def _number_or_name(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _test_share(test: str | None) -> float | None:
    share = None if test is None or Path(test).exists() else as_share(test)
    if share is not None and not 0 < share < 1:
        raise ValueError(f"--test takes a file or a fraction between 0 and 1; got {test}.")
    return share


def _column_types(given: list[str] | None) -> dict[str, str] | None:
    if malformed := [entry for entry in given or () if "=" not in entry]:
        raise ValueError(f"--column-type takes COLUMN=TYPE; got {malformed[0]!r}.")
    return dict(entry.rsplit("=", 1) for entry in given) if given else None


def _as_arguments(roles: Roles, arguments: dict[str, Any]) -> dict[str, Any]:
    """The file has shown which columns the user means, by a name or by a number."""
    found = {name: value for name, value in vars(roles).items() if name != "types"}
    by_type: dict[str, list[str]] = {}
    for name, type_name in roles.types:
        by_type.setdefault(type_name, []).append(name)
    without_option = {name: own for name, own in roles.types if own not in arguments}
    lists = {type_name: names for type_name, names in by_type.items() if type_name in arguments}
    return found | lists | {"column_types": without_option or None}


def read_test_file(
    given: Preparing, reading: Reading, training: Examples, transformer: BaseEstimator
) -> Examples | None:
    """If --test names one. It is checked now, so that a mistake in it costs no training."""
    if given.test is None or _test_share(given.test) is not None:
        return None
    first_step = all_steps(transformer)[0]._to_steps()[0]
    expected = Expected(first_step, np.unique(training.labels), training.file)
    testing = read_test(Path(given.test), expected, None, reading.options())
    check_some_labels_match(testing.labels, expected.classes)
    transformer.transform(testing.table)
    return testing
