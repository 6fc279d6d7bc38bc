"""suresvm threshold"""

import warnings
from dataclasses import replace

from typer import Context

from suresvm.cli import options as o
from suresvm.cli import terms
from suresvm.cli.closing import close, command, outcome
from suresvm.cli.groups import CostsAndPriors, Reading, Rejecting
from suresvm.runtime import progress


def threshold(
    context: Context,
    model_path: o.Model,
    data: o.Data,
    output: o.ModelOutput,
    rejecting: Rejecting,
    stakes: CostsAndPriors,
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

    from suresvm import RejectClassifier, load, save
    from suresvm.cli import idle
    from suresvm.cli.costs import files_named, with_costs_and_priors
    from suresvm.cli.description import describe_rule, describe_stakes
    from suresvm.cli.held_out import figures_of_new_rows
    from suresvm.cli.testing import check_some_labels_match, give_warnings, print_held_out, terms_of
    from suresvm.estimators.pipelines import last_step
    from suresvm.estimators.saving import model_of, recipe_of
    from suresvm.evaluation.by_class import GivingUpWarning
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.rejection.options import AIMS
    from suresvm.runtime.files import check_writable
    from suresvm.tables.labels import match_labels

    check_writable(output, inputs=[*files_behind(data), labels, *files_named(stakes)])
    rule = rejecting.options()
    if not (rule.asks_for_a_rule or stakes.costs or stakes.priors):
        raise ValueError(
            "Give --max-error, --max-reject, --reject-cost, --threshold or --novelty. "
            "--costs or --priors will also do."
        )
    estimator = load(model_path)
    if isinstance(estimator, RejectClassifier):
        had_aim = any(getattr(estimator, name) is not None for name in (*AIMS, "novelty"))
        if had_aim and not rule.asks_for_a_rule:
            progress.notice("The old rule's threshold is dropped. To keep one, give its option.")
        rule = replace(rule, costs=estimator.costs, priors=estimator.priors)
        estimator = estimator.estimator_
    model = model_of(estimator)
    shares = getattr(last_step(estimator), "class_prior_", np.ones(len(model.classes)))
    rule = with_costs_and_priors(rule, stakes, model.classes, shares)
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    check_some_labels_match(examples, model.classes)
    idle.report(
        context,
        idle.of_reading(reading, labels, data)
        | idle.of_target(examples)
        | idle.of_rule(rule, len(model.classes))
        | idle.of_seed(is_drawn=rule.guarantee is not None),
    )
    truth = match_labels(examples.labels, model.classes)
    table = examples.table
    if not model.reads_raw_rows:
        table = model.steps[0].apply(table)
        if model.columns:
            import pandas as pd

            table = pd.DataFrame(table, columns=model.columns)
    known = np.append(model.classes.astype(object), np.array([None]))[truth]
    gate = RejectClassifier(FrozenEstimator(estimator), **vars(rule), random_state=random_state)
    with warnings.catch_warnings(action="ignore", category=GivingUpWarning):  # it comes below
        gate.fit(table, known)
    save(gate, output)

    model, figures = model_of(gate), figures_of_new_rows(gate, table, truth)
    facts = [*describe_rule(model), *describe_stakes(model, recipe_of(gate))]
    print_held_out(figures, [*facts, ("saved to", str(output))], rule.priors is not None)
    is_chosen_here = rule.target is not None and rule.guarantee is None
    remarks = ["The rule was chosen on these rows, so on others it may do worse."]
    close(
        [
            ("held-out", "Not trained on, as these rows must be."),
            *terms.of_rule(facts),
            *terms_of(figures),
        ],
        outcome(figures, "row", remarks if is_chosen_here else ()),
        [("To label new rows", command("predict", output, "NEW_DATA"))],
    )
    give_warnings(figures)
