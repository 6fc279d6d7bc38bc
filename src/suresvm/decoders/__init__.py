"""Decoders turn the machines' margins into class probabilities.

Pass one by name, or as an object to set its options.
"""

from suresvm.decoders.base import Decoder, HeldOut
from suresvm.decoders.coupling import Coupling
from suresvm.decoders.softmax import Softmax
from suresvm.decoders.wu_lin_weng import WuLinWeng

__all__ = ["Coupling", "Decoder", "HeldOut", "Softmax", "WuLinWeng"]

# In order of preference: "auto" takes the first that fits the code.
_ALL: tuple[type[Decoder], ...] = (
    Coupling,
    Softmax,
    WuLinWeng,
)
BY_NAME = {decoder.name: decoder for decoder in _ALL}
