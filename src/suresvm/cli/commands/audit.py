"""suresvm audit"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli.groups import Preparing, Reading
from suresvm.cli.terminal import print_notes
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime import progress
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
    context: Context,
    data: o.Data,
    output: o.Output = None,
    *,
    preparing: PreparingAllRows,
    max_time: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Stop the search for the model that judges the rows after about this long.",
            show_default="no limit",
        ),
    ] = None,
    n_jobs: o.NJobs = None,
    device: o.Device = "cpu",
    random_state: o.RandomState = 0,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """List the rows whose label is likely wrong.

    It writes CSV, with the worst row first. Each is judged by what the model that train would
    choose would say of it, had it not seen it. Identical rows with different labels are listed too.
    """
    from suresvm import review
    from suresvm.cli.training import files_read, read_for_training
    from suresvm.estimators.assembly import prepare
    from suresvm.estimators.pipelines import all_steps
    from suresvm.io.output import check_text_output, text_output, write_suspects
    from suresvm.io.roles import identifiers_of
    from suresvm.runtime.access import access_like

    output = None if output == Path("-") else output
    check_text_output(output, inputs=files_read([data], preparing))
    with on_scheduler(scheduler):
        examples, auto = read_for_training(context, [data], preparing, reading)
        prepared = prepare(auto, examples.table, examples.labels, examples.weights, examples.groups)
        transformer, classifier = prepared.pipeline
        rows, labels, weights, groups = prepared.arguments_of_fit()
        suspects = review.audit(rows, labels, classifier, sample_weight=weights, groups=groups)
    first_step = all_steps(transformer)[0]._to_steps()[0]
    identifiers = identifiers_of(examples.table, first_step, auto.text)
    with text_output(output, access_like(files_read([data], preparing), output or data)) as file:
        write_suspects(file, suspects, *examples.places, identifiers)
    _summarise(suspects, len(examples))


def _summarise(suspects: "Suspects", n_rows: int) -> None:
    import numpy as np

    from suresvm.reviewing.suspects import ALONE, CONFLICTING, UNLIKELY

    reasons, counts = np.unique(suspects.reason, return_counts=True)
    by_reason = ", ".join(f"{reason}: {n:,}" for reason, n in zip(reasons, counts, strict=True))
    total = f"Listed {len(suspects.row):,} of {counted(n_rows, 'row')}"
    progress.notice(f"{total} ({by_reason})." if by_reason else f"{total}: no label stands out.")
    if counts[reasons == CONFLICTING].sum() > _MANY_CONFLICTS * n_rows:
        progress.notice(
            "With so many conflicts, the columns may just not tell the classes apart. "
            "A conflict is then no sign of a wrong label."
        )
    meanings = {
        UNLIKELY: "The other rows make another label far likelier.",
        CONFLICTING: "An identical row has another label.",
        ALONE: "No other row has this label. It may be misspelt.",
    }
    if len(reasons):
        advice = "Check them from the top. A listed label is doubtful, and may still be right."
        print_notes(advice, terms=[(reason, meanings[reason]) for reason in reasons])
