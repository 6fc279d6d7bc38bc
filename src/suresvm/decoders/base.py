"""What every decoder is given and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from suresvm.codes import make_code
from suresvm.codes.matrix import join, locate
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.runtime.lazy import cached_property

CodeMaker = Callable[[int], Integers]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Calibration data: margins (samples x machines) of rows that the machines have not seen."""

    margins: Floats
    labels: Integers
    weights: Floats
    """Relative weights. Smoothing counts observations instead, so their unit does not matter."""
    code: Integers
    copies: Floats | None = None
    """How many observations each row stands for; by default one."""

    @cached_property
    def counts(self) -> Floats:
        """Each class's observations."""
        return np.bincount(self.labels, self.copies, minlength=len(self.code))

    @cached_property
    def unit_weights(self) -> Floats:
        """Scaled so that an average observation weighs 1."""
        return self.weights * (self.counts.sum() / self.weights.sum())

    @cached_property
    def priors(self) -> Floats:
        """Each class's share of the weight."""
        totals = np.bincount(self.labels, self.weights, minlength=len(self.code))
        return (totals / totals.sum()).clip(min=1e-12)

    def thinned(self) -> Self:
        """Enough rows to fit a scale or two, where coupling all of them would outweigh the fit.

        A parameter fitted on n rows costs about 1 / (2n) in log-loss.
        """
        step = -(-len(self.labels) // max(2**23 // self.code.shape[1], 500))
        if step == 1:
            return self
        copies = None if self.copies is None else self.copies[::step]
        rows = self.margins[::step], self.labels[::step], self.weights[::step]
        return type(self)(*rows, self.code, copies)


def fitted(default: Callable[[], Any] = lambda: np.empty(0)) -> Any:
    """A field that `fit` fills, as opposed to an option."""
    return field(default_factory=default, kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Decoder(ABC):
    """The base class of the decoders, for type annotations only.

    A decoder is immutable: fitting makes a copy.

    Attributes
    ----------
    name : str
        The name by which `decoder=` takes it.
    code : ndarray of shape (n_classes, n_svms)
        Once fitted, the table that says which classes each binary SVM separates.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC().fit(X, y)
    >>> svc.decoder_.name, svc.decoder_.log_proba(svc.margins(X)).shape
    ('coupling', (150, 3))
    """

    name: ClassVar[str]
    needs: ClassVar[tuple[CodeMaker, ...]] = ()
    """The machines it reads, in any order and with either sign. Empty if any code will do."""

    code: Integers = fitted()

    def fit(self, held_out: HeldOut, workers: Workers | None = None) -> Self:
        """`held_out` must be of a code that the decoder fits."""
        if not self.fits(held_out.code):
            raise ValueError(f"The decoder {self.name!r} needs {' + '.join(self.needed_names())}.")
        return replace(self, code=held_out.code)._fit(held_out, workers or Workers(1))

    @abstractmethod
    def _fit(self, held_out: HeldOut, workers: Workers) -> Self: ...

    @abstractmethod
    def log_proba(self, margins: Floats) -> Floats:
        """Turn margins into log-probabilities. The decoder must be fitted.

        Parameters
        ----------
        margins : ndarray of shape (n_samples, n_svms)
            The raw outputs of the binary SVMs, as from `SVC.margins`.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_classes)
            The columns are in the order of the rows of `code`.
        """

    @classmethod
    def needed_names(cls) -> list[str]:
        return [make.__name__.replace("_", "-") for make in cls.needs]

    @classmethod
    def own_code(cls, n_classes: int) -> Integers:
        """The code that `code="auto"` means."""
        if n_classes == 2 or not cls.needs:
            return make_code("ovo", n_classes)
        parts = [make(n_classes) for make in cls.needs]
        return parts[0] if len(parts) == 1 else join(*parts)

    @classmethod
    def fits(cls, code: Integers) -> bool:
        if not cls.needs:
            return True
        try:
            own = cls.own_code(len(code))
        except ValueError:  # too large to exist, so not the code at hand
            return False
        return own.shape == code.shape and locate(own, code) is not None

    @cached_property
    def _parts(self) -> dict[CodeMaker, tuple[Integers, Integers] | None]:
        parts = {make: make(len(self.code)) for make in self.needs}
        return {
            make: None if np.array_equal(part, self.code) else locate(part, self.code)
            for make, part in parts.items()
        }

    def _part(self, make: CodeMaker, by_machine: Floats) -> Floats:
        """Margins or logits, rearranged into the columns and signs of one of the `needs`."""
        found = self._parts[make]
        return by_machine if found is None else by_machine[:, found[0]] * found[1]


def by_blocks(function: Callable[[Floats], Floats], margins: Floats, workers: Workers) -> Floats:
    """Apply a function of rows in float64, in pieces that stay in the processor's cache."""
    parts = blocks(len(margins), min(4096, max(2**16 // margins.shape[1], 16)))
    return np.concatenate(
        workers.map(lambda part: function(margins[part].astype(np.float64, copy=False)), parts)
    )


def log_sigmoid(logits: Floats) -> Floats:
    return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))


def log_sum_exp(values: Floats) -> Floats:
    """Over the last axis, which it keeps with length 1."""
    top = values.max(axis=-1, keepdims=True)
    return top + np.log(np.exp(values - top).sum(axis=-1, keepdims=True))


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
