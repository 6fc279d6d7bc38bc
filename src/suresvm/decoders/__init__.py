"""Decoders turn the margins of the binary SVMs into class probabilities.

Give `SVC` or `CodedClassifier` a decoder's name, or an object to set its options. The estimator
fits a copy on held-out margins, and keeps that as `decoder_`. Only the copy has the fitted
attributes.
"""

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
from suresvm.runtime.imports import load_entry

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
_TABLE = (
    "coupling:Coupling",
    "softmax:Softmax",
    "blend:Blend",
    "wu_lin_weng:WuLinWeng",
    "hastie_tibshirani:HastieTibshirani",
    "resemblance:Resemblance",
    "corrected:Corrected",
    "sigmoid:Sigmoid",
    "losses:Hinge",
    "losses:Linear",
    "losses:Hamming",
    "likelihood:Likelihood",
)
_KINDS: list[type[Decoder]] = [load_entry(__name__, entry) for entry in _TABLE]
BY_NAME = {kind.name: kind for kind in _KINDS}
