"""The layout of `--help`: options under headings, each with its default, and then examples.

Typer has headings only in its Rich mode, which would also put usage errors in boxes.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from typer.core import TyperCommand, TyperGroup

from suresvm.cli.layout import definitions, wrapped

_HELP_FLAG = "Show this help."


class Entry(NamedTuple):
    """What the help says of one option."""

    text: str
    """Lines after the first name its choices."""
    default: str = ""

    def __str__(self) -> str:
        first, *choices = self.text.split("\n")
        # The space is one that no line may break at.
        default = f" [default:\N{NO-BREAK SPACE}{self.default}]" if self.default else ""
        return "\n".join([first + default, *choices])


@dataclass(frozen=True)
class Page:
    examples: Sequence[str]
    sections: Mapping[str, str] = field(default_factory=dict)
    """By heading, the names of its options or commands. Each is listed under the first that has it,
    so commands can share sections, and still bring their commonest options to the top."""
    reworded: Mapping[str, Entry] = field(default_factory=dict)
    """By flag, for a shared option that means something else in this command."""
    unparsed: Mapping[str, Mapping[str, Entry]] = field(default_factory=dict)
    """By heading, the arguments and flags that the command reads by itself."""


def command_with(page: Page) -> type[TyperCommand]:
    class Command(TyperCommand):
        def format_help(self, ctx: Any, formatter: Any) -> None:
            _write(page, self, ctx, formatter, commands={})

    return Command


def group_with(page: Page) -> type[TyperGroup]:
    class Group(TyperGroup):
        def format_help(self, ctx: Any, formatter: Any) -> None:
            _write(page, self, ctx, formatter, self.commands)

    return Group


def _write(
    page: Page, command: Any, context: Any, formatter: Any, commands: Mapping[str, Any]
) -> None:
    command.format_usage(context, formatter)
    width = formatter.width
    blocks = [wrapped(paragraph, width, indent=2) for paragraph in _paragraphs(command)]
    for heading, rows in _sections(page, command, context, commands).items():
        if rows:
            blocks.append(f"{heading}:\n{definitions(rows, width, column=14 if commands else 25)}")
    title = "Example" if len(page.examples) == 1 else "Examples"
    blocks.append("\n  ".join([f"{title}:", *page.examples]))
    formatter.write("".join(f"\n{block}\n" for block in blocks))


def _paragraphs(command: Any) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(command.help).split("\n\n")]


def _sections(
    page: Page, command: Any, context: Any, commands: Mapping[str, Any]
) -> dict[str, list[tuple[str, str]]]:
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    sections = {"Arguments": [(one.metavar, one.help) for one in arguments]}
    for heading, entries in page.unparsed.items():
        sections[heading] = [(name, str(entry)) for name, entry in entries.items()]

    unplaced = {name: (name, _paragraphs(own)[0]) for name, own in commands.items()}
    for option in command.params:
        if option not in arguments:
            flag = option.opts[0]
            unplaced[flag] = (_spelling(option), str(page.reworded.get(flag) or _entry(option)))
    for heading, names in page.sections.items():
        sections[heading] = [unplaced.pop(name) for name in names.split() if name in unplaced]
    asking_for_help = (", ".join(context.help_option_names), _HELP_FLAG)
    has_others = commands or page.sections or page.unparsed
    sections["Other options" if has_others else "Options"] = [*unplaced.values(), asking_for_help]
    return sections


def _spelling(option: Any) -> str:
    flags = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    return flags if option.is_flag else f"{flags} {option.metavar}"


def _entry(option: Any) -> Entry:
    if option.required:
        return Entry(f"{option.help} [required]")
    if option.is_eager:  # it acts at once, as --version does
        return Entry(option.help)
    if isinstance(option.show_default, str):
        return Entry(option.help, option.show_default)
    if option.is_flag:
        return Entry(option.help, "on" if option.default else "off")
    return Entry(option.help, "none" if option.default is None else str(option.default))
