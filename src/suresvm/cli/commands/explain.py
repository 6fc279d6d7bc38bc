"""suresvm explain"""

from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.groups import Reading


def explain(
    model_path: o.Model,
    data: o.Data,
    row: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The row's number in DATA as an editor shows it, so 2 is the first under a "
            "header. For a folder, a picture's path in it.",
            show_default="the only row",
        ),
    ] = None,
    training: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The data that the model was trained on, to show the rows' numbers, names and "
            "cells.",
            show_default="show only their places",
        ),
    ] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="The class to weigh the answer against.",
            show_default="the runner-up",
        ),
    ] = None,
    top: Annotated[
        int, Option(metavar="N", help="How many columns to list, and how many rows on each side.")
    ] = 5,
    target: o.ModelTarget = None,
    labels: o.Labels = None,
    text_model: o.MovedTextModel = None,
    *,
    reading: Reading,
) -> None:
    """Show why one row got its answer.

    It lists the columns and the training rows that weigh most for the answer, and against it.
    --target and --labels are for the file that --training names.
    """
    import numpy as np

    from suresvm.cli.explaining import print_explanation
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.new_rows import read_one_row
    from suresvm.modelfile import read_model
    from suresvm.monitoring.measuring import check_some_labels_match
    from suresvm.reviewing.explanation import explain_row, with_columns
    from suresvm.reviewing.origins import Labelled
    from suresvm.runtime import progress
    from suresvm.runtime.arguments import check_integer
    from suresvm.runtime.wording import listed
    from suresvm.tables.labels import match_labels

    check_integer("--top", top, 1)
    if training is None and (target or labels):
        raise ValueError("--target and --labels are for the file that --training names.")
    model = read_model(model_path, text_model).model
    rival = None
    if against is not None:
        (rival,) = match_labels(np.array([against], object), model.classes).tolist()
        if rival < 0:
            classes = listed(model.classes)
            raise ValueError(f"--against is {against!r}, but the classes are {classes}.")
    expected = Expected.of(model)
    asked = read_one_row(data, expected, row, reading.options())
    ((model, _, _),) = model.parts(asked.table)
    examples, given = None, None
    if training is not None:
        examples = read_test(training, expected, target, reading.options(labels))
        check_some_labels_match(examples.labels, model.classes)
        with progress.silenced():  # its notices would seem to be about the row asked for
            rows = model.prepare(examples.table)
        given = Labelled(rows, match_labels(examples.labels, model.classes))
    explanation = explain_row(model, model.prepare(asked.table), given, top, rival)
    explanation = with_columns(explanation, model, asked.table, top, rival)
    print_explanation(explanation, model.steps[0], asked, examples)
