import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from suresvm.runtime.lazy import cached_property
from suresvm.training.data import TrainingSet


@dataclass(frozen=True)
class Square:
    side: int = 3

    @cached_property
    def area(self):
        return self.side**2


class Cube(Square):
    @cached_property
    def volume(self):
        return self.area * self.side


class Stamped(Square):
    @cached_property
    def volume(self):
        return self.area * self.side

    def __getstate__(self):
        return super().__getstate__() | {"stamp": 1}


class Mixed(Cube, BaseEstimator):
    pass


@pytest.mark.parametrize("kind", [Cube, Stamped, Mixed])
@pytest.mark.parametrize("copied", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_cached_values_stay_with_the_original(kind, copied):
    original = kind()
    assert original.volume == 27
    other = copied(original)
    assert vars(other) == ({"side": 3, "stamp": 1} if kind is Stamped else {"side": 3})
    assert vars(original) == {"side": 3, "area": 9, "volume": 27}
    assert other.volume == 27


def test_duplicates_found_on_other_features_survive_a_pickle():
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 5))
    rows[100:] = rows[:100] + random.normal(0, 1e-7, (100, 5))
    data = TrainingSet.unweighted(rows, np.arange(200) % 2, None)
    assert data.is_representative.sum() == 100
    other = pickle.loads(pickle.dumps(data.described_by(random.normal(size=(200, 5)))))
    assert other.representatives.tolist() == data.representatives.tolist()
