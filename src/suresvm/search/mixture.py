"""Two models' probabilities, mixed: as Passerini's oracle suggests for local and global tuning."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Floats
from suresvm.training.calibration import HeldOutRows

# A share too small to matter would still double the cost of prediction.
_DECIMALS = 2


def best_weights(proba: Floats, held_out: HeldOutRows) -> Floats:
    """Those of least log-loss, from both models' held-out probabilities (2 x rows x classes)."""
    samples, first_rows = np.unique(held_out.sample_of_row, return_index=True)
    first, second = proba[:, first_rows[samples >= 0], held_out.samples.labels]

    def loss(share: float) -> float:
        of_truth = share * first + (1 - share) * second
        return -held_out.samples.weights @ np.log(of_truth.clip(1e-300))

    share = round(float(minimize_scalar(loss, bounds=(0, 1)).x), _DECIMALS)
    return np.array([share, 1 - share])


def mixed(models: list[Model], weights: Floats) -> Model:
    weighted = zip(models, weights.tolist(), strict=True)
    members = [replace(model.members[0], weight=weight) for model, weight in weighted if weight > 0]
    return replace(models[0], members=tuple(members), support=None)
