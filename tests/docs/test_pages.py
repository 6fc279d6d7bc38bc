import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib
import pytest
from docs.transcripts import run_page, shows

matplotlib.use("agg")
ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "suresvm"
OUTSIDE_THE_SITE = sorted([*ROOT.glob("*.md"), *ROOT.glob("experiments/*/*.md")])
PAGES = sorted([*OUTSIDE_THE_SITE, *ROOT.glob("docs/**/*.md")])
GUIDES = ["README.md", "docs/learning/tutorial.md"]
GUIDES += [f"docs/tasks/{name}.md" for name in ("text", "scans", "imbalance", "service")]


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_print_what_the_page_shows(page, request, monkeypatch):
    if "SURESVM_DATA" in "".join(examples_in(page)):
        monkeypatch.setenv("SURESVM_DATA", str(request.getfixturevalue("real_data")))
    if re.search(r"(?m)^\$ .* --text-model", page.read_text("utf-8")):
        pytest.importorskip("sentence_transformers")
    if "$ curl" in page.read_text("utf-8") and not shutil.which("curl"):
        pytest.skip("needs curl")
    for tool in re.findall(r"(?m)^(?:import|from) (onnxruntime|skl2onnx)", page.read_text("utf-8")):
        pytest.importorskip(tool, exc_type=ImportError)
    steps = run_page(page)
    for step in steps:
        assert shows(step.shown, step.printed), f"{step.source}\nprints:\n{step.printed}"
    if page in [ROOT / name for name in GUIDES]:
        assert len(steps) >= 2


def test_the_comparison_sees_each_kind_of_change():
    printed = "rows  1,200\nerror  2.50%\nsaved\n"
    assert shows("rows   1,200\nerror  2.52%\nsaved\n", printed)
    assert shows("...\nerror  2.50%\n...\n", printed)
    for other in (
        "rows  1,200\nerror  2.80%\nsaved\n",
        "rows  1,200\nloss  2.50%\nsaved\n",
        "rows  1,200\nerror  2.50%\n",
        "...\nsaved\nagain\n",
        "...\nerror  2.50%\n...\nrows  1,200\n...\n",
        "",
    ):
        assert not shows(other, printed)


@pytest.mark.parametrize("page", OUTSIDE_THE_SITE, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_outside_the_site_lead_somewhere(page):
    """`make docs` checks those of the site's pages."""
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8"))
    assert links
    for path, anchor in links:
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_an_exported_model_runs_in_a_process_without_suresvm():
    pytest.importorskip("onnxruntime")
    examples = [example for page in PAGES for example in examples_in(page)]
    (training,) = [one for one in examples if 'model = load("iris.svm")' in one]
    (exporting,) = [one for one in examples if 'export(model, "iris.onnx")' in one]
    (running,) = [one for one in examples if "needs only NumPy and onnxruntime" in one]
    exec(training + exporting, {})
    script = f"{running}\nimport sys\nprint(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    imported = {name.partition(".")[0] for name in result.stdout.split()}
    assert "onnxruntime" in imported
    assert not imported & {"suresvm", "sklearn", "numba"}


def test_the_architectures_layers_are_those_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    enforced = [layer.split(" | ") for layer in contracts["contracts"][0]["layers"]]
    page = (ROOT / "docs" / "develop" / "architecture.md").read_text()
    rows = page.partition("## Layers")[2].partition("## One")[0].splitlines()
    first_cells = [row.split(" | ")[0] for row in rows if row.startswith("| `")]
    assert [re.findall(r"\w+", cell) for cell in first_cells] == enforced
    files = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert files
    assert [f for f in files if not ((ROOT / f).exists() or (SOURCE / f).exists())] == []
