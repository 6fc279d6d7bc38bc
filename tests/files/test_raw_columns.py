import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import norm, rankdata
from sklearn.feature_extraction.text import TfidfVectorizer

from suresvm import load
from suresvm.features import TablePreparer

ONE_SVM = "--C 10 --gamma 1 --verbose"


def moments(n=300, seed=0):
    minutes = np.random.default_rng(seed).integers(0, 3 * 365 * 24 * 60, n)
    return pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min"))


def features(cells, new=None, **options):
    preparer = TablePreparer(**{"scale": "none", "enrich": True} | options)
    preparer.fit(pd.DataFrame({"x": cells}))
    rows = preparer.transform(pd.DataFrame({"x": cells if new is None else new}))
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return pd.DataFrame(rows, columns=preparer.get_feature_names_out())


def sentences(n=200, seed=0):
    random = np.random.default_rng(seed)
    topics = [["rain", "Sun", "wind"], ["loan", "bank", "café"]]
    filler = [f"w{k}" for k in range(40)]
    texts = [
        ", ".join([*random.choice(filler, 5), random.choice(topics[k % 2]), f"once{seed}x{k}"])
        for k in range(n)
    ]
    return pd.DataFrame({"message": texts, "topic": ["weather", "money"] * (n // 2)})


def test_a_time_stamp_gives_its_trend_and_three_circles():
    when = moments()
    found = features(when)
    turns = {
        "hour": (when.dt.hour + when.dt.minute / 60) / 24,
        "season": (when.dt.day_of_year - 1) / 365.25,
    }
    turns["weekday"] = (when.dt.day_of_week - 3) / 7  # 1970 began on a Thursday
    for part, turn in turns.items():
        error = 0.02 if part == "season" else 1e-8
        np.testing.assert_allclose(found[f"x: {part} cos"], np.cos(2 * np.pi * turn), atol=error)
        np.testing.assert_allclose(found[f"x: {part} sin"], np.sin(2 * np.pi * turn), atol=error)
    np.testing.assert_allclose(found["x: trend"], [own.timestamp() / 86400 for own in when])


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+02:00", "%Y/%m/%d %H:%M"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%m/%d/%y %H:%M"),
        *("%d/%m/%y %H:%M", "%d %b %Y %H:%M", "%a, %B %d, %Y %H:%M", "%d-%b-%y %H:%M"),
    ],
)
def test_every_way_to_write_it_gives_the_same_features(form):
    when = moments()
    pd.testing.assert_frame_equal(features(when.dt.strftime(form)), features(when))


def test_numbers_are_dates_only_if_they_are_named():
    when = moments().dt.floor("D")
    packed = when.dt.strftime("%Y%m%d").astype(int)
    for numbers in (packed, packed.astype(float).astype(str), when.map(pd.Timestamp.timestamp)):
        assert list(features(numbers)) == ["x"]
        pd.testing.assert_frame_equal(features(numbers, dates=["x"]), features(when))


@pytest.mark.parametrize(
    ("cells", "parts"),
    [
        (pd.date_range("2020-01-01", periods=90), {"trend", "weekday"}),
        (pd.date_range("2020-01-01", periods=90, freq="7D"), {"trend", "season"}),
        (moments().dt.strftime("%H:%M"), {"hour"}),
    ],
)
def test_only_the_parts_that_vary_are_features(cells, parts):
    assert {name.split()[1] for name in features(cells)} == parts


def test_the_trend_stops_at_the_last_date_of_training():
    when = moments()
    assert features(when, ["2090-01-01"])["x: trend"][0] == features(when)["x: trend"].max()


@pytest.fixture
def ambiguous(tmp_path):
    days = [f"{day:02}/{month:02}/2021" for day in range(1, 7) for month in range(1, 13)]
    pd.DataFrame(
        {"day": days * 2, "size": np.arange(144) % 5, "y": np.arange(144) % 12 > 5}
    ).to_csv(tmp_path / "dates.csv", index=False)


def test_an_ambiguous_day_and_month_are_never_guessed(cli, ambiguous):
    assert cli(f"train dates.csv -o m.svm {ONE_SVM}", check=False).fails_with("--day-first")
    with pytest.raises(ValueError, match="ambiguous"):
        TablePreparer().fit(pd.read_csv("dates.csv"))
    cli(f"train dates.csv -o m.svm {ONE_SVM} --categorical day")
    assert "dates" not in cli("inspect m.svm").out
    assert cli(f"train dates.csv -o m.svm {ONE_SVM} --date day", check=False).fails_with(
        "ambiguous"
    )
    assert "dates, day first" in cli(f"train dates.csv -o m.svm {ONE_SVM} --day-first").err
    new = pd.DataFrame({"day": ["02/11/2021", "2021-11-02", "05/02/2021"], "size": 1})
    assert load("m.svm").predict(new).astype(str).tolist() == ["True", "True", "False"]


def test_a_later_file_in_another_order_is_refused():
    when = moments()
    with pytest.raises(ValueError, match=r"Row 1.*'04/25/2021' does not have the day first"):
        features(when.dt.strftime("%d/%m/%Y"), ["01/02/2021", "04/25/2021"])
    with pytest.raises(ValueError, match="one way"):
        features(["25/04/2021", "04/25/2021"], dates=["x"])


@pytest.mark.parametrize("form", ["1.{}.10", "10-{}-12", "A-2020-{}", "{} Main Street"])
def test_codes_are_no_dates(form):
    cells = [form.format(k % 12 + 1) for k in range(100)]
    assert features(cells).shape[1] == 12


def test_race_times_and_seasons_are_no_dates():
    times = [f"{20 + k % 30}:{k % 30:02}" for k in range(120)]
    seasons = [f"{2000 + k % 20}-{k % 20 + 1:02}" for k in range(120)]
    assert [features(cells).shape[1] for cells in (times, seasons)] == [30, 20]


@pytest.mark.parametrize("note", ["unknown", "9999-12-31", "0001-01-01"])
def test_a_common_note_among_dates_is_a_gap(note):
    days = moments().dt.strftime("%Y-%m-%d")
    is_known = np.arange(len(days)) % 5 > 0
    pd.testing.assert_frame_equal(
        features(days.where(is_known, note)), features(days.where(is_known))
    )


def test_dates_that_are_not_read_as_such_draw_a_line(cli):
    def told(form, options=""):
        table = pd.DataFrame({"day": moments().dt.strftime(form), "x": 1, "y": np.arange(300) % 2})
        table.to_csv("t.csv", index=False)
        return cli(f"train t.csv -o m.svm {ONE_SVM} {options}", check=False)

    assert "If so, say so (--date)" in told("%-d-%-m-%y").err
    assert "dates" not in cli("inspect m.svm").out
    assert told("%y/%m/%d").fails_with("the year may come first")
    assert told("%d/%m/%Y", "--month-first").fails_with("does not have the month first")
    assert "Warning" not in told("%d/%m/%Y", "--date x").err
    assert told("%d/%m/%Y", "--text y").fails_with("holds the labels")


def test_durations_are_seconds(cli):
    waits = pd.Series(pd.to_timedelta(np.random.default_rng(0).random(100), "h"))
    np.testing.assert_allclose(features(waits).x, waits.dt.total_seconds())
    pd.DataFrame({"x": waits, "y": waits > waits.median()}).to_parquet("t.parquet")
    cli(f"train t.parquet -o m.svm {ONE_SVM}")
    assert (
        cli("predict m.svm t.parquet").frame().prediction == (waits > waits.median())
    ).mean() > 0.9


def test_merged_categories_do_not_make_a_header_a_row(cli):
    words = ["a", "b"] * 30 + [f"r{k}" for k in range(30)]
    pd.DataFrame({"u": words, "v": words, "y": np.arange(90) % 2}).to_csv("t.csv", index=False)
    assert "merged" in cli(f"train t.csv -o m.svm {ONE_SVM}").err
    pd.DataFrame({"first": ["a", "b"], "second": ["a", "b"]}).to_csv("new.csv", index=False)
    assert cli("predict m.svm new.csv", check=False).fails_with("lack 2 of the model's columns")


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_dates_are_learned_from_in_any_file_and_still_name_their_rows(cli, kind):
    for name, seed in (("train", 0), ("test", 1)):
        when = moments(400, seed)
        table = pd.DataFrame({"when": when, "y": np.where(when.dt.day_of_week > 4, "rest", "work")})
        table.loc[3, "when"] = pd.NaT
        getattr(table, f"to_{kind}".replace("xlsx", "excel"))(f"{name}.{kind}", index=False)
    result = cli(f"train train.{kind} -o m.svm {ONE_SVM}")
    assert result.err.count("is read as dates: trend, season, weekday, hour") == 1
    found = cli(f"predict m.svm test.{kind}").frame()
    assert found.columns[0] == "when"
    assert (found.prediction == table.y).mean() > 0.95


def test_text_is_scikit_learns_tf_idf():
    old, new = sentences().message, [*sentences(10, seed=1).message, "RAIN rain rain bank", "?", ""]
    theirs = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(old)
    found = features(old, new)
    assert list(found) == [f"x: {word}" for word in theirs.get_feature_names_out()]
    np.testing.assert_allclose(found, theirs.transform(new).toarray())


def test_scripts_without_spaces_or_with_marks_are_text_too():
    chinese = features([f"今天天气很好{chr(0x4E00 + k)}" for k in range(40)])
    assert {"x: 天气", "x: 好"} <= set(chinese)
    assert "x: हिन्दी" in features([f"यह हिन्दी वाक्य {k}" for k in range(40)])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_of_text_trains_with_no_settings(cli, kind):
    getattr(sentences(), f"to_{kind}")("train", index=False)
    assert "'message' is read as free text of 46 words" in cli("train train -o m.svm --verbose").err
    new = sentences(20, seed=1)
    for header in (True, False):
        new[["message"]].to_csv("new.csv", index=False, header=header)
        assert (cli("predict m.svm new.csv").frame().prediction == new.topic).all()
    pd.DataFrame({"message": ["rain", "qwerty asdf"]}).to_csv("new.csv", index=False)
    assert "counts as empty: 'qwerty asdf'." in cli("predict m.svm new.csv").err


def test_each_choice_can_be_overruled(cli):
    table = sentences().assign(when=moments(200).dt.date, topic=lambda own: own.pop("topic"))
    table.insert(0, "gaps", np.where(np.arange(200) % 4 == 0, np.nan, np.arange(200) % 7))
    table.insert(0, "tag", [f"a{k % 3} b{k % 5}" for k in range(200)])
    table.to_csv("t.csv", index=False)

    def roles(options):
        cli(f"train t.csv -o m.svm --target topic {options}")
        lines = [
            line for line in cli("inspect m.svm").out.splitlines() if line.startswith("column ")
        ]
        found = dict(line.split(maxsplit=2)[2].split(": ", 1) for line in lines if "': " in line)
        return [
            found[repr(name)].split()[0].strip(":") for name in ("tag", "gaps", "message", "when")
        ]

    assert roles(ONE_SVM) == ["categories", "numbers,", "free", "dates"]
    overruled = roles(f"{ONE_SVM} --text tag --numeric gaps --id message --categorical when")
    assert overruled == ["free", "numbers", "identifier", "categories"]
    assert roles("") == roles(ONE_SVM)
    plain = roles(f"{ONE_SVM} --no-enrich")
    assert plain[:3] == ["categories", "numbers", "identifier"]
    assert roles("--no-enrich") == plain
    assert cli("train t.csv -o m.svm --text tag --date tag", check=False).fails_with("only one of")


def test_gaps_are_a_feature_where_they_tell_something():
    random, y = np.random.default_rng(0), np.arange(400) % 2
    table = pd.DataFrame(random.normal(size=(400, 3)), columns=["telling", "again", "chance"])
    table.loc[random.random(400) < 0.1 + 0.3 * y, ["telling", "again"]] = np.nan
    table.loc[random.random(400) < 0.2, "chance"] = np.nan
    preparer = TablePreparer(enrich=True).fit(table, y)
    assert list(preparer.get_feature_names_out()) == [
        "telling",
        "telling=(missing)",
        "again",
        "chance",
    ]
    assert (preparer.transform(table)[:, 1] == table.telling.isna()).all()
    assert preparer.transform(table.dropna()).shape[1] == 4


def test_rare_and_new_categories_share_a_feature():
    found = features(["a"] * 9 + ["b"] * 3 + [f"r{k // 2}" for k in range(50)], ["b", "r7", "new"])
    assert found.to_dict("list") == {"x=a": [0, 0, 0], "x=b": [1, 0, 0], "x=(other)": [0, 1, 1]}


@pytest.mark.slow
def test_many_columns_of_9000_categories_take_little_memory():
    random = np.random.default_rng(0)
    names = np.array([f"c{k}" for k in range(9000)], object)
    table = pd.DataFrame({f"x{k}": names[random.permutation(27_000) % 9000] for k in range(6)})
    table["size"] = 1e6 + random.random(27_000)
    tracemalloc.start()
    rows = TablePreparer().fit_transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows.shape == (27_000, 6 * 1001 + 1)
    assert peak < 0.05 * 8 * np.prod(rows.shape)
    assert (rows.min(), rows.max()) == (0, 1)


@pytest.mark.parametrize(("n_rows", "error"), [(200, 1e-9), (30_000, 0.02)])
def test_normal_scores_are_the_quantiles_of_mid_ranks(n_rows, error):
    values = np.random.default_rng(0).lognormal(size=n_rows, sigma=3).round(3)
    values[::3] = 0
    expected = norm.ppf((rankdata(values) - 0.5) / n_rows)
    expected = (expected - expected.mean()) / expected.std()
    np.testing.assert_allclose(features(values, scale="normal").x, expected, atol=error)
    assert features(values, [1e99], scale="normal").x[0] == pytest.approx(expected.max())
    assert features([3, 7, 7, 7], scale="normal").x.tolist() == [0, 1, 1, 1]
