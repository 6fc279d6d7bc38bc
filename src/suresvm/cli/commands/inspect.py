"""suresvm inspect"""

import json

from suresvm.cli import glossary
from suresvm.cli import options as o
from suresvm.cli.terminal import print_facts, print_notes


def inspect(model_path: o.Model, as_json: o.Json = False) -> None:
    """Say what a model file holds.

    It prints the model's classes, its settings, its rule for rejecting rows, its held-out figures
    and the columns that it reads, and explains each term. Last come the checks that update made.
    """
    from suresvm.cli.description import describe, describe_columns, summary_of
    from suresvm.cli.history import print_history
    from suresvm.cli.results import describe_metrics, prefix_of
    from suresvm.estimators.persistence import restored
    from suresvm.modelfile import read_model

    contents = read_model(model_path)
    model, estimator = contents.model, restored(contents, model_path)
    summary = summary_of(estimator, model)
    if as_json:
        print(json.dumps({"format": contents.format} | summary, indent=2))
        return
    facts = [("format", str(contents.format)), *describe(summary, most_costs=1000)]
    terms = []
    if summary["metrics"] is not None:
        # The rule's estimate has told of the rejections.
        metrics = summary["metrics"] | {"reject_rate": None, "accepted_error_rate": None}
        prefix = prefix_of(estimator)
        facts += [(prefix + name, text) for name, text in describe_metrics(metrics, model.reject)]
        terms = glossary.meanings("precision", "recall")  # which train and evaluate print by class
    print_facts([*facts, *describe_columns(summary, model)])
    print_history(model.history)
    print_notes(terms=[*glossary.terms_in(facts), *terms])
