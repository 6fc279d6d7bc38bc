"""scikit-learn's fitted attributes of an SVM, read off our model."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suresvm.arrays import Floats, Integers, Matrix, is_sparse
from suresvm.codes.matrix import is_all_pairs
from suresvm.decoders import Decoder
from suresvm.model.machines import KernelBlock
from suresvm.model.model import Model
from suresvm.training.data import TrainingSet


class SupportAttributes:
    """A merged sample is shown as its identical rows, each with its share of the coefficient."""

    _model: Model
    _support_rows: Integers
    _support_labels: Integers
    _support_samples: Integers
    _support_shares: Floats

    def _record_support(self, data: TrainingSet, row_weights: Floats) -> Self:
        is_vector = np.zeros(len(data) + 1, bool)  # the last is for rows that have no sample
        for block in self._model.machines.blocks:
            is_vector[block.samples] = True
        rows = np.flatnonzero(is_vector[data.sample_of_row])
        rows = rows[np.argsort(data.labels[data.sample_of_row[rows]], kind="stable")]
        samples = data.sample_of_row[rows]
        self._support_rows, self._support_samples = rows, samples
        self._support_labels = data.labels[samples]
        self._support_shares = row_weights[rows] / data.weights[samples]
        return self

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "classes_")
        return self._model

    @property
    def _in_use(self) -> Any:
        """`with_decoder` may have dropped machines since the support was recorded."""
        samples = self._fitted.machines.samples
        return np.isin(self._support_samples, samples)

    @property
    def _block(self) -> KernelBlock:
        blocks = self._fitted.machines.blocks
        if len(blocks) > 1:
            raise AttributeError("This model has several kernels, each with vectors of its own.")
        return blocks[0]

    @property
    def _vector_of_row(self) -> Integers:
        return np.searchsorted(self._block.samples, self._support_samples[self._in_use])

    @property
    def code_(self) -> Integers:
        return self._fitted.machines.code

    @property
    def decoder_(self) -> Decoder | None:
        return self._fitted.members[0].decoder

    @property
    def gamma_(self) -> float:
        return self._block.kernel.gamma

    @property
    def intercept_(self) -> Floats:
        return self._fitted.machines.bias

    @property
    def support_(self) -> Integers:
        in_use = self._in_use
        return self._support_rows[in_use].astype(np.int32)

    @property
    def n_support_(self) -> Integers:
        in_use = self._in_use
        return np.bincount(self._support_labels[in_use], minlength=len(self.code_)).astype(np.int32)

    @property
    def support_vectors_(self) -> Matrix:
        if self._block.kernel.name == "precomputed":
            return np.empty((0, 0))
        return self._block.vectors[self._vector_of_row]

    @property
    def dual_coef_(self) -> Floats:
        """For `ovo`, LIBSVM's (classes - 1) x vectors; otherwise machines x vectors."""
        coefficients = self._block.coefficients
        if is_all_pairs(self.code_):
            values = coefficients.values
        else:
            values = coefficients.to_dense(self.code_.shape[1])
        return values[self._vector_of_row].T * self._support_shares[self._in_use]

    @property
    def coef_(self) -> Floats:
        block = self._block
        if block.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        weights = block.vectors.T @ block.coefficients.to_dense(self.code_.shape[1])
        return np.asarray(weights.toarray() if is_sparse(weights) else weights).T

    @property
    def probA_(self) -> Floats:
        """Each machine's P(+1) is 1 / (1 + exp(probA_ x margin + probB_)); empty if unused."""
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.slopes)

    @property
    def probB_(self) -> Floats:
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.offsets)
