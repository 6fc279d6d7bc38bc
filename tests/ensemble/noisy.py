"""Noisy tables whose true probabilities are known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def orders(n, seed=0, n_shops=300):
    """With the label `late`; and each row's chance of it.

    That has a threshold, an effect of a code with many values, a sliver between two collinear
    columns, and a gap that matters only together with a category.
    """
    random = np.random.default_rng(seed)
    effects = np.random.default_rng(99).normal(size=n_shops)
    shop, is_express = random.integers(n_shops, size=n), random.random(n) < 0.5
    ordered, extra = random.lognormal(3, 1, n).round(2), random.integers(2, size=n)
    distance, has_gap = random.uniform(0, 100, n).round(), random.random(n) < 0.3
    log_odds = effects[shop] + 1.5 * (distance > 60) + 1.5 * extra + 2 * (has_gap ^ is_express)
    chance = expit(log_odds - 2.4)
    table = {
        "shop": [f"s{k}" for k in shop],
        "service": np.where(is_express, "express", "plain"),
        "ordered": ordered,
        "billed": ordered + 0.05 * extra,
        "distance": distance,
        "parcels": np.where(has_gap, np.nan, random.integers(1, 4, n)),
        "late": (random.random(n) < chance).astype(int),
    }
    return pd.DataFrame(table), chance


def rare_events(n, seed):
    """Two features of twelve matter, and one row in eight is positive."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 12))
    chance = expit(-3.2 + abs(X[:, 0]) + X[:, 1])
    return X, (random.random(n) < chance).astype(int), chance


def by_name(model):
    ensemble = model if hasattr(model, "members_") else model.estimator_[-1]
    return {member["name"]: member for member in ensemble.members_}
