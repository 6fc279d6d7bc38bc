"""The plain words that end a command's output: what its terms and figures mean, and what is next.

They go to standard error, so that scripts read the same standard output as ever.
"""

import shlex
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from suresvm.cli.terminal import Facts, say
from suresvm.runtime.wording import counted

if TYPE_CHECKING:
    from suresvm.evaluation.figures import Figures

_WIDTH = 80


def close(terms: Facts, result: str = "", steps: Facts | None = None, opening: str = "") -> None:
    """`steps` are purposes with their commands. The result comes late, where the eye stops."""
    blocks = [_wrapped(opening)]
    if terms:
        longest = max(len(name) for name, _ in terms)
        blocks.append("\n".join(_wrapped(text, f"  {name:{longest}}  ") for name, text in terms))
    blocks.append(_wrapped(result))
    blocks.append("\n".join(f"  {purpose}: {command}" for purpose, command in steps or ()))
    sys.stdout.flush()  # where both streams share a pipe, the results must come first
    say("\nIn plain words:\n" + "\n\n".join(filter(None, blocks)))


def _wrapped(text: str, lead: str = "  ") -> str:
    """No line breaks inside a flag or a hyphenated name."""
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def command(*words: object) -> str:
    return shlex.join(["suresvm", *map(str, words)])


def outcome(figures: "Figures", kind: str, remarks: Sequence[str] = ()) -> str:
    """How many rows of this `kind`, such as "test row", were answered, and how many wrongly."""
    n_rows, results = figures.values["n_samples"], figures.results
    if results is None:
        n_wrong = round(figures.values["error_rate"] * n_rows)
    else:
        n_wrong = int(results.wrong.sum())
    rows = counted(n_rows, kind)
    if results is None or results.accepted.all():
        sentences = [f"Of {rows}, the model answered all and got {n_wrong:,} wrong."]
    else:
        n_answered, n_missed = results.accepted.sum(), results.wrong[results.accepted].sum()
        answered = f"{n_answered:,} and got {n_missed:,} of those wrong" if n_answered else "none"
        sentences = [
            f"Of {rows}, the model answered {answered}.",
            f"It rejected {n_rows - n_answered:,}, for a person to decide.",
            f"Made to answer all, it would get {n_wrong:,} wrong.",
        ]
    if abs(n_wrong / n_rows - figures.values["error_rate"]) > 1e-9:
        sentences.append("These are plain counts, while the rates above are weighted.")
    return " ".join([*sentences, *remarks])
