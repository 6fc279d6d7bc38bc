"""An `SVC`'s arguments and data, checked and put in the terms of the training layer."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from suresvm.arrays import Integers, Matrix, is_sparse
from suresvm.decoders import Decoder
from suresvm.decoders.matching import match
from suresvm.estimators import inputs
from suresvm.estimators.arguments import check_choice, check_integer, check_number, seed_of
from suresvm.estimators.splits import check_cv, margin_source
from suresvm.kernels.kernel import NAMES, Kernel
from suresvm.runtime.memory import Budget
from suresvm.runtime.threads import Workers
from suresvm.solver.rounds import Outcome, Stopping
from suresvm.training.data import TrainingSet
from suresvm.training.held_out import AutoFolds, Source
from suresvm.training.trainer import Settings, check_fits_in_memory

_FEW_ROWS = 2000  # their whole kernel matrix takes at most 32 MB
_SCALE_ADVICE = "Scale the features (to [0, 1], say), or lower C."
_WARNINGS = {
    Outcome.STALLED: f"The solver stalled before it converged. {_SCALE_ADVICE}",
    Outcome.OUT_OF_STEPS: f"The solver reached max_iter before it converged. {_SCALE_ADVICE}",
    Outcome.OUT_OF_TIME: "The solver reached max_time before it converged.",
}


@dataclass(frozen=True, eq=False)
class Problem:
    targets: inputs.Targets
    data: TrainingSet
    kernels: list[Kernel]
    C: float
    code: Integers
    decoder: Decoder
    source: Source
    settings: Settings
    seed: int | None

    @classmethod
    def of(
        cls, svc: Any, rows: Matrix, y: Any, sample_weight: Any, groups: Any, workers: Workers
    ) -> Self:
        settings = _settings(svc, rows.shape[0])
        is_hard_margin = isinstance(svc.C, float | np.floating) and np.isposinf(svc.C)
        C = math.inf if is_hard_margin else check_number("C", svc.C)
        seed = seed_of(svc.random_state)
        is_from_search = isinstance(svc.cv, AutoFolds)
        if not is_from_search:
            check_cv(svc.cv, ("auto", "span", "train"))
        targets = inputs.check_targets(rows.shape[0], y, sample_weight, groups, svc.class_weight)
        code, decoder = match(svc.code, svc.decoder, len(targets.classes), seed or 0)
        data = targets.training_set(rows, workers)
        check_fits_in_memory(data, code)
        source: Source = svc.cv if is_from_search else margin_source(svc.cv, rows, targets, data)
        return cls(
            targets,
            data,
            _kernels(svc, data, code.shape[1]),
            C,
            code,
            decoder,
            source,
            settings,
            seed,
        )


def _settings(svc: Any, n_rows: int) -> Settings:
    for name in ("probability", "shrinking", "break_ties"):
        check_choice(name, getattr(svc, name), (False, True))
    check_choice("decision_function_shape", svc.decision_function_shape, ("ovr", "ovo"))
    check_choice("bias", svc.bias, ("free", "kernel"))
    max_iter = check_integer("max_iter", svc.max_iter, -1)
    seconds = math.inf if svc.max_time is None else check_number("max_time", svc.max_time)
    megabytes = None if svc.cache_size is None else check_number("cache_size", svc.cache_size)
    if megabytes is None and n_rows <= _FEW_ROWS:
        megabytes = 256  # more than they can use, and asking the system slows a small fit
    stopping = Stopping(
        check_number("tol", svc.tol), None if max_iter < 0 else max_iter, time.monotonic() + seconds
    )
    return Settings(Budget.of(megabytes), svc.bias == "kernel", stopping)


def _kernels(svc: Any, data: TrainingSet, n_machines: int) -> list[Kernel]:
    if callable(svc.kernel):
        return [Kernel("callable", function=svc.kernel)]
    check_choice("kernel", svc.kernel, NAMES)
    n_rows, n_features = data.source.shape
    if svc.kernel == "precomputed" and is_sparse(data.source):
        raise TypeError("A precomputed kernel must be dense, not sparse.")
    if svc.kernel == "precomputed" and n_rows != n_features:
        raise ValueError(
            f"A precomputed kernel must be a square matrix; got {n_rows} x {n_features}."
        )
    degree = check_integer("degree", svc.degree, 0)
    kernel = Kernel(svc.kernel, 1.0, degree, check_number("coef0", svc.coef0, -math.inf))
    if np.ndim(svc.gamma) and np.shape(svc.gamma) != (n_machines,):
        raise ValueError(f"gamma must be one value, or one for each of the {n_machines} machines.")
    gammas = svc.gamma if np.ndim(svc.gamma) else [svc.gamma]
    return [replace(kernel, gamma=resolve_gamma(gamma, data, kernel.has_gamma)) for gamma in gammas]


def resolve_gamma(gamma: Any, data: TrainingSet, is_used: bool = True) -> float:
    if not isinstance(gamma, str):
        return check_number("gamma", gamma, closed=True)
    check_choice("gamma, if not a number,", gamma, ("scale", "auto"))
    variance = data.variance() if gamma == "scale" and is_used else 1.0
    if not math.isfinite(variance):
        raise ValueError(f"The features are too large to square. {_SCALE_ADVICE}")
    return 1 / (data.source.shape[1] * variance) if variance > 1e-300 else 1.0


def warn_unless_converged(outcomes: set[Outcome]) -> bool:
    """Returns whether it warned."""
    messages = [text for outcome, text in _WARNINGS.items() if outcome in outcomes]
    for message in messages:
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return bool(messages)
