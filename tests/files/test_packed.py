"""Packed rows, whose numbers pandas reads, give just what rows read cell by cell do."""

import logging
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from suresvm import read_table
from suresvm.io import batches, conversion, text
from suresvm.io.batches import whole
from suresvm.io.readers import grid, open_rows
from suresvm.io.readers.base import ReadOptions
from suresvm.io.roles import Places

KINDS = [
    lambda draw: repr(draw.gauss(0, 1) * 10 ** draw.randint(-9, 9)),
    lambda draw: f"{draw.gauss(0, 1):.18e}",
    lambda draw: f"{draw.gauss(0, 50):.2f}",
    lambda draw: f"{draw.uniform(1, 900):.3f}",
    lambda draw: f"{draw.gauss(0, 2):.3f}",
    lambda draw: f"{draw.gauss(0, 2):.0f}",
    lambda draw: str(draw.randint(0, 300)),
    lambda draw: str(draw.randint(-(10**16), 10**16)),
    lambda draw: draw.choice(["oak", "ash", "old elm", "1", "2"]),
]
GAPS = ["", "", "", "NA", "nan", "NaN", "?", "-", ".", "null", "Null", " ", "#N/A"]
ODD_WORDS = """007 -007 -01.234 00.5 1e400 -1e400 1e-400 5e-324 inf -inf -nan TRUE false +5 -0 -0.0
5. .5 .123 -.123 1.e3 1.2e3 1.234e5 1.000 +1.234 1234.567 1e5 1_000 0x1F 1d5 1e 3+ 5% $5 (5) 5-
1.2.3 9007199254740993 9223372036854775807 9223372036854775808 x0 total"""
ODD_CELLS = [
    *ODD_WORDS.split(),
    *["1" * 19, "-" + "1" * 19, "1" * 30, "0." + "1" * 40, "-" + "0" * 5000 + "1"],
    *["1,5", "1,234", '"1,5"', '"1,234"', '"1.5"', '"7"', '""', '"a""b"', '"a"b', '5" nail', '"'],
    *['"two\nlines"', '"a\rb"', '" 5"', ' "5"', "'5'", " 5", "  5", "1.234 ", "1 234", "1e 5"],
    *["\x0b5", "5\x0c", "é", "\xa0", "\uff15", "\u22125", "\x85", "\ufeff5", "5\x1a", "5\0"],
]


def awkward_table(draw):
    """A file's bytes: plain on the whole, with a few slips in its cells and its lines."""
    separator, width = draw.choice(",,,,;\t| "), draw.randint(1, 5)
    kinds, n_rows = draw.choices(KINDS, k=width), draw.randint(5, 70)
    rows = [[kind(draw) for kind in kinds] for _ in range(n_rows)]
    for cells, most in ((draw.sample(GAPS, 2), 8), (ODD_CELLS, 4)):
        for _ in range(draw.choice([0, draw.randint(1, most)])):
            draw.choice(rows)[draw.randrange(width)] = draw.choice(cells)
    if draw.random() < 0.15:
        rows = [[f'"{row[0]}"', *row[1:]] for row in rows]
    between = separator + " " * (draw.random() < 0.1)
    header = between.join(f"x{k}" for k in range(width))
    lines = [header] * (draw.random() < 0.8) + list(map(between.join, rows))
    odd_lines = ["", " ", between * (width - 1), header, "1", lines[-1] + between, lines[-1] * 2]
    for _ in range(draw.choice([0, 0, 1, 2])):
        lines.insert(draw.randint(0, len(lines)), draw.choice(odd_lines))
    end = draw.choice(["\n"] * 6 + ["\r\n"] * 3 + ["\r"])
    contents = end.join(lines) + end * draw.choice([0, 1, 1, 3])
    return contents.encode(draw.choice(["utf-8"] * 9 + ["cp1252", "utf-16"]), "replace")


def mild_table(draw):
    """Clean enough to be read at once, but for one slip after the first batch, or none."""
    width = draw.randint(2, 4)
    kinds = [*draw.choices(KINDS[:5] + KINDS[6:8], k=width - 1), lambda draw: draw.choice("ab")]
    if draw.random() < 0.5:
        kinds.reverse()
    header = [f"x{k}" for k in range(width)]
    rows = [[kind(draw) for kind in kinds] for _ in range(60)]
    at = draw.choice([-1, draw.randrange(20, 58)])
    row = rows[at]
    if draw.random() < 0.6:
        row[draw.randrange(width)] = draw.choice(ODD_CELLS + GAPS)
    else:
        odd_rows = [[row], [header], [[]], [row[:-1]], [[*row, "1"], row[:-1]], [[], row[:-1]]]
        rows[at:at] = draw.choice(odd_rows)
    separator, end = draw.choice(",,\t;"), draw.choice(["\n", "\r\n"])
    lines = map(separator.join, [header] * (draw.random() < 0.8) + rows)
    return (end.join(lines) + end * draw.randint(0, 2)).encode()


def outcome(path, places, options, caplog):
    """All that reading shows: the columns to the bit or the error, and the notices."""
    caplog.clear()
    try:
        with open_rows(path, options) as rows:
            batch = whole(rows, places, options)
    except ValueError as error:
        return str(error), set(caplog.messages)
    columns = [
        (
            name,
            cells.dtype,
            cells.to_numpy().tobytes() if cells.dtype.kind in "if" else repr([*cells]),
        )
        for name, cells in batch.table.items()
    ]
    return columns, list(batch.table.index), batch.file, set(caplog.messages)


@pytest.mark.parametrize(("seed", "is_mild"), [(0, False), (1, False), (2, True), (3, True)])
def test_awkward_tables_read_the_same_either_way(
    seed, is_mild, tmp_path, monkeypatch, caplog, calls_of
):
    caplog.set_level(logging.INFO, "suresvm")
    monkeypatch.setattr(grid, "CELLS_PER_BATCH", 1)
    monkeypatch.setattr(grid, "_SAMPLE_ROWS", 20)
    monkeypatch.setattr("suresvm.io.readers.delimited._SAMPLE_LINES", 10)
    monkeypatch.setattr(text, "_PART_BYTES", 150)
    taken, parsed = calls_of(text.Lines, "take"), calls_of(conversion, "PlainColumns")
    at_once = calls_of(batches, "read_at_once")
    monkeypatch.setattr("suresvm.io.at_once._PART_BYTES", 200)
    draw, path = random.Random(seed), tmp_path / "table.csv"
    for _ in range(100):
        path.write_bytes((mild_table if is_mild else awkward_table)(draw))
        places = draw.choice([Places(), Places(), Places(target=0), Places(numbers=frozenset([0]))])
        options = ReadOptions(decimal=draw.choice([None] * 8 + [".", ","]))
        outcomes = []
        for fewest in (1, np.inf):
            monkeypatch.setattr(grid, "_FEWEST_PACKED_ROWS", fewest)
            outcomes.append(outcome(path, places, options, caplog))
        assert outcomes[0] == outcomes[1], path.read_bytes()
    assert sum(call.result is not None for call in taken) > 50
    assert sum(len(call.result.numbers) for call in parsed) > 200
    assert sum(call.result is not None for call in at_once) > 3 or not is_mild


@pytest.fixture
def usual(tmp_path):
    """Numbers of all 17 digits, counts, gaps and labels."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(1500, 3)), columns=["a", "b", "c"])
    frame["b"] = frame.b.round(3).mask(generator.random(len(frame)) < 0.05)
    frame["count"] = generator.integers(0, 50, len(frame))
    return frame.assign(label=np.where(frame.a > 0, "größer, ja", "no"))


@pytest.mark.parametrize(
    "style",
    [{}, {"sep": ";"}, {"sep": "\t", "na_rep": "NA"}, {"lineterminator": "\r\n", "quoting": 2}],
)
def test_a_usual_table_is_packed_and_only_its_labels_are_looked_at(
    usual, style, tmp_path, monkeypatch, calls_of
):
    monkeypatch.setattr(grid, "CELLS_PER_BATCH", 2000)
    usual.to_csv(tmp_path / "usual.csv", index=False, **style)
    taken, parsed = calls_of(text.Lines, "take"), calls_of(conversion, "PlainColumns")
    surveyed = calls_of(conversion, "to_words")
    pd.testing.assert_frame_equal(read_table(tmp_path / "usual.csv"), usual, check_exact=True)
    assert [len(call.result.starts) for call in taken] == [400, 400, 400, 300]
    assert [len(call.result.numbers) for call in parsed] == [4] * 4
    assert len(surveyed) == 4


def test_train_and_predict_pack_their_rows_and_answer_the_same(cli, usual, monkeypatch, calls_of):
    usual[:300].to_csv("usual.csv", index=False)
    parsed, outputs = calls_of(conversion, "PlainColumns"), []
    for fewest in (grid._FEWEST_PACKED_ROWS, np.inf):
        monkeypatch.setattr(grid, "_FEWEST_PACKED_ROWS", fewest)
        cli("train usual.csv -o m.svm --C 1 --gamma 1")
        outputs.append(cli("predict m.svm usual.csv").out)
    assert [list(call.result.numbers) for call in parsed] == [[0, 1, 2, 3]] * 2
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("style", [{}, {"sep": "\t", "lineterminator": "\r\n", "header": False}])
def test_a_clean_file_is_read_at_once(usual, style, tmp_path, monkeypatch, calls_of):
    monkeypatch.setattr(grid, "CELLS_PER_BATCH", 2000)
    clean = usual.drop(columns="b").assign(label=np.where(usual.a > 0, "yes", "no"))
    clean.to_csv(tmp_path / "clean.csv", index=False, **style)
    at_once = calls_of(batches, "read_at_once")
    frame = read_table(tmp_path / "clean.csv").set_axis(clean.columns, axis=1)
    pd.testing.assert_frame_equal(frame, clean, check_exact=True)
    assert at_once[0].result is not None


def test_a_fault_after_packed_rows_has_its_own_number(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CELLS_PER_BATCH", 600)
    path = Path(tmp_path, "table.csv")
    for fault, message in {
        b"1,2,3": "Row 1002 has 3 fields",
        b"1,\x81": "Line 1002 is not",
    }.items():
        path.write_bytes(b"a,b\n" + b"1,2.5\n" * 1000 + fault + b"\n")
        with pytest.raises(ValueError, match=message):
            read_table(path)
