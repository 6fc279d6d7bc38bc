"""scikit-learn's fitted attributes of an SVM, read off our model."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suresvm.codes.matrix import is_all_pairs
from suresvm.decoders import Decoder
from suresvm.kernels.products import LinearKernel
from suresvm.model.machines import KernelBlock, SupportRows
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Floats, Integers, Matrix, to_dense


class SupportAttributes:
    kernel_model_: Model

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "classes_")
        return self.kernel_model_

    @property
    def _support(self) -> SupportRows:
        model = self._fitted
        assert model.support is not None
        return model.support.among(model.machines.samples)  # `with_decoder` may have dropped some

    @property
    def _block(self) -> KernelBlock:
        blocks = self._fitted.machines.blocks
        if len(blocks) > 1:
            raise AttributeError("This model has several kernels, each with vectors of its own.")
        return blocks[0]

    def _vectors_of(self, support: SupportRows) -> Integers:
        return np.searchsorted(self._block.samples, support.samples)

    @property
    def code_(self) -> Integers:
        return self._fitted.machines.code

    @property
    def decoder_(self) -> Decoder | None:
        return self._fitted.decoder

    @property
    def gamma_(self) -> float:
        return self._block.kernel.gamma

    @property
    def intercept_(self) -> Floats:
        return self._fitted.machines.bias

    @property
    def support_(self) -> Integers:
        return self._support.rows.astype(np.int32)

    @property
    def n_support_(self) -> Integers:
        return np.bincount(self._support.labels, minlength=len(self.code_)).astype(np.int32)

    @property
    def support_vectors_(self) -> Matrix:
        if not self._block.kernel.takes_features:
            return np.empty((0, 0))
        return self._block.vectors[self._vectors_of(self._support)]

    @property
    def dual_coef_(self) -> Floats:
        """For `ovo`, LIBSVM's (classes - 1) x vectors; otherwise machines x vectors."""
        coefficients = self._block.coefficients
        if is_all_pairs(self.code_):
            values = coefficients.values
        else:
            values = coefficients.to_dense(self.code_.shape[1])
        support = self._support
        return values[self._vectors_of(support)].T * support.shares

    @property
    def coef_(self) -> Floats:
        block = self._block
        if not isinstance(block.kernel, LinearKernel):
            raise AttributeError("coef_ is only available when using a linear kernel.")
        weights = block.vectors.T @ block.coefficients.to_dense(self.code_.shape[1])
        return to_dense(weights).T

    @property
    def probA_(self) -> Floats:
        """Each machine's P(+1) is 1 / (1 + exp(probA_ x margin + probB_)); empty if unused."""
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.slopes)

    @property
    def probB_(self) -> Floats:
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.offsets)
