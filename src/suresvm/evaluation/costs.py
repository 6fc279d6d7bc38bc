"""What answers and rejections cost."""

from dataclasses import dataclass

import numpy as np

from suresvm.runtime.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Costs:
    """As the user gave them. Either may be absent."""

    matrix: Floats | None = None
    """True class x predicted class. Without it an error costs 1."""
    rejection: float | None = None

    @property
    def are_given(self) -> bool:
        return self.matrix is not None or self.rejection is not None

    @property
    def counting(self) -> str:
        """What the mean cost counts, in words."""
        if self.rejection is None:
            return "a row, with every row answered"
        return f"a row, with each rejection at {amount(self.rejection)}"

    def of_answers(self, truth: Integers, chosen: Integers) -> Floats:
        """On a label that the model lacks (-1), an answer costs the most that it can."""
        if self.matrix is None:
            return (chosen != truth).astype(np.float64)
        return np.vstack([self.matrix, self.matrix.max(axis=0)])[truth, chosen]


NO_COSTS = Costs()


def amount(cost: float) -> str:
    """Costs may be money, so a large one has no exponent."""
    return f"{cost:,.0f}" if abs(cost) >= 1000 else f"{cost:.4g}"
