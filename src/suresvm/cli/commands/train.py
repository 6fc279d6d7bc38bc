"""suresvm train"""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli import terms
from suresvm.cli.closing import close, command, outcome
from suresvm.cli.groups import CostsAndPriors, Fitting, Preparing, Reading, Rejecting, is_given
from suresvm.cli.terminal import Facts
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime import progress

if TYPE_CHECKING:
    from suresvm.evaluation.figures import Figures
    from suresvm.io.examples import Examples

# Given any of these, even at its default, the user has chosen one SVM.
_CHOOSING_A_MODEL = (
    *("C", "gamma", "kernel", "degree", "coef0", "cv", "bias", "class_weight", "scale"),
    *("code", "decoder", "scope", "scoring"),
)


def train(
    context: Context,
    data: o.Data,
    output: o.ModelOutput,
    preparing: Preparing,
    fitting: Fitting,
    rejecting: Rejecting,
    stakes: CostsAndPriors,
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
    max_time: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Stop the search for a model after about this long, and take the best so far. "
            "With no search, it limits the fit.",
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
    *,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """Train a model on a data file, and save it.

    DATA has one example a row, with its label in the last column. Only -o is needed: train tries
    several kinds of SVM (support vector machine), and keeps an ensemble (a weighted average) of
    those that give the best probabilities. With --max-error the model also rejects the rows that it
    is unsure of, for a person to decide.
    """
    from sklearn.pipeline import Pipeline

    from suresvm import CascadeClassifier, RejectClassifier
    from suresvm.cli import idle
    from suresvm.cli.costs import files_named, with_costs_and_priors
    from suresvm.cli.description import costs_of, describe
    from suresvm.cli.held_out import plain_member
    from suresvm.cli.testing import measure
    from suresvm.cli.training import (
        automatic,
        class_sizes,
        classifier,
        files_read,
        prepare,
        untuned,
    )
    from suresvm.estimators.saving import model_to_save, recipe_of, steps_of
    from suresvm.evaluation.by_class import GivingUpWarning
    from suresvm.model.devices import on_device
    from suresvm.modelfile import write_model
    from suresvm.runtime.files import check_writable

    check_writable(output, inputs=[*files_read(data, preparing), *files_named(stakes)])
    rule = rejecting.options(calibration_size=calibration_size)
    if is_given(context, "max_disagreement") and not cascade:
        raise ValueError("--max-disagreement needs --cascade.")
    if stakes.priors and rule.guarantee is not None:
        raise ValueError(
            "A guarantee under --priors needs rows that the model has never seen. Train without "
            "either, and then give both to `suresvm threshold`."
        )
    svc = untuned(fitting).set_params(code=code, decoder=decoder)
    choosing = [name for name in _CHOOSING_A_MODEL if is_given(context, name)]
    last: Any
    with on_scheduler(scheduler):
        preparer, training, testing = prepare(data, preparing, reading, fitting, not choosing)
        classes, sizes = class_sizes(training)
        rule = with_costs_and_priors(rule, stakes, classes, sizes)
        if choosing:
            last = classifier(svc, fitting, scope=scope, scoring=scoring, max_time=max_time)
        else:
            last = automatic(fitting, max_time)
        is_one_fit = last is svc and not cascade and rule.guarantee is None
        reasons = (
            idle.of_reading(reading, preparing.labels, data, preparing.test)
            | idle.of_preparing(preparing, training, steps_of(preparer)[0])
            | idle.of_fitting(fitting, training, is_tuned=last is not svc)
            | idle.of_search(fitting, scope, is_tuned=last is not svc)
            | idle.of_code(code, decoder, len(classes))
            | idle.of_rule(rule, len(classes))
            | idle.of_spreading(fitting, len(training.labels), len(classes), is_one_fit)
        )
        idle.report(context, reasons)
        if choosing and set(choosing) <= set(reasons):
            progress.notice("Even so, it means one SVM in place of the automatic choice.")
        if cascade:
            last = CascadeClassifier(last, max_disagreement, random_state=fitting.random_state)
        estimator = Pipeline([("prepare", preparer), ("svc", last)])
        began = time.perf_counter()
        if rule.asks_for_a_rule:
            estimator = RejectClassifier(estimator, **vars(rule), random_state=fitting.random_state)
            with warnings.catch_warnings(action="ignore", category=GivingUpWarning):  # told later
                estimator.fit(training.table, training.labels, training.weights, training.groups)
        else:
            rows = preparer.transform(training.table)
            last.fit(rows, training.labels, training.weights, training.groups)
        seconds = time.perf_counter() - began
    model = replace(model_to_save(estimator), training_file=training.file)
    recipe = recipe_of(estimator)
    write_model(output, model, recipe)

    source = plain_member(estimator).cv_
    has_split = testing is not None and not Path(preparing.test or "").exists()
    is_drawn = not is_one_fit or has_split or source == "folds" or code in ("dense", "sparse")
    idle.report(context, idle.of_seed(is_drawn))

    facts = [*describe(model, recipe, lists_members=False), ("training time", f"{seconds:.2f} s")]
    facts.append(("saved to", str(output)))
    tested = None
    if testing is not None:
        placed = on_device(model, fitting.device)
        tested = measure(placed, testing, fitting.n_jobs, costs_of(model, recipe))
    _print_results(facts, estimator, training, tested, output)


def _print_results(
    facts: Facts, estimator: Any, training: "Examples", tested: "Figures | None", output: Path
) -> None:
    """The test figures, or else the held-out ones. Few test rows may hide a class given up."""
    from suresvm.cli.held_out import figures_of_training, plain_member
    from suresvm.cli.testing import give_warnings, print_figures, print_held_out

    kind = "training" if plain_member(estimator).cv_ == "train" else "held-out"
    if tested is None:
        figures = figures_of_training(estimator, training)
        print_held_out(figures, facts, getattr(estimator, "priors", None) is not None, f"{kind} ")
        _close(facts, figures, kind, output)
        give_warnings(figures)
        return
    print_figures(tested, "test ", facts)
    _close(facts, tested, "test", output)
    if tested.values["warnings"]:
        give_warnings(tested)
    elif hasattr(estimator, "reject_rule_"):
        give_warnings(figures_of_training(estimator, training), f"The counts are of {kind} rows.")


def _close(facts: Facts, figures: "Figures", kind: str, output: Path) -> None:
    from suresvm.cli.testing import terms_of

    remarks = ["It was trained on these rows, so expect worse."] if kind == "training" else []
    close(
        [*terms.of_calibration(facts), *terms.of_rule(facts), *terms_of(figures)],
        outcome(figures, f"{kind} row", remarks),
        [
            ("To label new rows", command("predict", output, "NEW_DATA")),
            ("To have each setting explained", command("inspect", output)),
        ],
        opening=terms.BUILD_IN_BRIEF,
    )
