"""A model's results on labelled rows, as several commands print them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suresvm.cli.examples import Examples
from suresvm.cli.terminal import Facts, interval_text
from suresvm.curves import interval
from suresvm.model.model import Model
from suresvm.preparation.labels import match_labels
from suresvm.preparation.table import listed
from suresvm.results import Results
from suresvm.runtime import progress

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
                facts.append((prefix + name, format(self.values[key], style) + interval_text(span)))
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
