"""The facts about a model, and about its results, that several commands print."""

from dataclasses import dataclass

import numpy as np

from suresvm.cli.examples import Examples
from suresvm.model.model import Model
from suresvm.preparation.labels import match_labels
from suresvm.preparation.table import listed
from suresvm.runtime import progress

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Figures:
    n_samples: int
    error_rate: float
    log_loss: float | None

    def facts(self, prefix: str = "") -> Facts:
        facts = [("rows", f"{self.n_samples:,}"), ("error rate", f"{self.error_rate:.2%}")]
        if self.log_loss is not None:
            facts.append(("log-loss", f"{self.log_loss:.4f}"))
        return [(prefix + name, value) for name, value in facts]


def test_figures(model: Model, examples: Examples, n_jobs: int | None) -> Figures:
    truth, _ = match_labels(examples.labels, model.classes)
    known = truth >= 0
    if not known.all():
        new = listed(np.unique(examples.labels[~known].astype(str)))
        progress.notice(f"{(~known).sum():,} rows have labels that the model lacks: {new}.")
    rows = model.prepare(examples.table)
    if not model.is_calibrated:
        return Figures(len(truth), float((model.predict(rows, n_jobs) != truth).mean()), None)
    log_proba = model.log_proba(rows, n_jobs)
    log_loss = -float(log_proba[known, truth[known]].mean()) if known.any() else None
    return Figures(len(truth), float((log_proba.argmax(axis=1) != truth).mean()), log_loss)


def describe(model: Model) -> Facts:
    decoder = model.members[0].decoder
    kernels = [block.kernel for member in model.members for block in member.machines.blocks]
    gammas = sorted({kernel.gamma for kernel in kernels})
    facts = [
        ("classes", f"{len(model.classes)}: {listed(model.classes, 12)}"),
        ("features", f"{model.n_features:,}"),
        ("machines", f"{model.machines.code.shape[1]:,}"),
        ("support vectors", f"{len(model.machines.samples):,}"),
        ("decoder", decoder.name if decoder else "none (votes)"),
        ("kernel", kernels[0].name),
    ]
    if kernels[0].name in ("rbf", "poly", "sigmoid"):
        facts.append(("gamma", ", ".join(f"{gamma:.4g}" for gamma in gammas)))
    return facts
