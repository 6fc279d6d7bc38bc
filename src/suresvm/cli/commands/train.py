"""suresvm train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from suresvm.cli import options as o
from suresvm.cli.groups import (
    CostsAndPriors,
    Fitting,
    Preparing,
    Reading,
    Rejecting,
    Validating,
    is_given,
)
from suresvm.cli.precompiling import compiling_in_parallel
from suresvm.cli.terminal import TerminalReporter, command, print_notes
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime import progress

if TYPE_CHECKING:
    from suresvm.estimators.auto_classifier import AutoClassifier
    from suresvm.io.examples import Examples
    from suresvm.model.predictor import Model


def train(
    context: Context,
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help=f"{o.ABOUT_DATA} Several are joined.")
    ],
    output: o.ModelOutput,
    preparing: Preparing,
    fitting: Fitting,
    validating: Validating,
    rejecting: Rejecting,
    costs_and_priors: CostsAndPriors,
    code: Annotated[
        str,
        o.SvmOption(
            metavar="NAME",
            help=o.with_choices(
                "Which binary SVMs to train. Each separates two groups of classes.", o.CODES
            ),
        ),
    ] = "auto",
    decoder: Annotated[
        str,
        o.SvmOption(
            metavar="NAME",
            help=o.with_choices("How the binary SVMs' scores become probabilities.", o.DECODERS),
        ),
    ] = "auto",
    scope: Annotated[
        str, o.SvmOption(metavar="NAME", help=o.with_choices("How to tune gamma.", o.SCOPES))
    ] = "global",
    scoring: Annotated[
        str,
        o.SvmOption(
            metavar="NAME", help=o.with_choices("What to tune C and gamma for.", o.SCORINGS)
        ),
    ] = "auto",
    calibration_size: Annotated[
        float,
        o.RejectOption(
            metavar="FRACTION",
            parser=o.share,
            help="The share of the rows that --guarantee keeps out of training, to prove its "
            "promise on.",
        ),
    ] = 0.2,
    out_of_scope: Annotated[
        str | None,
        o.RejectOption(
            metavar="LABEL",
            help="The label of rows that belong to no class. They are not learnt from, and "
            "--max-error counts accepting one as an error.",
        ),
    ] = None,
    max_time: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Train for about this long at most, and take the best model so far. If one SVM "
            "is tuned, its last fit comes after that.",
            show_default="no limit",
        ),
    ] = None,
    cascade: Annotated[
        bool,
        o.RunOption(
            "--cascade", help="Predict faster, by a small first stage that answers the easy rows."
        ),
    ] = False,
    max_disagreement: Annotated[
        float,
        o.RunOption(
            metavar="RATE",
            parser=o.share,
            help="The share of the answers that --cascade may change.",
        ),
    ] = 0.001,
    verbose: Annotated[
        bool, o.ColumnOption("--verbose", help="Say what is done with each column.")
    ] = False,
    *,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """Train a model on a data file, and save it.

    DATA has one example a row, with its label in the last column. Only -o is needed: train tries
    several kinds of SVM (support vector machine) and boosted trees, and keeps an ensemble (a
    weighted average) of those that give the best probabilities. With --max-error the model also
    rejects the rows that it is unsure of, for a person to decide.
    """
    context.with_resource(compiling_in_parallel(fitting.n_jobs))  # first, to overlap the imports

    import numpy as np

    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.certification import certification_required, check_some_are_certified
    from suresvm.cli.costs import files_named, with_costs_and_priors
    from suresvm.cli.training import files_read, read_for_training, read_test_file
    from suresvm.estimators.assembly import are_out_of_scope
    from suresvm.estimators.persistence import write_estimator
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable

    check_writable(output, inputs=[*files_read(data, preparing), *files_named(costs_and_priors)])
    rule = rejecting.options(calibration_size=calibration_size)
    if is_given(context, "max_disagreement") and not cascade:
        raise ValueError("--max-disagreement needs --cascade.")
    if validating.time and validating.no_time:
        raise ValueError("Give only one of --time and --no-time.")
    if costs_and_priors.priors and rule.guarantee is not None:
        raise ValueError(
            "A guarantee under --priors needs rows that the model has never seen. Train without "
            "either, and then give both to `suresvm threshold`."
        )
    testing = None

    def read_test(transformer: Any) -> None:
        nonlocal testing
        testing = read_test_file(preparing, reading, training, transformer)

    with progress.reporting_to(TerminalReporter(verbose)), ignored.reporting_warnings(context):
        with on_scheduler(scheduler):
            training, auto = read_for_training(context, data, preparing, reading)
            ignored.report(
                context, ignored.of_reading(reading, preparing.labels, *data, test=preparing.test)
            )
            classes, labels = np.unique(training.labels, return_inverse=True)
            sizes = np.bincount(labels, training.weights).astype(np.float64)
            is_class = ~are_out_of_scope(auto, classes)
            classes, sizes = classes[is_class], sizes[is_class]
            rule = with_costs_and_priors(rule, costs_and_priors, classes, sizes)
            auto.set_params(costs=rule.costs, priors=rule.priors, guarantee=rule.guarantee)
            rows = (training.table, training.labels, training.weights, training.groups)
            with certification_required():
                auto.fit(*rows, on_prepared=read_test)
            check_some_are_certified(auto)
        access = access_like(files_read(data, preparing), output)
        model = write_estimator(auto, output, training.file, access)
        ignored.report(context, ignored.of_one_fit(auto, len(training)))
        _print_result(auto, model, testing, output)


def _print_result(
    auto: "AutoClassifier", model: "Model", testing: "Examples | None", output: Path
) -> None:
    """The test figures, or else the held-out ones. The settings are left to `inspect`."""
    from suresvm.cli.description import describe_briefly, summary_of
    from suresvm.cli.results import give_warnings, prefix_for, print_held_out, print_results
    from suresvm.model.devices import on_device
    from suresvm.monitoring.measuring import measure

    facts = [*describe_briefly(summary_of(auto, model)), ("saved to", str(output))]
    tested = auto.test_metrics_
    if testing is not None:
        placed = on_device(model, auto.device)
        tested = measure(placed, testing.table, testing.labels, auto.n_jobs).values
    if testing is None and tested is not None and (auto.time_validation_ or {}).get("is_worse"):
        optimistic = f"{tested['error_rate']:.2%}, but on rows drawn at random from the past"
        facts, tested = [("test error rate", optimistic), *facts], None
    if tested is None:
        print_held_out(auto, facts, is_brief=True)
    else:
        print_results(tested, model.reject, prefix_for(tested, "test "), facts, is_brief=True)
        if auto.metrics_["warnings"]:  # the fit has given them
            print_notes("The warning about the rule is of held-out rows, not of the test rows.")
        else:
            give_warnings(tested)
    print_notes(
        f"Next: {command('predict', output, 'NEW_DATA')}; or for the settings and the meaning of "
        f"each term, {command('inspect', output)}"
    )
