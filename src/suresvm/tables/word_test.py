"""Whether the words of short texts predict the labels better than the whole texts do.

Each word, or each whole text, has as its effect the shrunken mean of its rows' residuals from the
class shares. The two predictions are compared by their leave-one-out Brier scores.
"""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, Matrix

_PRIOR_ROWS, _MOST_CLASSES = 3, 100
_STANDARD_ERRORS = 2
_ROWS_JUDGED = 20_000


def rows_to_judge(n_rows: int) -> Integers:
    return np.arange(0, n_rows, n_rows // _ROWS_JUDGED + 1)


def words_tell_more(terms: Matrix, text_of_row: Integers, labels: Integers) -> bool:
    """`terms` are distinct texts x words."""
    commonest = np.argsort(-np.bincount(labels))[:_MOST_CLASSES]
    residuals = 1.0 * (labels[:, None] == commonest)
    residuals -= residuals.mean(axis=0)
    sizes, sums = np.bincount(text_of_row), np.zeros((terms.shape[0], len(commonest)))
    np.add.at(sums, text_of_row, residuals)
    by_text = (sums[text_of_row] - residuals) / (sizes[text_of_row, None] - 1 + _PRIOR_ROWS)

    # Words are judged without all rows of the same text, or copies of a row would vouch for them.
    has = (terms > 0).astype(np.float64)
    shares = has.copy()
    n_others = (has.T @ sizes)[has.indices] - sizes.repeat(np.diff(has.indptr))
    shares.data = 1 / (n_others + _PRIOR_ROWS)
    by_words = shares @ (has.T @ sums) - shares.sum(axis=1)[:, None] * sums

    gains = _gains(by_words[text_of_row], residuals) - _gains(by_text, residuals)
    gains = np.bincount(text_of_row, gains)
    return bool(gains.sum() > _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains)))


def _gains(predicted: Floats, residuals: Floats) -> Floats:
    """Each row's fall in squared error, with the predictions at their best scale."""
    agreement, size = (predicted * residuals).sum(axis=1), (predicted**2).sum(axis=1)
    scale = max(agreement.sum(), 0) / max(size.sum(), 1e-12)
    return 2 * scale * agreement - scale**2 * size
