"""suresvm audit"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.runtime import progress
from suresvm.runtime.cluster import on_scheduler
from suresvm.runtime.wording import counted

if TYPE_CHECKING:
    from suresvm.reviewing.suspects import Suspects

# With more of the rows than this in conflict, the columns are too coarse to tell them apart.
_MANY_CONFLICTS = 0.1


@dataclass(frozen=True)
class PreparingAllRows(Preparing):
    """Without `--test`: a class variable is no field, and so no option."""

    test: ClassVar[None] = None  # type: ignore[misc]


def audit(
    data: o.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    *,
    preparing: PreparingAllRows,
    max_time: Annotated[
        float | None, Option(metavar="SECONDS", help="Ends the choice of the model that judges.")
    ] = None,
    n_jobs: o.NJobs = None,
    device: o.Device = "cpu",
    random_state: o.RandomState = 0,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """List the rows whose label is likely wrong, worst first, as CSV.

    Each row is judged by its held-out probabilities under the model that train would choose.
    Identical rows with different labels are listed too.
    """
    from suresvm import review
    from suresvm.cli.rows import identifiers_of, names_of
    from suresvm.cli.training import automatic, files_read, prepare
    from suresvm.data.predictions import text_output
    from suresvm.data.suspects import write_suspects
    from suresvm.estimators.persistence.saving import steps_of
    from suresvm.model.devices import check_device
    from suresvm.runtime.files import check_writable

    output = None if output == Path("-") else output
    check_writable(output, inputs=files_read(data, preparing))
    check_device(device)
    fitting = Fitting(n_jobs=n_jobs, device=device, random_state=random_state)
    with on_scheduler(scheduler):
        preparer, examples, _ = prepare(data, preparing, reading, fitting, is_auto=True)
        suspects = review.audit(
            preparer.transform(examples.table),
            examples.labels,
            automatic(fitting, max_time),
            sample_weight=examples.weights,
            groups=examples.groups,
        )
    identifiers = identifiers_of(examples.table, steps_of(preparer)[0], examples.roles.text)
    with text_output(output) as file:
        write_suspects(file, suspects, *names_of(examples), identifiers)
    _summarise(suspects, len(examples))


def _summarise(suspects: "Suspects", n_rows: int) -> None:
    import numpy as np

    from suresvm.reviewing.suspects import CONFLICTING

    reasons, counts = np.unique(suspects.reason, return_counts=True)
    by_reason = ", ".join(f"{reason}: {n:,}" for reason, n in zip(reasons, counts, strict=True))
    total = f"Listed {len(suspects.row):,} of {counted(n_rows, 'row')}"
    progress.notice(f"{total} ({by_reason})." if by_reason else f"{total}: no label stands out.")
    if counts[reasons == CONFLICTING].sum() > _MANY_CONFLICTS * n_rows:
        progress.notice(
            "With so many conflicts, the columns may just not tell the classes apart. "
            "A conflict is then no sign of a slip."
        )
