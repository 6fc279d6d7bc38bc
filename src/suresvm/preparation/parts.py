"""Scale only some features, as of rows that are too wide to be dense."""

from dataclasses import dataclass

import numpy as np

from suresvm.preparation.scaling import Scaling
from suresvm.preparation.scores import NormalScores
from suresvm.runtime.arrays import Integers, Matrix, to_dense


@dataclass(frozen=True, eq=False)
class PartScaling:
    n_inputs: int
    features: Integers
    """Ascending. These alone are made dense, and scaled."""
    scaling: Scaling | NormalScores
    keeps_rest: bool = True
    """If so, the result is sparse, and the other features are in it as they were."""

    def __post_init__(self) -> None:
        if not (
            self.features.dtype.kind == "i"
            and self.features.shape == (self.scaling.n_features,)
            and (np.diff(self.features, prepend=-1, append=self.n_inputs) > 0).all()
        ):
            raise ValueError("The scaling does not match the features that it is for.")

    @property
    def n_features(self) -> int:
        return self.n_inputs if self.keeps_rest else len(self.features)

    def apply(self, rows: Matrix) -> Matrix:
        from scipy.sparse import coo_array, csr_array

        scaled = self.scaling.apply(to_dense(rows[:, self.features]))
        if not self.keeps_rest:
            return scaled
        own, rest = coo_array(scaled), csr_array(rows, dtype=np.float64, copy=True)
        rest.data[np.isin(rest.indices, self.features)] = 0
        return rest + csr_array((own.data, (own.row, self.features[own.col])), rest.shape)


Rescaling = Scaling | NormalScores | PartScaling
"""A step from numbers to numbers. Each takes `n_inputs` features, and gives `n_features`."""


def rescaled(rows: Matrix, steps: tuple[Rescaling, ...]) -> Matrix:
    for step in steps:
        rows = step.apply(rows)
    return rows
