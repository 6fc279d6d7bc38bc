"""Import and export of LIBSVM's model files. Column j of X is LIBSVM's index j + 1."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suresvm.converters.libsvm_model import LibsvmModel
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.svc import SVC
from suresvm.estimators.tuned import TunedSVC
from suresvm.runtime.access import PRIVATE

__all__ = ["read_model", "write_model"]


def read_model(
    path: str | os.PathLike[str], n_features: int | None = None, *, zero_based: bool = False
) -> SVC:
    """Read one of LIBSVM's model files as an `SVC`.

    Parameters
    ----------
    path : str or path
        A classifier that `svm-train` or `write_model` wrote.
    n_features : int, default=None
        The width of the data, which the file does not state. Give it if the last features may be
        zero in every support vector; for a precomputed kernel, give the number of training rows.
        None takes the least that the file allows.
    zero_based : bool, default=False
        Whether the file's index of the first column is 0, and not 1.

    Returns
    -------
    svc : SVC
        A fitted estimator with the file's margins and, if it has any, its probabilities.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, libsvm
    >>> X, y = load_iris(return_X_y=True)
    >>> libsvm.write_model(SVC(probability=False).fit(X, y), "iris.model")
    >>> libsvm.read_model("iris.model").predict(X[::50]).tolist()
    [0, 1, 2]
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
    """Write a fitted estimator as one of LIBSVM's model files.

    Parameters
    ----------
    estimator : SVC, TunedSVC or CascadeClassifier
        It needs the code "ovo" and whole numbers as labels. The file holds only a cascade's full
        model, and a warning says so.
    path : str or path
        The file to write. It holds training rows, so only its owner may read it.
    probability : bool, default=True
        Whether to write the decoder, if there is one. It must then be "wu-lin-weng", the only one
        that the format has; see `SVC.with_decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, libsvm
    >>> svc = SVC().fit(*load_iris(return_X_y=True))
    >>> libsvm.write_model(svc.with_decoder("wu-lin-weng"), "iris.model")
    """
    if isinstance(estimator, CascadeClassifier):
        check_is_fitted(estimator)
        write_model(estimator.estimator_, path, probability=probability)
        warnings.warn("LIBSVM's file holds only this cascade's full model.", stacklevel=2)
        return
    if not isinstance(estimator, SVC | TunedSVC):
        raise TypeError(
            "LIBSVM's format holds one bare SVC or TunedSVC, with no scaling, ensemble or reject "
            f"rule; got a {type(estimator).__name__}."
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
    (file if probability else replace(file, sigmoids=None)).write(Path(path), PRIVATE)
