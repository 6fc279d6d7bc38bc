"""Find the column, if any, that names entities: held out as groups, its rows do worse.

Training twice for each column would take too long. So a kernel ridge regression stands in for the
model, on a sample of whole entities. It gives the errors of leaving out a row, and of leaving out a
group, from one inverse each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import inv

from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix, blocks, is_sparse, to_dense
from suresvm.tables.cells import to_numbers
from suresvm.tables.entities import FEWEST_ENTITIES, entity_numbers, is_named_as_entity
from suresvm.training.data import TrainingSet

# Unless it is named so: with fewer values, or with one that is commoner, a column
# holds categories that will recur.
_FEWEST, _LARGEST_SHARE = 20, 0.1
_LEAST_REPEATED = 0.1  # of the rows
_MOST_COLUMNS_TRIED = 4
_ARBITRARY = 0.7
_PAIRS, _DIMENSIONS = 2000, 32
_SAMPLE, _MOST_SAMPLES, _MOST_OF_ONE = 1000, 4, 25
_RIDGE, _SAME_ENTITY = 0.2, 0.3
# A gap must be beyond chance, and worth a second model.
_STANDARD_ERRORS, _LEAST_GAP = 2.5, 0.03


def gap_beyond_chance(own: Floats, held_out: Floats, groups: Integers) -> float:
    """The share of the `held_out` losses that knowing a row's group saves; or 0."""
    gaps = held_out - own
    error = np.linalg.norm(np.bincount(groups, gaps - gaps.mean()))
    is_clear = gaps.sum() > max(_STANDARD_ERRORS * error, _LEAST_GAP * held_out.sum())
    return float(gaps.sum() / held_out.sum()) if is_clear else 0.0


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    groups: Integers
    """Where `are_numbers`, in the order of those."""
    are_numbers: bool
    own_features: Mask

    @classmethod
    def of(cls, name: str, cells: Any, own_features: Mask) -> "Candidate | None":
        """None unless the column has many values that repeat, in digits or in words."""
        numbers, is_word = to_numbers(cells)
        if is_word.any():
            groups = entity_numbers(cells)
        elif (np.nan_to_num(numbers, posinf=0, neginf=0) % 1 == 0).all():
            groups = np.unique(numbers, return_inverse=True, equal_nan=False)[1]
        else:
            return None
        sizes, is_named = np.bincount(groups), is_named_as_entity(name)
        if np.count_nonzero(sizes > 1) < (FEWEST_ENTITIES if is_named else _FEWEST):
            return None
        if sizes.max() > (0.5 if is_named else _LARGEST_SHARE) * len(groups):
            return None
        if sizes[sizes > 1].sum() < _LEAST_REPEATED * len(groups):
            return None
        return cls(name, groups, not (is_word.any() or is_named), own_features)


def find_entity_column(
    candidates: list[Candidate], features: Matrix, labels: Integers
) -> str | None:
    """The one with the largest gap."""
    if not candidates:
        return None
    originals = TrainingSet.unweighted(features, labels, None).originals
    rows = np.flatnonzero(originals == np.arange(len(labels)))  # copies are held out together
    features, random = _standardised(features), np.random.default_rng(0)
    likeness = {own: _likeness(own, rows, features, labels, random) for own in candidates}
    likely = [own for own in candidates if likeness[own] > 0 or is_named_as_entity(own.name)]
    likely.sort(key=lambda own: (not is_named_as_entity(own.name), -likeness[own]))
    gaps = {own.name: _gap(own, rows, features, labels) for own in likely[:_MOST_COLUMNS_TRIED]}
    return max(filter(gaps.get, gaps), key=gaps.__getitem__, default=None)


def _standardised(features: Matrix) -> Matrix:
    """Indicators and words keep their weight."""
    if is_sparse(features):
        return features
    is_indicator = ((features == 0) | (features == 1)).all(axis=0)
    spreads = np.where(is_indicator, 1, 2 * features.std(axis=0))
    return features / np.where(spreads > 0, spreads, 1)


def _likeness(
    candidate: Candidate,
    rows: Integers,
    features: Matrix,
    labels: Integers,
    random: np.random.Generator,
) -> float:
    """How much more alike rows of one value are than any others; 0 if that may be chance.

    Also 0 for measurements, which show themselves in that the next value's rows are alike too.
    """
    shuffled = random.permutation(candidate.groups.max() + 1)[candidate.groups]
    of_any = _beside_next(shuffled, candidate.own_features, rows, features, labels)
    if not (of_any and candidate.are_numbers):
        return of_any
    of_next = _beside_next(candidate.groups, candidate.own_features, rows, features, labels)
    return of_next if of_next > _ARBITRARY * of_any else 0.0


def _beside_next(
    groups: Integers, own_features: Mask, rows: Integers, features: Matrix, labels: Integers
) -> float:
    """The gap between pairs of rows of one group, and pairs of a group and the next."""
    random = np.random.default_rng(0)
    ordered = rows[np.lexsort((random.random(len(rows)), groups[rows]))]
    keys = groups[ordered]
    places = random.permutation(np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] < keys[-1])))
    if len(places := places[:_PAIRS]) < _FEWEST:
        return 0.0
    starts = np.searchsorted(keys, keys[places], side="right")
    stops = np.searchsorted(keys, keys[starts], side="right")
    trios = ordered[[places, places + 1, random.integers(starts, stops)]]
    directions = random.normal(size=(features.shape[1], _DIMENSIONS))
    own, same, other = (features[part] @ (directions * ~own_features[:, None]) for part in trios)
    by_features = (np.linalg.norm(own - same, axis=1), np.linalg.norm(own - other, axis=1))
    by_label = 1.0 * (labels[trios[0]] != labels[trios[1:]])
    clusters = keys[places]
    return max(gap_beyond_chance(near, far, clusters) for near, far in (by_features, by_label))


def _gap(candidate: Candidate, rows: Integers, features: Matrix, labels: Integers) -> float:
    """On samples of whole entities, unless those are large."""
    random = np.random.default_rng(0)
    keys = random.permutation(candidate.groups.max() + 1)[candidate.groups[rows]]
    order = np.lexsort((random.random(len(rows)), keys))
    ranks = np.arange(len(rows)) - np.searchsorted(keys[order], keys[order])
    most = max(_MOST_OF_ONE, _SAMPLE // len(np.unique(keys)))
    rows, losses = rows[order[ranks < most][: _MOST_SAMPLES * _SAMPLE]], []
    for sample in blocks(len(rows), _SAMPLE):
        losses.append(_losses(candidate, rows[sample], features, labels))
        if np.diff(np.hstack(losses).sum(axis=1)) <= 0:
            return 0.0
    of_rows, of_groups = np.hstack(losses)
    return gap_beyond_chance(of_rows, of_groups, candidate.groups[rows])


def _losses(candidate: Candidate, rows: Integers, features: Matrix, labels: Integers) -> Floats:
    """Each row's squared error without that row, and then without its group and their column."""
    points = features[rows][:, np.flatnonzero(~candidate.own_features)]
    products = to_dense(points @ points.T)
    squares = products.diagonal()
    distances = np.sqrt((squares[:, None] + squares - 2 * products).clip(min=0))
    kernel = np.exp(-distances / (distances.mean() or 1)) + _RIDGE * np.eye(len(rows))
    targets = 1.0 * (labels[rows, None] == np.unique(labels[rows]))
    targets -= targets.mean(axis=0)
    groups = candidate.groups[rows]

    inverse = inv(kernel)
    coefficients, of_groups = inverse @ targets, np.empty_like(targets)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        of_groups[own] = np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])
    if candidate.own_features.any():
        inverse = inv(kernel + _SAME_ENTITY * (groups[:, None] == groups))
    of_rows = inverse @ targets / inverse.diagonal()[:, None]
    return np.array([np.vecdot(of_rows, of_rows), np.vecdot(of_groups, of_groups)])
