"""suresvm threshold"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context

from suresvm.cli import options as o
from suresvm.cli.groups import CostsAndPriors, Reading, Rejecting, is_given
from suresvm.cli.terminal import command, print_facts, print_notes
from suresvm.runtime import progress

if TYPE_CHECKING:
    from suresvm.estimators.deciding import DecidingClassifier
    from suresvm.model.predictor import Model


def threshold(
    context: Context,
    model_path: o.Model,
    data: o.Data,
    output: o.ModelOutput,
    rejecting: Rejecting,
    costs_and_priors: CostsAndPriors,
    target: o.ModelTarget = None,
    labels: o.Labels = None,
    random_state: o.RandomState = 0,
    text_model: o.MovedTextModel = None,
    *,
    reading: Reading,
) -> None:
    """Change which rows a model rejects, without training again.

    DATA holds labelled rows; those that the model was trained on are left out. Only what you give
    changes. A kept --max-error or --max-reject is met anew on DATA if the answers change. To drop
    something, give "none" to --costs or --priors, 0 to --guarantee or --novelty, or --threshold 0.
    """
    import numpy as np
    from sklearn.frozen import FrozenEstimator

    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.certification import certification_required, check_some_are_certified
    from suresvm.cli.costs import files_named, with_costs_and_priors
    from suresvm.estimators.calibration_data import NewRows
    from suresvm.estimators.deciding import DecidingClassifier
    from suresvm.estimators.ignored_options import of_rule
    from suresvm.estimators.new_rule import with_changed_rule
    from suresvm.estimators.persistence import restored, write_estimator
    from suresvm.estimators.pipelines import fitted_steps
    from suresvm.estimators.reject_classifier import RejectClassifier
    from suresvm.evaluation.history import with_new_rule
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.modelfile import read_model
    from suresvm.monitoring.measuring import check_some_labels_match
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable
    from suresvm.tables.labels import match_labels

    check_writable(output, inputs=[*files_behind(data), labels, *files_named(costs_and_priors)])
    told = {name for name in (*vars(rejecting), *vars(costs_and_priors)) if is_given(context, name)}
    if not told:
        raise ValueError(
            "Give --max-error, --max-reject, --reject-cost, --threshold or --novelty. "
            "--costs or --priors will also do."
        )
    contents = read_model(model_path, text_model)
    model, estimator = contents.model, restored(contents, model_path)
    is_deciding = isinstance(estimator, DecidingClassifier)
    rule = rejecting.options(**(_kept(estimator, rejecting, told) if is_deciding else {}))
    shares = getattr(fitted_steps(estimator)[-1], "class_prior_", np.ones(len(model.classes)))
    rule = with_costs_and_priors(rule, costs_and_priors, model.classes, shares)
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    check_some_labels_match(examples.labels, model.classes)
    reasons = ignored.of_reading(reading, labels, data) | ignored.of_target(examples)
    if rule.guarantee is None:
        reasons["random_state"] = ignored.NOTHING_DRAWN
    ignored.report(context, reasons | of_rule(rule, len(model.classes)))
    truth, table = match_labels(examples.labels, model.classes), examples.table
    if not model.reads_raw_rows:
        table = model.steps[0].apply(table)
        if model.columns:
            import pandas as pd

            table = pd.DataFrame(table, columns=model.columns)
    with certification_required():
        if is_deciding:
            rows = NewRows(table, truth, np.ones(len(truth)), seed=random_state)
            gate = with_changed_rule(estimator, rule, told, rows)
        else:
            gate = RejectClassifier(FrozenEstimator(estimator), **vars(rule))
            known = np.append(model.classes.astype(object), np.array([None]))[truth]
            gate.set_params(random_state=random_state).fit(table, known)
    check_some_are_certified(gate)
    fitted_steps(gate)[-1]._amend(history=with_new_rule(model.history))
    if rule.guarantee is not None and not told & {"guarantee", "max_error"}:
        progress.notice("A certificate is of the whole rule, so the threshold was certified anew.")
    access = access_like([model_path, *files_behind(data), labels], output)
    _print_result(gate, write_estimator(gate, output, model.training_file, access), output)


def _kept(estimator: "DecidingClassifier", rejecting: Rejecting, told: set[str]) -> dict[str, Any]:
    """The old rule's options, but for those that are told anew or that a new aim has no use for."""
    from suresvm.rejection.options import AIMS, RejectOptions

    replaced = told - {"costs", "priors"}  # these are read later, with the classes
    if told.intersection(AIMS):
        replaced |= {*AIMS, *["guarantee"] * (rejecting.max_error is None)}
        if rejecting.max_error is None and rejecting.max_reject is None:
            replaced.add("per_class")
    old = vars(RejectOptions.of(estimator))
    return {name: value for name, value in old.items() if name not in replaced}


def _print_result(gate: "DecidingClassifier", model: "Model", output: Path) -> None:
    from suresvm.cli.description import describe_costs, describe_entities, describe_rule, summary_of
    from suresvm.cli.results import print_held_out

    summary = summary_of(gate, model)
    facts = describe_entities(summary)
    if (rule := summary["rule"]) is not None:
        facts = [*describe_rule(rule), *describe_costs(rule, summary["classes"]), *facts]
    facts.append(("saved to", str(output)))
    if gate.metrics_ is None:
        print_facts(facts)
    else:
        print_held_out(gate, facts)
    print_notes(f"Next: {command('predict', output, 'NEW_DATA')}")
