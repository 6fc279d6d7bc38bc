"""JSON Lines in and out, against CSV and against the same records in Python."""

import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from xopen import xopen

from suresvm import SVC, load, read_table, save
from suresvm.io.readers import base

QUICK = "--C 10 --gamma 1"


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def parsed(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


@pytest.fixture
def records(cli, iris):
    """The rows of iris.csv, which are also in iris.jsonl; and model.svm is trained on them."""
    rows = iris.to_dict("records")
    Path("iris.jsonl").write_text(as_lines(rows))
    cli(f"train iris.csv -o model.svm --threshold 0.9 {QUICK}")
    return rows


def test_every_command_reads_what_it_reads_in_csv(cli, records):
    cli(f"train iris.jsonl -o other.svm --threshold 0.9 {QUICK}")
    assert cli("predict other.svm iris.jsonl").out == cli("predict model.svm iris.csv").out
    assert cli("evaluate other.svm iris.jsonl").out == cli("evaluate model.svm iris.csv").out
    pd.testing.assert_frame_equal(read_table("iris.jsonl"), read_table("iris.csv"))


@pytest.mark.parametrize(
    "packed",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: f"\n {text.rstrip()}".encode("utf-16"),
    ],
    ids=["plain", "gzip", "windows", "utf-16"],
)
def test_in_a_file_of_any_name_and_in_a_pipe(cli, records, packed, monkeypatch):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    content, expected = packed(as_lines(records)), cli("predict model.svm iris.csv").out
    Path("rows").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(content)))
    assert cli("predict model.svm rows").out == cli("predict model.svm -").out == expected


@pytest.mark.parametrize("ending", [".gz", ".bz2", ".xz"])
def test_an_output_is_compressed_as_its_name_says(cli, records, ending):
    pd.DataFrame(records).to_csv("new.csv", index=False)
    for name in ("out.csv", "out.jsonl"):
        cli(f"predict model.svm new.csv -o {name}")
        cli(f"predict model.svm new.csv -o {name}{ending}")
        with xopen(name + ending, "rb") as file:
            assert file.read() == Path(name).read_bytes() != Path(name + ending).read_bytes()


def test_the_output_has_the_columns_of_the_csv(cli, records):
    text = cli("predict model.svm iris.csv --jsonl").out
    table = cli("predict model.svm iris.csv").frame()
    assert set(table["reason"]) == {"", "low confidence"}
    pd.testing.assert_frame_equal(pd.DataFrame(parsed(text)), table, rtol=1e-8, atol=0)
    for output in ("out.jsonl", "out.NDJSON", "out.txt --jsonl"):
        cli(f"predict model.svm iris.csv -o {output}")
        assert Path(output.split()[0]).read_text() == text


def test_lines_are_read_as_records_are_in_python(cli, records, monkeypatch):
    monkeypatch.setattr(base, "CELLS_PER_BATCH", 1)
    rows = [{"width": "1.7", "length": 5, "tags": [{}], "sepal width": None}] * 40
    rows += [records[0] | {"width": True}, dict(reversed(records[70].items()))]
    Path("new").write_text(as_lines(rows))
    found = pd.DataFrame(parsed(cli("predict model.svm new --jsonl").out))
    assert found.filter(like="p_").to_numpy() == pytest.approx(
        load("model.svm").predict_proba(rows)
    )


@pytest.mark.parametrize(
    "names",
    [
        [2**60 + 1, None],
        [2**60 + 1, 0.5],
        [1, 2],
        ["007", "=1+1"],
        [1.5, None],
        ["Zürich\n", 7],
        [True, 0],
    ],
)
def test_identifiers_come_back_as_they_were(cli, records, names):
    Path("new").write_text(as_lines(records[0] | {"id": own, "reason": "r"} for own in names))
    lines = parsed(cli("predict model.svm new --jsonl --id id --id reason").out)
    assert json.dumps([line["id"] for line in lines]) == json.dumps(names)
    assert (lines[0]["input_reason"], lines[0]["reason"]) == ("r", "")


@pytest.mark.parametrize("labels", [[1, 2], [False, True], ["007", "NA"]])
def test_labels_keep_their_type(cli, labels):
    Path("rows").write_text(as_lines({"size": k / 7, "y": labels[k > 9]} for k in range(20)))
    cli(f"train rows -o model.svm {QUICK} --keep-na")
    first, *_, last = parsed(cli("predict model.svm rows --jsonl").out)
    assert json.dumps([first["prediction"], last["prediction"]]) == json.dumps(labels)


def test_numbers_in_quotes_are_numbers_but_codes_are_not(cli, monkeypatch):
    monkeypatch.setattr(base, "CELLS_PER_BATCH", 1)
    rows = [{"size": f"{k % 4}.5", "zip": "07" if k < 3 else "10", "y": k % 2} for k in range(40)]
    Path("rows").write_text(as_lines(rows))
    cli(f"train rows -o model.svm {QUICK}")
    assert load("model.svm").estimator_[0].get_feature_names_out().tolist() == [
        "size",
        "zip=10",
        "zip=7",
    ]


def test_votes_have_no_confidence(cli, records, iris):
    save(SVC(probability=False).fit(iris.iloc[:, :4], iris["species"]), "votes.svm")
    first = parsed(cli("predict votes.svm iris.jsonl --jsonl").out)[0]
    assert first == {"prediction": "setosa", "confidence": None, "accepted": True, "reason": ""}


def test_a_key_that_comes_late_is_a_column_and_not_the_labels(cli, records, monkeypatch):
    monkeypatch.setattr(base, "CELLS_PER_BATCH", 1)
    late = [record | {"site": "north"} for record in records[-10:]]
    Path("rows").write_text(as_lines([{"width": 1}, *records[:-10], *late]))
    told = cli(f"train rows -o late.svm {QUICK}").err
    assert "Skipped 1 row with no label" in told
    assert "150 rows of 3 classes (column 'species')" in told
    assert "site=north" in load("late.svm").estimator_[0].get_feature_names_out()


def test_nested_values_must_be_dropped(cli, records):
    Path("rows").write_text(as_lines([*records, {"tags": ["a"]} | records[0]]))
    refused = cli(f"train rows -o other.svm {QUICK}", check=False)
    assert refused.fails_with("'tags' holds lists or records, as in row 151")
    assert "151 rows" in cli(f"train rows -o other.svm --drop tags {QUICK}").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"width": 1, "len', "Line 3 is not JSON: Unterminated string starting at character 14"),
        ('{"width": 1} {"width": 2}', "Line 3 is not JSON: Extra data"),
        ("[1, 2, 3, 4]", "Line 3 is no object: '[1, 2, 3, 4]'"),
        ('{"width": ' + "[" * 10**5, "Line 3 has a number too long, or a nesting too deep"),
        ('{"width": ' + "9" * 5000 + "}", "Line 3 has a number too long"),
        ('{"width": "wide"}', "Row 3, column 'width': 'wide' is not a number"),
        ('{"width": 1e999}', "Row 3, column 'width': the value is infinite"),
        ('{"width": [1]}', "'width' holds lists or records, as in row 3"),
        ('{"colour": 1}', "Row 3 has none of the model's columns"),
        ('{"length": 1, "widht": 1}', "Row 3 lacks 'width' but has 'widht'"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_is_named_and_the_old_output_stays(cli, records, line, message):
    Path("new").write_text(f"{as_lines(records[:1])}\n{line}\n{as_lines(records[:1])}")
    Path("out.jsonl").write_text("old")
    assert cli("predict model.svm new -o out.jsonl", check=False).fails_with(message)
    assert Path("out.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"width": 1}]', "one whole object"),
        ('{\n  "width": 1\n}', "one whole object"),
        ("{'width': 1}", "double quotes"),
        ('// export\n{"width": 1}', "Line 1 is not JSON"),
        ('{"width": 1}', "lack 3 of the model's columns"),
    ],
)
def test_other_json_is_refused_with_the_reason(cli, records, text, message):
    Path("new").write_text(text)
    assert cli("predict model.svm new", check=False).fails_with(message)


def test_a_model_without_names_does_not_go_by_the_order_of_keys(cli, records, iris):
    save(SVC().fit(iris.iloc[:, :4].to_numpy(), iris["species"]), "bare.svm")
    assert cli("predict bare.svm iris.jsonl", check=False).fails_with("without column names")


def test_a_header_in_braces_is_still_a_table(tmp_path):
    (tmp_path / "table").write_text("{a},b\n1,2\n3,4\n")
    assert read_table(tmp_path / "table").to_dict("list") == {"{a}": [1, 3], "b": [2, 4]}


def test_half_an_emoji_is_a_replacement_character(cli, records):
    Path("new").write_text(as_lines([records[0] | {"id": "B\ud83d"}]))
    assert cli("predict model.svm new --id id").frame()["id"].tolist() == ["B\ufffd"]


def test_keys_of_single_lines_make_no_columns(records):
    Path("rows").write_text(as_lines({f"seen {k}": 1} | records[k % 150] for k in range(900)))
    with pytest.warns(UserWarning, match="under 1% of the lines have are skipped: 'seen 0'"):
        assert list(read_table("rows")) == list(records[0])
