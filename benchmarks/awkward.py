"""Made-up sources of awkward rows, and how often a guarantee breaks on them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats
from sklearn.frozen import FrozenEstimator

from suresvm import SVC, RejectClassifier

GUARANTEE = 0.95


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None

    def take(self, rows) -> "Sample":
        return Sample(*(None if part is None else part[rows] for part in vars(self).values()))


Source = Callable[[np.random.Generator, int], Sample]


def classes(random, n, shares=(0.5, 0.5), distance=2.5) -> Sample:
    """One Gaussian a class, each along an axis of its own."""
    y = random.choice(len(shares), n, p=shares)
    return Sample(random.normal(size=(n, 4)) + distance * np.eye(4)[y], y)


def one_recurring_record(random, n) -> Sample:
    """A form left at its defaults, which look like a sure 0 and often are not."""
    sample, is_default = classes(random, n, distance=5), random.random(n) < 0.045
    sample.X[is_default] = [5, 0, 0, 0]
    sample.y[is_default] = random.random(is_default.sum()) < 0.35
    return sample


def many_recurring_records(random, n) -> Sample:
    """Half of the rows come from a fixed stock, by Zipf's law, with a tenth of them mislabelled."""
    stock, sample = classes(np.random.default_rng(1), 300), classes(random, n)
    shares, recurs = 1 / np.arange(1, 301), random.random(n) < 0.5
    drawn = random.choice(300, recurs.sum(), p=shares / shares.sum())
    sample.X[recurs] = stock.X[drawn]
    sample.y[recurs] = stock.y[drawn] ^ (random.random(len(drawn)) < 0.2 * (drawn % 2))
    return sample


def discrete_features(random, n) -> Sample:
    X = random.integers(0, 3, (n, 4)).astype(float)
    return Sample(X, 1 * (random.random(n) < stats.logistic.cdf(2 * (X.sum(axis=1) - 4.5))))


def rare_classes(random, n) -> Sample:
    return classes(random, n, shares=(0.6, 0.36, 0.038, 0.002))


def label_noise(random, n) -> Sample:
    sample = classes(random, n)
    return replace(sample, y=sample.y ^ (random.random(n) < 0.02))


def groups_that_fail_together(random, n, largest=9) -> Sample:
    """Writers of a few rows each, of whom one in thirty swaps the labels."""
    sizes = random.integers(1, largest + 1, 2 * n // (largest + 1))
    groups = np.arange(len(sizes)).repeat(sizes)
    sample, swaps = classes(random, len(groups)), random.random(len(sizes)) < 1 / 30
    return Sample(sample.X, sample.y ^ swaps[groups], groups)


def large_groups_that_fail(random, n) -> Sample:
    """Few groups are at fault, but they are large: one row of every group would miss that."""
    sizes = np.where(random.random(n // 2) < 0.2, 6, 1)
    groups = np.arange(len(sizes)).repeat(sizes)
    swaps = (sizes > 1) & (random.random(len(sizes)) < 0.15)
    sample = classes(random, len(groups), distance=5)
    return Sample(sample.X, sample.y ^ swaps[groups], groups)


def entered_three_times(random, n) -> Sample:
    sample = classes(random, n // 3)
    return sample.take(np.arange(n // 3).repeat(3))


def entered_again_rounded(random, n) -> Sample:
    sample = classes(random, n // 2)
    return Sample(np.vstack([sample.X, sample.X.round(4)]), np.tile(sample.y, 2))


def resampled(random, n) -> Sample:
    return classes(random, n // 5).take(random.integers(n // 5, size=n))


def with_weights(random, n) -> Sample:
    return replace(label_noise(random, n), weights=3.0 * (random.random(n) < 0.8))


def mostly_one_class(random, n) -> Sample:
    return classes(random, n, shares=(0.8, 0.2), distance=2)


def evenly_split(random, n) -> Sample:
    return classes(random, n, distance=2)


@dataclass(frozen=True)
class Scenario:
    given: Source
    max_error: float
    to_come: Source | None = None
    """If the rows that will come differ from those given."""
    svc: dict = field(default_factory=dict)
    rule: dict = field(default_factory=dict)
    frozen: bool = False
    n_rows: int = 3000


_MEMORISES = {"C": 100, "gamma": 2}
SCENARIOS = {
    "one recurring record": Scenario(one_recurring_record, 0.01),
    "many recurring records": Scenario(many_recurring_records, 0.07),
    "discrete features": Scenario(discrete_features, 0.06),
    "rare classes": Scenario(rare_classes, 0.03),
    "rare classes, per class": Scenario(rare_classes, 0.03, rule={"per_class": True}),
    "label noise": Scenario(label_noise, 0.05),
    "label noise, with novelty and costs": Scenario(
        label_noise, 0.05, rule={"novelty": 0.02, "costs": [[0, 1], [3, 0]]}
    ),
    "weights of 0 and 3": Scenario(with_weights, 0.05, label_noise),
    "groups that fail together": Scenario(
        groups_that_fail_together, 0.06, n_rows=6000, rule={"calibration_size": 0.8}
    ),
    "the same, frozen": Scenario(groups_that_fail_together, 0.06, frozen=True, n_rows=6000),
    "large groups that fail": Scenario(large_groups_that_fail, 0.07, frozen=True),
    "rows entered three times": Scenario(entered_three_times, 0.1, classes, _MEMORISES),
    "rows entered again, rounded": Scenario(
        entered_again_rounded, 0.06, classes, _MEMORISES, {"calibration_size": 0.6}, n_rows=4000
    ),
    "rows resampled with replacement": Scenario(resampled, 0.1, classes, _MEMORISES, n_rows=5000),
    "other priors, frozen": Scenario(
        mostly_one_class, 0.04, evenly_split, rule={"priors": [0.5, 0.5]}, frozen=True
    ),
}


@dataclass(frozen=True)
class Outcome:
    runs: int
    certified: int
    broken: int
    accepted_share: float
    """Of the rows to come, on average over the certified runs."""

    @property
    def allowed(self) -> int:
        """A guarantee that is exactly at its level breaks more often in 1% of simulations."""
        return int(stats.binom.ppf(0.99, self.runs, 1 - GUARANTEE))


def simulate(scenario: Scenario, runs: int, n_to_come: int = 50_000) -> Outcome:
    to_come = (scenario.to_come or scenario.given)(np.random.default_rng(10**6), n_to_come)
    shares, broken = [], 0
    for run in range(runs):
        gate = _fitted(scenario, np.random.default_rng(run))
        if gate.certificate_.certified:
            prediction, _, accepted, _ = gate.decide(to_come.X)
            errors = (prediction != to_come.y)[accepted].sum()
            broken += int(errors > scenario.max_error * accepted.sum())
            shares.append(accepted.mean())
    return Outcome(runs, len(shares), broken, float(np.mean(shares or [0])))


def _fitted(scenario: Scenario, random: np.random.Generator) -> RejectClassifier:
    estimator = SVC(**scenario.svc)
    if scenario.frozen:
        earlier = scenario.given(random, 600)
        estimator = FrozenEstimator(estimator.fit(earlier.X, earlier.y))
    gate = RejectClassifier(
        estimator, max_error=scenario.max_error, guarantee=GUARANTEE, **scenario.rule
    )
    sample = scenario.given(random, scenario.n_rows)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* cannot certify")
        return gate.fit(sample.X, sample.y, sample.weights, sample.groups)


def _each_record_once(random, n) -> Sample:
    sample = one_recurring_record(random, n)
    _, first = np.unique(np.column_stack([sample.X, sample.y]), axis=0, return_index=True)
    return sample.take(first)


def _without_groups(random, n) -> Sample:
    return replace(groups_that_fail_together(random, n, largest=49), groups=None)


# Faults made on purpose, to show that the simulation would catch them.
CONTROLS = {
    "a recurring record counted once": Scenario(_each_record_once, 0.01, one_recurring_record),
    "groups not named": Scenario(_without_groups, 0.06, frozen=True),
    "priors not named": Scenario(mostly_one_class, 0.04, evenly_split, frozen=True),
}
