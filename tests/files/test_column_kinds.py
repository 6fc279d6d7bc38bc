"""Units, bands, short texts and codes; and that every route finds them alike."""

import numpy as np
import pandas as pd
import polars
import pytest
from scipy.sparse import issparse
from sklearn.pipeline import make_pipeline

from suresvm import SVC, RejectClassifier, export, load, save
from suresvm.features import TablePreparer

TRAIN = "-o m.svm --C 10 --gamma 1"
VALUES = np.random.default_rng(0).integers(200, 90_000, 200)


def fitted(cells, y=None, **options):
    return TablePreparer(scale="none", **options).fit(pd.DataFrame({"x": cells, "n": 1.5}), y)


def features(preparer, cells):
    rows = preparer.transform(pd.DataFrame({"x": cells, "n": 1.5}))
    return (rows.toarray() if issparse(rows) else rows)[:, :-1]


def names(preparer):
    return preparer.get_feature_names_out().tolist()[:-1]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


UNITS = {
    "rupees": "₹{:,}".format,
    "Rs": "Rs. {}".format,
    "ringgit": "RM{}".format,
    "code": "USD {:,.2f}".format,
    "reais": lambda value: f"R$ {european(value)}",
    "zloty": lambda value: f"{value:,} zł".replace(",", "\xa0"),
    "glued": "{}kg".format,
    "area": "{} m2".format,
    "both sides": "about {} km/h".format,
    "rate": "{} l/100km".format,
    "bare": european,
}


@pytest.mark.parametrize("unit", UNITS)
def test_a_number_with_one_unit_is_a_number_on_every_route(cli, unit):
    table = pd.DataFrame({"x": list(map(UNITS[unit], VALUES)), "y": VALUES > 40_000})
    np.testing.assert_array_equal(features(fitted(table.x), table.x)[:, 0], VALUES)
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    table.to_json("t.jsonl", orient="records", lines=True)
    for source in ("t.csv", "t.parquet"):
        cli(f"train {source} {TRAIN}")
        model = load("m.svm")
        expected = model.predict_proba(pd.DataFrame({"x": VALUES}))
        np.testing.assert_allclose(model.predict_proba(table), expected)
        np.testing.assert_allclose(model.predict_proba(table[:3].to_dict("records")), expected[:3])
        for name in ("t.csv", "t.jsonl"):
            found = cli(f"predict m.svm {name}").frame().filter(like="p_")
            np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_sign_and_a_plural_make_no_other_unit_but_pounds_do():
    preparer = fitted([f"{k} year{'s' * (k != 1)}" for k in range(-3, 9)] * 2)
    assert features(preparer, ["-2 Years", "1 year", "7", 2.5])[:, 0].tolist() == [-2, 1, 7, 2.5]
    with pytest.raises(ValueError, match="'5 months' is not a number in 'year'"):
        features(preparer, ["5 months"])


def test_a_typed_fraction_is_never_read_with_the_columns_comma():
    preparer = fitted([f"{european(value)} kg" for value in VALUES])
    assert features(preparer, [1.234, "1.234 kg", "1.234"])[:, 0].tolist() == [1.234, 1234, 1234]


def test_a_mark_that_no_cell_shows_can_be_named():
    values = VALUES + 1000
    cells = [f"{value:,} km".replace(",", ".") for value in values]
    np.testing.assert_array_equal(features(fitted(cells, decimal=","), cells)[:, 0], values)
    np.testing.assert_array_equal(features(fitted([*cells, "900 km"]), cells)[:, 0], values)


@pytest.mark.parametrize("form", ["Store {}", "P{:03}", "C{}", "SKU-{}", "room_{}"])
def test_a_serial_number_is_no_amount(form):
    assert len(names(fitted([form.format(k % 40 + 1) for k in range(200)]))) == 40


@pytest.mark.parametrize("form", ["c{}", "BA {}", "{}-BLK", "#{}", "E{}.4", "{} Main St"])
def test_what_may_be_a_code_is_an_amount_only_if_its_order_tells_the_class(form):
    values = np.tile(VALUES[:100], 3)
    cells, by_chance = list(map(form.format, values)), np.tile(np.arange(100) % 2, 3)
    assert len(names(fitted(cells, by_chance))) == 100
    assert names(fitted(list(map(form.format, VALUES)), VALUES > 40_000)) == ["x"]


@pytest.mark.parametrize("form", ["{}.jpg", "INV {}", "{} kg"])
def test_row_numbers_with_text_around_them_do_not_leak_the_order_of_the_file(form):
    preparer = fitted([form.format(k) for k in range(200)], np.arange(200) // 100)
    assert (names(preparer), preparer.identifiers_) == ([], ["x"])


def test_a_note_among_amounts_is_a_gap():
    preparer = fitted([f"{value}M" for value in VALUES] + ["Varies"] * 9)
    assert features(preparer, ["7M", "varies"])[:, 0].tolist() == [7, np.median(VALUES)]


@pytest.mark.parametrize(
    "bands",
    [
        ["under 18", "18-24", "25\u201334", "35 to 44", "100+"],
        ["Less than $9,000", "$9,000 - $24,999", "$25,000 - $99,999", "$100,000 or More"],
        ["< 1 year", "1 year", "2 years", "9 years", "10+ years"],
        ["[0-10)", "[10-20)", "[20-100)", "[100-200)"],
        ["(-5, -1]", "(-1, 0.5]", "(0.5, 10]", "(10, 200]"],
        ["0", "1", "2-3", "4-10", ">10"],
        ["500-999", "1k-5k", "5-10k", "10k+"],
        ["<$500K", "$500K-$1M", "$1M-$5M", "Over $5 million"],
        ["1K+", "100K+", "1M+", "10M+"],
        ["Under 18 years old", "18-24 years old", "25-64 years old", "65 years or older"],
        ["At most 9 999", "10 000 - 19 999", "20 000 - 99 999", "At least 100 000"],
        ["<1", *map(str, range(1, 21)), ">20"],
    ],
)
def test_bands_keep_their_order(bands):
    preparer = fitted([*bands, "unknown"] * 10)
    assert (names(preparer)[0], names(preparer)[-1]) == ("x", "x=unknown")
    assert len(names(preparer)) == 2 + len(bands) * (len(bands) <= 20)
    assert (np.diff(features(preparer, bands)[:, 0]) > 0).all()


def test_a_new_band_falls_between_its_neighbours():
    found = features(fitted(["0-9", "10-19", "40-49"] * 5), ["10-19", "20-29", "40-49"])
    assert (np.diff(found[:, 0]) > 0).all()


@pytest.mark.parametrize(
    "words",
    [
        ["1-0", "2-1", "0-3", "1-2"],
        ["10-300", "20-250", "15-900", "12-400"],
        ["1-2 years", "3-6 months", "7-9 months", "10-11 months"],
        ["under 6 months", "1-2 years", "3-4 years", "4-5 years"],
        ["Under 10", "10-50", "50-900", "Over 1 lakh"],
    ],
)
def test_scores_codes_and_mixed_units_are_no_bands(words):
    assert names(fitted(words * 10)) == [f"x={word}" for word in sorted(words)]


def short_texts(kind, y, random):
    brands = np.array([["Acme", "Borel", "Cato"], ["Dune", "Elko", "Fenn"]])
    chosen, serials = brands[y, random.integers(3, size=len(y))], random.integers(1e5, 1e6, len(y))
    if kind == "tags":
        tags = [random.choice(list("abcdefghijkl"), random.integers(3), False) for _ in y]
        return ["|".join([*own, word]) for word, own in zip(chosen, tags, strict=True)]
    return [kind.format(*pair) for pair in zip(chosen, serials, strict=True)]


@pytest.mark.parametrize("kind", ["{} {}", "{}{}", "{}_{}.pdf", "{1}@{0}.example", "tags"])
def test_short_texts_give_their_words_if_those_tell_the_class(kind):
    random, y = np.random.default_rng(0), np.arange(300) % 2
    cells = short_texts(kind, y, random)
    assert {"x: acme", "x: fenn"} <= set(names(fitted(cells, y)))
    assert not any(": " in name for name in names(fitted(cells, random.permutation(y))))


def test_random_names_are_seldom_kept_even_if_rows_are_copied():
    random, n_kept = np.random.default_rng(0), 0
    for _ in range(40):
        cells = [random.bytes(8).hex() for _ in range(150)]
        y = random.integers(3, size=150)
        n_kept += any(": " in name for name in names(fitted(cells * 2, np.tile(y, 2))))
    assert n_kept <= 1


def test_a_patients_number_inside_a_code_is_no_feature():
    patients = np.arange(300) // 5
    cells = [f"P{own}-V{k % 5}" for k, own in enumerate(patients)]
    preparer = fitted(cells, np.random.default_rng(0).integers(2, size=60)[patients])
    assert (names(preparer), preparer.identifiers_) == ([], ["x"])


def test_a_name_that_is_a_feature_still_names_its_row_and_may_be_new(cli):
    y = np.arange(200) % 2
    cells = short_texts("{} {}", y, np.random.default_rng(0))
    pd.DataFrame({"line": cells, "n": np.arange(200) % 7, "y": y}).to_csv("t.csv", index=False)
    assert "say --id" in cli(f"train t.csv {TRAIN}").err
    found = cli("predict m.svm t.csv").frame()
    assert (found.line.tolist(), found.prediction.tolist()) == (cells, y.tolist())
    assert found.accepted.mean() > 0.95


def test_emoji_are_words():
    preparer = fitted([f"box {k} came today{'👍🏽🇩🇪' if k % 2 else '❤️'}" for k in range(40)])
    assert {"x: 👍", "x: 🇩🇪", "x: ❤", "x: today"} <= set(names(preparer))


def test_na_is_a_code_among_codes_and_a_gap_among_words():
    assert names(fitted(["NA", "", "EU", "APAC"] * 5)) == ["x=", "x=APAC", "x=EU", "x=NA"]
    assert names(fitted(["NA", "", "red", "blue"] * 5)) == ["x=", "x=blue", "x=red"]
    preparer = fitted(["NA", "EU", "AS"] * 5)  # pandas would hand that NA over as missing
    np.testing.assert_array_equal(*features(preparer, ["NA", None]))


@pytest.mark.parametrize(
    "words",
    [
        ["0000000001", "0000000002", "0000000003"],
        ["Paris    ", "   Rome", "San  Jose"],
        ["New\xa0York", "Cafe\u0301\t", "01.10"],
        ["NA", "EU", ""],
        ["18-24", "25 - 34 ", "35+", "n/a"],
    ],
)
def test_onnx_and_a_saved_model_find_each_spelling_of_training(words):
    y = np.arange(120) % len(words)
    X = pd.DataFrame({"c": np.array(words, object)[y], "x": np.arange(120) % 7 / 2})
    preparer = TablePreparer(categorical=[] if "35+" in words else ["c"])
    save(RejectClassifier(make_pipeline(preparer, SVC()), 0.6).fit(X, y), "m.svm")
    export(gate := load("m.svm"), "m.onnx")
    feed = {"c": X[["c"]].to_numpy(object), "x": X[["x"]].to_numpy()}
    session = pytest.importorskip("onnxruntime").InferenceSession("m.onnx")
    label, proba, accepted = session.run(["label", "probabilities", "accepted"], feed)
    assert label.tolist() == y.tolist()
    np.testing.assert_allclose(proba, gate.predict_proba(X), atol=1e-5)
    assert accepted.tolist() == gate.decide(X).accepted.tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["True", "1", "0", "False"], [True, 1, 0.0, False]),
        (np.array([0.1, 0.2, 0.7], np.float32), [0.1, "0.2", float(np.float32(0.7))]),
        (pd.array([2**60 + 1, 2**60 + 2, None], "Int64"), [2**60 + 1, str(2**60 + 2), None]),
    ],
)
def test_a_category_is_found_alike_in_a_batch_of_any_size(cells, values):
    frame = pd.DataFrame({"x": cells})
    preparer = TablePreparer(categorical=["x"]).fit(frame)
    expected, records = preparer.transform(frame), [{"x": own} for own in values]
    assert (expected @ expected.T == np.eye(len(values))).all()
    for rows in (records, records * 30, polars.from_pandas(frame)):
        np.testing.assert_array_equal(preparer.transform(rows)[: len(values)], expected)
