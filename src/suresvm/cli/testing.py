"""What the commands that test a model have in common."""

import numpy as np

from suresvm.cli.terminal import Facts, interval_text
from suresvm.data.examples import Examples
from suresvm.evaluation.figures import Figures
from suresvm.model.model import Model
from suresvm.preparation.labels import match_labels
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.runtime.wording import listed

# By key: its name, its format, and the key of its interval.
_SHOWN = {
    "n_samples": ("rows", ",", ""),
    "error_rate": ("error rate", ".2%", "error_interval"),
    "log_loss": ("log-loss", ".4f", ""),
    "calibration_error": ("calibration error", ".2%", ""),
    "reject_rate": ("reject rate", ".2%", ""),
    "accepted_error_rate": ("error among accepted", ".2%", "accepted_error_interval"),
}


def check_some_labels_match(examples: Examples, classes: Array) -> None:
    if (match_labels(examples.labels, classes) < 0).all():
        raise ValueError(_mismatch(examples, classes))


def _mismatch(examples: Examples, classes: Array) -> str:
    return (
        f"None of the test labels ({listed(np.unique(examples.labels.astype(str)))}) is among the "
        f"classes ({listed(classes)}). Spell them alike, or name their column with --target."
    )


def measure(model: Model, examples: Examples, n_jobs: int | None) -> Figures:
    truth = match_labels(examples.labels, model.classes)
    if (truth < 0).all():  # no error, since the reject rate on new classes is worth knowing
        progress.notice(f"Warning: {_mismatch(examples, model.classes)}")
    if (truth < 0).any():
        new = listed(np.unique(examples.labels[truth < 0].astype(str)))
        progress.notice(
            f"{(truth < 0).sum():,} rows have labels that the model lacks: {new}. "
            "They count as errors, and are left out of the log-loss."
        )
    answers = model.answer(model.prepare(examples.table), n_jobs)
    reason = None if model.reject is None else answers.reason
    return Figures.of(model.classes, truth, answers.chosen, answers.proba, reason)


def describe_figures(figures: Figures, prefix: str = "") -> Facts:
    facts = []
    for key, (name, style, interval_key) in _SHOWN.items():
        if (value := figures.values[key]) is not None:
            span = interval_text(figures.values.get(interval_key))
            facts.append((prefix + name, format(value, style) + span))
    return facts
