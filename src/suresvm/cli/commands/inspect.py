"""suresvm inspect"""

from suresvm.cli import options as o
from suresvm.cli import terms
from suresvm.cli.closing import close
from suresvm.cli.terminal import print_facts


def inspect(model_path: o.Model) -> None:
    """Say what a model file holds.

    It prints the model's classes, its settings, its rule for rejecting rows and the columns that it
    reads, and explains each term.
    """
    from suresvm.cli.description import describe, describe_columns
    from suresvm.modelfile import format_of, read_model
    from suresvm.runtime.wording import listed
    from suresvm.tables.encoding import TableEncoding

    model, recipe = read_model(model_path)
    facts = [("format", str(format_of(model_path))), *describe(model, recipe, most_stakes=1000)]
    reader = model.steps[0]
    if isinstance(reader, TableEncoding) and reader.named:
        roles = {
            "columns": [column.name for column in reader.columns],
            "categorical": [column.name for column in reader.categorical],
            "identifiers": list(reader.identifiers),
            "target": [reader.target] if reader.target else [],
        }
        facts += [(role, listed(names, 100)) for role, names in roles.items() if names]
    print_facts([*facts, *describe_columns(model)])
    close(terms.of_model(facts))
