"""The default decoder: shrunken sigmoids, Wu-Lin-Weng coupling, and one temperature."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suresvm.codes import ovo
from suresvm.decoders.base import Decoder, HeldOut, by_blocks, fitted, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.decoders.sigmoids import Outputs, Prior, Sigmoids, fit_sigmoids
from suresvm.decoders.wu_lin_weng import couple
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats

# Precisions of Gaussian priors, each worth a few rows: they decide only where data are scarce.
_SLOPE_PULL = 0.2
_OFFSET_PULL = 0.5
_SCALE_PULL = 1.0
# Jeffreys' half row. Platt's whole one would cap a class of six rows at 7/8 in every pair.
_DOUBT = 0.5


@dataclass(frozen=True)
class Coupling(Decoder):
    """The default decoder, "coupling", for the code "ovo".

    It is `WuLinWeng` with three changes. Each pair's sigmoid is drawn towards the median slope of
    all and towards no offset, since a pair with a rare class has too few rows for one of its own.
    Its targets are smoothed by half a row, where Platt takes a whole one. And one fitted scale
    takes back the probability that coupling spreads over the losing classes.

    Attributes
    ----------
    sigmoids : Sigmoids
        The sigmoid of each binary SVM.
    scale : float
        The factor on the coupled log-probabilities, before they are normalised again.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.Coupling()).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "coupling"
    needs = (ovo,)

    sigmoids: Sigmoids = fitted(Sigmoids)
    scale: float = fitted(float)

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        shrunken = replace(self, sigmoids=fit_shrunken_sigmoids(held_out, workers))
        some = held_out.thinned()
        scores = by_blocks(shrunken._coupled, some.margins, workers)
        (scale,) = fit_scales([scores], some, start=[1], pull=_SCALE_PULL, workers=workers)
        return replace(shrunken, scale=float(scale))

    def _coupled(self, margins: Floats) -> Floats:
        return coupled(self._part(ovo, self.sigmoids.logits(margins)), len(self.code))

    def log_proba(self, margins: Floats) -> Floats:
        return log_softmax(self.scale * self._coupled(margins))


def coupled(logits: Floats, n_classes: int) -> Floats:
    """Log-probabilities before the temperature."""
    if n_classes == 2:  # nothing to couple, and so no need to clip
        return log_softmax(logits * [0.5, -0.5])
    return couple(logits, n_classes)


def fit_shrunken_sigmoids(held_out: HeldOut, workers: Workers) -> Sigmoids:
    """Each sigmoid is drawn towards the median slope of all, and towards no offset."""
    outputs = Outputs.of(held_out, _DOUBT)
    n_machines = len(outputs.sizes)
    if n_machines == 1:
        return fit_sigmoids(outputs, workers)
    own = fit_sigmoids(outputs, workers, tolerance=0.05)  # only for the median, and as a start
    mean = np.array([np.full(n_machines, np.median(own.slopes)), np.zeros(n_machines)])
    precision = np.array([[_SLOPE_PULL], [_OFFSET_PULL]]).repeat(n_machines, axis=1)
    return fit_sigmoids(
        outputs, workers, Prior(mean, precision), np.array([own.slopes, own.offsets])
    )
