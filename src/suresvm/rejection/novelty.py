"""The least similarity to a support vector that a row must have, or it is novel."""

import numpy as np

from suresvm.rejection.calibration_data import HeldOutPredictions

DEFAULT_NOVELTY = 0.002
"""The share of ordinary rows that the check may cost where nobody has asked for it."""

_FEWEST_ROWS = 20
# Any inbox gets messages that are out of scope, however easy the known classes are.
_TEXT_WITH_MAX_ERROR = 0.03
# Of a budget of rejections, text gets nearly all up to this much. Low confidence is part of it.
_MOST_FOR_TEXT, _OF_BUDGET = 0.05, 0.95


def share_for_text(max_error: float | None, max_reject: float | None) -> float | None:
    """What the check may cost where there is a target."""
    if max_reject is not None:
        return min(_OF_BUDGET * max_reject, _MOST_FOR_TEXT)
    return None if max_error is None else _TEXT_WITH_MAX_ERROR


def least_similarity(rows: HeldOutPredictions, share: float) -> float:
    """Turn away at most `share` of rows like these: the next one would be among them by chance."""
    rows = rows.take(rows.truth >= 0)  # a row of no known class is not an ordinary one
    if (similarity := _quantile(rows, share)) is None:
        raise ValueError(
            f"novelty={share:g} needs at least {int(np.ceil(1 / share)) - 1:,} rows to be set on; "
            f"there are {len(rows.truth):,}."
        )
    # A little below that row's, so that rounding cannot turn away the rows that tie with it.
    return similarity * (1 - 1e-5)


def default_novelty_limit(rows: HeldOutPredictions, share: float | None = None) -> float | None:
    """Where the rows are too few for its share, it lies well beyond the furthest of them."""
    rows = rows.take(rows.truth >= 0)
    if rows.similarity is None or len(rows.truth) < _FEWEST_ROWS:
        return None
    similarity = _quantile(rows, share or DEFAULT_NOVELTY)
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
