"""Import and export of LIBSVM's model files. Column j of X is LIBSVM's index j + 1."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suresvm.estimators.auto import AutoSVC
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.svc import SVC
from suresvm.estimators.tuned import TunedSVC
from suresvm.storage.libsvm.model import LibsvmModel

__all__ = ["read_model", "write_model"]


def read_model(
    path: str | os.PathLike[str], n_features: int | None = None, *, zero_based: bool = False
) -> SVC:
    """A fitted `SVC` with the file's margins and, if it has any, its probabilities.

    The file does not say how wide the data are. Give `n_features` if the last ones may be zero in
    every support vector, or for a precomputed kernel the number of training rows.
    """
    file, first = LibsvmModel.read(Path(path)), int(not zero_based)
    if len(file.labels) < 2:
        raise ValueError(f"{path} has only one class, so it is not a classifier.")
    if first and file.kernel.takes_features and 0 in file.vectors.indices:
        raise ValueError(f"{path} uses the index 0. Read it with zero_based=True.")
    least = file.width - first
    if n_features is not None and n_features < least:
        raise ValueError(f"n_features is {n_features}, but {path} needs at least {least}.")
    model = file.to_sorted_model(first, n_features or least)
    kernel = file.kernel
    svc = SVC(kernel=kernel.name, gamma=kernel.gamma, degree=kernel.degree, coef0=kernel.coef0)
    svc.set_params(probability=model.is_calibrated, decoder="wu-lin-weng")
    svc.kernel_model_, svc.classes_, svc.n_features_in_ = model, model.classes, model.n_features
    return svc


def write_model(estimator: Any, path: str | os.PathLike[str], *, probability: bool = True) -> None:
    """Export a fitted `SVC` or `TunedSVC` with the code "ovo" and whole numbers as labels.

    The format's only decoder is "wu-lin-weng". With `probability=False` the file gets none.
    Of an `AutoSVC(prescaled=True)` it holds the plain member alone, and a warning says so.
    Likewise it holds only a cascade's full model.
    """
    if isinstance(estimator, CascadeClassifier):
        check_is_fitted(estimator)
        write_model(estimator.estimator_, path, probability=probability)
        warnings.warn("LIBSVM's file holds only this cascade's full model.", stacklevel=2)
        return
    if isinstance(estimator, AutoSVC):
        check_is_fitted(estimator)
        write_model(estimator.best_estimator_, path, probability=probability)
        warnings.warn("LIBSVM's file holds only this AutoSVC's plain member.", stacklevel=2)
        return
    if not isinstance(estimator, SVC | TunedSVC):
        raise TypeError(
            f"LIBSVM's format holds a bare SVC, with no scaling or reject rule; got a "
            f"{type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    model = estimator.kernel_model_
    labels, decoder = model.classes, model.decoder
    if labels.dtype.kind not in "iuf" or (np.abs(labels) >= 2**31).any():
        raise ValueError(
            f"LIBSVM's labels are 32-bit whole numbers; these are {labels[:5].tolist()}."
        )
    file = LibsvmModel.of(model, first_index=1)
    if probability and decoder is not None and file.sigmoids is None:
        raise ValueError(
            f"LIBSVM's format cannot express the decoder {decoder.name!r}. Export "
            "svc.with_decoder('wu-lin-weng'), or pass probability=False for the margins alone."
        )
    (file if probability else replace(file, sigmoids=None)).write(Path(path))
