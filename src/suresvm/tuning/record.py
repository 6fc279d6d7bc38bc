"""A search's points as scikit-learn's `cv_results_`."""

from typing import Any

import numpy as np

from suresvm.tuning.search import Search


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
