"""Print a model's figures on labelled rows."""

from typing import Any

from suresvm.cli.history import describe_target
from suresvm.cli.terminal import Facts, interval_text, print_facts, print_table
from suresvm.evaluation.figures import Costs, amount
from suresvm.rejection.rule import RejectRule
from suresvm.runtime import progress
from suresvm.runtime.wording import shortened

# By key: its name, its format, and the key of its interval.
_SHOWN = {
    "error_rate": ("error rate", ".2%", "error_interval"),
    "reject_rate": ("reject rate", ".2%", ""),
    "accepted_error_rate": ("error among accepted", ".2%", "accepted_error_interval"),
    "log_loss": ("log-loss", ".4f", ""),
    "calibration_error": ("calibration error", ".2%", ""),
}
_LEFT_OUT_IF_BRIEF = ("calibration error", "cost among accepted")
# Of more classes than the first, the table has only the second: those of the lowest recall.
_MOST_CLASSES, _WORST_CLASSES = 20, 10
_LONGEST_LABEL = 30


def prefix_for(metrics: dict[str, Any], usual: str = "") -> str:
    """For the names of the figures that `measure` gave."""
    if not (n_seen := metrics["n_training_rows"]):
        return usual
    return "training " if n_seen == metrics["n_samples"] else "partly training "


def print_results(
    metrics: dict[str, Any],
    rule: RejectRule | None,
    prefix: str = "",
    after: Facts | None = None,
    is_brief: bool = False,
    remark: str = "",
) -> None:
    """`metrics` are `Figures.values`. The `remark` is on their rows."""
    facts = describe_metrics(metrics, rule, remark)
    if is_brief:
        facts = [(name, value) for name, value in facts if name not in _LEFT_OUT_IF_BRIEF]
    target = describe_target(metrics["target"]) if metrics.get("target") else []
    print_facts([*((prefix + name, value) for name, value in facts), *target, *(after or ())])
    _print_by_class(metrics["by_class"], prefix)


def describe_metrics(metrics: dict[str, Any], rule: RejectRule | None, remark: str = "") -> Facts:
    facts = []
    for key, (name, style, interval_key) in _SHOWN.items():
        if (value := metrics[key]) is not None:
            facts.append((name, format(value, style) + interval_text(metrics.get(interval_key))))
    # Then those that a large class cannot inflate.
    if (baseline := metrics["baseline_error_rate"]) is not None:
        commonest = _quoted(metrics["commonest_class"])
        facts.append(("baseline error", f"{baseline:.2%}, by always answering {commonest}"))
        facts.append(("balanced accuracy", f"{metrics['balanced_accuracy']:.2%}"))
    if metrics["roc_auc"] is not None:
        positive = _quoted(metrics["positive_class"])
        facts.append(("ROC AUC", f"{metrics['roc_auc']:.4f}"))
        facts.append(("average precision", f"{metrics['average_precision']:.4f}, for {positive}"))
    if metrics["mean_cost"] is not None and rule is not None:
        counting = Costs(rule.costs, rule.reject_cost).counting
        facts.append(("mean cost", f"{amount(metrics['mean_cost'])} {counting}"))
        if metrics["reject_rate"] and metrics["accepted_mean_cost"] is not None:
            facts.append(("cost among accepted", f"{amount(metrics['accepted_mean_cost'])} a row"))
    if outside := metrics.get("out_of_scope"):
        counts = f"{outside['n_samples']:,}, of which {outside['n_accepted']:,} are accepted"
        facts.append(("rows of no class", f"{counts}; any answer to one is an error"))
    return [*facts, ("rows", f"{metrics['n_samples']:,}{remark}")]


def prefix_of(estimator: Any) -> str:
    """For the names of its own figures."""
    return "training " if getattr(estimator, "cv", None) == "train" else "held-out "


def print_held_out(estimator: Any, after: Facts, is_brief: bool = False) -> None:
    """The figures of the rows that its rule was chosen on."""
    remark = "" if estimator.priors is None else ", weighted to the priors"
    prefix = prefix_of(estimator)
    print_results(estimator.metrics_, estimator.reject_rule_, prefix, after, is_brief, remark)


def give_warnings(metrics: dict[str, Any]) -> None:
    for warning in metrics["warnings"]:
        progress.warn(warning)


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
