"""suresvm svm-predict"""

from pathlib import Path

import typer

from suresvm.cli.libsvm import failing_as_libsvm, parse
from suresvm.runtime.imports import avoiding_numba


@avoiding_numba()
@failing_as_libsvm()
def svm_predict(context: typer.Context) -> None:
    """Predict as LIBSVM's svm-predict does.

    DATA has rows in LIBSVM's text format: LABEL INDEX:VALUE ... MODEL is in LIBSVM's format, as
    svm-train writes it. This writes a label for each row to OUTPUT, and prints the share that agree
    with the labels in DATA.

    - -b 0|1: With 1, write probabilities too, and the likeliest label in place of the one with the
      most votes. [default: 0]
    - -q: Print nothing.
    """
    import numpy as np

    from suresvm.converters.libsvm_model import LibsvmModel
    from suresvm.io.readers.sparse_text import read_data
    from suresvm.runtime.arrays import dense_if_full
    from suresvm.runtime.files import check_writable, replacing

    flags, files = parse(context, {"b": 1, "q": 0}, files=range(3, 4))
    options = {flag[0]: words for flag, words in flags}
    if options.get("b", ["0"]) not in (["0"], ["1"]):
        raise ValueError("-b takes 0 or 1.")
    probability, quiet = options.get("b") == ["1"], "q" in options
    check_writable(Path(files[2]), inputs=files[:2])
    file, (truth, rows) = LibsvmModel.read(files[1]), read_data(files[0])
    if probability and file.sigmoids is None and len(file.labels) > 1:
        raise ValueError("Model does not support probability estimates: train it with -b 1.")
    if file.sigmoids is not None and not probability and not quiet:
        print("Model supports probability estimates, but disabled in prediction.")

    scores = np.ones((len(truth), 1))
    if len(file.labels) > 1:
        first = 0 if file.kernel.takes_features else 1  # index 0 is then the row's number
        if first and rows.shape[1] < file.width:
            raise ValueError(f"The model needs kernel values up to index {file.width - 1}.")
        # Features that training never saw still count in a distance.
        rows.resize(len(truth), max(rows.shape[1], file.width))
        model = file.to_model(first, rows.shape[1] - first)
        X = dense_if_full(rows[:, 1:] if first else rows)
        scores = np.exp(model.log_proba(X)) if probability else model.votes(X, break_ties=False)
    labels = file.labels[scores.argmax(axis=1)]
    with replacing(files[2], text=True) as out:
        if probability:
            print("labels", *file.labels, file=out)
        for label, row in zip(labels.tolist(), scores, strict=True):
            shares = [f"{p:g}" for p in row.tolist()] if probability else []
            print(label, *shares, file=out)
    if not quiet:
        right = int(np.sum(labels == truth))
        print(f"Accuracy = {right / len(truth) * 100:g}% ({right}/{len(truth)}) (classification)")
