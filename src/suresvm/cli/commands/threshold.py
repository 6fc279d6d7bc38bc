"""suresvm threshold"""

from suresvm.cli import options as o
from suresvm.cli.groups import Reading, Rejecting
from suresvm.cli.terminal import print_facts


def threshold(
    model_path: o.Model,
    data: o.Data,
    output: o.ModelOutput,
    rejecting: Rejecting,
    target: o.Target = None,
    labels: o.Labels = None,
    random_state: o.RandomState = 0,
    *,
    reading: Reading,
) -> None:
    """Set the reject rule anew, without training.

    DATA holds labelled rows that the model has never seen. The new rule replaces the old one,
    except for its costs and priors.
    """
    import numpy as np
    from sklearn.frozen import FrozenEstimator

    from suresvm import RejectClassifier, load, save
    from suresvm.cli.description import describe_rule
    from suresvm.cli.testing import check_some_labels_match
    from suresvm.data.examples import read_test
    from suresvm.data.expected import Expected
    from suresvm.data.readers import files_behind
    from suresvm.estimators.persistence.saving import model_of
    from suresvm.preparation.labels import match_labels
    from suresvm.runtime.files import check_writable

    check_writable(output, inputs=[*files_behind(data), labels])
    rule = rejecting.options()
    if not rule.asks_for_a_rule:
        raise ValueError("Give --max-error, --max-reject, --reject-cost, --threshold or --novelty.")
    gate = RejectClassifier(None, **vars(rule), random_state=random_state)
    estimator = load(model_path)
    if isinstance(estimator, RejectClassifier):
        gate.set_params(costs=estimator.costs, priors=estimator.priors)
        estimator = estimator.estimator_
    model = model_of(estimator)
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    check_some_labels_match(examples, model.classes)
    truth = match_labels(examples.labels, model.classes)
    table = examples.table
    if not model.reads_raw_rows:
        table = model.steps[0].apply(table)
        if model.columns:
            import pandas as pd

            table = pd.DataFrame(table, columns=model.columns)
    known = np.append(model.classes.astype(object), np.array([None]))[truth]
    gate.set_params(estimator=FrozenEstimator(estimator)).fit(table, known)
    save(gate, output)
    print_facts([*describe_rule(model_of(gate)), ("saved to", str(output))])
