"""suresvm demo"""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import terms
from suresvm.cli.closing import close, command, outcome
from suresvm.cli.terminal import print_facts, print_table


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

    from suresvm import SVC, RejectClassifier
    from suresvm.cli.description import describe
    from suresvm.cli.testing import describe_figures, measure
    from suresvm.cli.training import split
    from suresvm.estimators.saving import model_of, recipe_of
    from suresvm.io.examples import Examples
    from suresvm.io.roles import Roles
    from suresvm.report.page import Report, write_report

    pixels, digits = load_digits(return_X_y=True)
    training, testing = split(Examples(pixels / 16, digits, Roles()), pixels, 0.4, seed=0)
    gate = RejectClassifier(SVC(C=10), threshold=0.9).fit(training.table, training.labels)
    print(f"Trained on {len(training):,} handwritten digits of 8 x 8 pixels.")
    print("Answers with a probability under 0.9 are rejected.\n")
    model = model_of(gate)
    figures = measure(model, testing, None)
    print_facts(describe_figures(figures, "test "))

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
    facts = describe(model, recipe_of(gate))
    title, meanings = "Handwritten digits", terms.of_model(facts)
    write_report(report, Report(title, figures.results, testing.row_names, facts, terms=meanings))
    print(f"\nThe full report is {report.resolve()}")
    close(
        terms.of_figures(describe_figures(figures)),
        outcome(figures, "test digit"),
        [("To train on your own table", command("train", "data.csv", "-o", "model.svm"))],
    )
