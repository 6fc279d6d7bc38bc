"""Rows to column roles: which columns hold the labels, name the rows, or must stay text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from suresvm.monitoring.spot_checks import CHANCE
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array
from suresvm.runtime.wording import listed
from suresvm.tables.columns import BY_NAME
from suresvm.tables.encoding import Step, TableEncoding
from suresvm.tables.frames import (
    ColumnIndex,
    column_names,
    find_column,
    find_columns,
    has_names,
)


@dataclass(frozen=True)
class Roles:
    """Which columns are something other than plain features."""

    target: str | None = None
    identifiers: Sequence[str] = ()
    drop: Sequence[str] = ()
    types: Sequence[tuple[str, str]] = ()
    """Columns, each with the name of its type."""
    group: str | None = None
    weight: str | None = None
    zero_based: bool = False
    """For sparse text, whose columns have numbers instead of names."""

    def names(self, column: str) -> bool:
        others = (*self.identifiers, *self.drop, *dict(self.types))
        return column in (self.target, self.group, self.weight, *others)


@dataclass(frozen=True)
class Places:
    """The positions of the columns that have a role in one table."""

    target: int | None = None
    group: int | None = None
    weight: int | None = None
    identifiers: dict[str, int] = field(default_factory=dict)
    spelt: Sequence[int] = ()
    """Categories, dates and text."""
    numbers: frozenset[int] | None = None
    """The columns that a model takes as numbers. None if the cells are to tell."""

    @property
    def verbatim(self) -> set[int]:
        """Those whose spelling must be kept, since 07 is not 7 there."""
        positions = (self.target, self.group, *self.identifiers.values(), *self.spelt)
        return {position for position in positions if position is not None}


def for_training(roles: Roles, columns: ColumnIndex) -> tuple[Roles, Places]:
    """The roles under the table's own spelling of the names, and where they are."""
    names = column_names(columns)

    def place(name: str | None) -> int:
        return column_position(columns, name)

    def spelt(name: str | None) -> str:
        return names[place(name)]

    roles = Roles(
        target=spelt(roles.target),
        identifiers=list(map(spelt, roles.identifiers)),
        drop=list(map(spelt, roles.drop)),
        types=[(spelt(name), type_name) for name, type_name in roles.types],
        group=roles.group and spelt(roles.group),
        weight=roles.weight and spelt(roles.weight),
    )
    unlike_categories = [name for name, type_name in roles.types if type_name != "categorical"]
    unlike_labels = (*roles.identifiers, *roles.drop, *unlike_categories)
    if roles.target in (*unlike_labels, roles.group, roles.weight):
        raise ValueError(f"Column {roles.target!r} holds the labels. Name another with --target.")
    return roles, Places(
        target=place(roles.target),
        group=place(roles.group) if roles.group else None,
        weight=place(roles.weight) if roles.weight else None,
        identifiers={name: place(name) for name in roles.identifiers},
        spelt=[place(name) for name, own in roles.types if not BY_NAME[own].holds_numbers],
    )


def for_prediction(
    first_step: Step, columns: ColumnIndex | None, identifiers: Sequence[str] = ()
) -> Places:
    """The roles that a model knows from its training, and further `identifiers`."""
    if columns is None:
        return Places()
    carried: dict[str, int] = {}
    spelt: dict[str, int] = {}
    numbers = None
    if isinstance(first_step, TableEncoding):
        carried = _present(first_step.identifiers, columns, first_step)
        features = _present([column.name for column in first_step.columns], columns, first_step)
        words = [column.name for column in first_step.spelt]
        spelt = {name: features.pop(name) for name in words if name in features}
        numbers = frozenset(features.values()) if features or spelt else None
    for name in identifiers:
        position = column_position(columns, name)
        if position not in carried.values():
            carried[column_names(columns)[position]] = position
    return Places(identifiers=carried, spelt=list(spelt.values()), numbers=numbers)


def identifiers_of(table: Any, first_step: Step, further: Sequence[str] = ()) -> dict[str, Array]:
    """The columns that name the rows, by the user's word or the preparation's, and `further`."""
    places = for_prediction(first_step, getattr(table, "columns", None), further).identifiers
    return {name: np.asarray(table.iloc[:, at]) for name, at in places.items()}


def for_testing(first_step: Step, columns: ColumnIndex, target: str | None) -> Places:
    places = for_prediction(first_step, columns)
    if target is None and isinstance(first_step, TableEncoding):
        return replace(places, target=_usual_target(first_step, columns))
    return replace(places, target=column_position(columns, target))


def report_absent_identifiers(first_step: Step, places: Places) -> None:
    known = first_step.identifiers if isinstance(first_step, TableEncoding) else ()
    if absent := [name for name in known if name not in places.identifiers]:
        progress.notice(f"The data lack {listed(absent)}, which named the rows in training.")


def _usual_target(encoding: TableEncoding, columns: ColumnIndex) -> int:
    """Where the labels were in training; if that is not known, the last column."""
    known = encoding.target
    if known is None:
        if columns[-1] in [column.name for column in encoding.columns]:
            raise ValueError("The last column is a feature. Name the labels' column with --target.")
        return len(columns) - 1
    if CHANCE in columns and f"input_{known}" in columns:  # `predict` has a column of that name
        known = f"input_{known}"
    if has_names(columns) and (encoding.named or known in columns):
        return column_position(columns, known, " Name the labels' column with --target.")
    if len(columns) != len(encoding.layout):
        raise ValueError(f"There are {len(columns)} columns; expected {len(encoding.layout)}.")
    return encoding.layout.index(known)


def _present(names: Sequence[str], columns: ColumnIndex, encoding: TableEncoding) -> dict[str, int]:
    if encoding.goes_by_name(columns):
        found = zip(names, find_columns(columns, names), strict=True)
        return {name: at for name, at in found if at is not None}
    if not encoding.layout and len(columns) != len(encoding.columns):  # perhaps with labels
        return {}
    position = {name: k for k, name in enumerate(encoding.unnamed_layout(len(columns)))}
    return {name: position[name] for name in names if name in position}


def column_position(columns: ColumnIndex, name: str | None, advice: str = "") -> int:
    """A column by name or by number from 1; the last if `name` is None."""
    if name is None:
        return len(columns) - 1
    if has_names(columns) and (position := find_column(columns, name)) is not None:
        return position
    number = name if has_names(columns) else name.removeprefix("x")
    if number.isdecimal() and 1 <= int(number) <= len(columns):
        return int(number) - 1
    if has_names(columns):
        raise ValueError(f"There is no column {name!r}. The columns are {listed(columns)}.{advice}")
    raise ValueError(f"There is no column {name!r}: no header was found (see --header).")
