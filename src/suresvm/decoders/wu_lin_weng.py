"""Pairwise coupling by the second method of Wu, Lin and Weng (2004), which LIBSVM uses.

With r_jk = P(j | j or k), it minimises the sum of (r_kj p_j - r_jk p_k)^2 subject to sum(p) = 1.
That sum is p'Qp, where Q_jj = sum_k r_kj^2 and Q_jk = -r_jk r_kj. Q is singular for consistent r.
Q + 1 is not, and has the same minimiser on sum(p) = 1.
"""

from dataclasses import dataclass

import numpy as np

from suresvm.codes import ovo
from suresvm.decoders.pairs import as_odds, pair_probabilities
from suresvm.decoders.sigmoids import SigmoidDecoder
from suresvm.runtime.arrays import Floats
from suresvm.runtime.imports import may_use_numba

_MANY_CLASSES, _MANY_ROWS = 64, 32


@dataclass(frozen=True)
class WuLinWeng(SigmoidDecoder):
    """The decoder "wu-lin-weng", LIBSVM's, for the code "ovo" (Wu, Lin and Weng, 2004).

    A sigmoid gives each pair of classes a probability. Coupling then finds the class probabilities
    that agree best with those of all pairs, by least squares.

    Parameters
    ----------
    libsvm_order : tuple of int, default=None
        None solves exactly. LIBSVM itself iterates, and stops about 0.001 short. Given the classes'
        positions in the order in which LIBSVM has them, this does the same, digit for digit.
    optimizer : {"newton", "platt"}, default="newton"
        How the sigmoids are fitted, as in `Sigmoid`.

    Attributes
    ----------
    sigmoids : Sigmoids
        The sigmoid of each binary SVM.
    name, code
        As in `Decoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, decoders
    >>> X, y = load_iris(return_X_y=True)
    >>> svc = SVC(decoder=decoders.WuLinWeng(), cv=5).fit(X, y)
    >>> svc.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    name = "wu-lin-weng"
    needs = (ovo,)

    libsvm_order: tuple[int, ...] | None = None

    def log_proba(self, margins: Floats) -> Floats:
        logits, size = self._part(ovo, self.sigmoids.logits(margins)), len(self.code)
        if self.libsvm_order is None or size == 2:
            return couple(logits, size)
        if sorted(self.libsvm_order) != list(range(size)):
            raise ValueError("libsvm_order must name each class's position once.")
        return _iterate(pair_probabilities(logits, size), self.libsvm_order)


def _iterate(r: Floats, order: tuple[int, ...]) -> Floats:
    size = len(order)
    q = -r * r.transpose(1, 0, 2)
    q[np.diag_indices(size)] = np.einsum("kjn,kjn->jn", r, r)
    p = np.full(r.shape[1:], 1 / size)
    for _ in range(max(100, size)):
        qp = np.einsum("jkn,kn->jn", q, p)
        going = np.abs(qp - (p * qp).sum(axis=0)).max(axis=0) >= 0.005 / size
        if not going.any():
            break
        for j in order:
            step = going * ((p * qp).sum(axis=0) - qp[j]) / q[j, j]
            p[j] += step
            p, qp = p / (1 + step), (qp + step * q[j]) / (1 + step)
    return np.log(p.clip(min=1e-300)).T


def couple(logits: Floats, n_classes: int) -> Floats:
    """Log-probabilities from the logits of r_jk, one column a pair in `ovo`'s order."""
    if 2 * logits.shape[1] != n_classes * (n_classes - 1):  # compiled loops check no index
        raise ValueError("Coupling needs one machine for each pair of classes.")
    if n_classes >= _MANY_CLASSES and may_use_numba():
        from suresvm.decoders.linear_systems import solve_rows

        p = np.empty((len(logits), n_classes))
        solve_rows(as_odds(np.array(logits, np.float64, order="C")), p)
    elif len(logits) >= _MANY_ROWS and may_use_numba():
        from suresvm.decoders.linear_systems import solve_columns

        by_class = np.empty((n_classes, len(logits)))
        solve_columns(as_odds(np.array(logits.T, np.float64, order="C")), by_class)
        p = by_class.T
    else:
        p = _by_lapack(pair_probabilities(logits, n_classes))
    p = p.clip(min=1e-16)
    return np.log(p / p.sum(axis=1, keepdims=True))


def _by_lapack(r: Floats) -> Floats:
    """Each sample's x with (Q + 1) x = 1."""
    size = len(r)
    q = np.multiply(r, r.transpose(1, 0, 2), order="C")
    np.subtract(1, q, out=q)
    q.reshape(size**2, -1)[:: size + 1] = 1 + np.einsum("kjn,kjn->jn", r, r)
    return np.linalg.solve(q.transpose(2, 0, 1), np.ones(size))
