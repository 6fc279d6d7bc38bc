"""Temperature scaling (Guo et al., 2017), for a model that stricter validation found too sure."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from suresvm.decoders.base import log_softmax
from suresvm.runtime.arrays import Floats, Integers

_HIGHEST = 1000.0
LEAST_LOG_PROBA = -700.0


@dataclass(frozen=True, eq=False)
class Temperature:
    """Draws probabilities towards the classes' shares, and not towards equal ones."""

    value: float
    """1 changes nothing."""
    log_priors: Floats

    def __post_init__(self) -> None:
        if not (1 <= self.value <= _HIGHEST and self.log_priors.ndim == 1):
            raise ValueError("The temperature is impossible.")

    @classmethod
    def fit(cls, proba: Floats, truth: Integers, weights: Floats, priors: Floats) -> Self:
        """For the least log-loss. It never sharpens: the models validated had fewer rows."""
        from scipy.optimize import minimize_scalar

        log_priors, rows = np.log(priors), np.arange(len(truth))

        def loss(log_value: float) -> float:
            of_truth = cls(math.exp(log_value), log_priors).soften(proba)[rows, truth]
            return float(-weights @ np.log(of_truth))

        best = minimize_scalar(loss, bounds=(0, math.log(_HIGHEST)), method="bounded")
        return cls(math.exp(best.x), log_priors)

    def apply(self, log_proba: Floats) -> Floats:
        evidence = np.maximum(log_proba, LEAST_LOG_PROBA) - self.log_priors
        return log_softmax(self.log_priors + evidence / self.value)

    def soften(self, proba: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.exp(self.apply(np.log(proba)))
