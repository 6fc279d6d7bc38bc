"""suresvm evaluate"""

import json

from typer import Context

from suresvm.cli import options as o
from suresvm.cli import terms
from suresvm.cli.closing import close, outcome
from suresvm.cli.groups import Reading
from suresvm.parallel.cluster import on_scheduler


def evaluate(
    context: Context,
    model_path: o.Model,
    data: o.Data,
    as_json: o.Json = False,
    report: o.Report = None,
    target: o.ModelTarget = None,
    labels: o.Labels = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    device: o.Device = "cpu",
    *,
    reading: Reading,
) -> None:
    """Measure how often a model is right.

    DATA holds rows with their true labels. Use rows that the model was not trained on: on the
    others it looks better than it is.
    """
    from suresvm.cli import idle
    from suresvm.cli.description import costs_of, describe, search_in
    from suresvm.cli.testing import give_warnings, measure, print_figures, terms_of
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.model.devices import check_device, on_device
    from suresvm.modelfile import read_model
    from suresvm.runtime.files import check_writable

    check_device(device)
    model, recipe = read_model(model_path)
    if report is not None:
        check_writable(report, inputs=[model_path, *files_behind(data), labels])
        if not model.is_calibrated:
            raise ValueError("A report needs probabilities, and this model only votes.")
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    idle.report(context, idle.of_reading(reading, labels, data) | idle.of_target(examples))
    with on_scheduler(scheduler):
        figures = measure(on_device(model, device), examples, n_jobs, costs_of(model, recipe))
    if as_json:
        print(json.dumps(figures.values, indent=2))
    else:
        print_figures(figures)
        steps = []
        if report is None and model.is_calibrated:
            steps.append(("For plots and the worst mistakes", "add --report report.html"))
        close(terms_of(figures), outcome(figures, "row"), steps)
    give_warnings(figures)
    if report is not None and figures.results is not None:
        from suresvm.plot import SearchDisplay
        from suresvm.report.page import Report, write_report

        title, facts = f"{model_path.name} on {data.name}", describe(model, recipe)
        search = None
        if tuned := search_in(recipe):
            search = SearchDisplay(tuned.attributes["cv_results_"], tuned.attributes["scoring_"])
        page = Report(
            title,
            figures.results,
            examples.row_names,
            facts,
            search,
            costs=figures.costs,
            terms=terms.of_model(facts),
            name_heading=examples.name_heading,
        )
        write_report(report, page)
