"""The figures that sum up a model's answers on labelled rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.evaluation.curves import interval
from suresvm.evaluation.results import Results
from suresvm.runtime.arrays import Array, Floats, Integers


@dataclass(frozen=True)
class Figures:
    values: dict[str, Any]
    """The JSON of `suresvm evaluate`. A figure that does not apply is None."""
    results: Results | None
    """None if the machines only vote."""

    @classmethod
    def of(
        cls,
        classes: Array,
        truth: Integers,
        chosen: Integers,
        proba: Floats | None,
        reason: Array | None,
    ) -> Self:
        """`reason` is None if there is no reject rule."""
        wrong = chosen != truth
        values: dict[str, Any] = {
            "n_samples": len(truth),
            "error_rate": float(wrong.mean()),
            "error_interval": list(interval(wrong.sum(), len(wrong))),
            "log_loss": None,
            "calibration_error": None,
            "area_under_error_reject_curve": None,
            "reject_rate": None,
            "accepted_error_rate": None,
            "accepted_error_interval": None,
        }
        results = None
        if proba is not None:
            results = Results(classes, truth, proba, chosen, reason=reason)
            values["log_loss"] = results.log_loss
            values["calibration_error"] = results.reliability().calibration_error
            values["area_under_error_reject_curve"] = results.curve.area
        if reason is not None:
            accepted = reason == ""
            values["reject_rate"] = float(1 - accepted.mean())
            if accepted.any():
                errors = wrong[accepted]
                values["accepted_error_rate"] = float(np.mean(errors))
                values["accepted_error_interval"] = list(interval(errors.sum(), len(errors)))
        return cls(values, results)
