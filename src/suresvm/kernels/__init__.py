"""Kernel functions, one class each, and their values a tile at a time."""

from suresvm.kernels.base import Kernel
from suresvm.runtime.imports import load_entry

_TABLE = (
    "gaussian:GaussianKernel",
    "distance:LaplacianKernel",
    "distance:ExponentialKernel",
    "products:LinearKernel",
    "products:PolynomialKernel",
    "products:SigmoidKernel",
    "precomputed:PrecomputedKernel",
)
_KINDS: list[type[Kernel]] = [load_entry(__name__, entry) for entry in _TABLE]
BY_NAME = {kind.name: kind for kind in _KINDS}
