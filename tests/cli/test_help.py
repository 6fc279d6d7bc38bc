"""Every command's help groups its options, gives their choices and defaults, and has an example."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

from suresvm import codes, decoders, kernels, solver
from suresvm.cli import options
from suresvm.cli.main import app
from suresvm.estimators.table_preparer import _SCALES
from suresvm.search.criteria import SCORINGS
from suresvm.search.tune import _SCOPES

COMMANDS = typer.main.get_command(app).commands
OURS = [name for name in COMMANDS if not name.startswith("svm-")]
CHOICES = {
    "--code": {"auto", *codes.NAMES},
    "--decoder": {"auto", *decoders.BY_NAME},
    "--kernel": {name for name, kind in kernels.BY_NAME.items() if kind.takes_features},
    "--scope": set(_SCOPES),
    "--scoring": {"auto", *SCORINGS},
    "--scale": set(_SCALES),
    "--device": set(solver.DEVICES),
}


@pytest.fixture
def help_of(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    # Some CI services force colours on.
    return lambda name: re.sub(r"\x1b\[[\d;]*m", "", cli(f"{name} --help").out)


def panels_of(text):
    """For each panel, the options or commands that it lists."""
    bodies = re.findall(r"(?s)╭.*?╮(.*?)╰", text)
    return [re.findall(r"(?m)^│ [ *]{0,3}([\w-]+)", body) for body in bodies]


def words_of(text):
    return set(text.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_and_word_is_shown_whole_at_80_columns(help_of, name):
    text = help_of(name)
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    assert words_of(COMMANDS[name].help) - {"-"} <= words_of(text)
    for one in COMMANDS[name].params:
        assert one.help
        flags = {flag for flag in (*one.opts, *one.secondary_opts) if flag[0] == "-"}
        assert {*flags, one.metavar or "-", *words_of(one.help)} - {"-"} <= words_of(text)
        if isinstance(one.show_default, str):
            assert all(word in text for word in one.show_default.split())


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_a_flag_does_not_seem_to_take_a_value(help_of, name):
    assert "<bool>" not in help_of(name)


def test_train_shows_the_everyday_options_first_and_one_svm_last(help_of):
    _, first, *_, last = panels_of(help_of("train"))
    everyday = {"--output", "--target", "--test", "--max-error", "--drop", "--id", "--max-time"}
    assert set(first) == {*everyday, "--help"}
    assert {"--C", "--gamma", "--kernel", "--scale", "--code"} <= set(last)


@pytest.mark.parametrize("name", OURS)
def test_only_a_few_options_are_left_in_the_first_panel(name):
    flags = [one for one in COMMANDS[name].params if one.param_type_name == "option"]
    assert sum(one.rich_help_panel is None for one in flags) <= 7


def test_the_top_level_lists_every_command_in_a_panel(help_of):
    _, *panels = panels_of(help_of(""))
    assert len(panels) > 1
    assert sorted(name for panel in panels for name in panel) == sorted(COMMANDS)


@pytest.mark.parametrize("name", OURS)
def test_the_choices_are_the_librarys(name):
    for one in COMMANDS[name].params:
        if one.opts[0] in CHOICES:
            listed = ", ".join(re.findall(r"(?m)^- (.*?):", one.help))
            assert set(listed.split(", ")) == CHOICES[one.opts[0]]


@pytest.mark.parametrize(
    ("flag", "table"), [("--cv", options.HOLDING_OUT), ("--bias", options.BIASES)]
)
def test_the_choices_that_have_no_table_are_taken(cli, iris, flag, table):
    command = f"train iris.csv -o m.svm --C 1,10 --gamma 1 {flag}"
    for choice in table:
        cli(command, choice.replace("N", "3"))
    assert cli(command, "other", check=False).fails_with(flag[2:])


def examples_in(text):
    lines = re.findall(r"(?m)^ *(suresvm .*)", text.rpartition("╯")[2])
    assert lines
    return [shlex.split(line.split(" > ")[0]) for line in lines]


@pytest.mark.parametrize("name", ["", *OURS])
def test_each_example_parses(help_of, name):
    for _, command, *words in examples_in(help_of(name)):
        assert command == (name or command)
        COMMANDS[command].make_context(command, words)


def test_the_examples_for_libsvm_run(cli, help_of, tmp_path):
    for name in ("train.txt", "test.txt"):
        (tmp_path / name).write_text("".join(f"{k % 2} 1:{k % 2 + k / 99}\n" for k in range(20)))
    for name in ("svm-scale", "svm-train", "svm-predict"):
        for _, command, *words in examples_in(help_of(name)):
            assert command == name
            cli(command, *words)


@pytest.mark.parametrize("command", ["predict m.svm new.csv --candidates many", "train", "trian"])
def test_a_usage_error_is_plain_and_exits_with_2(cli, command):
    unparsed = cli(command, check=False)
    assert (unparsed.status, unparsed.out) == (2, "")
    assert re.fullmatch(r"Usage: .*\nTry .* for help\.\n\nError: .*\n", unparsed.err)


def test_a_value_out_of_range_exits_with_1(cli):
    for command in ("compare new.csv --max-error 99", "predict m.svm new.csv --candidates 99"):
        refused = cli(command, check=False)
        assert refused.status == 1
        assert refused.fails_with("must be a finite number")


def modules_loaded_by(*commands):
    script = (
        "import sys; from suresvm.cli.main import run; "
        "assert not any(run(command.split()) for command in sys.argv[1:]); "
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *commands], check=True, capture_output=True
    )
    return done.stderr.decode().split()


def test_help_loads_no_numpy():
    assert "numpy" not in modules_loaded_by("--help", "train --help", "svm-train --help")


def test_predict_loads_no_rich(cli, iris):
    cli("train iris.csv -o m.svm --C 1 --gamma 1")
    assert "rich" not in modules_loaded_by("predict m.svm iris.csv -o answers.csv")
