"""The reference names the whole public interface."""

import re
from pathlib import Path

import typer
from public import PUBLIC, documented, members_of, methods_of

from suresvm.cli.main import app

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
COMMANDS = typer.main.get_command(app).commands


def shown_in_the_reference():
    """Each class and function that a page generates, with the methods that it asks for."""
    text = "".join(page.read_text("utf-8") for page in REFERENCE.glob("python/*.md"))
    directive = r"\.\. auto(?:class|function):: suresvm\.(?:rejection\.rule\.)?([\w.]+).*"
    found = re.findall(directive + r"(?:\n +:members:(.*(?:\n +\w.*)*))?", text)
    return {name: set(re.findall(r"\w+", methods)) for name, methods in found}


def test_the_reference_names_all_of_it():
    assert shown_in_the_reference() == {name: set(methods_of(name)) for name in PUBLIC}
    for name, value in PUBLIC.items():
        described = documented(value, "Parameters") | documented(value, "Attributes")
        assert set(members_of(name)) - set(methods_of(name)) - set(described) == set(), name

    page = (REFERENCE / "commands.md").read_text("utf-8")
    assert re.findall(r"\{program-output\} suresvm ([\w-]+) --help", page) == list(COMMANDS)
    options = [option for command in COMMANDS.values() for option in command.params]
    assert [option.name for option in options if getattr(option, "hidden", False)] == []
