import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from reference import blobs

from suresvm import load
from suresvm.evaluation.results import Results
from suresvm.plot import SearchDisplay
from suresvm.report.page import Report, write_report
from suresvm.runtime.access import PUBLIC

NAMES = np.array(["</script><img src=x onerror=alert(1)>", "=1+1", "-1", "a\x1b[31m $x^$"])


@pytest.fixture
def files():
    for name, seed in [("train", 0), ("fresh", 1)]:
        X, y = blobs(1200, 4, spread=1.3, seed=seed)
        frame = pd.DataFrame(X, columns=["<i>a", "b", "c", "d"]).assign(label=NAMES[y])
        frame.to_csv(f"{name}.csv", index=False)
    return frame


def test_the_rule_is_kept_reported_and_set_anew(cli, files):
    out = cli("train train.csv -o m.svm --C 1 --gamma 5 --max-error 0.03 --novelty 0.01").out
    assert "error among accepted" in out
    assert "95% interval" in out
    assert "\x1b" not in out
    written, decision = cli("predict m.svm fresh.csv").frame(), load("m.svm").decide(files)
    assert written.reason.tolist() == decision.reason.tolist()
    assert written.accepted.tolist() == decision.accepted.tolist()
    assert set(written.reason) == {"", "low confidence", "novel"}
    assert set(written.prediction) == {NAMES[0], "'=1+1", "-1", NAMES[3]}

    out = cli("threshold m.svm fresh.csv -o m.svm --max-error 0.05 --guarantee 0.9").out
    assert "Certified on" in out
    shown = cli("inspect m.svm").out
    assert "estimated share" in shown
    assert "certified share" in shown
    np.testing.assert_array_equal(load("m.svm").decide(files).confidence, decision.confidence)
    assert json.loads(cli("evaluate m.svm fresh.csv --json").out)["accepted_error_rate"] < 0.05
    cli("threshold m.svm fresh.csv -o m.svm --max-reject 0.25")
    assert json.loads(cli("evaluate m.svm fresh.csv --json").out)["reject_rate"] == 0.25


def test_contradictory_options_fail_before_any_work(cli):
    both = "train absent.csv -o m.svm --max-error 0.01 --max-reject 0.1"
    assert cli(both, check=False).fails_with("only one of")
    assert cli("threshold m.svm absent.csv -o m.svm", check=False).fails_with("--max-error")


@pytest.mark.parametrize(
    "command", ["evaluate m.svm fresh.csv", "compare train.csv --test fresh.csv --C 1 --gamma 5"]
)
def test_the_page_in_a_browser(cli, files, command):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    cli("train train.csv -o m.svm --C 1 --gamma 5 --max-reject 0.1")
    cli(f"{command} --report page.html")
    address, trouble = Path("page.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 375, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", lambda r: r.url.startswith((address, "data:")) or trouble.append(r.url))
        page.goto(address)

        def figures(position):
            page.fill("#threshold", str(position))
            names = ("automated", "errors", "rejected")
            return [int(page.inner_text(f"#{name}").replace(",", "")) for name in names]

        everything, fewer = figures(0), figures(400)
        assert f"{everything[1]} wrong" in page.inner_text("body")
        assert everything[::2] == [1200, 0]
        assert fewer[0] + fewer[2] == 1200
        assert 0 < fewer[1] < everything[1]
        assert NAMES[0] in page.inner_text("body")
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert trouble == []


@pytest.mark.parametrize(
    "command", ["evaluate m.svm fresh.csv", "compare train.csv --test fresh.csv --C 1 --gamma 5"]
)
@pytest.mark.parametrize(("heading", "name"), [("row", "2"), ("case_id", "c0")])
def test_a_mistake_is_named_as_its_heading_says(cli, command, heading, name):
    X, y = blobs(200, 2, spread=0.3)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    if heading != "row":
        frame.insert(0, heading, [f"c{k}" for k in range(200)])
    frame.to_csv("train.csv", index=False)
    frame.assign(label=[1 - y[0], *y[1:]]).to_csv("fresh.csv", index=False)
    cli("train train.csv -o m.svm --C 1 --gamma 5")
    cli(f"{command} --report page.html")
    mistakes = Path("page.html").read_text("utf-8").partition("most confident mistakes")[2]
    assert re.findall("<th>(.*?)<", mistakes)[0] == heading
    assert re.findall("<td>(.*?)<", mistakes)[0] == name


@pytest.mark.parametrize(
    ("sizes", "scores", "marks"),
    [
        ([9, 9], [-1, -2], []),
        ([9, 3], [-1, -2], ["Discs"]),
        ([9, 9], [-1, np.nan], ["Crosses"]),
    ],
)
def test_the_caption_of_a_search_names_the_marks_that_it_has(tmp_path, sizes, scores, marks):
    points = {"param_C": [1, 10], "param_gamma": [1, 2], "rank_test_score": [1, 2]}
    points |= {"n_samples": sizes, "mean_test_score": scores}
    search = SearchDisplay({name: np.array(values) for name, values in points.items()}, "log_loss")
    results = Results.of(np.array([0, 1]), np.array([[0.9, 0.1], [0.2, 0.8]]))
    write_report(
        tmp_path / "page.html", Report("Title", results, np.arange(2), search=search), PUBLIC
    )
    assert re.findall("Discs|Crosses", (tmp_path / "page.html").read_text("utf-8")) == marks


def test_the_page_stays_small(tmp_path):
    random = np.random.default_rng(0)
    results = Results.of(random.integers(0, 26, 100_000), random.dirichlet(np.ones(26), 100_000))
    write_report(tmp_path / "page.html", Report("Large", results, np.arange(100_000)), PUBLIC)
    assert (tmp_path / "page.html").stat().st_size < 2e6
