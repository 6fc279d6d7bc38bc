"""Prediction reads a file as training did, and no row that fits the model is lost."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from suresvm import SVC, AutoClassifier, load, read_table, save
from suresvm.tables.numerals import split_unit

TRAIN = "-o m.svm --C 10 --gamma 1 --cv train"
WORDS = [
    f"{hue},{seats},{'bus' if seats == 'lots' else 'cab'}"
    for seats in ("2", "lots", "4", "6")
    for hue in ("tan", "jet", "ash")
] * 3


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def assert_read_as(cli, name, rows, flags=""):
    """The command gives what Python gives for those values."""
    model = load("m.svm")
    found = cli(f"predict m.svm {name} {flags}").frame().filter(like="p_")
    np.testing.assert_allclose(found, model.predict_proba(np.array(rows, object)), atol=1e-7)


@pytest.mark.parametrize("flags", ["", "--no-header"])
@pytest.mark.parametrize(
    "first", ["jet,lots,bus", "pink,lots,bus", ",lots,", "pink,many,bus", "jet,,"]
)
@pytest.mark.parametrize("n_more", [0, 1, 30])
def test_words_without_a_header_keep_their_first_row(cli, first, n_more, flags):
    write("t", *WORDS)
    cli(f"train t {TRAIN}")
    write("new", *(lines := [first, *WORDS[:n_more]]))
    assert_read_as(cli, "new", [line.split(",") for line in lines], flags)


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize("first", ["jet,lots,bus", ",lots,bus", ",,bus", "tan,,cab"])
def test_so_does_training(tmp_path, first, header):
    write(tmp_path / "t", first, *WORDS)
    assert read_table(tmp_path / "t", header=header).shape == (1 + len(WORDS), 3)


@pytest.mark.parametrize(
    ("separator", "spell", "line", "values"),
    [
        (";", "{:.2f}", "1.234;2.500", [1.234, 2.5]),
        (";", "{:.2f}~", "1,234;2,500", [1.234, 2.5]),
        (";", "{:.2f}~", "1.234;2", [1234, 2]),
        (";", "{:.2f}~", "1,5;2,5", [1.5, 2.5]),
        (";", "{:.2f}~", "1.234;2.5", [1.234, 2.5]),
        (";", "{:.2f}~", "1.234,2", [1.234, 2]),
        ("\t", "{:.2f}~", "1.234\t2", [1234, 2]),
        ("\t", "{:.2f}", "1,234\t2", [1234, 2]),
        (",", "{:.2f}", "1,", [1, None]),
        (",", "{:.2f}", "?,007", [None, 7]),
        (",", "{:.2f}", "0,1,0", [0, 1]),
    ],
)
def test_one_row_follows_the_training_file_unless_it_plainly_differs(
    cli, separator, spell, line, values
):
    def spelt(number):  # ~ asks for a decimal comma
        text = spell.format(number)
        return text[:-1].replace(".", ",") if "~" in text else text

    rows = [[spelt(97.31 * k), spelt(k % 7 / 2), str(int(k > 9))] for k in range(24)]
    write("t", *map(separator.join, [["a", "b", "y"], *rows]))
    cli(f"train t {TRAIN}")
    write("new", line)
    assert ("thousands marks" in cli("predict m.svm new").err) == (values[0] == 1234)
    assert_read_as(cli, "new", [values])


def test_what_training_found_survives_python_and_a_new_rule(cli):
    write("t", "a;y", *(f"{k},{k:03};{k // 10}" for k in range(1, 20)))
    assert cli(f"train t {TRAIN}", check=False).fails_with("ambiguous")
    cli(f"train t {TRAIN} --decimal ,")
    save(load("m.svm"), "m.svm")
    cli("threshold m.svm t -o m.svm --threshold 0.6")
    write("new", "12,500")
    assert_read_as(cli, "new", [[12.5]])


def test_columns_with_different_marks_are_no_guide_to_each_other(cli):
    write("t", "a\tb\ty", *(f"{k},5\t{k}.5\t{k // 10}" for k in range(20)))
    cli(f"train t {TRAIN}")
    write("new", "1,234\t2.5")
    assert cli("predict m.svm new", check=False).fails_with("ambiguous")


def test_a_late_mark_settles_a_whole_file_and_stops_a_stream(cli, monkeypatch):
    monkeypatch.setattr("suresvm.io.readers.delimited.BLOCK_BYTES", 40)
    write("new", "a,y", *['"1,234",x'] * 400, '"1,5",z')
    assert set(read_table("new").a) == {1.234, 1.5}
    write("t", "a,y", *(f"{k},{k // 10}" for k in range(20)))
    cli(f"train t {TRAIN}")
    assert cli("predict m.svm new", check=False).fails_with("'a' seems to change its decimal mark")
    assert_read_as(cli, "new", [[1.234]] * 400 + [[1.5]], "--decimal ,")


def test_a_row_that_equals_a_header_of_numbers_is_data(cli):
    rows = [[k % 3, k % 2, k % 4, k % 2 + 2] for k in range(40)] + [[0, 1, 2, 3]]
    pd.DataFrame(rows).to_csv("t", index=False)
    assert "on 41 rows" in cli(f"train t {TRAIN}").err
    assert_read_as(cli, "t", rows)
    write("new", "2,1,1", "1,1,1", "0,1,2")
    assert_read_as(cli, "new", [[2, 1, 1], [1, 1, 1], [0, 1, 2]])
    write("new", "2,0,1", "3,1,0")
    assert_read_as(cli, "new", [[1, 0, 3]])


@pytest.mark.parametrize("first", ["0,1,2,a", "3+,1,2,a"])
def test_a_first_row_with_a_known_label_is_no_header(tmp_path, first):
    write(tmp_path / "t", first, *(f"{k % 4},{k % 5},1,{'ab'[k % 2]}" for k in range(40)))
    assert len(read_table(tmp_path / "t")) == 41


def test_a_model_from_an_array_knows_pandas_default_header(cli, iris):
    X = iris.to_numpy()[:, :4].astype(float)
    save(SVC().fit(X, iris.species), "m.svm")
    pd.DataFrame(X[:5]).to_csv("new", index=False)
    assert_read_as(cli, "new", X[:5])


@pytest.mark.parametrize("flags", ["", "--no-header"])
def test_a_title_as_wide_as_the_table_is_no_row(cli, flags):
    write("t", *WORDS)
    cli(f"train t {TRAIN}")
    write("new", "Our fleet,,", ",,", "tan,2,cab")
    assert_read_as(cli, "new", [["tan", "2"]], flags)


def test_a_header_where_training_had_none_is_found(cli):
    write("t", *WORDS)
    cli(f"train t {TRAIN}")
    write("new", "Vehicles", "hue,seats", "tan,2")
    assert_read_as(cli, "new", [["tan", "2"]])


def test_a_slip_in_the_first_row_is_named_and_not_skipped(cli, iris):
    iris.to_csv("t", header=False, index=False)
    cli(f"train t {TRAIN}")
    write("new", "five,<3,1,?", "5,3,1,0.2")
    for flags in ("", "--no-header"):
        assert cli(f"predict m.svm new {flags}", check=False).fails_with("Row 1, column 'x1'")


def test_whatever_is_skipped_is_counted(cli, iris):
    header, *rows = Path("iris.csv").read_text().splitlines()
    more = [",,,,", "", header, *rows[:2], header, "1,1,1,1,", "1,1,1,1,#REF!", "", ""]
    write("t", "Irises", "from the garden", header, *rows, *more)
    told = cli(f"train t {TRAIN}").err
    counts = ["2 rows above", "2 empty rows", "2 repeats of the header", "2 rows with no label"]
    assert [count for count in [*counts, "152 rows of 3 classes"] if count not in told] == []


def test_a_row_of_totals_does_not_pass_in_silence(cli, iris):
    cli(f"train iris.csv {TRAIN}")
    write("new", "note,sepal length,sepal width,length,width", "a,5,3,1,1", "Total:,5,3,1,1")
    assert "Row 3 is read as data, though it begins with 'Total:'" in cli("predict m.svm new").err


def test_none_is_a_category_among_words_and_missing_among_numbers(cli):
    cells = [("none", "none"), ("", "1"), ("None", "2"), ("half", "3"), ("NA", "None")] * 4
    write("t", "cover,dose,y", *(f"{a},{b},{int(a.lower() == 'none')}" for a, b in cells))
    cli(f"train t {TRAIN}")
    names = ["cover=", "cover=None", "cover=half", "cover=none", "dose"]
    assert load("m.svm").estimator_[0].get_feature_names_out().tolist() == names
    write("new", "cover,dose", "NONE,2", "?,2")
    assert cli("predict m.svm new").frame().prediction.tolist() == [1, 0]


def test_test_labels_may_end_in_a_full_stop_but_must_match(cli, iris):
    iris.assign(species=iris.species + ".").to_csv("stops.csv", index=False)
    iris.assign(species=np.arange(150) // 50).to_csv("numbers.csv", index=False)
    cli(f"train iris.csv {TRAIN}")
    assert cli("evaluate m.svm stops.csv").out == cli("evaluate m.svm iris.csv").out
    both = "labels ('0', '1', '2') is among the classes ('setosa', "
    assert both in cli("evaluate m.svm numbers.csv").err
    for line in (f"train iris.csv {TRAIN} --test", "threshold -o m.svm --threshold 0.9 m.svm"):
        assert cli(f"{line} numbers.csv", check=False).fails_with(both)


def test_a_count_with_a_stray_word_is_told_the_way_out(cli):
    write("t", "kids,y", *(f"{'ten' if k == 7 else k % 3},{k % 2}" for k in range(30)))
    assert cli(f"train t {TRAIN}", check=False).fails_with("'ten' is not a number. Correct it, or")
    assert "4 categories" in cli(f"train t {TRAIN} --categorical kids --verbose").err


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (["1.25\t\tx", "10.125\tz", "2.5\t\tx"], {}, [[1.25, "x"], [10.125, "z"], [2.5, "x"]]),
        (["a\t\ty", "1\tx", "2\t\t\tz"], {}, [[1, "x"], [2, "z"]]),
        (["1\tx"] * 300 + ["2\t\tz"], {}, [[1, "x"]] * 300 + [[2, "z"]]),
        (
            ["a\tb\tc\ty", "\t1\tq\tx", "2\t3\t\tz"],
            {"text": ["a"]},
            [["", 1, "q", "x"], ["2", 3, "", "z"]],
        ),
        (["a\ty", "1,5\tx"], {"separator": r"\t"}, [[1.5, "x"]]),
        (["a\ty", "1\tw,,,"], {}, [[1, "w,,,"]]),
        (["May, 2024", "1,5;63", "2,5;77", "3,5;1"], {}, [[1.5, 63], [2.5, 77], [3.5, 1]]),
        (["1\t\t3\tx", "1\t2\t\tx\t"] * 2, {}, [[1, None, 3, "x"], [1, 2, None, "x"]] * 2),
        (
            ["a\ty", "'Hi, you' said I\tx", "rock 'n' roll\tz"],
            {},
            [["'Hi, you' said I", "x"], ["rock 'n' roll", "z"]],
        ),
        (["a y", "1 x"], {"separator": "space"}, [[1, "x"]]),
        (["'a','y'", "1,'it''s, so'", "2,'no'"], {}, [[1, "it's, so"], [2, "no"]]),
        (["a,y", "'90s,x", "'80s,z"], {}, [["'90s", "x"], ["'80s", "z"]]),
        (
            ['"a" "y"', *(f'"{k}" {k}.5 "Doe, J"' for k in (1, 2, 3))],
            {},
            [[k, k + 0.5, "Doe, J"] for k in (1, 2, 3)],
        ),
        (["a y", *(f"r{k} {k} x" for k in (1, 2, 3))], {}, [[f"r{k}", k, "x"] for k in (1, 2, 3)]),
        (
            ["a\ty", *(f"r{k}\t{k}\tx" for k in (1, 2, 3))],
            {},
            [[f"r{k}", k, "x"] for k in (1, 2, 3)],
        ),
    ],
)
def test_ordinary_layouts(tmp_path, lines, options, expected):
    write(tmp_path / "t", *lines)
    frame = read_table(tmp_path / "t", **options)
    assert frame.astype(object).where(frame.notna(), None).to_numpy().tolist() == expected


def test_one_row_of_a_table_from_r_keeps_its_name(cli, iris):
    iris.set_axis([f"r{k}" for k in range(150)]).to_csv("t", sep=" ", quoting=2, index_label=False)
    cli(f"train t {TRAIN}")
    write("new", *Path("t").read_text().splitlines()[:2])
    assert cli("predict m.svm new").out.splitlines()[1].startswith("r0,setosa,")


def test_quotes_that_a_model_learnt_as_text_stay_text(cli):
    write("t", "a,y", *(f"{word},{k % 2}" for k, word in enumerate(["'x'", "z"] + ["y", "z"] * 9)))
    cli(f"train t {TRAIN}")
    write("new", "a", "'x'")
    assert "not seen" not in cli("predict m.svm new").err


def test_a_quoted_category_is_known_in_a_file_with_few_quotes(cli):
    write("t", "x,a,y", *(f"{k},'{'uv'[k % 2]}',{k % 2}" for k in range(20)))
    cli(f"train t {TRAIN}")
    write("new", "x,a", "1,'v'", *["1,u"] * 5)
    assert_read_as(cli, "new", [[1, "v"], *[[1, "u"]] * 5])


def test_inspect_lists_each_column_with_its_role(cli, iris):
    more = {
        "id": range(150),
        "site": list("ab") * 75,
        "note": "",
        "lot": np.arange(150) % 9,
        "w": 2,
    }
    pd.DataFrame(more).join(iris.iloc[:, 3:]).to_csv("t", index=False)
    cli("train t -o m.svm --C 1 --gamma 1 --group lot --weight w")
    assert [" ".join(line.split()) for line in cli("inspect m.svm").out.splitlines()[-7:]] == [
        "column 1 'id': identifier",
        "column 2 'site': categories 'a', 'b'",
        "column 3 'note': not used",
        "column 4 'lot': groups",
        "column 5 'w': weights",
        "column 6 'width': numbers",
        "column 7 'species': labels",
    ]
    pd.DataFrame(np.eye(300)[:6]).assign(y=list("ab") * 3).to_csv("t", index=False, header=False)
    cli(f"train t {TRAIN}")
    assert "columns 1-300 'x1' to 'x300': numbers" in " ".join(cli("inspect m.svm").out.split())


@pytest.mark.parametrize("n_before", [0, 30_000])
def test_an_odd_byte_anywhere_is_decoded_with_a_notice_or_refused(tmp_path, caplog, n_before):
    def labels(words, saved_as, **options):
        text = "a,y\n" + "1,plain\n" * n_before + "".join(f"2,{word}\n" for word in words)
        (tmp_path / "t").write_bytes(text.encode(saved_as))
        caplog.clear()
        return read_table(tmp_path / "t", **options).y.tolist()[n_before:]

    caplog.set_level("INFO", "suresvm")
    western, eastern = ["é", "€", "Größe", "\x1b[1m"], ["Ťa", "Źa"]
    assert (labels(western + eastern, "utf-8"), caplog.text) == (western + eastern, "")
    assert labels(western, "cp1252") == western
    assert caplog.text.count("Windows-1252") == 1
    with pytest.raises(ValueError, match=f"Line {n_before + 2} is not cp1252.*--encoding"):
        labels(eastern, "cp1250")
    with pytest.raises(ValueError, match=r"not utf-8.*--encoding"):
        labels(eastern, "cp1250", encoding="utf-8")
    assert labels(eastern, "cp1250", encoding="cp1250") == eastern


@pytest.mark.parametrize(
    ("encoding", "characters"),
    [
        ("cp1252", bytes(range(0x80, 0x100)).decode("cp1252", "ignore")),
        (
            "utf-8",
            "".join(map(chr, [*range(0x80, 0x800), *range(0x800, 0xD800, 31), 0xFEFF, 0x1F600])),
        ),
    ],
    ids=["cp1252", "utf-8"],
)
def test_any_character_may_be_the_first_odd_one_of_its_line(tmp_path, encoding, characters):
    words = [f"w{character}w" for character in characters]
    (tmp_path / "t").write_text("a,y\n" + "".join(f"1,{word}\n" for word in words), encoding)
    assert read_table(tmp_path / "t").y.tolist() == words


def test_infinity_keeps_its_sign_among_gaps():
    write("gaps.csv", "x,label", "-inf,a", ",b", "1.5,a", "inf,b")
    np.testing.assert_array_equal(read_table("gaps.csv")["x"], [-np.inf, np.nan, 1.5, np.inf])


@pytest.mark.parametrize("word", ["café", "£5", "it\u2019s", "Привет", "你好", "🙂"])
def test_utf8_after_windows_1252_is_an_error(word):
    lines = ["a,y\n1,é\n".encode("cp1252"), f"2,{word}\n".encode()]
    Path("joined.csv").write_bytes(b"".join(lines))
    with pytest.raises(ValueError, match="Line 3 is UTF-8"):
        read_table("joined.csv")


def test_windows_1252_that_could_be_utf8_is_read():
    Path("t.csv").write_text("a,y\n1,é\n2,Ì¼1.50\n3,ÉTÉ…\n", "cp1252")
    assert read_table("t.csv").y.tolist() == ["é", "Ì¼1.50", "ÉTÉ…"]
    Path("t.csv").write_text("a,y\n1,é\n2,Ã©\n", "cp1252")
    assert read_table("t.csv", encoding="cp1252").y.tolist() == ["é", "Ã©"]


@pytest.mark.parametrize("is_from_python", [False, True])
def test_another_currency_than_the_trained_one_is_an_error(cli, is_from_python):
    rows = [(f"${k}.50", "ab"[k > 15]) for k in range(30)]
    if is_from_python:
        table = pd.DataFrame(rows, columns=["price", "y"])
        save(AutoClassifier(target="y", C=1, gamma=1).fit(table), "model.svm")
    else:
        write("train.csv", "price,y", *map(",".join, rows))
        cli("train train.csv -o model.svm --C 1 --gamma 1")
    write("same.csv", "price", "$2.50", "28.50")
    assert cli("predict model.svm same.csv").frame().prediction.tolist() == ["a", "b"]
    write("other.csv", "price", "€2.50")
    assert cli("predict model.svm other.csv", check=False).fails_with("in €")
    model = load("model.svm")
    assert model.predict([{"price": "$2.50"}, {"price": "28.50"}]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="€"):
        model.predict({"price": "€2.50"})


def test_milli_is_not_mega():
    assert split_unit("5 mW")[1] != split_unit("5 MW")[1]
    assert split_unit("5 mg")[1] == split_unit("5 MG")[1]
