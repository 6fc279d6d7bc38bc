"""The public interface against its record.

To record an addition, run this file with PYTHONPATH=tests.
"""

import inspect
import re
from pathlib import Path

import typer
from public import PUBLIC, RETURNED, documented, members_of, methods_of, parameters_of

from suresvm.cli.main import app

RECORD = Path(__file__).with_name("surface.txt")
REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
COMMANDS = typer.main.get_command(app).commands


def signature(function):
    parameters = [one.replace(annotation=one.empty) for one in parameters_of(function)]
    return str(inspect.Signature(parameters))


def surface():
    for name, value in PUBLIC.items():
        yield name + ("" if name in RETURNED else signature(value))
        for member, found in members_of(name).items():
            yield f"{name}.{member}{signature(found) if callable(found) else ''}"
    for name, command in COMMANDS.items():
        yield f"suresvm {name}"
        for option in command.params:
            if option.opts[0].startswith("-"):
                flags = " ".join(sorted([*option.opts, *option.secondary_opts]))
                default = "" if option.required else f" = {option.default!r}"
                yield f"suresvm {name} {flags}{default}"


def shown_in_the_reference():
    """Each class and function that a page generates, with the methods that it asks for."""
    text = "".join(page.read_text("utf-8") for page in REFERENCE.glob("python/*.md"))
    directive = r"\.\. auto(?:class|function):: suresvm\.(?:rejection\.rule\.)?([\w.]+).*"
    found = re.findall(directive + r"(?:\n +:members:(.*(?:\n +\w.*)*))?", text)
    return {name: set(re.findall(r"\w+", methods)) for name, methods in found}


def test_the_surface_is_as_recorded():
    assert list(surface()) == RECORD.read_text().splitlines()


def test_the_reference_names_all_of_it():
    assert shown_in_the_reference() == {name: set(methods_of(name)) for name in PUBLIC}
    for name, value in PUBLIC.items():
        described = documented(value, "Parameters") | documented(value, "Attributes")
        assert set(members_of(name)) - set(methods_of(name)) - set(described) == set(), name

    page = (REFERENCE / "commands.md").read_text("utf-8")
    assert re.findall(r"\{program-output\} suresvm ([\w-]+) --help", page) == list(COMMANDS)
    options = [option for command in COMMANDS.values() for option in command.params]
    assert [option.name for option in options if getattr(option, "hidden", False)] == []


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()))
