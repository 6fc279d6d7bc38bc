"""The least similarity to a support vector that a row must have, or it is novel."""

import numpy as np

from suresvm.rejection.calibration_data import HeldOutPredictions

DEFAULT_NOVELTY = 0.002
"""The share of ordinary rows that the check may cost where nobody has asked for it."""

_FEWEST_ROWS = 20


def least_similarity(rows: HeldOutPredictions, share: float) -> float:
    """Turn away at most `share` of rows like these: the next one would be among them by chance."""
    if (similarity := _quantile(rows, share)) is None:
        raise ValueError(
            f"novelty={share:g} needs at least {int(np.ceil(1 / share)) - 1:,} rows to be set on; "
            f"there are {len(rows.truth):,}."
        )
    # A little below that row's, so that rounding cannot turn away the rows that tie with it.
    return similarity * (1 - 1e-5)


def default_novelty_limit(rows: HeldOutPredictions) -> float | None:
    """Where the rows are too few for its share, it lies well beyond the furthest of them."""
    if rows.similarity is None or len(rows.truth) < _FEWEST_ROWS:
        return None
    similarity = _quantile(rows, DEFAULT_NOVELTY)
    if similarity is None:  # the power multiplies the kernel's distance
        similarity = float(rows.similarity.min()) ** (1 + 15 / len(rows.truth))
    # Near 1, the root in a kernel's distance magnifies rounding.
    return similarity * (1 - 2e-3)


def _quantile(rows: HeldOutPredictions, share: float) -> float | None:
    assert rows.similarity is not None
    order = np.argsort(rows.similarity)
    weights = rows.weights[order] * len(order) / max(rows.weights.sum(), 1e-300)
    turned_away = int(np.searchsorted(weights.cumsum(), share * (len(order) + 1), side="right"))
    return float(rows.similarity[order[turned_away - 1]]) if turned_away else None
