"""Rows on the device, in the form that `tiles` reads.

Gamma is multiplied into the features, which gives z. Then the kernels are

    exp(-|z - z'|^2 / 2),  exp(-|z - z'|_1),  exp(-|z - z'|_2),  (z.z' + coef0)^degree,
    tanh(z.z' + coef0).

The first three see only differences, so their rows are centred, which keeps rounding small.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from suresvm.kernels.base import Kernel
from suresvm.kernels.cuda import FORMULAS
from suresvm.kernels.products import LinearKernel, PolynomialKernel, ProductKernel
from suresvm.parallel import cuda
from suresvm.parallel.cuda import Tensor
from suresvm.runtime.arrays import Floats, blocks
from suresvm.runtime.lazy import cached_property

FEATURES_A_STEP = 32
"""Of a product on tensor cores. Split points are padded with zeros to a multiple."""

_BY_PRODUCTS = ("gaussian", "polynomial", "sigmoid")
# A split point's largest feature is brought to about 2^12: far from float16's largest number, and
# with the low halves far from its subnormal ones.
_BITS_OF_LARGEST = 12
# A new row that lies farther than this is as far as can be, and its square must fit float32.
_FARTHEST = 1e15
# Two halves hold 22 bits, which is one fewer than float32 has. In an estimate of rounding, the one
# farthest point counts for a quarter beside the mean.
_EPSILON, _WEIGHT_OF_FARTHEST = 2.0**-22, 0.25
# Equal terms, as of 0/1 features, round a long sum one way: by an epsilon for so many.
_TERMS_AN_EPSILON = 256
# Each temporary array of laying out then takes 32 MB.
_VALUES_A_PASS = 2**22


@dataclass(frozen=True, eq=False)
class Points:
    kernel: Kernel
    dtype: torch.dtype
    """Of their kernel values."""
    centre: Tensor
    features: Tensor
    """z by point. If `is_split`, z / scale as high halves and then low halves, in float16."""
    sizes: Tensor
    """Points x 2: the scale, and |z|^2 / 2."""
    coef0: Tensor
    """A tensor, since Triton would round a number to float32."""

    @classmethod
    def of(cls, kernel: Kernel, rows: Tensor, dtype: torch.dtype) -> Self:
        if type(kernel) is LinearKernel:
            kernel = PolynomialKernel(gamma=1.0, degree=1, coef0=0.0)
        centre = rows.new_zeros(rows.shape[1], dtype=torch.float64)
        if not isinstance(kernel, ProductKernel):
            for part in _passes(rows):
                centre += rows[part].double().sum(0) / len(rows)
        coef0 = rows.new_full((1,), kernel.coef0, dtype=dtype)
        return cls(kernel, dtype, centre, None, None, coef0).embed(rows)

    def __len__(self) -> int:
        return len(self.features)

    @property
    def formula(self) -> str:
        return FORMULAS[type(self.kernel)]

    @property
    def is_split(self) -> bool:
        """Then three products of halves, on tensor cores, give nearly float32's accuracy."""
        return self.dtype == torch.float32 and self.formula in _BY_PRODUCTS

    @property
    def n_features(self) -> int:
        """With the padding."""
        return self.features.shape[1] // (2 if self.is_split else 1)

    def embed(self, rows: Tensor) -> Self:
        """Other rows, in a form that can meet these."""
        features, sizes = (
            empty.new_empty(len(rows), empty.shape[1]) for empty in self._laid_out(rows[:0])
        )
        for part in _passes(rows):
            features[part], sizes[part] = self._laid_out(rows[part])
        return replace(self, features=features, sizes=sizes)

    def _laid_out(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        z = (rows - self.centre) * self._factor()
        if self.dtype == torch.float32 and self.kernel.measures_similarity:
            z = z.clamp(-_FARTHEST, _FARTHEST)
        scale = z.new_ones(len(z), 1)
        if self.is_split:
            largest = z.abs().amax(1, keepdim=True).clamp(min=1 / _FARTHEST)
            scale = torch.exp2(largest.log2().ceil() - _BITS_OF_LARGEST)
            features = _halves(z / scale)
        else:
            features = z.to(self.dtype)
        half_square = z.square().sum(1, keepdim=True) / 2
        return features, torch.cat([scale, half_square], 1).to(self.dtype)

    def _factor(self) -> float:
        if self.formula == "gaussian":
            return math.sqrt(2 * self.kernel.gamma)
        if isinstance(self.kernel, ProductKernel):
            return math.sqrt(self.kernel.gamma)
        return self.kernel.gamma

    def diagonal(self) -> Floats:
        """K(x, x) of each point."""
        if not isinstance(self.kernel, ProductKernel):
            return np.ones(len(self))
        return replace(self.kernel, gamma=1.0).from_products(self.squares.copy())

    def rounding(self) -> float:
        """About the error of one value, or 0 in float64. NaN or infinite if values overflow."""
        if self.dtype == torch.float64 or len(self) == 0:
            return 0.0
        squares, kernel = self.squares, self.kernel
        if isinstance(kernel, ProductKernel):
            largest = squares.max() + abs(kernel.coef0)
            if self.formula == "sigmoid":
                return float(_EPSILON * (1 + largest))
            return float(_EPSILON * kernel.degree * largest**kernel.degree)
        if self.formula == "gaussian":
            reaches, of_sum = squares / 2, 0.0
        else:  # the features' roundings add up as their squares do
            reaches, of_sum = np.sqrt(squares), self.n_features / _TERMS_AN_EPSILON
        typical = reaches.mean() + _WEIGHT_OF_FARTHEST * reaches.max()
        return float(_EPSILON * (0.5 + typical + of_sum))

    @cached_property
    def squares(self) -> Floats:
        """|z|^2 of each point."""
        return 2 * cuda.download(self.sizes[:, 1]).astype(np.float64)


def _passes(rows: Tensor) -> list[slice]:
    return blocks(len(rows), _VALUES_A_PASS // rows.shape[1])


def _halves(values: Tensor) -> Tensor:
    padded = torch.nn.functional.pad(values, (0, -values.shape[1] % FEATURES_A_STEP))
    high = padded.half()
    return torch.cat([high, (padded - high).half()], 1)
