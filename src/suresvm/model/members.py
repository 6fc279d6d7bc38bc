"""A model's members. Each turns prepared rows into log-probabilities of its own."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from suresvm.decoders.base import Decoder, log_softmax
from suresvm.model.machines import Machines
from suresvm.model.tree_inputs import TreeInputs
from suresvm.model.trees import Trees
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.tables.scaling import Scaler, scaled_by

_ROWS_A_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Member(ABC):
    """A model file holds its fields, and checks them by their annotations."""

    weight: float = field(default=1.0, kw_only=True)
    preparation: tuple[Scaler, ...] = field(default=(), kw_only=True)
    """From the model's prepared rows to its own."""

    def __post_init__(self) -> None:
        if not 0 <= self.weight < math.inf:
            raise ValueError("A member's weight must be finite and not negative.")

    @abstractmethod
    def log_proba(self, rows: Matrix) -> Floats:
        """Rows x classes. The rows are the model's, and not yet `scaled`."""

    @abstractmethod
    def check_matches(self, n_features: int, n_classes: int) -> None:
        """Raise a `ValueError` unless it takes so many scaled features, and has so many classes."""

    @property
    def is_calibrated(self) -> bool:
        return True

    @property
    def rows_per_block(self) -> int:
        return _ROWS_A_BLOCK

    def scaled(self, rows: Matrix) -> Matrix:
        return scaled_by(rows, self.preparation)

    def n_scaled(self, n_features: int) -> int:
        """How many features its scaling makes of the model's."""
        for step in self.preparation:
            if step.n_inputs != n_features:
                raise ValueError("A member's scaling does not match the number of features.")
            n_features = step.n_features
        return n_features


@dataclass(frozen=True, eq=False)
class KernelMember(Member):
    """Kernel machines and their decoder. With no decoder they only vote."""

    machines: Machines
    decoder: Decoder | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decoder is not None and not np.array_equal(self.decoder.code, self.machines.code):
            raise ValueError("The decoder was fitted for another code.")

    def margins(self, rows: Matrix, similarity: Floats | None = None) -> Floats:
        """`similarity` is raised to each row's largest kernel value."""
        return self.machines.margins(self.scaled(rows), similarity)

    def log_proba(self, rows: Matrix, similarity: Floats | None = None) -> Floats:
        assert self.decoder is not None
        return self.decoder.log_proba(self.margins(rows, similarity))

    def check_matches(self, n_features: int, n_classes: int) -> None:
        if len(self.machines.code) != n_classes:
            raise ValueError("The classes do not match the code.")
        for block in self.machines.blocks:
            if not block.kernel.accepts_vectors(block.vectors, n_features):
                raise ValueError("The support vectors do not match the number of features.")

    @property
    def is_calibrated(self) -> bool:
        return self.decoder is not None

    @property
    def rows_per_block(self) -> int:
        return self.machines.rows_per_block


@dataclass(frozen=True, eq=False)
class LandmarkMember(KernelMember):
    """Its vectors stand for all training rows, so their coefficients are large and cancel."""

    own_coefficients: Floats
    """Vectors x machines, for explanations: what each would have as a training row among all. By
    the representer theorem, that is its weighted residual over the penalty."""

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = [block.coefficients.values.shape for block in self.machines.blocks]
        if shapes != [self.own_coefficients.shape]:
            raise ValueError("The landmarks do not match their own coefficients.")


@dataclass(frozen=True, eq=False)
class TreeMember(Member):
    """Boosted trees: the softmax of each class's sum of leaves."""

    inputs: TreeInputs
    trees: Trees

    def log_proba(self, rows: Matrix) -> Floats:
        return log_softmax(self.trees.scores(self.inputs.apply(self.scaled(rows))))

    def check_matches(self, n_features: int, n_classes: int) -> None:
        self.inputs.check_takes(n_features)
        if self.trees.n_classes != n_classes or self.trees.features.max() >= self.inputs.width:
            raise ValueError("The trees do not match the classes or the features.")


BY_NAME: dict[str, type[Member]] = {
    "kernel": KernelMember,
    "landmarks": LandmarkMember,
    "trees": TreeMember,
}
"""The kinds that a model file can hold."""
