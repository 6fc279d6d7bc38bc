import bz2
import gc
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
from sklearn.datasets import dump_svmlight_file

from suresvm import load, read_table
from suresvm.features import TablePreparer

TRAIN = "-o m.svm --C 10 --gamma 1 --keep-na"


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    label = np.array(["007", "NA", "Zürich"])[np.arange(60) % 3]
    return pd.DataFrame(
        {
            "Order ID": [f"{k:04}" for k in range(60)],
            "price": (random.normal(900, 400, 60) + 500 * (np.arange(60) % 3)).round(2),
            "size": np.where(np.arange(60) == 7, np.nan, random.integers(-3, 9, 60)),
            "colour": random.choice(["red", "dark, blue", "grün"], 60),
            "town": label,
        }
    )


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", content)
    return file.getvalue()


def through(write):
    write(file := io.BytesIO())
    return file.getvalue()


def csv(table, **options):
    return table.to_csv(index=False, **options)


def arff(table):
    kinds = ["string", "real", "NUMERIC", "{red,'dark, blue',grün}", "{007,NA,Zürich}"]
    header = "".join(f"@attribute '{n}' {kind}\n" for n, kind in zip(table, kinds, strict=True))
    return f"% made up\n@RELATION orders\n{header}@data\n" + csv(
        table, header=False, na_rep="?", quotechar="'"
    )


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


SAVINGS = {
    "tabs": lambda t: csv(t, sep="\t"),
    "bars": lambda t: csv(t, sep="|"),
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "thousands": lambda t: csv(t, float_format="{:,.2f}".format),
    "european thousands": lambda t: csv(t, sep=";", float_format=european),
    "trailing minus": lambda t: csv(t, float_format=lambda v: f"{abs(v)}{'-' * int(v < 0)}"),
    "byte-order mark": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "utf-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "windows": lambda t: csv(t).encode("cp1252"),
    "old mac": lambda t: csv(t, lineterminator="\r"),
    "titles": lambda t: "sep=,\nOrders, 2024,,,\n\n" + csv(t),
    "blank lines": lambda t: csv(t).replace("\n", "\n  \n\n", 5),
    "trailing separators": lambda t: csv(t, lineterminator="\n").replace("\n", ",,\n"),
    "names": lambda t: csv(t.rename(columns=lambda name: f" {name.upper()} ")),
    "NA": lambda t: csv(t, na_rep="N/A"),
    "single quotes": lambda t: csv(t, quotechar="'"),
    "all in single quotes": lambda t: csv(t, quotechar="'", quoting=1),
    "R": lambda t: csv(t, sep=" ", quoting=2, na_rep="NA"),
    "utf-16 without a mark": lambda t: csv(t).encode("utf-16-be"),
    "utf-32": lambda t: csv(t).encode("utf-32"),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "bzip2": lambda t: bz2.compress(csv(t).encode()),
    "xz": lambda t: lzma.compress(csv(t).encode()),
    "zip": lambda t: zipped(csv(t)),
    "xlsx": lambda t: through(lambda file: t.to_excel(file, index=False, startrow=2)),
    "parquet": lambda t: through(t.set_index("Order ID").to_parquet),
    "arff": arff,
    "no header": lambda t: csv(t, header=False),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_same_predictions(cli, table, saving):
    content = SAVINGS[saving](table)
    Path("saved").write_bytes(content.encode() if isinstance(content, str) else content)
    table.to_csv("clean.csv", index=False)
    cli(f"train clean.csv {TRAIN}")
    expected = cli("predict m.svm clean.csv").out
    assert expected.startswith(
        "Order ID,prediction,confidence,accepted,reason,p_007,p_NA,p_Zürich\n0000,"
    )
    assert cli("predict m.svm saved").out == expected
    cli(f"train saved {TRAIN}" + " --id 1" * (saving == "no header"))
    assert cli("predict m.svm saved").out.splitlines()[1:] == expected.splitlines()[1:]


@pytest.mark.parametrize("form", ["npz", "from 0", "from 1"])
def test_formats_without_names(cli, iris, form):
    X, y = iris.iloc[:, :4].to_numpy(), np.repeat([1, -1, 7], 50)
    iris.assign(species=y).to_csv("clean.csv", index=False)
    with Path("saved").open("wb") as file:
        if form == "npz":
            np.savez(file, X=X, y=y)
        else:
            dump_svmlight_file(X, y, file, zero_based=form == "from 0", comment="made up")
    cli(f"train clean.csv {TRAIN}")
    expected = cli("predict m.svm clean.csv").frame()
    if form == "from 0":
        assert cli("predict m.svm saved", check=False).fails_with("begin at 0")
    cli(f"train saved {TRAIN} --test saved")
    pd.testing.assert_frame_equal(cli("predict m.svm saved").frame(), expected, atol=5e-3)
    frame = read_table("saved")
    assert frame.label.tolist() == y.tolist()
    np.testing.assert_array_equal(load("m.svm").predict(frame), expected.prediction)


def test_very_sparse_text_stays_sparse(cli):
    Path("words").write_text(
        "".join(f"{k % 2} {1 + k % 2}:1 {1000 * (k + 1)}:2\n" for k in range(40))
    )
    cli(f"train words {TRAIN}")
    assert load("m.svm").estimator_[-1].support_vectors_.nnz <= 80
    Path("new").write_text("2:1\n1:1 99999:1\n")
    assert cli("predict m.svm new").frame().prediction.tolist() == [1, 0]


def test_from_python_with_pandas_and_polars(table, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    frame = read_table(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(frame, table, check_dtype=False)
    preparer = TablePreparer(target="town", scale="none").fit(frame)
    names = ["price", "size", "colour=dark, blue", "colour=grün", "colour=red"]
    assert (preparer.get_feature_names_out().tolist(), preparer.identifiers_) == (
        names,
        ["Order ID"],
    )
    expected = np.column_stack(
        [table.price, table["size"].fillna(table["size"].median()), pd.get_dummies(table.colour)]
    )
    for rows in (frame, frame.convert_dtypes(), polars.from_pandas(frame)):
        np.testing.assert_array_equal(preparer.transform(rows), expected)


def test_roles_and_notices(cli, table):
    table = table.assign(shop=np.arange(60) // 6, w=np.arange(60) % 5, note="x")
    table.loc[[3, 4], "town"], table.loc[8, "town"] = None, "zürich"
    table.to_csv("t.csv", index=False)
    command = f"train t.csv {TRAIN} --target TOWN --group shop --weight w --drop note"
    assert "'size'" not in cli(command).err
    told = cli(f"{command} --verbose").err
    for text in (
        "Skipped 2 rows",
        "'Order ID' looks like",
        "'size': missing",
        "differ only by case",
    ):
        assert text in told
    model = load("m.svm").estimator_
    assert model[0].feature_names_in_.tolist() == ["price", "size", "colour"]
    assert (model[1].cv_, model.classes_.tolist()) == ("folds", ["007", "NA", "Zürich"])

    table.assign(colour="pink", town="Bern").to_csv("new.csv", index=False)
    result = cli("predict m.svm new.csv --id shop")
    assert "'pink' not seen" in result.err
    assert result.frame().shop.tolist() == table.shop.tolist()
    assert "100.00%" in cli("evaluate m.svm new.csv").out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: csv(t.assign(price=[*t.price[:9], "ten", *t.price[10:]])),
            "Row 11, column 'price': 'ten'",
        ),
        (lambda t: csv(t.assign(seen="yes")), "'seen', has one value in every row"),
        (lambda t: csv(t).replace("red", "red\0"), "NUL bytes"),
        (lambda t: csv(t.assign(town=t.price)), "looks continuous"),
        (lambda t: csv(t.assign(town=[f"r{k}" for k in range(60)])), "a label of their own"),
        (lambda t: csv(t.assign(price=[*t.price[:40], *["<5"] * 20])), "Row 42, column 'price'"),
        (
            lambda t: csv(t.assign(price=[f"{p} {'k' * (p > 900)}g" for p in t.price])),
            "one unit",
        ),
        (lambda t: csv(t.assign(price=[f"{'$€'[p > 900]}{p}" for p in t.price])), "one unit"),
        (
            lambda t: csv(
                t[["town", "town"]].set_axis(["a", "b"], axis=1).assign(a="1,234"), sep=";"
            ),
            "ambiguous",
        ),
    ],
)
def test_doubtful_tables_are_refused(cli, table, change, message):
    Path("t.csv").write_text(change(table), encoding="utf-8")
    assert cli(f"train t.csv {TRAIN}", check=False).fails_with(message)


def test_standard_input_and_flat_memory(cli, iris):
    cli(f"train iris.csv {TRAIN}")
    header, body = Path("iris.csv").read_bytes().split(b"\n", 1)
    script = (
        "import tracemalloc as t, pandas; from suresvm.cli.main import run; "
        "import suresvm.io.readers.base as base; base.CELLS_PER_BATCH = 2000; "
        "import suresvm.io.readers.delimited as own; own.BLOCK_BYTES = 10_000; t.start(); "
        "assert run('predict m.svm - -o out.csv'.split()) == 0; print(t.get_traced_memory()[1])"
    )
    small, large = (
        int(
            subprocess.check_output(
                [sys.executable, "-c", script], input=header + b"\n" + body * times
            )
        )
        for times in (20, 200)
    )
    assert len(pd.read_csv("out.csv")) == 30_000
    assert large - small < 300_000


@pytest.mark.parametrize(
    ("first", "line", "columns", "first_cell"),
    [
        ("size;colour;shape;class", "1,5;red;round;yes", ["size", "colour", "shape", "class"], 1.5),
        ("400,410,420,species", "3,1,2,oak", ["400", "410", "420", "species"], 3),
        ("colour,smoker,spam", "red,no,spam", ["colour", "smoker", "spam"], "red"),
        (",colour,class", "0,red,yes", ["Unnamed: 0", "colour", "class"], 0),
        ("?,red,yes", "3,red,yes", [0, 1, 2], np.nan),
        ("1,5;red;yes", "2,5;red;yes", [0, 1, 2], 1.5),
    ],
)
def test_hard_first_rows(tmp_path, first, line, columns, first_cell):
    (tmp_path / "t").write_text(f"{first}\n" + f"{line}\n" * 30)
    frame = read_table(tmp_path / "t")
    assert list(frame) == columns
    np.testing.assert_equal(frame.iloc[0, 0], first_cell)


def test_stray_quotes_do_not_swallow_rows(tmp_path):
    (tmp_path / "t").write_text("a,b,c\n" + '1,",x\n2,z,y\n' * 2 + "3,z,y\n" * 9)
    with pytest.raises(ValueError, match=r"Row 2.*stray quotation"):
        read_table(tmp_path / "t")


def test_categories_and_identifiers_keep_their_meaning(cli):
    rows = [
        f"1.{k}0,{('AA', 'Aa', 'aa')[k % 3]},{('0.50', 'high')[k % 2]},{k % 3}" for k in range(30)
    ]
    Path("t.csv").write_text("\n".join(["code,gene,dose,class", *rows]))
    cli(f"train t.csv {TRAIN} --drop code")
    result = cli("predict m.svm t.csv --id code")
    assert result.err == ""
    written = result.frame(dtype={"code": str})
    assert written.code.tolist() == [f"1.{k}0" for k in range(30)]
    assert written.prediction.tolist() == [0, 1, 2] * 10


def test_an_absent_identifier_is_mentioned(cli, iris):
    iris.assign(tag=[f"flower {k}" for k in range(150)]).to_csv("t.csv", index=False)
    cli(f"train t.csv {TRAIN} --id tag --target {iris.columns[-1]}")
    assert cli("predict m.svm t.csv").err == ""
    assert "lack 'tag'" in cli("predict m.svm iris.csv").err


def test_row_numbers_and_free_text_do_not_pass_in_silence(cli, iris):
    notes = [f"remark {k}" if k % 5 == 0 else "ok" for k in range(150)]
    more = pd.DataFrame({"Proben-Nr": range(150), "sample": range(1000, 1150), "note": notes})
    more.join(iris).to_csv("t.csv", index=False)
    notices = cli(f"train t.csv {TRAIN} --test 0.3 --no-enrich").err
    assert "'Proben-Nr' looks like an identifier" in notices
    assert "'sample' seems to number the rows" in notices
    assert "if it is free text" in notices
    assert "seems to number" not in cli(f"train iris.csv {TRAIN}").err


def test_an_uncalculated_formula_is_not_a_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b", "class"], [1, None, "x"], [2, 5, "y"], [3, 6, "x"]):
        book.active.append(row)
    book.active["B2"].number_format = "0.00"  # so the blank cell is stored
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["b"].isna().tolist() == [True, False, False]
    book.active["B4"] = "=A4*2"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="B4 holds a formula"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("command", [f"train t.csv {TRAIN}", "evaluate m.svm t.csv"])
def test_a_column_with_no_label_at_all_is_named(cli, iris, command):
    cli(f"train iris.csv {TRAIN}")
    iris.assign(species="").to_csv("t.csv", index=False)
    assert cli(command, check=False).fails_with("No row has a label in column 'species'")


def test_a_file_of_nothing_but_repeated_headers_has_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\na,b\na,b\n")
    with pytest.raises(ValueError, match="no rows"):
        read_table(tmp_path / "t.csv", header=True)


def test_reading_closes_its_file(tmp_path, recwarn):
    (tmp_path / "few.csv").write_text("a,b\n1,x\n2,y\n")
    assert len(read_table(tmp_path / "few.csv")) == 2
    gc.collect()
    assert [str(w.message) for w in recwarn if "few.csv" in str(w.message)] == []
