"""The public interface against its record. Run this file to record an addition."""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

import suresvm
from suresvm.cli.main import app
from suresvm.rejection.rule import Certificate, Decision, Estimate

RECORD = Path(__file__).with_name("surface.txt")
REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"
# For the package's own use, although they have no underscore.
INTERNAL = {
    "decoders": "distances fit fits loss needed_names needs own_code saved",
    "metrics": "last_within thinned",
    "plot": "size",
}


def signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def lines_of(name, value, is_constructed=True):
    yield name + (signature(value) if is_constructed else "")
    if not inspect.isclass(value):
        return
    ours = [base for base in value.__mro__ if base.__module__.startswith("suresvm.")]
    members = {member for base in ours for member in vars(base)}
    if dataclasses.is_dataclass(value):
        members |= {field.name for field in dataclasses.fields(value)}
    for member in sorted(members - set(INTERNAL.get(name.split(".")[0], "").split())):
        if not re.fullmatch(r"_.*|set_.*_request|set_output", member):
            found = getattr(value, member, None)
            yield f"{name}.{member}{signature(found) if callable(found) else ''}"


def surface():
    for name in dir(suresvm):
        value = getattr(suresvm, name)
        if not inspect.ismodule(value):
            yield from lines_of(name, value)
            continue
        for inner in import_module(f"suresvm.{name}").__all__:
            yield from lines_of(f"{name}.{inner}", getattr(value, inner))
    for returned in (Decision, Estimate, Certificate):
        yield from lines_of(returned.__name__, returned, is_constructed=False)
    for name, command in typer.main.get_command(app).commands.items():
        yield f"suresvm {name}"
        for option in command.params:
            if option.opts[0].startswith("-"):
                flags = " ".join(sorted([*option.opts, *option.secondary_opts]))
                default = "" if option.required else f" = {option.default!r}"
                yield f"suresvm {name} {flags}{default}"


def test_the_surface_is_as_recorded():
    assert list(surface()) == RECORD.read_text().splitlines()


def test_the_reference_names_all_of_it():
    words = set(re.findall(r"[\w-]+", REFERENCE.read_text("utf-8")))
    names = [re.split(r"\(| = ", line)[0] for line in surface()]
    assert {word for name in names for word in re.findall(r"[\w-]+", name)} - words == set()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in surface()))
