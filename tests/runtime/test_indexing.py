import numpy as np
import pytest

from suresvm.numerics import loops
from suresvm.numerics.primitives import add_to_rows, take_columns


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_compiled_loops_equal_numpy(calls_of, order):
    random, added = np.random.default_rng(0), calls_of(loops, "add_rows")
    whole = np.array(random.random((40, 900)), order=order)
    rows, values = random.permutation(40)[:9], random.random((9, 700), np.float32)
    np.testing.assert_array_equal(take_columns(whole, rows), whole[:, rows])
    expected = whole.copy()
    expected[rows, 100:800] += values
    add_to_rows(whole[:, 100:800], rows, values)
    np.testing.assert_array_equal(whole, expected)
    assert len(added) == (order == "C")


def test_a_row_out_of_range_is_refused():
    with pytest.raises(IndexError):
        add_to_rows(np.zeros((2, 5000)), np.array([2]), np.ones((1, 5000)))
