"""What `TunedSVC()` costs on large data, counted in fits at the benchmark's fixed settings."""

from argparse import Namespace
from functools import partial

from benchmarks import contenders
from benchmarks.data import Task, load_task
from benchmarks.markdown import header, row, times
from benchmarks.measure import in_turns
from suresvm import TunedSVC


def run(options: Namespace) -> None:
    columns = ("one fit, s", "TunedSVC(), s", "in fits", "one fit's log-loss", "TunedSVC()'s")
    header("The search", "data", *columns, "its error")
    for name in options.sets or ("letter", "mnist-10k"):
        makers = {"fixed": contenders.ours, "tuned": _tuned}
        fixed, tuned = in_turns(makers, partial(load_task, options.data, name)).values()
        speeds = (fixed.fit, tuned.fit, times(tuned.fit / fixed.fit))
        row(name, *speeds, fixed.log_loss, tuned.log_loss, f"{tuned.error:.2%}")


def _tuned(task: Task):
    return TunedSVC(), task.X.dtype
