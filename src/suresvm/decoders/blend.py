"""Both of Milgram's families at once: softmax(a x ova margins + b x log coupled probabilities)."""

from dataclasses import dataclass, replace
from typing import Self

from suresvm.codes import ova, ovo
from suresvm.decoders.base import Decoder, HeldOut, by_blocks, fitted, log_softmax
from suresvm.decoders.coupling import coupled, fit_shrunken_sigmoids
from suresvm.decoders.scales import fit_scales
from suresvm.decoders.sigmoids import Sigmoids
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats

# Weaker than `coupling`'s: the two scores are nearly collinear, so any pull shifts their balance.
_PULL = 0.2


@dataclass(frozen=True)
class Blend(Decoder):
    """The decoder "blend", which weighs `Softmax` against `Coupling`.

    It trains the codes "ovo" and "ova" together, and gives
    `softmax(a * ova_margins + b * log(coupled_probabilities))`.

    Attributes
    ----------
    pair_sigmoids : Sigmoids
        The sigmoid of each pair of classes, in the order of `codes.ovo`.
    margin_scale, coupling_scale : float
        The weights a and b.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> SVC(decoder=decoders.Blend()).fit(X, y).code_.shape  # 3 pairs and 3 classes
    (3, 6)
    """

    name = "blend"
    needs = (ovo, ova)

    pair_sigmoids: Sigmoids = fitted(Sigmoids)
    margin_scale: float = fitted(float)  # a
    coupling_scale: float = fitted(float)  # b

    def _fit(self, held_out: HeldOut, workers: Workers) -> Self:
        margins = held_out.margins
        pairwise = replace(held_out, margins=self._part(ovo, margins), code=ovo(len(self.code)))
        begun = replace(self, pair_sigmoids=fit_shrunken_sigmoids(pairwise, workers))
        some = held_out.thinned()
        scores = [self._part(ova, some.margins), by_blocks(begun._coupled, some.margins, workers)]
        a, b = fit_scales(scores, some, start=[0, 1], pull=_PULL)
        return replace(begun, margin_scale=float(a), coupling_scale=float(b))

    def _coupled(self, margins: Floats) -> Floats:
        return coupled(self.pair_sigmoids.logits(self._part(ovo, margins)), len(self.code))

    def log_proba(self, margins: Floats) -> Floats:
        from_margins = self.margin_scale * self._part(ova, margins)
        return log_softmax(from_margins + self.coupling_scale * self._coupled(margins))
