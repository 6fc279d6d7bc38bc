"""The writers work a column at a time, and give what Python's own do a row at a time."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from suresvm.io.output import CsvWriter, JsonLinesWriter
from suresvm.rejection.rule import Answers

CLASSES = np.array(['a, "b"', "=sum", "50%s"], object)
IDENTIFIERS = {"id": np.array(["two\nlines", "", "a\rb"], object)}
ANSWERS = Answers(
    proba=np.array([[1 / 3, 2 / 3, 0], [1, 1e-30, 0], [0.25, 0.25, 0.5]]),
    chosen=np.array([1, 0, 2]),
    reason=np.array(["", "unusual: size, in cm", "novel"], object),
    candidates=[np.array([1, 0]), np.array([], int), np.array([2])],
)


def written(writer):
    file = io.StringIO(newline="")
    writer(file, CLASSES).write(IDENTIFIERS, ANSWERS, {})
    return file.getvalue()


def test_csv_is_byte_for_byte_that_of_the_csv_module():
    own, third, two_thirds = (
        ["prediction", "confidence", "accepted", "reason"],
        "0.333333333",
        "0.666666667",
    )
    expected = io.StringIO(newline="")
    csv.writer(expected).writerows(
        [
            ["id", *own, 'p_a, "b"', "p_=sum", "p_50%s", "candidates"],
            ["two\nlines", "'=sum", two_thirds, "true", "", third, two_thirds, 0, '\'=sum|a, "b"'],
            ["", 'a, "b"', 1, "false", "unusual: size, in cm", 1, "1e-30", 0, ""],
            ["a\rb", "50%s", 0.5, "false", "novel", 0.25, 0.25, 0.5, "50%s"],
        ]
    )
    assert written(CsvWriter) == expected.getvalue().replace("\r\n", "\n")


def test_json_lines_keep_every_digit():
    records = list(map(json.loads, written(JsonLinesWriter).splitlines()))
    assert [[own[f"p_{label}"] for label in CLASSES] for own in records] == ANSWERS.proba.tolist()
    assert [own["accepted"] is True for own in records] == [True, False, False]


@pytest.mark.parametrize(
    ("cell", "field"),
    [("-1.5e3", "-1.5e3"), ("-", "-"), (" @a", "'@a"), ("-1+1", "'-1+1"), ("a\r=1", "a\r=1")],
)
def test_no_cell_becomes_a_formula_or_a_row(cell, field):
    file = io.StringIO(newline="")
    CsvWriter(file, CLASSES).write({"id": np.array([cell] * 3, object)}, ANSWERS, {})
    file.seek(0)
    assert [row[0] for row in csv.reader(file)] == ["id", field, field, field]


def test_a_terminal_gets_no_control_character():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    names = np.array(["a\x1b[2J", "\x9b", "b\x07"], object)
    CsvWriter(file := Terminal(), names).write({"\x1b": names}, ANSWERS, {})
    assert file.getvalue().replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["out.xlsx", "out.PARQUET", "out.csv.zst"])
@pytest.mark.parametrize("command", ["predict model.svm iris.csv", "audit iris.csv"])
def test_text_is_not_written_under_the_name_of_another_format(cli, iris, command, name):
    cli("train iris.csv -o model.svm --C 1 --gamma 1")
    assert cli(f"{command} -o {name}", check=False).fails_with(Path(name).suffix.lower())
    assert not Path(name).exists()
