"""A whole search, from its options to the C and gamma that the last fit is to take.

The scope "mixture" mixes the probabilities of a global and a local model, as Passerini's oracle
suggests.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from suresvm.model.predictor import Model
from suresvm.runtime.arguments import check_choice, check_number
from suresvm.runtime.arrays import Floats
from suresvm.search.axis import FIRST_GAMMAS, Axis
from suresvm.search.criteria import SCORINGS, Criterion
from suresvm.search.strategy import SOME_FOLDS, Search
from suresvm.search.study import Point, Study
from suresvm.solver.solution import Outcome
from suresvm.training.calibration import HeldOutRows
from suresvm.training.folds import DEFAULT_FOLDS, make_splits
from suresvm.training.held_out import AutoFolds, Scheme, check_cv, row_splits, sample_splits
from suresvm.training.problem import Problem, resolve_gamma, seconds_allowed

_SCOPES = ("global", "local", "per-machine", "mixture")
# A point that needs more steps than both of these is rarely the best, and would take most of the
# time.
_STEPS_A_POINT, _STEPS_A_SAMPLE = 10**6, 50
_VALIDATION_FOLDS = 3  # of which one is tested

# A share too small to matter would still double the cost of prediction.
_DECIMALS = 2


def cv_results(search: Search) -> dict[str, Any]:
    points, criterion, local = search.points, search.study.criterion, search.local
    losses = np.array([point.loss(local) for point in points])
    sizes = np.array([point.n_samples for point in points])
    keys = [search.standing(point) for point in points]
    ordered = sorted(keys)
    by_split = np.full((len(points), 1 if local else max(len(p.by_split) for p in points)), np.nan)
    for row, point in zip(by_split, points, strict=True):
        own = [point.by_machine.mean()] if local else point.by_split
        row[: len(own)] = criterion.score(np.array(own))
    spread = np.ma.masked_invalid(by_split).std(axis=1).filled(np.nan)
    return {
        "params": [{"C": point.C, "gamma": point.gamma} for point in points],
        "param_C": np.array([point.C for point in points]),
        "param_gamma": np.array([point.gamma for point in points]),
        **{f"split{k}_test_score": scores for k, scores in enumerate(by_split.T)},
        "mean_test_score": criterion.score(np.where(np.isinf(losses), np.nan, losses)),
        "std_test_score": spread,
        "rank_test_score": np.array([ordered.index(key) + 1 for key in keys], np.int32),
        "mean_fit_time": np.array([point.seconds for point in points]),
        "n_samples": sizes,
        "method": np.array([point.method.name for point in points]),
        "status": np.array([point.status for point in points]),
    }


@dataclass(frozen=True, eq=False)
class SearchOptions:
    """The arguments of `TunedSVC` that the search reads, as the user gave them."""

    C: Any = None
    gamma: Any = None
    cv: Any = "auto"
    scope: str = "global"
    scoring: str = "auto"
    max_time: float | None = None
    is_for_ensemble: bool = False
    """Then C is found more coarsely, and folds do not check it: the ensemble makes up for that."""

    def has_cv(self, name: str) -> bool:
        return isinstance(self.cv, str) and self.cv == name


@dataclass(frozen=True, eq=False)
class Tuning:
    C: float
    gamma: float | Floats
    """By machine; or for a mixture, the global one and the local one."""
    folds: AutoFolds | None
    """If "auto" took folds at the best point. The model is then calibrated on folds too."""
    scoring: str
    results: dict[str, Any]
    best_index: int
    is_guess: bool
    """Time ran out before any point was judged."""


def tune(problem: Problem, options: SearchOptions) -> Tuning:
    """The problem's own C is ignored, and its gamma is the typical one."""
    seconds = seconds_allowed(options.max_time)
    study = study_of(problem, options)
    local = options.scope in ("local", "per-machine")
    search = Search(study, _c_axis(options), _gamma_axis(problem, options), local, seconds)
    found = search.run(checks_c=not options.is_for_ensemble)
    best = found or _guess(search)

    gamma: float | Floats = best.gamma
    if options.scope == "mixture":
        gammas, losses = _losses_by_gamma(search, best)
        gamma = np.array([best.gamma, gammas[losses.mean(axis=1).argmin()]])
    elif options.scope == "per-machine":
        gammas, losses = _losses_by_gamma(search, best)
        gamma = np.broadcast_to(gammas[losses.argmin(axis=0)], problem.code.shape[1]).copy()
    took_folds = study.scheme.name == "auto" and best.method.name == "folds"
    took_folds &= best.method != SOME_FOLDS  # the last fit then decides for itself
    return Tuning(
        C=best.C,
        gamma=gamma,
        folds=AutoFolds(best.method.reason) if took_folds else None,
        scoring=study.criterion.scoring,
        results=cv_results(search),
        best_index=search.points.index(best),
        is_guess=found is None,
    )


def study_of(problem: Problem, options: SearchOptions) -> Study:
    stopping = problem.settings.stopping
    if not stopping.max_iter:
        most_steps = max(_STEPS_A_POINT, _STEPS_A_SAMPLE * len(problem.data))
        stopping = replace(stopping, max_iter=most_steps)
    return Study(
        data=problem.data,
        kernel=problem.kernels[0],
        code=problem.code,
        settings=replace(problem.settings, stopping=stopping),
        scheme=_scheme(problem, options),
        criterion=_criterion(problem, options),
        needs_overall=options.scope in ("global", "mixture"),
        needs_by_machine=options.scope != "global",
        cache_size=problem.options.cache_size,
    )


def _scheme(problem: Problem, options: SearchOptions) -> Scheme:
    cv, data, seed = options.cv, problem.data, problem.seed
    check_cv(cv, ("auto", "span", "validation", "bound"))
    # As they will be for calibration.
    aligns_folds = options.has_cv("auto") and problem.decoder is not None
    if isinstance(cv, Integral):
        splits = make_splits(data, int(cv), seed)
    elif not isinstance(cv, str):
        splits = sample_splits(row_splits(cv, data.matrix, problem.targets), data)
    elif cv == "validation":
        splits = make_splits(data, _VALIDATION_FOLDS, seed)[-1:]
    elif data.groups is None:
        return Scheme(cv, seed, aligns_folds=aligns_folds)
    elif cv == "auto":
        splits = make_splits(data, DEFAULT_FOLDS, seed)
    else:
        raise ValueError(f"cv={cv!r} holds out single rows, not groups. Use 'auto' or folds.")
    return Scheme("folds", seed, splits=splits, aligns_folds=aligns_folds)


def _criterion(problem: Problem, options: SearchOptions) -> Criterion:
    check_choice("scope", options.scope, _SCOPES)
    scoring = "log_loss" if options.scoring == "neg_log_loss" else options.scoring
    check_choice("scoring", scoring, ("auto", *SCORINGS))
    is_bound = options.has_cv("bound")
    counts_errors = is_bound or problem.decoder is None
    if scoring == "auto":
        scoring = "accuracy" if counts_errors else "log_loss"
    if counts_errors and not scoring.endswith("accuracy"):
        cause = "cv='bound' only counts errors" if is_bound else "probability is False"
        raise ValueError(f"scoring={scoring!r} needs probabilities, but {cause}. Use 'accuracy'.")
    if scoring == "area_under_error_reject_curve" and options.scope != "global":
        raise ValueError(f"scoring={scoring!r} judges the whole model, so scope must be 'global'.")
    if options.scope == "mixture" and problem.decoder is None:
        raise ValueError("scope='mixture' mixes probabilities, but probability is False.")
    return Criterion(scoring, problem.decoder, is_bound)


def _c_axis(options: SearchOptions) -> Axis:
    if options.C is None:
        return Axis.for_c_in_an_ensemble() if options.is_for_ensemble else Axis.for_c()
    return Axis.of(check_number("C", C) for C in _as_list("C", options.C))


def _gamma_axis(problem: Problem, options: SearchOptions) -> Axis:
    kernel = problem.kernels[0]
    if options.gamma is not None:
        asked = _as_list("gamma", options.gamma)
        given = [resolve_gamma(gamma, problem.data, kernel) for gamma in asked]
        return Axis.of(check_number("gamma", gamma) for gamma in given)
    if options.is_for_ensemble:
        return Axis.for_gamma_in_an_ensemble(kernel.gamma, problem.data.n_classes, FIRST_GAMMAS)
    return Axis.for_gamma(kernel.gamma) if kernel.has_gamma else Axis.of([kernel.gamma])


def _as_list(name: str, values: Any) -> list[Any]:
    items = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
    if not items:
        raise ValueError(f"{name} must not be an empty list.")
    return items


def _losses_by_gamma(search: Search, best: Point) -> tuple[Floats, Floats]:
    """The gammas around the best point, and each machine's loss at them (gammas x machines)."""
    points = search.across_gammas(best) or [best]
    gammas = np.array([point.gamma for point in points])
    losses = np.nan_to_num(np.array([point.by_machine for point in points]))
    # A tie goes to the gamma nearest the shared one.
    return gammas, losses + 1e-12 * np.abs(np.log(gammas / best.gamma))[:, None]


def _guess(search: Search) -> Point:
    """A third of the way up both axes, where a fit is quick and seldom bad."""
    late = [point for point in search.points if point.status == Outcome.OUT_OF_TIME.value]
    if not late:
        causes = ", ".join(sorted({point.status for point in search.points}))
        raise ValueError(f"Every point of the search failed ({causes}). Scale the features.")
    C = sorted(point.C for point in late)[len(late) // 3]
    gamma = sorted(point.gamma for point in late)[len(late) // 3]
    return min(late, key=lambda point: (point.C != C, point.gamma != gamma))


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
