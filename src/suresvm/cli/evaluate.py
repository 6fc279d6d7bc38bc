"""suresvm evaluate"""

import json

from suresvm.cli import options as o
from suresvm.cli.terminal import print_facts


def evaluate(
    model_path: o.Model,
    data: o.Data,
    as_json: o.Json = False,
    target: o.Target = None,
    labels: o.Labels = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    n_jobs: o.NJobs = None,
) -> None:
    """Measure a model on labelled rows."""
    from suresvm.cli.examples import read_test
    from suresvm.cli.figures import test_figures
    from suresvm.io.model_file import read_model
    from suresvm.io.readers.base import ReadOptions

    model, _ = read_model(model_path)
    reading = ReadOptions(separator, decimal, encoding, header, sheet, labels)
    figures = test_figures(model, read_test(data, model.steps[0], target, reading), n_jobs)
    if as_json:
        print(json.dumps(vars(figures), indent=2))
    else:
        print_facts(figures.facts())
