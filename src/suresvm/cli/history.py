"""A model's checks and its target, for the terminal and as JSON."""

from typing import Any

from suresvm.cli.terminal import Facts, interval_text, print_facts, print_table
from suresvm.evaluation.history import BROKEN, HOLDS, INCONCLUSIVE, Check, History
from suresvm.runtime.wording import counted, shortened

_KEYS = (
    *("name", "date", "revision", "n_samples", "n_accepted", "accepted_share", "n_checked"),
    *("accepted_error_rate", "accepted_error_interval", "max_error", "max_reject", "status"),
    "is_retrained",
)
_STATUSES = {
    HOLDS: "it holds",
    INCONCLUSIVE: "exceeded, but by no more than chance allows",
    BROKEN: "it is broken",
    None: "no accepted row to judge it by",
}
_MOST_SHOWN, _LONGEST_NAME = 12, 24


def check_summary(check: Check) -> dict[str, Any]:
    return {key: getattr(check, key) for key in _KEYS}


def describe_target(target: dict[str, Any]) -> Facts:
    """From the JSON of a check, or of `evaluate`'s target."""
    error, reject = target["max_error"], target["max_reject"]
    if error is None and reject is None:
        return []
    limit, kind = (error, "error among accepted") if reject is None else (reject, "rejected")
    return [("target", f"at most {100 * limit:g}% {kind}: {_STATUSES[target['status']]}")]


def describe_check(check: Check) -> Facts:
    facts = [("rows", f"{check.n_samples:,}, of which {check.accepted_share:.1%} were accepted")]
    if check.accepted_error_rate is not None:
        facts.append(("spot checks", f"{check.n_checked:,.0f} accepted rows"))
        facts.append(("error among accepted", _error(check)))
    return facts + describe_target(check_summary(check))


def describe_total(history: History) -> Facts:
    if (total := history.total) is None or total.accepted_error_rate is None:
        return []
    status = "" if total.status is None else f"; {_STATUSES[total.status]}"
    text = f"{_error(total)} among {counted(total.n_accepted, 'accepted row')}{status}"
    return [("error so far", text)]


def _error(check: Check) -> str:
    return f"{check.accepted_error_rate:.2%}{interval_text(check.accepted_error_interval)}"


def print_history(history: History) -> None:
    if not history.checks:
        return
    print()
    header = ["batch", "checked on", "rows", "accepted", "spot checks", "error", "95% interval"]
    print_table([*header, "target"], map(_cells, history.checks[-_MOST_SHOWN:]), left=2)
    if len(history.checks) > _MOST_SHOWN:
        print(f"(the last {_MOST_SHOWN} of {len(history.checks)} checks; --json has all)")
    print_facts(describe_total(history))


def _cells(check: Check) -> list[str]:
    name = shortened(check.name, _LONGEST_NAME) + ", then retrained" * check.is_retrained
    cells = [name, check.date, f"{check.n_samples:,}", f"{check.accepted_share:.1%}"]
    error = ["-", "-"]
    if check.accepted_error_rate is not None:
        low, high = check.accepted_error_interval
        error = [f"{check.accepted_error_rate:.2%}", f"{low:.1%} to {high:.1%}"]
    return [*cells, f"{check.n_checked:,.0f}", *error, check.status or "-"]
