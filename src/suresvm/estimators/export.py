"""A fitted estimator as an ONNX file."""

import os
from typing import Any

from suresvm.estimators.saving import model_of
from suresvm.model.predictor import Model


def export(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator as an ONNX file, atomically. It needs the extra `onnx`.

    The file's inputs are a table's columns, each of shape (n_samples, 1) and of float64 or strings;
    or for a model of plain arrays, one float64 matrix `X`. Its outputs are `label`, `probabilities`
    unless `probability=False`, and with a reject rule `accepted`.

    Parameters
    ----------
    estimator : fitted estimator
        What `save` takes, except for columns of dates or text and `ConcavityContour`. A pipeline
        with other transformers is for skl2onnx, which converts our classifiers too.
    path : str or path
        The file to write.

    Examples
    --------
    >>> import onnx
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, export
    >>> export(SVC().fit(*load_iris(return_X_y=True)), "iris.onnx")
    >>> [output.name for output in onnx.load("iris.onnx").graph.output]
    ['label', 'probabilities']
    """
    from suresvm.converters.onnx.file import write_onnx

    if isinstance(estimator, str | os.PathLike):
        raise TypeError("The order is export(estimator, path).")
    write_onnx(path, exportable_model(estimator))


def exportable_model(estimator: Any) -> Model:
    try:
        return model_of(estimator)
    except TypeError as error:
        cause = str(error).partition(". ")[0].removesuffix(".")  # the rest is advice about saving
        raise TypeError(f"Cannot export to ONNX what cannot be saved. {cause}.") from None
