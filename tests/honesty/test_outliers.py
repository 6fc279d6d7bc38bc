"""An outlier does not spoil the default, and only `--scale` changes the scaling."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles

from suresvm import load
from suresvm.features import TablePreparer


def rings(n, seed):
    X, y = make_circles(n, noise=0.1, factor=0.5, random_state=seed)
    return pd.DataFrame(X, columns=["u", "v"]).assign(y=y)


@pytest.mark.parametrize("outliers", [[9999], [-9999], [1e30], [99, 9999, -999], [9999] * 12])
def test_outliers_cost_the_default_nothing(cli, outliers):
    table, test = rings(300, 0), rings(2000, 1)
    table.loc[: len(outliers) - 1, "u"] = outliers
    table.to_csv("d.csv", index=False)
    err = cli("train d.csv -o m.svm --verbose").err
    assert f"Column 'u': outliers are clipped, such as {outliers[0]:g}" in err
    assert "Column 'v'" not in err
    assert load("m.svm").score(test, test.y) > 0.97


@pytest.mark.parametrize(
    "flags", ["--scale minmax", "--C 1 --gamma 1", "--gamma 1", "--C 1", "--kernel linear"]
)
def test_only_minmax_scales_by_the_whole_range(cli, flags):
    table = rings(100, 0)
    table.loc[0, "u"] = 9999
    table.to_csv("d.csv", index=False)
    cli(f"train d.csv -o m.svm {flags}")
    span = table.u if "minmax" in flags else table.u[1:]
    expected = ((table.u - span.min()) / np.ptp(span)).clip(upper=2)
    np.testing.assert_allclose(load("m.svm").estimator_[0].transform(table)[:, 0], expected)


def test_without_outliers_it_is_min_max_and_clips_nothing():
    random = np.random.default_rng(0)
    rare, two_modes = random.random(500) < 0.01, 1000 * (random.random(500) < 0.2)
    X = np.column_stack(
        [random.lognormal(size=500), rare, two_modes + random.random(500), 0 * rare]
    )
    robust, plain = (TablePreparer(scale=scale).fit(X) for scale in ("robust", "minmax"))
    np.testing.assert_array_equal(robust.transform(50 * X), plain.transform(50 * X))


def test_small_far_clusters_are_data_but_an_outlier_beyond_them_is_not():
    column = np.random.default_rng(0).normal(np.repeat([0, 50, 100], [960, 20, 20]))
    scaled = TablePreparer(scale="robust").fit_transform(np.append(column, 9999)[:, None])
    np.testing.assert_allclose(scaled[:-1, 0], (column - column.min()) / np.ptp(column))


def test_a_rare_flag_keeps_its_scale_beside_an_outlier():
    flag = np.repeat([0, 1, 9999], [195, 4, 1])[:, None]
    assert np.unique(TablePreparer(scale="robust").fit_transform(flag)).tolist() == [0, 1, 2]
