"""A column of dates has one format, century and time zone."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest

from suresvm import load, save
from suresvm.features import TablePreparer

MINUTES = np.random.default_rng(0).integers(0, 3 * 365 * 24 * 60, 300)
WHEN = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(MINUTES, "min"))
INSTANTS = WHEN.dt.tz_localize("UTC")


def fitted(cells, **options):
    return TablePreparer(scale="none", **options).fit(pd.DataFrame({"x": cells}))


def features(preparer, cells):
    return preparer.transform(pd.DataFrame({"x": cells}))


def days(moments):
    return [(own - pd.Timestamp(0)) / pd.Timedelta(days=1) for own in moments]


@pytest.mark.parametrize(
    "form",
    [
        *("%a %b %d %H:%M:%S +0000 %Y", "%a %b %e %H:%M:%S UTC %Y", "%d%b%Y:%H:%M:%S"),
        *("%d/%b/%Y:%H:%M:%S +0000", "%A, %-dth of %B %Y at %-I:%M %P", "%H:%M %d.%m.%y"),
        *("%Y年%-m月%-d日 %H:%M", "%Y%m%dT%H%M%S", "%Y-%b-%d %H:%M:%S.%f", "%Y. %m. %d. %H:%M"),
        *("%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)", "%-m/%-d/%y %-I:%M%p"),
        *("%d-%b-%y %I.%M.%S.%f %p", "%Y-%m-%d-%H.%M.%S.%f", "%b %d %Y %I:%M:%S:000%p"),
        *("%Y-%m-%d %H:%M:%S +0000 UTC", "%Y:%m:%d %H:%M:%S", "%Y_%m_%d %H:%M Etc/UTC"),
    ],
)
def test_any_arrangement_of_the_fields_is_read(form):
    cells = WHEN.dt.strftime(form)
    np.testing.assert_allclose(features(fitted(cells), cells)[:, 0], days(WHEN), rtol=0, atol=1e-8)


@pytest.mark.parametrize("home", ["UTC", "Asia/Kolkata", "America/New_York", "Pacific/Auckland"])
@pytest.mark.parametrize("is_text", [False, True])
def test_an_instant_is_read_on_the_clock_of_training(home, is_text):
    local = INSTANTS.dt.tz_convert(home)
    preparer = fitted(local.map(pd.Timestamp.isoformat) if is_text else local)
    expected = features(fitted(local.dt.tz_localize(None)), local.dt.tz_localize(None))
    abroad = pd.DataFrame({"x": INSTANTS.dt.tz_convert("Asia/Tokyo")})
    for rows in (
        abroad,
        polars.from_pandas(abroad),
        pyarrow.table(abroad),
        abroad.to_dict("records"),
        {"x": abroad.x.dt.strftime("%d %b %Y %H:%M JST").tolist()},
        {"x": INSTANTS.dt.strftime("%Y-%m-%dT%H:%MZ").tolist()},
        {"x": local.dt.strftime("%Y-%m-%d %H:%M").tolist()},
    ):
        np.testing.assert_allclose(preparer.transform(rows), expected, atol=1e-8)


def test_without_a_zone_in_training_an_instant_is_in_utc():
    preparer = fitted(WHEN)
    with pytest.warns(UserWarning, match="no time zone in training"):
        found = features(preparer, INSTANTS.dt.tz_convert("Asia/Tokyo"))
    np.testing.assert_allclose(found, features(preparer, WHEN))


@pytest.mark.parametrize(
    ("first", "last"), [(1931, 2005), (1930, 1954), (1998, 2004), (2020, 2050)]
)
def test_short_years_lie_together_and_not_far_ahead(first, last):
    truth = pd.date_range(f"{first}-01-15", f"{last}-11-15", periods=200).normalize()
    cells = truth.strftime("%d/%m/%y")
    np.testing.assert_allclose(features(fitted(cells), cells)[:, 0], days(truth))


def test_the_format_is_saved_and_the_clock_no_longer_counts(monkeypatch):
    from sklearn.pipeline import make_pipeline

    from suresvm import SVC
    from suresvm.tables import date_formats

    table = pd.DataFrame({"x": pd.date_range("1950", "2005", periods=90).strftime("%d.%m.%y")})
    model = make_pipeline(TablePreparer(), SVC()).fit(table, np.arange(90) // 45)
    save(model, "m.svm")
    monkeypatch.setattr(date_formats, "_MOST_YEARS_AHEAD", 130)
    np.testing.assert_array_equal(load("m.svm").predict_proba(table), model.predict_proba(table))


def test_a_short_year_may_come_first_where_only_that_fits():
    truth = pd.date_range("1990-01-15", "1999-11-15", periods=200).normalize()
    cells = truth.strftime("%y/%m/%d")
    np.testing.assert_allclose(features(fitted(cells), cells)[:, 0], days(truth))


@pytest.mark.parametrize(
    ("form", "cell", "meaning"),
    [
        ("%d/%m/%Y", "3/4/21", "2021-04-03"),
        ("%d/%m/%Y", "2021-04-03", "2021-04-03"),
        ("%d/%m/%Y", datetime(2021, 4, 3, tzinfo=UTC), "2021-04-03"),
        ("%d/%m/%Y", "Apr 3, 2021", "2021-04-03"),
        ("%m/%d/%Y", "25.04.2021", "2021-04-25"),
        ("%m/%d/%Y", "03.04.2021", None),
        ("%Y-%m-%d", "04/04/2021", "2021-04-04"),
        ("%Y-%m-%d", "01/02/2021", None),
        ("%Y-%m-%d", "21-11-01", None),
        ("%Y-%m-%d", "14:30", None),
        ("%Y-%m-%d", "1617408000", None),
        ("%Y-%m-%d", "20210403123", None),
    ],
)
def test_another_spelling_is_read_only_if_it_has_one_meaning(form, cell, meaning, recwarn):
    preparer = fitted(WHEN.dt.strftime(form))
    np.testing.assert_array_equal(features(preparer, [cell]), features(preparer, [meaning]))
    assert any("counts as missing" in str(own.message) for own in recwarn) == (meaning is None)


def test_a_zone_of_several_meanings_counts_as_missing():
    with pytest.warns(UserWarning, match="17:30 IST' counts as missing"):
        np.testing.assert_array_equal(*features(fitted(INSTANTS), ["2021-07-01 17:30 IST", None]))


@pytest.mark.parametrize("form", ["%d/%m/%y", "%b-%y"])
def test_a_monthly_series(form):
    truth = pd.date_range("2015", periods=70, freq="ME" if "%d" in form else "MS")
    cells = truth.strftime(form)
    np.testing.assert_allclose(features(fitted(cells), cells)[:, 0], days(truth))


def test_a_year_that_may_come_before_a_months_name_is_not_guessed():
    with pytest.raises(ValueError, match="the year may come first"):
        fitted(WHEN.dt.strftime("%y-%b-%d"))


def test_a_stated_order_reads_what_training_did_not_show():
    preparer = fitted(WHEN, day_first=True)
    np.testing.assert_array_equal(*features(preparer, ["01.02.2021", "2021-02-01"]))
