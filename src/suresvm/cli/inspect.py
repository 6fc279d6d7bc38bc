"""suresvm inspect"""

from collections.abc import Iterator
from typing import Any

from suresvm.cli import options as o
from suresvm.cli.terminal import print_facts


def inspect(model_path: o.Model) -> None:
    """Say what a model file holds."""
    from suresvm.cli.figures import describe
    from suresvm.io.model_file import FORMAT, read_model
    from suresvm.preparation.table import TableEncoding, listed

    model, recipe = read_model(model_path)
    facts = [("format", str(FORMAT)), *describe(model), *_settings(recipe)]
    reader = model.steps[0]
    if isinstance(reader, TableEncoding) and reader.named:
        roles = {
            "columns": [column.name for column in reader.columns],
            "categorical": [column.name for column in reader.columns if column.categories],
            "identifiers": list(reader.identifiers),
            "target": [reader.target] if reader.target else [],
        }
        facts += [(role, listed(names, 100)) for role, names in roles.items() if names]
    print_facts(dict(facts).items())


def _settings(recipe: Any) -> Iterator[tuple[str, str]]:
    """What the estimators were told, or found, that the model's arrays do not show."""
    if isinstance(recipe, list | tuple):
        for item in recipe:
            yield from _settings(item)
    elif hasattr(recipe, "parameters"):
        yield from _settings([*recipe.parameters.values(), *recipe.attributes.values()])
        shown = {name: recipe.parameters.get(name) for name in ("scale", "C", "bias", "code")}
        shown["calibrated by"] = recipe.attributes.get("cv_")
        for name, value in shown.items():
            if isinstance(value, int | float) or (isinstance(value, str) and value != "auto"):
                yield name, value if isinstance(value, str) else f"{value:.4g}"
