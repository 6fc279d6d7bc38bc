"""The work of svm-train."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from suresvm import kernels
from suresvm.cli.libsvm import number
from suresvm.cli.terminal import say
from suresvm.codes.regular import pairs
from suresvm.converters.libsvm_model import KERNELS, LibsvmModel
from suresvm.estimators.svc import SVC, kernel_kind
from suresvm.io.readers.sparse_text import read_data, wrong_format
from suresvm.runtime.access import access_like
from suresvm.runtime.arrays import Floats, Integers, Matrix, dense_if_full
from suresvm.runtime.files import check_writable

_DEFAULTS = {"s": 0, "t": 2, "d": 3, "g": 0, "r": 0, "c": 1, "e": 1e-3, "h": 1, "b": 0}
_OTHER_TYPES = {1: "nu-SVC", 2: "one-class SVM", 3: "epsilon-SVR", 4: "nu-SVR"}


def run(flags: list[tuple[str, list[str]]], files: list[str]) -> None:
    given = {flag[0]: number(flag, words[0]) if words else 1.0 for flag, words in flags}
    options: dict[str, float] = {**_DEFAULTS, **given}
    _check(options)
    output = Path(files[1] if len(files) > 1 else f"{Path(files[0]).name}.model")
    if "v" not in options:
        check_writable(output, inputs=files[:1])

    y, rows = read_data(files[0], classes=True)
    labels = np.array(list(dict.fromkeys(y.astype(np.int64).tolist())))
    labels = labels[::-1] if labels.tolist() == [-1, 1] else labels
    classes = np.argsort(labels)[np.searchsorted(np.sort(labels), y)]
    gamma = options["g"] or 1 / (rows.shape[1] - 1)
    kernel = kernels.BY_NAME[KERNELS[int(options["t"])]](gamma, int(options["d"]), options["r"])
    X = dense_if_full(rows) if kernel.takes_features else _kernel_matrix(rows)
    svc = SVC(
        C=options["c"],
        kernel=kernel.name,
        gamma=gamma,
        degree=kernel.degree,
        coef0=kernel.coef0,
        tol=options["e"],
        cache_size=options.get("m"),
        probability=bool(options["b"]),
        class_weight=dict(enumerate(_class_weights(flags, labels))),
        decoder="wu-lin-weng",
    )
    if "v" in options:
        accuracy = _cross_validate(svc, X, classes, int(options["v"]))
        print(f"Cross Validation Accuracy = {100 * accuracy:g}%")
        return
    if len(labels) == 1:
        say("WARNING: training data in only one class.")
        nothing = (np.zeros(1, np.int64), np.zeros((0, 0)), csr_array((0, 1)), np.zeros(0))
        file = LibsvmModel(kernel, labels, *nothing)
    else:
        file = replace(
            LibsvmModel.of(svc.fit(X, classes).kernel_model_, first_index=0), labels=labels
        )
        if not kernel.takes_features:
            file.vectors.data[:] = rows[:, [0]].toarray().ravel()[file.vectors.data.astype(int) - 1]
        if "q" not in options:
            _print_machines(svc, X, classes)
    if "q" not in options:
        print(f"Total nSV = {len(file.coefficients)}")
    file.write(output, access_like([Path(files[0])], output))


def _check(options: dict[str, float]) -> None:
    if options["s"] != 0:
        name = _OTHER_TYPES.get(int(options["s"]), "an unknown svm type")
        raise ValueError(f"-s {options['s']:g} is {name}; suresvm trains only C-SVC (-s 0).")
    rules = {
        "unknown kernel type": options["t"] in range(5),
        "gamma < 0": options["g"] >= 0,
        "degree of polynomial kernel < 0 or not whole": options["d"] >= 0 and options["d"] % 1 == 0,
        "cache_size <= 0": options.get("m", 1) > 0,
        "eps <= 0": options["e"] > 0,
        "C <= 0": options["c"] > 0,
        "shrinking != 0 and shrinking != 1": options["h"] in (0, 1),
        "probability != 0 and probability != 1": options["b"] in (0, 1),
        "n-fold cross validation: n must >= 2": options.get("v", 2) >= 2,
    }
    for complaint, holds in rules.items():
        if not holds:
            raise ValueError(complaint)


def _class_weights(flags: list[tuple[str, list[str]]], labels: Integers) -> Floats:
    weights = np.ones(len(labels))
    for flag, words in flags:
        if flag[0] == "w":
            label, weight = number("w", flag[1:]), number(flag, words[0])
            if weight <= 0:
                raise ValueError(f"-{flag} must be above 0.")
            if label not in labels:
                say(f"WARNING: class label {label:g} specified in weight is not found")
            weights[labels == label] *= weight
    return weights


def _kernel_matrix(rows: Matrix) -> Floats:
    """Each line begins 0:<its number in the full matrix>, so a file may hold only some of them."""
    numbers = rows[:, [0]].toarray().ravel()
    bad = (numbers % 1 != 0) | (numbers < 1) | (numbers >= rows.shape[1])
    if bad.any():
        raise wrong_format(int(bad.argmax()) + 1, "the first column must be 0:sample_serial_number")
    return rows[:, numbers.astype(np.int64)].toarray()


def _cross_validate(svc: SVC, X: Matrix, classes: Integers, n_folds: int) -> float:
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    fold, right = np.argsort(order) % min(n_folds, len(classes)), 0
    for k in np.unique(fold):
        train, test = np.flatnonzero(fold != k), np.flatnonzero(fold == k)
        columns: Any = slice(None) if kernel_kind(svc).takes_features else train
        predicted = classes[train[0]] if len(train) else -1
        if len(np.unique(classes[train])) > 1:
            predicted = svc.fit(X[train][:, columns], classes[train]).predict(X[test][:, columns])
        right += int(np.sum(predicted == classes[test]))
    return right / len(classes)


def _print_machines(svc: SVC, X: Matrix, classes: Integers) -> None:
    sign = svc.code_[0, 0]  # with two classes our machine is LIBSVM's negative
    own, sizes = classes[svc.support_], np.bincount(classes)
    products, coefficients = svc.margins(X[svc.support_]) - svc.intercept_, svc.dual_coef_
    costs = svc.C * svc.class_weight_
    for machine, (i, j) in enumerate(zip(*pairs(len(sizes)), strict=True)):
        b = np.where(own == i, coefficients[j - 1], 0) + np.where(own == j, coefficients[i], 0)
        alpha, rho = np.abs(b), -sign * svc.intercept_[machine]
        print(f"*\noptimization finished, #iter = {svc.n_iter_[machine]}")
        if costs[i] == costs[j]:
            print(f"nu = {alpha.sum() / costs[i] / (sizes[i] + sizes[j]):f}")
        print(f"obj = {b @ products[:, machine] / 2 - alpha.sum():f}, rho = {rho:f}")
        print(f"nSV = {np.count_nonzero(b)}, nBSV = {np.sum(alpha >= costs[own] * (1 - 1e-12))}")
