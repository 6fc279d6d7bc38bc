"""A first stage for a model, or the reason why none would pay.

Work is counted and not timed, so that a fit is reproducible. Its unit is one float32
multiplication within a matrix product. The other prices were set beside that by timing the
benchmark's models.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from suresvm.cascade.exits import Stages, choose_exit
from suresvm.cascade.network import MOST_AXES, fit_network
from suresvm.model.first_stage import FirstStage
from suresvm.model.machines import KernelBlock
from suresvm.model.members import TreeMember
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix, is_sparse
from suresvm.training.data import TrainingSet
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.targets import Targets

_IN_FLOAT64 = 2
_IN_SPARSE_PRODUCT = 10
_KERNEL_VALUE = 60
_DECODED_MARGIN = 1500
_STEP_IN_A_TREE = 50
_UNIT = 40
_PROJECTED_FEATURE, _SCORE, _ROW = 150, 1000, 40_000

# The count of work is rough, and a small batch pays for two calls, so a narrow gain is none.
_LEAST_SPEEDUP = 2
# The units take at most this share of the full model's work. The other limits are for the fit.
_SHARE_OF_WORK = 0.08
_SAMPLES_A_UNIT, _MOST_UNITS = 12, 2500
_FEWEST_UNITS_A_CLASS = 5
# A first stage passes on about as many rows as the full model is less sure of than this, or more.
_SURE = 0.95


def _work_of_model(model: Model) -> float:
    used = [member.machines for member in model.kernel_members]
    kernels = sum(_of_block(block) for machines in used for block in machines.blocks)
    n_steps = sum(own.trees.depths.sum() for own in model.members if isinstance(own, TreeMember))
    n_margins = sum(len(machines.bias) for machines in used)
    return kernels + _DECODED_MARGIN * n_margins + _STEP_IN_A_TREE * float(n_steps)


def _work_of_unit(n_axes: int, n_classes: int) -> float:
    return _UNIT + n_axes + n_classes


def _work_besides_units(rows: Matrix, n_classes: int) -> float:
    """The first stage's, for a row like these."""
    return _ROW + _PROJECTED_FEATURE * _products_with(rows) + _SCORE * n_classes


def _of_block(block: KernelBlock) -> float:
    products = _products_with(block.vectors) * (_IN_FLOAT64 if block.precision == "float64" else 1)
    feeding = _IN_FLOAT64 * block.coefficients.feeds.shape[1]
    return len(block.samples) * (products + _KERNEL_VALUE + feeding)


def _products_with(rows: Matrix) -> float:
    """For an inner product with one of them."""
    n_rows, n_features = rows.shape
    if is_sparse(rows):
        return min(_IN_SPARSE_PRODUCT * rows.nnz / max(n_rows, 1), n_features)
    return n_features


@dataclass(frozen=True, eq=False)
class Cascade:
    """Its figures are of held-out rows."""

    first_stage: FirstStage | None
    held_out_proba: Floats
    """By the caller's rows."""
    early_share: float = 0.0
    disagreement: float = 0.0
    speedup: float = 1.0
    reason: str = ""
    """Why it has no first stage."""


@dataclass(frozen=True, eq=False)
class Trained:
    """The full model, and the caller's rows that it was trained on."""

    model: Model
    rows: Matrix
    targets: Targets
    held_out_proba: Floats
    class_prior: Floats
    """The class shares that its probabilities are calibrated for."""


class _NoGainError(Exception):
    pass


def fit_cascade(
    trained: Trained, max_disagreement: float, seed: int | None, workers: Workers
) -> Cascade:
    try:
        with progress.task("Fitting the first stage"):
            return _fit(trained, max_disagreement, seed, workers)
    except _NoGainError as reason:
        return Cascade(None, trained.held_out_proba, reason=str(reason))


def _fit(trained: Trained, max_disagreement: float, seed: int | None, workers: Workers) -> Cascade:
    if not trained.model.takes_features:
        raise _NoGainError("a first stage needs features, and the kernel takes none")
    if not trained.model.kernel_members:
        raise _NoGainError("the model has no kernel values to spare")
    rows = trained.model.members[trained.model.reference].scaled(trained.rows)
    n_units, share_of_work = _size(trained, rows)
    data = _samples(trained, rows, workers)
    full_proba = trained.held_out_proba[data.rows]
    observed = data.held_out(full_proba, np.eye(data.n_classes, dtype=np.int64))
    _check_enough_rows(observed.counts.sum(), max_disagreement)

    ease = full_proba[np.arange(len(data)), data.labels]
    network = fit_network(data, ease, make_splits(data, DEFAULT_FOLDS, seed), n_units, workers)
    if network is None:
        raise _NoGainError("the rows are too much alike")
    counts = data.weights * (observed.counts.sum() / data.weights.sum())
    stages = Stages(replace(observed, margins=network.held_out_scores), full_proba, counts)
    way_out = choose_exit(stages, max_disagreement)
    early_share = 0.0 if way_out is None else stages.share_of(way_out.is_early)
    speedup = 1 / (share_of_work + 1 - early_share)
    if way_out is None or speedup < _LEAST_SPEEDUP:
        raise _NoGainError(f"a first stage could answer only {early_share:.0%} of the rows")

    first_stage = FirstStage(
        network.units, network.weights, way_out.least_lead, way_out.scale, way_out.offsets
    )
    early = way_out.log_proba(network.held_out_scores)
    early[~way_out.is_early] = np.nan
    proba = _by_row(first_stage, data, early, trained.held_out_proba)
    disagreement = stages.share_of(way_out.is_early & stages.differs)
    return Cascade(first_stage, proba, early_share, disagreement, speedup)


def _samples(trained: Trained, rows: Matrix, workers: Workers) -> TrainingSet:
    """With their classes weighted as in the full model's calibration."""
    targets = trained.targets
    present = targets.weights > 0
    shares = np.bincount(targets.labels[present], targets.weights[present]) / targets.weights.sum()
    return replace(targets, class_weights=trained.class_prior / shares).training_set(rows, workers)


def _size(trained: Trained, rows: Matrix) -> tuple[int, float]:
    """How many units the first stage gets, and its work over the full model's."""
    full, weights = _work_of_model(trained.model), trained.targets.weights
    n_classes = len(trained.model.classes)
    of_unit = _work_of_unit(min(rows.shape[1], MOST_AXES), n_classes)
    fewest = _FEWEST_UNITS_A_CLASS * n_classes
    most = min(int(np.count_nonzero(weights)) // _SAMPLES_A_UNIT, _MOST_UNITS)
    if fewest > most:
        raise _NoGainError("there are too few rows, or too many classes, for a first stage")
    n_units = min(max(int(_SHARE_OF_WORK * full / of_unit), fewest), most)
    share = (n_units * of_unit + _work_besides_units(rows, n_classes)) / full
    unsure = np.average(trained.held_out_proba.max(axis=1) < _SURE, weights=weights)
    if share + unsure > 1 / _LEAST_SPEEDUP:
        cheap = "the full model is about as cheap as a first stage"
        raise _NoGainError(cheap if share > unsure else f"{unsure:.0%} of the rows are not easy")
    return n_units, share


def _check_enough_rows(n_rows: float, max_disagreement: float) -> None:
    if max_disagreement * (n_rows + 1) < 1:
        raise _NoGainError(
            f"to show that at most {100 * max_disagreement:g}% of the labels differ takes "
            f"{math.ceil(1 / max_disagreement) - 1:,} distinct rows"
        )


def _by_row(first_stage: FirstStage, data: TrainingSet, early: Floats, full: Floats) -> Floats:
    """From the samples' early log-probabilities, NaN where passed on, and the rows' full ones."""
    early, absent = early[data.sample_of_row], np.flatnonzero(data.sample_of_row < 0)
    if len(absent):  # nothing was trained on a row of weight 0
        early[absent] = first_stage.log_proba(data.matrix[absent])
    return np.where(np.isnan(early), full, np.exp(early))
