"""What the commands that test a model have in common."""

from typing import Any

import numpy as np

from suresvm.cli import terms
from suresvm.cli.terminal import Facts, interval_text, print_facts, print_table
from suresvm.evaluation.figures import NO_COSTS, Costs, Figures, amount
from suresvm.input_checks.drift import DriftMonitor
from suresvm.io.examples import Examples
from suresvm.model.predictor import Model
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.runtime.wording import listed, shortened
from suresvm.tables.labels import match_labels

# By key: its name, its format, and the key of its interval.
_SHOWN = {
    "n_samples": ("rows", ",", ""),
    "error_rate": ("error rate", ".2%", "error_interval"),
    "log_loss": ("log-loss", ".4f", ""),
    "calibration_error": ("calibration error", ".2%", ""),
    "reject_rate": ("reject rate", ".2%", ""),
    "accepted_error_rate": ("error among accepted", ".2%", "accepted_error_interval"),
}
# Of more classes than the first, the table has only the second: those of the lowest recall.
_MOST_CLASSES, _WORST_CLASSES = 20, 10
_LONGEST_LABEL = 30


def check_some_labels_match(examples: Examples, classes: Array) -> None:
    if (match_labels(examples.labels, classes) < 0).all():
        raise ValueError(_mismatch(examples, classes))


def _mismatch(examples: Examples, classes: Array) -> str:
    return (
        f"None of the test labels ({listed(np.unique(examples.labels.astype(str)))}) is among the "
        f"classes ({listed(classes)}). Spell them alike, or name their column with --target."
    )


def measure(
    model: Model, examples: Examples, n_jobs: int | None, costs: Costs = NO_COSTS
) -> Figures:
    truth = match_labels(examples.labels, model.classes)
    if (truth < 0).all():  # no error, since the reject rate on new classes is worth knowing
        progress.warn(f"{_mismatch(examples, model.classes)}")
    if (truth < 0).any():
        new = listed(np.unique(examples.labels[truth < 0].astype(str)))
        progress.notice(
            f"{(truth < 0).sum():,} rows have labels that the model lacks: {new}. "
            "They count as errors, and are left out of the log-loss."
        )
    answers, drift = model.decide(examples.table, n_jobs), DriftMonitor(model)
    drift.add(examples.table, answers.reason)
    drift.report()
    reason = None if model.reject is None else answers.reason
    return Figures.of(model.classes, truth, answers.chosen, answers.proba, reason, costs)


def describe_figures(figures: Figures, prefix: str = "") -> Facts:
    facts = []
    for key, (name, style, interval_key) in _SHOWN.items():
        if (value := figures.values[key]) is not None:
            span = interval_text(figures.values.get(interval_key))
            facts.append((prefix + name, format(value, style) + span))
    return facts


def print_figures(figures: Figures, prefix: str = "", before: Facts | None = None) -> None:
    """All of them, in line with the facts that come `before`."""
    overall = [*(before or ()), *describe_figures(figures, prefix)]
    print_facts(overall, _describe_balance(figures, prefix))
    _print_by_class(figures.values["by_class"], prefix)


def print_held_out(
    figures: Figures, before: Facts, has_priors: bool, prefix: str = "held-out "
) -> None:
    (name, n_rows), *rest = describe_figures(figures, prefix)
    rows = (name, f"{n_rows}, weighted to the priors" if has_priors else n_rows)
    print_facts(before, [rows, *rest, *_describe_balance(figures, prefix)])
    _print_by_class(figures.values["by_class"], prefix)


def terms_of(figures: Figures) -> Facts:
    """What the figures that `print_figures` and `print_held_out` show mean."""
    return [*terms.of_figures(describe_figures(figures)), *terms.BY_CLASS]


def give_warnings(figures: Figures, remark: str = "") -> None:
    for warning in figures.values["warnings"]:
        progress.warn(f"{warning} {remark}".strip())


def _describe_balance(figures: Figures, prefix: str) -> Facts:
    """The figures that a large class cannot flatter."""
    values, facts = figures.values, []
    if (baseline := values["baseline_error_rate"]) is not None:
        commonest = _quoted(values["commonest_class"])
        facts.append(("baseline error", f"{baseline:.2%}, by always answering {commonest}"))
        accuracy = f"{values['balanced_accuracy']:.2%}"
        facts.append(("balanced accuracy", f"{accuracy} (the mean of the classes' recall)"))
    if values["roc_auc"] is not None:
        positive = _quoted(values["positive_class"])
        area, precision = f"{values['roc_auc']:.4f}", f"{values['average_precision']:.4f}"
        facts.append(("ROC AUC", f"{area} (1 ranks the rows perfectly, 0.5 at random)"))
        facts.append(("average precision", f"{precision}, for {positive} (1 ranks them all first)"))
    if values["mean_cost"] is not None:
        facts.append(("mean cost", f"{amount(values['mean_cost'])} {figures.costs.counting}"))
        if values["reject_rate"] and values["accepted_mean_cost"] is not None:
            facts.append(("cost among accepted", f"{amount(values['accepted_mean_cost'])} a row"))
    return [(prefix + name, text) for name, text in facts]


def _print_by_class(by_class: list[dict[str, Any]], prefix: str) -> None:
    shown = by_class
    if len(by_class) > _MOST_CLASSES:
        present = [one for one in by_class if one["n_samples"]]
        shown = sorted(present, key=lambda one: (not one["given_up"], one["recall"]))
        shown = shown[:_WORST_CLASSES]
    header = [f"{prefix}by class", "rows", "precision", "recall"]
    if by_class[0]["n_rejected"] is not None:
        header += ["rejected", "wrong among accepted"]
    print_table(header, map(_cells_of_class, shown))
    if len(shown) < len(by_class):
        print(f"  (the worst {len(shown)} of {len(by_class):,} classes; evaluate --json has all)")


def _cells_of_class(one: dict[str, Any]) -> list[str]:
    cells = [f"  {_quoted(one['label'])}", f"{one['n_samples']:,}"]
    cells += [_percent(one["precision"]), _percent(one["recall"])]
    if one["n_rejected"] is not None:
        cells.append(_with_share(one["n_rejected"], one["reject_rate"]))
        cells.append(_with_share(one["n_accepted_errors"], one["accepted_error_rate"]))
    return cells


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _with_share(count: int, share: float | None) -> str:
    return "-" if share is None else f"{count:,} {f'({share:.1%})':>8}"


def _quoted(label: object) -> str:
    return repr(shortened(str(label), _LONGEST_LABEL))
