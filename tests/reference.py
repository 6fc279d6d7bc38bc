"""Slow, obvious versions of what the product does fast, and small data to try them on."""

import numpy as np
from scipy.spatial.distance import cdist


def blobs(n=120, classes=3, features=4, spread=1.0, seed=0):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(size=(classes, features)) * 1.5
    y = random.permutation(np.arange(n) % classes)
    return centres[y] + spread * random.normal(size=(n, features)), y


def widened(X):
    """With so many features, all constant, that the solver stores its kernel rows."""
    return np.pad(X, ((0, 0), (0, 100)), constant_values=1)


def gram(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    metrics = {"rbf": "sqeuclidean", "laplacian": "cityblock", "exponential": "euclidean"}
    if kernel in metrics:
        return np.exp(-gamma * cdist(A, B, metrics[kernel]))
    if kernel == "linear":
        return A @ B.T
    inner = gamma * A @ B.T + coef0
    return inner**degree if kernel == "poly" else np.tanh(inner)


def coefficients(svc, y):
    """y x alpha, as training rows x machines, from the public attributes."""
    dense = np.zeros((len(y), svc.code_.shape[1]))
    for column, row in zip(svc.dual_coef_.T, svc.support_, strict=True):
        word = svc.code_[np.searchsorted(svc.classes_, y[row])]
        dense[row, word != 0 if len(column) < len(word) else slice(None)] = column
    return dense


def optimality_gap(svc, K, y, costs):
    """The worst machine's violation of the optimality conditions, in float64."""
    gaps = []
    signs = svc.code_[np.searchsorted(svc.classes_, y)]
    for b, sign, bias in zip(coefficients(svc, y).T, signs.T, svc.intercept_, strict=True):
        alpha = b * sign
        assert (b[sign == 0] == 0).all()
        assert ((alpha >= 0) & (alpha <= costs * (1 + 1e-9))).all()
        total = bias if svc.bias == "kernel" else 0
        assert abs(b.sum() - total) <= 1e-8 * max(1, np.abs(b).sum())
        slack = 1 - sign * (K @ b + bias)
        gaps.append(slack[(sign != 0) & (alpha < costs * (1 - 1e-9))].max(initial=0))
        gaps.append(-slack[alpha > 0].min(initial=0))
    return max(gaps)


def log_loss(proba, y):
    return -np.log(proba[np.arange(len(y)), y]).mean()


def idx_bytes(array):
    kind = {"uint8": 8, "int32": 12, "float32": 13}[array.dtype.name]
    sizes = np.array(array.shape, ">u4").tobytes()
    return bytes([0, 0, kind, array.ndim]) + sizes + array.astype(f">{array.dtype.char}").tobytes()
