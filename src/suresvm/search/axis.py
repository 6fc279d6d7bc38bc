"""The values of C and of gamma that a search may try."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

# The span flatters a large C a little even where it passes its checks, and the best of many noisy
# losses flatters any. So ten times the C must gain this; and more where no folds will check it.
_GAIN_PER_DECADE, _UNCHECKED_GAIN_PER_DECADE = 0.02, 0.1
FIRST_GAMMAS = range(-2, 5, 2)
_MANY_CLASSES = 30


@dataclass(frozen=True)
class Axis:
    """The values that may be tried, ascending, and the positions of the first, coarse ones."""

    values: tuple[float, ...]
    coarse: range
    gain_per_decade: float = 0.0
    suspect_from: float = 0.0
    """Of C: from here on, ten times as much must gain that share of the loss."""

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        distinct = tuple(sorted(set(values)))
        return cls(distinct, range(len(distinct)))

    @classmethod
    def for_c(cls) -> Self:
        """1, 10, 100 and 1000 first; from 0.001 to 100,000 if need be."""
        values = tuple(m * 10.0**k for k in range(-3, 6) for m in (1, 3))[:-1]
        return cls(values, range(6, 13, 2), _GAIN_PER_DECADE)

    @classmethod
    def for_c_in_an_ensemble(cls) -> Self:
        """By factors of four. A tiny C makes a poor partner, however well it scores alone."""
        values = tuple(2.0**k for k in range(-3, 16, 2))
        return cls(values, range(1, 5), _UNCHECKED_GAIN_PER_DECADE, suspect_from=32)

    @classmethod
    def for_gamma(cls, typical: float, first: range = FIRST_GAMMAS) -> Self:
        """The typical value times powers of two. Those in `first` are the coarse ones."""
        values = tuple(typical * 2.0**k for k in range(-16, 17))
        return cls(values, range(16 + first.start, 16 + first.stop, first.step))

    @classmethod
    def for_gamma_in_an_ensemble(cls, typical: float, n_classes: int, first: range) -> Self:
        """Too narrow a kernel makes every row a support vector of every machine. With many
        classes such a point would take longer than all the others, so gamma creeps up."""
        return cls.for_gamma(typical, first if n_classes <= _MANY_CLASSES else range(-2, 1))

    @property
    def is_given(self) -> bool:
        return len(self.coarse) == len(self.values)

    @property
    def coarse_values(self) -> list[float]:
        return [self.values[k] for k in self.coarse]

    def around(self, value: float, reach: int, step: int = 1) -> list[float]:
        at = self.values.index(value)
        positions = range(at - reach * step, at + reach * step + 1, step)
        return [self.values[k] for k in positions if 0 <= k < len(self.values)]
