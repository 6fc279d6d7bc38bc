"""The facts about a model, and about its results, that several commands print."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.cli.examples import Examples
from suresvm.curves import interval
from suresvm.io.model_file import Recipe
from suresvm.model.model import Model
from suresvm.preparation.labels import match_labels
from suresvm.preparation.table import listed
from suresvm.results import Results
from suresvm.runtime import progress

Facts = list[tuple[str, str]]

_SHOWN = {
    "n_samples": ("rows", ","),
    "error_rate": ("error rate", ".2%"),
    "log_loss": ("log-loss", ".4f"),
    "calibration_error": ("calibration error", ".2%"),
    "reject_rate": ("reject rate", ".2%"),
    "accepted_error_rate": ("error among accepted", ".2%"),
}


@dataclass(frozen=True)
class Figures:
    values: dict[str, Any]
    """The JSON of `evaluate`. A figure that does not apply is None."""
    results: Results | None

    def facts(self, prefix: str = "") -> Facts:
        facts = []
        for key, (name, style) in _SHOWN.items():
            if self.values[key] is not None:
                span = (
                    self.values.get(key.replace("_rate", "_interval")) if "error_" in key else None
                )
                facts.append((prefix + name, format(self.values[key], style) + _range(span)))
        return facts


def measure(model: Model, examples: Examples, n_jobs: int | None) -> Figures:
    truth, _ = match_labels(examples.labels, model.classes)
    if (truth < 0).any():
        new = listed(np.unique(examples.labels[truth < 0].astype(str)))
        progress.notice(
            f"{(truth < 0).sum():,} rows have labels that the model lacks: {new}. "
            "They count as errors, and are left out of the log-loss."
        )
    answers = model.answer(model.prepare(examples.table), n_jobs)
    wrong, accepted = answers.chosen != truth, answers.reason == ""
    results = None
    if answers.proba is not None:
        reason = answers.reason if model.reject else None
        results = Results(model.classes, truth, answers.proba, answers.chosen, reason=reason)
    errors = wrong[accepted] if model.reject and accepted.any() else None
    values = {
        "n_samples": len(truth),
        "error_rate": float(wrong.mean()),
        "error_interval": list(interval(wrong.sum(), len(wrong))),
        "log_loss": results and results.log_loss,
        "calibration_error": results and results.reliability().calibration_error,
        "area_under_error_reject_curve": results and results.curve.area,
        "reject_rate": float(1 - accepted.mean()) if model.reject else None,
        "accepted_error_rate": None if errors is None else float(errors.mean()),
        "accepted_error_interval": None
        if errors is None
        else list(interval(errors.sum(), len(errors))),
    }
    return Figures(values, results)


def describe(model: Model, recipe: Recipe) -> Facts:
    decoder = model.members[0].decoder
    kernels = [block.kernel for member in model.members for block in member.machines.blocks]
    facts = {
        "classes": f"{len(model.classes)}: {listed(model.classes, 12)}",
        "features": f"{model.n_features:,}",
        "machines": f"{model.machines.code.shape[1]:,}",
        "support vectors": f"{len(model.machines.samples):,}",
        "decoder": decoder.name if decoder else "none (votes)",
        "kernel": kernels[0].name,
    }
    if kernels[0].has_gamma:
        facts["gamma"] = ", ".join(f"{gamma:.4g}" for gamma in sorted({k.gamma for k in kernels}))
    for part in recipes_in(recipe):
        shown = {name: part.parameters.get(name) for name in ("C", "bias", "code", "scale")}
        for name, value in {**shown, "calibrated by": part.attributes.get("cv_")}.items():
            if isinstance(value, int | float) or (isinstance(value, str) and value != "auto"):
                facts[name] = value if isinstance(value, str) else f"{value:.4g}"
    if search := search_in(recipe):
        names = " and ".join(
            n
            for n in ("C", "gamma")
            if np.size(search.parameters[n]) > 1 or search.parameters[n] is None
        )
        found, method = search.attributes, search.attributes["cv_results_"]["method"]
        judge = method[found["best_index_"]]
        if judge == "bound" and facts.get("bias") != "kernel":
            judge = "the bound's estimate"
        facts["C"] = f"{found['best_params_']['C']:.4g}"
        facts["tuned"] = (
            f"{names}: the best of {len(method)} points, with {found['scoring_']} "
            f"{abs(found['best_score_']):.4g} by {judge}"
        )
    return [*facts.items(), *describe_rule(model)]


def search_in(recipe: Recipe) -> Recipe | None:
    return next((part for part in recipes_in(recipe) if "cv_results_" in part.attributes), None)


def recipes_in(value: Any) -> Iterator[Recipe]:
    """Outer ones first, and fitted estimators after the templates that they were cloned from."""
    if isinstance(value, Recipe):
        yield value
        value = [*value.parameters.values(), *value.attributes.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from recipes_in(item)


def describe_rule(model: Model) -> Facts:
    rule = model.reject
    if rule is None:
        return []
    low, high = rule.thresholds.min(), rule.thresholds.max()
    facts = [("threshold", f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}, by class")]
    if rule.least_closeness is not None:
        facts.append(("novel", f"if no kernel value reaches {rule.least_closeness:.3g}"))
    if estimate := rule.estimate:
        of_rows = f"{estimate.accepted_share:.2%} of {estimate.n_samples:,} held-out rows"
        facts.append(("estimated share accepted", of_rows))
        if estimate.error_rate is not None:
            error = f"{estimate.error_rate:.2%}{_range(estimate.error_interval)}"
            facts.append(("estimated error among them", error))
    if certificate := rule.certificate:
        facts.append(("certified share accepted", f"{certificate.accepted_share:.2%}"))
        facts.append(("guarantee", str(certificate)))
    return facts


def _range(span: Any) -> str:
    return f" (95% interval {span[0]:.2%} to {span[1]:.2%})" if span else ""
