"""Notices about options that have no effect, where only the command line can tell."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typer import Context

from suresvm.cli.groups import Reading, is_given
from suresvm.io.examples import Examples
from suresvm.io.readers import options_used
from suresvm.runtime import progress

Reasons = dict[str, str]
"""By the name of an option."""

NOTHING_DRAWN = "nothing was drawn at random"
_FORMATS = {
    "separator": "delimited text, such as CSV",
    "quote": "delimited text, such as CSV",
    "decimal": "files that may hold numbers as text",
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
    reading: Reading, labels: Path | None, *data: Path, test: str | None = None
) -> Reasons:
    """--labels is only for `data`, and the others are for a file of `test` rows too."""
    if labels is None and reading == Reading():
        return {}  # and no file is opened again
    used = set().union(*map(options_used, data))
    if test is not None and Path(test).exists():
        used = used | (options_used(Path(test)) - {"labels"})
    return {name: f"it is only for {kind}" for name, kind in _FORMATS.items() if name not in used}


def of_target(examples: Examples) -> Reasons:
    if hasattr(examples.table, "columns"):
        return {}
    return {"target": "these data keep their labels apart from any columns"}


def of_one_fit(auto: Any, n_rows: int) -> Reasons:
    """For a fitted `AutoClassifier`. A search, a cascade or a split has a use for these."""
    from suresvm.estimators.svc import SVC
    from suresvm.solver.cluster import reason_to_stay

    svc, reasons = auto.estimator_[-1], {}
    if not isinstance(svc, SVC) or auto.guarantee is not None:
        return {}
    if reason := reason_to_stay(n_rows, len(svc.classes_), str(svc.kernel), svc.device):
        reasons["scheduler"] = f"nothing is tuned, and {reason}"
    if auto.test is None and svc.cv_ != "folds" and svc.code not in ("dense", "sparse"):
        reasons["random_state"] = NOTHING_DRAWN
    return reasons


@contextmanager
def reporting_warnings(context: Context) -> Iterator[None]:
    """`AutoClassifier` names such options as Python does, and here they get their flags."""
    from suresvm.estimators.ignored_options import IgnoredOptionWarning

    show_others = warnings.showwarning

    def show(message: Any, *others: Any) -> None:
        if isinstance(message, IgnoredOptionWarning):
            report(context, dict([message.args]))
        else:
            show_others(message, *others)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        yield
