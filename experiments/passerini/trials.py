"""One training sample under one code: try each width, and let each rule choose among them."""

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.data import Task
from suresvm import SVC
from suresvm import model_selection as ms

DECODERS = ("hamming", "linear", "hinge", "likelihood")
C = 10
WIDTHS = (0.5, 1, 2, 4, 8)  # times scikit-learn's gamma="scale"


def machine(task: Task, code: str, width: float, seed: int, cost: float = C) -> SVC:
    gamma = width / (task.X.shape[1] * task.X.var())
    options = {
        "bias": "kernel",
        "decoder": "linear",
        "cv": "span",
        "n_jobs": 1,
        "random_state": seed,
    }
    return SVC(C=cost, gamma=gamma, code=code, **options)


def sample(X: np.ndarray, y: np.ndarray, size: float, seed: int):
    return train_test_split(X, y, train_size=size, stratify=y, random_state=seed)


def trial(task: Task, code: str, fraction: float, seed: int) -> dict:
    """Test errors by (rule, decoder, scope). A tie between widths goes to the widest kernel."""
    X, _, y, _ = sample(task.X, task.y, fraction, seed)
    X_fit, X_check, y_fit, y_check = sample(X, y, 2 / 3, seed)
    losses, tested, held_out = {}, [], []
    for width in WIDTHS:
        part = machine(task, code, width, seed).fit(X_fit, y_fit)
        whole = machine(task, code, width, seed).fit(X, y)
        checked, margins = part.margins(X_check), whole.margins(task.X_test)
        decoders = {name: whole.with_decoder(name).decoder_ for name in DECODERS}
        tested.append({name: np.exp(d.log_proba(margins)) for name, d in decoders.items()})
        held_out.append(whole.held_out_proba_[np.arange(len(y)), y])

        found = {}
        for name in DECODERS:
            labels = part.with_decoder(name).decoder_.log_proba(checked).argmax(axis=1)
            found["validation", name] = np.mean(labels != y_check), _binary(part, checked, y_check)
        for rule in ("bound", "span"):
            left_out = ms.leave_one_out_margins(whole, X, y, rule)
            overall = np.mean(ms.multiclass_margin(whole, left_out, y) <= 0)
            found[rule, "linear"] = overall, _binary(whole, left_out, y)
        for key, pair in found.items():
            losses.setdefault(key, []).append(pair)

    errors = {}
    for (rule, name), pairs in losses.items():
        overall, local = np.argmin(pairs, axis=0)
        proba = {"global": tested[overall][name], "local": tested[local][name]}
        if name == "linear":
            share = _best_share(held_out[overall], held_out[local])
            proba["mixture"] = share * proba["global"] + (1 - share) * proba["local"]
        labels = {scope: p.argmax(axis=1) for scope, p in proba.items()}
        errors |= {
            (rule, name, scope): np.mean(own != task.y_test) for scope, own in labels.items()
        }
        errors[rule, name, "oracle"] = ms.oracle_error(
            task.y_test, labels["global"], labels["local"]
        )
    return errors


def _binary(svc: SVC, margins: np.ndarray, y: np.ndarray) -> float:
    """The machines' mean error, each on the classes that it trains on."""
    signs = svc.code_[y]
    return np.mean(((signs * margins <= 0) & (signs != 0)).sum(axis=0) / (signs != 0).sum(axis=0))


def _best_share(first: np.ndarray, second: np.ndarray) -> float:
    return max(
        np.linspace(0, 1, 21), key=lambda s: np.log(s * first + (1 - s) * second + 1e-300).sum()
    )


def tightness(task: Task, costs: np.ndarray, size: int, seed: int) -> dict[str, list[float]]:
    """True leave-one-out error, its bound and its span estimate, for one against all."""
    X, _, y, _ = sample(task.X, task.y, size, seed)
    fitted = [machine(task, "ova", 2, seed, cost).fit(X, y) for cost in costs]
    methods = ("exact", "bound", "span")
    return {
        method: [ms.leave_one_out_error(svc, X, y, method) for svc in fitted] for method in methods
    }
