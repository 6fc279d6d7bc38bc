"""suresvm update"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli.groups import Reading
from suresvm.cli.terminal import Facts, TerminalReporter, print_facts, print_notes
from suresvm.runtime import progress

if TYPE_CHECKING:
    from suresvm.model.predictor import Model
    from suresvm.service import Update


def update(
    context: Context,
    model_path: o.Model,
    data: o.Data,
    output: o.ModelOutput,
    spot_check: Annotated[
        float | None,
        Option(
            metavar="RATE",
            parser=o.share,
            help="The rate that predict was given; 1 if every row was reviewed.",
            show_default="as DATA's column review_chance says",
        ),
    ] = None,
    training: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Also train again, on this file and DATA. Give the training file, and repeat "
            "the option for each earlier batch.",
            show_default="only move the threshold",
        ),
    ] = None,
    as_json: o.Json = False,
    target: o.ModelTarget = None,
    labels: o.Labels = None,
    text_model: o.MovedTextModel = None,
    *,
    reading: Reading,
) -> None:
    """Take back reviewed rows, so that the error rate keeps to its target.

    DATA is a batch that predict --spot-check answered, with labels in the rows marked for review.
    It estimates the error among all accepted rows, says whether the target holds, and moves the
    threshold: stricter after errors, and more lenient when there is room. -o may name MODEL itself.
    """
    from suresvm import service
    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.history import check_summary
    from suresvm.estimators.persistence import restored, write_estimator
    from suresvm.io.examples import read_batch
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.modelfile import read_model
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable

    sources = [file for path in (data, *(training or ())) for file in files_behind(path)]
    check_writable(output, inputs=[*sources, labels])
    contents = read_model(model_path, text_model)
    before, expected = contents.model, Expected.of(contents.model)
    batch = read_batch(data, expected, target, reading.options(labels))
    ignored.report(context, ignored.of_reading(reading, labels, data) | ignored.of_target(batch))
    old = [read_batch(path, expected, None, reading.options()) for path in training or ()]
    estimator = restored(contents, model_path)
    if text_model is not None and hasattr(estimator, "text_model"):
        estimator.text_model = text_model
    with progress.reporting_to(TerminalReporter(shows_details=False)):
        result = service.update(
            estimator,
            batch.table,
            batch.labels,
            spot_check=spot_check,
            training=[(own.table, own.labels) for own in old],
            name=data.name,
        )
    access = access_like([model_path, *(sources if training else ())], output)
    after = write_estimator(result.model, output, before.training_file, access)
    if not as_json:
        _print_result(result, before, after, output)
        return
    summary: dict[str, Any] = {
        "check": check_summary(result.check),
        "total": after.history.total and check_summary(after.history.total),
        "is_repeat": result.is_repeat,
        "comparison": result.comparison and asdict(result.comparison),
        "thresholds": after.reject and after.reject.thresholds.tolist(),
        "revision": after.history.revision,
    }
    print(json.dumps(summary, indent=2))


def _print_result(result: "Update", before: "Model", after: "Model", output: Path) -> None:
    from suresvm.cli.history import describe_check, describe_total

    facts = describe_check(result.check)
    if len(after.history.checks) > 1:
        facts += describe_total(after.history)
    if (compared := result.comparison) is not None:
        outcome = "the new model takes over" if compared.is_better else "the old model stays"
        figures = (
            f"Brier score {compared.new_brier_score:.4f} against the old model's "
            f"{compared.old_brier_score:.4f}, and error rate {compared.new_error_rate:.2%} against "
            f"{compared.old_error_rate:.2%}, on {compared.n_samples:,} rows that neither saw"
        )
        facts += [("trained again", outcome), ("compared", figures)]
    facts += _describe_change(before, after, "")
    if before.for_known_entities and after.for_known_entities:
        facts += _describe_change(
            before.for_known_entities, after.for_known_entities, "known entities' "
        )
    print_facts([*facts, ("saved to", f"{output}, as revision {after.history.revision}")])
    if result.is_repeat:
        print_notes("The model had counted this batch already, so it counts only once.")
    if after.reject is None or not after.reject.has_target:
        print_notes("The model has no target to keep. `suresvm threshold --max-error` sets one.")


def _describe_change(before: "Model", after: "Model", prefix: str) -> Facts:
    old, new = before.reject, after.reject
    if old is None or new is None:
        return []
    then, now = (f"{rule.thresholds.min():.6g}" for rule in (old, new))
    way = "stricter" if new.least_log_odds.min() > old.least_log_odds.min() else "more lenient"
    text = f"{now}, as before" if now == then else f"{now}, {way} than {then}"
    if after.history.revision_of_fit > before.history.revision_of_fit:
        text = now
    if new.estimate is not None and new.certificate is None:
        text += f"; it accepts about {new.estimate.accepted_share:.0%} of such rows"
    facts = [(f"{prefix}threshold", text)]
    if old.certificate is not None and old.certificate.certified:
        withdrawn = "withdrawn: it was of the old threshold and the rows of that time"
        facts.append((f"{prefix}guarantee", "stands" if new.certificate else withdrawn))
    return facts
