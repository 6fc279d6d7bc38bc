"""suresvm demo"""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import glossary
from suresvm.cli.terminal import command, print_facts, print_notes, print_table


def demo(
    report: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Where to write the report, an HTML page.",
            show_default="a temporary file",
        ),
    ] = None,
) -> None:
    """See it work on handwritten digits, with no data of your own.

    It trains on the digits that come with scikit-learn, tests on others, and writes a report.
    """
    import numpy as np
    from sklearn.datasets import load_digits

    from suresvm.cli.description import describe, summary_of
    from suresvm.cli.results import describe_metrics
    from suresvm.estimators.persistence import model_of
    from suresvm.estimators.reject_classifier import RejectClassifier
    from suresvm.estimators.svc import SVC
    from suresvm.io.examples import Examples
    from suresvm.io.roles import Roles
    from suresvm.monitoring.measuring import measure
    from suresvm.report.page import Report, write_report
    from suresvm.runtime.access import PUBLIC
    from suresvm.training.test_split import split_for_testing

    pixels, digits = load_digits(return_X_y=True)
    examples = Examples(pixels / 16, digits, Roles())
    training, testing = map(examples.take, split_for_testing(pixels, digits, None, 0.4, seed=0))
    gate = RejectClassifier(SVC(C=10), threshold=0.9).fit(training.table, training.labels)
    print(f"Trained on {len(training):,} handwritten digits of 8 x 8 pixels.")
    print("Answers with a probability under 0.9 are rejected.\n")
    model = model_of(gate)
    figures = measure(model, testing.table, testing.labels, None)
    results = describe_metrics(figures.values, model.reject)
    print_facts([(f"test {name}", text) for name, text in results])

    proba = gate.predict_proba(testing.table)
    by_confidence = np.argsort(-proba.max(axis=1))
    print("\nThree sure answers, and the five least sure:")
    table = []
    for row in (*by_confidence[:3], *by_confidence[-5:]):
        first, second = np.argsort(-proba[row])[:2]
        chances = f"{proba[row, first]:.3f}", f"{proba[row, second]:.3f}"
        table.append([testing.labels[row], first, chances[0], second, chances[1]])
    print_table(["truth", "prediction", "probability", "runner-up", "probability"], table, left=0)

    assert figures.results is not None
    report = report or Path(tempfile.mkdtemp(prefix="suresvm-")) / "demo.html"
    facts = describe(summary_of(gate, model))
    title, meanings = "Handwritten digits", glossary.terms_in(facts)
    page = Report(title, figures.results, testing.row_names, facts, terms=meanings)
    write_report(report, page, PUBLIC)
    print(f"\nThe full report is {report.resolve()}")
    own_table = command("train", "data.csv", "-o", "model.svm")
    print_notes(f"\nTo train on your own table: {own_table}", terms=glossary.terms_in(results))
