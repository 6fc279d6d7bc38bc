"""Milgram's Eq. 5: a softmax of the one-against-all margins, with one fitted scale."""

from dataclasses import dataclass, replace
from typing import Self

from suresvm.codes import ova
from suresvm.decoders.base import Decoder, HeldOut, fitted, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats


@dataclass(frozen=True)
class Softmax(Decoder):
    """The decoder "softmax", for the code "ova" (Milgram, Cheriet and Sabourin, 2005).

    It gives `softmax(scale * margins)`, so the label is always that of the largest margin.

    Attributes
    ----------
    scale : float
        The factor on the margins.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.Softmax()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "softmax"
    needs = (ova,)

    scale: float = fitted(float)

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        (scale,) = fit_scales([self._part(ova, held_out.margins)], held_out, start=[1])
        return replace(self, scale=float(scale))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(self.scale * self._part(ova, margins))
