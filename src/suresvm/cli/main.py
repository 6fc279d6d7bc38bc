"""The entry point, and the one place where errors become messages."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from suresvm import __version__
from suresvm.cli.commands import (
    audit,
    compare,
    demo,
    evaluate,
    explain,
    export,
    inspect,
    predict,
    threshold,
    train,
)
from suresvm.cli.groups import flattened
from suresvm.cli.help import Page, command_with, group_with
from suresvm.cli.libsvm import predict as svm_predict
from suresvm.cli.libsvm import scale as svm_scale
from suresvm.cli.libsvm import train as svm_train
from suresvm.cli.libsvm.flags import RAW_ARGUMENTS
from suresvm.cli.terminal import TerminalReporter, say
from suresvm.runtime import progress

HELP = Page(
    sections={
        "Train and predict": "demo train predict",
        "Check and adjust a model": "evaluate threshold explain inspect export",
        "Study your data": "audit compare",
        "In place of LIBSVM's programs": "svm-train svm-predict svm-scale",
    },
    examples=[
        "suresvm demo",
        "suresvm train data.csv -o model.svm --max-error 0.01",
        "suresvm predict model.svm new.csv -o answers.csv",
    ],
)

app = typer.Typer(
    cls=group_with(HELP),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command, page in (
    (demo.demo, demo.HELP),
    (train.train, train.HELP),
    (predict.predict, predict.HELP),
    (evaluate.evaluate, evaluate.HELP),
    (threshold.threshold, threshold.HELP),
    (audit.audit, audit.HELP),
    (explain.explain, explain.HELP),
    (compare.compare, compare.HELP),
    (inspect.inspect, inspect.HELP),
    (export.export, export.HELP),
):
    app.command(cls=command_with(page))(flattened(command))
for libsvm_command, page, files in (
    (svm_train.svm_train, svm_train.HELP, "DATA [MODEL]"),
    (svm_predict.svm_predict, svm_predict.HELP, "DATA MODEL OUTPUT"),
    (svm_scale.svm_scale, svm_scale.HELP, "DATA"),
):
    app.command(
        cls=command_with(page), context_settings=RAW_ARGUMENTS, options_metavar=f"[OPTIONS] {files}"
    )(libsvm_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"suresvm {__version__}")
        raise typer.Exit


@app.callback()
def _suresvm(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Multi-class kernel SVMs that say how sure they are.

    It learns to label rows from examples, gives each answer a probability, and can leave the
    doubtful rows to a person. Each command has its own --help.
    """


@cache
def _command_line() -> Callable[..., object]:
    """Calling `app` would build all the commands again each time."""
    return typer.main.get_command(app)


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    reporter = TerminalReporter()
    try:
        with progress.reporting_to(reporter), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: reporter.notice(f"Warning: {message}")
            warnings.simplefilter("always", UserWarning)
            try:
                _command_line()(arguments, prog_name="suresvm")
            finally:
                sys.stdout.flush()
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has all that it wants, as `head` does
        return 141
    except OSError as error:
        cause = error.strerror or str(error)
        say(f"Error: {error.filename}: {cause}." if error.filename else f"Error: {cause}.")
    except MemoryError as error:
        say(f"Error: out of memory. {error}")
    except (ValueError, ImportError) as error:
        say(f"Error: {error}")
    return 1


def main() -> None:
    if hasattr(sys.stdout, "reconfigure"):  # labels must survive any locale and any redirection
        sys.stdout.reconfigure(errors="replace", encoding=None if sys.stdout.isatty() else "utf-8")
    status = run(sys.argv[1:])
    if status == 130:
        say("Interrupted.")
    if status:
        # Neither wait for threads in the middle of a long call, nor flush a dead stream again.
        sys.stderr.flush()
        os._exit(status)


def libsvm_main() -> None:
    """suresvm-svm-train and its kin, for scripts that take the path of one program."""
    sys.argv.insert(1, Path(sys.argv[0]).stem.removeprefix("suresvm-"))
    main()
