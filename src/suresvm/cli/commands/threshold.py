"""suresvm threshold"""

from dataclasses import replace

from typer import Context

from suresvm.cli import options as o
from suresvm.cli.groups import CostsAndPriors, Reading, Rejecting
from suresvm.cli.terminal import command, print_notes
from suresvm.runtime import progress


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
    *,
    reading: Reading,
) -> None:
    """Change which rows a model rejects, without training again.

    DATA holds labelled rows that the model has never seen. The new rule replaces the old one,
    except for its costs and priors: give others to replace those, or "none" to drop them.
    """
    import numpy as np
    from sklearn.frozen import FrozenEstimator

    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.costs import files_named, with_costs_and_priors
    from suresvm.cli.description import describe_costs, describe_rule, summary_of
    from suresvm.cli.results import check_some_labels_match, print_held_out
    from suresvm.estimators.deciding import DecidingClassifier
    from suresvm.estimators.ignored_options import of_rule
    from suresvm.estimators.persistence import load, model_of, write_estimator
    from suresvm.estimators.pipelines import last_step
    from suresvm.estimators.reject_classifier import RejectClassifier
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.rejection.options import AIMS
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable
    from suresvm.tables.labels import match_labels

    check_writable(output, inputs=[*files_behind(data), labels, *files_named(costs_and_priors)])
    rule = rejecting.options()
    if not (rule.asks_for_a_rule or costs_and_priors.costs or costs_and_priors.priors):
        raise ValueError(
            "Give --max-error, --max-reject, --reject-cost, --threshold or --novelty. "
            "--costs or --priors will also do."
        )
    estimator = load(model_path)
    if isinstance(estimator, DecidingClassifier):
        had_aim = any(getattr(estimator, name) is not None for name in (*AIMS, "novelty"))
        if had_aim and not rule.asks_for_a_rule:
            progress.notice("The old rule's threshold is dropped. To keep one, give its option.")
        rule = replace(rule, costs=estimator.costs, priors=estimator.priors)
        estimator = estimator.estimator_
    model = model_of(estimator)
    shares = getattr(last_step(estimator), "class_prior_", np.ones(len(model.classes)))
    rule = with_costs_and_priors(rule, costs_and_priors, model.classes, shares)
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    check_some_labels_match(examples, model.classes)
    reasons = ignored.of_reading(reading, labels, data) | ignored.of_target(examples)
    if rule.guarantee is None:
        reasons["random_state"] = ignored.NOTHING_DRAWN
    ignored.report(context, reasons | of_rule(rule, len(model.classes)))
    truth = match_labels(examples.labels, model.classes)
    table = examples.table
    if not model.reads_raw_rows:
        table = model.steps[0].apply(table)
        if model.columns:
            import pandas as pd

            table = pd.DataFrame(table, columns=model.columns)
    known = np.append(model.classes.astype(object), np.array([None]))[truth]
    gate = RejectClassifier(FrozenEstimator(estimator), **vars(rule), random_state=random_state)
    gate.fit(table, known)
    access = access_like([model_path, *files_behind(data), labels], output)
    summary = summary_of(gate, write_estimator(gate, output, access=access))

    facts = [*describe_rule(summary["rule"]), *describe_costs(summary["rule"], summary["classes"])]
    print_held_out(gate, [*facts, ("saved to", str(output))])
    if rule.target is not None and rule.guarantee is None:
        print_notes("The rule was chosen on these rows, so on others it may do worse.")
    print_notes(f"Next: {command('predict', output, 'NEW_DATA')}")
