"""Notices about options that have no effect.

Each `of_...` function returns the options that would have none, by parameter name, with the reason.
"""

from pathlib import Path

import numpy as np
from typer import Context

from suresvm import kernels
from suresvm.cli.groups import Fitting, Preparing, Reading, is_given
from suresvm.decoders import match
from suresvm.io.examples import Examples
from suresvm.io.readers import options_used
from suresvm.model.predictor import Step
from suresvm.rejection.options import RejectOptions
from suresvm.runtime import progress
from suresvm.runtime.arrays import is_sparse
from suresvm.solver.cluster import reason_to_stay
from suresvm.tables.columns.dates import DateColumn
from suresvm.tables.encoding import TableEncoding

Reasons = dict[str, str]

_NOT_TUNED = "nothing is tuned; leave out --C, or give it a list"
_FORMATS = {
    "separator": "delimited text, such as CSV",
    "decimal": "delimited text and workbooks",
    "header": "delimited text and workbooks",
    "encoding": "text files",
    "sheet": "workbooks",
    "labels": "IDX images",
}


def report(context: Context, reasons: Reasons) -> None:
    """For those among `reasons` that the user gave."""
    for option in context.command.params:
        if option.name in reasons and is_given(context, option.name):
            is_negated = context.params[option.name] is False and option.secondary_opts
            flag = option.secondary_opts[0] if is_negated else option.opts[0]
            progress.notice(f"{flag} has no effect: {reasons[option.name]}.")


def of_reading(
    reading: Reading, labels: Path | None, data: Path, test: str | None = None
) -> Reasons:
    """--labels is only for `data`, and the others are for a file of `test` rows too."""
    if labels is None and reading == Reading():
        return {}  # and no file is opened again
    used = options_used(data)
    if test is not None and Path(test).exists():
        used = used | (options_used(Path(test)) - {"labels"})
    return {name: f"it is only for {kind}" for name, kind in _FORMATS.items() if name not in used}


def of_target(examples: Examples) -> Reasons:
    if hasattr(examples.table, "columns"):
        return {}
    return {"target": "these data keep their labels apart from any columns"}


def of_preparing(given: Preparing, training: Examples, first_step: Step) -> Reasons:
    reasons: Reasons = {}
    columns = first_step.spelt if isinstance(first_step, TableEncoding) else ()
    if not any(isinstance(column, DateColumn) for column in columns):
        reasons["day_first"] = "no column is read as dates; name one with --date"
    if not given.features:
        reasons["clean"] = "it is only for --features concavity-contour"
    if given.features or training.table.ndim != 2 or is_sparse(training.table):
        reasons["enrich"] = "it is for the columns of a table, not for images or sparse rows"
    for kind in ("categorical", "numeric", "dates", "text"):
        if set(getattr(training.roles, kind)) <= set(training.roles.drop):
            reasons[kind] = "--drop leaves out what it names"
    return reasons


def of_fitting(given: Fitting, training: Examples, is_tuned: bool) -> Reasons:
    reasons: Reasons = {}
    if kind := kernels.BY_NAME.get(given.kernel):
        unread = {"gamma", "degree", "coef0"} - set(kind.settings)
        reasons |= {name: f"the {given.kernel} kernel has no {name}" for name in unread}
    if not is_tuned and given.cv in ("validation", "bound"):
        reasons["cv"] = f"{given.cv} is only for tuning, and {_NOT_TUNED}"
    labels = np.unique(training.labels, return_inverse=True)[1]
    if given.class_weight == "balanced" and np.ptp(np.bincount(labels, training.weights)) == 0:
        reasons["class_weight"] = "the classes are of one size already"
    return reasons


def of_search(given: Fitting, scope: str, is_tuned: bool) -> Reasons:
    if not is_tuned:
        return {"scope": _NOT_TUNED, "scoring": _NOT_TUNED}
    kind = kernels.BY_NAME.get(given.kernel)
    has_one_gamma = given.gamma and "," not in given.gamma
    if scope == "mixture" and (has_one_gamma or (kind and "gamma" not in kind.settings)):
        return {"scope": "a mixture is of two values of gamma, and gamma is not tuned"}
    return {}


def of_scheduler(is_tuned: bool) -> Reasons:
    """For a command that sends only its search to the workers."""
    return {} if is_tuned else {"scheduler": "nothing is tuned"}


def of_spreading(given: Fitting, n_rows: int, n_classes: int, is_one_fit: bool) -> Reasons:
    reason = reason_to_stay(n_rows, n_classes, given.kernel, given.device)
    return {"scheduler": f"nothing is tuned, and {reason}"} if is_one_fit and reason else {}


def of_code(code: str, decoder: str, n_classes: int) -> Reasons:
    if n_classes == 2 and match(code, decoder, 2)[1].name == match("auto", decoder, 2)[1].name:
        return {"code": "with two classes every code is the same one machine"}
    return {}


def of_rule(rule: RejectOptions, n_classes: int) -> Reasons:
    reasons: Reasons = {}
    if rule.guarantee is None:
        reasons["calibration_size"] = "only --guarantee keeps rows out of training"
    if rule.max_error == 1:
        reasons["max_error"] = "1 allows every answer to be wrong; one in a hundred is 0.01 or 1%"
    # No row's best answer is less sure than 1 / n_classes, or dearer than this.
    dearest = 1 - 1 / n_classes if rule.costs is None else np.max(rule.costs, axis=0).min()
    if rule.reject_cost is not None and rule.reject_cost >= dearest:
        reasons["reject_cost"] = f"no answer is expected to cost more than {dearest:.3g}"
    if rule.threshold is not None and rule.costs is None and rule.threshold <= 1 / n_classes:
        reasons["threshold"] = f"no answer has a confidence under {1 / n_classes:.3g}"
    return reasons


def of_seed(is_drawn: bool) -> Reasons:
    return {} if is_drawn else {"random_state": "nothing was drawn at random"}
