"""Coupling by conjugate gradients against Wu, Lin and Weng's bordered system, solved directly."""

import numpy as np
import pytest
from scipy.special import expit

from suresvm.decoders import linear_systems
from suresvm.decoders.wu_lin_weng import couple

N_CLASSES = 70


def directly(logits):
    first, second = np.triu_indices(N_CLASSES, 1)
    r = np.zeros((N_CLASSES, N_CLASSES))
    r[first, second], r[second, first] = expit([logits, -logits]).clip(1e-7, 1 - 1e-7)
    q, ones = np.diag((r**2).sum(axis=0)) - r * r.T, np.ones((N_CLASSES, 1))
    return np.linalg.solve(np.block([[q, ones], [ones.T, 0]]), np.eye(N_CLASSES + 1)[-1])[:-1]


@pytest.mark.parametrize("n_classes", [5, N_CLASSES])
def test_other_machines_than_the_pairs_are_refused(n_classes):
    with pytest.raises(ValueError, match="each pair"):
        couple(np.zeros((3, n_classes)), n_classes)


@pytest.mark.parametrize("spread", [0, 1, 5, 100])
@pytest.mark.parametrize("noise", [0, 1, 30])
def test_many_classes_are_coupled_exactly(calls_of, spread, noise):
    random, (first, second) = np.random.default_rng(0), np.triu_indices(N_CLASSES, 1)
    scores = spread * random.normal(size=(6, N_CLASSES))
    scores[0, :5] = scores[0].max()  # a tie for the lead
    logits = scores[:, first] - scores[:, second] + noise * random.normal(size=(6, len(first)))
    solved, before = calls_of(linear_systems, "solve_rows"), logits.copy()
    proba = np.exp(couple(logits, N_CLASSES))
    assert solved
    np.testing.assert_array_equal(logits, before)
    np.testing.assert_allclose(proba, [directly(row) for row in logits], rtol=1e-6, atol=1e-14)
