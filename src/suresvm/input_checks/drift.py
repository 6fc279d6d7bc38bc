"""Whether a file as a whole is unlike the rows that a model was trained on."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from suresvm.input_checks.cells import raw_cells
from suresvm.input_checks.profile import (
    Anomalies,
    InputCheck,
    TableProfile,
    anomalies_in,
    count_up_to,
)
from suresvm.rejection.rule import RejectRule
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask
from suresvm.runtime.wording import listed
from suresvm.tables.encoding import TableEncoding

# A finding must be both large and beyond chance, since any large file differs a little.
_FALSE_ALARMS = 1e-4
FEWEST_ROWS = 5
_LEAST_RISE = 0.1
_LEAST_SHIFT = 0.3
_COLUMNS_SHOWN = 5
_FINDINGS = {  # by the kinds of `Anomalies`
    "missing": "Values are missing",
    "unseen": "Categories are new",
    "no_known_word": "Texts have no known word",
    "out_of_range": "Numbers are far out of range, perhaps in other units,",
}
_MISSING, _OUT_OF_RANGE = map(Anomalies._fields.index, ("missing", "out_of_range"))


class DriftMonitor:
    """Is given a file's rows and their reasons, a batch at a time, and then reports."""

    def __init__(self, check: InputCheck | None, rule: RejectRule | None) -> None:
        self._rule, self._columns = rule, None
        if check is not None and isinstance(profile := check.profile, TableProfile):
            assert isinstance(check.steps[0], TableEncoding)
            self._columns = _ColumnCounts(profile, check.steps[0])
        self._n_rows = self._n_rejected = 0

    def add(self, raw: Any, reasons: Array) -> None:
        self._n_rows += len(reasons)
        self._n_rejected += int(np.count_nonzero(reasons != ""))
        if self._columns is not None:
            self._columns.add(raw)

    def findings(self) -> list[str]:
        if self._n_rows < FEWEST_ROWS:
            return []
        found = [] if self._columns is None else list(self._columns.findings(self._n_rows))
        if self._rule is not None:
            found += _of_rejections(self._rule, self._n_rejected / self._n_rows, self._n_rows)
        return found

    def report(self) -> None:
        if findings := self.findings():
            lines = "".join(f"\n  {finding}" for finding in findings)
            progress.warn(
                "These rows have drifted from those that the model knows. Only labels can show "
                f"whether its error rate has changed too.{lines}"
            )


class _ColumnCounts:
    def __init__(self, profile: TableProfile, encoding: TableEncoding) -> None:
        self._profile, self._encoding = profile, encoding
        self._anomalies = np.zeros(profile.shares.of_anomalies.shape)
        self._up_to_knots = np.zeros(profile.shares.knots.shape)

    def add(self, raw: Any) -> None:
        profile = self._profile
        for block in raw_cells(self._encoding, raw).blocks():
            self._anomalies += np.sum(anomalies_in(block, profile.lowest, profile.highest), axis=1)
            self._up_to_knots += count_up_to(profile.shares.knots, block.numbers)

    def findings(self, n_rows: int) -> Iterator[str]:
        names, before = self._encoding.names_numbers_first, self._profile.shares
        shares = self._anomalies / n_rows
        has_risen = shares - before.of_anomalies >= _LEAST_RISE * (1 - before.of_anomalies)
        surprise = _surprise(shares, n_rows, before.of_anomalies, before.n_rows)
        has_risen &= surprise > _bar(shares.size)
        for kind, own, now, then in zip(
            Anomalies._fields, has_risen, shares, before.of_anomalies, strict=True
        ):
            if own.any():
                rise = f"in {_span(now[own])} of the rows, against {_span(then[own])}"
                yield f"{_FINDINGS[kind]} in {listed(names[own], _COLUMNS_SHOWN)}: {rise}."

        grew, shrank = self._shifts(n_rows)
        is_untold = ~has_risen[_OUT_OF_RANGE, : len(grew)]
        ways = {
            "far larger": grew & ~shrank,
            "far smaller": shrank & ~grew,
            "spread quite differently": grew & shrank,
        }
        for way, has_moved in ways.items():
            if columns := listed(names[: len(grew)][has_moved & is_untold], _COLUMNS_SHOWN):
                yield f"Numbers are {way}, perhaps in other units, in {columns}."

    def _shifts(self, n_rows: int) -> tuple[Mask, Mask]:
        """Which columns' numbers have grown, and which have shrunk."""
        before = self._profile.shares
        n_numbers = before.knots.shape[1]
        counts = n_rows - self._anomalies[_MISSING, :n_numbers]
        counts_before = before.n_rows * (1 - before.of_anomalies[_MISSING, :n_numbers])
        shares = self._up_to_knots / counts.clip(min=1)
        surprise = _surprise(shares, counts, before.up_to_knots, counts_before)
        shifts = np.where(surprise > _bar(shares.size), shares - before.up_to_knots, 0)
        return shifts.min(axis=0) <= -_LEAST_SHIFT, shifts.max(axis=0) >= _LEAST_SHIFT


def _span(shares: Floats) -> str:
    return " to ".join(dict.fromkeys([f"{shares.min():.0%}", f"{shares.max():.0%}"]))


def _of_rejections(rule: RejectRule, rate: float, n_rows: int) -> list[str]:
    promise = rule.certificate or rule.estimate
    if promise is None:
        return []
    expected = 1 - promise.accepted_share
    is_far_above = rate > min(2 * expected + _LEAST_RISE, (1 + expected) / 2)
    if is_far_above and _surprise(rate, n_rows, expected, promise.n_samples) > _bar(1):
        return [f"{rate:.0%} of the rows are rejected, against an estimate of {expected:.0%}."]
    return []


def _surprise(share: Any, n_rows: Any, share_before: Any, n_before: Any) -> Floats:
    """The log of the likelihood ratio of two shares against one for both."""
    common = (share * n_rows + share_before * n_before) / np.maximum(n_rows + n_before, 1)
    return n_rows * _divergence(share, common) + n_before * _divergence(share_before, common)


def _divergence(share: Any, other: Any) -> Floats:
    share, other = np.clip(share, 1e-12, 1 - 1e-12), np.clip(other, 1e-12, 1 - 1e-12)
    return share * np.log(share / other) + (1 - share) * np.log((1 - share) / (1 - other))


def _bar(n_tests: int) -> float:
    return math.log(max(n_tests, 1) / _FALSE_ALARMS)
