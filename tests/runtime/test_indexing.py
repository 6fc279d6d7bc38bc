import numpy as np
import pytest

from suresvm.numerics import loops
from suresvm.numerics.primitives import take_columns


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_compiled_loop_equals_numpy(calls_of, order):
    random, copied = np.random.default_rng(0), calls_of(loops, "copy_columns")
    whole, columns = np.array(random.random((40, 900)), order=order), random.permutation(40)[:9]
    np.testing.assert_array_equal(take_columns(whole, columns), whole[:, columns])
    assert copied
