"""The entry point, and the one place where errors become messages."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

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
    serve,
    threshold,
    train,
    update,
)
from suresvm.cli.groups import flattened
from suresvm.cli.libsvm import RAW_ARGUMENTS
from suresvm.cli.libsvm import predict as svm_predict
from suresvm.cli.libsvm import scale as svm_scale
from suresvm.cli.libsvm import train as svm_train
from suresvm.cli.options import PANELS
from suresvm.cli.terminal import TerminalReporter, say
from suresvm.runtime import progress


def _arranged(params: list[Any]) -> list[Any]:
    """In the order of `PANELS`, where Typer would order the panels by their first options."""
    for param in params:
        if getattr(param, "is_flag", False):
            param.metavar = ""  # Typer's "<bool>" would suggest that it takes a value
    return sorted(params, key=lambda param: [None, *PANELS].index(param.rich_help_panel))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _arranged(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _arranged(super().get_params(ctx))


def _epilog(*examples: str) -> str:
    # In Markdown, two spaces keep the line break after them.
    return "  \n".join(["For example:", *(f"suresvm {example}" for example in examples)])


app = typer.Typer(
    cls=_Group,
    epilog=_epilog(
        "demo",
        "train data.csv -o model.svm --max-error 0.01",
        "predict model.svm new.csv -o answers.csv",
    ),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",  # it wraps docstrings anew, and leaves square brackets alone
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _add(panel: str, command: Callable[..., None], *examples: str, **settings: Any) -> None:
    register = app.command(
        cls=_Command, rich_help_panel=panel, epilog=_epilog(*examples), **settings
    )
    register(flattened(command))


def _add_libsvm(command: Callable[..., None], files: str, *examples: str) -> None:
    settings = {"context_settings": RAW_ARGUMENTS, "options_metavar": f"[OPTIONS] {files}"}
    _add("In place of LIBSVM's programs", command, *examples, **settings)


_USE, _CHECK, _STUDY = "Train and predict", "Check and adjust a model", "Study your data"
_add(_USE, demo.demo, "demo --report demo.html")
_add(
    _USE,
    train.train,
    "train data.csv -o model.svm",
    "train data.csv -o model.svm --target kind --test 0.2 --max-error 0.01",
)
_add(_USE, predict.predict, "predict model.svm new.csv -o answers.csv")
_add(_USE, serve.serve, "serve model.svm --port 8000")
_add(_CHECK, evaluate.evaluate, "evaluate model.svm test.csv --report report.html")
_add(
    _CHECK,
    update.update,
    "update model.svm reviewed.csv -o model.svm",
    "update model.svm reviewed.csv -o model.svm --training data.csv",
)
_add(_CHECK, threshold.threshold, "threshold model.svm fresh.csv -o strict.svm --max-error 0.01")
_add(_STUDY, audit.audit, "audit data.csv -o suspects.csv")
_add(_CHECK, explain.explain, "explain model.svm new.csv --row 2 --training data.csv")
_add(_STUDY, compare.compare, "compare data.csv --test 0.25")
_add(_CHECK, inspect.inspect, "inspect model.svm")
_add(_CHECK, export.export, "export model.svm -o model.onnx")
_add_libsvm(
    svm_train.svm_train, "DATA [MODEL]", "svm-train -c 10 -g 0.5 -b 1 train.txt train.model"
)
_add_libsvm(
    svm_predict.svm_predict,
    "DATA MODEL OUTPUT",
    "svm-predict -b 1 test.txt train.model answers.txt",
)
_add_libsvm(
    svm_scale.svm_scale,
    "DATA",
    "svm-scale -s ranges.txt train.txt > train.scaled",
    "svm-scale -r ranges.txt test.txt > test.scaled",
)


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
def _command_line() -> Callable[..., int | None]:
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
                # Standing alone, Typer would draw a box around a usage error.
                return _command_line()(arguments, prog_name="suresvm", standalone_mode=False) or 0
            finally:
                sys.stdout.flush()
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
        return error.exit_code
    except typer.Abort:  # Typer's name for an EOFError
        say("Aborted!")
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
    # Imports and compilation make millions of objects that stay. Python would search them for
    # cycles again and again, and at the exit, which is a quarter of a short command's time.
    gc.set_threshold(20_000, 10, 100)
    atexit.register(gc.freeze)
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
