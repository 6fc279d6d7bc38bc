import math
from itertools import combinations

import numpy as np
import pytest
from reference import blobs

from suresvm import SVC, codes


def least_distance(code):
    return min((code.shape[1] - int(u @ v)) / 2 for u, v in combinations(code.astype(int), 2))


@pytest.mark.parametrize("name", codes.NAMES)
@pytest.mark.parametrize("classes", [2, 3, 4, 5, 6, 7, 11])
def test_every_code_obeys_the_rules(name, classes):
    code = codes.make_code(name, classes)
    assert all({-1, 1} <= set(column) <= {-1, 0, 1} for column in code.T)
    assert len({tuple(s * column) for column in code.T for s in (1, -1)}) == 2 * code.shape[1]
    assert all((u * v == -1).any() for u, v in combinations(code, 2))
    lengths = {
        "ovo": classes * (classes - 1) // 2,
        "ova": classes,
        "ordinal": classes - 1,
        "complete": 2 ** (classes - 1) - 1,
        "dense": min(math.ceil(10 * math.log2(classes)), 2 ** (classes - 1) - 1),
        "sparse": {3: 6, 4: 25}.get(classes, math.ceil(15 * math.log2(classes))),
    }
    assert code.shape == (classes, 1 if classes == 2 else lengths[name])


def test_worked_codes():
    assert codes.ovo(3).tolist() == [[1, 1, 0], [-1, 0, 1], [0, -1, -1]]
    assert codes.ordinal(3).tolist() == [[-1, -1], [1, -1], [1, 1]]
    assert codes.two_against_all(3).tolist() == [[1, 1, -1], [1, -1, 1], [-1, 1, 1]]


@pytest.mark.parametrize(
    ("make", "entries"), [(codes.dense, [-1, 1]), (codes.sparse, [-1, 0, 0, 1])]
)
def test_random_codes_are_seeded_and_beat_plain_draws(make, entries):
    code = make(10, random_state=1)
    assert np.array_equal(code, make(10, random_state=1))
    assert not np.array_equal(code, make(10, random_state=2))
    assert np.mean(code == 0) == pytest.approx(entries.count(0) / len(entries), abs=0.07)
    random = np.random.default_rng(0)
    drawn = [least_distance(random.choice(entries, code.shape)) for _ in range(200)]
    assert least_distance(code) >= max(drawn)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, -1], [-1, 1]], "one row for each of the 3 classes"),
        ([[1, 2], [-1, 1], [1, -1]], "must be -1, 0 or"),
        ([[1, 1], [-1, 1], [1, 0]], "Column 1 of the code is constant"),
        ([[1, -1, 1], [-1, 1, 1], [0, 0, -1]], "Column 1 of the code is repeated"),
        ([[1], [1], [-1]], "Rows 0 and 1 of the code are the same code word"),
        ([[1, 0], [0, 1], [-1, -1]], "never have opposite signs"),
    ],
)
def test_bad_matrices_are_explained(matrix, message):
    with pytest.raises(ValueError, match=message):
        SVC(code=matrix).fit(*blobs())


@pytest.mark.parametrize(("code", "classes"), [("complete", 17), ("complete", 90), ("ovo", 1500)])
def test_a_code_too_large_is_refused(code, classes):
    with pytest.raises(ValueError, match="too large"):
        SVC(code=code).fit(*blobs(3 * classes, classes))


def test_a_code_too_large_for_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr("suresvm.training.problem.free_memory", lambda: 2**28)
    with pytest.raises(ValueError, match=r"too large to train.*GB"):
        SVC(code="complete").fit(*blobs(3000, 14))
