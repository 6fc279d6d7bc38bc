"""A model's figures on rows that all have labels, beside its target and any drift."""

from typing import Any

import numpy as np

from suresvm.evaluation.figures import Figures
from suresvm.evaluation.history import status_of
from suresvm.input_checks.drift import DriftMonitor
from suresvm.model.predictor import Model
from suresvm.rejection.calibration_data import figures_of
from suresvm.rejection.rule import RejectRule
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Mask
from suresvm.runtime.wording import listed
from suresvm.tables.labels import match_labels


def check_some_labels_match(labels: Array, classes: Array) -> None:
    if (match_labels(labels, classes) < 0).all():
        raise ValueError(_mismatch(labels, classes))


def _mismatch(labels: Array, classes: Array) -> str:
    return (
        f"None of the test labels ({listed(np.unique(labels.astype(str)))}) is among the "
        f"classes ({listed(classes)}). Spell them alike, or name their column with --target."
    )


def tell_of_new_labels(labels: Array, classes: Array) -> None:
    if (is_new := match_labels(labels, classes) < 0).any():
        new = listed(np.unique(labels[is_new].astype(str)))
        progress.notice(
            f"{is_new.sum():,} rows have labels that the model lacks: {new}. "
            "They count as errors, and are left out of the log-loss."
        )


def measure(model: Model, table: Any, labels: Array, n_jobs: int | None) -> Figures:
    truth = match_labels(labels, model.classes)
    if (truth < 0).all():  # no error, since the reject rate on new classes is worth knowing
        progress.warn(_mismatch(labels, model.classes))
    tell_of_new_labels(labels, model.classes)
    answers, drift = model.decide(table, n_jobs), DriftMonitor(model.input_check, model.reject)
    drift.add(table, answers.reason)
    drift.report()
    if model.reject is None and (n_rejected := np.count_nonzero(answers.reason)):
        progress.notice(
            f"predict would reject {n_rejected:,} of these rows as broken or novel. "
            "The figures count them all."
        )
    figures = figures_of(model.classes, truth, answers, model.reject)
    wrong = answers.chosen != truth
    with progress.silenced():  # the answers have told of the cells
        is_seen = model.training_rows_among(table)
    figures.values.update(
        n_training_rows=int(is_seen.sum()),
        target=_beside_target(model.reject, (answers.reason == "")[~is_seen], wrong[~is_seen]),
        drift=drift.findings(),
    )
    if is_seen.any():
        figures.values["warnings"].insert(0, _of_training_rows(is_seen, wrong))
    return figures


def _beside_target(rule: RejectRule | None, accepted: Mask, wrong: Mask) -> dict[str, Any] | None:
    """Of the rows that the model was not trained on."""
    if rule is None or not rule.has_target:
        return None
    events = wrong[accepted] if rule.max_error is not None else ~accepted
    limit = rule.max_error if rule.max_error is not None else rule.max_reject or 0.0
    rate = float(events.mean()) if len(events) else None
    is_certified = rule.certificate is not None and rule.certificate.certified
    return {
        "max_error": rule.max_error,
        "max_reject": rule.max_reject,
        "guarantee": rule.certificate.guarantee if rule.certificate and is_certified else None,
        "measured": rate,
        "status": None if rate is None else status_of(rate, len(events), limit),
    }


def _of_training_rows(is_seen: Mask, wrong: Mask) -> str:
    if is_seen.all():
        return "These are the model's training rows, so the figures are optimistic. Give new rows."
    return (
        f"{is_seen.sum():,} of these {len(is_seen):,} rows are training rows, so the figures "
        f"are optimistic. On the others its error rate is {wrong[~is_seen].mean():.2%}."
    )
