"""What a model claims from held-out rows, beside what it delivers on test rows."""

import warnings
from argparse import Namespace
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks.awkward import CONTROLS, GUARANTEE, SCENARIOS, simulate
from benchmarks.data import CLEAN, TABLES, Task, load_raw_table, load_task, raw_tables
from benchmarks.markdown import geometric_mean, header, row
from suresvm import SVC, AutoClassifier, AutoSVC, RejectClassifier, TunedSVC
from suresvm.estimators.auto_svc import AutoEnsemble

_RUNS = 200
_RESPLITS = 5
_TIMED = {"rooms": 0.07, "delays": 0.05, "storms": 0.02}  # with their max_error
_SIZES, _DRAWS, _FEWEST_TEST_ROWS = (150, 400, 1000), 10, 500


@dataclass(frozen=True)
class Account:
    svc: SVC | AutoSVC
    """With any search settled."""
    claimed_loss: float
    delivered_loss: float
    claimed_error: float
    delivered_error: float

    @classmethod
    def of(cls, estimator: SVC | TunedSVC | AutoSVC, task: Task) -> "Account":
        estimator.fit(task.X, task.y)
        claimed, delivered = estimator.held_out_proba_, estimator.predict_proba(task.X_test)
        return cls(
            getattr(estimator, "best_estimator_", estimator),
            log_loss(task.y, claimed),
            log_loss(task.y_test, delivered, labels=estimator.classes_),
            np.mean(claimed.argmax(axis=1) != task.y),
            np.mean(delivered.argmax(axis=1) != task.y_test),
        )

    @property
    def ratio(self) -> float:
        return self.delivered_loss / self.claimed_loss


def plain_training() -> AutoSVC:
    """What `suresvm train` fits when it is given no options."""
    return AutoEnsemble(prescaled=True, random_state=0)


def one_tuned_svm() -> TunedSVC:
    return TunedSVC(SVC(random_state=0))


def resplit(task: Task, seed: int, size: int | None = None) -> Task:
    """The same rows, divided anew."""
    X, y = np.vstack([task.X, task.X_test]), np.append(task.y, task.y_test)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=size or len(task.y), stratify=y, random_state=seed
    )
    return Task(X, y, X_test, y_test, task.arguments)


def run(options: Namespace) -> None:
    warnings.simplefilter("ignore", UserWarning)  # the tables say what they would
    if not options.sets:
        _in_time(options.data / "timed")
        tasks = {name: load_raw_table(options.data, name) for name in raw_tables(options.data)}
        _accounts("Raw tables, as `suresvm train` fits them", tasks, lambda task: plain_training())
        _resplits(tasks)
        _max_error_met(tasks)
        _accounts("Raw tables, by one tuned SVM", tasks, lambda task: one_tuned_svm())
    tasks = {name: load_task(options.data, name) for name in options.sets or ("segment", *CLEAN)}
    _accounts("The benchmark's settings", tasks, lambda task: SVC(**task.arguments))
    tables = {name: task for name, task in tasks.items() if name in TABLES}
    _accounts(
        "The benchmark's tables, as `suresvm train` fits them",
        tables,
        lambda task: plain_training(),
    )
    if not options.sets:
        _simulations(f"A {GUARANTEE:.0%} guarantee, in {_RUNS} runs", SCENARIOS)
        _simulations("Faults made on purpose", CONTROLS)


def _in_time(folder: Path) -> None:
    header(
        "Tables in time order, by `suresvm train --max-error`",
        *("data", "trained on", "target", "validation", "error claimed", "delivered"),
        *("accepted", "error among accepted", "wrong beyond the target, of all rows"),
    )
    for (name, target), share, time in product(_TIMED.items(), (0.4, 0.6), (None, False)):
        table = pd.read_csv(folder / f"{name}.csv.gz")
        past, later = table[: int(share * len(table))], table[int(share * len(table)) :]
        model = AutoClassifier(target="class", max_error=target, time=time).fit(past)
        prediction, _, accepted, _ = model.decide(later)
        wrong = prediction != later["class"].to_numpy()
        rates = (model.metrics_["error_rate"], wrong.mean(), accepted.mean())
        row(
            *(name, f"{share:.0%}", f"{target:.0%}", "default" if time is None else "--no-time"),
            *(f"{rate:.1%}" for rate in rates),
            f"{wrong[accepted].mean():.1%}" if accepted.any() else "",
            f"{max(np.mean(accepted * (wrong - target)), 0):.1%}",
        )


def _max_error_met(tasks: dict[str, Task]) -> None:
    """On random parts of the larger tables. The target is half the error of a first such part."""
    header(
        "How often max_error is met", "training rows", "fits", "met", "accepted", "checks reject"
    )
    tasks = [task for task in tasks.values() if len(task.y_test) >= _FEWEST_TEST_ROWS]
    for size in _SIZES:
        outcomes = []
        for task in tasks:
            first, *others = (resplit(task, seed, size) for seed in range(_DRAWS + 1))
            target = Account.of(plain_training(), first).delivered_error / 2
            for own in others:
                gate = RejectClassifier(plain_training(), max_error=target).fit(own.X, own.y)
                prediction, _, accepted, reason = gate.decide(own.X_test)
                is_met = np.sum(accepted * (prediction != own.y_test)) <= target * accepted.sum()
                is_checked = ~accepted & (reason != "low confidence")
                outcomes.append((is_met, accepted.mean(), is_checked.mean()))
        met, accepted, checked = np.mean(outcomes, axis=0)
        row(size, len(outcomes), f"{met:.0%}", f"{accepted:.0%}", f"{checked:.2%}")


def _accounts(title: str, tasks: dict[str, Task], make) -> None:
    columns = ["data", "test rows", "C", "by", "log-loss claimed", "delivered", "ratio"]
    columns += ["error claimed", "delivered", "target", "error among accepted", "accepted"]
    header(title, *columns)
    ratios = []
    for name, task in tasks.items():
        account = Account.of(make(task), task)
        ratios.append(account.ratio)
        target = account.claimed_error / 2  # within reach, and not without rejecting
        rates = (account.claimed_error, account.delivered_error, target)
        rates += _error_and_share_accepted(account.svc, task, target)
        row(
            *(name, len(task.y_test), *_c_and_cv(account.svc)),
            *(account.claimed_loss, account.delivered_loss, f"{account.ratio:.2f}"),
            *("" if np.isnan(rate) else f"{rate:.2%}" for rate in rates),
        )
    row("geometric mean", *[""] * 5, f"{geometric_mean(ratios):.2f}", *[""] * 5)


def _c_and_cv(svc: SVC | AutoSVC) -> tuple[str, str]:
    """Of an `AutoSVC`, the plain member's."""
    if isinstance(svc, AutoSVC):
        return f"{svc.members_[0]['C']:g}", svc.members_[0]["cv"]
    return f"{svc.C:g}", svc.cv_


def _resplits(tasks: dict[str, Task]) -> None:
    header(f"The same, in {_RESPLITS} other splits", "data", "delivered over claimed")
    means = []
    for name, task in tasks.items():
        splits = (resplit(task, seed) for seed in range(_RESPLITS))
        means.append(geometric_mean(Account.of(plain_training(), own).ratio for own in splits))
        row(name, f"{means[-1]:.2f}")
    row("geometric mean", f"{geometric_mean(means):.2f}")


def _error_and_share_accepted(svc: SVC | AutoSVC, task: Task, target: float) -> tuple[float, float]:
    gate = RejectClassifier(svc, max_error=target).fit(task.X, task.y)
    prediction, _, accepted, _ = gate.decide(task.X_test)
    wrong = (prediction != task.y_test)[accepted]
    return wrong.mean() if len(wrong) else np.nan, accepted.mean()


def _simulations(title: str, scenarios: dict) -> None:
    header(title, "rows", "max_error", "certified", "broken", "allowed", "accepted, if certified")
    for name, scenario in scenarios.items():
        outcome = simulate(scenario, _RUNS)
        counts = (outcome.certified, outcome.broken, outcome.allowed)
        row(name, f"{scenario.max_error:.0%}", *counts, f"{outcome.accepted_share:.0%}")
