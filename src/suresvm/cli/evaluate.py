"""suresvm evaluate"""

import json

from suresvm.cli import options as o
from suresvm.cli.terminal import print_facts
from suresvm.runtime.cluster import on_scheduler


def evaluate(
    model_path: o.Model,
    data: o.Data,
    as_json: o.Json = False,
    report: o.Report = None,
    target: o.Target = None,
    labels: o.Labels = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Measure a model on labelled rows."""
    from suresvm.cli.examples import read_test
    from suresvm.cli.figures import describe, measure, search_in
    from suresvm.io.atomic import check_writable
    from suresvm.io.model_file import read_model
    from suresvm.io.readers.base import ReadOptions

    model, recipe = read_model(model_path)
    if report is not None:
        check_writable(report, inputs=[model_path, data, labels])
        if not model.is_calibrated:
            raise ValueError("A report needs probabilities, and this model only votes.")
    reading = ReadOptions(separator, decimal, encoding, header, sheet, labels)
    examples = read_test(data, model.steps[0], target, reading)
    with on_scheduler(scheduler):
        figures = measure(model, examples, n_jobs)
    if as_json:
        print(json.dumps(figures.values, indent=2))
    else:
        print_facts(figures.facts())
    if report is not None and figures.results is not None:
        from suresvm.plot import SearchDisplay
        from suresvm.report.page import Report, write_report

        title, facts = f"{model_path.name} on {data.name}", describe(model, recipe)
        search = None
        if tuned := search_in(recipe):
            search = SearchDisplay(tuned.attributes["cv_results_"], tuned.attributes["scoring_"])
        write_report(report, Report(title, figures.results, examples.row_names, facts, search))
