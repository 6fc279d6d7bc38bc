"""Every command's help groups its options, gives their choices and defaults, and has an example."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

from suresvm import codes, decoders, kernels, solver
from suresvm.cli import choices
from suresvm.cli.main import app
from suresvm.estimators.table_preparer import _SCALES
from suresvm.search.criteria import SCORINGS
from suresvm.search.tune import _SCOPES

COMMANDS = typer.main.get_command(app).commands
OURS = [name for name in COMMANDS if not name.startswith("svm-")]
MOST_IN_A_SECTION = 13
CHOICES = {
    "--code": {"auto", *codes.NAMES},
    "--decoder": {"auto", *decoders.BY_NAME},
    "--kernel": {name for name, kind in kernels.BY_NAME.items() if kind.takes_features},
    "--scope": set(_SCOPES),
    "--scoring": {"auto", *SCORINGS},
    "--scale": set(_SCALES),
    "--device": set(solver.DEVICES),
}


@pytest.fixture(autouse=True)
def usual_width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def sections_of(text):
    """By heading, the lines under it."""
    parts = re.split(r"(?m)^(\S.*):\n", text)[1:]
    return {name: body.rstrip() for name, body in zip(parts[::2], parts[1::2], strict=True)}


def options_in(text):
    """Each option's entry, by its flags."""
    entries = re.findall(r"(?m)^  -.*(?:\n {3,}.*)*", "\n".join(sections_of(text).values()))
    return {re.match(r"  (-[\w-]+(, -[\w-]+)*)", entry)[1]: entry for entry in entries}


def choices_in(entry):
    lines = re.findall(r"(?m)^ {28}(\S[^:\n]*):", entry)
    return {name for line in lines for name in line.split(", ")}


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_it_fits_a_terminal_in_short_sections_and_ends_with_examples(cli, name):
    text = cli(f"{name} --help").out
    assert max(map(len, text.splitlines())) <= 80
    assert text.isascii()
    assert "\x1b" not in text
    sections = sections_of(text)
    assert all(
        len(re.findall(r"(?m)^  \S", body)) <= MOST_IN_A_SECTION for body in sections.values()
    )
    assert list(sections)[-1] in ("Example", "Examples")
    if "Other options" in sections:  # so a new option needs a place
        assert set(re.findall(r"(?m)^  (-\S+)", sections["Other options"])) <= {
            *("-h,", "--help", "--version", "--random-state")
        }


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained_once_and_has_a_default(cli, name):
    entries = options_in(cli(f"{name} --help").out)
    listed = [flag for flags in entries for flag in flags.split(", ")]
    declared = [flag for one in COMMANDS[name].params for flag in (*one.opts, *one.secondary_opts)]
    if name in OURS:
        assert sorted(listed) == sorted(["-h", "--help", *(f for f in declared if f[0] == "-")])
    for flags, entry in entries.items():
        if "--help" not in flags:
            assert re.search(r"\w+ \w+.*\.\s+\[(default: [^\]]+|required)\]", entry, re.DOTALL), (
                entry
            )


def test_the_top_level_lists_every_command_under_a_heading(cli):
    sections = sections_of(cli("--help").out)
    del sections["Other options"], sections["Examples"]
    assert len(sections) > 1
    assert sorted(re.findall(r"(?m)^  (\S+)", "\n".join(sections.values()))) == sorted(COMMANDS)


@pytest.mark.parametrize("name", OURS)
def test_the_choices_are_the_librarys(cli, name):
    entries = options_in(cli(f"{name} --help").out)
    for flag in CHOICES.keys() & entries.keys():
        assert choices_in(entries[flag]) == CHOICES[flag]


@pytest.mark.parametrize(
    ("flag", "table"), [("--cv", choices.HOLDING_OUT), ("--bias", choices.BIASES)]
)
def test_the_choices_that_have_no_table_are_taken(cli, iris, flag, table):
    assert choices_in(options_in(cli("train --help").out)[flag]) == set(table)
    command = f"train iris.csv -o m.svm --C 1,10 --gamma 1 {flag}"
    for choice in table:
        cli(command, choice.replace("N", "3"))
    assert cli(command, "other", check=False).fails_with(flag[2:])


def test_shared_options_give_each_commands_own_default(cli):
    def default(name, flag):
        entry = options_in(cli(f"{name} --help").out)[flag]
        return " ".join(re.search(r"\[default: ([^\]]+)", entry)[1].split())

    enriching = "--enrich, --no-enrich"
    assert [default(name, enriching) for name in ("audit", "compare")] == ["on", "off"]
    assert "--C" not in cli("audit --help").out
    assert default("train", "--target") != default("evaluate", "--target")


def examples_of(cli, name):
    lines = list(sections_of(cli(f"{name} --help").out).values())[-1].splitlines()
    return [shlex.split(line.split(" > ")[0]) for line in lines]


@pytest.mark.parametrize("name", ["", *OURS])
def test_each_example_parses(cli, name):
    for program, command, *words in examples_of(cli, name):
        assert (program, command) == ("suresvm", name or command)
        COMMANDS[command].make_context(command, words)


def test_the_examples_for_libsvm_run(cli, tmp_path):
    for name in ("train.txt", "test.txt"):
        (tmp_path / name).write_text("".join(f"{k % 2} 1:{k % 2 + k / 99}\n" for k in range(20)))
    for name in ("svm-scale", "svm-train", "svm-predict"):
        for _, command, *words in examples_of(cli, name):
            assert command == name
            cli(command, *words)


def test_a_usage_error_exits_with_2_and_a_value_out_of_range_with_1(cli):
    unparsed = cli("predict m.svm new.csv --candidates many", check=False)
    assert unparsed.status == 2
    assert re.fullmatch(r"Usage: .*\nTry .* for help\.\n\nError: .*\n", unparsed.err)
    for command in ("compare new.csv --max-error 99", "predict m.svm new.csv --candidates 99"):
        refused = cli(command, check=False)
        assert refused.status == 1
        assert refused.fails_with("must be a finite number")


def test_help_loads_no_numpy():
    script = (
        "import sys; from suresvm.cli.main import run; "
        "assert run(['--help']) == run(['train', '--help']) == 0; "
        "assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
