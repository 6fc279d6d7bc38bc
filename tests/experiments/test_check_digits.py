from itertools import product

import numpy as np
import pytest

from examples.check_digits import luhn_terms, main, read


def is_valid(number):
    doubled = "".join(str(digit * (1 + k % 2)) for k, digit in enumerate(reversed(number)))
    return sum(map(int, doubled)) % 10 == 0


def test_luhns_textbook_number_is_valid():
    number = list(map(int, "79927398713"))
    assert is_valid(number)
    assert luhn_terms(11)[np.arange(11), number].sum() % 10 == 0


@pytest.mark.parametrize("length", [3, 4])
def test_reading_equals_trying_every_number(length):
    proba = np.random.default_rng(0).dirichlet(np.ones(10), (20, length))
    valid = np.array(list(filter(is_valid, product(range(10), repeat=length))))
    joint = proba[:, np.arange(length), valid].prod(axis=2)
    numbers, probability = read(np.log(proba))
    np.testing.assert_array_equal(numbers, valid[joint.argmax(axis=1)])
    np.testing.assert_allclose(probability, joint.max(axis=1) / joint.sum(axis=1))


def test_the_check_digit_mends_errors(real_data, capsys):
    main([str(real_data), "--rows", "1500", "--numbers", "1000"])
    cells = capsys.readouterr().out.splitlines()[-1].split("|")
    assert float(cells[3].strip(" %")) < float(cells[2].strip(" %")) / 2
