"""Every method, with an `SVC`'s settings."""

from dataclasses import replace
from typing import Any

from suresvm.arrays import Array, Matrix
from suresvm.estimators.arguments import check_n_jobs
from suresvm.estimators.inputs import check_training_rows
from suresvm.estimators.problem import Problem, warn_unless_converged
from suresvm.estimators.svc import SVC
from suresvm.runtime import progress
from suresvm.runtime.threads import Workers
from suresvm.training import comparison
from suresvm.training.trainer import Trainer


def compare_methods(
    svc: SVC, X: Any, y: Any, sample_weight: Any, groups: Any, test: Matrix | None
) -> tuple[Array, list[comparison.Trial]]:
    """The classes and the trials: on `test`, or else on the training rows that have any weight."""
    with Workers(check_n_jobs(svc.n_jobs)) as workers, progress.task("Comparing methods"):
        problem = Problem.of(svc, check_training_rows(svc, X, y), y, sample_weight, groups, workers)
        trainer = Trainer(problem.data, problem.kernels[0], problem.code, problem.settings, workers)
        trials = list(
            comparison.compare_methods(trainer, problem.C, problem.source, test, problem.seed or 0)
        )
    warn_unless_converged(trainer.outcomes)
    if test is None:
        samples = problem.data.sample_of_row[problem.data.sample_of_row >= 0]
        trials = [replace(trial, log_proba=trial.log_proba[samples]) for trial in trials]
    return problem.targets.classes, trials
