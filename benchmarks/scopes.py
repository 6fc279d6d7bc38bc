"""What a gamma for each binary SVM, and the mixture, gain or lose on the test rows."""

from argparse import Namespace

from sklearn.metrics import log_loss

from benchmarks.data import Task, load_task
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
    results = {setting: [_test(task, *setting) for task in tasks.values()] for setting in SETTINGS}
    for figure in ("error", "log-loss", "reject rate at 1% error"):
        header(f"Test {figure}; C fixed", "decoder", "scope", *tasks)
        for setting, by_task in results.items():
            row(*setting, *(figures[figure] for figures in by_task))


def _test(task: Task, decoder: str, scope: str) -> dict[str, str]:
    tuned = TunedSVC(SVC(decoder=decoder), task.arguments["C"], scope=scope).fit(task.X, task.y)
    truth, proba = task.y_test, tuned.predict_proba(task.X_test)
    return {
        "error": f"{(proba.argmax(axis=1) != truth).mean():.2%}",
        "log-loss": f"{log_loss(truth, proba):.4f}",
        "reject rate at 1% error": f"{reject_rate_at_error(truth, proba):.1%}",
    }
