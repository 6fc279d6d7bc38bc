"""Decoders turn the margins of the binary SVMs into class probabilities.

Give `SVC` or `CodedClassifier` a decoder's name, or an object to set its options. The estimator
fits a copy on held-out margins, and keeps that as `decoder_`. Only the copy has the fitted
attributes.
"""

from numpy.typing import ArrayLike

from suresvm import codes
from suresvm.decoders.base import Decoder
from suresvm.decoders.blend import Blend
from suresvm.decoders.corrected import Corrected
from suresvm.decoders.coupling import Coupling
from suresvm.decoders.hastie_tibshirani import HastieTibshirani
from suresvm.decoders.likelihood import Likelihood
from suresvm.decoders.losses import Hamming, Hinge, Linear
from suresvm.decoders.resemblance import Resemblance
from suresvm.decoders.sigmoid import Sigmoid
from suresvm.decoders.sigmoids import Sigmoids
from suresvm.decoders.softmax import Softmax
from suresvm.decoders.wu_lin_weng import WuLinWeng
from suresvm.runtime.arrays import Integers

__all__ = [
    "Blend",
    "Corrected",
    "Coupling",
    "Decoder",
    "Hamming",
    "HastieTibshirani",
    "Hinge",
    "Likelihood",
    "Linear",
    "Resemblance",
    "Sigmoid",
    "Sigmoids",
    "Softmax",
    "WuLinWeng",
]

# In order of preference: "auto" takes the first that fits the code.
_TABLE: tuple[type[Decoder], ...] = (
    Coupling,
    Softmax,
    Blend,
    WuLinWeng,
    HastieTibshirani,
    Resemblance,
    Corrected,
    Sigmoid,
    Hinge,
    Linear,
    Hamming,
    Likelihood,
)
BY_NAME = {kind.name: kind for kind in _TABLE}


def match(
    code: str | ArrayLike, decoder: str | Decoder, n_classes: int, seed: int = 0
) -> tuple[Integers, Decoder]:
    """Pair a code with a decoder, where either may be "auto"."""
    chosen = named(decoder)
    if isinstance(code, str) and code == "auto":
        chosen = chosen or Coupling()
        return chosen.own_code(n_classes), chosen
    matrix = codes.make_code(code, n_classes, seed)
    chosen = chosen or next(kind() for kind in BY_NAME.values() if kind.fits(matrix))
    if not chosen.fits(matrix):
        decoders = [name for name, kind in BY_NAME.items() if kind.fits(matrix)]
        raise ValueError(
            f"The decoder {chosen.name!r} does not fit "
            f"{f'the code {code!r}' if isinstance(code, str) else 'this code'}: it needs "
            f"{' + '.join(chosen.needed_names())}, which code='auto' gives it. "
            f"The decoders that fit this code are {', '.join(decoders)}."
        )
    return matrix, chosen


def named(decoder: str | Decoder) -> Decoder | None:
    """The decoder object, or None for "auto"."""
    if isinstance(decoder, Decoder):
        return decoder
    if not isinstance(decoder, str) or decoder not in ("auto", *BY_NAME):
        raise ValueError(f"decoder must be one of auto, {', '.join(BY_NAME)}; got {decoder!r}.")
    return None if decoder == "auto" else BY_NAME[decoder]()
