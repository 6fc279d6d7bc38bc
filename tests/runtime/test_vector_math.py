import numpy as np
import pytest
from scipy.special import expit, log_expit

from suresvm.numerics.primitives import clipped_exp
from suresvm.numerics.vector_math import logistic_terms


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [np.s_[:, :], np.s_[3:, 5:-9], np.s_[::-1, :], np.s_[:, ::2]])
@pytest.mark.parametrize("order", "CF")
def test_the_exponential_is_numpys_and_touches_only_its_view(dtype, view, order):
    values = np.array(np.random.default_rng(0).uniform(-70, 20, (90, 70)), dtype, order=order)
    values[10, 10:15] = np.nan, np.inf, -np.inf, 0, -1e-30
    expected = values.astype(np.float64)
    expected[view] = np.exp(expected[view].clip(-60, 16))
    clipped_exp(values[view], -60, 16)
    np.testing.assert_allclose(values, expected, rtol=64 * np.finfo(dtype).eps)


def test_logistic_terms_are_their_formulas():
    random = np.random.default_rng(0)
    f = np.append(random.normal(size=300), [1e4, -1e4, 0])
    t, w = random.random((2, len(f)))
    out = np.empty((6, 2))
    logistic_terms(np.array([0, 0, len(f)]), f, t, w, np.array([[1, -2.0], [1, 0.5]]), out)
    z = -2 * f + 0.5
    loss, p = -t * log_expit(-z) - (1 - t) * log_expit(z), expit(-z)
    terms = [loss, (t - p) * f, t - p, *(p * expit(z) * f**k for k in (2, 1, 0))]
    np.testing.assert_allclose(out.T, [np.zeros(6), terms @ w], rtol=1e-12)
