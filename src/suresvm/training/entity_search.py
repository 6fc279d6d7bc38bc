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
# Of the likeness beside any other value, identifiers keep this share beside the next value.
_ARBITRARY = 0.7
# Numbers that fill less of their range are seldom shared by chance.
_SPARSE, _YEARS = 0.1, range(1800, 2101)
_NEARLY, _CLOSE = 1.05, 0.7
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
    own_features: Mask
    numbers: Floats | None
    """Its cells, if they are numbers that may be measurements."""

    @classmethod
    def of(cls, name: str, cells: Any, own_features: Mask) -> "Candidate | None":
        """None unless the column has many values that repeat, in digits or in words."""
        (numbers, is_word), is_named = to_numbers(cells), is_named_as_entity(name)
        are_numbers = not (is_word.any() or is_named)
        if are_numbers and (np.nan_to_num(numbers, posinf=0, neginf=0) % 1).any():
            return None
        groups = entity_numbers(cells)
        sizes = np.bincount(groups)
        if np.count_nonzero(sizes > 1) < (FEWEST_ENTITIES if is_named else _FEWEST):
            return None
        if sizes.max() > (0.5 if is_named else _LARGEST_SHARE) * len(groups):
            return None
        if sizes[sizes > 1].sum() < _LEAST_REPEATED * len(groups):
            return None
        _, values, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        numbers[counts[values] > sizes[groups]] = np.nan  # a placeholder
        return cls(name, groups, own_features, numbers if are_numbers else None)

    @property
    def is_identifier(self) -> bool:
        """If not, it is an attribute such as an age, which a new entity may share with a known."""
        if self.numbers is None:
            return True
        values = np.unique(self.numbers[np.isfinite(self.numbers)]).astype(np.int64)
        filled = len(values) / (np.ptp(values) / np.gcd.reduce(np.diff(values)) + 1)
        is_counted = filled == 1 and values[0] % 100 <= 1 and values[0] not in _YEARS
        return bool(
            filled < _SPARSE
            or is_counted
            or values[0] > _YEARS[-1]
            or 1000 <= values[0] < _YEARS[0]
        )

    @property
    def is_in_runs(self) -> bool:
        """Whether each value's rows lie together in the file."""
        return bool(np.count_nonzero(np.diff(self.groups)) < len(np.unique(self.groups)))

    def lies_within(self, other: "Candidate") -> bool:
        """Whether nearly each of its values goes with one of the other's."""
        n_pairs = len(np.unique(self.groups * (other.groups.max() + 1) + other.groups))
        return n_pairs <= _NEARLY * len(np.unique(self.groups))


@dataclass(frozen=True)
class EntityColumns:
    groups: str
    """The column to hold rows out by."""
    identifier: str | None
    """The one that tells a known entity. It may be finer, as a patient is within a hospital."""
    others: tuple[str, ...]
    """All identifiers of these entities. A model for new ones cannot use them."""


def find_entity_columns(
    candidates: list[Candidate], features: Matrix, labels: Integers
) -> EntityColumns | None:
    """The one with the largest gap makes the groups, unless its identifier comes close."""
    if not candidates:
        return None
    originals = TrainingSet.unweighted(features, labels, None).originals
    rows = np.flatnonzero(originals == np.arange(len(labels)))  # copies are held out together
    features, random = _standardised(features), np.random.default_rng(0)
    likeness = {own: _likeness(own, rows, features, labels, random) for own in candidates}
    likely = [own for own in candidates if likeness[own] > 0 or is_named_as_entity(own.name)]
    likely.sort(key=lambda own: (not is_named_as_entity(own.name), -likeness[own]))
    gaps = {own: _gap(own, rows, features, labels) for own in likely[:_MOST_COLUMNS_TRIED]}
    if (widest := max(filter(gaps.get, gaps), key=gaps.__getitem__, default=None)) is None:
        return None
    within = [own for own in candidates if own.is_identifier and own.lies_within(widest)]
    finest = max(
        filter(gaps.get, within),
        key=lambda own: (is_named_as_entity(own.name), len(np.unique(own.groups))),
        default=None,
    )
    if finest is None:
        return EntityColumns(widest.name, None, ())
    grouping = finest if gaps[finest] >= _CLOSE * gaps[widest] else widest
    others = [own.name for own in within if own.numbers is None or own in (finest, grouping)]
    return EntityColumns(grouping.name, finest.name, tuple(others))


def _standardised(features: Matrix) -> Matrix:
    """One-hot features and words keep their weight."""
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
    if not of_any or candidate.numbers is None or candidate.is_in_runs:
        return of_any
    by_value = np.unique(candidate.numbers, return_inverse=True, equal_nan=False)[1]
    of_next = _beside_next(by_value, candidate.own_features, rows, features, labels)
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
