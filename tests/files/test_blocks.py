"""Arrow's blocks and whole columns, against the csv module and one cell at a time."""

import csv
import io
import math
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from suresvm import load, read_table
from suresvm.io import conversion
from suresvm.io.readers import delimited
from suresvm.tables.numerals import readings

TRAIN = "-o m.svm --C 10 --gamma 1"
CELLS = [
    "oak",
    "old elm",
    "a,b",
    "a;b",
    'say "so"',
    '"',
    "two\nlines",
    "\n\nx",
    "a,b;c|d\te,f\ng,h",
    "é",
    "",
    "x\ty",
]


@pytest.fixture(params=[60, 2**22], ids=["small blocks", "one block"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize("seed", range(12))
def test_cells_are_those_that_the_csv_module_wrote(any_blocks, seed):
    draw = random.Random(seed)
    rows = [[f"r{k}", draw.choice(CELLS), draw.choice(CELLS)] for k in range(400)]
    text = io.StringIO(newline="")
    separator, end = draw.choice(",;\t|"), draw.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=draw.choice([0, 1]))
    for row in [["name", "a", "b"], *rows]:
        writer.writerow(row + [""] * (draw.random() < 0.03))
        text.write(end * (draw.random() < 0.03))
    Path("t").write_bytes(text.getvalue().encode(draw.choice(["utf-8", "utf-16", "cp1252"])))
    assert read_table("t").to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"1,2,3", "Row 1502 has 3 fields"),
        (b"1,\x81", "Line 1502 is not"),
        (b'1,"open\n2,z', "Row 1502 cannot be read: a quotation mark is never closed"),
        (b'1,"late\nthe 5" screen', "Row 1502 cannot be read: a stray quotation mark"),
    ],
)
def test_a_fault_has_the_number_that_an_editor_shows(any_blocks, fault, message):
    Path("t").write_bytes(b"a,b\n" + b'1,"x\ny"\n2,z\n' * 500 + fault + b"\n")
    with pytest.raises(ValueError, match=message):
        read_table("t")


@pytest.mark.parametrize("separator", [", ", "   ", " ", " ; ", "§"])
def test_padding_around_quoted_cells(any_blocks, separator):
    lines = [f'  {k}{separator}"a, b  ""{k}"""{separator}x' for k in range(300)]
    Path("t").write_text("\n".join([separator.join("nty"), *lines]), "utf-8")
    frame = read_table("t", separator="§" if separator == "§" else None)
    assert frame.n.tolist() == list(range(300))
    assert frame.t.str.strip().tolist() == [f'a, b  "{k}"' for k in range(300)]


SPELLINGS = {
    "1.5": 1.5,
    "-1,5": -1.5,
    "1,234,567.25": 1234567.25,
    "1.234.567,25": 1234567.25,
    "12,34,567": 1234567,
    "1'234.5": 1234.5,
    "1\u202f234,5": 1234.5,
    "\u22122,5e-3": -0.0025,
    ".5": 0.5,
    "+5.": 5,
    "12,5 %": 0.125,
    "(₹1,200.50)": -1200.5,
    "$(5)": -5,
    "-₩ 300": -300,
    "₺-4,25": -4.25,
    "7,25 €": 7.25,
    "15.5-": -15.5,
    "-inf": -math.inf,
    "1e999": math.inf,
}


@pytest.mark.parametrize("word", SPELLINGS)
def test_a_number_reads_alike_in_a_column_and_alone(word):
    pd.DataFrame({"x": ["3", word, ""], "y": "a"}).to_csv("t", index=False)
    assert read_table("t").x[1] == SPELLINGS[word]
    assert set(readings(word)) - {None} == {SPELLINGS[word]}


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("first", ["1", "0.25", "0,25", "1.250", "1,250"])
def test_odd_cells_after_plain_ones_read_as_they_do_alone(first, mark):
    draw = random.Random(0)
    pieces = [*"0112.,,-+e% ()$x_'", "234", "000", "inf"]
    words = ["".join(draw.choices(pieces, k=draw.randint(1, 5))).strip() for _ in range(600)]
    words = [word for word in words if not (word.isdecimal() and word[0] == "0")]
    table = pd.DataFrame([[first] * len(words)] * 40 + [words]).add_prefix("c")
    table.to_csv("t", index=False)
    for word, found in zip(words, read_table("t", decimal=mark).iloc[-1], strict=True):
        values = [own for own in readings(word)[:: 1 if mark == "." else -1] if own is not None]
        is_missing = word in ("", "-", "--", ".")
        assert found == values[0] if values else np.isnan(found) if is_missing else found == word


@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"na_rep": "NA", "quoting": 1}]
)
def test_usual_numbers_are_cast_whole_and_to_the_last_bit(style, calls_of):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(1500, 2)), columns=["a", "b"])
    frame["b"] = frame.b.round(3).mask(generator.random(1500) < 0.05)
    frame["count"] = generator.integers(-(2**59), 2**59, 1500)
    frame.to_csv("t", index=False, **style)
    by_pattern = calls_of(conversion, "_of_any_words")
    pd.testing.assert_frame_equal(read_table("t"), frame, check_exact=True)
    assert by_pattern == []


def test_a_late_code_keeps_the_whole_column_as_it_is_spelt(any_blocks):
    Path("t").write_text("code,y\n" + "1.50,a\n" * 500 + "007,b\n")
    assert set(read_table("t").code) == {"1.50", "007"}


def test_cells_that_spill_into_columns_without_names_are_skipped_aloud(any_blocks):
    lines = ["kind,body,,"] + ["a,some text,,"] * 300
    lines[50] = lines[280] = "b,more, text, here"
    Path("t").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match="no names, are skipped in 2 rows"):
        assert read_table("t").shape == (300, 2)


def test_a_tsv_may_have_no_quoting_and_the_model_remembers(cli):
    texts = [f"{['late box', 'refund due'][k % 2]} number {k}" for k in range(60)]
    texts[40] = '"' + texts[40]
    Path("t").write_text("text\ty\n" + "".join(f"{t}\t{k % 2}\n" for k, t in enumerate(texts)))
    assert read_table("t").text.tolist() == texts
    cli(f"train t {TRAIN}")
    Path("new").write_text('text\n"late box\nrefund due"\n')
    assert cli("predict m.svm new").frame().prediction.tolist() == [0, 1]


def test_quoting_can_be_turned_off():
    Path("t").write_text('a,b\n"x,1\ny,2\n')
    with pytest.raises(ValueError, match="--quote none"):
        read_table("t")
    assert read_table("t", quote="none").a.tolist() == ['"x', "y"]


def test_the_model_remembers_its_encoding_but_utf8_still_shows(cli):
    text = "town,y\n" + "Łódź,a\nŽižkov,b\n" * 10
    Path("t").write_bytes(text.encode("cp1250"))
    cli(f"train t {TRAIN} --encoding cp1250")
    assert "town=Łódź" in load("m.svm").estimator_[0].get_feature_names_out()
    Path("new").write_bytes(text.encode())
    results = [cli(f"predict m.svm {name}") for name in ("t", "new")]
    assert (results[0].out, results[0].err) == (results[1].out, "")


def test_a_second_encoding_in_one_file_is_refused_by_its_line():
    Path("t").write_bytes("a,y\n1,é\n".encode() + "2,é\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"Line 3 is not utf-8.*--encoding"):
        read_table("t")


def test_a_pipe_that_claims_to_seek_loses_no_rows(monkeypatch):
    class WindowsPipe(io.BytesIO):
        def seek(self, *_):
            return 0

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(WindowsPipe(b"a,y\n" + b"1,x\n" * 40_000)))
    assert len(read_table("-")) == 40_000
