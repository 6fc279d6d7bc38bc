"""Workbooks, Parquet and ARFF say what their values are."""

import re
import zipfile
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from scipy.sparse import issparse

from suresvm import SVC, load, read_table

TRAIN = "-o m.svm --C 10 --gamma 1 --cv train"


def sheet(rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    for name in merged:
        book.active.merge_cells(name)
    book.save("t.xlsx")
    return "t.xlsx"


def values(path, **options):
    frame = read_table(path, **options)
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_no_decimal_mark_applies_to_a_sheets_numbers(decimal):
    rows = [["a", "b", "y"], [1.234, "1,5", 1.234], [2, 1.234, "x"], [12.125, "2,5", "z"]]
    expected = [["a", "b", "y"], [1.234, 1.5, "1.234"], [2, 1.234, "x"], [12.125, 2.5, "z"]]
    assert values(sheet(rows), decimal=decimal) == expected


def test_a_comma_in_a_sheets_text_never_marks_thousands_in_silence(cli):
    with pytest.raises(ValueError, match="ambiguous"):
        read_table(sheet([["a", "b", "y"], [2.5, 0.5, "x"], ["1,234", 1, "z"]]))
    rows = [["a", "b", "y"], *([f"{k},500" if k else 900, k / 2, "xz"[k // 3]] for k in range(6))]
    assert "read as thousands marks" in cli(f"train {sheet(rows)} {TRAIN}").err
    assert read_table("t.xlsx").a.tolist() == [900, 1500, 2500, 3500, 4500, 5500]


def test_merged_cells_repeat_but_a_title_does_not():
    rows = [["Sales"], ["Size", None, "kind"], ["a", "b"], [1, None, "x"], [2, 3], [4, 5, "z"], [6]]
    merged = ["A1:C1", "A2:B2", "C2:C3", "A4:B4", "C4:C5", "B6:B7", "C6:C9"]
    expected = [["a", "b", "kind"], [1, 1, "x"], [2, 3, "x"], [4, 5, "z"], [6, 5, "z"]]
    assert values(sheet(rows, merged)) == expected


def test_a_column_that_is_two_cells_wide_is_one_column():
    rows = [["a", None, "y"], [1, None, "x"], [2, None, "z"]]
    frame = read_table(sheet(rows, ["A1:B1", "A2:B2", "A3:B3"]))
    assert (frame.a.tolist(), set(frame.iloc[:, 1])) == ([1, 2], {""})


def test_an_error_cell_is_neither_a_class_nor_a_category(cli):
    rows = [["a", "b", "y"], *([k, "uv"[k % 2], "xz"[k % 2]] for k in range(12))]
    told = cli(f"train {sheet(rows, A2='#DIV/0!', B3='#N/A', C4='#REF!')} {TRAIN}").err
    assert "'A2: #DIV/0!', 'B3: #N/A', 'C4: #REF!'" in told
    assert "11 rows of 2 classes" in told
    assert load("m.svm").estimator_[0].get_feature_names_out().tolist() == ["a", "b=", "b=u", "b=v"]


def test_a_row_of_errors_is_still_predicted(cli):
    cli(f"train {sheet([['a', 'y'], *([k, k // 5] for k in range(10))])} {TRAIN}")
    assert len(cli(f"predict m.svm {sheet([['a'], [1], ['#REF!'], [9]])}").frame()) == 3


def test_a_full_column_far_from_the_others_is_kept():
    rows = [[k, *[None] * 120, "xz"[k % 2]] for k in range(4)]
    assert read_table(sheet(rows)).iloc[:, -1].tolist() == list("xzxz")


@pytest.mark.parametrize("far_cell", ["XFD1", "XFD3", "ZZ900"])
def test_a_cell_far_from_the_table_is_skipped_by_name(caplog, far_cell):
    caplog.set_level("INFO", "suresvm")
    rows = [["a", "y"], [1, "x"], [2, "z"]]
    assert values(sheet(rows, **{far_cell: "note"})) == rows
    assert far_cell in caplog.text


def rewritten(path, pattern, replacement):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile("changed.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name).decode()))
    return "changed.xlsx"


def test_formulas_that_all_await_calculation_are_not_zeros():
    path = sheet([["a", "b", "y"], [1, "=A2*2", "x"], [0, "=A3*2", "z"]])
    with pytest.raises(ValueError, match="B2 holds a formula that has never been calculated"):
        read_table(rewritten(path, r"</f><v ?(/>|></v>)", "</f><v>0</v>"))
    results = iter("20")
    calculated = rewritten(path, r"</f><v ?(/>|></v>)", lambda _: f"</f><v>{next(results)}</v>")
    assert read_table(calculated).b.tolist() == [2, 0]


def test_a_strict_workbook_is_named_as_such():
    usual = r"schemas\.openxmlformats\.org/spreadsheetml/2006/main"
    path = rewritten(sheet([["a", "y"], [1, "x"]]), usual, "purl.oclc.org/ooxml/spreadsheetml/main")
    with pytest.raises(ValueError, match="Strict Open XML"):
        read_table(path)


def test_a_sheets_escapes_are_undone_and_its_durations_are_seconds():
    rows = [["wait", "y"], [timedelta(minutes=90), "a_x000D_b"], [timedelta(days=2), "c_x000D_"]]
    assert values(sheet(rows)) == [["wait", "y"], [5400, "a\rb"], [172_800, "c"]]


def test_parquets_older_and_finer_types(cli):
    columns = {
        "end": [datetime(2024, 1, 1), datetime(9999, 12, 31)] * 5,
        "at": pyarrow.array([10**12 + 7, 2 * 10**12] * 5, pyarrow.time64("ns")),
        "word": ["é".encode(), b"b"] * 5,
        "y": [Decimal("0.00000000"), Decimal("1.00000000")] * 5,
    }
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pyarrow.parquet.write_table(pyarrow.table(columns), "t", **options)
    frame = read_table("t")
    assert (frame.end[1].year, str(frame["at"][0]), frame.word[0]) == (9999, "00:16:40", "é")
    cli(f"train t {TRAIN}")
    assert load("m.svm").classes_.tolist() == ["0.00000000", "1.00000000"]


@pytest.fixture
def codes():
    return pd.DataFrame({"code": ["7", "07", "7.0", "NA", None, "?"] * 4, "y": list("abcdef") * 4})


def test_parquets_text_is_not_parsed_unless_it_holds_measurements(cli, codes):
    codes.insert(0, "size", [str(k / 4) for k in range(24)])
    codes.to_parquet("t")
    cli(f"train t {TRAIN}")
    names = ["size", "code=", "code=07", "code=7", "code=7.0", "code=?", "code=NA"]
    assert load("m.svm").estimator_[0].get_feature_names_out().tolist() == names
    assert cli("predict m.svm t").frame().prediction.tolist() == codes.y.tolist()


@pytest.mark.parametrize("kind", ["{7,07,7.0,NA,'?'}", "string"])
def test_nor_is_arffs(cli, codes, kind):
    head = f"@relation r\n@attribute code {kind}\n"
    head += "@attribute y {a,b,c,d,e,f}\n@data\n"
    Path("t").write_text(head + "7,a\n07,b\n7.0,c\nNA,d\n?,e\n'?',f\n" * 4)
    cli(f"train t {TRAIN}")
    assert cli("predict m.svm t").frame().prediction.tolist() == codes.y.tolist()


@pytest.mark.parametrize("index", [pd.RangeIndex(900, 450, -3), pd.Index(range(150)) ** 2])
def test_parquet_keeps_a_named_index(cli, iris, index, monkeypatch):
    monkeypatch.setattr("suresvm.io.readers.parquet.CELLS_PER_BATCH", 200)
    iris.set_axis(index.rename("plant id")).to_parquet("t")
    assert values("t")[0] == ["plant id", *iris]
    cli(f"train t {TRAIN}")
    assert cli("predict m.svm t").frame()["plant id"].tolist() == index.tolist()


def test_a_named_range_is_no_feature_whatever_its_name(cli, iris):
    iris.rename_axis("plant").to_parquet("t")
    cli(f"train t {TRAIN}")
    assert load("m.svm").estimator_[0].identifiers_ == ["plant"]


@pytest.mark.parametrize("keys", [["bed"], ["species", "bed"]])
def test_a_partitioned_folder_is_one_table(cli, iris, keys):
    iris.insert(0, "bed", ["007", "7", "a b/c"] * 50)
    iris.to_parquet("t", partition_cols=keys)
    iris.to_parquet("t/_temporary", partition_cols=keys)
    Path("t/plot.png").touch()
    found = read_table("t")
    assert list(found) == list(iris)
    assert sorted(found.to_numpy().tolist()) == sorted(iris.to_numpy().tolist())
    assert "150 rows of 3 classes" in cli(f"train t {TRAIN}").err
    next(Path("t").glob("[sb]*")).joinpath("lost.parquet").touch()
    assert cli(f"train t {TRAIN}", check=False).fails_with("Parquet")


def test_a_folders_parts_come_in_the_order_of_their_numbers(tmp_path):
    for k in range(12):
        pd.DataFrame({"a": [k]}).to_parquet(tmp_path / f"part.{k}.parquet")
    assert read_table(tmp_path).a.tolist() == list(range(12))


HEAD = """% a comment
@RELATION 'r s' % another
@attribute 'a\\'s' numeric % a {third}
@attribute\tb {u v 'w x'}
@Attribute c string
@data % the last
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1,v,z % it's, checked", [1, "v", "z"]),
        ("1,v,z% checked", [1, "v", "z"]),
        ("1\tv  z", [1, "v", "z"]),
        ("1 ,\t'w x' z,", [1, "w x", "z"]),
        ("1,?,'?'", [1, "", "?"]),
        ("1,u,'5% of {a, b}'", [1, "u", "5% of {a, b}"]),
        (r"""1,u,'a\tb\nc\\d\'e\"f\%g\101'""", [1, "u", "a\tb\nc\\d'e\"f%gA"]),
        ('1,u,"it\'s", {1}', [1, "u", "it's"]),
        ("{2 z}", [0, "u", "z"]),
        ("{0\t3 , 1 'w x',2 z} {1.0} % {0 1}", [3, "w x", "z"]),
        ("1,w x,O'Neil <5%", [1, "w x", "O'Neil <5%"]),  # which Weka refuses
    ],
)
def test_arff_rows(tmp_path, line, expected):
    (tmp_path / "t").write_text(f"{HEAD}{line}\n")
    assert values(tmp_path / "t") == [["a's", "b", "c"], expected]


@pytest.mark.parametrize(
    "line", ["1,u", "1 u z z", "1,u,'z", "{3 1}", "{0}", "{0 1", "1,u,z,{-1}", "1,u,z,{x}"]
)
def test_a_bad_arff_row_is_named(tmp_path, line):
    (tmp_path / "t").write_text(f"{HEAD}{line}\n")
    with pytest.raises(ValueError, match="Row 7"):
        read_table(tmp_path / "t")


def test_nominal_values_that_a_comment_cuts_short_are_refused(tmp_path):
    (tmp_path / "t").write_text("@relation r\n@attribute c {5% off,5% more}\n@data\n5% off\n")
    with pytest.raises(ValueError, match="Row 2: the values of 'c' have no end"):
        read_table(tmp_path / "t")


def test_arff_weights_weigh_the_rows(cli, iris):
    weights = np.arange(150) % 4 / 2
    head = "".join(f"@attribute '{name}' real\n" for name in iris.columns[:4])
    head += "@attribute species {setosa,versicolor,virginica}\n"
    rows = iris.assign(w=[f"{{{w}}}" for w in weights]).to_csv(index=False, header=False)
    Path("t").write_text(f"@relation r\n{head}@data\n{rows}")
    iris.assign(w=weights).to_csv("w.csv", index=False)
    found = []
    for data in ("t", "w.csv --weight w --target species", "iris.csv"):
        cli(f"train {data} {TRAIN}")
        found.append(cli("predict m.svm iris.csv").out)
    assert found[0] == found[1] != found[2]
    with pytest.warns(UserWarning, match="weights"):
        read_table("t")


@pytest.mark.parametrize("kind", ["numeric", "{0,1}"])
def test_a_sparse_arff_stays_sparse(cli, kind, monkeypatch):
    monkeypatch.setattr("suresvm.io.readers.base.CELLS_PER_BATCH", 16)
    random, y = np.random.default_rng(0), np.arange(60) % 2
    X = (random.random((60, 300)) < 0.02) + 0.0
    X[:, 0] = y
    head = "@attribute y {no,yes}\n" + "".join(f"@attribute w{k} {kind}\n" for k in range(300))
    rows = [
        ["0 yes"] * label + [f"{k + 1} 1" for k in np.flatnonzero(row)] + ["2 ?"] * (not row[1])
        for row, label in zip(X, y, strict=True)
    ]
    Path("t").write_text(
        f"@relation r\n{head}@data\n" + "".join(f"{{{','.join(r)}}}\n" for r in rows)
    )
    cli(f"train t {TRAIN} --target y --drop w1")
    assert issparse(load("m.svm").estimator_[-1].support_vectors_)
    X = np.delete(X, 1, axis=1)
    expected = SVC(C=10, gamma=1, cv="train").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        cli("predict m.svm t").frame().filter(like="p_"), expected, atol=1e-3
    )
    np.testing.assert_allclose(load("m.svm").predict_proba(read_table("t")), expected, atol=1e-3)
    assert (
        "0.00%"
        in cli("train t -o m.svm --C 9 --gamma 0.1 --target y --test 0.3 --max-error 0.1").out
    )


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_the_decimal_mark_applies_to_amounts_that_are_text(cli, name):
    weights = [f"{k},250 kg" for k in range(1, 42)]
    frame = pd.DataFrame({"mass": weights, "y": ["a"] * 20 + ["b"] * 21})
    frame.to_csv("t.csv", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_parquet("t.parquet")
    cli(f"train {name} {TRAIN} --decimal ,")
    assert load("m.svm").predict(pd.DataFrame({"mass": [3.25, 39.25]})).tolist() == ["a", "b"]
