"""What a width for each machine, and the mixture, gain or lose on the test rows."""

from argparse import Namespace

from sklearn.metrics import log_loss

from benchmarks.data import load_task
from benchmarks.markdown import header, row
from suresvm import SVC, TunedSVC
from suresvm.metrics import reject_rate_at_error

SETTINGS = [("coupling", scope) for scope in ("global", "local", "per-machine", "mixture")]
SETTINGS += [
    (name, scope) for name in ("softmax", "corrected") for scope in ("global", "per-machine")
]


def run(options: Namespace) -> None:
    tasks = {
        n: load_task(options.data, n) for n in options.sets or ("optdigits", "satimage", "segment")
    }
    header("Error / log-loss / reject rate at 1% error; C fixed", "decoder", "scope", *tasks)
    for decoder, scope in SETTINGS:
        cells = []
        for task in tasks.values():
            tuned = TunedSVC(SVC(decoder=decoder), task.arguments["C"], scope=scope).fit(
                task.X, task.y
            )
            truth, proba = task.y_test, tuned.predict_proba(task.X_test)
            error, rejected = (
                (proba.argmax(axis=1) != truth).mean(),
                reject_rate_at_error(truth, proba),
            )
            cells.append(f"{error:.2%} / {log_loss(truth, proba):.4f} / {rejected:.1%}")
        row(decoder, scope, *cells)
