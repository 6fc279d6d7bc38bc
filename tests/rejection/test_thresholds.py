from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit

from suresvm.rejection.calibration_data import ScoredRows
from suresvm.rejection.guarantee import certify, fewest_rows
from suresvm.rejection.thresholds import Target, class_thresholds, common_threshold

ROWS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 2), st.booleans()), min_size=1, max_size=25
)


def evidence(rows):
    scores, chosen, wrong = map(np.array, zip(*rows, strict=True))
    return ScoredRows(scores.astype(float), chosen, wrong, np.ones(len(rows)), len(rows))


def outcome(seen, thresholds):
    accepted = seen.scores >= np.broadcast_to(thresholds, 3)[seen.chosen]
    return accepted.sum(), seen.wrong[accepted].sum()


@given(rows=ROWS)
def test_thresholds_for_no_error_equal_brute_force(rows):
    seen, target = evidence(rows), Target(max_error=0)
    for found, candidates in [
        (common_threshold(seen, target), range(6)),
        (class_thresholds(seen, target, 3), product(range(6), repeat=3)),
    ]:
        most = max(n for n, errors in (outcome(seen, c) for c in candidates) if errors == 0)
        assert outcome(seen, found) == (most, 0)


@given(rows=ROWS, limit=st.sampled_from([0.1, 0.3, 0.5]))
def test_thresholds_for_an_error_meet_it_and_one_a_class_accepts_no_fewer(rows, limit):
    seen, target = evidence(rows * 4), Target(max_error=limit)
    common = outcome(seen, common_threshold(seen, target))
    by_class = outcome(seen, class_thresholds(seen, target, 3))
    assert all(errors <= limit * accepted for accepted, errors in (common, by_class))
    assert by_class[0] >= common[0]


@given(rows=ROWS, budget=st.sampled_from([0, 0.25, 0.5]))
def test_thresholds_for_a_budget_equal_brute_force(rows, budget):
    seen, target, fewest = evidence(rows), Target(max_reject=budget), (1 - budget) * len(rows)
    strictest = min(n for n, _ in (outcome(seen, c) for c in range(6)) if n >= fewest)
    assert outcome(seen, common_threshold(seen, target))[0] == strictest
    options = [outcome(seen, c) for c in product(range(6), repeat=3)]
    accepted, errors = outcome(seen, class_thresholds(seen, target, 3))
    assert accepted >= fewest
    assert errors / accepted == pytest.approx(min(e / n for n, e in options if n >= fewest))


def simulated(random, n, optimism):
    """Doubt u is uniform and a row is wrong with probability u / 10, so accepting u <= t has a
    true error of t / 20. The model states that probability divided by `optimism`."""
    u = random.random(n)
    wrong = random.random(n) < u / 10
    return ScoredRows(-logit(u / 10 / optimism), np.zeros(n, int), wrong, np.ones(n), n)


@pytest.mark.parametrize("optimism", [1, 5])
def test_the_guarantee_keeps_its_level_and_max_error_holds_about_nine_times_in_ten(optimism):
    random, repeats = np.random.default_rng(0), 200
    certified, plain = [], []
    for _ in range(repeats):
        planning, rows = simulated(random, 2000, optimism), simulated(random, 6000, optimism)
        certified.append(certify(planning, [rows], np.zeros(1), 0.02, 0.9)[0][0])
        plain.append(common_threshold(rows, Target(max_error=0.02)))
    first_bad = -logit(0.4 / 10 / optimism)
    allowed = stats.binom.ppf(0.99, repeats, 0.1)
    assert np.sum(np.array(certified) < first_bad) <= allowed
    assert 0.03 * repeats <= np.sum(np.array(plain) < first_bad) <= allowed
    # It is not safe merely by refusing: it usually accepts half of what could be accepted.
    assert np.median(certified) < -logit(0.2 / 10 / optimism)


def test_fewest_rows():
    assert [fewest_rows(0.01, 0.95), fewest_rows(0.001, 0.95)] == [299, 2995]
